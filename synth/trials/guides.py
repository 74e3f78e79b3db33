"""Guides, which tell the checker what it may forget about the layers of a holonomy cascade.

The levels so far narrow the state down to a block. They also remember the chain of blocks that led there,
and chains outnumber blocks by far. The checker tests every proposal, so a guide cannot make a proof.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.cascade.towers.form import HOLD
from synth.proof.certificate import InconclusiveError, Regrouping
from synth.proof.machine import Machine
from synth.proof.merging import MOST_PAIRS, companions, merged
from synth.proof.tables import Indices, Numbering, equivalent, ranked
from synth.trials.narrowing import Narrowing

_FLOORS_AHEAD = 6  # the most floors of the tower that one level of the model may stand for
_MOST_COPIES = 8  # for each state of a large machine, while looking ahead
_FEW_COPIES = 20_000
_MOST_MISSES = 4  # levels in a row that fit no floor


class _Reading(NamedTuple):
    """One way to read the layers so far: as so many whole floors, and perhaps a part of the next."""

    floors: int
    partly_next: bool
    copies: Machine
    origins: Indices  # of each copy
    blocks: Indices  # of each copy, on the highest floor that was followed
    known: Indices  # numbers the copies by their block, and by the one before it if `partly_next`


class Tiles:
    """Follows the compiler's own decomposition, floor by floor, and merges the states of each block.

    The model may not know the block, since the compiler merges the codes that no floor above tells apart.
    So each state is first split into a copy for each tile that the floor could hold. The compiler also moves
    bits down to earlier levels, and drops floors that hold nothing. `spare` is how many it can have dropped.
    """

    def __init__(self, narrowing: Narrowing, spare: int) -> None:
        self._narrowing, self._spare = narrowing, spare
        self._floors, self._partly_next, self._misses = 0, False, 0
        self._blocks = np.array([narrowing.whole])  # of each class of the last proposal

    def __call__(self, machine: Machine, below: Indices) -> Regrouping:
        """Merge by the first reading under which blocks decide all edges. If there is none, merge nothing."""
        shown, first = _shown(machine), None
        for reading in self._readings(machine, below):
            classes = Numbering()(np.column_stack([reading.known, shown[reading.origins]]))
            if _explains(reading.copies, reading.known, classes):
                self._misses = 0
                return self._propose(reading, classes)
            first = first or reading
            if len(reading.origins) > max(_FEW_COPIES, _MOST_COPIES * machine.states):
                break
        self._misses += 1
        if first is None or self._misses == _MOST_MISSES:
            raise InconclusiveError("the layers do not follow the decomposition")
        return self._propose(first, np.arange(len(first.origins)))

    def _readings(self, machine: Machine, below: Indices) -> Iterator[_Reading]:
        """Yield the readings with a floor more than the last, or several, the fewest first."""
        copies, origins, blocks = machine, np.arange(machine.states), self._blocks[below]
        least = self._floors + 1
        most = least + min(_FLOORS_AHEAD - 1, self._spare)
        if self._partly_next:
            yield _Reading(least, False, copies, origins, blocks, blocks)
        for floor in range(self._floors + self._partly_next, min(most + 1, self._narrowing.floors)):
            copies, originals, tiles = _narrowed(copies, blocks, self._narrowing, floor)
            origins, both, blocks = origins[originals], np.column_stack([blocks[originals], tiles]), tiles
            if floor >= least:
                yield _Reading(floor, True, copies, origins, blocks, Numbering()(both))
            if floor < most:
                yield _Reading(floor + 1, False, copies, origins, blocks, blocks)

    def _propose(self, reading: _Reading, classes: Indices) -> Regrouping:
        self._spare -= reading.floors - self._floors - 1
        self._floors, self._partly_next = reading.floors, reading.partly_next
        self._blocks = np.zeros(classes.max() + 1, np.intp)
        self._blocks[classes] = reading.blocks
        return Regrouping(reading.origins, reading.copies.target, classes)


class Companions:
    """Merges states that emit alike and whose words lead to the same states of `delta`, if that halves them.

    It needs no decomposition, so it also serves cascades that the compiler did not find. Merging can make
    the proof inconclusive, so a machine of up to `exact_up_to` states is left as it is.
    """

    def __init__(self, delta: NDArray[np.integer], exact_up_to: int) -> None:
        self._delta, self._exact_up_to = np.asarray(delta, np.intp), exact_up_to

    def __call__(self, machine: Machine, below: Indices) -> Regrouping | None:
        if machine.states <= self._exact_up_to:
            return None
        states = np.arange(machine.states)
        classes = states if machine.has_choices else equivalent(*machine.tables())[1]
        least = machine if machine.has_choices else merged(machine, classes)
        if self._exact_up_to < least.states <= MOST_PAIRS // len(self._delta):
            # A state's last edge shows what the heads hold, and has no choices if it is for `eos`.
            shown = least.vector[least.first[1:] - 1]
            alike = Numbering()(np.column_stack([Numbering()(companions(least, self._delta)), shown]))
            if 2 * (alike.max() + 1) <= least.states:
                classes = alike[classes]
        return Regrouping(states, machine.target, classes)


def _narrowed(
    machine: Machine, blocks: Indices, narrowing: Narrowing, floor: int
) -> tuple[Machine, Indices, Indices]:
    """Split the states by a floor's tile. Return the copies, the original of each, and its block."""
    tiles = {block: narrowing.tiles(floor, block) for block in np.unique(blocks).tolist()}
    width, start = max(map(len, tiles.values())), narrowing.start(floor, int(blocks[0]))
    shape = (narrowing.blocks, machine.tokens, narrowing.blocks)
    moves = np.ravel_multi_index((blocks[machine.source], machine.token, blocks[machine.target]), shape)
    moves, move_of = np.unique(moves, return_inverse=True)
    by_move = [
        narrowing.write(floor, before, token, after) if token < machine.letters else start
        for before, token, after in np.transpose(np.unravel_index(moves, shape)).tolist()
    ]
    writes = np.array(by_move)[move_of]

    def successors(pairs: Indices) -> Indices:
        places, edges = machine.edges_from(pairs // width)
        codes = np.where(writes[edges] == HOLD, (pairs % width)[places], writes[edges])
        return machine.target[edges] * width + codes

    seen, found = np.zeros(machine.states * width, bool), [np.array([start])]
    while len(found[-1]):
        seen[found[-1]] = True
        after = successors(found[-1])
        found.append(np.unique(after[~seen[after]]))
    pairs, numbers = np.concatenate(found), np.zeros(len(seen), np.intp)
    numbers[pairs] = np.arange(len(pairs))
    origins, codes = np.divmod(pairs, width)
    narrower = [
        tiles[block][code] for block, code in zip(blocks[origins].tolist(), codes.tolist(), strict=True)
    ]
    return machine.split(origins, numbers[successors(pairs)]), origins, np.array(narrower)


def _shown(machine: Machine) -> Indices:
    """Number the states by the coordinates that every state decides alone, such as bits still to be read."""
    vectors, count = machine.vectors.view(np.uint32), len(machine.vectors)
    vectors = vectors[:, (vectors != vectors[0]).any(axis=0)]
    first = machine.vector[machine.first[:-1]]
    one, other = np.divmod(ranked(first[machine.source] * count + machine.vector, count**2)[0], count)
    return Numbering()(vectors[:, (vectors[one] == vectors[other]).all(axis=0)])[first]


def _explains(machine: Machine, blocks: Indices, classes: Indices) -> bool:
    """Return whether a class, a token and the block that follows decide an edge's vector and next class."""
    causes = (classes[machine.source] * machine.tokens + machine.token) * (blocks.max() + 1)
    found, cause_of = np.unique(causes + blocks[machine.target], return_inverse=True)
    effects, by_cause = classes[machine.target] * len(machine.vectors) + machine.vector, np.zeros_like(found)
    by_cause[cause_of] = effects
    return bool((by_cause[cause_of] == effects).all())
