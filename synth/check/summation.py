"""Affine maps, evaluated exactly and audited: would float32 give the same in every order of summation?

It would for a sum whose terms, the bias included, are exact in float32 and

- are all multiples of a power of two g, with sizes that add up to at most 2²⁴g, so that nothing rounds; or
- hold at most two that are not zero, if rounding their sum to float32 first does not change the result.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from synth.transformer import steps
from synth.transformer.arithmetic import Format
from synth.transformer.model import Tensor

_FLOAT32_BITS = 24
_FAR_FROM_OVERFLOW = 2.0**126
_TERMS_AT_ONCE = 2**20


class AffineMap:
    """The map fl(xW + b) under its name in `model.safetensors`."""

    def __init__(self, name: str, W: Tensor, b: Tensor) -> None:
        self.name, self.W, self.b = name, W, b

    @cached_property
    def reads(self) -> Tensor:
        """1 where an output reads an input, else 0."""
        return (self.W != 0).astype(np.float32)

    @cached_property
    def sizes(self) -> NDArray[np.float64]:
        return np.abs(self.W, dtype=np.float64)

    @cached_property
    def finite(self) -> bool:
        return bool(np.isfinite(self.W).all() and np.isfinite(self.b).all())

    @cached_property
    def integral(self) -> NDArray[np.bool_]:
        """The outputs whose weights and bias are integers."""
        return (np.rint(self.W) == self.W).all(axis=0) & (self.b == np.rint(self.b))

    @cached_property
    def shifting(self) -> NDArray[np.bool_]:
        """The outputs whose weights are 0 or ±2ᵏ with k ≥ 0, so that a product only moves the point."""
        fraction, exponent = np.frexp(self.sizes)
        return ((fraction == 0) | ((fraction == 0.5) & (exponent > 0))).all(axis=0)

    @cached_property
    def terms(self) -> Tensor:
        """How many terms each output can have."""
        return self.reads.sum(axis=0) + (self.b != 0)


class Audit:
    """Evaluates affine maps. `doubt` names the first that was not seen to be free of summation order."""

    def __init__(self, number_format: Format) -> None:
        self.format = number_format
        self.doubt: str | None = None

    def affine(self, x: Tensor, affine: AffineMap) -> Tensor:
        """Return fl(xW + b) for each row of x."""
        rest = ~_plainly_free(x, affine)
        # Outputs lie column by column, since all the tests on them run down columns.
        y = self.format.narrow((affine.W.T @ x.T + affine.b[:, None]).T)
        if rest.any():
            W, b = affine.W[:, rest], affine.b[rest]
            y[:, rest] = steps.affine(x, W, b, self.format)
            if self.doubt is None and not _free(x, W, b, y[:, rest], self.format):
                self.doubt = affine.name
        return y

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """Return fl(x + y). Rounding twice does no harm: float32 has 2p + 2 bits, or is the format itself."""
        return self.format.narrow(x + y)


def _plainly_free(x: Tensor, affine: AffineMap) -> NDArray[np.bool_]:
    """Find quickly most outputs that are free on all of x, and for which a float32 product is thus right."""
    peak = np.abs(x).max(axis=0, initial=0)
    if not (affine.finite and np.isfinite(peak).all()):
        return np.zeros(len(affine.b), bool)
    bound = peak @ affine.sizes + np.abs(affine.b)
    reads_fraction = (x != np.rint(x)).any(axis=0) @ affine.reads > 0
    free = affine.integral & ~reads_fraction & (bound <= 2.0**_FLOAT32_BITS)
    if free.all():
        return free
    # Shifted terms keep their p bits, so a sum of two of them rounds twice as harmlessly as in `add`.
    pairs = affine.shifting & ~free & (bound < _FAR_FROM_OVERFLOW)
    crowded = pairs & (affine.terms > 2)
    if crowded.any():
        terms = affine.reads[:, crowded].T @ (x.T != 0).astype(np.float32)
        pairs[crowded] = terms.max(axis=1, initial=0) + (affine.b[crowded] != 0) <= 2
    return free | pairs


def _free(x: Tensor, W: Tensor, b: Tensor, y: Tensor, number_format: Format) -> bool:
    """Test the module's two rules on every single sum, whose true results are y."""
    if not all(np.isfinite(part).all() for part in (x, W, b)):
        return False
    read = np.argsort(W == 0, axis=0, kind="stable")[: np.count_nonzero(W, axis=0).max()]
    weights = np.vstack([np.take_along_axis(W, read, axis=0), b]).astype(np.float64)
    batch = max(1, _TERMS_AT_ONCE // weights.size)
    for first in range(0, len(x), batch):
        factors = x[first : first + batch, read]
        terms = np.concatenate([factors, np.ones((len(factors), 1, len(b)))], axis=1) * weights
        total, size = terms.sum(axis=1), np.abs(terms).sum(axis=1)
        exact = (terms.astype(np.float32) == terms).all(axis=1) & (size <= np.finfo(np.float32).max)
        unrounded = size <= 2.0**_FLOAT32_BITS * steps.grain(terms).min(axis=1)
        twice = number_format.narrow(total.astype(np.float32))
        pair = (np.count_nonzero(terms, axis=1) <= 2) & (twice == y[first : first + batch])
        if not (exact & (unrounded | pair)).all():
            return False
    return True
