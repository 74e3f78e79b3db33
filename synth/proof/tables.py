"""Tables of numbers: their distinct rows, and the minimal form of a table of transitions.

The rest of the project has its own versions of these. The proof shares none, so that it can be read alone.
"""

from __future__ import annotations

from itertools import count

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio


class RowNumbering:
    """Numbers the distinct rows of tables from 0, in the order of their first appearance."""

    def __init__(self) -> None:
        self.keys: list[bytes] = []
        self._numbers: dict[bytes, int] = {}

    def __call__(self, table: NDArray) -> Indices:
        width = table.shape[1] * table.itemsize
        keys = np.ascontiguousarray(table).view(f"V{width}").ravel().tolist() if width else [b""] * len(table)
        fresh = [key for key in dict.fromkeys(keys) if key not in self._numbers]
        self._numbers.update(zip(fresh, count(len(self.keys))))
        self.keys += fresh
        return np.fromiter(map(self._numbers.__getitem__, keys), np.intp, len(keys))

    def table(self, dtype: type, first: int = 0, stop: int | None = None) -> NDArray:
        """Return the rows with these numbers. There must be at least one."""
        keys = self.keys[first:stop]
        return np.frombuffer(b"".join(keys), dtype).reshape(len(keys), -1)


def distinct(table: NDArray) -> tuple[Indices, Indices]:
    """Return where each distinct row first appears, and every row's number among them.

    >>> [part.tolist() for part in distinct(np.array([[7, 7], [2, 3], [7, 7]]))]
    [[0, 1], [0, 1, 0]]
    """
    numbering = RowNumbering()
    numbers = numbering(table)
    # The running maximum first reaches each number where that number first appears.
    return np.maximum.accumulate(numbers).searchsorted(np.arange(len(numbering.keys))), numbers


def ranked(keys: Indices, bound: int) -> tuple[Indices, Indices]:
    """Return the distinct keys, which lie below `bound`, in rising order, and every key's place among them.

    >>> [part.tolist() for part in ranked(np.array([7, 2, 7]), 8)]
    [[2, 7], [1, 0, 1]]
    """
    if bound > 8 * len(keys):
        return np.unique(keys, return_inverse=True)
    occurs, place = np.zeros(bound, bool), np.empty(bound, np.intp)
    occurs[keys] = True
    found = occurs.nonzero()[0]
    place[found] = np.arange(len(found))
    return found, place.take(keys)


def minimal(delta: Indices, emits: NDArray) -> tuple[Indices, NDArray]:
    """Merge the states that emit alike on every word, by Moore's refinement. State 0 stays state 0.

    >>> [part.tolist() for part in minimal(np.array([[1], [2], [1]]), np.array([[5], [6], [6]]))]
    [[[1], [1]], [[5], [6]]]
    """
    members, blocks = equivalent(delta, emits)
    return blocks[delta[members]], emits[members]


def equivalent(delta: Indices, emits: NDArray) -> tuple[Indices, Indices]:
    """Return a member of each block of states that emit alike on every word, and every state's block."""
    shown = RowNumbering()(emits)
    members, blocks = distinct(_fingerprints(delta, shown)[:, None])
    # Fingerprints may collide, so merge only once the blocks are seen to be stable.
    behaviour = np.column_stack([shown, blocks[delta]])
    if (behaviour != behaviour[members][blocks]).any():
        return np.arange(len(delta)), np.arange(len(delta))
    return members, blocks


def _fingerprints(delta: Indices, shown: Indices) -> NDArray[np.uint64]:
    """Hash what each state shows on ever longer words, until that parts no more states."""
    prints, parts = shown.astype(np.uint64), int(shown.max()) + 1
    powers, letters = delta, np.arange(delta.shape[1])
    factors = np.arange(1, 2 * len(letters) + 1, dtype=np.uint64) * _MIXER
    factors ^= factors >> 29
    factors *= _MIXER
    factors |= 1
    while parts < len(delta):
        # Equivalent states stay equivalent under a², a⁴, …, and these split a counter in log time.
        powers = powers[powers, letters]
        mixed = (prints + 1) * _MIXER
        mixed ^= mixed >> 32
        prints = mixed + mixed[delta] @ factors[::2] + mixed[powers] @ factors[1::2]
        ordered = np.sort(prints)
        before, parts = parts, 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
        if parts <= before:
            break
    return prints
