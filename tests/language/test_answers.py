"""The commands of cases/answers.jsonl, on files that imitate other tools, give what it expects."""

import json
import re
import shlex
from pathlib import Path

import pytest

FOLDER = Path(__file__).with_name("cases")
CASES = [json.loads(line) for line in (FOLDER / "answers.jsonl").read_bytes().splitlines()]
# What the refusal must say, for each command that holds this text. All the others must succeed.
REFUSALS = {
    "aligned-": "cannot have an empty cell",
    "X[!] give": r"bare X beside X\[!\] is ambiguous.*WX",
    "& start": '!Y true for the constant, or "start"',
    "counted-words": "a count before each word",
    "bit-traces": "traces of bits",
    "mdp.dot": "an MDP",
    "stack.dot": "a pushdown automaton",
    "blocks.taf": "TAF format, which is not read",
    "finite-buchi": "remove that label",
    "state-column-last": "states must be in its first column",
    **dict.fromkeys(("wX q", "Z q", "N q"), "write WX for the weak next and WY"),
}


@pytest.mark.parametrize("case", CASES, ids=range(len(CASES)))
def test_a_command_gives_its_answer_or_names_the_cause(case, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(FOLDER)
    expected, outcomes = case["expected"], []
    for command in re.findall(r"synth (.*?)(?: >/dev/null| > |;| && |$)", case["command"]):
        arguments = shlex.split(command.replace("$OUT", str(tmp_path / "m")))
        outcomes.append(cli(*arguments, "--json"))
        if outcomes[-1].code and "&&" in case["command"]:
            break
    if refusal := next((said for text, said in REFUSALS.items() if text in case["command"]), None):
        assert "or" in expected or expected["exit"] == 2
        for outcome in filter(lambda outcome: outcome.code or outcome is outcomes[-1], outcomes):
            assert outcome.code == 2 and re.search(refusal, outcome.json["error"])
            assert "--predict labels" not in outcome.json["error"]
        return
    report, results = outcomes[0].json, outcomes[-1].json["results"]
    if "outputs" in expected:
        assert (report["alphabet"].split(), report["states"]) == (expected["alphabet"], expected["states"])
        assert results[0]["outputs"][1:] == [[label] for label in expected["outputs"]]
    else:
        verdicts = dict.fromkeys(expected["accepts"], True) | dict.fromkeys(expected["rejects"], False)
        assert {result["word"]: result["accepted"] for result in results} == verdicts
