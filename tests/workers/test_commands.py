"""submit, status, result, cancel and jobs."""

import json
import os
import signal
import subprocess
import sys

import pytest

from synth.catalog.shipped import shipped_matches
from synth.driver.result import Compiled
from synth.language import read_pattern, write_automaton
from tests.workers.rig import PASSWORD, PATIENCE, free_port
from workers.redis.ledger import Ledger


def submit(cli, *arguments):
    outcome = cli("submit", *arguments)
    assert outcome.code == 0, outcome.err
    return outcome.out.split()


def test_result_prints_and_writes_what_compile_does(cluster, cli, tmp_path):
    language = ("--regex", "-?1+", "--dtype", "float32", "--no-reuse")
    [id] = submit(cli, *language)
    fetched = cli("result", id, "--wait", PATIENCE, "-o", tmp_path / "job", "--json")
    compiled = cli("compile", *language, "-o", tmp_path / "here", "--json").json
    classified = cli("classify", *language[:2], "--json").json
    assert (fetched.code, fetched.json) == (0, classified | compiled)
    assert fetched.json["least_period"] == 1
    for path in (tmp_path / "here").iterdir():
        assert (tmp_path / "job" / path.name).read_bytes() == path.read_bytes()
    assert cli("result", id).out.strip() in cli("compile", *language, "-o", tmp_path / "here").out
    assert cli("status", id).out == "done\n"
    assert cli("status", id, "--json").json.items() >= {"id": id, "status": "done", "stage": None}.items()


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (["(aa)*"], "inexpressible", 1),
        (["a)"], "invalid", 2),
        (["a{30}", "--max-states", 4], "too_large", 3),
        (["H4", "--max-seconds", 0.2], "too_large", 3),
        (["E+"], "failed", 4),
    ],
)
def test_result_exits_with_the_code_of_the_status(cluster, cli, tmp_path, arguments, status, code):
    [id] = submit(cli, *arguments)
    outcome = cli("result", id, "--wait", PATIENCE, "-o", tmp_path / "model", "--json")
    assert (outcome.code, outcome.json["status"], "witnesses" in outcome.json) == (code, status, code == 1)
    assert (cli("result", id).code, cli("status", id).code) == (code, 0)
    assert not (tmp_path / "model").exists()


def test_a_refusal_names_a_command_that_works(cluster, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "even.att").write_text("0 1 a\n1 0 a\n0\n")
    assert cli("catalog", "add", "even-ones", "0*(10*10*)*").code == 0
    for language, remedy in [
        (("--file", "even.att"), "--period 2"),
        (("--name", "even-ones"), "--scratchpad"),
    ]:
        refused = cli("result", *submit(cli, *language), "--wait", PATIENCE, "--json")
        assert refused.json["other_classes"]["ac0"] == (remedy != "--scratchpad")
        assert refused.json["command"] == f"synth compile {' '.join(language)} {remedy}"
        assert cli(*refused.json["command"].split()[1:]).code == 0


def test_status_says_when_a_model_is_not_proved(cluster, cli):
    [id] = submit(cli, "(p(pq)*q)*", "--max-explored-states", 2, "--no-require-proof")
    assert cli("result", id, "--wait", PATIENCE, "--json").json["proof"]["status"] == "unknown"
    assert cli("status", id).out == "done: the model is NOT PROVED\n"
    listed = cli("jobs", "--limit", 1).out
    assert listed.split()[3:] == ["done", "(NOT", "PROVED)", "(p(pq)*q)*", "(no-require-proof)"]
    assert cli("jobs", "--limit", 1, "--json").json[0]["proof"] == "unknown"


def test_result_replaces_an_edited_model_only_by_force(cluster, cli, tmp_path):
    [id] = submit(cli, "a*b")
    fetch, config = ("result", id, "--wait", PATIENCE, "-o", tmp_path), tmp_path / "config.json"
    assert [cli(*fetch).code for _ in range(2)] == [0, 0]
    written = config.read_text()
    config.write_text(edited := written.replace("sharp", "soft"))
    refused = cli(*fetch)
    assert (refused.code, "--force" in refused.err, config.read_text()) == (2, True, edited)
    assert (cli(*fetch, "--force").code, config.read_text()) == (0, written)


