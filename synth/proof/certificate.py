"""What the checker may be handed besides the weights: plain data that steers it, and is never believed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from synth.proof.tables import Indices


class InconclusiveError(Exception):
    """The weights lack a property that a short cut rests on. The message names it. This refutes nothing."""


def expect(holds: object, otherwise: str) -> None:
    """Raise `InconclusiveError` unless the property holds."""
    if not holds:
        raise InconclusiveError(otherwise)


class Invariant(StrEnum):
    """What the checker derives about the layers so far."""

    INTERVALS = "intervals"  # for each state and head, the least and the greatest count that it can hold
    SETS = "sets"  # for each block and token, the set of vectors that they can give


class Narrowing(NamedTuple):
    """A floor of a holonomy tower: a register whose code narrows a block of states down to one of its tiles.

    Blocks are known by their numbers. One that has no tiles here stays as it is.
    """

    tiles: Mapping[int, Sequence[int]]  # for a block, the block that each code stands for
    writes: Mapping[tuple[int, int, int], int]  # the code after (block, letter, next block), unless it holds
    start: int  # the code before the first letter


@dataclass(frozen=True, eq=False)
class Certificate:
    """An automaton over the model's letters, whose state is claimed to decide the model's outputs.

    It has transitions only. The checker derives an invariant from the weights, and reads the outputs off
    that invariant. So a wrong certificate can make the checker give up, and can do nothing else.

    For `SETS`, each state is a block of its own unless there is a tower. Then `blocks` gives the block that
    holds each state below the `floors`, and `merges[n] = (whole, begun)` says that the layers below the top n
    hold all of the first `whole` floors, and parts of the others up to `begun`.
    """

    delta: Indices  # states × letters; the start state is 0
    invariant: Invariant
    blocks: Sequence[int] = ()
    floors: Sequence[Narrowing] = ()
    merges: Mapping[int, tuple[int, int]] = field(default_factory=dict)

    def transitions(self, letters: int) -> Indices:
        """Return `delta`, once it is seen to be complete over so many letters."""
        delta = np.asarray(self.delta, np.intp)
        expect(
            delta.ndim == 2 and len(delta) and delta.shape[1] == letters, "the certificate has other letters"
        )
        expect(((delta >= 0) & (delta < len(delta))).all(), "the certificate leads to a state that it lacks")
        expect(len(self.blocks) == len(delta) * bool(self.floors), "the certificate lacks a state's block")
        return delta
