"""Find patterns that decide a language, by counterexample-guided refinement.

Each round finds pairs of words that the patterns confuse, and adds patterns that separate them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from math import inf
from operator import or_

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.graphs import longest_paths
from synth.base.kinds import Prime, Profile
from synth.base.progress import advance
from synth.cascade.bounds import least_layers
from synth.cascade.construction import Candidate, Problem
from synth.cascade.form import Cascade, layers_for
from synth.cascade.searches.budget import OutOfStepsError, StepBudget
from synth.cascade.searches.patterns.factors import telling_factors
from synth.cascade.searches.patterns.product import (
    WILD,
    Chain,
    Patterns,
    Product,
    Word,
)
from synth.cascade.searches.patterns.separators import Sample, shortest_separators
from synth.cascade.searches.patterns.subsequences import Reasons
from synth.cascade.searches.patterns.wiring import wire_patterns
from synth.cascade.towers.definite import classes_before
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.transducer import Transducer

Separate = Callable[[tuple[Word, Word]], list[Chain]]

_PAIRS_A_ROUND = 12
_STEPS, _STEPS_A_TRANSITION = 300_000, 200
# Subsequences that the machine requires or forbids are seldom wasted, so their search may go on longer.
_SUBSEQUENCE_STEPS_A_TRANSITION = 1_000
_FEW_STEPS = 8_000
_MOST_STEPS = 10_000_000
# With more transitions and a cascade in hand, the search is short and looks only for a shallower one.
_MANY_TRANSITIONS = 2_000
# A factor tests single letters, so it is of no use where each move of a state is made by many.
_MANY_LETTERS, _MOST_LETTERS_A_STATE = 256, 16
_FEW_LAYERS = 5
_LONGEST_CHAIN = 64
_SPARE_WINDOW = 4


def patterns(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer the cascades of `pattern_cascades`, where U1 and U2 suffice and the profile has latches.

    With counters the search is short, since those often do as well. `more_patterns` makes up for that.
    """
    if _is_put_off(problem):
        return _offers(problem, layers_to_beat, _FEW_STEPS, may_tie=not problem.tried)
    if layers_to_beat is not None and problem.machine.delta.size > _MANY_TRANSITIONS:
        return _offers(problem, layers_to_beat, _STEPS, may_tie=False)
    return _offers(problem, layers_to_beat, _MOST_STEPS, may_tie=True)


