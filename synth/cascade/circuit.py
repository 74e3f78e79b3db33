"""Build a cascade from wires given in any order.

Equal wires are shared (hash-consing), unread ones are dropped, and each component goes to the lowest level
that can compute it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from synth.base.kinds import Prime, Profile
from synth.base.progress import advance
from synth.cascade.form import Cascade, Component, Counter, Gate, Input, Level, Term, Threshold, layers_for
from synth.cascade.names import memory_of_letters, phased_token_set, token_set, told_apart
from synth.cascade.phases import PhasedToken
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.transducer import Output

Wire = Input | Gate | Component | Counter | Threshold
Name = str | Callable[[], str]  # a function is called only if the wire is kept
W = TypeVar("W", Input, Gate, Component, Counter, Threshold)

# Idle flip-flops hold stale bits, and the proof explores every combination of them within a level.
_MOST_HOISTED_FLIP_FLOPS = 8


class Circuit:
    """A cascade under construction. Each method returns the id of a wire, an old one if that will do.

    With `wide`, any number of flip-flops that are written at different times may share a level.
    """

    def __init__(self, alphabet: Alphabet, period: int = 1, *, wide: bool = False) -> None:
        self.alphabet, self._period, self._wide = alphabet, period, wide
        self._size = FIRST_LETTER + len(alphabet)
        self._tokens = self._at_any_phase(range(self._size))  # numbered as in `Input`
        self._wires: dict[str, Wire] = {}
        self._ids: dict[Hashable, str] = {}
        self._names: dict[str, Name] = {}
        self._primes: dict[str, Prime] = {}
        self._delays: dict[str, tuple[int, frozenset[int]]] = {}  # wires that test the token n places back

    def name(self, wire: str) -> str:
        """Return what a wire means."""
        name = self._names[wire]
        return name if isinstance(name, str) else name()

    def input(self, tokens: Iterable[int]) -> str:
        """Return a wire that is 1 on these tokens."""
        return self._input(self._at_any_phase(tokens))

    def phased_input(self, chosen: Iterable[PhasedToken]) -> str:
        """Return a wire that is 1 on each of these tokens at its phase."""
        return self._input(frozenset(x.token + x.position(self._period) * self._size for x in chosen))

    def input_between(self, least: frozenset[int], most: frozenset[int]) -> str:
        """Return a wire that is 1 on the tokens `least` and 0 outside `most`: an old one, if any will do."""
        least, most = self._at_any_phase(least), self._at_any_phase(most)
        fitting = (
            wire for wire, (back, tokens) in self._delays.items() if not back and least <= tokens <= most
        )
        return next(fitting, None) or self._input(least)

    def gate(self, name: Name, terms: Iterable[Term], negated: bool = False) -> str:
        """Return a wire that is 1 when some term holds, or with `negated` when none does."""
        distinct = {tuple(sorted(set(term))) for term in terms}
        satisfiable = (term for term in distinct if len(dict(term)) == len(term))
        gate = Gate("g", "", tuple(sorted(satisfiable)), negated)
        if all(isinstance(self._wires[wire], Input) for wire in gate.reads):
            tokens = frozenset().union(*map(self._tokens_of, gate.terms))
            return self._input(self._tokens - tokens if negated else tokens)
        if [len(term) for term in gate.terms] == [1] and gate.terms[0][0][1] != negated:
            return gate.terms[0][0][0]
        return self._add((gate.terms, negated), gate, name)

    def component(
        self, prime: Prime, name: Name, sets: str, write: str | None = None, *, keep_name: bool = False
    ) -> str:
        """Return the state of a component that these wires drive.

        If its controls test the token alone, it is named after those tokens, unless `keep_name` is set.
        """
        delay = None
        keep_name = keep_name or any(map(self._sees_phase, (sets, write or sets)))
        if prime == Prime.U1 and not keep_name and sets in self._delays:
            delay = (self._delays[sets][0] + 1, self._delays[sets][1])
            place = "previous letter" if delay[0] == 1 else f"letter {delay[0]} places back"
            letters = [token for token in delay[1] if FIRST_LETTER <= token < self._size]
            if len(letters) < len(self.alphabet):
                name = f"{place} {token_set(self.alphabet, letters)}"
            else:
                name = "a letter has been read" if delay[0] == 1 else f"{delay[0]} letters have been read"
        elif not keep_name and all(isinstance(self._wires[x], Input) for x in (sets, write or sets)):
            setting, writing = ({x % self._size for x in self._delays[y][1]} for y in (sets, write or sets))
            name = memory_of_letters(self.alphabet, setting, writing) or name
        key: Hashable = prime, sets, write
        if write is None and isinstance(self._wires[sets], Input):
            # Nothing reads what `eos` sets, so inputs that differ only there drive one component.
            key = prime, frozenset(x for x in self._delays[sets][1] if x % self._size != EOS)
        wire = self._add(key, Component("c", "", self._exact(sets), write and self._exact(write)), name)
        self._primes[wire] = prime
        if delay:
            self._delays[wire] = delay
        return wire

    def counter(
        self, name: Name, steps: Iterable[tuple[str, int]], low: int, high: int, stops_low: bool = False
    ) -> str:
        """Return a counter that these wires drive. It is no wire itself: `threshold` reads it."""
        counter = Counter("n", "", tuple((self._exact(wire), by) for wire, by in steps), low, high, stops_low)
        made = self._add(counter, counter, name)
        self._primes[made] = Prime.U2
        return made

    def threshold(self, counter: str, at_least: int) -> str:
        """Return a wire that is 1 when a counter has reached a number."""
        threshold = Threshold("t", "", counter, at_least)
        return self._add(threshold, threshold, lambda: f"{self.name(counter)} is at least {at_least}")

    def include(self, cascade: Cascade, inputs: Sequence[str]) -> list[str]:
        """Add a cascade with these wires in place of its inputs, and return the wires of its outputs."""
        wires = {old.id: new for old, new in zip(cascade.inputs, inputs, strict=True)}
        for level in cascade.levels:
            for part in level.components:
                controls = (wires[wire] for wire in part.controls)
                wires[part.id] = self.component(level.prime, part.name, *controls, keep_name=True)
            for x in level.counters:
                steps = [(wires[wire], amount) for wire, amount in x.steps]
                wires[x.id] = self.counter(x.name, steps, x.low, x.high, x.stops_low)
            for test in level.thresholds:
                wires[test.id] = self.threshold(wires[test.counter], test.at_least)
            for gate in level.gates:
                terms = [tuple((wires[wire], wanted) for wire, wanted in term) for term in gate.terms]
                wires[gate.id] = self.gate(gate.name, terms, gate.negated)
        return [wires[wire] for wire in cascade.outputs]

    def finish(
        self, output: Output, columns: Sequence[str], construction: str, remembers: str = ""
    ) -> Cascade:
        """Return the cascade of the wires that the output's columns depend on (dead-code elimination)."""
        advance(f"placing {len(self._wires):,} wires on levels")
        needed = set(columns)
        for wire in reversed(self._wires.values()):
            if wire.id in needed:
                needed.update(_reads(wire))
        kept = [wire for wire in self._wires.values() if wire.id in needed]
        self._tell_apart([wire.id for wire in kept if isinstance(wire, Input | Component | Counter)])
        wires = [replace(wire, name=self.name(wire.id)) for wire in kept]
        levels = self._schedule(wires, promote=False)
        if {Prime.U3} < set(self._primes.values()):
            # A latch that joins a level of flip-flops costs more weights, so it must save a layer.
            schedules = (levels, self._schedule(wires, promote=True))
            levels = min(
                schedules, key=lambda tried: layers_for((level.prime for level in tried), Profile.SOFT)
            )
        inputs = (wire for wire in wires if isinstance(wire, Input))
        verdict, columns = (columns[0], ()) if output.at_eos else (None, columns)
        return Cascade(
            self.alphabet,
            tuple(inputs),
            levels,
            verdict,
            construction,
            output,
            tuple(columns),
            self._period,
            remembers,
        )

    def _tell_apart(self, wires: list[str]) -> None:
        """Number those of these wires that share a name, and the gates that are named after them."""
        names = [self.name(wire) for wire in wires]
        for wire, name, numbered in zip(wires, names, told_apart(names), strict=True):
            self._names[wire] = numbered
            for control in _reads(self._wires[wire]) if numbered != name else ():
                verb, _, rest = self.name(control).partition(": ")
                if rest == name:
                    self._names[control] = f"{verb}: {numbered}"

    def _input(self, chosen: frozenset[int]) -> str:
        wire = self._add(
            chosen, Input("x", "", chosen), partial(_input_name, self.alphabet, self._period, chosen)
        )
        self._delays[wire] = (0, chosen)
        return wire

    def _at_any_phase(self, tokens: Iterable[int]) -> frozenset[int]:
        if self._period == 1:
            return frozenset(tokens)
        starts = range(0, self._period * self._size, self._size)
        return frozenset(token + start for token in tokens for start in (starts if token != BOS else [0]))

    def _sees_phase(self, wire: str) -> bool:
        """Return whether a wire tests this token or an earlier one in a way that depends on the phase."""
        if self._period == 1 or wire not in self._delays:
            return False
        chosen = self._delays[wire][1]
        return chosen != self._at_any_phase({number % self._size for number in chosen})

    def _add(self, key: Hashable, wire: W, name: Name) -> str:
        if key not in self._ids:
            self._ids[key] = f"{wire.id}{len(self._wires)}"
            self._wires[self._ids[key]] = replace(wire, id=self._ids[key])
            self._names[self._ids[key]] = name
        return self._ids[key]

    def _tokens_of(self, term: Term) -> frozenset[int]:
        tokens = self._tokens
        for wire, wanted in term:
            chosen = self._delays[wire][1]
            tokens = tokens & chosen if wanted else tokens - chosen
        return tokens

    def _exact(self, wire: str) -> str:
        """Put a gate after a latch that drives a component: under stock softmax a latch is only near 1."""
        if self._primes.get(wire) != Prime.U2:
            return wire
        copy = Gate("g", "", (((wire, True),),))
        return self._add(("exact", wire), copy, lambda: f"copy of: {self.name(wire)}")

    def _schedule(self, wires: list[Wire], promote: bool) -> tuple[Level, ...]:
        """Put each component on the lowest level where its controls are known (Definition 6)."""
        readers: dict[str, list[Wire]] = {wire.id: [] for wire in wires}
        unknown = {wire.id: len(_reads(wire)) for wire in wires}
        for wire in wires:
            for source in _reads(wire):
                readers[source].append(wire)
        order = {wire.id: position for position, wire in enumerate(wires)}
        ready: list[Component | Counter] = []

        def settle(known: Iterable[Wire]) -> list[Wire]:
            """Return the gates and thresholds that these wires make known, and note who else is ready."""
            settled, queue = [], list(known)
            for wire in queue:
                for reader in readers[wire.id]:
                    unknown[reader.id] -= 1
                    if not unknown[reader.id] and isinstance(reader, Component | Counter):
                        ready.append(reader)
                    elif not unknown[reader.id]:
                        settled.append(reader)
                        queue.append(reader)
            ready.sort(key=lambda part: order[part.id])
            return sorted(settled, key=lambda wire: order[wire.id])

        settle(wire for wire in wires if isinstance(wire, Input))
        levels = []
        while ready:
            # The oldest component decides the prime, which keeps U1 below U2 wherever it was built so.
            prime = self._primes[ready[0].id]
            joining = {Prime.U2, Prime.U3} if promote and prime is Prime.U3 else {prime}
            parts = [x for x in ready if isinstance(x, Component) and self._primes[x.id] in joining]
            counters = [x for x in ready if isinstance(x, Counter) and prime is Prime.U2]
            if prime is Prime.U3:
                parts = [_flip_flop(x) for x in (parts if self._wide else _not_too_many(parts))]
            placed: list[Wire] = [*parts, *counters]
            ids = {part.id for part in placed}
            ready[:] = [part for part in ready if part.id not in ids]
            settled = settle(placed)
            gates = tuple(wire for wire in settled if isinstance(wire, Gate))
            thresholds = tuple(wire for wire in settled if isinstance(wire, Threshold))
            levels.append(Level(prime, tuple(parts), gates, tuple(counters), thresholds))
        return tuple(levels)


def _input_name(alphabet: Alphabet, period: int, chosen: frozenset[int]) -> str:
    return f"this token {phased_token_set(alphabet, period, chosen)}"


def _not_too_many(parts: list[Component]) -> list[Component]:
    together = [part for part in parts if part.write == parts[0].write]
    hoisted = [part for part in parts if part.write != parts[0].write]
    return together + hoisted[: max(0, _MOST_HOISTED_FLIP_FLOPS - len(together))]


def _flip_flop(part: Component) -> Component:
    """U2 is a subsemigroup of U3: a flip-flop that is written only when it is set."""
    return replace(part, write=part.write or part.set)


def _reads(wire: Wire) -> set[str]:
    if isinstance(wire, Input):
        return set()
    if isinstance(wire, Threshold):
        return {wire.counter}
    return wire.reads if isinstance(wire, Gate) else set(wire.controls)
