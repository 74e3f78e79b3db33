"""Explore the states that a start state leads to, and number them breadth first."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from synth.base.progress import advance

S = TypeVar("S", bound=Hashable)
_STATES_A_REPORT = 2000


class Numbering(dict[S, int]):
    """Numbers states from 0 as they are first looked up.

    `states` lists them in that order and may grow inside a loop over it, which makes the loop a
    breadth-first search. `allow` is told each new count, and stops the search by raising.

    >>> number = Numbering()
    >>> number["p"], number["q"], number["p"], number.states
    (0, 1, 0, ['p', 'q'])
    """

    def __init__(self, allow: Callable[[int], object] = lambda count: None) -> None:
        self.states: list[S] = []
        self._allow = allow

    def __missing__(self, state: S) -> int:
        number = self[state] = len(self.states)
        self.states.append(state)
        self._allow(number + 1)
        if number and not number % _STATES_A_REPORT:
            advance(f"{number:,} states explored")
        return number


def explore(
    start: S, successors: Callable[[S], Iterable[S]], allow: Callable[[int], object] = lambda count: None
) -> tuple[list[S], list[list[int]]]:
    """Return the reachable states, `start` first, and for each the numbers of its successors.

    >>> explore(0, lambda n: [(n + 2) % 6, n])
    ([0, 2, 4], [[1, 0], [2, 1], [0, 2]])
    """
    number: Numbering[S] = Numbering(allow)
    number[start]
    return number.states, [list(map(number.__getitem__, successors(state))) for state in number.states]
