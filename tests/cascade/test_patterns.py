import random
import string

import pytest

from synth import Limits, to_dfa
from synth.algebra.decisions import Loops
from synth.base.kinds import Profile
from synth.cascade.construction import Problem
from synth.cascade.passes.patterns import search
from synth.cascade.passes.patterns.product import WILD
from synth.cascade.passes.patterns.separators import Sample
from synth.cascade.passes.plans import Plan
from synth.cascade.towers.constructions import ranks
from tests.cascade.equivalence import assert_equivalent
from tests.cascade.finding import shallowest_cascade


def random_language(rng, k, gap, signs):
    """Require or forbid a few random factors (no gap) or subsequences of k letters."""
    tests = [
        f"(?{rng.choice(signs)}.*{gap.join(rng.choices('abcd', k=k))})" for _ in range(rng.randint(1, 4))
    ]
    return to_dfa("".join(tests) + "[abcd]*", alphabet="abcd")


@pytest.mark.parametrize("k", [2, 3, 4, 5])
@pytest.mark.parametrize("signs", ["!", "!="])
@pytest.mark.parametrize(("gap", "profile"), [("", "sliding+sharp"), (".*", "sharp")])
def test_tests_on_factors_or_subsequences_of_k_letters_take_k_layers(k, signs, gap, profile):
    rng = random.Random(k)
    for _ in range(6):
        dfa = random_language(rng, k, gap, signs)
        cascade = shallowest_cascade(dfa, profile, Limits())
        assert cascade.layers(profile) <= k
        assert_equivalent(cascade, dfa, most=300)


@pytest.mark.parametrize(
    ("pattern", "profile", "layers", "name"),
    [
        ("[ab]*a[ab]*b[ab]*", "sharp", 2, "seen a, then b"),
        ("[ab]*a[ab]*b[ab]*", "soft", 2, "seen a, then b"),
        ("(ab)*", "sliding+sharp", 2, "previous letter is a"),
        ("[abc]*abc[abc]*", "sliding+sharp", 3, "the last letters are ab"),
        ("[abc]*ab[abc]*ca[abc]*", "sliding+sharp", 3, "seen ab, then ca"),
        ("[abc]*abab[abc]*abab[abc]*", "sliding+sharp", 7, "seen abab··, then abab"),
        ("[ab]*(aa[ab]*aa|aaa)[ab]*", "sliding+sharp", 3, "seen aa, then aa (they may overlap)"),
        ("b*|a", "sharp", 2, "seen a, then a"),
        ("[abc]*ac*a[abc]*", "soft", 3, "seen aa (skipping c)"),
    ],
)
def test_components_are_named_after_their_patterns(pattern, profile, layers, name):
    dfa = to_dfa(pattern)
    cascade = shallowest_cascade(dfa, profile, Limits())
    assert cascade.layers(profile) == layers
    assert name in [part.name for level in cascade.levels for part in level.components]
    assert_equivalent(cascade, dfa)


def test_forty_keywords_take_three_layers():
    rng = random.Random(2)
    keywords = "|".join("".join(rng.choices(string.ascii_lowercase, k=3)) for _ in range(40))
    cascade = shallowest_cascade(to_dfa(f"[a-z]*({keywords})[a-z]*"), "sliding+sharp", Limits())
    assert (cascade.layers("sliding+sharp"), cascade.count("U2")) == (3, 1)


@pytest.mark.parametrize(
    "words", ["north milk jazz quay beds wave gift coup", "mulobeg dd k a ib n b dk bkbkka"], ids=["8", "9"]
)
def test_lookaheads_for_words_take_as_many_layers_as_the_longest_has_letters(words):
    dfa = to_dfa("(?!.*x)" + "".join(f"(?=.*{word})" for word in words.split()) + ".*")
    assert shallowest_cascade(dfa, "sliding+sharp").layers("sliding+sharp") <= max(map(len, words.split()))


def only_patterns(problem, layers_to_beat):
    return Plan(problem).by_patterns(search.MOST_STEPS, may_tie=True)


def test_the_tower_takes_over_when_the_budget_runs_out(monkeypatch):
    monkeypatch.setattr(search, "USUAL_STEPS", 10)
    monkeypatch.setattr(search, "_STEPS_A_TRANSITION", 0)
    dfa = to_dfa("[abc]*abc[abc]*")
    cascade = shallowest_cascade(dfa, "sliding+sharp", Limits(), (only_patterns, ranks))
    assert cascade.construction == "windows and ranks"
    assert_equivalent(cascade, dfa)


def holds(word, chain, after=0):
    if not chain:
        return True
    size = len(chain[0])
    return any(
        all(
            token == seen or (token == WILD and seen)
            for token, seen in zip(chain[0], word[end - size : end], strict=True)
        )
        and holds(word, chain[1:], end)
        for end in range(max(size, after + 1), len(word) + 1)
    )


def test_a_sample_matches_chains_as_their_definition_does():
    rng = random.Random(1)
    pairs = [tuple((0, *rng.choices((2, 3), k=rng.randint(0, 8))) for _ in "uv") for _ in range(30)]
    sample = Sample(pairs)
    for _ in range(100):
        chain = tuple(tuple(rng.choices((2, 3, WILD), k=rng.randint(1, 3))) for _ in range(rng.randint(1, 3)))
        found = [bool(sample.separated(chain) & guard) for guard in sample.guards]
        assert found == [holds(left, chain) != holds(right, chain) for left, right in pairs]


@pytest.mark.parametrize("sign", "!=")
def test_four_subsequences_of_six_letters_take_six_layers(sign):
    tests = (f"(?{sign}.*{'.*'.join(word)})" for word in ("ywzxyy", "zxywyy", "yxzwwz", "xwzwzw"))
    dfa = to_dfa("".join(tests) + "[wxyz]*")
    cascade = shallowest_cascade(dfa, "sharp", Limits())
    assert cascade.layers("sharp") == 6
    assert_equivalent(cascade, dfa, most=500)


def test_forbidden_subsequences_are_found_beside_a_required_one():
    tests = zip("!!!=!", ("gfddgdg", "ccfddfb", "dcbccef", "caagabf", "ceaabdb"), strict=True)
    dfa = to_dfa("".join(f"(?{sign}.*{'.*'.join(word)})" for sign, word in tests) + "[a-g]*")
    cascade = shallowest_cascade(dfa, "sharp", Limits())
    assert cascade.layers("sharp") == 7
    assert_equivalent(cascade, dfa, most=500)


def test_patterns_in_hand_are_kept_when_the_budget_runs_out_while_they_are_confirmed():
    dfa = to_dfa("".join(f"(?=.*{letter})" for letter in "abcdefghij") + ".*")
    plan = Plan(Problem(Loops(dfa), Profile.SHARP, Limits()))
    (found,) = plan.by_patterns(dfa.delta.size // 2, may_tie=True)
    assert [len(level.components) for level in found.cascade.levels] == [10]
