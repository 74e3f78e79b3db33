"""Certificates for the checker, derived from a language that the model is thought to compute.

Each is that language's automaton, or an unfolding of it that also knows what some construction's heads hold.
None is believed, so nothing here needs to be right for a proof to be sound.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.errors import LimitError
from synth.base.graphs import strong_components
from synth.base.kinds import Head, Profile
from synth.base.limits import Limits
from synth.cascade.construction import Problem
from synth.cascade.searches.state.search import unfoldings
from synth.cascade.towers.holonomy import ranks_of
from synth.language.exploration import explore
from synth.language.transducer import Transducer
from synth.lowering.counters import capacity
from synth.model.form import Model
from synth.proof.certificate import Certificate, Invariant
from synth.proof.comparison import on_letters
from synth.proof.tables import Indices
from synth.trials.guides import Companions, Tiles
from synth.trials.held_bits import by_held_bits
from synth.trials.narrowing import Narrowing

_Attempt = tuple[Certificate | None, Limits]

_FEW_STATES, _MANY_STATES = 12_000, 50_000
_STATES_FOR_EACH_TRANSITION = 4
# Merging early can lose a proof, and a merged machine is no longer minimised. Merging late needs more room.
_EXACT_UP_TO = (32_000, 4_000, 500)  # states
_SHORT_WINDOW = 4  # sliding layers
_PARAMETERS_FOR_EACH_IMAGE_SET = 10


def attempts(
    model: Model, guesses: Sequence[Transducer], limits: Limits, inconclusive: Container[Certificate] = ()
) -> Iterator[_Attempt]:
    """Yield short cuts to a proof, the cheap ones first: a certificate or none, and how far to search.

    Most models have about as many states as their language, and an exact search proves them at once. The
    caller adds to `inconclusive` as it goes. More room would not help those, so they are not offered again.
    """
    # Each guess is tried with its letters in the order of the model's tokens.
    recast = (x if x.alphabet == model.alphabet else on_letters(x, model.alphabet) for x in guesses)
    machines = list(dict.fromkeys(machine for machine in recast if machine.alphabet == model.alphabet))
    # Only holonomy cascades repay a guide, and only the soft profile holds them.
    soft = machines if model.profile is Profile.SOFT and model.period == 1 else []
    merging = [
        Certificate(machine.delta, Invariant.GUIDED, partial(Companions, machine.delta, states))
        for states in _EXACT_UP_TO
        for machine in soft
    ]
    by_state = [Certificate(machine.delta, Invariant.INTERVALS) for machine in machines]
    windows = (x for machine in machines for x in _with_windows(model, machine, limits))
    few = _FEW_STATES + _STATES_FOR_EACH_TRANSITION * max(guess.emits.size for guess in guesses)

    def within(states: int, certificates: Iterable[Certificate | None]) -> Iterator[_Attempt]:
        room = replace(limits, explored_states=min(states, limits.explored_states))
        return ((x, room) for x in certificates if x not in inconclusive)

    yield from within(few, [None])
    if sum(layer.attention is Head.SLIDING for layer in model.layers) >= _SHORT_WINDOW:
        yield from within(limits.explored_states, windows)  # otherwise they come last
    # Intervals are quick where they succeed. Where they are too wide, they soon make everything unknown.
    yield from within(4 * few, by_state)
    yield from within(limits.explored_states, (x for one in soft for x in _with_tiles(model, one, limits)))
    # Finding the clocks takes seconds, so longer searches come first.
    if few < min(_MANY_STATES, limits.explored_states):
        yield from within(_MANY_STATES, [None])
    if few < _MANY_STATES < limits.explored_states:
        yield from within(_MANY_STATES, merging[len(soft) :])
    clocks = (x for machine in machines for x in _with_clocks(model, machine, limits))
    held = (Certificate(x, Invariant.INTERVALS) for machine in machines for x in by_held_bits(model, machine))
    yield from within(limits.explored_states, chain(clocks, merging, by_state, windows, held))


def longest_window(model: Model) -> int:
    """Return how many of the last letters the model's delays can hold at most."""
    sliding = sum(layer.attention is Head.SLIDING for layer in model.layers)
    return len(model.layers) // 2 if model.profile is Profile.SOFT else sliding


def _with_windows(model: Model, machine: Transducer, limits: Limits) -> Iterator[Certificate]:
    """Yield the machine unfolded for the longest window that the model's delays can hold, if it has any."""
    window = longest_window(model)
    if window and machine.states * window <= limits.explored_states:
        yield Certificate(_settling(machine, window), Invariant.SETS)


def _with_tiles(model: Model, machine: Transducer, limits: Limits) -> Iterator[Certificate]:
    """Yield a guide for each holonomy decomposition of the machine that the model can be made from."""
    most = min(limits.image_sets, 1 + model.parameters // _PARAMETERS_FOR_EACH_IMAGE_SET)
    ranks, limits = ranks_of(machine), replace(limits, image_sets=most)
    for parts in [ranks] * (len(ranks) > 1) + [[list(range(machine.states))]]:
        with suppress(LimitError):
            narrowing = Narrowing(machine, parts, limits)
            spare = narrowing.floors - (len(model.layers) + 1) // 2  # a level takes two layers at most
            if spare >= 0 and Loops(machine).cycle(limits) is None:  # else tiles do not map onto tiles
                yield Certificate(machine.delta, Invariant.GUIDED, partial(Tiles, narrowing, spare))


def _with_clocks(model: Model, machine: Transducer, limits: Limits) -> Iterator[Certificate]:
    """Repeat the search for bits and counts, and yield the machine unfolded by the clocks that it takes."""
    if (
        all(layer.attention is Head.SLIDING for layer in model.layers)
        or machine.states > limits.explored_states
    ):
        return
    with suppress(LimitError):
        problem = Problem(Loops(machine), model.profile, limits, capacity(model.format))
        for table in unfoldings(problem, len(model.layers)):
            yield Certificate(np.array(explore(0, table.tolist().__getitem__)[1]), Invariant.INTERVALS)


def _settling(machine: Transducer, window: int) -> Indices:
    """Unfold a machine by the letters read since its run entered a strongly connected component.

    Delays tell the state only once a whole window of letters lies inside the component, and until then the
    latches above them count those letters. Letters that move no state pass the delays by.
    """
    rows, component = machine.rows, strong_components(machine.rows)
    sizes = Counter(component)
    moving = (machine.delta != np.arange(machine.states)[:, None]).any(axis=0).tolist()

    def successors(node: tuple[int, int]) -> Iterator[tuple[int, int]]:
        state, read = node
        for target, moves in zip(rows[state], moving, strict=True):
            stays = component[target] == component[state] and sizes[component[state]] > 1
            yield target, min(read + moves, window) if stays else 0

    return np.array(explore((0, 0), successors)[1], np.intp)
