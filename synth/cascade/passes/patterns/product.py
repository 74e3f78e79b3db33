"""The automaton of a set of patterns, run beside a partition's graph to find words that it confuses."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.knowledge import OUT, Knowledge
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.transducer import Transducer

WILD = -1  # in a factor, any letter
Word = tuple[int, ...]  # tokens
Chain = tuple[Word, ...]
View = int  # what is kept of a word: a bit for each chain held and each window matched, and then the block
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
    """The product of a partition's graph with the patterns' automaton, whose states are views.

    The patterns complete the partition if all words with one view lead to one node.

    A chain is *fatal* if only words in the state `sink` hold it. Nothing is explored beyond a fatal chain.
    """

    def __init__(self, below: Knowledge, sink: int | None, patterns: Patterns) -> None:
        self.chains, self.windows = patterns.chains, patterns.windows()
        self._rows, self._in_sink = below.graph.rows, (below.graph.state == sink).tolist()
        self.fatal, width = (1 << len(self.chains)) - 1, len(self.chains) + len(self.windows)
        self._moves_from = below.graph.moves_from
        self._blocks = [block << width for block in below.block.tolist()]
        self._next_chains, self._next_windows = _Extensions(self.chains), _Extensions(self.windows)
        bits = {window: 1 << place for place, window in enumerate(self.windows)} | {(): 0}
        self._tokens = range(FIRST_LETTER, FIRST_LETTER + len(self._rows[0]))
        self._ending_in = _ending_in([*(chain[-1] for chain in self.chains), *self.windows], self._tokens)
        self._waiting_for: dict[int, int] = {}  # by window, the chains whose last factor extends it
        for place, chain in enumerate(self.chains):
            window = bits[chain[-1][:-1]]
            self._waiting_for[window] = self._waiting_for.get(window, 0) | 1 << place
        self._moves: dict[int, list[View]] = {}
        self.nodes: dict[View, int] = {bits.get((BOS,), 0) << len(self.chains): 0}
        self.successors: dict[View, list[View]] = {}  # of each view with no fatal chain, or `OUT`
        self._origin: dict[View, tuple[View, int]] = {}
        self._idle: dict[View, list[int]] = {}

    def confusions(self, most: int, budget: StepBudget) -> list[tuple[Word, Word]]:
        """Return about `most` pairs of words with one view and two nodes; none only if there are none.

        The search goes depth first: long words hold more patterns, so few separate them by chance.
        """
        nodes, count, tokens, blocks = self.nodes, len(self.chains), self._tokens, self._blocks
        all_chains, all_windows = (1 << count) - 1, (1 << len(self.windows)) - 1
        found: list[tuple[View, int, View]] = []  # a view, a token, and a successor that has another node
        waiting, parked, steps = list(nodes), [], 0
        while waiting and len(found) < most and steps <= budget.steps:
            if not self._in_sink[source := nodes[view := waiting.pop()]]:
                self.fatal &= ~view
            if view & self.fatal:
                parked.append(view)
            else:
                held, matched = view & all_chains, view >> count & all_windows
                if (moves := self._moves.get(matched)) is None:
                    moves = self._moves[matched] = self._read(matched)
                    steps += len(tokens) + count // 4
                steps += len(tokens)
                armed = self._next_chains[held] | ~all_chains
                targets = self.successors[view] = [OUT] * len(tokens)
                for letter, node in self._moves_from[source]:
                    target = targets[letter] = held | moves[letter] & armed | blocks[node]
                    if target not in nodes:
                        nodes[target], self._origin[target] = node, (view, FIRST_LETTER + letter)
                        waiting.append(target)
                    elif nodes[target] != node:
                        found.append((view, FIRST_LETTER + letter, target))
            if not waiting:
                waiting = [view for view in parked if not view & self.fatal]
                parked = [view for view in parked if view & self.fatal]
        budget.spend(steps)
        return [((*self._word(view), token), self._word(other)) for view, token, other in found]

    def _read(self, matched: int) -> list[View]:
        """Return, for each letter, the chains whose last factor it ends and the windows matched after it."""
        due = self._next_windows[matched] << len(self.chains)
        for window, chains in self._waiting_for.items():
            if not window & ~matched:
                due |= chains
        return [due & ending for ending in self._ending_in]

    def _word(self, view: View) -> Word:
        """Return a word with this view, with letters that change no view inserted along the way.

        Those give it more subsequences, so that fewer chains separate it from another word by chance.
        """
        backwards = self._padding(view)
        while origin := self._origin.get(view):
            view, token = origin
            backwards += [token, *self._padding(view)]
        return (BOS, *reversed(backwards))

    def _padding(self, view: View) -> list[int]:
        """Return, backwards, the letters that change neither a view nor its node."""
        if view not in self._idle:
            node = self.nodes[view]
            moves = zip(self._tokens, self.successors.get(view, ()), self._rows[node], strict=False)
            self._idle[view] = [token for token, to, there in moves if to == view and there == node][::-1]
        return self._idle[view] * _PADDING
