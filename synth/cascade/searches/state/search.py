"""The search for levels of bits and counts that determine the state in few layers."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import inf

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.kinds import Prime, Profile
from synth.base.limits import Limits
from synth.base.progress import advance
from synth.cascade.bounds import least_layers
from synth.cascade.certificate import by_states
from synth.cascade.construction import Candidate, Capacity, Problem
from synth.cascade.form import Cascade, layers_for
from synth.cascade.searches.budget import OutOfStepsError, StepBudget
from synth.cascade.searches.state.bits import with_all_delays, with_bits
from synth.cascade.searches.state.counts import with_clocks, with_counts
from synth.cascade.searches.state.knowledge import OUT, Knowledge
from synth.cascade.searches.state.tiles import windows, with_tiles
from synth.cascade.searches.state.wiring import entry_is_known, wire_knowledge
from synth.language.exploration import explore
from synth.proof.certificate import Certificate

_STEPS = 400_000
_STEPS_WITH_COUNTERS, _STEPS_WITH_TOWERS = 700_000, 2_400_000
_STEPS_A_LAYER = 1_000  # without counters, once there is a cascade to beat
_STEPS_A_SHALLOW_LAYER = 25_000  # with them
_STEPS_WITH_DELAYS = 200_000  # with counters, where a tower of delays can step in
_STEPS_A_PASS = 60_000  # on one level, so that no pass starves the others
_STEPS_BEFORE_TILES = 4_000
_FEW_NODES = 150  # wiring takes long on more, so of several results only the smallest is wired
_FEW_LAYERS = 7  # towers are added to the passes only if the best cascade is deeper than this
_FEW_LATCHES = 3
_SHORT_WINDOW, _FEW_STATES = 2, 40


def last_letters(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer two levels of delays and a latch, if the last two letters give the state outside the sink.

    That is so for the runs of any DFA. It takes linear time, so no budget stands in the way. A small machine
    gets this offer from `bits_and_counts`, once patterns, which have plainer names, have had their turn.
    """
    if problem.machine.states > _FEW_STATES:
        yield from _by_last_letters(problem, layers_to_beat)


