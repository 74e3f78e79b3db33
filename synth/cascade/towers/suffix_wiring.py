"""Suffixes as levels of U1, and through them any Boolean function of a region's state and the token."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from synth.algebra.images import set_bits
from synth.base.kinds import Prime
from synth.base.progress import advance
from synth.cascade.circuit import Circuit
from synth.cascade.cover import cover, row_set
from synth.cascade.form import Term
from synth.cascade.names import Spelling, either, token_set
from synth.cascade.readout import Wanted
from synth.cascade.towers.form import ANY
from synth.cascade.towers.suffixes import Steps, SuffixGraph
from synth.language.alphabet import BOS, FIRST_LETTER, Alphabet
from synth.language.exploration import Numbering

_MOST_ONE_HOT = 6  # a level with more suffixes holds their number in binary
_MOST_INPUTS = 12  # with more sets of tokens to test, the token is spelled in binary

T = TypeVar("T")
Tokens = frozenset[int]


class _Present(NamedTuple):
    """How to say and to test that a suffix is present."""

    spelling: Spelling
    term: Term
    holds_at_bos: bool = False


def wire_suffixes(circuit: Circuit, suffixes: SuffixGraph, wanted: list[Wanted]) -> list[str]:
    """Add a level of U1 for each length of suffix, and return a wire for each table of places × tokens."""
    return wire_by_length(circuit, suffixes, wanted)[-1]


def wire_by_length(circuit: Circuit, suffixes: SuffixGraph, wanted: list[Wanted]) -> list[list[str]]:
    """Do as `wire_suffixes`, but return for each length from 0 the wires that go by no longer suffix."""
    wires = (
        _SuffixWiring(circuit, suffixes.region.machine.alphabet, suffixes, wanted).wires() if wanted else [[]]
    )
    return wires + wires[-1:] * (1 + len(suffixes.by_length) - len(wires))


class _Effect(NamedTuple):
    """What a suffix does, and on which tokens. Suffixes of one length with equal effects share a code."""

    longer: tuple[tuple[int, Tokens], ...]  # the code that it leads to on a higher level
    changes: tuple[tuple[tuple[int, int], Tokens], ...]  # the wanted wires that it raises and lowers, as bits


def _effects(suffixes: SuffixGraph, values: NDArray[np.bool_]) -> list[dict[int, _Effect]]:
    """Return the effect of each code, for each length from 0, given `values` as wires × places × tokens.

    This minimises the graph of suffixes from the longest down, and drops those that never change a value.
    No two levels have a code in common.
    """
    packed = np.ascontiguousarray(np.packbits(values, axis=0, bitorder="little").transpose(1, 2, 0))
    by_place = [
        [int.from_bytes(x, "little") for x in row]
        for row in packed.view(f"V{packed.shape[2]}")[..., 0].tolist()
    ]

    @cache
    def changes(suffix: int) -> tuple[tuple[tuple[int, int], Tokens], ...]:
        older, younger = (by_place[place] for place in suffixes.pairs[suffix])
        cells = enumerate(zip(older, younger, strict=True) if older != younger else ())
        return _grouped((token, (new & ~old, old & ~new)) for token, (new, old) in cells if new != old)

    levels, codes, used = [], dict[int, int](), 0

    def longer(steps: Steps) -> tuple[tuple[int, Tokens], ...]:
        return _grouped((token, codes[suffix]) for token, suffix in steps.items() if suffix in codes)

    for level in reversed(suffixes.by_length):
        effects = {suffix: _Effect(longer(suffixes.steps[suffix]), changes(suffix)) for suffix in level}
        number: Numbering[_Effect] = Numbering()
        for suffix, effect in effects.items():
            if any(effect):
                codes[suffix] = used + number[effect]
            else:
                codes.pop(suffix, None)
        if number.states:
            levels.append(dict(enumerate(number.states, used)))
            used += len(number.states)
    return [{used: _Effect(longer(suffixes.first), ())}, *reversed(levels)]


def _grouped(pairs: Iterable[tuple[int, T]]) -> tuple[tuple[T, Tokens], ...]:
    """Return each value of (token, value) pairs with its tokens."""
    tokens: dict[T, list[int]] = {}
    for token, value in pairs:
        tokens.setdefault(value, []).append(token)
    return tuple((value, frozenset(group)) for value, group in tokens.items())


class _SuffixWiring:
    """Makes a wire for each wanted table of places × tokens.

    A wire starts with its value at the base. Each level corrects it where the older run of the suffix that
    is present gives another value than the younger run.
    """

    def __init__(
        self, circuit: Circuit, alphabet: Alphabet, suffixes: SuffixGraph, wanted: list[Wanted]
    ) -> None:
        self._circuit, self._alphabet = circuit, alphabet
        self._names = [table.name for table in wanted]
        cells = np.array([table.cells for table in wanted], dtype=np.int8)
        self._letters = frozenset(range(FIRST_LETTER, cells.shape[2]))
        self._read = frozenset(np.flatnonzero((cells != ANY).any(axis=(0, 1))).tolist())
        self._at_base = cells[:, suffixes.base] == 1
        self._levels = _effects(suffixes, np.where(cells == ANY, self._at_base[:, None], cells == 1))
        tested = {
            tokens
            for level in self._levels[1:]
            for x in level.values()
            for _, tokens in (*x.longer, *x.changes)
        }
        tokens = np.arange(cells.shape[2])
        bits = range((len(tokens) - 1).bit_length() if len(tested) > _MOST_INPUTS else 0)
        self._token_bits = {
            circuit.input(np.flatnonzero(tokens >> bit & 1).tolist()): row_set(tokens >> bit & 1)
            for bit in bits
        }
        self._arrivals: dict[int, tuple[Spelling, list[str]]] = {}  # the gates that set each code to come
        self._token_tests = cache(self._test_tokens)

    def wires(self) -> list[list[str]]:
        """Add the levels to the circuit, and return the wanted wires at the base and after each level."""
        circuit = self._circuit
        values = [circuit.input(np.flatnonzero(row).tolist()) for row in self._at_base]
        present: dict[int, _Present] = {}
        changes = []
        for length, effects in enumerate(self._levels[1:], 1):
            advance(f"wiring the suffixes of length {length} of {len(self._levels) - 1}")
            present = self._first_level() if length == 1 else self._level(length, present)
            changes.append(self._changes(effects, present))
        last = {index: length for length, level in enumerate(changes, 1) for index in level}
        by_length = [values.copy()]
        for length, level in enumerate(changes, 1):
            for index, (raising, lowering) in level.items():
                so_far = "" if length == last[index] else f"going by the last {length} tokens alone, "
                values[index] = self._corrected(so_far + self._names[index], values[index], raising, lowering)
            by_length.append(values.copy())
        return by_length

    def _first_level(self) -> dict[int, _Present]:
        """Return the suffixes of length 1. Components start at 0, so `bos` shows as the lack of a letter."""
        circuit, empty, (root,) = self._circuit, Spelling(self._alphabet), self._levels[0].values()
        arrivals = {
            code: (empty.then(tokens), [circuit.input(tokens)])
            for code, tokens in root.longer
            if BOS not in tokens
        }
        present = self._components(1, arrivals)
        for code, tokens in root.longer:
            if BOS in tokens:
                others = circuit.input(self._letters - tokens)
                seen = circuit.component(Prime.U1, "", others)
                present[code] = _Present(empty.then(tokens), ((seen, False),), holds_at_bos=True)
        return present

    def _level(self, length: int, shorter: dict[int, _Present]) -> dict[int, _Present]:
        """Return the suffixes of a level, given those of the level below."""
        arrivals = self._arrivals
        for code, suffix in shorter.items():
            possible = self._letters | {BOS} if suffix.holds_at_bos else self._letters
            for longer, tokens in self._levels[length - 1][code].longer:
                if longer in arrivals:
                    arrivals[longer] = (arrivals[longer][0].and_others(), arrivals[longer][1])
                _, gates = arrivals.setdefault(longer, (suffix.spelling.then(tokens), []))
                for test, passing in self._token_tests(tokens, possible):
                    name = f"sets: {suffix.spelling.then(passing)}"
                    gates.append(self._circuit.gate(name, [suffix.term + test]))
        # Joining the gates for a higher level at once leaves one wire to carry up, not one for each length.
        for code, (spelling, gates) in arrivals.items():
            if code not in self._levels[length] and len(gates) > 1:
                name = f"sets, going by the levels up to {length - 1}: {spelling}"
                gates[:] = [self._circuit.gate(name, [((gate, True),) for gate in gates])]
        due = [code for code in arrivals if code in self._levels[length]]
        return self._components(length, {code: arrivals.pop(code) for code in due})

    def _components(
        self, length: int, arrivals: dict[int, tuple[Spelling, list[str]]]
    ) -> dict[int, _Present]:
        """Add the level that holds which of these suffixes has arrived: a bit for each, or its number."""

        def component(name: str, gates: Iterable[str]) -> str:
            sets = self._circuit.gate(f"sets: {name}", [((gate, True),) for gate in gates])
            return self._circuit.component(Prime.U1, name, sets)

        if len(arrivals) <= _MOST_ONE_HOT:
            return {
                code: _Present(spelling, ((component(str(spelling), gates), True),))
                for code, (spelling, gates) in arrivals.items()
            }
        numbered, bits = list(enumerate(arrivals.values(), 1)), []
        for bit in range(len(arrivals).bit_length()):
            chosen = [arrival for number, arrival in numbered if number >> bit & 1]
            name = either([spelling for spelling, _ in chosen], "; or ")
            bits.append(component(name, (gate for _, gates in chosen for gate in gates)))
        return {
            code: _Present(spelling, tuple((wire, bool(number >> bit & 1)) for bit, wire in enumerate(bits)))
            for code, (number, (spelling, _)) in zip(arrivals, numbered, strict=True)
        }

    def _changes(
        self, effects: dict[int, _Effect], present: dict[int, _Present]
    ) -> dict[int, tuple[list[str], list[str]]]:
        """Return the gates that raise and that lower each wanted wire on one level."""
        gates: dict[int, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for code, suffix in present.items():
            for masks, tokens in effects[code].changes:
                for test, passing in self._token_tests(tokens, self._read):
                    name = f"{suffix.spelling}, and this token {token_set(self._alphabet, passing)}"
                    gate = self._circuit.gate(name if test else str(suffix.spelling), [suffix.term + test])
                    for direction, mask in enumerate(masks):
                        for index in set_bits(mask):
                            gates[index][direction].append(gate)
        return gates

    def _corrected(self, name: str, value: str, raising: list[str], lowering: list[str]) -> str:
        """Return a wire that is 1 if a raising gate is, or if `value` is and no lowering gate is."""
        circuit = self._circuit
        raised: list[Term] = [((gate, True),) for gate in raising]
        if value == circuit.input(()):
            return circuit.gate(name, raised)
        if not lowering:
            return circuit.gate(name, [*raised, ((value, True),)])
        up = circuit.gate(f"the suffix here turns on: {name}", raised)
        down = circuit.gate(f"the suffix here turns off: {name}", [((gate, True),) for gate in lowering])
        return circuit.gate(name, [((value, True), (down, False)), *([((up, True),)] if raising else [])])

    def _test_tokens(self, tokens: Tokens, possible: Tokens) -> list[tuple[Term, Tokens]]:
        """Return terms that together pick `tokens` out of the possible ones, each with those it picks."""
        if possible <= tokens:
            return [((), tokens)]
        if not self._token_bits:
            return [(((self._circuit.input(tokens), True),), tokens)]
        on, off = (sum(1 << token for token in group) for group in (tokens, possible - tokens))
        return [
            (
                term,
                frozenset(
                    x for x in tokens if all(self._token_bits[wire] >> x & 1 == bit for wire, bit in term)
                ),
            )
            for term in cover(on, off, self._token_bits) or ()
        ]
