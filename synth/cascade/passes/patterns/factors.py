"""The factors that matter to a language: those at which a run must move on."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import repeat

import numpy as np

from synth.algebra.decisions import Loops
from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.patterns.product import Word, find_sink
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.transducer import Transducer

_STEPS_A_WORD = 8
_Words = list[tuple["_Words", int]]  # shorter words, each set with a last token; if empty, the empty word


def telling_factors(loops: Loops, longest: int, budget: StepBudget) -> list[Word]:
    """Return factors of up to `longest` tokens, shortest first.

    They are the minimal forbidden words of each strong component and of all states but the sink, and the
    beginnings of words that leave a strong component for no such reason.
    """
    dfa = loops.dfa
    if longest == 1 == loops.period and loops.revisited_state is None:
        return _telling_letters(dfa)
    regions = [states for states in loops.strong_members if _has_cycle(dfa, states)]
    if (sink := find_sink(dfa)) is not None:
        regions.append([state for state in range(dfa.states) if state != sink])
    factors = {word for region in regions for word in _forbidden(dfa, frozenset(region), longest, budget)}
    factors.update(_beginnings(loops, longest, budget))
    return sorted(factors, key=lambda word: (len(word), word))


def _telling_letters(dfa: Transducer) -> list[Word]:
    """Return the telling factors of one letter in an R-trivial machine, for all its states at once."""
    stays = dfa.delta == np.arange(dfa.states)[:, None]
    telling = ~stays[stays.any(axis=1)].all(axis=0)
    if (sink := find_sink(dfa)) is not None:
        telling |= (dfa.delta == sink).all(axis=0)
    return [(FIRST_LETTER + letter,) for letter in np.flatnonzero(telling).tolist()]


def _has_cycle(dfa: Transducer, states: list[int]) -> bool:
    """Return whether a word leads from a state of this strong component back to it."""
    return len(states) > 1 or states[0] in dfa.rows[states[0]]


def _forbidden(dfa: Transducer, region: frozenset[int], longest: int, budget: StepBudget) -> Iterator[Word]:
    """Yield the words that cannot be read inside the region, though all their proper factors can."""

    @cache
    def moved(states: frozenset[int]) -> list[frozenset[int]]:
        """Return, for each letter, where it takes these states inside the region."""
        return list(map(region.intersection, zip(*(dfa.rows[state] for state in states), strict=True)))

    # Words with the same survivors, and the same without their first letters, have the same future. Once
    # those two sets are equal, no extension is minimal.
    level: dict[tuple[frozenset[int], frozenset[int] | None], _Words] = {(region, None): []}
    for _ in range(longest):
        shorter, level = level, {}
        for (survivors, without_first), words in shorter.items():
            budget.spend(len(dfa.alphabet) * (1 + len(survivors) // 32))  # most sets have been moved before
            rests = moved(without_first) if without_first else repeat(region)
            for token, (after, rest) in enumerate(zip(moved(survivors), rests, strict=False), FIRST_LETTER):
                if not after and rest:
                    yield from _spelled([(words, token)], budget)
                elif after != rest:
                    level.setdefault((after, rest), []).append((words, token))


def _spelled(words: _Words, budget: StepBudget) -> Iterator[Word]:
    waiting: list[tuple[_Words, Word]] = [(words, ())]
    while waiting:
        beginnings, ending = waiting.pop()
        budget.spend(_STEPS_A_WORD)
        if not beginnings:
            yield ending
        waiting += ((shorter, (token, *ending)) for shorter, token in beginnings)


def _beginnings(loops: Loops, longest: int, budget: StepBudget) -> Iterator[Word]:
    """Yield the words, from `bos`, that leave a strong component though no factor of theirs forces that."""
    dfa, of = loops.dfa, loops.strong_component

    def anywhere(state: int) -> frozenset[int]:
        members = loops.strong_members[of[state]]
        return frozenset(members if _has_cycle(dfa, members) else ())

    # Once the survivors of a word pin down its state, factors explain all that follows, without `bos`.
    words: list[tuple[Word, int, frozenset[int]]] = [((BOS,), 0, anywhere(0))]
    for word, state, survivors in words:
        if len(word) == longest or survivors == {state}:
            continue
        budget.spend(len(dfa.alphabet) * (_STEPS_A_WORD + len(survivors) // 4))
        for letter, target in enumerate(dfa.rows[state]):
            after = frozenset(y for x in survivors if of[y := dfa.rows[x][letter]] == of[state])
            longer = (*word, FIRST_LETTER + letter)
            if of[target] == of[state]:
                words.append((longer, target, after))
            elif after or not survivors:
                yield longer
                words.append((longer, target, anywhere(target)))
