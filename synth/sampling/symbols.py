"""Symbols drawn from a letter, which may hold anything from one symbol to nearly all of Unicode."""

from __future__ import annotations

import random
from itertools import accumulate

from synth.language.alphabet import MAX_CODE_POINT, Letter

LARGE = 128  # a larger letter counts as this many symbols, or it would crowd out all others
_TRIES = 20  # to find a character that can be printed


class SymbolPool:
    """A letter's symbols. Up to `LARGE` are equally likely; of more, half the draws are printable ASCII."""

    def __init__(self, letter: Letter) -> None:
        self.weight = min(len(letter), LARGE)
        self._common = list(letter if len(letter) <= LARGE else _within(letter, (32, 126)))
        self._large = len(letter) > LARGE
        # Surrogates cannot be saved as UTF-8.
        sound = _within(letter, (0, 0xD7FF), (0xE000, MAX_CODE_POINT))
        wide = sound if sound.ranges or letter.names else letter
        self._parts = [range(low, high + 1) for low, high in wide.ranges]
        self._names = letter.names
        self._edges = list(accumulate(map(len, [*self._parts, self._names])))

    def draw(self, rng: random.Random) -> str:
        if not self._large or (self._common and rng.random() < 0.5):
            return rng.choice(self._common)
        for _ in range(_TRIES):
            part = rng.choices(range(len(self._edges)), cum_weights=self._edges)[0]
            symbol = (
                chr(rng.choice(self._parts[part])) if part < len(self._parts) else rng.choice(self._names)
            )
            if symbol.isprintable():
                break
        return symbol


def _within(letter: Letter, *windows: tuple[int, int]) -> Letter:
    pieces = ((max(low, first), min(high, last)) for low, high in letter.ranges for first, last in windows)
    return Letter.of(ranges=[(low, high) for low, high in pieces if low <= high])
