"""What the user chooses about a model: its attention, number type and normalisation."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import Any

from synth.errors import InputError

# Each profile with the class that it accepts exactly (Table 1), in the order of preference.
PROFILE_CLASS = {
    "sliding": "definite",
    "sharp": "r_trivial",
    "sliding+sharp": "locally_r_trivial",
    "soft": "star_free",
}
PROFILES = tuple(PROFILE_CLASS)
DTYPES = ("bfloat16", "float16", "float32", "float8_e4m3fn", "float8_e5m2")


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options that decide a model's bytes. `attention=None` takes the weakest profile that will do."""

    attention: str | None = None
    dtype: str = "bfloat16"
    layer_norm: bool = False

    def __post_init__(self) -> None:
        if self.attention is not None and self.attention not in PROFILES:
            raise InputError(f"attention must be one of {', '.join(PROFILES)}, not {self.attention!r}")
        if self.dtype not in DTYPES:
            raise InputError(f"dtype must be one of {', '.join(DTYPES)}, not {self.dtype!r}")
        if not isinstance(self.layer_norm, bool):
            raise InputError(f"layer_norm must be true or false, not {self.layer_norm!r}")

    def to_json(self) -> dict[str, Any]:
        """Return the keyword arguments that rebuild these options."""
        return asdict(self)
