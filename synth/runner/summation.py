"""Running sums, rounded after every addition, in each order of evaluation (assumption E).

Terms lie along axis 0, and NumPy rounds to their type. Entry t of a result sums the terms 0 to t.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError

LEFT_TO_RIGHT = "left-to-right"
ORDERS = (LEFT_TO_RIGHT, "right-to-left", "pairwise", "wide")
_SHORT = 12  # up to this many terms, a pass for each is faster than a pass for each sum


def require_order(order: str) -> None:
    """Raise `InputError` unless `order` is one of `ORDERS`."""
    if order not in ORDERS:
        raise InputError(f"order must be one of {', '.join(ORDERS)}, not {order!r}")


def left_to_right(terms: NDArray, start: NDArray) -> None:
    """Replace the terms by ((start + t₀) + t₁) + …"""
    if len(terms) <= _SHORT:
        for t in range(len(terms)):
            term = terms[t]
            start = np.add(term, start, out=term)
    else:
        terms[0] += start
        np.add.accumulate(terms, axis=0, out=terms)


def while_rising(terms: NDArray, start: NDArray) -> None:
    """As `left_to_right` for terms that are not negative, but skip each step that would give NaN."""
    for t in range(len(terms)):
        start = terms[t] = np.fmax(start, start + terms[t])


def right_to_left(terms: NDArray, start: NDArray) -> None:
    """Replace the terms by t₀ + (t₁ + (… + tₜ)). `start` must be 0. Takes quadratic time in general."""
    columns = terms.reshape(len(terms), -1)
    nonzero = columns != 0
    first = columns[nonzero.argmax(axis=0), np.arange(columns.shape[1])]
    # A sum whose nonzero terms are all equal, such as a latch's, reads the same from both ends.
    mixed = (nonzero & (columns != first)).any(axis=0)
    slow = np.ascontiguousarray(columns[:, mixed].T)
    sums = np.zeros_like(slow)
    for t in np.flatnonzero(nonzero[:, mixed].any(axis=1))[::-1]:
        sums[:, t:] += slow[:, t, np.newaxis]
    left_to_right(terms, start)
    columns[:, mixed] = sums.T


def pairwise(terms: NDArray, start: NDArray) -> None:
    """Replace the terms by sums of neighbours, then of their neighbours, and so on. `start` must be 0.

    >>> terms = np.array([2048, 0, 1, 1], dtype=np.float16)
    >>> pairwise(terms, np.float16(0))
    >>> terms.tolist()
    [2048.0, 2048.0, 2048.0, 2050.0]
    """
    counts, level, height = np.arange(1, len(terms) + 1), terms.copy(), 0
    terms[...] = start
    # Each binary digit of a count stands for one full subtree; the small ones, on the right, add up first.
    while len(level):
        has = np.flatnonzero(counts >> height & 1)
        terms[has] += level[(counts[has] >> height) - 1]
        level, height = level[0:-1:2] + level[1::2], height + 1
