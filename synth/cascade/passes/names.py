"""What a feature means in letters, such as "the last of w0, w1 was w1" or "the number of a's minus b's".

A name holds wherever the feature does: at every prefix that is in its domain.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from synth.base.graphs import trace_back
from synth.cascade.names import either, token_name
from synth.cascade.passes.knowledge import JUNK, Feature, Knowledge, among
from synth.language.alphabet import BOS, FIRST_LETTER, Alphabet
from synth.language.transducer import Transducer

_LONGEST_FACTOR = 4
_MOST_FACTORS = 4
_MOST_TRIED = 200
_LONGEST_EXAMPLE = 16
_Factor = tuple[int, ...]  # tokens; it starts with `bos` if it must start the word


def method_of(knowledge: Knowledge) -> tuple[str, str]:
    """Return the name of a cascade's construction, by the kinds of its features, and what it remembers."""
    features = [feature for level in knowledge.history() for feature in level.features]
    counts, tiles = any(x.prime is None for x in features), any(x.is_tile for x in features)
    if all(x.rule for x in features) and counts:
        return "letter counts", "how often each letter has occurred, since their order does not matter"
    if all(x.rule for x in features) and (features or knowledge.exit):
        return "patterns", "which short pieces have occurred in the word, and in what order"
    if any(x.rule for x in features) or knowledge.exit:
        return "counts and patterns", "counts, and which short pieces have occurred in the word in what order"
    *others, last = ["bits", *["counts"] * counts, *["tiles"] * tiles]
    return (
        f"{', '.join(others)} and {last}" if others else "bits of the state",
        f"simple facts about the word so far{' and counts' * counts}, which together tell the DFA's state",
    )


def feature_name(machine: Transducer, level: Knowledge, feature: Feature) -> str:
    """Return what a feature means: by the factors that move it if they are few, and else by an example."""
    alphabet, values = machine.alphabet, feature.values
    source, letter, target = level.graph.edges
    change = np.where(values[target] == JUNK, 0, values[target] - values[source])
    # Where a bit held junk before, the move must set or clear it.
    change = np.where((values[source] == JUNK) & (change != 0), 2 * values[target] - 1, change)
    falls = bool((change < 0).any())
    is_count = feature.prime is None and (falls or values.max() > 1)
    by_amount: dict[int, list[_Factor]] = {
        amount: [(FIRST_LETTER + x,) for x in np.unique(letter[change == amount]).tolist()]
        for amount in np.unique(change[change != 0]).tolist()[::-1]
    }
    if feature.stops_low:
        return f"{_count_name(alphabet, by_amount)} (which stops at {values.min()})"
    if np.abs(change).max() > 1:  # such a count goes by the letter alone
        return _count_name(alphabet, by_amount)
    # Factors would name a count of the whole word, which one that turns to junk is not.
    is_local = bool((values == JUNK).any())
    found = None if is_local and is_count else _moving_factors(level, feature, is_count)
    if found is not None:
        if is_count:
            return _count_name(alphabet, {1: found[0], -1: found[1]})
        ups, downs = ([_spell(alphabet, factor) for factor in factors] for factors in found)
        until = " (in one stretch of the word)" * is_local
        if not downs:
            return f"seen {either(ups)}{until}"
        if len(ups) + len(downs) == len(alphabet) and all(len(x) == 1 for x in found[0] + found[1]):
            return f"the previous letter is {either(ups)}{until}"
        return f"the last of {', '.join(sorted(ups + downs))} was {either(ups)}{until}"
    # A word that leads into a sink would be an example of every latch.
    is_on, in_sink = (values != 0) & (values != JUNK), among(level.graph.state, machine.sinks)
    first = int(np.argmax(is_on & ~in_sink if (is_on & ~in_sink).any() else is_on))
    example = _example(alphabet, trace_back(level.graph.tree, 0, first))
    if is_count:
        where = "at places like the end of" if falls else "in one stretch of the word, first counted in"
        return f"{_count_name(alphabet, by_amount)} {where} {example}"
    if not falls:
        return f"the word began like {example}"
    # What tells one bit from another is which words it parts that the levels below do not.
    zeros = (values == 0) & np.isin(level.seen, level.seen[values == 1])
    if not zeros.any():
        return f"the word so far is like {example}"
    zero = int(zeros.argmax())
    one = int(np.argmax((values == 1) & (level.seen == level.seen[zero])))
    like, unlike = (_example(alphabet, trace_back(level.graph.tree, 0, node)) for node in (one, zero))
    return f"the word so far is like {like}, and unlike {unlike}"


