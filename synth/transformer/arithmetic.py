"""The five number types, and rounding to them (assumption F)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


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

    def fl(self, values: ArrayLike) -> NDArray[np.float64]:
        """Round once from float64, to nearest with ties to even.

        Library casts go through float32 and so round twice.

        >>> FORMATS["float8_e5m2"].fl([1.125, 1.375, 1e6]).tolist()
        [1.0, 1.5, inf]
        """
        exact = np.asarray(values, dtype=np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            quantum = np.maximum(np.frexp(exact)[1], self.min_exponent + 1) - self.precision
            rounded = np.ldexp(np.rint(np.ldexp(exact, -quantum)), quantum)
            overflow = np.copysign(np.inf, rounded) if self.has_infinity else np.nan
            return np.where(np.abs(rounded) > self.largest, overflow, rounded)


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
