"""Star-free languages as a cascade of U3 (Corollary 47), by the holonomy decomposition.

A *block* is an image of the state set under some word, or a single state; here it is a bit mask. Its
*tiles* are the largest blocks strictly inside it. Each floor narrows the block that holds the state
down to one of its tiles, until one state is left.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from synth.algebra.graphs import strong_components
from synth.algebra.images import image_sets
from synth.cascade.names import state_set, token_name
from synth.cascade.tower import HOLD, Label, Tower, TowerBuilder
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.dfa import Dfa
from synth.limits import Limits


class _Step(NamedTuple):
    """The blocks, by number, that hold the state before and after a token."""

    before: int
    token: int
    after: int


def _members(mask: int) -> list[int]:
    return [state for state, digit in enumerate(reversed(bin(mask))) if digit == "1"]


class _Skeleton:
    """The blocks, largest first, with their moves, tiles and heights."""

    def __init__(self, dfa: Dfa, limits: Limits) -> None:
        images = image_sets(dfa, limits)
        moves = {1 << state: [1 << target for target in row] for state, row in enumerate(dfa.rows)}
        moves |= {
            mask: [images.sets[i] for i in row] for mask, row in zip(images.sets, images.moves, strict=True)
        }
        self.masks = sorted(moves, key=lambda mask: (-mask.bit_count(), mask))
        numbers = {mask: number for number, mask in enumerate(self.masks)}
        self.moves = [[numbers[image] for image in moves[mask]] for mask in self.masks]
        self.tiles: list[list[int]] = [[] for _ in self.masks]
        self.heights = [0] * len(self.masks)
        self._holding = [0] * dfa.states  # for each state, the blocks that hold it, as bits
        for number, mask in enumerate(self.masks):
            for state in _members(mask):
                self._holding[state] |= 1 << number
        self._inside = lru_cache(maxsize=4096)(self._blocks_inside)

        classes: dict[int, list[int]] = {}
        for block, component in enumerate(strong_components(self.moves)):
            if self.masks[block].bit_count() > 1:
                classes.setdefault(component, []).append(block)
        tiles = 0
        for component in sorted(classes, key=lambda c: (self.masks[classes[c][0]].bit_count(), -c)):
            tiles += len(classes[component]) * self._add_class(classes[component])
            limits.require("table_rows", tiles, "the cascade")

    def _blocks_inside(self, block: int) -> int:
        outside = 0
        for state in _members(self.masks[0] ^ self.masks[block]):
            outside |= self._holding[state]
        return ((1 << len(self.masks)) - 1) ^ outside

    def _add_class(self, blocks: list[int]) -> int:
        """Fill in blocks that words map onto each other, and return how many tiles each has."""
        first, unnumbered = blocks[0], set(blocks[1:])
        rest = self._inside(first) ^ (1 << first)
        while rest:
            self.tiles[first].append((rest & -rest).bit_length() - 1)
            rest &= ~self._inside(self.tiles[first][-1])
        # No word permutes a block, so every route round the class numbers the tiles alike.
        queue = [first]
        for block in queue:
            for letter, image in enumerate(self.moves[block]):
                if image in unnumbered:
                    unnumbered.remove(image)
                    self.tiles[image] = [self.moves[tile][letter] for tile in self.tiles[block]]
                    queue.append(image)
        lower = [*self.tiles[first], *(image for block in blocks for image in self.moves[block])]
        height = 1 + max(self.heights[block] for block in lower)
        for block in blocks:
            self.heights[block] = height
        return len(self.tiles[first])

    def tile_around(self, block: int, part: int) -> int:
        """Return the place, among the block's tiles, of the first that contains the mask `part`."""
        return next(place for place, tile in enumerate(self.tiles[block]) if not part & ~self.masks[tile])

    def show(self, block: int) -> str:
        return state_set(_members(self.masks[block]))


def holonomy_tower(dfa: Dfa, limits: Limits) -> Tower:
    """Return a tower of flip-flops for an aperiodic DFA, with a floor for each height."""
    skeleton = _Skeleton(dfa, limits)
    builder = TowerBuilder(dfa.alphabet, limits)
    builder.restate(lambda token: _Step(0, token, 0))
    for height in range(skeleton.heights[0], 0, -1):
        _add_floor(builder, dfa, skeleton, height)

    def verdict(step: _Step) -> bool | None:
        return (
            bool(dfa.accepting[skeleton.masks[step.before].bit_length() - 1]) if step.token == EOS else None
        )

    return builder.finish(verdict, "holonomy")


def _add_floor(builder: TowerBuilder, dfa: Dfa, skeleton: _Skeleton, height: int) -> None:
    """Blocks of this height are narrowed to a tile; lower ones pass through."""
    heights, tiles = skeleton.heights, skeleton.tiles
    blocks = sorted({block for step in builder.facts for block in (step.before, step.after)})
    blocks = [block for block in blocks if heights[block] == height]
    if not blocks:
        return
    width = max(len(tiles[block]) for block in blocks)
    # Code 0 must name the tile that holds the start state, so two places swap in every block.
    start = next(step.before for step in builder.facts if step.token == BOS)
    places = list(range(width))
    if heights[start] == height:
        initial = skeleton.tile_around(start, 1)
        places[0], places[initial] = initial, 0

    @cache
    def written(step: _Step) -> int:
        if step.token < FIRST_LETTER or heights[step.after] < height:
            return HOLD
        image = skeleton.moves[step.before][step.token - FIRST_LETTER]
        return (
            HOLD if image == step.after else places[skeleton.tile_around(step.after, skeleton.masks[image])]
        )

    def narrowed(block: int, code: int) -> int | None:
        if heights[block] < height:
            return block
        return tiles[block][places[code]] if places[code] < len(tiles[block]) else None

    def read(step: _Step) -> Iterator[tuple[int, _Step]]:
        write = written(step)
        for code in range(1 if step.token == BOS else width):
            before, after = (
                narrowed(step.before, code),
                narrowed(step.after, code if write == HOLD else write),
            )
            if before is not None and after is not None:
                yield code, _Step(before, step.token, after)

    def describe_code(code: int) -> str:
        block = next(block for block in blocks if narrowed(block, code) is not None)
        tile = skeleton.show(tiles[block][places[code]])
        others = f", or the like tile of another block of height {height}" if len(blocks) > 1 else ""
        return f"the tile {tile} of {skeleton.show(block)} holds the state{others}"

    builder.add(
        "U3",
        f"the tile at height {height}",
        [Label(describe_code, code) for code in range(width)],
        lambda step: (written(step), step),
        read,
        lambda step: f"{token_name(dfa.alphabet, step.token)} in {skeleton.show(step.before)}",
    )
