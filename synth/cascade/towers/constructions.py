"""Each tower as a `Construction`: when it applies, and how much work it is worth."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.errors import LimitError
from synth.base.kinds import Prime, Profile
from synth.base.limits import Limits
from synth.cascade.bounds import least_layers
from synth.cascade.certificate import by_states, by_windows
from synth.cascade.certificate_tiles import by_holonomy, placed
from synth.cascade.construction import Candidate, Problem
from synth.cascade.form import Cascade, layers_for
from synth.cascade.passes.plans import passes
from synth.cascade.towers.acyclic import acyclic_tower
from synth.cascade.towers.definite import definite_tower
from synth.cascade.towers.encode import encode, require_encodable
from synth.cascade.towers.form import TooTallError, Tower
from synth.cascade.towers.holonomy import holonomy_tower, parts_of
from synth.cascade.towers.minimise import minimise
from synth.cascade.towers.suffix_cascade import candidates_above, suffix_cascade
from synth.cascade.towers.suffixes import find_suffixes
from synth.cascade.towers.windows import windows_tower
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate

_Builder = Callable[[Loops, Limits, float], Tower]

# Once there is a cascade, a tower with more rows than this is not worth a few layers.
_CHEAP_ROWS = 200_000
# A language of a smaller class has its own tower, so holonomy is tried on it only while that is cheap,
# and only if it is no deeper to begin with.
_CHEAP_HOLONOMY = 30_000  # image sets × states
# Past this many states × floors, the definite tower is not built just to save parameters.
_CHEAP_DEFINITE = 20_000
# The joint states of the window tower can double with each floor, so a long one is only a last resort.
_LONGEST_SPARE_WINDOW = 16
# In a smaller machine, the search for patterns finds the same depth as suffixes do, in fewer wires.
_FEW_STATES = 40
_FEW_LATCHES = 2  # with so few levels to save, the passes are not tried above suffixes
# Merging and scheduling seldom shrink a tower's depth by more than these factors.
_RANKS_SHRINK, _HOLONOMY_SHRINK = 1.5, 2.0


def suffixes(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer a level of U1 for each length of suffix, and above them a tower of ranks for what is left."""
    if (smaller := _for_suffixes(problem, layers_to_beat)) and (found := find_suffixes(smaller.loops)):
        cascade = suffix_cascade(smaller.loops, found, problem.limits)
        yield _of_delays(problem, cascade, readable=True, counts_letters=not all(x.is_compact for x in found))


