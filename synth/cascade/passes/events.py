"""A graph's moves, grouped by what one level's controls can see of them."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from synth.cascade.passes.knowledge import Graph, Knowledge

Move = tuple[int, int]  # from one node to another


class Event(NamedTuple):
    """A letter read in a block: its `moves`, which all lead into the block `target`."""

    block: int
    letters: list[int]  # those that make the same moves
    moves: tuple[Move, ...]
    target: int


def events_of(level: Knowledge) -> list[Event]:
    """Return the events that drive the top level."""
    return _events(level.graph, tuple(level.seen.tolist()))


@lru_cache(maxsize=1)  # each pass is tried on the same level
def _events(graph: Graph, seen: tuple[int, ...]) -> list[Event]:
    moves: dict[tuple[int, int], list[Move]] = {}
    for source, letter, target in zip(*(part.tolist() for part in graph.edges), strict=True):
        moves.setdefault((seen[source], letter), []).append((source, target))
    letters: dict[tuple[Move, ...], list[int]] = {}
    for (_, letter), group in moves.items():
        letters.setdefault(tuple(group), []).append(letter)
    return [Event(seen[group[0][0]], alike, group, seen[group[0][1]]) for group, alike in letters.items()]
