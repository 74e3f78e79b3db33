"""Two soft layers that hold flip-flops (U3), shown from their weights to hold one bit each.

In both layers `bos` makes d = 1 and no later weight moves it, so each numerator is a number of its own:
a *counter* in the first layer, a *register* in the second. A counter and the registers that it steers form a
*cell*. Cells are too large to explore together, so the units of the two layers are sorted by the cells
that they depend on:

1. Units that read one counter and nothing else cut its values down to a few classes (`counter.py`).
2. A cell's own units are evaluated on every (class, registers) that the cell can reach, with every input.
3. Whatever leaves those units must take two values at most, and an input must decide which comes next.

Then one state of each cell stands for each value of its bit. Any failure raises `UnrecognisedError`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from synth.check.circuit import Circuit, Mask, expect
from synth.check.cores import Bits, LayerMaps, attention_weights
from synth.check.counter import Counter, classify_counter
from synth.check.machine import Indices, Machine, Memory, distinct
from synth.check.norms import slots_to_bound
from synth.check.summation import Audit
from synth.transformer import steps
from synth.transformer.arithmetic import Format
from synth.transformer.model import Tensor

_MOST_STATES = 200  # of one cell
_Numbers = tuple[float, ...]
_Drive = tuple[int, tuple[_Numbers, ...]]  # the counter's direction; by class, what the registers gain


@dataclass(frozen=True)
class _Units:
    """Where one layer lies in the circuit."""

    maps: LayerMaps
    heads: Indices
    q: Indices
    k: Indices
    v: Indices
    out: Indices


def _wire(circuit: Circuit, maps: LayerMaps, x: Indices, heads: Indices, bounded: Mask) -> _Units:
    """Add a layer without its norms, which do nothing while the `bounded` slots pass the circuit's test."""
    q, k, v = (circuit.affine(x, affine) for affine in (maps.query, maps.key, maps.value))
    middle = hidden = circuit.add(x, circuit.affine(heads, maps.mix))
    for affine in maps.mlp:
        hidden = circuit.affine(hidden, affine, relu=affine is not maps.mlp[-1])
    out = circuit.add(middle, hidden) if maps.mlp else middle
    circuit.bounded = np.concatenate([circuit.bounded, middle[bounded], out[bounded]])
    return _Units(maps, heads, q, k, v, out)


class _Pair:
    """The circuit of both layers. Its inputs are the vector below, the counters, then the registers."""

    def __init__(self, below: Machine, first: LayerMaps, second: LayerMaps, read: Mask, audit: Audit) -> None:
        self.below, self.audit = below, audit
        self.d_model, self.cells = len(below.bos), len(first.value.b)
        edges = np.cumsum([0, self.d_model, self.cells, len(second.value.b)])
        x, counters, registers = (np.arange(edges[i], edges[i + 1]) for i in range(3))
        self.circuit = Circuit(int(edges[-1]))
        bounded = slots_to_bound(np.vstack([below.bos, below.vectors]), (first, second), audit.format)
        self.first = _wire(self.circuit, first, x, counters, bounded)
        self.second = _wire(self.circuit, second, self.first.out, registers, bounded)
        self.read = read

    def marks(self, *columns: Indices | Mask) -> Mask:
        """Return a table of units × columns that is true for the units given."""
        marks = np.zeros((self.circuit.size, len(columns)), bool)
        for column, units in enumerate(columns):
            marks[units, column] = True
        return marks

    def run(self, wanted: Indices, x: Tensor, memory: Tensor) -> Tensor:
        """Return the wanted units, as memories × vectors × units. A memory is all that the heads read."""
        kept = self.circuit.backwards(self.marks(wanted))[:, 0]
        inputs = np.hstack([np.tile(x, (len(memory), 1)), np.repeat(memory, len(x), axis=0)])
        values = self.circuit.part(kept).run(inputs[:, kept[: self.circuit.inputs]], self.audit)
        return values[:, (np.cumsum(kept) - 1)[wanted]].reshape(len(memory), len(x), len(wanted)) + 0

    def memories(self, count: int) -> Tensor:
        """Return memories with every counter at −1 and every register at 0."""
        memory = np.zeros((count, self.circuit.inputs - self.d_model), np.float32)
        memory[:, : self.cells] = -1
        return memory


