"""Pairs of states that read the same word: which merge, which loop, and which word tells them apart."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.base.graphs import DisjointSets, is_acyclic, longest_paths, renumber, strong_components, trace_back
from synth.language.alphabet import EOS, FIRST_LETTER
from synth.language.budget import Budget
from synth.language.exploration import Numbering
from synth.language.transducer import Transducer

_DROPPED = frozenset({-1})


def merge_states(rows: Sequence[Sequence[int]]) -> tuple[list[int], int]:
    """Return the classes of states that all long words merge, and the least length that is long enough.

    In `rows`, -1 means that the letter drops the state, and states merge only if the same words drop them.
    This is the algorithm of Perles, Rabin and Shamir: round j joins the states whose rows are equal up to the
    classes of round j − 1. It looks only at the rows that the last round changed, and of two classes it
    renames the smaller (union by size), so a row changes O(letters · log states) times.

    >>> merge_states([[1], [2], [2]])
    ([0, 0, 0], 2)
    """
    name = [*range(len(rows)), -1]
    named = [[state] for state in range(len(rows))]
    sources: list[set[int]] = [set() for _ in name]
    for state, row in enumerate(rows):
        for target in row:
            sources[target].add(state)
    owner: dict[tuple[int, ...], int] = {}
    changed, rounds = set(range(len(rows))), 0
    while True:
        alike = [(p, owner.setdefault(tuple([name[q] for q in rows[p]]), p)) for p in changed if name[p] == p]
        renamed = []
        for p, q in alike:
            small, large = sorted((name[p], name[q]), key=lambda number: len(named[number]))
            if small != large:
                for state in named[small]:
                    name[state] = large
                renamed += named[small]
                named[large] += named[small]
                named[small] = []
        if not renamed:
            return renumber(name[:-1]), rounds
        changed, rounds = {name[p] for q in renamed for p in sources[q]}, rounds + 1


def synchronising_length(
    rows: Sequence[Sequence[int]], most_steps: float = inf, parts: Sequence[Sequence[int]] | None = None
) -> int | None:
    """Return the least k such that every word of k letters leads all states that survive it to one state.

    In `rows`, -1 means that the letter drops the state. None means that there is no such k, or that finding
    it would take over `most_steps` transitions. Follows the images of the state set, each of them once.
    With `parts`, only the states of each part need to be led to one state.

    >>> synchronising_length([[1, -1], [-1, 0]]), synchronising_length([[0], [1]])
    (1, None)
    """
    images: Numbering[frozenset[int]] = Numbering()
    for part in parts or [range(len(rows))]:
        if len(part) > 1:
            images[frozenset(part)]
    if not images:
        return 0
    graph = []
    for image in images.states:
        if (most_steps := most_steps - len(image) * len(rows[0])) < 0:
            return None
        targets = set(map(frozenset, zip(*(rows[state] for state in image), strict=True)))
        graph.append([images[x - _DROPPED] for x in targets if len(x) > 1 + (-1 in x)])
    return 1 + max(longest_paths(graph, strong_components(graph))) if is_acyclic(graph) else None


def pair_cycle(
    table: NDArray[np.int32], starts: int, compiled: bool
) -> tuple[int, int, tuple[int, ...]] | None:
    """Return two states and a nonempty word that fixes both, or None. In `table`, -1 drops a state.

    The search sets out from the pairs of the first `starts` states. Takes O(states² · letters) at worst, and
    a byte for each pair visited.
    """
    states, letters = table.shape
    colours = np.zeros(states * (states - 1) // 2, dtype=np.uint8)
    if compiled:
        from synth.algebra.kernels import jit

        path = jit(search_pairs)(table.ravel(), starts, letters, colours)
    else:
        path = search_pairs(table.ravel().tolist(), starts, letters, colours.data)
    if not path:
        return None
    *steps, (p, q, _) = path
    start = next(at for at, step in enumerate(steps) if {step[0], step[1]} == {p, q})
    word = tuple(letter for _, _, letter in steps[start:])
    # Pairs are searched without their order, so the word may swap the two.
    return p, q, word if steps[start][0] == p else word * 2


def search_pairs(table: Any, starts: int, letters: int, colours: Any) -> list[tuple[int, int, int]]:
    """Return a path of (state, state, letter) whose last pair is also an earlier one, or an empty list.

    Depth first; a colour is 0 for new, 1 on the path and 2 for done. Python and numba both run this.
    """
    path = [(0, 0, 0)]
    path.pop()  # numba needs to see an item to know the type of a list
    for first in range(starts):
        for second in range(first):
            if colours[first * (first - 1) // 2 + second]:
                continue
            p, q, letter = first, second, 0
            colours[p * (p - 1) // 2 + q] = 1
            while letter < letters or path:
                if letter == letters:
                    colours[max(p, q) * (max(p, q) - 1) // 2 + min(p, q)] = 2
                    p, q, letter = path.pop()
                    letter += 1
                    continue
                r, s = table[p * letters + letter], table[q * letters + letter]
                pair = max(r, s) * (max(r, s) - 1) // 2 + min(r, s)
                if r == s or r < 0 or s < 0 or colours[pair] == 2:
                    letter += 1
                    continue
                path.append((p, q, letter))
                p, q, letter = r, s, 0
                if colours[pair]:
                    path.append((p, q, letter))
                    return path
                colours[pair] = 1
            colours[first * (first - 1) // 2 + second] = 2
    return path


class PairLoops(NamedTuple):
    """The ordered pairs of distinct states that some nonempty word fixes."""

    pairs: NDArray[np.int64]  # pairs × 2
    component: NDArray[np.int64]  # each pair's strong component in the graph of pairs, numbered from 0
    letters: list[tuple[int, ...]]  # for each component, the letters on the edges inside it


def pair_loops(table: NDArray, budget: Budget) -> PairLoops:
    """Return the pairs that lie on loops. In `table`, -1 drops a state. Takes O(states² · letters)."""
    states, survivors = len(table), [np.flatnonzero(column >= 0) for column in table.T]
    budget.spend(4 * sum(len(kept) ** 2 for kept in survivors))
    found = [np.zeros((3, 0), dtype=np.int64)]
    for letter, kept in enumerate(survivors):
        to = table[kept, letter].astype(np.int64)
        p, q = np.nonzero(to[:, None] != to)
        found.append(np.array([kept[p] * states + kept[q], to[p] * states + to[q], np.full(len(p), letter)]))
    edges = np.hstack(found)
    # Most pairs soon merge or are dropped. NumPy removes those, for as long as that pays.
    while (stay := np.isin(edges[0], edges[1]) & np.isin(edges[1], edges[0])).sum() < 0.95 * len(stay):
        edges = edges[:, stay]
    budget.spend(8 * edges.shape[1])
    nodes, ends = np.unique(edges[:2], return_inverse=True)
    source, target = ends.reshape(2, -1)
    graph: list[list[int]] = [[] for _ in nodes]
    for node, following in zip(source.tolist(), target.tolist(), strict=True):
        graph[node].append(following)
    component = np.array(strong_components(graph), dtype=np.int64)
    inner = component[source] == component[target]
    looping = np.unique(source[inner])
    numbers = np.unique(component[looping])
    letters: list[list[int]] = [[] for _ in numbers]
    codes = np.searchsorted(numbers, component[source[inner]]) * len(survivors) + edges[2, inner]
    for code in np.unique(codes).tolist():
        letters[code // len(survivors)].append(code % len(survivors))
    pairs = np.column_stack(np.divmod(nodes[looping], states))
    return PairLoops(pairs, np.searchsorted(numbers, component[looping]), list(map(tuple, letters)))


def separating_word(dfa: Transducer, p: int, q: int) -> tuple[int, ...]:
    """Return a shortest word that ends with different outputs from two distinct states.

    Hopcroft and Karp's search: a pair that follows from the pairs before it is skipped, so it visits
    fewer pairs than there are states.
    """
    joined = DisjointSets(dfa.states)
    joined.join(p, q)
    pairs = [(p, q)]
    came: dict[int, tuple[int, int]] = {}
    for at, (left, right) in enumerate(pairs):
        if dfa.output_classes[left] != dfa.output_classes[right]:
            token = int(np.argmax(dfa.emits[left] != dfa.emits[right]))
            return trace_back(came, 0, at) + (() if token == EOS else (token - FIRST_LETTER,))
        for letter, (r, s) in enumerate(zip(dfa.rows[left], dfa.rows[right], strict=True)):
            if joined.join(r, s):
                came[len(pairs)] = (at, letter)
                pairs.append((r, s))
    raise ValueError(f"no word separates the states {p} and {q}")
