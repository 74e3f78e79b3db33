"""Certificates read off the weights: a machine unfolded by what the model's heads are seen to hold.

Before a word reaches a sink, the heads of a compiled model take few values together. In a sink they run on,
in every combination, and nothing reads them. So these unfoldings follow the heads outside the sinks only.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from synth.base.kinds import Head
from synth.base.limits import Limits
from synth.base.progress import advance
from synth.cascade.certificate import by_states
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.certificate import Certificate, expect
from synth.proof.extraction import Stacker
from synth.proof.machine import StreamMachine
from synth.proof.tables import Indices, Mask
from synth.runner.forward import Forward
from synth.trials.words import Trial

_MOST_WORK = 2**38  # positions run, times the model's parameters: some seconds
_WORK_OF_A_LAYER = 2**25  # however few positions it runs


@np.errstate(all="ignore")
def until_sinks(model: Model, machine: Transducer, limits: Limits) -> Certificate:
    """Return a certificate whose state is the machine's together with the memory of all the model's heads.

    Each sink of the machine stays a single state, whatever the heads hold there.
    """
    expect(machine.sinks and 0 not in machine.sinks, "the language has no sink to leave out")
    whole, states = StreamMachine.embedding(model, machine.delta, limits)
    is_cut = np.isin(states[whole.target], machine.sinks) & (whole.token < whole.letters)
    # An edge into a sink is followed no further, like one for `eos`.
    cut = replace(whole, token=np.where(is_cut, whole.letters, whole.token))
    stacker = Stacker(model, limits)
    while stacker.layers_left:
        cut, below = stacker.deepen(cut)
        states = states[below]
    node = np.full(machine.states, -1)
    node[list(machine.sinks)] = cut.states + np.arange(len(machine.sinks))
    entered = node[machine.delta[np.append(states, machine.sinks)]]
    entered[: cut.states] = np.where(entered[: cut.states] < 0, cut.tables()[0], entered[: cut.states])
    return by_states(entered)


def until_fatal_latch(model: Model, machine: Transducer, limits: Limits) -> Certificate:
    """Return a certificate whose state is the machine's together with the bits that the heads hold.

    A latch is *fatal* if it is never set outside a sink. Once one is set, the state keeps only which it is.
    This serves where several latches each lead to one sink, so that none is set after every word in it.
    """
    heads = _HeldBits(model, machine, limits)
    expect(machine.sinks and heads.latches.any(), "the model has no latch for a sink")
    fatal = heads.latches.copy()

    def outside_sinks(state: int, bits: Mask) -> bytes:
        if state in machine.sinks:
            return b""
        fatal[bits] = False
        return bits.tobytes()

    def until_fatal(state: int, bits: Mask) -> bytes:
        held = (bits & fatal).nonzero()[0]
        return b"fatal" + held[:1].tobytes() if len(held) else bits.tobytes()

    heads.unfold(outside_sinks)
    expect(fatal.any(), "the model has no latch for a sink")
    return by_states(heads.unfold(until_fatal))


class _HeldBits:
    """Reads the coordinates that a model's heads write. `latches` marks those that may be latches."""

    def __init__(self, model: Model, machine: Transducer, limits: Limits) -> None:
        self._model, self._machine, self._limits, self._forward = model, machine, limits, Forward(model)
        self._written = [layer.W_O.any(axis=(0, 1)) for layer in model.layers]
        may_latch = [x.attention is not Head.SLIDING and x.b_V.shape[1] == 1 for x in model.layers]
        self.latches = np.array(may_latch, bool).repeat(np.array([x.sum() for x in self._written], np.intp))

    def unfold(self, kept: Callable[[int, Mask], bytes]) -> Indices:
        """Return the automaton whose state is the machine's, the phase, and what is `kept` of the bits.

        It is explored breadth first, by running the model on one word for each state.
        """
        trial, numbers, found = Trial(self._machine), dict[tuple[int, int, bytes], int](), []
        words, phase, work = np.zeros(1, np.intp), 0, 0
        while len(words):
            advance(f"following the heads through {len(numbers):,} states")
            fresh = []
            for word, bits in zip(words.tolist(), self._bits(trial, words), strict=True):
                key = trial.states[word], phase, kept(trial.states[word], bits)
                fresh += [word] * (key not in numbers)
                found.append(numbers.setdefault(key, len(numbers)))
            size = trial.forest.size + len(fresh) * len(self._machine.alphabet)
            work += size * self._model.parameters + len(self._written) * _WORK_OF_A_LAYER
            self._limits.require("explored_states", size, "following the heads")
            expect(work <= _MOST_WORK or not fresh, "the heads hold too many different bits")
            words, phase = trial.branch(np.array(fresh, np.intp)).ravel(), (phase + 1) % self._model.period
        return np.reshape(found[1:], (len(numbers), -1))

    def _bits(self, trial: Trial, words: Indices) -> Mask:
        """Return which of the written coordinates are 1 at an `eos` after each word."""
        attended = islice(self._forward.stages(trial.forest, words), 1, None, 2)
        stages = zip(attended, self._written, strict=True)
        return np.hstack([(x.table[:, written] == 1)[x.ids[trial.forest.size :]] for x, written in stages])
