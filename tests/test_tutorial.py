"""docs/tutorial.md runs as written, and prints what it shows."""

import re
import shlex
from pathlib import Path

from tests import needs
from tests.export.elsewhere import run_elsewhere

PAGE = Path(__file__).parents[1] / "docs" / "tutorial.md"
# A block of code, and the block of output that follows it at once, if any.
STEP = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.M | re.S)
END_OF_STEP = "\f"


def test_the_tutorial(cli, tmp_path, monkeypatch):
    needs.module("torch"), needs.module("transformers")
    page = PAGE.read_text(encoding="utf-8")
    steps = STEP.findall(page)
    assert page.count("```") == sum(4 if shown else 2 for _, _, shown in steps)
    monkeypatch.chdir(tmp_path)
    for code, shown in [step[1:] for step in steps if step[0] == "sh"]:
        commands = [shlex.split(line) for line in code.splitlines()]
        assert {command[0] for command in commands} == {"synth"}
        outcomes = [cli(*command[1:]) for command in commands]
        assert [outcome.code for outcome in outcomes] == [0] * len(commands)
        assert not shown or "".join(outcome.out for outcome in outcomes) == shown
    blocks, shown = zip(*(step[1:] for step in steps if step[0] == "python"), strict=True)
    printed = run_elsewhere(f"print(end={END_OF_STEP!r})\n".join(blocks), tmp_path, tmp_path / "cache")
    assert printed.split(END_OF_STEP) == list(shown)