def _by_last_letters(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    sinks, levels = list(problem.machine.sinks), [*[Prime.U1] * _SHORT_WINDOW, Prime.U2]
    if len(sinks) != 1 or problem.machine.states == 1 or not problem.suits_delays_and_latches:
        return
    if Prime.U1 not in problem.profile.head_for or problem.needs_flip_flops:
        return
    is_too_deep = (layers_to_beat or inf) <= layers_for(levels, problem.profile)
    if is_too_deep or max(problem.loops.windows) > _SHORT_WINDOW:
        return
    knowledge = Knowledge.given(problem.loops, sinks)
    for _ in range(_SHORT_WINDOW):
        knowledge = with_all_delays(knowledge.begin_level())
    if knowledge.is_complete:
        yield _candidate(problem, sinks, knowledge)


def bits_and_counts(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer cascades of bits of the state, and of counts if the problem allows counters."""
    yield from _offers(problem, layers_to_beat, with_towers=False)
    if problem.machine.states <= _FEW_STATES:
        yield from _by_last_letters(problem, layers_to_beat)


def bits_and_towers(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer bits and counts with a tower for the blocks that they leave, if the best so far is deep."""
    is_deep = layers_to_beat is None or layers_to_beat > _FEW_LAYERS
    if not is_deep or problem.loops.revisited_state is None or Profile.SLIDING_SHARP in problem.tried:
        return
    tier = problem.without_flip_flops
    if tier is None or tier is problem:
        yield from _offers(problem, layers_to_beat, with_towers=True)
        return
    # On a tier, delays do better than flip-flops for tiles. Each will take a second layer there.
    window = max(tier.loops.windows)
    to_beat = layers_to_beat and layers_to_beat - window
    if to_beat is None or to_beat > window + _FEW_LATCHES:
        for found in _offers(replace(tier, profile=Profile.SLIDING_SHARP, capacity=None), to_beat, True):
            yield Candidate(problem.restore(found.cascade), readable=True)


def _offers(problem: Problem, layers_to_beat: int | None, with_towers: bool) -> Iterator[Candidate]:
    if problem.profile is Profile.SLIDING or problem.machine.states == 1:
        return  # the definite tower has the least depth
    least = least_layers(problem.loops, problem.profile)
    for sinks in _choices_of_sinks(problem):
        if layers_to_beat is not None and layers_to_beat <= least:
            return
        for knowledge in _complete(sinks, problem, layers_to_beat, with_towers=with_towers):
            candidate = _candidate(problem, sinks, knowledge)
            layers = candidate.cascade.layers(problem.profile)
            layers_to_beat = layers if layers_to_beat is None else min(layers, layers_to_beat)
            yield candidate


def _candidate(problem: Problem, sinks: list[int], knowledge: Knowledge) -> Candidate:
    machine, graph = problem.machine, knowledge.graph

    def certificate() -> Certificate:
        """Every component is a function of the node, or junk. The sinks come back as nodes of their own."""
        node = np.zeros(machine.states, np.intp)
        node[sinks] = len(graph) + np.arange(len(sinks))
        live = np.where(graph.delta == OUT, node[machine.delta[graph.state]], graph.delta)
        return by_states(explore(0, np.vstack([live, node[machine.delta[sinks]]]).tolist().__getitem__)[1])

    cascade = wire_knowledge(machine, sinks, knowledge, problem.period)
    return Candidate(cascade, readable=True, certificate=certificate)


def counting_cascade(loops: Loops, limits: Limits, capacity: Capacity) -> Cascade | None:
    """Return a cascade of latches and of counters that never stop, or None if none is found.

    There is one for every machine in C-RASP whose counts are within the capacity: each strong component is
    singled out by latches, and then split by all its counts, again and again.
    """
    problem = Problem(loops, Profile.SOFT, limits, capacity._replace(is_exact=True))
    assert problem.capacity is not None
    sinks, budget = list(loops.machine.sinks) if loops.machine.states > 1 else [], StepBudget(sys.maxsize)
    knowledge = Knowledge.given(loops, sinks)
    while not knowledge.is_complete:
        for below in (knowledge, knowledge.with_later_aside()):
            level = with_counts(below.begin_level(), problem.capacity, problem.profile, budget)
            level = with_bits(level, Prime.U2, budget).without_spare_features().with_later_latched()
            if level.features:
                knowledge = level
                break
        else:
            return None
    return _candidate(problem, sinks, knowledge).cascade


def is_within(problem: Problem, layers: int) -> bool:
    """Return whether a short search finds a cascade that surely has at most so many layers."""
    sinks = _choices_of_sinks(problem)[0]
    return bool(_complete(sinks, problem, layers - min(len(sinks), 2) + 1, _STEPS))


def _choices_of_sinks(problem: Problem) -> list[list[int]]:
    """Return sets of sinks to leave out. Telling two apart may cost a layer, so each is also tried alone.

    With a period the empty set is tried too. A sink may be no more than all latches being set, and
    `letter_counts`, which would find that, does not handle periods.
    """
    sinks = list(problem.machine.sinks)
    alone = [[sink] for sink in sinks if len(sinks) == 2]
    return [sinks, *alone, []] if sinks and problem.period > 1 else [sinks, *alone]


def _complete(
    sinks: list[int],
    problem: Problem,
    to_beat: int | None,
    steps: int | None = None,
    with_towers: bool = False,
) -> list[Knowledge]:
    """Return the shallowest sequences of levels found that determine the state, in under `to_beat` layers."""
    budget = StepBudget(steps or _steps(problem, to_beat, with_towers))
    reserve, reached = budget.steps * 2 // 3, {0: [Knowledge.given(problem.loops, sinks)]}
    most = inf if to_beat is None else to_beat - 1
    # No delay can follow a latch, so latches wait until there is a delay for each letter of the window.
    window = max(problem.loops.windows) if problem.profile is Profile.SLIDING_SHARP else 0
    if problem.profile is Profile.SLIDING_SHARP and Profile.SHARP in problem.tried:
        window = 1  # latches alone have been tried
    with suppress(OutOfStepsError):  # what has been found by then still counts
        if with_towers and window:
            for knowledge in windows(reached.pop(0)[0], budget):
                if not knowledge.graph.is_modest:
                    return []
            reached[len(knowledge.history()) - 1] = [knowledge]
        while reached and not any(knowledge.is_complete for knowledge in reached[min(reached)]):
            layers = min(reached)
            found = _worth_going_on(reached.pop(layers))
            # Towers make for long searches, so after some levels they follow the finest partition alone.
            for knowledge in found[:1] if with_towers and layers > window + _FEW_LAYERS else found:
                advance(f"bits and counts at depth {layers + 1}, blocks of states: {knowledge.blocks:,}")
                # The latch for the sinks can join the next level only if its events tell who enters them.
                above = int(not entry_is_known(problem.machine, knowledge, sinks))
                # Counts are the costliest pass, so two thirds of the budget are kept for towers.
                posed = replace(problem, capacity=None) if with_towers and budget.steps < reserve else problem
                below = knowledge.with_later_aside() if with_towers and not window else knowledge
                for prime in _next_primes(knowledge, problem.profile) if layers >= window else [Prime.U1]:
                    depth = layers + layers_for([prime], problem.profile)
                    if depth + above <= most:
                        for finer in _levels(below, prime, posed, budget, with_towers):
                            reached.setdefault(depth, []).append(finer)
                            most = depth + above if finer.is_complete else most
    complete = ([x for x in reached[layers] if x.is_complete] for layers in sorted(reached))
    finalists = sorted(next(filter(None, complete), []), key=lambda knowledge: len(knowledge.graph))
    return finalists[:1] + [x for x in finalists[1:] if len(x.graph) <= _FEW_NODES]


def _steps(problem: Problem, to_beat: int | None, with_towers: bool) -> int:
    """Return the budget of a search. It is the larger the more layers there are to be saved."""
    most, a_layer = (_STEPS, _STEPS_A_LAYER)
    if problem.capacity is not None:
        most, a_layer = _STEPS_WITH_TOWERS if with_towers else _STEPS_WITH_COUNTERS, _STEPS_A_SHALLOW_LAYER
        if Profile.SLIDING_SHARP in (problem.profile, *problem.tried) and not with_towers:
            most = _STEPS_WITH_DELAYS
    return most if to_beat is None else min(a_layer * to_beat, most)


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


def _levels(
    below: Knowledge, prime: Prime, problem: Problem, budget: StepBudget, with_towers: bool
) -> Iterator[Knowledge]:
    """Yield the partitions that one more level gives: without clocks and, if they tell more, with them."""

    def with_its_bits(level: Knowledge, prime: Prime) -> Knowledge:
        # Where tiles can step in, a long search for flip-flops is not worth its time.
        steps = _STEPS_BEFORE_TILES if with_towers and prime is Prime.U3 else _STEPS_A_PASS
        with budget.share(steps) as share:
            return with_bits(level, prime, share)

    budget.spend(1)
    starts = [below.begin_level()]
    if prime is Prime.U2 and problem.capacity is not None:
        starts = [with_counts(starts[0], problem.capacity, problem.profile, budget)]
        # While nodes are set aside, a clock's copies would stay in the graph for all the levels to come.
        if not below.graph.later.any():
            timed = with_clocks(starts[0], problem.capacity.one_way(problem.profile), budget)
            starts += [timed] if timed is not starts[0] else []
    if prime is Prime.U3:
        # Flip-flops that every letter writes are the simplest, so they are taken first.
        delays = with_its_bits(starts[0], Prime.U1)
        starts = [replace(delays, features=tuple(x._replace(prime=prime) for x in delays.features))]
    for start in starts:
        finer = with_its_bits(start, prime)
        if prime is Prime.U3 and with_towers and finer.tangled.any():
            tiled = with_tiles(finer, budget)
            finer = tiled if tiled.graph.is_modest else finer
        if (finer := finer.without_spare_features().with_later_latched()).features:
            yield finer
