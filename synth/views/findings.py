"""What a report may say of a model: the claims of its folder, each checked against the weights."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from synth.algebra import Analysis
from synth.api import ModelSource, extract, verify
from synth.base.errors import InputError
from synth.base.kinds import Encoding
from synth.base.limits import Limits
from synth.driver.folder import CASCADE, LANGUAGE, REPORT, digests_of
from synth.driver.result import Compiled
from synth.language import write_automaton
from synth.model.form import Model
from synth.views.examples import telling_word, trial_words
from synth.views.stream import Tracer, WordRun

_MOST_TRIALS, _TRIAL_WORK, _WORK_PER_LAYER = 16, 2**21, 2**13  # work is counted in parameters


@dataclass(frozen=True)
class Findings:
    """A model, the traced word that its report shows (`run`), and its `proof` as `verify --json` prints it.

    `follows_cascade` says that on every word tried the residual stream had the values of the cascade's wires.
    """

    compiled: Compiled
    run: WordRun
    proof: dict[str, Any]
    follows_cascade: bool

    @property
    def is_proved(self) -> bool:
        return bool(self.proof["status"] == "proved")

    @property
    def is_as_written(self) -> bool:
        """Whether the model and its language are the ones on which the report's figures were measured."""
        report = self.compiled.report
        return bool(report) and ("sha256" not in report or report == self.compiled.sealed().report)

    @property
    def wrong_word(self) -> Sequence[str] | None:
        """A word on which the weights and the language differ, if one is known."""
        return self.proof["word"] if self.proof["status"] == "refuted" else None


def examine(compiled: Compiled, word: str | Sequence[str] | None, limits: Limits, trusted: bool) -> Findings:
    """Trace a word through a model, and check the proof status that the model's report records.

    Unless the model is `trusted`, it is also tested on random words and proved again. A proof recorded as
    `unknown` is not tried again. Without a `word`, the trace is of a counterexample if one is found, and
    otherwise of a short accepted word.
    """
    model, tracer = compiled.model, Tracer(compiled)
    shown = tracer.run(telling_word(compiled.dfa) if word is None else word)
    with reading_report():
        proof = dict(compiled.report["proof"] if compiled.report else {"status": None})
        is_word = proof["status"] == "refuted" and model.alphabet.encode(proof["word"]) is not None
        words = [list(proof["word"])] if is_word else []
    if not trusted:
        trials = _TRIAL_WORK // (model.parameters + _WORK_PER_LAYER * len(model.layers))
        words += trial_words(compiled.dfa, min(max(trials, 1), _MOST_TRIALS))
    runs = [shown, *map(tracer.run, words)]
    if wrong := [run.wrong_prefix for run in runs if run.wrong_prefix is not None]:
        proof = {"status": "refuted", "word": min(wrong, key=len)}
    elif proof["status"] != "unknown" and not (trusted and proof["status"] == "proved"):
        proof = verify(compiled, limits=limits).to_json()
    is_refuted = proof["status"] == "refuted"
    if is_refuted and word is None:
        shown = tracer.run(proof["word"])
    return Findings(compiled, shown, proof, all(run.follows_cascade for run in runs) and not is_refuted)


def load(model: ModelSource, limits: Limits) -> Compiled:
    """Return a model in any form with its language, or raise `InputError` if its files do not fit together.

    The language of bare weights is the one that they accept.
    """
    if isinstance(model, Model):
        return Compiled(extract(model, limits=limits), None, model, (), {})
    if not isinstance(model, Compiled | str | os.PathLike):
        raise InputError(
            f"a model is a folder, a Compiled or a Model, not {type(model).__name__}; compile a language "
            "first, or give it to language_report"
        )
    compiled = model if isinstance(model, Compiled) else Compiled.load(model)
    weights, machine = compiled.model, compiled.machine
    fits = {
        LANGUAGE: (machine.alphabet, machine.output) == (weights.alphabet, weights.output),
        CASCADE: _has_shape_of_weights(compiled),
        REPORT: not compiled.report or compiled.report.get("states") == compiled.dfa.states,
    }
    for name, fit in fits.items():
        if not fit:
            raise InputError(
                f"the model's {name} does not belong to its other files; compile the model again"
            )
    return compiled if _names_own_language(compiled) else replace(compiled, report=_unnamed(compiled.report))


def require_same_classes(compiled: Compiled, analysis: Analysis) -> None:
    """Raise `ValueError` if a model's report gives other classes than a new analysis of its language."""
    recorded = compiled.report
    if recorded and (recorded["classes"], set(recorded["witnesses"])) != (
        analysis.classes,
        set(analysis.witnesses),
    ):
        raise ValueError(f"its classes are not those of {LANGUAGE}")


def _has_shape_of_weights(compiled: Compiled) -> bool:
    weights, cascade = compiled.model, compiled.cascade
    if cascade is None:
        return True
    stages, coordinates = range(2 * len(weights.layers) + 1), range(weights.d_model)
    wires = {None, *(wire.id for wire in cascade.wires())}
    return (
        (cascade.alphabet, cascade.output, cascade.period)
        == (weights.alphabet, weights.output, weights.period)
        and cascade.layers(weights.profile) == len(weights.layers)
        and all(s.index in coordinates and s.first in stages and s.wire in wires for s in compiled.slots)
        and all(s.part in wires for s in compiled.slots if s.encoding is Encoding.RECTANGLE)
    )


def _names_own_language(compiled: Compiled) -> bool:
    """Return whether language.json is still the one for which the report's title and notes were written."""
    with reading_report():
        written = compiled.report.get("sha256", {}).get(LANGUAGE)
    return written in (None, digests_of({LANGUAGE: write_automaton(compiled.dfa, "json").encode()})[LANGUAGE])


def _unnamed(report: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in report.items() if key not in ("title", "notes")}


@contextmanager
def reading_report() -> Iterator[None]:
    """Turn the faults that a report with missing or mistyped entries causes into a message."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"the model's {REPORT} is damaged ({error!r}); compile the model again") from error
