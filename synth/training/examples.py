"""Words to train and test on, drawn by walks on the machine and labelled by it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.transducer import UNREAD, Transducer

Letters = tuple[int, ...]
_CANDIDATES = 4  # walks for each word that is kept
_LONGEST_PUMP = 3
_MOST_AIMS = 4  # rare answers that one draw steers to
_STEERING = 1_000  # outweighs every other liking for a letter


def draw(machine: Transducer, lengths: Sequence[int], count: int, rng: np.random.Generator) -> list[Letters]:
    """Draw `count` words of these lengths, with replacement, from a pool of random walks on the machine.

    Words that end in a rare state are favoured. Accepted and rejected words are equally likely if the pool
    has both.

    Chance alone never spells a long word of `a*b` or `[a-z]*hello`, and a model that rejects everything would
    then pass every test. So further walks are steered to the answers that the first ones seldom end in.
    """
    words, ends, last = _walks(machine, rng.choice(lengths, _CANDIDATES * count), rng)
    answers = np.unique(_last_answers(machine))
    found = np.bincount(last, minlength=len(machine.answers))[answers]
    for rare in rng.permutation(answers[2 * len(answers) * found < count])[:_MOST_AIMS]:
        aim = _Aim(machine, rare, max(lengths))
        if fitting := [length for length in lengths if aim.in_reach[length, 0]]:
            steered, their_ends, _ = _walks(machine, rng.choice(fitting, count), rng, aim)
            words, ends = words + steered, np.concatenate([ends, their_ends])
    chance = np.bincount(ends)[ends] ** -0.5
    if machine.output.at_eos:
        verdicts = machine.emits[ends, EOS]
        chance /= np.bincount(verdicts, chance)[verdicts]
    return [tuple(words[i].tolist()) for i in rng.choice(len(words), count, p=chance / chance.sum())]


def _last_answers(machine: Transducer) -> NDArray:
    """Return, by state and letter, the answer to a word that ends with that move."""
    return machine.emits[machine.delta, EOS] if machine.output.at_eos else machine.emits[:, FIRST_LETTER:]


class _Aim:
    """A table for steering walks so that they end in a given answer of the machine.

    `in_reach[n, state]` says whether some word of exactly n letters leads from the state to that answer.
    """

    def __init__(self, machine: Transducer, answer: int, longest: int) -> None:
        self._delta, self._last_moves = machine.delta, _last_answers(machine) == answer
        self.in_reach, moves = np.zeros((longest + 1, machine.states), bool), self._last_moves
        for length in range(1, longest + 1):
            self.in_reach[length] = moves.any(axis=1)
            moves = self.in_reach[length][self._delta]

    def letters(self, states: NDArray, left: NDArray) -> NDArray[np.bool_]:
        """Return, for each walk, a mask of the letters after which `left` more can end in the answer."""
        later = self.in_reach[left[:, None], self._delta[states]]
        return np.where(left[:, None] > 0, later, self._last_moves[states])


def _walks(
    machine: Transducer, sizes: NDArray, rng: np.random.Generator, aim: _Aim | None = None
) -> tuple[list[NDArray], NDArray, NDArray]:
    """Return random words of these sizes, the state in which each ends, and each nonempty one's answer.

    Uniform words soon fall into a sink, and seldom repeat themselves. So a walk may shun the sinks, favour
    some letters, and pump a short factor. Half the walks jump once to a random state and choose their
    later letters from there, which gives near misses: words that are wrong in one place.
    """
    count, shape = len(sizes), (len(sizes), len(machine.alphabet))
    into_sink = np.isin(machine.delta, machine.sinks)
    taste = rng.normal(size=shape) * rng.choice([0, 1, 2.5], (count, 1))
    shyness = rng.choice([0, 2, 30, 30], (count, 1))
    pump, habit = rng.integers(1, _LONGEST_PUMP + 1, count), rng.choice([0, 0, 2.5], count)
    slip = np.where(rng.random(count) < 0.5, rng.integers(np.maximum(sizes, 1)), -1)
    letters, walks = np.zeros((count, sizes.max()), np.intp), np.arange(count)
    imagined = states = last = np.zeros(count, np.intp)
    answers = _last_answers(machine)
    for t in range(sizes.max()):
        imagined = np.where(slip == t, rng.integers(machine.states, size=count), imagined)
        liking = taste + rng.gumbel(size=shape) - shyness * into_sink[imagined]
        liking[walks, letters[walks, np.maximum(t - pump, 0)]] += habit * (t >= pump)
        if aim:
            liking += _STEERING * aim.letters(imagined, np.maximum(sizes - t - 1, 0))
        letters[:, t] = chosen = liking.argmax(axis=1)
        imagined = machine.delta[imagined, chosen]
        last = np.where(t < sizes, answers[states, chosen], last)
        states = np.where(t < sizes, machine.delta[states, chosen], states)
    return [word[:size] for word, size in zip(letters, sizes, strict=True)], states, last[sizes > 0]


class Examples:
    """Words as a model reads them, with what it should give. All arrays start with batch × position.

    `tokens` is padded with `bos`, where `mask` is false. `states` has the machine's state before each token.
    `wanted` has the columns that should be on, at the positions that are `read`.
    """

    def __init__(self, machine: Transducer, words: Sequence[Letters]) -> None:
        ending = (EOS - FIRST_LETTER,) * machine.output.at_eos
        sizes = np.array([1 + len(word) + len(ending) for word in words])
        self.mask = np.arange(sizes.max()) < sizes[:, None]
        self.tokens, self.states = np.full(self.mask.shape, BOS), np.zeros(self.mask.shape, np.int64)
        self.tokens[:, 1:][self.mask[:, 1:]] = [FIRST_LETTER + x for word in words for x in word + ending]
        for t in range(2, sizes.max()):
            letters = np.maximum(self.tokens[:, t - 1] - FIRST_LETTER, 0)
            self.states[:, t] = machine.delta[self.states[:, t - 1], letters]
        answers = machine.emits[self.states, self.tokens]
        self.read = self.mask & (answers != UNREAD)
        given, place = np.unique(answers, return_inverse=True)
        columns = np.zeros((len(given), len(machine.output.names)), bool)
        for row, answer in zip(columns, given, strict=True):
            row[list(machine.answers[answer])] = answer != UNREAD
        self.wanted = columns[place]
