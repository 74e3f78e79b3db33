"""`certificate.json` is plain data. Whatever it holds, the answer is that of the weights."""

import json
import os
import random
from collections import Counter
from contextlib import suppress
from string import ascii_letters
from zipfile import ZipFile

import pytest

import synth
from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.base.progress import listening
from synth.cascade.certificate import by_memory, by_states, read_certificate, write_certificate
from synth.cascade.choice import UNMIXED
from synth.driver.pipeline import Work, analyse, decompose, synthesise
from synth.driver.task import Task
from synth.driver.verifying import _recompiled, load_certificate, verify_weights
from synth.model.folder import model_config, model_from_tensors
from synth.proof.certificate import InconclusiveError
from synth.proof.extraction import behaviour_of
from synth.trials import verification
from synth.trials.recovery import recovered
from synth.trials.verification import certify
from tests.languages import order_preserving
from tests.models import random_model, with_weight
from tests.proof.compiled import SAMPLES, language, released, tower_of

SAMPLE = (SAMPLES / "components.certificate.json").read_bytes()
LIMITS = Limits(explored_states=5_000)


def test_the_sample_of_format_1_proves_its_model():
    model, machine = released("components")
    certificate = read_certificate(SAMPLE)
    assert len(certificate.merges) > 5 and behaviour_of(model, LIMITS, certificate).machine == machine
    assert write_certificate(certificate) == SAMPLE


def places(node):
    """Yield each container in a JSON document with each of its keys."""
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def changed(content, rng):
    """Return a certificate with one value replaced, moved by one, or deleted."""
    document = json.loads(content)
    parts = [
        [(document, key) for key in document],
        *(list(places(x)) for x in document.values() if type(x) is list),
    ]
    node, key = rng.choice(rng.choice(parts))
    if rng.random() < 0.2:
        del node[key]
    elif type(node[key]) is int and rng.random() < 0.8:
        node[key] = rng.choice([0, 1, node[key] + 1, node[key] - 1, 2**31 - 1])
    else:
        node[key] = rng.choice([None, True, -1, 1.5, 10**30, "sets", "intervals", [], [[]], {}, [0], [[0]]])
    return json.dumps(document).encode()


def test_a_changed_certificate_gives_the_models_machine_or_nothing():
    dfa, rng, seen = order_preserving(4), random.Random(0), Counter()
    model, certificate = tower_of(dfa)
    for _ in range(150):
        content = changed(write_certificate(certificate), rng)
        try:
            assert behaviour_of(model, LIMITS, read_certificate(content)).machine == dfa, content
            seen["proved"] += 1
        except (InputError, InconclusiveError, LimitError) as error:
            seen[type(error).__name__] += 1
    assert min(seen[outcome] for outcome in ("proved", "InputError", "InconclusiveError")) >= 15, seen


@pytest.mark.parametrize(
    "content",
    [SAMPLE[:900], SAMPLE],
    ids=["cut short", "another model's"],
)
def test_a_damaged_certificate_loses_no_proof_and_makes_none(cli, tmp_path, content):
    with ZipFile(SAMPLES / "clock.zip") as archive:
        archive.extractall(tmp_path)
    (tmp_path / "certificate.json").write_bytes(content)
    assert cli("verify", tmp_path, "--max-explored-states", 5_000, "--json").json["status"] == "proved"
    assert cli("verify", tmp_path, "a", "--max-explored-states", 5_000).code == 1


@pytest.mark.parametrize(("name", "room"), [("clock", 5_000), ("early_bits", 8_000), ("latches", 20_000)])
def test_a_folder_from_before_certificates_is_proved_past_the_exact_search(name, room):
    (model, machine), limits = released(name), Limits(explored_states=room)
    proof, certificate = certify(model, machine, limits, [])
    assert (proof.status, proof.order_independent) == ("proved", True) and certificate


@pytest.mark.parametrize("name", ["components", "holonomy_states", "windows", "formula"])
def test_each_construction_of_the_release_has_a_certificate_that_holds(name):
    model, machine = released(name)

    def gives(make):
        with suppress(InconclusiveError, LimitError):
            return behaviour_of(model, LIMITS, make()).machine

    assert machine in map(gives, recovered(model, machine, LIMITS, LIMITS))


def test_a_clock_is_recovered_also_where_it_outgrows_the_short_search():
    model, machine = released("clock")
    *_, last = recovered(model, machine, Limits(explored_states=10), LIMITS)
    assert len((certificate := last()).delta) > machine.states
    assert behaviour_of(model, LIMITS, certificate).machine == machine


