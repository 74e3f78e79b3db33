"""Attention heads that count, and the units that compare a count with a number (see docs/gadgets.md).

A count k that only rises is held as a *ratio*, 1/(1 + k), which is the same in any order of summation. Any
other is a *running sum*: the numerator of a soft head, which moves in steps of u.
"""

from __future__ import annotations

from functools import cache
from itertools import takewhile

import numpy as np

from synth.base.errors import InputError
from synth.base.kinds import Encoding, Head
from synth.cascade.construction import Capacity
from synth.cascade.form import Counter, Level
from synth.lowering.gadgets import AT_BOS, absorbed_step, sums_exactly
from synth.lowering.network import Sum
from synth.lowering.residual import HeadDraft, Holds, Meaning, Residual
from synth.model.arithmetic import Format
from synth.model.order import SILENT

_LONGEST_STRIDE = 16
_LARGEST_RATIO = 2**10  # float32 could go further, but its neighbouring values would be a few bits apart


@cache
def capacity(number_format: Format, layer_norm: bool = False) -> Capacity:
    """Return how far the two kinds of head count in a dtype.

    With longer steps than 1, a running sum that holds junk goes past ±1. LayerNorm does not allow that, and
    the proof must then try its values one by one, which are too many in float32.
    """
    strides = range(1, _LONGEST_STRIDE + 1) if sums_exactly(number_format) and not layer_norm else [1]
    stride = max(takewhile(lambda amount: _stride_value(number_format, amount), strides))
    return Capacity(len(_cuts(number_format)), 2 ** (number_format.precision + 1), stride)


def _stride_value(number_format: Format, amount: int) -> float | None:
    """Return a value that moves a running sum by so many steps of u, if the dtype has one."""
    fl, u = number_format.fl, number_format.u
    weight = fl(np.exp(absorbed_step(number_format)[0]))
    value = float(fl(amount * u / weight))
    return value if fl(weight * value) == amount * u else None


def _holds_reciprocal(number_format: Format) -> bool:
    """Return whether a ratio is 1/(1 + k), which tells the most counts apart. In float32 it is k/(1 + k).

    There the reciprocal would get so small that LayerNorm, which works in float64, would lose its last bits.
    """
    return number_format.name != "float32"


@cache
def _cuts(number_format: Format) -> list[tuple[float, float]]:
    """Return for t = 1, 2, … a cut between the ratios of t − 1 and t, and a gain that takes their gap to 1.

    The list ends where the dtype no longer tells two counts apart, or cannot hold the gain.
    """
    fl = number_format.fl
    total = np.arange(1, min(2**number_format.precision, _LARGEST_RATIO) + 1)
    held = fl((1 if _holds_reciprocal(number_format) else total - 1) / total)
    before, reached = held[:-1], held[1:]
    # The cut lies between the two values where there is room, so that a kernel may be a last bit off.
    middle = fl(reached + (before - reached) / 3)
    cuts = np.where(middle != before, middle, reached)
    with np.errstate(divide="ignore"):
        gains = 2 ** np.ceil(np.log2(1 / np.abs(before - cuts)))
    usable = np.logical_and.accumulate(gains <= number_format.largest)
    gains = np.where(2 * gains <= number_format.largest, 2 * gains, gains)
    return list(zip(cuts[usable].tolist(), gains[usable].tolist(), strict=True))


def _is_ratio(counter: Counter, number_format: Format) -> bool:
    return counter.is_tally and counter.high <= len(_cuts(number_format))


def _start(counter: Counter, number_format: Format) -> int:
    """Return the steps of u at which a running sum starts: 0, unless its range then leaves [−1, 1].

    A sum sticks at −1, so a counter that must stop at its low end has that end there.
    """
    half = 2**number_format.precision
    if counter.stops_low:
        return -half - counter.low
    return min(max(0, -half - counter.low), half - counter.high)


def counters(stream: Residual, level: Level) -> dict[str, Sum]:
    """Add a head for each counter to the layer that holds the level's latches, and go on into its MLP.

    Returns the level's thresholds as exact bits, which are units of that MLP and have no slots yet.
    """
    heads = stream.layers[-1].heads
    for counter in level.counters:
        heads.append(
            (_ratio_head if _is_ratio(counter, stream.format) else _running_sum_head)(stream, counter)
        )
    relu, by_id = stream.begin_mlp().relu, {counter.id: counter for counter in level.counters}
    bits = {
        x.id: relu(1 - relu(_shortfall(stream, by_id[x.counter], x.at_least)), is_bit=True)
        for x in level.thresholds
    }
    for counter in level.counters:
        stream.release(counter.id)
    return bits


def _ratio_head(stream: Residual, counter: Counter) -> HeadDraft:
    """`bos` and the k counted tokens have the weight 1, and either they or it have the value 1."""
    bos, up = stream[AT_BOS], stream[counter.controls[0]]
    if _holds_reciprocal(stream.format):
        value, share, encoding = bos, "1", Encoding.RECIPROCAL
    else:
        value, share, encoding = up, "k", Encoding.SHARE
    name = f"{share} / (1 + k), where k is {counter.name}"
    slot = stream.claim(counter.id, name, Holds.POSITIVE, Meaning(encoding=encoding, part=counter.id))
    return HeadDraft((up + bos - 1) * SILENT, [(value, {slot: 1.0})])


def _running_sum_head(stream: Residual, counter: Counter) -> HeadDraft:
    """`bos` makes d = 1, which absorbs the weight of every later token."""
    number_format, attention = stream.format, stream.layers[-1].attention
    values = [_stride_value(number_format, amount) for _, amount in counter.steps]
    if (
        attention is not Head.SOFT
        or None in values
        or counter.high - counter.low > capacity(number_format).running_sum
    ):
        raise InputError(
            f"a {attention} head in {number_format.name} cannot hold {counter.name} "
            f"from {counter.low} to {counter.high}"
        )
    (score, _), start, bos = absorbed_step(number_format), _start(counter, number_format), stream[AT_BOS]
    moves = Sum.total(
        stream[wire] * (value or 0) for wire, value in zip(counter.controls, values, strict=True)
    )
    held = f"(k {'+' if start > 0 else '−'} {abs(start)})" if start else "k"
    name = f"{held} / {2**number_format.precision}, where k is {counter.name}"
    meaning = Meaning(encoding=Encoding.RUNNING_SUM, part=counter.id, offset=start)
    slot = stream.claim(counter.id, name, Holds.SIGNED, meaning)
    return HeadDraft((1 - bos) * score, [(Sum.total([moves, bos * (start * number_format.u)]), {slot: 1.0})])


def _shortfall(stream: Residual, counter: Counter, least: int) -> Sum:
    """Return a sum that is at least 1 while the count is below `least`, and at most 0 from then on.

    At `bos` a head has read nothing and gives 0, so there the slot "at bos" stands in for its first value.
    """
    head, bos, number_format = stream[counter.id], stream[AT_BOS], stream.format
    if not _is_ratio(counter, number_format):
        start = _start(counter, number_format)
        return (start + least) - head * (1 / number_format.u) - bos * start
    cut, gain = _cuts(number_format)[least - 1]
    return (head + bos - cut) * gain if _holds_reciprocal(number_format) else (cut - head) * gain
