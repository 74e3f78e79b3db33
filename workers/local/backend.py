"""The backend that needs no broker: records in `SYNTH_HOME`, and jobs in processes on this machine."""

from __future__ import annotations

import fcntl
import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from synth.base.allowance import DEFAULT_ALLOWANCE
from synth.base.errors import ServiceError
from synth.system.home import synth_home
from synth.system.isolation import Child, CrashError
from workers.jobs.attempt import AbandonedError, Attempt
from workers.jobs.backend import Health, worker_name
from workers.jobs.job import STAGES, Record, new_id
from workers.jobs.packing import pack
from workers.local.table import JobTable
from workers.settings import Settings, process_count

T = TypeVar("T")
_IDLE_SECONDS = 1.0  # between two looks for jobs that another server has added or left behind
_DETAIL_SECONDS = 0.5  # between two notes of how far a stage is
_FIRST_STAGE = STAGES[0]
_log = logging.getLogger("synth.serve")


class LocalBackend(JobTable):
    """A `Backend` that runs `processes` jobs at a time until it is closed. Unfinished jobs resume."""

    def __init__(self, settings: Settings | None = None, *, processes: int | None = None) -> None:
        count, folder = process_count(processes), synth_home() / "jobs"
        self._settings = settings or Settings.from_environment()
        super().__init__(folder / "jobs.sqlite3", self._settings)
        with self._explained():
            self._presence = _Presence(folder)
        self._stop, self._added = threading.Event(), threading.Semaphore(0)
        self._trouble: str | None = None
        self._threads = [threading.Thread(target=self._work, daemon=True) for _ in range(count)]
        self._requeue_orphans()
        for thread in self._threads:
            thread.start()

    def add(self, id: str, record: Record, most: int | None = None) -> bool:
        stored = self.create(id, record, most)
        if stored:
            self._added.release()
        return stored

    def health(self) -> Health:
        unfinished, running, counts = self.census()
        alive = any(thread.is_alive() for thread in self._threads)
        problem = self._trouble if alive else "the threads that run jobs have ended; restart the server"
        return Health(
            "local",
            unfinished,
            (worker_name(),) * alive,
            waiting=dict.fromkeys(STAGES, 0) | {_FIRST_STAGE: unfinished - len(running)},
            running=running,
            counts=counts,
            condition="stalled" if problem else "ok",
            problem=problem,
        )

    def close(self) -> None:
        """Stop the processes. The jobs that they ran are queued again, at no cost in tries."""
        self._stop.set()
        self._added.release(len(self._threads))
        for thread in self._threads:
            thread.join()
        self._presence.end()
        super().close()

    def _requeue_orphans(self) -> None:
        for id, owner in self.sweep():
            if not self._presence.sees(owner):
                self.lose(id, owner, "in the last, the server that ran the job died")

    def _work(self) -> None:
        with Child() as child:
            while not self._stop.is_set():
                self._insist(self._requeue_orphans)
                if claimed := self._insist(lambda: self.claim(self._presence.name, _FIRST_STAGE)):
                    self._insist(lambda: self._run(child, *claimed))
                else:
                    self._added.acquire(timeout=_IDLE_SECONDS)

    def _insist(self, work: Callable[[], T]) -> T | None:
        """Repeat work until the file can be written again, for instance once a full disk has room."""
        while True:
            try:
                value, self._trouble = work(), None
                return value
            except ServiceError as error:
                self._trouble = str(error)
                _log.warning("waiting: %s", error)
                if self._stop.wait(5 * _IDLE_SECONDS):
                    return None

    def _run(self, child: Child, id: str, record: Record) -> None:
        owner, detail, due = self._presence.name, "", 0.0

        def wanted() -> bool:
            nonlocal detail, due
            if child.detail != detail and time.monotonic() >= due:
                detail, due = child.detail, time.monotonic() + _DETAIL_SECONDS
                self.commit(id, owner, {"detail": pack(detail)})
            return not self._stop.is_set() and self.holds(id, owner)

        def begin(name: str) -> None:
            if name != _FIRST_STAGE:  # which the claim has begun
                self.commit(id, owner, {"stage": name.encode()})

        attempt = Attempt(record, child, wanted, begin)
        try:
            self.commit(id, owner, attempt.run(_compile, DEFAULT_ALLOWANCE, self._settings))
        except AbandonedError:
            self.commit(id, owner, {"status": b"queued"})
        except CrashError as crash:
            self.lose(id, owner, f"in the last, {crash}")


def _compile(attempt: Attempt) -> None:
    attempt.step("read")
    attempt.step("compile_here")


class _Presence:
    """A locked file that shows this server to be alive. The system unlocks it however the server dies."""

    def __init__(self, folder: Path) -> None:
        self.name, self._folder = new_id(), folder
        self._file = self._path(self.name).open("wb")
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def _path(self, name: str) -> Path:
        return self._folder / f"{name}.lock"

    def sees(self, name: str) -> bool:
        """Return whether the server of this name is alive."""
        try:
            with self._path(name).open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                self._path(name).unlink()
        except FileNotFoundError:
            pass
        except OSError:
            return True
        return False

    def end(self) -> None:
        self._path(self.name).unlink(missing_ok=True)
        self._file.close()
