"""The canonical minimal DFA: equal languages over equal alphabets give equal values."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.alphabet import EOS, FIRST_LETTER, Alphabet, AlphabetForm, Letter, as_alphabet
from synth.language.budget import Budget
from synth.language.exploration import explore
from synth.language.minimisation import minimal_table
from synth.language.partition import partition
from synth.language.transducer import UNREAD, VERDICT, Answer, Output, Transducer, checked_table

S = TypeVar("S", bound=Hashable)


class Dfa(Transducer):
    """A minimal complete DFA over classes of symbols, with start state 0: a machine with one verdict.

    The constructor takes any complete table, `delta[state][letter]`. It drops unreachable states,
    merges equivalent states and letters that act alike, sorts the letters, and numbers the states
    breadth first. Takes O(letters · states · log states).

    `&`, `|`, `-` and `^` combine two languages, over the symbols of both, and `~` is the complement.

    >>> ends_in_a = Dfa("ab", [[1, 0], [2, 0], [2, 0]], [False, True, True])
    >>> ends_in_a.states, ends_in_a.accepts("ba"), ends_in_a.accepts("ab")
    (2, True, False)
    """

    output = VERDICT

    def __init__(
        self, alphabet: AlphabetForm, delta: ArrayLike, accepting: ArrayLike, start: int = 0
    ) -> None:
        final = np.asarray(accepting, dtype=bool)
        alphabet, table = checked_table(alphabet, delta, len(final) if final.ndim == 1 else -1, start)
        self._alphabet, self._delta, states, _ = minimal_table(alphabet, table, final, start)
        self._accepting = final[states]
        self._accepting.flags.writeable = False
        self._answers = ((), (0,))

    @staticmethod
    def from_step(
        alphabet: AlphabetForm,
        start: S,
        step: Callable[[S, str], S],
        accepts: Callable[[S], object],
        *,
        limits: Limits = DEFAULT_LIMITS,
    ) -> Dfa:
        """Return the DFA whose states are the values that `step(state, symbol)` reaches from `start`.

        They must be hashable. Raises `LimitError` if there are too many, or no end of them.

        >>> Dfa.from_step("ab", 0, lambda n, x: min(n + (x == "a"), 3), lambda n: n == 2).accepts("abab")
        True
        """
        symbols = [symbol for letter in as_alphabet(alphabet).letters for symbol in letter]

        def hashable(state: S) -> S:
            try:
                hash(state)
            except TypeError as error:
                raise InputError(f"a state must be hashable, as a tuple is; found {state!r:.80}") from error
            return state

        return explored_dfa(
            Alphabet.of(symbols),
            hashable(start),
            lambda state: [hashable(step(state, symbol)) for symbol in symbols],
            accepts,
            Budget(limits, "the step function"),
        )

    @property
    def accepting(self) -> NDArray[np.bool_]:
        """Whether each state accepts."""
        return self._accepting

    @cached_property
    def _emits(self) -> NDArray[np.int32]:  # type: ignore[override]
        emits = np.full((self.states, FIRST_LETTER + len(self._alphabet)), UNREAD, np.int32)
        emits[:, EOS] = self._accepting
        emits.flags.writeable = False
        return emits

    def accepts(self, word: str | Sequence[str]) -> bool:
        """Return whether the word is in the language. A symbol outside the alphabet rejects."""
        letters = self._alphabet.encode(word)
        return letters is not None and bool(self._accepting[self.walk(letters)])

    def complement(self) -> Dfa:
        """Return the complement over the same alphabet."""
        return Dfa(self._alphabet, self._delta, ~self._accepting)

    def __invert__(self) -> Dfa:
        return self.complement()

    def __and__(self, other: Dfa) -> Dfa:
        return product(self, other, operator.and_) if isinstance(other, Dfa) else NotImplemented

    def __or__(self, other: Dfa) -> Dfa:
        return product(self, other, operator.or_) if isinstance(other, Dfa) else NotImplemented

    def __sub__(self, other: Dfa) -> Dfa:
        return product(self, other, operator.gt) if isinstance(other, Dfa) else NotImplemented

    def __xor__(self, other: Dfa) -> Dfa:
        return product(self, other, operator.xor) if isinstance(other, Dfa) else NotImplemented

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


def explored_dfa(
    alphabet: Alphabet,
    start: S,
    successors: Callable[[S], Iterable[S]],
    accepts: Callable[[S], object],
    budget: Budget,
) -> Dfa:
    """Return the minimal DFA of the states that `start` reaches. `successors` gives one for each letter."""
    states, rows = explore(start, successors, partial(budget.require_table, letters=len(alphabet)))
    return budgeted_dfa(alphabet, rows, [bool(accepts(state)) for state in states], budget)


def budgeted_dfa(alphabet: Alphabet, rows: ArrayLike, accepting: Sequence[bool], budget: Budget) -> Dfa:
    """Minimise a table, at the budget's cost, and hold the result to the limit on states."""
    budget.spend(2 * len(accepting) * len(alphabet) + 1000)
    dfa = Dfa(alphabet, rows, accepting)
    budget.limits.require("states", dfa.states, budget.where)
    return dfa


def product(
    left: Dfa, right: Dfa, verdict: Callable[[bool, bool], bool], budget: Budget | None = None
) -> Dfa:
    """Return the words, over the symbols of both DFAs, on whose two verdicts `verdict` is true.

    >>> a, b = (Dfa(Alphabet.of(symbol), [[0]], [True]) for symbol in "ab")
    >>> [(a | b).accepts(word) for word in ("aa", "b", "ab")]
    [True, True, False]
    """
    budget = budget or Budget(DEFAULT_LIMITS, "the combined language")
    letters = (*left.alphabet.letters, *right.alphabet.letters)
    alphabet, inside = partition(Letter.union(letters), letters, budget)

    def widened(dfa: Dfa) -> tuple[list[list[int]], list[bool]]:
        """Return the table over `alphabet`, with a last state for foreign symbols, and the verdicts."""
        table = np.full((dfa.states + 1, len(alphabet)), dfa.states)
        for column, letter in zip(dfa.delta.T, dfa.alphabet.letters, strict=True):
            table[:-1, inside[letter]] = column[:, None]
        return table.tolist(), [*dfa.accepting.tolist(), False]

    (first, first_accepts), (second, second_accepts) = widened(left), widened(right)
    return explored_dfa(
        alphabet,
        (0, 0),
        lambda pair: zip(first[pair[0]], second[pair[1]], strict=True),
        lambda pair: verdict(first_accepts[pair[0]], second_accepts[pair[1]]),
        budget,
    )


def machine_of(
    alphabet: Alphabet, delta: ArrayLike, output: Output, answers: Sequence[Answer], emits: NDArray
) -> Transducer:
    """Return the `Transducer` with these tables: a `Dfa`, if its output is a verdict."""
    if output.at_eos:
        return Dfa(alphabet, delta, np.array([bool(answer) for answer in answers])[emits[:, EOS]])
    return Transducer(alphabet, delta, output, answers, emits)


def machine_from_json(document: dict[str, Any]) -> Transducer:
    """Read what the `to_json` of a `Dfa` or of another `Transducer` wrote."""
    return (Dfa if "accepting" in document else Transducer).from_json(document)
