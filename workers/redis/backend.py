"""The backend whose records are in Redis and whose jobs run on Celery workers."""

from __future__ import annotations

import threading
from concurrent.futures import Future
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING

from synth.base.errors import ServiceError
from workers.jobs.backend import Health
from workers.jobs.job import Record
from workers.redis.ledger import Ledger
from workers.settings import Settings

if TYPE_CHECKING:
    from celery import Celery

_TIMEOUT = 2.0  # with the command's start, a dead or frozen server is reported within five seconds


class RedisBackend(Ledger):
    """A `Backend` on the broker."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, _TIMEOUT)
        self._settings = settings

    def reach(self) -> None:
        """Raise `BrokerError` unless Redis answers in time.

        A socket's timeout covers neither looking up a name nor trying its several addresses.
        """
        answer: Future[Health] = Future()

        def ask() -> None:
            try:
                answer.set_result(self.health())
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=ask, daemon=True).start()
        try:
            answer.result(_TIMEOUT + 0.5)
        except TimeoutError:
            raise self._connection.unreachable("no answer") from None

    @cached_property
    def _app(self) -> Celery:
        from workers.redis.messages import celery_app

        return celery_app(self._settings, _TIMEOUT)

    def add(self, id: str, record: Record, most: int | None = None) -> bool:
        from workers.redis.messages import prompt

        app = self._app  # made first, so that the message closely follows the record
        if not self.create(id, record, most):
            return False
        if record["status"] == b"queued":
            prompt(app, id, record["stage"].decode())  # should this fail, the sweeper sends it
        return True

    def close(self) -> None:
        if "_app" in vars(self):
            self._app.close()
        super().close()


def check_worker() -> None:
    """Raise `ServiceError`, with the cause, unless a worker on this host takes jobs and jobs move."""
    with closing(RedisBackend(Settings.from_environment())) as backend:
        backend.reach()
        backend.require_queues()
        health = backend.health()
    if not health.has_local_worker:
        raise ServiceError("no worker on this host takes jobs; start one with `synth worker`, or see its log")
    if health.condition == "stalled":
        raise ServiceError(health.problem)
