"""Partition refinement, and with it the canonical minimal form of a deterministic machine."""

from __future__ import annotations

from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.language.alphabet import Alphabet, Letter

_MOORE_ROUNDS = 8


class MinimalTable(NamedTuple):
    """A minimal machine's transitions. `states` and `letters` give the old number of each new one."""

    alphabet: Alphabet
    delta: NDArray[np.int32]
    states: NDArray[np.intp]
    letters: list[int]


def minimal_table(
    alphabet: Alphabet, table: NDArray, classes: NDArray, start: int, outputs: NDArray | None = None
) -> MinimalTable:
    """Drop unreachable states, merge equivalent states and letters, and number the states breadth first.

    States of different `classes` stay apart, and so do letters with different `outputs` (states × letters).
    """
    table, reached = _breadth_first(table, start)
    block = _equivalent_states(table, classes[reached])
    _, members = np.unique(block, return_index=True)
    table, states = block[table[members]], reached[members]
    merged, letters = _merge_letters(
        alphabet, table if outputs is None else np.vstack([table, outputs[states]])
    )
    table, order = _breadth_first(table[:, letters], int(block[0]))
    delta = np.ascontiguousarray(table, dtype=np.int32)
    delta.flags.writeable = False
    return MinimalTable(merged, delta, states[order], letters)


def row_classes(table: NDArray) -> NDArray[np.int32]:
    """Return a number for each row, equal for equal rows, counting from 0 in the order of first appearance.

    A round of Moore's refinement is `row_classes` of each state's class beside its successors' classes.

    >>> row_classes(np.array([[7, 7], [2, 3], [7, 7]])).tolist()
    [0, 1, 0]
    """
    if not table.size:
        return np.zeros(len(table), np.int32)
    rows = np.ascontiguousarray(table).view(f"V{table.shape[1] * table.itemsize}").ravel().tolist()
    numbers = dict(zip(dict.fromkeys(rows), count()))
    return np.fromiter(map(numbers.__getitem__, rows), np.int32, len(rows))


def _breadth_first(table: NDArray, start: int) -> tuple[NDArray, NDArray[np.intp]]:
    """Return the table of the reachable states, numbered breadth first, and their old numbers."""
    rows = table.tolist()
    order, seen = [start], {start}
    for state in order:
        for target in rows[state]:
            if target not in seen:
                seen.add(target)
                order.append(target)
    number = np.zeros(len(rows), dtype=np.int64)
    number[order] = np.arange(len(order))
    return number[table[order]], np.array(order)


def _equivalent_states(table: NDArray, classes: NDArray) -> NDArray:
    """Return each state's block in the coarsest stable partition.

    A few of Moore's rounds settle most automata. Hopcroft's algorithm finishes the deep ones.
    """
    block = row_classes(classes[:, np.newaxis])
    for _ in range(_MOORE_ROUNDS):
        finer = row_classes(np.column_stack([block, block[table]]))
        if finer.max() in (block.max(), len(classes) - 1):
            return finer
        block = finer
    return _hopcroft(table, block)


def _hopcroft(table: NDArray, block_numbers: NDArray) -> NDArray:
    sources: list[dict[int, list[int]]] = []
    for column in {tuple(column): None for column in table.T.tolist()}:
        sources.append({})
        for state, target in enumerate(column):
            sources[-1].setdefault(target, []).append(state)
    block_of = block_numbers.tolist()
    blocks: list[set[int]] = [set() for _ in range(max(block_of) + 1)]
    for state, index in enumerate(block_of):
        blocks[index].add(state)
    waiting = sorted(range(len(blocks)), key=lambda index: -len(blocks[index]))[1:]
    while waiting:
        splitter = list(blocks[waiting.pop()])
        for into in sources:
            touched: dict[int, list[int]] = {}
            for target in splitter:
                for state in into.get(target, ()):
                    touched.setdefault(block_of[state], []).append(state)
            for index, inside in touched.items():
                block = blocks[index]
                if len(inside) < len(block):
                    smaller = set(inside) if 2 * len(inside) <= len(block) else block.difference(inside)
                    block -= smaller
                    for state in smaller:
                        block_of[state] = len(blocks)
                    waiting.append(len(blocks))
                    blocks.append(smaller)
    return np.array(block_of)


def _merge_letters(alphabet: Alphabet, table: NDArray) -> tuple[Alphabet, list[int]]:
    alike: dict[bytes, list[int]] = {}
    for index in range(len(alphabet)):
        alike.setdefault(table[:, index].tobytes(), []).append(index)
    merged = sorted(
        (Letter.union([alphabet.letters[i] for i in group]), group[0]) for group in alike.values()
    )
    letters = tuple(letter for letter, _ in merged)
    return alphabet if letters == alphabet.letters else Alphabet(letters), [column for _, column in merged]