def test_compiling_again_also_finds_the_cascade_that_compile_falls_back_to():
    work = analyse(Work(Task(dfa := language(".*(a{3}b|b{3}c)[^d]*"), Options(shallow=True))))
    plainer = synthesise(decompose(work, UNMIXED))
    assert plainer.cascade != decompose(work).cascade
    assert _recompiled(plainer.model, dfa, Limits()) == plainer.certificate


def test_trained_weights_are_given_no_certificate_and_no_compiler():
    model, said, dfa = (
        with_weight(random_model(0, "bfloat16", ("soft",)), "unembed.b_U", 0, 64),
        [],
        language("[ab]*"),
    )
    with listening(said.append):
        assert verify_weights(model, dfa, lambda: dfa, Limits(explored_states=100)).status == "unknown"
    assert said and not any("certificate" in text for text in said)


@pytest.mark.parametrize(
    "content", [b"", b"\xff\xfe{", b"[" * 100_000, b"null", b"[]", b'{"format_version": 2}'], ids=len
)
def test_a_file_that_is_no_certificate_is_bad_input(content):
    with pytest.raises(InputError):
        read_certificate(content)


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("[ab]*a[ab]{3}", {}),
        ("a{30}", {}),
        ("(a(a(ab)*b)*b)*", {}),
        ("(a(a(ab)*b)*b)*", {"shallow": True}),
        ("x?[ab]{1,3}(-?[ab]{1,5}){1,2}", {"shallow": True}),
        ("([ab]c[bc]*.{2,9})*", {"predict": "next"}),
        ("([ab][ab])*a(bb)*a?", {"period": 2}),
    ],
    ids=str,
)
def test_the_certificate_that_the_compiler_writes_holds_by_itself(pattern, options):
    work = synthesise(decompose(analyse(Work(Task(language(pattern), Options(**options))))))
    assert (
        behaviour_of(work.model, certificate=read_certificate(work.certificate)).machine == work.task.machine
    )


@pytest.mark.parametrize("pattern", [r"\d+\.\d+\.\d+", r"-?\d+[smh]?", "(?!.*(aa|bc|cb))[abc]*"])
def test_any_small_cascade_is_certified_by_its_memory(pattern):
    work = synthesise(decompose(analyse(Work(Task(dfa := language(pattern))))))
    assert behaviour_of(work.model, certificate=by_memory(work.cascade, dfa)).machine == dfa


def test_a_model_is_proved_from_its_own_folder_with_or_without_the_certificate(cli, tmp_path):
    limit = ("--max-explored-states", 1_500)
    synth.compile(order_preserving(8), reuse=False).save(tmp_path)
    assert cli("extract", tmp_path, "-o", tmp_path / "found.json", *limit).code == 3
    assert cli("verify", tmp_path, *limit).code == 0
    (tmp_path / "certificate.json").unlink()
    assert cli("verify", tmp_path, *limit).code == 0


def test_a_huge_file_is_not_read(tmp_path):
    (path := tmp_path / "certificate.json").write_bytes(SAMPLE)
    assert load_certificate(tmp_path) == SAMPLE
    os.truncate(path, 2**26)
    assert load_certificate(tmp_path) is None


@pytest.mark.parametrize(
    ("shape", "where"),
    [({"alphabet": ascii_letters}, "the embedding"), ({"heads": 40}, "the invariant")],
    ids=["many letters", "many heads"],
)
def test_a_certificate_counts_against_the_limit_by_the_memory_that_it_takes(shape, where):
    dense = random_model(0, "bfloat16", ("sliding",), **shape)
    model = model_from_tensors(model_config(dense), {name: 0 * x for name, x in dense.tensors().items()})
    ring = by_states([[(state + 1) % 500] * len(model.alphabet) for state in range(500)])
    with pytest.raises(LimitError, match=where):
        behaviour_of(model, Limits(explored_states=1_000), ring)
    assert behaviour_of(model, LIMITS, ring).machine.states == 1


def test_a_certificate_that_holds_spares_the_short_words(monkeypatch):
    monkeypatch.delattr(verification, "wrong_short_word")
    monkeypatch.setattr(verification, "_VERY_FEW_STATES", 10)
    monkeypatch.setattr(verification, "_SIZE_OVER_MACHINE", 0)
    model, machine = released("components")
    proof, certificate = certify(model, machine, LIMITS, [SAMPLE])
    assert (proof.status, certificate) == ("proved", SAMPLE)
