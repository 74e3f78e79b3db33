"""Many words at once, as a forest of positions in which a shared prefix is evaluated only once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Indices = NDArray[np.intp]
ORIGIN = -1  # the parent of a position that follows nothing, or follows an earlier part of its word


class Bundle(NamedTuple):
    """A block of `lanes` paths of `length` positions each, which are summed side by side.

    Its positions are numbered from `first`: the first position of every lane, then the second, and so on.
    """

    first: int
    length: int
    lanes: int

    @property
    def positions(self) -> slice:
        return slice(self.first, self.first + self.length * self.lanes)


class Forest:
    """Positions, each with a token and the position before it. Causal masking hides all other branches.

    >>> forest = Forest()
    >>> root = forest.grow([ORIGIN], [[0]])[0]
    >>> forest.grow(root.repeat(2), [[2, 3], [2, 2]]).tolist()
    [[1, 2], [3, 4]]
    >>> forest.parents().tolist(), forest.path(4)
    ([-1, 0, 0, 1, 2], [0, 3, 2])
    >>> forest.depths().tolist()
    [0, 1, 1, 2, 2]
    """

    def __init__(self) -> None:
        self.bundles: list[Bundle] = []
        self.size = 0
        self._tokens: list[Indices] = [np.zeros(0, dtype=np.intp)]
        self._parents: list[Indices] = [np.zeros(0, dtype=np.intp)]

    def grow(self, parents: ArrayLike, tokens: ArrayLike) -> Indices:
        """Add a path after each parent. `tokens` is steps × parents, as are the positions returned."""
        table = np.asarray(tokens, dtype=np.intp)
        positions = np.arange(self.size, self.size + table.size).reshape(table.shape)
        if table.size:
            (length, lanes), first, roots = table.shape, self.size, np.asarray(parents, dtype=np.intp)
            # Each bundle costs a call in every sum, so a path that goes on from the last one joins it.
            if lanes == 1 and first and self.bundles[-1].lanes == 1 and roots[0] == first - 1:
                first = self.bundles.pop().first
            self.bundles.append(Bundle(first, self.size - first + length, lanes))
            self._tokens.append(table.ravel())
            self._parents += [roots, positions[:-1].ravel()]
            self.size += table.size
        return positions

    def tokens(self) -> Indices:
        """Return each position's token."""
        return np.concatenate(self._tokens)

    def parents(self) -> Indices:
        """Return the position before each position."""
        return np.concatenate(self._parents)

    def depths(self) -> Indices:
        """Return how many positions come before each on its path."""
        depths, parents = np.full(self.size + 1, -1), self.parents()  # `ORIGIN` finds the last entry
        steps = np.arange(1, self.size + 1)[:, np.newaxis]
        for first, length, lanes in self.bundles:
            block = depths[first : first + length * lanes].reshape(length, lanes)
            np.add(depths.take(parents[first : first + lanes]), steps[:length], out=block)
        return depths[:-1]

    def path(self, position: int) -> list[int]:
        """Return the tokens from the origin to a position."""
        tokens, parents, found = self.tokens(), self.parents(), []
        while position != ORIGIN:
            found.append(int(tokens[position]))
            position = int(parents[position])
        return found[::-1]
