"""What the levels so far know about the state, and how features refine that."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.base.graphs import members, strong_components
from synth.base.kinds import Prime
from synth.language.minimisation import row_classes

Numbers = NDArray[np.intp]
OUT = -1  # in place of a node: the move leads into a sink
JUNK = -(2**40)  # a feature's value outside its domain


class Edges(NamedTuple):
    """The moves between nodes, as parallel arrays."""

    source: Numbers
    letter: Numbers
    target: Numbers


@dataclass(frozen=True, eq=False)
class Graph:
    """A machine without its sinks, which starts at node 0.

    A node is a state, or a state together with what the levels hold beside it, such as the phase or a count.
    """

    delta: Numbers  # nodes × letters
    state: Numbers  # the machine's state at each node

    def __len__(self) -> int:
        return len(self.state)

    @cached_property
    def edges(self) -> Edges:
        source, letter = np.nonzero(self.delta != OUT)
        return Edges(source, letter, self.delta[source, letter])


class Feature(NamedTuple):
    """A number for each node, 0 at the start, and the prime that holds it. A count has none.

    A count that `stops_low` stays at its least value under a step down.
    """

    prime: Prime | None
    values: Numbers
    stops_low: bool = False


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The partition that some levels give. `features` are the top level's, and `below` is the rest's.

    `origin` gives for each node the one that it stands for in the graph of `below`.
    """

    graph: Graph
    block: Numbers
    origin: Numbers
    features: tuple[Feature, ...] = ()
    below: Knowledge | None = None

    @classmethod
    def given(cls, loops: Loops, sinks: list[int]) -> Knowledge:
        """Return what is known before the first level, with these sinks left out: a block for each phase."""
        state = np.array(loops.origin, np.intp)
        live = ~np.isin(state, sinks)
        node = np.where(live, np.cumsum(live) - 1, OUT)
        graph = Graph(node[loops.dfa.delta[live]], state[live])
        return cls(graph, np.array(loops.phase, np.intp)[live], np.arange(len(graph)))

    def begin_level(self) -> Knowledge:
        """Return the same partition under a new level, which has no features yet."""
        return Knowledge(self.graph, self.block, np.arange(len(self.graph)), (), self)

    def history(self) -> list[Knowledge]:
        """Return the knowledge after no level, after one, and so on up to this."""
        found = [self]
        while (lower := found[-1].below) is not None:
            found.append(lower)
        return found[::-1]

    @cached_property
    def blocks(self) -> int:
        return int(self.block.max()) + 1

    @property
    def is_complete(self) -> bool:
        """Whether the levels determine the state."""
        return self.blocks == len(self.graph)

    @cached_property
    def uncertainty(self) -> float:
        """The bits that are still missing, averaged over the nodes."""
        return float(np.log2(np.bincount(self.block))[self.block].mean())

    @cached_property
    def seen(self) -> Numbers:
        """Each node's block below the top level: what that level's controls can see of it."""
        assert self.below is not None
        return self.below.block[self.origin]

    def with_feature(self, feature: Feature) -> Knowledge:
        """Return the partition once the top level also holds this feature."""
        block = row_classes(np.column_stack([self.block, feature.values])).astype(np.intp)
        return replace(self, block=block, features=(*self.features, feature))

    def without_spare_features(self) -> Knowledge:
        """Drop each feature of the top level that splits nothing that the others leave together."""
        kept = list(self.features)
        for place in reversed(range(len(kept) - 1)):
            others = [*kept[:place], *kept[place + 1 :]]
            if (
                row_classes(np.column_stack([self.seen, *(x.values for x in others)])).max() + 1
                == self.blocks
            ):
                kept = others
        return replace(self, features=tuple(kept))

    def unfolded(self, delta: Numbers, origin: Numbers) -> Knowledge:
        """Return the same knowledge on a larger graph, whose nodes stand for the present nodes `origin`."""
        features = tuple(feature._replace(values=feature.values[origin]) for feature in self.features)
        graph = Graph(delta, self.graph.state[origin])
        return Knowledge(graph, self.block[origin], self.origin[origin], features, self.below)

    @cached_property
    def regions(self) -> Regions:
        """The order in which a word can meet the blocks."""
        source, _, target = self.graph.edges
        successors: list[list[int]] = [[] for _ in range(self.blocks)]
        for pair in np.unique(self.block[source] * self.blocks + self.block[target]).tolist():
            successors[pair // self.blocks].append(pair % self.blocks)
        return Regions(successors)


class Regions:
    """The strong components of the graph of blocks, numbered so that no move leads to a lower one."""

    def __init__(self, successors: list[list[int]]) -> None:
        self.of_block = np.array(strong_components(successors))
        self.blocks = members(self.of_block.tolist())
        self._before = [1 << region for region in range(len(self.blocks))]  # as bits
        of_block = self.of_block.tolist()
        for region, blocks in enumerate(self.blocks):
            for block in blocks:
                for target in successors[block]:
                    self._before[of_block[target]] |= self._before[region]

    def domain(self, region: int) -> NDArray[np.bool_]:
        """Return which blocks lie in a region or lead to it."""
        return as_flags(self._before[region], len(self.blocks))[self.of_block]

    def after(self, blocks: Numbers) -> NDArray[np.bool_]:
        """Return which blocks are among these or can follow one of them."""
        chosen = sum(1 << region for region in set(self.of_block[blocks].tolist()))
        return np.array([bool(before & chosen) for before in self._before])[self.of_block]


def as_flags(bits: int, size: int) -> NDArray[np.bool_]:
    """Return a set that is held as an integer's bits, as an array."""
    packed = np.frombuffer(bits.to_bytes(size // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)