def test_a_job_may_only_classify(cluster, cli, tmp_path):
    [id] = submit(cli, "(aa)*", "--classify-only")
    report = cli("result", id, "--wait", PATIENCE, "--json").json
    assert (report["least_period"], report["other_classes"]["ac0"]) == (2, True)
    assert report.items() >= cli("classify", "(aa)*", "--json").json.items()
    assert (cli("status", id).out, cli("result", id).code) == ("done (no model)\n", 0)
    assert (cli("result", id, "-o", tmp_path / "model").code, (tmp_path / "model").exists()) == (2, False)


def test_submit_and_the_check_ask_for_health_once(broker, cli, monkeypatch):
    asked, health = [], Ledger.health
    monkeypatch.setattr(Ledger, "health", lambda self: asked.append(self) or health(self))
    assert (cli("submit", "a").code, cli("worker", "--check").code, len(asked)) == (0, 4, 2)


def test_a_job_carries_its_file_and_the_users_own_entry(broker, cli, tmp_path):
    path = tmp_path / "language.json"
    path.write_text(write_automaton(read_pattern("pq*").dfa, "json"), encoding="utf-16")
    assert cli("catalog", "add", "mine", "r+s").code == 0
    ids = submit(cli, "--file", path) + submit(cli, "--name", "mine", "--complement")
    path.unlink()
    broker.worker("--max-seconds", 50, SYNTH_RESULT_BYTES=10_000)
    for id, word in zip(ids, ["pqq", "sr"], strict=True):
        assert cli("result", id, "--wait", PATIENCE, "-o", tmp_path / id).code == 0
        assert Compiled.load(tmp_path / id).accepts(word)
    large = cli("result", *submit(cli, "--name", "dyck-20"), "--wait", PATIENCE)
    assert (large.code, "SYNTH_RESULT_BYTES" in large.err) == (3, True)


def test_a_report_names_no_entry_of_the_workers_own(cluster, cli, monkeypatch):
    monkeypatch.setenv("SYNTH_HOME", str(cluster.log.parent))
    assert cli("catalog", "add", "mine", "(ab)*").code == 0
    for reused in (False, True):
        report = cli(
            "result", *submit(cli, "(ab)*", "--dtype", "float8_e5m2"), "--wait", PATIENCE, "--json"
        ).json
        assert (report["reused"], "dyck-1" in report["catalog"]) == (reused, True)
        assert report["catalog"] == list(shipped_matches(read_pattern("(ab)*").dfa))


def test_every_input_of_a_batch_gets_an_id_in_order(cluster, cli, tmp_path):
    (tmp_path / "good.json").write_text(write_automaton(read_pattern("tu*").dfa, "json"))
    (tmp_path / "bad.json").write_text("{")
    os.mkfifo(tmp_path / "pipe")
    lines = [
        ({"id": "file", "file": "good.json", "complement": True}, "done"),
        ({"id": "missing", "file": "missing.json"}, "invalid"),
        ({"id": "damaged", "file": "bad.json"}, "invalid"),
        ({"id": "pipe", "file": "pipe"}, "invalid"),
        ({"id": "parity", "regex": "(aa)*"}, "inexpressible"),
        ({"id": "runs", "regex": "(aa)*", "scratchpad": True}, "done"),
        ({"id": "two", "regex": "a", "name": "dyck-1"}, "invalid"),
        ({"id": "name", "name": "dyck-2"}, "done"),
        ({"id": "unknown", "name": "nothing"}, "invalid"),
    ]
    (tmp_path / "batch.jsonl").write_text(
        "not JSON\n" + "".join(json.dumps(line) + "\n" for line, _ in lines)
    )
    jobs = [cluster.client().status(id, PATIENCE) for id in submit(cli, "--batch", tmp_path / "batch.jsonl")]
    expected = [("line-1", "invalid")] + [(line["id"], status) for line, status in lines]
    assert [(job.label, job.status) for job in jobs] == expected
    for number, job in enumerate(jobs, 1):
        assert job.status != "invalid" or f"line {number} of batch.jsonl" in job.error


