"""A cascade's model: its draft, given coordinates, laid out in layers and written into matrices."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from synth.base.kinds import Profile
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.progress import advance
from synth.cascade.form import Cascade
from synth.lowering.allocation import allocate
from synth.lowering.layer_norm import with_layer_norm
from synth.lowering.layout import Layout, lay_out
from synth.lowering.levels import ModelDraft
from synth.lowering.network import Sum
from synth.lowering.residual import Holds, LayerDraft
from synth.model.arithmetic import FORMATS
from synth.model.form import Affine, Layer, Model, Slot, Tensor


def lower(
    cascade: Cascade,
    profile: Profile,
    dtype: str,
    limits: Limits = DEFAULT_LIMITS,
    *,
    layer_norm: bool = False,
) -> tuple[Model, tuple[Slot, ...]]:
    """Return the model of a cascade, and what its residual slots mean.

    The gadgets need every `set` and `write` to be 0 at `bos`, and a flip-flop's `set` to be 1 only with its
    `write`. The constructions see to that. A cascade with a period must have been `phases.separated`.
    """
    plan = _plan(cascade, profile, dtype, layer_norm)
    limits.require("parameters", plan.parameters, "the model")
    made = plan.model(), plan.slots()
    return with_layer_norm(*made, limits) if layer_norm else made


def parameters(cascade: Cascade, profile: Profile, dtype: str, limits: Limits = DEFAULT_LIMITS) -> int:
    """Return the size of a cascade's model without filling its matrices, or raise `LimitError`."""
    size = _plan(cascade, profile, dtype, False).parameters
    limits.require("parameters", size, "the model")
    return size


class _Plan:
    """A model whose every weight is decided."""

    def __init__(self, cascade: Cascade, profile: Profile, dtype: str, layer_norm: bool) -> None:
        self._cascade, self._profile, self._dtype = cascade, profile, dtype
        self._draft = draft = ModelDraft(cascade, profile, FORMATS[dtype])
        stream, self._tokens = draft.stream, cascade.vocabulary_size
        self._embedding_rows = self._tokens + (cascade.period if cascade.period > 1 else 0)
        # LayerNorm reads every coordinate, so under it no stale value is left for later levels to see.
        self._places = allocate(
            stream, self._embedding_rows + len(draft.logits), draft.top if layer_norm else 0
        )
        self._width, coordinate = self._places.width, self._places.coordinate
        added = [
            {coordinate[slot]: value for slot, value in layer.mlp.outputs.items()} for layer in stream.layers
        ]
        for number in sorted(self._places.cleared):
            slot = stream.slots[number]
            outputs = added[(slot.released or 0) // 2 - 1]
            outputs[coordinate[number]] = outputs.get(coordinate[number], Sum()) - slot.value
        bits = {number for number, slot in enumerate(stream.slots) if slot.holds is Holds.BIT}
        self._mlps: list[Layout] = []
        for number, (layer, outputs) in enumerate(zip(stream.layers, added, strict=True), 1):
            advance(f"laying out the MLP of layer {number} of {len(added)}")
            self._mlps.append(lay_out(layer.mlp, outputs, bits))

    @property
    def parameters(self) -> int:
        d_model = self._width
        size = self._embedding_rows * d_model + (d_model + 1) * len(self._draft.logits)
        for layer, mlp in zip(self._draft.stream.layers, self._mlps, strict=True):
            size += sum(2 * (d_model + 1) + len(head.values) * (2 * d_model + 1) for head in layer.heads)
            widths = [d_model, *map(len, mlp.hidden), d_model] if mlp.hidden else []
            size += sum((rows + 1) * columns for rows, columns in pairwise(widths))
        return size

    def slots(self) -> tuple[Slot, ...]:
        """Return what each coordinate means, in the order of writing. A slot lasts until it is cleared."""
        stream, places = self._draft.stream, self._places
        slots = (
            Slot(
                places.coordinate[number],
                slot.name,
                slot.first,
                slot.released - 1 if slot.released and number in places.cleared else 2 * len(stream.layers),
                *slot.meaning,
            )
            for number, slot in enumerate(stream.slots)
        )
        return tuple(sorted(slots, key=lambda slot: (slot.first, slot.index)))

    def model(self) -> Model:
        draft, cascade = self._draft, self._cascade
        embedding = np.zeros((self._embedding_rows, self._width), dtype=np.float32)
        W_E, W_pos = embedding[: self._tokens], embedding[self._tokens :]
        for slot, (by_token, phases, _) in draft.embedded.items():
            W_E[list(by_token), self._places.coordinate[slot]] = list(by_token.values())
            W_pos[list(phases), self._places.coordinate[slot]] = 1
        return Model(
            self._dtype,
            self._profile,
            cascade.alphabet,
            W_E,
            tuple(map(self._layer, draft.stream.layers, self._mlps)),
            self._affine(draft.logits),
            output=cascade.output,
            W_pos=W_pos if len(W_pos) else None,
        )

    def _layer(self, layer: LayerDraft, mlp: Layout) -> Layer:
        def stacked(heads: list[list[Sum]]) -> tuple[Tensor, Tensor]:
            W, b = self._affine([column for head in heads for column in head])
            return W.reshape(self._width, len(heads), -1).swapaxes(0, 1), b.reshape(len(heads), -1)

        W_K, b_K = stacked([[head.score] for head in layer.heads])
        W_Q, b_Q = np.zeros(W_K.shape, np.float32), np.ones(b_K.shape, np.float32)
        W_V, b_V = stacked([[value for value, _ in head.values] for head in layer.heads])
        W_O = np.zeros((*b_V.shape, self._width), np.float32)
        for number, head in enumerate(layer.heads):
            for place, (_, written) in enumerate(head.values):
                for slot, weight in written.items():
                    W_O[number, place, self._places.coordinate[slot]] = weight
        maps = (
            [*mlp.hidden, [mlp.outputs.get(index, Sum()) for index in range(self._width)]]
            if mlp.hidden
            else []
        )
        affines = tuple(map(self._affine, maps, [None, *map(len, mlp.hidden)]))
        return Layer(layer.attention, W_Q, W_K, W_V, b_Q, b_K, b_V, W_O, affines)

    def _affine(self, columns: Sequence[Sum], units: int | None = None) -> Affine:
        """Return a map with a column for each sum. They read slots, or else a hidden layer of `units`."""
        weights = np.zeros((self._width if units is None else units, len(columns)), dtype=np.float32)
        for index, column in enumerate(columns):
            for unit, weight in column.weights:
                weights[self._places.coordinate[unit.place] if units is None else unit.place, index] = weight
        return Affine(weights, np.array([column.bias + 0.0 for column in columns], dtype=np.float32))


_plan = lru_cache(maxsize=4)(_Plan)  # the cascade that is chosen has just been sized
