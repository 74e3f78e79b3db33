"""Inputs that see the phase: the position modulo a period.

A model adds the embeddings of the token and the phase, so one slot can tell a set of tokens, a set of phases,
or a *rectangle*: some tokens at some phases. A cascade's input may be any set of such pairs. `separated`
rewrites the cascade so that its inputs need no more than that, without a further level wherever it can.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from synth.base.kinds import Head, Prime, Profile
from synth.cascade.form import Cascade, Component, Counter, Gate, Input, Level, Term
from synth.cascade.names import phased_token_set
from synth.language.alphabet import BOS, EOS, FIRST_LETTER


class Embedded(NamedTuple):
    """What the embeddings write to a slot: a number for some tokens, and 1 more at some phases.

    The sum is 1 where the slot's input is on. Elsewhere it is 0, or in a rectangle 0 or −1.
    """

    by_token: Mapping[int, int]
    phases: Collection[int] = ()
    is_rectangle: bool = False


class _Rectangle(NamedTuple):
    tokens: frozenset[int]
    phases: frozenset[int]


def embedded(wire: Input, cascade: Cascade) -> Embedded:
    """Return how the embeddings write an input of a cascade that is `separated`."""
    size, at_bos = cascade.vocabulary_size, int(BOS in wire.tokens)
    found = _rectangles(wire, cascade, _read_tokens(cascade))
    if not found or len(found[0].phases) == cascade.period:
        return Embedded({token: 1 for token in wire.tokens if token < size})
    ((tokens, phases),) = found
    others = dict.fromkeys(_read_tokens(cascade) - tokens, -1)
    return Embedded(others | {BOS: at_bos - (0 in phases)}, phases, is_rectangle=bool(others))


def separated(cascade: Cascade, profile: Profile) -> Cascade:
    """Return a cascade with the same outputs, each of whose inputs one slot of the embedding can hold.

    An input that mixes tokens and phases becomes a gate of the first level. Where that level itself is driven
    by one, a latch becomes a latch for each rectangle, and a delay keeps the token alone, since the phase
    before is known. Flip-flops and most counters need the gate first, and so a level below them.
    """
    if cascade.period == 1:
        return cascade
    return _Separation(cascade, profile).result()


def _read_tokens(cascade: Cascade) -> frozenset[int]:
    """Return the tokens that can follow `bos`."""
    return frozenset(range(EOS if cascade.output.at_eos else FIRST_LETTER, cascade.vocabulary_size))


def _rectangles(wire: Input, cascade: Cascade, tokens: Collection[int]) -> list[_Rectangle]:
    """Return disjoint rectangles that make up an input on these tokens, by its distinct rows or columns."""
    pairs = (divmod(number, cascade.vocabulary_size) for number in sorted(wire.tokens))
    rows: dict[int, set[int]] = {}
    columns: dict[int, set[int]] = {}
    for phase, token in pairs:
        if token in tokens:
            rows.setdefault(phase, set()).add(token)
            columns.setdefault(token, set()).add(phase)
    by_rows = [_Rectangle(row, phases) for row, phases in _grouped(rows)]
    return min(by_rows, [_Rectangle(keys, column) for column, keys in _grouped(columns)], key=len)


def _grouped(sets: Mapping[int, set[int]]) -> Iterator[tuple[frozenset[int], frozenset[int]]]:
    """Yield each distinct set with the keys that have it."""
    keys: dict[frozenset[int], set[int]] = {}
    for key, members in sets.items():
        keys.setdefault(frozenset(members), set()).add(key)
    return ((members, frozenset(found)) for members, found in keys.items())


class _Separation:
    def __init__(self, cascade: Cascade, profile: Profile) -> None:
        self._given, self._profile = cascade, profile
        self._tokens, self._phases = _read_tokens(cascade), frozenset(range(cascade.period))
        self._letters = self._tokens - {EOS}
        self._taken = {wire.id for wire in (*cascade.wires(), *cascade.counters)}
        self._mixed = {wire.id: wire for wire in cascade.inputs if not self._is_plain(wire)}
        self._plain = [wire for wire in cascade.inputs if wire.id not in self._mixed]
        self._made = {wire.tokens: wire for wire in self._plain}

    def result(self) -> Cascade:
        given = self._given
        if not self._mixed:
            return given
        levels = list(given.levels)
        if not levels and (direct := self._without_levels()):
            return direct
        first = self._first_level(levels[0]) if levels else None
        levels = [first, *levels[1:]] if first else [self._idle_level(), *levels]
        read = {*given.outputs, *(wire for level in levels for gate in level.gates for wire in gate.reads)}
        read.update(*(level.controls for level in levels[1:]))
        gates = [self._gate(wire) for wire in self._mixed.values() if wire.id in read]
        levels[0] = replace(levels[0], gates=(*gates, *levels[0].gates))
        return replace(given, inputs=self._inputs(), levels=tuple(levels))

    def _is_plain(self, wire: Input) -> bool:
        """Return whether an input tells only of the token, or only of the phase."""
        found = _rectangles(wire, self._given, self._tokens)
        return len(found) <= 1 and all(x.tokens == self._tokens or x.phases == self._phases for x in found)

    def _inputs(self) -> tuple[Input, ...]:
        return tuple(dict.fromkeys((*self._plain, *self._made.values())))

    def _without_levels(self) -> Cascade | None:
        """Return a cascade without levels whose outputs are single rectangles, or None if there is none."""
        given, instead = self._given, {}
        for key, wire in self._mixed.items():
            found = _rectangles(wire, given, {EOS} if given.output.at_eos else self._letters)
            if len(found) > 1:
                return None
            tokens, phases = found[0] if found else (self._tokens, frozenset())
            at_bos = BOS in wire.tokens and not given.output.at_eos
            instead[key] = self._input(self._tokens if given.output.at_eos else tokens, phases, at_bos)
        columns = tuple(instead.get(wire, wire) for wire in given.columns)
        verdict = given.verdict and instead.get(given.verdict, given.verdict)
        return replace(given, inputs=self._inputs(), verdict=verdict, columns=columns)

    def _first_level(self, level: Level) -> Level | None:
        """Return the first level with no mixed input among its controls, or None if it needs their gates."""
        parts = {
            x: _rectangles(self._mixed[x], self._given, self._letters)
            for x in level.controls & self._mixed.keys()
        }
        unsplit: list[Component | Counter] = [
            *level.counters,
            *(level.components if level.prime is Prime.U3 else ()),
        ]
        tallies = {x.controls[0] for x in level.counters if x.is_tally and self._profile is not Profile.SOFT}
        for wire in parts.keys() & {wire for part in unsplit for wire in part.controls}:
            is_plain = all(x.tokens == self._letters or x.phases == self._phases for x in parts[wire])
            if len(parts[wire]) > 1 or not (is_plain or wire in tallies):
                return None

        def control(wire: str) -> str:
            return self._control(*parts[wire]) if wire in parts else wire

        components, gates = [], []
        for part in level.components:
            if part.set not in parts or level.prime is Prime.U3:
                components.append(
                    replace(part, set=control(part.set), write=part.write and control(part.write))
                )
            elif level.prime is Prime.U2 and len(parts[part.set]) <= 1:
                components.append(replace(part, set=control(part.set)))
            else:
                pieces = [self._piece(level.prime, rectangle) for rectangle in parts[part.set]]
                components += [piece for piece, _ in pieces]
                gates.append(Gate(part.id, part.name, tuple(term for _, term in pieces)))
        counters = [replace(x, steps=tuple((control(w), n) for w, n in x.steps)) for x in level.counters]
        if not components and not counters:
            components += self._idle_level().components
        return replace(
            level, components=tuple(components), counters=tuple(counters), gates=(*gates, *level.gates)
        )

    def _piece(self, prime: Prime, rectangle: _Rectangle) -> tuple[Component, Term]:
        """Return a latch or delay for one rectangle of its control, and the term that says that it is on."""
        key, (tokens, phases) = self._new_id("c"), rectangle
        control = self._control(rectangle) if prime is Prime.U2 else self._input(tokens, self._phases)
        what = self._described(next(x.tokens for x in self._made.values() if x.id == control))
        if prime is Prime.U2:
            return Component(key, f"some earlier token {what}", control), ((key, True),)
        later = self._input(self._tokens, frozenset((phase + 1) % len(self._phases) for phase in phases))
        return Component(key, f"the letter before {what}", control), ((key, True), (later, True))

    def _control(self, rectangle: _Rectangle | None = None) -> str:
        """Return an input that is on for a rectangle of letters. No head reads what `eos` writes."""
        tokens, phases = rectangle or (frozenset[int](), self._phases)
        return self._input(self._tokens if tokens == self._letters else tokens, phases)

    def _idle_level(self) -> Level:
        """Return a level that remembers nothing, and is there for the gates that follow it."""
        prime = Prime.U1 if self._profile.heads[0] is Head.SLIDING else Prime.U2
        return Level(prime, (Component(self._new_id("c"), "never on", self._control()),))

    def _gate(self, wire: Input) -> Gate:
        terms: list[Term] = [
            ((self._input(tokens, self._phases), True), (self._input(self._tokens, phases), True))
            for tokens, phases in _rectangles(wire, self._given, self._tokens)
        ]
        if BOS in wire.tokens:
            terms.append(((self._input(frozenset(), self._phases, at_bos=True), True),))
        return Gate(wire.id, wire.name, tuple(tuple(dict(term).items()) for term in terms))

    def _input(self, tokens: frozenset[int], phases: frozenset[int], at_bos: bool = False) -> str:
        """Return the id of the input that is on for these tokens at these phases."""
        size = self._given.vocabulary_size
        pairs = frozenset([BOS] * at_bos + [token + phase * size for token in tokens for phase in phases])
        if pairs not in self._made:
            self._made[pairs] = Input(self._new_id("x"), f"this token {self._described(pairs)}", pairs)
        return self._made[pairs].id

    def _described(self, pairs: frozenset[int]) -> str:
        return phased_token_set(self._given.alphabet, self._given.period, pairs)

    def _new_id(self, prefix: str) -> str:
        key = next(key for number in count() if (key := f"{prefix}{number}") not in self._taken)
        self._taken.add(key)
        return key
