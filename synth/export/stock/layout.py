"""A program, to weights: a coordinate for each signal (register allocation), and the matrices filled in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import assert_never

import numpy as np

from synth.base.limits import Limits
from synth.export.stock.checkpoint import HEAD_WIDTH, Block, Checkpoint
from synth.export.stock.program import Attended, Computed, Embedded, Program, Span
from synth.lowering.network import Sum, Unit
from synth.model.form import Affine, Slot


@dataclass
class _BlockPlan:
    """What one block writes, with the coordinate of each."""

    heads: list[tuple[Attended, int]] = field(default_factory=list)
    writes: list[tuple[Computed, int]] = field(default_factory=list)

    def units(self) -> dict[Sum, int]:
        """Number the MLP's units. Equal ones are shared."""
        distinct = dict.fromkeys(unit for source, _ in self.writes for unit in source.reads)
        return {unit: number for number, unit in enumerate(distinct)}


def lay_out(
    program: Program, logits: Sequence[Sum], tokens: Sequence[int | None], limits: Limits, *, guarded: bool
) -> tuple[Checkpoint, tuple[Slot, ...]]:
    """Return the weights that compute the logits, which must have no bias, and what their slots mean.

    `tokens` gives the program's token for each row of the embedding, or None for a row of zeros.
    If `guarded`, every logit is NaN in a type narrower than float32.
    """
    plans = [_BlockPlan() for _ in range((max(logit.depth for logit in logits) + 1) // 2)]
    end = 2 * len(plans)
    slots = _allocate(program, program.last_reads(logits, end + 1), end)
    # One coordinate stays 0, which keeps the mean square under 1.
    width = max(slot.index for slot in slots.values()) + 2
    embedding = np.zeros((len(tokens), width), np.float32)
    for number, slot in slots.items():
        match source := program.signals[number].source:
            case Embedded():
                embedding[:, slot.index] = [token in source.tokens for token in tokens]
            case Attended():
                plans[slot.first // 2].heads.append((source, slot.index))
            case Computed():
                plans[slot.first // 2 - 1].writes.append((source, slot.index))
            case _:
                assert_never(source)
        if slot.last < end:
            clearing = Computed(((Sum.of(Unit(slot.first, number)), -1.0),), 0.0)
            plans[slot.last // 2].writes.append((clearing, slot.index))
    heads, units = max(len(x.heads) for x in plans), max(len(x.units()) for x in plans)
    units = max(units, len(plans[-1].units()) + guarded)
    per_block = (4 * heads * HEAD_WIDTH + 3 * units) * (width + 1)
    size = len(plans) * per_block + (len(tokens) + len(logits)) * width
    limits.require("parameters", size, "the stock model")
    matrices = _Matrices({number: slot.index for number, slot in slots.items()}, width, heads, units)
    # A block without heads slides if any does: the mask is there already, and its cache stays small.
    idle = Span.PAIR if Span.PAIR in program.spans.values() else Span.PREFIX
    blocks = tuple(matrices.block(program.spans.get(i, idle), plan) for i, plan in enumerate(plans))
    if guarded:
        _guard(blocks[-1])
    return Checkpoint(embedding, blocks, matrices.reading(logits, len(logits)).W), tuple(slots.values())


def _guard(block: Block) -> None:
    """Make the block's last unit 0 times the largest float32, which a narrower type rounds to infinity.

    The unit's ReLU is far from firing, so it has no gradient and training leaves it alone.
    """
    block.gate.b[-1], block.up.b[-1] = -256, np.finfo(np.float32).max


def _allocate(program: Program, last_reads: dict[int, int], end: int) -> dict[int, Slot]:
    """Give each signal a slot, in the order of writing. A slot lasts to the end unless its place is needed.

    The MLP of the block that last reads a signal can clear it. In float16, clearing a head's output leaves
    up to 2⁻¹³ behind, which would spoil a bit; so heads have coordinates of their own.
    """
    slots: dict[int, Slot] = {}
    holders: list[int] = []  # the latest signal in each coordinate

    def cleared_at(number: int) -> int:
        return last_reads[number] + last_reads[number] % 2

    for number in sorted(last_reads, key=lambda number: (program.signals[number].stage, number)):
        signal = program.signals[number]
        free = (
            index
            for index, holder in enumerate(holders)
            if cleared_at(holder) < signal.stage and slots[holder].first % 2 == signal.stage % 2
        )
        index = next(free, len(holders))
        for holder in holders[index : index + 1]:
            slots[holder] = replace(slots[holder], last=cleared_at(holder) - 1)
        holders[index : index + 1] = [number]
        slots[number] = Slot(index, signal.name, signal.stage, end, signal.wire)
    return slots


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

    def block(self, span: Span, plan: _BlockPlan) -> Block:
        inner, units = self.heads * HEAD_WIDTH, plan.units()

        def per_head(rows: list[list[Sum]]) -> Affine:
            return self.reading([x for row in rows for x in row + [Sum()] * (HEAD_WIDTH - len(row))], inner)

        heads = [head for head, _ in plan.heads]
        query = per_head([[Sum(bias=1.0)] * len(head.scores) for head in heads])
        key = per_head([[score * math.sqrt(HEAD_WIDTH) for score in head.scores] for head in heads])
        value = per_head([[head.value] for head in heads])
        mix, down = _zeros(inner, self.width), _zeros(self.units, self.width)
        for number, (_, index) in enumerate(plan.heads):
            mix.W[number * HEAD_WIDTH, index] = 1
        for source, index in plan.writes:
            down.b[index] += source.bias
            for unit, weight in source.units:
                down.W[units[unit], index] += weight
        up = self.reading([Sum(bias=1.0)] * self.units, self.units)  # so the gated MLP is a plain one
        return Block(span, query, key, value, mix, self.reading(list(units), self.units), up, down)


def _zeros(rows: int, columns: int) -> Affine:
    return Affine(np.zeros((rows, columns), np.float32), np.zeros(columns, np.float32))
