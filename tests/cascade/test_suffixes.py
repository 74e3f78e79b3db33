import random
import re

import pytest

import synth
from synth import Limits, to_dfa
from synth.algebra.decisions import Loops
from synth.base.kinds import Predict, Profile
from synth.cascade.construction import Problem
from synth.cascade.passes.plans import passes
from synth.cascade.towers import suffixes
from synth.cascade.towers.suffix_cascade import candidates_above, suffix_cascade
from synth.cascade.towers.suffixes import find_suffixes
from synth.language.prediction import machine_for
from synth.lowering.counters import capacity
from synth.lowering.weights import lower
from synth.model.arithmetic import FORMATS
from synth.proof.decision import decide
from tests.cascade.equivalence import assert_equivalent
from tests.languages import random_dfa

OUTPUTS = [Predict.VERDICT, Predict.NEXT, Predict.STATE]


def by_suffixes(machine):
    found = find_suffixes(Loops(machine))
    return [suffix_cascade(Loops(machine), found, Limits())] if found else []


def keywords(count, letters, longest, seed=0):
    rng = random.Random(seed)
    return "|".join("".join(rng.choices(letters, k=rng.randint(3, longest))) for _ in range(count))


@pytest.mark.parametrize("predict", OUTPUTS)
@pytest.mark.parametrize("kind", ["definite", "locally_r_trivial"])
def test_suffixes_compute_the_machine_wherever_they_are_found(kind, predict):
    rng, found = random.Random(kind), 0
    for _ in range(80):
        machine = machine_for(random_dfa(rng, kind), predict)
        for cascade in by_suffixes(machine):
            assert_equivalent(cascade, machine, most=400)
            found += 1
    assert found >= 10


@pytest.mark.parametrize("predict", OUTPUTS)
@pytest.mark.parametrize(
    ("pattern", "levels"),
    [
        (f".*({keywords(14, 'abcde', 5)}).*", 5),
        (f"(?!.*({keywords(14, 'abcde', 5)})).*", 5),
        (f".*({keywords(8, 'abcd', 4)})", 4),
        (f".*\\b({keywords(8, 'abcd', 4)})\\b.*", 7),
        (keywords(25, "abcdefg", 5), 6),
        (".*foo.{0,6}bar.*", 12),
        (r"([a-z0-9]([a-z0-9-]{0,6}[a-z0-9])?\.)+[a-z]{2,8}", 10),
        (r"[a-z.]+@[a-z]{1,7}(\.[a-z]{1,7})*", 11),
        (r"xy://([a-z]{1,5}\.)+[a-z]{2}(/.*)?", 14),
        (r"[a-z.]{1,4}@([a-z]{1,5}\.)+[a-z]{2}", 14),
        (r"([a-z]{1,5}\.)+[a-z]{2}(/[a-z.]{1,4})*", 12),
    ],
)
def test_lists_and_fields_have_about_as_many_joint_states_as_their_dfa(pattern, levels, predict):
    dfa = to_dfa(pattern)
    machine = machine_for(dfa, predict)
    cascade = by_suffixes(machine)[0]
    assert len(cascade.levels) <= levels
    assert assert_equivalent(cascade, machine) <= 6 * dfa.states


def test_a_long_list_takes_a_term_for_each_letter_of_it():
    words = keywords(300, "abcdefghijklmnop", 8)
    (cascade,) = by_suffixes(to_dfa(f".*({words}).*"))
    terms = {term for level in cascade.levels for gate in level.gates for term in gate.terms if len(term) > 1}
    assert len(terms) <= len(words)
    rng = random.Random(1)
    for word in rng.sample(words.split("|"), 10):
        for text in (f"ab{word}z", f"ab{word[:-1]}", word[1:]):
            assert cascade.accepts(text) == bool(re.search(words, text))


@pytest.mark.parametrize("predict", OUTPUTS)
def test_several_regions_share_their_levels(predict):
    rng, several = random.Random(predict), 0
    pieces = ["(ab)*", "(a{1,3}c)+", "(d[ab]{1,2})*", "(eb|eaa)*", "f", "g[ab]*", "(ac|bbc)*", "[ab]{1,2}h"]
    for _ in range(40):
        pattern = "".join(x + rng.choice(["", "", "|", "x", "y"]) for x in rng.sample(pieces, 3))
        machine = machine_for(to_dfa(pattern), predict)
        if found := find_suffixes(Loops(machine)):
            assert_equivalent(suffix_cascade(Loops(machine), found, Limits()), machine, most=300)
            several += len(found) > 1
    assert several >= 3


@pytest.mark.parametrize("predict", OUTPUTS)
def test_a_region_may_be_entered_in_the_middle_of_a_word(predict):
    rng, settling, keeping_pace = random.Random(predict), 0, 0
    shapes = [
        ".*(X).*(Y).*",
        ".*(X).*(Y)",
        "(?=.*(X))(?!.*(Y)).*",
        "(?=.*(X))(?=.*(Y)).*",
        "[ab]*c.*(X).*(Y).*",
    ]
    for shape in shapes * 3:
        first, second = (keywords(3, "abc", 4, seed=rng.random()) for _ in "XY")
        machine = machine_for(to_dfa(shape.replace("X", first).replace("Y", second)), predict)
        if found := find_suffixes(Loops(machine)):
            assert_equivalent(suffix_cascade(Loops(machine), found, Limits()), machine)
            settling += any(x.settles for x in found)
            keeping_pace += any(not x.settles and not x.region.is_closed for x in found)
    assert settling >= 3
    assert keeping_pace >= 3


