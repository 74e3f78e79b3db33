"""Long words that stay alive and repeat cycles of the DFA, so that a model's sums saturate.

A uniformly random word falls into the sink at once, or drifts too slowly. A cycle moves each sum by the
same amount on every turn, so enough turns take every sum that it moves at all to the end of its range.
"""

from __future__ import annotations

import copy
import math
import random
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from synth.base.graphs import shortest_word, strong_components
from synth.language.transducer import Transducer
from synth.trials.words import Trial

_LONGEST_STRETCH = 2**17
_BUDGET = 12  # letters in all words together, for each repeat asked for


class Pumped(NamedTuple):
    """The positions where the stretches end, and the fewest turns that any of them took."""

    ends: list[int]
    repeats: int


def add_long_words(trial: Trial, repeats: int, farthest_sink: float = math.inf) -> Pumped:
    """Add words that each repeat a few cycles `repeats` times, with short live walks around them.

    A sink is left out if it takes more than `farthest_sink` letters to reach.
    """
    walker = Walker(trial.dfa)
    ends: list[int] = []
    fewest = repeats

    def pump(position: int, lead: list[int], cycle: list[int]) -> int:
        nonlocal fewest
        turns = min(repeats, max(1, _LONGEST_STRETCH // len(cycle)))
        fewest = min(fewest, turns)
        ends.append(trial.extend(position, lead, cycle, turns))
        return ends[-1]

    letters = walker.letters_in_turn()
    for word in count():
        if trial.forest.size > _BUDGET * repeats or not walker.lasting[0]:
            break
        position = trial.extend(0, walker.wander(0, 2 * word * word))
        first, second = next(letters), next(letters)
        for letter in (first, second, first):  # up, down and up again
            position = pump(position, *walker.cycle(trial.states[position], letter, detour=word // 2))
        trial.extend(position, walker.wander(trial.states[position], repeats // 2))
    # A word that is decided must stay so, however long it goes on.
    for sink in walker.sinks:
        lead = walker.path(0, sink.__eq__) or []
        if len(lead) <= farthest_sink:
            pump(0, lead, lead[-1:] or [0])
    return Pumped(ends, fewest)


class Walker:
    """Seeded walks and shortest paths in a DFA with at least one letter."""

    def __init__(self, dfa: Transducer) -> None:
        self._rows, self._walk, self._random = dfa.rows, dfa.walk, random.Random(0)
        self._component = strong_components(self._rows)
        self.sinks = dfa.sinks
        # A state lasts if words of every length keep it out of the sinks.
        self.lasting = [False] * dfa.states
        for state in sorted(range(dfa.states), key=self._component.__getitem__, reverse=True):
            self.lasting[state] = self._on_cycle(state) or any(self.lasting[x] for x in self._rows[state])

    def drawing_from(self, rng: random.Random) -> Walker:
        """Return a walker on the same DFA that takes its random choices from `rng`."""
        other = copy.copy(self)
        other._random = rng
        return other

    def _on_cycle(self, state: int, letter: int | None = None) -> bool:
        targets = self._rows[state] if letter is None else [self._rows[state][letter]]
        return state not in self.sinks and self._component[state] in map(self._component.__getitem__, targets)

    def letters_in_turn(self) -> Iterator[int]:
        """Yield all letters again and again, in ever new orders."""
        letters = range(len(self._rows[0]))
        while True:
            yield from self._random.sample(letters, len(letters))

    def wander(self, state: int, length: int, *, inside: bool = False) -> list[int]:
        """Return a random word that keeps to lasting states; if `inside`, to the state's component."""
        choices: dict[int, list[int]] = {}
        home, word, rows, draw = self._component[state], [], self._rows, self._random.random
        for _ in range(length):
            if (letters := choices.get(state)) is None:
                letters = choices[state] = [
                    letter
                    for letter, target in enumerate(rows[state])
                    if (self._component[target] == home if inside else self.lasting[target])
                ]
            word.append(letter := letters[int(draw() * len(letters))])
            state = rows[state][letter]
        return word

    def path(self, start: int, wanted: Callable[[int], bool]) -> list[int] | None:
        """Return a shortest word that leads to a wanted state, if there is one."""
        word = shortest_word(start, self._rows.__getitem__, wanted)
        return None if word is None else list(word)

    def cycle(self, state: int, letter: int, detour: int) -> tuple[list[int], list[int]]:
        """From a lasting state, return a word that leads to a live cycle, and the cycle.

        The cycle starts with `letter` where one does, and strays for `detour` letters before it heads back.
        """
        lead = self.path(state, lambda x: self._rows[x][letter] == x and x not in self.sinks)
        if lead is None:
            lead = self.path(state, lambda x: self._on_cycle(x, letter))
        start = [letter]
        if lead is None:
            lead, start, detour = self.path(state, self._on_cycle) or [], [], max(detour, 1)
        home = self._walk(lead, state)
        outward = start + self.wander(self._walk(start, home), detour, inside=True)
        return lead, outward + (self.path(self._walk(outward, home), home.__eq__) or [])
