"""The backend whose records are in Redis and whose jobs run on Celery workers."""

from __future__ import annotations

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

    def __init__(self, settings: Settings, timeout: float = _TIMEOUT) -> None:
        super().__init__(settings, timeout)
        self._settings = settings

    def reach(self) -> Health:
        """Return the service's health. Raises `BrokerError` unless Redis answers in time."""
        return self.promptly(self.health)

    @cached_property
    def _app(self) -> Celery:
        from workers.redis.messages import celery_app

        return celery_app(self._settings, self._connection.timeout)

    def add(self, id: str, record: Record, most: int | None = None) -> bool:
        self._app  # noqa: B018 (loaded first, so that the message closely follows the record)
        if not self.create(id, record, most):
            return False
        if record["status"] == b"queued":
            self.prompt(id, record["stage"].decode())  # should this fail, the sweeper sends it
        return True

    def prompt(self, id: str, stage: str) -> None:
        """Ask the workers to run a stage of a job. Celery is loaded only when that is first needed."""
        from workers.redis.messages import prompt

        prompt(self._app, id, stage)

    def close(self) -> None:
        if "_app" in vars(self):
            self._app.close()
        super().close()


def check_worker() -> None:
    """Raise `ServiceError`, with the cause, unless a worker on this host takes jobs and jobs move."""
    with closing(RedisBackend(Settings.from_environment())) as backend:
        health = backend.reach()
        backend.require_fit()
    if not health.has_local_worker:
        raise ServiceError("no worker on this host takes jobs; start one with `synth worker`, or see its log")
    if health.condition == "stalled":
        raise ServiceError(health.problem)
