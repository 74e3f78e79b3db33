"""Numbers that depend on unknowns, as algebraic decision diagrams.

A *node* is a leaf, which holds a number, or tests an unknown and has a child for each of its values. Later
unknowns lie nearer the root, equal nodes are shared (hash-consing) and idle tests are dropped. So two nodes
are the same function only if they are the same node, and x − x is the leaf 0 whatever x is. Intervals alone
would not see that, and every MLP frees a slot in this way.
"""

from __future__ import annotations

import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import count, repeat

import numpy as np

from synth.base.limits import Limits
from synth.model.form import Tensor
from synth.proof.certificate import expect
from synth.proof.tables import Indices, Mask

_LEAF = -1  # in place of the unknown that a node tests
_STEPS_TO_A_STATE = 8  # so many steps count as one explored state. A step makes at most one node
_MOST_JOINT_VALUES = 2**12


class DiagramStore:
    """A store of nodes, each known by its number. Node 0 is the leaf 0."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._unknowns, self._steps = limits, count(), 0
        self._nodes: list[tuple[int, tuple[int, ...]]] = []
        self._numbers: dict[object, int] = {}
        self._examples = array("d")  # each node's value when every unknown takes its first
        self._varies = bytearray()  # whether it is no leaf
        self.values: list[frozenset[float]] = []  # all that each node can take
        self._least: list[float] = []  # the least and the greatest of each node's values
        self._greatest: list[float] = []
        self.joint = cache(self._joint)
        self.leaf(0.0)

    def __len__(self) -> int:
        return len(self._nodes)

    def _store(
        self, key: object, node: tuple[int, tuple[int, ...]], values: frozenset[float], first: float
    ) -> int:
        self._numbers[key] = number = len(self._nodes)
        self._nodes.append(node)
        self.values.append(values)
        self._least.append(min(values))
        self._greatest.append(max(values))
        self._examples.append(first)
        self._varies.append(len(values) > 1)
        return number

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
        values = self.values[children[0]]
        for child in children[1:]:
            if not self.values[child] <= values:  # mostly it is, and the nodes share one set
                values |= self.values[child]
        return self._store(key, key, values, self._examples[children[0]])

    def unknown(self, columns: Iterable[Sequence[float]]) -> list[int]:
        """Make a new unknown i, and return for each of these equally long columns the node of `column[i]`."""
        unknown = next(self._unknowns)
        return [self._test(unknown, tuple(map(self.leaf, column))) for column in columns]

    def instance(self, nodes: Indices) -> tuple[Tensor, Mask]:
        """Return the values of these nodes under one choice of all unknowns, and which are no constants."""
        examples = np.frombuffer(self._examples)[nodes].astype(np.float32)
        return examples, np.frombuffer(self._varies, bool)[nodes]

    def _count_step(self) -> None:
        self._steps += 1
        if self._steps % 1024 == 0:
            self._limits.require("explored_states", self._steps // _STEPS_TO_A_STATE, "the invariant")

    def apply(self, function: Callable[[float], float], node: int) -> int:
        """Return the node of a function of this node's value."""
        done: dict[int, int] = {}

        def visit(node: int) -> int:
            if node not in done:
                self._count_step()
                unknown, children = self._nodes[node]
                if unknown == _LEAF:
                    done[node] = self.leaf(function(self._examples[node]))
                else:
                    done[node] = self._test(unknown, tuple(map(visit, children)))
            return done[node]

        return visit(node)

    def adder(self, weight: float, floor: float) -> Callable[[int, int], int]:
        """Return the function from the nodes of x and y to that of max(x + weight · y, floor).

        It remembers its results for as long as it is kept. The caller must know that float64 sums exactly.
        """
        nodes, least, greatest = self._nodes, self._least, self._greatest
        lifting = greatest if weight > 0 else least
        done: dict[tuple[int, int], int] = {}

        def add(x: int, y: int) -> int:
            if greatest[x] + weight * lifting[y] <= floor:
                return self.leaf(floor)
            if y == 0 and least[x] >= floor:
                return x
            if x == 0 and weight == 1 and least[y] >= floor:
                return y
            if (total := done.get((x, y))) is None:
                self._count_step()
                (first, xs), (second, ys) = nodes[x], nodes[y]
                if first > second:
                    total = self._test(first, tuple(map(add, xs, repeat(y))))
                elif second != _LEAF:
                    total = self._test(second, tuple(map(add, xs if first == second else repeat(x), ys)))
                else:
                    total = self.leaf(least[x] + weight * least[y])
                done[x, y] = total
            return total

        return add

    def _joint(self, nodes: tuple[int, ...]) -> frozenset[tuple[float, ...]]:
        """Return all the values that these nodes can take together."""
        if all(len(self.values[node]) == 1 for node in nodes):
            return frozenset([tuple(self._examples[node] for node in nodes)])
        self._count_step()
        parts = [self._nodes[node] for node in nodes]
        unknown, children = max(parts)  # the latest unknown that these nodes test
        columns = (
            below if tested == unknown else (node,) * len(children)
            for node, (tested, below) in zip(nodes, parts, strict=True)
        )
        found = frozenset().union(*map(self.joint, zip(*columns, strict=True)))
        expect(len(found) <= _MOST_JOINT_VALUES, "a head is given too many different values")
        return found
