"""The classes that an identity of the syntactic semigroup defines.

L-triviality, DA and local testability are decided on the pairs of states that one word fixes, however large
the semigroup is. Dot-depth one and local threshold testability need the semigroup's elements.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, permutations, repeat

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.algebra.elements import as_bytes, list_elements, then
from synth.algebra.pairs import pair_loops
from synth.algebra.semigroup import Semigroup
from synth.base.graphs import reach_masks, reachable, weak_components
from synth.language.budget import Budget

_SHORT_WORDS, _FIXED_STATES = 40, 6
_CELLS_A_STEP, _STEPS_A_PRODUCT, _BYTES_A_PRODUCT = 32, 16, 512


class TwinStates:
    """Pairs of states that one nonempty word fixes, each with letters that such words use.

    A test that fails on any such pairs refutes its class. To confirm the class, it must pass on the pairs
    that `all_of` returns.
    """

    def __init__(self, loops: Loops, found: Iterable[tuple[Sequence[int], tuple[int, ...]]]) -> None:
        self._dfa, self._component = loops.dfa, loops.strong_component
        self._by_letters: dict[tuple[int, ...], list[tuple[int, int]]] = {}
        for (p, q), letters in found:
            self._by_letters.setdefault(letters, []).append((p, q))
        self._pairs = [pair for pairs in self._by_letters.values() for pair in pairs]

    @classmethod
    def of_short_words(cls, loops: Loops) -> TwinStates:
        """Return a few pairs that the shortest words fix, which settle most large automata at once."""
        short = loops.short_elements
        found: list[tuple[Sequence[int], tuple[int, ...]]] = []
        for element, image in enumerate(short.maps[:_SHORT_WORDS]):
            fixed = np.flatnonzero(image == np.arange(len(image)))[:_FIXED_STATES].tolist()
            if len(fixed) > 1:
                found += zip(permutations(fixed, 2), repeat(tuple(sorted(set(short.word(element))))))
        return cls(loops, found)

    @classmethod
    def all_of(cls, loops: Loops, budget: Budget) -> TwinStates:
        """Return one pair of each strong component of the graph of pairs. The rest pass or fail with it."""
        component, delta = np.array(loops.strong_component), loops.dfa.delta
        found = pair_loops(np.where(component[delta] == component[:, None], delta, -1), budget)
        _, first = np.unique(found.component, return_index=True)
        return cls(loops, zip(found.pairs[first].tolist(), found.letters, strict=True))

    def all_hold(self, sink: int) -> bool:
        """Return whether this sink is one of the two states of every pair."""
        return all(sink in pair for pair in self._pairs)

    def is_l_trivial(self, budget: Budget) -> bool:
        """Return whether ae = e for each idempotent e and each letter a of its words.

        That fails exactly if the letters of a word that fixes two states also link them, in either direction.
        """
        for graph, pairs in self._graphs(budget):
            linked = weak_components(graph)
            if any(linked[p] == linked[q] for p, q in pairs):
                return False
        return True

    def is_unambiguous(self, budget: Budget) -> bool:
        """Return whether eae = e for each idempotent e and each letter a of its words, which defines DA.

        That fails exactly if the letters of a word that fixes two states also lead from one to the other.
        """
        for graph, pairs in self._graphs(budget):
            reach = reach_masks(graph)
            if any(reach[p] >> q & 1 for p, q in pairs):
                return False
        return True

    def is_locally_testable(self, budget: Budget) -> bool:
        """Return whether a locally R-trivial language has only idempotent, commutative local monoids eSe.

        This is Trahtman's test: if one word fixes p and q, and p reaches q, then any word leaves both able to
        reach q, or neither.
        """
        rows, component, reach = self._dfa.rows, self._component, reach_masks(self._dfa.rows)
        pairs = [(p, q) for p, q in self._pairs if reach[p] >> q & 1]
        seen = set(pairs)
        for p, q in pairs:
            budget.spend(5 + 3 * len(rows[p]))
            for pair in zip(rows[p], rows[q], strict=True):
                if (returns := component[pair[1]] == component[q]) != reach[pair[0]] >> q & 1:
                    return False
                if returns and pair not in seen:
                    seen.add(pair)
                    pairs.append(pair)
        return True

    def _graphs(self, budget: Budget) -> Iterator[tuple[list[list[int]], list[tuple[int, int]]]]:
        """Yield the DFA's table on each set of letters, with the pairs that have those letters."""
        for letters, pairs in self._by_letters.items():
            budget.spend(self._dfa.states * (10 + 3 * len(letters)))
            yield self._dfa.delta[:, letters].tolist(), pairs


