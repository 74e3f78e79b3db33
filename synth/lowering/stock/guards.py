"""How a stock model measures its own length and arithmetic, and says when they are past what it holds.

Flip-flops and counters need a fine measure of time, so they are built here too, each with the lengths for
which it is right. `AxisGuard` serves a model whose slots are coordinates, and `RotatedGuard` one whose slots
are random directions, where every slot is read with a little noise. docs/stock.md derives the constants.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from synth.cascade.construction import Capacity
from synth.cascade.form import Counter
from synth.lowering.network import Sum
from synth.lowering.stock.primes import CONSTANT, IGNORED, clamped, seen
from synth.lowering.stock.program import MOST_ADDED, Program, SlotPool, Span, power_of_two
from synth.model.arithmetic import FORMATS

LONGEST = 2**16  # tokens, for a model with flip-flops, counters or a period
UNLIMITED = 2**31 - 1
_KEY = 2**13  # the layout multiplies keys by 4, and float16 must hold the result
CAPACITY = Capacity(ratio=2**13, running_sum=2**13, stride=64)  # that a search for counters may use
_MOST_COUNTED = 2**14

Scores = list[tuple[Sum, Sum]]
Shortfall = Callable[[str, int], Sum]  # for a name and θ: at least 1.5 while a count is below θ, and then 0


class Reach(NamedTuple):
    """The most tokens, `bos` and `eos` included, that a model answers in each arithmetic."""

    float32: int = UNLIMITED
    tf32: int = UNLIMITED
    bfloat16: int = UNLIMITED
    float16: int = UNLIMITED

    def __and__(self, other: Reach) -> Reach:
        return Reach(*map(min, self, other))


def can_count(counter: Counter) -> bool:
    """Return whether a stock head can hold a counter. A sum cannot stop at its low end."""
    return not counter.stops_low and _extent(counter) <= _MOST_COUNTED and _stride(counter) <= CAPACITY.stride


class Guard(ABC):
    """Collects the reasons for which a model may have no answer, and latches them in one bit.

    `one` is the constant 1 as a signal, which is 0 at padding.
    """

    bit_resolution: int  # a bit may be off 0 or 1 by the inverse of this, without a cause for alarm

    def __init__(self, program: Program, bos: Sum, one: Sum) -> None:
        self.program, self.bos, self.one = program, bos, one
        self.reach = self._enforced = Reach()
        self._faults: list[Sum] = []

    def promise(self, reach: Reach) -> None:
        """Lower the lengths that the model states, for a part that reports its own faults."""
        self.reach &= reach

    def report(self, fault: Sum) -> None:
        """Add a fault: a value that is 0 where all is well, and at least 1.5 where it is not."""
        self._faults.append(fault)

    def invalid(self) -> Sum:
        """Return the bit that is 1 from the first position with a fault on, once all parts are built."""
        if not (faults := [*self._faults, *self._own_faults()]):
            return Sum()
        level = 1.5 - Sum.total(faults)
        now = clamped(self.program, "this position has a fault", level, negated=True, pool=SlotPool.OWN)
        name = "the length or the arithmetic is past what the model holds"
        return seen(self.program, name, now, self.bos, SlotPool.OWN, at_bos=not all(self._enforced))

    @abstractmethod
    def latest(self, name: str, writes: Sum) -> Scores:
        """Return scores that give all attention to the last position at which `writes` or `bos` is 1."""

    @abstractmethod
    def count(self, counter: Counter, steps: list[tuple[Sum, int]]) -> Shortfall:
        """Add the heads of a counter, given the bit and the amount of each step."""

    @abstractmethod
    def _own_faults(self) -> list[Sum]:
        """Return the faults of length and arithmetic."""

    def _enforce(self, reach: Reach) -> None:
        self.promise(reach)
        self._enforced &= reach

    def _measure(self, name: str, *units: tuple[Sum, float]) -> Sum:
        return self.program.compute(name, units, pool=SlotPool.OWN)

    def _faint(self, halvings: int) -> Scores:
        """Return scores that give `bos` the weight 1 and any other token 2 ** −halvings.

        The key is split into three numbers that bfloat16 holds, and the query is constant.
        """
        rest, scores = -halvings * math.log(2), []
        for _ in range(3):
            part = float(FORMATS["bfloat16"].fl(rest))
            scores.append((CONSTANT, (1 - self.bos) * part))
            rest -= part
        return scores

    def _probe(self, name: str, value: float, gain: float = 1.0) -> Sum:
        """Return a number as it is after a head has copied it from `bos`, through three matrix products."""
        scores = [(CONSTANT, (1 - self.bos) * IGNORED)]
        name = f"{name}, as the arithmetic rounds it"
        return self.program.attend(name, Span.PREFIX, self.bos * value, scores, gain=gain, pool=SlotPool.OWN)


class AxisGuard(Guard):
    """Bits are exact in every arithmetic, so coarse arithmetic only shortens the words that are answered."""

    bit_resolution = 2**13

    def __init__(self, program: Program, bos: Sum, one: Sum) -> None:
        super().__init__(program, bos, one)
        self._overdue: dict[int, Sum] = {}

    def latest(self, name: str, writes: Sum) -> Scores:
        """Score by the clock, as sharply as the arithmetic allows. In long words the late clock joins in."""
        self._enforce(Reach(LONGEST, 512, 64, 64))
        idle, early, late = 1 - writes - self.bos, self.one + self._wide * 2**15, self._lateness * 2**15
        pairs = ((early, self._clock), (early, idle), (late, self._late_clock), (late, idle))
        return [(query, key * -_KEY) for query, key in pairs]

    def count(self, counter: Counter, steps: list[tuple[Sum, int]]) -> Shortfall:
        """Sum the steps under weights so faint that the softmax's denominator stays 1.

        float16 cannot hold the weight that 2¹⁶ tokens need, so it has a head of its own for short words.
        At left padding the eager kernel weighs all tokens alike, and an overflow there would reach the word
        as NaN. So the scales keep even a plain mean of the steps finite, and padding turns the units off.
        """
        stride, step = _stride(counter), Sum.total(bit * amount for bit, amount in steps)
        longest, brief = LONGEST // stride, (1024 if _extent(counter) <= MOST_ADDED else MOST_ADDED) // stride
        coarse = longest if _extent(counter) <= MOST_ADDED else brief
        self._enforce(Reach(longest, coarse, coarse, brief))

        def total(halvings: int, tokens: int, scale: int) -> Sum:
            # Tokens past the limit are ignored, which keeps the signal near 1 at any length.
            scores = [*self._faint(halvings), (CONSTANT, self._past(tokens) * IGNORED)]
            name = f"k / 2^{scale.bit_length() - 1} for up to {tokens:,} tokens, where k is {counter.name}"
            value, gain = step * (2**15 / stride), 2.0 ** (halvings - 15) * stride / scale
            signal = self.program.attend(name, Span.PREFIX, value, scores, gain=gain, pool=SlotPool.OWN)
            return (signal + self._padding * (2 ** (halvings + 1) * stride / scale)) * scale

        wide = step - total(44, longest, 2**44) - self._narrow * 2**40
        narrow = step - total(22, brief, 2**12) - self._wide * 2**15
        scale = LONGEST * stride

        def shortfall(name: str, least: int) -> Sum:
            cut = self.one * least - 0.5
            units = (cut + wide, 0.5 / scale), (cut + narrow, 2**-10)
            return self._measure(f"the shortfall, for: {name}", *units) * (16 * scale)

        return shortfall

    def _own_faults(self) -> list[Sum]:
        """Return the fault of a word that is too long for the arithmetic in which the model runs.

        The limit of each coarse arithmetic applies unless a probe shows that the arithmetic is finer.
        """
        reach = self._enforced
        if reach.float32 == UNLIMITED:
            return []
        levels = [self._excess(reach.float32), self._excess(reach.float16) - self._wide * 2]
        if reach.tf32 < reach.float32:
            finest = self._measure("the arithmetic is float32", ((self._rounded - (1 + 2**-9)) * 2**18, 1.0))
            levels.append(self._excess(reach.tf32) - finest * 2)
        if reach.bfloat16 < reach.tf32:
            finer = self._measure("the arithmetic is not bfloat16", ((self._rounded - 1) * 2**9, 1.0))
            levels.append(self._excess(reach.bfloat16) - finer * 2)
        fault = self._measure("the word is too long for the arithmetic", *((x, 1.0) for x in levels))
        return [fault * (4 * LONGEST)]

    def _excess(self, tokens: int) -> Sum:
        """Return a value that is negative for so many tokens, and then rises from 1/(2 · tokens) to 1."""
        return self.one - self._clock * tokens - 0.5 / tokens

    def _past(self, tokens: int) -> Sum:
        if tokens not in self._overdue:
            name = f"how far the word is past {tokens:,} tokens"
            self._overdue[tokens] = self._measure(name, (self._excess(tokens), 1.0))
        return self._overdue[tokens]

    @cached_property
    def _clock(self) -> Sum:
        return self.program.attend("the clock, 1/(position + 1)", Span.PREFIX, self.bos, pool=SlotPool.OWN)

    @cached_property
    def _padding(self) -> Sum:
        return self._measure("this token is padding", (0.5 - self.one, 2.0))

    @cached_property
    def _late_clock(self) -> Sum:
        """The clock, magnified: no weight that float16 holds is large enough to do that in a key."""
        level = self._clock * 16
        return self._measure(
            "the late clock, 512/(position + 1) or 1", (level, 32.0), (level - 1 / 32, -32.0)
        )

    @cached_property
    def _lateness(self) -> Sum:
        """0 in float16, where sharper scores would overflow, and in short words; otherwise it rises to 1."""
        return self._measure("how far the late clock counts", (self._wide - self._clock * 512, 1.0))

    @cached_property
    def _rounded(self) -> Sum:
        """1 in bfloat16, 1 + 2⁻⁹ in TF32 and float16, and 1 + 2⁻⁹ + 2⁻¹⁸ in float32."""
        return self._probe("a number just above 1", 1 + 2**-9 + 2**-18)

    @cached_property
    def _underflow(self) -> list[tuple[Sum, float]]:
        """Units whose sum is 1 unless 2⁻²⁶ rounds to 0, as in float16.

        A probe of either sign counts as not 0, since training adds noise far larger than the probe.
        """
        tiny = self._probe("a number just above 0", 2**-26, 2**15)
        levels = [tiny * (64 * sign) - 2**-7 for sign in (1, -1)]
        return [unit for level in levels for unit in ((level, 64.0), (level - 2**-6, -64.0))]

    @cached_property
    def _wide(self) -> Sum:
        return self._measure("the arithmetic is not float16", *self._underflow)

    @cached_property
    def _narrow(self) -> Sum:
        negated = [(level, -weight) for level, weight in self._underflow]
        return self._measure("the arithmetic is float16", (self.one, 1.0), *negated)


class RotatedGuard(Guard):
    """Slots carry noise of about 10⁻⁷ in float32. Any coarser arithmetic is a fault from `bos` on.

    The clock is 1/(1 + t · 2⁻¹⁴), whose steps stay far above that noise.
    """

    bit_resolution = 2**8
    _HALVINGS, _LONGEST, _STEEP = 14, 2048, 2**17

    def __init__(self, program: Program, bos: Sum, one: Sum) -> None:
        super().__init__(program, bos, one)
        self._enforce(Reach(UNLIMITED, 0, 0, 0))
        # This number is as far as can be from those of TF32. Each multiple of it rounds in its own way.
        exact, units = 1 + 2**-11, []
        error = self._probe("a number just above 1", exact) - exact
        for multiple in (sign * 2 ** (i / 8) for i in range(8) for sign in (1, -1)):
            units += [(error * multiple - 2**-15, 32.0), (error * multiple - 2**-8, -32.0)]
        self._noise = self._measure("how far the arithmetic is from float32", *units)
        # Left to run in coarse arithmetic, the gates would magnify the noise until it drowned the guard.
        name, level = "the arithmetic is coarser than float32", 1.5 - self._noise * 2**8
        program.mute = clamped(program, name, level, negated=True, pool=SlotPool.OWN) * 16

    def latest(self, name: str, writes: Sum) -> Scores:
        self._enforce(Reach(self._LONGEST))
        query, idle = self._wide * 2**6, 1 - self._cleaned(name, writes) - self.bos
        return [(query, (1 - self._clock) * _KEY), (query, idle * -_KEY)]

    def count(self, counter: Counter, steps: list[tuple[Sum, int]]) -> Shortfall:
        """Sum the steps under the clock's weights, which gives the count in units of 2⁻¹⁴ times the clock."""
        self._enforce(Reach(self._LONGEST // _stride(counter)))
        step = Sum.total(self._cleaned(counter.name, bit) * amount for bit, amount in steps)
        name, unit = (
            f"the clock times k / {2**self._HALVINGS:,}, where k is {counter.name}",
            2**-self._HALVINGS,
        )
        total = self.program.attend(name, Span.PREFIX, step, self._faint(self._HALVINGS), pool=SlotPool.OWN)

        def shortfall(name: str, least: int) -> Sum:
            level = (self._clock * (least - 0.5) + step) * unit - total
            # So steep a step needs more than `mute` to turn it off.
            return (self._measure(f"the shortfall, for: {name}", (level, 1.0)) + self._noise) * self._STEEP

        return shortfall

    def _own_faults(self) -> list[Sum]:
        faults = [self._noise]
        if (tokens := self._enforced.float32) < UNLIMITED:
            level = 1 / (1 + (tokens - 0.5) * 2**-self._HALVINGS) - self._clock
            faults.append(self._measure(f"how far the word is past {tokens:,} tokens", (level, 1.0)))
        return [fault * self._STEEP for fault in faults]

    def _cleaned(self, name: str, bit: Sum) -> Sum:
        """Return a bit without the noise that its gates have summed."""
        return clamped(self.program, f"a control, for: {name}", bit * 2 - 0.5) if bit.depth else bit

    @cached_property
    def _wide(self) -> Sum:
        """1 unless the arithmetic is float16, in which 2⁻²⁶ is 0 and sharp scores would overflow."""
        return self._measure("the arithmetic is not float16", (self.one * 2**-26, 2**26))

    @cached_property
    def _clock(self) -> Sum:
        name = f"the clock, 1/(1 + position / {2**self._HALVINGS:,})"
        scores = self._faint(self._HALVINGS)
        return self.program.attend(name, Span.PREFIX, self.bos, scores, pool=SlotPool.OWN)


def _stride(counter: Counter) -> int:
    """Return a power of two that bounds what one token adds or takes."""
    amounts = [amount for _, amount in counter.steps]
    return power_of_two(max(sum(x for x in amounts if x > 0), -sum(x for x in amounts if x < 0)))


def _extent(counter: Counter) -> int:
    """Return the furthest from 0 that the count matters, one step included."""
    return max(counter.high, -counter.low) + _stride(counter)
