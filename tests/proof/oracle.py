"""A judge for 8-bit and bfloat16 models that shares no code with the checker or the simulators.

It rounds by looking values up in a table, and searches the joint state of all heads with no short cut.
Sums are taken in float64, which is exact for the moderate weights of the tests.
"""

from functools import cache

import ml_dtypes
import numpy as np

BOS, EOS = 0, 1


@cache
def _table(dtype):
    """Return the values from 0 up, the first overflow included, and the ties between them."""
    storage = np.dtype(getattr(ml_dtypes, dtype))
    codes = np.arange(2 ** (8 * storage.itemsize - 1), dtype=f"u{storage.itemsize}")
    with np.errstate(invalid="ignore"):
        values = codes.view(storage).astype(np.float64)
    finite = values[np.isfinite(values)]
    grid = np.append(finite, 2 * finite[-1] - finite[-2])
    return values[: len(grid)], (grid[1:] + grid[:-1]) / 2


def rounded(x, dtype):
    values, ties = _table(dtype)
    size = np.abs(x)
    code = ties.searchsorted(size)
    code += (code & 1) & (ties[np.minimum(code, len(ties) - 1)] == size)
    return np.where(np.isnan(x), np.nan, np.copysign(values[code], x)) + 0.0


class _NewQuery(Exception):
    pass


class Oracle:
    """A state is a row: the phase, then for each layer the last values or (n, d) for each known query."""

    def __init__(self, model):
        self.model = model
        self.queries = [np.zeros((0, *layer.b_Q.shape)) for layer in model.layers]

    def fl(self, x):
        return rounded(x, self.model.dtype)

    def affine(self, x, W, b):
        return self.fl(np.einsum("ni,i...->n...", x, W.astype(np.float64)) + b)

    def norm(self, x, norm):
        if norm is None:
            return x
        return self.fl(norm.w * (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5) + norm.b)

    def shapes(self):
        for layer, queries in zip(self.model.layers, self.queries, strict=True):
            heads, d_value = layer.b_V.shape
            yield (heads, d_value) if layer.attention == "sliding" else (len(queries), heads, d_value + 1)

    def attend(self, depth, x, memory):
        layer, queries = self.model.layers[depth], self.queries[depth]
        v = self.affine(x, layer.W_V.swapaxes(0, 1), layer.b_V)
        if layer.attention == "sliding":
            return memory, v
        q = self.affine(x, layer.W_Q.swapaxes(0, 1), layer.b_Q)
        k = self.affine(x, layer.W_K.swapaxes(0, 1), layer.b_K)
        known = ((q[:, None] == queries) | (np.isnan(q[:, None]) & np.isnan(queries))).all(axis=(2, 3))
        if not known.any(axis=1).all():
            self.queries[depth] = np.concatenate([queries, q[~known.any(axis=1)][:1]])
            raise _NewQuery
        own = memory[np.arange(len(x)), known.argmax(axis=1)]
        heads = np.where(own[..., -1:] == 0, 0, self.fl(own[..., :-1] / own[..., -1:]))
        w = self.fl(np.exp(self.fl((queries * k[:, None]).sum(axis=3, keepdims=True))))
        after = self.fl(memory + np.concatenate([self.fl(w * v[:, None]), w], axis=3))
        if layer.attention == "sharp":
            after = np.where(after[..., -1:] > memory[..., -1:], after, memory)
        return heads, after

    def step(self, states, tokens):
        """Return the next states and the verdicts."""
        x, after, at = self.model.W_E[tokens].astype(np.float64), [(states[:, :1] + 1) % self.model.period], 1
        if self.model.W_pos is not None:
            x = self.fl(x + self.model.W_pos[states[:, 0].astype(int)])
        for depth, (layer, shape) in enumerate(zip(self.model.layers, self.shapes(), strict=True)):
            size = int(np.prod(shape))
            heads, memory = self.attend(depth, x, states[:, at : at + size].reshape(len(x), *shape))
            after.append(memory.reshape(len(x), size))
            at += size
            mixed = self.affine(heads.reshape(len(x), -1), layer.W_O.reshape(-1, x.shape[1]), 0)
            x = hidden = self.norm(self.fl(x + mixed), layer.ln1)
            for j, (W, b) in enumerate(layer.mlp):
                hidden = self.affine(np.maximum(hidden, 0) if j else hidden, W, b)
            x = self.norm(self.fl(x + hidden) if layer.mlp else x, layer.ln2)
        return np.hstack(after), self.affine(x, *self.model.unembed)[:, 0] > 0

    def after_bos(self):
        return self.step(np.zeros((1, 1 + sum(int(np.prod(shape)) for shape in self.shapes()))), [BOS])[0]

    def retrying(self, work):
        while True:
            try:
                with np.errstate(all="ignore"):
                    return work()
            except _NewQuery:
                continue

    def accepts(self, word):
        def work():
            state = self.after_bos()
            for letter in letters:
                state = self.step(state, [letter + 2])[0]
            return bool(self.step(state, [EOS])[1][0])

        letters = self.model.alphabet.encode(word)
        return letters is not None and self.retrying(work)

    def first_error(self, dfa, symbols):
        """Return the length of a shortest word over the symbols that the model gets wrong, or None."""
        tokens = np.array([EOS, *(self.model.alphabet.index(symbol) + 2 for symbol in symbols)])
        delta = dfa.delta[:, [dfa.alphabet.index(symbol) for symbol in symbols]]

        def work():
            states, places, seen, length = self.after_bos(), np.zeros(1, int), set(), 0
            while len(states):
                after, verdicts = self.step(np.repeat(states, len(tokens), 0), np.tile(tokens, len(states)))
                if (verdicts[:: len(tokens)] != dfa.accepting[places]).any():
                    return length
                after, places = after[np.arange(len(after)) % len(tokens) > 0], delta[places].ravel()
                fresh = {(row.tobytes(), places[i]): i for i, row in enumerate(after)}
                keep = [i for key, i in fresh.items() if key not in seen]
                seen.update(fresh)
                states, places, length = after[keep], places[keep], length + 1
            return None

        return self.retrying(work)
