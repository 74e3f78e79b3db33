"""What the user chooses about a model: its attention, number type, normalisation and output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from synth.base.errors import InputError
from synth.base.kinds import DTYPES, Predict, Profile


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `compile`. All but `require_proof` decide a model's bytes.

    `attention=None` takes the weakest profile that will do, or with `shallow` the one with the fewest layers.
    """

    attention: str | None = None
    dtype: str = "bfloat16"
    layer_norm: bool = False
    predict: str = "verdict"
    shallow: bool = False
    period: int = 1
    require_proof: bool = True

    def __post_init__(self) -> None:
        if self.attention is not None:
            Profile.named(self.attention, "attention")
        if self.dtype not in DTYPES:
            raise InputError(f"dtype must be one of {', '.join(DTYPES)}, not {self.dtype!r}")
        Predict.named(self.predict, "predict")
        if type(self.period) is not int or self.period < 1:
            raise InputError(f"period (--period) must be a whole number from 1 up, not {self.period!r}")
        for flag in ("layer_norm", "shallow", "require_proof"):
            if not isinstance(getattr(self, flag), bool):
                raise InputError(f"{flag} must be true or false, not {getattr(self, flag)!r}")

    def to_json(self) -> dict[str, Any]:
        """Return the keyword arguments that rebuild these options."""
        return dict(vars(self))
