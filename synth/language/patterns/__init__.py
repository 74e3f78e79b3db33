"""Patterns, in Python's syntax or the textbooks', to the minimal DFA."""

from __future__ import annotations

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.alphabet import AlphabetForm, Letter
from synth.language.budget import Budget
from synth.language.patterns.construction import expression_dfa
from synth.language.patterns.expression import atoms, room_to_recurse
from synth.language.patterns.python_syntax import parse_python
from synth.language.patterns.textbook_syntax import depends_on_alphabet, parse_textbook
from synth.language.reading import Reading, declared_symbols
from synth.text.wording import quoted

_PARSERS = {"python": parse_python, "textbook": parse_textbook}


def read_pattern(
    pattern: str,
    *,
    alphabet: AlphabetForm | None = None,
    syntax: str = "python",
    limits: Limits = DEFAULT_LIMITS,
) -> Reading:
    """Return the words over `alphabet` that the pattern matches whole, as `re.fullmatch` does.

    The default alphabet is every character that the pattern can match outside its look-arounds.

    >>> read_pattern("(ab)*").dfa
    <Dfa of 3 states over 'ab'>
    >>> read_pattern("~(Σ*aaΣ*)", alphabet="ab", syntax="textbook").dfa.accepts("aba")
    True
    """
    if not isinstance(syntax, str) or syntax not in _PARSERS:
        raise InputError(f"unknown syntax {quoted(syntax)}; choose python or textbook")
    if not isinstance(pattern, str):
        raise InputError(f"a pattern is text, not {quoted(pattern)}")
    limits.require("pattern_length", len(pattern), "the pattern")
    budget = Budget(limits, "the pattern")
    notes: list[str] = []
    with room_to_recurse(min(sum(map(pattern.count, "(~¬∼")), limits.nesting)):
        expression = _PARSERS[syntax](pattern, budget)
        written = [atom.symbols for atom in atoms(expression, looks=False) if atom.symbols is not None]
        symbols = Letter.union(list(dict.fromkeys(written)))
        if alphabet is not None:
            symbols, notes = _declared(alphabet, written)
        elif syntax == "textbook" and depends_on_alphabet(pattern):
            notes.append("Σ and ~ range over the letters that the pattern names; --alphabet gives others")
        dfa = expression_dfa(expression, symbols, budget)
    if not dfa.accepting.any():
        notes.append("the pattern matches no word" + " over this alphabet" * (alphabet is not None))
    return Reading(dfa, tuple(notes))


def _declared(alphabet: AlphabetForm, written: list[Letter]) -> tuple[Letter, list[str]]:
    distinct = list(dict.fromkeys(written))
    # A class as wide as `.` or `\w` is there to be narrowed; a few characters were typed one by one.
    literals = Letter.union([x for x in distinct if len(x) <= 10])
    symbols, notes = declared_symbols(alphabet, literals)
    if symbols.names:
        raise InputError(
            f"a pattern speaks of single characters, and the alphabet has the symbol "
            f"{quoted(symbols.names[0])}; give such a language as an automaton file"
        )
    if outside := literals - symbols:
        notes.append(f"the pattern names {outside}, which the alphabet lacks; words with that are left out")
    return symbols, notes
