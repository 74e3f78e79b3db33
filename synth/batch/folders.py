"""The model folders of a batch: whether one is as the batch wrote it, and how one is moved out of the way."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from synth.base.errors import InputError
from synth.driver.folder import FILES, digests_of, require_free
from synth.driver.result import Compiled
from synth.system.atomic import locked

SUPERSEDED = ".superseded"  # no id starts with a dot
_DRAFTS = ".synth-*.tmp"


def is_as_written(folder: Path, digests: Mapping[str, str]) -> bool:
    """Return whether a folder's model files have exactly the names and SHA-256 sums in `digests`."""
    try:
        files = {name: (folder / name).read_bytes() for name in FILES if (folder / name).is_file()}
    except OSError:
        return False
    return digests_of(files) == digests


def is_edited(folder: Path) -> bool:
    """Return whether the folder holds a working model that someone has changed, and not a damaged one."""
    try:
        Compiled.load(folder)
    except InputError:
        return False
    return not _is_free(folder, force=False)


def needs_force(folder: Path) -> bool:
    """Return whether the folder holds a changed model, which only `--force` may replace."""
    return not folder.is_symlink() and _is_free(folder, force=True) and not _is_free(folder, force=False)


def set_aside(folder: Path) -> str | None:
    """Move a folder's model to a new folder under `SUPERSEDED`, and return a note that says where.

    None means that there is no model of ours. Other files stay, and nothing that lies aside is replaced.
    """
    names = [name for name in FILES if os.path.lexists(folder / name)]
    if not names or folder.is_symlink() or not _is_free(folder, force=True):
        return None
    shelves = (Path(SUPERSEDED, f".{turn}" if turn > 1 else "", folder.name) for turn in count(1))
    aside = next(shelf for shelf in shelves if not os.path.lexists(folder.parent / shelf))
    (folder.parent / aside).mkdir(parents=True)
    with locked(folder):
        for name in names:
            os.replace(folder / name, folder.parent / aside / name)
    with contextlib.suppress(OSError):  # the user keeps files of their own there
        folder.rmdir()
    return f"an earlier model of this id was moved to {aside.parent}/"


def drop_drafts(folder: Path) -> None:
    """Delete what a killed run left half written in a folder."""
    with contextlib.suppress(OSError):
        for draft in [] if folder.is_symlink() else folder.glob(_DRAFTS):
            if draft.is_dir():
                shutil.rmtree(draft)
            else:
                draft.unlink()


def _is_free(folder: Path, force: bool) -> bool:
    try:
        require_free(folder, force=force)
    except InputError:
        return False
    return True
