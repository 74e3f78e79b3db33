"""The machine that a model computes, from its weights (Figure 1, Propositions 9 to 13)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import assert_never

import numpy as np

from synth.base.kinds import Head
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.progress import advance, step
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.dfa import machine_of
from synth.language.transducer import UNREAD, Transducer
from synth.model.form import Model, Tensor
from synth.proof.audit import AffineMap, Audit
from synth.proof.certificate import Certificate, InconclusiveError, Invariant, expect
from synth.proof.cores import FoldingCore, LayerMaps, SlidingCores
from synth.proof.gadgets import StackedGadget, recognise
from synth.proof.inputs import Vectors
from synth.proof.intervals import columns_by_intervals
from synth.proof.liveness import live_coordinates
from synth.proof.machine import StreamMachine
from synth.proof.merging import companions, merged, merged_by_floors
from synth.proof.stacking import stack
from synth.proof.tables import Indices, Mask, distinct, minimal, ranked

_SLACK = 1.25  # a machine is minimised once it has grown by this factor


@dataclass(frozen=True)
class Behaviour:
    """What a model computes. `doubt` names the first affine map that may depend on the order of summation."""

    machine: Transducer
    doubt: str | None


def extract(model: Model, limits: Limits = DEFAULT_LIMITS) -> Transducer:
    """Return the minimal machine that the weights compute, whoever made them: for a verdict, a DFA.

    Raises `LimitError` if some layer has more states than `limits.explored_states`, or the result more than
    `limits.states`.
    """
    machine = behaviour_of(model, limits).machine
    limits.require("states", machine.states, "the model's language")
    return machine


@np.errstate(all="ignore")  # overflow and NaN are part of the arithmetic
def behaviour_of(
    model: Model, limits: Limits = DEFAULT_LIMITS, certificate: Certificate | None = None
) -> Behaviour:
    """Return what the weights compute. A certificate may shorten the work, and never changes the answer.

    Raises `LimitError`, or with a certificate `InconclusiveError`, if that was not found.
    """
    stacker, letters = Stacker(model, limits), len(model.alphabet)
    claimed = np.zeros((1, letters), np.intp) if certificate is None else certificate.transitions(letters)
    bottom, origins = StreamMachine.embedding(model, claimed, limits)
    delta, audit = bottom.tables()[0], stacker.audit
    if certificate is None:
        top = _exact(bottom, stacker)
    elif certificate.invariant is Invariant.INTERVALS:
        return _behaviour(model, delta, *columns_by_intervals(model, bottom, audit, limits), audit)
    else:
        blocks = np.take(certificate.blocks, origins) if certificate.floors else np.arange(bottom.states)
        top = _by_sets(bottom, blocks, certificate, stacker)
    if top.has_choices:
        ours, theirs = companions(top, delta, limits)
    else:
        delta, ours, theirs = top.tables()[0], np.arange(top.states), np.arange(top.states)
    return _behaviour(model, delta, top.bos, *_columns(model, top, ours, theirs, audit), audit)


def _exact(machine: StreamMachine, stacker: Stacker) -> StreamMachine:
    """Stack the layers on a machine, keeping only the machine of those so far, near its minimal size."""
    least = 1
    while stacker.layers_left:
        machine = stacker.deepen(machine)[0]
        if stacker.layers_left and not least <= machine.states <= _SLACK * least:
            machine = machine.minimised()
            least = machine.states
    return machine


def _by_sets(
    machine: StreamMachine, blocks: Indices, certificate: Certificate, stacker: Stacker
) -> StreamMachine:
    """Stack the layers on a machine whose states lie in these blocks, and forget all but the block."""
    machine, labels = merged(machine, blocks[:, None])
    blocks, floors, done = labels[:, 0], certificate.floors, 0
    while stacker.layers_left:
        machine, below = stacker.deepen(machine)
        blocks = blocks[below]
        if not floors:
            machine, labels = merged(machine, blocks[:, None])
            blocks = labels[:, 0]
        elif stacker.layers_left in certificate.merges:
            whole, begun = certificate.merges[stacker.layers_left]
            machine, blocks = merged_by_floors(
                machine, blocks, floors[done:whole], floors[whole:begun], stacker.limits
            )
            done = whole
    return machine


class Stacker:
    """Puts a model's layers on top of machines, from the bottom up."""

    def __init__(self, model: Model, limits: Limits) -> None:
        self._model, self.limits, self.audit, self._depth = model, limits, Audit(model.format), 0
        self._live, self._sliding = live_coordinates(model), SlidingCores(self.audit)

    @property
    def layers_left(self) -> int:
        return len(self._model.layers) - self._depth

    def deepen(self, below: StreamMachine) -> tuple[StreamMachine, Indices]:
        """Add the next layer, or the two of a flip-flop. Also return the state below each new state."""
        depth, layer = self._depth, self._model.layers[self._depth]
        with step(f"proving layer {depth + 1} of {len(self._model.layers)}"):
            advance(f"{below.states:,} state{'s' * (below.states > 1)}")
            match layer.attention:
                case Head.SLIDING:
                    core, layers = self._sliding.on(below, layer, depth), 1
                    machine, states = stack(below, core, self._live[depth + 1], self.limits, f"layer {depth}")
                case Head.SHARP | Head.SOFT:
                    machine, states, layers = self._summing(
                        below, LayerMaps(layer, depth), depth, f"layer {depth}"
                    )
                case _:
                    assert_never(layer.attention)
        self._depth += layers
        return machine, states

    def _summing(
        self, below: StreamMachine, maps: LayerMaps, depth: int, where: str
    ) -> tuple[StreamMachine, Indices, int]:
        """Stack a layer of sharp or soft heads. Return what `deepen` does, and how many layers that took.

        The heads are taken as latches, else as cells, else as plain sums. Each way is right if it succeeds.
        """
        audit, limits, core = self.audit, self.limits, None
        # Latches are unlikely if a head has several values, or if all start at −1 as running sums do.
        if maps.layer.b_V.shape[1] == 1 and (below.bos @ maps.value.W + maps.value.b != -1).any():
            core = FoldingCore(below, maps, audit, limits, where)
        if core is None or not core.only_latches:
            try:
                gadget = recognise(Vectors(below), self._model, maps, depth, self._live)
                named = f"{where} ({gadget.doubt})" if gadget.doubt else where
                stacked = stack(
                    below, StackedGadget(gadget, below.vectors), gadget.wiring.live, limits, named
                )
            except InconclusiveError as error:
                where += f" ({error})"
            else:
                audit.suspect(gadget.wiring.audit.doubt)
                return *stacked, len(gadget.wiring.layers)
        core = core or FoldingCore(below, maps, audit, limits, where)
        return *stack(below, core, self._live[depth + 1], limits, where), 1


