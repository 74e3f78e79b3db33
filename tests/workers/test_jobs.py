"""What a job does, on Celery and on the local queue alike."""

import itertools
import json
import os
import re
import signal
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from synth import api
from synth.base.errors import InexpressibleError, InputError, LimitError, ServiceError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.driver.pipeline import STAGES
from synth.driver.spec import LanguageSpec
from synth.language import read_file, read_pattern
from tests.workers.rig import PATIENCE, Rig, is_gone, until
from workers import Client, LocalBackend, Settings
from workers.redis.backend import RedisBackend


@pytest.fixture(scope="module", params=["redis", "local"])
def service(request, tmp_path_factory):
    """A rig with a `backend` whose jobs run one at a time."""
    if request.param == "redis":
        rig = request.getfixturevalue("shared_cluster")
        with closing(RedisBackend(rig.settings)) as rig.backend:
            yield rig
        return
    rig = Rig(tmp_path_factory.mktemp("local"))
    with pytest.MonkeyPatch.context() as patch:
        for name, value in (rig.faults | {"SYNTH_HOME": str(rig.folder)}).items():
            patch.setenv(name, value)
        with closing(LocalBackend(Settings(), processes=1)) as rig.backend:
            # The first job starts the process, which must inherit this home and not some test's own.
            finish(Client(rig.backend), "z")
            yield rig


@pytest.fixture
def client(service):
    return Client(service.backend)


def finish(client, *arguments, **options):
    return client.status(client.submit(*arguments, **options), PATIENCE)


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("[ab]*ab", Options()),
        ("a*b*", Options(dtype="float8_e4m3fn")),
        ("(ab)*", Options(layer_norm=True)),
        ("(a(ab)*b)*", Options(attention="soft", dtype="float16")),
        ("(a(ab)*b)*", Options(shallow=True)),
        ("a*b*a*", Options(shallow=True)),
        ("(ab)*", Options(predict="next")),
        ("([ab]a)*", Options(period=2)),
    ],
)
def test_a_job_gives_the_files_that_compiling_gives(client, pattern, options):
    id = client.submit(pattern, options, reuse=False)
    assert client.files(id, PATIENCE) == api.compile(pattern, **options.to_json()).files()
    compiled = client.result(id)
    for word in map("".join, itertools.product("ab", repeat=4)):
        assert compiled.accepts(word) == bool(re.fullmatch(pattern, word))


@pytest.mark.parametrize(
    ("arguments", "status", "error", "says"),
    [
        (["(aa)*"], "inexpressible", InexpressibleError, "no profile"),
        (["(ab)*", Options(attention="sharp")], "inexpressible", InexpressibleError, "sharp attention"),
        (["(ab"], "invalid", InputError, "position|column"),
        ([LanguageSpec(automaton="{")], "invalid", InputError, "column 2"),
        (["a{50}", Options(), Limits(states=5)], "too_large", LimitError, "--max-states"),
        (["E*"], "failed", ServiceError, "ZeroDivisionError"),
    ],
)
def test_a_job_ends_with_the_status_of_its_error(client, arguments, status, error, says):
    job = finish(client, *arguments)
    assert (job.status, job.tries, job.report is not None) == (status, 0, status == "inexpressible")
    with pytest.raises(error, match=says):
        client.result(job.id)


MOORE = {
    "states": ["low", "high"],
    "input_symbols": ["u", "d"],
    "transitions": {state: {"u": "high", "d": "low"} for state in ("low", "high")},
    "initial_state": "low",
    "outputs": {"low": "off", "high": "on"},
}


@pytest.mark.parametrize(
    ("spec", "options"),
    [
        (LanguageSpec(regex="H(q -> Y(!q S p))", syntax="past-ltl", alphabet="pqr"), Options()),
        (LanguageSpec(automaton=json.dumps(MOORE)), Options(predict="labels")),
        (LanguageSpec(regex="v+w", alphabet="v"), Options(predict="state", shallow=True)),
    ],
    ids=["candidates", "labels", "notes"],
)
def test_a_job_carries_its_whole_task_also_when_it_is_reused(client, spec, options):
    here = api.compile(spec, **options.to_json())
    assert client.files(client.submit(spec, options), PATIENCE) == here.files()
    again = client.result(id := client.submit(spec, options), PATIENCE)
    assert (again.report, client.language(id)) == (here.report | {"reused": True}, here.dfa)
    assert bool(here.report["notes"]) or options.predict != "state"


