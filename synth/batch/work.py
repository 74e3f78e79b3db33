"""One input of a batch, from its spec to its model folder. This runs in a child process."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import Any

from synth.algebra import analyse
from synth.batch.settings import Settings
from synth.errors import InexpressibleError, InputError, SynthError
from synth.result import Compiled, save_model_folder
from synth.spec import LanguageSpec
from synth.store import compile_or_reuse


def work(spec: LanguageSpec, folder: Path, settings: Settings) -> dict[str, Any]:
    """Return the outcome's part of the input's line. An outcome without a report is raised."""
    if spec.file and os.path.exists(spec.file) and not (spec.file.is_file() or spec.file.is_dir()):
        raise InputError(f"{spec.file} is a pipe or a device; a batch reads ordinary files")
    reading = spec.read(settings.limits)
    outcome: dict[str, Any]
    try:
        if settings.classify_only:
            outcome = {"status": "done", "report": analyse(reading.dfa, settings.limits).to_json()}
        else:
            compiled = compile_or_reuse(reading.dfa, settings.options, settings.limits, reuse=settings.reuse)
            outcome = {"status": "done", "report": compiled.report, "sha256": _save(compiled, folder)}
    except InexpressibleError as error:
        outcome = {"status": error.status, "report": error.report, "reason": str(error)}
    return outcome | {"notes": list(reading.notes)}


def _save(compiled: Compiled, folder: Path) -> str:
    files = compiled.files()
    try:
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, and a batch writes only inside its own folder")
        save_model_folder(folder, files)
    except InputError as error:
        # A full disk is no fault of the input's, so the status is `failed` and a later run tries again.
        raise SynthError(str(error)) from error
    return hashlib.sha256(files["model.safetensors"]).hexdigest()