class FlipFlopCore:
    """Two layers as one core, with a bit for each cell. It gives 0 for the coordinates outside `read`."""

    def __init__(self, below: Machine, first: LayerMaps, second: LayerMaps, read: Mask, audit: Audit) -> None:
        expect(first.value.b.size and second.value.b.size, "a layer has no values")
        self._pair = pair = _Pair(below, first, second, read, audit)
        at_bos = pair.circuit.run(np.hstack([below.bos[None], 0 * pair.memories(1)]), audit)[0]
        self.bos, self.width = at_bos[pair.second.out], pair.circuit.size
        directions, weight = _directions(pair, at_bos)
        counters, constant = _counters(pair)
        self._owner, depends = _cells(pair, constant)
        cells = _Cells(pair, counters, self._owner, depends, directions)
        cells.explore(at_bos[pair.second.v], weight)
        self._bits, self._stand_ins = cells.as_bits()
        self.start = self._bits.zeros

    def advance(self, memory: Memory, inputs: Indices) -> Memory:
        return self._bits.advance(memory, inputs)

    def output(self, memory: Memory, inputs: Indices) -> Tensor:
        pair = self._pair
        heads = np.where(self._bits.read(memory)[:, self._owner], self._stand_ins[1], self._stand_ins[0])
        values = pair.circuit.run(np.hstack([pair.below.vectors[inputs], heads]), pair.audit)
        return values[:, pair.second.out] * pair.read


def _directions(pair: _Pair, at_bos: Tensor) -> tuple[NDArray[np.int8], float]:
    """Show that d stays 1. Return each vector's step for each counter, and the second layer's weight."""
    number_format, at_letter = pair.audit.format, pair.below.at_letter
    wanted = [pair.first.v, pair.first.q, pair.first.k, pair.second.q, pair.second.k]
    values = pair.run(np.concatenate(wanted), pair.below.vectors, pair.memories(1))[0]
    v, *scoring = np.split(values, np.cumsum([len(units) for units in wanted[:-1]]), axis=1)
    absorbed = []
    for layer, q, k in zip((pair.first, pair.second), scoring[::2], scoring[1::2], strict=True):
        expect((q == q[0]).all() and (k == k[0]).all(), "the query or the key changes after bos")
        keys = np.vstack([at_bos[layer.k], k[0]])
        of_bos, later = attention_weights(q[:1], keys, layer.maps.layer.heads, number_format)[:, 0]
        stays = (of_bos == 1).all() and (later == later[0]).all() and number_format.fl(1 + later[0]) == 1
        expect(stays, "a denominator does not stay at 1")
        absorbed.append(float(later[0]))
    moves = number_format.fl(absorbed[0] * v.astype(np.float64)) / number_format.u
    moves[~at_letter] = 0
    counts = (at_bos[pair.first.v] == -1).all() and np.isin(moves, (-1, 0, 1)).all()
    expect(counts, "a counter does not start at −1 and move by u")
    return moves.astype(np.int8), absorbed[1]


def _counters(pair: _Pair) -> tuple[list[Counter], Indices]:
    """Classify each counter. Also return the units that read one, yet are the same for all its values."""
    circuit, vectors = pair.circuit, pair.below.vectors
    varying = np.flatnonzero((vectors != vectors[0]).any(axis=0))
    depends = circuit.forwards(pair.marks(*pair.first.heads[:, None], varying))
    alone = depends[:, :-1] & (depends.sum(axis=1, keepdims=True) == 1)
    alone[pair.first.out[-1] + 1 :] = False
    visible, kept = alone & circuit.read_by(~alone), circuit.backwards(alone)
    counters, constant = [], []
    for shown, part in zip(visible.T, kept.T, strict=True):
        fixed = vectors[0, part[: pair.d_model]]
        counter = classify_counter(circuit.part(part), fixed, np.flatnonzero(shown[part]), pair.audit.format)
        if not counter.order_free:
            pair.audit.doubt = (
                pair.audit.doubt or f"a map that reads the output of {pair.first.maps.mix.name}"
            )
        counters.append(counter)
        constant.append(np.flatnonzero(shown)[counter.constant])
    return counters, np.concatenate(constant)


def _cells(pair: _Pair, constant: Indices) -> tuple[Indices, Mask]:
    """Return the cell of each counter and register, and the cells that each unit depends on."""
    marks = pair.marks(*pair.first.heads[:, None])
    owner = pair.circuit.forwards(marks)[pair.second.v].argmax(axis=1)
    marks[pair.second.heads, owner] = True
    depends = pair.circuit.forwards(marks, blocked=constant)
    expect(not depends[pair.second.q].any() and not depends[pair.second.k].any(), "a score reads a counter")
    expect(not (depends[pair.second.v] & ~marks[pair.second.heads]).any(), "a register reads two counters")
    return np.concatenate([np.arange(pair.cells), owner]), depends


