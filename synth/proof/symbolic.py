"""Residual vectors whose entries may depend on unknowns, and a circuit's exact effect on them."""

from __future__ import annotations

import math
from functools import cache
from itertools import accumulate
from operator import neg

import numpy as np
from numpy.typing import NDArray

from synth.model import steps
from synth.model.form import Tensor
from synth.proof.audit import AffineMap, Audit
from synth.proof.certificate import expect
from synth.proof.circuit import UnitGraph
from synth.proof.diagrams import DiagramStore
from synth.proof.inputs import Cases
from synth.proof.norms import expect_small
from synth.proof.tables import Indices, Mask, distinct

_MOST_NODES_IN_A_SUM = 2_000
_MOST_VALUES = 2**12
_Terms = tuple[tuple[float, int], ...]  # weights, each with the node that it multiplies


class SymbolicRows:
    """A table of nodes, rows × d_model, as `Inputs`. A row stands for its vectors under all unknowns."""

    def __init__(self, diagrams: DiagramStore, bos: Tensor, nodes: Indices, at_letter: Mask) -> None:
        self._diagrams, self.bos, self.nodes, self.at_letter = diagrams, bos, nodes, at_letter
        examples, varies = diagrams.instance(nodes)
        self.example = examples[0]
        self.varying = (varies | (examples != self.example)).any(axis=0)

    def cases(self, coordinates: Indices) -> Cases:
        members, numbers = distinct(self.nodes[:, coordinates])
        joint = [
            sorted(self._diagrams.joint(tuple(row))) for row in self.nodes[members][:, coordinates].tolist()
        ]
        values = np.array([case for cases in joint for case in cases], np.float32)
        counts = np.array([len(cases) for cases in joint])
        rows = np.arange(len(numbers)).repeat(counts[numbers])
        # Row r has the cases from the start of its group on; this counts along them.
        offsets = (counts.cumsum() - counts)[numbers] - (counts[numbers].cumsum() - counts[numbers])
        return Cases.of(values[np.arange(len(rows)) + offsets[rows]], rows, self.at_letter)

    def signed(self) -> tuple[NDArray, NDArray]:
        found = np.unique(self.nodes)
        negated = np.array([self._diagrams.apply(neg, node) for node in found.tolist()])
        return self.nodes, negated[found.searchsorted(self.nodes)]


