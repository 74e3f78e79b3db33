"""The work that a search may do. It is counted in steps, not seconds, so equal inputs give equal cascades."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


class OutOfStepsError(Exception):
    """The search has used its budget."""


@dataclass
class StepBudget:
    """The steps that are left."""

    steps: int

    @contextmanager
    def share(self, most: int) -> Iterator[StepBudget]:
        """Give a part of the search a budget of its own, and charge this one with what that has used."""
        part = StepBudget(allowed := min(most, self.steps))
        yield part
        self.steps -= allowed - part.steps

    def spend(self, steps: int) -> None:
        """Take steps from the budget, and raise `OutOfStepsError` if it had too few."""
        self.steps -= steps
        if self.steps < 0:
            raise OutOfStepsError
