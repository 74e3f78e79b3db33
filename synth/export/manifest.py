"""`export.json`, the digests of what an export wrote, by which a later one knows what it may replace."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path

from synth.base.errors import InputError
from synth.base.version import __version__
from synth.driver.folder import digests_of
from synth.system.atomic import write_folder

FORMAT_VERSION = 1
MANIFEST = "export.json"


def write_export(folder: Path, files: Mapping[str, bytes], *, force: bool = False) -> None:
    """Write the files and their manifest, replacing only what an earlier export wrote.

    If such a file has changed since, it takes `force`. Files that the earlier export wrote and this one lacks
    are removed under the same rule.
    """
    digests = digests_of(files)
    manifest = {
        "format_version": FORMAT_VERSION,
        "written_by": f"nope-synth {__version__}",
        "sha256": digests,
    }

    def vet() -> list[str]:
        earlier = _earlier_digests(folder)
        for name in sorted({*digests, *earlier}.intersection(os.listdir(folder))):
            # A file that already has the new content is safe too, so an interrupted export can be repeated.
            if _digest(folder / name) not in (digests.get(name), earlier.get(name)):
                if name not in earlier or not (folder / name).is_file():
                    raise _foreign(folder, name)
                if not force:
                    raise InputError(
                        f"{folder} holds a {name} that has changed since it was exported, and would be lost;"
                        " choose another folder, or give --force"
                    )
        return [name for name in os.listdir(folder) if name in earlier and name not in files]

    write_folder(folder, {**files, MANIFEST: json.dumps(manifest, indent=1).encode() + b"\n"}, vet)


def _earlier_digests(folder: Path) -> dict[str, str]:
    if not os.path.lexists(folder / MANIFEST):
        return {}
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] == FORMAT_VERSION and manifest["written_by"].startswith("nope-synth"):
            return {name: digest for name, digest in manifest["sha256"].items() if digest}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise _foreign(folder, MANIFEST)


def _digest(path: Path) -> str:
    """Return the empty string, which no manifest lists, for what is not a file."""
    if not path.is_file():
        return ""
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _foreign(folder: Path, name: str) -> InputError:
    return InputError(f"{folder} holds a {name} that no export wrote; choose another folder")
