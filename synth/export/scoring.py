"""Score a method that claims to find circuits against an export's true one. Nothing here needs PyTorch."""

from __future__ import annotations

import os
import random
from collections.abc import Iterator, Mapping
from itertools import pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

import synth
from synth.base.errors import InputError
from synth.export.circuit import circuit_graph

CircuitEdge = tuple[str, str, str]  # a source, a target, and the target's input: q, k, v or in
_FOUND = 1e-6


class WordPair(NamedTuple):
    """An accepted word, and a rejected one that differs in one symbol. Each is a list of symbols."""

    accepted: list[str]
    rejected: list[str]


class EdgeScore(NamedTuple):
    """How many true and false edges a method found, out of how many.

    `auroc` is the chance that a true edge scores more than a false one, with ties as half.
    """

    true_found: int
    true: int
    false_found: int
    false: int
    auroc: float


def word_pairs(language: Any, count: int = 32, length: int = 12, seed: int = 0) -> list[WordPair]:
    """Draw pairs of an accepted and a rejected word of this length that differ in exactly one symbol.

    The draw is uniform over all such pairs, with replacement. Symbols that the language does not tell apart
    count as one, and one example stands for them.

    >>> word_pairs("ab", count=1, length=2)[0].accepted
    ['a', 'b']
    """
    for name, value in (("count", count), ("length", length)):
        if not isinstance(value, Integral) or value < 0:
            raise InputError(f"{name} must be a whole number from 0 up, not {value!r}")
    dfa, rng = synth.to_dfa(language), random.Random(seed)
    letters = range(len(dfa.alphabet))

    def moves(first: int, second: int, differ: bool) -> Iterator[tuple[int, int, tuple[int, int, bool]]]:
        for x in letters:
            for y in (x,) if differ else letters:
                yield x, y, (dfa.rows[first][x], dfa.rows[second][y], differ or x != y)

    layers = [{(0, 0, False)}]
    for _ in range(length):
        layers.append({after for node in layers[-1] for _, _, after in moves(*node)})
    # ways[i][node] counts the endings that make a pair, from that node after i symbols.
    ways = [{node: int(dfa.accepting[node[0]] and not dfa.accepting[node[1]]) for node in layers.pop()}]
    for layer in reversed(layers):
        ways.insert(0, {node: sum(ways[0][after] for _, _, after in moves(*node)) for node in layer})
    if not ways[0][0, 0, False]:
        raise InputError(f"no accepted word of length {length} is rejected with one symbol changed")

    def draw() -> WordPair:
        node, steps = (0, 0, False), []
        for here, ahead in pairwise(ways):
            options = list(moves(*node))
            *step, node = rng.choices(options, [ahead[after] / here[node] for _, _, after in options])[0]
            steps.append(step)
        return WordPair(*(list(dfa.alphabet.spell(word)) for word in zip(*steps, strict=True)))

    return [draw() for _ in range(count)]


def possible_edges(folder: str | os.PathLike[str]) -> dict[CircuitEdge, bool]:
    """Return every edge from a node to an input of a later one, and whether it carries a slot."""
    graph = circuit_graph(folder)
    stages = dict(graph.nodes(data="stage"))
    return {
        (source, target, port): bool(graph.get_edge_data(source, target, port, {}).get("slots"))
        for target, kind in graph.nodes(data="kind")
        for port in (("q", "k", "v") if kind == "head" else ("in",))
        for source in graph
        if stages[source] < stages[target]
    }


def score_edges(folder: str | os.PathLike[str], scores: Mapping[CircuitEdge, float]) -> EdgeScore:
    """Compare a method's scores with the circuit. An edge is found if its score is above 10⁻⁶ in size.

    An edge that `scores` lacks has the score 0.
    """
    if not isinstance(scores, Mapping):
        raise InputError(f"scores must be a dict from edges to numbers, not a {type(scores).__name__}")
    edges = possible_edges(folder)
    for edge, score in scores.items():
        if edge not in edges:
            raise InputError(f"the model has no edge {edge!r}; one is written as ('embed', 'a0.h0', 'k')")
        if np.isnan(float(score)):
            raise InputError(f"the score of the edge {edge!r} is NaN")
    sizes, is_true = np.abs([float(scores.get(edge, 0)) for edge in edges]), np.array(list(edges.values()))
    sizes[sizes <= _FOUND] = 0
    true, false = sizes[is_true], np.sort(sizes[~is_true])
    if not len(true) or not len(false):
        raise InputError(f"the circuit in {folder} needs edges both with and without slots to score against")
    beaten = (np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")) / 2
    found = int(np.count_nonzero(true)), len(true), int(np.count_nonzero(false)), len(false)
    return EdgeScore(*found, float(beaten.mean() / len(false)))
