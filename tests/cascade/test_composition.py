"""Passes and towers over one partition: a hard part of a language does not set the whole depth."""

import random
import re
from dataclasses import replace

import pytest

import synth
from synth.algebra.decisions import Loops
from synth.base.errors import InputError
from synth.base.kinds import Predict, Prime, Profile
from synth.base.limits import DEFAULT_LIMITS
from synth.cascade.construction import Capacity, Problem
from synth.cascade.passes.plans import Plan, counting_cascade
from synth.driver import pipeline
from synth.language.prediction import machine_for
from synth.lowering.phases import separated
from synth.lowering.weights import lower
from synth.proof.decision import decide
from tests.cascade.equivalence import assert_equivalent
from tests.cascade.finding import shallowest_cascade
from tests.languages import all_maps, dfa_of, dyck, order_preserving, random_dfa

COUNTERS = Capacity(ratio=189, running_sum=512)
OUTPUTS = [Predict.VERDICT, Predict.NEXT, Predict.STATE]


@pytest.mark.parametrize(
    ("kind", "profile"),
    [("locally_r_trivial", "sliding+sharp"), ("locally_r_trivial", "soft"), ("star_free", "soft")],
)
def test_with_towers_the_passes_solve_every_small_machine(kind, profile):
    rng, tiled = random.Random(kind), 0
    for number in range(16):
        loops = Loops(machine_for(random_dfa(rng, kind), OUTPUTS[number % 3]))
        problem = Problem(loops, Profile(profile), DEFAULT_LIMITS, COUNTERS if number % 2 else None)
        cascades = [candidate.cascade for candidate in Plan(problem).by_levels_with_tiles()]
        has_tier = problem.needs_flip_flops and problem.without_flip_flops is not None
        assert cascades or loops.revisited_state is None or has_tier
        for cascade in cascades:
            assert cascade.fits(Profile(profile))
            assert_equivalent(cascade, loops.machine, most=300)
            tiled += "tiles" in cascade.construction
    assert tiled >= 2


@pytest.mark.parametrize(
    ("tail", "profile"), [(".+%5C..+", "sliding+sharp"), (".+%5C..+", "soft"), ('.+ s *= *".+"', "soft")]
)
def test_a_literal_prefix_costs_one_counter_whatever_follows_it(tail, profile):
    def layers(prefix):
        dfa = synth.to_dfa(prefix + tail)
        cascade = shallowest_cascade(dfa, profile, capacity=COUNTERS)
        assert_equivalent(cascade, dfa, most=150)
        return cascade.layers(Profile(profile))

    assert layers("xyz/xzy/zyx/yyx/zzxy/yxz/xxy:") <= layers("") + 3


def test_a_model_with_tiles_is_proved_and_agrees_with_re():
    pattern, rng = 'tag<.+ s *= *".+"', random.Random(0)
    compiled = synth.compile(pattern, shallow=True, reuse=False)
    assert "tiles" in compiled.cascade.construction
    assert compiled.report["proof"]["status"] == "proved"
    texts = ["tag<" + "".join(rng.choices(["x s", " ", '="', '"', 'x"'], k=5)) for _ in range(300)]
    verdicts = [bool(re.fullmatch(pattern, text)) for text in texts]
    assert any(verdicts)
    assert synth.run(compiled, texts) == verdicts


@pytest.mark.parametrize(
    ("pattern", "layers", "name"),
    [
        ("(?=(.*c){15})(?!.*ab).*", 2, "the number of c's"),
        ("id:(?=(.*[0-9]){6})(?=(.*[A-Z]){5}).*", 2, "the number of [0-9]'s"),
        ("(?=(.*[0-9]){3})(?=(.*[A-Z]){2})(?=.*[a-z]).{12,24}", 2, "the number of [0-9]'s"),
        ("(?=(.*e){9})(?=.*a.*b|.*c.*d)(?=.*d.*a).*", 2, "seen a, then b"),
    ],
)
def test_a_count_takes_no_levels_from_what_stands_beside_it(pattern, layers, name):
    compiled, rng = synth.compile(pattern, shallow=True, reuse=False), random.Random(0)
    assert len(compiled.model.layers) <= layers
    assert name in [x.name for level in compiled.cascade.levels for x in (*level.components, *level.counters)]
    pieces = [rng.choices("abcccdeee77QQ", k=rng.randint(10, 50)) for _ in range(200)]
    texts = [start + "".join(letters) for letters in pieces for start in ("", "id:")]
    verdicts = [bool(re.fullmatch(pattern, text)) for text in texts]
    assert any(verdicts)
    assert synth.run(compiled, texts) == verdicts


def counts_and_patterns(rng):
    """Return a pattern that counts one thing, and requires or forbids some factors or subsequences."""
    count = rng.choice(["(?=(.*c){4})", "(?!(.*c){4})", "(?=.{4,})", "(?=.{0,6}$)", "(?=.{3}c)"])
    gap = rng.choice(["", ".*"])
    tests = (f"(?{rng.choice('=!')}.*{gap.join(rng.choices('abc', k=2))})" for _ in range(2))
    return f"{count}{''.join(tests)}.*"