@pytest.mark.parametrize("predict", ["verdict", "next"])
def test_a_users_cascade_is_compiled_as_it_stands(client, predict):
    found = api.compile("[ab]*a", attention="soft", predict=predict).cascade
    mine = replace(found, construction="mine")
    assert client.files(client.submit(mine), PATIENCE) == api.compile(mine).files()


def test_a_proof_is_required_by_default_also_of_a_reused_result(client):
    limits = Limits(explored_states=1)
    assert finish(client, "(x(xy)*y)*", Options(require_proof=False), limits).proof == "unknown"
    job = finish(client, "(x(xy)*y)*", Options(), limits)
    assert (job.status, "--no-require-proof" in job.error) == ("too_large", True)


def test_a_shared_result_belongs_to_its_period_and_scratchpad(client):
    runs, plain = LanguageSpec(regex="(tt)*", scratchpad=True), LanguageSpec(regex="(tt)*")
    asked = [(plain, 2), (plain, 4), (plain, 3), (plain, 1), (runs, 1), (plain, 2), (runs, 1)]
    jobs = [finish(client, spec, Options(period=period)) for spec, period in asked]
    assert [job.report.get("reused") for job in jobs] == [False, False, None, None, False, True, True]
    assert [client.result(job.id).model.period for job in jobs if job.proof] == [2, 4, 1, 2, 1]
    assert [job.variant for job in jobs[:2]] == ["period 2", "period 4"]


def test_a_job_that_only_classifies_is_done_and_has_no_model(client):
    job = finish(client, "(uuu)*", classify_only=True)
    assert (job.status, job.proof, job.report["least_period"]) == ("done", None, 3)
    assert client.language(job.id) == read_pattern("(uuu)*").dfa
    with pytest.raises(ServiceError, match="only classified"):
        client.result(job.id)


def test_a_text_that_is_plainly_no_pattern_is_refused_unless_it_is_said_to_be_one(client):
    with pytest.raises(InputError, match="catalog"):
        client.submit("parity")
    assert client.result(client.submit(LanguageSpec(regex="parity")), PATIENCE).accepts("parity")


def test_a_batch_with_an_idempotency_key_is_queued_once(client, tmp_path):
    path = tmp_path / "batch.jsonl"
    path.write_text('{"id": 1, "regex": "n"}\n{\n{"id": 3, "regex": "n"}\n')
    first, second = (client.submit_batch(path, idempotency_key="key") for _ in range(2))
    assert first == second == [job.id for job in reversed(client.jobs(limit=3))]
    assert client.status(first[-1], PATIENCE).status == "done"


def test_the_language_of_an_inexpressible_job_is_kept(client):
    assert client.language(finish(client, "(aaa)*").id) == read_pattern("(aaa)*").dfa
    with pytest.raises(ServiceError, match="has not been read"):
        client.language(finish(client, "(").id)


def test_a_language_may_be_a_dfa_or_have_long_symbols(client):
    dfa = read_pattern("x+y").dfa
    assert client.result(client.submit(dfa), PATIENCE).dfa == dfa
    spec = LanguageSpec(automaton="0 0 x\n0\n", alphabet=("x", "stop"), complement=True)
    assert client.result(client.submit(spec), PATIENCE).accepts(["x", "stop"])


@pytest.mark.parametrize("content", [b"{", b"0 1 \xe9\n1\n", bytes.fromhex("d6fdb27e") + bytes(20)])
def test_a_bad_file_gets_the_error_that_reading_it_here_gives(client, tmp_path, monkeypatch, content):
    monkeypatch.chdir(tmp_path)
    Path("language").write_bytes(content)
    with pytest.raises(InputError) as here:
        read_file("language")
    assert finish(client, Path("language")).error == str(here.value)


