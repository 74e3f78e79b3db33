"""Turns a program into weights: each signal gets a coordinate, and the matrices are filled in."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, assert_never

import numpy as np

from synth.base.limits import Limits
from synth.lowering.allocation import Lifetime, coordinates, predecessors
from synth.lowering.network import Sum, Unit
from synth.lowering.stock.checkpoint import HEAD_WIDTH, TURNED, Checkpoint, DecoderBlock
from synth.lowering.stock.program import Attended, Computed, Program, SlotPool, Span, TokenBit, power_of_two
from synth.model.form import Affine, Slot

_LARGEST_WEIGHT = 40_000  # float16 holds this; an infinite weight would make every logit NaN
_ROOMY = 32  # heads in a block; with more, those that score alike are joined


class _GatedUnit(NamedTuple):
    """ReLU(gate) · up. `up` is 1 unless it has to carry part of a large weight."""

    gate: Sum
    up: int


@dataclass
class _BlockPlan:
    """What one block writes: its heads and biases with their coordinates, and its units' weights."""

    heads: list[tuple[Attended, int]] = field(default_factory=list)
    units: dict[_GatedUnit, list[tuple[int, float]]] = field(default_factory=dict)
    biases: list[tuple[int, float]] = field(default_factory=list)

    def packed_heads(self) -> list[list[tuple[Attended, int]]]:
        """Give each value a head of its own, which is easier to study, unless the block is crowded."""
        if len(self.heads) <= _ROOMY:
            return [[head] for head in self.heads]
        alike = defaultdict(list)
        for head in self.heads:
            alike[head[0].scores].append(head)
        return [x[at : at + HEAD_WIDTH] for x in alike.values() for at in range(0, len(x), HEAD_WIDTH)]

    def add(self, source: Computed, index: int) -> None:
        """Have the MLP add to a coordinate. Equal units are shared, and large factors are spread out."""
        self.biases.append((index, source.bias))
        for gate, weight in source.units:
            shrink = power_of_two(max(map(abs, [gate.bias, *dict(gate.weights).values()])) / _LARGEST_WEIGHT)
            up = power_of_two(abs(weight) * shrink / _LARGEST_WEIGHT)
            unit = _GatedUnit(gate * (1 / shrink), up)
            self.units.setdefault(unit, []).append((index, weight * shrink / up))


def lay_out(
    program: Program, logits: Sequence[Sum], tokens: Sequence[int | None], period: int, limits: Limits
) -> tuple[Checkpoint, tuple[Slot, ...]]:
    """Return the weights that compute the logits, which must have no bias, and what their slots mean.

    `tokens` gives the program's token for each row of the embedding, or None for a row of zeros.
    """
    plans = [_BlockPlan() for _ in range((max(logit.depth for logit in logits) + 1) // 2)]
    end = 2 * len(plans)
    slots = _slots(program, program.last_reads(logits, end + 1), end)
    # One coordinate stays 0, which keeps the mean square under 1.
    width = max(slot.index for slot in slots.values()) + 2
    embedding = np.zeros((len(tokens), width), np.float32)
    for number, slot in slots.items():
        match source := program.signals[number].source:
            case TokenBit():
                embedding[:, slot.index] = [token in source.tokens for token in tokens]
            case Attended():
                plans[slot.first // 2].heads.append((source, slot.index))
            case Computed():
                plans[slot.first // 2 - 1].add(source, slot.index)
            case _:
                assert_never(source)
        if slot.last < end:
            plans[slot.last // 2].add(Computed(((Sum.of(Unit(slot.first, number)), -1.0),), 0.0), slot.index)
    heads, units = max(len(x.packed_heads()) for x in plans), max(len(x.units) for x in plans)
    per_block = (4 * heads * HEAD_WIDTH + 3 * units) * (width + 1)
    size = len(plans) * per_block + (len(tokens) + len(logits)) * width
    limits.require("parameters", size, "the stock model")
    matrices = _Matrices({number: slot.index for number, slot in slots.items()}, width, heads, units)
    spans = {i: program.spans[i] for i, plan in enumerate(plans) if plan.heads}
    # A block without heads slides if any does: the mask is there already, and its cache stays small.
    idle = Span.PAIR if Span.PAIR in spans.values() else Span.PREFIX
    blocks = tuple(matrices.block(spans.get(i, idle), plan) for i, plan in enumerate(plans))
    return Checkpoint(embedding, blocks, matrices.reading(logits, len(logits)).W, period), tuple(
        slots.values()
    )


def _slots(program: Program, last_reads: dict[int, int], end: int) -> dict[int, Slot]:
    """Give each signal that is read a slot, in the order of writing.

    A slot lasts to the end, unless a later signal of its pool needs the coordinate. The MLP of the block that
    last reads it then clears it.
    """
    numbers = sorted(last_reads, key=lambda number: (program.signals[number].stage, number))
    signals = [program.signals[number] for number in numbers]
    cleared = [last_reads[number] + last_reads[number] % 2 for number in numbers]
    before: dict[int, int] = {}
    for pool in (SlotPool.EXACT, SlotPool.TOLERANT):
        members = [i for i, signal in enumerate(signals) if signal.pool is pool]
        lives = [Lifetime(signals[i].stage, cleared[i] + 1) for i in members]
        before |= {members[new]: members[old] for new, old in predecessors(lives, [0] * len(lives)).items()}
    last = {old: cleared[old] - 1 for old in before.values()}
    return {
        numbers[i]: Slot(index, signals[i].name, signals[i].stage, last.get(i, end), signals[i].wire)
        for i, index in enumerate(coordinates(len(signals), before))
    }


@dataclass(frozen=True)
class _Matrices:
    """Fills a block's matrices. Heads and units that it does not need stay 0."""

    coordinates: dict[int, int]
    width: int
    heads: int
    units: int

    def reading(self, columns: Sequence[Sum], size: int) -> Affine:
        """Return the map from the residual stream to these values, and to zeros up to `size`."""
        result = _zeros(self.width, size)
        for place, column in enumerate(columns):
            result.b[place] = column.bias
            for unit, weight in column.weights:
                result.W[self.coordinates[unit.place], place] = weight
        return result

    def block(self, span: Span, plan: _BlockPlan) -> DecoderBlock:
        inner = self.heads * HEAD_WIDTH
        queries, keys, values = ([Sum()] * inner for _ in range(3))
        mix, down = _zeros(inner, self.width), _zeros(self.units, self.width)
        for start, packed in zip(range(0, inner, HEAD_WIDTH), plan.packed_heads(), strict=False):
            places = TURNED if span is Span.ROTARY else range(HEAD_WIDTH)
            for place, (query, key) in zip(places, packed[0][0].scores, strict=False):
                queries[start + place], keys[start + place] = query, key * math.sqrt(HEAD_WIDTH)
            for place, (head, index) in enumerate(packed, start):
                values[place], mix.W[place, index] = head.value, head.gain
        for index, bias in plan.biases:
            down.b[index] += bias
        for row, written in enumerate(plan.units.values()):
            for index, weight in written:
                down.W[row, index] += weight
        gate, up = (
            self.reading([unit.gate for unit in plan.units], self.units),
            _zeros(self.width, self.units),
        )
        up.b[:] = 1
        up.b[: len(plan.units)] = [unit.up for unit in plan.units]
        query_map, key_map, value_map = (self.reading(x, inner) for x in (queries, keys, values))
        return DecoderBlock(span, query_map, key_map, value_map, mix, gate, up, down)


def _zeros(rows: int, columns: int) -> Affine:
    return Affine(np.zeros((rows, columns), np.float32), np.zeros(columns, np.float32))
