"""Finite precision (assumption F) in PyTorch. Tensors are float32 and hold values of the model's type."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor

SLAB = 2**22  # numbers in a temporary tensor, where the work can be cut up
_NATIVE = {"bfloat16": torch.bfloat16, "float16": torch.float16, "float32": torch.float32}
_EXPONENT_BITS = 0x7FF << 52


@dataclass(frozen=True)
class Arithmetic:
    """A binary floating-point format, and the operations that round to it."""

    name: str
    precision: int  # significand bits, the hidden one included
    min_exponent: int  # the least normal number is 2 ** min_exponent
    largest: float
    has_infinity: bool

    @property
    def kernel_dtype(self) -> torch.dtype:
        """The type for PyTorch's own kernels. They have no 8-bit arithmetic; bfloat16 holds both types."""
        return _NATIVE.get(self.name, torch.bfloat16)

    def fl(self, values: Tensor) -> Tensor:
        """Round once, to nearest with ties to even. Adding 0 at the end turns −0 into 0."""
        single = values.float()
        # PyTorch casts float64 by way of float32, which is one rounding only if that step loses nothing.
        if self.name == "float32" or (self.name in _NATIVE and bool((single == values).all())):
            return single.to(self.kernel_dtype).float() + 0.0
        exact = values.double()
        binade = (exact.view(torch.int64) & _EXPONENT_BITS).view(torch.float64)
        # Adding a number whose last bit is the format's last bit makes the hardware round there.
        shift = binade.clamp(2.0**self.min_exponent, 2.0**128) * (1.5 * 2.0 ** (53 - self.precision))
        size = exact.abs() + shift - shift
        size = size.masked_fill(size > self.largest, math.inf if self.has_infinity else math.nan)
        return size.copysign(exact).float() + 0.0

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """Return fl(x + y). float32 has over twice a narrower type's bits, so rounding twice is safe."""
        return self.fl(x + y)

    def affine(self, x: Tensor, W: Tensor, b: Tensor | None = None) -> Tensor:
        """Return fl(xW + b). The sum is taken in float64, where that of a compiled map is exact."""
        matrix, rows = W.double(), x.flatten(0, -2)
        bias = matrix.new_zeros(W.shape[1]) if b is None else b.double()
        parts = rows.split(max(1, SLAB // max(1, *W.shape)))
        result = torch.cat([self.fl(torch.addmm(bias, part.double(), matrix)) for part in parts])
        return result.reshape(*x.shape[:-1], W.shape[1])

    def running_sums(self, terms: Tensor, *, rising: bool = False) -> Tensor:
        """Return the sums of the first 0, 1, 2, … terms along axis 0, rounded after every addition.

        `torch.cumsum` would keep a wide accumulator. With `rising`, a step that gives NaN is skipped.
        """
        sums = torch.cat([terms.new_zeros(1, *terms.shape[1:]), terms]).to(
            _NATIVE.get(self.name, terms.dtype)
        )
        rows = sums.unbind()
        for before, row in pairwise(rows):
            if self.name in _NATIVE:
                row.add_(before)
            else:
                row.copy_(self.add(row, before))
            if rising:
                torch.fmax(row, before, out=row)
        return sums.float()
