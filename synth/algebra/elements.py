"""Listing the maps that nonempty words induce on the states, in the order of their shortest words."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synth.base.progress import advance
from synth.language.transducer import Transducer

# Listing moves to the numba kernel after this many products: about what it costs to load, or just to call.
_PRODUCTS_BEFORE_LOADING, _PRODUCTS_ONCE_LOADED = 2**17, 2**10
_STATES_A_PRODUCT = 512  # a product of maps on n states costs as much as 1 + n // this small ones
_CHUNK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class Elements:
    """The first elements of a syntactic semigroup, ordered by their least words: by length, then letters.

    Element i < letters is letter i. The least words form a tree: those that extend the word of
    element i by one letter are the elements from `first_child[i + 1]` up to `first_child[i + 2]`.
    """

    maps: NDArray[np.unsignedinteger]  # elements × states
    last_letter: NDArray[np.int32]
    first_child: NDArray[np.int32]
    complete: bool

    def __len__(self) -> int:
        return len(self.maps)

    def word(self, element: int) -> tuple[int, ...]:
        """Return the least word of an element."""
        letters = []
        while element >= 0:
            letters.append(int(self.last_letter[element]))
            element = int(self.first_child.searchsorted(np.int32(element), side="right")) - 2
        return tuple(reversed(letters))

    def run(self, moves: NDArray[np.int32]) -> NDArray[np.int32]:
        """Return the state to which each element's least word leads another automaton, given by its moves."""
        bounds = np.append(self.first_child, np.int32(len(self)))
        reached = np.empty(len(self), dtype=np.int32)
        parents, start, end = np.zeros(1, dtype=np.int32), -1, 0
        while end < len(self):  # from the words of one length to those of the next
            edges = bounds[start + 1 : end + 2]
            start, end = end, int(edges[-1])
            parents = reached[start:end] = moves[parents.repeat(np.diff(edges)), self.last_letter[start:end]]
        return reached

    def chunks(self) -> Iterator[tuple[int, NDArray[np.unsignedinteger]]]:
        """Yield (first element, maps) in pieces small enough for whole-array work."""
        step = max(1, _CHUNK_CELLS // self.maps.shape[1])
        for start in range(0, len(self), step):
            yield start, self.maps[start : start + step]


def then(first: NDArray, second: NDArray) -> NDArray:
    """Return, row by row, the map that applies `first` and then `second`."""
    return second.take(first + np.arange(0, first.size, first.shape[1])[:, None])


def state_type(states: int) -> np.dtype:
    """Return the narrowest type that holds a state."""
    return np.min_scalar_type(states - 1)


def letter_maps(dfa: Transducer) -> NDArray[np.unsignedinteger]:
    """Return the map of each letter, letters × states."""
    return np.ascontiguousarray(dfa.delta.T, dtype=state_type(dfa.states))


def generating_letters(dfa: Transducer) -> list[int]:
    """Return letters that generate the whole semigroup. Of the sets of propositions, a few often do.

    Letters that change least come first. One is left out if it is a product of two that come before it.
    """
    maps = letter_maps(dfa)
    merged = (np.diff(np.sort(maps), axis=1) == 0).sum(axis=1)
    order = np.lexsort(((maps != np.arange(dfa.states)).sum(axis=1), merged))
    maps = maps[order]
    needed = {letter: place for place, letter in enumerate(as_bytes(maps))}
    for place, letter in enumerate(maps):
        if letter.tobytes() in needed:
            for products in (letter[maps], maps[:, letter]):
                for other, product in enumerate(as_bytes(products)):
                    if needed.get(product, -1) > max(place, other):
                        del needed[product]
    return order[list(needed.values())].tolist()


def as_bytes(rows: NDArray) -> list[bytes]:
    """Return each row as bytes, which can be hashed."""
    return np.ascontiguousarray(rows).view(f"V{rows.shape[1] * rows.itemsize}")[:, 0].tolist()


def multiplication(states: int) -> tuple[Callable[[bytes, Any], bytes], Callable[[bytes], Any]]:
    """Return `times` and `factor` for maps kept as bytes: the product xy is `times(x, factor(y))`."""
    if states <= 256:
        return bytes.translate, lambda y: y.ljust(256, b"\0")
    dtype = state_type(states)
    return lambda x, y: y.take(np.frombuffer(x, dtype)).tobytes(), lambda y: np.frombuffer(y, dtype)


def list_elements(dfa: Transducer, most: int) -> Elements:
    """Return all elements, or if there are more than `most`, the first `most` + 1 (at least the letters).

    As in Froidure and Pin's algorithm, every factor of a least word is a least word. So the word b·s
    is extended only by the letters that extend s, and the products formed number the elements plus
    the defining relations. Unlike it, this keeps no Cayley graph.
    """
    loaded = "synth.algebra.kernels" in sys.modules
    products = _PRODUCTS_ONCE_LOADED if loaded else _PRODUCTS_BEFORE_LOADING
    elements = list_in_python(dfa, most, products // (1 + dfa.states // _STATES_A_PRODUCT))
    if elements.complete or len(elements) > most:
        return elements
    advance("listing the semigroup")
    from synth.algebra.kernels import list_compiled

    return Elements(*list_compiled(letter_maps(dfa), most))


def list_in_python(dfa: Transducer, most: int, products: int) -> Elements:
    """Do as `list_elements`, but give up after about this many products."""
    times, factor = multiplication(dfa.states)
    found = as_bytes(letter_maps(dfa))
    factors, seen = [factor(letter) for letter in found], set(found)
    last_letter, suffix, first_child = list(range(len(found))), [-1] * len(found), [0]
    for element, x in enumerate(found):
        if len(found) > most or products < 0:
            break
        first_child.append(len(found))
        extensions = range(first_child[suffix[element] + 1], first_child[suffix[element] + 2])
        products -= len(extensions)
        for extension in extensions:
            product = times(x, factors[last_letter[extension]])
            if product not in seen and len(found) <= most:
                seen.add(product)
                found.append(product)
                last_letter.append(last_letter[extension])
                suffix.append(extension)
    maps = np.frombuffer(b"".join(found), dtype=state_type(dfa.states)).reshape(len(found), dfa.states)
    complete = len(first_child) > len(found) and len(found) <= most
    return Elements(maps, np.array(last_letter, np.int32), np.array(first_child, np.int32), complete)
