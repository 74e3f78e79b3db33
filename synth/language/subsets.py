"""The subset construction, under a budget."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from synth.language.dfa import Dfa
from synth.language.dominance import Pruning, pruning
from synth.language.nfa import Nfa

_Row = tuple[list[int], bool]


def determinise(nfa: Nfa) -> Dfa:
    """Return the minimal DFA of the language, or raise `LimitError`."""
    rows = _own_rows(nfa) or _subset_rows(nfa)
    delta = np.array([row for row, _ in rows], dtype=np.int64).reshape(len(rows), len(nfa.alphabet))
    nfa.budget.spend(2 * delta.size + 1000)
    dfa = Dfa(nfa.alphabet, delta, [accepts for _, accepts in rows])
    nfa.budget.limits.require("states", dfa.states, nfa.budget.where)
    return dfa


def _own_rows(nfa: Nfa) -> list[_Row] | None:
    """Return the table of an automaton that is deterministic as it stands, with the start first."""
    if nfa.empty or len(nfa.starts) != 1:
        return None
    sink, letters = -1, len(nfa.alphabet)
    order, number, rows = [nfa.starts[0]], {nfa.starts[0]: 0}, []
    for state in order:
        row = [sink] * letters
        for label, target in nfa.moves[state]:
            if target not in number:
                number[target] = len(order)
                order.append(target)
            for letter in nfa.labels[label]:
                if row[letter] != sink:
                    return None
                row[letter] = number[target]
        rows.append(row)
        nfa.budget.require_table(len(order), letters)
    rows = [[len(order) if target == sink else target for target in row] for row in [*rows, [sink] * letters]]
    return [(row, state in nfa.finals) for row, state in zip(rows, [*order, sink], strict=True)]


def _subset_rows(nfa: Nfa) -> list[_Row]:
    rows = []
    for row in _explore(nfa, None):
        rows.append(row)
        # Pruning has its price, so it is tried only once the sets clearly outnumber the states.
        if len(rows) == 2 * len(nfa.moves) + 100 and (prune := pruning(nfa)):
            return list(_explore(nfa, prune))
    return rows


def _explore(nfa: Nfa, prune: Pruning | None) -> Iterator[_Row]:
    subsets: list[tuple[int, ...]] = []
    numbers: dict[tuple[int, ...], int] = {}
    splits: dict[frozenset[int], tuple[list[tuple[int, ...]], list[int]]] = {}

    def number(states: Iterable[int]) -> int:
        closed = nfa.closure(states)
        subset = tuple(prune(closed) if prune else closed)
        if subset not in numbers:
            numbers[subset] = len(subsets)
            subsets.append(subset)
            nfa.budget.require_table(len(subsets), len(nfa.alphabet))
        return numbers[subset]

    number(nfa.starts)
    for subset in subsets:
        targets = defaultdict(list)
        for state in subset:
            for label, target in nfa.moves[state]:
                targets[label].append(target)
        labels = frozenset(targets)
        if labels not in splits:
            splits[labels] = _split(nfa, labels)
        groups, group_of = splits[labels]
        reached = []
        for group in groups:
            kernel = [target for label in group for target in targets[label]]
            nfa.budget.spend(len(kernel) // 2 + 10)
            reached.append(number(kernel))
        yield [reached[group] for group in group_of], not nfa.finals.isdisjoint(subset)


def _split(nfa: Nfa, labels: frozenset[int]) -> tuple[list[tuple[int, ...]], list[int]]:
    """Return the distinct groups of these labels that a letter can match, and each letter's group."""
    matched: list[list[int]] = [[] for _ in nfa.alphabet.letters]
    for label in labels:
        for letter in nfa.labels[label]:
            matched[letter].append(label)
    nfa.budget.spend(2 * len(matched) + len(labels) + sum(map(len, matched)))
    groups: dict[tuple[int, ...], int] = {}
    group_of = [groups.setdefault(tuple(group), len(groups)) for group in matched]
    return list(groups), group_of
