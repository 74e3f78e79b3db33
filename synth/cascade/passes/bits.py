"""Bits of the state that a delay, a latch or a flip-flop can hold.

An event *keeps* a bit if each of its moves leads to a node with the same value, and *fixes* it if all its
moves lead to one value. A delay is fixed by every event, and a flip-flop is kept or fixed by each. Latches
have a quicker search of their own.

To part two nodes, the search grows the set of the nodes that must share a value with one of them until every
event is *satisfied*, which means that it keeps or fixes the bit as the prime allows. It fails if the other
node is drawn in. For delays there is one way to satisfy an event, so this is a closure. For flip-flops there
are two, and the search backtracks as a SAT solver does.
Sets of nodes and of events are integers, with a bit for each member.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from synth.base.graphs import members, weak_components
from synth.base.kinds import Prime
from synth.cascade.cover import row_set
from synth.cascade.passes.budget import OutOfStepsError, StepBudget
from synth.cascade.passes.events import Move, events_of
from synth.cascade.passes.knowledge import JUNK, Feature, Knowledge, as_flags
from synth.cascade.passes.latches import LatchFinder

_MOST_GUESSES = 60  # for one pair of nodes


class _Constraint(NamedTuple):
    """What an event asks of a bit."""

    targets: int
    linked: list[int]  # the sets of nodes that must share a value if the event is to keep the bit


class _Domain(NamedTuple):
    """The nodes on which a bit must be right, and the events that lead to them."""

    nodes: np.ndarray
    events: int
    is_everything: bool


def with_bits(knowledge: Knowledge, prime: Prime, budget: StepBudget) -> Knowledge:
    """Add to the top level bits of this prime, until no further one is found or the budget is spent."""
    if not knowledge.unsettled.any():
        return knowledge
    assert knowledge.below is not None
    region_of = knowledge.below.regions.of_block[knowledge.seen]
    # The last regions have the widest domains, so their bits often serve the earlier ones too.
    blocks = (nodes for nodes in members(knowledge.block.tolist()) if knowledge.unsettled[nodes[0]])
    waiting = sorted(blocks, key=lambda nodes: region_of[nodes[0]])
    with suppress(OutOfStepsError):
        finder = LatchFinder(knowledge, budget) if prime is Prime.U2 else _BitFinder(knowledge, prime, budget)
        while waiting:
            first, *others = waiting.pop()
            for other in others:
                if knowledge.block[other] == knowledge.block[first] and (bit := finder.parting(first, other)):
                    knowledge = knowledge.with_feature(bit)
                    budget.spend(len(knowledge.graph) // 4)
            # Nodes that could not be parted from the first are done; the rest form smaller blocks.
            parts: dict[int, list[int]] = {}
            for other in others:
                if knowledge.block[other] != knowledge.block[first]:
                    parts.setdefault(int(knowledge.block[other]), []).append(other)
            waiting += (part for part in parts.values() if len(part) > 1)
    return knowledge


def with_all_delays(level: Knowledge) -> Knowledge:
    """Give a new level the finest partition that delays can hold at every node, in binary."""
    links: list[list[int]] = [[] for _ in range(len(level.graph))]
    for (_, first), *moves in (event.moves for event in events_of(level)):
        links[first] += (target for _, target in moves)
    codes: list[dict[int, int]] = [{} for _ in range(level.blocks)]
    parts = zip(level.block.tolist(), weak_components(links), strict=True)
    code = np.array([codes[block].setdefault(part, len(codes[block])) for block, part in parts])
    for bit in range(int(code.max()).bit_length()):
        level = level.with_feature(Feature(Prime.U1, code >> bit & 1))
    return level


class _BitFinder:
    """Finds delays or flip-flops that the top level's events can drive."""

    def __init__(self, knowledge: Knowledge, prime: Prime, budget: StepBudget) -> None:
        assert knowledge.below is not None
        self._prime, self._budget, self._seen = prime, budget, knowledge.seen
        self._edges, self._regions = knowledge.graph.edges, knowledge.below.regions
        budget.spend(len(self._edges.source))
        events = events_of(knowledge)
        self._leads_to = np.array([event.target for event in events], np.intp)
        self._touching = [0] * len(knowledge.graph)  # for each node, the events that have it in a move
        self._events = []
        for number, event in enumerate(events):
            targets, bit = 0, 1 << number
            for source, target in event.moves:
                targets |= 1 << target
                self._touching[source] |= bit
                self._touching[target] |= bit
            self._events.append(_Constraint(targets, _linked(event.moves) if prime is Prime.U3 else []))
        self._everywhere = self._domain(np.ones(knowledge.below.blocks, bool))
        self._up_to = dict[int, _Domain]()

    def parting(self, first: int, second: int) -> Feature | None:
        """Return a bit with different values at two nodes, or None if none is found."""
        region = int(self._regions.of_block[self._seen[first]])
        if (domain := self._up_to.get(region)) is None:
            domain = self._up_to[region] = self._domain(self._regions.domain(region))
        bit = self._parting_in(domain, first, second)
        if bit is None or domain.is_everything:
            return bit
        # A bit that holds everywhere leaves no junk, and may split more.
        return self._parting_in(self._everywhere, first, second) or bit

    def _domain(self, blocks: np.ndarray) -> _Domain:
        """Return the domain of the nodes in these blocks below."""
        return _Domain(blocks[self._seen], row_set(blocks[self._leads_to]), bool(blocks.all()))

    def _parting_in(self, domain: _Domain, first: int, second: int) -> Feature | None:
        if (grown := self._grow(1 << second, 1 << first, domain.events)) is None:
            return None
        if self._prime is Prime.U3:
            grown = self._steadied(grown, domain.nodes, (first, second), domain.events)
        inside = as_flags(grown, len(self._seen))
        return Feature(self._prime, np.where(domain.nodes, inside != inside[0], JUNK))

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

    def _ways_to_satisfy(self, event: _Constraint, inside: int, shunned: int = 0) -> list[int] | None:
        """Return the nodes to add to a set, for each way to satisfy an event; None if it is satisfied."""
        targets, linked = event
        if not targets & inside:
            return None  # it fixes the bit at the value that the nodes outside have
        self._budget.spend(1 + len(linked) // 4)
        if not (to_fix := targets & ~inside):
            return None
        ways = [] if to_fix & shunned else [to_fix]
        if self._prime is Prime.U3:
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


def _members(bits: int) -> Iterator[int]:
    while bits:
        yield (top := bits.bit_length() - 1)
        bits ^= 1 << top


def _linked(moves: tuple[Move, ...]) -> list[int]:
    """Return the connected sets of the graph that these moves make, leaving out single nodes."""
    groups: list[int] = []
    met = 0
    for source, target in moves:
        if source != target:
            group = 1 << source | 1 << target
            if group & met:
                group |= sum(other for other in groups if other & group)
                groups = [other for other in groups if not other & group]
            groups.append(group)
            met |= group
    return groups
