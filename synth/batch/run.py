"""Run a batch, or what an earlier run left of it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from synth.base.allowance import DEFAULT_ALLOWANCE, Allowance
from synth.base.errors import InputError, SynthError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.batch.folders import SUPERSEDED, drop_drafts, is_as_written, is_edited, set_aside
from synth.batch.ids import RESULTS, claim_folders
from synth.batch.inputs import Item, read_batch
from synth.batch.journal import FORMAT_VERSION, Journal, Line, open_journal
from synth.batch.pool import as_finished
from synth.batch.settings import BatchSettings, Fingerprints
from synth.batch.summary import BatchResult
from synth.driver.folder import FILES
from synth.driver.spec import LanguageSpec
from synth.system.processors import usable_processors


@dataclass(eq=False)
class _Entry:
    """An input of the batch, with its model folder and, once it is answered, its line of the results."""

    item: Item
    folder: Path | None  # None if no model is asked for, or the id names no folder or one that holds an input
    fingerprints: Fingerprints
    notes: list[str]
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
    scratchpad: bool = False,
    reuse: bool = True,
    force: bool = False,
    progress: Callable[[int, int], None] = lambda finished, total: None,
    note: Callable[[str], None] = lambda text: None,
) -> BatchResult:
    """Give each input of `source` a line in `output/results.jsonl`, and its model in `output/ID/`.

    Lines of an earlier run are kept where the input, the options and the model are unchanged. `jobs` is
    the number of processes, by default one a processor; `allowance` bounds each input. `scratchpad` applies
    that operation to every input. With `force`, a model that was edited is replaced.
    """
    if jobs is not None and (type(jobs) is not int or jobs < 1):
        raise InputError(f"--jobs must be a whole number from 1 up, not {jobs!r}")
    settings = BatchSettings(options or Options(), limits, allowance, classify_only, reuse, force)
    items = read_batch(source, limits, scratchpad=scratchpad)
    _check_places(Path(source), Path(output), note)
    if not items:
        note(f"{source} holds no inputs")
    with open_journal(Path(output)) as journal:
        earlier = journal.read()
        entries = _entries(Path(source), items, journal, settings)
        resumed = _resume(entries, earlier, journal, note)
        progress(resumed, len(entries))
        _finish(entries, journal, settings, jobs or usable_processors(), progress)
        lines = [entry.line for entry in entries if entry.line]
        journal.rewrite(lines)
    return BatchResult(journal.path, lines, resumed)


def _check_places(source: Path, output: Path, note: Callable[[str], None]) -> None:
    written = (output, output / RESULTS, output / SUPERSEDED / RESULTS)
    if os.path.realpath(source) in map(os.path.realpath, written):
        raise InputError(f"writing to {output} would change the input {source}; choose another folder")
    if source.is_dir():
        inner = sorted(path for path in source.iterdir() if path.is_dir() and not path.name.startswith("."))
        if skipped := [path.name for path in inner if os.path.realpath(path) != os.path.realpath(output)]:
            note(
                f"folders inside {source} are not read: {', '.join(skipped[:5])}{', …' * (len(skipped) > 5)}"
            )


def _entries(source: Path, items: list[Item], journal: Journal, settings: BatchSettings) -> list[_Entry]:
    """Give each input its folder. One whose model would replace a file that the batch reads is refused."""
    read = [source, *(item.spec.file for item in items if item.spec and item.spec.file)]
    found = [Path(os.path.realpath(path)) for path in read]
    at_risk = {path.parent: path for path in found if path.name in FILES}
    entries = []
    for item, has_folder in claim_folders(items, journal.folds_case()):
        folder = journal.folder / str(item.id) if has_folder and not settings.classify_only else None
        if folder and (path := at_risk.get(Path(os.path.realpath(folder)))):
            folder = None
            if item.spec:
                problem = f"its model would replace {path}, an input of this batch"
                item = replace(item, spec=None, error=f"{item.place}: {problem}; choose another id or folder")
        entries.append(_Entry(item, folder, Fingerprints.of(item, settings), list(item.notes)))
    return entries


def _resume(entries: list[_Entry], earlier: list[Line], journal: Journal, note: Callable[[str], None]) -> int:
    """Give each entry the earlier line that still answers it, and leave only those lines in the file."""
    changed = _changed_models(entries, earlier)
    unclaimed: dict[str, list[Line]] = defaultdict(list)
    for line in earlier:
        unclaimed[line["fingerprint"]].append(line)
    retried = 0
    for entry in entries:
        if candidates := unclaimed[entry.fingerprints.free] or unclaimed[entry.fingerprints.bound]:
            line = candidates.pop(0)
            if line["status"] == SynthError.status or line.get("blocked") or entry in changed:
                retried += 1
            else:
                entry.line = line
        if entry in changed and entry.folder and not is_edited(entry.folder):
            entry.notes += filter(None, [set_aside(entry.folder)])
    if stale := [line for lines in unclaimed.values() for line in lines]:
        journal.set_aside_lines(stale)
        note(
            f"{len(stale):,} of the earlier lines came from other inputs, options or limits, or from another "
            f"version; moved to {journal.folder / SUPERSEDED / RESULTS}"
        )
    if retried:
        note(f"doing {retried:,} of the inputs again: they failed, or their models are missing or changed")
    kept = [entry.line for entry in entries if entry.line]
    drop_drafts(journal.folder)
    journal.rewrite(kept)
    return len(kept)


def _changed_models(entries: list[_Entry], earlier: list[Line]) -> set[_Entry]:
    """Return the entries whose folders no longer hold the files that an earlier line lists."""
    listed = {str(line["id"]): line["files"] for line in earlier if "files" in line}
    return {
        entry
        for entry in entries
        if entry.folder
        and (files := listed.get(entry.folder.name))
        and not is_as_written(entry.folder, files)
    }


def _finish(
    entries: list[_Entry],
    journal: Journal,
    settings: BatchSettings,
    jobs: int,
    progress: Callable[[int, int], None],
) -> None:
    """Work on each entry that has no line yet, and append its line as soon as it has one."""
    from synth.batch.work import work

    def record(entry: _Entry, outcome: dict[str, Any]) -> None:
        notes = [*entry.notes, *outcome.pop("notes", ())]
        if entry.folder and "files" not in outcome and "blocked" not in outcome:
            notes += filter(None, [set_aside(entry.folder)])  # it would pass for this line's model
        entry.line = {"id": entry.item.id} | outcome | ({"notes": notes} if notes else {})
        entry.line |= {
            "fingerprint": entry.fingerprints.for_outcome(outcome),
            "format_version": FORMAT_VERSION,
        }
        journal.append(entry.line)

    calls: dict[_Entry, tuple[LanguageSpec, Path, BatchSettings]] = {}
    for entry in [entry for entry in entries if entry.line is None]:
        if entry.item.spec is None:
            record(entry, {"status": entry.item.status, "error": entry.item.error})
        else:
            drop_drafts(folder := journal.folder / str(entry.item.id))
            calls[entry] = (entry.item.spec, folder, settings)
    with closing(as_finished(work, calls, jobs, settings.allowance)) as outcomes:
        for finished, (entry, outcome) in enumerate(outcomes, len(entries) - len(calls) + 1):
            if isinstance(outcome, SynthError):
                record(entry, {"status": outcome.status, "error": str(outcome)})
            else:
                record(entry, outcome)
            progress(finished, len(entries))
