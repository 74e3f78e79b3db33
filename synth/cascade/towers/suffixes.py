"""The suffixes of a word that decide its state in a region, as in Aho and Corasick's string matching.

Fix a *base* place, and imagine a run that starts from it at every position of the word. `bos` sends any run
to the start state, so the oldest run is the real one. The run that has read the last j tokens matters only
while it differs from the next younger one, which has read j − 1 of them: the two places are the *suffix* of
length j. The real state is that of the longest such suffix, or the base if there is none. A suffix of length
j + 1 follows from the letter and the suffix of length j before it, so each length is one level of U1.

A run may also enter the region at the base, in the middle of a word, as it enters the second of two lists.
Then j letters later only the suffixes up to length j count, and the region has to *settle*.

The tables have a row for each suffix, about as many as a trie of the words that matter has nodes. The other
towers have a row for each class of states on each floor.
"""

from __future__ import annotations

from collections import Counter
from itertools import chain
from typing import NamedTuple

from synth.algebra.decisions import Loops
from synth.base.graphs import is_acyclic, longest_paths, members, strong_components
from synth.cascade.towers.region import Region, cyclic_groups, regions
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.exploration import Numbering

# With more suffixes than this for each place, classes of states make the smaller cascade.
_MOST_SUFFIXES_A_PLACE = 16
# Each region multiplies the events. Many that are not closed mostly come from a few factors in any order,
# which the search for patterns finds in fewer layers.
_MOST_OPEN_REGIONS = 3

Steps = dict[int, int]  # the suffix that each token leads to, if it leads to one
Present = tuple[tuple[int, int], ...]  # suffixes with their lengths, the shortest first


class SuffixGraph(NamedTuple):
    """An acyclic graph of suffixes, which are numbered. One suffix may occur at several lengths.

    If that would take too many copies, the graph `is_compact`: past length 1, each suffix is listed only at
    the greatest length that it can have, and its level holds it whatever its true length is.
    """

    region: Region
    base: int
    pairs: list[tuple[int, int]]  # the places of the older and of the younger run
    first: Steps  # from the empty suffix
    steps: list[Steps]
    by_length: list[list[int]]  # from length 1
    settles: bool = False
    is_compact: bool = False

    @property
    def size(self) -> int:
        return sum(map(len, self.by_length))

    def after(self, present: Present, token: int) -> Present:
        """Return the suffixes that are present after a token, given those before it."""
        longer = ((length + 1, self.steps[suffix].get(token)) for length, suffix in present)
        return tuple((n, suffix) for n, suffix in [(1, self.first.get(token)), *longer] if suffix is not None)

    def place(self, present: Present, longest: float) -> int:
        """Return where the region is, going by the suffixes of up to this length."""
        return next((self.pairs[suffix][0] for n, suffix in reversed(present) if n <= longest), self.base)


def find_suffixes(loops: Loops, *, with_leads: bool = True) -> list[SuffixGraph] | None:
    """Return the suffixes of regions that hold all of a machine's cycles but self-loops, if any are found.

    `with_leads`, a region takes in as many states before its cycles as it can, and otherwise as few.
    """
    is_finite = loops.definiteness_degree is not None and bool(loops.dfa.sinks)
    for groups in cyclic_groups(loops):
        taken, found = set().union(*groups), []
        for group in groups:
            tried = (_for_best_base(region, is_finite) for region in regions(loops, group, taken, with_leads))
            if not (suffixes := next(filter(None, tried), None)):
                break
            found.append(suffixes)
            if sum(not each.region.is_closed for each in found) > _MOST_OPEN_REGIONS:
                break
            taken.update(suffixes.region.states)
        else:
            return found
    return None


def _for_best_base(region: Region, is_finite: bool) -> SuffixGraph | None:
    """Return the suffixes for some base, or None if no likely base has few enough of them.

    From the base `lost`, runs begin only at resets, so one suffix at most is present at a time. That suits
    fields of bounded length between delimiters. Otherwise the base must be a place that has seen nothing of
    interest, such as the root of a list of keywords. Where there is none, as before a word boundary, it is
    `unknown`. A language that `is_finite`, or whose complement is, does better with the acyclic tower than
    with that base or a compact graph.
    """
    most = _MOST_SUFFIXES_A_PLACE * region.unknown
    if found := _suffixes(region, region.lost, most, not is_finite) if region.is_closed else None:
        return found
    entries = Counter(chain.from_iterable(region.rows[: region.unknown]))
    del entries[region.lost]
    for base in dict.fromkeys([*(place for place, _ in entries.most_common(1)), 0]):
        smaller = _suffixes(region, base, found.size - 1 if found else most, not (found or is_finite))
        if smaller:
            if region.keeps_pace_from(base):
                found = smaller
            elif region.entrances == {base} and not smaller.is_compact:
                found = smaller._replace(settles=True)
    if not found and region.is_closed and not is_finite:
        return _suffixes(region, region.unknown, most, True)
    return found


def _suffixes(region: Region, base: int, most: int, may_compact: bool) -> SuffixGraph | None:
    """Return the suffixes for a base, or None if there are over `most` or they do not decide the state."""
    rows, lost = region.rows, region.lost
    number: Numbering[tuple[int, int]] = Numbering()

    def steps_to(older: list[int], younger: list[int]) -> Steps:
        moves = enumerate(zip(older, younger, strict=True), FIRST_LETTER)
        return {token: number[p, q] for token, (p, q) in moves if q != p != lost}

    first = steps_to(rows[base], [base] * len(rows[base]))
    if region.holds_start and base != 0:
        first[BOS] = number[0, base]
    steps = []
    for older, younger in number.states:
        # A lost run is forgotten, which is sound only if all older ones are lost too, or all younger ones.
        if len(number) > most or younger == lost != base:
            return None
        steps.append(steps_to(rows[older], rows[younger]))
    graph = [list(each.values()) for each in steps]
    if not is_acyclic(graph):
        return None
    by_length, level, left = [], sorted(set(first.values())), most
    while level and (left := left - len(level)) >= 0:
        by_length.append(level)
        level = sorted({longer for suffix in level for longer in graph[suffix]})
    found = SuffixGraph(region, base, number.states, first, steps, by_length)
    if not level:
        return found
    return _compact(found, graph) if may_compact else None


def _compact(suffixes: SuffixGraph, graph: list[list[int]]) -> SuffixGraph | None:
    """List each suffix once past length 1, or return None if that cannot be done without more levels.

    The suffixes that are present together must keep their order, in which the younger run of each is the
    older run of the next. So each also lies below those whose younger place is its older one.
    """
    later = sorted(set(chain.from_iterable(graph)))
    by_younger: list[list[int]] = [[] for _ in suffixes.region.rows]
    for suffix in later:
        by_younger[suffixes.pairs[suffix][1]].append(suffix)
    ordered = [[*graph[suffix], *by_younger[older]] for suffix, (older, _) in enumerate(suffixes.pairs)]
    if not suffixes.by_length or not is_acyclic(ordered):
        return None
    rank, unordered = (longest_paths(each, strong_components(each)) for each in (ordered, graph))
    if max(rank) > max(unordered):
        return None
    levels = [[later[place] for place in group] for group in members([rank[suffix] for suffix in later])]
    return suffixes._replace(by_length=[suffixes.by_length[0], *filter(None, levels)], is_compact=True)
