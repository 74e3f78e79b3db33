"""A cascade of one-bit primes (Definitions 7 and 44), with its control written as a Boolean circuit.

Every value is a named *wire* with one bit at each position of `bos`, the word, `eos`:

- an `Input` tells something about the token there;
- a `Component` gives its state from *before* that token, 0 at `bos`;
- a `Threshold` tells whether a `Counter` had reached some number before that token;
- a `Gate` combines inputs, components and thresholds up to its own level, and the gates before it.

Counters are no part of the paper's cascades. Only `--shallow` uses them.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, assert_never

from synth.base.errors import InputError
from synth.base.kinds import Prime, Profile
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.transducer import VERDICT, Output
from synth.model.form import format_version
from synth.system.atomic import write_file

if TYPE_CHECKING:
    import networkx

FORMAT_VERSIONS = (1, 2, 3)  # a cascade is written in the first that can hold it

Memory = tuple[int, ...]  # each level's bits and then its counts, from the lowest level up
Term = tuple[tuple[str, bool], ...]  # holds when each of these wires has that value


def layers_for(primes: Iterable[Prime], profile: Profile) -> int:
    """Return the number of layers that levels of these primes take in a profile.

    Soft heads need two layers to hold a bit that can be cleared. Every other level takes one.
    """
    return sum(2 if profile == Profile.SOFT and prime != Prime.U2 else 1 for prime in primes)


@dataclass(frozen=True)
class Input:
    """A wire that is 1 on these tokens.

    In a cascade with a period, token x at position t has the number x + (t mod period) · vocabulary size.
    """

    id: str
    name: str
    tokens: frozenset[int]


@dataclass(frozen=True)
class Gate:
    """A wire that is 1 when one of its terms holds; if `negated`, when none does."""

    id: str
    name: str
    terms: tuple[Term, ...]
    negated: bool = False

    def __post_init__(self) -> None:
        if any(len(dict(term)) < len(term) for term in self.terms):
            raise InputError(f"a term of the gate {self.id!r} names a wire twice")

    @property
    def reads(self) -> set[str]:
        return {wire for term in self.terms for wire, _ in term}


@dataclass(frozen=True)
class Component:
    """One bit of memory, driven by wires from below its level.

    U1 takes the value of `set` at every letter. U2 becomes 1 for good when `set` is 1. U3 takes the
    value of `set` when `write` is 1, and otherwise holds. Every component starts the word at 0.
    """

    id: str
    name: str
    set: str
    write: str | None = None

    @property
    def controls(self) -> tuple[str, ...]:
        return (self.set,) if self.write is None else (self.set, self.write)


@dataclass(frozen=True)
class Counter:
    """A number that starts at 0. Each of its `steps` is a wire, and what a letter adds where that wire is 1.

    It stops at `low` and `high`. A model's counter does so at the top if it only goes up by ones, and at the
    bottom if it `stops_low`. Otherwise it runs on, so the cascade's outputs must not depend on it once a word
    has pushed against that end.
    """

    id: str
    name: str
    steps: tuple[tuple[str, int], ...]
    low: int
    high: int
    stops_low: bool = False

    @property
    def controls(self) -> tuple[str, ...]:
        return tuple(wire for wire, _ in self.steps)

    @property
    def is_tally(self) -> bool:
        """Whether it only goes up by ones, which a sharp head can count too."""
        return [amount for _, amount in self.steps] == [1]

    def step(self, count: int, value: Mapping[str, bool]) -> int:
        """Return the count after a letter, given the value of every wire at that letter."""
        return min(
            max(count + sum(amount for wire, amount in self.steps if value[wire]), self.low), self.high
        )


@dataclass(frozen=True)
class Threshold:
    """A wire that is 1 when a counter of its level is `at_least` this large."""

    id: str
    name: str
    counter: str
    at_least: int


@dataclass(frozen=True)
class Level:
    """Components of one prime side by side (Definition 6), and the gates that follow them.

    A level of U2 may also hold counters, which take the same one layer as its latches.
    """

    prime: Prime
    components: tuple[Component, ...]
    gates: tuple[Gate, ...] = ()
    counters: tuple[Counter, ...] = ()
    thresholds: tuple[Threshold, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "prime", Prime.named(self.prime, "a level's prime"))
        if self.counters and self.prime is not Prime.U2:
            raise InputError("only a level of U2 can hold counters")
        counters = {counter.id: counter for counter in self.counters}
        for counter in self.counters:
            if not counter.low <= 0 <= counter.high:
                raise InputError(f"the counter {counter.id!r} starts at 0, which is outside its range")
        for threshold in self.thresholds:
            read = counters.get(threshold.counter)
            if read is None or not read.low < threshold.at_least <= read.high:
                raise InputError(
                    f"the threshold {threshold.id!r} is not in the range of a counter of its level"
                )

    @property
    def controls(self) -> set[str]:
        """The wires from below that drive its components and counters."""
        parts: tuple[Component | Counter, ...] = (*self.components, *self.counters)
        return {wire for part in parts for wire in part.controls}

    def step(self, part: Component, value: Mapping[str, int]) -> int:
        """Return a component's bit after a letter, given the value of every wire at that letter.

        It works bit by bit, so each integer may hold the values at many letters.
        """
        match self.prime:
            case Prime.U1:
                return value[part.set]
            case Prime.U2:
                return value[part.set] | value[part.id]
            case Prime.U3:
                assert part.write is not None
                return value[part.set] & value[part.write] | value[part.id] & ~value[part.write]
            case _:
                assert_never(self.prime)

    def to_json(self) -> dict[str, Any]:
        """Return the level's entry in `cascade.json`."""
        counting = {
            "counters": [vars(x) | {"steps": list(map(list, x.steps))} for x in self.counters],
            "thresholds": [dict(vars(threshold)) for threshold in self.thresholds],
        }
        return {
            "prime": self.prime.value,
            "components": [dict(vars(part)) for part in self.components],
            **(counting if self.counters else {}),
            "gates": [vars(gate) | {"terms": list(map(dict, gate.terms))} for gate in self.gates],
        }

    @classmethod
    def from_json(cls, entry: Any) -> Level:
        """Read what `to_json` wrote."""
        return cls(
            entry["prime"],
            tuple(Component(x["id"], x["name"], x["set"], x["write"]) for x in entry["components"]),
            tuple(
                Gate(x["id"], x["name"], tuple(tuple(term.items()) for term in x["terms"]), x["negated"])
                for x in entry["gates"]
            ),
            tuple(
                Counter(**x | {"steps": tuple((wire, amount) for wire, amount in x["steps"])})
                for x in entry.get("counters", ())
            ),
            tuple(Threshold(**x) for x in entry.get("thresholds", ())),
        )


