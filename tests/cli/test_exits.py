"""A full disk, Ctrl-C, and the progress of a long stage."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import synth
from synth.base.progress import advance
from synth.cli import console
from synth.system.atomic import write_file
from tests.faults import wait_until

pytest.importorskip("resource")

# The limit holds for a whole process, so it must not be set in the one that runs the tests.
TINY_FILES = """
import resource, sys
from synth.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))
sys.exit(main())
"""


@pytest.mark.parametrize(
    "command",
    [
        ["compile", "(ab)*"],
        ["report", "model"],
        ["export", "model"],
        ["extract", "model"],
        ["sample", "(ab)*"],
    ],
    ids=lambda command: command[0],
)
def test_a_write_that_the_device_refuses_exits_4_and_leaves_nothing(tmp_path, command):
    synth.compile("(ab)*").save(tmp_path / "model")
    done = subprocess.run(
        [sys.executable, "-B", "-c", TINY_FILES, *command, "-o", "output"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(synth.__file__).parent.parent)},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "cannot write output" in done.stderr) == (4, True), done.stderr
    assert os.listdir(tmp_path) == ["model"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_still_an_input_error_to_programs():
    with pytest.raises(synth.InputError, match="No space left") as caught:
        write_file("/dev/full", b"text")
    assert (caught.value.exit_code, caught.value.status) == (4, "failed")


INTERRUPTED_IMPORT = """
import signal, sys

class Finder:
    def find_spec(self, name, *_):
        if name == sys.argv[1]:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if name == "numpy":
                    raise ImportError("as an extension module reports it") from None
                raise

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder())
from synth.cli import main
sys.exit(main(["classify", "a"]))
"""


@pytest.mark.parametrize("module", ["typer", "synth.cli.classify", "numpy"])
def test_ctrl_c_during_an_import_exits_130_in_silence(module):
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_IMPORT, module], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_a_log_gets_each_stage_and_only_some_of_its_details(monkeypatch):
    lines = []
    monkeypatch.setattr(console, "note", lines.append)
    monkeypatch.setattr(console, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(console, "_LINE_SECONDS", 0)
    with console.progress("read") as stage:
        wait_until(lambda: lines)
        monkeypatch.setattr(console, "_LINE_SECONDS", 3600)
        advance("40 states")
        wait_until(lambda: len(lines) == 2)
        advance("80 states")
        time.sleep(0.3)
        stage("check")
        wait_until(lambda: len(lines) == 3)
    assert lines == ["read …", "read: 40 states …", "check …"]
