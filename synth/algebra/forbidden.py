"""What a language forbids: factors if it is strictly local, and subsequences if strictly piecewise."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from synth.algebra.witnesses import Finding
from synth.base.graphs import is_acyclic, longest_paths, shortest_path, strong_components
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.exploration import explore
from synth.language.labels import class_label, listed

# The searches extend a word letter by letter. They stop at one of two nodes: the word is a minimal forbidden
# word, or it is a prefix of none.
_FORBIDDEN, _USELESS = "forbidden", "useless"
_MOST_LISTED_LETTERS, _SHOWN_WORDS, _SHOWN_LETTERS = 50_000, 8, 16


@dataclass(frozen=True)
class Forbidden:
    """The minimal forbidden words: how many they are, the length of the longest, and the words themselves."""

    count: int
    longest: int
    words: list[tuple[int, ...]]  # if too many, just one of the shortest


def dead_state(dfa: Dfa) -> int:
    """Return the state from which no word is accepted, or -1 if there is none."""
    return next((state for state in dfa.sinks if not dfa.accepting[state]), -1)


def forbidden_factors(dfa: Dfa, budget: Budget) -> Forbidden | None:
    """Return the words that are no factor of any accepted ⋊w⋉, while all their proper factors are.

    None means that they are infinitely many, so the language is not strictly local. The marks ⋊ and ⋉ are
    the two letters after the alphabet's. A node holds the states that a word can lead to, and those that the
    word without its first letter can.
    """
    live = frozenset(range(dfa.states)) - {dead_state(dfa)}
    accepting, columns = frozenset(np.flatnonzero(dfa.accepting).tolist()), dfa.delta.T.tolist()

    def node(whole: frozenset[int], tail: frozenset[int]) -> Hashable:
        return _USELESS if whole == tail else (whole, tail) if whole else _FORBIDDEN

    def successors(sets: tuple[frozenset[int], frozenset[int] | None]) -> Iterator[Hashable]:
        whole, tail = sets
        budget.spend((30 + 2 * len(tail or whole)) * len(columns))
        for column in columns:
            step = column.__getitem__
            yield node(
                live.intersection(map(step, whole)), live.intersection(map(step, tail)) if tail else live
            )
        yield _USELESS if tail else node(frozenset({0}), live)
        yield _FORBIDDEN if tail and tail & accepting and not whole & accepting else _USELESS

    return _words_to_forbidden((live, None) if live else _FORBIDDEN, successors)


def is_closed_under_subsequences(dfa: Dfa, budget: Budget) -> bool:
    """Return whether deleting a letter from an accepted word always leaves an accepted word."""
    dead, accepting = dead_state(dfa), dfa.accepting.tolist()
    pairs = [(target, state) for state, row in enumerate(dfa.rows) for target in set(row)]
    seen = set(pairs)
    for longer, shorter in pairs:
        if accepting[longer] and not accepting[shorter]:
            return False
        if longer not in (shorter, dead):
            budget.spend(10 + 2 * len(dfa.alphabet))
            new = set(zip(dfa.rows[longer], dfa.rows[shorter], strict=True)) - seen
            seen |= new
            pairs += new
    return True


def forbidden_subsequences(dfa: Dfa, budget: Budget) -> Forbidden | None:
    """Return the rejected words of a strictly piecewise language whose proper subsequences are all accepted.

    A node holds a word's state, and the states of the words that lack one of its letters.
    """
    dead = dead_state(dfa)

    def successors(node: tuple[int, frozenset[int]]) -> Iterator[Hashable]:
        state, others = node
        budget.spend((30 + 3 * len(others)) * len(dfa.alphabet))
        for letter, target in enumerate(dfa.rows[state]):
            shorter = frozenset({state, *(dfa.rows[other][letter] for other in others)})
            yield (
                _USELESS if {dead, target} & shorter else _FORBIDDEN if target == dead else (target, shorter)
            )

    return _words_to_forbidden(_FORBIDDEN if dead == 0 else (0, frozenset()), successors)


def _words_to_forbidden(start: Hashable, successors: Callable[[Any], Iterator[Hashable]]) -> Forbidden | None:
    nodes, rows = explore(start, lambda node: () if isinstance(node, str) else successors(node))
    if not is_acyclic(rows):
        return None
    if _FORBIDDEN not in nodes:
        return Forbidden(0, 0, [])
    goal, order = nodes.index(_FORBIDDEN), strong_components(rows)
    ways = [0] * len(rows)
    for node in sorted(range(len(rows)), key=order.__getitem__, reverse=True):
        ways[node] = (node == goal) + sum(ways[target] for target in rows[node])
    longest = longest_paths(rows, order)[goal]
    if ways[0] * longest > _MOST_LISTED_LETTERS:
        return Forbidden(ways[0], longest, [shortest_path(rows, 0, goal)])
    paths: list[tuple[int, tuple[int, ...]]] = [(0, ())]
    for node, word in paths:
        paths += [(target, (*word, letter)) for letter, target in enumerate(rows[node]) if ways[target]]
    return Forbidden(ways[0], longest, [word for node, word in paths if node == goal])


def described(dfa: Dfa, forbidden: Forbidden, title: str, noun: str) -> Finding:
    """Return the least k and the forbidden words. `title` is the class, and `noun` what it forbids."""
    start, end = len(dfa.alphabet), len(dfa.alphabet) + 1
    labels, k = [class_label(letter) for letter in dfa.alphabet.letters], max(forbidden.longest, 1)
    words = [
        {"start": start in word, "letters": [labels[x] for x in word if x < start], "end": end in word}
        for word in forbidden.words
    ]

    def show(word: tuple[int, ...]) -> str:
        marked = [[*labels, "⋊", "⋉"][x] for x in word[:_SHOWN_LETTERS]] + ["…"] * (
            len(word) > _SHOWN_LETTERS
        )
        return (" " if dfa.alphabet.spaced else "").join(marked) or "ε"

    shown = [show(word) for word in forbidden.words[:_SHOWN_WORDS]]
    more = forbidden.count - len(shown)
    rest = "" if not more else f" and {more:,} more" if more < 10**9 else " and very many more"
    what = f"the {noun}{'s' * (forbidden.count > 1)} {listed(shown)}{rest}" if shown else "nothing"
    witness = {"k": k, "forbidden": words if len(words) == forbidden.count else None}
    return Finding(True, f"{title} with k = {k:,}: it forbids {what}.", witness)
