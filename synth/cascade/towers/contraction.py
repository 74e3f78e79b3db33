"""A machine with each of some regions contracted, which leaves it partially ordered."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise, product
from math import inf, prod

import numpy as np
from numpy.typing import NDArray

from synth.base.graphs import members
from synth.base.limits import Limits
from synth.cascade.names import class_name, told_apart
from synth.cascade.towers.ranks import END, IMPOSSIBLE, STAY, EventOutcome
from synth.cascade.towers.suffixes import Present, SuffixGraph
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.exploration import Numbering
from synth.language.transducer import Transducer

Event = tuple[int, ...]  # a token, and for each node of each region the number of what it does there


class ContractedMachine(Transducer):
    """What is left of a machine above its suffixes. Its states are numbered unlike the language's."""


class Contraction:
    """A region becomes one node or, if it settles, a chain with one for each *age*: the letters read in it.

    What a token does in a region depends on the place. `cases[i][place, token]` numbers the different
    outcomes of that token in region i. An event has such a number for each age, in the entries `spans[i]`.
    """

    def __init__(self, found: list[SuffixGraph]) -> None:
        self._machine = machine = found[0].region.machine
        self._found = found
        self._regions = {each.region.states[0]: number for number, each in enumerate(found)}
        ages = [1 + len(each.by_length) * each.settles for each in found]
        self.spans = [range(*ends) for ends in pairwise(accumulate(ages, initial=1))]
        first = {state: each.region.states[0] for each in found for state in each.region.states}
        self._nodes: Numbering[tuple[int, int]] = Numbering()  # a state, or a region's first, and the age
        node_of = np.array([self._nodes[first.get(state, state), 0] for state in range(machine.states)])
        targets = node_of[machine.delta]
        self._older = {
            younger: older
            for state, count in zip(self._regions, ages, strict=True)
            for younger, older in pairwise(self._nodes[state, age] for age in range(count))
        }
        self._moves = np.empty_like(machine.emits)
        self._moves[:, BOS], self._moves[:, EOS] = np.where(node_of == 0, STAY, IMPOSSIBLE), END
        self._moves[:, FIRST_LETTER:] = np.where(targets == node_of[:, None], STAY, targets)
        self.cases: list[NDArray[np.int64]] = []
        self._outcomes: list[list[list[EventOutcome]]] = []  # by region, token and number
        for each in found:
            self._add_cases(each.region.states)

    def _add_cases(self, states: list[int]) -> None:
        """Number each token's outcomes, the commonest first. That one also serves a run that is elsewhere."""
        columns, listed = [], []
        tables = (table[states].T.tolist() for table in (self._moves, self._machine.emits))
        for moves, answers in zip(*tables, strict=True):
            outcomes = list(zip(moves, answers, strict=True))
            number = {outcome: n for n, (outcome, _) in enumerate(Counter(outcomes).most_common())}
            columns.append([*map(number.__getitem__, outcomes), 0, 0])
            listed.append([EventOutcome(*outcome) for outcome in number])
        self.cases.append(np.array(columns).T)
        self._outcomes.append(listed)

    def events(self, limits: Limits) -> list[Event]:
        """Return every combination of a token and its cases."""
        by_region = []
        for each, cases in zip(self._found, self.cases, strict=True):
            places = _places_by_age(each, limits) if each.settles else np.arange(len(cases) - 1)[:, None]
            by_region.append([sorted(set(map(tuple, column[places].tolist()))) for column in cases.T])
        by_token = list(zip(*by_region, strict=True))
        count = sum(prod(map(len, choices)) for choices in by_token)
        limits.require("table_rows", count * len(self._nodes), "the cascade")
        return [(token, *chain(*cases)) for token, row in enumerate(by_token) for cases in product(*row)]

    def as_machine(self, events: list[Event]) -> tuple[Transducer, list[int]]:
        """Return the contracted machine, with a letter for each effect of the events, and each one's token.

        Where the verdict depends on the place in a region, `eos` has several effects. All but the first
        become letters, and move as some other letter does, so that they ask nothing more of a cascade.
        """
        nodes, effects = range(len(self._nodes)), Numbering[tuple[EventOutcome, ...]]()
        numbers = [effects[tuple(self._outcome(node, event) for node in nodes)] for event in events]
        special = [numbers[[event[0] for event in events].index(token)] for token in (BOS, EOS)]
        letters = [number for number in range(len(effects)) if number not in special]
        moves, answers = np.array(effects.states).transpose(2, 1, 0)
        moves = np.where(moves == END, moves[:, numbers[-1:]], moves)
        alike = members(numbers)
        symbols = told_apart([self._symbol([events[x] for x in alike[number]]) for number in letters])
        machine = ContractedMachine(
            Alphabet.of(symbols),
            np.where(moves == STAY, np.array(nodes)[:, None], moves)[:, letters],
            self._machine.output,
            self._machine.answers,
            answers[:, [*special, *letters]],
        )
        encoded = machine.alphabet.encode(symbols)
        assert encoded is not None, "minimising merges letters, and drops none"
        tokens = [BOS, EOS, *(FIRST_LETTER + letter for letter in encoded)]
        token_of = dict(zip([*special, *letters], tokens, strict=True))
        return machine, [token_of[number] for number in numbers]

    def events_at(self, present: Sequence[Present]) -> list[Event]:
        """Return the event of each token, given the suffixes that are present in each region."""
        columns = [
            cases[each.place(suffixes, age if age + 1 < len(span) else inf)].tolist()
            for each, suffixes, cases, span in zip(self._found, present, self.cases, self.spans, strict=True)
            for age in range(len(span))
        ]
        return list(zip(range(len(columns[0])), *columns, strict=True))

    def _symbol(self, events: list[Event]) -> str:
        """Return some events' letters, with † where the letters before them change what they usually do."""
        names = []
        for mark, is_unusual in (("", False), ("†", True)):
            if tokens := {token for token, *cases in events if any(cases) == is_unusual}:
                names.append(class_name(self._machine.alphabet, tokens) + mark)
        return names[0] if len(names) == 1 else f"({'|'.join(names)})"

    def _outcome(self, node: int, event: Event) -> EventOutcome:
        (state, age), token = self._nodes.states[node], event[0]
        if (region := self._regions.get(state)) is None:
            return EventOutcome(int(self._moves[state, token]), int(self._machine.emits[state, token]))
        outcome = self._outcomes[region][token][event[self.spans[region][age]]]
        return outcome._replace(move=self._older.get(node, STAY)) if outcome.move == STAY else outcome


def _places_by_age(suffixes: SuffixGraph, limits: Limits) -> NDArray[np.intp]:
    """Return where the runs that have read the last 0, 1, … letters can be together, a row for each way.

    A lost run is forgotten, and so stands where the next younger one does.
    """
    rows, lost, base = suffixes.region.rows, suffixes.region.lost, suffixes.base
    ways: Numbering[tuple[int, ...]] = Numbering()
    ways[(base,) * (1 + len(suffixes.by_length))]
    for places in ways.states:
        for moved in dict.fromkeys(zip(*(rows[place] for place in places[:-1]), strict=True)):
            ways[tuple(accumulate(moved, lambda younger, x: younger if x == lost else x, initial=base))]
        limits.require("table_rows", len(ways) * len(places), "the cascade")
    return np.array(ways.states)
