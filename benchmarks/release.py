"""This checkout against the last release, which it installs from git into a temporary folder.

Both sides are whole processes of the same interpreter, with the same libraries and with reuse off. Batches
need `SYNTH_CORPUS`. They are compared by CPU time, with both sides running at once on one core: shared
cores drift in speed, and each in its own way.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import SYNTH, Row, Usage, mlregtest, run_process

RELEASE = "50e519f"
_MOST_MEGABYTES = 2_000
_MOST_LAYERS = 1_200
_CHECKOUT = Path(__file__).resolve().parent.parent
# Each letter's map of the states 0 to 39. They keep the order, and have about 33,000 image sets.
_MONOTONE = {
    "a": "1 5 6 8 9 9 9 10 10 11 12 13 14 15 17 17 18 19 20 24 25 "
    "26 26 26 28 30 30 31 32 32 33 33 34 36 37 37 37 37 37 38",
    "b": "1 2 2 2 4 4 8 9 10 11 11 12 12 13 13 14 15 15 15 16 16 16 "
    "17 20 20 23 24 25 26 29 29 30 30 30 30 35 36 37 38 39",
    "c": "0 1 2 4 4 5 5 5 6 7 7 7 8 11 13 16 16 17 18 20 21 21 21 "
    "22 23 23 24 25 27 27 27 28 28 31 31 33 33 34 37 37",
}
_MONOTONE_ACCEPTING = [1, 5, 10, 11, 12, 16, 19, 22, 24, 25, 30, 31, 32, 33, 38, 39]
_LARGE = {
    "a card number in a text": ["--regex", r".*\b(?:\d[ -]?){13,16}\b.*"],
    "an e-mail address in a text": ["--regex", r".*\b[\w.+-]{1,64}@[\w-]{1,63}\.[a-z]{2,6}\b.*"],
    "12 nested untils": [" U ".join(f"p{n}" for n in range(12)), "--syntax", "ltl", "--propositions"],
}


def words(count: int) -> str:
    """Return so many made-up words of two to four syllables, as alternatives of a pattern."""
    rng, found = random.Random(0), dict[str, None]()
    onsets = [*"bcdfghklmnprstvw", "br", "ch", "st", "tr"]
    while len(found) < count:
        syllables = (rng.choice(onsets) + rng.choice("aeiou") for _ in range(rng.randint(2, 4)))
        found["".join(syllables) + rng.choice(["", "n", "r", "s", "t"])] = None
    return "|".join(found)


# Each has one part that a count or a few latches handle, and another that they do not.
_MIXED = {
    "a literal prefix, then an overlap": r"https://commons\.wikimedia\.org/wiki/File:.+%5C..+",
    "a literal prefix, then 300 keywords": rf"https://example\.org/wiki/search:.*({words(300)}).*",
    "15 of one letter, and a forbidden factor": "(?=(.*c){15})(?!.*ab).*",
}


class _Batch(NamedTuple):
    """A batch's CPU time, and the `model` of each report by its id."""

    cpu_seconds: float
    models: dict[str, dict]

    def total(self, key: str) -> int:
        return sum(model[key] for model in self.models.values())


