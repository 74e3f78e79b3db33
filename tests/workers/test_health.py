"""A service whose jobs cannot move says so, says why, and recovers where it can."""

import re
import signal
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import redis
from fastapi.testclient import TestClient

from synth.base.errors import ServiceError
from synth.driver.pipeline import STAGES
from tests import needs
from tests.workers.rig import (
    DURABLE,
    PASSWORD,
    PATIENCE,
    finish,
    free_port,
    is_gone,
    metrics,
    post,
    until,
)
from workers import Client, Settings
from workers.http.app import create_app
from workers.redis.backend import RedisBackend
from workers.redis.ledger import Ledger
from workers.redis.messages import celery_app, prompt

DOCS = Path(__file__).parents[2] / "docs" / "service.md"


@pytest.fixture
def web(broker):
    """The HTTP service on the broker, in this process."""
    with closing(RedisBackend(broker.settings, PATIENCE)) as backend:
        yield TestClient(create_app(backend), base_url="http://localhost")


def test_a_frozen_celery_process_fails_the_check_and_is_replaced(broker, cli):
    worker = broker.worker(SYNTH_LEASE_SECONDS=5)
    until(lambda: cli("worker", "--check").code == 0)
    [frozen] = psutil.Process(worker.pid).children()
    frozen.suspend()
    id = broker.client().submit("a+")
    until(lambda: "no worker on this host takes jobs" in cli("worker", "--check").err)
    assert broker.client().status(id, PATIENCE).status == "done"
    assert is_gone(frozen.pid)
    until(lambda: cli("worker", "--check").code == 0)


def test_health_and_metrics_follow_the_jobs(broker, web):
    assert web.get("/health").json()["status"] == "ok"
    ids = [post(web, regex="a+"), post(web, regex="(aa)*")]
    broker.redis.set("synth:moved", 0)
    assert web.get("/health").status_code == 503
    health = web.get("/health").json()
    assert (health["status"], health["unfinished"], "synth worker" in health["error"]) == ("stalled", 2, True)
    assert metrics(web).items() >= {"synth_jobs_waiting analyse": 2, "synth_health stalled": 1}.items()
    broker.worker()
    assert [finish(web, id)["status"] for id in ids] == ["done", "inexpressible"]
    until(lambda: metrics(web)["synth_workers"] == 1)
    assert web.get("/health").status_code == 200
    figures = metrics(web)
    assert [figures[f"synth_stage_seconds_count {stage}"] for stage in STAGES] == [2, 1, 1, 1]
    assert [figures[f"synth_jobs_finished_total {x}"] for x in ("done", "inexpressible", "failed")] == [
        1,
        1,
        0,
    ]
    assert figures["synth_stage_seconds_sum analyse"] > 0


def test_the_check_fails_while_a_live_worker_moves_no_job(broker, cli, monkeypatch):
    monkeypatch.setenv("SYNTH_LEASE_SECONDS", "0.05")
    Ledger(Settings(broker_url=broker.url, lease_seconds=PATIENCE), PATIENCE).announce(
        f"{socket.gethostname()}:1"
    )
    assert cli("worker", "--check").code == 0
    broker.client().submit("a")
    until(lambda: "no job has moved" in cli("worker", "--check").err)


def use_acl(broker, monkeypatch, without=None):
    """Give the commands the user that docs/service.md describes, less one rule."""
    [rules] = re.findall("ACL SETUSER synth (.*)", DOCS.read_text(encoding="utf-8"))
    broker.redis.execute_command("ACL", "SETUSER", "synth", *(x for x in rules.split() if x != without))
    url = f"redis://synth:PASSWORD@127.0.0.1:{broker.port}/0"
    monkeypatch.setenv("SYNTH_BROKER_URL", url)
    return url


