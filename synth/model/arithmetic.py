"""The five number types, and rounding to them (assumption F)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

_EXPONENT_BITS = np.uint64(0x7FF << 52)


@dataclass(frozen=True)
class Format:
    """A binary floating-point format. All five embed exactly in float32."""

    name: str
    precision: int  # significand bits, the hidden one included: the paper's p
    min_exponent: int  # the least normal number is 2 ** min_exponent
    largest: float
    has_infinity: bool = True

    @property
    def u(self) -> float:
        """2⁻ᵖ: the gap below 1, and half the gap above it."""
        return 2.0**-self.precision

    @cached_property
    def storage(self) -> np.dtype:
        """The NumPy type with this format's bits. Its sums, products and quotients are correctly rounded."""
        if hasattr(np, self.name):
            return np.dtype(self.name)
        import ml_dtypes

        return np.dtype(getattr(ml_dtypes, self.name))

    def narrow(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """`fl` for values that are exact in float32, from which a library cast rounds only once."""
        return values.astype(self.storage, copy=False).astype(np.float32, copy=False)

    def fl(self, values: ArrayLike) -> NDArray[np.float64]:
        """Round once from float64, to nearest with ties to even.

        Library casts go through float32 and so round twice.

        >>> FORMATS["float8_e5m2"].fl([1.125, 1.375, 1e6]).tolist()
        [1.0, 1.5, inf]
        """
        exact = np.asarray(values, dtype=np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            if self.name == "float32":
                return exact.astype(np.float32).astype(np.float64)
            # Adding a number whose last bit is the format's last bit makes the hardware round there.
            binade = (exact.view(np.uint64) & _EXPONENT_BITS).view(np.float64)
            binade = np.minimum(np.maximum(binade, 2.0**self.min_exponent), 2.0**128)
            shift = binade * (1.5 * 2.0 ** (53 - self.precision))
            size = np.abs(exact) + shift - shift
            overflow = np.inf if self.has_infinity else np.nan
            return np.asarray(np.copysign(np.where(size > self.largest, overflow, size), exact))


FORMATS = {
    number_format.name: number_format
    for number_format in (
        Format("bfloat16", 8, -126, (2 - 2.0**-7) * 2.0**127),
        Format("float16", 11, -14, 65504.0),
        Format("float32", 24, -126, (2 - 2.0**-23) * 2.0**127),
        Format("float8_e4m3fn", 4, -6, 448.0, has_infinity=False),
        Format("float8_e5m2", 3, -14, 57344.0),
    )
}
