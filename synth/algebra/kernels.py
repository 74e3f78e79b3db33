"""Compiled loops for large jobs. Importing this module loads numba, so import it only for those.

A map is a row padded with zeros to whole 64-bit words, in which it is hashed and compared. The hash
table holds element numbers plus one, is probed linearly, and is at most half full.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from synth.algebra.elements import generating_letters
from synth.language.transducer import Transducer

_FIRST_CAPACITY_BYTES = 2**23
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@cache
def jit(function: Callable[..., Any]) -> Any:
    """Return the function compiled by numba."""
    try:
        return numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:  # no folder for the cache can be written
        return numba.njit(nogil=True)(function)


def list_compiled(letters: NDArray, most: int) -> tuple[NDArray, NDArray, NDArray, bool]:
    """List the semigroup that the letters' maps generate, and return the fields of `Elements`."""
    (size, states), done = letters.shape, 0
    maps = _padded(letters)
    last_letter, suffix = np.arange(size, dtype=np.int32), np.full(size, -1, dtype=np.int32)
    first_child = np.zeros(1, dtype=np.int32)
    capacity = _FIRST_CAPACITY_BYTES // max(64, states * letters.itemsize) // 4
    while done < size <= most:
        # A round ends once the capacity is reached; its last element may add a child for each letter.
        capacity = min(4 * max(capacity, size), most + 1)
        rows = capacity + len(letters)
        maps, last_letter, suffix = (_grown(array[:size], rows) for array in (maps, last_letter, suffix))
        first_child = _grown(first_child[: done + 1], rows + 1)
        words = maps.view(np.uint64)
        table = _hash_table(words[:size], rows)
        done, size = _extend(
            letters, maps, words, table, last_letter, suffix, first_child, done, size, capacity
        )
    size = min(size, max(most + 1, len(letters)))
    maps.flags.writeable = False
    return maps[:size, :states], last_letter[:size], first_child[: done + 1], size <= most


def count_d_classes_compiled(dfa: Transducer, maps: NDArray, r_trivial: bool) -> int:
    """Return the number of D-classes, without storing a graph.

    R-classes are the strong components of the right Cayley graph. Letters act on them from the left, and the
    strong components of that action are the D-classes: only one element of each R-class is needed.
    """
    rows, elements = _padded(maps), np.arange(len(maps), dtype=np.int32)
    words = rows.view(np.uint64)
    table = _hash_table(words, len(rows))
    graph = (rows, words, table, dfa.states, np.array(generating_letters(dfa), np.int32))
    r_class, leaders = (
        (elements, elements) if r_trivial else _strong_components(*graph, elements, elements, False)
    )
    return len(_strong_components(*graph, leaders, r_class, True)[1])


