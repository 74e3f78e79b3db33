"""Compile a language that has been read: make its task, run or reuse it, and complete its report."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace

from synth import catalog
from synth.base.errors import InputError, LimitError
from synth.base.kinds import Predict, Profile
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.cascade.given import CascadeReading
from synth.driver.result import Compiled
from synth.driver.reuse import compile_or_reuse
from synth.driver.task import Task
from synth.language import Reading
from synth.language.dfa import Dfa
from synth.language.formulas.reading import PastReading

_FEW_LAYERS = 3  # a shallower model is not worth a search for advice


def compile_reading(
    reading: Reading,
    options: Options,
    limits: Limits,
    *,
    title: str | None = None,
    reuse: bool = True,
    progress: Callable[[str], None] = lambda stage: None,
) -> Compiled:
    """Compile a language or find it in the store, and add to its report what belongs to this request."""
    compiled = compile_or_reuse(task_for(reading, options, limits), reuse=reuse, progress=progress)
    return delivered(compiled, options, reading.notes, title=title)


def task_for(reading: Reading, options: Options, limits: Limits) -> Task:
    """Return the task of compiling a language as it was read.

    A past formula's own cascade competes with those that the compiler finds. A cascade that the user gave is
    compiled as it is, with no search.
    """
    if isinstance(reading, CascadeReading):
        kind = reading.cascade.output.kind
        if options.predict not in (Options.predict, kind):
            raise InputError(f"this cascade's output is {kind}, so it cannot predict {options.predict}")
        if options.period not in (1, reading.cascade.period):
            raise InputError(f"this cascade's period is {reading.cascade.period}, not {options.period}")
        attention, period = reading.profile(options.attention).value, reading.cascade.period
        options = replace(options, attention=attention, predict=kind.value, period=period)
        return Task(reading.dfa, options, limits, (reading.cascade,), search=False)
    if isinstance(reading, PastReading) and options.predict == Predict.VERDICT:
        from synth.cascade.formulas import formula_cascades

        return Task(reading.dfa, options, limits, formula_cascades(reading))
    return Task(reading.dfa, options, limits)


def delivered(
    compiled: Compiled,
    options: Options,
    notes: Iterable[str],
    catalog_names: Callable[[Dfa], Iterable[str]] = catalog.matches,
    *,
    title: str | None = None,
) -> Compiled:
    """Return a result with what the store omits: the notes on its input, its catalog names and its `title`.

    Raises `LimitError` if the options require a proof and the result has none.
    """
    proof = compiled.report["proof"]
    if options.require_proof and proof["status"] != "proved":
        raise LimitError(
            f"the model was not proved: {proof['reason']}. With --no-require-proof you get it without a proof"
        )
    names = catalog_names(compiled.dfa) if isinstance(compiled.dfa, Dfa) else ()
    request = {"title": title, "catalog": list(names), "notes": list(notes)}
    return compiled.reporting(request)


def counters_would_help(compiled: Compiled) -> bool:
    """Return whether a quick search shows that `shallow` gives a model with fewer layers than this one."""
    model = compiled.model
    if len(model.layers) < _FEW_LAYERS:
        return False
    from synth.algebra.decisions import Loops
    from synth.cascade.construction import Problem
    from synth.cascade.passes.plans import is_within
    from synth.lowering.counters import capacity

    problem = Problem(
        Loops(compiled.machine, model.period),
        Profile.SOFT,
        DEFAULT_LIMITS,
        capacity(model.format, model.layer_norm),
    )
    return is_within(problem, len(model.layers) - 1)
