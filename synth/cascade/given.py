"""A cascade that a user wrote: the machine that it computes, and the form in which it can be lowered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from synth.base.errors import InputError
from synth.base.kinds import Prime, Profile
from synth.base.limits import Limits
from synth.cascade.form import Cascade, Gate, Input, Level, Memory
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.budget import Budget
from synth.language.dfa import machine_of
from synth.language.exploration import Numbering
from synth.language.reading import Reading
from synth.language.transducer import UNREAD, Answer, Transducer


@dataclass(frozen=True, kw_only=True)
class CascadeReading(Reading[Transducer]):
    """A machine with a cascade for it, over its own letters, that is to be lowered as it stands."""

    cascade: Cascade

    def profile(self, named: str | None) -> Profile:
        """Return the profile named, or else the weakest that the cascade fits."""
        fitting = [profile for profile in Profile if self.cascade.fits(profile)]
        if named is not None and named not in fitting:
            raise InputError(
                f"{named} attention cannot act as this cascade's levels; {fitting[0]} can. To have another "
                "cascade found for its language, compile synth.to_dfa(cascade)"
            )
        return Profile(named or fitting[0])


def read_cascade(cascade: Cascade, limits: Limits) -> CascadeReading:
    """Return the minimal machine that a cascade computes, by exploring the states of its components."""
    budget, tokens = Budget(limits, "the cascade"), FIRST_LETTER + len(cascade.alphabet)
    size = sum(1 + sum(map(len, wire.terms)) if isinstance(wire, Gate) else 1 for wire in cascade.wires())
    is_read = cascade.output.is_read(tokens).tolist()
    number: Numbering[tuple[Memory, int]] = Numbering(partial(budget.require_table, letters=tokens))
    answers: Numbering[Answer] = Numbering()
    flip_flops = [part for level in cascade.levels for part in level.components if part.write]
    unwritten: set[str] = set()  # the flip-flops whose `set` is at times 1 without their `write`
    delta, emits = [], []
    number[cascade.start, 1 % cascade.period]  # with the position of the next token
    for state, position in number.states:
        budget.spend(tokens * size)
        steps = [cascade.step(state, token, 0 if token == BOS else position) for token in range(tokens)]
        delta.append([number[after, (position + 1) % cascade.period] for _, after in steps[FIRST_LETTER:]])
        on = (tuple(j for j, wire in enumerate(cascade.outputs) if value[wire]) for value, _ in steps)
        emits.append([answers[answer] if read else UNREAD for answer, read in zip(on, is_read, strict=True)])
        for value, _ in steps[EOS:]:
            unwritten.update(x.id for x in flip_flops if x.write and value[x.set] and not value[x.write])
    machine = machine_of(cascade.alphabet, delta, cascade.output, answers.states, np.array(emits))
    limits.require("states", machine.states, budget.where)
    guarded = _Guarding(cascade, unwritten).cascade()
    return CascadeReading(machine, cascade=_over(machine.alphabet, guarded))


def _over(alphabet: Alphabet, cascade: Cascade) -> Cascade:
    """Return the cascade over letters that join those which its machine treats alike. One speaks for each."""
    letters = (cascade.alphabet.index(letter.example) or 0 for letter in alphabet.letters)
    old = [*range(FIRST_LETTER), *(FIRST_LETTER + letter for letter in letters)]
    old = [token + phase * cascade.vocabulary_size for phase in range(cascade.period) for token in old]
    inputs = (
        replace(wire, tokens=frozenset(new for new, token in enumerate(old) if token in wire.tokens))
        for wire in cascade.inputs
    )
    return replace(cascade, alphabet=alphabet, inputs=tuple(inputs))


class _Guarding:
    """Puts a gate before each control that the gadgets could not take as it is. Other wires stay as they are.

    A control must be 0 at `bos`, a flip-flop's `set` must imply its `write`, and a latch must pass a gate
    before it drives anything, since under stock softmax it is only near 1.
    """

    def __init__(self, cascade: Cascade, unwritten: set[str]) -> None:
        self._given, self._unwritten = cascade, unwritten
        self._at_bos: Mapping[str, bool] = cascade.step(cascade.start, BOS)[0]
        self._names = {wire.id: wire.name for wire in (*cascade.wires(), *cascade.counters)}
        self._latches = {
            x.id for level in cascade.levels if level.prime is Prime.U2 for x in level.components
        }
        self._inputs = {wire.id: wire for wire in cascade.inputs}
        self._levels: list[Level] = []
        self._not_bos = ""

    def cascade(self) -> Cascade:
        for level in self._given.levels:
            components = []
            for part in level.components:
                write = part.write and self._guarded(part.write)
                only_with = [write] if write and part.id in self._unwritten else []
                components.append(replace(part, set=self._guarded(part.set, *only_with), write=write))
            counters = [
                replace(x, steps=tuple((self._guarded(wire), amount) for wire, amount in x.steps))
                for x in level.counters
            ]
            self._levels.append(replace(level, components=tuple(components), counters=tuple(counters)))
        return replace(self._given, inputs=tuple(self._inputs.values()), levels=tuple(self._levels))

    def _guarded(self, wire: str, *only_with: str) -> str:
        """Return a wire that is 1 past `bos` where all of these are, made just below the present level."""
        if not only_with and not self._at_bos[wire] and wire not in self._latches:
            return wire
        wires = dict.fromkeys((wire, *only_with))
        name = " and ".join(self._names[x] for x in wires)
        if wires.keys() <= self._inputs.keys():
            return self._input(name, frozenset.intersection(*(self._inputs[x].tokens for x in wires)) - {BOS})
        if self._at_bos[wire] and not only_with:
            tokens = frozenset(range(BOS + 1, self._given.period * self._given.vocabulary_size))
            self._not_bos = self._not_bos or self._input("this token is not bos", tokens)
            wires[self._not_bos] = None
        gate = Gate(self._new_id(name), name, (tuple((x, True) for x in wires),))
        self._levels[-1] = replace(self._levels[-1], gates=(*self._levels[-1].gates, gate))
        return gate.id

    def _input(self, name: str, tokens: frozenset[int]) -> str:
        made = Input(self._new_id(name), name, tokens)
        self._inputs[made.id] = made
        return made.id

    def _new_id(self, name: str) -> str:
        fresh = next(key for n in count(len(self._names)) if (key := f"guard{n}") not in self._names)
        self._names[fresh] = name
        return fresh
