"""The output folder: `results.jsonl`, which grows a line at a time, and the lock that guards it."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from synth.base.errors import InputError
from synth.batch.folders import SUPERSEDED
from synth.batch.ids import RESULTS
from synth.system.atomic import write_error, write_file

Line = dict[str, Any]
FORMAT_VERSION = 2  # a line of format 1 has no `files`
_OPENING = b'{"id":'


class Journal:
    """An output folder that this process alone writes to. Get one from `open_journal`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / RESULTS

    def read(self) -> list[Line]:
        """Return the lines of earlier runs, leaving out any that is torn or damaged."""
        content = self.path.read_bytes() if self.path.exists() else b""
        lines = [line for text in content.splitlines() if (line := _parse(text))]
        only_torn = b"\n" not in content and _OPENING.startswith(content[: len(_OPENING)])
        if not lines and content.strip() and not only_torn:
            raise InputError(f"{self.path} was not written by this version of batch; choose another folder")
        return lines

    def rewrite(self, lines: Iterable[Line]) -> None:
        """Make these the only lines, in one step."""
        content = _encode(lines)
        if not self.path.exists() or self.path.read_bytes() != content:
            write_file(self.path, content)

    def append(self, line: Line) -> None:
        """Add a line. A kill can tear only this one, and the next run drops it."""
        with open(self.path, "ab") as stream:
            stream.write(_encode([line]))

    def set_aside_lines(self, lines: list[Line]) -> None:
        """Append lines that no longer answer the batch to the file of the same name under `SUPERSEDED`."""
        if lines:
            (self.folder / SUPERSEDED).mkdir(exist_ok=True)
            with open(self.folder / SUPERSEDED / RESULTS, "ab") as stream:
                stream.write(_encode(lines))

    def folds_case(self) -> bool:
        """Return whether the file system takes names that differ in case alone for the same."""
        probe = self.folder / ".synth-case.tmp"
        probe.touch()
        try:
            return probe.with_name(probe.name.upper()).exists()
        finally:
            probe.unlink()


@contextlib.contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Create and lock the folder. The system drops the lock when this process dies, however it dies."""
    try:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"cannot write the folder {folder}: a file has that name")
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
        try:
            _lock(handle, folder)
            yield Journal(folder)
        finally:
            os.close(handle)
    except OSError as error:
        raise write_error(error.filename or folder, error) from error


def _lock(handle: int, folder: Path) -> None:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError(
            f"another batch is writing to {folder}; wait for it, or choose another folder"
        ) from None
    except OSError:
        pass  # some network file systems have no locks, and a batch there is better than none


def _encode(lines: Iterable[Line]) -> bytes:
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def _parse(text: bytes) -> Line | None:
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        line = json.loads(text)
        answered = isinstance(line["report"]["classes"], dict) if "report" in line else "error" in line
        named = all(isinstance(line[key], str) for key in ("status", "fingerprint")) and "id" in line
        if line["format_version"] in (1, FORMAT_VERSION) and answered and named:
            return line
    return None
