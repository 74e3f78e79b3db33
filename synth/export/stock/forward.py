"""A checkpoint's forward pass in NumPy and float32, on a forest of words that share their prefixes."""

from __future__ import annotations

import numpy as np

from synth.base.errors import CheckError
from synth.export.stock.checkpoint import GAIN, HEAD_WIDTH, Block, Checkpoint
from synth.export.stock.program import Span
from synth.model.form import Affine, Tensor
from synth.runner.distinct import Rows, distinct_rows
from synth.runner.forest import ORIGIN, Indices

_SLAB = 2**22  # numbers in an MLP's hidden layer at a time


def logits(checkpoint: Checkpoint, tokens: Indices, parents: Indices) -> Rows:
    """Return the logits at each position, given its token and the position before it (or `ORIGIN`).

    Takes O(positions · log depth) for a head, since the queries of these checkpoints are constants.
    """
    x = checkpoint.embedding[tokens]
    ancestors = _ancestors(parents)
    for block in checkpoint.blocks:
        x += _attention(block, _norm(x), ancestors)
        step = max(1, _SLAB // checkpoint.units)
        for rows in np.split(x, range(step, len(x), step)):
            read = _norm(rows)
            rows += _apply(block.down, np.maximum(_apply(block.gate, read), 0) * _apply(block.up, read))
    is_read = checkpoint.unembedding.any(axis=1)
    table, ids = distinct_rows(_norm(x)[:, is_read])
    return Rows(table @ checkpoint.unembedding[is_read], ids)


def _apply(affine: Affine, x: Tensor) -> Tensor:
    return x @ affine.W + affine.b


def _norm(x: Tensor) -> Tensor:
    mean_square = np.einsum("ij,ij->i", x, x) / x.shape[1]
    return x * (GAIN / np.sqrt(mean_square + GAIN**2))[:, np.newaxis]


def _ancestors(parents: Indices) -> list[tuple[Indices, Indices]]:
    """For the distances 1, 2, 4, …, return the positions with an ancestor that far back, and those."""
    found, above = [], parents.copy()
    while len(deep := np.flatnonzero(above != ORIGIN)):
        found.append((deep, above[deep]))
        above[deep] = above[above[deep]]
    return found


def _attention(block: Block, x: Tensor, ancestors: list[tuple[Indices, Indices]]) -> Tensor:
    """Return what the heads add. Each round joins the softmax sums of two stretches of the same length."""
    if block.query.W.any():
        raise CheckError("the stock model has a query that depends on its position's values")
    places = np.flatnonzero(block.mix.W.any(axis=1))
    # The score is linear in the key, but is summed last, as a kernel sums it.
    products = (_apply(block.key, x) * block.query.b).reshape(len(x), -1, HEAD_WIDTH)[:, places // HEAD_WIDTH]
    top = products @ np.full(HEAD_WIDTH, HEAD_WIDTH**-0.5, np.float32)
    total, weight = _apply(block.value, x)[:, places], np.ones_like(top)
    for here, there in ancestors if block.span is Span.PREFIX else ancestors[:1]:
        ours, theirs = top.take(here, axis=0), top.take(there, axis=0)
        top[here] = highest = np.maximum(ours, theirs)
        ours, theirs = np.exp(ours - highest), np.exp(theirs - highest)
        for sums in (total, weight):
            sums[here] = sums.take(here, axis=0) * ours + sums.take(there, axis=0) * theirs
    return total / weight @ block.mix.W[places] + block.mix.b
