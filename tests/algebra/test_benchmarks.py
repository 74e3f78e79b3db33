import sys
from types import SimpleNamespace

import pytest

from benchmarks import __main__ as runner
from benchmarks.measure import Row, run_process


@pytest.mark.parametrize(
    ("bounds", "cell", "code"),
    [({"at_most": 0.7}, "yes", 0), ({"at_most": 0.4}, "NO", 1), ({"at_least": 20}, "NO", 1), ({}, "", 0)],
)
def test_the_table_and_the_exit_code_say_whether_a_target_is_met(bounds, cell, code, monkeypatch, capsys):
    group = SimpleNamespace(rows=lambda: [Row("work", "peer", 1, 2, **bounds)])
    monkeypatch.setitem(sys.modules, "benchmarks.semigroups", group)
    assert runner.main(["semigroups"]) == code
    cells = [text.strip() for text in capsys.readouterr().out.splitlines()[-1].split("|")]
    assert (cells[6], cells[8]) == ("0.5", cell)


def test_a_process_is_charged_its_own_memory_and_not_its_parents():
    held = b"x" * 100_000_000
    script = "import sys; print(len(b'x' * int(sys.argv[1])))"
    small, large = (run_process([sys.executable, "-c", script, str(size)]) for size in (0, len(held)))
    assert small.megabytes < 100 < large.megabytes
    assert large.output == "100000000\n"


def test_a_failed_process_is_no_measurement():
    with pytest.raises(RuntimeError, match="exited with 3"):
        run_process([sys.executable, "-c", "raise SystemExit(3)"])
