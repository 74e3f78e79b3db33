"""The files of a model folder, and the rule by which a new model may replace an old one."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from synth.base.errors import InputError, SynthError
from synth.base.limits import Limits
from synth.cascade.form import Cascade
from synth.model.folder import CONFIG, WEIGHTS, model_files, model_from_files
from synth.system.atomic import locked, write_error, write_folder

LANGUAGE, CASCADE, CERTIFICATE, REPORT = "language.json", "cascade.json", "certificate.json", "report.json"
FILES = (CONFIG, WEIGHTS, LANGUAGE, CASCADE, CERTIFICATE, REPORT)


def digests_of(files: Mapping[str, bytes]) -> dict[str, str]:
    """Return the SHA-256 of each file."""
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def save_model_folder(
    folder: str | os.PathLike[str], files: Mapping[str, bytes], *, force: bool = False
) -> None:
    """Write the files of `Compiled.files` as a model folder, under the rule of `require_free`."""

    def vet() -> list[str]:
        _require_replaceable(Path(folder), force)
        return [name for name in FILES if name not in files]

    _require_folder(Path(folder))
    write_folder(folder, dict(sorted(files.items(), key=lambda file: file[0] == REPORT)), vet)


def require_free(folder: str | os.PathLike[str], *, force: bool = False) -> None:
    """Raise `InputError` unless a model can be written to `folder` with nothing lost.

    An earlier model may be replaced if it is as it was written, or with `force`. Another program's files
    never may.
    """
    _require_folder(path := Path(folder))
    try:
        if path.is_dir():
            with locked(path, shared=True):
                _require_replaceable(path, force)
    except OSError as error:
        raise write_error(path, error) from error


def changed_files(files: Mapping[str, bytes]) -> list[str]:
    """Return the names of a model folder's files that differ from the digests in its report.

    The configuration and the weights also count as changed if no digest of them is known.
    """
    written = _document(files.get(REPORT)).get("sha256")
    if not isinstance(written, dict):
        written = _digests_from_cascade(files)
    found = digests_of({name: files[name] for name in written if name in files and name in FILES})
    unlisted = [name for name in (CONFIG, WEIGHTS) if name in files and name not in written]
    return [name for name, digest in found.items() if digest != written[name]] + unlisted


def _digests_from_cascade(files: Mapping[str, bytes]) -> dict[str, str]:
    """Lower a folder's cascade again, and return the digests of the model's files; none if that fails.

    They stand in for the digests that reports before version 0.3 lack.
    """
    from synth.lowering.weights import lower

    try:
        model, cascade = model_from_files(files), Cascade.from_json(_document(files.get(CASCADE)))
        room = Limits(parameters=model.parameters)
        again, _ = lower(cascade, model.profile, model.dtype, room, layer_norm=model.layer_norm)
    except SynthError:
        return {}
    return digests_of(model_files(again))


def _require_folder(path: Path) -> None:
    for place in (path, *path.parents):
        if os.path.isfile(place):
            raise InputError(f"cannot write the folder {path}: {place} is a file")


def _require_replaceable(path: Path, force: bool) -> None:
    taken = [name for name in FILES if os.path.lexists(path / name)]
    if not taken:
        return
    files = {name: (path / name).read_bytes() for name in taken}
    config = _document(files.get(CONFIG))
    has_our_config = {"format_version", "profile", "vocabulary"} <= config.keys()
    has_our_report = {"format_version", "weakest_profile", "proof"} <= _document(files.get(REPORT)).keys()
    if not has_our_config and ("model_type" in config or not has_our_report):
        raise InputError(
            f"{path} holds a {taken[0]} that is no part of a model of ours; choose another folder"
        )
    if not force and (changed := changed_files(files)):
        raise InputError(
            f"{path / changed[0]} is not what this compiler wrote there, and may have been edited; choose "
            "another folder, or give --force to replace it"
        )


def _document(content: bytes | None) -> dict[str, Any]:
    """Return a file's JSON object; an empty one if the file is missing or holds none."""
    try:
        document = json.loads(content or b"")
    except (ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}
