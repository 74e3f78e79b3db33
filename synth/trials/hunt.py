"""The search for a refuting word in a model that is too large to explore. Finding none shows nothing."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice, product

import numpy as np

from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.dfa import machine_of
from synth.language.transducer import Answer, Transducer
from synth.model.form import Model
from synth.proof.comparison import columns, common_letters, completed, shortest_difference
from synth.runner.forest import Forest, Indices
from synth.runner.forward import Forward
from synth.runner.simulator import Simulator
from synth.trials.pumping import add_long_words
from synth.trials.words import Suffixes, Trial, add_transitions

_SHORT_WORDS = 2_000
_LONGEST_SHORT_WORD = 16
_SUFFIX_LETTERS = 10_000
_MOST_REPEATS = 2**13
_MOST_REPEATS_WITH_QUERIES = 2**8  # every distinct query costs the simulator a pass
_MOST_SPELLINGS = 4
_Word = tuple[str, ...]


def wrong_columns(model: Model, given: Answer, machine: Transducer, word: _Word) -> list[tuple[str, bool]]:
    """Compare the columns that a model has on after a word with the machine's.

    Returns the name of each column that differs, and whether it is the model that has it on.
    """
    letters = machine.alphabet.encode(word)
    sides = ((model.output, given), (machine.output, () if letters is None else machine.answer(letters)))
    shared = columns(*sides[0]) & columns(*sides[1])
    return [
        (output.names[column], is_on)
        for (output, on), is_on in zip(sides, (True, False), strict=True)
        for column in on
        if not columns(output, (column,)) <= shared
    ]


def wrong_short_word(model: Model, machine: Transducer) -> _Word | None:
    """Try the short words in order of length, so that a word found is a shortest one."""
    letters = common_letters(model.alphabet, machine.alphabet)
    by_length = (product(letters.values(), repeat=length) for length in range(_LONGEST_SHORT_WORD))
    short = list(islice(chain.from_iterable(by_length), _SHORT_WORDS))
    place = {name: column for column, name in enumerate(model.output.names)}
    for word, found in zip(short, Simulator(model).answers(short, outputs=True), strict=True):
        assert found.outputs is not None
        if wrong_columns(model, tuple(place[name] for name in found.outputs[-1]), machine, word):
            return word
    return None


def wrong_long_word(model: Model, machine: Transducer) -> _Word | None:
    """Try every transition of the machine, then words that saturate sums. A shorter word may be wrong too."""
    letters = common_letters(model.alphabet, machine.alphabet)
    # For each letter of the machine, a symbol of each token that it overlaps.
    spellings: list[list[tuple[int | None, str]]] = [[] for _ in machine.alphabet.letters]
    for (token, letter), symbol in letters.items():
        if letter is not None:
            spellings[letter].append((token, symbol))
    if not spellings:
        return None
    choices = range(min(max(map(len, spellings)), _MOST_SPELLINGS))
    found = (
        _wrong_word(model, machine, [options[choice % len(options)] for options in spellings])
        for choice in choices
    )
    return next((word for word in found if word is not None), None)


def _wrong_word(model: Model, machine: Transducer, spelling: list[tuple[int | None, str]]) -> _Word | None:
    """Look for a wrong word in which the machine's i-th letter is always written in one way.

    `spelling[i]` has the model's letter for it, or None if the model has none, and the symbol.
    """

    def spelled(letters: list[int]) -> _Word:
        return tuple(spelling[letter][1] for letter in letters)

    # The model has no column on once it meets a symbol that it has no token for.
    readable = [None if token is None else letter for letter, (token, _) in enumerate(spelling)]
    if (lost := shortest_difference(machine, with_letters(machine, machine.alphabet, readable))) is not None:
        return spelled(machine.alphabet.encode(lost) or [])

    tokens = np.array([BOS, EOS, *(EOS if token is None else FIRST_LETTER + token for token, _ in spelling)])
    forward = Forward(model)
    for trial in _trials(model, machine):
        on = forward.columns_on(_translated(trial.forest, tokens), np.arange(trial.forest.size))
        read, parents = trial.forest.tokens().tolist(), trial.forest.parents().tolist()
        known = [True]  # whether the model has tokens for the whole word
        for token, parent in zip(read[1:], parents[1:], strict=True):
            known.append(known[parent] and readable[token - FIRST_LETTER] is not None)
        for position in trial.wrong_positions(on, model.output):
            if known[position]:
                return spelled([token - FIRST_LETTER for token in trial.forest.path(position)[1:]])
    return None


def with_letters(machine: Transducer, alphabet: Alphabet, letters: list[int | None]) -> Transducer:
    """Return the machine over `alphabet` whose i-th letter acts as `letters[i]`, or as a foreign symbol."""
    delta, answers, emits = completed(machine, letters)
    return machine_of(alphabet, delta, machine.output, answers, emits)


def _translated(forest: Forest, tokens: Indices) -> Forest:
    """Return the same forest with each token t replaced by `tokens[t]`."""
    copy, read, parents = Forest(), tokens[forest.tokens()], forest.parents()
    for bundle in forest.bundles:
        copy.grow(
            parents[bundle.positions][: bundle.lanes], read[bundle.positions].reshape(bundle.length, -1)
        )
    return copy


def _trials(model: Model, machine: Transducer) -> Iterator[Trial]:
    suffixes, cover = Suffixes(machine), Trial(machine)
    suffixes.add(cover, *add_transitions(cover, [0], period=model.period), _SUFFIX_LETTERS)
    yield cover
    has_queries = any(layer.W_Q.any() for layer in model.layers)
    most = _MOST_REPEATS_WITH_QUERIES if has_queries else _MOST_REPEATS
    long = Trial(machine)
    ends = add_long_words(long, min(3 * 2**model.format.precision * model.period, most)).ends
    suffixes.add(long, *add_transitions(long, ends, _SHORT_WORDS, model.period), _SUFFIX_LETTERS)
    yield long
