"""The literal simulator: every query folds over every earlier position (Eq. 6). Quadratic, and plain.

It is the standard that the fast simulator is held to, bit for bit.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Head
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.model import steps
from synth.model.arithmetic import Format
from synth.model.form import Layer, Model, Tensor
from synth.model.steps import Values


def accepts(model: Model, word: str | Sequence[str]) -> bool:
    """Return the verdict at `eos`. A symbol outside the alphabet rejects."""
    letters = model.alphabet.encode(word)
    return letters is not None and bool(columns_on(model, letters)[-1, 0])


def columns_on(model: Model, letters: Sequence[int]) -> NDArray[np.bool_]:
    """Return which columns are on, as positions × columns."""
    return steps.columns_on(residuals(model, letters)[-1], model.unembed, model.format)


def residuals(model: Model, letters: Sequence[int]) -> Tensor:
    """Return the residual stream, as stages × positions × d_model (Definition 43)."""
    tokens = [BOS, *(FIRST_LETTER + letter for letter in letters), *[EOS] * model.output.at_eos]
    x = model.embeddings[np.arange(len(tokens)) % model.period, tokens]
    stages: list[np.ndarray] = [x]
    for layer in model.layers:
        heads = _attend(stages[-1], layer, model.format)
        stages.append(steps.after_attention(stages[-1], heads, layer, model.format))
        stages.append(steps.after_mlp(stages[-1], layer, model.format))
    return np.array(stages, dtype=np.float32) + np.float32(0)  # adding 0 turns −0 into 0


def _attend(x: Values, layer: Layer, number_format: Format) -> Values:
    """Return the heads' outputs, as positions × heads × d_value (Definitions 15 to 17)."""
    v = steps.project(x, layer.W_V, layer.b_V, number_format)
    match layer.attention:
        case Head.SLIDING:
            return np.concatenate([np.zeros_like(v[:1]), v[:-1]])
        case Head.SHARP | Head.SOFT:
            return _fold(x, v, layer, number_format)
        case _:
            assert_never(layer.attention)


def _fold(x: Values, v: Values, layer: Layer, number_format: Format) -> Values:
    """Return what sharp or soft heads read: Eq. 6, over the positions before each query."""
    q = steps.project(x, layer.W_Q, layer.b_Q, number_format)
    k = steps.project(x, layer.W_K, layer.b_K, number_format)
    n, d = np.zeros_like(v), np.zeros((len(x), layer.heads, 1))  # an accumulator for each query
    for source in range(len(x) - 1):
        later = slice(source + 1, None)
        w = steps.paired_weight(q[later], k[source], number_format)[..., np.newaxis]
        n[later], d[later] = steps.accumulate(
            n[later], d[later], w, v[source], number_format, sharp=layer.attention is Head.SHARP
        )
    return steps.readout(n, d, number_format)