def rows() -> Iterator[Row]:
    """Yield the comparisons. The release alone takes several minutes."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sides = (_CHECKOUT, _install_release(folder))
        for side in sides:  # numba compiles its kernels on first use
            _synth(side, "classify", _blocklist(100))
        turns = [[_compile(side, "(ab)*").seconds for side in sides] for _ in range(9)]
        ours, theirs = map(min, zip(*turns, strict=True))
        yield Row("synth compile '(ab)*'", "the release", ours, theirs, at_most=1)
        ours, theirs = (_compile(_CHECKOUT, _blocklist(count)).seconds for count in (1000, 100))
        yield Row("synth compile, a blocklist of 1,000 words", "of 100", ours, theirs, at_most=30)
        for work, arguments in _LARGE.items():
            used = _compile(_CHECKOUT, *arguments).megabytes
            yield Row(f"memory to compile and prove {work}", "2 GB", used, _MOST_MEGABYTES, "MB", at_most=1)
        yield from _long_orders(folder)
        for work, pattern in _MIXED.items():
            ours, theirs = (_layers(_compile(side, "--regex", pattern, "--shallow")) for side in sides)
            yield Row(f"{work}, with --shallow", "the release", ours, theirs, "layers", at_most=1 / 2)
        yield from _batches(sides, folder)


def _long_orders(folder: Path) -> Iterator[Row]:
    """Yield rows for automata whose letters keep the order of many states, and so have many image sets."""
    count = {"a": [*range(1, 402), 401], "b": [0, *range(400), 401]}
    used = _compile(_CHECKOUT, *_automaton(folder, count, [0]), "--shallow")
    yield Row("a count to 400 that stops at 0, with --shallow", "2", _layers(used), 2, "layers", at_most=1)
    used = _synth(_CHECKOUT, "classify", "--name", "grid-400")
    yield Row("memory to classify grid-400", "2 GB", used.megabytes, _MOST_MEGABYTES, "MB", at_most=1)
    maps = {letter: list(map(int, targets.split())) for letter, targets in _MONOTONE.items()}
    language = _automaton(folder, maps, _MONOTONE_ACCEPTING, start=20)
    refusal = _synth(_CHECKOUT, "compile", *language, "-o", folder / "refused", exit_code=3).cpu_seconds
    classified = _synth(_CHECKOUT, "classify", *language).cpu_seconds
    yield Row("refusing a monotone automaton of 40 states", "classifying it", refusal, classified, at_most=2)


def _automaton(folder: Path, maps: dict[str, list[int]], accepting: list[int], start: int = 0) -> list[str]:
    """Write the automaton in which each letter has one of these maps, and return the option that names it."""
    rows = [dict(zip(maps, map(str, row), strict=True)) for row in zip(*maps.values(), strict=True)]
    document = {
        "initial_state": str(start),
        "final_states": list(map(str, accepting)),
        "transitions": dict(enumerate(rows)),
    }
    (path := folder / "automaton.json").write_text(json.dumps(document))
    return ["--file", str(path)]


def _layers(usage: Usage) -> int:
    return json.loads(usage.output)["model"]["layers"]


def _batches(sides: tuple[Path, Path], folder: Path) -> Iterator[Row]:
    corpus, patterns = mlregtest().parent, folder / "patterns.jsonl"
    entries = map(json.loads, (corpus / "regexes.jsonl").read_text(encoding="utf-8").splitlines())
    patterns.write_text(
        "".join(json.dumps({"id": f"p{n}", "regex": x["pattern"]}) + "\n" for n, x in enumerate(entries))
    )
    batches = {
        "real patterns": patterns,
        "MLRegTest": mlregtest(),
        "formulas": corpus / "formulas.jsonl",
        "the C-RASP suites": corpus / "c_rasp.jsonl",
    }
    for name, batch, options, ours, theirs in _runs(sides, batches):
        work = " ".join([name, *options])
        kept = sum(
            key in ours.models and ours.models[key]["layers"] <= x["layers"]
            for key, x in theirs.models.items()
        )
        yield Row(f"{work}: languages no deeper", "all", kept, len(theirs.models), "languages", at_least=1)
        most = {"real patterns --shallow": 1 / 2, "MLRegTest": 1}.get(work)
        yield Row(f"{work}: CPU time", "the release", ours.cpu_seconds, theirs.cpu_seconds, at_most=most)
        if batch == patterns and options:
            layers, sizes = (
                [x.total("layers") for x in (ours, theirs)],
                [x.total("parameters") for x in (ours, theirs)],
            )
            yield Row(
                f"{work}: layers", "the release", layers[0], layers[1], "layers", _MOST_LAYERS / layers[1]
            )
            yield Row(f"{work}: parameters", "the release", sizes[0], sizes[1], "parameters", at_most=1)


def _runs(
    sides: tuple[Path, Path], batches: dict[str, Path]
) -> Iterator[tuple[str, Path, list[str], _Batch, _Batch]]:
    """Run each batch on both sides: by default on one core, and with `--shallow` on another."""
    kinds = ([], ["--shallow"])
    for name, batch in batches.items():
        with ThreadPoolExecutor(4) as pool:
            runs = [[pool.submit(_batch, x, core, batch, *kinds[core]) for x in sides] for core in (0, 1)]
        for options, (ours, theirs) in zip(kinds, runs, strict=True):
            yield name, batch, options, ours.result(), theirs.result()


def _blocklist(count: int) -> str:
    return f".*({words(count)}).*"


def _install_release(folder: Path) -> Path:
    """Install the release without its dependencies, and return the folder from which it can be imported."""
    archive, target = folder / "release.tar.gz", folder / "installed"
    git = ["git", "-C", _CHECKOUT, "archive", "--prefix=release/", "-o", archive, RELEASE]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", target, archive]
    for command in (git, pip):
        subprocess.run(list(map(str, command)), check=True, stdout=sys.stderr)
    return target


def _synth(side: Path, *arguments: str | Path, exit_code: int = 0) -> Usage:
    """Run one side's command with `--json`."""
    environment = {"PYTHONPATH": str(side), "PYTHONSAFEPATH": "1"}  # or the working directory would win
    return run_process([*SYNTH, *arguments, "--json"], environment, exit_code)


def _compile(side: Path, *language: str) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        usage = _synth(side, "compile", *language, "--no-reuse", "-o", folder)
    if json.loads(usage.output)["proof"]["status"] != "proved":
        raise RuntimeError(f"{language[-1][:40]} was not proved, so its cost means nothing")
    return usage


def _batch(side: Path, core: int, batch: Path, *options: str) -> _Batch:
    """Compile a batch in one process, and on Linux on this core. Only proved models count."""
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(os.getpid()))
        os.sched_setaffinity(0, [cores[core % len(cores)]])  # for this thread, and what it starts
    with tempfile.TemporaryDirectory() as folder:
        usage = _synth(side, "batch", batch, "-o", folder, "--jobs", "1", "--no-reuse", *options)
        lines = map(json.loads, Path(folder, "results.jsonl").read_text(encoding="utf-8").splitlines())
        reports = {line["id"]: line["report"] for line in lines if line["status"] == "done"}
    proved = {
        key: report["model"] for key, report in reports.items() if report["proof"]["status"] == "proved"
    }
    return _Batch(usage.cpu_seconds, proved)
