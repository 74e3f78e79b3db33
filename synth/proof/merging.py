"""Splitting and merging a machine's states, to forget what the layers above do not need.

The merged machine has every edge of the original, between the classes of its ends. So whatever the original
emits on a word, the merged one emits under some choices, *whichever* states were merged. If all its choices
give the same output, that is the model's output. If they do not, nothing follows about the model.

A copy of a state has all its edges, each to some copy of its target. So splitting loses no path either.
"""

from __future__ import annotations

import math

import numpy as np

from synth.proof.certificate import Regrouping, expect
from synth.proof.machine import Machine
from synth.proof.tables import Indices, Mask

MOST_PAIRS = 2**24


def regrouped(machine: Machine, proposal: Regrouping) -> Machine:
    """Split and merge the states as proposed, once the proposal is seen to keep every path."""
    states, targets, classes = proposal
    expect(len(states) and states[0] == 0 and _below(states, machine.states), "a copy has no original")
    _, edges = machine.edges_from(states)
    expect(targets.shape == edges.shape and _below(targets, len(states)), "an edge leads to no copy")
    expect((states[targets] == machine.target[edges]).all(), "an edge leads to a copy of another state")
    expect(classes.shape == states.shape and _below(classes, len(states)), "a copy has no class")
    expect(classes[0] == 0 and np.bincount(classes).all(), "the classes are not numbered from the start")
    return merged(machine.split(states, targets), classes)


def _below(numbers: Indices, bound: int) -> bool:
    return bool(numbers.ndim == 1 and numbers.min() >= 0 and numbers.max() < bound)


def merged(machine: Machine, classes: Indices) -> Machine:
    """Merge the states of each class. Classes are numbered from 0 without gaps, and state 0 is in class 0."""
    count = int(classes.max()) + 1
    assert classes[0] == 0
    shape = (count, machine.tokens, count, len(machine.vectors))
    expect(math.prod(shape) < 2**63, "the machine is too large to merge")
    ends = (classes[machine.source], machine.token, classes[machine.target], machine.vector)
    keys = np.sort(np.ravel_multi_index(ends, shape))
    source, token, target, vector = np.unravel_index(keys[np.append(True, keys[1:] != keys[:-1])], shape)
    first = source.searchsorted(np.arange(count + 1))
    return Machine(
        machine.bos, machine.vectors, machine.letters, machine.tokens, first, token, target, vector
    )


def companions(machine: Machine, delta: Indices) -> Mask:
    """Return the pairs of states that some word leads to in the machine and in `delta`, as a table."""
    met = np.zeros(machine.states * len(delta), bool)
    pairs = np.zeros(1, np.intp)
    while len(pairs):
        met[pairs] = True
        ours, theirs = np.divmod(pairs, len(delta))
        source, edges = machine.edges_from(ours)
        is_letter = machine.token[edges] < machine.letters
        source, edges = source[is_letter], edges[is_letter]
        after = machine.target[edges] * len(delta) + delta[theirs[source], machine.token[edges]]
        pairs = np.unique(after[~met[after]])
    return met.reshape(machine.states, len(delta))
