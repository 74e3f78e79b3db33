"""One layer as a core (Definition 11): what its heads remember, and the vectors that it gives."""

from __future__ import annotations

import math
from itertools import chain

import numpy as np

from synth.base.kinds import Head
from synth.base.limits import Limits
from synth.model import steps
from synth.model.arithmetic import Format
from synth.model.form import ATTENTION_TENSORS, Layer, Norm, Tensor
from synth.proof.audit import AffineMap, Audit
from synth.proof.machine import StreamMachine
from synth.proof.stacking import STATE_BYTES, Memory
from synth.proof.tables import Indices, distinct

_SMALL_LAYER = 2**11  # values in a layer and its input vectors


class LayerMaps:
    """A layer's affine maps, with the heads side by side."""

    def __init__(self, layer: Layer, index: int) -> None:
        def projection(name: str, W: Tensor, b: Tensor) -> AffineMap:
            return AffineMap(f"{block}.attn.{name}", W.transpose(1, 0, 2).reshape(d_model, b.size), b.ravel())

        block, d_model = f"blocks.{index}", layer.W_O.shape[2]
        self.layer = layer
        self.query = projection("W_Q", layer.W_Q, layer.b_Q)
        self.key = projection("W_K", layer.W_K, layer.b_K)
        self.value = projection("W_V", layer.W_V, layer.b_V)
        W_O = layer.W_O.reshape(layer.b_V.size, d_model)
        self.mix = AffineMap(f"{block}.attn.W_O", W_O, np.zeros(d_model, np.float32))
        self.mlp = [AffineMap(f"{block}.mlp.{j}.W", *affine) for j, affine in enumerate(layer.mlp)]
        self.width = max(d_model, layer.b_V.size, *(len(affine.b) for affine in self.mlp))

    def finish(self, x: Tensor, heads: Tensor, audit: Audit) -> Tensor:
        """Return the layer's output, given what its heads read (Eqs. 40 and 41)."""

        def normed(x: Tensor, norm: Norm | None) -> Tensor:
            return x if norm is None else steps.layer_norm(x, norm, audit.format).astype(np.float32)

        x = hidden = normed(audit.add(np.asfortranarray(x), audit.affine(heads, self.mix)), self.layer.ln1)
        for j, affine in enumerate(self.mlp):
            hidden = audit.affine(np.maximum(hidden, 0) if j else hidden, affine)
        return normed(audit.add(x, hidden) if self.mlp else x, self.layer.ln2)


def attention_weights(q: Tensor, k: Tensor, heads: int, number_format: Format) -> steps.Values:
    """Return fl(exp(fl(q·k))) as keys × queries × heads, from rows with the heads side by side."""
    d_key = q.shape[1] // max(heads, 1)
    queries, keys = q.reshape(len(q), heads, d_key), k.reshape(len(k), 1, heads, d_key)
    if d_key != 1:
        return steps.paired_weight(queries, keys, number_format)
    # One product is exact in float64, so there is no sum to take care of.
    return number_format.fl(np.exp(number_format.fl(np.multiply(queries, keys, dtype=np.float64)[..., 0])))


class _LayerCore:
    """A layer on top of a machine. An input is the number of one of its vectors, or −1 for that at `bos`."""

    def __init__(self, below: StreamMachine, maps: LayerMaps, audit: Audit) -> None:
        self._maps, self._audit, self.width = maps, audit, maps.width
        self._x = np.vstack([below.vectors, below.bos])
        self._q, self._k, self._v = (audit.affine(self._x, m) for m in (maps.query, maps.key, maps.value))
        self.bos = maps.finish(self._x[-1:], np.zeros_like(self._v[-1:]), audit)[0]

    def output(self, memory: Memory, inputs: Indices) -> Tensor:
        return self._maps.finish(self._x[inputs], self._read(memory, inputs), self._audit)

    def _read(self, memory: Memory, inputs: Indices) -> Tensor:
        raise NotImplementedError


class SlidingCore(_LayerCore):
    """Sliding heads remember the last value (Definition 17), here by its number."""

    overwrites = True

    def __init__(self, below: StreamMachine, maps: LayerMaps, audit: Audit) -> None:
        super().__init__(below, maps, audit)
        members, numbers = distinct(self._v + np.float32(0))
        self._values, self._written = self._v[members], numbers.astype(np.int32)[:, None].view(np.uint8)
        self.start = self._written[-1:]
        self._last: tuple[bytes, Tensor] | None = None

    def output(self, memory: Memory, inputs: Indices) -> Tensor:
        asked = memory.tobytes() + inputs.tobytes()
        if self._last is None or self._last[0] != asked:  # a core that is used again is mostly asked the same
            self._last = asked, super().output(memory, inputs)
        return self._last[1]

    def advance(self, memory: Memory, inputs: Indices) -> Memory:
        return self._written[inputs]

    def _read(self, memory: Memory, inputs: Indices) -> Tensor:
        return self._values[memory.copy().view(np.int32).ravel()]


