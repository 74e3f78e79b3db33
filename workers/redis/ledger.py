"""Job records in Redis. The record is the truth; a Celery message only prompts work on it."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from importlib.resources import files
from itertools import chain
from typing import Any, TypeVar

from synth.base.errors import ServiceError
from workers.jobs.backend import Condition, Health
from workers.jobs.job import STAGES, TRIES, Record, out_of_tries
from workers.jobs.packing import pack
from workers.redis.connection import START, Connection, UnfitBrokerError
from workers.settings import Settings

T = TypeVar("T")
# The key of each stage's queue. Workers serve the queues in the order of these names, so jobs that have
# begun are finished first and only a few half-made models are in Redis at any time.
QUEUES = {stage: f"synth:queue:{turn}-{stage}" for turn, stage in enumerate(reversed(STAGES), 1)}
# The script's keys after a job's record and its result, in the order in which it unpacks them.
_SHARED_KEYS = (
    *(f"synth:{name}" for name in ("jobs", "leases", "expiring", "workers", "serial", "counts", "moved")),
    "synth:retired",
    *chain.from_iterable((f"synth:waiting:{stage}", queue) for stage, queue in QUEUES.items()),
)
# What the script's `volatility` finds, and how to mend it.
_VOLATILE = {
    b"appendonly": f"keeps no log, so a crash would lose the jobs that it accepted; start it as `{START}`",
    b"eviction": "drops jobs when it is full; set its maxmemory-policy to noeviction",
    b"info": "does not let this user see whether it keeps jobs through a crash; add +info to the user's ACL",
}
_PAGE = 100
_MAKE_ROOM = "raise its maxmemory, or lower SYNTH_KEEP_SECONDS so that finished jobs expire sooner"
_NO_ROOM = pack(f"Redis ran out of memory for this job's work; {_MAKE_ROOM}, and submit the job again")
_WORKER_LOST = out_of_tries("each time, the worker that ran the job died or fell silent")


class Ledger:
    """The records on one Redis server. A call raises `BrokerError` after `timeout` seconds of silence."""

    def __init__(self, settings: Settings, timeout: float) -> None:
        self._connection = Connection(settings.broker, timeout)
        self._allows_volatile = settings.allow_volatile
        self._keep = settings.keep_milliseconds
        self._lease = math.ceil(settings.lease_seconds * 1000)
        self._full = f"Redis at {settings.broker} has too little memory left for another job; {_MAKE_ROOM}"
        self._full_since = math.inf
        with self._connection.contact() as redis:
            self._script = redis.register_script((files(__package__) / "ledger.lua").read_bytes())

    def close(self) -> None:
        self._connection.close()

    def promptly(self, call: Callable[[], T]) -> T:
        """Return the value of a call to this ledger, or raise `BrokerError` soon after the timeout.

        A socket's own timeout covers neither looking up a name nor trying its several addresses.
        """
        answer: Future[T] = Future()

        def ask() -> None:
            try:
                answer.set_result(call())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        try:
            return answer.result(self._connection.timeout + 0.5)
        except TimeoutError:
            raise self._connection.unreachable("no answer") from None

    def _step(self, step: str, id: str = "", *arguments: str | bytes | int, result: str = "") -> Any:
        keys = (_record(id), _result(result), *_SHARED_KEYS)
        with self._connection.contact():
            return self._script(keys, (step, id, self._keep, *arguments))

    def create(self, id: str, fields: Record, most: int | None = None) -> bool:
        """Store a new record, unless `most` jobs are unfinished. A record that has this id already stays.

        Raises `ServiceError` if Redis might lose the job, or then lack the memory to finish its jobs.
        """
        with self._connection.contact() as redis:
            seconds, microseconds = redis.time()
        deadline = int((seconds + microseconds / 1e6 + self._connection.timeout) * 1000)
        terms = deadline, "" if most is None else most, int(self._allows_volatile)
        answer = self._step("create", id, *terms, *_flat(fields))
        if answer == b"volatile":
            raise UnfitBrokerError(self._risk(self._step("volatility")) or "Redis is being set up; try again")
        if answer == b"late":
            raise self._connection.unreachable("it was too slow to take the job")
        if answer == b"no room":
            raise ServiceError(self._full)
        return answer == b"stored"

    def claim(self, id: str, token: str, stage: str) -> Record:
        """Take the lease and return the record; it is empty unless the job was waiting for this stage."""
        return _paired(self._step("claim", id, token, stage, self._lease))

    def renew(self, id: str, token: str, detail: str = "") -> bool:
        """Prolong the lease and say how far the stage is. False means that the lease is gone."""
        return bool(self._step("renew", id, token, self._lease, pack(detail)))

    def commit(
        self,
        id: str,
        token: str,
        fields: Record,
        result: tuple[str, bytes] | None = None,
        go_on: bool = False,
    ) -> str | None:
        """If the lease is still held, store the fields, and a result (key, archive).

        The lease is given up, or with `go_on` kept for the stage that the fields name. Returns the job's
        status then, which is `failed` if Redis has no room for the work.
        """
        key, archive = result or ("", b"")
        no_room = _NO_ROOM if result or "status" not in fields else b""
        sequel = fields["stage"] if go_on else b"", self._lease
        status = self._step("commit", id, token, no_room, archive, *sequel, *_flat(fields), result=key)
        return status and status.decode()

    def lose(self, id: str, token: str, cause: str) -> bool:
        """Give the lease up and count a try. Returns whether the stage should run again."""
        return bool(self._step("lose", id, token, TRIES, out_of_tries(cause)))

    def cancel(self, id: str) -> None:
        """Make an unfinished job `cancelled`."""
        self._step("cancel", id)

    def sweep(self) -> list[tuple[str, str]]:
        """End expired leases, and return the id and stage of each job that needs a new message.

        Past `maxmemory` Redis takes no message. Once that has lasted a whole lease, waiting jobs fail.
        """
        terms = self._lease // 4, int(time.monotonic() - self._full_since > self._lease / 1000)
        ids, is_full = self._step("sweep", "", *terms)
        self._full_since = min(self._full_since, time.monotonic()) if is_full else math.inf
        return [
            (id, stage.decode())
            for id in map(bytes.decode, ids)
            if (stage := self._step("recover", id, *terms, _NO_ROOM, TRIES, _WORKER_LOST))
        ]

    def announce(self, worker: str, alive: bool = True) -> None:
        """Say that a worker takes jobs, which holds for one lease, or that it does not."""
        self._step("announce", "", worker, self._lease if alive else 0)

    def retire(self, worker: str, token: str) -> None:
        """Record that a worker stopped on request, so that its unfinished jobs lose none of their tries."""
        self._step("retire", "", worker, token)

    def _risk(self, volatility: bytes) -> str | None:
        """Return a message on how this Redis may lose jobs, or None if it cannot or that is allowed."""
        if not volatility or self._allows_volatile:
            return None
        waiver = "If jobs may be lost, set SYNTH_ALLOW_VOLATILE=1"
        return f"Redis at {self._connection.broker} {_VOLATILE[volatility]}. {waiver}"

    def require_fit(self) -> None:
        """Raise `UnfitBrokerError` if Redis may lose jobs, or keeps this user from Celery's queues."""
        if risk := self._risk(self._step("volatility")):
            raise UnfitBrokerError(risk)
        with self._connection.contact() as redis:
            redis.exists(
                "_kombu.binding_deadlines", *(f"_kombu.binding.{queue}" for queue in QUEUES.values())
            )

    def health(self) -> Health:
        """Count the jobs, name the workers, and say whether jobs move."""
        waiting, running, workers, counts, still, has_room, refusal, volatility = self._step("census")
        by_stage = {stage.decode(): number for stage, number in waiting}
        unfinished = sum(by_stage.values()) + len(running)
        condition: Condition = "ok"
        problem = None
        if refusal:
            condition, problem = "stalled", f"Redis takes no writes: {refusal.decode(errors='replace')}"
        elif risk := self._risk(volatility):
            condition, problem = "stalled", risk
        elif unfinished and still > 2 * self._lease:
            advice = "see the workers' logs" if workers else "start a worker with `synth worker`"
            condition, problem = "stalled", f"no job has moved for {still // 1000:,} seconds; {advice}"
        elif not has_room:
            condition, problem = "full", self._full
        return Health(
            "redis",
            unfinished,
            tuple(map(bytes.decode, workers)),
            waiting=by_stage,
            running=tuple(map(bytes.decode, running)),
            counts={name: int(number) for name, number in _paired(counts).items()},
            condition=condition,
            problem=problem,
        )

    def ahead(self, id: str) -> int:
        """Count the jobs that have waited longer for the same stage."""
        return self._step("ahead", id)

    def read(self, ids: Sequence[str], names: Sequence[str]) -> list[Record]:
        """Return these fields of each job's record. An unknown job has none."""
        with self._connection.contact() as redis, redis.pipeline(transaction=False) as pipeline:
            for id in ids:
                pipeline.hmget(_record(id), names)
            rows = pipeline.execute()
        return [{name: x for name, x in zip(names, row, strict=True) if x is not None} for row in rows]

    def pages(self) -> Iterator[list[str]]:
        """Yield the jobs' ids some at a time, newest first."""
        before = "+inf"
        while True:
            with self._connection.contact() as redis:
                page = redis.zrevrangebyscore("synth:jobs", before, "-inf", 0, _PAGE, withscores=True)
            if not page:
                return
            yield [id.decode() for id, _ in page]
            before = f"({page[-1][1]:.0f}"

    def unfinished(self) -> list[str]:
        """Return the ids of the jobs that are queued or running, newest first."""
        return [id.decode() for _, id in sorted(self._step("unfinished"), reverse=True)]

    def stored(self, *keys: str) -> dict[str, bytes]:
        """Return the archives that were committed under any of these keys."""
        with self._connection.contact() as redis:
            archives = redis.mget([_result(key) for key in keys])
        return {key: archive for key, archive in zip(keys, archives, strict=True) if archive}

    def archive(self, id: str) -> bytes | None:
        """Return a finished job's archive."""
        with self._connection.contact() as redis:
            name = redis.hget(_record(id), "result")
            return name and redis.get(name)


def _record(id: str) -> str:
    return f"synth:job:{id}"


def _result(key: str) -> str:
    return f"synth:result:{key}"


def _flat(fields: Record) -> Iterator[str | bytes]:
    return chain.from_iterable(fields.items())


def _paired(flat: Sequence[bytes]) -> dict[str, bytes]:
    return {name.decode(): value for name, value in zip(flat[::2], flat[1::2], strict=True)}
