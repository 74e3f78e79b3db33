"""The three kinds of random word: uniform ones, near misses, and those that repeat cycles."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import cycle, islice
from typing import Any

from synth.language.alphabet import show_symbol
from synth.language.transducer import Transducer
from synth.sampling.counting import Counts
from synth.sampling.edits import Edit, flipping_edit
from synth.sampling.sides import Sides
from synth.sampling.symbols import SymbolPool
from synth.trials.pumping import Walker

TRIES = 8  # words searched for each near miss, and for each word of cycles
Symbols = tuple[str, ...]


@dataclass(frozen=True)
class Example:
    """A word with its verdict. A near miss is rejected, and one edit away from the accepted word `near`.

    `accepted` is None for a machine without a verdict. `outputs`, if asked for, has the names that are on at
    `bos` and at each letter. `kind` says how the word was drawn: "uniform", "near miss" or "cycles".
    """

    symbols: Symbols
    accepted: bool | None
    near: Symbols | None = None
    outputs: tuple[tuple[str, ...], ...] | None = None
    kind: str = "uniform"

    def to_json(self, spaced: bool = False) -> dict[str, Any]:
        """Return a line of `synth sample`. Words are as typed, so with spaces if the alphabet is `spaced`."""

        def join(symbols: Symbols) -> str:
            return " ".join(map(show_symbol, symbols)) if spaced else "".join(symbols)

        word, label = join(self.symbols), None if self.accepted is None else int(self.accepted)
        line: dict[str, Any] = {"word": word, "label": label, "length": len(self.symbols)}
        line["near_miss_of"] = None if self.near is None else join(self.near)
        # JSON readers would fuse two surrogates into one character.
        if spaced or (not word.isascii() and any("\ud800" <= character <= "\udfff" for character in word)):
            line["symbols"] = list(self.symbols)
        return line if self.outputs is None else line | {"outputs": list(map(list, self.outputs))}


class RandomWords:
    """Random words from either side. A word's chance is in proportion to the product of its symbols' weights.

    `sides` must have a letter of its own for each symbol of `weights`; every other symbol weighs 1.
    """

    def __init__(self, machine: Transducer, sides: Sides, weights: Mapping[str, float], longest: int) -> None:
        self._machine, self._sides = machine, sides
        self._pools = [SymbolPool(letter) for letter in sides.alphabet.letters]
        # Exact counting needs whole numbers, so the weights are brought to one denominator.
        shares = {sides.alphabet.index(symbol): Fraction(str(weight)) for symbol, weight in weights.items()}
        scale = math.lcm(*(share.denominator for share in shares.values()))
        whole = [int(pool.weight * shares.get(x, 1) * scale) for x, pool in enumerate(self._pools)]
        self.counts = [Counts(sides, whole, sides.side(side), longest + 1) for side in (False, True)]

    def uniform(self, length: int, accepted: bool, rng: random.Random) -> Example:
        """Return any word of this length and verdict."""
        return Example(self._spell(self.counts[accepted].draw(length, rng), rng), accepted)

    def near_miss(self, length: int, rng: random.Random) -> Example | None:
        """Return a rejected word that is one edit from an accepted one, or None if a few tries find none."""
        growths = [g for g in (-1, 0, 1) if length >= g and self.counts[True].total(length - g)]
        for _ in range(TRIES if growths else 0):
            growth = rng.choice(growths)
            letters = self.counts[True].draw(length - growth, rng)
            if edit := flipping_edit(self._sides, letters, [growth], rng):
                near = self._spell(letters, rng)
                return Example(self._edited(near, edit, rng), False, near, kind="near miss")
            letters = self.counts[False].draw(length, rng)
            if edit := flipping_edit(self._sides, letters, [-1, 0, 1], rng):
                word = self._spell(letters, rng)
                return Example(word, False, self._edited(word, edit, rng), kind="near miss")
        return None

    def of_cycles(self, length: int, accepted: bool, rng: random.Random) -> Example:
        """Return a word that repeats cycles of the machine, and leaves them as late as its verdict allows."""
        counts = self.counts[accepted]
        kept: list[int] = []
        state = 0
        for _ in range(TRIES):
            letters = [rng.choice(self._sides.splits[x]) for x in self._stretches(length, rng)]
            states = self._sides.states_along(letters)
            cut = next(i for i in reversed(range(len(states))) if counts.total(length - i, states[i]))
            if cut > len(kept):
                kept, state = letters[:cut], states[cut]
            if 4 * len(kept) >= 3 * length:
                break
        letters = kept + counts.draw(length - len(kept), rng, state)
        return Example(self._spell(letters, rng), accepted, kind="cycles")

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self._machine)

    def _stretches(self, length: int, rng: random.Random) -> list[int]:
        """Return at most `length` letters: a random walk, then one to three repeated cycles."""
        walker, letters = self._walker.drawing_from(rng), range(len(self._machine.alphabet))
        if not length:
            return []
        if not walker.lasting[0] or (walker.sinks and rng.random() < 0.2):
            # A word that is decided early must stay so, however long it goes on.
            lead = walker.path(0, rng.choice(walker.sinks).__eq__) or []
            return (lead + [rng.choice(letters)] * length)[:length]
        word = walker.wander(0, rng.randint(0, length // 4))
        for end in [*sorted(rng.randint(len(word), length) for _ in range(rng.randrange(3))), length]:
            lead, loop = walker.cycle(self._machine.walk(word), rng.choice(letters), rng.choice((0, 0, 1, 2)))
            word += lead
            word += islice(cycle(loop), max(end - len(word), 0))
        return word[:length]

    def _spell(self, letters: Iterable[int], rng: random.Random) -> Symbols:
        return tuple(self._pools[letter].draw(rng) for letter in letters)

    def _edited(self, word: Symbols, edit: Edit, rng: random.Random) -> Symbols:
        return word[: edit.start] + self._spell(edit.letters, rng) + word[edit.stop :]
