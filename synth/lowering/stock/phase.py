"""The position modulo a period, read from the one block with RoPE, and checked at every step."""

from __future__ import annotations

import math

from synth.base.errors import InputError
from synth.lowering.network import Sum
from synth.lowering.stock.guards import LONGEST, Guard, Reach
from synth.lowering.stock.primes import CONSTANT, clamped
from synth.lowering.stock.program import Program, SlotPool, Span

_SHARPNESS = 2**13  # the largest score that float16 holds before attention scales it
_LONGEST_PERIOD, _LONGEST_PERIOD_IN_BFLOAT16 = 256, 64


def phase_bits(program: Program, guard: Guard, period: int) -> list[Sum]:
    """Return for each j below the period the bit "the position is j modulo the period".

    RoPE turns a query by 2π/period at each position. Head j scores `bos` by the sine of that angle less
    j − ¼ steps, and all else 0, so it gives 1 for half a turn from position j on.
    """
    if period > _LONGEST_PERIOD:
        raise InputError(
            f"a stock model reads a period of at most {_LONGEST_PERIOD}, not {period}; export without --stock"
        )
    halves = []
    for j in range(period):
        angle = 2 * math.pi * (j - 0.25) / period
        cosine, sine = (guard.bos * (_SHARPNESS * x) for x in (-math.sin(angle), math.cos(angle)))
        name = f"the position is in the half period from {j} on"
        halves.append(program.attend(name, Span.ROTARY, guard.bos, [(CONSTANT, cosine), (Sum(), sine)]))
    # At bos every head gives 1, having nothing else to read.
    levels = [(half - after) * 2 - 0.5 for half, after in zip(halves, _shifted(halves), strict=True)]
    levels[0] += guard.bos * 2
    bits = [clamped(program, f"the position is {j} modulo {period}", x) for j, x in enumerate(levels)]
    guard.report(_misstep(program, bits, guard.bos) * guard.bit_resolution)
    # The angle's rounding must stay well under a quarter of a step. Past that, `_misstep` reports it.
    guard.promise(Reach(LONGEST, LONGEST, LONGEST * (period <= _LONGEST_PERIOD_IN_BFLOAT16), LONGEST))
    return bits


def _misstep(program: Program, bits: list[Sum], bos: Sum) -> Sum:
    """Return a signal that is 0 just where each bit is 0 or 1 and follows its neighbour at the last position.

    The phase is right at `bos`, so by induction it is right as long as this stays 0, however RoPE rounds.
    """
    units = []
    for j, (bit, following) in enumerate(zip(bits, _shifted(bits), strict=True)):
        mean = program.attend(f"mean over two tokens, for: phase {j}", Span.PAIR, bit, pool=SlotPool.OWN)
        units += [(bit, 1.0), (bit - 0.5, -2.0), (mean * 2 - bit - following - bos - 0.5, 1.0)]
    return program.compute("the phase has not moved on by one", units, pool=SlotPool.OWN)


def _shifted(values: list[Sum]) -> list[Sum]:
    return [*values[1:], values[0]]
