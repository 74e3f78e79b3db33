"""Why a cascade is right, as a certificate for the proof, and its file `certificate.json`.

The checker derives everything from the weights, so nothing here needs to be right for a proof to be sound.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from synth.base.errors import InputError
from synth.base.graphs import strong_components
from synth.language.exploration import explore
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate, Invariant, Narrowing

FORMAT_VERSION = 1


def by_states(delta: ArrayLike) -> Certificate:
    """Certify a cascade in which this automaton's state decides each component that is read in that state."""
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
