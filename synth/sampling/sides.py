"""One table that says which words a sample may give as accepted, and which as rejected."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from synth.base.limits import Limits
from synth.language.alphabet import Alphabet, Letter
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.exploration import explore
from synth.language.partition import partition
from synth.language.transducer import Transducer


@dataclass(frozen=True, eq=False)
class Sides:
    """A complete automaton, not always minimal, with two disjoint sets of final states.

    A word that ends in neither set is never drawn. `splits[x]` lists the letters here that make up the
    letter x of the machine that is sampled.
    """

    alphabet: Alphabet
    delta: NDArray[np.int32]
    accepted: NDArray[np.bool_]
    rejected: NDArray[np.bool_]
    splits: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, machine: Transducer) -> Sides:
        """Return a language and its complement. For a machine with no verdict, all words are accepted."""
        accepted = machine.accepting if isinstance(machine, Dfa) else np.ones(machine.states, dtype=bool)
        splits = tuple((letter,) for letter in range(len(machine.alphabet)))
        return cls(machine.alphabet, machine.delta, accepted, ~accepted, splits)

    @cached_property
    def rows(self) -> list[list[int]]:
        """`delta` as lists, which are faster in a Python loop."""
        return self.delta.tolist()

    def states_along(self, letters: Iterable[int]) -> list[int]:
        """Return the state before each letter of a word, and after the last."""
        rows = self.rows
        return list(accumulate(letters, lambda state, letter: rows[state][letter], initial=0))

    def side(self, accepted: bool) -> NDArray[np.bool_]:
        """Return the final states of the words with this verdict."""
        return self.accepted if accepted else self.rejected

    def singling_out(self, symbols: Iterable[str], limits: Limits) -> Sides:
        """Return the same sides with a letter of its own for each of these symbols."""
        return self._refined([Letter.of([symbol]) for symbol in symbols], Budget(limits, "--weight"))[0]

    def rejecting_within(self, language: Dfa, limits: Limits) -> Sides:
        """Return the product with a second language, which every rejected word must lie in."""
        budget = Budget(limits, "the product with the language of --within")
        refined, inside = self._refined(language.alphabet.letters, budget)
        outside = language.states  # one more state, for the symbols that the second language lacks
        table = np.full((outside + 1, len(refined.alphabet)), outside)
        for column, letter in zip(language.delta.T, language.alphabet.letters, strict=True):
            table[:-1, inside[letter]] = column[:, np.newaxis]
        second = table.tolist()
        pairs, rows = explore(
            (0, 0),
            lambda pair: zip(refined.rows[pair[0]], second[pair[1]], strict=True),
            partial(budget.require_table, letters=len(refined.alphabet)),
        )
        own, other = np.array(pairs).T
        rejected = self.rejected[own] & np.append(language.accepting, False)[other]
        return Sides(refined.alphabet, np.array(rows, np.int32), self.accepted[own], rejected, refined.splits)

    def _refined(self, sets: Iterable[Letter], budget: Budget) -> tuple[Sides, dict[Letter, tuple[int, ...]]]:
        """Split the letters so that each set is a union of them. Also return the letters of each set."""
        letters = self.alphabet.letters
        alphabet, inside = partition(self.alphabet.symbols, [*letters, *sets], budget)
        delta = np.empty((len(self.delta), len(alphabet)), np.int32)
        for column, letter in zip(self.delta.T, letters, strict=True):
            delta[:, inside[letter]] = column[:, np.newaxis]
        splits = tuple(tuple(part for x in split for part in inside[letters[x]]) for split in self.splits)
        return Sides(alphabet, delta, self.accepted, self.rejected, splits), inside
