"""The fast forward pass. It sees only the model, and gives the reference simulator's bits.

Each layer works on the distinct rows of the residual stream, and only the running sums on all positions.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import ArrayLike, NDArray

from synth.language.alphabet import EOS
from synth.model import steps
from synth.model.arithmetic import Format
from synth.model.form import ATTENTION_TENSORS, Layer, Model, Norm, Tensor
from synth.runner.attention import Memory, Positions, prepared_heads
from synth.runner.distinct import Rows, distinct_pairs, distinct_rows
from synth.runner.forest import Forest
from synth.runner.prepared import PreparedAffine
from synth.runner.summation import LEFT_TO_RIGHT, require_order

_SLAB = 2**16  # hidden units evaluated at once, to stay in the cache
_SHARED = 2**14  # the most weights in a layer that is compared with the others


class PreparedLayer:
    """One layer (Definition 11), with its affine maps prepared for many rows."""

    def __init__(self, layer: Layer, number_format: Format, order: str) -> None:
        self._layer, self._format = layer, number_format
        self.heads = prepared_heads(layer, number_format, order)
        d_model = layer.W_O.shape[2]
        W_O = layer.W_O.reshape(layer.b_V.size, d_model)
        self._mix = PreparedAffine(W_O, np.zeros(d_model, dtype=np.float32), number_format)
        self._mlp = PreparedAffine(*layer.mlp[0], number_format, layer.mlp[1:]) if layer.mlp else None
        self._slab = max(256, _SLAB // max([d_model, *(len(b) for _, b in layer.mlp)]))

    def after_attention(self, x: Rows, positions: Positions, memory: Memory) -> Rows:
        """Return the residual stream after attention, evaluated once for each pair of row and head output."""
        heads = self.heads(x, positions, memory)
        rows, outputs, ids = distinct_pairs(x, heads)
        sums = x.table.take(rows, axis=0)
        sums += self._mix(heads.table).take(outputs, axis=0)
        return Rows(self._normed(sums, self._layer.ln1), ids)

    def after_mlp(self, x: Rows) -> Rows:
        """Return the residual stream after the MLP, with the rows that have become equal merged."""
        result = np.empty_like(x.table)
        for first in range(0, len(result), self._slab):
            result[first : first + self._slab] = self._with_mlp(x.table[first : first + self._slab])
        table, ids = distinct_rows(result)
        return Rows(table, ids.take(x.ids))

    def from_heads(self, rows: Tensor, heads: Tensor) -> Tensor:
        """Return what the whole layer makes of these rows, given what its heads read for each."""
        return self._with_mlp(self._normed(rows + self._mix(heads), self._layer.ln1))

    def _with_mlp(self, rows: Tensor) -> Tensor:
        return self._normed(rows + self._mlp(rows) if self._mlp else rows, self._layer.ln2)

    def _normed(self, sums: Tensor, norm: Norm | None) -> Tensor:
        # float32 has over twice the bits of each narrower format, so a sum rounded twice is still right.
        x = self._format.narrow(sums)
        return x if norm is None else steps.layer_norm(x, norm, self._format).astype(np.float32)


def _prepared_layers(model: Model, order: str) -> Iterator[PreparedLayer]:
    """Prepare equal layers once. A deep model, such as that of `a{1000}`, repeats a few small ones."""
    known: dict[object, PreparedLayer] = {}
    for number, layer in enumerate(model.layers):
        parts = [*layer.mlp, layer.ln1 or (), layer.ln2 or ()]
        tensors = [*(getattr(layer, name) for name in ATTENTION_TENSORS), *chain.from_iterable(parts)]
        is_small = sum(x.size for x in tensors) <= _SHARED
        key = (layer.attention, *((x.shape, x.tobytes()) for x in tensors)) if is_small else number
        if key not in known:
            known[key] = PreparedLayer(layer, model.format, order)
        yield known[key]


@dataclass
class Prefix:
    """What is kept of a word's earlier parts: the number of their positions, and each layer's memory."""

    positions: int
    layers: list[Memory]


class Forward:
    """A model prepared for running. Orders other than left to right need paths that start at the origin."""

    def __init__(self, model: Model, order: str = LEFT_TO_RIGHT) -> None:
        require_order(order)
        self._embeddings, self._at_eos = model.embeddings, model.output.at_eos
        with np.errstate(all="ignore"):
            self.layers = list(_prepared_layers(model, order))
            self._unembed = PreparedAffine(*model.unembed, model.format)

    @property
    def streams(self) -> bool:
        """Whether a word may be fed in parts, with `new_memory` carried from each to the next."""
        return all(layer.heads.streams for layer in self.layers)

    def new_memory(self) -> Prefix:
        """Return the memory before `bos`."""
        return Prefix(0, [Memory() for _ in self.layers])

    def stages(self, forest: Forest, ends: ArrayLike, memory: Prefix | None = None) -> Iterator[Rows]:
        """Yield the residual stream at each stage: the forest's positions, then an `eos` after each end.

        `memory` holds what precedes the origin, and afterwards what precedes a sequel to the last position.
        """
        memory = memory or self.new_memory()
        parents = np.concatenate([forest.parents(), np.asarray(ends, dtype=np.intp)])
        tokens = np.full(len(parents), EOS, dtype=np.intp)
        tokens[: forest.size] = forest.tokens()
        positions = Positions(tokens, parents, forest.bundles, forest.size, {})
        period, vocabulary, d_model = self._embeddings.shape
        x = Rows(self._embeddings.reshape(period * vocabulary, d_model), tokens)
        if period > 1:  # finding the depths takes a pass over the forest
            depths = np.append(forest.depths() + 1, 0).take(parents)  # `ORIGIN` finds the last entry
            x = Rows(x.table, tokens + (memory.positions + depths) % period * vocabulary)
        memory.positions += forest.size
        yield x
        for layer, kept in zip(self.layers, memory.layers, strict=True):
            with np.errstate(all="ignore"):
                attended = layer.after_attention(x, positions, kept)
                x = layer.after_mlp(attended)
            yield attended
            yield x

    def columns_on(self, forest: Forest, ends: ArrayLike, memory: Prefix | None = None) -> Rows:
        """Return which columns are on for the word that leads to each of the positions `ends`.

        A verdict is read at an `eos` that follows the position, and any other output at the position itself.
        """
        x = deque(self.stages(forest, ends if self._at_eos else [], memory), maxlen=1).pop()
        read = x.ids[forest.size :] if self._at_eos else x.ids[np.asarray(ends, dtype=np.intp)]
        return Rows(self.read_out(x.table), read)

    def read_out(self, rows: Tensor) -> NDArray[np.bool_]:
        """Return which columns are on at each of the last layer's rows."""
        with np.errstate(all="ignore"):
            return self._unembed(rows) > 0
