"""A machine's cascade from the suffixes of its regions, and above them a cascade for all that is left."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.cascade.certificate import by_states
from synth.cascade.circuit import Circuit
from synth.cascade.construction import Candidate
from synth.cascade.form import Cascade
from synth.cascade.names import StateNames
from synth.cascade.readout import Wanted, read_out
from synth.cascade.towers.contraction import Contraction, Event
from synth.cascade.towers.encode import encode
from synth.cascade.towers.minimise import minimise
from synth.cascade.towers.suffix_wiring import wire_by_length, wire_suffixes
from synth.cascade.towers.suffixes import Present, SuffixGraph
from synth.cascade.towers.windows import windows_tower
from synth.cascade.wiring import gates_by_row
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.exploration import explore
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate

_ENDINGS = "those endings of the word so far that matter"


def suffix_cascade(loops: Loops, found: list[SuffixGraph], limits: Limits) -> Cascade:
    """Return levels of U1 for the suffixes of all regions side by side, and above them a tower of ranks."""
    machine = loops.machine
    if len(found[0].region.states) < machine.states:

        def by_ranks(rest: Transducer) -> list[Candidate]:
            return [Candidate(encode(minimise(windows_tower(Loops(rest), limits))))]

        return next(candidates_above(found, limits, by_ranks)).cascade
    _require_rows(found, limits)
    circuit = Circuit(machine.alphabet)
    answers = machine.emits[[*range(machine.states), 0, 0]]  # the real run is never lost or unknown
    wire = partial(wire_suffixes, circuit, found[0])
    columns = read_out(circuit, machine.output, machine.answers, answers, wire)
    return circuit.finish(machine.output, columns, "suffixes", _ENDINGS)


def candidates_above(
    found: list[SuffixGraph], limits: Limits, solve: Callable[[Transducer], Iterable[Candidate]]
) -> Iterator[Candidate]:
    """Yield the levels of U1 for the suffixes, under each cascade that `solve` finds for all that is left."""
    machine, contraction = found[0].region.machine, Contraction(found)
    _require_rows(found, limits)
    events = contraction.events(limits)
    rest, tokens = contraction.as_machine(events)

    def certificate(upper: Callable[[], Certificate]) -> Certificate:
        return _beside(found, contraction, dict(zip(events, tokens, strict=True)), upper(), limits)

    for upper in solve(rest):
        circuit, above = Circuit(machine.alphabet), upper.cascade
        wanted = [Wanted(x.name, np.isin(tokens, list(x.tokens)).astype(np.int64)) for x in above.inputs]
        columns = circuit.include(above, _from_events(circuit, found, contraction, events, wanted))
        method = f"suffixes and {above.construction}", f"{_ENDINGS}, and then {above.remembers}"
        reason = upper.certificate and partial(certificate, upper.certificate)
        yield Candidate(circuit.finish(machine.output, columns, *method), readable=True, certificate=reason)


class _Joint(NamedTuple):
    """Where a word has led the machine, the suffixes of each region and the upper cascade's certificate."""

    state: int
    present: tuple[Present, ...]
    node: int


def _beside(
    found: list[SuffixGraph],
    contraction: Contraction,
    token_of: dict[Event, int],
    upper: Certificate,
    limits: Limits,
) -> Certificate:
    """Return the product of the suffixes and the upper certificate, or the machine if that is too large.

    Once both are in a sink nothing reads the suffixes, so there they are forgotten.
    """
    machine, rows = found[0].region.machine, upper.delta.tolist()
    ends = {node for node, row in enumerate(rows) if set(row) == {node}}

    def successors(joint: _Joint) -> Iterator[_Joint]:
        events = contraction.events_at(joint.present)[FIRST_LETTER:]
        for state, event in zip(machine.rows[joint.state], events, strict=True):
            after = tuple(map(SuffixGraph.after, found, joint.present, repeat(event[0])))
            node = rows[joint.node][token_of[event] - FIRST_LETTER]
            yield _Joint(
                state, ((),) * len(found) if state in machine.sinks and node in ends else after, node
            )

    def allow(states: int) -> None:
        limits.require("explored_states", states * len(machine.alphabet), "the certificate")

    try:
        return by_states(explore(_Joint(0, tuple(x.after((), BOS) for x in found), 0), successors, allow)[1])
    except LimitError:
        return by_states(machine.delta)


def _require_rows(found: list[SuffixGraph], limits: Limits) -> None:
    rows = sum(len(each.steps[suffix]) + 1 for each in found for level in each.by_length for suffix in level)
    limits.require("table_rows", rows, "the cascade")


def _from_events(
    circuit: Circuit,
    found: list[SuffixGraph],
    contraction: Contraction,
    events: list[Event],
    wanted: list[Wanted],
) -> list[str]:
    """Add the suffixes' levels to a circuit, and return a wire for each table over the events."""
    ground = _from_one_region if len(events[0]) == 2 else _from_several_regions
    return ground(circuit, found, contraction, np.array(events), wanted)


def _from_one_region(
    circuit: Circuit,
    found: list[SuffixGraph],
    contraction: Contraction,
    events: NDArray,
    wanted: list[Wanted],
) -> list[str]:
    """Return a wire for each table over the events. The place and the token decide the event."""
    first_of_token = np.flatnonzero(events[:, 1] == 0)
    event_at = first_of_token + contraction.cases[0]
    return wire_suffixes(circuit, found[0], [Wanted(x.name, x.cells.ravel()[event_at]) for x in wanted])


def _from_several_regions(
    circuit: Circuit,
    found: list[SuffixGraph],
    contraction: Contraction,
    events: NDArray,
    wanted: list[Wanted],
) -> list[str]:
    """Return a wire for each table over the events, as a gate over the token and each region's cases."""
    tokens = np.arange(events[-1, 0] + 1)
    spelling = [
        (circuit.input(np.flatnonzero(tokens >> bit & 1).tolist()), events[:, 0] >> bit & 1)
        for bit in range(int(tokens[-1]).bit_length())
    ]
    names = StateNames(found[0].region.machine)
    for suffixes, cases, span in zip(found, contraction.cases, contraction.spans, strict=True):
        subject = f"what this token would do in {names.set_of(suffixes.region.states)}"
        bits = [
            Wanted(f"bit {bit} of {subject}", cases >> bit & 1)
            for bit in range(int(cases.max()).bit_length())
        ]
        by_age = wire_by_length(circuit, suffixes, bits)[-len(span) :]
        for wires, numbers in zip(by_age, events.T[span], strict=True):
            spelling += ((wire, numbers >> bit & 1) for bit, wire in enumerate(wires))
    return gates_by_row(circuit, spelling, [Wanted(name, cells.ravel()) for name, cells in wanted])
