"""Submit jobs and fetch their results. The commands and the HTTP routes are shells over `Client`."""

from __future__ import annotations

import hashlib
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from synth.base.errors import InputError, LimitError, ServiceError, SynthError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.driver.bare import bare_pattern
from synth.driver.spec import LanguageSpec
from workers.jobs.backend import Backend, Health
from workers.jobs.job import (
    JOB_FIELDS,
    LISTED_FIELDS,
    STATUSES,
    UNFINISHED_STATUSES,
    Job,
    QueueFullError,
    Record,
    UnknownJobError,
    Waiting,
    keyed_id,
    new_id,
    require_id,
)
from workers.jobs.outcome import JobOutcome
from workers.jobs.packing import pack
from workers.jobs.request import Request, refused_record
from workers.settings import Settings

if TYPE_CHECKING:
    from synth.api import Language
    from synth.batch.inputs import Item
    from synth.cascade.form import Cascade
    from synth.driver.result import Compiled
    from synth.language.transducer import Transducer

_DEFAULT_OPTIONS = Options()


class Client:
    """A connection to the service. `service` is a Redis URL, by default `SYNTH_BROKER_URL`, or a backend.

    Every method raises `ServiceError` if the service does not answer, and `UnknownJobError` for an
    unknown id. `max_seconds` and `max_memory` (MiB) go with each job, in place of the worker's own.
    With `max_queue`, a job is refused while that many are unfinished.
    """

    def __init__(
        self,
        service: str | Backend | None = None,
        *,
        max_seconds: float | None = None,
        max_memory: int | None = None,
        max_queue: int | None = None,
    ) -> None:
        self._terms = Request(max_seconds=max_seconds, max_memory=max_memory)
        if service is None or isinstance(service, str):
            from workers.redis.backend import RedisBackend

            settings = Settings.from_environment()
            service = RedisBackend(replace(settings, broker_url=service or settings.broker_url))
            service.reach()
        self._backend: Backend = service
        self._max_queue = max_queue

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the connection. Jobs on a broker go on."""
        self._backend.close()

    def submit(
        self,
        language: Language,
        options: Options = _DEFAULT_OPTIONS,
        limits: Limits = DEFAULT_LIMITS,
        *,
        reuse: bool = True,
        classify_only: bool = False,
        idempotency_key: str | None = None,
    ) -> str:
        """Queue a language, given as for `synth.compile`, and return the job's id.

        An unreadable file, an unknown name or a `str` that is plainly no pattern raises `InputError` here.
        What is wrong inside a pattern or a file makes the job `invalid`.

        A call that repeats an `idempotency_key` makes no second job, and returns the first one's id; it
        raises `InputError` if it asks for something else. With `classify_only` the job's report is that of
        `synth classify`, and it has no model.
        """
        request = replace(
            self._terms, options=options, limits=limits, reuse=reuse, classify_only=classify_only
        )
        return self._add(request.record(_portable(language, limits)), idempotency_key)

    def submit_batch(
        self,
        path: str | os.PathLike[str],
        options: Options = _DEFAULT_OPTIONS,
        limits: Limits = DEFAULT_LIMITS,
        *,
        reuse: bool = True,
        classify_only: bool = False,
        scratchpad: bool = False,
        accepted: Callable[[str], None] = lambda id: None,
        idempotency_key: str | None = None,
    ) -> list[str]:
        """Queue a JSON Lines file or a folder, and return an id for every input, in order.

        A bad input gets a job that is `invalid` or `too_large`. `accepted` is told each id as soon as
        its job is stored, so that none is lost if the service goes away in the middle. With an
        `idempotency_key`, a second call queues only the inputs that the first did not. `scratchpad` applies
        that operation to every input.
        """
        from synth.batch.inputs import read_batch

        request = replace(
            self._terms, options=options, limits=limits, reuse=reuse, classify_only=classify_only
        )
        ids = []
        for place, item in enumerate(read_batch(path, limits, scratchpad=scratchpad)):
            record = {**_item_record(item, request), "label": pack(str(item.id))}
            ids.append(self._add(record, idempotency_key and f"{idempotency_key}/{place}"))
            accepted(ids[-1])
        return ids

    def _add(self, record: Record, idempotency_key: str | None) -> str:
        if idempotency_key is None:
            return self._store(new_id(), record)
        if not idempotency_key:
            raise InputError("an idempotency key must not be empty")
        digest = hashlib.sha256(repr(sorted(record.items())).encode()).digest()
        id = self._store(keyed_id(idempotency_key), {**record, "digest": digest})
        if self._read(id, ("digest",))["digest"] != digest:
            raise InputError(f"this idempotency key belongs to job {id}, which asked for something else")
        return id

    def _store(self, id: str, record: Record) -> str:
        if not self._backend.add(id, record, self._max_queue):
            raise QueueFullError(self._max_queue or 0)
        return id

    def status(self, id: str, wait: float = 0) -> Job:
        """Return a job's state, after waiting up to `wait` seconds for it to be final.

        A wait outlasts an outage of the service that ends in time.
        """
        if not wait >= 0:
            raise InputError(f"--wait must be a number of seconds from 0 up, not {wait}")
        deadline, pause = time.monotonic() + wait, 0.01
        while True:
            last = time.monotonic() >= deadline
            try:
                record = self._read(id, JOB_FIELDS)
            except ServiceError:
                if last:
                    raise
            else:
                job = Job.from_record(id, record)
                if job.final or last:
                    return replace(job, waiting=self._waiting(id)) if job.status == "queued" else job
            time.sleep(max(0.0, min(pause, deadline - time.monotonic())))
            pause = min(pause * 1.5, 0.2)

    def outcome(self, id: str, wait: float = 0) -> JobOutcome:
        """Return a job with its model if it has one, and otherwise with its language if that was read."""
        job = self.status(id, wait)
        if job.proof is not None:
            return JobOutcome(job, self._backend.archive(id), self._read(id, ("report",))["report"])
        return JobOutcome(job, language=self._read(id, ("status", "language")).get("language"))

    def files(self, id: str, wait: float = 0) -> dict[str, bytes]:
        """Return the files of a job's model folder by name. Raises as `Job.require_model` does."""
        return self.outcome(id, wait).files()

    def result(self, id: str, wait: float = 0) -> Compiled:
        """Return a job's model, or raise the error that `compile` would have raised."""
        return self.outcome(id, wait).compiled()

    def language(self, id: str) -> Any:
        """Return the minimal DFA of a job that has been analysed, also if it is inexpressible.

        For a job that predicts labels, it is the `Transducer` that gives them.
        """
        record = self._read(id, (*JOB_FIELDS, "language"))
        return JobOutcome(Job.from_record(id, record), language=record.get("language")).machine()

    def cancel(self, id: str) -> Job:
        """Stop a job and return its state. One that is already final stays as it is."""
        self._backend.cancel(require_id(id))
        return self.status(id)

    def jobs(self, status: str | None = None, limit: int | None = None) -> list[Job]:
        """Return the jobs, newest first and without their reports; `status` and `limit` narrow the list."""
        if status is not None and status not in STATUSES:
            raise InputError(f"the status must be one of {', '.join(STATUSES)}, not {status!r}")
        if limit is not None and limit < 1:
            raise InputError(f"the limit must be 1 or more, not {limit}")
        pages = [self._backend.unfinished()] if status in UNFINISHED_STATUSES else self._backend.pages()
        return list(islice(self._listed(pages, status), limit and min(limit, sys.maxsize)))

    def health(self) -> Health:
        """Count the unfinished jobs, name the workers that take jobs, and say whether jobs move."""
        return self._backend.health()

    def _waiting(self, id: str) -> Waiting:
        health = self.health()
        return Waiting(len(health.workers), health.running, self._backend.ahead(id))

    def _listed(self, pages: Iterable[list[str]], status: str | None) -> Iterator[Job]:
        for ids in pages:
            for id, record in zip(ids, self._backend.read(ids, LISTED_FIELDS), strict=True):
                if not record or status not in (None, record["status"].decode()):
                    continue
                # An earlier release stored the proof's status in the report alone.
                lacks_proof = record["status"] == b"done" and "proof" not in record
                report = self._backend.read([id], ["report"])[0] if lacks_proof else {}
                yield replace(Job.from_record(id, {**record, **report}), report=None)

    def _read(self, id: str, names: tuple[str, ...]) -> Record:
        record = self._backend.read([require_id(id)], names)[0]
        if not record:
            raise UnknownJobError(id)
        return record


def _portable(language: Language, limits: Limits) -> LanguageSpec | Transducer | Cascade:
    """Return a language in a form that a record holds. The worker does the reading, in the job's time."""
    if isinstance(language, str):
        return bare_pattern(language)
    if isinstance(language, os.PathLike):
        return LanguageSpec(file=Path(language))
    if isinstance(language, LanguageSpec):
        return language
    from synth.api import to_dfa
    from synth.cascade.form import Cascade
    from synth.language.transducer import Transducer

    return language if isinstance(language, Transducer | Cascade) else to_dfa(language, limits=limits)


def _item_record(item: Item, request: Request) -> Record:
    if item.spec is None:
        return refused_record((LimitError if item.status == LimitError.status else InputError)(item.error))
    try:
        return replace(request, place=item.place).record(item.spec, item.notes)
    except SynthError as error:
        return refused_record(type(error)(f"{item.place}: {error}"))
