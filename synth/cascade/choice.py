"""The list of constructions, and the choice among the cascades that they offer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from synth.base.errors import InputError, LimitError
from synth.base.kinds import Profile
from synth.cascade.bounds import least_layers
from synth.cascade.construction import Candidate, Construction, Problem
from synth.cascade.form import Cascade
from synth.cascade.searches.letter_counts import letter_counts
from synth.cascade.searches.patterns.search import more_patterns, patterns
from synth.cascade.searches.state.search import bits_and_counts, bits_and_towers, last_letters
from synth.cascade.towers.constructions import definite, holonomy, holonomy_by_components, ranks, suffixes

# The quick ones come first, since a cascade in hand lets the later ones skip work.
CONSTRUCTIONS: tuple[Construction, ...] = (
    letter_counts,
    last_letters,
    suffixes,
    patterns,
    bits_and_counts,
    more_patterns,
    bits_and_towers,
    definite,
    ranks,
    holonomy_by_components,
    holonomy,
)
# A model whose slots have readable names may be so much larger than another of its depth.
_WORTH_OF_NAMES = 1.25


class Choice(NamedTuple):
    """A cascade, and the profile whose heads are to act as it."""

    cascade: Cascade
    profile: Profile


class _Offer(NamedTuple):
    candidate: Candidate
    profile: Profile

    @property
    def layers(self) -> int:
        return self.candidate.cascade.layers(self.profile)

    @property
    def rank(self) -> tuple[int, int, bool]:
        """Fewer layers come first, then the weaker profile, then the caller's own cascades."""
        return self.layers, list(Profile).index(self.profile), not self.candidate.given


def best_cascade(
    problems: Sequence[Problem],
    parameters: Callable[[Choice], int],
    constructions: Sequence[Construction] = CONSTRUCTIONS,
) -> Choice:
    """Return the cascade with the fewest layers that the constructions offer; of equals, the smallest.

    `problems` pose one machine in each profile that may be used. `parameters` gives the size of a choice's
    model, or raises `LimitError`. If no cascade is within the limits, the first such error is raised.
    """
    offers: list[_Offer] = []
    refusals: list[LimitError] = []
    period = max((problem.period for problem in problems), default=1)
    for problem in _variants(problems):
        least = least_layers(problem.loops, problem.profile)
        if offers and least >= min(offer.layers for offer in offers):
            continue  # a weaker profile does as well as this one can
        for construction in constructions:
            if any(offer.candidate.given and offer.layers <= least for offer in offers):
                break  # nothing can be shallower, and it wins every tie
            try:
                found = construction(problem, min((offer.layers for offer in offers), default=None))
                offers += (
                    _Offer(replace(x, cascade=x.cascade.with_period(period)), problem.profile) for x in found
                )
            except LimitError as refusal:
                refusals.append(refusal)
    too_large: list[LimitError] = []
    for _, equals in groupby(sorted(offers, key=lambda offer: offer.rank), key=lambda offer: offer.rank):
        sizes: dict[Choice, float] = {}
        for candidate, profile in equals:
            choice = Choice(candidate.cascade, profile)
            try:
                sizes[choice] = parameters(choice) / (_WORTH_OF_NAMES if candidate.readable else 1)
            except LimitError as refusal:
                too_large.append(refusal)
        if sizes:
            return min(sizes, key=sizes.__getitem__)
    if too_large or refusals:
        raise (too_large + refusals)[0]
    raise InputError(f"no cascade was offered for {' or '.join(x.profile for x in problems)} attention")


def _variants(problems: Sequence[Problem]) -> Iterator[Problem]:
    """Yield each problem, and before it the same without its period, for the constructions that use none."""
    tried: dict[int, tuple[Profile, ...]] = {}
    for posed in problems:
        for problem in filter(None, (posed.without_period, posed)):
            yield replace(problem, tried=tried.get(problem.period, ()))
            tried[problem.period] = (*tried.get(problem.period, ()), problem.profile)


def offering(cascades: Iterable[Cascade]) -> Construction:
    """Return a construction that offers these cascades, as far as the profile's heads can act as them."""
    candidates = [Candidate(cascade, readable=True, given=True) for cascade in cascades]
    return lambda problem, layers_to_beat: [x for x in candidates if x.cascade.fits(problem.profile)]
