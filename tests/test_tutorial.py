"""The tutorial and the page on sampling run as written, and print what they show."""

import re
import shlex
from pathlib import Path

from tests import needs
from tests.export.elsewhere import run_elsewhere

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
# A block of code, and the block of output that follows it at once, if any.
STEP = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.M | re.S)
END_OF_STEP = "\f"


def steps_of(heading):
    needs.module("torch"), needs.module("transformers")
    part = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1].split("\n## ")[0]
    steps = STEP.findall(part)
    assert part.count("```") == sum(4 if shown else 2 for _, _, shown in steps) + 2 * part.count("```console")
    return steps


def run_commands(cli, code):
    commands = [shlex.split(line) for line in code.splitlines()]
    assert {command[0] for command in commands} == {"synth"}
    outcomes = [cli(*command[1:]) for command in commands]
    assert [outcome.code for outcome in outcomes] == [0] * len(commands)
    return "".join(outcome.out for outcome in outcomes)


def test_the_first_model_is_refuted_and_the_second_proved(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = []
    for _, code, shown in steps_of("Train a transformer, and prove what it learnt"):
        printed.append(run_commands(cli, code))
        assert not shown or printed[-1] == shown
    accuracy = [int(x) for x in re.findall(r"(\d+)% on lengths", printed[0])]
    assert accuracy[0] > 95 > accuracy[-1] and "refuted: the model wrongly" in printed[0]
    assert "proved for every length" in printed[1] and "proved: " in printed[2]


def test_reading_and_changing_a_model_prints_what_is_shown(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = steps_of("Read and change a compiled model")
    for code, shown in [step[1:] for step in steps if step[0] == "sh"]:
        printed = run_commands(cli, code)
        assert not shown or printed == shown
    blocks, shown = zip(*(step[1:] for step in steps if step[0] == "python"), strict=True)
    printed = run_elsewhere(f"print(end={END_OF_STEP!r})\n".join(blocks), tmp_path, tmp_path / "cache")
    assert printed.split(END_OF_STEP) == list(shown)


def test_the_commands_on_sampling_print_what_is_shown(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = PAGE.with_name("sampling.md").read_text(encoding="utf-8")
    commands = re.findall(r"^\$ (.*)\n((?:[^$`\n].*\n)*)", page, re.M)
    assert commands
    for command, shown in commands:
        printed = run_commands(cli, command)
        assert not shown or printed == shown
