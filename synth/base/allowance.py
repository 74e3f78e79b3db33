"""The time and memory that one job may take, which `synth.system.isolation` enforces."""

from __future__ import annotations

from dataclasses import dataclass

from synth.base.errors import InputError, LimitError


@dataclass(frozen=True, kw_only=True)
class Allowance:
    """What one call may take: wall-clock `seconds`, and resident `memory` in MiB."""

    seconds: float = 600
    memory: int = 4096

    def __post_init__(self) -> None:
        for option, value in (("--max-seconds", self.seconds), ("--max-memory", self.memory)):
            if isinstance(value, bool) or not isinstance(value, int | float) or not value > 0:
                raise InputError(f"{option} must be a number above 0, not {value!r}")

    def out_of_time(self) -> LimitError:
        """Return the error of a job that has used up its time.

        >>> print(Allowance(seconds=1).out_of_time())
        this job needs more than the limit of 1 second; raise it with --max-seconds
        """
        return _excess(f"{self.seconds:g} second{'s' * (self.seconds != 1)}", "--max-seconds")

    def out_of_memory(self) -> LimitError:
        """Return the error of a job that holds more than its memory."""
        return _excess(f"{self.memory:,} MiB of memory", "--max-memory")


def _excess(limit: str, option: str) -> LimitError:
    return LimitError(f"this job needs more than the limit of {limit}; raise it with {option}")


DEFAULT_ALLOWANCE = Allowance()
