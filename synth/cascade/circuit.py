"""Wires in any order, to a cascade with shared wires, no dead ones, and as few levels as they allow."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TypeVar

from synth.cascade.form import Cascade, Component, Gate, Input, Level, Term
from synth.cascade.names import token_set
from synth.language.alphabet import BOS, FIRST_LETTER, Alphabet

Wire = Input | Gate | Component
W = TypeVar("W", Input, Gate, Component)

# Idle flip-flops hold stale bits, and the proof explores every combination of them within a level.
_MOST_HOISTED_FLIP_FLOPS = 8


class Circuit:
    """A cascade under construction. Each method returns the id of a wire, an old one if that will do."""

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        self._tokens = frozenset(range(FIRST_LETTER + len(alphabet)))
        self._wires: dict[str, Wire] = {}
        self._ids: dict[Hashable, str] = {}
        self._primes: dict[str, str] = {}
        self._delays: dict[str, tuple[int, frozenset[int]]] = {}  # wires that test the token n places back

    def name(self, wire: str) -> str:
        """Return what a wire means."""
        return self._wires[wire].name

    def input(self, tokens: Iterable[int]) -> str:
        """Return a wire that is 1 on these tokens."""
        chosen = frozenset(tokens)
        wire = self._add(chosen, Input("x", f"this token {token_set(self._alphabet, chosen)}", chosen))
        self._delays[wire] = (0, chosen)
        return wire

    def gate(self, name: str, terms: Iterable[Term], negated: bool = False) -> str:
        """Return a wire that is 1 when some term holds, or with `negated` when none does."""
        gate = Gate("g", name, tuple(sorted({tuple(sorted(term)) for term in terms})), negated)
        if all(isinstance(self._wires[wire], Input) for wire in gate.reads):
            tokens = frozenset().union(*map(self._tokens_of, gate.terms))
            return self.input(self._tokens - tokens if negated else tokens)
        if [len(term) for term in gate.terms] == [1] and gate.terms[0][0][1] != negated:
            return gate.terms[0][0][0]
        return self._add((gate.terms, negated), gate)

    def component(self, prime: str, name: str, sets: str, write: str | None = None) -> str:
        """Return the state of a component that these wires drive."""
        delay = None
        if prime == "U1" and sets in self._delays:
            delay = (self._delays[sets][0] + 1, self._delays[sets][1])
            place = "previous letter" if delay[0] == 1 else f"letter {delay[0]} places back"
            letters = [token for token in delay[1] if token >= FIRST_LETTER]
            name = f"{place} {token_set(self._alphabet, letters)}"
        wire = self._add(
            (prime, sets, write), Component("c", name, self._exact(sets), write and self._exact(write))
        )
        self._primes[wire] = prime
        if delay:
            self._delays[wire] = delay
        return wire

    def finish(self, verdict: str, construction: str) -> Cascade:
        """Return the cascade of the wires that the verdict depends on."""
        needed = {verdict}
        for wire in reversed(self._wires.values()):
            if wire.id in needed:
                needed.update(_reads(wire))
        levels = self._schedule([wire for wire in self._wires.values() if wire.id in needed])
        needed.update(wire for level in levels for part in level.components for wire in part.controls)
        inputs = (wire for wire in self._wires.values() if isinstance(wire, Input) and wire.id in needed)
        return Cascade(self._alphabet, tuple(inputs), levels, verdict, construction)

    def _add(self, key: Hashable, wire: W) -> str:
        if key not in self._ids:
            self._ids[key] = f"{wire.id}{len(self._wires)}"
            self._wires[self._ids[key]] = replace(wire, id=self._ids[key])
        return self._ids[key]

    def _tokens_of(self, term: Term) -> frozenset[int]:
        tokens = self._tokens
        for wire, wanted in term:
            chosen = self._delays[wire][1]
            tokens = tokens & chosen if wanted else tokens - chosen
        return tokens

    def _exact(self, wire: str) -> str:
        """Put a gate after a latch that drives a component: under stock softmax a latch is only near 1."""
        if self._primes.get(wire) != "U2":
            return wire
        return self._add(("exact", wire), Gate("g", self.name(wire), (((wire, True),),)))

    def _schedule(self, wires: list[Wire]) -> tuple[Level, ...]:
        """Put each component on the lowest level where its controls are known (Definition 6)."""
        readers: dict[str, list[Wire]] = {wire.id: [] for wire in wires}
        unknown = {wire.id: len(_reads(wire)) for wire in wires}
        for wire in wires:
            for source in _reads(wire):
                readers[source].append(wire)
        order = {wire.id: position for position, wire in enumerate(wires)}
        ready: list[Component] = []

        def settle(known: Iterable[Wire]) -> tuple[Gate, ...]:
            gates, queue = [], list(known)
            for wire in queue:
                for reader in readers[wire.id]:
                    unknown[reader.id] -= 1
                    if not unknown[reader.id] and isinstance(reader, Component):
                        ready.append(reader)
                    elif not unknown[reader.id] and isinstance(reader, Gate):
                        gates.append(reader)
                        queue.append(reader)
            ready.sort(key=lambda part: order[part.id])
            return tuple(sorted(gates, key=lambda gate: order[gate.id]))

        settle(wire for wire in wires if isinstance(wire, Input))
        levels = []
        while ready:
            # The oldest component decides the prime, which keeps U1 below U2 wherever it was built so.
            prime, parts = self._primes[ready[0].id], self._side_by_side(ready)
            ready[:] = [part for part in ready if part not in parts]
            gates = settle(parts)
            levels.append(Level(prime, tuple(map(self._flip_flop, parts) if prime == "U3" else parts), gates))
        return tuple(levels)

    def _side_by_side(self, ready: list[Component]) -> list[Component]:
        prime = self._primes[ready[0].id]
        if prime != "U3":
            return [part for part in ready if self._primes[part.id] == prime]
        together = [part for part in ready if part.write == ready[0].write]
        hoisted = [part for part in ready if part.write != ready[0].write]
        return together + hoisted[: max(0, _MOST_HOISTED_FLIP_FLOPS - len(together))]

    def _flip_flop(self, part: Component) -> Component:
        """U1 and U2 are subsemigroups of U3: one writes at every letter, the other only when it sets."""
        if part.write is not None:
            return part
        return replace(
            part, write=part.set if self._primes[part.id] == "U2" else self.input(self._tokens - {BOS})
        )


def _reads(wire: Wire) -> set[str]:
    if isinstance(wire, Input):
        return set()
    return wire.reads if isinstance(wire, Gate) else set(wire.controls)
