"""The words on which a model is checked, as forests whose every position is one word."""

from __future__ import annotations

import random
from array import array
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.minimisation import row_classes
from synth.language.transducer import UNREAD, Output, Transducer
from synth.proof.comparison import columns
from synth.runner.distinct import Rows, distinct_rows
from synth.runner.forest import ORIGIN, Forest, Indices

_LONGEST_SUFFIX = 64
_LONGEST_SHORT_WORD = 16
_MOST_CELLS = 2**22  # suffixes × letters


class Trial:
    """A forest of words below one `bos`, at position 0, with the DFA's state after each."""

    def __init__(self, dfa: Transducer) -> None:
        self.dfa, self.forest = dfa, Forest()
        self.forest.grow([ORIGIN], [[BOS]])
        self.states = array("i", [0])  # it grows like a list, and NumPy reads it without a copy

    def extend(self, position: int, letters: list[int], cycle: Sequence[int] = (), turns: int = 0) -> int:
        """Let a word go on with these letters and then with turns of a cycle, and return where it ends.

        The cycle must lead from the state after the letters back to that state.
        """
        rows, state = self.dfa.rows, self.states[position]
        self.states.fromlist([state := rows[state][letter] for letter in letters])
        self.states += array("i", [state := rows[state][letter] for letter in cycle]) * turns
        word = np.empty(len(letters) + turns * len(cycle), np.intp)
        word[: len(letters)], word[len(letters) :].reshape(turns, len(cycle))[:] = letters, cycle
        self.forest.grow([position], word[:, np.newaxis] + FIRST_LETTER)
        return self.forest.size - 1 if len(word) else position

    def step(self, positions: Indices, letters: Indices, targets: NDArray) -> Indices:
        """Let each of these words go on with one letter, which leads to its target; return where they end."""
        self.states.frombytes(targets.astype(np.intc).tobytes())
        return self.forest.grow(positions, letters[np.newaxis] + FIRST_LETTER)[0]

    def wrong_positions(self, on: Rows, output: Output) -> list[int]:
        """Return the positions at which the columns of `output` that are `on` are wrong, shortest first."""
        dfa, states = self.dfa, np.array(self.states, np.intp)
        if dfa.output.at_eos:
            due = dfa.emits[:, EOS].take(states)
        else:
            due = dfa.emits[states[self.forest.parents()], self.forest.tokens()]
        numbers = {columns(dfa.output, answer): number for number, answer in enumerate(dfa.answers)}
        rows, row_of = distinct_rows(on.table)
        answers = (columns(output, tuple(np.flatnonzero(row).tolist())) for row in rows)
        given = np.array([numbers.get(answer, UNREAD) for answer in answers])
        wrong = np.flatnonzero(given[row_of].take(on.ids) != due).tolist()
        return sorted(wrong, key=self.forest.depths().__getitem__) if wrong else []

    def states_at(self, positions: Indices) -> Indices:
        return np.frombuffer(self.states, np.intc).take(positions).astype(np.intp)

    def branch(self, positions: Indices) -> Indices:
        """Let each of these words go on with every letter; return the new positions, a row for each word."""
        targets = self.dfa.delta.take(self.states_at(positions), axis=0)
        letters = np.arange(targets.size) % max(targets.shape[1], 1)
        return self.step(positions.repeat(targets.shape[1]), letters, targets).reshape(targets.shape)


def add_short_words(trial: Trial, budget: int) -> int:
    """Add all words up to some length, at most `budget` of them, and return that length."""
    level, count = np.zeros(1, dtype=np.intp), len(trial.dfa.alphabet)
    for length in range(_LONGEST_SHORT_WORD):
        budget -= len(level) * count
        if budget < 0:
            return length
        level = trial.branch(level).ravel()
    return _LONGEST_SHORT_WORD


