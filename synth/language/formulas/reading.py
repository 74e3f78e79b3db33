"""A formula as a user gives it: its alphabet, its DFA, and notes on what it may have been meant as."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.alphabet import Letter, sorted_set
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.formulas.form import CONNECTIVES, FUTURE, PAST, TRUE, Formula, Operator
from synth.language.formulas.progression import Truth
from synth.language.formulas.propositions import Propositions, members, symbol_of
from synth.language.formulas.syntax import parse_formula
from synth.language.formulas.translation import formula_dfa
from synth.language.reading import Reading, declared_symbols, spaced_symbols
from synth.text.wording import quoted

_WHERE = "the formula"
_MIRRORED = {"F": "O", "G": "H"}
_RUN_TOGETHER = re.compile(r"[a-z][0-9]*[USWRM][XFGYOH]*[a-z][0-9]*")
_CAPITALISED = re.compile(r"\b(?!False\b)[XFGYOH](?!(?:true|false)\b)[a-z]{2}\w*")
_CONSTANTS_ELSEWHERE = {
    "last": "!X true",
    "first": "!Y true",
    "start": "!Y true",
    "tt": "true",
    "ff": "false",
}


@dataclass(frozen=True, kw_only=True)
class PastReading(Reading[Dfa]):
    """The words at whose last position a formula without future operators holds; if `complemented`, the rest.

    Such a formula is a cascade as it stands, so it is kept beside the DFA.
    """

    formula: Formula
    propositions: bool
    complemented: bool = False

    def truth(self) -> Truth:
        """Return where each atom holds among the DFA's letters.

        One symbol speaks for its letter, since the language treats all symbols of a letter alike.
        """
        return _truth(self.formula, self.dfa.alphabet.letters, self.propositions)


def read_formula(
    text: str,
    *,
    at_last: bool = False,
    propositions: bool = False,
    alphabet: str | Sequence[str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Reading[Dfa]:
    """Return the nonempty words at whose first position, or `at_last` position, the formula holds.

    An atom holds where it is the symbol read, or with `propositions` a member of it.

    >>> read_formula("G(a -> F b)").dfa.accepts("aab")
    True
    >>> read_formula("p S q", at_last=True, propositions=True).dfa.accepts("{} {p,q} {p}")
    True
    """
    if not isinstance(text, str):
        raise InputError(f"a formula is text, not {quoted(text)}")
    formula = parse_formula(text, limits)
    symbols, notes = _sets(formula, alphabet, limits) if propositions else _plain_symbols(formula, alphabet)
    declared = {name for x in symbols if alphabet is not None for name in members(x.example) or [x.example]}
    _refuse_doubtful_atoms(formula, at_last, set(formula.atoms) - declared)
    budget = Budget(limits, _WHERE)
    budget.spend(len(symbols) * len(formula.atoms))
    truth = _truth(formula, symbols, propositions)
    dfa = formula_dfa(formula, symbols, truth, budget, at_last=at_last)
    notes += _hints(formula, at_last)
    if never := [atom for atom, holds in truth.items() if not holds.any()]:
        notes.append(f"the atom {quoted(never[0])} holds at no symbol of the alphabet")
    if not dfa.accepting.any():
        one_at_a_time = "; without --propositions, just one atom holds at each position"
        notes.append("the formula holds on no word" + one_at_a_time * (not propositions and len(truth) > 1))
    past = formula if at_last else _seen_from_the_end(formula, limits)
    if past is None or past.uses(FUTURE):
        return Reading(dfa, tuple(notes))
    return PastReading(dfa, tuple(notes), formula=past, propositions=propositions)


def _seen_from_the_end(formula: Formula, limits: Limits) -> Formula | None:
    """Return the formula with `O` for `F` and `H` for `G`, if at the last position that says the same.

    It does if the formula joins only `F f` and `G f` by connectives, and no such f looks ahead.
    """
    looks_ahead, outermost = formula.containing(FUTURE), {abs(formula.root)}
    for number, node in reversed(list(formula.nodes.items())):
        if number in outermost and node.operator in CONNECTIVES:
            outermost.update(map(abs, node.operands))
        elif number in outermost:
            is_eventually = node.operator is Operator.UNTIL and node.operands[0] == TRUE
            if not is_eventually or abs(node.operands[1]) in looks_ahead:
                return None
    text = list(formula.text)
    for start, end, sign in formula.signs:
        if sign in _MIRRORED:
            text[start:end] = _MIRRORED[sign].ljust(end - start)
    return parse_formula("".join(text), limits)


def _plain_symbols(formula: Formula, alphabet: str | Sequence[str] | None) -> tuple[list[Letter], list[str]]:
    atoms = Letter.of(formula.atoms)
    if isinstance(alphabet, str):
        words = alphabet.split()
        if len(words) > 1 and set(words) & set(formula.atoms) and " " not in formula.atoms:
            alphabet = words
        if listed := {x for word in words for x in word.split(",") if x[1:]} & {*formula.atoms} - {*words}:
            raise InputError(
                f"the alphabet has a comma next to {quoted(min(listed))}; separate its symbols with spaces"
            )
    symbols, notes = (atoms, []) if alphabet is None else declared_symbols(alphabet, atoms)
    return [Letter.of([symbol]) for symbol in symbols], notes


def _sets(
    formula: Formula, alphabet: str | Sequence[str] | None, limits: Limits
) -> tuple[list[Letter], list[str]]:
    """Return the sets that `alphabet` lists, or else all sets of the propositions that it lists."""
    names: Collection[str] = formula.atoms
    notes: list[str] = []
    if alphabet is not None:
        spaced = isinstance(alphabet, str) and any(c in alphabet for c in "{ ")
        given = spaced_symbols(alphabet) if isinstance(alphabet, str) and spaced else alphabet
        declared, notes = declared_symbols(given, Letter.of(names))
        names = list(declared)
        if any(name.startswith("{") for name in names):
            return [Letter.of([symbol]) for symbol in sorted(set(map(_listed_set, names)))], notes
    return [Letter.of([symbol]) for symbol in Propositions(names, limits, _WHERE).symbols], notes


def _listed_set(symbol: str) -> str:
    if (names := members(sorted_set(symbol))) is None:
        raise InputError(
            f"the alphabet has {quoted(symbol)}; with --propositions it lists either propositions, as in "
            "'p q r', or sets of them, as in '{} {p} {p,q}'"
        )
    return symbol_of(names)


def _truth(formula: Formula, letters: Sequence[Letter], propositions: bool) -> Truth:
    holding = [(members(x.example) or []) if propositions else [x.example] for x in letters]
    return {atom: np.array([atom in atoms for atoms in holding], bool) for atom in formula.atoms}


def _hints(formula: Formula, at_last: bool) -> Iterator[str]:
    if not at_last and formula.uses(PAST) and not formula.uses(FUTURE):
        yield (
            "the formula has only past operators, and --syntax ltl tests it at the first position, which has "
            "no past; to test it at the last, use --syntax past-ltl"
        )
    if at_last and formula.uses(FUTURE) and not formula.uses(PAST):
        yield (
            "the formula has only future operators, and --syntax past-ltl tests it at the last position, "
            "which has no future; to test it at the first, use --syntax ltl"
        )
    if capitalised := _CAPITALISED.search(re.sub(r'"[^"]*"', '""', formula.text)):
        word = capitalised[0]
        yield f'{word} was read as {word[0]} {word[1:]}; if it is one atom, write "{word}"'
    for atom in formula.atoms:
        if _RUN_TOGETHER.fullmatch(atom) and f'"{atom}"' not in formula.text:
            yield f"{atom} was read as one atom; an operator between two names needs spaces around it"


def _refuse_doubtful_atoms(formula: Formula, at_last: bool, undeclared: set[str]) -> None:
    """Refuse an atom that may be meant as something else, unless quotes or the alphabet settle it."""
    text = re.sub(r'"[^"]*"', '""', formula.text)
    # Only logics of the past have the constant `start`, and it is a natural name for an event.
    constants = _CONSTANTS_ELSEWHERE.keys() - (set() if at_last or formula.uses(PAST) else {"start"})
    for name in sorted(constants & undeclared):
        if re.search(rf"(?<![a-z0-9_]){name}\b", text):
            raise InputError(
                f"{name} is ambiguous in a formula, since other tools take it for a constant: write "
                f'{_CONSTANTS_ELSEWHERE[name]} for the constant, or "{name}" for an atom'
            )
    # A formula that spaces its operators elsewhere, as in `F a`, is unlikely to mean `F ail` by `Fail`.
    words = set(re.findall(r"\w+", text))
    for word in _CAPITALISED.findall(text) if re.search(r"\b[XFGYOH] \w", text) else ():
        if word[1:] in undeclared and word[1:] not in words:
            raise InputError(
                f'{word} is ambiguous in a formula: write "{word}" for one atom, or {word[0]} {word[1:]} for '
                "an operator before an atom"
            )