def test_the_documented_acl_suffices_and_other_programs_celery_variables_are_ignored(
    broker, cli, monkeypatch
):
    url = use_acl(broker, monkeypatch)
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL"):
        monkeypatch.setenv(f"CELERY_{name}", f"redis://127.0.0.1:{free_port()}/0")
    for name in ("CONFIG_MODULE", "LOADER", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", "another_program.celery")
    id = cli("submit", "(ab)*").out.strip()
    assert broker.redis.llen("synth:queue:4-analyse") == 1
    broker.worker(SYNTH_BROKER_URL=url)
    assert cli("result", id, "--wait", PATIENCE).code == 0
    until(lambda: cli("worker", "--check").code == 0)
    assert (cli("jobs").code, broker.redis.acl_log()) == (0, [])


def test_an_acl_without_celerys_keys_is_named(broker, cli, monkeypatch):
    use_acl(broker, monkeypatch, without="~_kombu*")
    for outcome in (cli("worker", "--check"), cli("worker")):
        assert (outcome.code, "~_kombu*" in outcome.err) == (4, True)


@pytest.mark.parametrize(("database", "has_slots"), [(0, False), (0, True), (1, True)])
def test_a_cluster_is_refused_by_name(rig, cli, monkeypatch, database, has_slots):
    rig.start_redis(("--requirepass", PASSWORD, "--cluster-enabled", "yes", "--cluster-port", free_port()))
    if has_slots:
        rig.redis.execute_command("CLUSTER ADDSLOTSRANGE", 0, 16383)
    monkeypatch.setenv("SYNTH_BROKER_URL", f"{rig.url[:-1]}{database}")
    for command in (["submit", "a"], ["worker"], ["worker", "--check"], ["serve", "--port", 0]):
        outcome = cli(*command)
        assert (outcome.code, "Redis Cluster" in outcome.err) == (4, True)


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"appendonly": "no"}, "--appendonly yes"),
        ({"maxmemory": "1gb", "maxmemory-policy": "allkeys-lru"}, "noeviction"),
        ({"maxmemory": "1gb", "maxmemory-policy": "volatile-lru"}, "noeviction"),
        ({}, "+info"),
    ],
)
def test_a_redis_that_may_lose_jobs_is_refused_unless_that_is_allowed(
    broker, cli, monkeypatch, settings, says
):
    earlier = broker.client().submit("a")
    for name, value in settings.items():
        broker.redis.config_set(name, value)
    if not settings:
        use_acl(broker, monkeypatch, without="+info")
    for command in (["submit", "a"], ["worker"], ["worker", "--check"], ["serve", "--port", 0]):
        outcome = cli(*command)
        assert (outcome.code, says in outcome.err, "SYNTH_ALLOW_VOLATILE=1" in outcome.err) == (4, True, True)
    assert [job["id"] for job in cli("jobs", "--json").json] == [earlier]
    assert Client().health().condition == "stalled"
    monkeypatch.setenv("SYNTH_ALLOW_VOLATILE", "1")
    assert (cli("submit", "a").code, Client().health().condition) == (0, "ok")


def limit_memory(broker, free):
    broker.redis.config_set("maxmemory", broker.redis.info("memory")["used_memory"] + free)


def test_a_nearly_full_redis_refuses_jobs_and_finishes_those_it_took(broker, web):
    limit_memory(broker, 2_200_000)
    ids = []
    while (response := web.post("/jobs", json={"regex": f"a{{{len(ids) + 1}}}"})).status_code == 202:
        ids.append(response.json()["id"])
    assert (response.status_code, "maxmemory" in response.json()["error"]) == (503, True)
    assert [job["id"] for job in reversed(web.get("/jobs").json())] == ids != []
    health = web.get("/health")
    assert (health.status_code, health.json()["status"]) == (503, "full")
    broker.worker()
    assert {finish(web, id)["status"] for id in ids} == {"done"}


def test_past_maxmemory_every_job_still_ends(broker, cli):
    broker.worker()
    client = broker.client()
    running, cancelled, waiting = (client.submit(pattern) for pattern in ("H+", "a", "b"))
    broker.held("H")
    broker.redis.config_set("maxmemory", 1)
    assert (cli("cancel", cancelled).out, client.health().condition) == ("cancelled\n", "full")
    assert "maxmemory" in cli("submit", "c").err
    sweeper = Ledger(Settings(broker_url=broker.url, lease_seconds=0.001), PATIENCE)
    until(lambda: sweeper.sweep() == [] and client.status(waiting).final)
    ended = [client.status(waiting)]
    broker.release("H")
    for job in [*ended, client.status(running, PATIENCE)]:
        assert (job.status, "maxmemory" in job.error) == ("failed", True)
        assert broker.redis.ttl(f"synth:job:{job.id}") > 0
    broker.redis.config_set("maxmemory", 0)
    assert client.status(client.submit("d"), PATIENCE).status == "done"
    assert len(client.jobs()) == 4


def test_a_job_that_reaches_redis_after_its_submitter_gave_up_is_not_stored(broker, monkeypatch):
    client, ask_time = broker.client(), redis.Redis.time

    def freeze_after(self):
        moment = ask_time(self)
        broker.server.send_signal(signal.SIGSTOP)
        return moment

    def calls():
        return broker.redis.info("commandstats")["cmdstat_evalsha"]["calls"]

    before = calls()
    monkeypatch.setattr(redis.Redis, "time", freeze_after)
    with pytest.raises(ServiceError, match="cannot reach"):
        client.submit("a")
    broker.server.send_signal(signal.SIGCONT)
    until(lambda: calls() > before)
    assert client.jobs() == []


@pytest.mark.parametrize(("name", "is_trusted"), [("IP:127.0.0.1", True), ("DNS:other.invalid", False)])
def test_tls_checks_the_name_before_it_sends_the_password(rig, monkeypatch, tmp_path, name, is_trusted):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test"
    files = ["-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
    subprocess.run([needs.program("openssl"), *request.split(), *files], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls = ("--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key)
    rig.start_redis(("--requirepass", PASSWORD, *DURABLE, *tls, "--tls-auth-clients", "no"))
    rig.redis.config_resetstat()
    url = f"rediss://:{PASSWORD}@127.0.0.1:{port}/0"
    with celery_app(Settings(broker_url=url), PATIENCE) as app:
        assert prompt(app, "0" * 24, "analyse") == is_trusted
    if is_trusted:
        rig.worker(SYNTH_BROKER_URL=url)
        with Client(url) as client:
            assert client.result(client.submit("a"), PATIENCE).accepts("a")
    else:
        with pytest.raises(ServiceError, match="mismatch"):
            Client(url)
        assert not {"cmdstat_auth", "cmdstat_hello"} & set(rig.redis.info("commandstats"))
