"""What the floors of a holonomy tower know about the state, before its codes are merged.

A *block* is a set of states that the floors so far have narrowed the state down to. A block below
`machine.states` is that state alone, and the others stand for the image sets of the tower's parts.
"""

from __future__ import annotations

from itertools import accumulate

from synth.base.limits import Limits
from synth.cascade.towers.form import HOLD
from synth.cascade.towers.holonomy import skeleton_of
from synth.language.transducer import Transducer


class Narrowing:
    """The holonomy decomposition of a machine, one part of its states after another."""

    def __init__(self, machine: Transducer, parts: list[list[int]], limits: Limits) -> None:
        self._machine, self._parts = machine, parts
        self._places = [{state: place for place, state in enumerate(states)} for states in parts]
        self._skeletons = [skeleton_of(machine, states, states is parts[-1], limits) for states in parts]
        self._first = list(accumulate((len(x.heights) for x in self._skeletons), initial=machine.states))
        self._floors = [
            (part, height)
            for part, skeleton in enumerate(self._skeletons)
            for height in range(skeleton.heights[0], 0, -1)
        ]
        self.floors = len(self._floors)
        self.blocks = self._first[-1]
        self.whole = self._block(0, 0)  # the block of all states

    def tiles(self, floor: int, block: int) -> list[int]:
        """Return the blocks that a floor narrows this one to. One that it passes on is its own only tile."""
        if (image := self._image(floor, block)) is None:
            return [block]
        part, _ = self._floors[floor]
        return [self._block(part, tile) for tile in self._skeletons[part].tiles[image]]

    def start(self, floor: int, block: int) -> int:
        """Return the place of the tile that a floor holds before the first letter."""
        if (image := self._image(floor, block)) is None:
            return 0
        skeleton = self._skeletons[self._floors[floor][0]]
        return skeleton.tile_around(image, skeleton.singles[0])

    def write(self, floor: int, before: int, letter: int, after: int) -> int:
        """Return the place of a floor's tile once a letter has led from block to block, or `HOLD`."""
        if (image := self._image(floor, after)) is None:
            return 0
        part, _ = self._floors[floor]
        skeleton, places = self._skeletons[part], self._places[part]
        if before < self._machine.states:
            moved = skeleton.singles[places.get(self._machine.rows[before][letter], len(places))]
        else:
            moved = skeleton.moves[before - self._first[part]][letter]
        return HOLD if moved == image else skeleton.tile_around(image, moved)

    def _image(self, floor: int, block: int) -> int | None:
        """Return the image set that a block stands for, if it is one that this floor narrows."""
        part, height = self._floors[floor]
        image, heights = block - self._first[part], self._skeletons[part].heights
        return image if 0 <= image < len(heights) and heights[image] == height else None

    def _block(self, part: int, image: int) -> int:
        while not self._skeletons[part].heights[image]:
            (place,) = self._skeletons[part].states(image)
            if place < len(self._parts[part]):
                return self._parts[part][place]
            part, image = part + 1, 0  # the run is past this part, and may be in any later state
        return self._first[part] + image
