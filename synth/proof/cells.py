"""A *cell*: a part of the heads' memory that acts as a saturating count, independently of the other cells."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth.model.form import Tensor
from synth.proof.inputs import Cases
from synth.proof.tables import Indices


@dataclass(frozen=True, eq=False)
class MemoryCell:
    """A count from 0 to `top`. Each letter adds a step of −1, 0 or 1, and the count sticks at both ends.

    A delay, a latch and a flip-flop are the case where `top` is 1. The counts fall into *runs*, in each of
    which the layers give the same output and the same steps. So one count of a run can stand in for all.
    """

    heads: Indices  # the circuit's inputs through which the cell is read
    start: int  # the count after `bos`
    top: int
    runs: Indices  # the first count of each run
    stand_ins: Tensor  # runs × heads: what those inputs hold
    cases: Cases  # of the coordinates that decide the step
    steps: Indices  # for each case

    def run_of(self, counts: Indices) -> Indices:
        """Return the run that each count lies in."""
        return self.runs.searchsorted(counts, side="right") - 1

    def step_range(self, rows: int) -> tuple[Indices, Indices]:
        """Return the least and the greatest step that each row of the inputs can cause."""
        least, greatest = np.ones(rows, np.intp), np.full(rows, -1)
        np.minimum.at(least, self.cases.rows, self.steps[self.cases.shown])
        np.maximum.at(greatest, self.cases.rows, self.steps[self.cases.shown])
        return least, greatest