def test_a_scratchpad_applies_to_every_input_of_a_batch(cluster, cli, tmp_path):
    (tmp_path / "batch.jsonl").write_text('{"id": "even", "regex": "(aa)*"}\n')
    (id,) = submit(cli, "--batch", tmp_path / "batch.jsonl", "--scratchpad")
    model = cluster.client().result(id, PATIENCE)
    assert [model.accepts(word) for word in ("a q1 a q0", "a q1", "a q0")] == [True, False, False]


def test_a_job_waits_for_a_worker_and_can_be_listed_and_cancelled(broker, cli):
    submitted = cli("submit", "a", "--json")
    id = submitted.json["id"]
    assert "synth worker" in submitted.err
    assert cli("worker", "--check").code == 4
    unfinished = cli("result", id, "--wait", 0.05, "--json")
    assert (unfinished.code, unfinished.json["status"]) == (4, "queued")
    assert [job["id"] for job in cli("jobs", "--status", "queued", "--json").json] == [id]
    assert cli("cancel", id).out == "cancelled\n"
    assert (cli("result", id).code, cli("jobs", "--status", "queued", "--json").json) == (4, [])
    assert cli("jobs").out.split()[::3] == [id, "cancelled"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["submit"], "name either"),
        (["submit", "a", "--batch", "inputs"], "name either"),
        (["submit", "--file", "missing.json"], "missing.json"),
        (["submit", "--batch", "missing.jsonl"], "missing.jsonl"),
        (["submit", "--name", "nothing"], "no entry"),
        (["submit", "parity"], "--name parity"),
        (["submit", "a", "--max-seconds", 0], "--max-seconds"),
        (["status", "0" * 24], "no job"),
        (["result", "nothing", "--wait", 600], "no job"),
        (["result", "0" * 24, "--wait", "nan"], "--wait"),
        (["cancel", "0" * 24], "no job"),
        (["jobs", "--status", "pending"], "must be one of"),
        (["jobs", "--limit", 0], "1 or more"),
        (["worker", "--jobs", 0], "--jobs"),
    ],
)
def test_bad_usage_exits_2(cluster, cli, arguments, says):
    outcome = cli(*arguments)
    assert (outcome.code, outcome.out, says in outcome.err) == (2, "", True)


@pytest.mark.parametrize(
    "arguments", [["submit", "a"], ["status", "x"], ["result", "x", "--wait", 600], ["jobs"]]
)
def test_with_redis_down_a_command_says_how_to_start_it(cli, monkeypatch, arguments):
    monkeypatch.setenv("SYNTH_BROKER_URL", f"redis://:{PASSWORD}@127.0.0.1:{free_port()}/0")
    outcome = cli(*arguments)
    assert (outcome.code, "--appendonly yes" in outcome.err, PASSWORD in outcome.err) == (4, True, False)


def test_a_poller_cannot_take_an_error_for_its_jobs_status(broker, cli):
    [id] = submit(cli, "a")
    assert cli("status", "0" * 24, "--json").json["status"] == "unknown"
    broker.kill(broker.server)
    for command in ("status", "result", "cancel"):
        outcome = cli(command, id, "--json")
        assert (outcome.code, outcome.json["status"]) == (4, "unreachable")


def test_with_redis_frozen_submit_gives_up_and_queues_nothing(broker, cli):
    broker.server.send_signal(signal.SIGSTOP)
    outcome = cli("submit", "a")
    assert (outcome.code, outcome.out, "`redis-server " in outcome.err) == (4, "", True)
    broker.server.send_signal(signal.SIGCONT)
    assert cli("jobs", "--json").json == []


def test_a_wrong_password_is_named_and_not_shown(cluster, cli, monkeypatch):
    monkeypatch.setenv("SYNTH_BROKER_URL", cluster.url.replace(PASSWORD, "hunter2"))
    outcome = cli("submit", "a")
    assert (outcome.code, "another password" in outcome.err, "hunter2" in outcome.err) == (4, True, False)


def test_the_commands_load_no_heavy_library_and_a_celery_process_no_compiler():
    script = "".join(
        f"import sys, workers.{name}; print(*sys.modules);" for name in ("commands", "redis.tasks")
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    commands, celery = (set(line.split()) for line in loaded.stdout.splitlines())
    assert not {"celery", "redis", "fastapi", "numpy"} & commands
    assert "numpy" not in celery
