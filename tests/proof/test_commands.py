import json

import pytest

from synth.language import read_file
from synth.model.folder import model_files
from synth.system.atomic import write_folder
from tests.models import random_model, with_weight
from tests.proof.compiled import language, model_of


@pytest.fixture
def bare(tmp_path):
    """A folder with the two files that define a model of (ab)*, and no others."""
    write_folder(tmp_path / "bare", model_files(model_of("(ab)*")))
    return tmp_path / "bare"


@pytest.fixture
def whole(cli, tmp_path):
    assert cli("compile", "(ab)*", "-o", tmp_path / "whole").code == 0
    return tmp_path / "whole"


def test_verify_takes_the_folders_own_language(cli, whole):
    outcome = cli("verify", whole, "--json")
    assert (outcome.code, outcome.json["status"]) == (0, "proved")
    assert outcome.json == json.loads((whole / "report.json").read_text())["proof"]


def test_verify_needs_only_the_two_files_and_a_language(cli, bare):
    outcome = cli("verify", bare, "(ab)*")
    assert outcome.code == 0
    assert outcome.out.startswith("proved: ")


@pytest.mark.parametrize(
    ("arguments", "word", "text"),
    [
        (["(ab)+"], [], "the model accepts ε, which is not in the language"),
        (["(ab)*|ba"], ["b", "a"], "the model rejects ba, which is in the language"),
        (["(ab)*", "--complement"], [], "accepts ε"),
    ],
)
def test_verify_exits_1_with_the_word(cli, bare, arguments, word, text):
    outcome = cli("verify", bare, *arguments, "--json")
    assert (outcome.code, outcome.json["status"], outcome.json["word"]) == (1, "refuted", word)
    assert text in cli("verify", bare, *arguments).out


@pytest.mark.parametrize(("limit", "shortest"), [(1_000, True), (1, None)])
def test_verify_says_when_a_shorter_word_may_be_wrong(cli, bare, limit, shortest):
    arguments = ["verify", bare, "(ab){0,30}", "--max-explored-states", limit]
    assert cli(*arguments, "--json").json["shortest"] is shortest
    assert ("a shorter word may be wrong" in cli(*arguments).out) == (shortest is None)


def test_verify_exits_1_with_the_reason(cli, bare):
    outcome = cli("verify", bare, "(ab)*", "--max-explored-states", 1, "--json")
    assert (outcome.code, outcome.json["status"]) == (1, "unknown")
    assert "--max-explored-states" in outcome.json["reason"]


def test_files_beside_the_weights_convince_nobody(cli, whole):
    write_folder(whole, model_files(with_weight(model_of("(ab)*"), "unembed.b_U", 0, 8)))
    assert cli("verify", whole, "--json").json["status"] == "refuted"


def test_damaged_files_beside_the_weights_do_no_harm(cli, whole):
    write_folder(whole, {"cascade.json": b"{", "report.json": b"\xff"})
    assert cli("verify", whole).code == 0
    write_folder(whole, {"language.json": b"{"})
    assert cli("verify", whole, "(ab)*").code == 0


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("notes.txt", b"", "has no language.json; name a language"),
        ("language.json", b"{", "language.json is damaged"),
        ("model.safetensors", b"nothing", "model.safetensors"),
    ],
)
def test_verify_names_what_is_wrong_with_the_folder(cli, bare, name, content, message):
    (bare / name).write_bytes(content)
    outcome = cli("verify", bare)
    assert outcome.code == 2
    assert message in outcome.err


@pytest.mark.parametrize("name", ["found.json", "found.dot", "found.jff"])
def test_extract_writes_the_dfa_and_reports_its_classes(cli, bare, tmp_path, name):
    outcome = cli("extract", bare, "-o", tmp_path / name, "--json")
    assert (outcome.code, outcome.json["states"], outcome.json["weakest_profile"]) == (0, 3, "sliding+sharp")
    assert read_file(tmp_path / name).dfa == language("(ab)*")
    assert "sliding+sharp" in cli("extract", bare, "-o", tmp_path / name).out


def test_extract_exits_3_at_the_limit_and_writes_nothing(cli, tmp_path):
    write_folder(tmp_path / "random", model_files(random_model(0, "float32", "soft")))
    outcome = cli("extract", tmp_path / "random", "-o", tmp_path / "found.json", "--max-explored-states", 999)
    assert outcome.code == 3
    assert "--max-explored-states" in outcome.err
    assert not (tmp_path / "found.json").exists()


def test_extract_exits_3_if_the_dfa_has_too_many_states(cli, bare, tmp_path):
    outcome = cli("extract", bare, "-o", tmp_path / "found.json", "--max-states", 2)
    assert outcome.code == 3
    assert "--max-states" in outcome.err
    assert cli("extract", bare, "-o", tmp_path / "found.json", "--max-states", 3).code == 0


def test_extract_replaces_no_file_of_the_model_under_any_name(cli, whole, tmp_path):
    before = {path: path.read_bytes() for path in whole.iterdir()}
    (tmp_path / "link.json").symlink_to(whole / "language.json")
    for output in [*before, tmp_path / "link.json", whole / ".." / "whole" / "report.json"]:
        outcome = cli("extract", whole, "-o", output)
        assert (outcome.code, "would be lost" in outcome.err) == (2, True), output
    assert {path: path.read_bytes() for path in whole.iterdir()} == before
    assert [cli("extract", whole, "-o", whole / "found.json").code for _ in range(2)] == [0, 0]


def test_a_folder_without_cascade_or_certificate_is_verified_and_extracted(cli, whole, tmp_path):
    for name in ("cascade.json", "certificate.json"):
        (whole / name).unlink(missing_ok=True)
    assert cli("verify", whole).code == 0
    assert cli("extract", whole, "-o", tmp_path / "found.json", "--json").json["states"] == 3
