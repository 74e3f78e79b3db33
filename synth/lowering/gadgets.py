"""Attention heads that act as the three primes. docs/gadgets.md explains them.

Each gadget adds the heads of one level, for the level's gates to follow in the last MLP. All queries are the
constant 1.
"""

from __future__ import annotations

import math
from functools import cache

from synth.base.kinds import Encoding, Head
from synth.cascade.form import Component, Level
from synth.lowering.network import Network, Sum
from synth.lowering.residual import WORKINGS, HeadDraft, Holds, Meaning, Residual
from synth.model.arithmetic import FORMATS, Format
from synth.model.order import SILENT

AT_BOS = "at bos"  # the slot that flip-flops and counters need


def delays(stream: Residual, level: Level) -> None:
    """U1 (Lemma 24): one sliding head copies all the bits from the position before."""
    heads = stream.begin_attention(Head.SLIDING)
    values = [(stream[part.set], {stream.claim(part.id, part.name): 1.0}) for part in level.components]
    heads.append(HeadDraft(Sum(), values))


def latches(stream: Residual, level: Level, attention: Head) -> None:
    """U2: a head for each latch. Setting has weight 1 and value 1, and holding has weight 0, so n = d."""
    heads = stream.begin_attention(attention)
    for part in level.components:
        slot = stream.claim(part.id, part.name, Holds.POSITIVE)
        heads.append(HeadDraft((stream[part.set] - 1) * SILENT, [(stream[part.set], {slot: 1.0})]))


@cache
def absorbed_step(number_format: Format) -> tuple[float, float]:
    """Return a score whose weight w a denominator of 1 absorbs, and a value v with fl(w·v) = u."""
    fl, u = number_format.fl, number_format.u
    score = float(fl(math.log(u)))
    while (weight := float(fl(math.exp(score)))) > 0:
        value = float(fl(u / weight))
        if fl(1 + weight) == 1 and fl(weight * value) == u:
            return score, value
        score = float(fl(score * (1 + 2 * u)))
    raise ValueError(f"{number_format.name} has no weight that steps by u")


def sums_exactly(number_format: Format) -> bool:
    """Return whether float32 adds a few multiples of u exactly, in any order: in every dtype but its own."""
    return number_format.precision < FORMATS["float32"].precision


def flip_flops(stream: Residual, level: Level) -> dict[str, Sum]:
    """U3, and so U1: two soft layers in which d stays 1 and each numerator moves in steps of u.

    Goes on into the second MLP. Returns the bits that are units of it, and so have no slots yet.
    """
    _counters(stream, level)
    values, step = _stepping_head(stream)
    bos, u = stream[AT_BOS], stream.format.u

    def registers(part: Component) -> list[Sum]:
        """Two registers stick at 1. A set raises both; a clear raises one and lowers the other to 1 − u."""
        turn = stream[f"{part.id} turn"]
        return [
            (stream[part.set] + turn * sign) * step + bos * start for sign, start in ((1, 1 - u), (-1, 1))
        ]

    bits = {}
    if sums_exactly(stream.format):
        # The bit is (r₀ + r₁ − 1 − (1 − u)) / u. Two more numerators, which never move, hold the constants.
        slots = [stream.claim(part.id, part.name) for part in level.components]
        for part, slot in zip(level.components, slots, strict=True):
            values += [(value, {slot: 1 / u}) for value in registers(part)]
        values += [(bos * constant, dict.fromkeys(slots, -1 / u)) for constant in (1, 1 - u)]
        stream.begin_mlp()
    else:
        for part in level.components:
            for number, value in enumerate(registers(part)):
                name = f"register {number} of: {part.name}"
                meaning = Meaning(encoding=Encoding.REGISTER, part=part.id)
                slot = stream.claim(f"{part.id} r{number}", name, Holds.POSITIVE, meaning)
                values.append((value, {slot: 1.0}))
        mlp = stream.begin_mlp()
        for part in level.components:
            keys = [f"{part.id} r{number}" for number in (0, 1)]
            first, second = (mlp.relu(stream[key] * (1 / u) - (1 / u - 1)) for key in keys)
            bits[part.id] = mlp.relu(first + second - 1, is_bit=True)
            for key in keys:
                stream.release(key)
    for part in level.components:
        stream.release(f"{part.id} turn")
    return bits


def _clearing(stream: Residual, part: Component) -> Sum:
    writing = 1 - stream[AT_BOS] if part.write is None else stream[part.write]
    return writing - stream[part.set]


def _stepping_head(stream: Residual) -> tuple[list[tuple[Sum, dict[int, float]]], float]:
    """Begin a layer whose d stays 1. Return its values, to be filled in, and the value that steps by u."""
    score, step = absorbed_step(stream.format)
    head = HeadDraft((1 - stream[AT_BOS]) * score, [])
    stream.begin_attention(Head.SOFT).append(head)
    return head.values, step


def _counters(stream: Residual, level: Level) -> None:
    """A counter c goes up on set and down on clear. Its parity tells a clear which register to lower."""
    (values, step), bos, u = _stepping_head(stream), stream[AT_BOS], stream.format.u
    for part in level.components:
        slot = stream.claim(f"{part.id} counter", f"counter of: {part.name}", Holds.SIGNED, WORKINGS)
        values.append(((stream[part.set] - _clearing(stream, part)) * step - bos, {slot: 1.0}))
    mlp = stream.begin_mlp()
    for part in level.components:
        counter, clearing = stream[f"{part.id} counter"], mlp.relu(_clearing(stream, part))
        plus, minus = mlp.relu(counter + 1), mlp.relu(1 - counter)
        # At −1 the counter is stuck and its parity would not flip, but the bit is 0 already.
        lowering = mlp.relu(clearing - mlp.relu(1 - plus * (1 / u)))
        turn = lowering - mlp.relu(_is_odd(mlp, plus, minus) + clearing - 1) * 2
        stream.release(f"{part.id} counter", mlp.relu(1 - minus) - mlp.relu(1 - plus))
        name = f"which register a clear lowers, for: {part.name}"
        stream.write(f"{part.id} turn", name, turn, Holds.SIGNED, WORKINGS)


def _is_odd(mlp: Network, plus: Sum, minus: Sum) -> Sum:
    """Return whether c/u is odd, from fl(1 + c) and fl(1 − c): just then the one above 1 is rounded."""
    if sums_exactly(mlp.format):
        error = plus + minus - 2
    else:  # the same sum, split so that at most two of its terms are not 0
        error = mlp.relu(plus - 1) - mlp.relu(1 - minus) + mlp.relu(minus - 1) - mlp.relu(1 - plus)
    return mlp.relu(error * (1 / mlp.format.u)) + mlp.relu(error * (-1 / mlp.format.u))
