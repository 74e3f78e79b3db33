"""Towers for the blocks that bits cannot split: levels that narrow them to sets which may overlap.

The code of such a set is no function of the state, so the graph is unfolded: each node gets a copy for each
code that can be held there. Later passes then go on from the finer partition.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from synth.base.graphs import members, strong_components
from synth.base.kinds import Prime
from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.events import Event, events_of
from synth.cascade.passes.knowledge import JUNK, OUT, Feature, Knowledge, Numbers
from synth.language.exploration import Numbering

T = TypeVar("T", bound=Hashable)
_HOLD = -1  # in place of a code: the event keeps the one that is there


def with_floor(level: Knowledge, budget: StepBudget) -> Knowledge:
    """Add to the top level flip-flops for one floor of the holonomy decomposition (Corollary 47).

    Blocks whose states the letters carry onto each other, there and back, form a class, in which the code is
    held. Every other event that enters the class has a smaller image, and writes the code of a *tile*: a
    largest such image. A class that is the whole image of another has to wait for a later level.
    """
    graph, events = level.graph, events_of(level)
    budget.spend(len(graph.edges.source))
    place, nodes_of = graph.place.tolist(), members(level.seen.tolist())
    kinds: Numbering[frozenset[int]] = Numbering()  # blocks with the same states are of one kind
    kind = [kinds[frozenset(place[node] for node in nodes)] for nodes in nodes_of]
    maps = [{place[x]: place[y] for x, y in event.moves} for event in events]
    is_onto = [
        len(set(x.values())) == len(nodes_of[event.target]) for event, x in zip(events, maps, strict=True)
    ]
    onto: list[dict[int, dict[int, int]]] = [{} for _ in kinds.states]
    for event, mapping, fills in zip(events, maps, is_onto, strict=True):
        if fills:
            onto[kind[event.block]][kind[event.target]] = mapping
    class_of = strong_components([list(targets) for targets in onto])
    wanted = {class_of[kind[block]] for block in level.seen[level.tangled].tolist()}
    wanted -= {class_of[y] for x, targets in enumerate(onto) for y in targets if class_of[x] != class_of[y]}
    twin = _twins(kinds.states, onto, class_of, wanted)

    def image(block: int, places: Iterable[int]) -> frozenset[int]:
        return frozenset(map(twin[kind[block]].__getitem__, places))

    images = {
        number: image(event.target, maps[number].values())
        for number, event in enumerate(events)
        if kind[event.target] in twin and not is_onto[number]
    }
    found: dict[int, list[frozenset[int]]] = {number: [] for number in wanted}
    if kind[0] in twin:
        found[class_of[kind[0]]].append(image(0, place[:1]))
    for number, states in images.items():
        found[class_of[kind[events[number].target]]].append(states)
    tiles = {number: _largest(sets) for number, sets in found.items()}
    writes = [
        _code(tiles[class_of[kind[event.target]]], images[number])
        if number in images
        else (_HOLD if kind[event.target] in twin else JUNK)
        for number, event in enumerate(events)
    ]
    return _unfolded(level, Prime.U3, writes, 0 if kind[0] in twin else JUNK)[0] if twin else level


def _twins(
    kinds: list[frozenset[int]],
    onto: list[dict[int, dict[int, int]]],
    class_of: list[int],
    wanted: Collection[int],
) -> dict[int, dict[int, int]]:
    """Return, for each kind of block in the wanted classes, its states' twins in the first kind of its class.

    A state's *twin* is the state that the bijections between a class's blocks match it with. No word permutes
    a set of states, so every route round a class gives the same twins.
    """
    twin: dict[int, dict[int, int]] = {}
    for number, (first, *_) in enumerate(members(class_of)):
        if number in wanted:
            twin[first], queue = {state: state for state in kinds[first]}, [first]
            for source in queue:
                for target, mapping in onto[source].items():
                    if class_of[target] == number and target not in twin:
                        twin[target] = {mapping[state]: alike for state, alike in twin[source].items()}
                        queue.append(target)
    return twin


def windows(given: Knowledge, budget: StepBudget) -> Iterator[Knowledge]:
    """Yield one level of delays after another, until they give the state in each strong component.

    A block's *survivors* are the nodes that a run can be at if it read those letters inside one strong
    component (Theorem 50). A run that has entered since is left to the latches above.
    """
    rows, component, knowledge = given.graph.rows, given.graph.component, given
    node_at = {place: node for node, place in enumerate(given.graph.place.tolist())}
    cyclic = {component[node] for node in np.flatnonzero(given.tangled).tolist()}
    survivors = [
        frozenset(x for x in nodes if component[x] in cyclic) for nodes in members(given.block.tolist())
    ]

    def after(event: Event, places: list[int]) -> frozenset[int]:
        """Return the survivors after an event. Where it has one target in a strong component, that is it."""
        targets = {node_at[places[target]] for _, target in event.moves}
        sharing = Counter(component[node] for node in targets)
        sure = {node for node in targets if sharing[component[node]] == 1 and component[node] in cyclic}
        moves = ((node, rows[node][event.letters[0]]) for node in survivors[event.block])
        inside = {
            y for x, y in moves if y != OUT and component[y] == component[x] and sharing[component[y]] > 1
        }
        return frozenset(sure | inside)

    while any(len({component[node] for node in nodes}) < len(nodes) for nodes in survivors):
        budget.spend(len(knowledge.graph.edges.source))
        level = knowledge.begin_level()
        events, places = events_of(level), level.graph.place.tolist()
        images = [after(event, places) for event in events]
        found: list[list[frozenset[int]]] = [[] for _ in survivors]
        for event, nodes in zip(events, images, strict=True):
            found[event.target].append(nodes)
        tiles = [_largest(sets or [frozenset()]) for sets in found]
        writes = [
            _code(tiles[event.target], nodes) if len(tiles[event.target]) > 1 else JUNK
            for event, nodes in zip(events, images, strict=True)
        ]
        knowledge, code = _unfolded(level, Prime.U1, writes, 0 if len(tiles[0]) > 1 else JUNK)
        first = knowledge.representatives
        pairs = zip(knowledge.seen[first].tolist(), code[first].tolist(), strict=True)
        survivors = [tiles[block][max(number, 0)] for block, number in pairs]
        yield knowledge


def _largest(sets: list[frozenset[T]]) -> list[frozenset[T]]:
    """Return the sets that lie inside no other, with one that holds the first set in front."""
    kept: list[frozenset[T]] = []
    for each in sorted(dict.fromkeys(sets), key=len, reverse=True):
        if not any(each <= larger for larger in kept):
            kept.append(each)
    return sorted(kept, key=lambda each: not sets[0] <= each)


def _code(tiles: list[frozenset[T]], image: frozenset[T]) -> int:
    return next(code for code, tile in enumerate(tiles) if image <= tile)


def _unfolded(level: Knowledge, prime: Prime, writes: list[int], start: int) -> tuple[Knowledge, Numbers]:
    """Return the top level with the bits of a code that events write or hold, and each node's code."""
    assert level.below is not None
    written = np.full((level.below.blocks, level.graph.delta.shape[1]), JUNK)
    for event, write in zip(events_of(level), writes, strict=True):
        written[event.block, event.letters] = write
    table, seen = written.tolist(), level.seen.tolist()

    def step(node: int, code: int, letter: int, target: int) -> int:
        return code if (new := table[seen[node]][letter]) == _HOLD else new

    finer, code = level.unfolded(start, step)
    for bit in range(max(int(code.max()), 0).bit_length()):
        finer = finer.with_feature(
            Feature(prime, np.where(code == JUNK, JUNK, code >> bit & 1), is_tile=True)
        )
    return finer, code
