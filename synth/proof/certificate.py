"""What the checker may be handed besides the weights. It steers the search, and is never believed."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.proof.machine import Machine
from synth.proof.tables import Indices


class InconclusiveError(Exception):
    """The weights lack a property that a short cut rests on. The message names it. This refutes nothing."""


def expect(holds: object, otherwise: str) -> None:
    """Raise `InconclusiveError` unless the property holds."""
    if not holds:
        raise InconclusiveError(otherwise)


class Invariant(Enum):
    """What the checker keeps about the layers so far, for each state of a certificate."""

    SETS = auto()  # the set of vectors that each token can give
    INTERVALS = auto()  # for each head, the least and the greatest count that it can hold
    GUIDED = auto()  # nothing; it splits and merges its own states as the certificate's guide proposes


class Regrouping(NamedTuple):
    """A way to split a machine's states into copies, and then to merge the copies into classes."""

    states: Indices  # the state that each copy stands for
    targets: Indices  # for each edge of each copy in turn, the copy that it leads to
    classes: Indices  # of each copy


# A guide is shown the machine after each layer but the last, and the state below each of its states.
Guide = Callable[[Machine, Indices], Regrouping | None]


@dataclass(frozen=True, eq=False)
class Certificate:
    """An automaton over the model's letters, whose state is claimed to decide the model's outputs.

    It has transitions only. The checker derives an invariant over its states from the weights, and reads the
    outputs off that invariant. So a wrong certificate can make the checker give up, and can do nothing else.
    """

    delta: NDArray[np.integer]  # states × letters, numbered breadth first from the start state 0
    invariant: Invariant
    guide: Callable[[], Guide] | None = None  # with `GUIDED`, makes the guide for one search

    def transitions(self, letters: int) -> Indices:
        """Return `delta`, once it is seen to be complete over so many letters, with every state reachable."""
        delta = np.asarray(self.delta, np.intp)
        expect(
            delta.ndim == 2 and len(delta) and delta.shape[1] == letters, "the certificate has other letters"
        )
        expect(((delta >= 0) & (delta < len(delta))).all(), "the certificate leads to a state that it lacks")
        entered = np.unique(delta[delta > np.arange(len(delta))[:, None]])
        expect(len(entered) == len(delta) - 1, "the certificate has a state that no earlier one leads to")
        return delta
