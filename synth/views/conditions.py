"""What sets a component, in terms of the letter and of lower components, with the gates worked out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, product
from typing import NamedTuple

import networkx as nx

from synth.cascade.form import Cascade, Component, Counter, Gate, Input, Level, Term, Threshold, Wire
from synth.language.alphabet import EOS, FIRST_LETTER
from synth.views.words import letters_label

_MOST_COMPONENTS, _MOST_CASES, _MOST_TERMS, _MOST_PHASES = 5, 3, 6, 8

Case = tuple[Term, frozenset[int]]  # holds on these tokens, when the components have these values


class Condition(NamedTuple):
    """A condition in words, with the ids of the wires and counters that those words mention."""

    text: str
    mentions: frozenset[str]


def formula(term: Term) -> str:
    """Return a conjunction of wires.

    >>> formula((("c3", True), ("x0", False)))
    'c3 and not x0'
    """
    return " and ".join(wire if wanted else f"not {wire}" for wire, wanted in term) or "1"


def gate_formula(gate: Gate) -> str:
    """Return a gate in terms of the wires that it reads, cut short past a few terms."""
    terms = [
        f"({formula(t)})" if len(t) > 1 and len(gate.terms) > 1 else formula(t)
        for t in gate.terms[:_MOST_TERMS]
    ]
    text = " or ".join(terms) or "0"
    text += f" or … ({len(gate.terms):,} terms)" if len(gate.terms) > _MOST_TERMS else ""
    return f"not ({text})" if gate.negated else text


def comparison(threshold: Threshold, holds: bool = True) -> str:
    """Return what a threshold says of its counter when it is on, or with `holds` false when it is off."""
    return f"{threshold.counter} {'≥' if holds else '<'} {threshold.at_least}"


def memory_of(level: Level) -> tuple[Component | Counter, ...]:
    """Return a level's counters and components."""
    return (*level.counters, *level.components)


def gate_graph(cascade: Cascade) -> nx.DiGraph[str]:
    """Return the cascade's wires with an edge into each gate from every wire that it reads."""
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(wire.id for wire in cascade.wires())
    graph.add_edges_from((read, x.id) for level in cascade.levels for x in level.gates for read in x.reads)
    return graph


