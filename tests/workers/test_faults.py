"""Every accepted job reaches one final status, and the right one, whatever dies."""

import os
import signal
from functools import partial

import psutil
import pytest

from synth.driver.pipeline import STAGES
from synth.driver.spec import LanguageSpec
from tests.workers.rig import PASSWORD, PATIENCE, is_gone, until
from workers.jobs.job import new_id
from workers.jobs.request import Request
from workers.redis.ledger import QUEUES, Ledger
from workers.redis.messages import celery_app, prompt

TWICE_DECOMPOSED = ["analyse", "decompose", "decompose", "synthesise", "check"]


def assert_done(client, id, word, tries):
    job = client.status(id, PATIENCE)
    assert (job.status, job.tries) == ("done", tries)
    assert client.result(id).accepts(word)


def send(rig, id, stage):
    with celery_app(rig.settings, PATIENCE) as app:
        assert prompt(app, id, stage)


def test_a_killed_worker_leaves_no_process_and_another_takes_its_job_when_the_lease_runs_out(broker):
    first = broker.worker(SYNTH_LEASE_SECONDS=3)
    id = broker.client().submit("H+")
    broker.held("H")
    family = psutil.Process(first.pid).children(recursive=True)
    first.kill()
    until(lambda: all(is_gone(process.pid) for process in family))
    assert len(family) == 2
    broker.release("H")
    broker.worker()
    assert_done(broker.client(), id, "H", tries=1)
    assert broker.stages("H") == TWICE_DECOMPOSED


def test_a_lease_is_renewed_and_a_stage_delivered_twice_runs_once(broker):
    broker.worker(jobs=2)
    client = broker.client()
    id = client.submit("H+")
    send(broker, id, "analyse")
    broker.held("H")
    for stage in STAGES:
        send(broker, id, stage)
    first_expiry = broker.redis.zscore("synth:leases", id)
    until(lambda: broker.redis.zscore("synth:leases", id) > first_expiry)
    until(lambda: not any(map(broker.redis.llen, QUEUES.values())))
    broker.release("H")
    assert_done(client, id, "H", tries=0)
    finished = client.status(id)
    for stage in STAGES:
        send(broker, id, stage)
    assert_done(client, client.submit("a"), "a", tries=0)
    assert client.status(id) == finished
    assert broker.stages("H") == list(STAGES)


def test_a_worker_waits_for_redis_and_jobs_survive_its_restarts(broker):
    client = broker.client()
    broker.kill(broker.server)
    worker = broker.worker()
    until(lambda: "redis-server" in worker.log.read_text())
    broker.start_redis()
    before = client.submit("a+")
    assert_done(client, before, "a", tries=0)
    running, queued = client.submit("H+"), client.submit("b+")
    broker.held("H")
    broker.kill(broker.server)
    broker.release("H")  # so the stage ends while Redis is away
    until(lambda: worker.log.read_text().count("waiting: cannot reach Redis") >= 3)
    broker.start_redis()
    for id, word in [(running, "H"), (queued, "b"), (before, "a")]:
        assert_done(client, id, word, tries=0)
    assert broker.stages("H") == list(STAGES)
    broker.kill(broker.server)  # and once more, with the worker idle
    broker.start_redis()
    assert_done(client, client.submit("c+"), "c", tries=0)
    assert PASSWORD not in worker.log.read_text()


def test_a_job_that_kills_its_celery_process_resumes_and_fails_after_three_tries(broker):
    broker.worker()
    client = broker.client()
    poison = client.submit("W*")
    for turn in (1, 2, 3):
        until(partial(is_gone, broker.held("W", turn)))
        assert client.status(poison).tries == turn - 1
        broker.age()
    job = client.status(poison, PATIENCE)
    assert (job.status, job.tries) == ("failed", 3)
    assert broker.stages("W") == ["analyse", *["decompose"] * 3]
    assert_done(client, client.submit("w*"), "w", tries=0)


def test_a_frozen_worker_that_wakes_cannot_change_the_job(broker):
    first, client = broker.worker(), broker.client()
    id = client.submit("H+")
    broker.held("H")
    os.killpg(first.pid, signal.SIGSTOP)
    family = psutil.Process(first.pid).children()
    until(lambda: all(process.status() == psutil.STATUS_STOPPED for process in family))
    broker.age()
    broker.release("H")
    second = broker.worker()
    assert_done(client, id, "H", tries=1)
    finished = client.status(id)
    broker.kill(second)
    os.killpg(first.pid, signal.SIGCONT)
    assert_done(client, client.submit("a"), "a", tries=0)
    assert client.status(id) == finished
    assert broker.stages("H") == TWICE_DECOMPOSED


def test_lost_and_foreign_messages_cost_no_job(cluster):
    id, record = new_id(), Request().record(LanguageSpec(regex="a+"))
    Ledger(cluster.settings, PATIENCE).create(id, record)  # and no message
    with celery_app(cluster.settings, PATIENCE) as app:
        app.send_task("synth.analyse", (id,), serializer="pickle")
    until(lambda: "Refusing to deserialize" in cluster.log.read_text())
    assert cluster.client().status(id).status == "queued"
    cluster.age()
    assert_done(cluster.client(), id, "a", tries=0)
    assert f"job {id}: queued again" in cluster.log.read_text()


@pytest.mark.parametrize(
    "stop",
    [lambda pid: os.kill(pid, signal.SIGTERM), lambda pid: os.killpg(pid, signal.SIGINT)],
    ids=["SIGTERM", "Ctrl-C"],
)
def test_a_stopped_worker_hands_its_job_back(broker, stop):
    worker, client = broker.worker(), broker.client()
    id = client.submit("H+")
    broker.held("H")
    family = psutil.Process(worker.pid).children(recursive=True)
    stop(worker.pid)
    assert worker.wait(PATIENCE) == 0
    assert all(is_gone(process.pid) for process in family)
    assert "Traceback" not in worker.log.read_text()
    assert client.status(id).status == "queued"
    assert (broker.redis.zcard("synth:leases"), client.status(id).tries, client.health().workers) == (
        0,
        0,
        (),
    )
    assert broker.redis.zscore("synth:waiting:decompose", id)


@pytest.mark.parametrize("outage", ["down", "frozen"])
def test_a_stop_during_an_outage_costs_no_try(broker, outage):
    worker, client = broker.worker(), broker.client()
    id = client.submit("H+")
    broker.held("H")
    if outage == "down":
        broker.kill(broker.server)
    else:
        broker.server.send_signal(signal.SIGSTOP)
    worker.terminate()
    assert (worker.wait(PATIENCE), "Traceback" in worker.log.read_text()) == (0, False)
    if outage == "down":
        broker.start_redis()
    else:
        broker.server.send_signal(signal.SIGCONT)
        until(lambda: broker.redis.exists("synth:retired"))
    broker.age()
    assert Ledger(broker.settings, PATIENCE).sweep() == [(id, "decompose")]
    assert client.status(id).tries == 0
