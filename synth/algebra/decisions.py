"""The four classes of Definitions 18 to 21, decided on the minimal DFA.

Each class fails exactly when the DFA has a certain kind of loop. The searches return that loop, and
`witnesses` turns it into words. They try the shortest words first, which finds most loops at once.
"""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import inf, lcm

import numpy as np
from numpy.typing import NDArray

from synth.algebra.clock import ClockedMachine
from synth.algebra.elements import Elements, list_in_python, then
from synth.algebra.images import Holonomy, orbit
from synth.algebra.orders import pairs_rule_out_cycles, without_chains
from synth.algebra.pairs import merge_states, pair_cycle, synchronising_length
from synth.base.errors import LimitError
from synth.base.graphs import members, renumber, strong_components
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.budget import Budget
from synth.language.transducer import Transducer

_SHORT_ELEMENTS = 400
_FEW_IMAGE_SETS = 256  # most groups show among these, before all image sets are listed
_PYTHON_PAIR_STEPS = 2**20
_IMAGE_STEPS_A_CELL = 200  # steps on image sets for each transition, before all pairs are searched instead
# An incomplete list of elements can show a cycle but never rule one out, so only its start is searched.
_INCOMPLETE_CELLS = 2**24


@dataclass(frozen=True)
class Twins:
    """Two distinct states and a nonempty word that fixes both."""

    p: int
    q: int
    word: tuple[int, ...]


@dataclass(frozen=True)
class Cycle:
    """A word that moves a state and, repeated `period` times, brings it back."""

    state: int
    word: tuple[int, ...]
    period: int


@dataclass(frozen=True)
class _Quotient:
    """A set of states modulo "every long enough word leads both to the same state".

    Twins, and the states of a cycle, stay apart for ever, so they lie in different classes. The searches for
    them can therefore run on this smaller automaton.
    """

    states: list[int]  # a representative of each class, by phase
    starts: int  # how many classes have phase 0; every loop passes through them
    table: NDArray[np.int32]  # classes × letters; -1 where a letter leads out of the set
    merging_length: int  # the least length of words that merge the states of each class