def add_transitions(
    trial: Trial, roots: list[int], budget: int | None = None, period: int = 1
) -> tuple[Indices, Indices]:
    """From each root, add a shortest word through every transition, nearest first while the budget lasts.

    With a `period`, each transition is taken at every position modulo the period at which it can be.
    Returns the positions just after the transitions, and the states just before them.
    """
    count = len(trial.dfa.alphabet)
    seen, phase = {(root, trial.states[root], 0) for root in roots}, 0
    level = [(root, root) for root in roots]
    ends: list[int] = []
    sources: list[int] = []
    while level and (budget is None or len(ends) < budget):
        if budget is not None and count:
            level = level[: -((len(ends) - budget) // count)]  # as many states as use the budget up
        children = trial.branch(np.array([position for _, position in level])).tolist()
        reached, phase = [], (phase + 1) % period
        for (root, position), row in zip(level, children, strict=True):
            ends += row
            sources += [source := trial.states[position]] * count
            for child, target in zip(row, trial.dfa.rows[source], strict=True):
                if (key := (root, target, phase)) not in seen:
                    seen.add(key)
                    reached.append((root, child))
        level = reached
    return np.array(ends, dtype=np.intp), np.array(sources, dtype=np.intp)


class Suffixes:
    """Shortest suffixes that tell two states apart, read off the rounds of Moore's algorithm."""

    def __init__(self, dfa: Transducer) -> None:
        self._delta, self._at_letters = dfa.delta, dfa.emits[:, FIRST_LETTER:]
        self._last = int(not dfa.output.at_eos)  # an output at a letter shows only once that letter is read
        rounds = [dfa.output_classes]
        while len(rounds) <= _LONGEST_SUFFIX and rounds[-1].max() + 1 < dfa.states:
            rounds.append(row_classes(np.column_stack([rounds[-1], rounds[-1][dfa.delta]])))
        self._rounds = np.array(rounds)  # two states agree in row k if no suffix up to k long parts them
        order = np.lexsort(self._rounds[::-1])
        before, after = np.roll(order, 1), np.roll(order, -1)
        self._twin = np.empty_like(order)  # the state that is hardest to tell from each
        self._twin[order] = np.where(self._length(order, before) > self._length(order, after), before, after)

    def _length(self, states: Indices, rivals: Indices) -> NDArray[np.intp]:
        return (self._rounds.take(states, axis=1) == self._rounds.take(rivals, axis=1)).sum(axis=0)

    def add(self, trial: Trial, ends: Indices, sources: Indices, budget: int) -> None:
        """Follow transitions with suffixes that tell their target from its twin and from their source.

        If all of these would take over `budget` letters, a fixed sample of them is added.
        """
        targets = trial.states_at(ends)
        other = sources != self._twin[targets]
        positions, states = np.append(ends, ends[other]), np.append(targets, targets[other])
        rivals = np.append(self._twin[targets], sources[other])
        left = self._length(states, rivals)
        sizes, budget = left + self._last, min(budget, _MOST_CELLS // max(self._delta.shape[1], 1))
        going = np.flatnonzero((sizes > 0) & (left < len(self._rounds)))
        if sizes[going].sum() > budget:
            going = np.array(random.Random(0).sample(going.tolist(), len(going)))
            going = going[np.cumsum(sizes[going]) <= budget]
        positions, pairs, left = positions[going], np.stack([states[going], rivals[going]]), left[going] - 1
        while len(positions):
            ours, theirs = self._shown(pairs, left)
            letters = (ours != theirs).argmax(axis=1)
            pairs = self._delta[pairs, letters]
            positions = trial.step(positions, letters, pairs[0])
            going = (left + self._last).nonzero()[0]
            positions, pairs, left = positions[going], pairs.take(going, axis=1), left[going] - 1

    def _shown(self, states: Indices, rounds: Indices) -> NDArray:
        """Return what each letter shows of each state: its target's class after so many of Moore's rounds.

        In round −1 it shows the machine's answer to the letter.
        """
        column = rounds[:, np.newaxis]
        classes = self._rounds.take(column * len(self._delta) + self._delta.take(states, axis=0))
        return np.where(column < 0, self._at_letters[states], classes) if self._last else classes
