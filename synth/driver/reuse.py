"""When one compilation's result may stand for another's. The store and the workers both follow this rule."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import cache
from typing import TYPE_CHECKING, Any

from synth import store
from synth.base.errors import InputError
from synth.base.kinds import PROFILES, Predict
from synth.base.version import __version__

if TYPE_CHECKING:
    from synth.driver.result import Compiled
    from synth.driver.task import Task

_READING_LIMITS = ("pattern_length", "nesting", "file_bytes")  # these cannot affect a DFA's compilation


@cache
def compiler_version() -> str:
    """Return the version with a digest of the package's source, which tells one commit from the next.

    Every module counts, so no list of them can fall behind and bring back a model of an older compiler.
    """
    package, digest = os.path.dirname(os.path.dirname(__file__)), hashlib.sha256()
    paths = (os.path.join(folder, name) for folder, _, names in os.walk(package) for name in names)
    for path in sorted(path for path in paths if path.endswith(".py")):
        # An installation may hold bytecode alone.
        with contextlib.suppress(OSError), open(path, "rb", buffering=0) as source:
            digest.update(os.fsencode(path.removeprefix(package)) + b"\0" + source.read())
    return f"{__version__}+{digest.hexdigest()[:12]}"


def result_key(task: Task, profile: str) -> str:
    """Return a digest of all that decides the task's result, given the profile that the result has.

    The limits are part of it: they decide whether there is a model, a semigroup and a proof.
    """
    bounds = {name: value for name, value in asdict(task.limits).items() if name not in _READING_LIMITS}
    attention = profile if _takes_weakest_profile(task) else task.options.attention
    options = task.options.to_json() | {"attention": attention, "require_proof": False}
    candidates = [cascade.to_json() for cascade in task.candidates]
    parts = [compiler_version(), task.language.key, options, bounds, candidates, task.search]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def possible_keys(task: Task) -> list[str]:
    """Return each key under which the task's result may be stored, while its profile is not yet known."""
    # Only a task that takes the weakest profile has the result's profile in its key. For others any will do.
    profiles = PROFILES if _takes_weakest_profile(task) else PROFILES[:1]
    return [result_key(task, profile) for profile in profiles]


def find_result(task: Task, stored: Callable[[str], Mapping[str, bytes] | None]) -> Compiled | None:
    """Return the task's result, with `reused` true in its report. A damaged one counts as missing.

    `stored` gives the files of the model folder that is kept under a key, or None.
    """
    from synth.driver.result import Compiled

    for files in filter(None, map(stored, possible_keys(task))):
        with contextlib.suppress(InputError, KeyError):
            compiled = Compiled.from_files(files)
            report = compiled.report
            if not _takes_weakest_profile(task) or compiled.model.profile == report["weakest_profile"]:
                return compiled.reporting({"reused": True})
    return None


def compile_or_reuse(
    task: Task, *, reuse: bool = True, progress: Callable[[str], None] = lambda stage: None
) -> Compiled:
    """Return the stored result, with `reused` true in its report, or compile the language and store it.

    With `reuse=False` the store is neither read nor written.
    """
    most = store.store_limit()
    if reuse and (found := find_result(task, store.fetch)):
        return found
    from synth.driver.pipeline import compile_task

    compiled = compile_task(task, progress)
    if reuse:
        with contextlib.suppress(InputError):  # a store that cannot be written costs only the reuse
            store.keep(result_key(task, compiled.model.profile), compiled.files(), _summary(compiled), most)
    return compiled


def _summary(compiled: Compiled) -> dict[str, Any]:
    """Return what `store list` shows of a result."""
    report = compiled.report
    summary = {name: report[name] for name in ("alphabet", "states", "weakest_profile")}
    summary |= {name: report["model"][name] for name in ("profile", "dtype", "layer_norm", "layers")}
    return summary | {"compiler": compiler_version()}


def _takes_weakest_profile(task: Task) -> bool:
    """Return whether the task is the same as one that names its language's weakest profile.

    The two then share a key. Any other task without a profile has a key of its own, since more than the
    language's class may decide its profile: with `shallow`, the number of layers does.
    """
    options = task.options
    plain = (
        options.predict == Predict.VERDICT
        and not options.shallow
        and options.period == 1
        and not task.candidates
    )
    return options.attention is None and plain
