"""One layer's heads over a forest of positions, from the weights alone (Definitions 15 to 17)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, assert_never

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Head
from synth.language.alphabet import BOS
from synth.model import steps
from synth.model.arithmetic import Format
from synth.model.form import Layer, Tensor
from synth.runner import summation
from synth.runner.distinct import Rows, distinct_rows
from synth.runner.forest import Bundle, Indices
from synth.runner.prepared import PreparedAffine

Scan = Callable[[NDArray, NDArray], None]
_SCANS: dict[str, Scan] = {"right-to-left": summation.right_to_left, "pairwise": summation.pairwise}
_SHARED_SUMS = 4  # denominators kept for later layers
_SLAB = 2**21  # accumulators held at once where queries differ


class Positions(NamedTuple):
    """A forest's `inner` positions, followed by an `eos` after some of them, which no position attends to."""

    tokens: Indices
    parents: Indices
    bundles: list[Bundle]
    inner: int
    denominators: dict[bytes, NDArray]  # running sums of one head's weights, by those weights


@dataclass
class Memory:
    """What a layer keeps of a word's earlier part: (n, d), or in `n` the value that a sliding head reads."""

    n: NDArray | int = 0
    d: NDArray | int = 0


class Written(NamedTuple):
    """What one position gives a layer's heads, and whether its own query is NaN."""

    terms: NDArray
    nan_query: bool = False


def _projection(W: Tensor, b: Tensor, number_format: Format) -> PreparedAffine:
    return PreparedAffine(W.transpose(1, 0, 2).reshape(W.shape[1], b.size), b.ravel(), number_format)


class SlidingHeads:
    """Heads that give the value of the position before."""

    streams = True

    def __init__(self, layer: Layer, number_format: Format) -> None:
        self._values = _projection(layer.W_V, layer.b_V, number_format)

    def __call__(self, x: Rows, positions: Positions, memory: Memory) -> Rows:
        """Return the heads' outputs side by side, and leave the last inner position in `memory`."""
        values = self._values(x.table)
        v = np.empty((len(values) + 1, values.shape[1]), dtype=np.float32)
        v[:-1], v[-1] = values, memory.n
        memory.n = v[x.ids[positions.inner - 1]].copy()
        table, ids = distinct_rows(v)
        return Rows(table, np.append(ids.take(x.ids), ids[-1]).take(positions.parents))

    def written(self, row: Tensor) -> Written:
        """Return the values of one position, from a table with its one row."""
        return Written(self._values(row))

    def step(self, kept: NDArray | None, written: Written) -> tuple[Tensor, NDArray]:
        """Return what one position reads, and what is kept for the next. Nothing is kept before `bos`."""
        return np.zeros_like(written.terms) if kept is None else kept, written.terms