def test_a_result_is_reused_however_the_language_is_spelt(service, client):
    stronger = finish(client, "c+d", Options(attention="soft"))
    first, second = finish(client, "c+d"), finish(client, "cc*d")
    named = finish(client, "c*cd", Options(attention=first.report["model"]["profile"]))
    assert [job.report["reused"] for job in (stronger, first, second, named)] == [False, False, True, True]
    assert service.stages("cd") == 2 * list(STAGES)
    assert client.files(first.id)["model.safetensors"] == client.files(second.id)["model.safetensors"]
    assert [json.loads(client.files(job.id)["report.json"])["reused"] for job in (first, second)] == [
        False,
        True,
    ]
    assert not finish(client, "c+d", Options(dtype="float16")).report["reused"]


def test_without_reuse_results_are_neither_read_nor_written(client):
    reused = [finish(client, "e+f", reuse=reuse).report["reused"] for reuse in (False, True, False, True)]
    assert reused == [False, False, False, True]


def test_cancelling_stops_a_running_job_and_skips_a_queued_one(service, client):
    running, queued = client.submit("H1"), client.submit("g+")
    process = service.held("1H")
    assert [(job.status, job.stage) for job in map(client.status, (running, queued))] == [
        ("running", "decompose"),
        ("queued", None),
    ]
    until(lambda: client.status(running).detail == "held by the test")
    last = client.status(client.submit("g*"))
    assert (last.waiting.running, last.waiting.ahead, last.title) == ((running,), 1, "g*")
    listed = [[job.id for job in client.jobs(status)] for status in ("queued", "running")]
    assert listed == [[last.id, queued], [running]]
    client.cancel(last.id)
    assert [client.cancel(id).status for id in (queued, running)] == ["cancelled", "cancelled"]
    until(lambda: is_gone(process))
    after = finish(client, "h+")
    assert client.cancel(after.id).status == "done"
    assert [client.status(id).status for id in (queued, running)] == ["cancelled", "cancelled"]
    assert (service.stages("g"), client.status(running).detail) == ([], None)


def test_a_job_process_that_froze_while_idle_is_replaced(service, client):
    finish(client, "o+")
    frozen = service.runs("o")[-1][1]
    os.kill(frozen, signal.SIGSTOP)
    assert (finish(client, "o*").status, is_gone(frozen)) == ("done", True)


def test_a_job_that_kills_its_process_fails_after_three_tries(service, client):
    poison, other = client.submit("K*"), client.submit("k*")
    job = client.status(poison, PATIENCE)
    assert (job.status, job.tries, job.stage) == ("failed", 3, "decompose")
    assert "signal 9" in job.error
    assert service.stages("K").count("decompose") == 3
    assert client.status(other, PATIENCE).status == "done"


@pytest.mark.parametrize(
    ("pattern", "terms", "says"),
    [
        ("H2", {"max_seconds": 0.2}, "0.2 seconds; raise it with --max-seconds"),
        ("S*", {"max_seconds": 0.5}, "0.5 seconds; raise it with --max-seconds"),  # no one stage is too slow
        ("M*", {"max_memory": 200}, "200 MiB of memory; raise it with --max-memory"),
    ],
)
def test_a_job_has_a_time_and_a_memory_limit(service, pattern, terms, says):
    job = finish(Client(service.backend, **terms), pattern)
    assert job.status == "too_large"
    assert says in job.error


def test_a_full_queue_refuses_and_recovers(service):
    client = Client(service.backend, max_queue=2)
    ids = [client.submit("H3"), client.submit("i+")]
    with pytest.raises(ServiceError, match="limit of 2 unfinished jobs"):
        client.submit("j+")
    service.release("3H")
    assert [client.status(id, PATIENCE).status for id in ids] == ["done", "done"]
    assert finish(client, "j+").status == "done"


def test_jobs_are_listed_newest_first_across_pages(client, tmp_path):
    last = finish(client, "l+")
    (tmp_path / "bad.jsonl").write_text("".join(f'{{"id": {n}}}\n' for n in range(110)))
    ids = client.submit_batch(tmp_path / "bad.jsonl")
    assert [job.id for job in client.jobs(limit=111)] == [*reversed(ids), last.id]
    assert [job.id for job in client.jobs("done", 1)] == [last.id]


@pytest.mark.parametrize("id", ["0" * 24, "", "../jobs", "\ud800"], ids=ascii)
@pytest.mark.parametrize("method", ["status", "result", "files", "language", "cancel"])
def test_an_unknown_id_is_an_error(client, method, id):
    with pytest.raises(InputError, match="there is no job"):
        getattr(client, method)(id)
