"""A smaller tower with the same outputs: fewer codes, fewer signals, and no idle floors."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Prime
from synth.cascade.towers.form import ANY, HOLD, Floor, Tower, look_up

Table = NDArray[np.int64]


def minimise(tower: Tower) -> Tower:
    """Merge, from the top down, the codes and signals that no reachable row tells apart.

    A floor only ever holds or is overwritten, so any merging of its codes is a congruence. A floor that is
    left with one code is dropped, and its tables are composed with those of the floor below.
    """
    done: list[Floor] = []
    floor = tower.floors[-1]
    for below in reversed(tower.floors[:-1]):
        floor, codes = _merge_codes(floor)
        floor, signals = _merge_signals(floor)
        writes, passes = look_up(codes, below.writes), look_up(signals, below.passes)
        if len(floor.codes.cases) == 1:
            writes, passes = look_up(floor.writes[:, 0], passes), look_up(floor.passes[:, 0], passes)
        elif floor.prime == Prime.U3 and len(floor.codes.cases) == 2 and not (writes == 0).any():
            done.append(replace(floor, prime=Prime.U2))  # a flip-flop that is never cleared is a latch
            writes = np.where(writes == HOLD, 0, writes)
        else:
            done.append(floor)
        floor = replace(below, writes=writes, passes=passes)
    return replace(tower, floors=(floor, *reversed(done)), deputies=tuple(map(minimise, tower.deputies)))


def _merge_codes(floor: Floor) -> tuple[Floor, list[int]]:
    merged, group = _merge_rows(np.vstack([floor.writes, floor.passes]).T)
    writes, passes = np.vsplit(merged.T, 2)
    return replace(floor, codes=floor.codes.merged(group), writes=writes, passes=passes), group


def _merge_signals(floor: Floor) -> tuple[Floor, list[int]]:
    merged, group = _merge_rows(np.hstack([floor.writes, floor.passes]))
    writes, passes = np.hsplit(merged, 2)
    return replace(floor, signals=floor.signals.merged(group), writes=writes, passes=passes), group


def _merge_rows(table: Table) -> tuple[Table, list[int]]:
    """Merge rows that agree wherever neither is `ANY`. Return the merged rows, and the number of each row's.

    This is greedy graph colouring: each row joins the first group with which it has no conflict. Rows with
    the fewest don't-cares are placed first, since they have the least choice. Groups are numbered in the
    order of their first rows, so code 0 stays code 0.
    """
    rows = table.tolist()
    merged: list[list[int]] = []
    group = [0] * len(rows)
    decided = [0] * table.shape[1]  # for each column, the groups that have a value there, as bits
    holding: dict[tuple[int, int], int] = {}  # for each (column, value), the groups that have it
    for index in np.argsort((table == ANY).sum(axis=1), kind="stable").tolist():
        cells = [cell for cell in enumerate(rows[index]) if cell[1] != ANY]
        clashing = 0
        for cell in cells:
            clashing |= decided[cell[0]] ^ holding.get(cell, 0)
        first_free = ~clashing & (clashing + 1)
        group[index] = first_free.bit_length() - 1
        if group[index] == len(merged):
            merged.append([ANY] * table.shape[1])
        for cell in cells:
            merged[group[index]][cell[0]] = cell[1]
            decided[cell[0]] |= first_free
            holding[cell] = holding.get(cell, 0) | first_free
    number = {old: new for new, old in enumerate(dict.fromkeys(group))}
    return np.array([merged[old] for old in number]), [number[old] for old in group]
