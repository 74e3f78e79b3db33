"""Find patterns that complete a partition, by counterexample-guided refinement.

Each round finds pairs of words that the patterns confuse, and adds patterns that separate them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import reduce
from itertools import accumulate
from operator import or_

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.graphs import longest_paths
from synth.base.kinds import Prime, Profile
from synth.base.progress import advance
from synth.cascade.form import layers_for
from synth.cascade.passes.budget import OutOfStepsError, StepBudget
from synth.cascade.passes.knowledge import OUT, Graph, Knowledge
from synth.cascade.passes.patterns.factors import telling_factors
from synth.cascade.passes.patterns.features import with_product
from synth.cascade.passes.patterns.product import WILD, Chain, Patterns, Product, Word, find_sink
from synth.cascade.passes.patterns.separators import Sample, shortest_separators
from synth.cascade.passes.patterns.subsequences import Reasons
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.minimisation import row_classes

Separate = Callable[[tuple[Word, Word]], list[Chain]]

USUAL_STEPS, MOST_STEPS = 300_000, 10_000_000
_STEPS_A_TRANSITION = 200
# Subsequences that the machine requires or forbids are seldom wasted, so their search may go on longer.
_SUBSEQUENCE_STEPS_A_TRANSITION = 1_000
# A factor tests single letters, so it is of no use where each move of a state is made by many.
_MANY_LETTERS, _MOST_LETTERS_A_STATE = 256, 16
_PAIRS_A_ROUND = 12
_LONGEST_CHAIN = 64
_SPARE_WINDOW = 4


def with_patterns(
    below: Knowledge,
    loops: Loops,
    profile: Profile,
    most_layers: float,
    most_steps: int,
    shortest_window: int = 0,
) -> Iterator[Knowledge]:
    """Complete a partition of a locally R-trivial machine by ever shallower patterns, if any are found.

    Patterns read the letters alone, so they lie beside the levels below, and take at most `most_layers`.

    The window starts at the least that any cascade needs. A longer one lets a factor wait for some more
    letters before it counts, which is how a chain keeps its factors from overlapping. If the steps run
    out on an R-trivial machine with nothing found, the subsequences that it requires or forbids are tried.
    """
    dfa, least, found, sink = loops.dfa, max(loops.windows), False, find_sink(loops.machine)
    if len(dfa.alphabet) > max(_MANY_LETTERS, _MOST_LETTERS_A_STATE * dfa.states):
        return
    steps = min(most_steps, max(USUAL_STEPS, _STEPS_A_TRANSITION * dfa.delta.size))
    first_pass = StepBudget(steps)
    windows = (
        [0]
        if Prime.U1 not in profile.head_for
        else range(max(least, shortest_window), 2 * least + _SPARE_WINDOW)
    )
    # Any factor may serve in the second pass. Most then separate words by chance, so it gets few steps.
    for budget, any_factor in ((first_pass, False), (StepBudget(min(steps, USUAL_STEPS) // 20), True)):
        with suppress(OutOfStepsError):
            for window in windows:
                longest = int(min(_LONGEST_CHAIN, most_layers - layers_for([Prime.U1] * window, profile)))
                if longest < 1:
                    break
                advance(f"searching for patterns with factors of up to {window + 1} letters")
                factors = telling_factors(loops, window + 1, budget)
                if window > least and not any_factor:
                    factors += [f + (WILD,) * wait for f in factors for wait in range(1, window + 2 - len(f))]
                separate = _separator(factors, window, longest, any_factor, budget)
                if product := _search(below, sink, separate, window, budget):
                    found, most_layers = True, _layers(product, profile) - 1
                    yield with_product(below, product, dfa.alphabet)
    is_r_trivial, ran_out = least == 0, first_pass.steps < 0
    if is_r_trivial and ran_out and not found and steps >= USUAL_STEPS and not shortest_window:
        ranks = max(longest_paths(dfa.rows, loops.strong_component))  # a longer chain loses to the tower
        if product := _by_subsequences(below, loops, min(_LONGEST_CHAIN, most_layers, ranks - 1)):
            yield with_product(below, product, dfa.alphabet)


def _layers(product: Product, profile: Profile) -> int:
    delays, latches = (max(map(len, each), default=0) for each in (product.windows, product.chains))
    return layers_for([Prime.U1] * delays + [Prime.U2] * latches, profile)


def _by_subsequences(below: Knowledge, loops: Loops, longest: float) -> Product | None:
    """Search among the subsequences that an R-trivial machine requires or forbids."""
    budget = StepBudget(min(_SUBSEQUENCE_STEPS_A_TRANSITION * loops.dfa.delta.size, MOST_STEPS))
    reasons = Reasons(loops.dfa, budget)

    def separate(pair: tuple[Word, Word]) -> list[Chain]:
        return [chain for chain in reasons(pair) if len(chain) <= longest]

    with suppress(OutOfStepsError):
        return _search(below, find_sink(loops.machine), separate, 0, budget, prune=False)
    return None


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
    below: Knowledge,
    sink: int | None,
    separate: Separate,
    window: int,
    budget: StepBudget,
    prune: bool = True,
) -> Product | None:
    """Return the explored product of patterns that complete a partition, or None if `separate` finds none.

    Endings have up to `window` tokens. If the budget runs out, the patterns found so far still get a check,
    since a large product takes most of its steps to confirm; if they fail, this raises `OutOfStepsError`.
    """
    patterns = Patterns()
    try:
        return _refine(below, sink, patterns, separate, window, budget, prune)
    except OutOfStepsError:
        product, moves = Product(below, sink, patterns), below.graph.delta.size
        if product.confusions(1, StepBudget(min(_STEPS_A_TRANSITION * moves // 2, MOST_STEPS))):
            raise
        return product


def _refine(
    below: Knowledge,
    sink: int | None,
    patterns: Patterns,
    separate: Separate,
    window: int,
    budget: StepBudget,
    prune: bool,
) -> Product | None:
    """Add to `patterns` until they confuse no words. With `prune`, drop chains that others make needless."""
    pairs, sample, merging = [], Sample(), _merging(below.graph, window)
    while True:
        advance(f"trying {len(patterns.chains)} patterns, {max(budget.steps, 0):,} steps left")
        product = Product(below, sink, patterns)
        confused = product.confusions(_PAIRS_A_ROUND, budget)
        if not confused:
            return product
        for pair in confused:
            left, right = _with_common_ending(below.graph.rows, pair, merging)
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


def _merging(graph: Graph, window: int) -> list[list[int]]:
    """Return, for j up to `window`, the classes of the nodes that every word of j letters merges."""
    classes = [np.arange(len(graph), dtype=np.int32)]
    for _ in range(window):
        classes.append(row_classes(np.append(classes[-1], OUT)[graph.delta]))
    return [each.tolist() for each in classes]


def _with_common_ending(
    rows: list[list[int]], pair: tuple[Word, Word], merging: list[list[int]]
) -> tuple[Word, Word]:
    """Append a window's length of the same letters to both words, if some keep their nodes apart.

    No ending then separates the words, so a chain has to.
    """
    if len(merging) == 1:
        return pair
    p, q = (reduce(lambda node, token: rows[node][token - FIRST_LETTER], word[1:], 0) for word in pair)
    ending = []
    for classes in reversed(merging[:-1]):
        for token, (x, y) in enumerate(zip(rows[p], rows[q], strict=True), FIRST_LETTER):
            if classes[x] != classes[y] and OUT not in (x, y):
                ending.append(token)
                p, q = x, y
                break
        else:
            return pair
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
