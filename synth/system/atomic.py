"""Writes that leave either the old content or the new, never a part."""

from __future__ import annotations

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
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


@contextmanager
def locked(folder: str | os.PathLike[str], *, shared: bool = False) -> Iterator[None]:
    """Keep other writers out of a folder. Readers take the lock `shared`, and so never see half a write."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def write_folder(
    path: str | os.PathLike[str],
    files: Mapping[str, bytes],
    vet: Callable[[], Iterable[str]] = lambda: (),
) -> None:
    """Write files into a folder. A new folder appears whole; an old one keeps its other files.

    Writers to one folder take turns. `vet` is called in this writer's turn, before an old folder changes. It
    raises an error to leave the folder alone, or returns the names of files to delete. The last of `files`
    vouches for the others, so its old content goes first and its new content comes last.
    """
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not target.is_dir():
            raise InputError(f"cannot write the folder {path}: a file has that name")
        target.parent.mkdir(parents=True, exist_ok=True)
        is_new = not target.is_dir()
        draft = _beside(target if is_new else target / "draft")
        draft.mkdir()
        try:
            for name, content in files.items():
                (draft / name).write_bytes(content)
            if is_new and _renamed(draft, target):
                return
            with locked(target):
                for name in (*list(files)[-1:], *vet()):
                    (target / name).unlink(missing_ok=True)
                for name in files:
                    os.replace(draft / name, target / name)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        raise write_error(path, error) from error


def _renamed(draft: Path, target: Path) -> bool:
    """Give a folder its name, and return False if another writer has just taken that name."""
    try:
        os.rename(draft, target)
    except OSError:
        if target.is_dir():
            return False
        raise
    return True
