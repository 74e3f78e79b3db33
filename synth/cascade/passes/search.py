"""A beam search for levels of bits, counts and tiles that determine the state in few layers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from synth.base.kinds import Prime, Profile
from synth.base.progress import advance
from synth.cascade.construction import Problem
from synth.cascade.form import layers_for
from synth.cascade.passes.bits import with_bits
from synth.cascade.passes.budget import OutOfStepsError, StepBudget
from synth.cascade.passes.counts import with_counts
from synth.cascade.passes.knowledge import Knowledge
from synth.cascade.passes.tallies import with_clocks, with_tallies
from synth.cascade.passes.tiles import windows, with_floor
from synth.cascade.passes.wiring import entry_is_known

MOST_STEPS = 400_000
_STEPS_WITH_COUNTERS, _STEPS_WITH_TILES = 700_000, 2_400_000
_STEPS_A_LAYER = 1_000  # without counters, once there is a cascade to beat
_STEPS_A_SHALLOW_LAYER = 25_000  # with them
_STEPS_WITH_DELAYS = 200_000  # with counters, where a tower of delays can step in
_STEPS_A_PASS = 60_000  # on one level, so that no pass starves the others
_STEPS_BEFORE_TILES = 4_000
_FEW_NODES = 150  # wiring takes long on more, so of several results only the smallest is wired
_BEAM_LAYERS = 7


def level_by_level(
    sinks: list[int],
    problem: Problem,
    to_beat: float,
    steps: int | None = None,
    with_tiles: bool = False,
) -> list[Knowledge]:
    """Return the shallowest sequences of levels found that determine the state, in under `to_beat` layers."""
    budget = StepBudget(steps or _steps(problem, to_beat, with_tiles))
    reserve, reached = budget.steps * 2 // 3, {0: [Knowledge.given(problem.loops, sinks)]}
    most = to_beat - 1
    # No delay can follow a latch, so latches wait until there is a delay for each letter of the window.
    window = max(problem.loops.windows) if problem.profile is Profile.SLIDING_SHARP else 0
    if problem.profile is Profile.SLIDING_SHARP and Profile.SHARP in problem.tried:
        window = 1  # latches alone have been tried
    with suppress(OutOfStepsError):  # what has been found by then still counts
        if with_tiles and window:
            for knowledge in windows(reached.pop(0)[0], budget):
                if not knowledge.graph.is_modest:
                    return []
            reached[len(knowledge.history()) - 1] = [knowledge]
        while reached and not any(knowledge.is_complete for knowledge in reached[min(reached)]):
            layers = min(reached)
            found = _worth_going_on(reached.pop(layers))
            # Towers make for long searches, so after some levels they follow the finest partition alone.
            for knowledge in found[:1] if with_tiles and layers > window + _BEAM_LAYERS else found:
                advance(f"bits and counts at depth {layers + 1}, blocks of states: {knowledge.blocks:,}")
                # The latch for the sinks can join the next level only if its events tell who enters them.
                above = int(not entry_is_known(problem.machine, knowledge, sinks))
                # Counts are the costliest pass, so two thirds of the budget are kept for towers.
                posed = replace(problem, capacity=None) if with_tiles and budget.steps < reserve else problem
                below = knowledge.with_later_aside() if with_tiles and not window else knowledge
                for prime in _next_primes(knowledge, problem.profile) if layers >= window else [Prime.U1]:
                    depth = layers + layers_for([prime], problem.profile)
                    if depth + above <= most:
                        for finer in _levels(below, prime, posed, budget, with_tiles):
                            reached.setdefault(depth, []).append(finer)
                            most = depth + above if finer.is_complete else most
    complete = ([x for x in reached[layers] if x.is_complete] for layers in sorted(reached))
    finalists = sorted(next(filter(None, complete), []), key=lambda knowledge: len(knowledge.graph))
    return finalists[:1] + [x for x in finalists[1:] if len(x.graph) <= _FEW_NODES]


def _steps(problem: Problem, to_beat: float, with_tiles: bool) -> int:
    """Return the budget of a search. It is the larger the more layers there are to be saved."""
    most, a_layer = (MOST_STEPS, _STEPS_A_LAYER)
    if problem.capacity is not None:
        most, a_layer = _STEPS_WITH_TILES if with_tiles else _STEPS_WITH_COUNTERS, _STEPS_A_SHALLOW_LAYER
        if Profile.SLIDING_SHARP in (problem.profile, *problem.tried) and not with_tiles:
            most = _STEPS_WITH_DELAYS
    return int(min(a_layer * to_beat, most))


def _worth_going_on(found: list[Knowledge]) -> list[Knowledge]:
    """Keep the finest partition, the finest on the smallest graph, and the one of delays alone.

    These are the search's beam at one depth. A clock refines the partition but enlarges the graph, and no
    delay can follow a latch, so the finest partition need not lead to the shallowest cascade.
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


def counted(below: Knowledge, problem: Problem, budget: StepBudget) -> list[Knowledge]:
    """Return a new level with the counts that the problem allows, and with clocks too if they tell more."""
    level = below.begin_level()
    if problem.capacity is None:
        return [level]
    most = problem.capacity.one_way(problem.profile)
    level = with_tallies(with_counts(level, problem.capacity, problem.profile, budget), most, budget)
    # While nodes are set aside, a clock's copies would stay in the graph for all the levels to come.
    timed = level if below.graph.later.any() else with_clocks(level, most, budget)
    return [level] if timed is level else [level, timed]


def _levels(
    below: Knowledge, prime: Prime, problem: Problem, budget: StepBudget, with_tiles: bool
) -> Iterator[Knowledge]:
    """Yield the partitions that one more level gives: without clocks and, if they tell more, with them."""

    def with_its_bits(level: Knowledge, prime: Prime) -> Knowledge:
        # Where tiles can step in, a long search for flip-flops is not worth its time.
        steps = _STEPS_BEFORE_TILES if with_tiles and prime is Prime.U3 else _STEPS_A_PASS
        with budget.share(steps) as share:
            return with_bits(level, prime, share)

    budget.spend(1)
    starts = counted(below, problem, budget) if prime is Prime.U2 else [below.begin_level()]
    if prime is Prime.U3:
        # Flip-flops that every letter writes are the simplest, so they are taken first.
        delays = with_its_bits(starts[0], Prime.U1)
        starts = [replace(delays, features=tuple(x._replace(prime=prime) for x in delays.features))]
    for start in starts:
        finer = with_its_bits(start, prime)
        if prime is Prime.U3 and with_tiles and finer.tangled.any():
            tiled = with_floor(finer, budget)
            finer = tiled if tiled.graph.is_modest else finer
        if (finer := finer.without_spare_features().with_later_latched()).features:
            yield finer
