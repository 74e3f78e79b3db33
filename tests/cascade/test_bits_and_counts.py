"""The search for bits and counts of the state: its cascades compute the machine, and its names are true."""

import random
import re

import pytest

import synth
from synth.algebra.decisions import Loops
from synth.base.kinds import Predict, Profile
from synth.base.limits import Limits
from synth.cascade.construction import Capacity, Problem
from synth.cascade.passes.plans import Plan
from synth.language.alphabet import Alphabet
from synth.language.prediction import machine_for
from tests.cascade.equivalence import assert_equivalent

TINY = Capacity(ratio=3, running_sum=6, stride=2)  # so that counters are chained


def random_pattern(rng, depth=3):
    if depth == 0 or rng.random() < 0.15:
        return rng.choice(["a", "b", "c", "[ab]", "[bc]", "[abc]"]) + rng.choice(
            ["", "", "*", "?", "{2,5}", "{3,}"]
        )
    left, right = random_pattern(rng, depth - 1), random_pattern(rng, depth - 1)
    return rng.choice([f"{left}{right}", f"{left}{right}", f"(?:{left}|{right})", f"(?:{left}c)*{right}"])


def offered(machine, capacity, language=None):
    classes = synth.classify(language or machine).classes
    for profile in Profile:
        if classes[profile.language_class] and profile is not Profile.SLIDING and machine.states > 1:
            for way in (
                Plan.by_letter_counts,
                Plan.by_last_letters,
                Plan.by_levels,
                Plan.by_levels_with_tiles,
            ):
                for candidate in way(Plan(Problem(Loops(machine), profile, Limits(), capacity))):
                    assert candidate.cascade.fits(profile)
                    yield candidate.cascade


@pytest.mark.parametrize("seed", range(40))
def test_cascades_for_random_patterns_compute_them(seed):
    rng = random.Random(seed)
    while (
        not synth.classify(dfa := synth.to_dfa(random_pattern(rng))).classes["star_free"] or dfa.states > 25
    ):
        pass
    machine = machine_for(dfa, rng.choice([Predict.VERDICT, Predict.VERDICT, Predict.NEXT, Predict.STATE]))
    for cascade in offered(machine, rng.choice([None, TINY]), dfa):
        assert_equivalent(cascade, machine, most=400)


@pytest.mark.parametrize("pattern", ["a{4}b[abc]*|b{3}", "(?:ab|c)*(?:aa[abc]*)?", "[ab]{2}a[ab]*"])
def test_junk_never_sets_the_latch_of_a_second_sink(pattern):
    dfa = synth.to_dfa(pattern)
    cascades = list(offered(dfa, TINY))
    assert cascades
    for cascade in cascades:
        assert_equivalent(cascade, dfa)


@pytest.mark.parametrize("seed", range(10))
def test_thresholds_on_letter_counts_take_one_level(seed):
    rng = random.Random(seed)
    limits = [rng.randint(1, 3) for _ in "abc"]
    counts = [(a, b, c) for a in range(4) for b in range(4) for c in range(4)]
    table = {bits: rng.random() < 0.5 for bits in sorted({tuple(map(int.__ge__, x, limits)) for x in counts})}
    delta = [
        [counts.index(tuple(min(n + (i == j), 3) for i, n in enumerate(x))) for j in range(3)] for x in counts
    ]
    dfa = synth.Dfa(Alphabet.of("abc"), delta, [table[tuple(map(int.__ge__, x, limits))] for x in counts])
    (candidate,) = Plan(Problem(Loops(dfa), Profile.SHARP, Limits(), TINY)).by_letter_counts()
    assert len(candidate.cascade.levels) == 1
    assert_equivalent(candidate.cascade, dfa)


def meaning(name, word):
    """Return what a name says of the letters before a position, or None if it is of a kind not read here."""

    def ends(factors):
        return [end for x in factors for end in range(len(word) + 1) if word[:end].endswith(x)]

    if match := re.fullmatch(r"the last of ([\w, ]+) was (\w+(?: or \w+)*)", name):
        return max(ends(match[2].split(" or ")), default=-1) == max(ends(match[1].split(", ")), default=-2)
    if match := re.fullmatch(r"the previous letter is (\w(?: or \w)*)", name):
        return word[-1:] in match[1].split(" or ")
    if match := re.fullmatch(r"seen (\w+(?: or \w+)*)", name):
        return bool(ends(match[1].split(" or ")))
    if match := re.fullmatch(r"the number of (\w+)'s(?: minus (\w+)'s)? is at least (\d+)", name):
        return len(ends([match[1]])) - len(ends([match[2]] if match[2] else [])) >= int(match[3])
    return None


@pytest.mark.parametrize(
    ("language", "shallow", "expected"),
    [
        (synth.LanguageSpec(name="flip-flop"), False, "the last of w, w1 was w1"),
        (synth.LanguageSpec(name="dyck-5"), True, "the number of a's minus b's is at least 1"),
        ("b*(ab*){7}c", True, "seen c"),
    ],
    ids=["flip-flop", "dyck", "counted"],
)
def test_names_agree_with_the_activations(language, shallow, expected):
    compiled, rng = synth.compile(language, shallow=shallow, reuse=False), random.Random(0)
    dfa, checked = compiled.dfa, set()
    live = [state for state, row in enumerate(dfa.rows) if dfa.accepting[state] or set(row) != {state}]
    for _ in range(10):
        letters = []
        while len(letters) < 40 and (
            options := [x for x, to in enumerate(dfa.rows[dfa.walk(letters)]) if to in live]
        ):
            letters.append(rng.choice(options))
        word = "".join(dfa.alphabet.spell(letters))
        stream = synth.trace(compiled, word)
        for slot in compiled.slots:
            if meaning(slot.name, "") is not None:
                checked.add(slot.name)
                said = [meaning(slot.name, word[:end]) for end in range(len(word) + 1)]
                assert stream[slot.first, 1:, slot.index].tolist() == said, slot.name
    assert expected in checked
