"""From a model to a checked stock model of what its weights compute, whatever the files beside them claim."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.errors import CheckError, InputError, LimitError
from synth.base.kinds import Predict
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cascade.form import Cascade
from synth.cascade.passes.plans import counting_cascade
from synth.driver import pipeline
from synth.driver.task import Task
from synth.export.source import Source
from synth.export.stock.check import StockCheck, check
from synth.export.stock.model import StockModel, stock_model
from synth.language.transducer import Transducer
from synth.lowering.stock.guards import CAPACITY
from synth.lowering.stock.levels import fits_stock_heads, has_flip_flops
from synth.lowering.weights import lower
from synth.proof.extraction import extract


@dataclass(frozen=True)
class Checked:
    """A stock model that has passed its check against `machine`, which gives the outputs that are due.

    `language` is the DFA or the machine with labels, or None if the weights tell only their outputs.
    """

    model: StockModel
    check: StockCheck
    machine: Transducer
    language: Transducer | None
    notes: list[str]


def checked_model(source: Source, limits: Limits, rotate: int | None) -> Checked:
    """Return the stock model of the source's own cascade if that will do, and otherwise of one found anew."""
    machine, notes = _machine_of_the_weights(source, limits)
    language = source.language if machine is source.machine else None
    if language is None and machine.output.kind in (Predict.VERDICT, Predict.LABELS):
        language = machine

    def checked(cascade: Cascade) -> Checked:
        model = stock_model(cascade, source.model.alphabet, limits, rotate)
        return Checked(model, check(model, machine), machine, language, notes)

    own = source.cascade if machine is source.machine else None
    if own and (own.alphabet, own.output) != (machine.alphabet, machine.output):
        own = None
    wants_counts = own and _is_shallow(source) and (has_flip_flops(own) or not fits_stock_heads(own))
    if wants_counts and (counting := _counting_cascade(machine, source.model.period, limits)):
        notes.append("The stock model is made from another cascade, which needs no flip-flops.")
        return checked(counting)
    if own and not fits_stock_heads(own):
        notes.append("No stock head holds the model's counters, so a deeper cascade without them is used.")
    elif own:
        try:
            return checked(own)
        except CheckError as error:
            notes.append(f"The model's cascade.json did not serve, so another cascade was found: {error}.")
    elif source.is_trained:
        notes.append(
            "These are not the trained weights, nor their circuit: they were compiled from the language that"
            " the trained model computes. Export without --stock to keep what was learnt."
        )
    task = Task(machine, Options(predict=machine.output.kind, period=source.model.period), limits)
    cascade = pipeline.decompose(pipeline.analyse(pipeline.Work(task))).cascade
    assert cascade is not None
    return checked(cascade)


def _counting_cascade(machine: Transducer, period: int, limits: Limits) -> Cascade | None:
    """Return a cascade of latches and counters alone, which there is for a language in C-RASP."""
    cascade = counting_cascade(Loops(machine, period, limits), CAPACITY)
    return cascade if cascade and fits_stock_heads(cascade) else None


def _is_shallow(source: Source) -> bool:
    """Return whether the model was compiled with `--shallow`. An older report does not say."""
    sizes = source.report.get("model")
    said = isinstance(sizes, dict) and sizes.get("shallow") is True
    return said or bool(source.cascade and source.cascade.has_counters)


def _machine_of_the_weights(source: Source, limits: Limits) -> tuple[Transducer, list[str]]:
    """Return what the weights compute, with a note unless that is known to be their language."""
    machine, proof = source.machine, source.proof
    if machine is None or proof is None:
        return extract(source.model, limits), [
            "The model has no language.json; its weights were read instead."
        ]
    if proof.status == "proved":
        return machine, []
    if proof.status == "unknown" and _is_as_compiled(source, limits):
        return machine, [f"The export follows language.json, which has no proof: {proof.reason}."]
    try:
        found = extract(source.model, limits)
    except LimitError as error:
        raise LimitError(
            "a stock model is built from the language of the weights, but these are not as compiled, and"
            f" finding what they compute failed: {error}. Without --stock they are exported as they are"
        ) from error
    if found == machine:
        return machine, []
    where = "" if proof.word is None else f" on the word {source.model.alphabet.show(proof.word)}"
    return found, [f"The weights and language.json disagree{where}. The export follows the weights."]


def _is_as_compiled(source: Source, limits: Limits) -> bool:
    """Return whether the weights are exactly those that the compiler makes of the source's cascade."""
    model = source.model
    if source.cascade is not None:
        with suppress(InputError):
            again, _ = lower(source.cascade, model.profile, model.dtype, limits, layer_norm=model.layer_norm)
            ours, theirs = model.tensors(), again.tensors()
            return ours.keys() == theirs.keys() and all(np.array_equal(ours[x], theirs[x]) for x in ours)
    return False
