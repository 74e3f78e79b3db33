"""What the user chooses about training."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

from synth.base.errors import InputError
from synth.base.options import Options

_STEPS, _STEPS_UNTIL_PROVED = 800, 3_000
_LONGEST_WORD = 4_096


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The options of `train`. Where one is None, training chooses a value.

    `lengths` is not validated here, so it must come from `listed_lengths`.
    """

    attention: str | None = None
    dtype: str | None = None
    predict: str = Options.predict
    period: int = Options.period
    layers: int | None = None
    heads: int | None = None
    width: int | None = None
    lengths: tuple[int, ...] | None = None
    steps: int | None = None
    seed: int = 0
    until_proved: bool = False

    def __post_init__(self) -> None:
        _ = self.options  # building it validates attention, dtype, predict and period
        for name, least in {"layers": 0, "heads": 1, "width": 1, "steps": 1, "seed": 0}.items():
            value = getattr(self, name)
            if (value is not None or name == "seed") and (type(value) is not int or value < least):
                raise InputError(f"{name} (--{name}) must be a whole number from {least} up, not {value!r}")

    @property
    def options(self) -> Options:
        """The options that training shares with `compile`."""
        dtype = Options.dtype if self.dtype is None else self.dtype
        return Options(
            attention=self.attention,
            dtype=dtype,
            predict=self.predict,
            period=self.period,
            require_proof=False,
        )

    @property
    def budget(self) -> int:
        """The number of steps, over all attempts."""
        return self.steps or (_STEPS_UNTIL_PROVED if self.until_proved else _STEPS)


def listed_lengths(lengths: Iterable[int]) -> tuple[int, ...]:
    """Return the different lengths in rising order, or raise `InputError`."""
    if isinstance(lengths, str) or not isinstance(lengths, Iterable):
        raise InputError(f"lengths must be several whole numbers, such as range(21), not {lengths!r}")
    found: set[int] = set()
    for length in lengths:
        if not isinstance(length, Integral) or not 0 <= length <= _LONGEST_WORD:
            raise InputError(f"lengths (--lengths) must lie between 0 and {_LONGEST_WORD:,}, not {length!r}")
        found.add(int(length))
    if not found:
        raise InputError("lengths (--lengths) must name at least one length")
    return tuple(sorted(found))
