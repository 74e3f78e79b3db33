"""The words on which a model is tested. They depend only on the language and the seed."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.language.alphabet import FIRST_LETTER, SURROGATES, Letter, Word, sorted_set
from synth.language.dfa import Dfa
from synth.language.labels import show_word
from synth.language.transducer import Transducer
from synth.sampling import sample
from synth.sampling.source import Symbols
from synth.sampling.symbols import LARGE
from synth.trials.words import Suffixes, Trial, add_transitions

_SHORT_WORDS = 2_048
_TRANSITIONS = 2_000
_SUFFIX_LETTERS = 2_000
_EVERY_LENGTH = 20  # by default all lengths up to this are drawn, and then those of `_LONG`
_LONG = (24, 32, 48, 64, 96, 128, 192, 256, 384, 512)
_CYCLES = 0.4
_PRINTABLE_ASCII = Letter(((32, 126),))


Words = dict[str, list[Symbols]]  # by their kind, which says how they were chosen


class Drawing(NamedTuple):
    """How random words are drawn: the arguments of `sample`. With no `lengths`, they are chosen.

    Words that are `given` are tested in place of all others.
    """

    lengths: Iterable[int] | None
    count_each: int
    seed: int
    max_size: int
    given: Iterable[Word] | None = None


class WordSource:
    """Words for a `language`, a DFA or a machine with labels, and for the `machine` that judges them.

    `symbols` are those that the words use: all, but that a class of over `LARGE` gives only some.
    """

    def __init__(self, language: Transducer, machine: Transducer, drawing: Drawing) -> None:
        self._language, self._machine, self._drawing = language, machine, drawing
        self._random = random.Random(drawing.seed)
        self._pools = list(map(_tested_symbols, language.alphabet.letters))
        # What comes next is defined only after a prefix of some word of the language.
        self._members_only = machine.output.kind is Predict.NEXT
        self._names = set(language.alphabet.symbols.names)
        self.given = None if drawing.given is None else list(map(self._checked, drawing.given))
        self.symbols = sorted({symbol for part in (*self._pools, *(self.given or ())) for symbol in part})
        self.notes: list[str] = []
        if self.given is None and len(self.symbols) < len(language.alphabet.symbols):
            self.notes.append(
                f"{len(self.symbols):,} of the {len(language.alphabet.symbols):,} symbols were tested"
            )

    def _checked(self, word: Word) -> Symbols:
        """Return the symbols of a given word as the alphabet spells them, or raise `InputError`."""
        alphabet = self._machine.alphabet
        symbols = tuple(alphabet.split(word))
        if alphabet.encode(symbols) is None:
            raise InputError(f"the word {show_word(alphabet, symbols)} is not over the alphabet {alphabet}")
        return tuple(x if x in self._names else sorted_set(x) for x in symbols)

    def default_lengths(self, longest: int | None) -> list[int]:
        """Return every short length and some long ones, each moved down to one with words of the language."""
        tops = [n for n in _LONG if longest is None or n < longest]
        tops += [longest] if longest is not None and longest <= _LONG[-1] else []
        short = range(min(_EVERY_LENGTH, tops[-1]) + 1)
        has_members = self._has_members(tops[-1])
        long = (next((n for n in range(top, top * 3 // 4, -1) if has_members[n]), top) for top in tops)
        return sorted({*short, *long})

    def has_words(self, lengths: Collection[int]) -> bool:
        """Return whether `drawn` has any word to give at these lengths."""
        if not lengths or not self._members_only:
            return any(self.symbols or not length for length in lengths)
        return any(map(self._has_members(max(lengths)).__getitem__, lengths))

    def drawn(self, lengths: Iterable[int]) -> Words:
        """Return random words of these lengths: uniform ones, near misses and words of cycles."""
        data = sample(
            self._language,
            lengths,
            self._drawing.count_each,
            seed=self._drawing.seed,
            max_size=self._drawing.max_size,
            one_sided=True,
            cycles=_CYCLES,
            accepted_only=self._members_only,
            predict=Predict.VERDICT if isinstance(self._language, Dfa) else Predict.LABELS,
        )
        tested, letter_of = set(self.symbols), self._language.alphabet.index
        words: Words = {}
        for example in data.examples:
            symbols = (x if x in tested else self._spell(letter_of(x) or 0) for x in example.symbols)
            words.setdefault(example.kind, []).append(tuple(symbols))
        return words

    def systematic(self, longest: int) -> Words:
        """Return all short words, and a word through each transition with suffixes that tell states apart."""
        if unreached := self._states_beyond(longest):
            self.notes.append(
                f"{unreached:,} of the {self._language.states:,} states were not tested, because it takes "
                f"more than {longest:,} symbols to reach them; --lengths asks for longer words"
            )
        words = {"short": self._short_words(longest), "transitions": self._through_transitions(longest)}
        return {kind: list(filter(self._is_asked, found)) for kind, found in words.items()}

    def _is_asked(self, word: Symbols) -> bool:
        return not self._members_only or bool(self._machine.answer(self._machine.alphabet.encode(word) or []))

    def _states_beyond(self, length: int) -> int:
        """Return how many states no word of up to this length reaches."""
        reached = frontier = {0}
        for _ in range(min(length, self._language.states)):
            frontier = {target for state in frontier for target in self._language.rows[state]} - reached
            reached |= frontier
        return self._language.states - len(reached)

    def _short_words(self, longest: int) -> Iterator[Symbols]:
        left = _SHORT_WORDS
        for length in range(min(longest, _EVERY_LENGTH) + 1):
            left -= len(self.symbols) ** length
            if left < 0 and length > 1:
                return
            yield from product(self.symbols, repeat=length)

    def _through_transitions(self, longest: int) -> list[Symbols]:
        language, trial = self._language, Trial(self._language)
        ends, sources = add_transitions(trial, [0], _TRANSITIONS)
        Suffixes(language).add(trial, ends, sources, _SUFFIX_LETTERS)
        if len(ends) < language.delta.size:
            self.notes.append(
                f"of the {language.delta.size:,} transitions, the nearest {len(ends):,} got a word each"
            )
        words: dict[int, Symbols] = {0: ()}
        lengths = trial.forest.depths().tolist()
        steps = zip(trial.forest.parents().tolist(), trial.forest.tokens().tolist(), strict=True)
        for position, (parent, token) in enumerate(steps):
            if 0 < lengths[position] <= longest:
                words[position] = (*words[parent], self._spell(token - FIRST_LETTER))
        return list(words.values())

    def _has_members(self, longest: int) -> list[bool]:
        if not isinstance(self._language, Dfa):
            return [True] * (longest + 1)
        found, finishes = [], self._language.accepting  # the states with an accepted word of each length
        for _ in range(longest + 1):
            found.append(bool(finishes[0]))
            finishes = np.any(finishes[self._language.delta], axis=1)
        return found

    def _spell(self, letter: int) -> str:
        return self._random.choice(self._pools[letter])


def _tested_symbols(letter: Letter) -> Sequence[str]:
    """Return a letter's symbols or, of a large one, its printable ASCII or else its first symbols."""
    if len(letter) <= LARGE:
        return list(letter)
    common = letter - (letter - _PRINTABLE_ASCII)
    return sorted({letter.example, *islice(common or letter - SURROGATES, LARGE)})
