"""The single edits that change a word's verdict."""

from __future__ import annotations

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synth.sampling.sides import Sides


class Edit(NamedTuple):
    """Put the `letters`, one or none, in the place of the word's part from `start` to `stop`."""

    start: int
    stop: int
    letters: tuple[int, ...]


def flipping_edit(
    sides: Sides, word: Sequence[int], growths: Sequence[int], rng: random.Random
) -> Edit | None:
    """Return a random edit that takes a word to the other side, or None. Takes O(length · states).

    `growths` lists the kinds allowed: −1 deletes a letter, 0 replaces one and 1 inserts one.

    >>> from synth.language import read_pattern
    >>> flipping_edit(Sides.of(read_pattern("[ab]*a[ab]*").dfa), [1, 1, 0, 1], [-1, 1], random.Random(0))
    Edit(start=2, stop=3, letters=())
    """
    before = np.array(sides.states_along(word))
    # flips[i, q]: whether reading word[i:] from q gives the other verdict.
    flips = np.empty((len(word) + 1, len(sides.delta)), dtype=bool)
    flips[-1] = sides.side(not sides.accepted[before[-1]])
    for i in reversed(range(len(word))):
        flips[i] = flips[i + 1][sides.delta[:, word[i]]]
    places = np.arange(len(word) + 1)[:, np.newaxis]
    for growth in rng.sample(growths, len(growths)):
        removed = int(growth < 1)
        starts = before[: len(before) - removed]
        reached = starts[:, np.newaxis] if growth < 0 else sides.delta[starts]
        found = np.argwhere(flips[places[removed:], reached])
        if len(found):
            place, letter = found[rng.randrange(len(found))].tolist()
            return Edit(place, place + removed, () if growth < 0 else (letter,))
    return None
