"""Layers as one graph of units, so that a unit can be evaluated from just the inputs that it reads.

Leaving out an input of weight 0 is right only while that input is finite, since ∞ · 0 is NaN. So a run
refuses every value that is not finite, and whoever uses parts must run each unit in some part.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from synth.model import steps
from synth.model.form import Tensor
from synth.proof.audit import AffineMap, Audit, capacity_of
from synth.proof.certificate import expect
from synth.proof.norms import expect_small
from synth.proof.tables import Indices, Mask

_FEW_ROWS = 2**9  # up to here, auditing map by map costs more than the maps do


@dataclass(frozen=True, eq=False)
class Step:
    """Some units that are an affine map of earlier ones, or its ReLU."""

    sources: Indices
    affine: AffineMap
    relu: bool
    units: slice


class _Edges(NamedTuple):
    """The weights that are not 0, by rising target. A source comes before all that read it."""

    source: Indices
    target: Indices
    weight: Tensor


@lru_cache(maxsize=32)
def _residual_connection(width: int) -> AffineMap:
    same = np.eye(width, dtype=np.float32)
    return AffineMap("a residual connection", np.vstack([same, same]), np.zeros(width, np.float32))


class UnitGraph:
    """Units numbered from 0: first the inputs, then the outputs of each affine map in turn.

    All maps are added before any other method is called.
    """

    def __init__(self, inputs: int) -> None:
        self.inputs = self.size = inputs
        self.bounded: Indices = np.zeros(0, np.intp)  # units that must be small, for a LayerNorm
        self.steps: list[Step] = []

    def affine(self, sources: Indices, affine: AffineMap, relu: bool = False) -> Indices:
        """Add the outputs of a map as units, and return them."""
        first, self.size = self.size, self.size + len(affine.b)
        self.steps.append(Step(sources, affine, relu, slice(first, self.size)))
        return np.arange(first, self.size)

    def add(self, left: Indices, right: Indices) -> Indices:
        """Add the units fl(left + right), and return them."""
        return self.affine(np.concatenate([left, right]), _residual_connection(len(left)))

    @cached_property
    def edges(self) -> _Edges:
        parts = [(np.zeros(0, np.intp), np.zeros(0, np.intp), np.zeros(0, np.float32))]
        for step in self.steps:
            rows, columns, weights = step.affine.nonzero
            parts.append((step.sources[rows], columns + step.units.start, weights))
        return _Edges(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(zip(self.edges.source.tolist(), self.edges.target.tolist(), strict=True))

    def forwards(self, marks: Mask, blocked: Indices | None = None) -> Mask:
        """Spread each column of `marks`, units × any, to all that read a marked unit, `blocked` apart."""
        stops = set() if blocked is None else set(blocked.tolist())
        return _spread(marks, [x for x in self._pairs if x[1] not in stops] if stops else self._pairs)

    def backwards(self, marks: Mask) -> Mask:
        """Spread each column of `marks` to all that a marked unit depends on."""
        return _spread(marks, self._reversed)

    @cached_property
    def _reversed(self) -> list[tuple[int, int]]:
        return [(target, source) for source, target in reversed(self._pairs)]

    def read_by(self, marks: Mask) -> Mask:
        """Return, for each column of `marks`, the units that a marked unit reads directly."""
        read, (edges, columns) = np.zeros_like(marks), marks[self.edges.target].nonzero()
        read[self.edges.source[edges], columns] = True
        return read

    def part(self, kept: Mask) -> UnitGraph:
        """Return the circuit of the kept units, in their order. They must include all that they read."""
        number = np.cumsum(kept) - 1
        part = UnitGraph(int(kept[: self.inputs].sum()))
        part.bounded = number[self.bounded[kept[self.bounded]]]
        for step in self.steps:
            columns = kept[step.units].nonzero()[0]
            if len(columns):
                rows = kept.take(step.sources).nonzero()[0]
                part.affine(number.take(step.sources.take(rows)), step.affine.part(rows, columns), step.relu)
        return part

    def run(self, inputs: Tensor, audit: Audit) -> Tensor:
        """Return the value of every unit, for each row of inputs."""
        values = self._values(inputs, audit.in_float32) if len(inputs) <= _FEW_ROWS else None
        if values is None or not self._is_unrounded(values, audit.format.u):
            values = self._values(inputs, audit.affine)
        expect(np.isfinite(values).all(), "a value is not finite")
        if len(self.bounded):
            expect_small(values[self.bounded], audit.format)
        return values.T

    def _values(self, inputs: Tensor, evaluate: Callable[[Tensor, AffineMap], Tensor]) -> Tensor:
        values = np.empty((self.size, len(inputs)), np.float32)
        values[: self.inputs] = inputs.T
        for step in self.steps:
            y = evaluate(values.take(step.sources, axis=0).T, step.affine).T
            values[step.units] = np.maximum(y, 0) if step.relu else y
        return values

    def _is_unrounded(self, values: Tensor, u: float) -> bool:
        """Return whether every sum meets the audit's first rule. Then, unit by unit, the values are right."""
        (source, target, weight), bias = self.edges, self._labels[:, 0]
        whole, fine = ((x == np.rint(x)).all(axis=1) for x in (values, values / u))
        grain, peak = np.where(whole, 1, fine * u), np.abs(values).max(axis=1, initial=0).astype(np.float64)
        size = np.bincount(target, np.abs(weight) * peak[source], self.size) + np.abs(bias)
        grains = steps.grain(np.concatenate([weight, bias]))
        grains[: len(source)] *= grain[source]
        return bool((np.concatenate([size[target], size]) <= capacity_of(grains)).all())

    @cached_property
    def _labels(self) -> Tensor:
        """For each unit, its bias and whether it is a ReLU, or −1 if it is an input."""
        labels = np.full((self.size, 2), -1, np.float32)
        for step in self.steps:
            labels[step.units, 0], labels[step.units, 1] = step.affine.b, step.relu
        return labels

    def key(self, kept: Mask) -> tuple[bytes, ...]:
        """Return a value that is equal only for kept units whose parts compute alike, in any circuits."""
        number, (source, target, weight) = kept.cumsum(), self.edges
        inside, bounded = kept[target], self.bounded[kept[self.bounded]]
        tables = number[source[inside]], number[target[inside]], weight[inside], self._labels[kept]
        return number[bounded].tobytes(), *(table.tobytes() for table in tables)


class Part:
    """Some units of a circuit, with all that they read. Equal parts compute alike, and so key a cache."""

    def __init__(self, whole: UnitGraph, kept: Mask) -> None:
        self._whole, self._kept, self._key = whole, kept, whole.key(kept)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Part) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    @cached_property
    def circuit(self) -> UnitGraph:
        """The part alone. Once it is cut out the whole is let go, so that a cache does not hold on to it."""
        circuit = self._whole.part(self._kept)
        del self._whole
        return circuit


def _spread(marks: Mask, pairs: list[tuple[int, int]]) -> Mask:
    """Return the marks, units × columns, after copying them along each edge (source, target) in turn.

    If the edges are in topological order, a unit ends up marked in a column when a path leads to it from
    one that was. Eight columns are packed into a byte and copied at once.
    """
    packed = np.packbits(marks, axis=1)
    for column in packed.T:
        bits = column.tolist()
        for giver, taker in pairs:
            if bits[giver]:
                bits[taker] |= bits[giver]
        column[:] = bits
    return np.unpackbits(packed, axis=1, count=marks.shape[1]).view(bool)
