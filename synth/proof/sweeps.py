"""Every value of a counting head, run through the units that read nothing else.

A head that counts takes up to 2ᵖ⁺¹ + 1 values, too many to combine with those of other heads. But the rest
of the circuit reads only a few of the units that depend on that head alone: the *visible* ones. Values for
which those agree are interchangeable.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import assert_never

import numpy as np

from synth.base.progress import advance
from synth.model.arithmetic import Format
from synth.model.form import Tensor
from synth.proof.audit import Audit
from synth.proof.certificate import expect
from synth.proof.circuit import Part
from synth.proof.tables import Indices, Mask
from synth.proof.wiring import Wiring

_MOST_CLASSES = 40
_MOST_RUNS = 2**15
_BATCH = 2**14
_BATCH_VALUES = 2**22
_TOO_MUCH = "the rest of the layer sees too much of a counter"


class Scale(Enum):
    """How a head's output follows from its count k."""

    RUNNING_SUM = auto()  # k·u − 1, with d = 1. It sticks at ±1, since fl(1 + u) = 1
    RECIPROCAL = auto()  # n = 1 over d = 1 + k. It sticks at d = 2ᵖ, since fl(2ᵖ + 1) = 2ᵖ
    SHARP_SHARE = auto()  # n = k over d = 1 + k. A sharp head ignores all writes once d sticks
    SOFT_SHARE = auto()  # the same in a soft head, where n takes one more step, and then sticks too

    def top(self, number_format: Format) -> int:
        """Return the count at which the head sticks."""
        match self:
            case Scale.RUNNING_SUM:
                return int(2 ** (number_format.precision + 1))
            case Scale.RECIPROCAL | Scale.SHARP_SHARE:
                return int(2**number_format.precision - 1)
            case Scale.SOFT_SHARE:
                return int(2**number_format.precision)
            case _:
                assert_never(self)

    def outputs(self, counts: Indices, number_format: Format) -> Tensor:
        """Return what the head gives at these counts."""
        match self:
            case Scale.RUNNING_SUM:
                return (counts * number_format.u - 1).astype(np.float32)
            case Scale.RECIPROCAL:
                return number_format.fl(1 / (1 + counts)).astype(np.float32)
            case Scale.SHARP_SHARE | Scale.SOFT_SHARE:
                d = np.minimum(1 + counts, 2**number_format.precision)
                return number_format.fl(counts / d).astype(np.float32)
            case _:
                assert_never(self)


@dataclass(frozen=True)
class Sweep:
    """The units that read one head and nothing else that varies. Equal sweeps give equal results."""

    part: Part  # its inputs are `constants`, then the head
    constants: tuple[float, ...]
    visible: tuple[int, ...]
    format: Format

    def batches(self, scale: Scale, audit: Audit) -> Iterator[tuple[Indices, Tensor]]:
        """Yield all counts in order, with the visible units as units × counts.

        Batches share their ends, so that every two neighbours meet in one of them.
        """
        circuit, top = self.part.circuit, scale.top(self.format)
        size = max(1, min(_BATCH, _BATCH_VALUES // circuit.size))
        for first in range(0, top, size):
            counts = np.arange(first, min(first + size, top) + 1)
            inputs = np.empty((len(self.constants) + 1, len(counts)), np.float32)
            inputs[:-1], inputs[-1] = np.reshape(self.constants, (-1, 1)), scale.outputs(counts, self.format)
            yield counts, circuit.run(inputs.T, audit).T[list(self.visible)]
            advance(f"{counts[-1]:,} of a counter's {top:,} values")


def sweeps_of(wiring: Wiring, heads: Indices) -> Iterator[tuple[Sweep, Indices]]:
    """Yield the sweep of each of these heads of the first layer, and its visible units in the circuit."""
    circuit, inputs = wiring.circuit, wiring.inputs
    others = np.ones(circuit.inputs, bool)
    others[: wiring.d_model], others[heads] = inputs.varying, False
    depends = circuit.forwards(wiring.marks(*heads[:, None], np.flatnonzero(others)))
    alone = depends[:, :-1] & (depends.sum(axis=1, keepdims=True) == 1)
    # What lies above can be reached only through the live outputs and what the heads store.
    exits = wiring.marks(np.concatenate([wiring.out[wiring.live], *(layer.v for layer in wiring.layers)]))
    # Any set of such units would do. A second layer's are left out, unless they lead nowhere.
    above = wiring.layers[0].out[-1] + 1
    if above < circuit.size:
        alone[above:] &= ~circuit.backwards(exits)[above:]
    visible = alone & (circuit.read_by(~alone) | exits)
    for shown, kept in zip(visible.T, circuit.backwards(alone).T, strict=True):
        constants = tuple(inputs.example[kept[: wiring.d_model]].tolist())
        places = tuple(shown[kept].nonzero()[0].tolist())
        yield Sweep(Part(circuit, kept), constants, places, wiring.audit.format), shown.nonzero()[0]


@lru_cache(maxsize=256)
def runs_of(sweep: Sweep, scale: Scale) -> tuple[Indices, bool]:
    """Return the counts at which some visible unit changes, from 0, and whether sums are order-free."""
    audit, runs = Audit(sweep.format), [0]
    for counts, seen in sweep.batches(scale, audit):
        runs += counts[1:][(seen[:, 1:] != seen[:, :-1]).any(axis=0)].tolist()
        expect(len(runs) <= _MOST_RUNS, _TOO_MUCH)
    return np.array(runs), audit.doubt is None


@dataclass(frozen=True, eq=False)
class Classes:
    """The values of a running sum, grouped by the visible units. Class 0 is that of −1."""

    members: Tensor  # one value of each class
    constant: Mask  # the visible units that are the same in all classes
    moves: frozenset[tuple[int, int, int]]  # (class, step, a class that may follow)
    order_free: bool


@lru_cache(maxsize=256)
def classes_of(sweep: Sweep) -> Classes:
    """Group a running sum's values. A class need not be a run: a flip-flop sees its counter's parity."""
    audit = Audit(sweep.format)
    views: list[Tensor] = []
    members: list[int] = []
    neighbours = np.zeros(_MOST_CLASSES**2, np.intp)
    for counts, seen in sweep.batches(Scale.RUNNING_SUM, audit):
        classes, unplaced, number = np.zeros(len(counts), np.int16), np.ones(len(counts), bool), 0
        while unplaced.any():
            if number == len(views):
                expect(number < _MOST_CLASSES, _TOO_MUCH)
                views.append(seen[:, unplaced.argmax()].copy())
                members.append(counts[unplaced.argmax()])
            unplaced &= (seen != views[number][:, None]).any(axis=0)
            classes += unplaced
            number += 1
        neighbours += np.bincount(classes[:-1] * _MOST_CLASSES + classes[1:], minlength=len(neighbours))
    steps = [divmod(int(pair), _MOST_CLASSES) for pair in np.flatnonzero(neighbours)]
    moves = {(0, -1, 0), (int(classes[-1]), 1, int(classes[-1]))}  # it sticks at both ends
    moves |= {(number, 0, number) for number in range(len(views))}
    moves |= {(low, 1, high) for low, high in steps} | {(high, -1, low) for low, high in steps}
    constant = (np.array(views) == views[0]).all(axis=0)
    values = Scale.RUNNING_SUM.outputs(np.array(members), sweep.format)
    return Classes(values, constant, frozenset(moves), audit.doubt is None)
