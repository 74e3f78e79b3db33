"""The MLRegTest batch on two processors against one, with reuse off. Needs `SYNTH_CORPUS`."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import SYNTH, Row, mlregtest, run_process

TURNS = 3  # a shared machine's speed drifts by a quarter within minutes, so each side's best run counts


def rows(source: Path | None = None) -> Iterator[Row]:
    """Yield the speed-up on the whole of MLRegTest, or on another batch."""
    source = source or mlregtest()
    turns = [(batch_seconds(source, 2), batch_seconds(source, 1)) for _ in range(TURNS)]
    (inputs, two), (_, one) = map(min, zip(*turns, strict=True))
    work = f"batch of {inputs:,} languages, --jobs 2"
    yield Row(work, "--jobs 1", inputs / two, inputs / one, "languages/s", at_least=1.7)


def batch_seconds(source: Path, jobs: int) -> tuple[int, float]:
    """Return the number of inputs and the time of a whole `synth batch` process, into an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        usage = run_process(
            [*SYNTH, "batch", source, "-o", folder, "--jobs", str(jobs), "--no-reuse", "--json"]
        )
    summary = json.loads(usage.output)
    if summary["statuses"]["done"] + summary["statuses"]["inexpressible"] != summary["inputs"]:
        raise RuntimeError(f"some inputs got no answer, so the time means nothing: {summary['statuses']}")
    return summary["inputs"], usage.seconds
