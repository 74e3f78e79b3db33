"""Short Boolean formulas for a table, free to say anything on the rows that cannot occur.

A set of rows is an integer with a bit for each row, and `columns` gives the rows where each wire is 1.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from synth.cascade.form import Term


def row_set(chosen: ArrayLike) -> int:
    """Return the rows where a Boolean array is true."""
    return int.from_bytes(np.packbits(np.asarray(chosen, dtype=bool), bitorder="little").tobytes(), "little")


def cover(on: int, off: int, columns: Mapping[str, int], most: float = float("inf")) -> list[Term] | None:
    """Return terms that hold on all rows of `on` and on none of `off`; None if that takes over `most`.

    Greedy: each term grows round the first uncovered row. Among equals the earlier wire is preferred.

    >>> cover(on=0b1110, off=0b0001, columns={"x": 0b1100, "y": 0b1010})
    [(('y', True),), (('x', True),)]
    """
    terms: list[Term] = []
    rows = on | off
    while on:
        if len(terms) >= most:
            return None
        first = on & -on
        literals = {
            (wire, bool(ones & first)): ones if ones & first else rows & ~ones
            for wire, ones in columns.items()
        }
        chosen = _without_spare_literals(_exclude(on, off, literals), off)
        terms.append(tuple(chosen))
        on &= ~_meet(on, chosen)
    return terms


def shortest_cover(
    on: int, off: int, columns: Mapping[str, int], most: float = float("inf")
) -> tuple[list[Term], bool] | None:
    """Return the shorter of the covers of `on` and of `off`, and whether it is the latter."""
    best = None
    for negated in sorted((False, True), key=lambda flip: (off if flip else on).bit_count()):
        terms = cover(off, on, columns, most) if negated else cover(on, off, columns, most)
        if terms is not None:
            best, most = (terms, negated), len(terms) - 1
    return best


Literals = dict[tuple[str, bool], int]  # the rows on which each literal holds


def _meet(rows: int, literals: Literals) -> int:
    for holds in literals.values():
        rows &= holds
    return rows


def _exclude(on: int, off: int, literals: Literals) -> Literals:
    """Choose literals until no row of `off` is left, keeping as many rows of `on` as seems possible."""
    chosen: Literals = {}
    while off:
        best, best_score, size = None, 0.0, off.bit_count()
        for literal, holds in literals.items():
            excluded = size - (off & holds).bit_count()
            if excluded and (score := excluded * (on & holds).bit_count()) > best_score:
                best, best_score = literal, score
        if best is None:
            raise ValueError("two rows with the same wires have different values")
        chosen[best] = literals[best]
        on, off = on & literals[best], off & literals[best]
    return chosen


def _without_spare_literals(chosen: Literals, off: int) -> Literals:
    for literal in list(chosen)[:-1]:
        rest = {other: holds for other, holds in chosen.items() if other != literal}
        if not _meet(off, rest):
            chosen = rest
    return chosen
