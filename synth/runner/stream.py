"""A model fed one symbol at a time, in constant memory and time for each symbol.

A head whose query is the same at every position keeps only its accumulator (n, d), and a sliding head only
the last value. So each layer is a finite machine from residual rows to residual rows, and its recent
transitions are remembered. Rows and accumulators are held as their bytes, which can be hashed.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import lru_cache
from typing import Self

import numpy as np

from synth.base.errors import InputError
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.transducer import Transducer
from synth.model.form import Model, Tensor
from synth.runner.attention import Written
from synth.runner.forward import Forward, PreparedLayer
from synth.runner.verdicts import accepting_columns

_REMEMBERED = 2**12  # the most results that each cache keeps, which bounds the memory


class Stream:
    """A model's answer to a word that is still arriving, with the same bits as `run` gives.

    `language` tells a `state` model which of its states accept.

    >>> import synth
    >>> words = Stream(synth.compile("(ab)*", predict="next", reuse=False).model)
    >>> words.feed("a").accepted, words.outputs
    (False, ['b'])
    >>> words.feed("b").accepted, words.outputs
    (True, ['eos', 'a'])
    """

    def __init__(self, model: Model, language: Transducer | None = None) -> None:
        forward = Forward(model)
        if not forward.streams:
            raise InputError(
                "this model has a head whose query depends on the position, so it must keep the whole word "
                "and cannot stream; use run or prefixes"
            )
        self._model, self._accepting = model, accepting_columns(model, language)
        self._steps = [_mealy_machine(layer) for layer in forward.layers]
        self._embedded = [[row.tobytes() for row in phase] for phase in model.embeddings]
        self._letter = lru_cache(_REMEMBERED)(model.alphabet.index)

        @lru_cache(_REMEMBERED)
        def columns_on(row: bytes) -> tuple[int, ...]:
            return tuple(np.flatnonzero(forward.read_out(_as_table(row))).tolist())

        self._columns_on = columns_on
        self.reset()

    def reset(self) -> None:
        """Go back to the empty word."""
        self._memory: list[bytes | None] = [None] * len(self._steps)
        self._phase = 0  # the next token's position, modulo the period
        self._row: bytes | None = self._take(BOS)  # None from a foreign symbol on

    def copy(self) -> Self:
        """Return a stream that goes on from the same prefix by itself, as a beam search needs."""
        twin = copy.copy(self)
        twin._memory = self._memory.copy()
        return twin

    def feed(self, symbol: str) -> Self:
        """Read one symbol, and return the stream. From a symbol outside the alphabet on, nothing is on."""
        if not isinstance(symbol, str) or not (len(symbol) == 1 or (symbol and self._model.alphabet.spaced)):
            raise InputError(f"feed takes one symbol at a time, not {symbol!r:.60}")
        if self._row is not None:
            letter = self._letter(symbol)
            self._row = None if letter is None else self._take(FIRST_LETTER + letter)
        return self

    @property
    def accepted(self) -> bool | None:
        """The verdict on the symbols fed so far, or None if the model gives no verdict."""
        if self._accepting is None:
            return None
        return any(self._accepting[column] for column in self._columns())

    @property
    def outputs(self) -> list[str]:
        """The names that are on after the last symbol. A verdict has the one name `accept`."""
        return self._model.output.named(self._columns())

    def _columns(self) -> tuple[int, ...]:
        if self._row is None:
            return ()
        # `eos` is no part of the word, so what it writes to the heads is thrown away.
        return self._columns_on(
            self._pass(EOS, self._memory.copy()) if self._model.output.at_eos else self._row
        )

    def _take(self, token: int) -> bytes:
        """Add a token to the word, and return its last residual row."""
        row = self._pass(token, self._memory)
        self._phase = (self._phase + 1) % len(self._embedded)
        return row

    def _pass(self, token: int, memory: list[bytes | None]) -> bytes:
        """Return the last residual row of one more position, and add that position to `memory`."""
        row = self._embedded[self._phase][token]
        for index, step in enumerate(self._steps):
            memory[index], row = step(memory[index], row)
        return row


def _mealy_machine(layer: PreparedLayer) -> Callable[[bytes | None, bytes], tuple[bytes, bytes]]:
    """Return a layer's transition function: from its memory and a row, to the next memory and its own row."""

    @lru_cache(_REMEMBERED)
    def written(row: bytes) -> Written:
        return layer.heads.written(_as_table(row))

    @lru_cache(_REMEMBERED)
    def passed_on(row: bytes, read: bytes) -> bytes:
        return layer.from_heads(_as_table(row), _as_table(read)).tobytes()

    # A count changes the memory at every step, but seldom what the heads read: hence the two caches.
    @lru_cache(_REMEMBERED)
    def step(memory: bytes | None, row: bytes) -> tuple[bytes, bytes]:
        with np.errstate(all="ignore"):
            own = written(row)
            kept = None if memory is None else np.frombuffer(memory, own.terms.dtype).reshape(own.terms.shape)
            read, after = layer.heads.step(kept, own)
            return after.tobytes(), passed_on(row, read.tobytes())

    return step


def _as_table(row: bytes) -> Tensor:
    return np.frombuffer(row, np.float32)[np.newaxis]
