"""A stock transformer as a dataflow graph, in which each value goes to the earliest stage that can make it.

Stage 0 is the embedding, 2i + 1 follows block i's attention and 2i + 2 its MLP. A `Sum` here is an affine
function of signals: its `Unit(depth, place)` is signal number `place`, which is written at stage `depth`. A
negative place is a ReLU unit that no signal holds yet.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from synth.lowering.network import Sum, Unit

MOST_ADDED = 256  # bfloat16 holds the whole numbers up to this one


class Span(Enum):
    """The positions that a block's heads read."""

    PREFIX = auto()  # this position and all before it
    PAIR = auto()  # this position and the one before it
    ROTARY = auto()  # as PREFIX, with queries and keys turned by RoPE


class SlotPool(Enum):
    """Which signals may take turns in a coordinate. In coarse arithmetic, clearing leaves a trace."""

    EXACT = auto()  # bits and small counts, which are cleared exactly and tolerate no trace
    TOLERANT = auto()  # heads whose output is clamped
    OWN = auto()  # fine measurements and the guard, which share with nothing


@dataclass(frozen=True)
class TokenBit:
    """1 on these tokens and 0 on the others."""

    tokens: frozenset[int]

    @property
    def reads(self) -> tuple[Sum, ...]:
        return ()


@dataclass(frozen=True)
class Attended:
    """`gain` times the mean of `value` under a softmax.

    A score is the sum of query · key over the pairs in `scores`. Each pair has a coordinate of the head, so
    that a large key cannot round a small one away.
    """

    scores: tuple[tuple[Sum, Sum], ...]
    value: Sum
    gain: float

    @property
    def reads(self) -> tuple[Sum, ...]:
        return (*(part for pair in self.scores for part in pair), self.value)


@dataclass(frozen=True)
class Computed:
    """`bias` plus the ReLU of each of the `units` times its weight."""

    units: tuple[tuple[Sum, float], ...]
    bias: float

    @property
    def reads(self) -> tuple[Sum, ...]:
        return tuple(unit for unit, _ in self.units)


@dataclass(frozen=True)
class Signal:
    """A value of about 1 or less at every position. `wire` is the cascade's wire that it equals, if any."""

    name: str
    stage: int
    source: TokenBit | Attended | Computed
    wire: str | None
    pool: SlotPool


class Program:
    """Signals, each after those that it reads, and the span of each block with heads.

    `mute` is subtracted from the input of every later ReLU unit but those of `SlotPool.OWN`, so that the
    guard can turn them off.
    """

    def __init__(self) -> None:
        self.signals: list[Signal] = []
        self.spans: dict[int, Span] = {}
        self.mute = Sum()
        self._units: list[Sum] = []  # what the unit with the place −1 − i takes the ReLU of

    def embed(self, name: str, tokens: Iterable[int], wire: str | None = None) -> Sum:
        """Return a bit that is 1 on these tokens."""
        return self._add(Signal(name, 0, TokenBit(frozenset(tokens)), wire, SlotPool.EXACT))

    def attend(
        self,
        name: str,
        span: Span,
        value: Sum,
        scores: Iterable[tuple[Sum, Sum]] = (),
        *,
        gain: float = 1.0,
        pool: SlotPool = SlotPool.TOLERANT,
    ) -> Sum:
        """Return a head's output. Without scores it is the plain mean over the span."""
        source = Attended(tuple(scores), value, gain)
        block = (_latest(source.reads) + 1) // 2
        while self.spans.setdefault(block, span) is not span:
            block += 1
        return self._add(Signal(name, 2 * block + 1, source, None, pool))

    def compute(
        self,
        name: str,
        units: Iterable[tuple[Sum, float]],
        bias: float = 0.0,
        wire: str | None = None,
        *,
        pool: SlotPool = SlotPool.EXACT,
    ) -> Sum:
        """Return what one MLP writes: `bias`, plus the ReLU of each unit times its weight."""
        source = Computed(tuple(units), bias)
        stage = _next_mlp(source.reads)
        if self.mute.weights and self.mute.depth < stage and pool is not SlotPool.OWN:
            source = Computed(tuple((unit - self.mute, weight) for unit, weight in source.units), bias)
        return self._add(Signal(name, stage, source, wire, pool))

    def relu(self, value: Sum, *, is_bit: bool = False) -> Sum:
        """Return ReLU(value) as a unit, which only `none_of` and `hold` can read."""
        self._units.append(value)
        return Sum.of(Unit(_next_mlp([value]), -len(self._units)))

    def none_of(self, faults: Sequence[Sum]) -> Sum:
        """Return the unit that is 1 when all these bits are 0.

        An MLP has one layer of units, so the bits that are units are first counted in a signal.
        """
        if len(faults) >= MOST_ADDED:
            parts = (faults[at : at + MOST_ADDED - 1] for at in range(0, len(faults), MOST_ADDED - 1))
            return self.none_of([self.hold("part of a gate fails", 1 - self.none_of(x)) for x in parts])
        total = Sum.total(faults)
        units = Sum(tuple(pair for pair in total.weights if pair[0].place < 0))
        if units.weights:
            whole = power_of_two(sum(weight for _, weight in units.weights))
            total += self.hold(f"terms that hold, over {whole}", units * (1 / whole)) * whole - units
        return self.relu(1 - total)

    def hold(self, name: str, value: Sum, wire: str | None = None) -> Sum:
        """Return a sum of units and bits as a signal. A sum of signals alone needs none."""
        if all(unit.place >= 0 for unit, _ in value.weights):
            return value
        units = [(self._units[~x.place] if x.place < 0 else Sum.of(x), weight) for x, weight in value.weights]
        return self.compute(name, units, value.bias, wire)

    def last_reads(self, results: Iterable[Sum], end: int) -> dict[int, int]:
        """Return the stage that last reads each signal that the results need. They are read at `end`."""
        last = {unit.place: end for result in results for unit, _ in result.weights}
        for number, signal in reversed(list(enumerate(self.signals))):
            if number in last:
                for unit, _ in (pair for read in signal.source.reads for pair in read.weights):
                    last[unit.place] = max(last.get(unit.place, 0), signal.stage)
        return last

    def _add(self, signal: Signal) -> Sum:
        self.signals.append(signal)
        return Sum.of(Unit(signal.stage, len(self.signals) - 1))


def power_of_two(least: float) -> int:
    """Return the first of 1, 2, 4, … that is at least this large."""
    return 1 << max(math.ceil(least) - 1, 0).bit_length()


def _latest(values: Iterable[Sum]) -> int:
    return max((value.depth for value in values), default=0)


def _next_mlp(reads: Iterable[Sum]) -> int:
    return _latest(reads) // 2 * 2 + 2
