"""Whether counting tells the states apart, which is when a regular language is in C-RASP.

The characterisation is from Yang et al., "Algebraic Decomposition Theory for Transformer Length
Generalization". Each strong component starts as one block of states. An *event* is a block with a letter that
stays in the component, and a *count* gives each event an integer so that every cycle sums to 0. A count
therefore has a value at each state. The blocks are split by all counts, until none splits any more.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from fractions import Fraction
from math import gcd, lcm
from typing import Any

from synth.algebra.decisions import Loops
from synth.algebra.pairs import separating_word
from synth.algebra.witnesses import Finding, quote
from synth.base.graphs import members, renumber, shortest_path
from synth.language.budget import Budget
from synth.language.labels import class_label

_Sum = dict[int, int | Fraction]  # a linear combination: the coefficient of each unknown
_SHOWN_COUNTS, _SHOWN_TERMS = 4, 6


@dataclass(frozen=True)
class _Count:
    """A count in the strong component of `state`, where it is 0.

    `weights[letter, where]` is what a letter adds when the component's first counts have the values `where`.
    """

    state: int
    earlier: int  # how many counts of other components come before the component's first
    weights: dict[tuple[int, tuple[int, ...]], int]


def c_rasp(loops: Loops, budget: Budget) -> Finding:
    """Return the counts that tell all mutually reachable states apart, or two states that none separates.

    Takes polynomial time, in exact arithmetic.
    """
    counts: list[_Count] = []
    for states in sorted(group for group in loops.strong_members if len(group) > 1):
        edges = [
            (p, x, q) for p, row in enumerate(loops.rows_within(states)) for x, q in enumerate(row) if q >= 0
        ]
        values: list[tuple[int, ...]] = [()] * len(states)  # of the counts so far, at each state
        earlier = len(counts)
        while len(set(values)) < len(states):
            where, block = values, renumber(values)
            for value in _all_counts(edges, block, budget):
                budget.spend(len(states))
                finer = [(*known, new) for known, new in zip(values, value, strict=True)]
                if len(set(finer)) > len(set(values)):
                    budget.spend(len(edges) + len(states) * len(finer[0]) // 8)
                    weights = {(x, where[p]): value[q] - value[p] for p, x, q in edges}
                    counts.append(_Count(states[0], earlier, weights))
                    values = finer
            if values is where:
                p, q, *_ = next(part for part in members(block) if len(part) > 1)
                return _inseparable(loops, states[p], states[q])
    return _separated(loops, counts)


def _all_counts(edges: list[tuple[int, int, int]], block: list[int], budget: Budget) -> list[list[int]]:
    """Return a basis of the counts, each as its value at every state.

    The unknowns are the states' values, numbered from 0, and the events' weights, numbered below 0. Each edge
    says that its target's value is its source's plus its event's weight.
    """
    events = renumber((block[p], x) for p, x, _ in edges)
    uses, system = Counter(events), _Equations(budget)
    for (p, _, q), event in zip(edges, events, strict=True):
        if uses[event] > 1:  # the weight of a lone edge is free to be whatever fits
            system.add([(q, 1), (p, -1), (~event, -1)])
    columns: dict[int, _Sum] = defaultdict(dict)
    for state in range(len(block)):
        for unknown, coefficient in system.solved(state).items():
            columns[unknown][state] = coefficient
    budget.spend(len(columns) * len(block))
    basis = []
    for column in columns.values():
        scale = lcm(*(coefficient.denominator for coefficient in column.values()))
        value = [int(scale * (column.get(state, 0) - column.get(0, 0))) for state in range(len(block))]
        if divisor := gcd(*value):
            divisor *= 1 if next(filter(None, value)) > 0 else -1
            basis.append([each // divisor for each in value])
    return basis


class _Equations:
    """Sparse linear equations over the rationals, kept in reduced echelon form."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._solved: dict[int, _Sum] = {}
        self._used_by: dict[int, set[int]] = defaultdict(set)

    def solved(self, unknown: int) -> _Sum:
        """Return an unknown in terms of those that are still free."""
        return self._solved.get(unknown, {unknown: 1})

    def add(self, terms: list[tuple[int, int]]) -> None:
        """Require that these (unknown, coefficient) terms sum to 0."""
        total: _Sum = {}
        for unknown, coefficient in terms:
            self._add_multiple(total, self.solved(unknown), coefficient)
        if not total:
            return
        pivot = min(total, key=lambda unknown: (abs(total[unknown]), -unknown))
        lead = total.pop(pivot)
        factor = -lead if abs(lead) == 1 else Fraction(-1) / lead
        solution = {unknown: coefficient * factor for unknown, coefficient in total.items()}
        users = self._used_by.pop(pivot, set())
        for user in users:
            self._add_multiple(self._solved[user], solution, self._solved[user].pop(pivot, 0))
        self._solved[pivot] = solution
        for unknown in solution:
            self._used_by[unknown] |= {pivot, *users}

    def _add_multiple(self, total: _Sum, other: _Sum, factor: int | Fraction) -> None:
        self._budget.spend(2 + 2 * len(other))
        for unknown, coefficient in other.items():
            if new := total.pop(unknown, 0) + factor * coefficient:
                total[unknown] = new
                if type(new) is not int:
                    self._budget.spend(20 + new.denominator.bit_length() // 8)


def _inseparable(loops: Loops, p: int, q: int) -> Finding:
    dfa = loops.dfa
    paths = (shortest_path(dfa.rows, 0, p), shortest_path(dfa.rows, 0, q), separating_word(dfa, p, q))
    words = dict(zip("uvz", map(dfa.alphabet.spell, paths), strict=True))
    u, v, z = (quote(dfa.alphabet, word) for word in words.values())
    sentence = f"Not in C-RASP: no count separates the state after {u} from the state after {v}"
    return Finding(False, f"{sentence}, though they reach each other and disagree on {z}.", words)


def _separated(loops: Loops, counts: list[_Count]) -> Finding:
    dfa = loops.dfa
    labels = [class_label(letter) for letter in dfa.alphabet.letters] if counts else []
    after = {x: dfa.alphabet.spell(shortest_path(dfa.rows, 0, x)) for x in {count.state for count in counts}}
    listed: list[dict[str, Any]] = []
    for count in counts:
        terms = _terms(count, labels)
        listed.append({"after": after[count.state], "weights": terms, "words": _in_words(terms)})
    shown = [
        (f"after {quote(dfa.alphabet, count['after'])}, " if count["after"] else "") + count["words"]
        for count in listed[:_SHOWN_COUNTS]
    ]
    if not shown:
        reason = "no run returns to a state that it has left, so it is enough to know what has occurred"
    elif len(shown) == 1:
        reason = f"one count tells the states apart: {shown[0]}"
    else:
        numbered = "; ".join(f"#{number} is {text}" for number, text in enumerate(shown, 1))
        reason = f"{len(counts):,} counts tell the states apart: {numbered}" + "; …" * (
            len(counts) > len(shown)
        )
    return Finding(True, f"In C-RASP: {reason}.", {"counts": listed})


def _terms(count: _Count, labels: list[str]) -> list[dict[str, Any]]:
    """Return the weights other than 0. One that is the same wherever its letter is read has no condition."""
    by_letter: dict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
    for (letter, where), weight in sorted(count.weights.items()):
        by_letter[letter][where] = weight
    terms = []
    for letter, weights in by_letter.items():
        for where, weight in (
            weights if len(set(weights.values())) > 1 else {(): max(weights.values())}
        ).items():
            condition = {f"#{number}": value for number, value in enumerate(where, count.earlier + 1)}
            terms += [{"letter": labels[letter], "weight": weight, "where": condition}] * (weight != 0)
    return terms


def _in_words(terms: list[dict[str, Any]]) -> str:
    """Return a count as "a's minus b's"."""
    pieces = []
    for term in sorted(terms, key=lambda term: term["weight"] < 0)[:_SHOWN_TERMS]:
        size, where = abs(term["weight"]), ", ".join(f"{name} = {x}" for name, x in term["where"].items())
        pieces += [
            "plus" if term["weight"] > 0 else "minus",
            f"{size} × " * (size > 1) + f"{term['letter']}'s",
        ]
        pieces += [f"(read at {where})"] * bool(where)
    more = len(terms) - _SHOWN_TERMS
    return " ".join(pieces[1:]) + (f" and {more:,} more terms" if more > 0 else "")
