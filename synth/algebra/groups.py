"""The simple groups that a Krohn–Rhodes decomposition needs (Theorem 46).

They are the composition factors of the groups by which words permute sets of states. A permutation is an
array, so `g[h]` applies h first.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import combinations, count
from math import factorial, isqrt, prod

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.algebra.elements import as_bytes, state_type
from synth.algebra.images import order_of
from synth.algebra.witnesses import Finding
from synth.base.errors import LimitError
from synth.base.graphs import members, strong_components
from synth.language.budget import Budget

_SHARED_ORDER = 20_160  # of A8 and of PSL(3,4)


def solvable(loops: Loops, budget: Budget) -> Finding:
    """Return whether the language is solvable, with the simple groups that its decomposition needs.

    Past a limit this raises `LimitError`, unless a group that is not solvable has been met by then. In that
    case the language is not solvable, and the list of groups is None.
    """
    found: dict[str, int] = {}
    is_solvable, seen = True, set()
    try:
        for holonomy in loops.holonomies(budget.limits, "finding the groups"):
            for root in holonomy.roots:
                generators = _on_moved_points(holonomy.generators(root), budget)
                if not generators or (key := (holonomy.complete, *map(bytes, generators))) in seen:
                    continue
                seen.add(key)
                for factor in _composition_factors(generators, budget):
                    is_solvable = is_solvable and factor is not None
                    # Until all image sets are known, this may be a subgroup, with other factors.
                    if factor is not None and holonomy.complete:
                        found[factor[0]] = factor[1]
    except LimitError:
        if is_solvable:
            raise
        sentence = "Not solvable: it needs a simple group that is not cyclic. Naming it is past a limit."
        return Finding(False, sentence, {"simple_groups": None})
    names = sorted(found, key=found.__getitem__)
    needs = f"the simple group{'s' * (len(names) > 1)} {', '.join(names)}" if names else "no group"
    sentence = (
        f"{'Solvable' if is_solvable else 'Not solvable'}: its Krohn–Rhodes decomposition needs {needs}."
    )
    return Finding(is_solvable, sentence, {"simple_groups": names})


class _PermutationGroup:
    """A group as a chain of stabilisers, kept up to date by the Schreier–Sims algorithm.

    `back[p]` is an element that takes p to the base `point`, and `stabiliser` holds those that fix it.
    """

    def __init__(self, budget: Budget, elements: Iterable[NDArray] = ()) -> None:
        self.budget, self.point = budget, 0
        self.generators: list[NDArray] = []
        self.back: dict[int, NDArray] = {}
        for element in elements:
            self.add(element)

    def levels(self) -> Iterator[_PermutationGroup]:
        """Yield this group and its stabilisers, down to the last that is not trivial."""
        level = self
        while level.back:
            yield level
            level = level.stabiliser

    @property
    def order(self) -> int:
        return prod(len(level.back) for level in self.levels())

    def __contains__(self, element: NDArray) -> bool:
        for level in self.levels():
            self.budget.spend(5 + len(element) // 100)
            if (back := level.back.get(int(element[level.point]))) is None:
                return False
            element = back[element]
        return bool((element == np.arange(len(element))).all())

    def add(self, element: NDArray) -> bool:
        """Enlarge the group to hold this element, and return whether it was new."""
        if element in self:
            return False
        if not self.back:
            self.point = int(np.argmax(element != np.arange(len(element))))
            self.back[self.point] = np.arange(len(element), dtype=element.dtype)
            self.stabiliser: _PermutationGroup = _PermutationGroup(self.budget)
        self.generators.append(element)
        waiting = [(point, element) for point in self.back]
        for point, generator in waiting:
            self.budget.spend(40 + len(element) // 20)
            forth = generator[_inverse(self.back[point])]
            if (reached := int(forth[self.point])) in self.back:
                self.stabiliser.add(self.back[reached][forth])
            else:
                self.back[reached] = _inverse(forth)
                waiting += [(reached, each) for each in self.generators]
        return True

    def normal_closure(self, elements: Iterable[NDArray]) -> _PermutationGroup:
        """Return the least normal subgroup that holds these elements."""
        closure, waiting = _PermutationGroup(self.budget), list(elements)
        for element in waiting:
            if closure.add(element):
                waiting += [g[element[_inverse(g)]] for g in self.generators]
        return closure

    def class_representatives(self) -> Iterator[NDArray]:
        """Yield an element of each conjugacy class. Lists the group by the images of its base points."""
        self.budget.spend(10 * self.order * len(self.generators))
        base = np.array([level.point for level in self.levels()])
        cosets = [np.array([_inverse(back) for back in level.back.values()]) for level in self.levels()]
        images = np.array([[base, *(_inverse(g)[base] for g in self.generators)]])
        for forth in reversed(cosets):
            images = forth[:, images].reshape(-1, *images.shape[1:])
        index = {x: number for number, x in enumerate(as_bytes(images[:, 0]))}
        conjugates = [
            map(index.__getitem__, as_bytes(g[images[:, i]])) for i, g in enumerate(self.generators, 1)
        ]
        for number, *_ in members(strong_components(list(zip(*conjugates, strict=True)))):
            element = cosets[0][0]
            for forth, choice in zip(cosets, np.unravel_index(number, [len(x) for x in cosets]), strict=True):
                element = element[forth[choice]]
            yield element


def _composition_factors(generators: list[NDArray], budget: Budget) -> Iterator[tuple[str, int] | None]:
    """Yield the name and order of each factor, and None as soon as one is known not to be cyclic."""
    budget.spend(len(generators) ** 2 * (5 + len(generators[0]) // 100))
    if all(np.array_equal(g[h], h[g]) for g, h in combinations(generators, 2)):
        yield from _cyclic_factors(prod(map(order_of, generators)))
        return
    group = _PermutationGroup(budget, generators)
    while group.order > 1:
        normal = group.normal_closure(_inverse(g[h])[h[g]] for g, h in combinations(group.generators, 2))
        if normal.order < group.order:
            yield from _cyclic_factors(group.order // normal.order)
        else:
            yield None
            points = len(_on_moved_points(group.generators, budget)[0])
            if 2 * group.order == factorial(points):
                yield f"A{points}", group.order
                return
            normal = _PermutationGroup(budget)
            for element in group.class_representatives():
                if element not in normal:
                    larger = group.normal_closure([*normal.generators, element])
                    normal = larger if larger.order < group.order else normal
            yield _simple_group(group.order // normal.order), group.order // normal.order
        group = normal


def _cyclic_factors(order: int) -> Iterator[tuple[str, int]]:
    for prime in count(2):
        if order == 1:
            return
        while order % prime == 0:
            order //= prime
            yield f"C{prime}", prime


def _simple_group(order: int) -> str:
    """Return the name of the simple group of this order, if it is alternating or PSL(2,p) for a prime p."""
    names = {
        p * (p * p - 1) // 2: f"PSL(2,{p})"
        for p in range(7, 200)
        if all(p % d for d in range(2, isqrt(p) + 1))
    }
    names |= {factorial(n) // 2: f"A{n}" for n in range(5, 12)}
    return names[order] if order in names and order != _SHARED_ORDER else f"one of order {order}"


def _on_moved_points(permutations: Iterable[NDArray], budget: Budget) -> list[NDArray]:
    """Return the different permutations, on just the points that some of them move."""
    distinct = {}
    for permutation in permutations:
        budget.spend(20 + len(permutation) // 4)
        distinct[permutation.tobytes()] = permutation
    if not distinct:
        return []
    table = np.array(list(distinct.values()))
    moved = (table != np.arange(table.shape[1])).any(axis=0)
    return list((np.cumsum(moved) - 1)[table[:, moved]].astype(state_type(int(moved.sum()))))


def _inverse(permutation: NDArray) -> NDArray:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse
