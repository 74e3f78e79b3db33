"""The rules of a record in Redis, one step at a time."""

import base64
import json
from dataclasses import fields, replace
from itertools import takewhile
from pathlib import Path

import pytest
import redis

from synth.base.errors import InputError, ServiceError
from synth.driver.pipeline import STAGES, Work
from tests.workers.rig import PASSWORD, PATIENCE, until
from workers.jobs.codec import CODECS
from workers.jobs.job import Job, new_id
from workers.jobs.packing import unpack
from workers.jobs.request import Request
from workers.redis.ledger import QUEUES, Ledger
from workers.redis.messages import celery_app, prompt

SAMPLE = Path(__file__).with_name("samples") / "records-1.json"


def sample(name, path=SAMPLE):
    return {key: base64.b64decode(value) for key, value in json.loads(path.read_text())[name].items()}


def ledger_of(rig, **settings):
    return Ledger(replace(rig.settings, **settings), PATIENCE)


def test_only_the_holder_of_the_lease_changes_a_record(broker):
    client, ledger = broker.client(), ledger_of(broker)
    id = client.submit("a")
    assert not ledger.claim(id, "early", "decompose")
    assert ledger.claim(id, "holder", "analyse") == ledger.claim(id, "holder", "analyse") != {}
    assert not ledger.claim(id, "other", "analyse")
    assert not ledger.renew(id, "other")
    assert not ledger.lose(id, "other", "")
    assert not ledger.commit(id, "other", {"status": b"failed"})
    client.cancel(id)
    assert not ledger.commit(id, "holder", {"status": b"done"}, ("key", b"archive"))
    assert (client.status(id).status, client.status(id).tries, ledger.stored("key")) == ("cancelled", 0, {})
    assert client.health().unfinished == 0


def test_a_holder_that_goes_on_keeps_its_lease_and_may_commit_twice(broker):
    client, ledger = broker.client(), ledger_of(broker)
    id = client.submit("a")
    ledger.claim(id, "holder", "analyse")
    for _ in range(2):  # as when the first answer is lost
        assert ledger.commit(id, "holder", {"stage": b"decompose"}, go_on=True) == "running"
    health = client.health()
    assert (health.running, health.unfinished, health.counts["stage_runs:analyse"]) == ((id,), 1, 1)
    assert "stage_runs:decompose" not in health.counts
    assert not ledger.claim(id, "other", "decompose")
    assert ledger.commit(id, "holder", {"stage": b"synthesise"})
    assert ledger.claim(id, "other", "synthesise")


def test_a_long_queue_is_not_sent_again_but_a_lost_message_is(broker):
    client, ledger = broker.client(), ledger_of(broker, lease_seconds=0.001)
    ids = [client.submit(f"a{{{n}}}") for n in range(20)]
    assert ledger.sweep() == []
    broker.redis.rpop(QUEUES["analyse"])
    assert ledger.sweep() == [(ids[0], "analyse")]
    assert client.status(ids[0]).tries == 0


def test_messages_are_json_and_name_only_the_job(broker):
    id = broker.client().submit("secret+")
    message = json.loads(broker.redis.lindex(QUEUES["analyse"], 0))
    arguments, _, _ = json.loads(base64.b64decode(message["body"]))
    assert (message["content-type"], message["headers"]["task"]) == ("application/json", "synth.analyse")
    assert arguments == [id]


def test_each_stage_has_a_queue_and_the_later_stages_are_served_first():
    assert sorted(QUEUES, key=QUEUES.get) == list(reversed(STAGES))


def test_all_that_passes_between_stages_is_stored():
    assert {field.name for field in fields(Work)} == {"task", *CODECS, "compiled"}


def test_a_finished_job_and_its_result_expire_and_leave_nothing(broker):
    client, ledger = broker.client(), ledger_of(broker, keep_seconds=0.2)
    done, waiting = client.submit("a"), client.submit("b")
    ledger.claim(done, "holder", "analyse")
    assert ledger.commit(done, "holder", {"status": b"done"}, ("key", b"archive"))
    until(lambda: ledger.sweep() is not None and broker.redis.zcard("synth:jobs") == 1)
    until(lambda: not broker.redis.exists(f"synth:job:{done}", "synth:result:key", "synth:expiring"))
    with pytest.raises(InputError, match="lifetime"):
        client.status(done)
    assert [job.id for job in client.jobs()] == [waiting]


def test_a_shared_result_lasts_as_long_as_its_longest_job(broker):
    for seconds in (1000, 10):
        id, ledger = broker.client().submit("a"), ledger_of(broker, keep_seconds=seconds)
        ledger.claim(id, "holder", "analyse")
        ledger.commit(id, "holder", {"status": b"done"}, ("key", b"archive"))
    assert broker.redis.ttl("synth:result:key") > 500


