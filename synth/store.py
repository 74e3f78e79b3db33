"""Results kept in `SYNTH_HOME`, so that a language is compiled once however it is spelt.

An entry is one file: a line with the SHA-256 of the rest, a line of JSON, and the model folder's files,
joined and compressed. It is replaced whole, so writers need no lock and readers never see a part.
Its time of modification is that of its last use.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synth.base.errors import InputError
from synth.system.atomic import write_file
from synth.system.home import synth_home

_FORMAT_VERSION = 1
_SUFFIX = ".result"
_TALLY_LINES = 1000
_TRIMMED_SHARE = 0.9  # of the limit, so that a full store is not measured again at the next write
_DAMAGE = (OSError, ValueError, KeyError, TypeError, zlib.error, InputError)


@dataclass(frozen=True)
class StoredResult:
    """An entry of the store. `summary` names its language and model, and is None if it is damaged."""

    key: str
    bytes: int
    summary: dict[str, Any] | None

    def to_json(self) -> dict[str, Any]:
        """Return the entry as `store list --json` prints it."""
        return {"key": self.key, "bytes": self.bytes, "damaged": self.summary is None} | (self.summary or {})


def store_folder() -> Path:
    """Return the folder of the stored results, which may not exist yet."""
    return synth_home() / "store"


def store_limit() -> int:
    """Return the most bytes that the stored results may take together: `SYNTH_STORE_BYTES`, or 1 GiB."""
    text = os.environ.get("SYNTH_STORE_BYTES") or str(2**30)
    if not re.fullmatch("[0-9]{1,30}", text):
        raise InputError(f"SYNTH_STORE_BYTES must be a whole number from 0 up, not {text!r}")
    return int(text)


def stored_results() -> list[StoredResult]:
    """Return every entry, least recently used first, each checked against its checksum."""
    found = []
    for path, size in _entries():
        try:
            summary = _open(path)[0]["summary"]
        except FileNotFoundError:
            continue  # dropped meanwhile
        except _DAMAGE:
            summary = None
        found.append(StoredResult(path.stem, size, summary))
    return found


def clear_store() -> int:
    """Delete every stored result, and return how many there were. The user's catalog stays."""
    entries = _files("*" + _SUFFIX)
    for path in entries + _files(".synth-*.tmp"):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot delete {path}: {error.strerror}") from error
    return len(entries)


def _files(pattern: str) -> list[Path]:
    try:
        return sorted(store_folder().glob(pattern))
    except OSError as error:
        raise InputError(f"cannot read {store_folder()}: {error.strerror}") from error


def fetch(key: str) -> dict[str, bytes] | None:
    """Return the files that are stored under a key, and mark the entry as used."""
    path = store_folder() / (key + _SUFFIX)
    try:
        header, packed = _open(path)
        files = _unpack(header["sizes"], packed)
    except _DAMAGE:
        return None
    with contextlib.suppress(OSError):
        os.utime(path)
    return files


def keep(key: str, files: Mapping[str, bytes], summary: dict[str, Any], most: int) -> None:
    """Store a result, and drop the least recently used ones if the store then has more than `most` bytes.

    Measuring a large store at every write would be slow, so writers append their sizes to a tally. The
    store is measured only when the tally is past the limit, long or missing.
    """
    entry = _pack(key, files, summary)
    if len(entry) <= most:
        write_file(store_folder() / (key + _SUFFIX), entry)
    try:
        with open(os.open(_tally(), os.O_RDWR | os.O_APPEND), "r+b", buffering=0) as tally:
            tally.write(b"%d\n" % (len(entry) if len(entry) <= most else 0))
            tally.seek(0)
            sizes = [int(line) for line in tally.read().split()]
        if sum(sizes) <= most and len(sizes) <= _TALLY_LINES:
            return
    except (OSError, ValueError):
        pass
    write_file(_tally(), b"%d\n" % _trim(most))


def _trim(most: int) -> int:
    """Bring the store within `most` bytes, with room for further results. Returns the bytes that remain."""
    entries = _entries()
    total = sum(size for _, size in entries)
    if total > most:
        for path, size in entries:
            if total <= most * _TRIMMED_SHARE or (total <= most and path == entries[-1][0]):
                break
            with contextlib.suppress(OSError):
                path.unlink(missing_ok=True)
                total -= size
    return total


def _tally() -> Path:
    return synth_home() / "store.tally"


def _entries() -> list[tuple[Path, int]]:
    """Return each entry's path and size, least recently used first."""
    found = []
    for path in _files("*" + _SUFFIX):
        with contextlib.suppress(OSError):  # dropped meanwhile
            status = path.stat()
            found.append((status.st_mtime_ns, path, status.st_size))
    return [(path, size) for _, path, size in sorted(found)]


def _pack(key: str, files: Mapping[str, bytes], summary: dict[str, Any]) -> bytes:
    header = {
        "format_version": _FORMAT_VERSION,
        "key": key,
        "summary": summary,
        "sizes": {name: len(content) for name, content in files.items()},
    }
    body = json.dumps(header).encode() + b"\n" + zlib.compress(b"".join(files.values()), 1)
    return hashlib.sha256(body).hexdigest().encode() + b"\n" + body


def _open(path: Path) -> tuple[dict[str, Any], bytes]:
    checksum, body = path.read_bytes().split(b"\n", 1)
    if hashlib.sha256(body).hexdigest().encode() != checksum:
        raise ValueError("the checksum differs")
    line, packed = body.split(b"\n", 1)
    header = json.loads(line)
    if (header["format_version"], header["key"]) != (_FORMAT_VERSION, path.stem):
        raise ValueError("the entry has another format, or lies under another's name")
    return header, packed


def _unpack(sizes: dict[str, int], packed: bytes) -> dict[str, bytes]:
    joined, files, at = zlib.decompress(packed), {}, 0
    for name, size in sizes.items():
        files[name], at = joined[at : at + size], at + size
    return files
