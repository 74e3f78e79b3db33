"""A language as it was understood, and what a declared alphabet does to it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from synth.base.errors import InputError
from synth.language.alphabet import SET_OR_WORD, Alphabet, AlphabetForm, Letter, sorted_set, unescaped
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.text.wording import quoted

_RANGE = re.compile(r"(?=(\w)(-|–|\.\.\.?|…)(\w))")
_BRACKETED = re.compile(r"""\[[\w ,:'"-]+\]|\{[\w ,'"-]+\}""")
_SEPARATORS = " \t,;:|/'\""  # which are notation where they repeat

M = TypeVar("M", bound=Transducer, covariant=True)


@dataclass(frozen=True)
class Reading(Generic[M]):
    """A minimal DFA, or a machine with outputs, with notes for the user on how the input was understood."""

    dfa: M
    notes: tuple[str, ...] = ()


def as_machine(language: Any) -> Transducer:
    """Return a DFA or a machine with outputs as it is, and any other form of a language as its DFA."""
    import synth

    return language if isinstance(language, Transducer) else synth.to_dfa(language)


def text_or_symbols(alphabet: AlphabetForm) -> str | tuple[str, ...]:
    """Return an alphabet that is text as it is, and one in any other form as its symbols."""
    if isinstance(alphabet, str):
        return alphabet
    symbols = alphabet.symbols if isinstance(alphabet, Alphabet) else alphabet
    listed = tuple(symbols) if isinstance(symbols, Iterable) else ("",)
    if not all(isinstance(symbol, str) and symbol for symbol in listed):
        raise InputError(f"an alphabet is text or a list of nonempty symbols, not {quoted(alphabet)}")
    return listed


def declared_symbols(alphabet: AlphabetForm, used: Letter) -> tuple[Letter, list[str]]:
    """Return the symbols that the user declared, with notes. `used` are those that the language names.

    Text has a symbol for each character, unless some of `used` have several: then spaces separate them.
    Raises `InputError` for text that seems to hold a range, separators or brackets.
    """
    if not isinstance(alphabet, str):
        return Letter.of(text_or_symbols(alphabet)), []
    words = spaced_symbols(alphabet)
    lists_words = len(words) > 1 and used and set(map(len, words)) != {1} and not used - Letter.of(words)
    if used.names or lists_words:
        if ranges := [x for x in words if len(x) == 3 and _ranges(x, used) and x not in used.names]:
            raise InputError(f"the alphabet has {ranges[0]!r}, and ranges are not read; list the symbols")
        return Letter.of(unescaped(x) if Letter.of([x]) - used else x for x in words), []
    _refuse_notation(alphabet, used)
    alphabet, notes = _with_accents(alphabet, used)
    return Letter.of(alphabet), notes


def spaced_symbols(text: str) -> list[str]:
    """Return the symbols of a text that has spaces between them. A set such as {p, q} is one symbol."""
    sets = SET_OR_WORD.findall(text)
    return list(map(sorted_set, sets)) if all(x[0] + x[-1] == "{}" for x in sets) else text.split()


def _ranges(text: str, used: Letter) -> dict[str, str]:
    """Return each range in a text, such as a-z, with its characters.

    It is no range if the language names its sign and both its ends, and nothing between them.
    """
    found = {}
    for first, sign, last in _RANGE.findall(text):
        if first < last and unicodedata.category(first) == unicodedata.category(last):
            members = Letter(((ord(first), ord(last)),))
            if Letter.of(sign) - used or members - used != members - Letter.of([first, last]):
                found[first + sign + last] = "".join(members)
    return found


def _refuse_notation(text: str, used: Letter) -> None:
    """Refuse an alphabet whose characters seem to be notation, and show how to write each meaning."""
    ranges = _ranges(text, used)
    listed = text[1:-1] if _BRACKETED.fullmatch(text) else text
    between = {c for c in _SEPARATORS if listed.count(c) > 1}
    pair = re.fullmatch(r"""['"]?\w['"]?(, |[ ,;|])['"]?\w['"]?""", listed)
    between |= set(pair[1] if pair else "")
    escapes = {"\\"} if re.search(r"\\[dnstw]", text) else set()
    signs = set(Letter.of((set(text) - set(listed)) | between | escapes) - used)
    if not (ranges or signs):
        return
    meant = text
    for written, members in ranges.items():
        meant = meant.replace(written, members)
    meant = "".join(c for c in meant if c not in signs)
    signs |= {c for written in ranges for c in written[1:-1]}
    literal = "".join(sorted(dict.fromkeys(text), key=lambda c: (c in signs, c in "[{")))
    example = "" if escapes or len(meant) > 100 else f", as in {meant!r}"
    raise InputError(
        f"the alphabet {quoted(text)} is ambiguous, since it cannot have ranges, separators, brackets or "
        f"escapes. Write just the characters{example}; or, if {' and '.join(map(repr, sorted(signs)))} "
        f"should be among them, write {quoted(literal)}"
    )


def _with_accents(alphabet: str, used: Letter) -> tuple[str, list[str]]:
    """Join each letter to the accents typed after it, unless the language names only the parts."""
    clusters: list[str] = []
    for character in alphabet:
        if clusters and unicodedata.combining(character):
            clusters[-1] += character
        else:
            clusters.append(character)
    notes = []
    for index, cluster in enumerate(clusters):
        if len(cluster) > 1:
            whole = unicodedata.normalize("NFC", cluster)
            apart = len(whole) > 1 or (Letter.of(whole) - used and not Letter.of(cluster[1:]) - used)
            clusters[index] = cluster if apart else whole
            reading = f"{len(cluster)} symbols" if apart else f"the one symbol {whole!a}"
            notes.append(
                f"{cluster!a} in the alphabet is a letter with a combining accent, and was read as {reading}"
            )
    return "".join(clusters), notes[:1]


def over_alphabet(dfa: Dfa, alphabet: AlphabetForm) -> Reading:
    """Return the same words over a larger alphabet. Leaving out one of the DFA's symbols is an error.

    >>> everything = Dfa(Alphabet.of("a"), [[0]], [True])
    >>> over_alphabet(everything, "ab").dfa
    <Dfa of 2 states over 'ab'>
    """
    used = dfa.alphabet.symbols
    symbols, notes = declared_symbols(alphabet, used)
    if outside := used - symbols:
        raise InputError(outside_alphabet(outside.example, symbols, used))
    if added := symbols - used:
        delta = np.pad(dfa.delta, (0, 1), constant_values=dfa.states)
        dfa = Dfa(Alphabet((*dfa.alphabet.letters, added)), delta, [*dfa.accepting, False])
    return Reading(dfa, tuple(notes))


def outside_alphabet(symbol: str, declared: Letter, used: Letter) -> str:
    """Return the message for a symbol that the declared alphabet lacks."""
    shown = str(Alphabet((declared,))) if declared else "(it is empty)"
    advice = "; symbols of several characters are separated by spaces" if used.names else ""
    return f"the symbol {quoted(symbol)} is outside the alphabet {shown}{advice}"
