"""Reduced ordered binary decision diagrams (Bryant, 1986), whose work is counted against a budget."""

from __future__ import annotations

import sys
from collections.abc import Callable

from synth.language.budget import Budget

ZERO, ONE = 0, 1
_STEPS_A_CHOICE = 8


class BooleanFunctions:
    """Boolean functions as numbers, equal exactly when the functions are. Low variables are tested first.

    >>> from synth.base.limits import Limits
    >>> bdd = BooleanFunctions(Budget(Limits(), "it"))
    >>> x, y = bdd.variable(0), bdd.variable(1)
    >>> bdd.choose(x, y, ZERO) == bdd.choose(y, x, ZERO)
    True
    """

    def __init__(self, budget: Budget) -> None:
        # Each function's first variable, and the function when that variable is 0 and when it is 1.
        self.tests: list[tuple[int, int, int]] = [(sys.maxsize, ZERO, ZERO), (sys.maxsize, ONE, ONE)]
        self._numbers: dict[tuple[int, int, int], int] = {}
        self._choices: dict[tuple[int, int, int], int] = {}
        self._spend = budget.spend

    def test(self, variable: int, low: int, high: int) -> int:
        """Return `high` if the variable is 1, else `low`. Both must test only later variables."""
        if low == high:
            return low
        key = (variable, low, high)
        number = self._numbers.setdefault(key, len(self.tests))
        if number == len(self.tests):
            self.tests.append(key)
        return number

    def variable(self, variable: int) -> int:
        """Return the function that is this variable."""
        return self.test(variable, ZERO, ONE)

    def negation(self, function: int) -> int:
        """Return the function that is 1 where this one is 0."""
        return self.choose(function, ZERO, ONE)

    def choose(self, condition: int, then: int, otherwise: int) -> int:
        """Return if-then-else of three functions, from which every connective follows."""
        if condition <= ONE:
            return then if condition else otherwise
        if then == otherwise:
            return then
        if then == ONE and otherwise == ZERO:
            return condition
        key = (condition, then, otherwise)
        found = self._choices.get(key)
        if found is None:
            self._spend(_STEPS_A_CHOICE)
            tests = self.tests
            (c, c0, c1), (t, t0, t1), (o, o0, o1) = tests[condition], tests[then], tests[otherwise]
            first = min(c, t, o)
            if c != first:
                c0 = c1 = condition
            if t != first:
                t0 = t1 = then
            if o != first:
                o0 = o1 = otherwise
            found = self._choices[key] = self.test(first, self.choose(c0, t0, o0), self.choose(c1, t1, o1))
        return found

    def substitution(self, value_of: Callable[[int], int]) -> Callable[[int], int]:
        """Return the map that puts the function `value_of(v)` in the place of each variable v."""
        done = {ZERO: ZERO, ONE: ONE}

        def substitute(function: int) -> int:
            if function not in done:
                self._spend(_STEPS_A_CHOICE)
                variable, low, high = self.tests[function]
                done[function] = self.choose(value_of(variable), substitute(high), substitute(low))
            return done[function]

        return substitute
