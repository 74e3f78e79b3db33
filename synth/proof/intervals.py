"""An invariant that gives each cell an interval of counts, for each state of a certificate.

A compiled head often holds junk where nothing reads it, such as in the sink. Explored exactly, the junk of
different heads multiplies. Here a cell whose interval spans several runs is an unknown, and the layers are
evaluated for all values of all unknowns at once.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from synth.base.limits import Limits
from synth.base.progress import advance
from synth.model.form import Model, Tensor
from synth.proof.audit import AffineMap, Audit
from synth.proof.cells import MemoryCell
from synth.proof.certificate import expect
from synth.proof.cores import LayerMaps
from synth.proof.diagrams import DiagramStore
from synth.proof.gadgets import Gadget, recognise
from synth.proof.liveness import live_coordinates
from synth.proof.machine import StreamMachine
from synth.proof.stacking import STATE_BYTES
from synth.proof.symbolic import Evaluator, SymbolicRows
from synth.proof.tables import Indices, Mask, RowNumbering, distinct, ranked

_BATCH_VALUES = 2**22
_BYTES_OF_AN_INTERVAL = 32  # its two ends, before a step and after it


def columns_by_intervals(
    model: Model, embedding: StreamMachine, audit: Audit, limits: Limits
) -> tuple[Tensor, Mask, Indices]:
    """Return the top vector at `bos`, the sets of columns that can be on, and the set by state and token.

    The states are those of `embedding`, and the last table has the tokens at which the output is read. Raises
    `InconclusiveError` unless the state and the token are shown to decide every column.
    """
    diagrams, (delta, row_of) = DiagramStore(limits), embedding.tables()
    evaluator, letters = Evaluator(diagrams, audit), embedding.letters
    bos, nodes = embedding.bos, diagrams.leaves(embedding.vectors)
    depth, live = 0, live_coordinates(model)
    while depth < len(model.layers):
        advance(f"proving layer {depth + 1} of {len(model.layers)}")
        rows = SymbolicRows(
            diagrams, bos, nodes, np.bincount(row_of[:, :letters].ravel(), minlength=len(nodes)) > 0
        )
        gadget = recognise(rows, model, LayerMaps(model.layers[depth], depth), depth, live)
        audit.suspect(gadget.wiring.audit.doubt)
        held = len(delta) * len(gadget.cells) * _BYTES_OF_AN_INTERVAL
        limits.require("explored_states", held // STATE_BYTES, "the invariant")
        low, high = _intervals(gadget.cells, delta, row_of[:, :letters], len(nodes))
        nodes, row_of = _outputs(gadget, _heads(gadget, low, high, diagrams), nodes, row_of, evaluator)
        bos, depth = gadget.bos, depth + len(gadget.wiring.layers)

    read = row_of[:, letters:] if model.output.at_eos else row_of[:, :letters]
    found, place = ranked(read.ravel(), len(nodes))
    logits = evaluator.affine(nodes[found], AffineMap("unembed.W_U", *model.unembed))
    signs = ({value > 0 for value in diagrams.values[node]} for node in np.unique(logits).tolist())
    expect(all(len(sign) == 1 for sign in signs), "an output depends on more than the certificate's state")
    return bos, diagrams.instance(logits)[0] > 0, place.reshape(read.shape)


def _intervals(
    cells: Sequence[MemoryCell], delta: Indices, row_of: Indices, rows: int
) -> tuple[Indices, Indices]:
    """Return bounds on every count after every word that leads to each state, as states × cells.

    They hold after `bos`, and the search ends only when every transition keeps them: they are inductive.
    A step is monotone in the count, so it is enough to move the two ends of an interval.
    """
    least, greatest = np.zeros((2, rows, len(cells)), np.intp)
    for place, cell in enumerate(cells):
        least[:, place], greatest[:, place] = cell.step_range(rows)
    top, falls = np.array([cell.top for cell in cells], np.intp), (least[np.unique(row_of)] < 0).any(axis=0)
    low, high = np.tile(top + 1, (len(delta), 1)), np.full((len(delta), len(cells)), -1)  # empty
    low[0] = high[0] = [cell.start for cell in cells]
    changed, batch = np.zeros(1, np.intp), 1 + _BATCH_VALUES // (1 + delta.shape[1] * len(cells))
    while len(changed):
        targets, given = delta[changed], row_of[changed]
        reached = np.unique(targets)
        was_low, was_high = low[reached], high[reached]
        from_low, from_high = low[changed, None], high[changed, None]
        for first in range(0, len(changed), batch):
            part = slice(first, first + batch)
            np.minimum.at(low, targets[part], np.clip(from_low[part] + least[given[part]], 0, top))
            np.maximum.at(high, targets[part], np.clip(from_high[part] + greatest[given[part]], 0, top))
        lowered, raised = low[reached] < was_low, high[reached] > was_high
        # Widening: a bound that moves again may be in a loop, which would take up to 2ᵖ⁺¹ rounds.
        low[reached] = np.where(lowered & (was_high >= 0) & falls, 0, low[reached])
        high[reached] = np.where(raised & (was_high >= 0), top, high[reached])
        changed = reached[(lowered | raised).any(axis=1)]
    return low, high


def _heads(gadget: Gadget, low: Indices, high: Indices, diagrams: DiagramStore) -> Indices:
    """Return what the heads read in each state: for each cell, an unknown over the runs in its interval."""
    wiring = gadget.wiring
    heads = np.empty((len(low), wiring.circuit.inputs - wiring.d_model), np.intp)
    for place, cell in enumerate(gadget.cells):
        runs = np.column_stack([cell.run_of(low[:, place]), cell.run_of(high[:, place])])
        members, numbers = distinct(runs)
        nodes = [
            diagrams.unknown(cell.stand_ins[first : last + 1].T.tolist()) for first, last in runs[members]
        ]
        heads[:, cell.heads - wiring.d_model] = np.array(nodes)[numbers]
    return heads


def _outputs(
    gadget: Gadget, heads: Indices, nodes: Indices, row_of: Indices, evaluator: Evaluator
) -> tuple[Indices, Indices]:
    """Return the distinct rows above the gadget, and which of them each state and token has."""
    wiring, (members, memory) = gadget.wiring, distinct(heads)
    cases, case_of = ranked((memory[:, None] * len(nodes) + row_of).ravel(), len(members) * len(nodes))
    rows, outputs = RowNumbering(), []
    batch = max(1, _BATCH_VALUES // wiring.circuit.size)
    for first in range(0, len(cases), batch):
        number, row = np.divmod(cases[first : first + batch], len(nodes))
        values = evaluator.run(wiring.circuit, np.hstack([nodes[row], heads[members[number]]]), wiring.out)
        outputs.append(rows(values * wiring.live))  # node 0 is the leaf 0
    return rows.table(np.intp), np.concatenate(outputs)[case_of].reshape(row_of.shape)
