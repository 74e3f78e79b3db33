import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from synth.base.errors import SynthError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.batch import run, run_batch
from synth.catalog import add_entry
from synth.driver.result import Compiled
from synth.language import read_pattern
from tests import faults
from tests.batch.files import read_results, statuses, write_batch

LINES = [("x", "(ab)*"), {"id": "y", "file": "y.att"}, {"id": "z", "name": "mine"}, ("odd", "a(aa)*")]
GATED = (
    "import signal, sys; from synth.batch import work; from synth.cli import main; from tests import faults; "
    "signal.signal(signal.SIGINT, signal.default_int_handler); "
    "work.work = faults.batch_work; sys.exit(main(sys.argv[1:]))"
)


class Batch:
    """A batch whose work runs in this process, so that a test sees which inputs were worked on."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.source = write_batch(folder / "in.jsonl", LINES)
        (folder / "y.att").write_text("0 1 a a\n1\n")
        add_entry("mine", read_pattern("b+").dfa)

    def as_finished(self, function, calls, jobs, allowance):
        for key, (spec, folder, settings) in calls.items():
            self.worked.append(folder.name)
            try:
                yield key, function(spec, folder, settings)
            except SynthError as error:
                yield key, error

    def run(self, **settings):
        self.worked, self.notes = [], []
        result = run_batch(self.source, self.out, note=self.notes.append, **settings)
        self.lines = read_results(self.out)
        assert self.lines == result.lines
        return self.worked


@pytest.fixture
def batch(tmp_path, monkeypatch):
    batch = Batch(tmp_path)
    monkeypatch.setattr(run, "as_finished", batch.as_finished)
    return batch


def tear(batch, keep):
    path = batch.out / "results.jsonl"
    path.write_bytes(path.read_bytes()[:keep])


CHANGES = {
    "nothing": (lambda b: None, []),
    "a touched file": (lambda b: os.utime(b.folder / "y.att", (0, 0)), []),
    "another order": (lambda b: write_batch(b.source, LINES[::-1]), []),
    "a torn last line": (lambda b: tear(b, -20), ["odd"]),
    "no last newline": (lambda b: tear(b, -1), []),
    "a torn first line": (lambda b: tear(b, 4), ["x", "y", "z", "odd"]),
    "a new line": (lambda b: write_batch(b.source, [("new", "a"), *LINES]), ["new"]),
    "a changed pattern": (lambda b: write_batch(b.source, [("x", "(ba)*"), *LINES[1:]]), ["x"]),
    "a changed file": (lambda b: (b.folder / "y.att").write_text("0 1 b b\n1\n"), ["y"]),
    "a changed entry": (lambda b: add_entry("mine", read_pattern("bb+").dfa, replace=True), ["z"]),
    "a deleted model": (lambda b: shutil.rmtree(b.out / "y"), ["y"]),
    "a deleted config": (lambda b: (b.out / "y" / "config.json").unlink(), ["y"]),
}


@pytest.mark.parametrize(("change", "redone"), CHANGES.values(), ids=CHANGES)
def test_a_second_run_does_just_what_has_changed(batch, change, redone):
    batch.run()
    change(batch)
    assert batch.run() == redone
    assert sorted(line["id"] for line in batch.lines) == sorted({"x", "y", "z", "odd", *redone})
    for line in batch.lines:
        assert line["id"] == "odd" or Compiled.load(batch.out / line["id"]).report == line["report"]


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "language.json", "cascade.json", "report.json"]
)
def test_a_damaged_model_is_set_aside_and_written_again(batch, name):
    batch.run()
    whole = (batch.out / "x" / name).read_bytes()
    for aside in (".superseded", ".superseded/.2"):
        (batch.out / "x" / name).write_bytes(whole[:40])
        assert batch.run(reuse=False) == ["x"]
        assert (batch.out / "x" / name).read_bytes() == whole
        assert (batch.out / aside / "x" / name).read_bytes() == whole[:40]
        assert aside in batch.lines[0]["notes"][0]


def edit_weights(folder):
    weights = (folder / "model.safetensors").read_bytes()
    (folder / "model.safetensors").write_bytes(edited := weights[:-2] + bytes([weights[-2] ^ 1, weights[-1]]))
    return edited


def test_an_edited_model_is_neither_trusted_nor_replaced_without_force(batch):
    batch.run()
    edited = edit_weights(batch.out / "x")
    for dtype in ("bfloat16", "bfloat16", "float16"):
        batch.run(options=Options(dtype=dtype))
        assert (batch.lines[0]["status"], "--force" in batch.lines[0]["error"]) == ("invalid", True)
        assert (batch.out / "x" / "model.safetensors").read_bytes() == edited
    assert batch.run(options=Options(dtype="float16"), force=True) == ["x"]
    assert Compiled.load(batch.out / "x").report == batch.lines[0]["report"]


def test_an_input_is_tried_again_once_its_edited_model_is_out_of_the_way(batch):
    batch.run()
    edit_weights(batch.out / "x")
    assert batch.run() == ["x"] and batch.lines[0]["status"] == "invalid"
    (batch.out / "x").rename(batch.out / "mine")
    assert batch.run() == ["x"] and batch.lines[0]["status"] == "done"


def test_a_batch_never_replaces_or_moves_its_own_input(batch):
    batch.run()
    write_batch(batch.source, [("x", "a"), {"id": "again", "file": "out/x/language.json"}])
    language = (batch.out / "x" / "language.json").read_bytes()
    batch.run(force=True)
    assert statuses(batch.lines) == [("x", "invalid"), ("again", "done")]
    batch.run(classify_only=True)
    assert statuses(batch.lines) == [("x", "done"), ("again", "done")]
    assert (batch.out / "x" / "language.json").read_bytes() == language


def test_a_model_without_a_proof_is_given_only_on_request(batch):
    write_batch(batch.source, [("x", "(a(ab)*b)*")])
    for options, status in [(None, "too_large"), (Options(require_proof=False), "done"), (None, "too_large")]:
        batch.run(options=options, limits=Limits(explored_states=1))
        assert (batch.lines[0]["status"], (batch.out / "x").exists()) == (status, status == "done")


def test_a_period_or_a_scratchpad_gives_the_refused_language_a_model(batch):
    write_batch(batch.source, LINES[-1:])
    batch.run()
    assert batch.lines[0]["reason"].endswith("synth compile --regex 'a(aa)*' --period 2")
    batch.run(options=Options(period=2))
    assert [Compiled.load(batch.out / "odd").accepts("a" * n) for n in (3, 4)] == [True, False]
    assert batch.run(scratchpad=True) == ["odd"]
    assert [Compiled.load(batch.out / "odd").accepts(["a", state]) for state in ("q0", "q1")] == [False, True]


def test_other_options_redo_everything_and_keep_the_old_work_apart(batch):
    batch.run()
    old = batch.lines
    assert batch.run(options=Options(attention="sharp")) == ["x", "y", "z", "odd"]
    assert statuses(batch.lines)[:2] == [("x", "inexpressible"), ("y", "done")]
    assert "4 of the earlier lines" in batch.notes[0]
    assert read_results(batch.out / ".superseded") == old
    assert not (batch.out / "x").exists()
    assert Compiled.load(batch.out / ".superseded" / "x").accepts("abab")


def test_classified_lines_do_not_pass_for_compiled_ones(batch):
    batch.run(classify_only=True)
    assert len(batch.run()) == 4
    assert len(batch.run(classify_only=True)) == 4
    assert not any("files" in line or "sha256" in line for line in batch.lines)


def test_classifying_leaves_every_model_where_it_is(batch):
    batch.run()
    edit_weights(batch.out / "y")
    (batch.out / "z" / "config.json").write_text("{")
    before = {path: path.read_bytes() for path in batch.out.glob("[xyz]/*")}
    for lines in (LINES, [("x", "("), {"id": "y"}, *LINES[2:]]):
        write_batch(batch.source, lines)
        batch.run(classify_only=True)
        assert {path: path.read_bytes() for path in batch.out.glob("[xyz]/*")} == before
    write_batch(batch.source, LINES)
    batch.run()
    assert statuses(batch.lines)[:2] == [("x", "done"), ("y", "invalid")]


def test_a_line_whose_input_has_gone_is_set_aside(batch):
    batch.run()
    write_batch(batch.source, LINES[1:])
    assert batch.run() == []
    assert [line["id"] for line in read_results(batch.out / ".superseded")] == ["x"]
    assert len(batch.lines) == 3 and batch.notes


def test_a_raised_limit_redoes_only_the_lines_that_met_it(batch):
    write_batch(batch.source, [("small", "a*"), {"id": "large", "name": "dyck-4"}, ("bad", "(")])
    batch.run(limits=Limits(states=5))
    assert [line["status"] for line in batch.lines] == ["done", "too_large", "invalid"]
    assert batch.run(limits=Limits(states=5)) == []
    assert batch.run(limits=Limits(semigroup_bytes=1)) == ["large"]
    assert batch.run() == ["large"]
    assert batch.lines[1]["report"]["semigroup"]["size"] == 55


def test_half_written_models_are_swept_away(batch):
    batch.run()
    (batch.out / ".synth-0123.tmp").mkdir()
    batch.run()
    assert sorted(os.listdir(batch.out)) == ["results.jsonl", "x", "y", "z"]


@pytest.mark.parametrize("name", ["sample", "sample-1b", "sample-2"])
def test_the_folder_of_each_release_still_opens(batch, name, monkeypatch):
    monkeypatch.setattr("synth.batch.settings.compiler_version", lambda: "a later one")
    sample = Path(__file__).parent / name
    shutil.copytree(sample, batch.out)
    batch.run()
    assert read_results(batch.out / ".superseded") == read_results(sample)
    assert Compiled.load(batch.out / "x").report == batch.lines[0]["report"]


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_batch_leaves_no_process_and_resumes(cli, tmp_path, stop, code):
    source = write_batch(tmp_path / "in.jsonl", [("gated", "a"), ("b", "b"), ("c", "c")])
    out, gate = tmp_path / "out", tmp_path / "gate"
    gate.touch()
    with subprocess.Popen(
        [sys.executable, "-c", GATED, "batch", source, "-o", out, "--jobs", "2"],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"GATE": str(gate)},
        stderr=subprocess.PIPE,
    ) as first:
        try:
            results = out / "results.jsonl"
            faults.wait_until(lambda: results.exists() and results.read_bytes().count(b"\n") == 2)
            children = psutil.Process(first.pid).children()
            second = cli("batch", source, "-o", out)
        finally:
            first.send_signal(stop)
        assert b"Traceback" not in first.stderr.read()
    assert (first.returncode, len(children)) == (code, 2)
    assert second.code == 2 and "another batch" in second.err
    faults.wait_until(lambda: all(faults.is_gone(child.pid) for child in children))
    before, written = read_results(out), (out / "b" / "config.json").stat().st_mtime_ns
    assert cli("batch", source, "-o", out, "--json").json["resumed"] == 2
    assert statuses(read_results(out))[0] == ("gated", "done")
    assert (read_results(out)[1:], (out / "b" / "config.json").stat().st_mtime_ns) == (before, written)
