"""Definite languages as a cascade of U1 (Theorem 48)."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Prime
from synth.base.limits import Limits
from synth.cascade.names import StateNames, reading
from synth.cascade.towers.form import ANY, Meanings, Tower, TowerBuilder, require_floors
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.minimisation import row_classes
from synth.language.transducer import Transducer


def definite_tower(dfa: Transducer, limits: Limits, most_floors: float = inf) -> Tower:
    """Return a tower with as many floors as the degree of definiteness, k.

    Floor j keeps the state's class, where two states are in one class if they give the same outputs after
    every word of exactly k − j letters. That class follows from the letter and the class on floor j − 1, and
    the class on the top floor decides the output.
    """
    partitions = _partitions(dfa)
    require_floors(len(partitions) - 1, most_floors)
    builder = TowerBuilder(dfa, limits)
    builder.restate(lambda token: (token, 0))
    names = StateNames(dfa)
    for distance in reversed(range(len(partitions) - 1)):
        _add_floor(builder, dfa, partitions[distance], names)
    return builder.finish(lambda fact: int(dfa.emits[fact[1], fact[0]]), "definite")


def _partitions(dfa: Transducer) -> list[NDArray[np.int32]]:
    """Return the class of each state at distance 0, 1, …, until one class is left. State 0 is in class 0."""
    partitions = [dfa.output_classes]
    while partitions[-1].any():
        if len(partitions) > dfa.states:
            raise ValueError("the language is not definite")
        partitions.append(classes_before(dfa, partitions[-1]))
    return partitions


def classes_before(dfa: Transducer, classes: NDArray[np.int32]) -> NDArray[np.int32]:
    """Group the states that every letter takes to the same class. Number the groups by first state."""
    return row_classes(classes[dfa.delta])


def _add_floor(
    builder: TowerBuilder, dfa: Transducer, partition: NDArray[np.int32], names: StateNames
) -> None:
    """Add the floor that holds the state's class. A fact is a token and a state of the class below."""
    members = np.unique(partition, return_index=True)[1].tolist()

    def drive(fact: tuple[int, int]) -> tuple[int, int]:
        token, state = fact
        if token < FIRST_LETTER:
            return (0 if token == BOS else ANY), token
        return int(partition[dfa.rows[state][token - FIRST_LETTER]]), token

    def read(token: int) -> Iterator[tuple[int, tuple[int, int]]]:
        for code, state in enumerate(members[:1] if token == BOS else members):
            yield code, (token, state)

    def describe(codes: list[int]) -> str:
        states = np.flatnonzero(np.bincount(codes, minlength=len(members))[partition]).tolist()
        return f"in {names(states[0])}" if len(states) == 1 else f"in a state of {names.set_of(states)}"

    codes = Meanings.of(range(len(members)), describe)
    builder.add(Prime.U1, "the class of the state", codes, drive, read, partial(reading, dfa.alphabet))
