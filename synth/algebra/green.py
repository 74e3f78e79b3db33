"""Green's relations of a finite semigroup, laid out as egg-box diagrams."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from synth.base.graphs import members, renumber, strong_components


@dataclass(frozen=True)
class EggBox:
    """One D-class. `cells[row][column]` lists an H-class: rows are R-classes and columns are L-classes."""

    cells: tuple[tuple[tuple[int, ...], ...], ...]
    idempotents: tuple[int, ...]  # a cell that holds one is a group
    covers: tuple[int, ...]  # the D-classes directly below this one

    @property
    def regular(self) -> bool:
        """Whether the class holds an idempotent."""
        return bool(self.idempotents)


@dataclass(frozen=True)
class Green:
    """Each element's class under the four relations. x R y when xS¹ = yS¹, and x L y when S¹x = S¹y.

    `boxes[d]` is the D-class numbered d. A class comes before all those below it; x is below y when
    x is in S¹yS¹.
    """

    r_class: tuple[int, ...]
    l_class: tuple[int, ...]
    h_class: tuple[int, ...]
    d_class: tuple[int, ...]
    boxes: tuple[EggBox, ...]


def green_relations(right: list[list[int]], left: list[list[int]], idempotents: Sequence[int]) -> Green:
    """Return the relations from the Cayley graphs: `right[x][a]` is xa, and `left[x][a]` is ax."""
    r_class, l_class = renumber(strong_components(right)), renumber(strong_components(left))
    h_class = renumber(zip(r_class, l_class, strict=True))
    # In a finite semigroup D is J, whose classes are the strong components of both graphs together.
    both = [after + before for after, before in zip(right, left, strict=True)]
    d_class = strong_components(both)
    groups, idempotent = members(d_class), set(idempotents)
    covers = _covers([{d_class[y] for x in group for y in both[x]} - {d} for d, group in enumerate(groups)])
    boxes = tuple(
        EggBox(_cells(group, r_class, l_class), tuple(x for x in group if x in idempotent), below)
        for group, below in zip(groups, covers, strict=True)
    )
    return Green(tuple(r_class), tuple(l_class), tuple(h_class), tuple(d_class), boxes)


def _cells(
    group: list[int], r_class: list[int], l_class: list[int]
) -> tuple[tuple[tuple[int, ...], ...], ...]:
    rows, columns = renumber(r_class[x] for x in group), renumber(l_class[x] for x in group)
    width = max(columns) + 1
    cells: list[list[list[int]]] = [[[] for _ in range(width)] for _ in range(max(rows) + 1)]
    for x, row, column in zip(group, rows, columns, strict=True):
        cells[row][column].append(x)
    return tuple(tuple(map(tuple, row)) for row in cells)


def _covers(successors: list[set[int]]) -> list[tuple[int, ...]]:
    """Return the transitive reduction of a graph whose edges all lead to higher numbers."""
    below = [0] * len(successors)
    covers: list[tuple[int, ...]] = [()] * len(successors)
    for node in reversed(range(len(successors))):
        for target in sorted(successors[node]):
            if not below[node] >> target & 1:
                covers[node] += (target,)
                below[node] |= below[target] | 1 << target
    return covers