class SummingHeads:
    """Sharp or soft heads. For each distinct query, the fold of Eq. 6 is one running sum.

    `streams` tells whether a word may be fed in parts: only if all positions share the query and the
    order of summation leaves one accumulator behind.
    """

    def __init__(self, layer: Layer, number_format: Format, order: str) -> None:
        self._layer, self._format = layer, number_format
        W = np.concatenate([layer.W_K, layer.W_V], axis=2)
        self._writes = _projection(W, np.concatenate([layer.b_K, layer.b_V], axis=1), number_format)
        self._queries = _projection(layer.W_Q, layer.b_Q, number_format) if layer.W_Q.any() else None
        self._sharp = layer.attention is Head.SHARP and order == summation.LEFT_TO_RIGHT
        self._read_by_nan = 0 if self._sharp else np.nan  # a sharp head skips every step of weight NaN
        self._scan = _SCANS.get(order, summation.left_to_right)
        wide = np.dtype(np.float64 if number_format.name == "float32" else np.float32)
        self._wide = order == "wide"
        self._type = wide if self._wide else number_format.storage
        self.streams = self._queries is None and order not in _SCANS

    def __call__(self, x: Rows, positions: Positions, memory: Memory) -> Rows:
        """Return the heads' outputs side by side, and leave the last inner position in `memory`."""
        table, ids = distinct_rows(self._writes(x.table))
        writes = Rows(table, ids.take(x.ids[: positions.inner]))
        if self._queries is not None:
            table, ids = distinct_rows(self._queries(x.table))
            return self._query_by_query(Rows(table, ids[x.ids]), writes, positions)
        outputs = self._fold(self._layer.b_Q[np.newaxis], writes, positions, memory)
        table, ids = distinct_rows(outputs[:, 0])
        heads = Rows(table.astype(np.float32), ids.take(positions.parents))
        return self._propagate_nan(heads, x, positions) if self._layer.b_Q.size else heads

    def written(self, row: Tensor) -> Written:
        """Return each head's w·v and, last, its w, from a table with the one row of a position."""
        terms, weights = self._terms(self._layer.b_Q[np.newaxis], self._writes(row))
        nan_query = self._layer.b_Q.size > 0 and not np.isfinite(row).all()
        return Written(np.concatenate([terms, weights], axis=-1)[0, 0], nan_query)

    def step(self, kept: NDArray | None, written: Written) -> tuple[Tensor, NDArray]:
        """Return what one position reads, and the accumulators (n, d) with that position added.

        This is one step of Eq. 6, for heads that stream. Nothing is kept before `bos`.
        """
        before = np.zeros_like(written.terms) if kept is None else kept
        d, after = before[:, -1:], before + written.terms
        read = self._quotient(before[:, :-1], d).astype(np.float32)
        if written.nan_query and kept is not None:
            read[:] = self._read_by_nan
        return read, np.where(after[:, -1:] > d, after, before) if self._sharp else after

    def _propagate_nan(self, heads: Rows, x: Rows, positions: Positions) -> Rows:
        """Even with W_Q = 0, a row that holds ∞ or NaN has the query NaN, and so every weight NaN."""
        finite = np.isfinite(x.table)
        if finite.all():
            return heads
        nan_query = ~finite.all(axis=1)[x.ids] & (positions.tokens != BOS)
        row = np.full((1, heads.table.shape[1]), self._read_by_nan, dtype=np.float32)
        return Rows(np.concatenate([heads.table, row]), np.where(nan_query, len(heads.table), heads.ids))

    def _query_by_query(self, queries: Rows, writes: Rows, positions: Positions) -> Rows:
        """Return the heads' outputs where queries differ: a running sum for each distinct query."""
        outputs = np.empty((len(queries.ids), self._layer.b_V.size), dtype=np.float32)
        step = max(1, _SLAB // (positions.inner * max(writes.table.shape[1], 1)))
        for first in range(0, len(queries.table), step):
            q = queries.table[first : first + step]
            folded = self._fold(q.reshape(len(q), *self._layer.b_Q.shape), writes, positions, Memory())
            asking = np.flatnonzero((queries.ids >= first) & (queries.ids < first + step))
            outputs[asking] = folded[positions.parents[asking], queries.ids[asking] - first]
        return distinct_rows(outputs)

    def _fold(self, q: Tensor, writes: Rows, positions: Positions, memory: Memory) -> NDArray:
        """Return what each query reads after each inner position, as positions × queries × width.

        One more row comes last, where the index `ORIGIN` finds it: what is read before the first position.
        """
        terms, weights = self._terms(q, writes.table)
        d = self._denominators(weights, writes.ids, positions, memory.d)
        if self._sharp and np.isnan(d).any():  # a sharp head skips such a step, so sum again without them
            d = _sums(_terms_by_position(weights, writes.ids, memory.d), positions, summation.while_rising)
        if np.array_equal(terms, weights) and np.array_equal(memory.n, memory.d):
            n = d  # the same terms from the same start, as in a latch
        else:
            n = _terms_by_position(terms, writes.ids, memory.n)
            if self._sharp:  # a step that does not raise d adds nothing to n (Definition 16)
                np.copyto(n[:-1], 0, where=~(d[:-1] > d[positions.parents[: positions.inner]]))
            n = _sums(n, positions, self._scan)
        memory.n, memory.d = n[-2].copy(), d[-2].copy()
        return self._quotient(n, d).reshape(len(n), len(q), self._layer.b_V.size)

    def _denominators(
        self, weights: NDArray, ids: Indices, positions: Positions, start: NDArray | int
    ) -> NDArray:
        """Return the running sums of the weights. Layers that weigh the positions alike share theirs."""
        terms, known = _terms_by_position(weights, ids, start), positions.denominators
        if weights.shape[1:] != (1, 1, 1):
            return _sums(terms, positions, self._scan)
        if (key := terms.tobytes()) not in known:
            if len(known) >= _SHARED_SUMS:
                known.clear()
            known[key] = _sums(terms, positions, self._scan)
        return known[key]

    def _terms(self, q: Tensor, writes: Tensor) -> tuple[NDArray, NDArray]:
        """Return w·v and w for rows of keys and values, as rows × queries × heads × (d_value, or 1)."""
        heads, d_key = self._layer.b_K.shape
        kv = writes.reshape(len(writes), 1, heads, d_key + self._layer.b_V.shape[1])
        if d_key == 1:  # the score is one product, with no sum to round
            score = self._format.narrow(q * kv[..., :1])
            w = self._format.fl(np.exp(score, dtype=np.float64)).astype(self._type)
        else:
            w = steps.paired_weight(q, kv[..., :d_key], self._format)[..., np.newaxis].astype(self._type)
        return w * kv[..., d_key:].astype(self._type), w

    def _quotient(self, n: NDArray, d: NDArray) -> NDArray:
        """Return fl(n / d), or 0 where d = 0. A quotient rounded to float32 and then narrowed is correct."""
        if self._wide:
            return steps.readout(n, d, self._format).astype(np.float32)
        # NumPy divides fastest in float32, and with no broadcasting along a short last axis.
        outputs = n.astype(np.float32)
        divisors = outputs if n is d else d.astype(np.float32).repeat(n.shape[-1], axis=-1)
        empty = divisors == 0
        outputs /= divisors
        outputs[empty] = 0
        return outputs.astype(self._type, copy=False)


def prepared_heads(layer: Layer, number_format: Format, order: str) -> SlidingHeads | SummingHeads:
    """Return a layer's heads, ready to run with this order of summation."""
    match layer.attention:
        case Head.SLIDING:
            return SlidingHeads(layer, number_format)
        case Head.SHARP | Head.SOFT:
            return SummingHeads(layer, number_format, order)
        case _:
            assert_never(layer.attention)


def _terms_by_position(table: NDArray, ids: Indices, start: NDArray | int) -> NDArray:
    """Return each inner position's row of `table`, and in one last row the sums to start from."""
    terms = np.empty((len(ids) + 1, *table.shape[1:]), table.dtype)
    table.take(ids, axis=0, out=terms[:-1], mode="clip")  # any other mode copies twice
    terms[-1] = start
    return terms


def _sums(terms: NDArray, positions: Positions, scan: Scan) -> NDArray:
    """Replace each position's term, in place, by the sum of the terms from its word's start to itself."""
    if terms.size:
        flat, parents = terms.reshape(len(terms), -1), positions.parents
        for first, length, lanes in positions.bundles:
            start, block = flat.take(parents[first : first + lanes], 0), flat[first : first + length * lanes]
            if length == 1 and scan is summation.left_to_right:  # most bundles are a level of a tree
                block += start
            else:
                scan(block.reshape(length, lanes, -1), start)
    return terms
