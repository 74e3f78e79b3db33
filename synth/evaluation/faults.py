"""From wrong words to their causes: a shortest one, and the transitions that a model does not follow."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from synth.base.graphs import shortest_path
from synth.evaluation.judge import Judge, path_of
from synth.evaluation.result import Transition
from synth.language.alphabet import FIRST_LETTER
from synth.language.prediction import token_names
from synth.language.transducer import Transducer
from synth.sampling.source import Symbols

_TRACED = 200  # the most wrong words that are traced to a transition
_PLACES = 24  # at which parts of one size are cut from a long word
_SMALL = 32  # from a word up to this long, every part is cut
_SHRINKING_LETTERS = 200_000  # a bound on what the shrinking of one word asks of the model


def shortlex(word: Symbols) -> tuple[int, Symbols]:
    """Sort shorter words first, and those of one length alphabetically."""
    return len(word), word


def shrink(judge: Judge, word: Symbols) -> Symbols:
    """Cut parts out of a wrong word for as long as it stays wrong, large parts first (delta debugging)."""
    budget, size = judge.letters_asked + _SHRINKING_LETTERS, len(word)
    while size and judge.letters_asked < budget:
        if shorter := judge.wrong_among(_cuts(judge, word, size)):
            word = min(shorter, key=shortlex)
            size = len(word) if len(word) <= _SMALL else min(2 * size, len(word))
        else:
            size = size - 1 if size <= 4 or len(word) <= _SMALL else size // 2
    return word


def _cuts(judge: Judge, word: Symbols, size: int) -> Iterator[Symbols]:
    """Yield the word without a part of this size, and without a loop of the machine of at most this size."""
    _, states = path_of(judge.machine, word)
    last = len(word) - size
    for start in {*range(0, last, 1 if len(word) <= _SMALL else -(-last // _PLACES) or 1), last}:
        # Without a loop the word ends in the same state, so its mistake is likelier to remain.
        loop = next((n for n in range(size, 0, -1) if states[start + n] == states[start]), size)
        yield from (word[:start] + word[start + n :] for n in (size, loop))


def trace_to_transitions(
    judge: Judge, language: Transducer, wrong: Sequence[Symbols]
) -> tuple[Transition, ...]:
    """Return the transitions to which wrong words can be traced, those with the most first.

    This is Rivest and Schapire's analysis of a counterexample. Let w(i) be the word with its first i letters
    replaced by the shortest word to the same state. The model is wrong on w(0). A binary search finds an
    i where it is wrong on w(i) and right on w(i + 1): it tells two prefixes apart that lead to one state, and
    one of them ends in transition i. If the model is wrong already on the shortest word to the state before
    that transition, the transition of that word at which its mistakes begin is taken, unless they begin
    at the empty word, which has none. Words that are wrong for a `Cause` are not traced.
    """

    @cache
    def access(state: int) -> Symbols:
        return tuple(language.alphabet.spell(shortest_path(language.rows, 0, state)))

    ordered = sorted(filter(judge.is_lost, wrong), key=shortlex)
    words = ordered[:: -(-len(ordered) // _TRACED) or 1]
    paths = {word: path_of(language, word)[1] for word in words}

    def replaced(word: Symbols, i: int) -> Symbols:
        return access(paths[word][i]) + word[i:]

    # For each word, an i where w(i) is wrong and a greater one where it is right or that is past the end.
    bounds = {word: (0, len(word) + 1) for word in words}
    while middles := {word: (low + high) // 2 for word, (low, high) in bounds.items() if high - low > 1}:
        judge.wrong_among(replaced(word, middle) for word, middle in middles.items())
        for word, middle in middles.items():
            low, high = bounds[word]
            bounds[word] = (middle, high) if judge.is_lost(replaced(word, middle)) else (low, middle)

    witnesses: dict[tuple[int, int], list[Symbols]] = defaultdict(list)
    for word, (i, _) in bounds.items():
        lead = access(paths[word][i])
        witness, at = replaced(word, i), len(lead)
        while at >= 0 and judge.is_lost(lead[:at]):
            witness, at = lead[:at], at - 1
        if at < 0 and i < len(word):
            witness, at = replaced(word, i), len(lead)
        if at >= 0:
            letters, states = path_of(language, witness)
            witnesses[states[at], letters[at]].append(witness)
    names, rows = token_names(language.alphabet)[FIRST_LETTER:], language.rows
    return tuple(
        Transition(f"q{state}", names[x], f"q{rows[state][x]}", len(found), list(min(found, key=shortlex)))
        for (state, x), found in sorted(witnesses.items(), key=lambda item: (-len(item[1]), item[0]))
    )
