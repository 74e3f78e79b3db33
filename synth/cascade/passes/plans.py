"""The passes as one construction: which are run in what order, and how much work each is worth."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.kinds import Prime, Profile
from synth.cascade.bounds import least_layers
from synth.cascade.certificate import by_states
from synth.cascade.construction import Candidate, Capacity, Problem
from synth.cascade.form import Cascade, layers_for
from synth.cascade.passes import search
from synth.cascade.passes.bits import with_all_delays, with_bits
from synth.cascade.passes.budget import OutOfStepsError, StepBudget
from synth.cascade.passes.counts import with_counts
from synth.cascade.passes.knowledge import JUNK, OUT, Knowledge
from synth.cascade.passes.letter_counts import with_letter_counts
from synth.cascade.passes.patterns.search import MOST_STEPS, USUAL_STEPS, with_patterns
from synth.cascade.passes.wiring import sinks_of, wire_knowledge
from synth.language.exploration import explore
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate

_FEW_STEPS = 8_000  # for patterns, until counts have had their turn
_STEPS_BESIDE_COUNTS = 60_000
# With more transitions and a cascade in hand, the search for patterns looks only for a shallower one.
_MANY_TRANSITIONS = 2_000
_DEEP_TIE = 5
_LEAST_WITH_COUNTS = 2  # layers, for a count and the latch that reads it
_FEW_LAYERS = 7  # tiles are tried only if the best cascade is deeper than this
_FEW_LATCHES = 3
_SHORT_WINDOW, _FEW_STATES = 2, 40


def passes(problem: Problem, layers_to_beat: int | None, *, with_tiles: bool = True) -> Iterator[Candidate]:
    """Offer the cascade of each complete partition that the passes reach. The quick passes go first."""
    if problem.profile is Profile.SLIDING or problem.machine.states == 1:
        return  # the definite tower has the least depth
    plan = Plan(problem, inf if layers_to_beat is None else layers_to_beat)
    is_small = problem.machine.states <= _FEW_STATES
    # Counts often do as well as patterns, so the long search for those waits. On a tier it cannot, since a
    # cascade's depth is known there only once it is wired.
    waits = problem.capacity is not None and not problem.needs_flip_flops
    yield from plan.by_letter_counts()
    if not is_small:
        yield from plan.by_last_letters()
    if waits:
        yield from plan.by_patterns(_FEW_STEPS, may_tie=not problem.tried)
    elif plan.to_beat < inf and problem.machine.delta.size > _MANY_TRANSITIONS:
        yield from plan.by_patterns(USUAL_STEPS, may_tie=False)
    else:
        yield from plan.by_patterns(MOST_STEPS, may_tie=True)
    yield from plan.by_levels()
    if is_small:  # patterns have plainer names, so they have had their turn first
        yield from plan.by_last_letters()
    if with_tiles:
        yield from plan.by_levels_with_tiles()
    if waits:
        yield from plan.by_counts_and_patterns()
    if waits and plan.can_improve:
        # The patterns that are found may not use the whole window, so a deep tie can turn out shallower.
        yield from plan.by_patterns(MOST_STEPS, may_tie=plan.to_beat > _DEEP_TIE)


class Plan:
    """The ways to complete a problem's partition. Each cascade that is offered lowers `to_beat`."""

    def __init__(self, problem: Problem, to_beat: float = inf) -> None:
        self._problem, self.to_beat = problem, to_beat

    @property
    def can_improve(self) -> bool:
        """Whether a model with fewer layers than `to_beat` may exist."""
        return self.to_beat > least_layers(self._problem.loops, self._problem.profile)

    def by_letter_counts(self) -> Iterator[Candidate]:
        """Offer one level of counts, if the order of the letters never matters. Latches count to 1."""
        problem = self._problem
        if Prime.U2 not in problem.profile.head_for or problem.period > 1:
            return
        if problem.loops.revisited_state is None:
            given, alphabet = Knowledge.given(problem.loops, []), problem.machine.alphabet
            most = 1 if problem.capacity is None else problem.capacity.one_way(problem.profile)
            if found := with_letter_counts(given, alphabet, most):
                yield self._offer(problem, found)

    def by_last_letters(self) -> Iterator[Candidate]:
        """Offer two levels of delays and a latch, if the last two letters give the state outside the sink.

        That is so for the runs of any DFA. It takes linear time, so no budget stands in the way.
        """
        problem, levels = self._problem, [*[Prime.U1] * _SHORT_WINDOW, Prime.U2]
        if len(problem.machine.sinks) != 1 or not problem.suits_delays_and_latches:
            return
        if Prime.U1 not in problem.profile.head_for or problem.needs_flip_flops:
            return
        if self.to_beat <= layers_for(levels, problem.profile) or max(problem.loops.windows) > _SHORT_WINDOW:
            return
        knowledge = Knowledge.given(problem.loops, list(problem.machine.sinks))
        for _ in range(_SHORT_WINDOW):
            knowledge = with_all_delays(knowledge.begin_level())
        if knowledge.is_complete:
            yield self._offer(problem, knowledge)

    def by_patterns(self, most_steps: int, *, may_tie: bool) -> Iterator[Candidate]:
        """Offer patterns, where delays and latches suffice and the profile has latches."""
        problem, posed = self._problem, self._problem.without_flip_flops
        if posed is None or not problem.suits_delays_and_latches:
            return
        yield from self._patterns(Knowledge.given(posed.loops, []), posed, most_steps, may_tie)

    def by_counts_and_patterns(self) -> Iterator[Candidate]:
        """Offer one level of counts, and beside it patterns for the blocks that they leave."""
        problem, sinks = self._problem, list(self._problem.machine.sinks)
        for left_out in [[], sinks] if sinks else [[]]:
            if (
                self.to_beat <= _LEAST_WITH_COUNTS
                or not self.can_improve
                or not problem.suits_delays_and_latches
            ):
                return
            given = Knowledge.given(problem.loops, left_out)
            with suppress(OutOfStepsError):
                level = search.counted(given, problem, StepBudget(USUAL_STEPS))[-1].without_spare_features()
                # A count to 1 is a latch, and patterns have been tried with those.
                if not level.is_complete and any(
                    np.ptp(x.values[x.values != JUNK]) > 1 for x in level.features
                ):
                    yield from self._patterns(level, problem, _STEPS_BESIDE_COUNTS, may_tie=False)

    def _patterns(self, below: Knowledge, posed: Problem, steps: int, may_tie: bool) -> Iterator[Candidate]:
        profile, most_layers = self._problem.profile, self.to_beat - (not may_tie)
        shortest_window = int(Profile.SHARP in self._problem.tried)  # latches alone have been tried
        for found in with_patterns(below, posed.loops, profile, most_layers, steps, shortest_window):
            yield self._offer(posed, found)

    def by_levels(self, *, with_tiles: bool = False) -> Iterator[Candidate]:
        """Offer bits of the state, and counts if the problem allows counters, found one level at a time."""
        problem = self._problem
        for sinks in _choices_of_sinks(problem):
            if self.can_improve:
                for found in search.level_by_level(sinks, problem, self.to_beat, with_tiles=with_tiles):
                    yield self._offer(problem, found)

    def by_levels_with_tiles(self) -> Iterator[Candidate]:
        """Offer bits and counts with a tower for the blocks that they leave, if the best so far is deep."""
        problem, tier = self._problem, self._problem.without_flip_flops
        if self.to_beat <= _FEW_LAYERS or problem.loops.revisited_state is None:
            return
        if Profile.SLIDING_SHARP in problem.tried:
            return
        if tier is None or tier is problem:
            yield from self.by_levels(with_tiles=True)
            return
        # On a tier, delays do better than flip-flops for tiles. Each will take a second layer there.
        posed, window = replace(tier, profile=Profile.SLIDING_SHARP, capacity=None), max(tier.loops.windows)
        too_few = max(window + _FEW_LATCHES, least_layers(posed.loops, posed.profile))
        for sinks in _choices_of_sinks(posed):
            if (to_beat := self.to_beat - window) > too_few:
                for found in search.level_by_level(sinks, posed, to_beat, with_tiles=True):
                    yield self._offer(posed, found)

    def _offer(self, posed: Problem, knowledge: Knowledge) -> Candidate:
        """Wire a complete partition of the problem, or of the one `posed` on its tier."""
        cascade = wire_knowledge(posed.machine, knowledge, posed.period)
        certificate = partial(_certificate, posed.machine, knowledge)
        candidate = self._problem.restored(Candidate(cascade, readable=True, certificate=certificate))
        self.to_beat = min(self.to_beat, candidate.cascade.layers(self._problem.profile))
        return candidate


