"""Standard output that cannot be written."""

import os
import subprocess
import sys

import pytest

import synth


@pytest.fixture(params=["short", "long"])
def arguments(request, tmp_path):
    """A command whose output fails only when flushed, or one that fails while it works."""
    if request.param == "short":
        return ["classify", "a", "--json"]
    synth.compile("a").save(tmp_path)
    (tmp_path / "words.txt").write_text("a\n" * 5000)
    return ["run", tmp_path, "--words", tmp_path / "words.txt"]


def run_into(output, arguments):
    command = [sys.executable, "-m", "synth", *arguments]
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    return subprocess.run(
        command, stdout=output, stderr=subprocess.PIPE, env=buffered, text=True, check=False
    )


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe differently")
def test_a_closed_pipe_is_not_the_answer_no(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        outcome = run_into(pipe, arguments)
    assert outcome.returncode == 141 and "rror" not in outcome.stderr


def test_a_failed_write_is_a_message(arguments, tmp_path):
    (tmp_path / "out").touch()
    with open(tmp_path / "out", "rb") as read_only:
        outcome = run_into(read_only, arguments)
    assert outcome.returncode == 4 and "error: input or output failed" in outcome.stderr
    assert "Traceback" not in outcome.stderr and "Exception ignored" not in outcome.stderr
