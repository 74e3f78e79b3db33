"""The cascade that a past formula is as it stands: `Y` is U1, `O` and `H` are U2, and `S` is U3.

A component gives its state from before the letter, so the component of `f S g` is the subformula `Y (f S g)`,
and a gate over it and the letter is `f S g` itself. The verdict is `Y` of the whole formula, at `eos`. Each
temporal depth takes one level and that last `Y` another, so depth d takes at most 2d + 2 soft layers.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from synth.base.kinds import Prime
from synth.cascade.circuit import Circuit
from synth.cascade.form import Cascade
from synth.language.alphabet import FIRST_LETTER
from synth.language.formulas.form import CONNECTIVES, TRUE, Node, Operator
from synth.language.formulas.reading import PastReading
from synth.language.transducer import VERDICT

_Bit = tuple[str, bool]  # true when the wire has that value
_Naming = Callable[[int], str]  # from a literal to the name of its wire


def formula_cascades(reading: PastReading) -> tuple[Cascade, ...]:
    """Return the formula's cascade with the weakest prime for each operator, and with flip-flops alone.

    Only the first can fit a profile below `soft`. In the second, all operators of one depth share a level.
    """
    weakest = _FormulaWiring(reading, only_flip_flops=False).cascade()
    if len({level.prime for level in weakest.levels}) == 1:
        return (weakest,)
    return weakest, _FormulaWiring(reading, only_flip_flops=True).cascade()


class _FormulaWiring:
    """Gives each node a bit for its value `now` and, where that is asked for, a letter `before`."""

    def __init__(self, reading: PastReading, only_flip_flops: bool) -> None:
        self._formula, self._truth = reading.formula, reading.truth()
        self._complemented = reading.complemented
        self._nodes = reading.formula.nodes
        self._only_flip_flops = only_flip_flops
        self._circuit = Circuit(reading.dfa.alphabet, wide=True)
        self._letter = self._circuit.input(range(FIRST_LETTER, FIRST_LETTER + len(reading.dfa.alphabet)))
        self._now: dict[int, _Bit] = {}
        self._before: dict[int, _Bit] = {}
        self._at_first: dict[int, bool] = {}  # what `before` gives where there is no letter before

        self._has_since = reading.formula.containing(frozenset({Operator.SINCE}))
        # `Y` of a connective over `S` is that connective over the component of `S`, and needs no delay.
        self._undelayed: set[int] = set()
        for number, node in self._nodes.items():
            joins_one = node.operator in CONNECTIVES and self._undelayed & set(map(abs, node.operands))
            if node.operator is Operator.SINCE or joins_one:
                self._undelayed.add(number)
        self._has_flip_flops = any(
            node.operator is Operator.SINCE and node.operands[0] != TRUE for node in self._nodes.values()
        )

    def cascade(self) -> Cascade:
        root = self._formula.root
        asked = {root}
        for number, node in reversed(list(self._nodes.items())):
            is_split = number in self._undelayed and node.operator in CONNECTIVES
            if node.operator is Operator.PREVIOUS or (is_split and asked & {number, -number}):
                asked.update(node.operands)
        # Older components lie lower, and `sliding+sharp` needs every delay below every latch.
        for number in sorted(self._nodes, key=self._has_since.__contains__):
            self._now[number] = self._value_now(number, self._nodes[number])
            self._now[-number] = _negation(self._now[number])
            for literal in sorted(asked & {number, -number}):
                self._look_back(literal)
        accepted = self._previous(root)
        name = f"at eos: {'not ' * self._complemented}{self._formula.name(root)}"
        remembers = "which parts of the temporal formula held at the previous symbol"
        verdict = self._circuit.gate(name, [(accepted,)], negated=self._complemented)
        return self._circuit.finish(VERDICT, [verdict], "the formula's own structure", remembers)

    def _value_now(self, number: int, node: Node) -> _Bit:
        operands = [self._now[literal] for literal in node.operands]
        match node.operator:
            case Operator.TRUE:
                return self._letter, True
            case Operator.ATOM:
                letters = np.flatnonzero(self._truth[node.atom])
                return self._circuit.input((FIRST_LETTER + letters).tolist()), True
            case Operator.PREVIOUS:
                return self._previous(node.operands[0])
            case Operator.SINCE:
                return self._since(number, *node.operands)
            case _:
                return self._connective(number, operands, self._formula.name)

    def _since(self, number: int, lasting: int, begun: int) -> _Bit:
        name, begins, lasts = self._previous_name(number), self._now[begun], self._now[lasting]
        sets = self._at_letters(self._formula.name(begun), [begins])
        if lasting == TRUE:
            held = self._component(Prime.U2, name, sets, sets), True
            terms: list[tuple[_Bit, ...]] = [(held,), (begins,)]
        else:
            writing = f"{self._formula.operand_name(begun)} | {self._formula.operand_name(-lasting)}"
            write = self._at_letters(writing, [begins, _negation(lasts)])
            held = self._component(Prime.U3, name, sets, write), True
            terms = [(held, lasts), (begins,)]
        self._remember(number, held, at_first=False)
        return self._node_gate(number, terms, self._formula.name)

    def _look_back(self, literal: int) -> None:
        number, node = abs(literal), self._nodes[abs(literal)]
        if number not in self._undelayed:
            sets = self._at_letters(self._formula.name(literal), [self._now[literal]])
            delay = self._component(Prime.U1, self._previous_name(literal), sets, self._letter)
            self._before[literal], self._at_first[literal] = (delay, True), False
        elif node.operator in CONNECTIVES:
            bit = self._connective(number, [self._before[x] for x in node.operands], self._previous_name)
            left, right = (self._at_first[x] for x in node.operands)
            self._remember(number, bit, left and right if node.operator is Operator.AND else left == right)

    def _remember(self, number: int, bit: _Bit, at_first: bool) -> None:
        self._before |= {number: bit, -number: _negation(bit)}
        self._at_first |= {number: at_first, -number: not at_first}

    def _previous(self, literal: int) -> _Bit:
        """Return `Y literal`, which is false where there is no letter before."""
        if not self._at_first[literal]:
            return self._before[literal]
        begun = self._component(Prime.U2, "Y true", self._letter, self._letter), True
        return self._circuit.gate(self._previous_name(literal), [(self._before[literal], begun)]), True

    def _previous_name(self, literal: int) -> str:
        return f"Y {self._formula.operand_name(literal)}"

    def _connective(self, number: int, operands: list[_Bit], name: _Naming) -> _Bit:
        terms = [tuple(operands)]
        if self._nodes[number].operator is Operator.IFF:
            terms.append(tuple(map(_negation, operands)))
        return self._node_gate(number, terms, name)

    def _node_gate(self, number: int, terms: list[tuple[_Bit, ...]], name: _Naming) -> _Bit:
        """Return a node's bit. Its wire is the node or its negation, whichever the user wrote."""
        as_written = number in self._formula.spans
        return self._circuit.gate(name(number if as_written else -number), terms, not as_written), as_written

    def _at_letters(self, name: str, choices: Iterable[_Bit]) -> str:
        """Return a wire that is 1 at a letter where one of the bits is true. Controls must be 0 at `bos`."""
        return self._circuit.gate(name, [(bit, (self._letter, True)) for bit in choices])

    def _component(self, prime: Prime, name: str, sets: str, write: str) -> str:
        """Return a component, or the flip-flop that acts as it does when `write` drives it."""
        is_costly_delay = prime is Prime.U1 and self._has_flip_flops  # in soft, it costs as much as one
        if prime is Prime.U3 or self._only_flip_flops or is_costly_delay:
            return self._circuit.component(Prime.U3, name, sets, write, keep_name=True)
        return self._circuit.component(prime, name, sets, keep_name=True)


def _negation(bit: _Bit) -> _Bit:
    return bit[0], not bit[1]
