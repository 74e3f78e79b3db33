"""`synth train`, held to `re`, to `verify` and to the reference pass."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest

import synth
from synth.model import reference
from synth.training import train
from synth.training.examples import Examples, draw
from tests import needs
from tests.export.machines import MEALY, words_over

needs.module("torch")

SMALL = ("--max-explored-states", 500)
SAMPLE = Path(__file__).with_name("sample")


def test_a_refuting_word_teaches_what_the_lengths_do_not(cli, tmp_path):
    pattern = "[ab]*aab[ab]*"
    outcome = cli("train", pattern, "-o", tmp_path, "--until-proved", "--lengths", "0-2", "--json")
    report, model = outcome.json, synth.Compiled.load(tmp_path).model
    assert (outcome.code, report["proof"]["status"]) == (0, "proved")
    assert ["a", "a", "b"] in report["training"]["refuting_words"]
    assert report == json.loads((tmp_path / "report.json").read_text())
    for word in [*words_over("ab", 4), "ab" * 150 + "aab", "ab" * 150 + "aa"]:
        assert reference.accepts(model, word) == bool(re.fullmatch(pattern, word))


@pytest.mark.parametrize(
    ("language", "options"),
    [
        ("a*b*", {"attention": "soft", "dtype": "float8_e5m2"}),
        ("(ab)*", {"predict": "next", "dtype": "float16"}),
        ("(aa)*", {"predict": "state", "period": 2}),
        ("", {}),
        (MEALY, {"predict": "labels"}),
    ],
)
def test_every_kind_of_output_is_proved(language, options):
    trained = train(language, until_proved=True, **options)
    assert trained.report["proof"]["status"] == synth.verify(trained).status == "proved"
    assert options.get("dtype", "bfloat16") == trained.model.dtype
    assert {band["wrong"] for band in trained.report["training"]["accuracy"]} == {0}


def test_plain_training_says_where_the_model_is_wrong(cli, tmp_path):
    parity, size = "a*(ba*ba*)*", ("--layers", 1, "--steps", 10, "--lengths", "2-6", "--heads", 3)
    outcome = cli("train", parity, "-o", tmp_path, *size, *SMALL)
    assert (
        outcome.code == 0 and "on lengths 0-1" in outcome.out and "refuted: the model wrongly" in outcome.out
    )
    trained = synth.Compiled.load(tmp_path)
    word = "".join(trained.report["proof"]["word"])
    assert reference.accepts(trained.model, word) != bool(re.fullmatch(parity, word))
    assert [(layer.attention, layer.heads) for layer in trained.model.layers] == [("soft", 3)]
    assert 0.3 < trained.report["training"]["accuracy"][-1]["accuracy"] < 0.7


def test_the_seed_decides_the_weights():
    models = [train("[ab]*a", steps=30, seed=seed).files() for seed in (1, 1, 2)]
    assert models[0] == models[1] and models[0]["model.safetensors"] != models[2]["model.safetensors"]


def test_a_spent_budget_is_exit_1_with_a_model_that_is_not_replaced_once_edited(cli, tmp_path):
    command = ("train", "(ab)*", "-o", tmp_path, "--until-proved", "--steps", 1, "--width", 4, "--heads", 1)
    outcome = cli(*command, *SMALL)
    assert outcome.code == 1 and "--steps" in outcome.out and cli("verify", tmp_path, *SMALL).code == 1
    (tmp_path / "language.json").write_text("{}")
    assert cli(*command).code == 2 and (tmp_path / "language.json").read_text() == "{}"


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["(aa)*", "--until-proved"], 1, "--period 2 --until-proved"),
        (["(ab)*", "--until-proved", "--attention", "sharp"], 1, "sharp attention cannot"),
        (["[ab]*aba", "--until-proved", "--layers", 2], 1, "at least 3 layers"),
        (["a", "--layers", -1], 2, "--layers"),
        (["a", "--lengths", "0-99999999999"], 2, "--lengths"),
        (["a", "--dtype", "int8"], 2, "dtype"),
        (["a", "--predict", "labels"], 2, "Moore"),
        (["a", "--width", 10**6], 3, "--max-parameters"),
    ],
)
def test_what_cannot_work_is_refused_at_once(cli, tmp_path, arguments, code, message):
    outcome = cli("train", *arguments, "-o", tmp_path / "model")
    assert outcome.code == code and message in outcome.err and not (tmp_path / "model").exists()


def test_without_pytorch_it_says_what_to_install(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "synth.training.schedules", raising=False)
    monkeypatch.delattr("synth.training.schedules", raising=False)
    outcome = cli("train", "a", "-o", tmp_path)
    assert outcome.code == 2 and "pip install" in outcome.err


def test_every_command_takes_a_stored_trained_model(cli, tmp_path):
    assert cli("verify", SAMPLE, "(ab)*").code == 0
    assert cli("run", SAMPLE, "abab", "abba").out.split() == ["accept", "reject"]
    assert cli("extract", SAMPLE, "-o", tmp_path / "dfa.json").code == 0
    assert synth.to_dfa(tmp_path / "dfa.json") == synth.to_dfa("(ab)*")
    assert cli("report", SAMPLE, "-o", tmp_path / "page.html").code == 0
    assert cli("export", SAMPLE, "-o", tmp_path / "stock", "--stock").code == 0
    assert cli("export", SAMPLE, "-o", tmp_path / "exact").code == 0
    assert cli("verify", tmp_path / "exact").code == 0


@pytest.mark.parametrize("pattern", ["(a(ab)*b)*", "a*b", "[a-z]*hello", r"\w+@\d", "(a{37})*"])
def test_examples_are_labelled_as_re_does_and_half_are_accepted(pattern):
    dfa = synth.to_dfa(pattern)
    words = draw(dfa, range(30, 41), 300, np.random.default_rng(0))
    batch = Examples(dfa, words)
    wanted = [bool(re.fullmatch(pattern, "".join(dfa.alphabet.spell(word)))) for word in words]
    assert batch.wanted[batch.read][:, 0].tolist() == wanted and 120 < sum(wanted) < 180
    assert {len(word) for word in words} <= set(range(30, 41))


@pytest.mark.parametrize(("pattern", "predict"), [("a*b", "verdict"), ("[a-z]*hello", "next")])
def test_a_model_without_memory_fails_at_every_length_however_rare_the_accepted_words(pattern, predict):
    report = train(pattern, predict=predict, layers=0, steps=20).report
    assert max(band["accuracy"] for band in report["training"]["accuracy"]) < 0.95