def _moving_factors(
    level: Knowledge, feature: Feature, is_count: bool
) -> tuple[list[_Factor], list[_Factor]] | None:
    """Return the factors at whose end a feature goes up and down, if short ones tell that everywhere.

    A factor is made longer, to the left, until all the moves at which it ends do the same.
    """
    source, letter, target = (
        part[feature.values[level.graph.edges.target] != JUNK] for part in level.graph.edges
    )
    before, after = feature.values[source], feature.values[target]
    change, top = after - before, feature.values.max()
    letters, by_target = np.unique(letter).tolist(), np.argsort(target, kind="stable")
    ups: list[_Factor] = []
    downs: list[_Factor] = []
    # Each entry holds a factor, the last moves of its occurrences, and the nodes at which those start.
    waiting: list[tuple[_Factor, NDArray, NDArray]] = [
        ((FIRST_LETTER + x,), np.flatnonzero(letter == x), source[letter == x]) for x in letters
    ]
    for factor, moves, starts in waiting:
        if not change[moves].any():
            continue
        if is_count:
            free = (before[moves] == top) & (change >= 0).all()
            up, down = ((change[moves] == 1) | free).all(), (change[moves] == -1).all()
        else:
            up, down = (after[moves] == 1).all(), (after[moves] == 0).all()
        if up or down:
            (ups if up else downs).append(factor)
            # A count may list any number of single letters.
            if max(len(ups), len(downs)) > _MOST_FACTORS and not (is_count and len(factor) == 1):
                return None
        elif factor[0] == BOS or len(factor) == _LONGEST_FACTOR or len(waiting) > _MOST_TRIED:
            return None
        else:
            waiting.append(((BOS, *factor), moves[starts == 0], starts[starts == 0]))
            # Join each occurrence with every move that leads to its start.
            first, stop = (np.searchsorted(target[by_target], starts, side) for side in ("left", "right"))
            occurrence = np.repeat(np.arange(len(starts)), stop - first)
            earlier = by_target[
                first[occurrence] + np.arange(len(occurrence)) - np.searchsorted(occurrence, occurrence)
            ]
            for x in letters:
                chosen = letter[earlier] == x
                waiting.append(
                    ((FIRST_LETTER + x, *factor), moves[occurrence[chosen]], source[earlier[chosen]])
                )
    return ups, downs


def _count_name(alphabet: Alphabet, by_amount: dict[int, list[_Factor]]) -> str:
    """Return the name of a count, given the factors that add each amount to it."""

    def plural(factors: list[_Factor]) -> str:
        if len(factors) == len(alphabet) > 1 and all(len(factor) == 1 for factor in factors):
            return "letters"
        return either([f"{_spell(alphabet, factor)}'s" for factor in factors], " and ")

    terms = [
        f"{'plus' if amount > 0 else 'minus'} {f'{abs(amount)} × ' * (abs(amount) > 1)}{plural(factors)}"
        for amount, factors in by_amount.items()
        if factors
    ]
    return f"the number of {' '.join(terms).removeprefix('plus ')}"


def _spell(alphabet: Alphabet, factor: _Factor) -> str:
    word = (" " if alphabet.spaced else "").join(
        token_name(alphabet, token) for token in factor if token != BOS
    )
    return f"{word} at the start" if factor[0] == BOS else word


def _example(alphabet: Alphabet, word: Sequence[int]) -> str:
    shown = alphabet.show(alphabet.spell(word[-_LONGEST_EXAMPLE:]))
    return shown if len(word) <= _LONGEST_EXAMPLE else f"…{shown} ({len(word):,} letters)"