def more_patterns(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Search at length once counters have had their turn, for a shallower cascade."""
    if not _is_put_off(problem) or (layers_to_beat or inf) <= least_layers(problem.loops, problem.profile):
        return
    # The patterns that are found may not use the whole window, so a deep tie can turn out shallower.
    yield from _offers(problem, layers_to_beat, _MOST_STEPS, may_tie=(layers_to_beat or 0) > _FEW_LAYERS)


def _is_put_off(problem: Problem) -> bool:
    """Return whether the long search waits until counters have been tried, and runs in `more_patterns`.

    On a tier, a cascade's depth is known only once it is wired, so there the search does not wait.
    """
    return problem.capacity is not None and not problem.needs_flip_flops


def _offers(problem: Problem, to_beat: int | None, most_steps: float, may_tie: bool) -> Iterator[Candidate]:
    smaller = problem.without_flip_flops
    if smaller is None or not problem.suits_delays_and_latches:
        return
    if problem.machine.states == 1 or problem.period > 1:
        return
    if len(problem.machine.alphabet) > max(_MANY_LETTERS, _MOST_LETTERS_A_STATE * problem.machine.states):
        return
    most_layers = _LONGEST_CHAIN + 2 * smaller.machine.states if to_beat is None else to_beat - (not may_tie)
    steps, shortest = int(min(most_steps, _steps(smaller.machine))), int(Profile.SHARP in problem.tried)
    for cascade in pattern_cascades(smaller.loops, problem.profile, most_layers, steps, shortest):
        yield Candidate(problem.restore(cascade), readable=True)


def pattern_cascades(
    loops: Loops, profile: Profile, most_layers: int, steps: int, shortest_window: int = 0
) -> Iterator[Cascade]:
    """Yield ever shallower cascades, perhaps none, for a locally R-trivial DFA until the budgets are spent.

    The window starts at the least that any cascade needs. A longer one lets a factor wait for some more
    letters before it counts, which is how a chain keeps its factors from overlapping. If the steps run
    out on an R-trivial machine with nothing found, the subsequences that it requires or forbids are tried.
    """
    dfa, least, found = loops.dfa, max(loops.windows), False
    first_pass = StepBudget(steps)
    windows = (
        [0]
        if Prime.U1 not in profile.head_for
        else range(max(least, shortest_window), 2 * least + _SPARE_WINDOW)
    )
    # Any factor may serve in the second pass. Most then separate words by chance, so it gets few steps.
    for budget, any_factor in ((first_pass, False), (StepBudget(min(steps, _STEPS) // 20), True)):
        with suppress(OutOfStepsError):
            for window in windows:
                longest = min(_LONGEST_CHAIN, most_layers - layers_for([Prime.U1] * window, profile))
                if longest < 1:
                    break
                advance(f"searching for patterns with factors of up to {window + 1} letters")
                factors = telling_factors(loops, window + 1, budget)
                if window > least and not any_factor:
                    factors += [f + (WILD,) * wait for f in factors for wait in range(1, window + 2 - len(f))]
                separate = _separator(factors, window, longest, any_factor, budget)
                if product := _search(dfa, separate, window, budget):
                    cascade = wire_patterns(product)
                    found, most_layers = True, cascade.layers(profile) - 1
                    yield cascade
    is_r_trivial, ran_out = least == 0, first_pass.steps < 0
    if is_r_trivial and ran_out and not found and steps >= _STEPS and not shortest_window:
        ranks = max(longest_paths(dfa.rows, loops.strong_component))  # a longer chain loses to the tower
        yield from _subsequence_cascade(dfa, min(_LONGEST_CHAIN, most_layers, ranks - 1))


def _steps(dfa: Transducer) -> int:
    return min(max(_STEPS, _STEPS_A_TRANSITION * dfa.delta.size), _MOST_STEPS)


def _subsequence_cascade(dfa: Transducer, longest: int) -> Iterator[Cascade]:
    """Yield a cascade of the subsequences that an R-trivial machine requires or forbids, if they suffice."""
    budget = StepBudget(min(_SUBSEQUENCE_STEPS_A_TRANSITION * dfa.delta.size, _MOST_STEPS))
    reasons = Reasons(dfa, budget)
    with suppress(OutOfStepsError):
        if product := _search(
            dfa, lambda pair: [x for x in reasons(pair) if len(x) <= longest], 0, budget, prune=False
        ):
            yield wire_patterns(product)


def _separator(
    factors: Sequence[Word], window: int, longest: int, any_factor: bool, budget: StepBudget
) -> Separate:
    """Return a function that gives the shortest chains, of up to `longest` factors, that separate a pair.

    It uses `factors`, and with `any_factor` falls back on those of the pair's own words.
    """

    def separate(pair: tuple[Word, Word]) -> list[Chain]:
        chains = shortest_separators(pair, factors, longest, budget)
        if chains or not any_factor:
            return chains
        spans = (
            (word, start, size)
            for word in pair
            for start in range(len(word))
            for size in range(1, window + 2)
        )
        present = {word[start : start + size] for word, start, size in spans} - {(BOS,)}
        return shortest_separators(pair, sorted(present, key=lambda word: (len(word), word)), longest, budget)

    return separate


def _search(
    dfa: Transducer, separate: Separate, window: int, budget: StepBudget, prune: bool = True
) -> Product | None:
    """Return the explored product of patterns that decide the language, or None if `separate` finds none.

    Endings have up to `window` tokens. If the budget runs out, the patterns found so far still get a check,
    since a large product takes most of its steps to confirm; if they fail, this raises `OutOfStepsError`.
    """
    patterns = Patterns()
    try:
        return _refine(dfa, patterns, separate, window, budget, prune)
    except OutOfStepsError:
        product = Product(dfa, patterns)
        if product.confusions(1, StepBudget(min(_STEPS_A_TRANSITION * dfa.delta.size // 2, _MOST_STEPS))):
            raise
        return product


def _refine(
    dfa: Transducer, patterns: Patterns, separate: Separate, window: int, budget: StepBudget, prune: bool
) -> Product | None:
    """Add to `patterns` until they confuse no words. With `prune`, drop chains that others make needless."""
    pairs, sample, merging = [], Sample(), _merging(dfa, window)
    while True:
        advance(f"trying {len(patterns.chains)} patterns, {max(budget.steps, 0):,} steps left")
        product = Product(dfa, patterns)
        confused = product.confusions(_PAIRS_A_ROUND, budget)
        if not confused:
            return product
        for pair in confused:
            left, right = _with_common_ending(dfa, pair, merging)
            differing = next((n for n in range(1, window + 1) if left[-n:] != right[-n:]), None)
            if differing:
                patterns.endings |= {left[-differing:], right[-differing:]}
            else:
                pairs.append((left, right))
        sample.extend(pairs[len(sample.guards) :])
        covered = 0
        budget.spend(sum(len(left) for left, _ in pairs) + len(patterns.chains) ** 2 // 4)
        for chain in patterns.chains:
            covered |= sample.separated(chain)
        for pair, guard in zip(pairs, sample.guards, strict=True):
            if not covered & guard:
                candidates = separate(pair)
                if not candidates:
                    return None
                budget.spend(len(candidates))
                for chain in _best_addition(candidates, patterns.chains, sample, covered):
                    patterns.chains.append(chain)
                    covered |= sample.separated(chain)
        if prune:
            patterns.chains = _without_spare_chains(patterns.chains, sample)


def _merging(dfa: Transducer, window: int) -> list[list[int]]:
    """Return, for j up to `window`, the classes of the states that every word of j letters merges."""
    classes = [np.arange(dfa.states, dtype=np.int32)]
    for _ in range(window):
        classes.append(classes_before(dfa, classes[-1]))
    return [each.tolist() for each in classes]


def _with_common_ending(
    dfa: Transducer, pair: tuple[Word, Word], merging: list[list[int]]
) -> tuple[Word, Word]:
    """Append a window's length of the same letters to both words, if some keep their states apart.

    No ending then separates the words, so a chain has to.
    """
    if len(merging) == 1:
        return pair
    p, q = (dfa.walk([token - FIRST_LETTER for token in word[1:]]) for word in pair)
    if merging[-1][p] == merging[-1][q]:
        return pair
    ending = []
    for classes in reversed(merging[:-1]):
        moves = enumerate(zip(dfa.rows[p], dfa.rows[q], strict=True), FIRST_LETTER)
        token, (p, q) = next((token, (x, y)) for token, (x, y) in moves if classes[x] != classes[y])
        ending.append(token)
    return (*pair[0], *ending), (*pair[1], *ending)


def _best_addition(candidates: list[Chain], chains: list[Chain], sample: Sample, covered: int) -> list[Chain]:
    """Return the candidate, with its new prefixes, that separates the most pairs for each new latch."""
    known = set(chains)

    def missing(chain: Chain) -> list[Chain]:
        return [chain[:end] for end in range(1, len(chain) + 1) if chain[:end] not in known]

    def worth(new: list[Chain]) -> tuple[float, int]:
        separated = sample.separated(new[-1])
        return (separated & ~covered).bit_count() / len(new), separated.bit_count()

    return max(map(missing, candidates), key=worth)


def _without_spare_chains(chains: list[Chain], sample: Sample) -> list[Chain]:
    """Drop each chain that no other extends and whose pairs the others separate too."""
    kept = {chain: sample.separated(chain) for chain in chains}
    order = sorted(chains, key=lambda chain: (-len(chain), kept[chain].bit_count()))
    by_later = [*accumulate((kept[chain] for chain in reversed(order)), or_, initial=0)][-2::-1]
    by_earlier, extended = 0, set()
    for chain, later in zip(order, by_later, strict=True):
        if by_earlier | later == sample.all_pairs and chain not in extended:
            del kept[chain]
        else:
            by_earlier |= kept[chain]
            extended.add(chain[:-1])
    return list(kept)
