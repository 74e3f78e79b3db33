"""Cascades whose inputs see the position modulo a period."""

import random

import pytest

import synth
from synth.algebra import analyse
from synth.algebra.decisions import Loops
from synth.base.kinds import Predict, Profile
from synth.base.limits import DEFAULT_LIMITS
from synth.cascade.bounds import least_layers, saturation
from synth.cascade.choice import CONSTRUCTIONS
from synth.cascade.construction import Capacity, Problem
from synth.language.prediction import machine_for
from tests.cascade.equivalence import assert_equivalent
from tests.cascade.finding import shallowest_cascade
from tests.languages import KINDS, dfa_of, random_dfa


def interleaving(rng, kind, period):
    """Return a language in which each phase renames the letters for an automaton of a class."""
    inner = random_dfa(rng, kind)
    letters = range(len(inner.alphabet))
    renamed = [rng.choices(letters, k=len(letters)) for _ in range(period)]
    pairs = [(state, phase) for state in range(inner.states) for phase in range(period)]
    rows = [[inner.rows[q][x] * period + (p + 1) % period for x in renamed[p]] for q, p in pairs]
    flipped = rng.randrange(2 * period)
    return dfa_of(rows, {n for n, (q, p) in enumerate(pairs) if inner.accepting[q] != (p == flipped)})


@pytest.mark.parametrize("kind", KINDS[:4])
def test_every_construction_is_right_with_a_period_and_keeps_to_the_bound(kind):
    rng, made = random.Random(kind), set()
    for number in range(9):
        period = rng.choice((2, 2, 3, 4, 9))
        while (language := interleaving(rng, kind, period)).states > 5 * period:
            pass
        machine = machine_for(language, (Predict.VERDICT, Predict.NEXT, Predict.STATE)[number % 3])
        loops = Loops(machine, period)
        weakest = Profile(analyse(machine, period=period).period_profile)
        for profile in {weakest, Profile.SOFT} if period < 4 else {weakest}:
            problem = Problem(loops, profile, DEFAULT_LIMITS, Capacity(13, 32) if number % 2 else None)
            cascades = [x.cascade for construction in CONSTRUCTIONS for x in construction(problem, None)]
            assert cascades
            for cascade in cascades:
                assert cascade.period == period and cascade.fits(profile)
                assert cascade.layers(profile) >= least_layers(loops, profile)
                assert_equivalent(cascade, machine, most=200)
                made.add(cascade.construction)
    assert len(made) > 2


@pytest.mark.parametrize(
    ("pattern", "period", "profile", "levels"),
    [
        ("(aa)*", 2, "sliding", 0),
        ("(aa)*", 6, "soft", 0),
        ("([ab]{7})*[ab]{0,2}", 7, "sharp", 0),
        ("(abab)*", 4, "sharp", 1),
        ("[ab]*a([ab][ab])*", 2, "sharp", 1),
        ("(ab)*", 2, "sharp", 1),
        ("([ab]{2})*a", 2, "sliding", 1),
        ("([a-f]{2})*|[a-f]*g", 2, "sharp", 2),
    ],
)
def test_no_level_is_spent_on_the_phase(pattern, period, profile, levels):
    dfa = synth.to_dfa(pattern)
    cascade = shallowest_cascade(dfa, profile, period=period)
    assert len(cascade.levels) == levels
    assert_equivalent(cascade, dfa)


@pytest.mark.parametrize(
    ("pattern", "profile"), [("[abc]*ab[abc]*c", "sliding+sharp"), ("(a(ab)*b)*", "soft")]
)
def test_a_period_never_makes_a_cascade_deeper(pattern, profile):
    dfa = synth.to_dfa(pattern)
    cascade = shallowest_cascade(dfa, profile, period=3)
    assert cascade.period == 3
    assert cascade.layers(Profile(profile)) <= shallowest_cascade(dfa, profile).layers(Profile(profile))
    assert_equivalent(cascade, dfa)


def test_the_witness_of_depth_keeps_the_phase():
    dfa = synth.to_dfa("(aa)*(bb)*")
    witness = saturation(Loops(dfa, 2).dfa, 2)
    assert (witness.rounds, len(witness.v)) == (1, 2)
    for length in (4, 6, 8):
        before = witness.u + [letter for letter in witness.runs for _ in range(length)]
        assert dfa.accepts(before + witness.z) != dfa.accepts(before + witness.v + witness.z)


@pytest.mark.parametrize(("pattern", "period"), [("(abab)*", 4), ("([ab]{3})*", 3), ("([ab]{2})*ab?c*", 2)])
def test_a_given_cascade_is_read_and_compiled_with_its_period(pattern, period):
    dfa = synth.to_dfa(pattern)
    cascade = shallowest_cascade(dfa, "soft", period=period)
    assert synth.to_dfa(cascade) == dfa
    compiled = synth.compile(cascade, reuse=False)
    assert (compiled.model.period, compiled.dfa) == (period, dfa)
