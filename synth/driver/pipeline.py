"""The stages in order: the one path that the command line, batches and workers all take.

Task ─analyse→ Analysis ─decompose→ Cascade ─synthesise→ Model ─check→ Compiled
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from synth import algebra
from synth.algebra import Analysis
from synth.base.errors import CheckError, LimitError
from synth.base.kinds import Profile
from synth.cascade.certificate import by_memory, write_certificate
from synth.cascade.choice import CONSTRUCTIONS, UNMIXED, best_cascade, offering
from synth.cascade.construction import Construction, Problem
from synth.cascade.form import Cascade
from synth.driver.refusal import choose_profile
from synth.driver.report import CascadeSummary, CompileReport, ModelSummary
from synth.driver.result import Compiled
from synth.driver.task import Task
from synth.lowering.counters import capacity
from synth.lowering.phases import separated
from synth.lowering.weights import lower, parameters
from synth.model.arithmetic import FORMATS
from synth.model.form import Model, Slot
from synth.trials.simulation import simulate
from synth.trials.verification import certify

T = TypeVar("T")


@dataclass(frozen=True)
class Work:
    """A task, with what the stages so far have made of it. A worker stores this between two stages."""

    task: Task
    analysis: Analysis | None = None
    profile: Profile | None = None
    cascade: Cascade | None = None
    certificate: bytes | None = None
    model: Model | None = None
    slots: tuple[Slot, ...] = ()
    compiled: Compiled | None = None


def analyse(work: Work) -> Work:
    """Decide the language's classes, and with them the profile."""
    task = work.task
    analysis = algebra.analyse(task.language, task.limits, task.options.period)
    return replace(work, analysis=analysis, profile=choose_profile(task, analysis))


def decompose(work: Work, constructions: Sequence[Construction] = CONSTRUCTIONS) -> Work:
    """Find a cascade of the primes that the profile's heads can act as.

    With `shallow` the heads may also count, and unless a profile was named, a stronger one is taken where
    that saves a layer.
    """
    task, analysis, options = work.task, _made(work.analysis), work.task.options
    profiles, counting = [_made(work.profile)], None
    if options.shallow:
        counting = capacity(FORMATS[options.dtype], options.layer_norm)
        if options.attention is None:
            profiles = [profile for profile in Profile if analysis.period_classes[profile.language_class]]
    loops = analysis.loops_of(task.machine, task.limits)
    cascade, profile, reason = best_cascade(
        [Problem(loops, profile, task.limits, counting) for profile in profiles],
        lambda choice: parameters(separated(*choice), choice.profile, options.dtype, task.limits),
        (offering(task.candidates), *(constructions if task.search else ())),
    )
    certificate = write_certificate(reason() if reason else by_memory(cascade, task.machine))
    return replace(work, cascade=separated(cascade, profile), profile=profile, certificate=certificate)


def synthesise(work: Work) -> Work:
    """Lower the cascade to weights, and record what their residual slots mean."""
    options, limits = work.task.options, work.task.limits
    model, slots = lower(
        _made(work.cascade), _made(work.profile), options.dtype, limits, layer_norm=options.layer_norm
    )
    return replace(work, model=model, slots=slots)


def check(work: Work) -> Work:
    """Simulate and prove the model. Raises `CheckError` if it is not the language's.

    A cascade that mixes the passes with tiles or suffixes is the hardest to prove. So if the proof ends as
    unknown, the best cascade without such a mixture is compiled and checked instead.
    """
    checked = _checked(work)
    if _made(checked.compiled).report["proof"]["status"] == "unknown" and work.task.search:
        with suppress(LimitError):
            if (plainer := decompose(work, UNMIXED)).cascade != work.cascade:
                return _checked(synthesise(plainer))
    return checked


def _checked(work: Work) -> Work:
    task, analysis, cascade, model = work.task, _made(work.analysis), _made(work.cascade), _made(work.model)
    simulation = simulate(model, task.machine)
    proof, checked = certify(model, task.machine, task.limits, filter(None, [work.certificate]))
    certificate = checked or work.certificate
    if proof.status == "refuted":
        raise CheckError(f"the compiled model is wrong on the word {model.alphabet.show(proof.word or ())}")
    summary = ModelSummary.of(
        model, analysis.loops_of(task.machine, task.limits), shallow=task.options.shallow
    )
    report = CompileReport(analysis, CascadeSummary.of(cascade), summary, simulation, proof)
    compiled = Compiled(task.language, cascade, model, work.slots, report.to_json(), certificate)
    return replace(work, compiled=compiled.sealed())


_IN_ORDER: tuple[Callable[[Work], Work], ...] = (analyse, decompose, synthesise, check)
STAGES = {stage.__name__: stage for stage in _IN_ORDER}


def compile_task(task: Task, progress: Callable[[str], None] = lambda stage: None) -> Compiled:
    """Run every stage. `progress` is told the name of each as it starts."""
    work = Work(task)
    for name, stage in STAGES.items():
        progress(name)
        work = stage(work)
    return _made(work.compiled)


def _made(product: T | None) -> T:
    assert product is not None, "the stages run in the order of STAGES"
    return product
