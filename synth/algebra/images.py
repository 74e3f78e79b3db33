"""The images of the state set under all words, and the search among them for a permutation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from synth.algebra.graphs import members, shortest_path, strong_components, trace_back
from synth.language.dfa import Dfa
from synth.limits import DEFAULT_LIMITS, Limits

_BATCH_CELLS = 2**20


@dataclass(frozen=True)
class ImageSets:
    """Sets of states as bit masks, breadth first from `sets[0]`, the set of all states.

    `moves[i][letter]` is the index of the image of `sets[i]` under the letter.
    """

    sets: list[int]
    moves: list[list[int]]

    @property
    def complete(self) -> bool:
        """Whether every set has its moves. Only `orbit` returns sets that do not."""
        return len(self.moves) == len(self.sets)


def image_sets(dfa: Dfa, limits: Limits = DEFAULT_LIMITS) -> ImageSets:
    """Return the images of the state set under all words, the empty word included.

    Raises `LimitError` past the limit on image sets. Takes O(sets · states · letters).

    >>> from synth.language.alphabet import Alphabet
    >>> image_sets(Dfa(Alphabet.of("ab"), [[1, 0], [1, 0]], [False, True]))
    ImageSets(sets=[3, 2, 1], moves=[[1, 2], [1, 2], [1, 2]])
    """
    images = orbit(dfa.delta, limits.image_sets)
    limits.require("image_sets", len(images.sets), "this language")
    return images


def orbit(table: NDArray[np.int32], most: int) -> ImageSets:
    """Return the image sets of a table in which -1 drops a state. Stops soon after `most` sets."""
    states, letters = table.shape
    found = [np.packbits(np.ones(states, dtype=bool), bitorder="little").tobytes()]
    # The keys are bytes because Python hashes the masks of intervals to very few values.
    index = {found[0]: 0}
    moves: list[list[int]] = []
    batch = max(1, _BATCH_CELLS // (states * max(letters, 1)))
    while len(moves) < len(found) <= most:
        for images in _images_of(found[len(moves) : len(moves) + batch], table):
            for image in images:
                if image not in index:
                    index[image] = len(found)
                    found.append(image)
            moves.append([index[image] for image in images])
    return ImageSets([int.from_bytes(image, "little") for image in found], moves)


def _images_of(sets: Sequence[bytes], table: NDArray[np.int32]) -> list[list[bytes]]:
    """Return the image of each packed set under each letter."""
    states, letters = table.shape
    packed = np.frombuffer(b"".join(sets), dtype=np.uint8).reshape(len(sets), -1)
    inside = np.unpackbits(packed, axis=1, count=states, bitorder="little").view(bool)
    which, state = np.divmod(np.flatnonzero(inside), states)
    # Each row has a spare first cell, where the dropped states land.
    reached = np.zeros((letters, len(sets) * (states + 1)), dtype=bool)
    offset = which * (states + 1) + 1
    for letter in range(letters):
        reached[letter][offset + table[:, letter].take(state)] = True
    images = np.packbits(reached.reshape(letters, len(sets), states + 1)[:, :, 1:], axis=2, bitorder="little")
    return np.ascontiguousarray(images).view(f"V{packed.shape[1]}")[:, :, 0].T.tolist()


def permuting_word(table: NDArray[np.int32], images: ImageSets) -> tuple[int, ...] | None:
    """Return a word that maps one of the table's image sets onto itself and moves a state of it.

    If the sets are complete, None means that the table is aperiodic (Definition 21): a word with a
    cycle permutes the image of its own idempotent power.
    """
    moves = images.moves + [[]] * (len(images.sets) - len(images.moves))
    component = strong_components(moves)
    for root, *_ in sorted(members(component)):
        returns = any(component[target] == component[root] for target in moves[root])
        if returns and images.sets[root].bit_count() > 1:
            word = _permutation_at(root, _states_in(images.sets[root], len(table)), table, moves, component)
            if word is not None:
                return word
    return None


def _states_in(mask: int, states: int) -> NDArray[np.intp]:
    packed = np.frombuffer(mask.to_bytes((states + 7) // 8, "little"), dtype=np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


def _permutation_at(
    root: int,
    states: NDArray[np.intp],
    table: NDArray[np.int32],
    moves: list[list[int]],
    component: list[int],
) -> tuple[int, ...] | None:
    """Carry one order of the root's states round its component, until two paths disagree on it."""
    columns = table.T
    order = {root: states.astype(np.int32)}
    came: dict[int, tuple[int, int]] = {}
    queue = [root]
    for node in queue:
        for letter, target in enumerate(moves[node]):
            if component[target] != component[root]:
                continue
            carried = columns[letter][order[node]]
            if target not in order:
                order[target], came[target] = carried, (node, letter)
                queue.append(target)
            elif carried.tobytes() != order[target].tobytes():
                # The way back is one to one, so it undoes at most one of the two paths.
                back = shortest_path(moves, target, root)
                for step in back:
                    carried = columns[step][carried]
                if (carried != states).any():
                    return (*trace_back(came, root, node), letter, *back)
                return trace_back(came, root, target) + back
    return None
