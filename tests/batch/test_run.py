import os

import pytest

from synth.base.allowance import Allowance
from synth.batch import run_batch, work
from synth.driver.result import Compiled
from tests import faults
from tests.batch.files import read_results, statuses, write_batch

UNSAFE = [
    "..",
    ".",
    "../up",
    "a/b",
    "a\\b",
    "",
    " ",
    ".superseded",
    "Results.JSONL",
    "é" * 128,
    "a\0",
    "\ud800",
]


def test_every_input_gets_its_line_in_order_and_its_model(cli, tmp_path):
    (tmp_path / "a.att").write_text("0 1 a a\n1 0 b b\n0\n")
    os.mkfifo(tmp_path / "pipe")
    lines = [
        ("(aa)*", "(aa)*"),
        {"id": "file", "file": "a.att", "complement": True},
        {"id": 3, "name": "u1", "mood": "fine"},
        ("unclosed", "(a"),
        {"id": "missing", "file": "nowhere.att"},
        {"id": "pipe", "file": "pipe"},
        {"id": "huge", "name": "from-end-40"},
        "not JSON",
    ]
    out = tmp_path / "out"
    outcome = cli(
        "batch", write_batch(tmp_path / "in.jsonl", lines), "-o", out, "--dtype", "float16", "--json"
    )
    results = read_results(out)
    assert outcome.code == 0
    assert statuses(results) == [
        ("(aa)*", "inexpressible"),
        ("file", "done"),
        (3, "done"),
        ("unclosed", "invalid"),
        ("missing", "invalid"),
        ("pipe", "invalid"),
        ("huge", "too_large"),
        ("line-8", "invalid"),
    ]
    assert [("report" in line, "error" in line) for line in results] == [(True, False)] * 3 + [
        (False, True)
    ] * 5
    assert "star_free" in results[0]["report"]["witnesses"]
    assert sorted(path.name for path in out.iterdir()) == ["3", "file", "results.jsonl"]
    model = Compiled.load(out / "file")
    assert (model.accepts("ab"), model.accepts("aba"), model.model.dtype) == (False, True, "float16")
    assert model.report == results[1]["report"]
    assert outcome.json["statuses"] == {
        "done": 2,
        "inexpressible": 1,
        "invalid": 4,
        "too_large": 1,
        "failed": 0,
    }
    assert outcome.json["classes"] == {"definite": 1, "r_trivial": 0, "locally_r_trivial": 2, "star_free": 2}
    assert "8/8" in outcome.err and "mood" in outcome.err


def test_a_line_without_an_id_does_not_take_another_lines(tmp_path):
    source = write_batch(tmp_path / "in.jsonl", ["not JSON", ("line-1", "a"), ("line-1+", "b"), "nor this"])
    lines = run_batch(source, tmp_path / "out", classify_only=True, jobs=1).lines
    expected = [("line-1++", "invalid"), ("line-1", "done"), ("line-1+", "done"), ("line-4", "invalid")]
    assert statuses(lines) == expected


def test_a_pipe_in_a_folder_is_not_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.att")
    [line] = run_batch(tmp_path, tmp_path / "out").lines
    assert (line["id"], line["status"], "is a pipe" in line["error"]) == ("pipe", "invalid", True)


def test_a_folder_is_classified_without_models(cli, tmp_path):
    (tmp_path / "even.att").write_text("0 1 a a\n1 0 a a\n0\n")
    (tmp_path / "more").mkdir()
    outcome = cli("batch", tmp_path, "-o", tmp_path / "out", "--classify-only")
    [line] = read_results(tmp_path / "out")
    assert (line["id"], line["status"], line["report"]["weakest_profile"]) == ("even", "done", None)
    assert (line["report"]["least_period"], line["report"]["other_classes"]["ac0"]) == (2, True)
    assert os.listdir(tmp_path / "out") == ["results.jsonl"]
    assert "1 done" in outcome.out and "ac0" in outcome.out and "not read: more" in outcome.err


@pytest.mark.parametrize(("flags", "reused"), [((), True), (("--no-reuse",), False)])
def test_equal_languages_are_compiled_once_unless_reuse_is_off(cli, tmp_path, flags, reused):
    source = write_batch(tmp_path / "in.jsonl", [("x", "a+b"), ("y", "aa*b")])
    cli("batch", source, "-o", tmp_path, "--jobs", 1, *flags)
    assert [line["report"]["reused"] for line in read_results(tmp_path)] == [False, reused]


def test_a_hanging_crashing_or_flooding_input_costs_only_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(work, "work", faults.batch_work)
    lines = []
    for ids, allowance in [(["hangs"], {"seconds": 0.1}), (["crashes", "floods", "fine"], {"memory": 200})]:
        source = write_batch(tmp_path / "in.jsonl", [(id, "a") for id in ids])
        lines += run_batch(source, tmp_path, allowance=Allowance(**allowance), jobs=1).lines
    assert [line["status"] for line in lines] == ["too_large", "failed", "too_large", "done"]
    for line, cause in zip(lines, ["--max-seconds", "signal 9", "--max-memory"], strict=False):
        assert cause in line["error"]


def test_ids_write_nothing_outside_the_folder_or_over_each_other(tmp_path):
    out, elsewhere = tmp_path / "deep" / "out", tmp_path / "elsewhere"
    (out / "foreign").mkdir(parents=True)
    (out / "foreign" / "config.json").write_text("mine")
    elsewhere.mkdir()
    (out / "link").symlink_to(elsewhere)
    bad = [*UNSAFE, str(elsewhere), "twice"]
    source = write_batch(
        tmp_path / "in.jsonl", [("twice", "a"), *((x, "b") for x in [*bad, "link", "foreign"])]
    )
    before = set(tmp_path.rglob("*"))
    run_batch(source, out, jobs=1)
    expected = [("twice", "done"), *((x, "invalid") for x in bad), ("link", "failed"), ("foreign", "failed")]
    assert statuses(read_results(out)) == expected
    assert {path.relative_to(out).parts[0] for path in set(tmp_path.rglob("*")) - before} == {
        "twice",
        "results.jsonl",
    }
    assert Compiled.load(out / "twice").accepts("a")
    assert (out / "foreign" / "config.json").read_text() == "mine"
    assert run_batch(source, out, jobs=1).resumed == len(expected) - 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("nowhere.jsonl", "-o", "out"), "cannot read"),
        (("in.jsonl", "-o", "in.jsonl"), "would change the input"),
        (("in.jsonl", "-o", "results.jsonl"), "a file has that name"),
        (("in.jsonl", "-o", "results.jsonl/out"), "cannot write"),
        (("in.jsonl", "-o", "."), "was not written by"),
        (("results.jsonl", "-o", "."), "would change the input"),
        ((".", "-o", "."), "would change the input"),
        (("in.jsonl", "-o", "out", "--jobs", 0), "--jobs"),
        (("in.jsonl", "-o", "out", "--max-seconds", 0), "--max-seconds"),
    ],
)
def test_bad_usage_changes_nothing(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    files = [write_batch(tmp_path / name, [("x", "a")]) for name in ("in.jsonl", "results.jsonl")]
    before = {path: path.read_bytes() for path in files}
    outcome = cli("batch", *arguments)
    assert outcome.code == 2 and message in outcome.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_an_empty_batch_is_done(cli, tmp_path):
    outcome = cli("batch", write_batch(tmp_path / "in.jsonl", []), "-o", tmp_path / "out")
    assert (outcome.code, read_results(tmp_path / "out")) == (0, [])
    assert "no inputs" in outcome.err
