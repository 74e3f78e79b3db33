"""The list of constructions, and the choice among the cascades that they offer."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from math import inf
from operator import attrgetter, itemgetter
from typing import NamedTuple

from synth.base.errors import InputError, LimitError
from synth.base.kinds import Profile
from synth.cascade.bounds import least_layers
from synth.cascade.construction import Candidate, Construction, Problem
from synth.cascade.form import Cascade
from synth.cascade.passes.plans import passes
from synth.cascade.towers.constructions import definite, holonomy, passes_above_suffixes, ranks, suffixes
from synth.proof.certificate import Certificate

# The quick ones come first, since a cascade in hand lets the later ones skip work.
CONSTRUCTIONS: tuple[Construction, ...] = (suffixes, passes, passes_above_suffixes, definite, ranks, holonomy)
# Without passes above tiles or suffixes. Such models are the hardest to prove.
UNMIXED: tuple[Construction, ...] = (suffixes, partial(passes, with_tiles=False), definite, ranks, holonomy)
# A model whose slots have readable names may be so much larger than another of its depth.
_WORTH_OF_NAMES = 1.25


class Choice(NamedTuple):
    """A cascade, and the profile whose heads are to act as it."""

    cascade: Cascade
    profile: Profile


class Decomposition(NamedTuple):
    """The choice that won. `certificate` writes down why it is right; some constructions have none."""

    cascade: Cascade
    profile: Profile
    certificate: Callable[[], Certificate] | None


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
) -> Decomposition:
    """Return the cascade with the fewest layers that the constructions offer; of equals, the smallest.

    `problems` pose one machine in each profile that may be used. `parameters` gives the size of a choice's
    model, or raises `LimitError`. If no cascade is within the limits, the first such error is raised.
    """
    contest, variants = _Contest(parameters, constructions), list(_variants(problems))
    sliding = [problem for problem in variants if problem.profile is Profile.SLIDING]
    # The definite tower always has the least depth of its profile, so it is built only if nothing beats that.
    promised = min((least_layers(problem.loops, problem.profile) for problem in sliding), default=None)
    for problem in variants:
        if problem.profile is not Profile.SLIDING:
            contest.gather(problem, problems[0].period, promised)
    if promised is not None and (choice := contest.winner(under=promised)):
        return choice
    for problem in sliding:
        contest.gather(problem, problems[0].period, None)
    if choice := contest.winner():
        return choice
    if refusals := contest.too_large + contest.refusals:
        raise refusals[0]
    raise InputError(
        f"no cascade was offered for {' or '.join(x.profile for x in problems) or 'any'} attention"
    )


class _Contest:
    """The cascades on offer so far, and the limits that others have passed."""

    def __init__(self, parameters: Callable[[Choice], int], constructions: Sequence[Construction]) -> None:
        self._parameters, self._constructions = parameters, constructions
        self._offers: list[_Offer] = []
        self.refusals: list[LimitError] = []
        self.too_large: list[LimitError] = []

    def gather(self, problem: Problem, period: int, promised: int | None) -> None:
        """Add the cascades that each construction offers for a problem, restated for a model of this period.

        `promised` is a number of layers that a weaker profile is known to reach, and that offers must beat.
        """
        least, profiles = least_layers(problem.loops, problem.profile), list(Profile)
        rivals = profiles[: profiles.index(problem.profile) + 1]

        def best() -> int | None:
            depths = [offer.layers for offer in self._offers if offer.profile in rivals]
            return min(depths + ([] if promised is None else [promised]), default=None)

        if (to_beat := best()) is not None and least >= to_beat:
            return  # a weaker profile does as well as this one can
        for construction in self._constructions:
            if any(x.candidate.given and x.layers <= least and x.profile in rivals for x in self._offers):
                break  # nothing can be shallower, and it wins every tie
            try:
                for candidate in construction(problem, best()):
                    lifted = replace(candidate, cascade=candidate.cascade.with_period(period))
                    self._offers.append(_Offer(lifted, problem.profile))
            except LimitError as refusal:
                self.refusals.append(refusal)

    def winner(self, under: float = inf) -> Decomposition | None:
        """Return the best offer with fewer layers than `under` whose model is within the limits."""
        offers = sorted((offer for offer in self._offers if offer.layers < under), key=attrgetter("rank"))
        for _, equals in groupby(offers, key=attrgetter("rank")):
            sizes: list[tuple[float, Decomposition]] = []
            for candidate, profile in equals:
                try:
                    size = self._parameters(Choice(candidate.cascade, profile))
                except LimitError as refusal:
                    self.too_large.append(refusal)
                    continue
                found = Decomposition(candidate.cascade, profile, candidate.certificate)
                sizes.append((size / (_WORTH_OF_NAMES if candidate.readable else 1), found))
            if sizes:
                return min(sizes, key=itemgetter(0))[1]
        return None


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
