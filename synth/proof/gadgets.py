"""One layer or two whose heads are recognised, from their weights, as independent cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth.base.kinds import Head
from synth.model.form import Model, Tensor
from synth.proof.audit import Audit
from synth.proof.cells import MemoryCell
from synth.proof.certificate import InconclusiveError
from synth.proof.cores import LayerMaps
from synth.proof.counters import cells_of_layer
from synth.proof.flip_flops import cells_of_pair
from synth.proof.inputs import Inputs
from synth.proof.stacking import Memory
from synth.proof.tables import Indices, Mask
from synth.proof.wiring import Wiring


@dataclass(frozen=True, eq=False)
class Gadget:
    """Layers as a circuit over the vector below and the cells' stand-ins.

    Its outputs are right in the coordinates `wiring.live`, and the others must be taken as 0. They are right
    provided that every unit is finite, which each run of the circuit checks.
    """

    wiring: Wiring
    cells: list[MemoryCell]
    doubt: str  # why the same layers are no flip-flops, if they might have been

    @property
    def bos(self) -> Tensor:
        return self.wiring.at_bos[self.wiring.out]


def recognise(inputs: Inputs, model: Model, maps: LayerMaps, depth: int, live: list[Mask]) -> Gadget:
    """Return the gadget that starts with the layer `maps` at this depth, or raise `InconclusiveError`.

    Each try has an audit of its own, since one that fails may run inputs that never occur.
    """

    def wired(*layers: LayerMaps) -> Wiring:
        return Wiring(inputs, layers, live[depth + len(layers)], Audit(model.format))

    doubt = ""
    if [layer.attention for layer in model.layers[depth : depth + 2]] == [Head.SOFT, Head.SOFT]:
        try:
            wiring = wired(maps, LayerMaps(model.layers[depth + 1], depth + 1))
            return Gadget(wiring, cells_of_pair(wiring), doubt)
        except InconclusiveError as error:
            doubt = f"no flip-flops: {error}"
    try:
        wiring = wired(maps)
        return Gadget(wiring, cells_of_layer(wiring), doubt)
    except InconclusiveError as error:
        raise InconclusiveError(
            "; ".join(filter(None, [doubt, f"no latches or counters: {error}"]))
        ) from error


class StackedGadget:
    """A gadget on top of a machine that emits `vectors`. Its memory is the count of each cell."""

    overwrites = False

    def __init__(self, gadget: Gadget, vectors: Tensor) -> None:
        self._gadget, self._vectors = gadget, vectors
        self.bos, self.width = gadget.bos, gadget.wiring.circuit.size
        self._top = np.array([cell.top for cell in gadget.cells], np.int32)
        # Each row is one vector, and so shows one case.
        self._steps = np.zeros((len(vectors), len(gadget.cells)), np.int32)
        for place, cell in enumerate(gadget.cells):
            self._steps[cell.cases.rows, place] = cell.steps[cell.cases.shown]
        self.start: Memory = np.array([[cell.start for cell in gadget.cells]], np.int32).view(np.uint8)

    def advance(self, memory: Memory, inputs: Indices) -> Memory:
        counts = memory.copy().view(np.int32) + self._steps[inputs]
        return np.minimum(np.maximum(counts, 0), self._top).view(np.uint8)

    def output(self, memory: Memory, inputs: Indices) -> Tensor:
        wiring = self._gadget.wiring
        heads = np.empty((len(inputs), wiring.circuit.inputs - wiring.d_model), np.float32)
        for cell, counts in zip(self._gadget.cells, memory.copy().view(np.int32).T, strict=True):
            heads[:, cell.heads - wiring.d_model] = cell.stand_ins[cell.run_of(counts)]
        return wiring.run(self._vectors[inputs], heads)[:, wiring.out]
