"""How large each object may grow before a job stops with `LimitError`."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from typing import Any

from synth.base.errors import InputError, LimitError


def _limit(default: int, counts: str) -> Any:
    return field(default=default, metadata={"counts": counts})


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Upper bounds on a job. The field `states` is the option `--max-states`, and so on."""

    pattern_length: int = _limit(100_000, "characters in a pattern")
    nesting: int = _limit(100, "levels of nested brackets")
    propositions: int = _limit(12, "propositions, whose sets are the symbols")
    file_bytes: int = _limit(16 * 2**20, "bytes in an automaton file")
    states: int = _limit(20_000, "automaton states")
    semigroup_bytes: int = _limit(256 * 2**20, "bytes for the semigroup")
    image_sets: int = _limit(50_000, "image sets")
    table_rows: int = _limit(1_000_000, "rows in the cascade's tables")
    parameters: int = _limit(50_000_000, "model parameters")
    explored_states: int = _limit(500_000, "states explored in a model")

    def __post_init__(self) -> None:
        for limit in fields(self):
            value = getattr(self, limit.name)
            if type(value) is not int or value < 1:
                raise InputError(f"{option_of(limit.name)} must be a whole number from 1 up, not {value!r}")

    def require(self, name: str, found: int, where: str = "") -> None:
        """Raise `LimitError` if `found` is past the limit `name`. `where` says what needed that much."""
        if found > getattr(self, name):
            counts = next(limit.metadata["counts"] for limit in fields(self) if limit.name == name)
            reached = f"{found:,}" if found < 10**18 else f"about 10^{math.log10(found):.0f}"
            raise LimitError(
                f"{where or 'this job'} needs more than the limit of {getattr(self, name):,} {counts} "
                f"(reached {reached}); raise it with {option_of(name)}"
            )


def option_of(name: str) -> str:
    """Return the command-line option of a field of `Limits`."""
    return "--max-" + name.replace("_", "-")


DEFAULT_LIMITS = Limits()
