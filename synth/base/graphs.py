"""Directed graphs, given as the successors of each node. A DFA's `rows` are one."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Set
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def strong_components(successors: Sequence[Sequence[int]]) -> list[int]:
    """Return each node's strong component, numbered so that no edge leads to a lower one.

    A strong component is a largest set of nodes that all reach each other. Tarjan's algorithm, without
    recursion. Takes O(nodes + edges).

    >>> strong_components([[1], [2], [1, 3], []])
    [0, 1, 1, 2]
    """
    nodes = len(successors)
    # 0 before a node's visit; then the lowest place on `waiting` that it is known to reach; and once its
    # strong component is complete a number above every place, counting down.
    low = [0] * nodes
    label = 2 * nodes
    waiting: list[int] = []
    for root in range(nodes):
        if low[root]:
            continue
        waiting.append(root)
        low[root] = 1
        path = [(root, 1, iter(successors[root]))]
        while path:
            node, place, targets = path[-1]
            for target in targets:
                if not low[target]:
                    waiting.append(target)
                    low[target] = len(waiting)
                    path.append((target, len(waiting), iter(successors[target])))
                    break
                if low[target] < low[node]:
                    low[node] = low[target]
            else:
                path.pop()
                if low[node] == place:
                    while len(waiting) >= place:
                        low[waiting.pop()] = label
                    label -= 1
                elif low[node] < low[path[-1][0]]:
                    low[path[-1][0]] = low[node]
    return [number - label - 1 for number in low]


def weak_components(successors: Sequence[Iterable[int]]) -> list[int]:
    """Return each node's component when edges may be followed both ways, numbered in order of appearance.

    >>> weak_components([[], [3], [0], []])
    [0, 1, 0, 1]
    """
    sets = DisjointSets(len(successors))
    for node, targets in enumerate(successors):
        for target in targets:
            sets.join(node, target)
    return renumber(map(sets.find, range(len(successors))))


def reach_masks(successors: Sequence[Sequence[int]]) -> list[int]:
    """Return for each node a bit mask of the nodes that it reaches, itself included.

    >>> reach_masks([[1], [2], [1]])
    [7, 6, 6]
    """
    component = strong_components(successors)
    masks = [0] * len(successors)
    for node in sorted(range(len(successors)), key=component.__getitem__, reverse=True):
        masks[component[node]] |= 1 << node
        for there in {component[target] for target in successors[node]}:
            masks[component[node]] |= masks[there]
    return [masks[number] for number in component]


def is_acyclic(successors: Sequence[Sequence[int]]) -> bool:
    """Return whether no path of one edge or more leads from a node to itself."""
    if any(node in targets for node, targets in enumerate(successors)):
        return False
    return len(set(strong_components(successors))) == len(successors)


def members(labels: Sequence[int]) -> list[list[int]]:
    """Return the nodes with label 0, those with label 1, and so on.

    >>> members([0, 1, 1, 0])
    [[0, 3], [1, 2]]
    """
    groups: list[list[int]] = [[] for _ in range(max(labels, default=-1) + 1)]
    for node, label in enumerate(labels):
        groups[label].append(node)
    return groups


def longest_paths(successors: Sequence[Iterable[int]], strong_component: Sequence[int]) -> list[int]:
    """Return each node's rank: the most edges between strong components on any path that leads to it.

    >>> graph = [[1, 3], [2], [1, 3], []]
    >>> longest_paths(graph, strong_components(graph))
    [0, 1, 1, 2]
    """
    rank = [0] * (max(strong_component) + 1)
    for node in sorted(range(len(successors)), key=strong_component.__getitem__):
        here = strong_component[node]
        for there in map(strong_component.__getitem__, successors[node]):
            if there != here and rank[there] <= rank[here]:
                rank[there] = rank[here] + 1
    return [rank[number] for number in strong_component]


def reachable(
    successors: Sequence[Iterable[int]], sources: Iterable[int], avoided: Set[int] = frozenset()
) -> set[int]:
    """Return the sources and all nodes to which a path leads from one of them, through no `avoided` node.

    >>> reachable([[1], [2], [2], [0]], [1])
    {1, 2}
    """
    found = set(sources)
    waiting = list(found)
    while waiting:
        new = set(successors[waiting.pop()]) - found - avoided
        found |= new
        waiting += new
    return found


def reversed_graph(successors: Sequence[Iterable[int]]) -> list[set[int]]:
    """Return the predecessors of each node."""
    predecessors: list[set[int]] = [set() for _ in successors]
    for node, targets in enumerate(successors):
        for target in targets:
            predecessors[target].add(node)
    return predecessors


def shortest_word(
    start: Node, successors: Callable[[Node], Iterable[Node]], wanted: Callable[[Node], bool]
) -> tuple[int, ...] | None:
    """Return the least of the shortest words that lead from `start` to a wanted node, or None if none does.

    Letter i leads from a node to the i-th of its successors. The search is breadth first, and asks for the
    successors only of the nodes that it visits, so the graph may be a product that is never built.

    >>> shortest_word(1, lambda n: (n + 1, 2 * n), lambda n: n == 6)
    (0, 0, 1)
    """
    came: dict[Node, tuple[Node, int]] = {start: (start, -1)}
    queue = [start]
    for node in queue:
        if wanted(node):
            return trace_back(came, start, node)
        for letter, following in enumerate(successors(node)):
            if following not in came:
                came[following] = (node, letter)
                queue.append(following)
    return None


def shortest_path(successors: Sequence[Sequence[int]], source: int, target: int) -> tuple[int, ...]:
    """Return `shortest_word` between two nodes of a listed graph, of which the first reaches the second.

    >>> shortest_path([[0, 1], [2, 0], [2, 2]], 0, 2)
    (1, 0)
    """
    word = shortest_word(source, successors.__getitem__, lambda node: node == target)
    if word is None:
        raise ValueError(f"no path leads from node {source} to node {target}")
    return word


def trace_back(came: Mapping[Node, tuple[Node, int]], source: Node, target: Node) -> tuple[int, ...]:
    """Return the letters from `source` to `target` in a search tree of (node before, letter)."""
    letters = []
    while target != source:
        target, letter = came[target]
        letters.append(letter)
    return tuple(reversed(letters))


def renumber(labels: Iterable[object]) -> list[int]:
    """Return the same partition with its parts numbered in order of appearance.

    >>> renumber("baab")
    [0, 1, 1, 0]
    """
    numbers: dict[object, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels]


class DisjointSets:
    """The numbers below `size` in sets that can be joined (union-find). Each starts in a set of its own."""

    def __init__(self, size: int) -> None:
        self._parent = list(range(size))

    def find(self, node: int) -> int:
        """Return the node that stands for this node's set."""
        parent = self._parent
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    def join(self, first: int, second: int) -> bool:
        """Join the sets of two nodes, and return whether they were apart."""
        first, second = self.find(first), self.find(second)
        self._parent[first] = second
        return first != second
