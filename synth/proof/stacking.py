"""The cascade product (Definition 7) of a machine and the layers above it, found by search."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from synth.base.limits import Limits
from synth.base.progress import advance
from synth.model.form import Tensor
from synth.proof.machine import StreamMachine
from synth.proof.tables import Indices, Mask, RowNumbering, distinct, ranked

Memory = NDArray[np.uint8]  # a state of some heads in each row
_Charge = Callable[[int, int], None]  # counts so many pairs and edges against the limit

STATE_BYTES = 512  # against the limit, a larger state or vector counts as several
_EDGE_BYTES = 16
_LEAST_BATCH = 12  # a batch takes the time of so many states, and is charged for them
_BATCH_BYTES = 2**21
_TABLE_CELLS = 2**11


class Stackable(Protocol):
    """One layer, or the two of a flip-flop, on top of a machine. `inputs` index that machine's vectors."""

    bos: Tensor  # the output at `bos`
    start: Memory  # one row: the heads' state after `bos`
    width: int  # the most values that it holds for one position
    overwrites: bool  # whether the heads' next state depends on the input alone

    def advance(self, memory: Memory, inputs: Indices) -> Memory:
        """Return the heads' states after these inputs."""

    def output(self, memory: Memory, inputs: Indices) -> Tensor:
        """Return the residual vectors that these inputs become."""


class _Pairs(NamedTuple):
    """The reachable pairs (state below, memory), the first being the start."""

    states: Indices
    memory: Indices  # a row of `memories`
    memories: Memory
    source: Indices  # for each edge of the product: the pair that it leaves,
    edge: Indices  # the edge below,
    target: Indices  # and the pair that it leads to


