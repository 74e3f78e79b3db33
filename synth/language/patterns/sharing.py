"""An expression in which equal parts are one object (hash-consing), so that they can share states."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from synth.language.patterns.expression import Alternation, Atom, Chain, Expression, Look


def shared(expression: Expression) -> Expression:
    """Return the same language with equal parts shared, and no chain in a chain or choice in a choice.

    A row of negative look-arounds becomes one: `(?!x)(?!y)` is `(?!x|y)`, which is followed as one list.
    """
    return _Sharing().of(expression)


class _Sharing:
    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], Expression] = {}
        self._done: dict[Expression, Expression] = {}

    def of(self, expression: Expression) -> Expression:
        if expression not in self._done:
            self._done[expression] = self._rebuilt(expression)
        return self._done[expression]

    def _one(self, expression: Expression) -> Expression:
        return self._known.setdefault((type(expression), *vars(expression).values()), expression)

    def _rebuilt(self, expression: Expression) -> Expression:
        match expression:
            case Atom():
                return self._one(expression)
            case Alternation(parts):
                return self._joined(Alternation, [self.of(part) for part in parts])
            case Chain(parts):
                return self._joined(Chain, self._merge_denials(_flat(Chain, [self.of(x) for x in parts])))
            case _:
                return self._one(replace(expression, body=self.of(expression.body)))

    def _joined(self, kind: type[Chain | Alternation], parts: list[Expression]) -> Expression:
        parts = _flat(kind, parts)
        return parts[0] if len(parts) == 1 else self._one(kind(tuple(parts)))

    def _merge_denials(self, parts: list[Expression]) -> list[Expression]:
        merged: list[Expression] = []
        for behind, row in groupby(parts, lambda x: x.behind if isinstance(x, Look) and x.negated else None):
            if behind is None:
                merged += row
            else:
                bodies = [look.body for look in row if isinstance(look, Look)]
                merged.append(self._one(Look(self._joined(Alternation, bodies), behind, negated=True)))
        return merged


def _flat(kind: type[Chain | Alternation], parts: Iterable[Expression]) -> list[Expression]:
    return [inner for part in parts for inner in (part.parts if isinstance(part, kind) else (part,))]
