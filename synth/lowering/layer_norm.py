"""Appendix B's two LayerNorms, added to a finished model so that each rounds back to its input.

Every coordinate x gets a mirror −x, so the mean is 0. A quarter of the width holds anchors ±K, so
large that the other coordinates are lost in the variance. That is then K²/4, and the gain K/2 undoes it.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from synth.base.kinds import Encoding
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.model.form import Affine, Layer, Model, Norm, Slot, Tensor


def with_layer_norm(
    model: Model, slots: tuple[Slot, ...], limits: Limits = DEFAULT_LIMITS
) -> tuple[Model, tuple[Slot, ...]]:
    """Return the model with LayerNorms, and its slots. No coordinate of `model` may leave [−1, 1]."""
    narrow = model.d_model
    pairs = -(-narrow // 3)  # of anchors
    width = 8 * pairs
    # The other coordinates change the deviation by a factor of at most 1 + 1.5/K², within half a gap.
    anchor = 2.0 ** ((model.format.precision + 3) // 2)
    norm = Norm(np.full(width, anchor / 2, dtype=np.float32), np.zeros(width, dtype=np.float32))

    def reading(weights: Tensor) -> Tensor:
        return np.pad(weights, [(0, 0)] * (weights.ndim - 2) + [(0, width - narrow), (0, 0)])

    def writing(weights: Tensor) -> Tensor:
        rest = np.zeros((*weights.shape[:-1], width - 2 * narrow), dtype=np.float32)
        return np.concatenate([weights, 0 - weights, rest], axis=-1)

    def widened(layer: Layer) -> Layer:
        mlp = list(layer.mlp)
        if mlp:
            mlp[0] = Affine(reading(mlp[0].W), mlp[0].b)
            mlp[-1] = Affine(writing(mlp[-1].W), writing(mlp[-1].b))
        reads = {name: reading(getattr(layer, name)) for name in ("W_Q", "W_K", "W_V")}
        return replace(layer, **reads, W_O=writing(layer.W_O), mlp=tuple(mlp), ln1=norm, ln2=norm)  # type: ignore[arg-type]

    embedding = writing(model.W_E)
    embedding[:, -2 * pairs :] = [anchor, -anchor] * pairs
    unembed = Affine(reading(model.unembed.W), model.unembed.b)
    W_pos = None if model.W_pos is None else writing(model.W_pos)
    layers = tuple(map(widened, model.layers))
    wide = replace(model, W_E=embedding, W_pos=W_pos, layers=layers, unembed=unembed, layer_norm=True)
    limits.require("parameters", wide.parameters, "the model")
    scaffold = partial(Slot, encoding=Encoding.SCAFFOLD)
    mirrors = [scaffold(x.index + narrow, f"minus: {x.name}", x.first, x.last) for x in slots]
    last = 2 * len(model.layers)
    anchors = [scaffold(index, "LayerNorm anchor", 0, last) for index in range(width - 2 * pairs, width)]
    return wide, (*slots, *mirrors, *anchors)
