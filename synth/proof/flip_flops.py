"""Two soft layers that hold flip-flops (U3), shown from their weights to hold one bit each.

In both layers `bos` makes d = 1 and no later weight moves it, so each numerator is a number of its own:
a *counter* in the first layer, a *register* in the second. A counter and the registers that it steers form a
cell. Cells are too large to explore together, so this module sorts the units of the two layers by the cells
that they depend on, and `one_bit.py` explores each cell alone. docs/proof.md has the whole argument.
"""

from __future__ import annotations

import numpy as np

from synth.model.form import Tensor
from synth.proof.cells import MemoryCell
from synth.proof.certificate import InconclusiveError, expect
from synth.proof.circuit import Part
from synth.proof.cores import attention_weights
from synth.proof.one_bit import CellCircuit, as_one_bit
from synth.proof.sweeps import Classes, classes_of, sweeps_of
from synth.proof.tables import Indices, Mask
from synth.proof.wiring import Wiring


def cells_of_pair(wiring: Wiring) -> list[MemoryCell]:
    """Return a cell of one bit for each counter of the first layer."""
    (first, second), circuit, d_model = wiring.layers, wiring.circuit, wiring.d_model
    expect(len(first.heads) and len(second.heads), "a layer has no values")
    steady, later = _steady_units(wiring)
    weights = _absorbed_weights(wiring, steady, later)
    expect((wiring.at_bos[first.v] == -1).all(), "a counter does not start at −1 and move by u")
    counters, constant = _counters(wiring)
    # A register to which no letter adds anything keeps its value after `bos`, and belongs to no cell.
    fixed = steady[second.v] & (later[second.v] == 0)
    owner, depends = _dependence(wiring, constant, fixed)
    writes = wiring.marks(*first.v[:, None])
    writes[second.v[~fixed], owner[~fixed]] = True

    def cells_with(own: Mask) -> list[MemoryCell]:
        # A cell acts on anything else only through those own units that are read from outside it.
        leaving = own & (circuit.read_by(depends & ~own) | wiring.marks(wiring.out[wiring.live]))
        kept = circuit.backwards(own | writes)
        return [
            _cell(wiring, number, owner == number, kept[:, number], leaving[:, number], counter, weights)
            for number, counter in enumerate(counters)
        ]

    # A cell's *own* units may be any that depend on it alone, if they include all such units that they read.
    # The fewest cases arise without the gates that read further coordinates, so that is tried first.
    alone = depends & (depends.sum(axis=1, keepdims=True) == 1)
    further = np.zeros_like(depends)
    further[:d_model] = wiring.inputs.varying[:, None] & ~circuit.backwards(writes)[:d_model]
    try:
        cells = cells_with(alone & ~circuit.forwards(further))
    except InconclusiveError:
        cells = cells_with(alone)
    if fixed.any():
        zero, values = np.zeros(1, np.intp), wiring.at_bos[None, second.v[fixed]]
        cells.append(MemoryCell(second.heads[fixed], 0, 0, zero, values, wiring.inputs.cases(zero[:0]), zero))
    return cells


def _cell(
    wiring: Wiring,
    number: int,
    registers: Mask,
    kept: Mask,
    leaving: Mask,
    counter: Classes,
    weights: tuple[float, float],
) -> MemoryCell:
    """Cut the `kept` units out of the circuit, and show that this counter and these registers are one bit."""
    (first, second), circuit, d_model = wiring.layers, wiring.circuit, wiring.d_model
    heads = np.append(first.heads[number], second.heads[registers])
    written = np.append(first.v[number], second.v[registers])
    after_bos = np.concatenate([wiring.at_bos[first.v], wiring.at_bos[second.v]])
    place = kept.cumsum() - 1
    cases = wiring.inputs.cases(np.flatnonzero(kept[:d_model]))
    bit = as_one_bit(
        CellCircuit(
            part=Part(circuit, kept),
            cases=tuple(map(tuple, cases.values.tolist())),
            at_letter=tuple(cases.at_letter.tolist()),
            after_bos=tuple(after_bos[kept[d_model : circuit.inputs]].tolist()),
            heads=tuple(place[heads].tolist()),
            written=tuple(place[written].tolist()),
            leaving=tuple(np.flatnonzero(leaving[kept]).tolist()),
            counter=counter,
            weights=weights,
            format=wiring.audit.format,
        )
    )
    if not (bit.order_free and counter.order_free):
        wiring.audit.suspect(f"a map that reads the output of {first.maps.mix.name}")
    return MemoryCell(heads, 0, 1, np.arange(2), bit.stand_ins, cases, bit.steps)


def _steady_units(wiring: Wiring) -> tuple[Mask, Tensor]:
    """Return the queries, keys and values that are the same everywhere after `bos`, and their values."""
    circuit, d_model = wiring.circuit, wiring.d_model
    changing = np.append(np.flatnonzero(wiring.inputs.varying), np.arange(d_model, circuit.inputs))
    wanted = wiring.marks(np.concatenate([units for x in wiring.layers for units in (x.q, x.k, x.v)]))
    steady = wanted & ~circuit.forwards(wiring.marks(changing))
    kept, later = circuit.backwards(steady)[:, 0], np.zeros(circuit.size, np.float32)
    later[kept] = circuit.part(kept).run(wiring.inputs.example[None, kept[:d_model]], wiring.audit)[0]
    return steady[:, 0], later


def _absorbed_weights(wiring: Wiring, steady: Mask, later: Tensor) -> tuple[float, float]:
    """Show that d is 1 in both layers from `bos` on. Return each layer's weight for all later tokens."""
    number_format = wiring.audit.format
    absorbed = []
    for layer in wiring.layers:
        expect(steady[layer.q].all() and steady[layer.k].all(), "the query or the key changes after bos")
        keys = np.stack([wiring.at_bos[layer.k], later[layer.k]])
        of_bos, w = attention_weights(later[None, layer.q], keys, layer.maps.layer.heads, number_format)[:, 0]
        stays = (of_bos == 1).all() and (w == w[0]).all() and number_format.fl(1 + w[0]) == 1
        expect(stays, "a denominator does not stay at 1")
        absorbed.append(float(w[0]))
    return absorbed[0], absorbed[1]


def _counters(wiring: Wiring) -> tuple[list[Classes], Indices]:
    """Classify each counter. Also return the units that read one, yet are the same for all its values."""
    counters, constant = [], []
    for sweep, visible in sweeps_of(wiring, wiring.layers[0].heads):
        counters.append(classes_of(sweep))
        constant.append(visible[counters[-1].constant])
    return counters, np.concatenate(constant)


def _dependence(wiring: Wiring, constant: Indices, fixed: Mask) -> tuple[Indices, Mask]:
    """Return the cell of each register, −1 if it is `fixed`, and which units depend on which cells.

    Dependence stops at the `constant` units. One is the slot of a counter once the MLP has subtracted it:
    the register that takes over that slot may belong to any cell.
    """
    first, second = wiring.layers
    marks = wiring.marks(*first.heads[:, None])
    owner = np.where(fixed, -1, wiring.circuit.forwards(marks)[second.v].argmax(axis=1))
    marks[second.heads[~fixed], owner[~fixed]] = True
    depends = wiring.circuit.forwards(marks, blocked=constant)
    expect(not (depends[second.v] & ~marks[second.heads]).any(), "a register reads two counters")
    return owner, depends
