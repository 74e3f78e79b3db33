"""Orders on the states that the letters preserve. No word moves states in a cycle along such an order.

This shows that counters and other monotone automata are star-free, though they have too many image sets to
list. A table gives the target of each state and letter, or -1 where the letter leaves the strong component.
Its first `starts` states are those reached at lengths that the period divides.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from synth.algebra.pairs import pair_loops
from synth.base.graphs import is_acyclic, members, strong_components, weak_components
from synth.language.budget import Budget

_SEEDS = 8  # pairs of states from which an order is grown
_SPARE_STEPS, _STEPS_A_CELL = 2**16, 8  # for growing one order
_USEFUL_SHARE = 0.75  # merging must leave at most this share of the states, so that it ends soon


def without_chains(table: NDArray[np.int32], starts: int, period: int) -> tuple[NDArray[np.int32], int]:
    """Return a smaller table in which the same words have cycles, and its number of `starts`.

    A *chain* is a set of states in a line, which each letter maps into one chain without changing their
    order. A cycle cannot stay in one chain, so each is merged to one state, for as long as there are any.

    >>> without_chains(np.array([[0, 1], [0, 2], [1, 2]], dtype=np.int32), 3, 1)[0].tolist()
    [[0, 0]]
    """
    exact, is_exact = (table, starts), True
    while len(table) > period:
        rows = table.tolist()
        found = (_chains(rows, other) for other in range(1, min(starts, 1 + _SEEDS)))
        chain = min(filter(None, found), key=max, default=None)
        if chain is None or max(chain) + 1 > _USEFUL_SHARE * len(rows):
            return exact
        targets = np.array([*chain, -1], dtype=np.int32)[table]
        table, starts = (
            np.array([targets[part].max(axis=0) for part in members(chain)]),
            max(chain[:starts]) + 1,
        )
        # If a letter drops only part of a chain, the merged table may have cycles that the first has not.
        if is_exact := is_exact and np.array_equal(table[chain], targets):
            exact = table, starts
    return table, starts


def _chains(rows: list[list[int]], other: int) -> list[int] | None:
    """Assume that state 0 is below `other`, close that under the letters, and return each state's chain.

    None means that the letters do not preserve the resulting order, or that it took too many steps to find.
    """
    above: list[set[int]] = [set() for _ in rows]
    above[0].add(other)
    pairs = [(0, other)]
    for p, q in pairs:
        for r, s in zip(rows[p], rows[q], strict=True):
            if r != s and min(r, s) >= 0 and s not in above[r]:
                if r in above[s] or (len(pairs) - _STEPS_A_CELL * len(rows)) * len(rows[0]) > _SPARE_STEPS:
                    return None
                above[r].add(s)
                pairs.append((r, s))
    chain, height = weak_components(above), strong_components([list(states) for states in above])
    place = list(zip(chain, height, range(len(rows)), strict=True))
    for part in members(chain):
        for column in zip(*(rows[state] for state in sorted(part, key=place.__getitem__)), strict=True):
            images = (place[target] for target in column if target >= 0)
            if any(low > high or low[0] != high[0] for low, high in pairwise(images)):
                return None
    return chain


def pairs_rule_out_cycles(table: NDArray[np.int32], starts: int, budget: Budget) -> bool:
    """Return whether each strong component of the graph of pairs, read as "p is below q", is an order.

    If so there is no cycle: its pairs (q₀, q₁), (q₁, q₂), …, (qₙ, q₀) would lie in one strong component. This
    holds for every monotone automaton and every product of them, and takes O(states² · letters).
    """
    loops = pair_loops(table, budget)
    pairs, component = (x[(loops.pairs < starts).all(axis=1)] for x in (loops.pairs, loops.component))
    # A node is a state within one strong component, so that a single search serves them all.
    nodes, edges = np.unique(component[:, None] * starts + pairs, return_inverse=True)
    above: list[list[int]] = [[] for _ in nodes]
    for low, high in edges.reshape(-1, 2).tolist():
        above[low].append(high)
    return is_acyclic(above)
