"""Paired measurements. The two sides take turns, so that a busy machine slows both alike."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SYNTH = (sys.executable, "-m", "synth")
Command = Sequence[str | os.PathLike[str]]

# A child's peak memory starts at its parent's, so a small process in between starts and measures it.
_LAUNCHER = """
import json, os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds, unit = time.perf_counter() - start, 1 if sys.platform == "darwin" else 1024
with open(sys.argv[1], "w") as file:
    json.dump([seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit / 1e6], file)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Row:
    """One comparison. Its ratio is `ours / theirs`, and it may have a bound on either side."""

    work: str
    against: str
    ours: float
    theirs: float
    unit: str = "s"
    at_most: float | None = None
    at_least: float | None = None

    @property
    def ratio(self) -> float:
        """Ours divided by theirs."""
        return self.ours / self.theirs

    @property
    def target(self) -> str:
        """The bounds, for people to read."""
        bounds = (("≥", self.at_least), ("≤", self.at_most))
        return ", ".join(f"{sign} {bound:g}" for sign, bound in bounds if bound is not None)

    @property
    def met(self) -> bool:
        """Whether the ratio is within its bounds."""
        return (self.at_least or 0) <= self.ratio and (self.at_most is None or self.ratio <= self.at_most)


@dataclass(frozen=True)
class Usage:
    """What one process cost, and what it printed."""

    seconds: float
    cpu_seconds: float
    megabytes: float  # peak resident memory of the largest process
    output: str


def mlregtest() -> Path:
    """Return the batch of MLRegTest's languages."""
    if not os.environ.get("SYNTH_CORPUS"):
        raise RuntimeError("needs the corpus of public languages; set SYNTH_CORPUS to its folder")
    return Path(os.environ["SYNTH_CORPUS"], "mlregtest.jsonl")


def time_calls(
    ours: Callable[[], object],
    theirs: Callable[[], object],
    repeats: int = 3,
    clock: Callable[[], float] = time.perf_counter,
) -> tuple[float, float]:
    """Return the least time of each function in this process. The first calls may serve to warm up."""

    def timed(call: Callable[[], object]) -> float:
        start = clock()
        result = call()
        seconds = clock() - start
        del result  # only now, so that freeing it is not timed
        return seconds

    turns = [(timed(ours), timed(theirs)) for _ in range(repeats)]
    return min(turn[0] for turn in turns), min(turn[1] for turn in turns)


def run_process(command: Command, environment: Mapping[str, str] | None = None, exit_code: int = 0) -> Usage:
    """Run a command with an empty `SYNTH_HOME`, unless `environment` names one. It must exit as told."""
    with tempfile.TemporaryDirectory() as folder:
        figures = os.path.join(folder, "usage.json")
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, figures, *command],
            env={**os.environ, "SYNTH_HOME": os.path.join(folder, "home"), **(environment or {})},
            capture_output=True,
            text=True,
        )
        if done.returncode != exit_code:
            raise RuntimeError(f"{list(command)} exited with {done.returncode}:\n{done.stderr[-2000:]}")
        with open(figures) as file:
            seconds, cpu_seconds, megabytes = json.load(file)
    return Usage(seconds, cpu_seconds, megabytes, done.stdout)


def time_processes(
    ours: Command, theirs: Command, repeats: int = 3, environment: Mapping[str, str] | None = None
) -> tuple[Usage, Usage]:
    """Return the fastest run of each command."""
    turns = [(run_process(ours, environment), run_process(theirs, environment)) for _ in range(repeats)]
    first, second = (min(runs, key=lambda usage: usage.seconds) for runs in zip(*turns, strict=True))
    return first, second