def _certificate(machine: Transducer, knowledge: Knowledge) -> Certificate:
    """Return the graph that the passes have unfolded: every component is a function of its node, or junk.

    The sinks come back as nodes of their own.
    """
    graph, sinks = knowledge.graph, sinks_of(machine, knowledge)
    node = np.zeros(machine.states, np.intp)
    node[sinks] = len(graph) + np.arange(len(sinks))
    moves = np.where(graph.delta == OUT, node[machine.delta[graph.state]], graph.delta)
    return by_states(explore(0, np.vstack([moves, node[machine.delta[sinks]]]).tolist().__getitem__)[1])


def _choices_of_sinks(problem: Problem) -> list[list[int]]:
    """Return sets of sinks to leave out. Telling two apart may cost a layer, so each is also tried alone.

    With a period the empty set is tried too. A sink may be no more than all latches being set, and
    `by_letter_counts`, which would find that, does not handle periods.
    """
    sinks = list(problem.machine.sinks)
    alone = [[sink] for sink in sinks if len(sinks) == 2]
    return [sinks, *alone, []] if sinks and problem.period > 1 else [sinks, *alone]


def counting_cascade(loops: Loops, capacity: Capacity) -> Cascade | None:
    """Return a cascade of latches and of counters that never stop, or None if none is found.

    There is one for every machine in C-RASP whose counts are within the capacity: each strong component is
    singled out by latches, and then split by all its counts, again and again.
    """
    exact, budget = capacity._replace(is_exact=True), StepBudget(sys.maxsize)
    knowledge = Knowledge.given(loops, list(loops.machine.sinks) if loops.machine.states > 1 else [])
    while not knowledge.is_complete:
        for below in (knowledge, knowledge.with_later_aside()):
            level = with_counts(below.begin_level(), exact, Profile.SOFT, budget)
            level = with_bits(level, Prime.U2, budget).without_spare_features().with_later_latched()
            if level.features:
                knowledge = level
                break
        else:
            return None
    return wire_knowledge(loops.machine, knowledge, loops.period)


def is_within(problem: Problem, layers: int) -> bool:
    """Return whether a short search finds a cascade that surely has at most so many layers."""
    if any(Plan(problem).by_letter_counts()):
        return True
    sinks = _choices_of_sinks(problem)[0]
    return bool(search.level_by_level(sinks, problem, layers - min(len(sinks), 2) + 1, search.MOST_STEPS))
