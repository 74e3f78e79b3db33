"""The machine that a model computes, from its weights (Figure 1, Propositions 9 to 13)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import assert_never

import numpy as np

from synth.base.errors import LimitError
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
from synth.proof.machine import Machine, clocked
from synth.proof.merging import MOST_PAIRS, companions, merged, regrouped
from synth.proof.stacking import stack
from synth.proof.tables import Indices, Mask, distinct, minimal, ranked

_SLACK = 1.25  # a machine is minimised once it has grown by this factor


@dataclass(frozen=True)
class Behaviour:
    """What a model computes, and the first map not seen to be free of summation order."""

    machine: Transducer
    doubt: str | None


class PastLimitError(LimitError):
    """A layer has too many states. `sizes` has the number of states after each layer below it."""

    sizes: tuple[int, ...] = ()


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
    audit, letters = Audit(model.format), len(model.alphabet)
    if certificate is None:
        delta, invariant = np.zeros((1, letters), np.intp), None
    else:
        delta, invariant = certificate.transitions(letters), certificate.invariant
        limits.require("explored_states", len(delta) * model.period, "the certificate")
        delta = clocked(delta, model.period)[0]
    if invariant is Invariant.INTERVALS:
        bos, on, shown = columns_by_intervals(model, delta, audit, limits)
    else:
        top = _explore(model, delta, certificate, audit, limits)
        if invariant is Invariant.SETS:
            ours = theirs = np.arange(len(delta))
        elif top.has_choices:
            expect(top.states * len(delta) <= MOST_PAIRS, "too many states are left after merging")
            ours, theirs = np.nonzero(companions(top, delta))
        else:
            delta = top.tables()[0]
            ours = theirs = np.arange(len(delta))
        bos, (on, shown) = top.bos, _columns(model, top, ours, theirs, audit)
    machine = _transducer(model, delta, bos, on, shown, audit)
    return Behaviour(machine, audit.doubt)


def _explore(
    model: Model, delta: Indices, certificate: Certificate | None, audit: Audit, limits: Limits
) -> Machine:
    """Stack the layers one on another, keeping only the machine of those so far.

    For `SETS` that machine always has the states of `delta`: after each layer, the heads' memory is merged
    away. Otherwise it is regrouped as a guide proposes, or else kept near its minimal size.
    """
    invariant = certificate.invariant if certificate else None
    machine = Machine.embedding(model, delta if invariant is Invariant.SETS else 0 * delta[:1])
    guide = certificate.guide() if certificate and certificate.guide else None
    sizes: list[int] = []
    least, stacker = 1, _Stacker(model, audit, limits)
    while len(sizes) < len(model.layers):
        try:
            with step(f"proving layer {len(sizes) + 1} of {len(model.layers)}"):
                advance(f"{machine.states:,} state{'s' * (machine.states > 1)}")
                machine, below, layers = stacker.deepen(machine, len(sizes))
        except LimitError as error:
            past = PastLimitError(str(error))
            past.sizes = tuple(sizes)
            raise past from None
        if invariant is Invariant.SETS:
            machine = merged(machine, below)
        elif guide and len(sizes) + layers < len(model.layers) and (proposal := guide(machine, below)):
            machine = regrouped(machine, proposal)
        elif machine.states > _SLACK * least or machine.states < least:
            machine = machine.minimised()
            least = machine.states
        sizes += [machine.states] * layers
    return machine


class _Stacker:
    """Puts a model's layers on top of machines."""

    def __init__(self, model: Model, audit: Audit, limits: Limits) -> None:
        self._model, self._audit, self._limits = model, audit, limits
        self._live, self._sliding = live_coordinates(model), SlidingCores(audit)

    def deepen(self, below: Machine, depth: int) -> tuple[Machine, Indices, int]:
        """Add the next layer, or the two of a flip-flop. Return what `stack` does, and how many."""
        layer, where = self._model.layers[depth], f"layer {depth}"
        match layer.attention:
            case Head.SLIDING:
                core = self._sliding.on(below, layer, depth)
                return *stack(below, core, self._live[depth + 1], self._limits, where), 1
            case Head.SHARP | Head.SOFT:
                return self._summing(below, LayerMaps(layer, depth), depth, where)
            case _:
                assert_never(layer.attention)

    def _summing(
        self, below: Machine, maps: LayerMaps, depth: int, where: str
    ) -> tuple[Machine, Indices, int]:
        """Take the heads as latches, else as cells, else as they are. Each way is right if it succeeds."""
        audit, limits, core = self._audit, self._limits, None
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
    model: Model, top: Machine, ours: Indices, theirs: Indices, audit: Audit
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


def _transducer(
    model: Model, delta: Indices, bos: Tensor, on: Mask, shown: Indices, audit: Audit
) -> Transducer:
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
    return machine_of(model.alphabet, delta, model.output, answers, emits)
