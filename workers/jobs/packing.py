"""The compressed forms in which documents and files are stored and sent."""

from __future__ import annotations

import io
import json
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from synth.base.errors import ServiceError

# Weights are nearly all zeros, so the fastest level already shrinks them a hundredfold.
_LEVEL = 1


def compress(content: bytes) -> bytes:
    """Return bytes, compressed."""
    return zlib.compress(content, _LEVEL)


def decompress(content: bytes) -> bytes:
    """Read what `compress` wrote, checking it against its checksum."""
    try:
        return zlib.decompress(content)
    except zlib.error as error:
        raise ServiceError(f"the job's stored data is damaged ({error}); submit it again") from error


def pack(document: Any) -> bytes:
    """Return a JSON document, compressed."""
    return compress(json.dumps(document, separators=(",", ":")).encode())


def unpack(content: bytes) -> Any:
    """Read what `pack` wrote.

    >>> unpack(pack({"states": 3}))
    {'states': 3}
    """
    return json.loads(decompress(content))


def zip_files(files: Mapping[str, bytes]) -> bytes:
    """Return a zip archive of these files. Equal files give equal bytes."""
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(_entry(name), content, compresslevel=_LEVEL)
    return stream.getvalue()


def unzip_files(content: bytes) -> dict[str, bytes]:
    """Read what `zip_files` wrote, checking every file against its checksum."""
    with _opened(content) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def replace_in_zip(content: bytes, files: Mapping[str, bytes]) -> bytes:
    """Return an archive with some of its files replaced. The others pass through memory a piece at a time.

    >>> unzip_files(replace_in_zip(zip_files({"a": b"1", "b": b"2"}), {"b": b"3"}))
    {'a': b'1', 'b': b'3'}
    """
    stream = io.BytesIO()
    with _opened(content) as old, zipfile.ZipFile(stream, "w") as new:
        for entry in old.infolist():
            name = entry.filename
            source = io.BytesIO(files[name]) if name in files else old.open(entry)
            with source, new.open(_entry(name, entry.file_size), "w") as target:
                shutil.copyfileobj(source, target)
    return stream.getvalue()


def _entry(name: str, size: int = 0) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)
    entry.external_attr, entry.compress_type, entry.file_size = 0o100644 << 16, zipfile.ZIP_DEFLATED, size
    return entry


@contextmanager
def _opened(content: bytes) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError) as error:
        raise ServiceError(f"the job's stored result is damaged ({error}); submit it again") from error
