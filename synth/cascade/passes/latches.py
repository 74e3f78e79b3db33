"""Bits of the state that a latch can hold.

A latch is 0 for as long as the word makes only *quiet* events. If it is 0 at a node, every event on every
path to that node is quiet. So the least set of quiet events around a node is a closure under one rule: if a
quiet event leads on from a node where the latch is 0, the latch is 0 at its target too.
"""

from __future__ import annotations

import numpy as np

from synth.base.kinds import Prime
from synth.cascade.passes.budget import StepBudget
from synth.cascade.passes.events import events_of
from synth.cascade.passes.knowledge import Feature, Knowledge

_RULES_A_STEP = 8


class LatchFinder:
    """Finds latches that the top level's events can drive. A set of events is an integer's bits."""

    def __init__(self, level: Knowledge, budget: StepBudget) -> None:
        component, self._budget = level.graph.component, budget
        moves = [(x, 1 << number, y) for number, event in enumerate(events_of(level)) for x, y in event.moves]
        moves.sort(key=lambda move: component[move[2]])
        budget.spend(len(moves))
        leading = [0] * len(component)  # for each strong component, the events on the paths into it
        for source, event, target in moves:
            leading[component[target]] |= leading[component[source]] | event
        self._leading = [leading[number] for number in component]
        rules = dict.fromkeys((self._leading[x] | event, self._leading[y]) for x, event, y in moves)
        self._rules = [(given, implied) for given, implied in rules if given != implied]
        self._loud: dict[int, int] = {}

    def parting(self, first: int, second: int) -> Feature | None:
        """Return a latch with different values at two nodes, or None if there is none."""
        for zero, one in ((first, second), (second, first)):
            quiet, needed = self._leading[zero], self._leading[one]
            if needed & ~quiet and needed & (loud := self._loud_around(quiet)):
                return Feature(Prime.U2, np.array([bool(x & loud) for x in self._leading], np.int64))
        return None

    def _loud_around(self, quiet: int) -> int:
        """Return the events outside the closure of these quiet ones."""
        if quiet in self._loud:
            return self._loud[quiet]
        loud, before, rules = ~quiet, 0, self._rules
        while loud != before:
            self._budget.spend(1 + len(rules) // _RULES_A_STEP)
            before, unused = loud, []
            for rule in rules:
                if rule[0] & loud:
                    unused.append(rule)
                else:
                    loud &= ~rule[1]
            rules = unused
        self._loud[quiet] = loud
        return loud
