"""Definite languages as a cascade of U1 (Theorem 48)."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.base.kinds import Prime
from synth.base.limits import Limits
from synth.cascade.names import StateNames, reading_at
from synth.cascade.phases import PhasedToken
from synth.cascade.towers.form import ANY, Meanings, Method, Tower, TowerBuilder, require_floors
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.minimisation import row_classes

_METHOD = Method(
    "definite", "what the last few symbols say of the DFA's state, one symbol more at each level"
)


def definite_tower(loops: Loops, limits: Limits, most_floors: float = inf) -> Tower:
    """Return a tower with as many floors as the degree of definiteness, k.

    Floor j keeps the state's class, where two states are in one class if they give the same outputs after
    every word of exactly k − j letters. That class follows from the letter and the class on floor j − 1, and
    the class on the top floor decides the output. States of different phases are never in one class.
    """
    dfa, partitions = loops.dfa, _partitions(loops)
    require_floors(len(partitions) - 1, most_floors)
    builder = TowerBuilder(loops, limits)
    first = np.unique(loops.phase, return_index=True)[1].tolist()
    builder.restate(lambda seen: (seen, first[seen.phase]))
    names = StateNames(dfa)
    for distance in reversed(range(len(partitions) - 1)):
        _add_floor(builder, loops, partitions[distance], names)
    return builder.finish(lambda fact: int(dfa.emits[fact[1], fact[0].token]), _METHOD)


def _partitions(loops: Loops) -> list[NDArray[np.int32]]:
    """Return the class of each state at distance 0, 1, …, until each phase is one class."""
    partitions = [row_classes(np.column_stack([loops.dfa.output_classes, loops.phase]))]
    while partitions[-1].max() >= loops.period:
        if len(partitions) > loops.dfa.states:
            raise ValueError("the language is not definite")
        partitions.append(row_classes(partitions[-1][loops.dfa.delta]))
    return partitions


def _add_floor(builder: TowerBuilder, loops: Loops, partition: NDArray[np.int32], names: StateNames) -> None:
    """Add the floor that holds the state's class, numbered within its phase.

    A fact is a token with its phase, and a state of the class that the floor below holds.
    """
    dfa, by_phase = loops.dfa, [list[int]() for _ in range(loops.period)]
    code_of_class = []
    for state in np.unique(partition, return_index=True)[1].tolist():
        code_of_class.append(len(by_phase[loops.phase[state]]))
        by_phase[loops.phase[state]].append(state)
    code_of = np.array(code_of_class)[partition]
    width = max(map(len, by_phase))

    def drive(fact: tuple[PhasedToken, int]) -> tuple[int, PhasedToken]:
        seen, state = fact
        if seen.token < FIRST_LETTER:
            return (0 if seen.token == BOS else ANY), seen
        return int(code_of[dfa.rows[state][seen.token - FIRST_LETTER]]), seen

    def read(seen: PhasedToken) -> Iterator[tuple[int, tuple[PhasedToken, int]]]:
        for code, state in enumerate([0] if seen.token == BOS else by_phase[seen.phase]):
            yield code, (seen, state)

    def describe(codes: list[int]) -> str:
        states = np.flatnonzero(np.bincount(codes, minlength=width)[code_of]).tolist()
        return f"in {names(states[0])}" if len(states) == 1 else f"in a state of {names.set_of(states)}"

    codes, signals = Meanings.of(range(width), describe), partial(reading_at, dfa.alphabet, loops.period)
    builder.add(Prime.U1, "the class of the state", codes, drive, read, signals)
