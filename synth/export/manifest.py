"""`export.json`, the digests of what an export wrote, by which a later one knows what it may replace."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from synth.base.errors import InputError
from synth.base.version import __version__
from synth.system.atomic import write_error, write_folder

FORMAT_VERSION = 1
MANIFEST = "export.json"


def write_export(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write the files and their manifest, replacing only what an export wrote and nobody has changed.

    Files that an earlier export wrote and this one lacks are removed, unless they have changed.
    """
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": f"nope-synth {__version__}",
        "sha256": digests,
    }
    try:
        earlier = _earlier_digests(folder)
        for name, digest in digests.items():
            # A file that already has the new content is safe too, so an interrupted export can be repeated.
            if os.path.lexists(folder / name) and _digest(folder / name) not in (digest, earlier.get(name)):
                raise _taken(folder, name)
        left_over = set(earlier).difference(files).intersection(os.listdir(folder)) if earlier else ()
        stale = [name for name in left_over if _digest(folder / name) == earlier[name]]
        write_folder(folder, {**files, MANIFEST: json.dumps(manifest, indent=1).encode() + b"\n"})
        for name in stale:
            (folder / name).unlink()
    except OSError as error:
        raise write_error(error.filename or folder, error) from error


def _earlier_digests(folder: Path) -> dict[str, str]:
    if not os.path.lexists(folder / MANIFEST):
        return {}
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] == FORMAT_VERSION and manifest["written_by"].startswith("nope-synth"):
            return {name: digest for name, digest in manifest["sha256"].items() if digest}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise _taken(folder, MANIFEST)


def _digest(path: Path) -> str:
    """Return the empty string, which no manifest lists, for what is not a file."""
    if not path.is_file():
        return ""
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _taken(folder: Path, name: str) -> InputError:
    return InputError(
        f"{folder} holds a {name} that no export wrote, or that has changed since; choose another folder"
    )
