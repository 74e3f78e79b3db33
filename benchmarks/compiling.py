"""Start-up, how cost grows with the language, and what the optimiser and the proof do on MLRegTest."""

from __future__ import annotations

import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator

import synth
from benchmarks.measure import SYNTH, Row, mlregtest, time_calls, time_processes
from synth.algebra.decisions import Loops
from synth.base.limits import DEFAULT_LIMITS
from synth.batch.inputs import read_batch
from synth.cascade.towers.encode import encode
from synth.cascade.towers.holonomy import holonomy_tower
from synth.cascade.towers.windows import windows_tower
from synth.driver import pipeline
from synth.driver.task import Task
from synth.lowering.weights import lower
from synth.trials.simulation import simulate
from synth.trials.verification import prove

_PLAIN = {"sharp": windows_tower, "sliding+sharp": windows_tower, "soft": holonomy_tower}
# A corpus language usually has about a dozen states.
_FAMILIES: dict[str, Callable[[int], str | synth.LanguageSpec]] = {
    "a{n}": lambda n: f"a{{{n}}}",
    "a subsequence of n letters": lambda n: synth.LanguageSpec(name=f"subsequence-{n}"),
    "Dyck of depth n": lambda n: synth.LanguageSpec(name=f"dyck-{n}"),
}


def rows() -> Iterator[Row]:
    """Yield the comparisons. The last ones need `SYNTH_CORPUS`."""
    with tempfile.TemporaryDirectory() as folder:
        command = [*SYNTH, "compile", "(ab)*", "--no-reuse", "-o", folder]
        ours, theirs = time_processes(command, [sys.executable, "-c", "import numpy, networkx"], repeats=7)
    yield Row(
        "synth compile '(ab)*', process",
        "importing numpy and networkx",
        ours.seconds,
        theirs.seconds,
        at_most=3,
    )
    for name, family in _FAMILIES.items():
        yield Row(
            f"compile {name}, n = 120", "n = 12", *time_calls(_compiler(family(120)), _compiler(family(12)))
        )
    yield from _corpus_rows()


def _compiler(language: str | synth.LanguageSpec) -> Callable[[], object]:
    return lambda: synth.compile(language, reuse=False)


def _corpus_rows() -> Iterator[Row]:
    proving = rest = 0.0
    chosen, plain = [], []
    for item in read_batch(mlregtest(), DEFAULT_LIMITS):
        start = time.process_time()
        dfa = synth.to_dfa(item.spec)
        try:
            work = pipeline.analyse(pipeline.Work(Task(dfa)))
        except synth.InexpressibleError:
            continue
        profile = work.profile
        model = pipeline.synthesise(pipeline.decompose(work)).model
        simulate(model, dfa)
        simulated = time.process_time()
        if prove(model, dfa).status != "proved":
            raise RuntimeError(f"{item.id} was not proved, so the time means nothing")
        proving, rest = proving + time.process_time() - simulated, rest + simulated - start
        unoptimised, _ = lower(encode(_PLAIN[profile](Loops(dfa), DEFAULT_LIMITS)), profile, "bfloat16")
        chosen.append(model.parameters)
        plain.append(unoptimised.parameters)
    yield Row("MLRegTest: the proof", "the rest of the pipeline", proving, rest, at_most=1)
    for name, summary in (("median", statistics.median), ("largest", max)):
        yield Row(
            f"MLRegTest: {name} model",
            "the plain tower, unmerged",
            summary(chosen),
            summary(plain),
            "weights",
        )
