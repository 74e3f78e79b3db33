"""The three primes on ordinary softmax heads, which read their own position too.

docs/stock.md derives the margins. Each function returns the component's state before the token, as an exact
bit. `sets` and `writes` are exact bits that are 0 at `bos`.
"""

from __future__ import annotations

from collections.abc import Iterable

from synth.lowering.network import Sum
from synth.lowering.stock.program import Program, SlotPool, Span

CONSTANT = Sum(bias=1.0)  # the query of a head whose scores depend on the keys alone
IGNORED = -128  # a score whose exponential is 0 in float32


def delay(program: Program, name: str, wire: str, sets: Sum) -> Sum:
    """Return U1: `sets` at the position before, which is twice the mean of a pair less this position's."""
    mean = program.attend(f"mean over two tokens, for: {name}", Span.PAIR, sets)
    return clamped(program, name, mean * 4 - sets * 2 - 0.5, wire)


def latch(program: Program, name: str, wire: str, sets: Sum, bos: Sum) -> Sum:
    """Return U2. After k settings the head gives 1/(1 + k), which is 1 − sets/2 if none is earlier."""
    share = _share_of_bos(program, name, sets, bos, SlotPool.TOLERANT)
    return clamped(program, name, share * 16 + sets * 8 - 14.5, wire, negated=True)


def seen(
    program: Program, name: str, bit: Sum, bos: Sum, pool: SlotPool = SlotPool.EXACT, *, at_bos: bool = False
) -> Sum:
    """Return whether `bit` has been 1, counting this position too. With `at_bos` it may be 1 at `bos`."""
    share = _share_of_bos(program, name, bit, bos, pool if pool is SlotPool.OWN else SlotPool.TOLERANT)
    return clamped(program, name, (share - bit if at_bos else share) * 4 - 2.5, negated=True, pool=pool)


def flip_flop(program: Program, name: str, wire: str, sets: Sum, latest: Iterable[tuple[Sum, Sum]]) -> Sum:
    """Return U3, given scores under which the latest write takes all the attention; `bos` writes a 0."""
    written = program.attend(f"the latest write, for: {name}", Span.PREFIX, sets, latest)
    return delay(program, name, wire, clamped(program, f"after this token: {name}", written * 2 - 0.5))


def clamped(
    program: Program,
    name: str,
    level: Sum,
    wire: str | None = None,
    *,
    negated: bool = False,
    pool: SlotPool = SlotPool.EXACT,
) -> Sum:
    """Return 1 where `level` is near 1.5 and 0 where it is negative, exactly; if `negated`, 0 and 1."""
    sign = -1.0 if negated else 1.0
    return program.compute(name, [(level, sign), (level - 1, -sign)], float(negated), wire, pool=pool)


def _share_of_bos(program: Program, name: str, counted: Sum, bos: Sum, pool: SlotPool) -> Sum:
    scores = [(CONSTANT, (1 - counted - bos) * IGNORED)]
    return program.attend(f"1/(1 + settings), for: {name}", Span.PREFIX, bos, scores, pool=pool)
