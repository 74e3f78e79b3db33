"""The subsequences that a machine itself requires or forbids.

Two long words differ in many short subsequences by chance, and a search that adds those drowns in them. The
chains here are read off the machine instead: each is a reason why a word reaches a *goal*, a set of states.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cache

from synth.base.graphs import reachable, reversed_graph, shortest_word
from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.patterns.product import Chain, Word
from synth.language.alphabet import EOS, FIRST_LETTER
from synth.language.transducer import Transducer

Letters = tuple[int, ...]
_MOST_NECESSARY = 1_000


class Reasons:
    """Finds a chain of single letters that explains why two words lead to different states."""

    def __init__(self, dfa: Transducer, budget: StepBudget) -> None:
        self._dfa, self._budget = dfa, budget
        self._goals = [frozenset({sink}) for sink in dfa.sinks]
        if dfa.output.at_eos:
            verdicts = dfa.emits[:, EOS].tolist()
            self._goals += (
                frozenset(q for q, x in enumerate(verdicts) if x == verdict) for verdict in (0, 1)
            )
        self._necessary = cache(self._necessary_for)

    def __call__(self, pair: tuple[Word, Word]) -> list[Chain]:
        """Return a chain of which some prefix is held by just one of the words, or none if none is found."""
        words = [tuple(token - FIRST_LETTER for token in word[1:]) for word in pair]
        parted = [(goal, both) for goal in self._goals if (both := self._parted(goal, *words))]
        found = [reason for goal, both in parted for reason in self._reasons(goal, *both)]
        # This takes a pass over the machine for each letter, so it comes last.
        found = found or [word for goal, both in parted if (word := self._forbidden(both[1], goal))]
        return [tuple((FIRST_LETTER + letter,) for letter in min(found, key=len))] if found else []

    def _parted(self, goal: frozenset[int], left: Letters, right: Letters) -> list[Letters]:
        """Extend both words alike until just one is in the goal, and return them, that one first."""
        dfa = self._dfa

        def moves(states: tuple[int, int]) -> Iterable[tuple[int, int]]:
            self._budget.spend(len(dfa.alphabet))
            return zip(dfa.rows[states[0]], dfa.rows[states[1]], strict=True) if len(set(states)) > 1 else ()

        ending = shortest_word(
            (dfa.walk(left), dfa.walk(right)), moves, lambda x: (x[0] in goal) != (x[1] in goal)
        )
        words = [] if ending is None else [left + ending, right + ending]
        return sorted(words, key=lambda word: dfa.walk(word) not in goal)

    def _reasons(self, goal: frozenset[int], inside: Letters, outside: Letters) -> Iterator[Letters]:
        """Yield subsequences that the word inside the goal has, and the other has not."""
        # A sufficient word is a reason only if nothing that is added to it can lead out of the goal.
        sufficient = [self._minimal(inside, goal)] if len(goal) == 1 else []
        yield from (word for word in sufficient + self._necessary(goal) if not _holds(outside, word))

    def _forbidden(self, word: Letters, goal: frozenset[int]) -> Letters:
        """Return a minimal subsequence of a word that no word into the goal has, or () if there is none."""
        rows = self._dfa.rows
        self._budget.spend(len(word) * len(rows))
        sources = reversed_graph(rows)
        # For ever longer ends of the word, the states from which a word that holds that end reaches the goal.
        able = [reachable(sources, goal)]
        for letter in reversed(word):
            able.append(reachable(sources, [q for q, row in enumerate(rows) if row[letter] in able[-1]]))
        if 0 in able.pop():
            return ()
        kept, states = [], set(range(len(rows)))
        for letter in word:
            if not states.isdisjoint(able.pop()):
                kept.append(letter)
                states = reachable(rows, {rows[state][letter] for state in states})
        return tuple(kept)

    def _minimal(self, word: Letters, goal: frozenset[int]) -> Letters:
        """Delete letters from a word for as long as it still leads to the goal."""
        self._budget.spend(len(word) ** 2 // 16)
        for place in reversed(range(len(word))):
            if self._dfa.walk(shorter := word[:place] + word[place + 1 :]) in goal:
                word = shorter
        return word

    def _necessary_for(self, goal: frozenset[int]) -> list[Letters]:
        """Return subsequences that every word into the goal has, and that are no part of a longer such."""
        rows, letters = self._dfa.rows, range(len(self._dfa.alphabet))
        avoiding = [[row[:letter] + row[letter + 1 :] for row in rows] for letter in letters]
        words: list[tuple[Letters, set[int]]] = [((), {0})]  # with the states in which a first match can end
        for word, states in words:
            if len(words) > _MOST_NECESSARY:
                break
            for letter in letters:
                waiting = reachable(avoiding[letter], states)
                self._budget.spend(len(waiting) // 2)
                if goal.isdisjoint(waiting):
                    words.append(((*word, letter), {rows[state][letter] for state in waiting}))
        parts = {word[:place] + word[place + 1 :] for word, _ in words for place in range(len(word))}
        return [word for word, _ in words if word not in parts]


def _holds(word: Letters, subsequence: Letters) -> bool:
    rest = iter(word)
    return all(letter in rest for letter in subsequence)
