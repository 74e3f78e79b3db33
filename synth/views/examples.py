"""The words that a report shows as examples."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from synth.language.dfa import Dfa
from synth.language.operations import distances_to
from synth.language.transducer import Transducer
from synth.views.automaton import sink_of

_TRACED_LENGTH, _TRIAL_LENGTH = 8, 32


def _distances(dfa: Transducer, goals: Iterable[int]) -> list[int | None]:
    """Return, for each state, the length of the shortest word that leads from it to one of the `goals`."""
    return list(map(distances_to(dfa, goals).get, range(dfa.states)))


def shortest_words(dfa: Dfa, goal: bool, most: int) -> Iterator[tuple[int, ...]]:
    """Yield up to `most` of the shortest words with the verdict `goal`, shortest first."""
    left = _distances(dfa, np.flatnonzero(dfa.accepting == goal).tolist())
    # A prefix is ranked by its shortest completion, so `most` of them are all that need be kept.
    waiting: list[tuple[int, tuple[int, ...], int]] = [] if left[0] is None else [(left[0], (), 0)]
    while waiting and most:
        _, word, state = waiting.pop(0)
        if left[state] == 0:
            most -= 1
            yield word
        steps = sorted((far, a) for a, q in enumerate(dfa.rows[state]) if (far := left[q]) is not None)
        waiting += [(len(word) + 1 + far, (*word, a), dfa.rows[state][a]) for far, a in steps[:most]]
        waiting = sorted(waiting)[:most]


def trial_words(dfa: Transducer, number: int) -> Iterator[list[str]]:
    """Yield seeded random words on which to test a model.

    Each avoids the sink, if it can, up to a random position, since most uniform words enter it at once.
    """
    rng, sink = random.Random(0), sink_of(dfa)
    for _ in range(number if len(dfa.alphabet) else 0):
        word, state, careful = [], 0, rng.randrange(2 * _TRIAL_LENGTH)
        for place in range(_TRIAL_LENGTH):
            live = [a for a, target in enumerate(dfa.rows[state]) if target != sink and place < careful]
            word.append(rng.choice(live or range(len(dfa.alphabet))))
            state = dfa.rows[state][word[-1]]
        yield dfa.alphabet.spell(word)


def telling_word(dfa: Transducer) -> list[str]:
    """Return a short word that takes many different transitions, and is accepted if any word is.

    >>> from synth.language import read_pattern
    >>> "".join(telling_word(read_pattern("(a(ab)*b)*").dfa))
    'aabbaabb'
    """
    ends = np.flatnonzero(dfa.accepting).tolist() if isinstance(dfa, Dfa) else range(dfa.states)
    left, word, state = _distances(dfa, ends), list[int](), 0
    # There must be room for a word that is not empty, since the empty one shows no layer at work.
    shortest = 1 + min((far for target in dfa.rows[0] if (far := left[target]) is not None), default=0)
    length = max(_TRACED_LENGTH, shortest + 2)
    taken, entered = Counter[tuple[int, int]](), Counter([0])
    while True:
        row, room, choices = dfa.rows[state], length - len(word), []
        for letter, target in enumerate(row):
            if (far := left[target]) is not None and far < room:
                # A loop comes first, since a state that has been left may not be seen again.
                visits = entered[target] if target != state else -1
                choices.append((taken[state, target], visits, word[-4:].count(letter), letter))
        if not choices:
            return dfa.alphabet.spell(word)
        word.append(min(choices)[-1])
        taken[state, row[word[-1]]] += 1
        state = row[word[-1]]
        entered[state] += 1
