"""Writes that leave either the old content or the new, never a part."""

from __future__ import annotations

import errno
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from synth.base.errors import InputError, StorageError

_FAULTS_OF_THE_DEVICE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


def _beside(path: Path) -> Path:
    return path.with_name(f".synth-{os.urandom(8).hex()}.tmp")


def write_error(path: str | os.PathLike[str], error: OSError) -> InputError:
    """Return the error for a write that failed: `StorageError` if the device is at fault."""
    kind = StorageError if error.errno in _FAULTS_OF_THE_DEVICE else InputError
    return kind(f"cannot write {path}: {error.strerror or error}")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` when the block ends without an error."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_file():
            # A pipe or a device, such as /dev/null, must be written to and not replaced.
            with open(target, "wb") as stream:
                yield stream
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = _beside(target)
        try:
            with open(draft, "wb") as stream:
                yield stream
            os.replace(draft, target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise write_error(path, error) from error


def refuse_replacing(output: str | os.PathLike[str], *inputs: str | os.PathLike[str] | None) -> None:
    """Raise `InputError` if writing `output` would replace one of a command's inputs, under any name."""
    for source in inputs:
        if source and os.path.isfile(source) and os.path.isfile(output) and os.path.samefile(source, output):
            raise InputError(f"{output} is this command's input, and would be lost; choose another file")


def write_file(path: str | os.PathLike[str], content: bytes) -> None:
    """Write one file atomically, creating its folder."""
    with replacing(path) as stream:
        stream.write(content)


def write_folder(path: str | os.PathLike[str], files: Mapping[str, bytes]) -> None:
    """Write files into a folder. A new folder appears whole; an old one keeps its other files.

    In an old folder every file is written out before the first takes its place.
    """
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_dir():
            raise InputError(f"cannot write the folder {path}: a file has that name")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = _beside(target / "draft" if target.is_dir() else target)
        draft.mkdir()
        try:
            for name, content in files.items():
                (draft / name).write_bytes(content)
            if target.is_dir():
                for name in files:
                    os.replace(draft / name, target / name)
            else:
                os.rename(draft, target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise write_error(path, error) from error
