"""Certificates for compiled weights that came without one that holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from synth.base.kinds import Head, Profile
from synth.base.limits import Limits
from synth.cascade.certificate import by_states, by_windows
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.certificate import Certificate
from synth.trials.alignment import as_holonomy
from synth.trials.unfolding import until_fatal_latch, until_sinks


def looks_compiled(model: Model) -> bool:
    """Return whether most of the embedding is whole numbers. No certificate serves trained weights."""
    return bool((np.rint(model.W_E) == model.W_E).mean() > 0.75)


def recovered(
    model: Model, machine: Transducer, brief: Limits, limits: Limits
) -> Iterator[Callable[[], Certificate]]:
    """Yield a function for each kind of certificate that the model may have, which builds it when called.

    `machine` is what the model is thought to compute, and `brief` the limits of a short search. A function
    raises `InconclusiveError` or `LimitError` if its kind does not fit the model.
    """
    is_soft = model.profile is Profile.SOFT
    yield partial(until_sinks, model, machine, brief)
    if is_soft:
        yield partial(as_holonomy, model, machine, limits, by_ranks=True)
        yield partial(as_holonomy, model, machine, limits, by_ranks=False)
    yield partial(until_fatal_latch, model, machine, limits)
    window = len(model.layers) // 2 if is_soft else sum(x.attention is Head.SLIDING for x in model.layers)
    if 0 < machine.states * window <= limits.explored_states:
        yield partial(by_windows, machine, window)
    yield partial(by_states, machine.delta)
    if brief != limits:  # long counts beside many states
        yield partial(until_sinks, model, machine, limits)
