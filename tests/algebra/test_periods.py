"""The classes of a language when the position modulo a period is given."""

import random
from itertools import product

import pytest

import synth
from synth.algebra import Analysis, analyse, classify, least_period
from synth.algebra.analysis import OTHER_FIELDS
from synth.algebra.decisions import Loops
from synth.algebra.images import orbit
from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from tests.algebra.definitions import assert_witnesses_hold, least_words

REPEATED = {"definite": "e", "r_trivial": "xy", "locally_r_trivial": "exy", "star_free": "x"}


def periodic_dfa(rng):
    """Return a small DFA whose letters mostly lead from one ring of states to the next."""
    rings, width = rng.choice([1, 2, 2, 3, 4]), rng.choice([1, 2, 2])
    sink = rings * width
    rows = [
        [
            rng.choice([sink, rng.randrange(sink)])
            if rng.random() < 0.25
            else (state // width + 1) % rings * width + rng.randrange(width)
            for _ in "ab"
        ]
        for state in range(sink)
    ]
    return Dfa(Alphabet.of("ab"), [*rows, [sink, sink]], [rng.random() < 0.5 for _ in range(sink + 1)])


def by_definition(dfa, period):
    """Decide the classes from the maps of all words whose length is a multiple of the period."""
    phases = {(0, 0)}
    for _ in range(dfa.states * period):
        phases |= {(to, (phase + 1) % period) for state, phase in phases for to in dfa.rows[state]}
    maps, level = set(), {tuple(range(dfa.states))}
    while level:
        for _ in range(period):
            level = {tuple(dfa.rows[q][a] for q in x) for x in level for a in range(len(dfa.alphabet))}
        level -= maps
        maps |= level
    pairs = {(p, q) for (p, i), (q, j) in product(phases, repeat=2) if p != q and i == j}
    reach = {(p, x[p]) for x in maps for p in range(dfa.states)}
    twins = {(p, q) for p, q in pairs if any(x[p] == p and x[q] == q for x in maps)}
    connected = {(p, q) for p, q in pairs if (p, q) in reach and (q, p) in reach}

    def settles(x, q):
        for _ in range(dfa.states):
            q = x[q]
        return x[q] == q

    return {
        "definite": not twins,
        "r_trivial": not connected,
        "locally_r_trivial": not twins & connected,
        "star_free": all(settles(x, q) for x in maps for q in range(dfa.states)),
    }


@pytest.mark.parametrize("short_words", [400, 0])
def test_the_classes_and_the_least_period_follow_the_definitions(short_words, monkeypatch):
    monkeypatch.setattr("synth.algebra.decisions._SHORT_ELEMENTS", short_words)
    rng, periods = random.Random(short_words), set()
    for _ in range(70):
        dfa = periodic_dfa(rng)
        if len(least_words(dfa, 150)) > 150:
            continue
        least = least_period(dfa)
        periods.add(least)
        for period in {2, 3, 4, least or 24}:
            analysis = analyse(dfa, period=period)
            assert analysis.period_classes == by_definition(dfa, period), dfa.to_json()
            assert analysis.period_classes["star_free"] == (least is not None and period % least == 0)
            assert_witnesses_hold(dfa, analysis)
            for name in (name for name, holds in analysis.period_classes.items() if not holds):
                assert all(len(analysis.witnesses[name][word]) % period == 0 for word in REPEATED[name])
        assert analysis.classes == by_definition(dfa, 1)
    assert periods >= {None, 1, 2, 3}


@pytest.mark.parametrize(
    ("pattern", "least"),
    [("(aa)*", 2), ("(abab)*", 4), ("(abcabc)*", 2), ("(aa)*|b(aaa)*", 6), ("(aaa|b)*", 3), ("(a{8})*", 8)],
)
def test_least_periods(pattern, least):
    assert least_period(synth.to_dfa(pattern)) == least


def test_a_period_weakens_the_profile_but_not_the_classes():
    analysis = analyse(synth.to_dfa("(ab)*"), period=2)
    assert (analysis.weakest_profile, analysis.period_profile) == ("sliding+sharp", "sharp")
    assert Analysis.from_json(analysis.to_json()) == analysis


def test_the_phase_needs_no_window():
    assert Loops(synth.to_dfa("([ab]{3})*"), 6).definiteness_degree == 0
    assert max(Loops(synth.to_dfa("(abab)*"), 4).windows) == 0
    assert max(Loops(synth.to_dfa("(aa|bb)*"), 2).windows) == 1


def test_a_machine_with_outputs_has_a_least_period():
    assert least_period(Transducer.mealy(Alphabet.of("ab"), [[1, 1], [0, 0]], ["xy", "yy"])) == 2
    assert least_period(Transducer.moore(Alphabet.of("ab"), [[1, 0], [0, 1]], "xy")) is None


@pytest.mark.parametrize("period", [15_000, 10**30])
def test_a_huge_period_meets_the_limit_on_states(period):
    with pytest.raises(LimitError, match="--max-states"):
        analyse(synth.to_dfa("a*b*"), period=period)


def test_an_automaton_without_structure_has_no_period_though_its_image_sets_are_too_many():
    rng, states = random.Random(0), 60
    dfa = Dfa(Alphabet.of("ab"), [rng.choices(range(states), k=2) for _ in range(states)], [1, 0] * 30)
    assert not orbit(dfa.delta, 2000).complete
    assert least_period(dfa, Limits(image_sets=2000)) is None


@pytest.mark.parametrize("pattern", ["(aa)*", "(ab)*", "b*(ab*ab*)*", "(abab)*"])
def test_a_period_changes_none_of_the_further_classes(pattern):
    further = {key: getattr(classify(pattern), key) for key in OTHER_FIELDS}
    assert classify(pattern, period=2).to_json() == analyse(pattern, period=2).to_json() | further


def test_classifying_lists_the_image_sets_once(monkeypatch):
    searches = []
    monkeypatch.setattr("synth.algebra.decisions.orbit", lambda *given: searches.append(1) or orbit(*given))
    analysis = classify("(abab)*")
    assert (analysis.least_period, analysis.other_classes["solvable"], len(searches)) == (4, True, 1)
