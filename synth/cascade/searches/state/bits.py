"""Bits of the state that a delay, a latch or a flip-flop can hold.

An event *keeps* a bit if each of its moves leads to a node with the same value, and *fixes* it if all its
moves lead to one value. A delay is fixed by every event. A flip-flop is kept or fixed by each. So is a latch,
but it is only ever fixed at 1.

To part two nodes, the search grows the set of the nodes that must share a value with the first until every
event is *satisfied*, which means that it keeps or fixes the bit as the prime allows. It fails if the second
node is drawn in. For delays and latches there is one way to satisfy an event, so this is a closure. For
flip-flops there are two, and the search backtracks as a SAT solver does.
Sets of nodes and of events are integers, with a bit for each member.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, assert_never

import numpy as np

from synth.base.graphs import members
from synth.base.kinds import Prime
from synth.cascade.cover import row_set
from synth.cascade.searches.budget import Budget
from synth.cascade.searches.state.knowledge import JUNK, Feature, Graph, Knowledge, Numbers, as_flags

_MOST_GUESSES = 60  # for one pair of nodes


class _Event(NamedTuple):
    targets: int
    linked: list[int]  # the sets of nodes that must share a value if the event is to keep the bit


class _Events(NamedTuple):
    each: list[_Event]
    leads_to: Numbers  # for each event, the block below that its moves enter
    touching: list[int]  # for each node, the events that have it in a move


class _Domain(NamedTuple):
    """The nodes on which a bit must be right, and the events that lead to them."""

    nodes: np.ndarray
    events: int
    is_everything: bool


def with_bits(knowledge: Knowledge, prime: Prime, budget: Budget) -> Knowledge:
    """Add to the top level bits of this prime, until no further one is found that splits a block."""
    if knowledge.is_complete:
        return knowledge
    assert knowledge.below is not None
    solver, regions = _Solver(knowledge, prime, budget), knowledge.below.regions
    region_of = regions.of_block[knowledge.seen]
    everywhere = solver.domain(np.ones(knowledge.below.blocks, bool))
    # The last regions have the widest domains, so their bits often serve the earlier ones too.
    waiting = sorted(
        (x for x in members(knowledge.block.tolist()) if len(x) > 1), key=lambda x: region_of[x[0]]
    )
    while waiting:
        first, *others = waiting.pop()
        domain = solver.domain(regions.domain(int(region_of[first])))
        for other in others:
            if knowledge.block[other] != knowledge.block[first]:
                continue
            if (bit := solver.parting(first, other, domain)) is not None:
                # A bit that holds everywhere leaves no junk, and may split more.
                wider = None if domain.is_everything else solver.parting(first, other, everywhere)
                knowledge = knowledge.with_feature(bit if wider is None else wider)
                budget.spend(len(knowledge.graph) // 8)
        # Nodes that could not be parted from the first are done; the rest form smaller blocks.
        parts: dict[int, list[int]] = {}
        for other in others:
            if knowledge.block[other] != knowledge.block[first]:
                parts.setdefault(int(knowledge.block[other]), []).append(other)
        waiting += (part for part in parts.values() if len(part) > 1)
    return knowledge


class _Solver:
    """Finds bits of one prime that the top level's events can drive."""

    def __init__(self, knowledge: Knowledge, prime: Prime, budget: Budget) -> None:
        self._prime, self._budget, self._seen = prime, budget, knowledge.seen
        self._edges = knowledge.graph.edges
        budget.spend(len(self._edges.source))
        self._events, self._leads_to, self._touching = _events(knowledge.graph, tuple(self._seen.tolist()))
        self._may_fix, self._may_keep = _ways(prime)

    def domain(self, blocks: np.ndarray) -> _Domain:
        """Return the domain of the nodes in these blocks below."""
        return _Domain(blocks[self._seen], row_set(blocks[self._leads_to]), bool(blocks.all()))

    def parting(self, first: int, second: int, domain: _Domain) -> Feature | None:
        """Return a bit with different values at two nodes, or None if none is found."""
        nodes, events, _ = domain
        if self._prime is Prime.U2:
            # A latch starts at 0, and the set that is grown is that of its zeros.
            tries = [(1 | 1 << first, 1 << second), (1 | 1 << second, 1 << first)]
        else:
            tries = [(1 << second, 1 << first)]
        for seed, shunned in tries:
            if not seed & shunned and (grown := self._grow(seed, shunned, events)) is not None:
                if self._prime is Prime.U3:
                    grown = self._steadied(grown, nodes, (first, second), events)
                inside = as_flags(grown, len(self._seen))
                return Feature(self._prime, np.where(nodes, inside != inside[0], JUNK))
        return None

    def _grow(self, seed: int, shunned: int, events: int) -> int | None:
        """Return a set around `seed`, without `shunned`, that satisfies all these events."""
        guesses, tried = [(seed, self._events_at(seed))], set[int]()
        while guesses and len(tried) < _MOST_GUESSES:
            inside, unchecked = guesses.pop()
            if inside in tried:
                continue
            tried.add(inside)
            undecided: dict[int, list[int]] = {}
            while unchecked := unchecked & events:
                number = unchecked.bit_length() - 1
                unchecked ^= 1 << number
                event = self._events[number]
                if not event.targets & inside:  # the commonest case, so it saves the call
                    continue
                undecided.pop(number, None)
                ways = self._ways_to_satisfy(event, inside, shunned)
                if ways is None:
                    continue
                if not ways:
                    break
                if len(ways) == 1:
                    inside |= ways[0]
                    unchecked |= self._events_at(ways[0])
                else:
                    undecided[number] = ways
            else:
                if not undecided:
                    return inside
                again = sum(1 << number for number in undecided)
                ways = sorted(next(iter(undecided.values())), key=int.bit_count, reverse=True)
                guesses += ((inside | extra, again | self._events_at(extra)) for extra in ways)
        return None

    def _steadied(self, inside: int, nodes: np.ndarray, pinned: tuple[int, int], events: int) -> int:
        """Move single nodes into or out of a set while fewer moves then cross its border.

        A bit that few events change has short gates and a plain name.
        """
        source, _, target = self._edges
        counted = nodes[target] & (source != target)
        ends = np.concatenate([source[counted], target[counted]])
        while True:
            flags = as_flags(inside, len(nodes))
            crossing = np.where(flags[source[counted]] != flags[target[counted]], 1, -1)
            gain = np.bincount(ends, np.tile(crossing, 2), len(nodes))
            gain[list(pinned)] = 0
            for node in np.flatnonzero(gain > 0).tolist():
                touched = _members(self._touching[node] & events)
                if all(self._ways_to_satisfy(self._events[x], inside ^ 1 << node) is None for x in touched):
                    inside ^= 1 << node
                    break
            else:
                return inside

    def _ways_to_satisfy(self, event: _Event, inside: int, shunned: int = 0) -> list[int] | None:
        """Return the nodes to add to a set, for each way to satisfy an event; None if it is satisfied."""
        targets, linked = event
        if not targets & inside:
            return None  # it fixes the bit at the value that the nodes outside have
        self._budget.spend(1 + len(linked) // 4)
        ways = []
        if self._may_fix:
            if not (to_fix := targets & ~inside):
                return None
            if not to_fix & shunned:
                ways.append(to_fix)
        if self._may_keep:
            to_keep = 0
            for group in linked:
                if group & inside:
                    to_keep |= group
            if not (to_keep := to_keep & ~inside):
                return None
            if not to_keep & shunned:
                ways.append(to_keep)
        return ways

    def _events_at(self, nodes: int) -> int:
        self._budget.spend(nodes.bit_count() // 2)
        events = 0
        while nodes:
            events |= self._touching[node := nodes.bit_length() - 1]
            nodes ^= 1 << node
        return events


def _ways(prime: Prime) -> tuple[bool, bool]:
    """Return whether an event that enters the grown set may fix the bit, and whether it may keep it."""
    match prime:
        case Prime.U1:
            return True, False
        case Prime.U2:
            return False, True
        case Prime.U3:
            return True, True
        case _:
            assert_never(prime)


@lru_cache(maxsize=1)  # each prime is tried on the same level
def _events(graph: Graph, seen: tuple[int, ...]) -> _Events:
    """Group the moves by what a level can see of them: the letter, and the source's block in `seen`."""
    moves: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for source, letter, target in zip(*(part.tolist() for part in graph.edges), strict=True):
        moves.setdefault((seen[source], letter), []).append((source, target))
    events, leads_to, touching = [], [], [0] * len(graph)
    for number, group in enumerate(dict.fromkeys(map(tuple, moves.values()))):
        targets, bit = 0, 1 << number
        for source, target in group:
            targets |= 1 << target
            touching[source] |= bit
            touching[target] |= bit
        events.append(_Event(targets, _linked(group)))
        leads_to.append(seen[group[0][1]])
    return _Events(events, np.array(leads_to, np.intp), touching)


def _members(bits: int) -> Iterator[int]:
    while bits:
        yield (top := bits.bit_length() - 1)
        bits ^= 1 << top


def _linked(moves: tuple[tuple[int, int], ...]) -> list[int]:
    """Return the connected sets of the graph that these moves make, leaving out single nodes."""
    leader: dict[int, int] = {}

    def find(node: int) -> int:
        while (parent := leader.setdefault(node, node)) != node:
            leader[node] = node = leader[parent]
        return node

    for source, target in moves:
        if source != target:
            leader[find(source)] = find(target)
    groups: dict[int, int] = {}
    for node in leader:
        root = find(node)
        groups[root] = groups.get(root, 0) | 1 << node
    return list(groups.values())
