"""The certificate of a holonomy tower whose folder has none: which layers hold which of its floors.

The compiler drops floors that hold nothing, and moves bits down to earlier levels. So each level is read as
the fewest further floors whose blocks account for all that it emits.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.limits import Limits
from synth.cascade.certificate_tiles import by_holonomy
from synth.cascade.towers.holonomy import parts_of
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.certificate import Certificate, Narrowing, expect
from synth.proof.extraction import Stacker
from synth.proof.machine import StreamMachine
from synth.proof.merging import merged, merged_by_floors, narrowed, standing_values
from synth.proof.tables import Indices, RowNumbering

_PARAMETERS_FOR_EACH_IMAGE_SET = 10
_FLOORS_AHEAD = 6  # the most floors that one level may stand for
_MOST_COPIES, _FEW_COPIES = 8, 20_000  # for each state, and in all, while looking ahead
_MOST_MISSES = 4  # levels in a row that fit no floor


@np.errstate(all="ignore")
def as_holonomy(model: Model, machine: Transducer, limits: Limits, *, by_ranks: bool) -> Certificate:
    """Return the certificate that the model has if it was compiled from the machine's holonomy tower.

    The tower is that of all states or, with `by_ranks`, of one rank of strong components after another.
    Raises `InconclusiveError` if the layers do not follow it.
    """
    # A tower's tables have a row for each image set and letter, and its model some weights for each set.
    most = min(
        model.parameters // _PARAMETERS_FOR_EACH_IMAGE_SET, limits.table_rows // machine.emits.shape[1]
    )
    room = replace(limits, image_sets=min(limits.image_sets, 1 + most))
    loops = Loops(machine, model.period, limits)
    groups = parts_of(loops.dfa, by_ranks)
    expect(len(groups) > by_ranks, "the machine has one rank")
    expect(loops.cycle(room) is None, "the language has no holonomy tower of flip-flops")
    certificate = by_holonomy(loops, groups, room)
    stacker, floors = Stacker(model, limits), certificate.floors
    expect(2 * len(floors) >= len(model.layers) - (model.period > 1), "the tower has too few floors")
    below, origins = StreamMachine.embedding(model, certificate.delta, limits)
    below, labels = merged(below, np.take(certificate.blocks, origins)[:, None])
    blocks = labels[:, 0]
    merges, done, misses = {}, 0, 0
    while stacker.layers_left > 2:
        below, origins = stacker.deepen(below)
        blocks, ahead = blocks[origins], floors[done : done + misses + _FLOORS_AHEAD + 1]
        whole, begun = next(_readings(below, blocks, ahead, limits), (0, 0))
        misses = 0 if whole else misses + 1
        expect(misses < _MOST_MISSES, "the layers do not follow the tower")
        if whole:
            below, blocks = merged_by_floors(below, blocks, ahead[:whole], ahead[whole:begun], limits)
            merges[stacker.layers_left] = done + whole, done + begun
            done += whole
    return replace(certificate, merges=merges)


def _readings(
    machine: StreamMachine, blocks: Indices, floors: Sequence[Narrowing], limits: Limits
) -> Iterator[tuple[int, int]]:
    """Yield each pair (whole, begun) that fits the layers so far, with the fewest floors first.

    A pair says that the layers hold all of the first `whole` floors, and part of the others up to `begun`. It
    fits if the blocks of those floors decide what the machine emits.
    """
    standing, most = standing_values(machine), max(_FEW_COPIES, _MOST_COPIES * machine.states)
    for count, floor in enumerate(floors):
        machine, origins, tiles = narrowed(machine, blocks, floor, limits)
        standing, both, blocks = standing[origins], np.column_stack([blocks[origins], tiles]), tiles
        if count and _accounts_for(machine, both, standing):
            yield count, count + 1
        if _accounts_for(machine, tiles[:, None], standing):
            yield count + 1, count + 1
        if machine.states > most:
            return


def _accounts_for(machine: StreamMachine, blocks: Indices, standing: Indices) -> bool:
    """Return whether a state's labels, a token and the next blocks decide the vector and the next labels."""
    known = RowNumbering()(blocks)
    labels = RowNumbering()(np.column_stack([known, standing]))
    causes = (labels[machine.source] * machine.tokens + machine.token) * (known.max() + 1)
    found, cause_of = np.unique(causes + known[machine.target], return_inverse=True)
    effects, by_cause = labels[machine.target] * len(machine.vectors) + machine.vector, np.zeros_like(found)
    by_cause[cause_of] = effects
    return bool((by_cause[cause_of] == effects).all())
