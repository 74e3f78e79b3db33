"""Affine maps prepared for many rows: a plain matrix product wherever that is provably exact."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from synth.model import steps
from synth.model.arithmetic import Format
from synth.model.form import Affine, Tensor

_SAFE_EXPONENT = 100  # well inside float32's range, so that nothing overflows or turns subnormal
_SMALL, _RECENT = 256, 16  # results are kept for inputs of so many entries, and for so many inputs


def _extent(values: Tensor) -> tuple[float, float]:
    """Return the values' largest size and the largest power of two that divides them all."""
    distinct = frozenset(values.tolist())  # compiled weights have few
    return _extent_of_set(distinct) if len(distinct) <= 16 else _extent_of_set.__wrapped__(distinct)


@lru_cache(maxsize=1024)
def _extent_of_set(distinct: frozenset[float]) -> tuple[float, float]:
    values = np.fromiter(distinct, np.float64)
    return float(np.abs(values).max(initial=0)), float(steps.grain(values).min(initial=2.0**_SAFE_EXPONENT))


class PreparedAffine:
    """`steps.affine` with fixed weights, on rows × inputs in float32. With `then`, the first map of an MLP.

    If all terms are multiples of a power of two g and their sizes sum to at most 2ᵖg, then every partial
    sum fits p bits, and a product in a type that wide is exact in whatever order BLAS takes it.
    """

    def __init__(self, W: Tensor, b: Tensor, number_format: Format, then: Iterable[Affine] = ()) -> None:
        self._W, self._b, self._format = W, b, number_format
        self._then = [PreparedAffine(W, b, number_format) for W, b in then]
        self._recent: dict[tuple[int, bytes], Tensor] = {}
        self._gain = float(np.abs(W, dtype=np.float64).sum(axis=0).max(initial=0))
        (_, self._W_grain), (self._bias, self._b_grain) = _extent(W[W.nonzero()]), _extent(b)
        self._finite = math.isfinite(self._gain + self._bias)
        # On multiples of u, all terms are multiples of `_grain`, and sums within `_room` have a bit to spare.
        self._grain = min(self._W_grain * number_format.u, self._b_grain, 1)
        self._room = self._grain * 2.0**23 if self._grain > 2.0**-_SAFE_EXPONENT else 0

    def __call__(self, x: Tensor) -> Tensor:
        if x.size > _SMALL:
            return self._through_all(x)
        # A layer that a deep model repeats sees the same few rows again and again.
        key = len(x), x.tobytes()
        if (known := self._recent.get(key)) is None:
            if len(self._recent) >= _RECENT:
                self._recent.clear()
            known = self._recent[key] = self._through_all(x)
        return known.copy()

    def _through_all(self, x: Tensor) -> Tensor:
        x, reach = self._bounded(x, math.inf)
        for affine in self._then:
            x, reach = affine._bounded(np.maximum(x, 0, out=x), reach)
        return x

    def _bounded(self, x: Tensor, reach: float) -> tuple[Tensor, float]:
        """Return the outputs and their reach, given that of the inputs.

        A finite reach says that all values are multiples of u and at most that large. Compiled models mostly
        hold such values, so one look at an MLP's input can vouch for all of its layers.
        """
        u = self._format.u
        if not reach * self._gain + self._bias < self._room:
            reach, units = float(np.abs(x).max(initial=0)), x / u
            if not reach * self._gain + self._bias < self._room or np.count_nonzero(units != np.rint(units)):
                return self._product(x), math.inf
        sums = self._W.T.dot(x.T)  # column by column, so that NumPy's inner loops are the long ones
        sums += self._b[:, np.newaxis]
        reach = (reach * self._gain + self._bias) * (1 + 2 * u)  # with room for the rounding
        is_kept = self._grain >= u and reach <= self._format.largest
        return self._format.narrow(sums.T), reach if is_kept else math.inf

    def _product(self, x: Tensor) -> Tensor:
        if self._finite and np.isfinite(x).all():
            is_read = self._W.any(axis=1)
            read, dense = (x, self._W) if is_read.all() else (x[:, is_read], self._W[is_read])
            size = float(np.abs(read).max(initial=0)) * self._gain + self._bias
            if size == 0:
                return np.zeros((len(x), len(self._b)), dtype=np.float32)
            if self._fits(read, size, 24):
                return self._format.narrow(read @ dense + self._b)
            if self._fits(read, size, 53):
                return self._format.fl(read.astype(np.float64) @ dense + self._b).astype(np.float32)
        return steps.affine(x, self._W, self._b, self._format).astype(np.float32)

    def _fits(self, x: Tensor, size: float, bits: int) -> bool:
        """Whether every term is a multiple of the least g for which `size` is under 2^bits · g."""
        if not 2.0**-_SAFE_EXPONENT < size < 2.0**_SAFE_EXPONENT:
            return False
        g = 2.0 ** (math.frexp(size * (1 + 2.0**-20))[1] - bits)  # `size` itself was rounded
        if self._b_grain < g:
            return False
        unit = g / self._W_grain
        if not x.size:
            return True
        if not 2.0**-_SAFE_EXPONENT < unit < 2.0**_SAFE_EXPONENT:
            return False
        multiples = x * np.float32(1 / unit)
        np.rint(multiples, out=multiples)
        multiples *= np.float32(unit)
        return bool((multiples == x).all())
