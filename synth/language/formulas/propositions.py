"""Symbols that are sets of propositions: `{}`, `{p}`, `{p,q}`. Formulas and Boolean guards share them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.limits import Limits
from synth.language.formulas.form import Formula, Operator

_NAME = re.compile(r"[^\s,{}]+")
_SET = re.compile(rf"\{{((?:{_NAME.pattern}(?:,{_NAME.pattern})*)?)\}}")


def symbol_of(names: Iterable[str]) -> str:
    """Return the symbol at which exactly these propositions hold.

    >>> symbol_of(["q", "p"]), symbol_of([])
    ('{p,q}', '{}')
    """
    return "{" + ",".join(sorted(set(names))) + "}"


def members(symbol: str) -> list[str] | None:
    """Return the propositions that hold at a symbol, or None if it is not written as a set."""
    found = _SET.fullmatch(symbol)
    return _NAME.findall(found[1]) if found else None


class Propositions:
    """Some propositions and all their sets. `where` names their source if there are too many.

    >>> from synth.language.formulas.syntax import parse_formula
    >>> both = Propositions(["p", "q"], Limits(), "the file")
    >>> both.symbols, both.satisfying(parse_formula("~p | q"))
    (['{}', '{p}', '{q}', '{p,q}'], ['{}', '{q}', '{p,q}'])
    """

    def __init__(self, names: Iterable[str], limits: Limits, where: str) -> None:
        self.names = sorted(set(names))
        limits.require("propositions", len(self.names), where)
        for name in self.names:
            if not _NAME.fullmatch(name):
                raise InputError(
                    f"{where} has the proposition {name!r}; symbols are written as {{p,q}}, so a "
                    "proposition cannot hold white space, a comma or a brace"
                )

    @cached_property
    def symbols(self) -> list[str]:
        """Every set. Bit j of a symbol's place in this list says whether `names[j]` holds."""
        sets: list[tuple[str, ...]] = [()]
        for name in self.names:
            sets += [(*others, name) for others in sets]
        return list(map(symbol_of, sets))

    def holds(self, name: str) -> NDArray[np.bool_]:
        """Return whether a proposition holds at each of `symbols`."""
        return (np.arange(1 << len(self.names)) >> self.names.index(name) & 1).astype(bool)

    def satisfying(self, guard: Formula) -> Sequence[str]:
        """Return the symbols at which a formula without temporal operators holds."""
        tables: dict[int, NDArray[np.bool_]] = {}
        for number, node in guard.below(guard.root):
            operands = [tables[literal] for literal in node.operands]
            match node.operator:
                case Operator.TRUE:
                    table = np.ones(len(self.symbols), bool)
                case Operator.ATOM:
                    table = self.holds(node.atom)
                case Operator.AND:
                    table = operands[0] & operands[1]
                case Operator.IFF:
                    table = operands[0] == operands[1]
                case _:
                    raise InputError(f"the guard {guard.name(guard.root)!r} has a temporal operator")
            tables[number], tables[-number] = table, ~table
        return [self.symbols[index] for index in np.flatnonzero(tables[guard.root])]
