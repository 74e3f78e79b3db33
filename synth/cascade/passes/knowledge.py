"""What the levels so far know about the state, and how features refine that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.base.graphs import members, reachable, strong_components
from synth.base.kinds import Prime
from synth.language.exploration import Numbering
from synth.language.minimisation import row_classes
from synth.language.transducer import Transducer

Numbers = NDArray[np.intp]
Flags = NDArray[np.bool_]
OUT = -1  # in place of a node: the move leads into a sink
JUNK = -(2**40)  # a feature's value outside its domain
_MOST_COPIES = 500


class Edges(NamedTuple):
    """The moves between nodes, as parallel arrays."""

    source: Numbers
    letter: Numbers
    target: Numbers


@dataclass(frozen=True, eq=False)
class Graph:
    """A machine without its sinks, which starts at node 0.

    A node is a state, or a state together with what the levels hold beside it, such as the phase or a count.
    The `later` nodes are set aside: until a latch says that the word has reached them, the levels may take
    a move into them for a move into a sink. No move leads back from them.
    """

    delta: Numbers  # nodes × letters
    state: Numbers  # the machine's state at each node
    place: Numbers  # the same with the phase: a state of `Loops.dfa`
    later: Flags

    def __len__(self) -> int:
        return len(self.state)

    def entered(self, machine: Transducer) -> Numbers:
        """Return the sink that each move leads into, or `OUT` if it leads to a node."""
        return np.where(self.delta == OUT, machine.delta[self.state], OUT)

    @property
    def is_modest(self) -> bool:
        """Whether unfolding has added few copies of nodes. Many make a large model, and a hard proof."""
        return len(self) - len(np.unique(self.place)) <= _MOST_COPIES

    @cached_property
    def rows(self) -> list[list[int]]:
        """`delta` as lists, which are quicker to read one entry at a time."""
        return self.delta.tolist()

    @cached_property
    def moves_from(self) -> list[list[tuple[int, int]]]:
        """Each node's letters that lead into no sink, with their targets."""
        return [[move for move in enumerate(row) if move[1] != OUT] for row in self.rows]

    @cached_property
    def edges(self) -> Edges:
        """The moves, but for those into sinks and later nodes."""
        source, letter = np.nonzero((self.delta != OUT) & ~self.later[self.delta])
        return Edges(source, letter, self.delta[source, letter])

    @cached_property
    def successors(self) -> list[list[int]]:
        """The nodes that the `edges` lead to from each node."""
        return _successors(self.edges.source, self.edges.target, len(self))

    @cached_property
    def tree(self) -> dict[int, tuple[int, int]]:
        """The node and letter before each node on a shortest word, since nodes are numbered breadth first."""
        source, letter = np.nonzero(self.delta != OUT)
        nodes, first = np.unique(self.delta[source, letter], return_index=True)
        return dict(
            zip(nodes.tolist(), zip(source[first].tolist(), letter[first].tolist(), strict=True), strict=True)
        )

    @cached_property
    def component(self) -> list[int]:
        """Each node's strong component. No move leads to a lower one."""
        return strong_components(self.successors)