Wire = Input | Component | Threshold | Gate


@dataclass(frozen=True)
class Cascade:
    """Levels from the input up. The word is accepted when the wire `verdict` is 1 at `eos`.

    A cascade with an `output` at every position has no `verdict`, but a wire for each of its `columns`.
    """

    alphabet: Alphabet
    inputs: tuple[Input, ...]
    levels: tuple[Level, ...]
    verdict: str | None
    construction: str  # which decomposition made it, for people to read
    output: Output = VERDICT
    columns: tuple[str, ...] = ()
    period: int = 1  # the inputs see the position modulo this
    remembers: str = ""  # completes "its layers work out …"

    def __post_init__(self) -> None:
        known: set[str] = set()
        counters = {counter.id for counter in self.counters}  # only thresholds read these

        def define(wires: Sequence[Wire | Counter], reads: set[str]) -> None:
            if undefined := (reads - known) | (reads & counters):
                raise InputError(f"the cascade reads the wire {min(undefined)!r} before it is defined")
            for wire in wires:
                if wire.id in known:
                    raise InputError(f"the cascade defines the wire {wire.id!r} twice")
                known.add(wire.id)

        if type(self.period) is not int or self.period < 1:
            raise InputError(f"a cascade's period must be a whole number from 1 up, not {self.period!r}")
        define(self.inputs, set())
        for wire in self.inputs:
            if not all(0 <= token < self.period * self.vocabulary_size for token in wire.tokens):
                raise InputError(f"the cascade's input {wire.id!r} names a token outside the vocabulary")
        for number, level in enumerate(self.levels):
            if not level.components and not level.counters:
                raise InputError(f"level {number} of the cascade needs components of U1, U2 or U3")
            if any((part.write is None) == (level.prime == Prime.U3) for part in level.components):
                raise InputError(f"level {number} of the cascade: U3, and only U3, has a `write` wire")
            define((*level.components, *level.counters, *level.thresholds), level.controls)
            for gate in level.gates:
                define((gate,), gate.reads)
        if self.output.at_eos == (self.verdict is None) or len(self.outputs) != len(self.output.names):
            raise InputError("the cascade needs either a verdict, or a wire for each column of its output")
        define((), set(self.outputs))

    @property
    def vocabulary_size(self) -> int:
        """The number of tokens: `bos`, `eos` and the letters."""
        return FIRST_LETTER + len(self.alphabet)

    @property
    def outputs(self) -> tuple[str, ...]:
        """The wire of each column of the output. The verdict is the case with one."""
        return self.columns if self.verdict is None else (self.verdict, *self.columns)

    def wires(self) -> Iterator[Wire]:
        """Yield every wire, each after those that it reads."""
        yield from self.inputs
        for level in self.levels:
            yield from level.components
            yield from level.thresholds
            yield from level.gates

    @property
    def counters(self) -> list[Counter]:
        """The counters of all levels."""
        return [counter for level in self.levels for counter in level.counters]

    @property
    def has_counters(self) -> bool:
        """Whether it holds more than U1, U2 and U3."""
        return any(level.counters for level in self.levels)

    def count(self, prime: Prime) -> int:
        """Return the number of components of a prime."""
        return sum(len(level.components) for level in self.levels if level.prime == prime)

    def layers(self, profile: Profile) -> int:
        """Return the depth of the cascade's model in a profile."""
        return layers_for((level.prime for level in self.levels), profile)

    def fits(self, profile: Profile) -> bool:
        """Return whether the profile has a head for every level, in the order in which the levels lie."""
        if any(level.prime not in profile.head_for for level in self.levels):
            return False
        if profile != Profile.SOFT and not all(counter.is_tally for counter in self.counters):
            return False
        places = [profile.heads.index(profile.head_for[level.prime]) for level in self.levels]
        return places == sorted(places)

    def with_period(self, period: int) -> Cascade:
        """Return the cascade for a model whose period is a multiple of its own. It computes the same."""
        if period % self.period:
            raise InputError(f"this cascade needs a period that is a multiple of {self.period}, not {period}")
        size = self.period * self.vocabulary_size
        starts = range(0, period * self.vocabulary_size, size)
        inputs = (replace(x, tokens=frozenset(t + s for t in x.tokens for s in starts)) for x in self.inputs)
        return self if period == self.period else replace(self, inputs=tuple(inputs), period=period)

    @property
    def start(self) -> Memory:
        """What the components and counters hold before the first letter: 0."""
        return (0,) * sum(len(level.components) + len(level.counters) for level in self.levels)

    def step(self, memory: Memory, token: int, position: int = 0) -> tuple[dict[str, bool], Memory]:
        """Return the value of every wire at a token, and the memory after it. `bos` changes nothing."""
        values = self._values(memory, position)
        value = {wire: bool(tokens >> token & 1) for wire, tokens in values.items()}
        return value, memory if token == BOS else self._after(memory, values, [token])[0]

    def successors(self, memory: Memory, position: int = 0) -> list[Memory]:
        """Return the memory after each letter, if that is read at this position."""
        return self._after(memory, self._values(memory, position), range(FIRST_LETTER, self.vocabulary_size))

    @cached_property
    def _input_bits(self) -> dict[str, int]:
        return {wire.id: sum(1 << number for number in wire.tokens) for wire in self.inputs}

    def _values(self, memory: Memory, position: int) -> dict[str, int]:
        """Return for each wire the tokens at which it is 1, as an integer's bits."""
        every, first = (1 << self.vocabulary_size) - 1, position % self.period * self.vocabulary_size
        values, held = {wire: bits >> first & every for wire, bits in self._input_bits.items()}, iter(memory)
        for level in self.levels:
            values |= {part.id: every * next(held) for part in level.components}
            counts = {counter.id: next(held) for counter in level.counters}
            values |= {x.id: every * (counts[x.counter] >= x.at_least) for x in level.thresholds}
            for gate in level.gates:
                some = 0
                for term in gate.terms:
                    tokens = every
                    for wire, wanted in term:
                        tokens &= values[wire] if wanted else ~values[wire]
                    some |= tokens
                values[gate.id] = some ^ every * gate.negated
        return values

    def _after(self, memory: Memory, values: Mapping[str, int], tokens: Sequence[int]) -> list[Memory]:
        """Return the memory after each of these tokens, given the wires' `_values`."""
        columns: list[list[int]] = []
        for level in self.levels:
            for bits in (level.step(part, values) for part in level.components):
                columns.append([bits >> token & 1 for token in tokens])
            for counter in level.counters:
                seen = ({x: bool(values[x] >> token & 1) for x in counter.controls} for token in tokens)
                columns.append([counter.step(memory[len(columns)], value) for value in seen])
        return list(zip(*columns, strict=True)) if columns else [()] * len(tokens)

    def trace(self, letters: Sequence[int]) -> Iterator[dict[str, bool]]:
        """Yield the value of every wire at `bos`, at each letter and at `eos`."""
        memory = self.start
        for position, token in enumerate((BOS, *(FIRST_LETTER + letter for letter in letters), EOS)):
            value, memory = self.step(memory, token, position)
            yield value

    def accepts(self, word: str | Sequence[str]) -> bool:
        """Run the cascade on a word. A symbol outside the alphabet rejects."""
        if self.verdict is None:
            raise InputError(f"this cascade has no verdict: it predicts {self.output.kind}")
        letters = self.alphabet.encode(word)
        if letters is None:
            return False
        for value in self.trace(letters):
            verdict = value[self.verdict]
        return verdict

    def to_networkx(self) -> networkx.DiGraph:
        """Return a node for the id of each wire and counter, and an edge to it from each one that it reads.

        A node has its `name`, its `kind` ("input", "U1", "U2", "U3", "counter", "threshold" or "gate"), its
        `level` (0 for an input) and the names of the `outputs` that it gives. The graph has no cycle.

        >>> import synth
        >>> graph = synth.compile("[ab]*a[ab]*").cascade.to_networkx()
        >>> [(graph.nodes[x]["name"], graph.nodes[y]["name"]) for x, y in graph.edges]
        [('this token is a', 'seen a')]
        """
        import networkx

        graph = networkx.DiGraph()

        def add(part: Wire | Counter, kind: str, level: int, reads: Iterable[str] = ()) -> None:
            graph.add_node(part.id, name=part.name, kind=kind, level=level, outputs=[])
            graph.add_edges_from((wire, part.id) for wire in sorted(reads))

        for wire in self.inputs:
            add(wire, "input", 0)
        for number, level in enumerate(self.levels, 1):
            for part in level.components:
                add(part, level.prime.value, number, part.controls)
            for counter in level.counters:
                add(counter, "counter", number, counter.controls)
            for threshold in level.thresholds:
                add(threshold, "threshold", number, [threshold.counter])
            for gate in level.gates:
                add(gate, "gate", number, gate.reads)
        for column, name in zip(self.outputs, self.output.names, strict=True):
            graph.nodes[column]["outputs"].append(name)
        return graph

    def _repr_svg_(self) -> str:
        """Return the picture that a notebook shows."""
        import synth

        return synth.picture(self)

    def to_json(self) -> dict[str, Any]:
        """Return the content of `cascade.json`, less the model's slots."""
        readout = {"output": self.output.to_json(), "columns": list(self.columns)}
        return {
            "format_version": format_version(self.output.at_eos and not self.has_counters, self.period),
            **({} if self.period == 1 else {"period": self.period}),
            "construction": self.construction,
            **({"remembers": self.remembers} if self.remembers else {}),
            "vocabulary": self.alphabet.to_json(),
            "inputs": [vars(wire) | {"tokens": sorted(wire.tokens)} for wire in self.inputs],
            "levels": [level.to_json() for level in self.levels],
            **({"verdict": self.verdict} if self.output.at_eos else readout),
        }

    @classmethod
    def from_json(cls, document: Any) -> Cascade:
        """Read what `to_json` wrote."""
        try:
            if (found := document["format_version"]) not in FORMAT_VERSIONS:
                raise InputError(f"the cascade has format {found!r}; this release reads 1, 2 and 3")
            inputs = tuple(Input(x["id"], x["name"], frozenset(x["tokens"])) for x in document["inputs"])
            levels = tuple(map(Level.from_json, document["levels"]))
            alphabet = Alphabet.from_json(document["vocabulary"])
            output = Output.from_json(document["output"]) if "output" in document else VERDICT
            verdict, columns = (document["verdict"], ()) if output.at_eos else (None, document["columns"])
            construction, period = document["construction"], document.get("period", 1)
            remembers = str(document.get("remembers", ""))
            return cls(
                alphabet, inputs, levels, verdict, construction, output, tuple(columns), period, remembers
            )
        except KeyError as error:
            raise InputError(f"the cascade lacks the key {error}") from error
        except (TypeError, AttributeError, ValueError) as error:
            raise InputError(f"the cascade holds a value of the wrong type: {error}") from error

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the cascade as JSON."""
        write_file(path, json.dumps(self.to_json()).encode())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Cascade:
        """Read a file that `save` wrote, or a model folder's `cascade.json`."""
        try:
            return cls.from_json(json.loads(Path(path).read_bytes()))
        except (OSError, ValueError, RecursionError, InputError) as error:
            raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
