"""`synth batch`."""

from __future__ import annotations

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synth.base.allowance import Allowance
from synth.base.kinds import PROFILE_CLASS
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cli import INTERRUPTED
from synth.cli.console import note, print_json
from synth.cli.groups import AsJson, Force, NoReuse, grouped

if TYPE_CHECKING:
    from synth.batch import BatchResult

_LOG_SECONDS = 2.0
_SHOWN = 5


def batch(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="INPUT", help="JSON Lines, CSV or a list of patterns; or a folder of automaton files."
        ),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="Where the models and results.jsonl go.")
    ],
    options: Options,
    limits: Limits,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", metavar="N", help="Processes. By default, one a processor.")
    ] = None,
    classify_only: Annotated[bool, typer.Option("--classify-only", help="Write no models.")] = False,
    scratchpad: Annotated[
        bool, typer.Option("--scratchpad", help="Take each language with the DFA's state after every letter.")
    ] = False,
    max_seconds: Annotated[
        float, typer.Option(metavar="N", help="Most seconds for one input.", rich_help_panel="Limits")
    ] = Allowance.seconds,
    max_memory: Annotated[
        int, typer.Option(metavar="MIB", help="Most MiB of memory for one input.", rich_help_panel="Limits")
    ] = Allowance.memory,
    no_reuse: NoReuse = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Compile many languages on this machine. Run it again to resume."""
    from synth.batch import run_batch

    try:
        with _progress_bar() as progress:
            result = run_batch(
                source,
                output,
                options=options,
                limits=limits,
                allowance=Allowance(seconds=max_seconds, memory=max_memory),
                jobs=jobs,
                classify_only=classify_only,
                scratchpad=scratchpad,
                reuse=not no_reuse,
                force=force,
                progress=progress,
                note=lambda text: note(f"note: {text}"),
            )
    except KeyboardInterrupt:
        note("stopped; the same command goes on from here")
        raise typer.Exit(INTERRUPTED) from None
    _note_problems(result)
    if as_json:
        print_json(result.to_json())
    else:
        print("\n".join(_describe(result)))


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function that shows the count: as a bar on a terminal, and as a few lines in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("batch", total=None)
            yield lambda finished, total: bar.update(task, completed=finished, total=total)
        return
    due = 0.0

    def log(finished: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due or finished == total:
            due = time.monotonic() + _LOG_SECONDS
            note(f"{finished:,}/{total:,} finished")

    yield log


def _note_problems(result: BatchResult) -> None:
    notes = Counter(text for line in result.lines for text in line.get("notes", ()))
    for text, count in notes.most_common(_SHOWN):
        note(f"note on {count:,} of the inputs: {text}")
    for line in [x for x in result.lines if x.get("report", {}).get("proof", {}).get("reason")][:_SHOWN]:
        note(f"not proved: {line['id']!r:.80}: {line['report']['proof']['reason']}")
    errors = [line for line in result.lines if "error" in line]
    for line in errors[:_SHOWN]:
        note(f"{line['status']}: {line['id']!r:.80}: {line['error']}")
    if max(len(errors), len(notes)) > _SHOWN:
        note(f"the other notes and errors are in {result.results}")


def _describe(result: BatchResult) -> list[str]:
    summary = result.to_json()
    statuses = ", ".join(f"{count:,} {status}" for status, count in summary["statuses"].items() if count)
    resumed = f" ({result.resumed:,} from an earlier run)" if result.resumed else ""
    weakest = summary["weakest_profiles"]
    rows = [(name, summary["classes"][name], profile) for profile, name in PROFILE_CLASS.items()]
    return [
        f"inputs: {summary['inputs']:,}{resumed}" + (f"; {statuses}" if statuses else ""),
        *_describe_proofs(**summary["proofs"]),
        f"{'class':<19}{'languages':>9}   {'weakest profile':<15}{'languages':>11}",
        *(
            f"{name:<19}{count:>9,}   {profile:<15}{weakest[profile]:>11,}"
            for name, count, profile in [*rows, ("not star_free", weakest["none"], "none")]
        ),
        *_describe_other_classes(summary["other_classes"]),
        f"results: {result.results}",
    ]


def _describe_other_classes(counts: dict[str, int]) -> list[str]:
    header = [f"{'other class':<32}{'languages':>9}"] if counts else []
    return header + [f"{name:<32}{count:>9,}" for name, count in counts.items()]


def _describe_proofs(proved: int, unknown: int) -> list[str]:
    if not unknown:
        return [f"models: {proved:,}, all proved"] if proved else []
    return [
        f"models: {proved:,} proved; {unknown:,} NOT proved, only tested on words (their proof is unknown, "
        "which --no-require-proof allows)"
    ]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("batch")(grouped(batch))
