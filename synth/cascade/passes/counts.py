"""Counts of the state that a counter can hold: each event adds a constant, usually 1, 0 or −1.

The counts that are functions of the state form the null space of a linear system.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Profile
from synth.cascade.construction import Capacity
from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.knowledge import JUNK, Edges, Feature, Knowledge, Numbers
from synth.language.minimisation import row_classes

_MOST_UNKNOWNS = 256


def with_counts(knowledge: Knowledge, capacity: Capacity, profile: Profile, budget: StepBudget) -> Knowledge:
    """Add to the top level the counts that are functions of the state and split a block."""
    for unknown, domain in _systems(knowledge, capacity.is_exact):
        if knowledge.unsettled.any():
            budget.spend(
                len(knowledge.graph.edges.source) * (1 + min(int(unknown.max()), _MOST_UNKNOWNS) // 16)
            )
            for steps in _solutions(knowledge, unknown, domain, inf if capacity.is_exact else _MOST_UNKNOWNS):
                budget.spend(len(knowledge.graph))
                count = _held(_count(knowledge, steps), steps, capacity, profile)
                if count is not None and (finer := knowledge.with_feature(count)).blocks > knowledge.blocks:
                    # The proof tries a count with long steps value by value, so it has to stand alone.
                    stands_alone = finer.is_complete and knowledge.blocks == 1
                    knowledge = (
                        finer if np.abs(steps).max() == 1 or stands_alone or capacity.is_exact else knowledge
                    )
    may_stop = profile is Profile.SOFT and not capacity.is_exact
    if may_stop and knowledge.blocks == 1 and (count := _stopping_count(knowledge, capacity)):
        return knowledge.with_feature(count)
    return knowledge


def _stopping_count(knowledge: Knowledge, capacity: Capacity) -> Feature | None:
    """Return a count by letters that is a function of the state if it stops at one end, such as at 0."""
    (source, letter, target), (unknown, domain) = knowledge.graph.edges, next(_systems(knowledge, False))
    for steps in _solutions(knowledge, unknown, domain, _MOST_UNKNOWNS, self_loops=False):
        for signed in (steps[0], -steps[0]) if np.abs(steps).max() == 1 else ():
            values = sums_along_tree(knowledge.graph.edges, signed[letter], len(knowledge.graph))
            stopped = np.maximum(values[source] + signed[letter], values.min())
            if (stopped == values[target]).all() and np.ptp(values) <= capacity.running_sum:
                return Feature(None, values, stops_low=True)
    return None


def _systems(knowledge: Knowledge, with_entries: bool) -> Iterator[tuple[Numbers, NDArray[np.bool_]]]:
    """Yield linear systems: the unknown that each event adds (blocks × letters, −1 for none), and a domain.

    In the first a step depends on the letter alone. Each of the others counts the events of one region, and
    `with_entries` also those that enter it.
    """
    below, letters = knowledge.below, knowledge.graph.delta.shape[1]
    assert below is not None
    yield np.tile(np.arange(letters), (below.blocks, 1)), np.ones(below.blocks, bool)
    for region in knowledge.open_regions() if below.blocks > 1 else ():
        blocks = below.regions.blocks[region]
        if with_entries:
            source, _, target = below.graph.edges
            blocks = np.unique(below.block[source[np.isin(below.block[target], blocks)]]).tolist()
        unknown = np.full((below.blocks, letters), -1)
        unknown[blocks] = np.arange(len(blocks) * letters).reshape(len(blocks), letters)
        yield unknown, below.regions.domain(region)


def _solutions(
    knowledge: Knowledge, unknown: Numbers, domain: NDArray[np.bool_], most: float, *, self_loops: bool = True
) -> Iterator[Numbers]:
    """Yield a basis of the steps, as blocks × letters, under which all paths to a node have the same sum."""
    edges = knowledge.graph.edges
    chosen = domain[knowledge.seen[edges.target]] & (self_loops | (edges.source != edges.target))
    source, letter, target = edges = Edges(*(part[chosen] for part in edges))
    adds = unknown[knowledge.seen[source], letter]
    used = np.unique(adds[adds >= 0])
    if not 0 < len(used) <= most:
        return
    step = adds[:, None] == used
    sums = sums_along_tree(edges, step, len(knowledge.graph))
    for solution in _null_space(sums[source] + step - sums[target]):
        values = np.zeros(unknown.max() + 2, np.intp)
        values[used] = solution
        # Of the two signs, take the one under which the count first moves up.
        yield values[unknown] * np.sign(next(x for x in values[adds].tolist() if x))


def sums_along_tree(edges: Edges, step: NDArray, nodes: int) -> NDArray[np.int64]:
    """Return the sum of the moves' steps along one path to each node.

    Nodes are numbered breadth first, so the first move into each comes from one that is already summed.
    """
    sums = np.zeros((nodes, *step.shape[1:]), np.int64)
    for node, move in zip(
        *(part.tolist() for part in np.unique(edges.target, return_index=True)), strict=True
    ):
        if node:
            sums[node] = sums[edges.source[move]] + step[move]
    return sums


def _null_space(equations: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return rows of integers that span the solutions of `equations @ x = 0`, by Gaussian elimination.

    >>> _null_space(np.array([[1, 1, 0], [2, 2, 0]])).tolist()
    [[-1, 1, 0], [0, 0, 1]]
    """
    # Most unknowns are alone in some equation, once those found before are 0. That is quicker to see.
    (row, column), free = equations.nonzero(), np.ones(equations.shape[1], bool)
    while (alone := column[np.bincount(row)[row] == 1]).size:
        free[alone] = False
        row, column = row[free[column]], column[free[column]]
    basis = np.eye(equations.shape[1], dtype=np.int64)[free]
    equations = equations[np.unique(row)][:, free]
    distinct = np.unique(row_classes(equations), return_index=True)[1]
    residue = equations[distinct].T  # of each basis vector in each equation
    while residue.size:
        equation = residue[:, np.abs(residue).max(axis=0).argmin()]
        pivot = int(np.where(equation == 0, np.inf, np.abs(equation)).argmin())
        both = np.hstack([basis, residue])
        both = np.delete(both * equation[pivot] - np.outer(equation, both[pivot]), pivot, axis=0)
        both //= np.gcd.reduce(both, axis=1, keepdims=True)
        basis, residue = np.hsplit(both, [basis.shape[1]])
        residue = residue[:, residue.any(axis=0)]
    return basis


def _count(knowledge: Knowledge, steps: Numbers) -> Numbers:
    """Return the sum of the steps to each node. It is junk from the blocks on where two paths disagree."""
    assert knowledge.below is not None
    source, letter, target = knowledge.graph.edges
    step = steps[knowledge.seen[source], letter]
    values = sums_along_tree(knowledge.graph.edges, step, len(knowledge.graph))
    lost = knowledge.below.regions.after(knowledge.seen[target[values[source] + step != values[target]]])
    return np.where(lost[knowledge.seen] | knowledge.graph.later, JUNK, values)


def _held(values: Numbers, steps: Numbers, capacity: Capacity, profile: Profile) -> Feature | None:
    """Return as much of a count as one head holds. One that only rises stops when the head is full."""
    known = values[values != JUNK]
    if not known.size or np.abs(steps).max() > capacity.stride:
        return None
    if steps.min() >= 0 and steps.max() == 1:
        return Feature(None, np.minimum(values, capacity.one_way(profile)))
    fits = profile is Profile.SOFT and known.max() - known.min() <= capacity.running_sum
    return Feature(None, values) if fits else None
