"""A flip-flop's counter and registers, explored alone and shown to act as one bit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from synth.model import steps
from synth.model.arithmetic import Format
from synth.model.form import Tensor
from synth.proof.audit import Audit
from synth.proof.certificate import expect
from synth.proof.circuit import Part
from synth.proof.sweeps import Classes
from synth.proof.tables import Indices, distinct

_MOST_STATES = 200  # of one cell
_Numbers = tuple[float, ...]
_State = tuple[int, _Numbers]  # the class of the counter, and the registers


@dataclass(frozen=True)
class CellCircuit:
    """A cell's own units with all that they read. Equal values of this class give equal results.

    The part's inputs are some coordinates of the vector below, then some heads. A head of another cell is
    among them only behind a unit that is the same for all its values, so its value after `bos` serves.
    """

    part: Part
    cases: tuple[_Numbers, ...]  # all values that those coordinates take together
    at_letter: tuple[bool, ...]  # for each case
    after_bos: _Numbers  # the value of each head
    heads: tuple[int, ...]  # the inputs that are the cell's counter and then its registers
    written: tuple[int, ...]  # the units that are the values of these heads
    leaving: tuple[int, ...]  # the own units that something else reads
    counter: Classes
    weights: tuple[float, float]  # with which the two layers store a value
    format: Format

    def run(self, memories: Tensor, wanted: tuple[int, ...], audit: Audit, *, whole: bool) -> Tensor:
        """Return the wanted units, as memories × cases × units. Unless `whole`, only they need be finite."""
        cases, circuit = np.array(self.cases, np.float32), self.part.circuit
        inputs = np.empty((len(memories), len(cases), circuit.inputs), np.float32)
        inputs[..., : cases.shape[1]], inputs[..., cases.shape[1] :] = cases, self.after_bos
        inputs[..., list(self.heads[: memories.shape[1]])] = memories[:, None]
        marks = np.full((circuit.size, 1), whole)
        marks[list(wanted)] = True
        kept = circuit.backwards(marks)[:, 0]
        values = circuit.part(kept).run(inputs.reshape(-1, circuit.inputs)[:, kept[: circuit.inputs]], audit)
        return values[:, (kept.cumsum() - 1)[list(wanted)]].reshape(*inputs.shape[:2], len(wanted)) + 0


class Bit(NamedTuple):
    """A cell as a bit that starts at 0."""

    steps: Indices  # for each case: 1 sets the bit, −1 clears it and 0 keeps it
    stand_ins: Tensor  # for each value of the bit, a counter and registers that show it
    order_free: bool


@lru_cache(maxsize=512)
def as_one_bit(cell: CellCircuit) -> Bit:
    """Show that the cell's states fall into two sets that nothing outside it can tell apart any further."""
    audit = Audit(cell.format)
    states, edges = _explore(cell, audit)
    memories = np.array(
        [(cell.counter.members[number], *registers) for number, registers in states], np.float32
    )
    # Two states have the same bit if all that leaves the cell is the same for them, in every case.
    shown = cell.run(memories, cell.leaving, audit, whole=True)
    members, bit = distinct(shown.reshape(len(states), -1))
    expect(len(members) <= 2, "a cell shows more than one bit")
    # The bit is a quotient of the cell only if the case and the bit decide the next bit.
    moves = {(case, bit[source], bit[target]) for case, source, target in edges}
    expect(len({move[:2] for move in moves}) == len(moves), "a cell's next bit needs more than its bit")
    after = np.zeros((len(cell.cases), 2), np.intp)
    for case, before, following in moves:
        after[case, before] = following
    expect((after[:, 0] <= after[:, 1]).all(), "a letter flips a cell's bit")
    return Bit(after.sum(axis=1) - 1, memories[members[[0, -1]]], audit.doubt is None)


def _explore(cell: CellCircuit, audit: Audit) -> tuple[list[_State], list[tuple[int, int, int]]]:
    """Return all states that the cell may reach under any sequence of cases, and (case, source, target).

    A class stands for many values of the counter, so a step may have several targets. All are followed.
    """
    number_format, stored = cell.format, np.flatnonzero(cell.at_letter)
    v = cell.run(cell.counter.members[:, None], cell.written, audit, whole=False).astype(np.float64)
    # The counter's value lies below both layers' heads, so it is the same for all classes.
    counted = number_format.fl(cell.weights[0] * v[0, stored, 0]) / number_format.u
    expect(np.isin(counted, (-1, 0, 1)).all(), "a counter does not start at −1 and move by u")
    gains = number_format.fl(cell.weights[1] * v[:, stored, 1:])
    following: dict[tuple[float, float], list[int]] = {}
    for source, step, target in sorted(cell.counter.moves):
        following.setdefault((source, step), []).append(target)

    first_head = len(cell.cases[0])
    states = [(0, tuple(cell.after_bos[head - first_head] for head in cell.heads[1:]))]
    edges = []
    for source, (number, registers) in enumerate(states):
        sums = steps.add(registers, gains[number], number_format).tolist()
        for case, direction, after in zip(stored.tolist(), counted.tolist(), sums, strict=True):
            for reached in following[number, direction]:
                if (state := (reached, tuple(after))) not in states:
                    states.append(state)
                    expect(len(states) <= _MOST_STATES, "a cell's registers take too many values")
                edges.append((case, source, states.index(state)))
    return states, edges
