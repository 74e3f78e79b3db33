"""What a client needs from the place where jobs are kept: Redis, or a queue on this machine."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol

from workers.jobs.job import Record

# Jobs move; some are unfinished and none moves; or they move, but there is no room for more.
Condition = Literal["ok", "stalled", "full"]


@dataclass(frozen=True)
class Health:
    """The state of a service that answers.

    `counts` are totals over the backend's life: `lost` tries, and `finished:STATUS`, `stage_runs:STAGE` and
    `stage_milliseconds:STAGE` for each status and stage that has occurred.
    """

    backend: Literal["redis", "local"]
    unfinished: int
    workers: tuple[str, ...]  # those that take jobs, each as HOST:PID
    _: KW_ONLY
    waiting: Mapping[str, int]  # how many jobs wait for each stage
    running: tuple[str, ...]  # the ids of the jobs that a process works on
    counts: Mapping[str, int]
    condition: Condition = "ok"
    problem: str | None = None  # why the condition is not `ok`

    @property
    def has_local_worker(self) -> bool:
        """Whether one of the workers runs on this host."""
        return any(name.rpartition(":")[0] == socket.gethostname() for name in self.workers)


def worker_name() -> str:
    """Return the name of this process among the workers."""
    return f"{socket.gethostname()}:{os.getpid()}"


class Backend(Protocol):
    """Keeps records, and sees that their jobs run. Calls are thread-safe and may raise `ServiceError`."""

    def add(self, id: str, record: Record, most: int | None = None) -> bool:
        """Store a new job, unless `most` are unfinished. Once this returns true the job will end.

        A job that has this id already stays as it is, and counts as stored.
        """

    def read(self, ids: Sequence[str], names: Sequence[str]) -> list[Record]:
        """Return these fields of each job's record. An unknown job has none."""

    def pages(self) -> Iterator[list[str]]:
        """Yield the jobs' ids some at a time, newest first."""

    def unfinished(self) -> list[str]:
        """Return the ids of the jobs that are queued or running, newest first."""

    def archive(self, id: str) -> bytes | None:
        """Return the zipped model folder of a job that is done."""

    def cancel(self, id: str) -> None:
        """Make an unfinished job `cancelled`, and stop its work."""

    def health(self) -> Health:
        """Count the jobs, name the workers, and say whether jobs move."""

    def ahead(self, id: str) -> int:
        """Count the queued jobs that come before this one."""

    def close(self) -> None:
        """Release connections and processes."""
