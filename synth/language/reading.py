"""A language as it was understood, and what a declared alphabet does to it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from synth.base.errors import InputError
from synth.language.alphabet import Alphabet, AlphabetForm, Letter
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.text.wording import quoted

_RANGE = re.compile(r"[a-z]-[a-z]|[A-Z]-[A-Z]|[0-9]-[0-9]")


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


def declared_symbols(alphabet: str | Sequence[str], used: Letter) -> tuple[Letter, list[str]]:
    """Return the symbols that the user declared, with notes. `used` are those that the language names.

    Text is a symbol a character, unless some of `used` have several: then spaces separate them.
    """
    if not isinstance(alphabet, str):
        return Letter.of(text_or_symbols(alphabet)), []
    if used.names:
        return Letter.of(alphabet.split()), []
    alphabet, notes = _with_accents(alphabet, used)
    symbols = Letter.of(alphabet)
    suspects = [c for c in " ," if c in alphabet[1:-1]] + ["-"] * bool(_RANGE.search(alphabet))
    if strays := Letter.of(suspects) - used:
        notes.append(
            f"each character of the alphabet {quoted(alphabet)} is a symbol, "
            f"{' and '.join(map(repr, strays))} too: it has no separators or ranges"
        )
    return symbols, notes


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


def over_alphabet(dfa: Dfa, alphabet: str | Sequence[str]) -> Reading:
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
