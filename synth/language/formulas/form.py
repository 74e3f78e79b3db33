"""A temporal formula as a graph of a few core operators, in which equal subformulas are one node.

A *literal* is the number of a node, or the negative of that number for the node's negation.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from synth.base.graphs import reachable

TRUE = 1  # the literal; false is -TRUE
_LONGEST_NAME = 200


class Operator(Enum):
    """The core operators. The parser writes every other one with these and negation."""

    TRUE = auto()
    ATOM = auto()
    AND = auto()
    IFF = auto()
    NEXT = auto()  # false at the last position
    UNTIL = auto()
    PREVIOUS = auto()  # false at the first position
    SINCE = auto()


FUTURE = frozenset({Operator.NEXT, Operator.UNTIL})
PAST = frozenset({Operator.PREVIOUS, Operator.SINCE})
CONNECTIVES = frozenset({Operator.AND, Operator.IFF})


class Node(NamedTuple):
    """An operator with the literals of its operands, or an atom with its name."""

    operator: Operator
    operands: tuple[int, ...] = ()
    atom: str = ""


@dataclass(frozen=True, eq=False)
class Formula:
    """The literal `root` of `nodes`, which are numbered from 1 with each after its operands.

    `spans` say where in `text` a literal was first written, and `signs` give the start, end and usual
    spelling of each operator.
    """

    nodes: Mapping[int, Node]
    root: int
    text: str
    spans: Mapping[int, tuple[int, int]]
    signs: Sequence[tuple[int, int, str]]

    @property
    def atoms(self) -> list[str]:
        """The names of the atoms, in the order in which they are written."""
        return [node.atom for node in self.nodes.values() if node.operator is Operator.ATOM]

    def uses(self, operators: frozenset[Operator]) -> bool:
        """Return whether one of these operators occurs."""
        return any(node.operator in operators for node in self.nodes.values())

    def containing(self, operators: frozenset[Operator]) -> set[int]:
        """Return the numbers of the subformulas in which one of these operators occurs."""
        found: set[int] = set()
        for number, node in self.nodes.items():
            if node.operator in operators or not found.isdisjoint(map(abs, node.operands)):
                found.add(number)
        return found

    def below(self, literal: int) -> Iterator[tuple[int, Node]]:
        """Yield the number and node of each subformula of a literal, operands first and itself last."""
        return ((number, self.nodes[number]) for number in sorted(reachable(self._operands, [abs(literal)])))

    @cached_property
    def _operands(self) -> list[list[int]]:
        return [[], *([abs(x) for x in node.operands] for node in self.nodes.values())]

    def name(self, literal: int) -> str:
        """Return a literal as it was written, or as the negation of what was written."""
        if abs(literal) == TRUE:
            return "true" if literal > 0 else "false"
        if literal not in self.spans:
            return "!" + self.operand_name(-literal)
        start, end = self.spans[literal]
        written = " ".join(self.text[start : min(end, start + _LONGEST_NAME)].split())
        return written + "…" * (end - start > _LONGEST_NAME)

    def operand_name(self, literal: int) -> str:
        """Return the name of a literal, in brackets where an operator before it needs them."""
        return f"({self.name(literal)})" if self._is_infix(literal) else self.name(literal)

    def _is_infix(self, literal: int) -> bool:
        operands = self.nodes[abs(literal)].operands
        if literal not in self.spans or len(operands) < 2:
            return False
        return operands[0] != TRUE or not self.name(literal).startswith(("O", "H", "!"))