def stack(
    below: StreamMachine, layers: Stackable, live: Mask, limits: Limits, where: str
) -> tuple[StreamMachine, Indices]:
    """Return the machine of `layers` on top of `below`, and the state below each of its states.

    Finite values outside the `live` coordinates become 0.
    """

    def charge(pairs: int, edges: int) -> None:
        size = pairs * (1 + layers.start.size // STATE_BYTES) + edges * _EDGE_BYTES // STATE_BYTES
        limits.require("explored_states", size, where)

    if layers.overwrites:
        pairs = _overwritten(below, layers, charge)
    elif table := _tabulated(below, layers):
        pairs = _searched_by_table(below, *table, charge)
    else:
        pairs = _searched(below, layers, charge)
    source, edges, inputs = pairs.source, pairs.edge, len(below.vectors)
    keys = pairs.memory.take(source) * inputs + below.vector.take(edges)
    cases, case_of = ranked(keys, len(pairs.memories) * inputs)
    vectors, outputs = RowNumbering(), []
    batch = max(1, _BATCH_BYTES // layers.width)
    for first in range(0, len(cases), batch):
        memory, row = np.divmod(cases[first : first + batch], inputs)
        x = layers.output(pairs.memories[memory], row)
        outputs.append(vectors(x * live + np.float32(0)))  # ∞ · 0 is NaN, which spoils as much; −0 + 0 is 0
        limits.require("explored_states", len(vectors.keys) * (1 + layers.bos.nbytes // STATE_BYTES), where)
    machine = StreamMachine(
        bos=layers.bos,
        vectors=vectors.table(np.float32),
        letters=below.letters,
        tokens=below.tokens,
        first=np.concatenate([[0], below.degree.take(pairs.states).cumsum()]),
        token=below.token.take(edges),
        target=pairs.target,
        vector=np.concatenate(outputs).take(case_of),
    )
    return machine, pairs.states


def _overwritten(below: StreamMachine, layers: Stackable, charge: _Charge) -> _Pairs:
    """Return the reachable pairs where the last input decides the memory, so that each edge gives one."""
    written = layers.advance(layers.start.repeat(len(below.vectors), axis=0), np.arange(len(below.vectors)))
    memories = np.concatenate([layers.start, written])
    members, numbers = distinct(memories)
    keys = below.target * len(members) + numbers[1:].take(below.vector)
    keys *= below.token < below.letters  # `eos` leads to no new pair
    found, pair_of = ranked(np.append(keys, 0), below.states * len(members))  # the start has the key 0
    states, memory = np.divmod(found, len(members))
    charge(len(states), int(below.degree.take(states).sum()))
    source, edges = below.edges_from(states)
    return _Pairs(states, memory, memories[members], source, edges, pair_of.take(edges))


def _tabulated(below: StreamMachine, layers: Stackable) -> tuple[Memory, list[list[int]]] | None:
    """Return the heads' states and where each letter's vector takes them, if that table is small."""
    inputs = np.flatnonzero(below.at_letter)
    memories, done = RowNumbering(), 0
    memories(layers.start)
    rows: list[list[int]] = []
    while done < len(memories.keys):
        cells = len(memories.keys) * len(below.vectors) * (1 + layers.start.size // 64)
        if not inputs.size or cells > _TABLE_CELLS:
            return None
        memory = memories.table(np.uint8, done)
        after = layers.advance(memory.repeat(len(inputs), axis=0), np.concatenate([inputs] * len(memory)))
        moves = np.zeros((len(memory), len(below.vectors) + 1), np.intp)  # the last column is for `eos`
        moves[:, inputs] = memories(after).reshape(len(memory), -1)
        rows += moves.tolist()
        done += len(memory)
    return memories.table(np.uint8), rows


def _searched_by_table(
    below: StreamMachine, memories: Memory, moves: list[list[int]], charge: _Charge
) -> _Pairs:
    """Search the pairs (state below, memory) one at a time, with the memory's moves in a table.

    This beats `_searched` where few new pairs are found at each depth, as with a long counter.
    """
    size, is_letter, first = len(memories), below.token < below.letters, below.first.tolist()
    targets = np.where(is_letter, below.target * size, 0).tolist()
    emitted = np.where(is_letter, below.vector, -1).tolist()
    pairs, numbers, found = [0], {0: 0}, []
    for done, pair in enumerate(pairs):
        state, row = pair // size, moves[pair % size]
        for edge in range(first[state], first[state + 1]):
            target = targets[edge] + row[emitted[edge]]
            if target not in numbers:
                numbers[target] = len(pairs)
                pairs.append(target)
            found.append(numbers[target])
        if done % 1024 == 1023:
            charge(len(pairs), len(found))
    charge(len(pairs), len(found))
    states, memory = np.divmod(pairs, size)
    return _Pairs(states, memory, memories, *below.edges_from(states), np.array(found, np.intp))


def _searched(below: StreamMachine, layers: Stackable, charge: _Charge) -> _Pairs:
    """Search the pairs (state below, memory) breadth first."""

    def joined(states: Indices, memory: Memory) -> Memory:
        return np.concatenate([states.astype(np.int32).reshape(-1, 1).view(np.uint8), memory], axis=1)

    def parted(pairs: Memory) -> tuple[Indices, Memory]:
        return pairs[:, :4].copy().view(np.int32).ravel().astype(np.intp), pairs[:, 4:]

    batch = max(1, _BATCH_BYTES // ((layers.start.size + 4) * int(below.degree.max())))
    pairs, targets = RowNumbering(), []
    pairs(joined(np.zeros(1, np.intp), layers.start))
    done = padding = followed = 0
    while done < len(pairs.keys):
        states, memory = parted(pairs.table(np.uint8, done, done + batch))
        source, edges = below.edges_from(states)
        is_letter = below.token[edges] < below.letters
        after = layers.advance(memory[source[is_letter]], below.vector[edges[is_letter]])
        targets.append(np.zeros(len(edges), np.intp))
        targets[-1][is_letter] = pairs(joined(below.target[edges[is_letter]], after))
        done, followed = done + len(states), followed + len(edges)
        padding += max(0, _LEAST_BATCH - len(states))
        charge(len(pairs.keys) + padding, followed)
        advance(f"{len(pairs.keys):,} states explored")
    states, memory = parted(pairs.table(np.uint8))
    members, numbers = distinct(memory)
    return _Pairs(states, numbers, memory[members], *below.edges_from(states), np.concatenate(targets))
