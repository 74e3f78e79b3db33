"""Run a model on words, from its weights alone, with the reference simulator's bits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.kinds import Head
from synth.language.alphabet import BOS, FIRST_LETTER, Word
from synth.language.transducer import Transducer
from synth.model.form import Model, Tensor
from synth.runner.distinct import Rows
from synth.runner.forest import ORIGIN, Forest, Indices
from synth.runner.forward import Forward
from synth.runner.summation import LEFT_TO_RIGHT
from synth.runner.tokens import FOREIGN, Tokeniser
from synth.runner.verdicts import accepting_columns, no_verdict

_CHUNK = 2**15  # positions evaluated at once
_SMALL_CHUNK = 2**8  # the same where every query may need a pass of its own


class Answer(NamedTuple):
    """What a model says of a word.

    `accepted` is None if the model gives no verdict. `foreign` is the index of the word's first symbol
    outside the alphabet, if any. `outputs`, if asked for, has the names that are on after each prefix.
    """

    accepted: bool | None
    foreign: int | None = None
    outputs: list[list[str]] | None = None


def run(model: Model, words: Iterable[Word], order: str = LEFT_TO_RIGHT) -> list[bool]:
    """Return the verdict on each word. A symbol outside the alphabet rejects.

    >>> import synth
    >>> model = synth.compile("(ab)*", reuse=False).model
    >>> run(model, ["abab", "aba", "", "abc"])
    [True, False, True, False]
    >>> prefixes(model, "abb")
    [True, False, True, False]
    """
    return Simulator(model, order).run(words)


def prefixes(model: Model, word: Word, order: str = LEFT_TO_RIGHT) -> list[bool]:
    """Return the verdict on each prefix. Entry i is for the first i symbols, so entry 0 is the empty word."""
    return Simulator(model, order).prefixes(word).tolist()


def answer(model: Model, word: Word) -> tuple[int, ...]:
    """Return the columns that are on once a word has been read: none, if it has a foreign symbol."""
    letters = model.alphabet.encode(word)
    if letters is None:
        return ()
    tokens = np.array([BOS, *(FIRST_LETTER + letter for letter in letters)])
    on = Forward(model).columns_on(_path(tokens), [len(letters)])
    return tuple(np.flatnonzero(on.table[on.ids[0]]).tolist())


def trace(model: Model, word: Word, order: str = LEFT_TO_RIGHT) -> Tensor:
    """Return the residual stream, as stages × positions × d_model.

    Stage 0 is the embedding, 2i + 1 follows layer i's attention and 2i + 2 its MLP. The positions are
    `bos`, the symbols and, for a model that gives its verdict there, `eos`. A symbol outside the alphabet
    has no token, and raises `InputError`.
    """
    return Simulator(model, order).trace(word)


class Simulator:
    """A model prepared once for many calls. `language` tells a `state` model which of its states accept.

    Time is linear in the number of letters and memory is flat if every head has a constant query and sums
    left to right. Otherwise a word is held whole, and each distinct query costs a pass over it.
    """

    def __init__(self, model: Model, order: str = LEFT_TO_RIGHT, language: Transducer | None = None) -> None:
        self.model, self._tokeniser = model, Tokeniser(model.alphabet)
        self._forward, self._accepting = Forward(model, order), accepting_columns(model, language)
        constant = not any(layer.W_Q.any() for layer in model.layers if layer.attention is not Head.SLIDING)
        self._chunk = _CHUNK if constant else _SMALL_CHUNK

    @property
    def has_verdict(self) -> bool:
        """Whether words are accepted or rejected. If not, the model has only its outputs."""
        return self._accepting is not None

    def run(self, words: Iterable[Word]) -> list[bool]:
        """Return the verdict on each word, or raise `InputError` if the model gives none."""
        if not self.has_verdict:
            raise no_verdict(self.model)
        return [bool(found.accepted) for found in self.answers(words)]

    def answers(self, words: Iterable[Word], *, outputs: bool = False) -> Iterator[Answer]:
        """Yield an answer for each word, reading only a little ahead."""
        if isinstance(words, str):
            raise InputError(f"expected a list of words, found the single string {words[:20]!r}")
        batch: list[Sequence[str]] = []
        positions = 0
        for word in words:
            symbols = self.model.alphabet.split(word)
            if positions + len(symbols) >= self._chunk:
                yield from self._short_words(batch, outputs)
                batch, positions = [], 0
            if len(symbols) >= self._chunk:
                yield self._long_word(symbols, outputs)
            else:
                batch.append(symbols)
                positions += len(symbols) + 2
        yield from self._short_words(batch, outputs)

    def prefixes(self, word: Word) -> NDArray[np.bool_]:
        """Return the verdict on each prefix of a word, the empty one first."""
        if not self.has_verdict:
            raise no_verdict(self.model)
        symbols = self.model.alphabet.split(word)
        verdicts, done = np.zeros(len(symbols) + 1, dtype=bool), 0
        for on in self._in_parts(symbols, everywhere=True):
            verdicts[done : done + len(on.ids)] = self._verdicts(on)
            done += len(on.ids)
        return verdicts

    def outputs(self, word: Word) -> list[list[str]]:
        """Return the names that are on after each prefix: none, from a symbol outside the alphabet on."""
        return self._long_word(self.model.alphabet.split(word), outputs=True).outputs or []

    def trace(self, word: Word) -> Tensor:
        """Return the residual stream on a word, as the function `trace` does."""
        symbols = self.model.alphabet.split(word)
        tokens = self._tokeniser.joined([symbols])
        if (tokens == FOREIGN).any():
            symbol = symbols[int(np.argmax(tokens == FOREIGN))]
            raise InputError(
                f"cannot trace the word: {symbol!r} is not in the alphabet {self.model.alphabet}"
            )
        ends = [len(tokens)] if self.model.output.at_eos else []
        stages = self._forward.stages(_path(np.append(BOS, tokens)), ends)
        return np.stack([x.table[x.ids] + np.float32(0) for x in stages])  # adding 0 turns −0 into 0

    def _in_parts(self, symbols: Sequence[str], everywhere: bool) -> Iterator[Rows]:
        """Yield the columns that are on, at every position of each part of a word or only at its last.

        The parts hold `bos` and the symbols before the first foreign one.
        """
        parts = self._tokeniser.parts(symbols, _CHUNK if self._forward.streams else len(symbols) + 1)
        first = np.append(BOS, next(parts, np.zeros(0, dtype=np.intp)))
        memory = self._forward.new_memory()
        for tokens in chain([first], parts):
            if len(tokens):
                read = np.arange(0 if everywhere else len(tokens) - 1, len(tokens))
                yield self._forward.columns_on(_path(tokens), read, memory)

    def _long_word(self, symbols: Sequence[str], outputs: bool) -> Answer:
        known = sum(map(len, self._tokeniser.parts(symbols, _CHUNK)))
        foreign = known if known < len(symbols) else None
        accepted, names = False, []
        if outputs or foreign is None:
            for on in self._in_parts(symbols, everywhere=outputs):
                accepted = foreign is None and bool(self._verdicts(on)[-1])
                names += self._names(on) if outputs else []
        padded = _padded(names, symbols) if outputs else None
        return Answer(accepted if self.has_verdict else None, foreign, padded)

    def _short_words(self, words: list[Sequence[str]], outputs: bool) -> list[Answer]:
        if not words:
            return []
        tokens = self._tokeniser.joined(words)
        lengths = np.array([len(word) for word in words], dtype=np.intp)
        starts = np.cumsum(lengths) - lengths
        # A word with a foreign symbol is run only up to the first one.
        strays = np.flatnonzero(tokens == FOREIGN)
        cut, firsts = np.unique(np.searchsorted(starts, strays, side="right") - 1, return_index=True)
        lengths[cut] = strays[firsts] - starts[cut]
        forest, positions = _side_by_side(tokens, starts, lengths)
        stops = np.cumsum(lengths + 1)
        on = self._forward.columns_on(forest, positions if outputs else positions[stops - 1])
        accepted = self._verdicts(on)[stops - 1] if outputs else self._verdicts(on)
        accepted[cut] = False
        plain = (Answer(False), Answer(True)) if self.has_verdict else (Answer(None),) * 2
        answers = list(map(plain.__getitem__, accepted.tolist()))
        for word in cut.tolist():
            answers[word] = answers[word]._replace(foreign=int(lengths[word]))
        if outputs:
            names = self._names(on)
            for word, (length, stop) in enumerate(zip(lengths.tolist(), stops.tolist(), strict=True)):
                padded = _padded(names[stop - length - 1 : stop], words[word])
                answers[word] = answers[word]._replace(outputs=padded)
        return answers

    def _verdicts(self, on: Rows) -> NDArray[np.bool_]:
        if self._accepting is None:
            return np.zeros(len(on.ids), dtype=bool)
        return np.logical_or.reduce(on.table[:, self._accepting], axis=1)[on.ids]

    def _names(self, on: Rows) -> list[list[str]]:
        rows = on.ids.tolist()
        named = {row: self.model.output.named(np.flatnonzero(on.table[row]).tolist()) for row in set(rows)}
        return [named[row].copy() for row in rows]


def _padded(outputs: list[list[str]], symbols: Sequence[str]) -> list[list[str]]:
    """Return a word's outputs with an empty one for each position that was not run."""
    return outputs + [[] for _ in range(len(symbols) + 1 - len(outputs))]


def _side_by_side(tokens: Indices, starts: Indices, lengths: Indices) -> tuple[Forest, Indices]:
    """Return a forest with a path for each word, and the positions of `bos` and its tokens, word by word."""
    firsts = np.cumsum(lengths + 1) - lengths - 1
    forest, positions = Forest(), np.empty(int(lengths.sum()) + len(lengths), dtype=np.intp)
    for length in sorted(set(lengths.tolist())):
        lanes, steps = np.flatnonzero(lengths == length), np.arange(length + 1)[:, np.newaxis]
        block = np.full((length + 1, len(lanes)), BOS)
        block[1:] = tokens[starts[lanes] + steps[:-1]]
        positions[firsts[lanes] + steps] = forest.grow(np.full(len(lanes), ORIGIN), block)
    return forest, positions


def _path(tokens: Indices) -> Forest:
    forest = Forest()
    forest.grow([ORIGIN], tokens[:, np.newaxis])
    return forest
