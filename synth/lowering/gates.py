"""A level's gates as ReLU units, in as few layers as their terms allow, for the paper's and stock models.

A literal is stated by its *faults*: sums that are all 0 when it holds, and of which one is at least 1 when it
does not. A term is one unit, ReLU(1 − its literals' faults). So a conjunction of conjunctions, or of negated
disjunctions, takes no more depth than one.
"""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from itertools import combinations
from typing import Protocol

from synth.cascade.form import Gate, Term
from synth.lowering.network import Sum

_MOST_SUMMED_TERMS = 6  # with more, a unit that joins the terms is cheaper than their outgoing weights
_MOST_FLATTENED = 8  # faults that a gate hands on in place of its own bit


class ReluUnits(Protocol):
    """Where a target makes its ReLU units."""

    def relu(self, value: Sum, *, is_bit: bool = False) -> Sum:
        """Return ReLU(value)."""

    def none_of(self, faults: Sequence[Sum]) -> Sum:
        """Return the bit that is 1 when all the faults are 0."""


class WireSlots(Protocol):
    """A target's residual stream as gates see it: the slot of each wire, and the MLP that reads them."""

    @property
    def mlp(self) -> ReluUnits: ...

    def __getitem__(self, wire: str, /) -> Sum: ...


class Gates:
    """Turns the gates of one level into units of the stream's MLP.

    `bits` are the wires that are units of that MLP already; any other is read from its slot. The slots of
    `latches` may be a little off 1. `tokens` gives the tokens on which each input wire is 1. A gate with up
    to `most_summed` terms that exclude each other is their sum, which saves a layer of units.
    """

    def __init__(
        self,
        stream: WireSlots,
        bits: Mapping[str, Sum],
        latches: Container[str],
        tokens: Mapping[str, frozenset[int]],
        most_summed: int = _MOST_SUMMED_TERMS,
    ) -> None:
        self._stream, self._mlp, self._latches, self._tokens = stream, stream.mlp, latches, tokens
        self._bits, self._most_summed = dict(bits), most_summed
        self._terms: dict[Term, Sum] = {}
        self._faults: dict[tuple[str, bool], list[Sum]] = {}

    def bit(self, wire: str) -> Sum:
        """Return a wire as an exact bit. A kernel's softmax may leave a latch a little off 1."""
        if wire in self._bits:
            return self._bits[wire]
        held = self._stream[wire]
        return 1 - self._mlp.relu(1 - held * 2, is_bit=True) if wire in self._latches else held

    def add(self, gate: Gate) -> None:
        """Make a gate: a unit for each term, and one to join them unless they exclude each other."""
        for term in gate.terms:
            if term not in self._terms:  # gates share many of their terms
                self._terms[term] = self._term(term)
        terms = [self._terms[term] for term in gate.terms]
        exclusive = len(terms) <= self._most_summed and all(
            self._exclude(*pair) for pair in combinations(gate.terms, 2)
        )
        none = 1 - Sum.total(terms) if exclusive else self._mlp.none_of(terms)
        self._bits[gate.id] = none if gate.negated else 1 - none
        if len(terms) <= _MOST_FLATTENED:
            self._faults[gate.id, gate.negated] = terms
        if len(terms) == 1 and len(faults := self._faults_of(gate.terms[0])) <= _MOST_FLATTENED:
            self._faults[gate.id, not gate.negated] = faults

    def redirect(self, wire: str, slot: Sum) -> None:
        """Have later gates read a gate from the slot that now holds it, unless its faults come sooner."""
        self._bits[wire] = slot
        for literal in ((wire, False), (wire, True)):
            if any(fault.depth >= slot.depth for fault in self._faults.get(literal, ())):
                del self._faults[literal]

    def _term(self, term: Term) -> Sum:
        if len(term) == 1:
            ((wire, wanted),) = term
            return self.bit(wire) if wanted else 1 - self.bit(wire)
        return self._mlp.none_of(self._faults_of(term))

    def _faults_of(self, term: Term) -> list[Sum]:
        for literal in term:
            if literal not in self._faults:
                self._faults[literal] = [self._fault(*literal)]
        return list(dict.fromkeys(fault for literal in term for fault in self._faults[literal]))

    def _fault(self, wire: str, wanted: bool) -> Sum:
        if wire in self._latches and not wanted:
            return self._stream[wire] * 2  # a latch that is not set is exactly 0 in any kernel
        return 1 - self.bit(wire) if wanted else self.bit(wire)

    def _exclude(self, first: Term, second: Term) -> bool:
        """Return whether two terms never hold together, by a wire's two values or by their tokens."""
        if any((wire, not wanted) in second for wire, wanted in first):
            return True
        tests = [(self._tokens[wire], wanted) for wire, wanted in first + second if wire in self._tokens]
        allowed = [tokens for tokens, wanted in tests if wanted]
        barred = [tokens for tokens, wanted in tests if not wanted]
        return bool(allowed) and not frozenset.intersection(*allowed).difference(*barred)
