"""A language's automaton, unfolded by the bits that a model's heads are seen to hold.

Latches that happen to tell a few words apart are no function of the language's state. Before the sink they
take few values together, but in it they go on being set, in every combination. So the unfolding follows
them only until a *fatal* latch is set: one that is never set outside a sink.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from synth.base.kinds import Head
from synth.base.progress import advance
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.tables import Indices, Mask
from synth.runner.forward import Forward
from synth.trials.words import Trial

_MOST_WORK = 2**36  # positions run, times the model's parameters: a few seconds
_WORK_OF_A_LAYER = 2**23  # however few positions it runs
_MOST_WORDS = 50_000


def by_held_bits(model: Model, machine: Transducer) -> Iterator[Indices]:
    """Yield the transitions of the unfolding, if the model has a fatal latch and the unfolding is small."""
    heads = _Heads(model)
    if not (machine.sinks and heads.latches.any()):
        return
    fatal = heads.latches.copy()

    def outside_sinks(state: int, bits: Mask) -> bytes:
        if state in machine.sinks:
            return b""
        fatal[bits] = False
        return bits.tobytes()

    def until_fatal(state: int, bits: Mask) -> bytes:
        held = (bits & fatal).nonzero()[0]
        return b"fatal" + held[:1].tobytes() if len(held) else bits.tobytes()

    if heads.unfold(machine, outside_sinks) and fatal.any() and (rows := heads.unfold(machine, until_fatal)):
        yield np.array(rows, np.intp)


class _Heads:
    """Reads the coordinates that a model's heads write. `latches` marks those that may be latches."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._written = [layer.W_O.any(axis=(0, 1)) for layer in model.layers]
        may_latch = [x.attention is not Head.SLIDING and x.b_V.shape[1] == 1 for x in model.layers]
        self.latches = np.array(may_latch, bool).repeat([written.sum() for written in self._written])

    def unfold(self, machine: Transducer, kept: Callable[[int, Mask], bytes]) -> list[list[int]] | None:
        """Explore words breadth first, one for each state and for what is `kept` of the bits after it."""
        trial, forward = Trial(machine), Forward(self._model)
        numbers: dict[tuple[int, bytes], int] = {}
        found: list[int] = []
        words, work = np.zeros(1, np.intp), 0
        while len(words):
            advance(f"following the heads through {len(numbers):,} states")
            fresh = []
            for word, bits in zip(words.tolist(), self._bits(forward, trial, words), strict=True):
                key = trial.states[word], kept(trial.states[word], bits)
                fresh += [word] * (key not in numbers)
                found.append(numbers.setdefault(key, len(numbers)))
            size = trial.forest.size + len(fresh) * len(machine.alphabet)
            work += size * self._model.parameters + len(self._written) * _WORK_OF_A_LAYER
            if fresh and (work > _MOST_WORK or size > _MOST_WORDS):
                return None
            words = trial.branch(np.array(fresh, np.intp)).ravel()
        return np.reshape(found[1:], (len(numbers), -1)).tolist()

    def _bits(self, forward: Forward, trial: Trial, words: Indices) -> Mask:
        """Return which of the written coordinates are 1 at an `eos` after each word."""
        attended = islice(forward.stages(trial.forest, words), 1, None, 2)
        stages = zip(attended, self._written, strict=True)
        return np.hstack([(x.table[:, written] == 1)[x.ids[trial.forest.size :]] for x, written in stages])
