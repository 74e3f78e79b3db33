"""From truth tables to gates: the one back end of every construction.

A construction says in which *rows*, or situations, each of its wires is 1, and what a new wire must be
in each.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.cascade.circuit import Circuit
from synth.cascade.cover import cover, row_set, shortest_cover
from synth.cascade.form import Term
from synth.cascade.readout import Wanted

Formula = tuple[list[Term], bool]  # terms, and whether the wire is 1 when none of them holds


class _Cube(NamedTuple):
    """A conjunction of wires, which may be a term for the `safe` tokens."""

    wires: Term
    rows: int  # in which it surely holds
    safe: frozenset[int]
    first_to_cover: dict[int, int]  # for each token, the rows that no earlier cube covers


class Tabulator:
    """Turns tables into gates. A table has a row for each situation and a column for each token.

    `columns` gives the rows in which each wire is 1, and `unknown` those in which it holds junk. Each term
    is a conjunction of such wires with a set of tokens.
    """

    def __init__(self, circuit: Circuit, columns: Mapping[str, int], unknown: Mapping[str, int]) -> None:
        self._circuit, self._columns, self._unknown = circuit, columns, unknown

    @classmethod
    def with_sinks(
        cls,
        circuit: Circuit,
        rows: int,
        columns: Mapping[str, int],
        unknown: Mapping[str, int],
        latches: Mapping[str, NDArray[np.bool_]],
    ) -> Tabulator:
        """Return a tabulator for tables with `rows` ordinary rows, followed by a row for each sink.

        `latches` gives the value in each sink of the latches that are 0 in every ordinary row. In a sink's
        row, all other wires hold junk.
        """
        sinks = (1 << max(map(len, latches.values()), default=0)) - 1 << rows
        in_sinks = {wire: row_set(flags) << rows for wire, flags in latches.items()}
        return cls(
            circuit, in_sinks | dict(columns), {wire: unknown.get(wire, 0) | sinks for wire in columns}
        )

    def wires(self, tables: list[Wanted]) -> list[str]:
        """Return a wire for each table."""
        return [self._circuit.gate(name, *self.formula(cells)) for name, cells in tables]

    def formula(self, cells: NDArray) -> Formula:
        """Return the shorter of the covers of a table's ones and of its zeros."""
        on, off = ([row_set(column == value) for column in cells.T] for value in (1, 0))
        best: Formula | None = None
        for negated in sorted((False, True), key=lambda flip: sum(map(int.bit_count, off if flip else on))):
            most = float("inf") if best is None else len(best[0]) - 1
            terms = self._terms(off, on, most) if negated else self._terms(on, off, most)
            best = best if terms is None else (terms, negated)
        assert best is not None
        return best

    def _terms(self, on: list[int], off: list[int], most: float) -> list[Term] | None:
        """Cover one token after another, and let each term serve all the tokens for which it is safe."""
        left, found = list(on), list[_Cube]()
        for token in sorted(range(len(on)), key=lambda token: -off[token].bit_count()):
            if not left[token]:
                continue
            cubes = cover(left[token], off[token], self._columns, most - len(found), self._unknown)
            if cubes is None:
                return None
            for cube in cubes:
                surely, possibly = self._rows(cube)
                safe = frozenset(other for other, rows in enumerate(off) if not rows & possibly)
                found.append(_Cube(cube, surely, safe, {x: new for x in safe if (new := left[x] & surely)}))
                for other in found[-1].first_to_cover:
                    left[other] &= ~surely
        # Going back, a term is needed only for the tokens on which the later ones leave one of its rows.
        later, terms = [0] * len(on), list[Term]()
        for cube, surely, safe, first_to_cover in reversed(found):
            if needed := frozenset(token for token, rows in first_to_cover.items() if rows & ~later[token]):
                test = [(self._circuit.input_between(needed, safe), True)] if len(safe) < len(off) else []
                terms.append((*cube, *test))
                for token in needed if test else safe:
                    later[token] |= surely
        return terms

    def _rows(self, cube: Term) -> tuple[int, int]:
        """Return the rows in which a conjunction surely holds, and those in which it may."""
        surely = possibly = -1
        for wire, wanted in cube:
            holds, junk = self._columns[wire] if wanted else ~self._columns[wire], self._unknown.get(wire, 0)
            surely, possibly = surely & holds & ~junk, possibly & (holds | junk)
        return surely, possibly


def gates_by_row(
    circuit: Circuit,
    spelling: Iterable[tuple[str, NDArray]],
    tables: list[Wanted],
    limited: Mapping[int, Collection[str]] | None = None,
) -> list[str]:
    """Return a wire for each table that has one cell a row, since the token is among the wires that it reads.

    `spelling` gives each such wire's bit in each row. Table i reads only `limited[i]`, if that is given.
    """
    if not tables:
        return []
    bits_of, possible = dict[str, NDArray](), np.ones(len(tables[0].cells), bool)
    for wire, bits in spelling:
        # One wire may spell several bits. A row in which those differ cannot occur.
        possible &= bits_of.setdefault(wire, bits) == bits
    columns = {wire: row_set(bits[possible]) for wire, bits in bits_of.items()}
    only = {index: {wire: columns[wire] for wire in wires} for index, wires in (limited or {}).items()}
    cells = np.array([table.cells[possible] for table in tables])
    formulas = _formulas(cells, columns, [only.get(index, columns) for index in range(len(tables))])
    return [circuit.gate(table.name, *formula) for table, formula in zip(tables, formulas, strict=True)]


def _formulas(
    cells: NDArray[np.int64], columns: dict[str, int], allowed: list[dict[str, int]]
) -> list[Formula]:
    """Return a formula for each output, given its cells and the wires that it may read.

    An output gets a cover of its own if that is short. For the others, each combination of their values is
    covered once, and its terms are shared by all the outputs that are 1 in it.
    """
    formulas: dict[int, Formula] = {}
    share = max(2.0, cells.shape[1] / (2 * len(cells)))
    for index, (output, wires) in enumerate(zip(cells, allowed, strict=True)):
        most = share if wires is columns and len(cells) > 1 else float("inf")
        if formula := shortest_cover(row_set(output == 1), row_set(output == 0), wires, most):
            formulas[index] = formula
    rest = [index for index in range(len(cells)) if index not in formulas]
    formulas |= {index: ([], False) for index in rest}
    ones, zeros = [[row_set(cells[index] == value) for index in rest] for value in (1, 0)]
    for pattern in np.unique(cells[rest].T == 1, axis=0) if rest else ():
        on, off = -1, 0
        for is_set, one, zero in zip(pattern, ones, zeros, strict=True):
            on, off = (on & one, off | zero) if is_set else (on & ~one, off)
        terms = cover(on, off, columns) if pattern.any() else []
        for index in np.compress(pattern, rest):
            formulas[index][0].extend(terms or ())
    return [formulas[index] for index in range(len(cells))]
