"""The DFA of a formula, by progression: a state is what the rest of the word still owes.

Cut a word between two positions. All that a formula can ask of the part after the cut is whether there is
one (the variable *more*), and which subformulas hold at its first position (a *future variable* for each
that `X` or `U` looks ahead to). A state is a tuple of Boolean functions of those variables:

- the *obligation*, which says whether the whole formula holds;
- a *memory* for each subformula that `Y` or `S` looks back to, which says whether it held at the position
  before the cut. It is a constant unless that subformula itself looks ahead.

Reading a letter puts in the place of each variable its subformula's value at that letter, a function of the
variables of the next cut. So past and future operators nest freely. The bits of the letter's number are
variables too, tested first, so one substitution serves all letters.

The variables are not independent: `g` implies `f U g`. Such implications are built into the function that
stands for a subformula, so obligations that differ only by them are one state. Otherwise `a U b U c U …`
would have a state for every set of its suffixes.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from synth.language.alphabet import Alphabet
from synth.language.budget import Budget
from synth.language.dfa import Dfa, budgeted_dfa
from synth.language.exploration import Numbering
from synth.language.formulas.diagrams import ONE, ZERO, BooleanFunctions
from synth.language.formulas.form import FUTURE, PAST, TRUE, Node, Operator

_State = tuple[int, ...]  # the obligation, then the memories
Truth = Mapping[str, NDArray[np.bool_]]  # for each atom, whether it holds at each letter


class Progression:
    """The words at whose first position a literal holds. `nodes` are its subformulas, operands first."""

    def __init__(
        self, nodes: Mapping[int, Node], literal: int, alphabet: Alphabet, truth: Truth, budget: Budget
    ) -> None:
        self._alphabet, self._truth, self._budget = alphabet, truth, budget
        self._nodes = nodes
        self._bdd = BooleanFunctions(budget)
        # The letter's bits come first, then `more`, then a variable for each node, outer nodes first.
        self._more = max(len(alphabet) - 1, 0).bit_length()
        self._last_variable = self._more + 1 + abs(literal)
        self._number: Numbering[_State] = Numbering(partial(budget.require_table, letters=len(alphabet)))
        self._memories: dict[int, int] = {}  # the place among the memories of each literal looked back to
        self._memories_below: dict[int, int] = {}  # for each node, a mask of the places that it reads
        for number, node in self._nodes.items():
            mask = 0
            if node.operator in PAST:
                remembered = node.operands[0] if node.operator is Operator.PREVIOUS else number
                mask = 1 << self._memories.setdefault(remembered, len(self._memories))
            for operand in node.operands:
                mask |= self._memories_below[abs(operand)]
            self._memories_below[number] = mask
        self._there = cache(self._holds_there)
        self._implied = cache(self._implied_by)
        self._values: dict[int, int] = {}  # of the nodes that read no memory, and so never change
        self._evaluate(
            [number for number, mask in self._memories_below.items() if not mask], self._values, ()
        )
        self._changing = [number for number, mask in self._memories_below.items() if mask]
        self._step = cache(self._step_from)
        self._row = cache(self._row_of)
        self._needed = {ZERO: 0, ONE: 0}
        self._table: list[list[int]] = []
        self._number[(self._ahead(literal), *[ZERO] * len(self._memories))]

    def ends_within(self, most: int) -> bool:
        """Explore further, and return whether the states run out before their number passes `most`."""
        states, table = self._number.states, self._table
        while len(table) < len(states) <= most:
            obligation, *memories = states[len(table)]
            substitute, remembered = self._step(tuple(memories))
            table.append(self._row((substitute(obligation), *remembered), 0)[: len(self._alphabet)])
        return len(table) == len(states)

    def dfa(self) -> Dfa:
        """Explore to the end, and return the minimal DFA. A word is accepted if it owes nothing more."""
        self.ends_within(sys.maxsize)
        at_the_end = self._bdd.substitution(lambda variable: ZERO)
        accepting = [at_the_end(state[0]) == ONE for state in self._number.states]
        return budgeted_dfa(self._alphabet, self._table, accepting, self._budget)

    def _ahead(self, literal: int) -> int:
        """Return the function that says: there is a next position, and the literal holds there."""
        return self._bdd.test(self._more, ZERO, self._there(literal))

    def _holds_there(self, literal: int) -> int:
        """Return the function that says, if there is a next position, that the literal holds there."""
        bdd = self._bdd
        if literal < 0:
            return bdd.negation(self._there(-literal))
        holds = ONE if literal == TRUE else bdd.variable(self._last_variable - literal)
        if self._nodes[literal].operator is Operator.UNTIL:
            left, right = self._nodes[literal].operands
            for failing in sorted(self._implied(-right)):
                holds = bdd.choose(self._there(-failing), ONE, holds)
            for needed in sorted(self._implied(left) & self._implied(right)):
                holds = bdd.choose(self._there(needed), holds, ZERO)
        return holds

    def _implied_by(self, literal: int) -> frozenset[int]:
        """Return the outermost `U` literals that a literal implies by its connectives alone."""
        node = self._nodes[abs(literal)]
        if node.operator is not Operator.AND:
            return frozenset([literal] if node.operator is Operator.UNTIL else [])
        left, right = (self._implied(x if literal > 0 else -x) for x in node.operands)
        self._budget.spend(len(left) + len(right))
        return left | right if literal > 0 else left & right

    def _step_from(self, memories: _State) -> tuple[Callable[[int], int], _State]:
        """Return the substitution that reads a letter after a cut with these memories, and the next ones."""
        values = dict(self._values)
        substitute = self._evaluate(self._changing, values, memories)
        return substitute, tuple(self._signed(values, literal) for literal in self._memories)

    def _evaluate(self, numbers: list[int], values: dict[int, int], memories: _State) -> Callable[[int], int]:
        """Add the values of these nodes at the next letter to `values`, and return their substitution.

        A memory depends only on variables of nodes inside it, whose values are known by the time it is read.
        """
        self._budget.spend(10 * len(numbers) + len(values) // 8)
        substitute = self._bdd.substitution(
            lambda variable: ONE if variable == self._more else values[self._last_variable - variable]
        )
        for number in numbers:
            node = self._nodes[number]
            neighbour = ZERO
            if node.operator in FUTURE | PAST:
                asked = node.operands[0] if len(node.operands) == 1 else number
                looks_back = node.operator in PAST
                neighbour = substitute(memories[self._memories[asked]]) if looks_back else self._ahead(asked)
            values[number] = self._value(node, [self._signed(values, x) for x in node.operands], neighbour)
        return substitute

    def _value(self, node: Node, operands: list[int], neighbour: int) -> int:
        """Return a node's value, given its operands' and what it asks of the next or previous position."""
        bdd = self._bdd
        match node.operator:
            case Operator.TRUE:
                return ONE
            case Operator.ATOM:
                return self._of_letters(self._truth[node.atom])
            case Operator.AND:
                return bdd.choose(operands[0], operands[1], ZERO)
            case Operator.IFF:
                return bdd.choose(operands[0], operands[1], bdd.negation(operands[1]))
            case Operator.NEXT | Operator.PREVIOUS:
                return neighbour
            case Operator.UNTIL | Operator.SINCE:
                return bdd.choose(operands[1], ONE, bdd.choose(operands[0], neighbour, ZERO))
            case _:
                assert_never(node.operator)

    def _signed(self, values: Mapping[int, int], literal: int) -> int:
        return values[literal] if literal > 0 else self._bdd.negation(values[-literal])

    def _of_letters(self, holds: NDArray[np.bool_]) -> int:
        """Return the function of the letter's bits that has this truth table. The highest bit comes first."""

        @cache
        def build(table: bytes) -> int:
            if len(table) == 1:
                return table[0]
            half = len(table) // 2
            return self._bdd.test(self._more - half.bit_length(), build(table[:half]), build(table[half:]))

        # Numbers past the last letter act as it does, so that they lead to no state of their own.
        table = holds.tobytes() or bytes(1)
        return build(table.ljust(1 << self._more, table[-1:]))

    def _row_of(self, functions: _State, bit: int) -> list[int]:
        """Return the state that the functions become for each value of the letter's bits from `bit` on."""
        self._budget.spend(10 + 2 * len(functions) + (1 << self._more - bit) // 8)
        if bit == self._more:
            needed = self._memories_needed(functions[0]) if self._memories else 0
            kept = (memory if needed >> place & 1 else ZERO for place, memory in enumerate(functions[1:]))
            return [self._number[(functions[0], *kept)]]
        tests = self._bdd.tests
        low, high = zip(*(tests[f][1:] if tests[f][0] == bit else (f, f) for f in functions), strict=True)
        return self._row(low, bit + 1) + self._row(high, bit + 1)

    def _memories_needed(self, obligation: int) -> int:
        """Return a mask of the memories that can still matter to an obligation. States forget the others."""
        if obligation not in self._needed:
            variable, low, high = self._bdd.tests[obligation]
            own = 0 if variable == self._more else self._memories_below[self._last_variable - variable]
            self._needed[obligation] = own | self._memories_needed(low) | self._memories_needed(high)
        return self._needed[obligation]
