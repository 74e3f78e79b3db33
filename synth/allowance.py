"""The time and memory that one job may take, which `synth.isolation` enforces."""

from __future__ import annotations

from dataclasses import dataclass

from synth.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """What one call may take: wall-clock `seconds`, and resident `memory` in MiB."""

    seconds: float = 600
    memory: int = 4096

    def __post_init__(self) -> None:
        for option, value in (("--max-seconds", self.seconds), ("--max-memory", self.memory)):
            if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
                raise InputError(f"{option} must be a number above 0, not {value!r}")


DEFAULT_ALLOWANCE = Allowance()
