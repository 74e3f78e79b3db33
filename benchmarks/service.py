"""Two Celery processes against a batch, a long queue, and faults. Needs `SYNTH_CORPUS` and Redis."""

from __future__ import annotations

import json
import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from redis import Redis

from benchmarks.batches import TURNS, batch_seconds
from benchmarks.measure import SYNTH, Command, Row, mlregtest, run_process
from synth.base.errors import ServiceError
from workers import Client

_STALL_SECONDS = 900.0  # longer than any one job may run


def rows(source: Path | None = None, queued: int = 5000) -> Iterator[Row]:
    """Yield the ratios on the whole of MLRegTest, or on another batch, with reuse off."""
    source = source or mlregtest()
    turns = [(_service_seconds(source), batch_seconds(source, 2)) for _ in range(TURNS)]
    ours, (inputs, theirs) = map(min, zip(*turns, strict=True))
    yield Row(f"{inputs:,} jobs on two Celery processes", "batch --jobs 2", ours, theirs, at_most=1.3)
    yield from _long_queue(queued)
    yield from fault_rows()


def _service_seconds(source: Path) -> float:
    """Time everything that a batch's time covers: starting, submitting, and writing each model folder."""
    from synth.driver.folder import save_model_folder

    with _broker() as (url, client), tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        with _worker(url):
            for id in _submit(url, source):
                status = client.status(id, _STALL_SECONDS).status
                if status == "done":
                    save_model_folder(Path(folder, id), client.files(id))
                elif status != "inexpressible":
                    raise RuntimeError(f"a job is {status}, so the time means nothing")
            return time.perf_counter() - start


def _long_queue(count: int) -> Iterator[Row]:
    """Queue every job before the worker starts, and watch its memory while it works them off."""
    with _broker() as (url, client), tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "jobs.jsonl")
        source.write_text("".join(json.dumps({"id": n, "regex": _pattern(n)}) + "\n" for n in range(count)))
        ids = _submit(url, source)
        with _worker(url) as worker:
            memory = []
            for id in ids[:: max(1, count // 100)]:
                client.status(id, _STALL_SECONDS)
                memory.append(family_megabytes(worker))
            done = sum(client.status(id, _STALL_SECONDS).status == "done" for id in ids)
    fifth = max(1, len(memory) // 5)
    yield Row("queued jobs that end as done", "jobs submitted", done, count, "jobs", at_least=1, at_most=1)
    work = f"worker's peak memory in the last fifth of {count:,} jobs"
    yield Row(work, "in the first fifth", max(memory[-fifth:]), max(memory[:fifth]), "MB", at_most=1.1)


def fault_rows() -> Iterator[Row]:
    """Time the answers to two faults, with default settings, against the bounds that the docs state."""
    with _broker() as (url, client):
        ids = [client.submit(f"a{{{length}}}", reuse=False) for length in range(100, 130)]
        with _worker(url) as worker:
            while not (running := client.health().running):
                time.sleep(0.01)
            worker.kill()
        start = time.perf_counter()
        with _worker(url) as worker:
            for id in (*running, *ids):
                client.status(id, _STALL_SECONDS)
            yield Row(
                "a dead worker's jobs end elsewhere", "a minute", time.perf_counter() - start, 60, at_most=1
            )
            server = psutil.Process(Redis.from_url(url).info("server")["process_id"])
            client.submit("a{1400}", reuse=False)
            while not client.health().running:
                time.sleep(0.01)
            server.suspend()
            try:
                start = time.perf_counter()
                subprocess.run(
                    [*SYNTH, "submit", "a"], env=os.environ | {"SYNTH_BROKER_URL": url}, capture_output=True
                )
                refused = time.perf_counter()
                worker.terminate()
                worker.wait()
                stopped = time.perf_counter()
            finally:
                server.resume()
    yield Row("submit gives up on a frozen Redis", "five seconds", refused - start, 5, at_most=1)
    yield Row("a worker stops while Redis is frozen", "eight seconds", stopped - refused, 8, at_most=1)


def _pattern(number: int) -> str:
    """Return distinct small languages of all four classes. Their sizes do not grow with the number."""
    word = "".join("abcd"[number * 7919 >> shift & 3] for shift in range(0, 14, 2))
    shapes = (f"[a-d]*{word}", "[a-d]*".join(["", *word, ""]), f"[a-d]*{word}[a-d]*", f"{word}(a(ab)*b)*")
    return shapes[number % 4]


def _submit(url: str, source: Path) -> Sequence[str]:
    command = [*SYNTH, "submit", "--batch", str(source), "--no-reuse"]
    return run_process(command, {"SYNTH_BROKER_URL": url}).output.split()


def family_megabytes(parent: psutil.Process) -> float:
    """Return the resident memory of a process and all its descendants."""
    return sum(process.memory_info().rss for process in [parent, *parent.children(recursive=True)]) / 1e6


@contextmanager
def _running(command: Command, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, env=os.environ | variables, stdout=quiet, stderr=quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def _worker(url: str) -> Iterator[psutil.Process]:
    with (
        tempfile.TemporaryDirectory() as home,
        _running([*SYNTH, "worker", "--jobs", "2"], SYNTH_BROKER_URL=url, SYNTH_HOME=home) as worker,
    ):
        yield psutil.Process(worker.pid)


@contextmanager
def _broker() -> Iterator[tuple[str, Client]]:
    """Start a Redis with append-only persistence on a free loopback port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    url, command = f"redis://127.0.0.1:{port}/0", ["redis-server", "--bind", "127.0.0.1", "--port", port]
    with (
        tempfile.TemporaryDirectory() as folder,
        _running([*command, "--dir", folder, "--appendonly", "yes"]) as server,
    ):
        client = None
        while client is None:
            if server.poll() is not None:
                raise RuntimeError("redis-server did not start")
            time.sleep(0.05)
            with suppress(ServiceError):
                client = Client(url)
        with client:
            yield url, client
