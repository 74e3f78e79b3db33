"""From a model to a checked stock model of what its weights compute, whatever the files beside them claim."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from synth.base.errors import CheckError, InputError, LimitError
from synth.base.kinds import Predict
from synth.base.limits import Limits
from synth.base.options import Options
from synth.driver import pipeline
from synth.driver.task import Task
from synth.export.source import Source
from synth.export.stock.check import Check, check
from synth.export.stock.model import StockModel, stock_model
from synth.language.transducer import Transducer
from synth.proof.extraction import extract
from synth.trials.verification import prove


@dataclass(frozen=True)
class Checked:
    """`language` is the DFA or the machine with labels, or None if the weights tell only their outputs."""

    model: StockModel
    check: Check
    language: Transducer | None
    notes: list[str]


def checked_model(source: Source, limits: Limits) -> Checked:
    """Return the stock model of the source's own cascade if that will do, and otherwise of one found anew."""
    machine, notes = _machine_of_the_weights(source, limits)
    kind, alphabet, is_as_claimed = machine.output.kind, source.model.alphabet, machine is source.machine
    language = source.language if is_as_claimed else None
    if language is None and kind in (Predict.VERDICT, Predict.LABELS):
        language = machine
    own = source.cascade if is_as_claimed else None
    if own and own.has_counters:
        notes.append("A stock model has no counters, so it is made from a deeper cascade without them.")
    elif own and (own.alphabet, own.output) == (machine.alphabet, machine.output):
        try:
            model = stock_model(own, alphabet, limits)
            return Checked(model, check(model, machine), language, notes)
        except CheckError as error:
            notes.append(f"The model's cascade.json did not serve, so another cascade was found: {error}.")
    task = Task(machine, Options(predict=kind), limits)
    cascade = pipeline.decompose(pipeline.analyse(pipeline.Work(task))).cascade
    assert cascade is not None
    model = stock_model(cascade, alphabet, limits)
    return Checked(model, check(model, machine), language, notes)


def _machine_of_the_weights(source: Source, limits: Limits) -> tuple[Transducer, list[str]]:
    """Return what the weights compute, with a note unless that is known to be their language."""
    if source.machine is None:
        return extract(source.model, limits), [
            "The model has no language.json; its weights were read instead."
        ]
    proof = prove(source.model, source.machine, limits)
    if proof.status == "proved":
        return source.machine, []
    if proof.status == "unknown" and _is_as_compiled(source, limits):
        return source.machine, [f"The export follows language.json, which has no proof: {proof.reason}."]
    try:
        machine = extract(source.model, limits)
    except LimitError as error:
        raise LimitError(
            f"the weights are not as compiled, and finding what they compute failed: {error}"
        ) from error
    if proof.word is None:
        return machine, []
    word = source.model.alphabet.show(proof.word)
    return machine, [
        f"The weights and language.json disagree on the word {word}. The export follows the weights."
    ]


def _is_as_compiled(source: Source, limits: Limits) -> bool:
    """Return whether the weights are exactly those that the compiler makes of the source's cascade."""
    model = source.model
    if source.language is not None and source.cascade is not None:
        task = Task(source.language, Options(dtype=model.dtype, layer_norm=model.layer_norm), limits)
        with suppress(InputError):
            again = pipeline.synthesise(pipeline.Work(task, profile=model.profile, cascade=source.cascade))
            ours, theirs = model.tensors(), again.model.tensors() if again.model else {}
            return ours.keys() == theirs.keys() and all(np.array_equal(ours[x], theirs[x]) for x in ours)
    return False
