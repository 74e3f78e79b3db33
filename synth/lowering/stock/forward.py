"""A checkpoint's forward pass in NumPy, in near-linear time, on a forest of words that share prefixes."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from synth.lowering.stock.checkpoint import GAIN, HEAD_WIDTH, TURNED, Checkpoint, DecoderBlock
from synth.lowering.stock.program import Span
from synth.model.arithmetic import FORMATS
from synth.model.form import Affine, Tensor
from synth.runner.distinct import Rows, distinct_rows
from synth.runner.forest import ORIGIN, Indices

_SLAB = 2**22  # numbers in an MLP's hidden layer at a time


class _Rounding(NamedTuple):
    """How an arithmetic rounds the values that it stores, and the factors of a matrix product.

    A factor is the same whether or not it was stored first, so it is rounded once.
    """

    stored: Callable[[Tensor], Tensor]
    factor: Callable[[Tensor], Tensor]

    def apply(self, affine: Affine, x: Tensor, columns: Indices | slice = slice(None)) -> Tensor:
        """Return the map of `x`, which is a factor already. The caller rounds the result."""
        return x @ self.factor(affine.W[:, columns]) + self.stored(affine.b[columns])

    def norm(self, x: Tensor) -> Tensor:
        """Return the normed rows, as a factor."""
        mean_square = np.einsum("ij,ij->i", x, x) / x.shape[1]
        return self.factor(self.stored(x / np.sqrt(mean_square + GAIN**2)[:, np.newaxis]) * GAIN)


def _rounding(arithmetic: str) -> _Rounding:
    if arithmetic == "tf32":  # float32 with 10 bits of mantissa in factors
        return _Rounding(np.asarray, lambda x: (x.view(np.uint32) + 0x1000 & 0xFFFFE000).view(np.float32))
    narrow = np.asarray if arithmetic == "float32" else FORMATS[arithmetic].narrow
    return _Rounding(narrow, narrow)


@np.errstate(over="ignore", under="ignore")  # a steep unit may be −∞ in float16 before its ReLU
def logits(checkpoint: Checkpoint, tokens: Indices, ancestry: Ancestry, arithmetic: str = "float32") -> Rows:
    """Return the logits at each position, given its token and its place in the forest.

    `arithmetic` is a field of `Reach`. Attention sums in float32, as fused kernels do. A head takes
    O(positions · log depth), because these checkpoints' queries are nearly constant. Only a flip-flop's
    changes, by growing sharper in long words, and there the last position's query stands for all.
    """
    rounding = _rounding(arithmetic)
    x = rounding.stored(checkpoint.embedding[tokens])
    for block in checkpoint.blocks:
        x = rounding.stored(x + _attention(block, rounding.norm(x), ancestry, checkpoint.period, rounding))
        used = np.flatnonzero(block.down.W.any(axis=1))
        down, step = Affine(block.down.W[used], block.down.b), max(1, _SLAB // checkpoint.units)
        for rows in np.split(x, range(step, len(x), step)):
            gate = np.maximum(rounding.stored(rounding.apply(block.gate, rounding.norm(rows), used)), 0)
            added = rounding.stored(rounding.apply(down, rounding.factor(gate * block.up.b[used])))
            rows[:] = rounding.stored(rows + added)
    is_read = checkpoint.unembedding.any(axis=1)
    table, ids = distinct_rows(rounding.norm(x)[:, is_read])
    last = checkpoint.unembedding[is_read]
    return Rows(
        rounding.stored(rounding.apply(Affine(last, np.zeros(last.shape[1], np.float32)), table)), ids
    )


class Ancestry:
    """A forest of positions, made from the one before each (or `ORIGIN`, at `bos`).

    For the distances 1, 2, 4, …, `rounds` pairs the positions that have an ancestor that far back with those
    ancestors (pointer doubling).
    """

    def __init__(self, parents: Indices) -> None:
        self.rounds: list[tuple[Indices, Indices]] = []
        self.depth, self.root = (parents != ORIGIN).astype(np.intp), np.flatnonzero(parents == ORIGIN)[0]
        above = parents.copy()
        while len(deep := np.flatnonzero(above != ORIGIN)):
            self.rounds.append((deep, above[deep]))
            self.depth[deep] += self.depth[above[deep]]
            above[deep] = above[above[deep]]


def _attention(
    block: DecoderBlock, x: Tensor, ancestry: Ancestry, period: int, rounding: _Rounding
) -> Tensor:
    """Return what the heads add."""
    places = np.flatnonzero(block.mix.W.any(axis=1))
    scored = np.flatnonzero(block.key.W.any(axis=0))
    query, key = (rounding.factor(rounding.apply(part, x, scored)) for part in (block.query, block.key))
    to_heads = (scored[:, np.newaxis] // HEAD_WIDTH == places // HEAD_WIDTH) * np.float32(HEAD_WIDTH**-0.5)
    total = rounding.factor(rounding.apply(block.value, x, places))
    if block.span is Span.ROTARY:
        # Only bos has a key and a value, and every query is (1, 0) before it is turned.
        others = ancestry.depth.astype(np.float32)[:, np.newaxis]
        angle = others * np.float32(2 * np.pi / period)
        turned = rounding.stored(np.where(scored % HEAD_WIDTH == TURNED[0], np.cos(angle), np.sin(angle)))
        scores = (turned * key[ancestry.root]) @ to_heads
        means = total[ancestry.root] / (1 + others * np.exp(np.minimum(-scores, 64)))
    else:
        rounds = ancestry.rounds if block.span is Span.PREFIX else ancestry.rounds[:1]
        first, last = query[ancestry.root], query[ancestry.depth.argmax()]
        means = _softmax_means((first * key) @ to_heads, total, rounds)
        if (is_late := (np.abs(query - first) > 1).any(axis=1)).any():
            means[is_late] = _softmax_means((last * key) @ to_heads, total, rounds)[is_late]
    return rounding.stored(rounding.apply(Affine(block.mix.W[places], block.mix.b), rounding.factor(means)))


def _softmax_means(top: Tensor, values: Tensor, rounds: list[tuple[Indices, Indices]]) -> Tensor:
    """Return each prefix's mean under these scores. A round joins the sums of two stretches of one length."""
    total, weight = values.copy(), np.ones_like(values)
    for here, there in rounds:
        ours, theirs = top.take(here, axis=0), top.take(there, axis=0)
        top[here] = highest = np.maximum(ours, theirs)
        ours, theirs = np.exp(ours - highest), np.exp(theirs - highest)
        for sums in (total, weight):
            sums[here] = sums.take(here, axis=0) * ours + sums.take(there, axis=0) * theirs
    return total / weight
