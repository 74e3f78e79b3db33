"""Makes reports, traces and exports in isolated processes, so that they cannot stall or swell the server."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import LifoQueue

import psutil
from cachetools import LRUCache

from synth.base.allowance import Allowance
from synth.base.errors import ServiceError
from synth.system.isolation import TICK, Child
from workers.client import Client
from workers.jobs.job import Job

Maker = Callable[..., bytes]  # takes a job's `JobOutcome` and further arguments
_PROCESSES = 2  # so that a trace need not wait for one long report
_CACHE_BYTES = 64 * 2**20
_NICENESS = 10


class BacklogError(ServiceError):
    """As many reports, traces and exports are unfinished as may be."""


class ArtifactPool:
    """Makes each report, trace or export once, within `allowance`, and caches the most recently used.

    At most `most` different artifacts are unfinished at a time. Use it from one event loop.
    """

    def __init__(self, client: Client, allowance: Allowance, most: int) -> None:
        self._client, self._allowance, self._most = client, allowance, most
        self._cache: LRUCache[Hashable, bytes] = LRUCache(_CACHE_BYTES, getsizeof=len)
        self._pending: dict[Hashable, asyncio.Future[bytes]] = {}
        self._threads = ThreadPoolExecutor(_PROCESSES)
        self._closed = threading.Event()
        # The process that was used last is taken first, so a second one starts only when both are needed.
        self._idle: LifoQueue[Child] = LifoQueue()
        for _ in range(_PROCESSES):
            self._idle.put(Child())

    @property
    def backlog(self) -> int:
        """The number of artifacts that wait or are being made."""
        return len(self._pending)

    async def make(self, maker: Maker, job: Job, *arguments: Hashable, keep: bool = True) -> bytes:
        """Return what `maker` gives for a final job. Requests for the same artifact share one call.

        Raises the maker's own error, `LimitError` past the allowance, and `BacklogError` at once.
        """
        # An idempotency key can give an expired job's id to another job, so the id alone will not do.
        key = (maker, job.id, job.submitted, arguments)
        if key in self._cache:
            return self._cache[key]
        if key not in self._pending:
            self._require_open()
            if self.backlog >= self._most:
                unfinished = f"{self._most:,} reports, traces and exports are unfinished"
                raise BacklogError(f"{unfinished} (--max-backlog); try again later")
            loop = asyncio.get_running_loop()
            self._pending[key] = loop.run_in_executor(self._threads, self._run, maker, job.id, arguments)
            self._pending[key].add_done_callback(partial(self._finish, key, keep))
        return await asyncio.shield(self._pending[key])

    def close(self) -> None:
        """Stop the processes. Every request that still waits gets a `ServiceError`."""
        self._closed.set()
        self._threads.shutdown()
        while not self._idle.empty():
            self._idle.get().close()

    def _finish(self, key: Hashable, keep: bool, future: asyncio.Future[bytes]) -> None:
        del self._pending[key]
        if not future.cancelled() and future.exception() is None and keep:
            with suppress(ValueError):  # it is larger than the whole cache
                self._cache[key] = future.result()

    def _run(self, maker: Maker, id: str, arguments: tuple[Hashable, ...]) -> bytes:
        self._require_open()
        outcome, child = self._client.outcome(id), self._idle.get()
        try:
            child.start(maker, outcome, *arguments, allowance=self._allowance)
            with suppress(psutil.Error):  # the server and the jobs get the processors first
                psutil.Process(child.pid).nice(_NICENESS)
            while not child.poll(TICK):
                self._require_open()
            return child.result()
        finally:
            self._idle.put(child)

    def _require_open(self) -> None:
        if self._closed.is_set():
            raise ServiceError("the server is stopping")
