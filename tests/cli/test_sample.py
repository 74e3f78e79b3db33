"""`synth sample`."""

import json

import pytest

DYCK = "(a(ab)*b)*"


def test_lines_go_to_standard_output_a_file_or_one_document(cli, tmp_path):
    request = ("sample", DYCK, "--lengths", "4-5,10-30:10", "--count", 4, "--seed", 7)
    outcome = cli(*request)
    lines = list(map(json.loads, outcome.out.splitlines()))
    assert [line["length"] for line in lines] == [n for n in (4, 10, 20, 30) for _ in range(4)]
    assert set(lines[0]) == {"word", "label", "length", "near_miss_of"}
    assert "no word is accepted at length 5" in outcome.err
    assert cli(*request, "-o", tmp_path / "data.jsonl").out == ""
    assert (tmp_path / "data.jsonl").read_text() == outcome.out
    assert cli(*request, "--json").json["examples"] == lines


def test_the_compiled_model_agrees_with_the_labels(cli, tmp_path):
    pattern, data = r"(?s).*\n\w", tmp_path / "data.jsonl"
    assert (
        cli("compile", pattern, "-o", tmp_path / "model").code == cli("sample", pattern, "-o", data).code == 0
    )
    labels = [("reject", "accept")[json.loads(line)["label"]] for line in data.read_text().splitlines()]
    assert cli("run", tmp_path / "model", "--words", data, "--json-lines").out.split() == labels


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([DYCK, "--lengths", "9-3"], 2, "found '9-3'"),
        ([DYCK, "--lengths", "1,,2"], 2, "--lengths takes"),
        ([DYCK, "--lengths", "1-9:0"], 2, "--lengths takes"),
        ([DYCK, "--count", "3"], 2, "--count must be even"),
        ([DYCK, "--near-misses", "nan"], 2, "a share from 0 to 1"),
        ([DYCK, "--lengths", "3"], 2, "nothing to sample: no word is accepted at length 3"),
        (["[ab]*"], 2, "nothing to sample: no word is rejected"),
        ([DYCK, "--lengths", "1-999999999999"], 3, "raise it with --max-size"),
        ([DYCK, "--lengths", "50", "--count", "2", "--max-size", "150"], 3, "150 counts"),
    ],
)
def test_bad_requests_are_named(cli, arguments, code, message):
    outcome = cli("sample", *arguments)
    assert (outcome.code, outcome.out) == (code, "") and message in outcome.err


def test_a_model_folder_taken_for_a_pattern_gets_a_note(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "--file" not in cli("sample", "model").err
    cli("compile", "(ab)*", "-o", "model")
    assert "--file model/language.json" in cli("sample", "model").err
