"""Every accepted job reaches one final status, and the right one, whatever dies."""

import os
import signal
import time

import psutil
import pytest

from synth.driver.pipeline import STAGES
from tests.workers.rig import LEASE, PASSWORD, PATIENCE, is_gone, until
from workers.redis.ledger import QUEUES
from workers.redis.messages import celery_app, prompt

TWICE_DECOMPOSED = ["analyse", "decompose", "decompose", "synthesise", "check"]


def assert_done(client, id, word, tries):
    job = client.status(id, PATIENCE)
    assert (job.status, job.tries) == ("done", tries)
    assert client.result(id).accepts(word)


def send(rig, id, stage):
    with celery_app(rig.settings, PATIENCE) as app:
        assert prompt(app, id, stage)


def test_a_killed_pool_process_is_replaced_and_its_job_resumes(broker):
    broker.worker()
    id = broker.client().submit("H+")
    process = broker.held("H")
    psutil.Process(process).parent().kill()
    until(lambda: is_gone(process))
    broker.release("H")
    assert_done(broker.client(), id, "HH", tries=1)
    assert broker.stages("H") == TWICE_DECOMPOSED


def test_by_default_another_worker_has_a_dead_workers_job_within_a_minute(broker):
    first = broker.worker(SYNTH_LEASE_SECONDS="")
    id = broker.client().submit("H+")
    broker.held("H")
    broker.kill(first)
    died = time.monotonic()
    broker.worker(SYNTH_LEASE_SECONDS="")
    broker.held("H", times=2)
    assert time.monotonic() - died < 60
    broker.release("H")
    assert_done(broker.client(), id, "H", tries=1)


def test_a_job_outlasts_its_lease_and_a_stage_delivered_twice_runs_once(broker):
    broker.worker(jobs=2)
    client = broker.client()
    id = client.submit("H+")
    send(broker, id, "analyse")
    broker.held("H")
    for stage in STAGES:
        send(broker, id, stage)
    first_expiry = broker.redis.zscore("synth:leases", id)
    until(lambda: broker.redis.zscore("synth:leases", id) > first_expiry + 1200 * LEASE)
    until(lambda: not any(map(broker.redis.llen, QUEUES.values())))
    broker.release("H")
    assert_done(client, id, "H", tries=0)
    finished = client.status(id)
    for stage in STAGES:
        send(broker, id, stage)
    assert_done(client, client.submit("a"), "a", tries=0)
    assert client.status(id) == finished
    assert broker.stages("H") == list(STAGES)


def test_jobs_survive_restarts_of_redis(broker):
    worker, client = broker.worker(), broker.client()
    before = client.submit("a+")
    assert_done(client, before, "a", tries=0)
    running, queued = client.submit("H+"), client.submit("b+")
    broker.held("H")
    broker.kill(broker.server)
    broker.release("H")  # so the stage ends while Redis is away
    until(lambda: worker.log.read_text().count("waiting: cannot reach Redis") >= 2)
    broker.start_redis()
    for id, word in [(running, "H"), (queued, "b"), (before, "a")]:
        assert_done(client, id, word, tries=0)
    assert broker.stages("H") == list(STAGES)
    broker.kill(broker.server)  # and once more, with the worker idle
    broker.start_redis()
    assert_done(client, client.submit("c+"), "c", tries=0)
    assert PASSWORD not in worker.log.read_text()


def test_a_job_that_kills_its_celery_process_fails_after_three_tries(broker):
    broker.worker(SYNTH_LEASE_SECONDS=1.5)
    client = broker.client()
    poison, other = client.submit("W*"), client.submit("w*")
    job = client.status(poison, PATIENCE)
    assert (job.status, job.tries) == ("failed", 3)
    assert broker.stages("W").count("decompose") == 3
    assert_done(client, other, "w", tries=0)


def test_a_frozen_worker_that_wakes_cannot_change_the_job(broker):
    first, client = broker.worker(), broker.client()
    id = client.submit("H+")
    broker.held("H")
    os.killpg(first.pid, signal.SIGSTOP)
    broker.release("H")
    second = broker.worker()
    assert_done(client, id, "H", tries=1)
    finished = client.status(id)
    broker.kill(second)
    os.killpg(first.pid, signal.SIGCONT)
    assert_done(client, client.submit("a"), "a", tries=0)
    assert client.status(id) == finished
    assert broker.stages("H") == TWICE_DECOMPOSED


def test_lost_and_foreign_messages_cost_no_job(broker):
    client = broker.client()
    id = client.submit("a+")
    broker.redis.delete(QUEUES["analyse"])
    with celery_app(broker.settings, PATIENCE) as app:
        app.send_task("synth.analyse", (id,), serializer="pickle")
    worker = broker.worker()
    assert_done(client, id, "a", tries=0)
    assert "Refusing to deserialize" in worker.log.read_text()
    assert "queued again" in worker.log.read_text()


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


def test_a_worker_waits_for_redis_and_leaves_no_process_when_killed(rig):
    worker = rig.worker()
    until(lambda: "redis-server" in worker.log.read_text())
    rig.start_redis()
    rig.client().submit("H+")
    rig.held("H")
    family = psutil.Process(worker.pid).children(recursive=True)
    worker.kill()
    until(lambda: all(is_gone(process.pid) for process in family))
    assert len(family) == 2