class Loops:
    """The loops of a machine that keep it out of a class. Each is searched for when first asked.

    With a `period`, the position modulo that period is given, so only states of one phase need telling
    apart, and every word that a loop repeats has a length that the period divides. All states here are
    those of `dfa`, the product of the `machine` with that position: state s is the machine's `origin[s]`,
    reached after a number of letters that is `phase[s]` modulo the period. With period 1, `dfa` is `machine`.

    >>> from synth.language import read_pattern
    >>> loops = Loops(read_pattern("(ab)*").dfa, period=2)
    >>> loops.origin, loops.phase, loops.revisited_state
    ([0, 1, 2, 2], [0, 1, 1, 0], None)
    """

    def __init__(self, machine: Transducer, period: int = 1, limits: Limits = DEFAULT_LIMITS) -> None:
        self.machine, self.period = machine, period
        self.dfa, self.origin, self.phase = machine, list(range(machine.states)), [0] * machine.states
        if period > 1:
            self.dfa = product = ClockedMachine(machine, period, limits)
            self.origin, self.phase = product.origin, product.phase
        self._windows: dict[int, int | None] = {}
        self._holonomies: dict[tuple[bytes, int, int], Holonomy] = {}
        self._kept_sets = 0
        self._plain = Loops(machine) if period > 1 else None

    @property
    def plain(self) -> Loops:
        """The machine's loops without a period."""
        return self._plain or self

    @property
    def definiteness_degree(self) -> int | None:
        """The least k such that the last k letters and the phase decide the state, if any (Definition 18)."""
        return self._whole.merging_length if len(self._whole.states) <= self.period else None

    @cached_property
    def twins(self) -> Twins | None:
        """Two states that one nonempty word fixes. There are none exactly if the language is definite."""
        if self.definiteness_degree is not None:
            return None
        return self._short_twins([0] * self.dfa.states) or self._twins_in([self._whole])

    @cached_property
    def revisited_state(self) -> int | None:
        """The first state from which a run can go to another of its phase, and return.

        There is none exactly if the language is R-trivial.
        """
        places = list(zip(self.strong_component, self.phase, strict=True))
        sharing = Counter(places)
        return next((state for state, place in enumerate(places) if sharing[place] > 1), None)

    @cached_property
    def connected_twins(self) -> Twins | None:
        """Twins in one strong component. There are none exactly if the language is locally R-trivial."""
        if not self._strong_quotients:
            return None
        if twins := self._short_twins(self.strong_component):
            return twins
        return self._twins_in([x for x in self._strong_quotients if not self._is_known_to_synchronise(x)])

    @cached_property
    def windows(self) -> list[int]:
        """For each strong component, how many letters, with the phase, decide the state of a run inside it.

        The language must be locally R-trivial.
        """
        windows = []
        for number in range(len(self.strong_members)):
            if (window := self._window(number, inf)) is None:
                raise ValueError("the language is not locally R-trivial")
            windows.append(window)
        return windows

    def cycle(self, limits: Limits = DEFAULT_LIMITS, elements: Elements | None = None) -> Cycle | None:
        """Return a cycle. There is none exactly if the language is star-free.

        If the image sets pass their limit, the semigroup's `elements` are searched. If that does not settle
        it either, this raises `LimitError`.
        """
        if self.connected_twins is not None and self._short_cycle:
            return self._short_cycle
        try:
            holonomies = self.holonomies(limits, "deciding whether this language is star-free")
            word = next(filter(None, map(Holonomy.permuting_word, holonomies)), None)
        except LimitError:
            if elements is not None and ((found := self._first_cycle(elements)) or elements.complete):
                return found
            raise
        return None if word is None else self._cycle_of(word)

    def least_period(self, limits: Limits = DEFAULT_LIMITS) -> int | None:
        """Return the least N such that no word whose length N divides has a cycle, or None if no N does.

        These must be the loops for period 1. Raises `LimitError` past the limit on image sets.
        """
        least = 1
        for period in map(Holonomy.least_period, self.holonomies(limits, "finding the least period")):
            if period is None:
                return None
            least = lcm(least, period)
        return least

    def holonomies(self, limits: Limits, purpose: str) -> Iterator[Holonomy]:
        """Yield holonomy groups that between them show every way in which words permute states.

        A cycle stays in one strong component, so each is taken alone, the smallest first. One with many image
        sets is first made smaller by `without_chains`. If one still passes the limit, the others are yielded,
        and then a `LimitError` that names the `purpose` is raised.
        """
        if self.connected_twins is None or (self.short_elements.complete and not self._short_cycle):
            return
        most, most_found = limits.image_sets, 0
        for quotient in sorted(self._strong_quotients, key=lambda quotient: len(quotient.states)):
            table, starts = quotient.table, quotient.starts
            yield (found := self._holonomy(table, starts, min(_FEW_IMAGE_SETS, most), limits))
            if not found.complete:
                table, starts = without_chains(table, starts, self.period)
                yield (found := self._holonomy(table, starts, most, limits))
            if found.complete:
                continue
            with contextlib.suppress(LimitError):
                if not self._short_cycle and pairs_rule_out_cycles(
                    table, starts, Budget(limits, "the pairs")
                ):
                    continue
            most_found = max(most_found, found.set_count)
            # The images of two states are far fewer, and in an automaton without structure they show a swap.
            yield self._holonomy(table, min(starts, 2), most, limits)
        limits.require("image_sets", most_found, purpose)

    def _holonomy(self, table: NDArray[np.int32], starts: int, most: int, limits: Limits) -> Holonomy:
        """Return the holonomy of about `most` images of a table's first `starts` states.

        Star-freeness, the period and the groups all ask for it, so it is kept while the limit leaves room.
        """
        key = (table.tobytes(), starts, most)
        if (found := self._holonomies.get(key)) is None:
            found = Holonomy(table, orbit(table, most, starts))
            if self._kept_sets <= limits.image_sets:
                self._holonomies[key] = found
                self._kept_sets += found.set_count
        return found

    @cached_property
    def strong_component(self) -> list[int]:
        """The number of each state's strong component. No letter leads to a lower number."""
        return strong_components(self.dfa.rows)

    @cached_property
    def strong_members(self) -> list[list[int]]:
        """The states of each strong component."""
        return members(self.strong_component)

    @cached_property
    def _whole(self) -> _Quotient:
        return self._quotient(list(range(self.dfa.states)))

    @cached_property
    def _strong_quotients(self) -> list[_Quotient]:
        """The quotients of the strong components that may have a loop: those with two classes in a phase."""
        quotients = [self._quotient(group) for group in self.strong_members if len(group) > self.period]
        return [quotient for quotient in quotients if len(quotient.states) > self.period]

    def rows_within(self, states: list[int]) -> list[list[int]]:
        """Return the table of these states alone, numbered from 0, with -1 where a letter leads outside."""
        place = {state: at for at, state in enumerate(states)}
        return [[place.get(target, -1) for target in self.dfa.rows[state]] for state in states]

    def _quotient(self, states: list[int]) -> _Quotient:
        states = sorted(states, key=self.phase.__getitem__)
        rows = self.rows_within(states)
        class_of, rounds = merge_states(rows)
        kept = [group[0] for group in members(class_of)]
        table = [[class_of[target] if target >= 0 else -1 for target in rows[at]] for at in kept]
        starts = sum(self.phase[states[at]] == 0 for at in kept)
        return _Quotient([states[at] for at in kept], starts, np.array(table, dtype=np.int32), rounds)

    def _window(self, number: int, most_steps: float) -> int | None:
        """Return one entry of `windows`; None if no number of letters will do, or past `most_steps`."""
        states = self.strong_members[number]
        if len(states) > self.period and self._windows.get(number) is None:
            phases = members([self.phase[state] for state in states])
            self._windows[number] = synchronising_length(self.rows_within(states), most_steps, phases)
        return self._windows.get(number, 0)

    def _is_known_to_synchronise(self, quotient: _Quotient) -> bool:
        """Return whether a large strong component is quickly seen to have a window, and so no twins.

        A list of keywords has few images, but far too many pairs of states to search.
        """
        if _pair_steps(quotient) <= _PYTHON_PAIR_STEPS:
            return False
        number = self.strong_component[quotient.states[0]]
        return self._window(number, _IMAGE_STEPS_A_CELL * quotient.table.size) is not None

    @cached_property
    def short_elements(self) -> Elements:
        """The maps of the shortest words, which are tried before any search."""
        return list_in_python(self.dfa, _SHORT_ELEMENTS, products=10 * _SHORT_ELEMENTS)

    @cached_property
    def _short_cycle(self) -> Cycle | None:
        return self._first_cycle(self.short_elements)

    def _short_twins(self, part: list[int]) -> Twins | None:
        """Return twins with the same number in `part` that a short word, or a power of one, fixes."""
        elements, states = np.nonzero(self.short_elements.maps == np.arange(self.dfa.states))
        keys = elements * self.dfa.states + np.array(renumber(zip(part, self.phase, strict=True)))[states]
        distinct, counts = np.unique(keys, return_counts=True)
        if (counts > 1).any():
            chosen = keys == distinct[np.argmax(counts > 1)]
            p, *others = states[chosen].tolist()
            classes = self.dfa.output_classes
            # States with different verdicts need no word to tell them apart.
            q = min(others, key=lambda state: bool(classes[state] == classes[p]))
            return Twins(p, q, self.short_elements.word(int(elements[chosen][0])))
        if cycle := self._short_cycle:
            return Twins(cycle.state, self.dfa.walk(cycle.word, cycle.state), cycle.word * cycle.period)
        return None

    def _twins_in(self, quotients: list[_Quotient]) -> Twins | None:
        """Return twins within one of these quotients, by searching its pairs of states for a cycle."""
        steps = sum(map(_pair_steps, quotients))
        for quotient in quotients:
            # If no letter leaves the set, the search meets a cycle without backtracking, and needs no kernel.
            compiled = steps > _PYTHON_PAIR_STEPS and quotient.table.min() < 0
            if found := pair_cycle(quotient.table, quotient.starts, compiled):
                p, q, word = found
                return Twins(
                    self._settle(quotient.states[p], word), self._settle(quotient.states[q], word), word
                )
        return None

    def _settle(self, state: int, word: tuple[int, ...]) -> int:
        """Repeat a word that maps a state's class to itself, and return the one state there that it fixes."""
        while (following := self.dfa.walk(word, state)) != state:
            state = following
        return state

    def _first_cycle(self, elements: Elements) -> Cycle | None:
        for start, maps in elements.chunks():
            if not elements.complete and start * self.dfa.states > _INCOMPLETE_CELLS:
                break
            keeps_phase = np.take(self.phase, maps[:, 0]) == 0
            if (cycling := keeps_phase & (_moved_on_cycles(maps).max(axis=1) >= 0)).any():
                return self._cycle_of(elements.word(start + int(cycling.argmax())))
        return None

    def _cycle_of(self, word: tuple[int, ...]) -> Cycle:
        image = np.arange(self.dfa.states)
        for letter in word:
            image = self.dfa.delta[image, letter]
        moved = _moved_on_cycles(image[None])
        start = int(moved[moved >= 0].min())
        state, period = image[start], 1
        while state != start:
            state, period = image[state], period + 1
        return Cycle(start, word, period)


def _pair_steps(quotient: _Quotient) -> int:
    return quotient.starts * quotient.table.size // 2


def _moved_on_cycles(maps: NDArray) -> NDArray[np.int32]:
    """Return for each map and state a state of the cycle that it falls into, or -1 for a fixed point."""
    power = maps
    for _ in range(maps.shape[1].bit_length()):
        power, before = then(power, power), power
        if np.array_equal(power, before):
            break
    return np.where(then(power, maps) != power, power.astype(np.int32), np.int32(-1))
