"""Affine maps, evaluated exactly and audited: would float32 give the same in every order of summation?

It would for a sum whose terms, the bias included, are exact in float32 and

- are all multiples of a power of two g, with sizes that add up to at most 2²⁴g, so that nothing rounds; or
- hold at most two that are not zero, if rounding their sum to float32 first does not change the result.
"""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from synth.model import steps
from synth.model.arithmetic import Format
from synth.model.form import Tensor
from synth.proof.tables import Indices

_FLOAT32_BITS = 24
_FAR_FROM_OVERFLOW, _FAR_FROM_UNDERFLOW = 2.0**126, 2.0**-100
_TERMS_AT_ONCE = 2**20


def capacity_of(grain: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return how large multiples of `grain` may be together before float32 rounds their sum."""
    return np.minimum(grain * 2.0**_FLOAT32_BITS, _FAR_FROM_OVERFLOW) * (grain >= _FAR_FROM_UNDERFLOW)


class AffineMap:
    """The map fl(xW + b) under its name in `model.safetensors`."""

    def __init__(self, name: str, W: Tensor, b: Tensor) -> None:
        self.name, self.W, self.b = name, W, b

    def part(self, inputs: Indices, outputs: Indices) -> AffineMap:
        """Return the map from some of the inputs to some of the outputs."""
        return AffineMap(self.name, self.W.take(outputs, axis=1).take(inputs, axis=0), self.b.take(outputs))

    @cached_property
    def reads(self) -> Tensor:
        """1 where an output reads an input, else 0."""
        return (self.W != 0).astype(np.float32)

    @cached_property
    def nonzero(self) -> tuple[Indices, Indices, Tensor]:
        """The input, the output and the value of each weight that is not 0, by rising output."""
        outputs, inputs = self.W.T.nonzero()
        return inputs, outputs, self.W[inputs, outputs]

    @cached_property
    def sizes(self) -> NDArray[np.float64]:
        """The weights' sizes, with the bias as a last row."""
        return np.abs(np.concatenate([self.W, self.b[None]]), dtype=np.float64)

    @cached_property
    def capacity(self) -> NDArray[np.float64] | float:
        """How large each output's terms may be together, for integer inputs, before float32 rounds."""
        if not np.count_nonzero(np.rint(self.sizes) != self.sizes):
            return 2.0**_FLOAT32_BITS
        return capacity_of(steps.grain(self.sizes).min(axis=0))

    @cached_property
    def safe_integer(self) -> float:
        """Integer inputs up to this size round in no output. It is NaN if a weight is not finite.

        Nor do multiples of u up to u times this size, if that is at least 1, the input of the bias.
        """
        mass = self.sizes.sum(axis=0)
        if not math.isfinite(mass.sum()):
            return math.nan
        return float((self.capacity / mass).min(initial=_FAR_FROM_OVERFLOW))

    @cached_property
    def shifting(self) -> NDArray[np.bool_]:
        """The outputs whose weights are 0 or ±2ᵏ with k ≥ 0, so that a product only moves the point."""
        fraction, exponent = np.frexp(self.sizes[:-1])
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

    def suspect(self, name: str | None) -> None:
        """Record a map whose result may depend on the order, unless there is one already."""
        self.doubt = self.doubt or name

    def in_float32(self, x: Tensor, affine: AffineMap) -> Tensor:
        """Return fl(xW + b) for each row of x if one of the two rules holds, which is not tested here."""
        # Outputs lie column by column, since all the tests on them run down columns.
        return self.format.narrow((affine.W.T.dot(x.T) + affine.b[:, None]).T)

    def affine(self, x: Tensor, affine: AffineMap) -> Tensor:
        """Return fl(xW + b) for each row of x."""
        y = self.in_float32(x, affine)
        peak, u = float(np.abs(x).max(initial=1)), self.format.u
        if peak <= affine.safe_integer:
            multiples = x / u if peak <= affine.safe_integer * u else x
            if not np.count_nonzero(multiples != np.rint(multiples)):
                return y  # nothing rounded in float32
        rest = np.ones(len(affine.b), bool)
        if math.isfinite(peak) and not math.isnan(affine.safe_integer):
            rest = ~_free_by_bounds(x, (x != np.rint(x)).any(axis=0), affine)
        if rest.any():
            W, b = affine.W[:, rest], affine.b[rest]
            y[:, rest] = steps.affine(x, W, b, self.format)
            if self.doubt is None and not _free_term_by_term(x, W, b, y[:, rest], self.format):
                self.doubt = affine.name
        return y

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """Return fl(x + y). Rounding twice does no harm: float32 has 2p + 2 bits, or is the format itself."""
        return self.format.narrow(x + y)


def _free_by_bounds(x: Tensor, fractional: NDArray[np.bool_], affine: AffineMap) -> NDArray[np.bool_]:
    """Return the outputs that meet one of the module's two rules on all of x, by bounds on whole columns.

    For these the float32 product, in whatever order BLAS took it, rounds to the exact result. An output that
    is missed here is only evaluated more slowly. `fractional` marks the inputs that are not always integers.
    """
    # The first rule. With integer inputs every term is a multiple of the weights' grain, and `bound` is at
    # least the sum of the terms' sizes.
    bound = np.abs(x).max(axis=0, initial=0) @ affine.sizes[:-1] + affine.sizes[-1]
    free = (fractional @ affine.reads == 0) & (bound <= affine.capacity)
    if free.all():
        return free
    # The second rule. Shifted terms keep their p bits, so rounding a pair twice is harmless, as in `add`.
    pairs = affine.shifting & ~free & (bound < _FAR_FROM_OVERFLOW)
    # An output with more weights than two still qualifies if, in each row, the other inputs are 0.
    crowded = pairs & (affine.terms > 2)
    if crowded.any():
        terms = affine.reads[:, crowded].T @ (x.T != 0).astype(np.float32)
        pairs[crowded] = terms.max(axis=1, initial=0) + (affine.b[crowded] != 0) <= 2
    return free | pairs


def _free_term_by_term(x: Tensor, W: Tensor, b: Tensor, y: Tensor, number_format: Format) -> bool:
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
