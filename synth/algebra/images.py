"""The images of the state set under all words, and the search among them for a permutation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import gcd, lcm

import numpy as np
from numpy.typing import NDArray

from synth.base.graphs import members, shortest_path, strong_components, trace_back
from synth.base.progress import advance

_BATCH_CELLS = 2**20
_SHORT_MASK = 64  # up to this many bits, a Python loop is faster than NumPy


@dataclass(frozen=True)
class ImageSets:
    """Sets of states as bit masks, breadth first from `sets[0]`, the set of all states.

    `moves[i][letter]` is the index of the image of `sets[i]` under the letter.
    """

    sets: list[int]
    moves: list[list[int]]

    @property
    def complete(self) -> bool:
        """Whether every set has its moves. They do not if `orbit` stopped early."""
        return len(self.moves) == len(self.sets)


def set_bits(mask: int) -> list[int]:
    """Return the places of the 1s in a bit mask, lowest first.

    >>> set_bits(0b1101)
    [0, 2, 3]
    """
    if mask.bit_length() > _SHORT_MASK:
        return np.flatnonzero(np.frombuffer(bin(mask)[:1:-1].encode(), dtype=np.uint8) == ord("1")).tolist()
    return [place for place in range(mask.bit_length()) if mask >> place & 1]


def orbit(table: NDArray[np.int32], most: int, starts: int | None = None) -> ImageSets:
    """Return the images of all states, or of the first `starts`, in a table where -1 drops a state.

    Stops soon after `most` sets. Takes O(sets · states · letters).

    >>> orbit(np.array([[1, 0], [1, 0]], dtype=np.int32), 100)
    ImageSets(sets=[3, 2, 1], moves=[[1, 2], [1, 2], [1, 2]])
    """
    states, letters = table.shape
    found = [np.packbits(np.arange(states) < (starts or states), bitorder="little").tobytes()]
    # The keys are bytes because Python hashes the masks of intervals to very few values.
    index = {found[0]: 0}
    moves: list[list[int]] = []
    images_of = _image_taker(table)
    batch = max(1, _BATCH_CELLS // (states * max(letters, 1)))
    while len(moves) < len(found) <= most:
        advance(f"{len(found):,} image sets found")
        for images in images_of(found[len(moves) : len(moves) + batch]):
            for image in images:
                if image not in index:
                    index[image] = len(found)
                    found.append(image)
            moves.append([index[image] for image in images])
    return ImageSets([int.from_bytes(image, "little") for image in found], moves)


def _image_taker(table: NDArray[np.int32]) -> Callable[[Sequence[bytes]], list[list[bytes]]]:
    """Return a function that gives the image of each packed set under each letter."""
    states, letters = table.shape
    # Gathering is several times as fast as scattering, so each state of an image is read from one of
    # its sources, and only the other sources are scattered. The place `states` is in no set.
    source, letter = np.nonzero(table >= 0)
    cell = letter * states + table[source, letter]
    gathered = np.full(letters * states, states)
    gathered[cell] = source
    others = gathered[cell] != source
    source, cell = source[others], cell[others]

    def images_of(sets: Sequence[bytes]) -> list[list[bytes]]:
        packed = np.frombuffer(b"".join(sets), dtype=np.uint8).reshape(len(sets), -1)
        inside = np.unpackbits(packed, axis=1, count=states + 1, bitorder="little").view(bool)
        reached = inside.take(gathered, axis=1)
        which, other = np.divmod(np.flatnonzero(inside.take(source, axis=1)), max(len(source), 1))
        reached[which, cell[other]] = True
        images = np.packbits(reached.reshape(len(sets), letters, states), axis=2, bitorder="little")
        return images.view(f"V{packed.shape[1]}")[:, :, 0].tolist()

    return images_of


class Holonomy:
    """How words permute the image sets of a table.

    Sets that words map onto each other form a strong component, whose first set is its *root*. The words that
    lead from the root back to it permute the root's states. That group is the same for all of its sets.
    """

    def __init__(self, table: NDArray[np.int32], images: ImageSets) -> None:
        self._columns, self._sets = np.ascontiguousarray(table.T), images.sets
        self._moves = images.moves + [[]] * (len(images.sets) - len(images.moves))
        self.complete, self.set_count = images.complete, len(images.sets)
        self._strong_component = strong_components(self._moves)
        self.roots = sorted(group[0] for group in members(self._strong_component))

    def permuting_word(self) -> tuple[int, ...] | None:
        """Return a word that maps a set onto itself and moves a state of it.

        If the sets are complete, None means that the table is aperiodic (Definition 21): a word with a
        cycle permutes the image of its own idempotent power.
        """
        for root in self.roots:
            came: dict[int, tuple[int, int]] = {}
            for node, letter, carried, known, _ in self._closing_edges(root, came):
                if carried.tobytes() == known.tobytes():
                    continue
                target = self._moves[node][letter]
                back = shortest_path(self._moves, target, root)
                for step in back:
                    carried = self._columns[step][carried]
                # The way back is one to one, so it undoes at most one of the two paths to the target.
                if (carried != self._states(root)).any():
                    return (*trace_back(came, root, node), letter, *back)
                return trace_back(came, root, target) + back
        return None

    def generators(self, root: int) -> Iterator[NDArray[np.int32]]:
        """Yield maps that generate a root's group (Schreier's lemma). They fix all other states."""
        for _, _, carried, known, _ in self._closing_edges(root, {}):
            if carried.tobytes() != known.tobytes():
                yield self._permutation(root, carried, known)

    def least_period(self) -> int | None:
        """Return the least N such that words whose length N divides permute no set, or None if no N does.

        There is an N exactly if the length of a word decides how it permutes a set. Euclid's algorithm on
        the lengths of a root's loops then leaves one permutation, of which every loop is a power, and on
        the way it meets no other permutation of length 0.
        """
        least, identity = 1, np.arange(self._columns.shape[1], dtype=np.int32)
        for root in self.roots:
            if next(self.generators(root), None) is None:
                continue
            turn, step, seen = identity, 0, set()
            for _, _, carried, known, length in self._closing_edges(root, {}):
                other = self._permutation(root, carried, known)
                if (key := (other.tobytes(), length)) in seen:
                    continue
                seen.add(key)
                while length:
                    rest = turn[_power(np.argsort(other), step // length)]
                    turn, step, other, length = other, length, rest, step % length
                if (other != identity).any():
                    return None
            # The multiples of both N and `step` must be multiples of `step` times the order of `turn`.
            order = order_of(turn)
            least = lcm(least, order * gcd(step, order ** step.bit_length()))
        return least

    def _permutation(self, root: int, carried: NDArray, known: NDArray) -> NDArray[np.int32]:
        """Return the map that takes the root's states to `carried`, and then `known` back to them."""
        states = self._states(root)
        undo, permutation = np.tile(np.arange(self._columns.shape[1], dtype=np.int32), (2, 1))
        undo[known] = states
        permutation[states] = undo[carried]
        return permutation

    def _states(self, index: int) -> NDArray[np.int32]:
        return np.array(set_bits(self._sets[index]), dtype=np.int32)

    def _closing_edges(
        self, root: int, came: dict[int, tuple[int, int]]
    ) -> Iterator[tuple[int, int, NDArray[np.int32], NDArray[np.int32], int]]:
        """Yield the edges that close a loop in a root's strong component, if the root has several states.

        A breadth-first tree, kept in `came`, maps the root's states onto each set in some order. An edge
        outside the tree gives a second order, by a path that may be longer. Yields the edge's set and letter,
        that order, the tree's order, and the difference in length.
        """
        moves, scc = self._moves, self._strong_component
        if self._sets[root].bit_count() < 2 or all(scc[to] != scc[root] for to in moves[root]):
            return
        order, depth = {root: self._states(root)}, {root: 0}
        queue = [root]
        for node in queue:
            for letter, target in enumerate(moves[node]):
                if scc[target] != scc[root]:
                    continue
                carried = self._columns[letter].take(order[node])
                if target in order:
                    yield node, letter, carried, order[target], depth[node] + 1 - depth[target]
                else:
                    order[target], depth[target], came[target] = carried, depth[node] + 1, (node, letter)
                    queue.append(target)


def order_of(permutation: NDArray) -> int:
    """Return the least power of a permutation that is the identity."""
    return lcm(*map(len, members(strong_components(permutation[:, None].tolist()))))


def _power(permutation: NDArray, exponent: int) -> NDArray:
    result = np.arange(len(permutation))
    for bit in f"{exponent:b}":
        result = permutation[result[result]] if bit == "1" else result[result]
    return result
