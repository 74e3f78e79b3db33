"""The syntactic semigroup: the maps that nonempty words induce on the minimal DFA's states (Remark 42)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from synth.algebra.d_classes import count_d_classes
from synth.algebra.decisions import Loops
from synth.algebra.elements import Elements, as_bytes, list_elements, multiplication, state_type, then
from synth.algebra.green import Green, green_relations
from synth.base.errors import InputError, LimitError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.reading import as_machine
from synth.language.transducer import Transducer

if TYPE_CHECKING:
    import synth

# Beside its map an element has three links in the tree of words, and slots in a hash table.
_ELEMENT_BYTES = 32
# Green's relations are found in Python objects: per element, and per element and letter.
_GREEN_BYTES, _GREEN_EDGE_BYTES = 600, 24
_MOST_ELEMENTS = 2**30  # elements are numbered in 32 bits


def syntactic_semigroup(dfa: synth.Language, limits: Limits = DEFAULT_LIMITS) -> Semigroup:
    """List the syntactic semigroup. Raises `LimitError` past the limit on its bytes.

    Takes O(states · (elements + defining relations)).

    >>> semigroup = syntactic_semigroup("(ab)*")
    >>> ["".join(semigroup.dfa.alphabet.spell(semigroup.word(x))) for x in range(len(semigroup))]
    ['a', 'b', 'aa', 'ab', 'ba']
    >>> semigroup.product(0, 1), semigroup.idempotents
    (3, (2, 3, 4))
    >>> [box.cells for box in semigroup.green.boxes]
    [(((0,), (3,)), ((4,), (1,))), (((2,),),)]
    """
    dfa = as_machine(dfa).with_distinct_moves()
    elements = list_elements(dfa, element_room(dfa, limits))
    limits.require("semigroup_bytes", len(elements) * _element_bytes(dfa), "the syntactic semigroup")
    if not elements.complete:
        raise LimitError(f"a semigroup cannot be listed past {_MOST_ELEMENTS:,} elements")
    return Semigroup(dfa, elements, limits)


def element_room(dfa: Transducer, limits: Limits) -> int:
    """Return how many elements of this DFA's semigroup fit in the limit on its bytes."""
    return min(limits.semigroup_bytes // _element_bytes(dfa), _MOST_ELEMENTS)


def _element_bytes(dfa: Transducer) -> int:
    return dfa.states * state_type(dfa.states).itemsize + _ELEMENT_BYTES


class Semigroup:
    """A syntactic semigroup. Its elements are the numbers below `len`, in the order of their least words.

    Element i is letter i, for each letter. The product xy applies x first.
    """

    def __init__(
        self, dfa: Transducer, elements: Elements, limits: Limits, loops: Loops | None = None
    ) -> None:
        self.dfa, self._loops = dfa, loops or Loops(dfa)
        self._elements, self._limits = elements, limits
        self._letters = len(dfa.alphabet)
        self._times, self._factor = multiplication(dfa.states)

    def __len__(self) -> int:
        return len(self._elements)

    def __repr__(self) -> str:
        return f"<Semigroup of {len(self):,} maps on {self.dfa.states} states>"

    @property
    def maps(self) -> NDArray[np.unsignedinteger]:
        """Where each element sends each state, elements × states."""
        return self._elements.maps

    def word(self, element: int) -> tuple[int, ...]:
        """Return the element's shortest word, as letters; of several, the first in the alphabet's order."""
        return self._elements.word(self._known(element))

    def element(self, word: Sequence[int]) -> int:
        """Return the element of a nonempty word of letters."""
        if not len(word) or not all(0 <= letter < self._letters for letter in word):
            raise InputError(f"an element needs a nonempty word of letters below {self._letters}")
        element = word[0]
        for letter in word[1:]:
            element = self.product(element, letter)
        return element

    def product(self, x: int, y: int) -> int:
        """Return xy. The first product builds an index of all elements; later ones take O(states)."""
        return self._index[
            self._times(self._packed[self._known(x)], self._factor(self._packed[self._known(y)]))
        ]

    @cached_property
    def idempotents(self) -> tuple[int, ...]:
        """The elements e with ee = e, in order."""
        found: list[int] = []
        for start, maps in self._elements.chunks():
            found += (start + np.flatnonzero((then(maps, maps) == maps).all(axis=1))).tolist()
        return tuple(found)

    @cached_property
    def identity(self) -> int | None:
        """The element that acts like the empty word, if there is one."""
        candidates = np.array(self.idempotents, dtype=np.intp)
        found = candidates[(self.maps[candidates] == np.arange(self.dfa.states)).all(axis=1)]
        return int(found[0]) if len(found) else None

    @property
    def monoid_size(self) -> int:
        """The size of the syntactic monoid, which also holds the map of the empty word."""
        return len(self) + (self.identity is None)

    @cached_property
    def d_class_count(self) -> int:
        """The number of D-classes, which costs far less than `green`."""
        return count_d_classes(self.dfa, self._elements, self._loops)

    @cached_property
    def green(self) -> Green:
        """Green's relations. They take more room than the list, and may raise `LimitError`."""
        each = 2 * _element_bytes(self.dfa) + _GREEN_BYTES + _GREEN_EDGE_BYTES * self._letters
        # The order keeps a bit for each pair of D-classes.
        needed = len(self) * each + self.d_class_count**2 // 8
        self._limits.require("semigroup_bytes", needed, "finding Green's relations")
        return green_relations(*self.cayley_graphs(), self.idempotents)

    def cayley_graphs(self) -> tuple[list[list[int]], list[list[int]]]:
        """Return `right` and `left`, where `right[x][a]` is xa and `left[x][a]` is ax, for each letter a."""
        index, times, letters = self._index, self._times, self._packed[: self._letters]
        factors = [self._factor(letter) for letter in letters]
        right = [[index[times(x, letter)] for letter in factors] for x in self._packed]
        left = [[index[times(letter, x)] for letter in letters] for x in map(self._factor, self._packed)]
        return right, left

    def _known(self, element: int) -> int:
        if not 0 <= element < len(self):
            raise InputError(f"an element must be a number from 0 and below {len(self)}, not {element}")
        return element

    @cached_property
    def _packed(self) -> list[bytes]:
        return as_bytes(self.maps)

    @cached_property
    def _index(self) -> dict[bytes, int]:
        return {packed: element for element, packed in enumerate(self._packed)}
