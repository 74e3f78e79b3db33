"""Nested gates as one disjunction of terms, by the distributive law and Shannon expansion."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from synth.cascade.form import Gate

Cube = frozenset[tuple[str, bool]]  # holds when each of these wires has that value
_MOST_CUBES = 2048


class _TooManyCubes(Exception):
    """The disjunction would be longer than `_MOST_CUBES`."""


class Flattener:
    """Substitutes the gates that it has been given into the gates that read them.

    >>> flattener = Flattener()
    >>> flattener.inline(Gate("g", "x or y", ((("x", True),), (("y", True),))))
    >>> flattener.flattened(Gate("h", "z and not g", ((("g", False), ("z", True)),))).terms
    ((('x', False), ('y', False), ('z', True)),)
    """

    def __init__(self) -> None:
        self._waiting: list[Gate] = []
        self._covers: dict[str, dict[bool, list[Cube]]] = {}  # the cubes in which a gate has each value

    def inline(self, gate: Gate) -> None:
        """Have later gates read what this one reads. Gates must come in the order of their definitions."""
        self._waiting.append(gate)

    def flattened(self, gate: Gate) -> Gate:
        """Return an equal gate that reads none of those given, or the gate itself if that is too long."""
        for waiting in self._waiting:
            self._covers[waiting.id] = self._both_covers(waiting)
        self._waiting.clear()
        covers = self._both_covers(gate)
        if not covers:
            return gate
        value = min(covers, key=lambda value: len(covers[value]))
        terms = tuple(sorted(tuple(sorted(cube)) for cube in covers[value]))
        return replace(gate, terms=terms, negated=not value)

    def _both_covers(self, gate: Gate) -> dict[bool, list[Cube]]:
        """Return the cubes for each value of the gate, leaving out a value that needs too many."""
        covers: dict[bool, list[Cube]] = {}
        for holds in (True, False):
            try:
                if holds:
                    cubes = _any_of(_all_of(self._literal(*x) for x in term) for term in gate.terms)
                elif covers:
                    cubes = _complement(covers[not gate.negated])
                else:
                    cubes = _all_of(_any_of(self._literal(x, not v) for x, v in term) for term in gate.terms)
            except _TooManyCubes:
                continue
            covers[holds != gate.negated] = cubes
        return covers

    def _literal(self, wire: str, value: bool) -> list[Cube]:
        if wire not in self._covers:
            return [frozenset({(wire, value)})]
        if value not in self._covers[wire]:
            raise _TooManyCubes
        return self._covers[wire][value]


def _any_of(covers: Iterable[Sequence[Cube]]) -> list[Cube]:
    """Return the union, less each cube that a shorter one absorbs."""
    kept: list[Cube] = []
    for cube in sorted(dict.fromkeys(cube for cover in covers for cube in cover), key=len):
        if not any(map(cube.issuperset, kept)):
            kept.append(cube)
            if len(kept) > _MOST_CUBES:
                raise _TooManyCubes
    return kept


def _all_of(covers: Iterable[Sequence[Cube]]) -> list[Cube]:
    product: list[Cube] = [frozenset()]
    for cover in covers:
        if len(product) * len(cover) > 64 * _MOST_CUBES:
            raise _TooManyCubes
        opposites = [frozenset((wire, not value) for wire, value in cube) for cube in cover]
        product = _any_of(
            [left | right for left in product if left.isdisjoint(opposite)]
            for right, opposite in zip(cover, opposites, strict=True)
        )
    return product


def _complement(cubes: Sequence[Cube]) -> list[Cube]:
    """Return the cubes in which none of these holds, splitting on the wire that most of them read."""
    counts = Counter(wire for cube in cubes for wire, _ in cube)
    if max(counts.values(), default=1) == 1:
        return _all_of([frozenset({(wire, not value)}) for wire, value in sorted(cube)] for cube in cubes)
    wire = max(sorted(counts), key=counts.__getitem__)
    low, high = (
        _complement(_any_of([[cube - {(wire, value)} for cube in cubes if (wire, not value) not in cube]]))
        for value in (False, True)
    )
    either = set(low).intersection(high)
    return _any_of(
        [cube if cube in either else cube | {(wire, value)} for cube in half]
        for value, half in ((False, low), (True, high))
    )
