"""Finite precision (assumption F) in PyTorch. Tensors are float32 and hold values of the model's type.

Rounding has no useful derivative. So each step has a rounded form, which gives its value, and a smooth form,
which gives its gradient: the straight-through estimator.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

SLAB = 2**22  # numbers in a temporary tensor, where the work can be cut up
_NATIVE = {"bfloat16": torch.bfloat16, "float16": torch.float16, "float32": torch.float32}
_EXPONENT_BITS = 0x7FF << 52


class _StraightThrough(torch.autograd.Function):
    """Gives the rounded tensor's values, and passes the gradient to the smooth one."""

    @staticmethod
    def forward(ctx: Any, smooth: Tensor, rounded: Tensor) -> Tensor:
        return rounded.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient, None


@dataclass
class Arithmetic:
    """A binary floating-point format, and the operations that round to it. A model's layers share one."""

    name: str
    precision: int  # significand bits, the hidden one included
    min_exponent: int  # the least normal number is 2 ** min_exponent
    largest: float
    has_infinity: bool
    rounds: bool = True  # if not, every step takes its smooth form

    @property
    def kernel_dtype(self) -> torch.dtype:
        """The type for PyTorch's own kernels. They have no 8-bit arithmetic; bfloat16 holds both types."""
        return _NATIVE.get(self.name, torch.bfloat16)

    @property
    def underflow(self) -> float:
        """The score below which an attention weight rounds to 0."""
        return (self.min_exponent - self.precision) * math.log(2)

    def step(self, smooth: Callable[..., Tensor], rounded: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
        """Return `rounded(*inputs)`, with the gradient of `smooth(*inputs)`."""
        if not self.rounds:
            return smooth(*inputs)
        if not (torch.is_grad_enabled() and any(x.requires_grad for x in inputs)):
            return rounded(*inputs)
        with torch.no_grad():
            values = rounded(*inputs)
        return _StraightThrough.apply(smooth(*inputs), values)

    def fl(self, values: Tensor) -> Tensor:
        """Round once, to nearest with ties to even. Adding 0 at the end turns −0 into 0."""
        # PyTorch casts float64 by way of float32, which would round twice.
        if self.name == "float32" or (self.name in _NATIVE and values.dtype == torch.float32):
            return values.to(self.kernel_dtype).float() + 0.0
        exact = values.double()
        binade = (exact.view(torch.int64) & _EXPONENT_BITS).view(torch.float64)
        # Adding a number whose last bit is the format's last bit makes the hardware round there.
        shift = binade.clamp_(2.0**self.min_exponent, 2.0**128).mul_(1.5 * 2.0 ** (53 - self.precision))
        result = (exact + shift).sub_(shift)
        if self.name in _NATIVE:  # only overflow is left, which the cast does
            return result.to(self.kernel_dtype).float()
        return torch.where(
            result.abs() > self.largest, result * (math.inf if self.has_infinity else math.nan), result
        ).float()

    def held(self, weight: Tensor) -> Tensor:
        """Return a weight as the format holds it. One that is being trained lies between such values."""
        return self.step(lambda x: x, self.fl, weight)

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """Return fl(x + y). float32 has over twice a narrower type's bits, so rounding twice is safe."""
        return self.held(x + y)

    def affine(self, x: Tensor, W: Tensor, b: Tensor | None = None) -> Tensor:
        """Return fl(xW + b), with W and b as the format holds them."""
        bias = W.new_zeros(W.shape[1]) if b is None else b
        flat = self.step(torch.addmm, self._rounded_affine, bias, x.flatten(0, -2), W)
        return flat.reshape(*x.shape[:-1], W.shape[1])

    def _rounded_affine(self, b: Tensor, x: Tensor, W: Tensor) -> Tensor:
        matrix = self.fl(torch.cat([W, b[None]]))  # the bias is one more row, read by a constant 1
        parts = torch.nn.functional.pad(x, (0, 1), value=1.0).split(max(1, SLAB // max(1, *W.shape)))
        return torch.cat([self.product(part, matrix) for part in parts])

    def product(self, left: Tensor, right: Tensor) -> Tensor:
        """Return the matrix product, each sum exact and then rounded once. Leading axes are batch axes."""
        rows, columns = left.double(), right.double()
        sums = rows @ columns
        result = self.fl(sums)
        # Multiples of g add up exactly in float64 while their sizes together stay under 2⁵³g.
        if _spread(left) * _spread(right) * left.shape[-1] <= 2.0 ** (52 - 2 * self.precision):
            return result
        sizes = rows.abs() @ columns.abs()
        inexact = sizes * ((1 / _grain(rows)) @ (1 / _grain(columns))) > 2.0**52
        error = sizes * (left.shape[-1] + 2) * 2.0**-52
        doubtful = inexact & sizes.isfinite() & (self.fl(sums - error) != self.fl(sums + error))
        *batch, i, j = doubtful.nonzero().unbind(1)
        terms = rows[(*batch, i)] * columns.mT[(*batch, j)]
        result[doubtful] = self.fl(sums.new_tensor([_sum_to_odd(row) for row in terms.tolist()]))
        return result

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
                row.copy_(self.fl(row + before))
            if rising:
                torch.fmax(row, before, out=row)
        return sums.float()


def _spread(values: Tensor) -> float:
    """Return the largest size divided by the least that is not 0; NaN or ∞ if a value is not finite."""
    if not values.numel():
        return 0.0
    sizes = values.abs()
    return sizes.max().item() / torch.nn.functional.threshold(sizes, 0.0, math.inf).min().item()


def _grain(values: Tensor) -> Tensor:
    """Return the largest power of two that divides each value; ∞ for 0 and for what is not finite."""
    fraction, exponent = torch.frexp(values.nan_to_num(0, 0, 0))
    significand = (fraction * 2.0**53).long()
    grain = (significand & -significand) * (exponent.double() - 53).exp2()
    return grain.masked_fill(significand == 0, math.inf)


def _sum_to_odd(terms: list[float]) -> float:
    """Sum exactly, and give an inexact result an odd last bit, so that rounding it sees no false tie."""
    total = math.fsum(terms)
    rest = math.fsum([*terms, -total])
    if rest and (total / math.ulp(total)) % 2 == 0:
        return math.nextafter(total, math.copysign(math.inf, rest))
    return total
