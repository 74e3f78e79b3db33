"""The search for levels of bits and counts that determine the state in few layers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np

from synth.base.kinds import Prime, Profile
from synth.base.progress import advance
from synth.cascade.bounds import least_layers
from synth.cascade.construction import Candidate, Problem
from synth.cascade.form import layers_for
from synth.cascade.searches.budget import Budget, OutOfStepsError
from synth.cascade.searches.state.bits import with_bits
from synth.cascade.searches.state.counts import with_clocks, with_counts
from synth.cascade.searches.state.knowledge import OUT, Knowledge, Numbers
from synth.cascade.searches.state.wiring import entering, wire_knowledge
from synth.language.transducer import Transducer

_STEPS = 400_000
_STEPS_WITH_COUNTERS = 1_500_000
_STEPS_A_LAYER = 1_000  # without counters, once there is a cascade to beat


def bits_and_counts(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer cascades of bits of the state, and of counts if the problem allows counters."""
    machine = problem.machine
    if problem.profile is Profile.SLIDING or machine.states == 1:
        return  # the definite tower has the least depth
    least = least_layers(problem.loops, problem.profile)
    for sinks in _choices_of_sinks(machine):
        if layers_to_beat is not None and layers_to_beat <= least:
            return
        for knowledge in _complete(sinks, problem, layers_to_beat):
            cascade = wire_knowledge(machine, sinks, knowledge, problem.period)
            layers = cascade.layers(problem.profile)
            layers_to_beat = layers if layers_to_beat is None else min(layers, layers_to_beat)
            yield Candidate(cascade, readable=True)


def unfoldings(problem: Problem, layers: int) -> Iterator[Numbers]:
    """Yield the transitions of the machine unfolded by the clocks of each cascade found within some layers.

    Every component of such a cascade is a function of the unfolded state, or junk, which can guide a proof.
    """
    machine = problem.machine
    for sinks in _choices_of_sinks(machine) if machine.states > 1 else ():
        for knowledge in _complete(sinks, problem, layers + 1):
            graph = knowledge.graph
            if len(graph) + len(sinks) > machine.states:
                node = np.zeros(machine.states, np.intp)
                node[sinks] = len(graph) + np.arange(len(sinks))
                live = np.where(graph.delta == OUT, node[machine.delta[graph.state]], graph.delta)
                yield np.vstack([live, node[machine.delta[sinks]]])


def is_within(problem: Problem, layers: int) -> bool:
    """Return whether a short search finds a cascade that surely has at most so many layers."""
    sinks = _choices_of_sinks(problem.machine)[0]
    return bool(_complete(sinks, problem, layers - min(len(sinks), 2) + 1, _STEPS))


def _choices_of_sinks(machine: Transducer) -> list[list[int]]:
    """Return sets of sinks to leave out. Telling two apart may cost a layer, so each is also tried alone."""
    sinks = list(machine.sinks)
    return [sinks, *([sink] for sink in sinks if len(sinks) == 2)]


def _complete(
    sinks: list[int], problem: Problem, to_beat: int | None, steps: int | None = None
) -> list[Knowledge]:
    """Return the shallowest sequences of levels found that determine the state, in under `to_beat` layers."""
    budget = Budget(steps or _steps(problem, to_beat))
    reached = {0: [Knowledge.given(problem.loops, sinks)]}
    most = inf if to_beat is None else to_beat - 1
    with suppress(OutOfStepsError):  # what has been found by then still counts
        while reached and not any(knowledge.is_complete for knowledge in reached[min(reached)]):
            layers = min(reached)
            for knowledge in _worth_going_on(reached.pop(layers)):
                advance(f"bits and counts at depth {layers + 1}, blocks of states: {knowledge.blocks:,}")
                # The latch for the sinks can join the next level only if its events tell who enters them.
                above = int(entering(problem.machine, knowledge, sinks) is None)
                for prime in _next_primes(knowledge, problem.profile):
                    depth = layers + layers_for([prime], problem.profile)
                    if depth + above <= most:
                        for finer in _levels(knowledge, prime, problem, budget):
                            reached.setdefault(depth, []).append(finer.without_spare_features())
                            most = depth + above if finer.is_complete else most
    complete = ([x for x in reached[layers] if x.is_complete] for layers in sorted(reached))
    return next(filter(None, complete), [])


def _steps(problem: Problem, to_beat: int | None) -> int:
    if problem.capacity is not None:
        return _STEPS_WITH_COUNTERS
    return _STEPS if to_beat is None else min(_STEPS_A_LAYER * to_beat, _STEPS)


def _worth_going_on(found: list[Knowledge]) -> list[Knowledge]:
    """Keep the finest partition, the finest on the smallest graph, and the one of delays alone.

    Clocks tell more at once but cost more later, and no delay can follow a latch.
    """
    ranked = sorted(found, key=lambda knowledge: knowledge.uncertainty)
    smallest = min(ranked, key=lambda knowledge: len(knowledge.graph))
    rivals = [knowledge for knowledge in ranked if not np.array_equal(knowledge.block, ranked[0].block)]
    second = rivals[:1] if smallest is ranked[0] else [smallest]
    return list(dict.fromkeys([ranked[0], *second, *filter(_only_delays, ranked)]))


def _only_delays(knowledge: Knowledge) -> bool:
    return all(feature.prime is Prime.U1 for feature in knowledge.features)


def _next_primes(knowledge: Knowledge, profile: Profile) -> list[Prime]:
    """Return the primes that the next level may have. Flip-flops, where allowed, stand in for delays."""
    if Prime.U3 in profile.head_for:
        return [Prime.U2, Prime.U3]
    return [prime for prime in profile.head_for if prime is not Prime.U1 or _only_delays(knowledge)]


def _levels(below: Knowledge, prime: Prime, problem: Problem, budget: Budget) -> Iterator[Knowledge]:
    """Yield the partitions that one more level gives: without clocks and, if they tell more, with them."""
    starts = [below.begin_level()]
    if prime is Prime.U2 and problem.capacity is not None:
        starts = [with_counts(starts[0], problem.capacity, problem.profile, budget)]
        timed = with_clocks(starts[0], problem.capacity.one_way(problem.profile), budget)
        starts += [timed] if timed is not starts[0] else []
    if prime is Prime.U3:
        # Flip-flops that every letter writes are the simplest, so they are taken first.
        delays = with_bits(starts[0], Prime.U1, budget)
        starts = [replace(delays, features=tuple(x._replace(prime=prime) for x in delays.features))]
    for start in starts:
        if (finer := with_bits(start, prime, budget)).features:
            yield finer
