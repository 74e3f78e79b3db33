"""What a trained model learnt: its accuracy by length, and the checker's answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from synth.base.limits import Limits
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.decision import Proof
from synth.runner.simulator import Simulator, answer
from synth.training.examples import draw
from synth.trials.hunt import wrong_columns
from synth.trials.verification import prove

_WORDS = 100  # in each band
_TESTED_TO = 500  # letters, unless training went further


@dataclass(frozen=True)
class LengthBand:
    """The result of testing a model on words whose lengths lie in one range.

    `wrong` has each word on which the model failed, cut off at its first wrong output.
    """

    lengths: range
    wrong: list[tuple[str, ...]]

    def to_json(self) -> dict[str, Any]:
        """Return an entry of the report's `training.accuracy`."""
        counts = {"words": _WORDS, "wrong": len(self.wrong), "accuracy": (_WORDS - len(self.wrong)) / _WORDS}
        return {"shortest": self.lengths[0], "longest": self.lengths[-1], **counts}


def accuracy_by_length(model: Model, machine: Transducer, trained_on: Sequence[int]) -> list[LengthBand]:
    """Test the model on random words in each band of lengths, both within and beyond those trained on.

    The seed is fixed, so models with the same machine and training lengths are tested on the same words.
    """
    simulator, rng, bands = Simulator(model), np.random.default_rng(_WORDS), []
    for lengths in _spans(min(trained_on), max(trained_on)):
        if lengths[0] and not len(machine.alphabet):
            break
        words = [tuple(machine.alphabet.spell(word)) for word in draw(machine, lengths, _WORDS, rng)]
        bands.append(LengthBand(lengths, list(_mistakes(simulator, machine, words))))
    return bands


def _spans(shortest: int, longest: int) -> Iterator[range]:
    """Yield the lengths below those trained on, their own span, and then spans that double.

    >>> list(_spans(1, 200))
    [range(0, 1), range(1, 201), range(201, 401), range(401, 501)]
    """
    if shortest:
        yield range(shortest)
    yield range(shortest, longest + 1)
    last = _TESTED_TO if longest < _TESTED_TO // 2 else 2 * longest
    while longest < last:
        shortest, longest = longest + 1, min(max(2 * longest, 8), last)
        yield range(shortest, longest + 1)


def _mistakes(
    simulator: Simulator, machine: Transducer, words: list[tuple[str, ...]]
) -> Iterator[tuple[str, ...]]:
    at_eos = machine.output.at_eos
    for word, found in zip(words, simulator.answers(words, outputs=not at_eos), strict=True):
        due = machine.outputs(word)
        if at_eos and found.accepted != bool(due[-1]):
            yield word
        elif not at_eos and found.outputs != due:
            yield word[: [x == y for x, y in zip(found.outputs or (), due, strict=True)].index(False)]


def final_proof(model: Model, machine: Transducer, limits: Limits, bands: Sequence[LengthBand]) -> Proof:
    """Return the checker's answer about the model.

    If the checker cannot decide but a test in `bands` failed, the shortest failing word refutes the model.
    """
    proof, wrong = prove(model, machine, limits), [word for band in bands for word in band.wrong]
    if proof.status != "unknown" or not wrong:
        return proof
    word = min(wrong, key=len)
    column, is_on = wrong_columns(model, answer(model, word), machine, word)[0]
    proof = replace(proof, status="refuted", word=word, reason=None)
    return proof if model.output.at_eos else replace(proof, column=column, column_is_on=is_on)
