"""Lays a graph out in ranks, after Sugiyama, Tagawa and Toda: rank, order, then place.

An edge gets a waypoint in every rank that it crosses, and the middle one is as large as its label.
So labels and edges are kept clear of the nodes in the same way as the nodes are of each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations, pairwise

import networkx as nx

_MOST_WAYPOINTS = 700
_SWEEPS = 10
_RELAXATIONS = 120


@dataclass(frozen=True)
class Room:
    """The space that a node takes: its `length` along the ranks, and its reach to either side."""

    length: float = 0
    before: float = 0
    after: float = 0


@dataclass(frozen=True)
class Placement:
    """Points whose real part runs along the ranks. `routes[e]` are edge e's waypoints, from its source.

    `labels[e]` is the waypoint with the label. `lengths` gives the length of the rank at each real part.
    """

    nodes: list[complex]
    routes: list[list[complex]]
    labels: list[complex]
    lengths: dict[float, float]
    crossings: int


def arrange(
    nodes: Sequence[Room], edges: Sequence[tuple[int, int, Room]], *, gap: float, spacing: float, lean: float
) -> Placement | None:
    """Place nodes so that an edge to a higher number points forwards. None if the graph is too tangled.

    An edge is (source, target, room for its label), and no loop. `spacing` parts the neighbours in a
    rank. Ranks are parted by `gap`, or by `lean` times the steepest edge's rise if that is more.

    >>> arrange([Room(10, 5, 5)] * 2, [(0, 1, Room())], gap=20, spacing=4, lean=0).nodes
    [(5+0j), (55+0j)]
    """
    rank_of = [0] * len(nodes)
    forwards = nx.DiGraph(sorted(edge[:2]) for edge in edges)
    for number, generation in enumerate(nx.topological_generations(forwards)):
        for node in generation:
            rank_of[node] = 2 * number  # the odd ranks hold only waypoints
    if sum(abs(rank_of[u] - rank_of[v]) for u, v, _ in edges) > _MOST_WAYPOINTS:
        return None
    graph = _Ranked(nodes, rank_of, edges)
    chains = graph.chains
    ranks = min((_untangled(graph, flip) for flip in (False, True)), key=graph.crossings)
    across = _spread(graph, ranks, spacing)
    lengths = [max(graph.rooms[node].length for node in rank) for rank in ranks]
    along = [lengths[0] / 2]
    for number, rank in enumerate(ranks[1:], 1):
        # Steep edges need a wider gap, or they would graze the nodes beside their ends.
        rise = max(abs(across[node] - across[other]) for node in rank for other in graph.behind[node])
        along.append(along[-1] + (lengths[number - 1] + lengths[number]) / 2 + max(gap, rise * lean))
    points = [complex(along[rank], side) for rank, side in zip(graph.rank, across, strict=True)]
    return Placement(
        points[: len(nodes)],
        [[points[node] for node in chain] for chain in chains],
        [points[chain[len(chain) // 2]] for chain in chains],
        dict(zip(along, lengths, strict=True)),
        graph.crossings(ranks),
    )


class _Ranked:
    """A graph whose edges are cut at waypoints, numbered after its nodes, so that no link skips a rank."""

    def __init__(
        self, nodes: Sequence[Room], rank: list[int], edges: Sequence[tuple[int, int, Room]]
    ) -> None:
        self.nodes, self.rooms, self.rank = len(nodes), list(nodes), list(rank)
        self._links: nx.DiGraph[int] = nx.empty_graph(len(nodes), nx.DiGraph)
        self.chains = [self._connect(*edge) for edge in edges]
        self.ahead, self.behind = map(nx.to_dict_of_lists, (self._links, self._links.reverse()))

    def _connect(self, source: int, target: int, label: Room) -> list[int]:
        """Link two nodes by a waypoint in each rank between them, and return those from the source on."""
        low, high = sorted((source, target))
        crossed = range(self.rank[low] + 1, self.rank[high])
        chain = list(range(len(self.rooms), len(self.rooms) + len(crossed)))
        self.rooms += [label if node == chain[len(chain) // 2] else Room() for node in chain]
        self.rank += crossed
        nx.add_path(self._links, [low, *chain, high])
        return chain if source < target else chain[::-1]

    def crossings(self, ranks: list[list[int]]) -> int:
        place = _places(ranks)
        links = ([place[other] for node in rank for other in self._sorted(node, place)] for rank in ranks)
        return sum(first > second for ends in links for first, second in combinations(ends, 2))

    def _sorted(self, node: int, place: dict[int, int]) -> list[int]:
        return sorted(self.ahead[node], key=place.__getitem__)


def _places(ranks: list[list[int]]) -> dict[int, int]:
    return {node: place for rank in ranks for place, node in enumerate(rank)}


def _untangled(graph: _Ranked, flip: bool) -> list[list[int]]:
    """Sort each rank by the mean place of its neighbours, back and forth, and keep the best order seen."""
    ranks: list[list[int]] = [[] for _ in range(max(graph.rank) + 1)]
    for node, number in enumerate(graph.rank):
        ranks[number].append(node)
    orders = []
    for sweep in range(_SWEEPS):
        forwards = sweep % 2 == flip
        place, neighbours = _places(ranks), graph.behind if forwards else graph.ahead
        for rank in ranks if forwards else reversed(ranks):
            pulls = {node: [place[other] for other in neighbours[node] or [node]] for node in rank}
            rank.sort(key=lambda node: sum(pulls[node]) / len(pulls[node]))
            place |= _places([rank])
        _swap_neighbours(graph, ranks, place)
        orders.append([list(rank) for rank in ranks])
    return min(orders, key=graph.crossings)


def _swap_neighbours(graph: _Ranked, ranks: list[list[int]], place: dict[int, int]) -> None:
    def crossed(u: int, v: int) -> int:
        return sum(
            place[x] > place[y] for side in (graph.ahead, graph.behind) for x in side[u] for y in side[v]
        )

    for rank in ranks * 3:
        for at in range(len(rank) - 1):
            u, v = rank[at : at + 2]
            if crossed(v, u) < crossed(u, v):
                rank[at : at + 2], place[u], place[v] = (v, u), at + 1, at


def _spread(graph: _Ranked, ranks: list[list[int]], spacing: float) -> list[float]:
    """Return each node's place across the ranks.

    Each rank in turn moves as near to its neighbours as its order allows. Links between two waypoints pull
    hardest, which keeps long edges straight.
    """
    across = [0.0] * len(graph.rooms)
    springs = [
        [(other, 4 if min(node, other) >= graph.nodes else 1) for other in ahead + graph.behind[node]]
        or [(node, 1)]
        for node, ahead in sorted(graph.ahead.items())
    ]
    stiffness = [sum(weight for _, weight in pulls) for pulls in springs]
    rooms = graph.rooms
    offsets = [
        list(accumulate((rooms[u].after + spacing + rooms[v].before for u, v in pairwise(rank)), initial=0.0))
        for rank in ranks
    ]
    turns = list(zip(ranks, offsets, strict=True))
    for _ in range(_RELAXATIONS):
        for rank, packed in turns:
            wishes = [
                (sum(across[other] * weight for other, weight in springs[node]) / stiffness[node] - offset)
                for node, offset in zip(rank, packed, strict=True)
            ]
            fitted = _rising(wishes, [stiffness[node] for node in rank])
            for node, offset, value in zip(rank, packed, fitted, strict=True):
                across[node] = offset + value
        turns.reverse()
    return across


def _rising(values: list[float], weights: list[int]) -> list[float]:
    """Return the nearest sequence that never falls, by pooling adjacent violators."""
    pools: list[tuple[float, int, int]] = []
    for mean, weight in zip(values, weights, strict=True):
        size = 1
        while pools and pools[-1][0] > mean:
            other, heavy, many = pools.pop()
            mean, weight, size = (
                (mean * weight + other * heavy) / (weight + heavy),
                weight + heavy,
                size + many,
            )
        pools.append((mean, weight, size))
    return [mean for mean, _, size in pools for _ in range(size)]
