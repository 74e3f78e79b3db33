"""The user's own entries: a JSON file each, in `SYNTH_HOME/catalog`."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from synth.base.errors import InputError
from synth.catalog.entry import CLASSES, Entry
from synth.system.atomic import write_file
from synth.system.home import synth_home

if TYPE_CHECKING:
    from synth.language.dfa import Dfa

_FORMAT_VERSION = 1
_FIELDS = {"name": str, "key": str, "description": str, "source": str, "alphabet": str, "states": int}
_HEAD_BYTES = 256  # a file's key lies within these, so that a large entry costs a search no more


def is_name(name: str) -> bool:
    """Return whether `name` is safe as a file name on every system and as an argument in every shell."""
    return re.fullmatch(r"\w[\w.+-]{0,59}", name) is not None


def own_path(name: str) -> Path | None:
    """Return the file of the user's entry of this name, in any case, if there is one."""
    return _path(name) if is_name(name) and os.path.lexists(_path(name)) else None


def own_paths() -> list[Path]:
    """Return the files of all the user's entries, damaged ones included."""
    try:
        return sorted(path for path in (synth_home() / "catalog").glob("*.json") if is_name(path.stem))
    except OSError:
        return []


def read_own(path: Path) -> Entry:
    """Read one entry. Raises `InputError` if it is damaged."""
    from synth.language.dfa import Dfa
    from synth.text.decoding import decode

    try:
        document = json.loads(decode(path.read_bytes(), path.name))
        _check_fields(document, path)
        dfa = Dfa.from_json(document["dfa"])
        if (dfa.key, dfa.states) != (document["key"], document["states"]):
            raise ValueError("its automaton has changed since it was added")
    except (OSError, ValueError, KeyError, TypeError, OverflowError, RecursionError, InputError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"cannot read the catalog entry {path}: {cause}; `synth catalog remove {path.stem}` deletes it"
        ) from error
    return Entry(**{key: document[key] for key in _FIELDS}, classes=document["classes"], build=lambda: dfa)


def own_matches(dfa: Dfa) -> list[str]:
    """Return the names of the user's entries that equal `dfa`."""
    names = []
    for path in own_paths():
        with contextlib.suppress(OSError, InputError), open(path, "rb") as stream:
            if dfa.key.encode() in stream.read(_HEAD_BYTES) and (entry := read_own(path)).key == dfa.key:
                names.append(entry.name)
    return names


def write_own(entry: Entry, replace: bool) -> None:
    """Keep an entry. Of two that race for a name without `replace`, one gets `InputError`."""
    document: dict[str, Any] = {"format_version": _FORMAT_VERSION, "key": entry.key}
    document |= {key: getattr(entry, key) for key in (*_FIELDS, "classes")} | {"dfa": entry.build().to_json()}
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in document.items())
    content, path = ("{\n" + ",\n".join(lines) + "\n}\n").encode(), _path(entry.name)
    if replace:
        write_file(path, content)
        return
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    write_file(draft, content)
    try:
        os.link(draft, path)  # unlike a rename, this fails if the name is taken
    except OSError as error:
        require_unused(entry.name)
        if not isinstance(error, FileExistsError):  # a file system without hard links
            write_file(path, content)
    finally:
        draft.unlink()


def require_unused(name: str) -> None:
    """Raise `InputError` if the user has an entry of this name."""
    if own_path(name):
        raise InputError(f"the catalog already has your entry {name}; --replace overwrites it")


def _path(name: str) -> Path:
    return synth_home() / "catalog" / f"{name.lower()}.json"


def _check_fields(document: Any, path: Path) -> None:
    if document["format_version"] != _FORMAT_VERSION:
        raise ValueError(f"it has format {document['format_version']!r}, and this version reads format 1")
    for key, kind in _FIELDS.items():
        if not isinstance(document[key], kind):
            raise ValueError(f"its {key} has the wrong type")
    if not all(isinstance(document["classes"][name], bool) for name in CLASSES):
        raise ValueError("its classes are not true or false")
    if _path(document["name"]).name != path.name:
        raise ValueError(f"it holds the entry {document['name']}")
