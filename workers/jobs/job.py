"""A job as its submitter sees it, and the record that stores it."""

from __future__ import annotations

import hashlib
import re
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any, Literal, cast, get_args

from synth.base.errors import InexpressibleError, InputError, LimitError, ServiceError, SynthError
from workers.jobs.packing import pack, unpack

RECORD_FORMAT = 1
TRIES = 3

Status = Literal["queued", "running", "done", "inexpressible", "invalid", "too_large", "failed", "cancelled"]
STATUSES: tuple[str, ...] = get_args(Status)
FINAL_STATUSES = tuple(status for status in STATUSES if status not in ("queued", "running"))

# Fields by name. Redis keeps a record as a hash, and the local queue as a row.
Record = Mapping[str, bytes]
Fields = dict[str, bytes]  # what a step adds to a record
SUMMARY_FIELDS = (
    *("format", "status", "stage", "tries", "submitted", "finished"),
    *("label", "title", "asked", "detail", "error"),
)
DETAIL_FIELDS = (*SUMMARY_FIELDS, "notes", "report")


class UnknownJobError(InputError):
    """No job has this id."""

    status = "unknown"  # `--json` prints this, and `invalid` would describe a job

    def __init__(self, id: str) -> None:
        super().__init__(f"there is no job {id[:80]!r}: the id is wrong, or the job's lifetime is over")


class NoModelError(ServiceError):
    """The job is not finished, failed or was cancelled. `status` is the job's."""

    def __init__(self, message: str, status: str) -> None:
        super().__init__(message)
        self.status = status  # type: ignore[misc]


class QueueFullError(ServiceError):
    """The queue holds as many unfinished jobs as it may."""

    def __init__(self, most: int) -> None:
        super().__init__(
            f"the queue is at its limit of {most:,} unfinished jobs (--max-queue); try again later"
        )


@dataclass(frozen=True)
class Waiting:
    """What a queued job waits for."""

    workers: int
    running: tuple[str, ...]  # the ids of the jobs that the workers are busy with
    ahead: int  # the queued jobs that come first


@dataclass(frozen=True, kw_only=True)
class Job:
    """A job's state at one moment."""

    id: str
    status: Status
    stage: str | None  # the stage that runs or is next, or in which the job stopped short of a model
    tries: int  # how often its process was lost
    submitted: datetime
    finished: datetime | None = None
    label: str | None = None  # the id of its line in a batch
    title: str | None = None  # its pattern, or the name of its file or catalog entry
    request: dict[str, Any] | None = None  # the keys of `POST /jobs` that are not at their defaults
    detail: str | None = None  # how far the stage is, while it runs
    waiting: Waiting | None = None
    error: str | None = None
    notes: tuple[str, ...] = ()
    report: dict[str, Any] | None = None

    @property
    def final(self) -> bool:
        """Whether the status can no longer change."""
        return self.status in FINAL_STATUSES

    def require_done(self) -> None:
        """Raise the error that belongs to the status, unless it is `done`."""
        if self.status == "inexpressible":
            raise InexpressibleError(self.error or "", self.report or {})
        if self.status in ("invalid", "too_large"):
            raise (InputError if self.status == "invalid" else LimitError)(self.error)
        problems = {
            "queued": "is not finished: it waits for a worker",
            "running": f"is not finished: it is at the stage {self.stage}",
            "failed": f"failed: {self.error}",
            "cancelled": "was cancelled",
        }
        if self.status != "done":
            raise NoModelError(f"job {self.id} {problems[self.status]}", self.status)

    def to_json(self) -> dict[str, Any]:
        """Return the document of `status --json`. It leaves out what the job does not have yet."""
        always = {"id": self.id, "status": self.status, "stage": self.stage, "tries": self.tries}
        sometimes = {
            "submitted": self.submitted.isoformat(timespec="milliseconds"),
            "finished": self.finished and self.finished.isoformat(timespec="milliseconds"),
            "label": self.label,
            "title": self.title,
            "request": self.request,
            "detail": self.detail,
            "waiting": self.waiting and asdict(self.waiting),
            "error": self.error,
            "notes": list(self.notes) or None,
            "report": self.report,
        }
        return always | {key: value for key, value in sometimes.items() if value is not None}

    @classmethod
    def from_record(cls, id: str, record: Record) -> Job:
        """Read a stored record."""
        require_format(record)
        status = record["status"].decode()
        names = ("label", "title", "asked", "detail", "error", "report")
        packed = {name: unpack(record[name]) for name in names if name in record}
        return cls(
            id=id,
            status=cast(Status, status),
            stage=None if status in ("queued", "done") or "stage" not in record else record["stage"].decode(),
            tries=int(record["tries"]),
            submitted=_moment(record["submitted"]),
            finished=_moment(record["finished"]) if "finished" in record else None,
            notes=tuple(unpack(record["notes"])) if "notes" in record else (),
            request=packed.pop("asked", None),
            detail=packed.pop("detail", None) or None,
            **packed,
        )


def _moment(milliseconds: bytes) -> datetime:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC)


def require_format(record: Record) -> None:
    """Raise `ServiceError` for a record that another release wrote in a format of its own."""
    found = record.get("format", b"none").decode(errors="replace")
    if found != str(RECORD_FORMAT):
        raise ServiceError(
            f"the job's record has format {found} and this release reads format {RECORD_FORMAT}; "
            "run one release on all clients and workers"
        )


def new_id() -> str:
    """Return an id that cannot be guessed."""
    return secrets.token_hex(12)


def keyed_id(idempotency_key: str) -> str:
    """Return the id of the one job that is submitted with this key, however often."""
    return hashlib.sha256(b"job " + idempotency_key.encode(errors="surrogatepass")).hexdigest()[:24]


def require_id(id: str) -> str:
    """Return `id` if a job could have it."""
    if not re.fullmatch("[0-9a-f]{24}", id):
        raise UnknownJobError(id)
    return id


def ending(error: SynthError) -> Fields:
    """Return the fields that end a job with this error."""
    fields = {"status": error.status.encode(), "error": pack(str(error))}
    return fields | {"report": pack(error.report)} if isinstance(error, InexpressibleError) else fields


def out_of_tries(cause: str) -> bytes:
    """Return the `error` field of a job that has lost its process for the last time."""
    return pack(f"gave up after {TRIES} tries: {cause}")
