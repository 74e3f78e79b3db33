"""The four classes of Definitions 18 to 21, decided on the minimal DFA.

Each class fails exactly when the DFA has a certain kind of loop. The searches return that loop, and
`witnesses` turns it into words. They try the shortest words first, which finds most loops at once.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from math import inf

import numpy as np
from numpy.typing import NDArray

from synth.algebra.elements import Elements, list_in_python, then
from synth.algebra.images import Holonomy, orbit
from synth.algebra.pairs import merge_states, pair_cycle, synchronising_length
from synth.base.graphs import members, strong_components
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.transducer import Transducer

_SHORT_ELEMENTS = 400
_PYTHON_PAIR_STEPS = 2**20
_IMAGE_STEPS_A_CELL = 200  # steps on image sets for each transition, before all pairs are searched instead
# An incomplete list of elements can show a cycle but never rule one out, so only its start is searched.
_INCOMPLETE_CELLS = 2**24


def definiteness_degree(dfa: Transducer) -> int | None:
    """Return the least k such that a word's last k letters decide the state (Definition 18).

    None means that no k does. Takes O(letters² · states · log states).

    >>> from synth.language import read_pattern
    >>> definiteness_degree(read_pattern("[ab]*ab").dfa)
    2
    """
    return Loops(dfa).definiteness_degree


def is_r_trivial(dfa: Transducer) -> bool:
    """Return whether no run comes back to a state that it has left (Definition 19). Takes linear time.

    >>> from synth.language import read_pattern
    >>> is_r_trivial(read_pattern("a*b*").dfa), is_r_trivial(read_pattern("(ab)*").dfa)
    (True, False)
    """
    return Loops(dfa).revisited_state is None


def is_locally_r_trivial(dfa: Transducer) -> bool:
    """Return whether no nonempty word fixes two states that reach each other (Definition 20).

    Takes O(letters · states²) at worst, counting only the states of one strong component.

    >>> from synth.language import read_pattern
    >>> [is_locally_r_trivial(read_pattern(pattern).dfa) for pattern in ("(ab)*", "(a(ab)*b)*")]
    [True, False]
    """
    return Loops(dfa).connected_twins is None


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

    states: list[int]  # a representative of each class
    table: NDArray[np.int32]  # classes × letters; -1 where a letter leads out of the set
    merging_length: int  # the least length of words that merge the states of each class


class Loops:
    """The loops of one DFA that keep it out of a class. Each is searched for when first asked."""

    def __init__(self, dfa: Transducer) -> None:
        self.dfa = dfa
        self._windows: dict[int, int | None] = {}

    @property
    def definiteness_degree(self) -> int | None:
        """The length of words that merge all states, if there is one."""
        return self._whole.merging_length if len(self._whole.states) == 1 else None

    @cached_property
    def twins(self) -> Twins | None:
        """Two states that one nonempty word fixes. There are none exactly if the language is definite."""
        if self.definiteness_degree is not None:
            return None
        return self._short_twins([0] * self.dfa.states) or self._twins_in([self._whole])

    @cached_property
    def revisited_state(self) -> int | None:
        """The first state that a run can leave and return to. None exactly if the language is R-trivial."""
        return min((group[0] for group in self.strong_members if len(group) > 1), default=None)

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
        """For each strong component, how many letters decide the state while a run stays inside it.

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

        A cycle stays in one strong component, so the image sets are taken for each of those. Past their
        limit the `elements` are searched; if that does not settle it, this raises `LimitError`.
        """
        if self.connected_twins is None:
            return None
        if self._short_cycle or self._short.complete:
            return self._short_cycle
        for quotient in sorted(self._strong_quotients, key=lambda quotient: len(quotient.states)):
            images = orbit(quotient.table, limits.image_sets)
            if word := Holonomy(quotient.table, images).permuting_word():
                return self._cycle_of(word)
            if not images.complete:
                if elements is not None and ((found := self._first_cycle(elements)) or elements.complete):
                    return found
                limits.require("image_sets", len(images.sets), "deciding whether this language is star-free")
        return None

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
        """The quotients of the strong components, but for those that have one class and so no loop."""
        quotients = [self._quotient(group) for group in self.strong_members if len(group) > 1]
        return [quotient for quotient in quotients if len(quotient.states) > 1]

    def _rows_within(self, states: list[int]) -> list[list[int]]:
        place = {state: at for at, state in enumerate(states)}
        return [[place.get(target, -1) for target in self.dfa.rows[state]] for state in states]

    def _quotient(self, states: list[int]) -> _Quotient:
        rows = self._rows_within(states)
        class_of, rounds = merge_states(rows)
        kept = [group[0] for group in members(class_of)]
        table = [[class_of[target] if target >= 0 else -1 for target in rows[at]] for at in kept]
        return _Quotient([states[at] for at in kept], np.array(table, dtype=np.int32), rounds)

    def _window(self, number: int, most_steps: float) -> int | None:
        """Return a strong component's window; None if it has none, or if that takes over `most_steps`."""
        states = self.strong_members[number]
        if len(states) > 1 and self._windows.get(number) is None:
            self._windows[number] = synchronising_length(self._rows_within(states), most_steps)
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
    def _short(self) -> Elements:
        """The maps of the shortest words, which are tried before any search."""
        return list_in_python(self.dfa, _SHORT_ELEMENTS, products=10 * _SHORT_ELEMENTS)

    @cached_property
    def _short_cycle(self) -> Cycle | None:
        return self._first_cycle(self._short)

    def _short_twins(self, part: list[int]) -> Twins | None:
        """Return twins that have the same number in `part` and are fixed by a short word or a power of it."""
        elements, states = np.nonzero(self._short.maps == np.arange(self.dfa.states))
        keys = elements * self.dfa.states + np.array(part)[states]
        distinct, counts = np.unique(keys, return_counts=True)
        if (counts > 1).any():
            chosen = keys == distinct[np.argmax(counts > 1)]
            p, *others = states[chosen].tolist()
            classes = self.dfa.output_classes
            # States with different verdicts need no word to tell them apart.
            q = min(others, key=lambda state: bool(classes[state] == classes[p]))
            return Twins(p, q, self._short.word(int(elements[chosen][0])))
        if cycle := self._short_cycle:
            return Twins(cycle.state, self.dfa.walk(cycle.word, cycle.state), cycle.word * cycle.period)
        return None

    def _twins_in(self, quotients: list[_Quotient]) -> Twins | None:
        """Return twins within one of these quotients, by searching its pairs of states for a cycle."""
        steps = sum(map(_pair_steps, quotients))
        for quotient in quotients:
            # If no letter leaves the set, the search meets a cycle without backtracking, and needs no kernel.
            if found := pair_cycle(quotient.table, steps > _PYTHON_PAIR_STEPS and quotient.table.min() < 0):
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
            moved = _moved_on_cycles(maps)
            if (moved >= 0).any():
                return self._cycle_of(elements.word(start + int(np.argmax(moved.max(axis=1) >= 0))))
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
    return len(quotient.table) * quotient.table.size // 2


def _moved_on_cycles(maps: NDArray) -> NDArray[np.int32]:
    """Return for each map and state a state of the cycle that it falls into, or -1 for a fixed point."""
    power = maps
    for _ in range(maps.shape[1].bit_length()):
        power, before = then(power, power), power
        if np.array_equal(power, before):
            break
    return np.where(then(power, maps) != power, power.astype(np.int32), np.int32(-1))
