"""Chains that tell two words apart, and a sample of pairs on which to compare chains."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.patterns.product import WILD, Chain, Word

Places = tuple[int, int]  # where the greedy match of a chain ends, in each of two words
_Step = tuple[Places, Word]  # a factor, matched from those places on
_MOST_SEPARATORS = 32


@lru_cache(maxsize=64)  # the words that join a sample are separated next
def _token_places(word: Word) -> dict[int, int]:
    """Return the places of each token in a word, as bits."""
    places = {WILD: (1 << len(word)) - 2}  # everywhere but at bos
    for place, token in enumerate(word):
        places[token] = places.get(token, 0) | 1 << place
    return places


def _ends(factor: Word, token_places: dict[int, int]) -> int:
    """Return the places, as bits, at which the factor ends."""
    ends = token_places.get(factor[0], 0)
    for token in factor[1:]:
        ends = ends << 1 & token_places.get(token, 0)
    return ends


def shortest_separators(
    pair: tuple[Word, Word], factors: Sequence[Word], longest: int, budget: StepBudget
) -> list[Chain]:
    """Return some of the shortest chains, of up to `longest` factors, that just one of the words holds."""
    left, right = map(_token_places, pair)
    spelled = filter((left.keys() | right.keys()).issuperset, factors)
    present = [(factor, _ends(factor, left), _ends(factor, right)) for factor in spelled]
    present = [entry for entry in present if entry[1] or entry[2]]
    budget.spend(len(factors))
    routes: dict[Places, list[_Step]] = {(0, 0): []}
    frontier = [(0, 0)]

    for _ in range(longest):
        budget.spend(len(frontier) * len(present))
        reached: dict[Places, list[_Step]] = {}
        separating = []
        for places in frontier:
            for factor, in_left, in_right in present:
                x, y = in_left >> places[0], in_right >> places[1]
                if x and y:
                    after = (places[0] + (x & -x).bit_length(), places[1] + (y & -y).bit_length())
                    if after not in routes:
                        reached.setdefault(after, []).append((places, factor))
                elif x or y:
                    separating.append((places, factor))
        if separating:
            return list(islice(_chains(separating, routes), _MOST_SEPARATORS))
        routes |= reached
        frontier = list(reached)
    return []


def _chains(steps: list[_Step], routes: dict[Places, list[_Step]]) -> Iterator[Chain]:
    """Yield the chains that end with one of these steps, given the steps that lead to each pair of places."""
    for places, factor in steps:
        for before in _chains(routes[places], routes) if routes[places] else [()]:
            yield (*before, factor)


class Sample:
    """Pairs of words laid end to end in one integer, so that a chain is matched against all at once.

    Each word has a field with a bit for each token and a guard bit. The right words mirror the left.
    """

    def __init__(self, pairs: Sequence[tuple[Word, Word]] = ()) -> None:
        self.guards: list[int] = []
        self.all_pairs = 0
        self._sides: tuple[dict[int, int], dict[int, int]] = ({}, {})
        self._half = 0
        self.extend(pairs)

    def extend(self, pairs: Sequence[tuple[Word, Word]]) -> None:
        """Add pairs after those that are there."""
        for pair in pairs:
            for word, side in zip(pair, self._sides, strict=True):
                for token, places in _token_places(word).items():
                    side[token] = side.get(token, 0) | places << self._half
            self._half += max(map(len, pair)) + 1
            self.guards.append(1 << self._half - 1)
            self.all_pairs |= self.guards[-1]
        left, right = self._sides
        self._tokens = {
            token: left.get(token, 0) | right.get(token, 0) << self._half for token in left | right
        }
        self._stops = self.all_pairs | self.all_pairs << self._half
        self._starts = (
            self._stops << 1 | 1
        ) ^ 1 << 2 * self._half  # a field starts after each guard but the last
        self._later: dict[Chain, int] = {(): -1}

    def separated(self, chain: Chain) -> int:
        """Return the guards of the pairs of which just one word holds the chain."""
        later = self._after(chain)
        return (later ^ later >> self._half) & self.all_pairs

    def _after(self, chain: Chain) -> int:
        """Return the places after each word's first match; they include its guard if there is a match."""
        if chain not in self._later:
            matches = _ends(chain[-1], self._tokens) & self._after(chain[:-1]) | self._stops
            # Subtracting 1 in each field flips its bits up to the first match, and no further.
            self._later[chain] = ~(matches ^ matches - self._starts)
        return self._later[chain]