class LocalStructure:
    """The sets eSf of a language that is locally R-trivial and locally L-trivial, for idempotents e and f.

    An identity between elements of such sets need only be tested for one idempotent of each highest D-class,
    since the others' sets embed in theirs. An element of eSf is kept as a map from the states that e fixes to
    those that f fixes, each numbered from 0.
    """

    def __init__(self, loops: Loops, budget: Budget) -> None:
        self._budget, dfa = budget, loops.dfa
        each = _BYTES_A_PRODUCT * len(dfa.alphabet) + 2 * dfa.states
        elements = list_elements(dfa, budget.limits.semigroup_bytes // each)
        budget.limits.require("semigroup_bytes", len(elements) * each, budget.where)
        budget.spend(len(elements) * len(dfa.alphabet) * (_STEPS_A_PRODUCT + dfa.states // _CELLS_A_STEP))
        semigroup = Semigroup(dfa, elements, budget.limits, loops)
        maps, below, tops = semigroup.maps, set[int](), []
        graph = [after + before for after, before in zip(*semigroup.cayley_graphs(), strict=True)]
        for e in sorted(
            semigroup.idempotents, key=lambda e: -np.count_nonzero(maps[e] == np.arange(dfa.states))
        ):
            if e not in below:
                tops.append(maps[e])
                below |= reachable(graph, [e], below)
        fixed = [np.unique(e) for e in tops]
        self._components = [np.array(loops.strong_component)[states] for states in fixed]
        self._sets: dict[tuple[int, int], NDArray] = {}
        for e, states in enumerate(fixed):
            from_e = self._distinct(np.vstack([states, maps[:, states]]))
            for f, idempotent in enumerate(tops):
                self._sets[e, f] = self._distinct(np.searchsorted(fixed[f], idempotent)[from_e])
        self._objects = range(len(tops))
        self._generators = {(e, f): self._generating(e, f) for e, f in permutations(self._objects, 2)}

    def has_dot_depth_one(self) -> bool:
        """Return whether (xy)ᵚ xt (zt)ᵚ = (xy)ᵚ (zt)ᵚ for all x, z in eSf and y, t in fSe (Knast's identity).

        On states, p (zt)ᵚ = q t (zt)ᵚ whenever e fixes p, f fixes q, and the two reach each other.
        """
        for e, f in self._generators:
            _, p, q = np.intersect1d(self._components[e], self._components[f], return_indices=True)
            for t in self._generators[f, e]:
                power = self._counted(t[self._generators[e, f]])
                while not np.array_equal(square := self._counted(then(power, power)), power):
                    power = square
                if not np.array_equal(power[:, p], power[:, t[q]]):
                    return False
        return True

    def is_threshold_testable(self) -> bool:
        """Return whether xyz = zyx for all x, z in eSf and y in fSe. Dot-depth one must hold."""
        for e in self._objects:
            monoid = self._sets[e, e]
            if not all(np.array_equal(x[monoid], monoid[:, x]) for x in self._irreducible(monoid)):
                return False
        for (e, f), forth in self._generators.items():
            back = self._generators[f, e]
            if not all(
                np.array_equal(self._counted(z[back[:, x]]), x[back[:, z]]) for x, z in combinations(forth, 2)
            ):
                return False
        return True

    def _generating(self, e: int, f: int) -> NDArray:
        """Return elements of eSf whose products with eSe and fSf give the rest. Only those need a test."""
        found, covered = [], set[bytes]()
        for x, key in zip(self._sets[e, f], as_bytes(self._sets[e, f]), strict=True):
            if key not in covered:
                found.append(x)
                for products in (x[self._sets[e, e]], self._sets[f, f][:, x]):
                    covered.update(as_bytes(self._counted(products)))
        return np.array(found)

    def _irreducible(self, monoid: NDArray) -> Iterator[NDArray]:
        """Yield generators of a J-trivial local monoid: there, xy is x, is y, or lies strictly below both."""
        covered, keys = set[bytes](), as_bytes(monoid)
        for x, key in zip(monoid, keys, strict=True):
            if key not in covered:
                yield x
                products = as_bytes(self._counted(monoid[:, x]))
                covered.update(xy for xy, y in zip(products, keys, strict=True) if xy != y)

    def _distinct(self, maps: NDArray) -> NDArray:
        rows = dict.fromkeys(as_bytes(self._counted(maps).astype(np.int32)))
        return np.frombuffer(b"".join(rows), np.int32).reshape(len(rows), -1)

    def _counted(self, maps: NDArray) -> NDArray:
        self._budget.spend(40 + len(maps) // 2 + maps.size // _CELLS_A_STEP)
        return maps
