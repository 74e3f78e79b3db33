"""Regions of a machine in which the last letters may be able to decide the state."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.graphs import reachable, reversed_graph
from synth.language.transducer import Transducer

_MOST_DELIMITERS = 4  # that are tried as the entrance to a region
_MOST_PAIRS_A_STATE = 16  # that are followed on the way to a region


@dataclass(frozen=True)
class Region:
    """Some states that a run enters at most once, as a complete automaton of their own.

    Its states are *places*: place i is `states[i]`, and one more, `lost`, stands for a run that has left. A
    letter that leads to the same place wherever it stays inside is a *reset*: it leads there from every
    place, `lost` included. A region is *closed* if runs enter it only at the start or by a reset. Then, while
    the machine is in the region, this automaton is in the same state wherever it began.

    A last place, `unknown`, is for a run that starts in the middle of a word. It reads its first letter as
    the machine reads the last of a long run of that letter, and so assumes nothing of the letters before.
    """

    machine: Transducer
    states: list[int]
    rows: list[list[int]]
    is_closed: bool
    entrances: frozenset[int]  # the places that a letter leads to from outside

    @property
    def lost(self) -> int:
        return len(self.states)

    @property
    def unknown(self) -> int:
        return self.lost + 1

    @property
    def holds_start(self) -> bool:
        return self.states[0] == 0

    @classmethod
    def of(cls, machine: Transducer, states: list[int]) -> Region:
        """Return the region of these states, which are in rising order."""
        lost = len(states)
        place = np.full(machine.states, lost)
        place[states] = np.arange(lost)
        targets = place[machine.delta]
        lowest, highest = targets.min(axis=0), np.where(targets == lost, -1, targets).max(axis=0)
        is_reset = lowest == highest
        entering = targets[place == lost]
        letters, after_run = np.arange(len(machine.alphabet)), machine.delta
        for _ in range(machine.states.bit_length()):
            after_run = after_run[after_run, letters]
        table = np.vstack([targets[states], np.full(len(letters), lost), place[after_run[states[0]]]])
        return cls(
            machine,
            states,
            rows=np.where(is_reset, lowest, table).tolist(),
            is_closed=bool((entering[:, ~is_reset] == lost).all()),
            entrances=frozenset(entering[entering != lost].tolist()),
        )

    def keeps_pace_from(self, base: int) -> bool:
        """Return whether a run that begins at `base` with the word is seen to be wherever the machine enters.

        That is so where the region looks for words that the states before it were looking for as well.
        """
        if self.is_closed:
            return True
        rows, place_of = self.machine.rows, {state: place for place, state in enumerate(self.states)}
        before = reachable(reversed_graph(rows), self.states)
        pairs, seen = [(0, base)], {(0, base)}
        for state, place in pairs:
            for target, shadow in set(zip(rows[state], self.rows[place], strict=True)) - seen:
                if target in place_of:
                    if place_of[target] != shadow:
                        return False
                elif target in before:
                    seen.add((target, shadow))
                    pairs.append((target, shadow))
            if len(pairs) > _MOST_PAIRS_A_STATE * len(before):
                return False
        return True


def cyclic_groups(loops: Loops) -> Iterator[list[set[int]]]:
    """Yield ways to group the states so that, outside the groups, the machine has no cycle but self-loops.

    A definite machine is one group. Otherwise one group may span all strong components of several states,
    or each of those may be its own.
    """
    machine = loops.dfa
    cyclic = [set(group) for group in loops.strong_members if len(group) > 1]
    if loops.definiteness_degree is not None:
        yield [set(range(machine.states))]
    elif cyclic:
        states = set().union(*cyclic)
        yield [reachable(reversed_graph(machine.rows), states) & reachable(machine.rows, states)]
        if len(cyclic) > 1:
            yield cyclic


def regions(loops: Loops, group: set[int], taken: set[int], with_leads: bool) -> Iterator[Region]:
    """Yield the regions that hold a group and no state that is `taken`; `with_leads`, the largest first.

    A *lead* is a loop-free state that leads to the group. Including the leads saves a latch for each of their
    ranks: all of them, or those after a delimiter that the group cannot read. Such a region must be closed.
    The group alone need not be, nor the group with the leads that enter it, such as the root of a word list.
    """
    machine, backwards = loops.dfa, reversed_graph(loops.dfa.rows)
    before = reachable(backwards, group) - group
    lead = before - reachable(backwards, (x for x in before if x in taken or x in machine.rows[x]))
    readable = np.isin(machine.delta[sorted(group)], sorted(group)).any(axis=0)
    entered = (lead.intersection(column) for column in machine.delta.T[~readable].tolist())
    tails = [
        lead & reachable(machine.rows, states) for states in islice(filter(None, entered), _MOST_DELIMITERS)
    ]
    few = [frozenset(), frozenset(x for x in lead if not group.isdisjoint(machine.rows[x]))]
    many = [*map(frozenset, [lead, *sorted(tails, key=len, reverse=True)])]
    for extra in dict.fromkeys([*many, *few] if with_leads else [*few, *reversed(many)]):
        region = Region.of(machine, sorted(group | extra))
        if region.is_closed or extra in few:
            yield region
