"""One input of a batch, from its spec to its model folder. This runs in a child process."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

import synth.driver.pipeline  # noqa: F401 (loaded now, so that the first input's time is not spent on imports)
from synth import catalog
from synth.algebra import analyse
from synth.base.errors import InexpressibleError, InputError, SynthError
from synth.batch.settings import Settings
from synth.driver.compiling import compile_reading
from synth.driver.result import Compiled, save_model_folder
from synth.driver.spec import LanguageSpec
from synth.language.dfa import Dfa


def work(spec: LanguageSpec, folder: Path, settings: Settings) -> dict[str, Any]:
    """Return the outcome's part of the input's line. An outcome without a report is raised."""
    reading = spec.read_for(settings.options.predict, settings.limits)
    outcome: dict[str, Any]
    try:
        if settings.classify_only:
            names = catalog.matches(reading.dfa) if isinstance(reading.dfa, Dfa) else []
            report = analyse(reading.dfa, settings.limits).to_json()
            outcome = {"status": "done", "report": report | {"catalog": names, "notes": list(reading.notes)}}
        else:
            compiled = compile_reading(reading, settings.options, settings.limits, reuse=settings.reuse)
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
