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
from synth.driver.titles import shortened
from workers.jobs.packing import pack, unpack

# Format 2 adds `period`, `scratchpad`, `classify_only` and the certificate, and requires a proof by default.
RECORD_FORMAT = 2
TRIES = 3
STAGES = ("analyse", "decompose", "synthesise", "check")  # those of `synth.driver.pipeline`

Status = Literal["queued", "running", "done", "inexpressible", "invalid", "too_large", "failed", "cancelled"]
STATUSES: tuple[str, ...] = get_args(Status)
UNFINISHED_STATUSES = ("queued", "running")
FINAL_STATUSES = tuple(status for status in STATUSES if status not in UNFINISHED_STATUSES)

# Fields by name. Redis keeps a record as a hash, and the local queue as a row.
Record = Mapping[str, bytes]
Fields = dict[str, bytes]  # what a step adds to a record
# The fields from which a `Job` is read: for a list, and in full. `proof` is empty if the job only classified.
LISTED_FIELDS = (
    *("format", "status", "stage", "tries", "submitted", "finished"),
    *("label", "title", "asked", "detail", "error", "proof"),
)
JOB_FIELDS = (*LISTED_FIELDS, "notes", "report", "further")
# The keys of a request that show in a job's title, and so are left out of its `variant`.
_IN_TITLE = ("regex", "name", "file_name", "complement", "reverse", "up_to", "scratchpad")


class UnknownJobError(InputError):
    """No job has this id."""

    status = "unknown"  # `--json` prints this, and `invalid` would describe a job

    def __init__(self, id: str) -> None:
        super().__init__(f"there is no job {id[:80]!r}: the id is wrong, or the job's lifetime is over")


class NoModelError(ServiceError):
    """The job is not finished, failed, was cancelled or only classified. `status` is the job's."""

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
    proof: str | None = None  # `proved` or `unknown` if the job has a model, and otherwise None
    report: dict[str, Any] | None = None

    @property
    def final(self) -> bool:
        """Whether the status can no longer change."""
        return self.status in FINAL_STATUSES

    @property
    def variant(self) -> str | None:
        """The options that differ from their defaults, such as `float16, period 2`, or None if none do."""
        chosen = {key: value for key, value in (self.request or {}).items() if key not in _IN_TITLE}
        return ", ".join(shortened(_option(*pair), 40) for pair in chosen.items()) or None

    def require_model(self) -> None:
        """Raise as `require_done` does, and also for a job that only classified its language."""
        self.require_done()
        if self.proof is None:
            raise NoModelError(f"job {self.id} only classified its language, and has no model", self.status)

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
            "variant": self.variant,
            "request": self.request,
            "detail": self.detail,
            "waiting": self.waiting and asdict(self.waiting),
            "error": self.error,
            "notes": list(self.notes) or None,
            "proof": self.proof,
            "report": self.report,
        }
        return always | {key: value for key, value in sometimes.items() if value is not None}

    @classmethod
    def from_record(cls, id: str, record: Record) -> Job:
        """Read a stored record."""
        is_old = record_format(record) == 1
        status = record["status"].decode()
        names = ("label", "title", "asked", "detail", "error", "report")
        packed = {name: unpack(record[name]) for name in names if name in record}
        if "further" in record and "report" in packed:
            packed["report"] |= unpack(record["further"])
        asked = packed.pop("asked", None)
        if is_old and asked is not None and not asked.pop("require_proof", False):
            asked["require_proof"] = False  # the default in format 1, which its records leave unsaid
        return cls(
            id=id,
            status=cast(Status, status),
            stage=None if status in ("queued", "done") or "stage" not in record else record["stage"].decode(),
            tries=int(record["tries"]),
            submitted=_moment(record["submitted"]),
            finished=_moment(record["finished"]) if "finished" in record else None,
            notes=tuple(unpack(record["notes"])) if "notes" in record else (),
            request=asked,
            proof=record.get("proof", b"").decode()
            or packed.get("report", {}).get("proof", {}).get("status"),
            detail=packed.pop("detail", None) or None,
            **packed,
        )


def _moment(milliseconds: bytes) -> datetime:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC)


def _option(key: str, value: Any) -> str:
    """Return a key of a request and its value in a word or two.

    >>> [_option(*pair) for pair in [("layer_norm", True), ("require_proof", False), ("period", 2)]]
    ['layer-norm', 'no-require-proof', 'period 2']
    """
    name = key.replace("_", "-")
    if isinstance(value, bool):
        return name if value else f"no-{name}"
    text = " ".join(value) if isinstance(value, list) else str(value)
    return text if key in ("dtype", "attention", "syntax") else f"{name} {text}"


def record_format(record: Record) -> int:
    """Return a record's format. Raises `ServiceError` for one that a later release wrote."""
    found = record.get("format", b"none").decode(errors="replace")
    if found not in map(str, range(1, RECORD_FORMAT + 1)):
        raise ServiceError(
            f"the job's record has format {found} and this release reads up to format {RECORD_FORMAT}; "
            "run one release on all clients and workers"
        )
    return int(found)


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
