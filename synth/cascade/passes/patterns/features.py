"""Patterns that complete a partition, as levels of features that are named after them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from synth.base.kinds import Prime
from synth.cascade.names import either, token_name
from synth.cascade.passes.knowledge import OUT, Feature, Graph, Knowledge, Numbers, Rule, Trigger
from synth.cascade.passes.patterns.product import WILD, Chain, Product, View, Word
from synth.language.alphabet import BOS, FIRST_LETTER, Alphabet

_Test = Sequence[tuple[Rule, bool]]


def with_product(below: Knowledge, product: Product, alphabet: Alphabet) -> Knowledge:
    """Add a delay for each window and a latch for each chain, on the graph that the views unfold."""
    views = list(product.successors)
    number = {view: node for node, view in enumerate(views)}
    delta = np.array([[number.get(to, OUT) for to in row] for row in product.successors.values()], np.intp)
    origin = np.array([product.nodes[view] for view in views], np.intp)
    graph = Graph(delta, below.graph.state[origin], below.graph.place[origin], below.graph.later[origin])
    holds = _bits(views, len(product.chains) + len(product.windows))
    letters = range(FIRST_LETTER, FIRST_LETTER + len(alphabet))
    matched: dict[Word, _Test] = {(): ()}
    held: dict[Chain, _Test] = {(): ()}
    levels: dict[tuple[Prime, int], list[Feature]] = {}

    def ends_here(factor: Word, after: _Test = ()) -> Trigger:
        return Trigger(letters if factor[-1] == WILD else factor[-1:], (*after, *matched[factor[:-1]]))

    def latch(chains: list[Chain]) -> Rule:
        name = either([_chain_name(alphabet, chain) for chain in chains], "; or ")
        return Rule(name, [ends_here(chain[-1], held[chain[:-1]]) for chain in chains])

    for window, values in zip(product.windows, holds[len(product.chains) :], strict=True):
        if is_start := window == (BOS,):  # components start at 0, so this one holds the opposite
            rule = Rule("a letter has been read", [Trigger(letters)])
        else:
            rule = Rule(_window_name(alphabet, window), [ends_here(window)])
        matched[window] = ((rule, not is_start),)
        levels.setdefault((Prime.U1, len(window)), []).append(Feature(Prime.U1, values ^ is_start, rule=rule))
    fatal = []
    for place, chain in sorted(enumerate(product.chains), key=lambda each: (len(each[1]), each[1])):
        if not product.fatal >> place & 1:
            held[chain] = ((rule := latch([chain]), True),)
            levels.setdefault((Prime.U2, len(chain)), []).append(Feature(Prime.U2, holds[place], rule=rule))
        elif chain[:-1] in held:
            fatal.append(chain)
    knowledge = below
    for features in levels.values() or [[]]:
        knowledge, origin = knowledge.with_level(features, graph, origin), np.arange(len(graph))
    # All fatal chains say the same, so they share one latch.
    is_cut = fatal and not (below.graph.delta == OUT).any()
    return replace(knowledge, exit=latch(fatal)) if is_cut else knowledge


def _bits(views: list[View], count: int) -> Numbers:
    """Return the lowest bits of some views, as bits × views."""
    size, low = count // 8 + 1, ~(-1 << count)
    packed = np.frombuffer(b"".join([(view & low).to_bytes(size, "little") for view in views]), np.uint8)
    return np.unpackbits(packed.reshape(len(views), size).T, axis=0, count=count, bitorder="little").astype(
        np.intp
    )


def _spell(alphabet: Alphabet, factor: Word) -> str:
    parts = ["·" if token == WILD else token_name(alphabet, token) for token in factor if token != BOS]
    return (" " if alphabet.spaced else "").join(parts)


def _window_name(alphabet: Alphabet, window: Word) -> str:
    return f"the {'word so far is' if window[0] == BOS else 'last letters are'} {_spell(alphabet, window)}"


def _chain_name(alphabet: Alphabet, chain: Chain) -> str:
    factors = [_spell(alphabet, factor) + (" at the start" if factor[0] == BOS else "") for factor in chain]
    overlap = " (they may overlap)" if any(_may_overlap(*pair) for pair in pairwise(chain)) else ""
    return "seen " + ", then ".join(factors) + overlap


def _may_overlap(first: Word, second: Word) -> bool:
    """Return whether `second` can end after `first` and yet use one of its letters other than a wildcard."""
    for shift in range(1, len(second)):
        shared = list(zip(reversed(first), reversed(second[:-shift]), strict=False))
        if all(x == y or WILD in (x, y) for x, y in shared) and any(x != WILD for x, _ in shared):
            return True
    return False