def _columns(
    model: Model, top: StreamMachine, ours: Indices, theirs: Indices, audit: Audit
) -> tuple[Mask, Indices]:
    """Return the sets of columns that can be on, and which each state of an automaton has at each token read.

    Every word leads `top` and that automaton to some pair (`ours[i]`, `theirs[i]`). All edges that can go
    with one state and token of the automaton must agree, or the automaton does not decide the output.
    """
    place, edges = top.edges_from(ours)
    is_read = (top.token[edges] == top.letters) == model.output.at_eos
    cells = theirs[place[is_read]], top.token[edges[is_read]]
    vectors, vector_of = ranked(top.vector[edges[is_read]], len(top.vectors))
    on = audit.affine(top.vectors[vectors], AffineMap("unembed.W_U", *model.unembed)) > 0
    members, numbers = distinct(on)
    shown = np.full((theirs.max() + 1, top.tokens), UNREAD)
    shown[cells] = numbers[vector_of]
    expect(
        (shown[cells] == numbers[vector_of]).all(), "an output depends on more than the certificate's state"
    )
    return on[members], shown[:, top.letters :] if model.output.at_eos else shown[:, : top.letters]


def _behaviour(
    model: Model, delta: Indices, bos: Tensor, on: Mask, shown: Indices, audit: Audit
) -> Behaviour:
    """Return the machine whose state s has the columns `on[shown[s, i]]` at the i-th token that is read."""
    members, numbers = distinct(on)
    delta, shown = minimal(delta, numbers[shown])
    answers = [tuple(np.flatnonzero(row).tolist()) for row in on[members]]
    emits = np.full((len(delta), FIRST_LETTER + delta.shape[1]), UNREAD)
    if model.output.at_eos:
        emits[:, EOS] = shown[:, 0]
    else:
        emits[:, BOS], emits[:, FIRST_LETTER:] = len(answers), shown
        logits = audit.affine(bos[None], AffineMap("unembed.W_U", *model.unembed))
        answers.append(tuple(np.flatnonzero(logits[0] > 0).tolist()))
    return Behaviour(machine_of(model.alphabet, delta, model.output, answers, emits), audit.doubt)