class Conditions:
    """Says in words when the components of a cascade change, and when it accepts.

    What `bos` and `eos` do to a component is never read, and is left out. With a period, a "token" here is
    a token at a phase, numbered as in `Input`.
    """

    def __init__(self, cascade: Cascade) -> None:
        self._cascade, self._graph = cascade, gate_graph(cascade)
        self._wires = {wire.id: wire for wire in cascade.wires()}
        self._order = {id: number for number, id in enumerate(self._wires)}
        self._letters = self._at_every_phase(range(FIRST_LETTER, cascade.vocabulary_size))
        # The components and thresholds that a wire depends on, or None for too many.
        self._support: dict[str, frozenset[str] | None] = {}
        for id, wire in self._wires.items():
            if isinstance(wire, Gate):
                parts = [self._support[read] for read in wire.reads]
                joined = frozenset[str]().union(*filter(None, parts))
                self._support[id] = None if None in parts or len(joined) > _MOST_COMPONENTS else joined
            else:
                self._support[id] = frozenset([] if isinstance(wire, Input) else [id])

    def of(self, part: Component | Counter) -> list[Condition]:
        """Return what sets a component and clears a flip-flop, or what raises and lowers a counter."""
        causes: list[tuple[str, Term]]
        if isinstance(part, Counter):
            causes = [
                (f"{'raised' if by > 0 else 'lowered'}{f' {abs(by)}' * (abs(by) > 1)} by", ((wire, True),))
                for wire, by in part.steps
            ]
        else:
            causes = [("set by", ((part.set, True),))]
            causes += [("cleared by", ((part.write, True), (part.set, False)))] if part.write else []
        return [self._cause(verb, term) for verb, term in causes]

    def verdict(self) -> Condition:
        """Return the condition on the components under which `eos` accepts."""
        term = ((self._cascade.outputs[0], True),)
        cases = self.cases(term, self._at_every_phase([EOS]))
        if cases is None:
            return self._by_gates("accept if", term)
        texts = []
        for held, tokens in cases:
            where = self._positions([token // self._cascade.vocabulary_size for token in tokens])
            texts.append(" and ".join(filter(None, [where and f"eos is{where}", self._formula(held)])))
        if not texts or not all(texts):
            return Condition("accept every word" if texts else "accept no word", frozenset())
        return Condition("accept if " + "; or if ".join(texts), self._mentioned(held for held, _ in cases))

    def _at_every_phase(self, tokens: Iterable[int]) -> frozenset[int]:
        size = self._cascade.vocabulary_size
        return frozenset(token + phase * size for token in tokens for phase in range(self._cascade.period))

    def _positions(self, phases: list[int]) -> str:
        """Return " at a position 1 or 3 mod 4", or nothing if these are all the phases."""
        period = self._cascade.period
        if not (others := sorted(set(range(period)).difference(phases))):
            return ""
        word, shown = ("other than ", others) if len(others) < len(phases) else ("", sorted(phases))
        numbers = [*map(str, shown[:_MOST_PHASES]), *["…"] * (len(shown) > _MOST_PHASES)]
        return f" at a position {word}{(', ' if word else ' or ').join(numbers)} mod {period}"

    def _formula(self, term: Term) -> str:
        """Return a conjunction, with each threshold as the comparison that it stands for."""
        literals = (
            comparison(wire, wanted)
            if isinstance(wire := self._wires[id], Threshold)
            else formula(((id, wanted),))
            for id, wanted in term
        )
        return " and ".join(literals)

    def _mentioned(self, terms: Iterable[Term]) -> frozenset[str]:
        wires = (self._wires[id] for term in terms for id, _ in term)
        return frozenset(wire.counter if isinstance(wire, Threshold) else wire.id for wire in wires)

    def _cause(self, verb: str, term: Term) -> Condition:
        cases = self.cases(term, self._letters)
        if cases is None:
            return self._by_gates(verb, term)
        text = "; or ".join(map(self._case, cases)) or "no letter"
        return Condition(f"{verb} {text}", self._mentioned(held for held, _ in cases))

    def _by_gates(self, verb: str, term: Term) -> Condition:
        """Return a condition in terms of its wires, for when a list of cases would be too long.

        If its first wire is a gate, that gate's formula is written out.
        """
        text, mentions, gate = self._formula(term), self._mentioned([term]), self._wires[term[0][0]]
        if isinstance(gate, Gate):
            text += f", where {gate.id} = {gate_formula(gate)}"
            mentions |= {wire for written in gate.terms[:_MOST_TERMS] for wire, _ in written}
        return Condition(f"{verb} {text}", mentions)

    def _case(self, case: Case) -> str:
        term, tokens = case
        alphabet = self._cascade.alphabet
        letters_at: dict[int, list[int]] = {}
        phases_of: dict[tuple[int, ...], list[int]] = {}
        for phase, token in (divmod(seen, self._cascade.vocabulary_size) for seen in sorted(tokens)):
            letters_at.setdefault(phase, []).append(token - FIRST_LETTER)
        for phase, letters in letters_at.items():
            phases_of.setdefault(tuple(letters), []).append(phase)
        condition = f" if {self._formula(term)}" if term else ""
        return "; or ".join(
            (
                "any letter"
                if len(letters) == len(alphabet)
                else f"letter{'s' * (len(letters) > 1)} {letters_label(alphabet, letters)}"
            )
            + self._positions(phases)
            + condition
            for letters, phases in phases_of.items()
        )

    def cases(self, term: Term, tokens: frozenset[int]) -> list[Case] | None:
        """Return a few cases that together hold exactly when `term` does, or None if it takes many."""
        supports = [self._support[wire] for wire, _ in term]
        parts = sorted(frozenset[str]().union(*filter(None, supports)), key=self._order.__getitem__)
        if None in supports or len(parts) > _MOST_COMPONENTS:
            return None
        read = {id for wire, _ in term for id in (wire, *nx.ancestors(self._graph, wire))}
        cone = [self._wires[id] for id in sorted(read, key=self._order.__getitem__)]
        settings = [
            tuple(zip(parts, bits, strict=True)) for bits in product((True, False), repeat=len(parts))
        ]
        truth = {frozenset(setting): _tokens_of(term, cone, dict(setting), tokens) for setting in settings}
        covers: dict[Case, set[tuple[object, int]]] = {}
        for cube in _cubes(parts):
            rows = [setting for setting in truth if setting.issuperset(cube)]
            always = tokens.intersection(*(truth[setting] for setting in rows))
            covers[cube, always] = set(product(rows, always))
        left, found = set().union(*covers.values()), list[Case]()
        while left and len(found) < _MOST_CASES:
            found.append(max(covers, key=lambda case: len(covers[case] & left)))
            left -= covers[found[-1]]
        return None if left else found


def _cubes(parts: list[str]) -> Iterator[Term]:
    for size in range(len(parts) + 1):
        for chosen, bits in product(combinations(parts, size), product((True, False), repeat=size)):
            yield tuple(zip(chosen, bits, strict=True))


def _tokens_of(
    term: Term, cone: list[Wire], state: dict[str, bool], tokens: frozenset[int]
) -> frozenset[int]:
    """Return those of `tokens` on which a term holds while the components have the values in `state`.

    `cone` lists the wires that the term depends on, each after those that it reads.
    """
    value: dict[str, frozenset[int]] = {}

    def holds(literals: Term) -> frozenset[int]:
        return tokens.intersection(*(value[w] if wanted else tokens - value[w] for w, wanted in literals))

    for wire in cone:
        if isinstance(wire, Gate):
            some = frozenset[int]().union(*map(holds, wire.terms))
            value[wire.id] = tokens - some if wire.negated else some
        elif isinstance(wire, Input):
            value[wire.id] = wire.tokens & tokens
        else:
            value[wire.id] = tokens if state[wire.id] else frozenset()
    return holds(term)
