"""The certificate of a holonomy tower: for each floor, how it narrows the blocks of states that reach it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.kinds import Profile
from synth.base.limits import Limits
from synth.cascade.form import Cascade, layers_for
from synth.cascade.towers.holonomy import skeleton_of
from synth.cascade.towers.skeleton import Skeleton
from synth.language.exploration import Numbering
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate, Invariant, Narrowing

_FLOORS_AHEAD = 2  # each one that the proof follows early multiplies its states


class _Group(NamedTuple):
    """A part's states and its skeleton, which has one more state for all later parts, if there are any."""

    states: list[int]
    skeleton: Skeleton


class _ImageSet(NamedTuple):
    """An image set of a part's skeleton, at one phase of the clock."""

    phase: int
    part: int
    image: int


def by_holonomy(loops: Loops, groups: list[list[int]], limits: Limits) -> Certificate:
    """Certify a holonomy tower that decomposes each of these groups of the states of `loops.dfa` in turn.

    There is a floor for each height of each group, from the highest down. `placed` adds their layers.
    """
    machine = loops.dfa
    parts = [_Group(x, skeleton_of(machine, x, x is groups[-1], limits, loops.phase)) for x in groups]
    tiling = _Tiling(machine, parts)
    blocks = [tiling.block(phase, 0, parts[0].skeleton.roots[phase]) for phase in loops.phase]
    moves = {
        (blocks[state], letter, blocks[target])
        for state, row in enumerate(machine.rows)
        for letter, target in enumerate(row)
    }
    floors, start = [], blocks[0]
    for part, (_, skeleton) in enumerate(parts):
        for height in range(skeleton.height, 0, -1):
            floors.append(floor := tiling.floor(part, height, moves, start))
            touched = [move for move in moves if move[0] in floor.tiles or move[2] in floor.tiles]
            moves.difference_update(touched)
            moves.update(finer for move in touched for finer in _narrowed_moves(floor, move))
            start = floor.tiles.get(start, [start])[floor.start]
    return Certificate(np.array(machine.delta, np.intp), Invariant.SETS, blocks, floors)


def placed(certificate: Certificate, cascade: Cascade, held: Sequence[Sequence[str]]) -> Certificate:
    """Add to a tower's certificate which layers hold its floors, given the components of each floor.

    A floor has none if it was dropped, and some of its components may lie on the level of the floor below.
    """
    level_of = {part.id: number for number, level in enumerate(cascade.levels) for part in level.components}
    levels = [[level_of[wire] for wire in wires if wire in level_of] for wires in held]
    merges, whole = {}, 0
    for number in range(len(cascade.levels) - 1):
        while whole < len(levels) and max(levels[whole], default=0) <= number:
            whole += 1
        upcoming = islice((floor for floor in range(whole, len(levels)) if levels[floor]), _FLOORS_AHEAD)
        begun = max((floor + 1 for floor in upcoming if min(levels[floor]) <= number), default=whole)
        merges[layers_for((x.prime for x in cascade.levels[number + 1 :]), Profile.SOFT)] = whole, begun
    return replace(certificate, merges=merges)


def _narrowed_moves(floor: Narrowing, move: tuple[int, int, int]) -> Iterator[tuple[int, int, int]]:
    """Yield the moves (block, letter, next block) between tiles into which a floor refines a move."""
    before, letter, after = move
    afters = floor.tiles.get(after, [after])
    if move in floor.writes:
        afters = [afters[floor.writes[move]]]
    return ((old, letter, new) for old, new in zip(floor.tiles.get(before, [before]), cycle(afters)))


class _Tiling:
    """Numbers the blocks: each is one state, or an image set with several."""

    def __init__(self, machine: Transducer, parts: Sequence[_Group]) -> None:
        self._rows, self._parts = machine.rows, parts
        self._places = [{state: place for place, state in enumerate(part.states)} for part in parts]
        self._blocks: Numbering[int | _ImageSet] = Numbering()

    def block(self, phase: int, part: int, image: int) -> int:
        """Return the number of an image set as a block."""
        states, skeleton = self._parts[part]
        if skeleton.heights[image]:
            return self._blocks[_ImageSet(phase, part, image)]
        (place,) = skeleton.states(image)
        if place < len(states):
            return self._blocks[states[place]]
        return self.block(phase, part + 1, self._parts[part + 1].skeleton.roots[phase])

    def floor(self, part: int, height: int, moves: set[tuple[int, int, int]], start: int) -> Narrowing:
        """Return the floor that narrows a part's image sets of one height, given the moves below it."""
        skeleton, meaning, places = self._parts[part].skeleton, self._blocks.states, self._places[part]
        images = {
            block: known
            for block in sorted({before for before, _, _ in moves} | {start})
            if isinstance(known := meaning[block], _ImageSet)
            if known.part == part and skeleton.heights[known.image] == height
        }
        writes = {}
        for move in sorted(move for move in moves if move[2] in images):
            before, letter, image = meaning[move[0]], move[1], images[move[2]].image
            if isinstance(before, _ImageSet):
                moved = skeleton.moves[before.image][letter]
            else:
                moved = skeleton.singles[places.get(self._rows[before][letter], len(places))]
            if moved != image:
                writes[move] = skeleton.tile_around(image, moved)
        tiles = {
            block: [self.block(phase, part, tile) for tile in skeleton.tiles[image]]
            for block, (phase, _, image) in images.items()
        }
        first = skeleton.tile_around(images[start].image, skeleton.singles[0]) if start in images else 0
        return Narrowing(tiles, writes, first)
