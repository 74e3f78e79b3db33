"""Trained weights with their report, in the form that every command takes."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from synth.algebra import Analysis
from synth.base.kinds import Profile
from synth.base.limits import Limits
from synth.driver.report import REPORT_VERSION, ModelSummary
from synth.driver.result import Compiled
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.decision import Proof


def with_report(
    model: Model,
    language: Transducer,
    analysis: Analysis,
    proof: Proof,
    training: dict[str, Any],
    limits: Limits,
) -> Compiled:
    """Return the model and its report as a `Compiled` that has no cascade.

    `training` becomes the report's section of that name. It is empty for weights that were saved from a
    user's own training loop.
    """
    loops = analysis.loops_of(machine_for(language, model.output.kind), limits)
    # A profile that is too weak for the language has no least depth, so it gets the bound that all share.
    can_accept = analysis.period_classes[model.profile.language_class]
    summary = ModelSummary.of(model if can_accept else replace(model, profile=Profile.SOFT), loops)
    is_least = summary.least_depth and proof.status == "proved"
    report = {
        "format_version": REPORT_VERSION,
        **analysis.to_json(),
        "model": asdict(replace(summary, profile=model.profile.value, least_depth=is_least)),
        "training": training,
        "proof": proof.to_json(),
        "reused": False,
    }
    return Compiled(language, None, model, (), report).sealed()
