"""Directed graphs, given as the successors of each node. A DFA's `rows` are one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def strong_components(successors: Sequence[Sequence[int]]) -> list[int]:
    """Return each node's strongly connected component, numbered so that no edge leads to a lower one.

    Tarjan's algorithm, without recursion. Takes O(nodes + edges).

    >>> strong_components([[1], [2], [1, 3], []])
    [0, 1, 1, 2]
    """
    nodes = len(successors)
    # 0 before a node's visit; then the lowest place on `waiting` that it is known to reach; and once its
    # component is complete a number above every place, counting down.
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


def members(labels: Sequence[int]) -> list[list[int]]:
    """Return the nodes with label 0, those with label 1, and so on.

    >>> members([0, 1, 1, 0])
    [[0, 3], [1, 2]]
    """
    groups: list[list[int]] = [[] for _ in range(max(labels, default=-1) + 1)]
    for node, label in enumerate(labels):
        groups[label].append(node)
    return groups


def shortest_path(successors: Sequence[Sequence[int]], source: int, target: int) -> tuple[int, ...]:
    """Return the edges of a shortest path, each as its place among the successors: in a DFA, a word.

    >>> shortest_path([[0, 1], [2, 0], [2, 2]], 0, 2)
    (1, 0)
    """
    came: dict[int, tuple[int, int]] = {source: (source, -1)}
    queue = [source]
    for node in queue:
        if node == target:
            return trace_back(came, source, target)
        for edge, following in enumerate(successors[node]):
            if following not in came:
                came[following] = (node, edge)
                queue.append(following)
    raise ValueError(f"no path leads from node {source} to node {target}")


def trace_back(came: dict[int, tuple[int, int]], source: int, target: int) -> tuple[int, ...]:
    """Return the edges from `source` to `target` in a search tree of (node before, edge)."""
    edges = []
    while target != source:
        target, edge = came[target]
        edges.append(edge)
    return tuple(reversed(edges))


def renumber(labels: Iterable[object]) -> list[int]:
    """Return the same partition with its parts numbered in order of appearance.

    >>> renumber("baab")
    [0, 1, 1, 0]
    """
    numbers: dict[object, int] = {}
    return [numbers.setdefault(label, len(numbers)) for label in labels]
