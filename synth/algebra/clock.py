"""A machine that also knows its position modulo a period, as a model with `--period` does."""

from __future__ import annotations

import numpy as np

from synth.base.limits import Limits
from synth.language.exploration import explore
from synth.language.transducer import Transducer


class ClockedMachine(Transducer):
    """The reachable product of a machine with the number of letters read, modulo `period`.

    It has the machine's letters and outputs, and its states are numbered breadth first. State s pairs the
    machine's state `origin[s]` with the phase `phase[s]`. Unlike other machines it is not minimal: some word
    tells apart any two states of one phase, but perhaps none tells apart two of different phases.
    """

    def __init__(self, machine: Transducer, period: int, limits: Limits) -> None:
        where = f"this language with a period of {period:,}"
        limits.require("states", period, where)
        pairs, rows = explore(
            (0, 0),
            lambda pair: [(target, (pair[1] + 1) % period) for target in machine.rows[pair[0]]],
            lambda count: limits.require("states", count, where),
        )
        self.origin = [state for state, _ in pairs]
        self.phase = [phase for _, phase in pairs]
        self.output, self._alphabet, self._answers = machine.output, machine.alphabet, machine.answers
        self._delta, self._emits = np.array(rows, dtype=np.int32), machine.emits[self.origin]
        self._delta.flags.writeable = self._emits.flags.writeable = False
