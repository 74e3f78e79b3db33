"""The optimiser for the stream's width: register allocation, with coordinates as the registers.

A coordinate can be reused only after an MLP has subtracted its old slot, which takes units in each of that
MLP's layers. A new coordinate instead takes a row or column in every matrix that touches the stream. The
allocator reuses the coordinates that are cheapest to clear, and widens the stream where that costs less.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from synth.lowering.residual import Holds, Residual, SlotDraft


class Lifetime(NamedTuple):
    """The stage that writes a slot, and the first that may write another in its coordinate, if any may."""

    first: int
    vacated: int | None


@dataclass(frozen=True)
class Allocation:
    """Each slot's coordinate, and the slots that are subtracted when they are released."""

    coordinate: list[int]
    cleared: set[int]
    width: int


def allocate(stream: Residual, rows_at_ends: int, tidy_below: int = 0) -> Allocation:
    """Give the slots coordinates. `rows_at_ends` is what a coordinate costs in the two embeddings.

    Slots that are released before the stage `tidy_below` are cleared even if nothing takes their place.
    """
    slots = stream.slots
    # Units of each depth, and a guess at those that are carried.
    hidden = [[len(units) + 2 for units in layer.mlp.units] for layer in stream.layers]
    # Only an exact bit may be overwritten by the MLP that subtracts it: other sums could round.
    lives = [
        Lifetime(x.first, x.released + (x.holds is not Holds.BIT) if x.released else None) for x in slots
    ]
    least = len(slots) - len(predecessors(lives, [0] * len(slots)))
    costs = [0 if (x.released or 0) < tidy_below else _clearing_cost(x, hidden, least) for x in slots]
    widening = rows_at_ends + sum(
        sum(2 + 2 * len(head.values) for head in layer.heads) + (sizes[0] + sizes[-1] + 1 if sizes else 0)
        for layer, sizes in zip(stream.layers, hidden, strict=True)
    )
    before = {heir: slot for heir, slot in predecessors(lives, costs).items() if costs[slot] <= widening}
    tidied = {number for number, slot in enumerate(slots) if 0 < (slot.released or 0) < tidy_below}
    return Allocation(
        coordinates(len(slots), before), tidied | set(before.values()), len(slots) - len(before)
    )


def predecessors(lives: Sequence[Lifetime], costs: Sequence[int]) -> dict[int, int]:
    """Return the slot whose coordinate each slot takes over, in the narrowest stream (a linear scan).

    `lives` are in the order of writing. Of the free coordinates, the one that costs least to clear is taken.

    >>> predecessors([Lifetime(0, 2), Lifetime(0, None), Lifetime(2, None)], [0, 0, 0])
    {2: 0}
    """
    vacated = sorted((life.vacated, slot) for slot, life in enumerate(lives) if life.vacated)[::-1]
    free: list[tuple[int, int]] = []
    before = {}
    for slot, life in enumerate(lives):
        while vacated and vacated[-1][0] <= life.first:
            old = vacated.pop()[1]
            heapq.heappush(free, (costs[old], -old))
        if free:
            before[slot] = -heapq.heappop(free)[1]
    return before


def coordinates(slots: int, before: Mapping[int, int]) -> list[int]:
    """Return each slot's coordinate: that of its predecessor if it has one, and otherwise a new one."""
    found: list[int] = []
    unused = itertools.count()
    for slot in range(slots):
        found.append(found[before[slot]] if slot in before else next(unused))
    return found


def _clearing_cost(slot: SlotDraft, hidden: list[list[int]], width: int) -> int:
    """Estimate the weights that it takes to carry a slot through the MLP that releases it."""
    if slot.released is None:
        return 0
    sizes = hidden[slot.released // 2 - 1]
    return (2 if slot.holds is Holds.SIGNED else 1) * (
        2 * width + sum(sizes[1:]) + sum(sizes[:-1]) + len(sizes)
    )
