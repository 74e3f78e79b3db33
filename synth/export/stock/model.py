"""A stock model: its weights, its tokens, and which logit stands for which column of the output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, assert_never

import numpy as np

from synth.base.kinds import Predict
from synth.base.limits import Limits
from synth.cascade.form import Cascade
from synth.export.stock.vocabulary import Vocabulary
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.transducer import Output
from synth.lowering.network import Sum
from synth.lowering.stock.checkpoint import Checkpoint
from synth.lowering.stock.guards import UNLIMITED, Reach
from synth.lowering.stock.layout import lay_out
from synth.lowering.stock.levels import OVERRULING, lower
from synth.model.form import Slot, Tensor


class LogitLayout(NamedTuple):
    """How the logits give the output.

    `columns` has the output's column for each logit. That logit is `margin` where the column is on, and at
    most −`margin` where it is not. The logit `fallback` is always 0, so it is the largest where none is on.
    Where the model has no answer, the logit `invalid` is the largest; in a causal model it is `fallback`.
    """

    columns: tuple[int | None, ...]
    fallback: int
    invalid: int
    margin: float


@dataclass(frozen=True, eq=False)
class StockModel:
    """A cascade lowered to the weights of an ordinary transformer, with the tokens that it reads.

    `acts_as` maps each token of the vocabulary to the cascade's token, and padding to None. `reach` has the
    most tokens that the model is sure to answer in each arithmetic.
    """

    cascade: Cascade
    vocabulary: Vocabulary
    acts_as: tuple[int | None, ...]
    readout: LogitLayout
    checkpoint: Checkpoint
    slots: tuple[Slot, ...]
    reach: Reach

    @property
    def dtypes(self) -> tuple[str, ...]:
        """The number types in which it answers its longest input."""
        return tuple(
            x for x in ("float32", "bfloat16", "float16") if getattr(self.reach, x) == self.reach.float32
        )

    @property
    def longest(self) -> int | None:
        """The most tokens that it answers, or None if there is no such limit."""
        return None if self.reach.float32 == UNLIMITED else self.reach.float32

    @property
    def parameters(self) -> int:
        """The number of stored values, zeros included."""
        return sum(tensor.size for tensor in self.tensors().values())

    def tensors(self) -> dict[str, Tensor]:
        """Return the tensors under their names in `model.safetensors`."""
        last = self.checkpoint.unembedding.T
        match kind := self.cascade.output.kind:
            case Predict.VERDICT:
                head = {"score.weight": last}
            case Predict.NEXT:
                head = {"lm_head.weight": last}
            case Predict.STATE | Predict.LABELS:
                head = {"score.weight": last, "score.bias": np.zeros(len(last), np.float32)}
            case _:
                assert_never(kind)
        return self.checkpoint.base_tensors() | head


def stock_model(
    cascade: Cascade, alphabet: Alphabet, limits: Limits, rotate: int | None = None
) -> StockModel:
    """Return the stock model of a cascade that fits stock heads. Its weights are not yet checked.

    `alphabet` is the plain model's. Its letters are the columns of `next`, and the cascade may join some.
    `rotate` is the seed of a random basis for the residual stream.
    """
    vocabulary = Vocabulary.of(alphabet, marks_cuts=cascade.output.kind is Predict.NEXT)
    found = [*(cascade.alphabet.index(letter.example) for letter in alphabet.letters), None]
    tokens = [BOS, EOS, *(FIRST_LETTER + (len(cascade.alphabet) if x is None else x) for x in found)]
    acts_as = tuple(None if meaning is None else tokens[meaning] for meaning in vocabulary.meanings)
    lowered, readout = lower(cascade, rotated=rotate is not None), _readout(cascade.output, vocabulary)

    def logit(value: Sum) -> Sum:
        return (value - value.bias + lowered.one * value.bias) * readout.margin

    by_column = {column: logit(x) for column, x in [*enumerate(lowered.columns), (None, Sum(bias=-1.0))]}
    logits = [by_column[column] for column in readout.columns]
    logits[readout.invalid] = logit(lowered.invalid * (2 * OVERRULING) - 1)  # above 0 before a column falls
    logits[readout.fallback] = Sum()
    checkpoint, slots = lay_out(lowered.program, logits, acts_as, cascade.period, limits)
    if rotate is not None:
        checkpoint = checkpoint.rotated(rotate)
    return StockModel(cascade, vocabulary, acts_as, readout, checkpoint, slots, lowered.reach)


def _readout(output: Output, vocabulary: Vocabulary) -> LogitLayout:
    """Return the layout of the logits for this kind of output.

    A causal model has a margin of 32, which leaves a wrong token a negligible probability. A classifier has a
    margin of 8, so that its softmax still has a gradient.
    """
    match output.kind:
        case Predict.VERDICT:
            return LogitLayout((None, 0, None), 0, 2, 8)
        case Predict.NEXT:
            columns = (*vocabulary.meanings[: vocabulary.unknown], None, None, None)
            return LogitLayout(columns, vocabulary.unknown, vocabulary.unknown, 32)
        case Predict.STATE | Predict.LABELS:
            count = len(output.names)
            return LogitLayout((*range(count), None, None), count, count + 1, 8)
        case _:
            assert_never(output.kind)
