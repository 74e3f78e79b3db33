"""Job records in an SQLite file, for a service with no broker. Several servers may share the file."""

from __future__ import annotations

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from synth.base.errors import ServiceError
from workers.jobs.job import JOB_FIELDS, RECORD_FORMAT, TRIES, Record, out_of_tries
from workers.settings import Settings

# The large fields come last, so that reading the others does not pass over them.
_FIELDS = (*JOB_FIELDS, "digest", "since", "spent", "language", "request", "archive")
_SCHEMA = (
    # `expires` is null exactly while a job is unfinished, and `owner` names the server that runs it.
    "CREATE TABLE IF NOT EXISTS jobs (serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE NOT NULL, "
    f"owner TEXT, expires INTEGER, {', '.join(f'{name} BLOB' for name in _FIELDS)})",
    "CREATE INDEX IF NOT EXISTS by_state ON jobs (expires, owner)",
    "CREATE TABLE IF NOT EXISTS counts (name TEXT PRIMARY KEY, total INTEGER NOT NULL)",
    f"PRAGMA user_version = {RECORD_FORMAT}",
)
_PAGE = 100


def _now() -> int:
    return time.time_ns() // 10**6


def _make_private(path: Path) -> None:
    """Let only its owner read the file, and the logs that SQLite keeps beside it with the file's mode."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    # An existing file is not opened: closing it would drop the locks of this process's other connections.
    with suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    for file in path.parent.glob(f"{path.name}*"):
        with suppress(FileNotFoundError):
            file.chmod(0o600)


class JobTable:
    """The records in one file. Every method is one transaction."""

    def __init__(self, path: Path, settings: Settings) -> None:
        self._path, self._keep = path, settings.keep_milliseconds
        self._lock = threading.Lock()
        with self._explained():
            _make_private(path)
            self._database = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        with self._transaction() as database:
            found = database.execute("PRAGMA user_version").fetchone()[0]
            if not 0 <= found <= RECORD_FORMAT:
                raise ServiceError(
                    f"{path} has format {found}, and this release reads up to format {RECORD_FORMAT}"
                )
            for statement in _SCHEMA:
                database.execute(statement)
            present = {column[1] for column in database.execute("PRAGMA table_info(jobs)")}
            for name in _FIELDS:  # an earlier release's file lacks some optional fields
                if name not in present:
                    database.execute(f"ALTER TABLE jobs ADD COLUMN {name} BLOB")
        # With a write-ahead log a change waits for the disk once. Some file systems cannot have one.
        with suppress(sqlite3.OperationalError):
            self._database.execute("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise ServiceError(f"cannot keep jobs in {self._path}: {error}") from error

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained(), self._database as database:
            database.execute(f"BEGIN {kind}")
            yield database

    def _write(self, id: str, fields: Record, owner: str | None = None) -> None:
        values: dict[str, object] = {name: fields[name] for name in _FIELDS if name in fields}
        values["owner"] = owner
        if owner is None or "stage" in fields:
            values |= {"since": owner and b"%d" % _now(), "detail": None}
        if fields.get("status", b"running") not in (b"queued", b"running"):
            values |= {"finished": b"%d" % _now(), "expires": _now() + self._keep, "request": None}
            self._count(f"finished:{fields['status'].decode()}")
        assignments = ", ".join(f"{name} = :{name}" for name in values)
        self._database.execute(f"UPDATE jobs SET {assignments} WHERE id = :id", values | {"id": id})

    def _read(self, id: str, names: Sequence[str]) -> Record:
        query = f"SELECT {', '.join(names)} FROM jobs WHERE id = ? AND (expires IS NULL OR expires > ?)"
        row = self._database.execute(query, (id, _now())).fetchone()
        return {name: x for name, x in zip(names, row, strict=True) if x is not None} if row else {}

    def _count(self, name: str, amount: int = 1) -> None:
        query = "INSERT INTO counts VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET total = total + ?"
        self._database.execute(query, (name, amount, amount))

    def _count_unfinished(self) -> int:
        return self._database.execute("SELECT count(*) FROM jobs WHERE expires IS NULL").fetchone()[0]

    def _is_held(self, id: str, owner: str) -> bool:
        query = "SELECT 1 FROM jobs WHERE id = ? AND owner = ?"
        return self._database.execute(query, (id, owner)).fetchone() is not None

    def create(self, id: str, fields: Record, most: int | None) -> bool:
        """Store a new record, unless `most` jobs are unfinished. A record that has this id already stays."""
        with self._transaction() as database:
            database.execute("DELETE FROM jobs WHERE id = ? AND expires <= ?", (id, _now()))
            if self._read(id, ["status"]):
                return True
            if most is not None and self._count_unfinished() >= most:
                return False
            database.execute("INSERT INTO jobs (id) VALUES (?)", (id,))
            self._write(id, {**fields, "submitted": b"%d" % _now()})
            return True

    def claim(self, owner: str, stage: str) -> tuple[str, Record] | None:
        """Take the job that has waited longest, to begin it at this stage."""
        with self._transaction() as database:
            query = "SELECT id FROM jobs WHERE expires IS NULL AND owner IS NULL ORDER BY serial LIMIT 1"
            for (id,) in database.execute(query).fetchall():
                self._write(id, {"status": b"running", "stage": stage.encode()}, owner)
                return id, self._read(id, _FIELDS)
        return None

    def holds(self, id: str, owner: str) -> bool:
        """Return whether the job is still this owner's, and so has not been cancelled."""
        with self._transaction("DEFERRED"):
            return self._is_held(id, owner)

    def commit(self, id: str, owner: str, fields: Record) -> None:
        """Store the fields if the job is still this owner's. A change of status gives the job up."""
        with self._transaction():
            if not self._is_held(id, owner):
                return
            before = self._read(id, ["stage", "since"])
            if "status" in fields or "stage" in fields:
                stage = before["stage"].decode()
                self._count(f"stage_runs:{stage}")
                self._count(f"stage_milliseconds:{stage}", max(0, _now() - int(before["since"])))
            self._write(id, fields, None if "status" in fields else owner)

    def lose(self, id: str, owner: str, cause: str) -> None:
        """Count a try, and queue the job again if it has another."""
        with self._transaction():
            if self._is_held(id, owner):
                self._count("lost")
                tries = int(self._read(id, ["tries"])["tries"]) + 1
                failure = {"status": b"failed", "error": out_of_tries(cause)}
                self._write(
                    id, {"tries": b"%d" % tries} | ({"status": b"queued"} if tries < TRIES else failure)
                )

    def sweep(self) -> list[tuple[str, str]]:
        """Delete the jobs whose lifetime is over. Returns the id and owner of each one that runs."""
        with self._transaction() as database:
            database.execute("DELETE FROM jobs WHERE expires <= ?", (_now(),))
            return database.execute(
                "SELECT id, owner FROM jobs WHERE expires IS NULL AND owner > ''"
            ).fetchall()

    def cancel(self, id: str) -> None:
        """Make an unfinished job `cancelled`."""
        with self._transaction() as database:
            status = self._read(id, ["status"]).get("status")
            if status == b"queued":
                database.execute("UPDATE jobs SET stage = NULL WHERE id = ?", (id,))
            if status in (b"queued", b"running"):
                self._write(id, {"status": b"cancelled"})

    def census(self) -> tuple[int, tuple[str, ...], dict[str, int]]:
        """Return the number of unfinished jobs, the ids of those that run, and the counts of `Health`."""
        with self._transaction("DEFERRED") as database:
            running = database.execute("SELECT id FROM jobs WHERE expires IS NULL AND owner > ''")
            counts = database.execute("SELECT name, total FROM counts")
            return self._count_unfinished(), tuple(id for (id,) in running), dict(counts)

    def unfinished(self) -> list[str]:
        """Return the ids of the jobs that are queued or running, newest first."""
        with self._transaction("DEFERRED") as database:
            rows = database.execute("SELECT id FROM jobs WHERE expires IS NULL ORDER BY serial DESC")
            return [id for (id,) in rows]

    def ahead(self, id: str) -> int:
        """Count the queued jobs that come before this one."""
        query = (
            "SELECT count(*) FROM jobs WHERE expires IS NULL AND owner IS NULL "
            "AND serial < (SELECT serial FROM jobs WHERE id = ?)"
        )
        with self._transaction("DEFERRED") as database:
            return database.execute(query, (id,)).fetchone()[0]

    def read(self, ids: Sequence[str], names: Sequence[str]) -> list[Record]:
        """Return these fields of each job's record. An unknown job has none."""
        with self._transaction("DEFERRED"):
            return [self._read(id, names) for id in ids]

    def archive(self, id: str) -> bytes | None:
        """Return a finished job's archive."""
        return self.read([id], ["archive"])[0].get("archive")

    def pages(self) -> Iterator[list[str]]:
        """Yield the jobs' ids some at a time, newest first."""
        before = 2**63 - 1
        query = "SELECT serial, id FROM jobs WHERE serial < ? ORDER BY serial DESC LIMIT ?"
        while True:
            with self._transaction("DEFERRED") as database:
                page = database.execute(query, (before, _PAGE)).fetchall()
            if not page:
                return
            yield [id for _, id in page]
            before = page[-1][0]
