"""The skeleton of an aperiodic automaton, on which the holonomy decomposition is built.

Its *image sets* are the images of the state set under all words, and the single states. The *tiles* of one
are the largest image sets strictly inside it. Image sets that words map onto each other form a class, and
their *height* is the longest chain of tiles and images that leads down from that class.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import chain
from operator import or_

import numpy as np
from numpy.typing import NDArray

from synth.algebra.images import orbit, set_bits
from synth.base.graphs import strong_components
from synth.base.limits import Limits


class Skeleton:
    """The image sets by number, largest first.

    They are the images of the `blocks`: the sets of states that are told apart already, by default just one.
    `roots` gives the number of each block.
    """

    def __init__(self, table: NDArray[np.int32], limits: Limits, blocks: Sequence[list[int]] = ()) -> None:
        moves = {1 << state: [1 << target for target in row] for state, row in enumerate(table.tolist())}
        blocks = blocks or [list(range(len(table)))]
        roots = [sum(1 << state for state in block) for block in blocks]
        for root, block in zip(roots, blocks, strict=True):
            if root not in moves:
                moves |= _images(table, block, limits)
                limits.require("image_sets", len(moves) - len(table), "the cascade")
        self._masks = sorted(moves, key=lambda mask: (-mask.bit_count(), mask))
        numbers = {mask: number for number, mask in enumerate(self._masks)}
        self.roots = [numbers[root] for root in roots]
        self.singles = [numbers[1 << state] for state in range(len(table))]
        self.moves = [[numbers[image] for image in moves[mask]] for mask in self._masks]
        self.tiles: list[list[int]] = [[] for _ in self._masks]
        self.heights = [0] * len(self._masks)
        self._holding = [0] * len(table)  # for each state, the image sets that hold it, as bits
        for number, mask in enumerate(self._masks):
            for state in set_bits(mask):
                self._holding[state] |= 1 << number
        self._inside = lru_cache(maxsize=4096)(self._images_inside)

        classes: dict[int, list[int]] = {}
        for image, number in enumerate(strong_components(self.moves)):
            if self._masks[image].bit_count() > 1:
                classes.setdefault(number, []).append(image)
        tiles = 0
        for number in sorted(classes, key=lambda c: (self._masks[classes[c][0]].bit_count(), -c)):
            tiles += len(classes[number]) * self._add_class(classes[number])
            limits.require("table_rows", tiles, "the cascade")

    @property
    def height(self) -> int:
        """The greatest height of a block, which is the number of floors of its tower."""
        return max(self.heights[root] for root in self.roots)

    @property
    def cells(self) -> int:
        """How many pairs of an image set and a code the tower's floors have. Each takes a row a token."""
        waiting: list[set[int]] = [set() for _ in range(self.height + 1)]  # the sets in use, by height
        for root in self.roots:
            waiting[self.heights[root]].add(root)
        cells = 0
        while len(waiting) > 1:
            in_use, narrowed = sum(map(len, waiting)), waiting.pop()
            cells += in_use * max((len(self.tiles[image]) for image in narrowed), default=0)
            for tile in chain.from_iterable(self.tiles[image] for image in narrowed):
                waiting[self.heights[tile]].add(tile)
        return cells

    def states(self, *images: int) -> list[int]:
        """Return the states in the union of some image sets."""
        return set_bits(reduce(or_, (self._masks[image] for image in images)))

    def tile_around(self, image: int, part: int) -> int:
        """Return the place of the first tile of `image` that contains the image set `part`."""
        masks = self._masks
        return next(place for place, tile in enumerate(self.tiles[image]) if not masks[part] & ~masks[tile])

    def _images_inside(self, image: int) -> int:
        outside = 0
        for state in set_bits((1 << len(self._holding)) - 1 ^ self._masks[image]):
            outside |= self._holding[state]
        return ((1 << len(self._masks)) - 1) ^ outside

    def _add_class(self, images: list[int]) -> int:
        """Find the tiles and the height of a class whose lower ones are done. Return how many tiles."""
        first, unnumbered = images[0], set(images[1:])
        rest = self._inside(first) ^ (1 << first)
        while rest:
            self.tiles[first].append((rest & -rest).bit_length() - 1)
            rest &= ~self._inside(self.tiles[first][-1])
        # No word permutes an image set, so every route round the class numbers the tiles alike.
        queue = [first]
        for image in queue:
            for letter, moved in enumerate(self.moves[image]):
                if moved in unnumbered:
                    unnumbered.remove(moved)
                    self.tiles[moved] = [self.moves[tile][letter] for tile in self.tiles[image]]
                    queue.append(moved)
        lower = [*self.tiles[first], *(moved for image in images for moved in self.moves[image])]
        height = 1 + max(self.heights[image] for image in lower)
        for image in images:
            self.heights[image] = height
        return len(self.tiles[first])


def _images(table: NDArray[np.int32], block: list[int], limits: Limits) -> dict[int, list[int]]:
    """Return the images of a block under all words, as bit masks, each with its image under each letter."""
    # An orbit starts from the first states of its table, so a copy of the block is put before the others.
    copies = len(block) if len(block) < len(table) else 0
    found = orbit(np.vstack([table[block[:copies]], table]) + copies, limits.image_sets, len(block))
    limits.require("image_sets", len(found.sets), "the cascade")
    masks = [sum(1 << state for state in block), *(mask >> copies for mask in found.sets[1:])]
    return {mask: [masks[image] for image in row] for mask, row in zip(masks, found.moves, strict=True)}
