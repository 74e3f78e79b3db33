"""Edges that carry Boolean formulas over propositions, as LTLf2DFA draws them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from synth.base.errors import InputError
from synth.language.alphabet import Letter
from synth.language.formats.diagram import Diagram
from synth.language.formulas.form import Formula
from synth.language.formulas.propositions import Propositions, members
from synth.language.formulas.syntax import parse_formula
from synth.language.reading import spaced_symbols
from synth.text.wording import quoted

_WORD = re.compile(r'"[^"]*"|[\w.]+')
_KEYWORDS = {"true": "true", "1": "true", "false": "false", "0": "false", "not": "!", "and": "&", "or": "|"}
_BOOLEAN = re.compile(r'(?:"[^"]*"|[\w.\s()!~¬&∧|∨]|<?->)+')
_ACTION = re.compile(r"!\w+")
_OPERATOR = re.compile(r"[!~¬]\s*[\w(\"]|[\w)\"]\s*(?:&&?|∧)\s*\S|\bnot\s+\S|\S\s+and\s+\S")


def look_like_guards(texts: Iterable[str]) -> bool:
    """Return whether the labels could be Boolean formulas, and one would make a strange symbol."""
    labels = set(texts)
    lowered = {text.lower() for text in labels}
    # `a|b` alone is more often a choice, and `true` beside `false` is a symbol.
    strange = any(map(_OPERATOR.search, labels)) or ("true" in lowered and "false" not in lowered)
    return strange and all(map(_BOOLEAN.fullmatch, labels))


def surely_guards(texts: Iterable[str], loops: Iterable[str]) -> bool:
    """Return whether labels that look like guards cannot well be symbols. `loops` are those on self-loops.

    A symbol may be `true`, or `!send` as an output action; but not beside `send`.
    """
    labels = set(texts)
    actions = {text for text in labels if _ACTION.fullmatch(text)}
    return (
        any(map(_OPERATOR.search, labels - actions))
        or any(action[1:] in labels for action in actions)
        or any(text.lower() in ("true", "1") for text in loops)
    )


def read_guards(places: Mapping[str, str], diagram: Diagram) -> dict[str, Letter]:
    """Return the sets of propositions that satisfy each label. `places` says where each label stands."""
    guards = {text: _parse(text, place, diagram) for text, place in places.items()}
    names = {atom for guard in guards.values() for atom in guard.atoms}
    for symbol in (
        spaced_symbols(diagram.alphabet) if isinstance(diagram.alphabet, str) else diagram.alphabet or ()
    ):
        if (held := members(symbol)) is None:
            diagram.refuse("", f"with guards a symbol is a set such as {{p,q}}, and not {quoted(symbol)}")
        names.update(held)
    propositions = Propositions(names, diagram.budget.limits, diagram.budget.where)
    diagram.budget.spend(len(guards) * len(propositions.symbols))
    diagram.add_symbols(diagram.in_alphabet(Letter.of(propositions.symbols)), "")
    diagram.note(
        "guards",
        f"the labels were read as Boolean guards over {', '.join(propositions.names) or 'no proposition'}; "
        f"a symbol is a set such as {propositions.symbols[-1]}",
    )
    return {text: diagram.in_alphabet(Letter.of(propositions.satisfying(x))) for text, x in guards.items()}


def _parse(text: str, place: str, diagram: Diagram) -> Formula:
    """Every name is a proposition here, though in a formula `F` or `X` would be an operator."""

    def atom(word: re.Match[str]) -> str:
        return word[0] if word[0].startswith('"') else _KEYWORDS.get(word[0].lower(), f'"{word[0]}"')

    diagram.budget.spend(20 * len(text))
    try:
        if _BOOLEAN.fullmatch(text):
            return parse_formula(_WORD.sub(atom, text), diagram.budget.limits)
    except InputError:
        pass  # its position would count the added quotes
    diagram.refuse(
        place, f"the label {quoted(text)} is not a Boolean guard; if it is a symbol, give --alphabet"
    )