def _successors(source: Numbers, target: Numbers, nodes: int) -> list[list[int]]:
    successors: list[list[int]] = [[] for _ in range(nodes)]
    for pair in np.unique(source * nodes + target).tolist():
        successors[pair // nodes].append(pair % nodes)
    return successors


class Trigger(NamedTuple):
    """One of some tokens, read while lower bits have these values."""

    tokens: Sequence[int]
    given: Sequence[tuple[Rule, bool]] = ()


@dataclass(frozen=True, eq=False)
class Rule:
    """The name of a delay, a latch or a count, and all that sets it or raises it by one."""

    name: str
    triggers: Sequence[Trigger]


class Feature(NamedTuple):
    """A number for each node, 0 at the start, and the prime that holds it. A count has none.

    A count that `stops_low` stays at its least value under a step down. A bit that `is_tile` helps to say
    which of several overlapping sets holds the state. The controls and the name are worked out from the
    values, unless the pass gives them as a `rule`.
    """

    prime: Prime | None
    values: Numbers
    stops_low: bool = False
    is_tile: bool = False
    rule: Rule | None = None


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The partition that some levels give. `features` are the top level's, and `below` is the rest's.

    `origin` gives for each node the one that it stands for in the graph of `below`. A pass that has cut
    the graph at a sink gives the rule of the latch for that sink as `exit`.
    """

    graph: Graph
    block: Numbers
    origin: Numbers
    features: tuple[Feature, ...] = ()
    below: Knowledge | None = None
    exit: Rule | None = None

    @classmethod
    def given(cls, loops: Loops, sinks: list[int]) -> Knowledge:
        """Return what is known before the first level, with these sinks left out: a block for each phase."""
        state = np.array(loops.origin, np.intp)
        live = ~among(state, sinks)
        node = np.where(live, np.cumsum(live) - 1, OUT)
        graph = Graph(node[loops.dfa.delta[live]], state[live], np.flatnonzero(live), ~live[live])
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

    @cached_property
    def representatives(self) -> Numbers:
        """The first node of each block."""
        return np.unique(self.block, return_index=True)[1]

    @cached_property
    def unsettled(self) -> Flags:
        """Which nodes share their block with another, and are not set aside."""
        return (np.bincount(self.block)[self.block] > 1) & ~self.graph.later

    @property
    def is_complete(self) -> bool:
        """Whether the levels determine the state."""
        return self.blocks == len(self.graph) and not self.graph.later.any()

    @cached_property
    def tangled(self) -> Flags:
        """Which nodes share their block with another of their strong component. No latch can part those."""
        pair = row_classes(np.column_stack([self.block, self.graph.component]))
        return np.bincount(pair)[pair] > 1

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
        feature = feature._replace(values=np.where(self.graph.later, JUNK, feature.values))
        return replace(self, block=_meet(self.block, feature.values), features=(*self.features, feature))

    def with_level(self, features: Sequence[Feature], graph: Graph, origin: Numbers) -> Knowledge:
        """Return the partition of an unfolded graph under one more level, which holds these features."""
        block = row_classes(np.column_stack([self.block[origin], *(x.values for x in features)]))
        return Knowledge(graph, block.astype(np.intp), origin, tuple(features), self)

    def without_spare_features(self) -> Knowledge:
        """Drop each feature of the top level that splits nothing that the others leave together."""
        earlier = [*accumulate((x.values for x in self.features[:-2]), _meet, initial=self.seen)]
        kept = list(self.features[-1:])
        by_kept = kept[0].values if kept else self.seen
        for feature, by_earlier in zip(self.features[-2::-1], earlier[::-1], strict=False):
            if _meet(by_earlier, by_kept).max() + 1 < self.blocks:
                kept.append(feature)
                by_kept = _meet(by_kept, feature.values)
        return replace(self, features=tuple(kept[::-1]))

    def unfolded(self, start: int, step: Callable[[int, int, int, int], int]) -> tuple[Knowledge, Numbers]:
        """Return the same knowledge with a copy of each node for each number that can be held there.

        `step` gives the number after a move from its node, number, letter and target. The second result is
        the number at each copy.
        """
        graph, copies = self.graph, Numbering[tuple[int, int]]()
        rows, later, delta = graph.rows, graph.later.tolist(), []
        copies[0, start]
        for node, held in copies.states:
            delta.append(
                [
                    OUT if to == OUT else copies[to, JUNK if later[to] else step(node, held, letter, to)]
                    for letter, to in enumerate(rows[node])
                ]
            )
        origin, numbers = np.array(copies.states, np.intp).T
        graph = Graph(np.array(delta, np.intp), graph.state[origin], graph.place[origin], graph.later[origin])
        features = tuple(feature._replace(values=feature.values[origin]) for feature in self.features)
        return Knowledge(graph, self.block[origin], self.origin[origin], features, self.below), numbers

    def with_later_aside(self) -> Knowledge:
        """Set aside the nodes past each strong component that is `tangled` and shares a block with them.

        This adds no component. The partition separates those nodes at once, and is complete only when
        `with_later_latched` has added the latch that tells them from the others.
        """
        if self.graph.later.any():
            return self
        later, component = np.zeros(len(self.graph), bool), np.array(self.graph.component)
        for number in np.unique(component[self.tangled]).tolist():
            inside = np.flatnonzero(component == number).tolist()
            if not later[inside[0]]:
                past = list(reachable(self.graph.successors, inside).difference(inside))
                later[past] |= np.isin(self.block[past], self.block[inside]).any()
        if not later.any():
            return self
        graph = replace(self.graph, later=later)
        return replace(self.begin_level(), graph=graph, block=_meet(self.block, later))

    def with_later_latched(self) -> Knowledge:
        """Add to the top level a latch for "at a later node", if its events tell which moves lead there."""
        graph = self.graph
        if not graph.later.any():
            return self
        source, letter = np.nonzero((graph.delta != OUT) & ~graph.later[:, None])
        event, leaves = (
            self.seen[source] * graph.delta.shape[1] + letter,
            graph.later[graph.delta[source, letter]],
        )
        if np.isin(event[leaves], event[~leaves]).any():
            return self
        features = (*self.features, Feature(Prime.U2, graph.later.astype(np.intp)))
        return replace(self, graph=replace(graph, later=np.zeros_like(graph.later)), features=features)

    def open_regions(self) -> list[int]:
        """Return the regions below the top level that have a cycle and hold a block of several nodes."""
        assert self.below is not None
        region = self.below.regions.of_block[self.seen]
        source, _, target = self.graph.edges
        cyclic = region[source[region[source] == region[target]]]
        return np.intersect1d(cyclic, region[self.unsettled]).tolist()

    @cached_property
    def regions(self) -> Regions:
        """The order in which a word can meet the blocks."""
        source, _, target = self.graph.edges
        return Regions(_successors(self.block[source], self.block[target], self.blocks))


def among(numbers: Numbers, few: Sequence[int]) -> Flags:
    """Return `np.isin(numbers, few)`, without its fixed cost."""
    return (numbers[..., None] == np.array(few, np.intp)).any(axis=-1)


def _meet(first: NDArray, second: NDArray) -> Numbers:
    """Return the coarsest partition that parts all nodes which differ in one of two arrays."""
    return row_classes(np.column_stack([first, second])).astype(np.intp)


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
