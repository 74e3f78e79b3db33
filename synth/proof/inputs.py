"""What the recognition of a gadget needs to know about the vectors that enter it."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from synth.model.form import Tensor
from synth.proof.machine import StreamMachine
from synth.proof.tables import Indices, Mask, distinct


class Cases(NamedTuple):
    """The values that some coordinates can take together. Row `rows[i]` can show the case `shown[i]`."""

    values: Tensor  # cases × coordinates
    at_letter: Mask  # whether the case occurs at a letter, and so is stored by the heads
    rows: Indices
    shown: Indices

    @classmethod
    def of(cls, values: Tensor, rows: Indices, at_letter: Mask) -> Cases:
        """Return the cases where row `rows[i]` can have `values[i]`. `at_letter` is given by row."""
        members, shown = distinct(values)
        # In a fixed order, equal sets of cases give equal keys to the caches.
        order = np.lexsort(values[members].T) if values.shape[1] else np.arange(len(members))
        shown = order.argsort()[shown]
        stored = np.bincount(shown[at_letter[rows]], minlength=len(members)) > 0
        return cls(values[members[order]], stored, rows, shown)


class Inputs(Protocol):
    """Rows that together cover every position after `bos`. A row is one vector, or stands for many."""

    bos: Tensor  # the vector at `bos`
    example: Tensor  # one of the other vectors
    varying: Mask  # the coordinates in which some of those may differ from the example
    at_letter: Mask  # the rows that occur at a letter

    def cases(self, coordinates: Indices) -> Cases:
        """Return all the values that these coordinates can take together."""

    def signed(self) -> tuple[NDArray, NDArray]:
        """Return the rows and their negations. Entries of one row are equal only where the values are."""


class Vectors:
    """The vectors that a machine emits, as `Inputs`."""

    def __init__(self, machine: StreamMachine) -> None:
        self._vectors, self.bos, self.at_letter = machine.vectors, machine.bos, machine.at_letter
        self.example = machine.vectors[0]
        self.varying = (machine.vectors != self.example).any(axis=0)

    def cases(self, coordinates: Indices) -> Cases:
        return Cases.of(self._vectors[:, coordinates], np.arange(len(self._vectors)), self.at_letter)

    def signed(self) -> tuple[NDArray, NDArray]:
        return self._vectors + 0, 0 - self._vectors
