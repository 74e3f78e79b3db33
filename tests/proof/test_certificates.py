"""A certificate brings large models within reach. Neither a wrong one nor a wrong model gets a proof."""

import random
from collections import Counter
from functools import cache
from itertools import islice

import numpy as np
import pytest

from synth.algebra.decisions import Loops
from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.base.progress import listening
from synth.cascade.certificate import by_states, by_windows
from synth.cascade.towers.encode import encode
from synth.cascade.towers.minimise import minimise
from synth.cascade.towers.windows import windows_tower
from synth.driver import pipeline
from synth.driver.task import Task
from synth.language.exploration import explore
from synth.proof import symbolic
from synth.proof.certificate import Certificate, InconclusiveError, Invariant
from synth.proof.decision import decide
from synth.proof.extraction import behaviour_of, extract
from synth.trials.verification import prove
from tests.proof.compiled import built, language
from tests.proof.mutation import weight_mutants
from tests.proof.oracle import Oracle

PROVED = {"status": "proved", "heads_fit_profile": True, "order_independent": True}
LIMITS = Limits(explored_states=5_000)
# pattern, options, the invariant that proves it
SUBJECTS = [
    ("[ab]*a[ab]a", {}, Invariant.SETS),
    ("(ab)*", {}, Invariant.SETS),
    ("[ab]*aab", {}, Invariant.INTERVALS),
    ("[abc]*ac*", {}, Invariant.INTERVALS),
    ("[abc]*ac*bc*", {"layer_norm": True}, Invariant.INTERVALS),
    ("(a(a(ab)*b)*b)*", {"shallow": True}, Invariant.INTERVALS),
    ("a{3}b{2,4}", {"shallow": True, "layer_norm": True}, Invariant.INTERVALS),
    ("(?=(b*a){3})(?=(a*b){2})[ab]*", {"shallow": True, "attention": "soft"}, Invariant.INTERVALS),
]


def certificate_for(model, dfa, invariant):
    """Return a certificate of this kind that proves the model."""
    certificate = by_windows(dfa, len(model.layers)) if invariant is Invariant.SETS else by_states(dfa.delta)
    assert found(model, certificate) == dfa
    return certificate


def found(model, certificate):
    try:
        return behaviour_of(model, LIMITS, certificate).machine
    except (InconclusiveError, LimitError):
        return None


@pytest.mark.parametrize(("pattern", "options", "invariant"), SUBJECTS, ids=str)
def test_what_a_certificate_gives_for_a_mutant_is_what_the_oracle_finds(pattern, options, invariant):
    dfa, model = language(pattern), built(pattern, dtype="float8_e5m2", **options)
    certificate, seen = certificate_for(model, dfa, invariant), Counter()
    symbols = [letter.example for letter in dfa.alphabet.letters]
    for change, mutant in islice(weight_mutants(model, random.Random(pattern)), 25):
        machine = found(mutant, certificate)
        seen[machine == dfa] += 1
        if machine is not None:
            assert Oracle(mutant).first_error(machine, symbols) is None, change
    assert seen[True] >= 1 and seen[False] >= 3, seen


@pytest.mark.parametrize(("pattern", "options", "invariant"), SUBJECTS, ids=str)
def test_a_changed_certificate_never_changes_the_answer(pattern, options, invariant):
    dfa, model = language(pattern), built(pattern, dtype="float8_e5m2", **options)
    table, rng, refused = certificate_for(model, dfa, invariant).delta, random.Random(0), 0
    for _ in range(12):
        rows = table.tolist()
        rng.choice(rows)[rng.randrange(table.shape[1])] = rng.randrange(len(rows))
        machine = found(model, Certificate(np.array(explore(0, rows.__getitem__)[1]), invariant))
        assert machine in (dfa, None)
        refused += machine is None
    assert refused


@pytest.mark.parametrize("invariant", Invariant)
@pytest.mark.parametrize("delta", [[[0]], [[0, 2], [1, 1]], [[0, -1]], [0, 0], np.zeros((0, 2))], ids=str)
def test_a_table_that_is_no_automaton_over_the_letters_is_refused(delta, invariant):
    with pytest.raises(InconclusiveError, match="the certificate"):
        behaviour_of(built("(ab)*"), certificate=Certificate(np.array(delta), invariant))


@pytest.mark.parametrize("invariant", [Invariant.SETS, Invariant.INTERVALS])
def test_the_right_certificate_refutes_another_language(invariant):
    model, dfa = built("[ab]*aab"), language("[ab]*aab")
    proof = decide(model, language("(?!b{20})[ab]*aab"), certificate=certificate_for(model, dfa, invariant))
    assert (proof.status, "".join(proof.word)) == ("refuted", "b" * 20 + "aab")


HOST = r"([a0]([a0-]{{0,{}}}[a0])?\.)+a{{2,{}}}"


@cache
def window_model(pattern):
    """Return the model of the general construction for locally R-trivial languages."""
    dfa = language(pattern)
    task = Task(dfa, candidates=(encode(minimise(windows_tower(Loops(dfa), Limits()))),), search=False)
    return pipeline.synthesise(pipeline.decompose(pipeline.analyse(pipeline.Work(task)))).model


def test_windows_are_proved_without_listing_what_they_hold():
    pattern = HOST.format(14, 16)
    model, limits = window_model(pattern), Limits(explored_states=8_000)
    with pytest.raises(LimitError):
        extract(model, limits)
    assert prove(model, language(pattern), limits).to_json() == PROVED


def test_an_unknown_names_the_limit_that_stood_in_the_way():
    pattern = HOST.format(14, 16)
    reason = prove(window_model(pattern), language(pattern), Limits(explored_states=100)).reason
    assert "raise it with --max-explored-states" in reason


JUNK = "(?!.*x)" + "".join(f"(?=(.*{letter}){{3}})" for letter in "abc") + "[abcx]*"


@pytest.mark.parametrize(
    "options", [{}, {"layer_norm": True}, {"dtype": "float16"}, {"predict": "next"}], ids=str
)
def test_junk_behind_a_latch_for_the_sink_does_not_multiply(options):
    pattern = "(a(a(a(ab)*b)*b)*b)*"
    model, limits = built(pattern, shallow=True, **options), Limits(explored_states=300)
    with pytest.raises(LimitError):
        extract(model, limits)
    assert prove(model, language(pattern), limits).to_json() == PROVED


@pytest.mark.parametrize("most", [0, 2_000])
def test_counters_side_by_side_are_proved_also_where_large_sums_are_forgotten(most, monkeypatch):
    monkeypatch.setattr(symbolic, "_MOST_NODES_IN_A_SUM", most)
    dfa = language(JUNK)
    assert found(built(JUNK, shallow=True), Certificate(dfa.delta, Invariant.INTERVALS)) == dfa


def test_progress_names_each_layer():
    model, said = built("a{5}"), []
    with listening(said.append):
        prove(model, language("a{5}"))
    assert [text.split(":")[0] for text in said] == [f"proving layer {n} of 6" for n in range(1, 7)]


def test_progress_says_when_the_proof_begins_again():
    pattern, said = "(a(a(a(ab)*b)*b)*b)*", []
    model = built(pattern, shallow=True)
    with listening(said.append):
        prove(model, language(pattern), Limits(explored_states=300))
    assert said[0].startswith("proving layer 1 of") and said[-1].startswith("by a certificate: proving layer")