def _padded(maps: NDArray) -> NDArray:
    per_word = 8 // maps.itemsize
    rows = np.zeros((len(maps), -(-maps.shape[1] // per_word) * per_word), dtype=maps.dtype)
    rows[:, : maps.shape[1]] = maps
    return rows


def _grown(array: NDArray, length: int) -> NDArray:
    larger = np.zeros((length, *array.shape[1:]), dtype=array.dtype)
    larger[: len(array)] = array
    return larger


def _hash_table(words: NDArray, capacity: int) -> NDArray:
    table = np.zeros(1 << (2 * capacity).bit_length(), dtype=np.int32)
    _insert_all(words, table)
    return table


@numba.njit(inline="always")
def _slot(words: NDArray, table: NDArray, wanted: NDArray, row: int) -> np.int64:
    """Return the slot that holds the map `wanted[row]`, or the empty one where it belongs."""
    width, mixed = words.shape[1], np.uint64(0)
    for at in range(width):
        # The words are mixed one by one and summed, so that no multiplication waits for the one before.
        word = wanted[row, at] + np.uint64(at) * _GOLDEN
        word = (word ^ word >> _HALF) * _GOLDEN
        mixed += (word ^ word >> _HALF) * _GOLDEN
    mixed ^= mixed >> _HALF
    slot = np.int64((mixed * _GOLDEN) >> _HALF) & (len(table) - 1)
    while table[slot]:
        held, at = table[slot] - 1, 0
        while at < width and words[held, at] == wanted[row, at]:
            at += 1
        if at == width:
            break
        slot = (slot + 1) & (len(table) - 1)
    return slot


@numba.njit(inline="always")
def _rank(maps: NDArray, row: int, seen: NDArray) -> int:
    """Return the size of a map's image. `seen` is scratch space, a cell for each state."""
    rank = 0
    for state in range(len(seen)):
        seen[state] = False
    for state in range(len(seen)):
        rank += not seen[maps[row, state]]
        seen[maps[row, state]] = True
    return rank


@jit
def _insert_all(words: NDArray, table: NDArray) -> None:
    for element in range(len(words)):
        table[_slot(words, table, words, element)] = element + 1


@jit
def _extend(
    letters: NDArray,
    maps: NDArray,
    words: NDArray,
    table: NDArray,
    last_letter: NDArray,
    suffix: NDArray,
    first_child: NDArray,
    done: int,
    size: int,
    capacity: int,
) -> tuple[int, int]:
    """Multiply the elements from `done` on by letters, and append the products that are new.

    Stops once there are `capacity` elements, and returns the new `done` and `size`.
    """
    is_sink = np.ones(letters.shape[1], np.bool_)
    for state in range(letters.shape[1]):
        for letter in range(len(letters)):
            is_sink[state] &= letters[letter, state] == state
    moving = np.empty(letters.shape[1], np.int32)
    while done < size < capacity:
        first_child[done + 1] = size
        # A product differs from this element only where that has not led to a sink: in a large DFA, seldom.
        count = 0
        for state in range(letters.shape[1]):
            moving[count] = state
            count += not is_sink[maps[done, state]]
        copied = -1
        for extension in range(first_child[suffix[done] + 1], first_child[suffix[done] + 2]):
            letter = last_letter[extension]
            if copied != size:
                copied = size
                for at in range(words.shape[1]):
                    words[size, at] = words[done, at]
            for at in range(count):
                maps[size, moving[at]] = letters[letter, maps[done, moving[at]]]
            slot = _slot(words, table, words, size)
            if not table[slot]:
                last_letter[size], suffix[size] = letter, extension
                size += 1
                table[slot] = size
        done += 1
    return done, size


@jit
def _strong_components(
    maps: NDArray,
    words: NDArray,
    table: NDArray,
    states: int,
    letters: NDArray,
    element_of: NDArray,
    node_of: NDArray,
    from_left: bool,
) -> tuple[NDArray, NDArray]:
    """Return each node's strong component under multiplication by letters, and an element of each.

    Tarjan's algorithm as in `graphs.strong_components`, with each edge computed when it is followed.
    """
    nodes = len(element_of)
    low, waiting = np.zeros(nodes, np.int32), np.empty(nodes, np.int32)
    path, leaders = np.empty((nodes, 3), np.int32), np.empty(nodes, np.int32)
    product = np.zeros((1, maps.shape[1]), maps.dtype)
    packed = product.view(np.uint64)
    seen, found = np.zeros(states, np.bool_), 0
    rank = np.array([_rank(maps, x, seen) for x in element_of], np.int32)
    for root in range(nodes):
        if low[root]:
            continue
        node, place, letter, depth, waits = root, 1, 0, 0, 1
        low[root], waiting[0] = 1, root
        while True:
            if letter < len(letters):
                x = element_of[node]
                first, second = (letters[letter], x) if from_left else (x, letters[letter])
                letter += 1
                moved = False
                for state in range(states):
                    product[0, state] = maps[second, maps[first, state]]
                    moved |= product[0, state] != maps[x, state]
                # Products never rise in rank, so an edge to a lower rank is on no cycle: skip its look-up.
                if not moved or _rank(product, 0, seen) < rank[node]:
                    continue
                target = node_of[table[_slot(words, table, packed, 0)] - 1]
                if not low[target]:
                    path[depth, 0], path[depth, 1], path[depth, 2] = node, place, letter
                    waiting[waits] = target
                    depth, waits = depth + 1, waits + 1
                    node, place, letter, low[target] = target, waits, 0, waits
                elif 0 < low[target] < low[node]:
                    low[node] = low[target]
                continue
            reached = low[node]
            if reached == place:
                low[waiting[place - 1 : waits]] = -1 - found
                leaders[found] = element_of[node]
                waits, found = place - 1, found + 1
            if not depth:
                break
            depth -= 1
            node, place, letter = path[depth, 0], path[depth, 1], path[depth, 2]
            low[node] = min(low[node], reached)
    return -1 - low, leaders[:found]
