"""What reading one language may cost. Every bound here grows with the limit on states."""

from __future__ import annotations

from typing import NoReturn

from synth.base.errors import LimitError
from synth.base.limits import DEFAULT_LIMITS, Limits, option_of

# For each state that the limit allows. A step is about a fifth of a microsecond of Python.
_STEPS, _NFA_STATES, _CELLS = 1000, 10, 100


class Budget:
    """Stops a construction whose time or memory runs away long before its count of states does."""

    def __init__(self, limits: Limits, where: str) -> None:
        self.limits = limits
        self.where = where
        # A low limit is meant for the result, so it does not shrink the room to work in.
        self._scale = max(limits.states, DEFAULT_LIMITS.states)
        self._steps = _STEPS * self._scale

    def spend(self, steps: int) -> None:
        """Count work, done or about to be."""
        self._steps -= steps
        if self._steps < 0:
            self._stop("takes more work")

    def require_nfa(self, states: int) -> None:
        """Allow a nondeterministic automaton of this size."""
        if states > _NFA_STATES * self._scale:
            self.limits.require("states", states, self.where)

    def require_table(self, states: int, letters: int) -> None:
        """Allow a table of this size, which minimising may yet shrink."""
        if states > 2 * self.limits.states + 1000:
            self.limits.require("states", states, self.where)
        if states * letters > _CELLS * self._scale:
            self._stop(f"needs a larger table (reached {states:,} states by {letters:,} letters)")

    def _stop(self, cause: str) -> NoReturn:
        raise LimitError(
            f"{self.where} {cause} than the limit of {self._scale:,} automaton states allows; "
            f"raise it with {option_of('states')}"
        )
