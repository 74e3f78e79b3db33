"""Why a cascade is right, as a certificate for the proof, and its file `certificate.json`.

The checker derives everything from the weights, so nothing here needs to be right for a proof to be sound.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from synth.base.errors import InputError
from synth.base.graphs import strong_components
from synth.base.kinds import Prime
from synth.cascade.form import Cascade, Component, Memory
from synth.language.exploration import explore
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate, InconclusiveError, Invariant, Narrowing, expect

FORMAT_VERSION = 1
_MOST_STEPS = 600  # the most transitions (states × letters) that `by_memory` explores


class _Held(NamedTuple):
    """Where a word has led a machine, the clock and a cascade."""

    state: int
    phase: int
    memory: Memory


class _Ended(NamedTuple):
    """A sink, with the place in the cascade's memory of a latch that is known to be set there."""

    sink: int
    latch: int


def by_states(delta: ArrayLike) -> Certificate:
    """Return the certificate of a cascade whose memory is a function of the state of the automaton `delta`.

    A component may hold junk in the states in which nothing reads it.
    """
    return Certificate(np.array(delta, np.intp), Invariant.INTERVALS)


def by_windows(machine: Transducer, window: int) -> Certificate:
    """Certify a cascade with delays of up to `window` letters below its latches.

    Delays tell the state only once a whole window lies inside a strong component, and until then the latches
    count those letters. So the automaton counts them too. Letters that move no state pass the delays by.
    """
    rows, component = machine.rows, strong_components(machine.rows)
    sizes = Counter(component)
    moving = (machine.delta != np.arange(machine.states)[:, None]).any(axis=0).tolist()

    def successors(node: tuple[int, int]) -> Iterator[tuple[int, int]]:
        state, read = node
        for target, moves in zip(rows[state], moving, strict=True):
            stays = component[target] == component[state] and sizes[component[state]] > 1
            yield target, min(read + moves, window) if stays else 0

    return Certificate(np.array(explore((0, 0), successors)[1], np.intp), Invariant.SETS)


def by_memory(cascade: Cascade, machine: Transducer) -> Certificate:
    """Certify any small cascade, by the product of its machine with the phase and the cascade's memory.

    The product is cut at a *fatal* latch, one that is never set outside a sink, since the other components
    then run on in every combination. A cascade with too many states is certified by its machine alone.
    """
    letters, sinks = len(machine.alphabet), set(machine.sinks)
    may_be_fatal = [
        level.prime is Prime.U2 and isinstance(part, Component)
        for level in cascade.levels
        for part in (*level.components, *level.counters)
    ]

    @cache
    def following(node: _Held) -> list[_Held]:
        phase = (node.phase + 1) % cascade.period
        moves = zip(machine.rows[node.state], cascade.successors(node.memory, phase), strict=True)
        return [_Held(state, phase, memory) for state, memory in moves]

    def cut(node: _Held) -> _Held | _Ended:
        return next((_Ended(node.state, place) for place in fatal if node.memory[place]), node)

    def until_fatal(node: _Held | _Ended) -> list[_Held | _Ended]:
        return [node] * letters if isinstance(node, _Ended) else list(map(cut, following(node)))

    def allow(states: int) -> None:
        expect(states * letters <= _MOST_STEPS, "the cascade has too many states")

    try:
        start = _Held(0, 0, cascade.start)
        outside = explore(start, lambda node: [x for x in following(node) if x.state not in sinks], allow)[0]
        held = zip(may_be_fatal, *(node.memory for node in outside), strict=True)
        fatal = [place for place, (is_latch, *bits) in enumerate(held) if is_latch and not any(bits)]
        return by_states(explore(cut(start), until_fatal, allow)[1])
    except InconclusiveError:
        return by_states(machine.delta)


def write_certificate(certificate: Certificate) -> bytes:
    """Return the content of `certificate.json`.

    >>> write_certificate(by_states([[1], [1]]))
    b'{"format_version":1,"invariant":"intervals","transitions":[[1],[1]]}\\n'
    """
    document = {
        "format_version": FORMAT_VERSION,
        "invariant": certificate.invariant.value,
        "transitions": certificate.delta.tolist(),
    }
    if certificate.floors:
        document["blocks"] = list(certificate.blocks)
        document["floors"] = [
            {
                "start": floor.start,
                "tiles": [[block, *tiles] for block, tiles in floor.tiles.items()],
                "writes": [[*move, code] for move, code in floor.writes.items()],
            }
            for floor in certificate.floors
        ]
        document["merges"] = [[layers, *floors] for layers, floors in certificate.merges.items()]
    return json.dumps(document, separators=(",", ":")).encode() + b"\n"


def read_certificate(content: bytes) -> Certificate:
    """Read what `write_certificate` wrote, or raise `InputError`. Only the shape of the data is checked."""
    try:
        document = json.loads(content)
        if (version := document["format_version"]) != FORMAT_VERSION:
            raise InputError(f"it has format {version!r:.20}, and this release reads {FORMAT_VERSION}")
        return Certificate(
            np.array(_rows(document["transitions"]), np.intp),
            Invariant(document["invariant"]),
            _numbers(document.get("blocks", [])),
            [
                Narrowing(
                    {block: tiles for block, *tiles in _rows(floor["tiles"])},
                    {(before, letter, after): code for before, letter, after, code in _rows(floor["writes"])},
                    *_numbers([floor["start"]]),
                )
                for floor in document.get("floors", [])
            ],
            {layers: (whole, begun) for layers, whole, begun in _rows(document.get("merges", []))},
        )
    except KeyError as error:
        raise InputError(f"it lacks the key {error}") from error
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"it is not in the form of a certificate: {error!s:.100}") from error


def _numbers(values: Any) -> Sequence[int]:
    if not isinstance(values, list) or not all(type(x) is int and 0 <= x < 2**31 for x in values):
        raise ValueError("a list of whole numbers from 0 up was expected")
    return values


def _rows(table: Any) -> list[Sequence[int]]:
    return [_numbers(row) for row in table]