class _Cells:
    """All cells, each on its own states, but evaluated in the same runs of the circuit."""

    def __init__(
        self,
        pair: _Pair,
        counters: list[Counter],
        owner: Indices,
        depends: Mask,
        directions: NDArray[np.int8],
    ) -> None:
        self._pair, self._counters, self._owner, self._directions = pair, counters, owner, directions
        shared = depends.sum(axis=1, keepdims=True) > 1
        self._own = depends & ~shared
        self._leaving = self._own & (pair.circuit.read_by(shared) | pair.marks(pair.second.out[pair.read]))
        # A cell tells few vectors apart, so a sample of the vectors shows each cell all its cases.
        read = pair.circuit.backwards(self._own | self._written())[: pair.d_model]
        vectors, at_letter = pair.below.vectors, pair.below.at_letter
        self._cases = [
            distinct(np.column_stack([vectors[:, coordinates], direction, at_letter]))
            for coordinates, direction in zip(read.T, directions.T, strict=True)
        ]
        self._sample = np.unique(np.concatenate([members for members, _ in self._cases]))
        self._graphs: list[tuple[_Graph, dict[int, int]]] = []

    def _written(self) -> Mask:
        marks = np.zeros_like(self._own)
        marks[self._pair.second.v, self._owner[self._pair.cells :]] = True
        return marks

    def explore(self, at_bos: Tensor, weight: float) -> None:
        """Find each cell's states, from its registers after `bos` and the weight of later writes."""
        pair, number_format = self._pair, self._pair.audit.format
        memory = pair.memories(max(len(counter.members) for counter in self._counters))
        for cell, counter in enumerate(self._counters):
            memory[:, cell] = np.resize(counter.members, len(memory))
        v = pair.run(pair.second.v, pair.below.vectors[self._sample], memory)
        gains, at_letter = number_format.fl(weight * v.astype(np.float64)), pair.below.at_letter
        for cell, (counter, (members, _)) in enumerate(zip(self._counters, self._cases, strict=True)):
            registers = self._owner[pair.cells :] == cell
            by_case = gains[: len(counter.members), np.searchsorted(self._sample, members)][..., registers]
            drives: dict[_Drive, int] = {}
            drive_of = {}
            for case in np.flatnonzero(at_letter[members]).tolist():
                drive = (
                    int(self._directions[members[case], cell]),
                    tuple(map(tuple, by_case[:, case].tolist())),
                )
                drive_of[case] = drives.setdefault(drive, len(drives))
            graph = _explore(counter.moves, tuple(at_bos[registers].tolist()), tuple(drives), number_format)
            self._graphs.append((graph, drive_of))

    def as_bits(self) -> tuple[Bits, Tensor]:
        """Return how the cells move as bits, and the two memories with all bits 0 and with all bits 1."""
        pair = self._pair
        memory = pair.memories(max(len(graph.states) for graph, _ in self._graphs))
        for cell, (graph, _) in enumerate(self._graphs):
            states = [
                (self._counters[cell].members[number], *registers) for number, registers in graph.states
            ]
            memory[:, self._owner == cell] = np.resize(states, (len(memory), len(states[0])))
        own = np.flatnonzero(self._own.any(axis=1))
        values = pair.run(own, pair.below.vectors[self._sample], memory)
        follows = np.zeros((2, len(pair.below.vectors), pair.cells), bool)
        stand_ins = memory[[0, 0]]
        for cell, (graph, drive_of) in enumerate(self._graphs):
            shown = values[: len(graph.states)][..., self._leaving[own, cell]]
            members, bit = distinct(shown.reshape(len(graph.states), -1))
            expect(len(members) <= 2, "a cell shows more than one bit")
            stand_ins[1, self._owner == cell] = memory[members[-1], self._owner == cell]
            cases, case_of = self._cases[cell]
            by_case = np.zeros((len(cases), 2), bool)
            by_case[list(drive_of)] = graph.quotient(bit.tolist())[list(drive_of.values())]
            follows[:, :, cell] = by_case[case_of].T
        return Bits(*follows), stand_ins


@dataclass(frozen=True)
class _Graph:
    """The states (class of the counter, registers) that a cell may reach from state 0, and its moves."""

    states: tuple[tuple[int, _Numbers], ...]
    edges: tuple[tuple[int, int, int], ...]  # (drive, state, a state that may follow)
    drives: int

    def quotient(self, bit: list[int]) -> Mask:
        """Return the next bit, as drives × bits, given the bit of each state."""
        moves = {(drive, bit[state], bit[target]) for drive, state, target in self.edges}
        expect(len({move[:2] for move in moves}) == len(moves), "a cell's next bit needs more than its bit")
        table = np.zeros((self.drives, 2), bool)
        for drive, before, after in moves:
            table[drive, before] = after
        return table


@lru_cache(maxsize=256)
def _explore(
    moves: frozenset[tuple[int, int, int]], start: _Numbers, drives: tuple[_Drive, ...], number_format: Format
) -> _Graph:
    states, edges = [(0, start)], []
    for source, (number, registers) in enumerate(states):
        for drive, (direction, gains) in enumerate(drives):
            after = tuple(steps.add(registers, gains[number], number_format).tolist())
            for target in [(to, after) for at, way, to in sorted(moves) if (at, way) == (number, direction)]:
                if target not in states:
                    states.append(target)
                edges.append((drive, source, states.index(target)))
        expect(len(states) <= _MOST_STATES, "a cell's registers take too many values")
    return _Graph(tuple(states), tuple(edges), len(drives))
