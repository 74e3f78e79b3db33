"""Counts that only rise, and stop at a top: how often some letters have been read in a stretch of the word.

A *tally* is such a count that is a function of the state, as in "at least 20 digits". A *clock*, the number
of letters since the word entered a region, need not be one. The graph is then unfolded, so that each node
knows the time as well, which lets later levels ask for a letter at a given offset.
"""

from __future__ import annotations

from collections import Counter
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from synth.base.graphs import longest_paths, strong_components
from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.counts import sums_along_tree
from synth.cascade.passes.knowledge import JUNK, Edges, Feature, Flags, Graph, Knowledge
from synth.language.minimisation import row_classes

_MOST_UNFOLDED_MOVES = 20_000
_MOST_LETTER_SETS = 32
_FEWEST_VALUES = 3  # latches tell fewer apart at less cost


def with_tallies(level: Knowledge, most: int, budget: StepBudget) -> Knowledge:
    """Add to the top level each region's tallies, up to `most`, that tell apart what no clock can."""
    assert level.below is not None
    regions, graph = level.below.regions, level.graph
    # A clock tells apart the nodes at different times, so only a tally of nodes at one time is worth a head.
    time = row_classes(np.column_stack([level.block, _times(graph)]))
    crowded = np.bincount(time)[time] >= _FEWEST_VALUES
    for region in level.open_regions() if crowded.any() else ():
        inside = regions.of_block[level.seen] == region
        if not (chosen := inside & crowded & level.unsettled).any():
            continue
        domain = regions.domain(region)[level.seen]
        edges = Edges(*(part[domain[graph.edges.target]] for part in graph.edges))
        budget.spend(len(edges.source) // 4)
        steps = _letter_sets(graph, chosen)[edges.letter] & inside[edges.source, None]
        for values in sorted(_tallies(edges, steps, len(graph), most), key=np.max, reverse=True):
            pairs = set(zip(time[chosen].tolist(), values[chosen].tolist(), strict=True))
            if max(Counter(when for when, _ in pairs).values()) >= _FEWEST_VALUES:
                finer = level.with_feature(Feature(None, np.where(domain, values, JUNK)))
                level = finer if finer.blocks > level.blocks else level
    return level


@lru_cache(maxsize=4)  # most levels keep the graph of the one below
def _times(graph: Graph) -> NDArray[np.int64]:
    """Return the length of a shortest word to each node, or −1 where a cycle lets the word linger."""
    component = np.array(graph.component)
    before, after = component[graph.edges.source], component[graph.edges.target]
    lengths = sums_along_tree(graph.edges, np.ones(len(before), np.int64), len(graph))
    return np.where(np.isin(component, before[before == after]), -1, lengths)


def _tallies(edges: Edges, steps: NDArray[np.bool_], nodes: int, most: int) -> NDArray[np.int64]:
    """Return a row of values at the nodes for each column of `steps`, which says what each move adds.

    A count is a function of the node up to the least value at which two paths disagree, so it stops there.
    """
    sums = sums_along_tree(edges, steps, nodes)
    ours, theirs = sums[edges.source] + steps, sums[edges.target]
    return np.minimum(
        sums, np.where(ours == theirs, most, np.minimum(ours, theirs)).min(axis=0, initial=most)
    ).T


def _letter_sets(graph: Graph, chosen: Flags) -> NDArray[np.bool_]:
    """Return, as letters × sets, the commonest sets that take a chosen node to one later component."""
    component = graph.component
    groups: dict[tuple[int, int], list[int]] = {}
    moves = (part[chosen[graph.edges.source]].tolist() for part in graph.edges)
    for source, letter, target in zip(*moves, strict=True):
        if component[source] != component[target]:
            groups.setdefault((source, component[target]), []).append(letter)
    commonest = Counter(map(tuple, groups.values())).most_common(_MOST_LETTER_SETS)
    sets = np.zeros((graph.delta.shape[1], len(commonest)), bool)
    for number, (letters, _) in enumerate(commonest):
        sets[list(letters), number] = True
    return sets


def with_clocks(knowledge: Knowledge, most: int, budget: StepBudget) -> Knowledge:
    """Add to the top level a clock for each region in which the time tells more, up to `most` letters."""
    assert knowledge.below is not None
    regions = knowledge.below.regions
    for region in knowledge.open_regions():
        inside = regions.of_block[knowledge.seen] == region
        if len(np.unique(knowledge.block[inside])) == inside.sum():
            continue
        top = min(_longest_stretch(knowledge, inside), most)
        if top < 2 or len(knowledge.graph) + int(inside.sum()) * top > _MOST_UNFOLDED_MOVES:
            continue
        timed = _with_clock(knowledge, inside, top)
        budget.spend(timed.graph.delta.size)
        is_small = timed.graph.delta.size <= _MOST_UNFOLDED_MOVES and timed.graph.is_modest
        if is_small and _largest_block(timed, region) < _largest_block(knowledge, region):
            knowledge = timed
    return knowledge


def _longest_stretch(knowledge: Knowledge, inside: NDArray[np.bool_]) -> int:
    """Return the most letters that a word can read among these nodes before it meets a cycle."""
    source, _, target = (
        part[inside[knowledge.graph.edges.source] & inside[knowledge.graph.edges.target]]
        for part in knowledge.graph.edges
    )
    successors: list[list[int]] = [[] for _ in inside]
    for before, after in dict.fromkeys(zip(source.tolist(), target.tolist(), strict=True)):
        successors[before].append(after)
    of = strong_components(successors)
    cyclic = {
        of[node] for node, targets in enumerate(successors) for after in targets if of[after] == of[node]
    }
    stopped = [[] if of[node] in cyclic else targets for node, targets in enumerate(successors)]
    return max(longest_paths(stopped, of))


def _with_clock(knowledge: Knowledge, inside: NDArray[np.bool_], top: int) -> Knowledge:
    """Return the knowledge with a count of the moves among these nodes, which stops at `top`."""
    assert knowledge.below is not None
    is_inside = inside.tolist()

    def step(node: int, time: int, letter: int, target: int) -> int:
        return min(time + 1, top) if is_inside[node] and is_inside[target] else 0

    timed, time = knowledge.unfolded(0, step)
    regions = knowledge.below.regions
    is_past = regions.after(knowledge.seen[inside]) & ~np.isin(
        np.arange(len(regions.of_block)), knowledge.seen[inside]
    )
    return timed.with_feature(Feature(None, np.where(is_past[timed.seen], JUNK, time)))


def _largest_block(knowledge: Knowledge, region: int) -> int:
    assert knowledge.below is not None
    return int(np.bincount(knowledge.block[knowledge.below.regions.of_block[knowledge.seen] == region]).max())
