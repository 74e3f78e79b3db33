"""The automaton of a set of patterns, run beside the DFA to find words that it confuses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from synth.cascade.searches.budget import StepBudget
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.transducer import Transducer

WILD = -1  # in a factor, any letter
Word = tuple[int, ...]  # tokens
Chain = tuple[Word, ...]
View = int  # what the patterns keep of a word: a bit for each chain held, then for each window matched
Step = TypeVar("Step")
_PADDING = 2


@dataclass
class Patterns:
    """Chains, each listed after its prefixes, and endings that the word is tested for."""

    chains: list[Chain] = field(default_factory=list)
    endings: set[Word] = field(default_factory=set)

    def windows(self) -> list[Word]:
        """Return the words that U1 must recognise as the last tokens read, shortest first."""
        longest = self.endings | {chain[-1][:-1] for chain in self.chains}
        prefixes = {word[:end] for word in longest for end in range(1, len(word) + 1)}
        return sorted(prefixes, key=lambda word: (len(word), word))


class _Extensions(dict[int, int], Generic[Step]):
    """A lazy table over a trie: from a set of its nodes to their children and the root's.

    The nodes are `sequences`, and a set of them is an integer with a bit for each.
    """

    def __init__(self, sequences: Sequence[tuple[Step, ...]]) -> None:
        bits = {sequence: 1 << place for place, sequence in enumerate(sequences)} | {(): 0}
        self._children = dict.fromkeys(bits.values(), 0)
        for sequence in sequences:
            self._children[bits[sequence[:-1]]] |= bits[sequence]
        self[0] = self._children[0]

    def __missing__(self, members: int) -> int:
        extended, rest = 0, members
        while rest not in self:  # most sets are a known one and a late node or two
            last = 1 << rest.bit_length() - 1
            extended, rest = extended | self._children[last], rest ^ last
        extended = self[members] = extended | self[rest]
        return extended


def _ending_in(words: Iterable[Word], tokens: range) -> list[int]:
    """Return, for each of the tokens, the words that can end in it, as bits."""
    ending = dict.fromkeys((WILD, BOS, *tokens), 0)
    for place, word in enumerate(words):
        ending[word[-1]] |= 1 << place
    return [ending[token] | ending[WILD] for token in tokens]


def find_sink(dfa: Transducer) -> int | None:
    """Return a state that no letter leaves: the rejecting one, if there are two."""
    return min(dfa.sinks, key=lambda state: int(dfa.emits[state].max()), default=None)


class Product:
    """The product of the DFA with the patterns' automaton, whose states are views.

    The patterns decide the language if all words with one view lead to one state of the DFA.

    A chain is *fatal* if only words in the sink hold it. Nothing is explored beyond a fatal chain.
    """

    def __init__(self, dfa: Transducer, patterns: Patterns) -> None:
        self.dfa, self.chains, self.windows = dfa, patterns.chains, patterns.windows()
        self.sink, self._rows = find_sink(dfa), dfa.rows
        self.fatal = (1 << len(self.chains)) - 1
        self._next_chains, self._next_windows = _Extensions(self.chains), _Extensions(self.windows)
        bits = {window: 1 << place for place, window in enumerate(self.windows)} | {(): 0}
        self._tokens = range(FIRST_LETTER, FIRST_LETTER + len(dfa.alphabet))
        self._ending_in = _ending_in([*(chain[-1] for chain in self.chains), *self.windows], self._tokens)
        self._waiting_for: dict[int, int] = {}  # by window, the chains whose last factor extends it
        for place, chain in enumerate(self.chains):
            window = bits[chain[-1][:-1]]
            self._waiting_for[window] = self._waiting_for.get(window, 0) | 1 << place
        self._moves: dict[int, list[View]] = {}
        self._states: dict[View, int] = {bits.get((BOS,), 0) << len(self.chains): 0}
        self._origin: dict[View, tuple[View, int]] = {}
        self._idle: dict[View, list[int]] = {}

    def views(self) -> Iterator[tuple[int, int, int]]:
        """Yield the chains held, the windows matched and the DFA's state of each view with no fatal chain."""
        for view, state in self._states.items():
            if not view & self.fatal:
                matched, held = divmod(view, 1 << len(self.chains))
                yield held, matched, state

    def confusions(self, most: int, budget: StepBudget) -> list[tuple[Word, Word]]:
        """Return about `most` pairs of words with one view and two states; none only if there are none.

        The search goes depth first: long words hold more patterns, so few separate them by chance.
        """
        found: list[tuple[View, int, View]] = []
        waiting, parked = list(self._states), []
        while waiting and len(found) < most:
            view = waiting.pop()
            if self._states[view] != self.sink:
                self.fatal &= ~view
            if view & self.fatal:
                parked.append(view)
            else:
                self._expand(view, waiting, found, budget)
            if not waiting:
                waiting = [view for view in parked if not view & self.fatal]
                parked = [view for view in parked if view & self.fatal]
        return [((*self._word(view), token), self._word(other)) for view, token, other in found]

    def _read(self, matched: int) -> list[View]:
        """Return, for each letter, the chains whose last factor it ends and the windows matched after it."""
        due = self._next_windows[matched] << len(self.chains)
        for window, chains in self._waiting_for.items():
            if not window & ~matched:
                due |= chains
        return [due & ending for ending in self._ending_in]

    def _expand(
        self, view: View, waiting: list[View], found: list[tuple[View, int, View]], budget: StepBudget
    ) -> None:
        """Visit a view's successors. Note (view, token, successor) where one already has another state."""
        states, count, letters = self._states, len(self.chains), len(self._tokens)
        matched, held = view >> count, view & ~(-1 << count)
        budget.spend(letters)
        if (moves := self._moves.get(matched)) is None:
            budget.spend(letters + count // 4)
            moves = self._moves[matched] = self._read(matched)
        armed, idle = self._next_chains[held] | -1 << count, []
        for token, move, state in zip(self._tokens, moves, self._rows[states[view]], strict=True):
            target = held | move & armed
            if (known := states.get(target)) is None:
                states[target], self._origin[target] = state, (view, token)
                waiting.append(target)
            elif known != state:
                found.append((view, token, target))
            elif target == view:
                idle.append(token)
        self._idle[view] = idle

    def _word(self, view: View) -> Word:
        """Return a word with this view, with letters that change no view inserted along the way.

        Those give it more subsequences, so that fewer chains separate it from another word by chance.
        """
        backwards = self._idle.get(view, [])[::-1] * _PADDING
        while origin := self._origin.get(view):
            view, token = origin
            backwards.append(token)
            backwards += self._idle[view][::-1] * _PADDING
        return (BOS, *reversed(backwards))
