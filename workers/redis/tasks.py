"""A Celery process: a task for each stage, which takes a job on from there while it holds the job's lease.

The supervisor runs this module. Celery's `solo` pool is used because the stages already run in a process
of their own, and because it takes no message while it is busy. A process shows the supervisor that it
takes messages, or works on one, by writing a byte to its standard output every so often.
"""

from __future__ import annotations

import logging
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from celery.signals import worker_ready
from celery.worker import state

from synth.base.allowance import Allowance
from synth.system.isolation import Child, CrashError
from workers.jobs.attempt import AbandonedError, Attempt
from workers.jobs.job import STAGES, Fields
from workers.redis.connection import WORKER_TIMEOUT, BrokerError
from workers.redis.ledger import QUEUES, Ledger
from workers.redis.messages import celery_app, prompt, task_name
from workers.settings import Settings

T = TypeVar("T")
_BEAT_SECONDS = 0.25
_log = logging.getLogger("synth.worker")


class _Lease:
    """This process's hold on one job."""

    def __init__(self, ledger: Ledger, id: str, worker: str, pulse: float, child: Child) -> None:
        self.token = f"{worker}/{secrets.token_hex(8)}"
        self._ledger, self._id, self._pulse, self._child = ledger, id, pulse, child
        self._renewed = time.monotonic()

    def keep(self) -> bool:
        """Renew the lease if that is due. False means that it is gone, or that this process is stopping."""
        _beat()
        if _stopping():
            return False
        if time.monotonic() - self._renewed < self._pulse:
            return True
        try:
            return self._ledger.renew(self._id, self.token, self._child.detail)
        except BrokerError:
            return True  # the work goes on, and Redis decides afterwards whether it counts
        finally:
            self._renewed = time.monotonic()


class _Stages:
    """The tasks of one Celery process, and the isolated process that they share."""

    def __init__(self, settings: Settings, allowance: Allowance, worker: str, child: Child) -> None:
        self._settings, self._allowance, self._worker, self._child = settings, allowance, worker, child
        self._ledger = Ledger(settings, WORKER_TIMEOUT)
        self.app = celery_app(settings, WORKER_TIMEOUT)
        for stage in STAGES:
            self._register(stage)

    def _register(self, stage: str) -> None:
        @self.app.task(name=task_name(stage), shared=False)
        def run(id: str) -> None:
            # This error means a stop during an outage, and the job loses no try when its lease runs out.
            with suppress(BrokerError):
                self._carry_on(id, stage)

    def _carry_on(self, id: str, stage: str) -> None:
        """Work on the job until it no longer waits. A process that is stopping hands it on."""
        while following := self._run(id, stage):
            if _stopping():
                prompt(self.app, id, following)
                return
            stage = following

    def _run(self, id: str, stage: str) -> str | None:
        """If the job waits for this stage, do it and the later ones under one lease, and store each.

        Returns the stage for which the job waits then, if any.
        """
        ledger = self._ledger
        lease = _Lease(ledger, id, self._worker, self._settings.pulse_seconds, self._child)
        record = _insist(ledger.claim, id, lease.token, stage)
        if not record:
            return None
        attempt = Attempt(record, self._child, lease.keep)
        while True:
            try:
                fields = attempt.run(partial(self._work, stage), self._allowance, self._settings)
            except AbandonedError:
                fields = {"status": b"queued", "stage": stage.encode()}
            except CrashError as crash:
                _log.warning("job %s, %s: %s", id, stage, crash)
                return stage if _insist(ledger.lose, id, lease.token, f"in the last, {crash}") else None
            go_on = "status" not in fields and not _stopping()
            following = self._commit(id, lease.token, fields, go_on)
            if not (go_on and following):
                return following
            stage = following

    def _work(self, stage: str, attempt: Attempt) -> None:
        if stage == STAGES[0]:
            attempt.step("read")
            if attempt.request.classify_only:
                attempt.step("classify")
            elif attempt.request.reuse and (archives := self._stored(attempt)):
                attempt.step("reuse", archives)
        if attempt.record["status"] != b"done":
            attempt.step("run", stage)

    def _stored(self, attempt: Attempt) -> dict[str, bytes]:
        keys = attempt.call("reuse_keys")
        try:
            return self._ledger.stored(*keys)
        except BrokerError:
            return {}  # an outage costs the reuse, and must not end the job

    def _commit(self, id: str, token: str, fields: Fields, go_on: bool) -> str | None:
        key, archive = fields.pop("key", id.encode()).decode(), fields.pop("archive", None)
        status = _insist(self._ledger.commit, id, token, fields, (key, archive) if archive else None, go_on)
        if status in ("queued", "running"):
            return fields["stage"].decode()
        if status:
            _log.info("job %s: %s", id, status)
        return None


def _stopping() -> bool:
    return state.should_stop is not None or state.should_terminate is not None


def _insist(call: Callable[..., T], *arguments: Any) -> T:
    """Repeat a call until Redis answers it, so that an outage loses no finished work."""
    told = False
    while True:
        _beat()
        try:
            return call(*arguments)
        except BrokerError as error:
            if _stopping():
                raise
            if not told:
                _log.warning("waiting: %s", error)
            told = True
            time.sleep(0.25)


def _beat() -> None:
    with suppress(OSError):  # the pipe is full if the supervisor itself is frozen
        os.write(1, b".")


def _beat_while_idle(sender: Any, **_: Any) -> None:
    """Have the loop that waits for messages give signs of life, so that they stop if that loop hangs."""
    sender.timer.call_repeatedly(_BEAT_SECONDS, _beat)


def _die_with_supervisor() -> None:
    """Kill this process when its standard input closes, as it does however the supervisor dies."""
    while os.read(0, 1):
        pass
    os.kill(os.getpid(), signal.SIGKILL)


def _consume(allowance: Allowance, token: str) -> int:
    threading.Thread(target=_die_with_supervisor, daemon=True).start()
    os.set_blocking(1, False)
    worker_ready.connect(_beat_while_idle)
    _log.setLevel(logging.INFO)
    with Child() as child:
        worker = _Stages(Settings.from_environment(), allowance, token, child).app.Worker(
            hostname=f"synth-{os.getpid()}@{socket.gethostname()}",
            pool="solo",
            concurrency=1,
            queues=list(QUEUES.values()),
            loglevel="WARNING",
            quiet=True,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        worker.start()
    return worker.exitcode or 0


if __name__ == "__main__":
    sys.exit(_consume(Allowance(seconds=float(sys.argv[1]), memory=int(sys.argv[2])), sys.argv[3]))
