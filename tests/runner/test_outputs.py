"""Models with an output at every position, against the definition of each kind of output."""

import json
import re
from functools import cache
from itertools import product

import pytest

import synth
from synth.base.errors import InputError
from synth.language.alphabet import Alphabet
from synth.model import reference
from synth.model.folder import model_files
from synth.runner import simulator
from synth.runner.simulator import Simulator
from synth.system.atomic import write_folder

PATTERN = "(a(ab)*b)*"
WORDS = ["".join(word) for length in range(6) for word in product("abc", repeat=length)]


@cache
def dyck(predict):
    return synth.compile(PATTERN, predict=predict, reuse=False)


@cache
def edges():
    """A Mealy machine that marks each change of the bit read."""
    labels = [["same", "rise"], ["fall", "same"]]
    machine = synth.Transducer.mealy(Alphabet.of("01"), [[0, 1], [0, 1]], labels)
    return synth.compile(machine, predict="labels", reuse=False)


def can_come(prefix):
    live = [x for x in "ab" if any(re.fullmatch(PATTERN, prefix + x + "b" * n) for n in range(3))]
    return ["eos"] * bool(re.fullmatch(PATTERN, prefix)) + live


@pytest.mark.parametrize("chunk", [4, 2**15])
def test_a_next_model_gives_what_can_come_after_each_prefix(chunk, monkeypatch):
    monkeypatch.setattr(simulator, "_CHUNK", chunk)
    words = WORDS[:: 1 if chunk > 4 else 7]
    for word, found in zip(words, Simulator(dyck("next").model).answers(words, outputs=True), strict=True):
        assert found.outputs == [can_come(word[:i]) for i in range(len(word) + 1)]
        assert found.accepted is bool(re.fullmatch(PATTERN, word))
        assert found.foreign == (word.index("c") if "c" in word else None)


@pytest.mark.parametrize("predict", ["verdict", "next", "state"])
def test_every_kind_that_has_a_verdict_gives_the_languages(predict):
    runner = Simulator(dyck(predict).model, language=dyck(predict).dfa)
    assert runner.run(WORDS) == [bool(re.fullmatch(PATTERN, word)) for word in WORDS]
    assert runner.prefixes("abcab").tolist() == [True, False, True, False, False, False]


def test_a_state_model_s_folder_brings_its_language_to_every_function(tmp_path):
    dyck("state").save(tmp_path)
    for model in (dyck("state"), tmp_path):
        assert synth.run(model, ["ab", "a"]) + synth.prefixes(model, "a") == [True, False, True, False]
        assert (synth.outputs(model, "a"), synth.stream(model).accepted) == ([["q0"], ["q1"]], True)
    assert dyck("state").accepts("ab")


def test_no_verdict_is_made_up():
    for model, cause in ((edges().model, "predicts labels"), (dyck("state").model, "language.json")):
        assert next(Simulator(model).answers([""])).accepted is None
        with pytest.raises(InputError, match=cause):
            simulator.run(model, [""])
        with pytest.raises(InputError, match=cause):
            simulator.prefixes(model, "")
    with pytest.raises(InputError, match="do not belong together"):
        Simulator(dyck("state").model, language=synth.to_dfa("(ab)*"))


def test_a_mealy_machine_gives_no_label_at_bos_or_from_a_foreign_symbol_on():
    assert Simulator(edges().model).outputs("110x1") == [[], ["rise"], ["same"], ["fall"], [], []]


def test_a_trace_has_no_eos():
    model = dyck("next").model
    assert simulator.trace(model, "aab").shape[1] == 4
    assert (simulator.trace(model, "aab") == reference.residuals(model, [0, 0, 1])).all()


def test_the_command_shows_outputs_and_only_real_verdicts(cli, tmp_path):
    dyck("state").save(tmp_path / "state")
    write_folder(tmp_path / "edges", model_files(edges().model))
    assert cli("run", tmp_path / "state", "ab", "a").out == "accept\nreject\n"
    result = json.loads(cli("run", tmp_path / "state", "ab", "--json").out)["results"][0]
    assert result["outputs"] == [["q0"], ["q1"], ["q0"]]
    assert cli("run", tmp_path / "edges", "10", "", "1x").out == "rise fall\n\nrise ·\n"
    result = json.loads(cli("run", tmp_path / "edges", "1", "--json", "--prefixes").out)["results"][0]
    assert result == {"word": "1", "accepted": None, "verdict": None, "outputs": [[], ["rise"]]}
    assert "eos" not in cli("run", tmp_path / "edges", "10", "--trace").out
    (tmp_path / "state" / "language.json").unlink()
    bare = cli("run", tmp_path / "state", "ab")
    assert bare.out == "q0 q1 q0\n"
    assert "no language.json" in bare.err
