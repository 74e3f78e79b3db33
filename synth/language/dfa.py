"""The canonical minimal DFA: equal languages over equal alphabets give equal values."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from synth.errors import InputError
from synth.language.alphabet import Alphabet, Letter

_MOORE_ROUNDS = 8


class Dfa:
    """A minimal complete DFA over classes of symbols, with start state 0.

    The constructor takes any complete table, `delta[state][letter]`. It drops unreachable states,
    merges equivalent states and letters that act alike, sorts the letters, and numbers the states
    breadth first. Takes O(letters · states · log states).

    >>> ends_in_a = Dfa(Alphabet.of("ab"), [[1, 0], [2, 0], [2, 0]], [False, True, True])
    >>> ends_in_a.states, ends_in_a.accepts("ba"), ends_in_a.accepts("ab")
    (2, True, False)
    """

    def __init__(self, alphabet: Alphabet, delta: ArrayLike, accepting: ArrayLike, start: int = 0) -> None:
        final = np.asarray(accepting, dtype=bool)
        table = np.asarray(delta, dtype=np.int64)
        if final.ndim != 1 or table.shape != (len(final), len(alphabet)):
            raise InputError("a DFA needs a row for each state and a column for each letter")
        if not 0 <= start < len(final) or ((table < 0) | (table >= len(final))).any():
            raise InputError(f"a DFA's states must be numbered from 0 to {len(final) - 1}")
        table, final = _breadth_first(table, final, start)
        block = _equivalent_states(table, final)
        _, members = np.unique(block, return_index=True)
        table, final = block[table[members]], final[members]
        self._alphabet, columns = _merge_letters(alphabet, table)
        table, self._accepting = _breadth_first(table[:, columns], final, int(block[0]))
        self._delta = np.ascontiguousarray(table, dtype=np.int32)
        self._delta.flags.writeable = self._accepting.flags.writeable = False

    @property
    def alphabet(self) -> Alphabet:
        """The letters: classes of symbols that the language treats alike."""
        return self._alphabet

    @property
    def delta(self) -> NDArray[np.int32]:
        """The transitions, states × letters."""
        return self._delta

    @property
    def accepting(self) -> NDArray[np.bool_]:
        """Whether each state accepts."""
        return self._accepting

    @property
    def states(self) -> int:
        """The number of states, the sink included."""
        return len(self._accepting)

    @cached_property
    def rows(self) -> list[list[int]]:
        """`delta` as lists, which are faster in a Python loop."""
        return self._delta.tolist()

    def walk(self, letters: Iterable[int], state: int = 0) -> int:
        """Return the state that these letters lead to."""
        rows = self.rows
        for letter in letters:
            state = rows[state][letter]
        return state

    def accepts(self, word: str | Sequence[str]) -> bool:
        """Return whether the word is in the language. A symbol outside the alphabet rejects."""
        letters = self._alphabet.encode(word)
        return letters is not None and bool(self._accepting[self.walk(letters)])

    def complement(self) -> Dfa:
        """Return the complement over the same alphabet."""
        return Dfa(self._alphabet, self._delta, ~self._accepting)

    def to_json(self) -> dict[str, Any]:
        """Return the compact form in which jobs carry a language."""
        return {
            "vocabulary": self._alphabet.to_json(),
            "delta": self._delta.tolist(),
            "accepting": self._accepting.tolist(),
        }

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Dfa:
        """Read what `to_json` wrote."""
        return cls(Alphabet.from_json(document["vocabulary"]), document["delta"], document["accepting"])

    @cached_property
    def key(self) -> str:
        """A SHA-256 digest that names the language together with its alphabet."""
        return hashlib.sha256(json.dumps(self.to_json(), separators=(",", ":")).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Dfa) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<Dfa of {self.states} states over {str(self._alphabet)!r}>"


def require_dfa(value: object) -> None:
    """Raise `InputError` if a public function that takes a `Dfa` got something else, such as a pattern."""
    if not isinstance(value, Dfa):
        raise InputError(f"expected a Dfa, not {type(value).__name__}; synth.to_dfa makes one")


def _breadth_first(table: NDArray, final: NDArray, start: int) -> tuple[NDArray, NDArray]:
    rows = table.tolist()
    order, seen = [start], {start}
    for state in order:
        for target in rows[state]:
            if target not in seen:
                seen.add(target)
                order.append(target)
    number = np.zeros(len(rows), dtype=np.int64)
    number[order] = np.arange(len(order))
    return number[table[order]], final[order]


def _equivalent_states(table: NDArray, final: NDArray) -> NDArray:
    """Return each state's block in the coarsest stable partition.

    A few of Moore's rounds, each one sort, settle most automata. Hopcroft's algorithm finishes the deep ones.
    """
    block = np.unique(final, return_inverse=True)[1]
    for _ in range(_MOORE_ROUNDS):
        rows = np.ascontiguousarray(np.column_stack([block, block[table]]), dtype=np.int32)
        finer = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_inverse=True)[1]
        if finer.max() in (block.max(), len(final) - 1):
            return finer
        block = finer
    return _hopcroft(table, block)


def _hopcroft(table: NDArray, block_numbers: NDArray) -> NDArray:
    sources: list[dict[int, list[int]]] = []
    for column in {tuple(column): None for column in table.T.tolist()}:
        sources.append({})
        for state, target in enumerate(column):
            sources[-1].setdefault(target, []).append(state)
    block_of = block_numbers.tolist()
    blocks: list[set[int]] = [set() for _ in range(max(block_of) + 1)]
    for state, index in enumerate(block_of):
        blocks[index].add(state)
    waiting = sorted(range(len(blocks)), key=lambda index: -len(blocks[index]))[1:]
    while waiting:
        splitter = list(blocks[waiting.pop()])
        for into in sources:
            touched: dict[int, list[int]] = {}
            for target in splitter:
                for state in into.get(target, ()):
                    touched.setdefault(block_of[state], []).append(state)
            for index, inside in touched.items():
                block = blocks[index]
                if len(inside) < len(block):
                    smaller = set(inside) if 2 * len(inside) <= len(block) else block.difference(inside)
                    block -= smaller
                    for state in smaller:
                        block_of[state] = len(blocks)
                    waiting.append(len(blocks))
                    blocks.append(smaller)
    return np.array(block_of)


def _merge_letters(alphabet: Alphabet, table: NDArray) -> tuple[Alphabet, list[int]]:
    alike: dict[bytes, list[int]] = {}
    for index in range(len(alphabet)):
        alike.setdefault(table[:, index].tobytes(), []).append(index)
    merged = sorted(
        (Letter.union([alphabet.letters[i] for i in group]), group[0]) for group in alike.values()
    )
    return Alphabet(tuple(letter for letter, _ in merged)), [column for _, column in merged]