@pytest.mark.parametrize("predict", OUTPUTS)
@pytest.mark.parametrize("period", [1, 2])
def test_each_way_of_the_passes_gives_a_right_cascade_and_a_certificate_that_holds(predict, period):
    rng, found = random.Random(f"{predict} {period}"), set()
    ways = [Plan.by_letter_counts, Plan.by_counts_and_patterns, Plan.by_levels, Plan.by_levels_with_tiles]
    ways.append(lambda plan: plan.by_patterns(20_000, may_tie=True))
    for _ in range(5):
        machine = machine_for(synth.to_dfa(counts_and_patterns(rng), alphabet="abc"), predict)
        problem = Problem(Loops(machine, period), Profile.SLIDING_SHARP, DEFAULT_LIMITS, COUNTERS)
        for candidate in (x for way in ways if machine.states > 1 for x in way(Plan(problem))):
            assert candidate.cascade.fits(problem.profile)
            assert_equivalent(candidate.cascade, machine, most=100)
            model, _ = lower(separated(candidate.cascade, problem.profile), problem.profile, "bfloat16")
            assert decide(model, machine, DEFAULT_LIMITS, candidate.certificate()).status == "proved"
            found.add(candidate.cascade.construction)
    assert {"patterns", "counts and patterns"} <= found


def test_a_certificate_found_on_a_tier_holds_for_the_whole_alphabet():
    dfa = synth.to_dfa("[abc]*ac*bc*a[abc]*")
    *_, found = Plan(Problem(Loops(dfa), Profile.SOFT, DEFAULT_LIMITS)).by_patterns(20_000, may_tie=True)
    assert found.cascade.construction == "patterns, on a tier"
    model, _ = lower(found.cascade, Profile.SOFT, "bfloat16")
    assert decide(model, dfa, DEFAULT_LIMITS, found.certificate()).status == "proved"


def runs_of(dfa):
    """Return the language of a DFA's accepting runs: each letter, and then the state that it leads to."""
    letters, names = dfa.alphabet.spell(range(len(dfa.alphabet))), [f"q{n}" for n in range(dfa.states)]

    def step(place, symbol):
        if isinstance(place, int) and symbol in letters:
            return names[dfa.rows[place][letters.index(symbol)]]
        return names.index(symbol) if symbol == place else None

    return synth.Dfa.from_step(letters + names, 0, step, lambda x: isinstance(x, int) and dfa.accepting[x])


def random_table(states, letters, reach):
    """Return a DFA whose moves go back by one state at most, and on by up to `reach`."""
    rng = random.Random(states)
    rows = [
        [min(max(q + rng.randint(-1, reach), 0), states - 1) for _ in range(letters)] for q in range(states)
    ]
    return dfa_of(rows, {state for state in range(states) if rng.random() < 0.5} | {states - 1})


@pytest.mark.parametrize("predict", OUTPUTS[:2])
@pytest.mark.parametrize(
    "dfa",
    [all_maps(5), dyck(3), synth.to_dfa("a*b*c*"), random_table(17, 4, 2), random_table(70, 3, 3)],
    ids=repr,
)
def test_the_runs_of_any_dfa_take_three_layers(dfa, predict):
    machine = machine_for(runs_of(dfa), predict)
    cascade = shallowest_cascade(machine, "sliding+sharp")
    assert len(cascade.levels) <= 3
    assert_equivalent(cascade, machine, most=12)


@pytest.mark.parametrize(
    ("pattern", "is_in_c_rasp"),
    [
        ("(a(a(ab)*b)*b)*", True),
        ("(ab)*c(ba)*c(aabb)*", True),
        ("[ab]*c(a(ab)*b)*|b(ab)*dd", True),
        ("(aab)*(abb)*", True),
        ("a*", True),
        ("[ab]*b", False),
        ("[abc]*ab[abc]*", False),
    ],
)
def test_a_language_in_c_rasp_has_a_cascade_of_latches_and_counters(pattern, is_in_c_rasp):
    for predict in OUTPUTS[:2]:
        machine = machine_for(synth.to_dfa(pattern), predict)
        cascade = counting_cascade(Loops(machine), Capacity(2**14, 2**14, 16))
        # Which tokens can come next may be simpler than the verdict.
        assert (cascade is not None) == is_in_c_rasp or (predict is Predict.NEXT and cascade)
        if cascade is not None:
            assert {level.prime for level in cascade.levels} <= {Prime.U2}
            assert not any(counter.stops_low for counter in cascade.counters)
            assert_equivalent(cascade, machine, most=500)


def test_it_is_an_error_if_no_construction_offers_anything():
    with pytest.raises(InputError, match="no cascade was offered for soft"):
        shallowest_cascade(order_preserving(3), "soft", constructions=[])


def test_a_model_with_tiles_that_is_not_proved_gives_way_to_one_without(monkeypatch):
    certify, tried = pipeline.certify, []

    def failing_at_first(model, *arguments):
        proof, certificate = certify(model, *arguments)
        tried.append(len(model.layers))
        return proof if tried[1:] else replace(proof, status="unknown", reason="too large"), certificate

    monkeypatch.setattr(pipeline, "certify", failing_at_first)
    compiled = synth.compile('tag<.+ s *= *".+"', reuse=False)
    assert compiled.report["proof"]["status"] == "proved"
    assert tried[0] < tried[1] == len(compiled.model.layers)
