"""Run a batch, or what an earlier run left of it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synth.base.allowance import DEFAULT_ALLOWANCE, Allowance
from synth.base.errors import InputError, SynthError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.batch.ids import RESULTS, claim_folders
from synth.batch.inputs import Item, read_batch
from synth.batch.journal import FORMAT_VERSION, SUPERSEDED, Journal, Line, open_journal
from synth.batch.pool import as_finished
from synth.batch.settings import Fingerprints, Settings
from synth.batch.summary import BatchResult
from synth.driver.spec import LanguageSpec
from synth.system.processors import usable_processors


@dataclass(eq=False)
class _Task:
    item: Item
    owns_folder: bool
    fingerprints: Fingerprints
    line: Line | None = None


def run_batch(
    source: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    options: Options | None = None,
    limits: Limits = DEFAULT_LIMITS,
    allowance: Allowance = DEFAULT_ALLOWANCE,
    jobs: int | None = None,
    classify_only: bool = False,
    reuse: bool = True,
    progress: Callable[[int, int], None] = lambda finished, total: None,
    note: Callable[[str], None] = lambda text: None,
) -> BatchResult:
    """Give each input of `source` a line in `output/results.jsonl`, and its model in `output/ID/`.

    Lines of an earlier run are kept where the input, the options and the model are unchanged. `jobs` is
    the number of processes, by default one a core; `allowance` bounds each input.
    """
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise InputError(f"--jobs must be a whole number from 1 up, not {jobs!r}")
    settings = Settings(options or Options(), limits, allowance, classify_only, reuse)
    items = read_batch(source, limits)
    _check_places(Path(source), Path(output), note)
    if not items:
        note(f"{source} holds no inputs")
    with open_journal(Path(output)) as journal:
        earlier = journal.read()
        claims = claim_folders(items, journal.folds_case())
        tasks = [_Task(item, owns, Fingerprints.of(item, settings)) for item, owns in claims]
        resumed = _resume(tasks, earlier, journal, note)
        progress(resumed, len(tasks))
        _finish(tasks, journal, settings, jobs or usable_processors(), progress)
        lines = [task.line for task in tasks if task.line]
        journal.rewrite(lines)
    return BatchResult(journal.path, lines, resumed)


def _check_places(source: Path, output: Path, note: Callable[[str], None]) -> None:
    if os.path.realpath(source) in (os.path.realpath(output), os.path.realpath(output / RESULTS)):
        raise InputError(f"writing to {output} would change the input {source}; choose another folder")
    if source.is_dir():
        inner = sorted(path for path in source.iterdir() if path.is_dir() and not path.name.startswith("."))
        if skipped := [path.name for path in inner if os.path.realpath(path) != os.path.realpath(output)]:
            note(
                f"folders inside {source} are not read: {', '.join(skipped[:5])}{', …' * (len(skipped) > 5)}"
            )


def _resume(tasks: list[_Task], earlier: list[Line], journal: Journal, note: Callable[[str], None]) -> int:
    """Give each task the earlier line that still answers it, and leave only those lines in the file."""
    unclaimed: dict[str, list[Line]] = defaultdict(list)
    for line in earlier:
        unclaimed[line["fingerprint"]].append(line)
    retried = 0
    for task in tasks:
        if candidates := unclaimed[task.fingerprints.free] or unclaimed[task.fingerprints.bound]:
            line = candidates.pop(0)
            if line["status"] == SynthError.status or ("sha256" in line and not journal.has_model(line)):
                retried += 1
            else:
                task.line = line
    if stale := [line for lines in unclaimed.values() for line in lines]:
        journal.set_aside_lines(stale)
        note(
            f"{len(stale):,} of the earlier lines came from other inputs, options or limits, or from another "
            f"version; moved to {journal.folder / SUPERSEDED / RESULTS}"
        )
    if retried:
        note(f"doing {retried:,} of the inputs again: they failed, or their models are missing or changed")
    kept = [task.line for task in tasks if task.line]
    journal.drop_drafts()
    journal.rewrite(kept)
    return len(kept)


def _finish(
    tasks: list[_Task], journal: Journal, settings: Settings, jobs: int, progress: Callable[[int, int], None]
) -> None:
    from synth.batch.work import work

    calls: dict[_Task, tuple[LanguageSpec, Path, Settings]] = {}
    for task in tasks:
        if task.line is None and task.item.spec is None:
            _record(task, {"status": task.item.status, "error": task.item.error}, journal, settings)
        elif task.line is None and task.item.spec is not None:
            journal.drop_drafts(str(task.item.id))
            calls[task] = (task.item.spec, journal.folder / str(task.item.id), settings)
    with closing(as_finished(work, calls, jobs, settings.allowance)) as outcomes:
        for finished, (task, outcome) in enumerate(outcomes, len(tasks) - len(calls) + 1):
            if isinstance(outcome, SynthError):
                outcome = {"status": outcome.status, "error": str(outcome)}
            _record(task, outcome, journal, settings)
            progress(finished, len(tasks))


def _record(task: _Task, outcome: dict[str, Any], journal: Journal, settings: Settings) -> None:
    notes = [*task.item.notes, *outcome.pop("notes", ())]
    modelless = task.owns_folder and outcome["status"] != "done" and not settings.classify_only
    if modelless and journal.set_aside_model(str(task.item.id)):
        notes.append(f"an earlier model of this id was moved to {SUPERSEDED}/")
    task.line = {"id": task.item.id} | outcome | ({"notes": notes} if notes else {})
    task.line |= {"fingerprint": task.fingerprints.for_outcome(outcome), "format_version": FORMAT_VERSION}
    journal.append(task.line)
