"""One input of a batch, from its spec to its model folder. This runs in a child process."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import synth.driver.pipeline  # noqa: F401 (loaded now, so that the first input's time is not spent on imports)
from synth import algebra, catalog
from synth.base.errors import InexpressibleError, InputError, SynthError
from synth.base.limits import Limits
from synth.batch.folders import needs_force
from synth.batch.settings import BatchSettings
from synth.driver.compiling import compile_reading
from synth.driver.folder import digests_of, save_model_folder
from synth.driver.refusal import with_command
from synth.driver.result import Compiled
from synth.driver.spec import LanguageSpec
from synth.driver.titles import title_of
from synth.language import Reading
from synth.language.dfa import Dfa
from synth.model.folder import WEIGHTS


def work(spec: LanguageSpec, folder: Path, settings: BatchSettings) -> dict[str, Any]:
    """Compile or classify one input, and return its status and report as keys of its line of the results.

    An inexpressible language is an outcome too. A bad input or an exceeded limit raises its error.
    """
    options, limits = settings.options, settings.limits
    reading = spec.read_for(options.predict, limits)
    outcome: dict[str, Any]
    try:
        if settings.classify_only:
            outcome = {"status": "done", "report": classification(reading, limits)}
        else:
            compiled = compile_reading(reading, options, limits, title=title_of(spec), reuse=settings.reuse)
            outcome = _saved(compiled, folder, settings.force)
    except InexpressibleError as error:
        refusal = with_command(error, spec, options, limits=limits)
        outcome = {"status": refusal.status, "report": refusal.report, "reason": str(refusal)}
    return outcome | {"notes": list(reading.notes)}


def classification(
    reading: Reading, limits: Limits, catalog_names: Callable[[Dfa], Iterable[str]] = catalog.matches
) -> dict[str, Any]:
    """Return the report of `classify`, with the notes on how the language was read."""
    names = catalog_names(reading.dfa) if isinstance(reading.dfa, Dfa) else ()
    return algebra.classify(reading.dfa, limits).to_json() | {
        "catalog": list(names),
        "notes": list(reading.notes),
    }


def _saved(compiled: Compiled, folder: Path, force: bool) -> dict[str, Any]:
    """Write the model folder, and return the outcome with the digests of its files.

    If the folder cannot take the model, the outcome is `blocked`: what is there stays, and the next run of
    the batch tries again.
    """
    files = compiled.files()
    try:
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, and a batch writes only inside its own folder")
        save_model_folder(folder, files, force=force)
    except InputError as error:
        status = InputError.status if needs_force(folder) and not force else SynthError.status
        return {"status": status, "error": str(error), "blocked": True}
    digests = digests_of(files)
    return {"status": "done", "report": compiled.report, "sha256": digests[WEIGHTS], "files": digests}
