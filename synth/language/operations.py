"""What `--reverse` and `--up-to` do to a language."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.budget import Budget
from synth.language.dfa import Dfa, explored_dfa
from synth.language.transducer import Transducer

_CELLS_A_STEP = 128  # NumPy reads that many in the time of one step of the budget


def reversal(dfa: Dfa, limits: Limits = DEFAULT_LIMITS, where: str = "the reversed language") -> Dfa:
    """Return the language of the mirrored words.

    Its states are the sets of old states from which the mirror of the word so far is accepted. No two of them
    are equivalent (Brzozowski), so only a result that is itself too large passes the limit on states.

    >>> from synth.language import read_pattern
    >>> reversal(read_pattern("[ab]*ab").dfa) == read_pattern("ba[ab]*").dfa
    True
    """
    budget, targets = Budget(limits, where), np.ascontiguousarray(dfa.delta.T, np.intp)

    def successors(packed: bytes) -> list[bytes]:
        budget.spend(targets.size // _CELLS_A_STEP)
        members = np.unpackbits(np.frombuffer(packed, np.uint8))
        return [row.tobytes() for row in np.packbits(members.take(targets), axis=1)]

    start = np.packbits(dfa.accepting).tobytes()
    return explored_dfa(dfa.alphabet, start, successors, lambda packed: packed[0] >> 7, budget)


def truncation(dfa: Dfa, longest: int, limits: Limits = DEFAULT_LIMITS) -> Dfa:
    """Return the words of the language that have at most `longest` symbols.

    >>> from synth.language import read_pattern
    >>> truncation(read_pattern("(aa)*").dfa, 5) == read_pattern("(aa){0,2}").dfa
    True
    """
    nearest = distances_to(dfa, np.flatnonzero(dfa.accepting).tolist())
    hopeless = (-1, 0)

    def counted(state: int, room: int) -> tuple[int, int]:
        return (state, room) if nearest.get(state, room + 1) <= room else hopeless

    def successors(pair: tuple[int, int]) -> list[tuple[int, int]]:
        return [counted(target, pair[1] - 1) for target in dfa.rows[pair[0]]]

    budget = Budget(limits, f"the language up to length {longest:,}")
    return explored_dfa(
        dfa.alphabet, counted(0, longest), successors, lambda pair: nearest.get(pair[0]) == 0, budget
    )


def distances_to(dfa: Transducer, goals: Iterable[int]) -> dict[int, int]:
    """Return the length of the shortest word to one of the goals, from each state that has one."""
    sources: list[list[int]] = [[] for _ in dfa.rows]
    for state, row in enumerate(dfa.rows):
        for target in set(row):
            sources[target].append(state)
    distance = dict.fromkeys(goals, 0)
    queue = list(distance)
    for state in queue:
        for source in sources[state]:
            if source not in distance:
                distance[source] = distance[state] + 1
                queue.append(source)
    return distance