class SlidingCores:
    """Makes sliding cores. One serves again for an equal layer on equal vectors, as in a delay line."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._made: dict[tuple[object, ...], SlidingCore] = {}

    def on(self, below: StreamMachine, layer: Layer, index: int) -> SlidingCore:
        """Return the core of the layer with this index."""
        norms = (norm for norm in (layer.ln1, layer.ln2) if norm is not None)
        tensors = [below.bos, below.vectors, *(getattr(layer, name) for name in ATTENTION_TENSORS)]
        tensors += chain(*layer.mlp, *norms)
        if sum(x.size for x in tensors) > _SMALL_LAYER:
            return SlidingCore(below, LayerMaps(layer, index), self._audit)
        key = tuple((x.shape, x.tobytes()) for x in tensors)
        if key not in self._made:
            self._made[key] = SlidingCore(below, LayerMaps(layer, index), self._audit)
        return self._made[key]


class FoldingCore(_LayerCore):
    """Soft and sharp heads remember an accumulator (n, d) for each query that can come (Proposition 9).

    A *latch* is a head whose every write adds (0, 0) under all queries, or under each some (w, w) with
    0 < w ≤ W, where W is a power of two and 2ᵖW is finite. Then n = d, which stops at 2ᵖW at the latest:
    the head reads 1 from its first (w, w) on, and one bit tells all.
    """

    overwrites = False

    def __init__(
        self, below: StreamMachine, maps: LayerMaps, audit: Audit, limits: Limits, where: str
    ) -> None:
        super().__init__(below, maps, audit)
        self._sharp = maps.layer.attention is Head.SHARP
        weights, self._key, self._query = self._weigh(limits, where)
        v = self._v.reshape(len(self._v), *maps.layer.b_V.shape)
        most = 2.0 ** math.floor(math.log2(audit.format.largest)) * audit.format.u
        small = np.all((weights > 0) & (weights <= most), axis=1)[self._key]
        zeros = np.all(weights == 0, axis=1)[self._key]
        sets, holds = small & (v == 1).all(axis=2), zeros & np.isfinite(v).all(axis=2)
        self._latches = (sets | holds)[np.append(below.at_letter, True)].all(axis=0)
        self.only_latches = bool(self._latches.all())
        self._sets = np.packbits(sets[:, self._latches], axis=1)
        self._cut = self._sets.shape[1]  # a memory has the latches' bits up to here, then the accumulators
        self._weights, self._values = weights[:, :, ~self._latches], v[:, ~self._latches]
        self._shape = (*self._weights.shape[1:], v.shape[2] + 1)  # queries × heads × (n, then d)
        empty = np.zeros((1, self._cut + 4 * math.prod(self._shape)), np.uint8)
        self.start = self.advance(empty, np.array([-1]))
        self.width = max(self.width, self.start.size)

    def _weigh(self, limits: Limits, where: str) -> tuple[steps.Values, Indices, Indices]:
        """Return the table of weights, and each input's key and query in it.

        Queries that weigh all keys alike are one, and share an accumulator.
        """
        heads = self._maps.layer.heads
        (queries, query), (keys, key) = distinct(self._q[:-1]), distinct(self._k)
        limits.require("explored_states", len(keys) * self._q[queries].size * 64 // STATE_BYTES, where)
        weights = attention_weights(self._q[queries], self._k[keys], heads, self._audit.format)
        members, numbers = distinct(weights.swapaxes(0, 1).reshape(len(queries), len(keys) * heads))
        return weights[:, members], key, numbers[query]

    def _accumulators(self, memory: Memory) -> Tensor:
        return memory[:, self._cut :].copy().view(np.float32).reshape(len(memory), *self._shape)

    def advance(self, memory: Memory, inputs: Indices) -> Memory:
        bits = memory[:, : self._cut] | self._sets[inputs]
        if self.only_latches:
            return bits
        sums = self._accumulators(memory)
        w, v = self._weights[self._key[inputs], ..., None], self._values[inputs, None]
        sums[..., :-1], sums[..., -1:] = steps.accumulate(
            sums[..., :-1], sums[..., -1:], w, v, self._audit.format, sharp=self._sharp
        )
        sums[np.isnan(sums)] = np.nan  # one NaN for all
        raw = sums.reshape(len(memory), (memory.shape[1] - self._cut) // 4).view(np.uint8)
        return np.concatenate([bits, raw], axis=1)

    def _read(self, memory: Memory, inputs: Indices) -> Tensor:
        heads = np.empty((len(inputs), *self._maps.layer.b_V.shape), np.float32)
        bits = np.unpackbits(memory[:, : self._cut], axis=1, count=int(self._latches.sum()))
        heads[:, self._latches] = bits[..., None]
        if not self.only_latches:
            sums = self._accumulators(memory)[np.arange(len(inputs)), self._query[inputs]]
            heads[:, ~self._latches] = steps.readout(sums[..., :-1], sums[..., -1:], self._audit.format)
        return heads.reshape(len(inputs), self._v.shape[1])
