"""The examples on the pages about languages and files run as written."""

import re
import shlex
from pathlib import Path

import pytest

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```$", re.M | re.S)


@pytest.mark.parametrize("page", ["languages.md", "files.md"])
def test_the_examples(page, cli, tmp_path, monkeypatch):
    blocks = BLOCK.findall((Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8"))
    assert blocks
    monkeypatch.chdir(tmp_path)
    for kind, code in blocks:
        if kind == "python":
            exec(code, {})
            continue
        for line in code.splitlines():
            outcome = cli(*shlex.split(line, comments=True)[1:])
            assert outcome.code == 0, outcome.err
            if "#" in line:
                assert outcome.out.split() == line.partition("# ")[2].split(", ")