def test_a_damaged_result_is_noticed_and_rebuilt(cluster):
    client = cluster.client()
    first = client.submit("m+n")
    weights = client.files(first, PATIENCE)["model.safetensors"]
    cluster.redis.setrange(cluster.redis.hget(f"synth:job:{first}", "result"), 80, "damage")
    with pytest.raises(ServiceError, match="damaged"):
        client.files(first)
    second = client.status(client.submit("m+n"), PATIENCE)
    assert second.report["reused"] is False
    assert client.files(second.id)["model.safetensors"] == weights


def test_stored_records_of_format_1_are_read_and_run(cluster):
    finished = Job.from_record("id", sample("finished"))
    assert (finished.status, finished.report["states"], finished.label) == ("done", 3, "sample")
    id = new_id()
    assert ledger_of(cluster).create(id, sample("queued"))
    with celery_app(cluster.settings, PATIENCE) as app:
        prompt(app, id, "analyse")
    compiled = cluster.client().result(id, PATIENCE)
    assert (compiled.model.dtype, compiled.accepts("abab"), compiled.accepts("aba")) == (
        "float16",
        True,
        False,
    )


def resumed(cluster, stage, name):
    """Run a stored record on from its stage, and return the job's id."""
    id = new_id()
    assert ledger_of(cluster).create(id, sample(stage, SAMPLE.with_name(f"records-{name}-in-flight.json")))
    with celery_app(cluster.settings, PATIENCE) as app:
        prompt(app, id, stage)
    return id


@pytest.mark.parametrize("stage", ["decompose", "synthesise", "check"])
def test_a_job_that_the_first_release_began_is_finished_and_not_shared(cluster, stage):
    id = resumed(cluster, stage, "1")
    compiled = cluster.client().result(id, PATIENCE)
    assert (compiled.accepts("xxyy"), compiled.accepts("xyyx")) == (True, False)
    assert compiled.report["proof"]["status"] == "proved"
    assert cluster.redis.hget(f"synth:job:{id}", "result") == f"synth:result:{id}".encode()


@pytest.mark.parametrize("stage", STAGES)
def test_a_job_of_format_1_that_needed_no_proof_still_needs_none(cluster, stage):
    job = cluster.client().status(resumed(cluster, stage, "1b"), PATIENCE)
    assert (job.status, job.proof, job.variant) == ("done", "unknown", "float16, no-require-proof")
    assert cluster.client().result(job.id).accepts("xxyy")


def test_a_request_from_before_the_option_needs_no_proof():
    assert "require_proof" not in unpack(sample("queued")["request"])["options"]
    assert Request.from_record(sample("queued")).options.require_proof is False


@pytest.mark.parametrize("stage", STAGES)
def test_a_stored_job_of_format_2_is_finished(cluster, stage):
    compiled = cluster.client().result(resumed(cluster, stage, "2"), PATIENCE)
    assert (compiled.model.period, compiled.accepts("xxy"), compiled.accepts("xy")) == (2, True, False)


def test_only_so_many_lost_leases_are_excused(broker):
    client, ledger = broker.client(), ledger_of(broker)
    id, tries = client.submit("a"), []
    ledger.retire("host:1", "stopped")
    for worker in ("died", *["stopped"] * 11):
        ledger.claim(id, f"{worker}/lease", "analyse")
        broker.age()
        assert ledger.sweep() == [(id, "analyse")]
        tries.append(client.status(id).tries)
    assert tries == [1] * 11 + [2]


def test_the_script_touches_only_the_keys_that_it_declares(broker):
    client, ledger = broker.client(), ledger_of(broker, lease_seconds=0.001, keep_seconds=0.001)
    watcher = redis.Redis("127.0.0.1", broker.port, password=PASSWORD, encoding_errors="replace", protocol=2)
    with watcher.monitor() as monitor:
        done, lost, cancelled = (client.submit(pattern) for pattern in "abc")
        for id in (done, lost):
            ledger.claim(id, "holder", "analyse")
        ledger.renew(done, "holder")
        ledger.commit(done, "holder", {"status": b"done"}, ("key", b"archive"))
        until(ledger.sweep)
        client.cancel(cancelled)
        ledger.announce("worker")
        ledger.retire("worker", "token")
        ledger.unfinished()
        client.status(lost)
        broker.redis.echo("end")
        declared, touched = [], set()
        for seen in takewhile(lambda seen: seen["command"] != "ECHO end", monitor.listen()):
            words = seen["command"].split()
            if words[0] == "EVALSHA":
                declared = words[3 : 3 + int(words[2])]
            elif seen["client_type"] == "lua" and words[0] not in ("TIME", "INFO"):
                assert words[1] in declared
                touched.add(words[1])
    assert touched >= {f"synth:job:{lost}", "synth:result:key", QUEUES["check"]}


def test_a_record_of_another_format_is_refused():
    with pytest.raises(ServiceError, match="format 3 and this release reads up to format 2"):
        Job.from_record("id", sample("finished") | {"format": b"3"})
