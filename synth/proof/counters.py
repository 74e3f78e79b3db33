"""The cells of one layer whose heads are delays, latches and counters, recognised from their inputs."""

from __future__ import annotations

from dataclasses import replace
from typing import assert_never

import numpy as np

from synth.base.kinds import Head
from synth.model.form import Tensor
from synth.model.steps import Values
from synth.proof.audit import Audit
from synth.proof.cells import MemoryCell
from synth.proof.certificate import expect
from synth.proof.cores import attention_weights
from synth.proof.inputs import Cases
from synth.proof.sweeps import Scale, runs_of, sweeps_of
from synth.proof.tables import Indices
from synth.proof.wiring import Wiring

_BIT = np.array([[0], [1]], np.float32)


def cells_of_layer(wiring: Wiring) -> list[MemoryCell]:
    """Return a cell for each head, or for each coordinate of a sliding head."""
    attention = wiring.layers[0].maps.layer.attention
    match attention:
        case Head.SLIDING:
            return _delays(wiring)
        case Head.SHARP | Head.SOFT:
            return _sums(wiring)
        case _:
            assert_never(attention)


def _writes(wiring: Wiring, head: int, *, keyed: bool) -> tuple[Cases, Tensor, Tensor]:
    """Return the cases that a coordinate of the values tells apart, and its key and value in each.

    The last key and value are those of `bos`. If `keyed`, each head has one coordinate.
    """
    maps, inputs = wiring.layers[0].maps, wiring.inputs
    d_key = maps.layer.b_K.shape[1]
    keys, value = np.arange(head * d_key, (head + 1) * d_key if keyed else 0), np.array([head])
    read = np.flatnonzero(maps.key.reads[:, keys].any(axis=1) | (maps.value.W[:, head] != 0))
    cases = inputs.cases(read)
    x = np.vstack([cases.values, inputs.bos[read]])
    audit = Audit(wiring.audit.format)  # the order of these sums is audited when the whole circuit runs
    k, v = (audit.affine(x, m.part(read, units)) for m, units in ((maps.key, keys), (maps.value, value)))
    return cases, k, v[:, 0]


def _bit(head: int, start: object, cases: Cases, steps: Indices) -> MemoryCell:
    return MemoryCell(np.array([head]), int(bool(start)), 1, np.arange(2), _BIT, cases, steps)


def _delays(wiring: Wiring) -> list[MemoryCell]:
    """Return a one-bit cell for each coordinate of the sliding heads: writing 1 steps it up, and 0 down."""
    cells = []
    for place, head in enumerate(wiring.layers[0].heads.tolist()):
        cases, _, v = _writes(wiring, place, keyed=False)
        expect(np.isin(v[np.append(cases.at_letter, True)], (0, 1)).all(), "a sliding head's value is no bit")
        cells.append(_bit(head, v[-1], cases, np.where(v[:-1] == 1, 1, -1)))
    return cells


def _sums(wiring: Wiring) -> list[MemoryCell]:
    units, audit = wiring.layers[0], wiring.audit
    layer = units.maps.layer
    expect(layer.b_V.shape[1] == 1, "a head has several values")
    # With one query for all positions after `bos`, a head is one running (n, d).
    expect(not units.maps.query.W[wiring.inputs.varying].any(), "the query changes after bos")
    queries = audit.affine(wiring.inputs.example[None], units.maps.query).reshape(layer.b_Q.shape)
    cells, scales = [], {}
    for place, head in enumerate(units.heads.tolist()):
        cases, k, v = _writes(wiring, place, keyed=True)
        w = attention_weights(queries[place, None], k, 1, audit.format)[:, 0, 0]
        scale, start, steps = _recognised(wiring, w, v, cases)
        cells.append(_bit(head, start, cases, steps))
        if scale is not None:
            scales[place] = scale, start
    sweeps = sweeps_of(wiring, units.heads[list(scales)])
    for (place, (scale, start)), (sweep, _) in zip(scales.items(), sweeps, strict=True):
        runs, order_free = runs_of(sweep, scale)
        if not order_free:
            audit.suspect(f"a map that reads the output of {units.maps.mix.name}")
        cell = cells[place]
        # A count that never falls stays in the last run once it is there, so it may as well stick there.
        falls = (cell.steps[cell.cases.at_letter] < 0).any()
        top = scale.top(audit.format) if falls else max(start, int(runs[-1]))
        stand_ins = scale.outputs(runs, audit.format)[:, None]
        cells[place] = replace(cell, start=start, top=top, runs=runs, stand_ins=stand_ins)
    return cells


def _recognised(wiring: Wiring, w: Values, v: Tensor, cases: Cases) -> tuple[Scale | None, int, Indices]:
    """Return a head's scale, or None for a latch; its count after `bos`; and the step in each case.

    `w` and `v` are its weight and value in each case, and then at `bos`.
    """
    number_format, stored = wiring.audit.format, np.append(cases.at_letter, True)
    term, counted = number_format.fl(w * v), (w == 1)[:-1].astype(np.intp)  # a write adds (term, w) to (n, d)
    idle, is_soft = (w == 0) & (term == 0), wiring.layers[0].maps.layer.attention is Head.SOFT
    adds_ones, adds_zeros = (idle | ((w == 1) & (term == value)) for value in (1, 0))
    if adds_ones[stored].all():  # n = d, so it reads 1 from the first write on
        return None, int(w[-1] == 1), counted
    expect(w[-1] == 1, "a head that is no latch does not give bos the weight 1")
    if term[-1] == 1 and adds_zeros[:-1][cases.at_letter].all():
        return Scale.RECIPROCAL, 0, counted
    if term[-1] == 0 and adds_ones[:-1][cases.at_letter].all():
        return Scale.SOFT_SHARE if is_soft else Scale.SHARP_SHARE, 0, counted
    absorbed = is_soft & (number_format.fl(1 + w[:-1]) == 1)  # a sharp head would skip such a step
    steps, start = term[:-1] / number_format.u, term[-1] / number_format.u
    counts = (absorbed & np.isin(steps, (-1, 0, 1)))[cases.at_letter].all()
    expect(counts and abs(term[-1]) <= 1 and start == np.rint(start), "a head is no latch and no counter")
    first = int(start) + 2**number_format.precision
    return Scale.RUNNING_SUM, first, np.where(cases.at_letter, steps, 0).astype(np.intp)
