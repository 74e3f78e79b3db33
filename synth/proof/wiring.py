"""One layer or two as a circuit, whose inputs are the vector below and what the heads read."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from synth.model.form import Tensor
from synth.proof.audit import Audit
from synth.proof.circuit import UnitGraph
from synth.proof.cores import LayerMaps
from synth.proof.inputs import Inputs
from synth.proof.norms import slots_to_bound
from synth.proof.tables import Indices, Mask


@dataclass(frozen=True)
class LayerUnits:
    """Where one layer lies in the circuit. `heads` has an input for each coordinate of each head's value."""

    maps: LayerMaps
    heads: Indices
    q: Indices
    k: Indices
    v: Indices
    out: Indices


class Wiring:
    """The circuit of some layers on top of `inputs`. Only the `live` coordinates matter above it."""

    def __init__(self, inputs: Inputs, layers: Sequence[LayerMaps], live: Mask, audit: Audit) -> None:
        self.inputs, self.live, self.audit, self.d_model = inputs, live, audit, len(inputs.bos)
        edges = np.cumsum([self.d_model, *(len(maps.value.b) for maps in layers)])
        self.circuit = UnitGraph(int(edges[-1]))
        bounded = slots_to_bound(inputs, layers, audit.format)
        self.layers: list[LayerUnits] = []
        self.out = np.arange(self.d_model)
        for maps, first, stop in zip(layers, edges[:-1], edges[1:], strict=True):
            self.layers.append(self._wire(maps, self.out, np.arange(first, stop), bounded))
            self.out = self.layers[-1].out
        self.at_bos = self.run(inputs.bos[None], np.zeros((1, edges[-1] - self.d_model), np.float32))[0]

    def _wire(self, maps: LayerMaps, x: Indices, heads: Indices, bounded: Mask) -> LayerUnits:
        """Add a layer without its norms, which do nothing while the `bounded` slots are small."""
        circuit = self.circuit
        q, k, v = (circuit.affine(x, affine) for affine in (maps.query, maps.key, maps.value))
        middle = hidden = circuit.add(x, circuit.affine(heads, maps.mix))
        for affine in maps.mlp:
            hidden = circuit.affine(hidden, affine, relu=affine is not maps.mlp[-1])
        out = circuit.add(middle, hidden) if maps.mlp else middle
        circuit.bounded = np.concatenate([circuit.bounded, middle[bounded], out[bounded]])
        return LayerUnits(maps, heads, q, k, v, out)

    def marks(self, *columns: Indices | Mask) -> Mask:
        """Return a table of units × columns that is true for the units given."""
        marks = np.zeros((self.circuit.size, len(columns)), bool)
        for column, units in enumerate(columns):
            marks[units, column] = True
        return marks

    def run(self, x: Tensor, heads: Tensor) -> Tensor:
        """Return the value of every unit, for each row of vectors and of what the heads read."""
        return self.circuit.run(np.concatenate([x, heads], axis=1), self.audit)
