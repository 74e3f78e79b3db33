"""Machines that only count their letters, such as "at least 20 a's and fewer than 3 b's", in one level."""

from __future__ import annotations

from itertools import combinations, islice
from math import prod

import numpy as np

from synth.base.graphs import reachable
from synth.base.kinds import Prime
from synth.cascade.names import either, token_name
from synth.cascade.passes.knowledge import JUNK, Feature, Knowledge, Numbers, Rule, Trigger
from synth.language.alphabet import FIRST_LETTER, Alphabet

_MOST_VECTORS = 200_000
_LOW_TOP, _MOST_SUMS = 3, 26


def with_letter_counts(given: Knowledge, alphabet: Alphabet, most: int) -> Knowledge | None:
    """Complete the partition of a whole R-trivial machine by the count of each letter, up to `most`.

    Returns None if that is not enough, or if the order of the letters matters. The graph is unfolded by the
    counts, sinks included, so a sink takes no latch above them.
    """
    delta, letters = given.graph.delta, range(len(alphabet))
    if 2 ** (len(letters) - 1) > _MOST_VECTORS or any(
        (delta[delta[:, a], b] != delta[delta[:, b], a]).any() for a, b in combinations(letters, 2)
    ):
        return None
    # Since the letters commute, one that has stopped moving the start moves no state.
    tops = np.array([len(reachable(delta[:, [x]].tolist(), [0])) - 1 for x in letters])
    shape = (tops + 1).tolist()
    if tops.max() > most or prod(shape) > _MOST_VECTORS:
        return None
    vectors = np.array(np.unravel_index(np.arange(prod(shape)), shape))
    steps = np.eye(len(letters), dtype=np.intp)[:, :, None]
    after = [np.ravel_multi_index(tuple(vectors + step), shape, "clip").tolist() for step in steps]
    unfolded, vector = given.begin_level().unfolded(0, lambda node, held, letter, target: after[letter][held])
    # A threshold on a sum would take a term for each way to share it out among its letters' own counts.
    busy = np.flatnonzero(tops > _LOW_TOP).tolist()
    sums = (list(some) for size in range(2, len(busy) + 1) for some in combinations(busy, size))
    sets = [*([x] for x in letters if tops[x]), *islice(sums, _MOST_SUMS)]
    features = [_total(alphabet, some, vectors[some][:, vector], tops[some]) for some in sets]
    return given.with_level(features, unfolded.graph, unfolded.origin)


def _total(alphabet: Alphabet, letters: list[int], counts: Numbers, tops: Numbers) -> Feature:
    """Return how often some letters have been read in all, given their own counts, which stop at `tops`."""
    tokens, top = [FIRST_LETTER + letter for letter in letters], tops.max()
    shown, total = [token_name(alphabet, token) for token in tokens], counts.sum(axis=0)
    if top == 1:
        return Feature(Prime.U2, total, rule=Rule(f"seen {either(shown)}", [Trigger(tokens)]))
    name = "the number of " + either([f"{letter}'s" for letter in shown], " and ")
    is_unknown = (counts == tops[:, None]).any(axis=0) & (total < top)
    return Feature(
        None, np.where(is_unknown, JUNK, np.minimum(total, top)), rule=Rule(name, [Trigger(tokens)])
    )
