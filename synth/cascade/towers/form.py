"""The tower: a cascade as tables, the form in which the paper's decompositions are written.

Control is local. Each floor keeps a *code*, receives one *signal*, and has a table from (signal, code
before this token) to what the floor above writes and receives. The ground floor receives the token
and its phase. The top floor passes on the number of the machine's answer. Every floor starts at code 0, and
`bos` leaves it there.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.base.kinds import Prime
from synth.base.limits import Limits
from synth.base.progress import advance
from synth.cascade.phases import phased_tokens
from synth.language.transducer import UNREAD, Transducer

ANY = UNREAD  # a don't-care cell: it cannot be reached, or its value is never used
HOLD = -2  # what a floor of U3 is told to write when it keeps its code


class Meanings(NamedTuple):
    """What each code or signal of a floor stands for: several cases, once codes or signals are merged."""

    cases: list[list[Any]]
    describe: Callable[[list[Any]], str]  # says that one of these cases holds

    @classmethod
    def of(cls, cases: Iterable[Any], describe: Callable[[list[Any]], str]) -> Meanings:
        """Return the meanings with one case for each number."""
        return cls([[case] for case in cases], describe)

    def merged(self, group: list[int]) -> Meanings:
        """Return the meanings after number i has become `group[i]`."""
        pooled: list[list[Any]] = [[] for _ in range(max(group) + 1)]
        for cases, number in zip(self.cases, group, strict=True):
            pooled[number] += cases
        return Meanings(pooled, self.describe)

    def bit_names(self) -> list[str]:
        """Return, for each bit of the numbers in binary, what it means that the bit is 1."""
        return [
            self.describe(
                [case for number, cases in enumerate(self.cases) if number >> bit & 1 for case in cases]
            )
            for bit in range((len(self.cases) - 1).bit_length())
        ]


class Method(NamedTuple):
    """The name of a tower's construction and a phrase for what it remembers, as in `Cascade`."""

    construction: str
    remembers: str


@dataclass(frozen=True)
class Floor:
    """A level with its two tables, signals × codes: what the floor above `writes`, and what it is passed.

    A floor of U2 is written once: after that it is only told to write 0, which holds, or the same code.
    """

    prime: Prime | None  # None on the ground floor
    name: str
    codes: Meanings
    signals: Meanings
    writes: NDArray[np.int64]
    passes: NDArray[np.int64]
    number: int = 0  # by which a certificate knows the floor, once others have been dropped


@dataclass(frozen=True)
class Tower:
    """Floors from the ground up. `floors[0]` is the ground: it has one code, and no components.

    The top floor passes on the number of an answer. The number `len(machine.answers) + k` leaves the answer
    to the tower `deputies[k]`, which stands beside this one. Then the floors need not carry it up.
    """

    machine: Transducer
    floors: tuple[Floor, ...]
    method: Method
    deputies: tuple[Tower, ...] = ()
    period: int = 1

    @property
    def primes(self) -> list[Prime]:
        return [floor.prime for floor in self.floors if floor.prime]


class TooTallError(Exception):
    """A tower would have more floors than its caller has a use for."""


def require_floors(floors: int, most: float) -> None:
    """Raise `TooTallError` if there are over `most` floors. Builders ask before they fill any table."""
    if floors > most:
        raise TooTallError


class TowerBuilder:
    """Stacks floors. Between two floors lie *facts*: any values that say what is known so far.

    The ground floor receives the `phased_tokens`.
    """

    def __init__(self, loops: Loops, limits: Limits) -> None:
        self._loops, self._limits = loops, limits
        self._facts: list[Any] = phased_tokens(loops.machine.alphabet, loops.period)
        self._table = np.arange(len(self._facts)).reshape(-1, 1)
        self._top = Floor(
            None, "", Meanings.of([0], str), Meanings.of(self._facts, str), self._table, self._table
        )
        self._floors: list[Floor] = []
        self._rows = 0

    @property
    def facts(self) -> Sequence[Any]:
        """What the floors so far can tell the next one."""
        return self._facts

    def copy(self) -> TowerBuilder:
        """Return a builder with the same floors so far, which can be finished apart from this one."""
        twin = copy(self)
        twin._floors = list(self._floors)
        return twin

    def restate(self, rewrite: Callable[[Any], Hashable]) -> None:
        """Replace each fact by another, without a floor."""
        numbers: dict[Hashable, int] = {}
        self._table = look_up(
            [numbers.setdefault(rewrite(fact), len(numbers)) for fact in self._facts], self._table
        )
        self._facts = list(numbers)

    def add(
        self,
        prime: Prime,
        name: str,
        codes: Meanings,
        drive: Callable[[Any], tuple[int, Hashable]],
        read: Callable[[Any], Iterable[tuple[int, Hashable]]],
        describe: Callable[[list[Any]], str],
        number: int = 0,
    ) -> None:
        """Add a floor.

        `drive` takes a fact to what the floor writes and the signal that it receives. `read` takes a
        signal to the (code, new fact) pairs that can occur. `describe` puts some signals into words.
        """
        signals: dict[Hashable, int] = {}
        driven = [drive(fact) for fact in self._facts]
        self._close([code for code, _ in driven], [signals.setdefault(s, len(signals)) for _, s in driven])
        self._rows += len(signals) * len(codes.cases)
        self._limits.require("table_rows", self._rows, "the cascade")
        advance(f"building floor {len(self._floors)} of a tower, {self._rows:,} table rows so far")
        facts: dict[Hashable, int] = {}
        rows = [[ANY] * len(codes.cases) for _ in signals]
        for row, signal in zip(rows, signals, strict=True):
            for code, fact in read(signal):
                row[code] = facts.setdefault(fact, len(facts))
        self._facts, self._table = list(facts), np.array(rows)
        self._top = Floor(
            prime, name, codes, Meanings.of(signals, describe), self._table, self._table, number
        )

    def finish(self, answer: Callable[[Any], int], method: Method) -> Tower:
        """Return the tower. `answer` gives the number of the machine's answer for a fact, or `UNREAD`."""
        self._close([ANY] * len(self._facts), [answer(fact) for fact in self._facts])
        return Tower(self._loops.machine, tuple(self._floors), method, period=self._loops.period)

    def _close(self, writes: list[int], passes: list[int]) -> None:
        table = self._table
        self._floors.append(replace(self._top, writes=look_up(writes, table), passes=look_up(passes, table)))


def look_up(values: Sequence[int] | NDArray[np.int64], table: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return `values[table]`, with `ANY` and `HOLD` left as they are."""
    return np.concatenate([values, [HOLD, ANY]]).astype(np.int64)[table]
