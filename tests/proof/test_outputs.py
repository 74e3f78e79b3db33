"""Models with an output at every position: every column is proved, and a wrong one is named."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from synth.base.errors import CheckError, InputError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language import read_written, save_automaton
from synth.language.alphabet import EOS, Alphabet
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model import reference
from synth.model.folder import model_files
from synth.proof.extraction import extract
from synth.system.atomic import write_folder
from synth.trials.simulation import simulate
from synth.trials.verification import prove
from synth.trials.words import Suffixes, Trial, add_transitions
from tests.models import with_weight
from tests.proof.compiled import built, language

AB = Alphabet.of("ab")
NO_ROOM = Limits(explored_states=1)
BOTH_WAYS = pytest.mark.parametrize("limits", [DEFAULT_LIMITS, NO_ROOM], ids=["explored", "hunted"])
CHANGES = Transducer.mealy(AB, [[0, 1], [0, 1]], [["same", "rise"], ["fall", "same"]])
SUBJECTS = [
    ("(ab)*", "next"),
    ("(a(ab)*b)*", "next"),
    ("[abc]*ac*", "state"),
    ("a*b*", "state"),
    (CHANGES, "labels"),
]


def source_of(subject):
    return language(subject) if isinstance(subject, str) else subject


def predictor(subject, kind):
    return built(subject, predict=kind)


def names_on(model, word):
    on = reference.columns_on(model, model.alphabet.encode(word))[-1]
    return {name for name, lit in zip(model.output.names, on, strict=True) if lit}


@BOTH_WAYS
@pytest.mark.parametrize(("subject", "kind"), SUBJECTS, ids=str)
def test_a_mutant_in_any_column_is_refuted_with_that_column(subject, kind, limits):
    model, source = predictor(subject, kind), source_of(subject)
    assert prove(model, source).status == "proved"
    for (column, name), bias in product(enumerate(model.output.names), (64, -64)):
        mutant = with_weight(model, "unembed.b_U", column, bias)
        proof = prove(mutant, source, limits)
        if (name, bias) == ("bos", -64):  # that column is never on
            assert proof.word is None
            continue
        assert (proof.status, proof.column, proof.column_is_on) == ("refuted", name, bias > 0)
        assert names_on(mutant, proof.word) ^ names_on(model, proof.word) == {name}


@pytest.mark.parametrize(("subject", "kind"), SUBJECTS, ids=str)
def test_extraction_gives_the_machine_whatever_eos_holds(subject, kind):
    model = predictor(subject, kind)
    machine = machine_for(source_of(subject), Predict(kind))
    assert extract(model) == machine
    unread = with_weight(model, "embed.W_E", EOS, np.inf)
    assert prove(unread, machine).to_json() == prove(model, machine).to_json()


@BOTH_WAYS
@pytest.mark.parametrize(
    ("compiled", "claimed", "word", "column", "is_on"),
    [
        ("(ab)*", "(ab){0,20}", "ab" * 20, "a", True),
        ("(ab){0,20}", "(ab)*", "ab" * 20, "a", False),
        ("[ab]*", "a*", "b", "eos", True),
        ("a*", "[ab]*", "b", "eos", False),
    ],
)
def test_next_is_refuted_for_another_language(compiled, claimed, word, column, is_on, limits):
    proof = prove(predictor(compiled, "next"), language(claimed), limits)
    assert ("".join(proof.word), proof.column, proof.column_is_on) == (word, column, is_on)


def test_next_is_proved_for_the_same_language_with_other_letters():
    assert prove(predictor("(ab)*", "next"), language("(ab)*", "abc")).status == "proved"
    assert prove(predictor(language("(ab)*", "0ab"), "next"), language("(ab)*")).status == "proved"


def test_labels_are_compared_by_name():
    model = predictor(CHANGES, "labels")
    W, b = model.unembed
    output = replace(model.output, names=model.output.names[::-1])
    assert prove(replace(model, output=output), CHANGES).status == "refuted"
    turned = replace(model, output=output, unembed=model.unembed._replace(W=W[:, ::-1], b=b[::-1]))
    assert prove(turned, CHANGES).status == "proved"
    assert prove(turned, CHANGES, NO_ROOM).status == "unknown"


def test_the_language_must_have_the_models_kind_of_output():
    with pytest.raises(InputError, match="Moore or Mealy machine, not a language"):
        prove(predictor(CHANGES, "labels"), language("(ab)*"))
    with pytest.raises(InputError, match="against a language, not a machine"):
        prove(predictor("(ab)*", "next"), CHANGES)


def test_suffixes_reach_the_letter_at_which_mealy_states_differ():
    chain = [[min(state + 1, 24), state] for state in range(25)]
    labels = [["x", "xy"[state == 24]] for state in range(25)]
    machine = Transducer.mealy(AB, chain, labels)
    stuck = Transducer.mealy(AB, [*chain[:24], [23, 24]], labels)
    trial = Trial(stuck)
    Suffixes(stuck).add(trial, *add_transitions(trial, [0]), 10**6)
    words = {"".join("--ab"[token] for token in trial.forest.path(x)[1:]) for x in range(trial.forest.size)}
    assert "a" * 25 + "b" in words
    with pytest.raises(CheckError, match="wrong output"):
        simulate(predictor(machine, "labels"), stuck)


def test_the_commands_name_the_column_and_write_the_machine(cli, tmp_path):
    folder = tmp_path / "model"
    assert cli("compile", "(ab)*", "--predict", "next", "-o", folder).code == 0
    assert "every column of next" in cli("verify", folder).out
    refuted = cli("verify", folder, "(ab)+", "--json")
    assert (refuted.code, refuted.json["word"], refuted.json["column"]) == (1, [], "eos")
    assert "the column 'eos' is on and should be off" in cli("verify", folder, "(ab)+").out
    assert cli("extract", folder, "-o", tmp_path / "found.json").code == 0
    assert read_written((tmp_path / "found.json").read_bytes()) == machine_for(
        language("(ab)*"), Predict.NEXT
    )

    write_folder(tmp_path / "labels", model_files(predictor(CHANGES, "labels")))
    save_automaton(CHANGES, tmp_path / "changes.json")
    assert cli("verify", tmp_path / "labels", "--file", tmp_path / "changes.json").code == 0
    assert cli("verify", tmp_path / "labels", "(ab)*").code == 2
