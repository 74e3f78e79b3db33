"""Rows stored once each. A compiled model's residual stream repeats few rows over many positions."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.runner.forest import Indices

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, for multiplicative hashing
_FEW = 128  # up to this many rows, a dictionary is faster than NumPy's fixed costs


class Rows(NamedTuple):
    """The array `table[ids]` in dictionary encoding: its distinct rows, and which one each position has."""

    table: NDArray
    ids: Indices


def distinct_keys(keys: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    """Return the index of one occurrence of each distinct key, and for each key which of those it equals.

    This is `np.unique` by hashing, in linear time and with no order.

    >>> keys = np.array([7, 3, 7, 7], dtype=np.uint64)
    >>> copies, ids = distinct_keys(keys)
    >>> len(copies), keys[copies][ids].tolist()
    (2, [7, 3, 7, 7])
    """
    bits = len(keys).bit_length() + 1
    buckets, shift = np.empty(1 << bits, dtype=np.intp), np.uint64(64 - bits)

    def winners(hashes: NDArray[np.uint64], places: Indices) -> Indices:
        bucket = (hashes >> shift).view(np.intp)
        buckets[bucket] = places
        return buckets.take(bucket)

    # One key wins each bucket and settles all its copies; the losers are hashed again.
    everywhere, hashes = np.arange(len(keys)), keys * _GOLDEN
    copy = winners(hashes, everywhere)
    waiting = (keys.take(copy) != keys).nonzero()[0]
    while len(waiting):
        hashes[waiting] *= _GOLDEN
        copy[waiting] = winners(hashes[waiting], waiting)
        waiting = waiting[keys[copy[waiting]] != keys[waiting]]
    copies = (copy == everywhere).nonzero()[0]
    buckets[copies] = everywhere[: len(copies)]
    return copies, buckets.take(copy)


def distinct_pairs(left: Rows, right: Rows) -> tuple[Indices, Indices, Indices]:
    """Return the distinct pairs of a left and a right row, as two lists of ids, and each position's pair."""
    width = len(right.table)
    keys, size = left.ids * width + right.ids, len(left.table) * width
    if size > 8 * len(keys):
        copies, ids = distinct_keys(keys.view(np.uint64))
        return left.ids[copies], right.ids[copies], ids
    occurs, number = np.zeros(size, dtype=bool), np.empty(size, dtype=np.intp)
    occurs[keys] = True
    pairs = occurs.nonzero()[0]
    number[pairs] = np.arange(len(pairs))
    lefts = pairs // width  # several times as fast as `divmod`
    return lefts, pairs - lefts * width, number.take(keys)


def distinct_rows(table: NDArray) -> Rows:
    """Return a two-dimensional array as its distinct rows. Rows are merged only if all their bits agree."""
    if 0 < len(table) <= _FEW and table.size:
        return _few_distinct_rows(table)
    words = _as_words(table)
    if words.shape[1] == 1:
        copies, ids = distinct_keys(words[:, 0])
    else:
        copies, ids = distinct_keys(_hashes(words))
        if not np.array_equal(words[copies].take(ids, axis=0), words):
            _, copies, ids = np.unique(words, axis=0, return_index=True, return_inverse=True)
    return Rows(table.take(copies, axis=0), ids.ravel())


def _few_distinct_rows(table: NDArray) -> Rows:
    rows = np.frombuffer(table.tobytes(), f"V{table.nbytes // len(table)}").tolist()
    numbers: dict[bytes, int] = {}
    ids = np.array([numbers.setdefault(row, len(numbers)) for row in rows], np.intp)
    return Rows(np.frombuffer(b"".join(numbers), table.dtype).reshape(len(numbers), -1), ids)


def _as_words(table: NDArray) -> NDArray[np.uint64]:
    """Return each row's bits as 64-bit integers, padded with zeros."""
    width = table.shape[1]
    if (size := width * table.itemsize) in (1, 2, 4):
        return np.ascontiguousarray(table).view(f"u{size}").astype(np.uint64)
    if width == 0 or size % 8:
        per_word = 8 // table.itemsize
        padded = np.zeros((len(table), (width // per_word + 1) * per_word), dtype=table.dtype)
        padded[:, :width] = table
        table = padded
    return np.ascontiguousarray(table).view(np.uint64)


def _hashes(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    # Floats differ mostly in their high bits, which a product alone would push out.
    return (words ^ (words >> np.uint64(29))) @ _multipliers(words.shape[1])


@lru_cache(maxsize=64)
def _multipliers(count: int) -> NDArray[np.uint64]:
    mixed = np.arange(1, count + 1, dtype=np.uint64) * _GOLDEN
    return (mixed ^ (mixed >> np.uint64(31))) * _GOLDEN | np.uint64(1)
