"""Splitting and merging a machine's states, to forget what the layers above do not need.

The merged machine has every edge of the original, between the classes of its ends. So whatever the original
emits on a word, the merged one emits under some choices, *whichever* states were merged. If all its choices
give the same output, that is the model's output. If they do not, nothing follows about the model.

A copy of a state has all its edges, each to some copy of its target. So splitting loses no path either.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from synth.base.limits import Limits
from synth.proof.certificate import Narrowing, expect
from synth.proof.machine import EDGES_TO_A_STATE, StreamMachine
from synth.proof.tables import Indices, RowNumbering, ranked

_HOLD = -1


def merged(machine: StreamMachine, labels: Indices) -> tuple[StreamMachine, Indices]:
    """Merge the states whose rows of `labels` are equal. Return the result, and the row of each state."""
    numbering = RowNumbering()
    classes, count = numbering(labels), len(numbering.keys)  # state 0 comes first, and so stays state 0
    shape = (count, machine.tokens, count, len(machine.vectors))
    expect(math.prod(shape) < 2**63, "the machine is too large to merge")
    ends = (classes[machine.source], machine.token, classes[machine.target], machine.vector)
    keys = np.sort(np.ravel_multi_index(ends, shape))
    source, token, target, vector = np.unravel_index(keys[np.append(True, keys[1:] != keys[:-1])], shape)
    first, rows = source.searchsorted(np.arange(count + 1)), numbering.table(np.intp)
    return StreamMachine(
        machine.bos, machine.vectors, machine.letters, machine.tokens, first, token, target, vector
    ), rows


def merged_by_floors(
    machine: StreamMachine,
    blocks: Indices,
    whole: Sequence[Narrowing],
    begun: Sequence[Narrowing],
    limits: Limits,
) -> tuple[StreamMachine, Indices]:
    """Narrow the states' blocks by the `whole` floors, and merge the states that then have the same block.

    The model remembers the chain of blocks that led there, but the layers above need only the last. States
    stay apart if they differ in the floors that are `begun`, or in a bit that is still to be read. Returns
    the merged machine and the block of each of its states.
    """
    labels = np.column_stack([standing_values(machine), blocks])
    for number, floor in enumerate([*whole, *begun]):
        machine, origins, tiles = narrowed(machine, labels[:, -1], floor, limits)
        labels = np.column_stack([labels[origins, : 1 if number < len(whole) else None], tiles])
    machine, labels = merged(machine, labels)
    return machine, labels[:, 1]


def narrowed(
    machine: StreamMachine, blocks: Indices, floor: Narrowing, limits: Limits
) -> tuple[StreamMachine, Indices, Indices]:
    """Split the states by a floor's code. Return the copies, the original of each, and the tile it is in."""
    names, block = np.unique(blocks, return_inverse=True)
    shape = (len(names), machine.tokens, len(names))
    moves = np.ravel_multi_index((block[machine.source], machine.token, block[machine.target]), shape)
    moves, move_of = np.unique(moves, return_inverse=True)
    before, tokens, after = np.unravel_index(moves, shape)
    by_move = [
        floor.start
        if move[1] == machine.letters
        else floor.writes.get(move, _HOLD)
        if move[2] in floor.tiles
        else 0
        for move in zip(names[before].tolist(), tokens.tolist(), names[after].tolist(), strict=True)
    ]
    writes, width = np.array(by_move)[move_of], 1 + max(floor.start, *by_move)
    expect(floor.start >= 0 and machine.states * width < 2**62, "a floor has a code out of range")

    def successors(pairs: Indices) -> Indices:
        places, edges = machine.edges_from(pairs // width)
        return machine.target[edges] * width + np.where(
            writes[edges] < 0, pairs[places] % width, writes[edges]
        )

    pairs = _reachable(floor.start, successors, limits)
    order, (origins, codes) = pairs.argsort(), np.divmod(pairs, width)
    tiles = [floor.tiles.get(name, (name,)) for name in blocks[origins].tolist()]
    expect(all(tiles), "a block has no tiles")
    narrower = [found[code % len(found)] for found, code in zip(tiles, codes.tolist(), strict=True)]
    targets = order[pairs[order].searchsorted(successors(pairs))]
    return machine.split(origins, targets), origins, np.array(narrower, np.intp)


def standing_values(machine: StreamMachine) -> Indices:
    """Return a number for each state, which is equal where the states agree in all standing coordinates.

    A coordinate is *standing* if all edges from any one state emit the same value in it, as with a stored bit
    that a later layer has still to read.
    """
    vectors, count = machine.vectors.view(np.uint32), len(machine.vectors)
    vectors = vectors[:, (vectors != vectors[0]).any(axis=0)]
    first = machine.vector[machine.first[:-1]]
    one, other = np.divmod(ranked(first[machine.source] * count + machine.vector, count**2)[0], count)
    return RowNumbering()(vectors[:, (vectors[one] == vectors[other]).all(axis=0)])[first]


def companions(machine: StreamMachine, delta: Indices, limits: Limits) -> tuple[Indices, Indices]:
    """Return the pairs of states that some word leads to in the machine and in `delta`, as two arrays."""

    def successors(pairs: Indices) -> Indices:
        places, edges = machine.edges_from(pairs // len(delta))
        is_letter = machine.token[edges] < machine.letters
        theirs, edges = pairs[places[is_letter]] % len(delta), edges[is_letter]
        return machine.target[edges] * len(delta) + delta[theirs, machine.token[edges]]

    return np.divmod(_reachable(0, successors, limits), len(delta))


def _reachable(start: int, successors: Callable[[Indices], Indices], limits: Limits) -> Indices:
    """Return the numbers that `successors` leads to from `start`, which comes first."""
    seen, levels, followed = {start}, [np.array([start], np.intp)], 0
    while len(levels[-1]):
        after = successors(levels[-1])
        fresh, followed = set(np.unique(after).tolist()) - seen, followed + len(after)
        seen |= fresh
        limits.require("explored_states", len(seen) + followed // EDGES_TO_A_STATE, "the certificate")
        levels.append(np.array(sorted(fresh), np.intp))
    return np.concatenate(levels)