def passes_above_suffixes(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer suffixes for the cycles alone, and leave the rest to the passes, if the best so far is deep."""
    smaller, to_beat = _for_suffixes(problem, layers_to_beat), layers_to_beat or inf
    if (
        smaller is None
        or smaller.loops.definiteness_degree is not None
        or not problem.suits_delays_and_latches
    ):
        return
    if to_beat <= least_layers_without_flip_flops(smaller) + _FEW_LATCHES:
        return
    found = find_suffixes(smaller.loops, with_leads=False)
    if not found or any(each.is_compact for each in found):  # too many can be present together for a proof
        return
    above = to_beat - layers_for([Prime.U1] * max(len(each.by_length) for each in found), problem.profile)
    capacity = problem.capacity if smaller is problem else None  # a tier has no counters

    def solve(rest: Transducer) -> Iterable[Candidate]:
        posed = Problem(Loops(rest), Profile.SHARP, problem.limits, capacity)
        offers = passes(posed, layers_to_beat and int(above))
        return (offer for offer in offers if offer.cascade.layers(Profile.SHARP) < above)

    yield from map(problem.restored, candidates_above(found, _limits(problem, layers_to_beat), solve))


def _for_suffixes(problem: Problem, layers_to_beat: int | None) -> Problem | None:
    """Return the problem without flip-flops, if it is large and its window is short enough for suffixes."""
    smaller = problem.without_flip_flops
    if smaller is None or Prime.U1 not in problem.profile.head_for or smaller.machine.states <= _FEW_STATES:
        return None
    if problem.period > 1 or Profile.SLIDING_SHARP in problem.tried or Profile.SLIDING in problem.tried:
        return None
    window = smaller.loops.definiteness_degree or max(smaller.loops.windows)
    return smaller if layers_for([Prime.U1] * window, problem.profile) <= (layers_to_beat or inf) else None


def definite(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer a level of U1 for each of the last letters that decide the state (Theorem 48)."""
    smaller = problem.without_flip_flops
    if smaller is None or (degree := smaller.loops.definiteness_degree) is None:
        return
    if (Prime.U1 not in problem.profile.head_for and degree) or Profile.SLIDING in problem.tried:
        return
    is_cheap = smaller.loops.dfa.delta.size * degree <= _CHEAP_DEFINITE
    if layers_to_beat is not None:
        layers = layers_for([Prime.U1] * degree, problem.profile)
        if layers > layers_to_beat or (layers == layers_to_beat and not is_cheap):
            return
    # A definite machine with a sink has no other cycle. Either tower may then give the smaller model.
    acyclic = [acyclic_tower] if smaller.loops.dfa.sinks and degree else []
    for tower in [definite_tower, *acyclic] if is_cheap or not acyclic else acyclic:
        for cascade in _cascade(tower, smaller, layers_to_beat, inf):
            yield _of_delays(problem, cascade)


def ranks(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer latches for the ranks of the states, above a window of U1 if that is needed (Theorems 49, 50)."""
    smaller = problem.without_flip_flops
    if smaller is None or not problem.suits_delays_and_latches or Profile.SHARP in problem.tried:
        return
    most_floors = inf
    if layers_to_beat is not None:
        if layers_to_beat <= least_layers_without_flip_flops(smaller):
            return
        window = max(smaller.loops.windows)
        if window > _LONGEST_SPARE_WINDOW:
            return
        most_floors = (
            _RANKS_SHRINK * layers_to_beat - layers_for([Prime.U1] * window, problem.profile) + window
        )
    for cascade in _cascade(windows_tower, smaller, layers_to_beat, most_floors):
        yield _of_delays(problem, cascade)


def holonomy(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer the holonomy decomposition, which exists for every star-free language (Corollary 47).

    One rank of strong components after another is mostly the shallower way, and all at once is the other.
    """
    if Prime.U3 not in problem.profile.head_for:
        return
    refusals = []
    for by_ranks in (True, False) if len(problem.loops.strong_members) > 1 else (False,):
        try:
            for candidate in _holonomy(problem, by_ranks, layers_to_beat):
                layers = candidate.cascade.layers(problem.profile)
                layers_to_beat = min(layers, layers_to_beat or layers)
                yield candidate
        except LimitError as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]


def least_layers_without_flip_flops(problem: Problem) -> int:
    """Return a depth below which no cascade of U1 under U2 solves a problem that such cascades can solve."""
    window = max(problem.loops.windows)
    levels = least_layers(problem.loops, Profile.SLIDING_SHARP)
    return layers_for([Prime.U1] * window + [Prime.U2] * (levels - window), problem.profile)


def _of_delays(
    problem: Problem, cascade: Cascade, readable: bool = False, counts_letters: bool = True
) -> Candidate:
    """Offer a cascade of delays below latches for `problem.without_flip_flops`.

    Its latches may have to count the letters since a run entered a strong component.
    Its certificate then does so too.
    """
    dfa, window = problem.loops.dfa, sum(level.prime is Prime.U1 for level in cascade.levels)
    certificate = (
        partial(by_windows, dfa, window * counts_letters) if window else partial(by_states, dfa.delta)
    )
    return replace(problem.restored(Candidate(cascade, readable)), certificate=certificate)


def _holonomy(problem: Problem, by_ranks: bool, layers_to_beat: int | None) -> Iterator[Candidate]:
    most_layers = inf if layers_to_beat is None else _HOLONOMY_SHRINK * layers_to_beat
    if layers_to_beat is not None and problem.without_flip_flops is not None:
        cheap = min(problem.limits.image_sets, 1 + _CHEAP_HOLONOMY // problem.loops.dfa.states)
        problem = replace(problem, limits=replace(problem.limits, image_sets=cheap))
        most_layers = layers_to_beat
    most_floors = most_layers / layers_for([Prime.U3], problem.profile)
    if (
        layers_to_beat is None
        or problem.period > 1
        or not _keeps_merging(problem.machine, int(most_floors) + 1)
    ):
        held: dict[int, list[str]] = {}
        build, parts = partial(holonomy_tower, by_ranks=by_ranks), parts_of(problem.loops.dfa, by_ranks)
        for cascade in _cascade(build, problem, layers_to_beat, most_floors, held):
            yield Candidate(cascade, certificate=partial(_by_floors, problem, parts, cascade, held))


def _by_floors(
    problem: Problem, parts: list[list[int]], cascade: Cascade, held: dict[int, list[str]]
) -> Certificate:
    certificate = by_holonomy(problem.loops, parts, problem.limits)
    return placed(certificate, cascade, [held.get(number, []) for number in range(len(certificate.floors))])


def _keeps_merging(machine: Transducer, times: int) -> bool:
    """Return whether some letter, repeated, shrinks the set of states this many times running.

    The skeleton is then at least that high, which this shows without finding the skeleton.
    """
    letters = np.arange(len(machine.alphabet))
    images, before = machine.delta, np.tile(np.arange(machine.states, dtype=np.int32)[:, None], len(letters))
    for _ in range(min(times - 1, machine.states)):
        images, before = machine.delta[images, letters], images
    return bool((images != before).any())


def _limits(problem: Problem, layers_to_beat: int | None) -> Limits:
    """Return the problem's limits, with fewer table rows once there is a cascade."""
    rows = problem.limits.table_rows
    return replace(problem.limits, table_rows=rows if layers_to_beat is None else min(rows, _CHEAP_ROWS))


def _cascade(
    build: _Builder,
    problem: Problem,
    layers_to_beat: int | None,
    most_floors: float,
    held: dict[int, list[str]] | None = None,
) -> Iterator[Cascade]:
    """Yield the tower as a cascade, unless it has more than `most_floors` before it is minimised."""
    limits = _limits(problem, layers_to_beat)
    try:
        tower = minimise(build(problem.loops, limits, most_floors))
    except TooTallError:
        return
    require_encodable(tower, limits)
    yield encode(tower, held)
