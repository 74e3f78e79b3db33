"""Numbers that depend on unknowns, as algebraic decision diagrams.

A *node* is a leaf, which holds a number, or tests an unknown and has a child for each of its values. Later
unknowns lie nearer the root, equal nodes are shared (hash-consing) and idle tests are dropped. So two nodes
are the same function only if they are the same node, and x − x is the leaf 0 whatever x is. Intervals alone
would not see that, and every MLP frees a slot in this way.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import count

import numpy as np

from synth.base.limits import Limits
from synth.model.form import Tensor
from synth.proof.certificate import expect
from synth.proof.tables import Indices, Mask

_LEAF = -1  # in place of the unknown that a node tests
_STEPS_TO_A_STATE = 8  # against the limit. A step makes at most one node
_MOST_JOINT_VALUES = 2**12


class DiagramStore:
    """A store of nodes, each known by its number. Node 0 is the leaf 0."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._unknowns, self._steps = limits, count(), 0
        self._nodes: list[tuple[int, tuple[int, ...]]] = []
        self._numbers: dict[object, int] = {}
        self._examples: list[float] = []  # each node's value when every unknown takes its first
        self.values: list[frozenset[float]] = []  # all that each node can take
        self.joint = cache(self._joint)
        self.leaf(0.0)

    def __len__(self) -> int:
        return len(self._nodes)

    def _store(
        self, key: object, node: tuple[int, tuple[int, ...]], values: frozenset[float], first: float
    ) -> int:
        self._numbers[key] = len(self)
        self._nodes.append(node)
        self.values.append(values)
        self._examples.append(first)
        return len(self) - 1

    def leaf(self, value: float) -> int:
        """Return the node of a constant."""
        if (node := self._numbers.get(value)) is not None:
            return node
        expect(math.isfinite(value), "a value is not finite")
        return self._store(value, (_LEAF, ()), frozenset([value]), value)

    def leaves(self, table: Tensor) -> Indices:
        """Return the node of each constant in a table."""
        values = np.unique(table)
        return np.array([self.leaf(value) for value in values.tolist()], np.intp)[values.searchsorted(table)]

    def _test(self, unknown: int, children: tuple[int, ...]) -> int:
        if children.count(children[0]) == len(children):
            return children[0]
        if (node := self._numbers.get(key := (unknown, children))) is not None:
            return node
        values = frozenset().union(*(self.values[child] for child in children))
        return self._store(key, key, values, self._examples[children[0]])

    def unknown(self, columns: Iterable[Sequence[float]]) -> list[int]:
        """Make a new unknown i, and return for each of these equally long columns the node of `column[i]`."""
        unknown = next(self._unknowns)
        return [self._test(unknown, tuple(map(self.leaf, column))) for column in columns]

    def instance(self, nodes: Indices) -> tuple[Tensor, Mask]:
        """Return the values of these nodes under one choice of all unknowns, and which are no constants."""
        found = np.flatnonzero(np.bincount(nodes.ravel(), minlength=1))
        examples, varies = np.zeros(len(self), np.float32), np.zeros(len(self), bool)
        examples[found] = [self._examples[node] for node in found.tolist()]
        varies[found] = [len(self.values[node]) > 1 for node in found.tolist()]
        return examples[nodes], varies[nodes]

    def _split(self, nodes: tuple[int, ...]) -> tuple[int, Iterable[tuple[int, ...]]]:
        """Return the latest unknown that these nodes test, and what they become for each of its values."""
        self._steps += 1
        if self._steps % 1024 == 0:
            self._limits.require("explored_states", self._steps // _STEPS_TO_A_STATE, "the invariant")
        parts = [self._nodes[node] for node in nodes]
        unknown, children = max(parts)
        columns = (
            below if tested == unknown else (node,) * len(children)
            for node, (tested, below) in zip(nodes, parts, strict=True)
        )
        return unknown, zip(*columns, strict=True)

    def apply(self, function: Callable[..., float], *nodes: int) -> int:
        """Return the node of a function of these nodes' values."""
        done: dict[tuple[int, ...], int] = {}

        def visit(nodes: tuple[int, ...]) -> int:
            if (result := done.get(nodes)) is None:
                unknown, branches = self._split(nodes)
                if unknown == _LEAF:
                    result = self.leaf(function(*(self._examples[node] for node in nodes)))
                else:
                    result = self._test(unknown, tuple(map(visit, branches)))
                done[nodes] = result
            return result

        return visit(nodes)

    def _joint(self, nodes: tuple[int, ...]) -> frozenset[tuple[float, ...]]:
        """Return all the values that these nodes can take together."""
        if all(len(self.values[node]) == 1 for node in nodes):
            return frozenset([tuple(self._examples[node] for node in nodes)])
        found = frozenset().union(*map(self.joint, self._split(nodes)[1]))
        expect(len(found) <= _MOST_JOINT_VALUES, "a head is given too many different values")
        return found