class Evaluator:
    """Evaluates affine maps on tables of nodes. Each result holds for all values of the unknowns."""

    def __init__(self, diagrams: DiagramStore, audit: Audit) -> None:
        self._diagrams, self._audit = diagrams, audit
        self._unit = cache(self._evaluate_unit)
        self._adder = cache(diagrams.adder)
        self._rounded = cache(lambda value: float(audit.format.fl(value)))
        self._grain = cache(lambda value: float(steps.grain(value)))

    def run(self, circuit: UnitGraph, inputs: Indices, wanted: Indices) -> Indices:
        """Return the nodes of the wanted units for each row of inputs. Every unit must be finite."""
        examples, varies = self._diagrams.instance(inputs)
        nodes, is_plain = np.empty((len(inputs), len(wanted)), np.intp), ~varies.any(axis=1)
        if is_plain.any():
            nodes[is_plain] = self._diagrams.leaves(circuit.run(examples[is_plain], self._audit)[:, wanted])
        if not is_plain.all():
            nodes[~is_plain] = self._run_with_unknowns(circuit, inputs[~is_plain])[:, wanted]
        return nodes

    def _run_with_unknowns(self, circuit: UnitGraph, inputs: Indices) -> NDArray[np.int32]:
        nodes = np.empty((len(inputs), circuit.size), np.int32, order="F")
        nodes[:, : circuit.inputs] = inputs
        for step in circuit.steps:
            nodes[:, step.units] = self.affine(nodes[:, step.sources], step.affine, relu=step.relu)
        bounded = np.unique(nodes[:, circuit.bounded]).tolist()
        slots = [value for node in bounded for value in self._diagrams.values[node]]
        expect_small(np.array(slots, np.float32), self._audit.format)
        return nodes

    def affine(self, x: NDArray, affine: AffineMap, *, relu: bool = False) -> Indices:
        """Return fl(xW + b), or its ReLU.

        Most outputs of a compiled layer are 0 or copy one input, and take no arithmetic. Nodes are finite, so
        an input of weight 0 can be left out.
        """
        terms = np.where(np.any(x, axis=0)[:, None] | ~np.isfinite(affine.W), affine.W, 0)
        copies = (terms == 1) & (not relu)
        is_sum = (affine.b != 0) | (copies.sum(axis=0) > 1) | ((terms != 0) & ~copies).any(axis=0)
        nodes = np.zeros((len(x), len(affine.b)), np.intp, order="F")
        sources, units = (copies & ~is_sum).nonzero()
        nodes[:, units] = x[:, sources]
        if is_sum.any():
            sources, units = np.flatnonzero(terms[:, is_sum].any(axis=1)), np.flatnonzero(is_sum)
            nodes[:, units] = self._sums(x[:, sources], affine.part(sources, units), relu)
        return nodes

    def _sums(self, x: NDArray, affine: AffineMap, relu: bool) -> Indices:
        examples, varies = self._diagrams.instance(x)
        y = self._audit.affine(examples, affine)  # right wherever an output reads only constants
        nodes = self._diagrams.leaves(np.maximum(y, 0) if relu else y)
        self._adder.cache_clear()  # partial sums seldom come again in another map
        touched = varies.astype(np.float32) @ affine.reads > 0
        for unit in np.flatnonzero(touched.any(axis=0)).tolist():
            rows, read = np.flatnonzero(touched[:, unit]), np.flatnonzero(affine.W[:, unit])
            given, weights, bias = (
                x[rows[:, None], read],
                affine.W[read, unit].tolist(),
                float(affine.b[unit]),
            )
            members, numbers = distinct(given)
            results = []
            for row in given[members].tolist():
                terms = tuple(term for term in zip(weights, row, strict=True) if term[1])
                node, order_free = self._unit(terms, bias, relu)
                results.append(node)
                if not order_free:
                    self._audit.suspect(affine.name)
            nodes[rows, unit] = np.array(results)[numbers]
        return nodes

    def _evaluate_unit(self, terms: _Terms, bias: float, relu: bool) -> tuple[int, bool]:
        """Return the node of one unit, and whether its sum is free of order by the rules of `audit.py`."""
        expect(all(math.isfinite(weight + bias) for weight, _ in terms), "a weight is not finite")
        products = [[weight * value for value in self._diagrams.values[node]] for weight, node in terms]
        size = abs(bias) + sum(max(map(abs, values)) for values in products)
        grain = min(self._grain(value) for values in [*products, [bias]] for value in values)
        # Multiples of g add up exactly in float64 while their sizes stay under 2⁵³g.
        expect(size <= 2.0**52 * grain, "a sum over unknown values is not exact in float64")
        least, greatest = (bias + sum(map(extreme, products)) for extreme in (min, max))
        expect(max(-least, greatest) <= self._audit.format.largest, "a sum over unknown values may overflow")
        pair = len(terms) + (bias != 0) <= 2 and all(abs(w) == self._grain(w) >= 1 for w, _ in terms)
        order_free = size < 2.0**126 and (pair or 2.0**-126 <= grain >= size * 2.0**-24)
        if relu and greatest <= 0:
            return 0, order_free
        total = self._sum(terms, bias, products, relu)
        if any(self._rounded(value) != value for value in self._diagrams.values[total]):
            total = self._diagrams.apply(self._rounded, total)
        return total, order_free

    def _sum(self, terms: _Terms, bias: float, products: list[list[float]], relu: bool) -> int:
        """Return the exact sum or, if `relu`, its maximum with 0."""
        diagrams, most = self._diagrams, len(self._diagrams) + _MOST_NODES_IN_A_SUM
        # Once the terms still to come cannot lift a partial sum above 0, a ReLU does not care how low it is.
        # Raising it to that floor keeps an AND or an OR as small as a Boolean diagram. The last floor is 0.
        to_come = [*accumulate(map(max, reversed(products[1:])), initial=0.0)][::-1]
        floors = [-rest if relu else -np.inf for rest in to_come]
        total = diagrams.leaf(bias)
        for place, ((weight, node), floor) in enumerate(zip(terms, floors, strict=True)):
            if relu and len(diagrams) > most:
                # Forget how the sum depends on the unknowns, and keep only the values that it might take.
                sums = set(diagrams.values[total])
                for values, lowest in zip(products[place:], floors[place:], strict=True):
                    sums = {max(x + y, lowest) for x in sums for y in values}
                    expect(len(sums) <= _MOST_VALUES, "a sum over unknown values takes too many")
                return diagrams.unknown([sorted(sums)])[0]
            total = self._adder(weight, floor)(total, node)
        return total
