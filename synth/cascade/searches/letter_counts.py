"""Machines that only count their letters, such as "at least 20 a's and fewer than 3 b's", in one layer."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, islice
from math import prod

import numpy as np

from synth.base.kinds import Prime
from synth.cascade.certificate import by_states
from synth.cascade.circuit import Circuit
from synth.cascade.construction import Candidate, Problem
from synth.cascade.cover import row_set
from synth.cascade.names import either, token_name
from synth.cascade.readout import read_out
from synth.cascade.wiring import Tabulator
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.transducer import UNREAD, Transducer

_MOST_CASES = 200_000
_FEW_CUTS, _MOST_SUMS = 3, 26


def letter_counts(problem: Problem, layers_to_beat: int | None) -> Iterator[Candidate]:
    """Offer a counter for each letter, if the order of the letters never matters.

    A letter for which it matters only whether it occurs takes a latch, so such languages need no counters.
    """
    machine, delta = problem.machine, problem.machine.delta
    if (
        Prime.U2 not in problem.profile.head_for
        or problem.period > 1
        or problem.loops.revisited_state is not None
        or machine.states == 1
    ):
        return
    if 2 ** (delta.shape[1] - 1) > _MOST_CASES or any(
        (delta[delta[:, a], b] != delta[delta[:, b], a]).any()
        for a, b in combinations(range(delta.shape[1]), 2)
    ):
        return
    cuts = [_cuts(machine, letter) for letter in range(delta.shape[1])]
    most = 1 if problem.capacity is None else problem.capacity.one_way(problem.profile)
    shape = [len(counts) + 1 for counts in cuts]
    if max(count for counts in cuts for count in counts) > most or prod(shape) > _MOST_CASES:
        return
    # A case chooses for each letter the stretch between two cuts in which its count lies.
    states = np.zeros(1, np.intp)
    for letter, counts in enumerate(cuts):
        reached = [states]
        for _ in range(max(counts, default=0)):
            reached.append(delta[reached[-1], letter])
        states = np.column_stack([reached[count] for count in (0, *counts)]).ravel()
    stretches = np.unravel_index(np.arange(prod(shape)), shape)
    least = [np.array([0, *counts])[stretch] for counts, stretch in zip(cuts, stretches, strict=True)]
    below = [np.array([*counts, np.inf])[stretch] for counts, stretch in zip(cuts, stretches, strict=True)]
    circuit, columns, unknown = Circuit(machine.alphabet), {}, {}
    for letters in _counted_sets(cuts):
        counts = sorted({count for letter in letters for count in cuts[letter]})
        fewest, most_read = sum(least[x] for x in letters), sum(below[x] - 1 for x in letters)
        for count, wire in zip(counts, _thresholds(circuit, machine, letters, counts), strict=True):
            columns[wire], unknown[wire] = (
                row_set(fewest >= count),
                row_set((fewest < count) & (most_read >= count)),
            )
    cells = machine.emits[states]
    cells[1:, BOS] = UNREAD
    outputs = read_out(
        circuit, machine.output, machine.answers, cells, Tabulator(circuit, columns, unknown).wires
    )
    remembers = "how often each letter has occurred, since their order does not matter"
    cascade = circuit.finish(machine.output, outputs, "letter counts", remembers)
    yield Candidate(cascade, readable=True, certificate=lambda: by_states(delta))


def _counted_sets(cuts: list[list[int]]) -> list[tuple[int, ...]]:
    """Return the sets of letters whose total may be counted: each letter, and sums of those with many cuts.

    A threshold on a sum cuts each of its letters' counts at every number, and would take a term for each.
    """
    busy = [letter for letter, counts in enumerate(cuts) if len(counts) > _FEW_CUTS]
    sums = (letters for size in range(2, len(busy) + 1) for letters in combinations(busy, size))
    return [*((letter,) for letter, counts in enumerate(cuts) if counts), *islice(sums, _MOST_SUMS)]


def _cuts(machine: Transducer, letter: int) -> list[int]:
    """Return each k such that k of this letter can give other outputs than k − 1, all else being equal."""
    others = np.delete(machine.delta, letter, axis=1)
    states = fresh = np.zeros(1, np.intp)  # those of the words without the letter, then with one, and so on
    while fresh.size:
        fresh = np.setdiff1d(others[fresh], states)
        states = np.union1d(states, fresh)
    cuts, count = [], 0
    while ((after := machine.delta[states, letter]) != states).any():
        count += 1
        if (machine.output_classes[after] != machine.output_classes[states]).any():
            cuts.append(count)
        states = after
    return cuts


def _thresholds(
    circuit: Circuit, machine: Transducer, letters: tuple[int, ...], counts: list[int]
) -> list[str]:
    """Return for each count a wire that is 1 once these letters have been read so often in all."""
    tokens = [FIRST_LETTER + letter for letter in letters]
    shown, reading = [token_name(machine.alphabet, token) for token in tokens], circuit.input(tokens)
    if counts == [1]:
        return [circuit.component(Prime.U2, f"seen {either(shown)}", reading)]
    name = "the number of " + either([f"{letter}'s" for letter in shown], " and ")
    counter = circuit.counter(name, [(reading, 1)], 0, counts[-1])
    return [circuit.threshold(counter, count) for count in counts]
