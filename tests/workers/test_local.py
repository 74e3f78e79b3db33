"""The queue that needs no broker keeps its jobs in SYNTH_HOME."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from synth.base.errors import InputError, ServiceError
from synth.system.home import synth_home
from tests.workers.rig import PATIENCE, until
from workers import Client, LocalBackend, Settings

SAMPLE = Path(__file__).with_name("samples") / "jobs-1.sql"


@pytest.fixture
def path():
    (synth_home() / "jobs").mkdir()
    return synth_home() / "jobs" / "jobs.sqlite3"


def test_two_servers_share_a_home_and_one_takes_over_from_the_other(rig, monkeypatch):
    for name, value in rig.faults.items():
        monkeypatch.setenv(name, value)
    first = Client(LocalBackend(processes=1))
    id = first.submit("H+")
    rig.held("H")
    with Client(LocalBackend(processes=1)) as second:
        with first:
            assert second.status(second.submit("a+"), PATIENCE).status == "done"
            assert rig.stages("H").count("decompose") == 1
        rig.release("H")
        job = second.status(id, PATIENCE)
    assert (job.status, job.tries) == ("done", 0)


def test_a_job_without_time_for_the_further_classes_keeps_its_model_and_says_so(rig, monkeypatch):
    for name, value in rig.faults.items():
        monkeypatch.setenv(name, value)
    with Client(LocalBackend(processes=1), max_seconds=5) as client:
        job = client.status(client.submit("F+"), PATIENCE)
        assert client.result(job.id).accepts("FF") and "other_classes" not in job.report
    assert "other_classes" in job.notes[-1] and "--max-seconds" in job.notes[-1]


def test_a_list_of_jobs_reads_no_report(path):
    with Client(LocalBackend(processes=1)) as client:
        for id in (client.submit("a"), client.submit("a", classify_only=True), client.submit("(aa)*")):
            client.status(id, PATIENCE)
        with closing(sqlite3.connect(path, timeout=PATIENCE)) as database, database:
            database.execute("UPDATE jobs SET report = x'00', further = x'00'")
        listed = [(job.status, job.proof) for job in client.jobs()]
    assert listed == [("inexpressible", None), ("done", None), ("done", "proved")]


def test_a_finished_job_is_deleted_after_its_lifetime(path):
    with Client(LocalBackend(Settings(keep_seconds=0.1), processes=1)) as client:
        id = client.submit("a")
        client.submit("(")
        with closing(sqlite3.connect(path, timeout=PATIENCE)) as database:
            until(lambda: database.execute("SELECT count(*) FROM jobs").fetchall() == [(0,)])
        with pytest.raises(InputError, match="lifetime"):
            client.status(id)


def test_a_stored_file_of_format_1_is_read_and_resumed(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SAMPLE.read_text())
    with Client(LocalBackend(processes=1)) as client:
        queued, finished = client.jobs()
        assert client.result(finished.id).accepts("ab")
        assert client.result(queued.id, PATIENCE).accepts("ba")


@pytest.mark.parametrize(
    ("name", "proofs"), [("1b", ["unknown", "unknown"]), ("2", ["proved", None, "proved"])]
)
def test_the_jobs_of_a_later_file_keep_their_meaning(path, name, proofs):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SAMPLE.with_name(f"jobs-{name}.sql").read_text())
    with Client(LocalBackend(processes=1)) as client:
        jobs = [client.status(job.id, PATIENCE) for job in client.jobs()]
        assert [(job.status, job.proof) for job in jobs] == [("done", proof) for proof in proofs]
        assert [(job.proof, job.report) for job in client.jobs()] == [(proof, None) for proof in proofs]
        assert client.result(jobs[-1].id).model.dtype == "float16"


@pytest.mark.parametrize("is_old", [False, True])
def test_only_its_owner_can_read_the_file_and_its_logs(path, is_old):
    if is_old:
        path.touch()
        path.chmod(0o644)
    with Client(LocalBackend(processes=1)) as client:
        client.jobs()
        modes = {file.name: file.stat().st_mode & 0o777 for file in path.parent.glob("jobs.sqlite3*")}
    assert modes == {f"jobs.sqlite3{ending}": 0o600 for ending in ("", "-wal", "-shm")}


def test_a_damaged_or_newer_file_is_refused_and_left_alone(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(ServiceError, match="format 3"):
        LocalBackend()
    path.write_text("something else" * 100)
    with pytest.raises(ServiceError, match=r"cannot keep jobs in .*jobs.sqlite3"):
        LocalBackend()
    assert path.read_text() == "something else" * 100