def test_a_word_of_the_second_list_may_not_overlap_that_of_the_first():
    first, second = (keywords(60, "abcdefgh", 7, seed) for seed in (1, 2))
    pattern = f".*({first}).*({second}).*"
    (cascade,) = by_suffixes(to_dfa(pattern))
    assert len(cascade.levels) <= 16
    pairs = [(x, y) for x in first.split("|")[:12] for y in second.split("|") if x[-1] == y[0]]
    texts = [text for x, y in pairs[:40] for text in (x + y, x + y[1:], y + x)]
    assert [cascade.accepts(text) for text in texts] == [bool(re.fullmatch(pattern, text)) for text in texts]


def test_a_match_between_word_boundaries_needs_a_base_that_knows_no_letter():
    dfa = to_dfa(r".*\b[a.]{1,5}@[a-]{1,4}\.a{2}\b.*", alphabet="a.@- ")
    (found,) = find_suffixes(Loops(dfa))
    assert found.base == found.region.unknown
    assert_equivalent(suffix_cascade(Loops(dfa), [found], Limits()), dfa, most=500)


@pytest.mark.parametrize("predict", OUTPUTS)
def test_a_suffix_of_many_lengths_is_held_on_one_level(predict, monkeypatch):
    monkeypatch.setattr(suffixes, "_MOST_SUFFIXES_A_PLACE", 2)
    compact = 0
    for pattern in (r".*\b[a.]{1,7}@[a-]{1,6}\.a{2}\b.*", r".*-a{1,9}@[a.]{1,8}-", r"(a{1,8}-[a.]{1,9}@)*"):
        machine = machine_for(to_dfa(pattern, alphabet="a.@- "), predict)
        if found := find_suffixes(Loops(machine)):
            assert_equivalent(suffix_cascade(Loops(machine), found, Limits()), machine, most=300)
            compact += found[0].is_compact
    assert compact


def above_suffixes(machine, capacity):
    def solve(rest):
        return passes(Problem(Loops(rest), Profile.SHARP, Limits(), capacity), None)

    found = find_suffixes(Loops(machine), with_leads=False)
    return (
        candidates_above(found, Limits(), solve)
        if found and Loops(machine).definiteness_degree is None
        else []
    )


@pytest.mark.parametrize("predict", OUTPUTS)
def test_the_passes_finish_what_suffixes_leave_and_their_certificates_join(predict):
    rng, offered = random.Random(predict), 0
    shapes = ["P.*(X).*", "P.*(X)", "P(?!.*(X)).*", ".*(X).*(Y).*P", "P[abc]*(X)[abc]*d{4}", "(X)*dP(Y)*"]
    for number, shape in enumerate(shapes * 3):
        first, second = (keywords(3, "abc", 4, seed=rng.random()) for _ in "XY")
        prefix = "".join(rng.choices("abcd", k=rng.randint(2, 6)))
        dfa = to_dfa(shape.replace("X", first).replace("Y", second).replace("P", prefix), alphabet="abcd")
        machine = machine_for(dfa, predict)
        for found in above_suffixes(
            machine, capacity(FORMATS["bfloat16"], False) if number % 5 % 2 else None
        ):
            assert_equivalent(found.cascade, machine, most=300)
            model, _ = lower(found.cascade, Profile.SLIDING_SHARP, "bfloat16")
            assert decide(model, machine, Limits(), found.certificate()).status == "proved"
            offered += 1
    assert offered >= 10


@pytest.mark.parametrize(
    ("shape", "shallow"),
    [
        ("https://a\\.org/search:.*(X).*", False),
        ("[0-9]{4,16}: (?!.*(X)).*", True),
        ("[a-p]*(X)#[0-9]{30}", True),
    ],
)
def test_a_long_stretch_before_or_after_a_list_takes_few_more_levels(shape, shallow):
    words = keywords(40, "abcdefghijklmnop", 5)
    pattern = shape.replace("X", words)
    compiled = synth.compile(pattern, shallow=shallow, reuse=False)
    assert len(compiled.model.layers) <= 8
    middles = [x for word in words.split("|")[:8] for x in (word, word[1:], f"p{word}")]
    texts = [x for y in middles for x in (f"https://a.org/search:{y}", f"2024: {y}", f"{y}#{'7' * 30}")]
    verdicts = [bool(re.fullmatch(pattern, text)) for text in texts]
    assert any(verdicts)
    assert synth.run(compiled, texts) == verdicts


def test_a_list_whose_root_no_run_returns_to_is_found_after_a_prefix():
    (found,) = find_suffixes(Loops(to_dfa("a/b/ab/[ab]*(abba|baab|bbb)")), with_leads=False)
    assert len(found.by_length) == 4
