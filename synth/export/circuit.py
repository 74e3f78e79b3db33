"""`circuit.json`: a model's named slots, and its circuit as a graph of what reads what another wrote."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.model.form import Model, Slot

if TYPE_CHECKING:
    import networkx as nx

CIRCUIT = "circuit.json"
FORMAT_VERSIONS = (1, 2)  # the second gives each slot a direction


@dataclass(frozen=True)
class CircuitNode:
    """A part of a model that adds to the residual stream at `stage`, having read it as it was just before.

    `reads` gives for each of its inputs the coordinates with a weight that is not 0, and `writes` the same
    for its output.
    """

    name: str
    stage: int
    place: Mapping[str, str | int]
    reads: Mapping[str, list[int]]
    writes: list[int]

    @classmethod
    def embedding(cls, W: NDArray) -> CircuitNode:
        """Return the first node, from its tokens × width matrix."""
        return cls("embed", 0, {"kind": "embedding"}, {}, _rows(W.T))

    @classmethod
    def head(cls, layer: int, head: int, q: NDArray, k: NDArray, v: NDArray, out: NDArray) -> CircuitNode:
        """Return a head's node, from its in × out matrices."""
        reads = {"q": _rows(q), "k": _rows(k), "v": _rows(v)}
        place: dict[str, str | int] = {"kind": "head", "layer": layer, "head": head}
        return cls(f"a{layer}.h{head}", 2 * layer + 1, place, reads, _rows(out.T))

    @classmethod
    def mlp(cls, layer: int, first: NDArray, last: NDArray, bias: NDArray) -> CircuitNode:
        """Return an MLP's node, from its first and last in × out matrices, and the last one's bias."""
        writes = _rows(np.vstack([last, bias]).T)
        return cls(f"m{layer}", 2 * layer + 2, {"kind": "mlp", "layer": layer}, {"in": _rows(first)}, writes)

    @classmethod
    def logits(cls, layers: int, W: NDArray) -> CircuitNode:
        """Return the last node, from its width × logits matrix."""
        return cls("logits", 2 * layers + 1, {"kind": "logits"}, {"in": _rows(W)}, [])


def _rows(W: NDArray) -> list[int]:
    return np.flatnonzero(W.any(axis=1)).tolist()


def plain_nodes(model: Model) -> Iterator[CircuitNode]:
    """Yield the nodes of a plain model, in the order of their stages."""
    yield CircuitNode.embedding(model.W_E if model.W_pos is None else np.vstack([model.W_E, model.W_pos]))
    for i, x in enumerate(model.layers):
        yield from (CircuitNode.head(i, h, x.W_Q[h], x.W_K[h], x.W_V[h], x.W_O[h]) for h in range(x.heads))
        if x.mlp:
            yield CircuitNode.mlp(i, x.mlp[0].W, *x.mlp[-1])
    yield CircuitNode.logits(len(model.layers), model.unembed.W)


def circuit(
    nodes: Sequence[CircuitNode], slots: Sequence[Slot], directions: NDArray | None = None
) -> dict[str, Any]:
    """Return `circuit.json` for nodes in the order of their stages. docs/stock.md describes it.

    Without slots, nothing is known to be cleared, so a reader gets an edge from every earlier writer of its
    coordinates. In a rotated model, row i of `directions` is where the nodes' coordinate i has gone.
    """
    history, edges = _History(slots), []
    for stage, group in groupby(enumerate(nodes), key=lambda pair: pair[1].stage):
        alongside = list(group)
        edges += [
            {"source": nodes[source].name, "target": node.name, "input": port, "slots": carried}
            for _, node in alongside
            for port, coordinates in node.reads.items()
            for source, carried in sorted(history.sources(coordinates, stage - 1).items())
        ]
        history.write(stage, {number: node.writes for number, node in alongside})
    return {
        "format_version": 1 if directions is None else 2,
        "slots": [
            slot.to_json() | ({} if directions is None else {"direction": directions[slot.index].tolist()})
            for slot in slots
        ],
        "nodes": [{"name": node.name, **node.place} for node in nodes],
        "edges": edges,
    }


def circuit_graph(folder: str | os.PathLike[str]) -> nx.MultiDiGraph:
    """Return an export's circuit as a networkx graph.

    A node has its `kind` and `stage`, and a head or MLP its `layer` and `head`. An edge's key is the input of
    its target (`q`, `k`, `v` or `in`), and its `slots` are the entries of `circuit.json` that it carries.
    """
    import networkx as nx

    path, graph = Path(folder, CIRCUIT), nx.MultiDiGraph()
    try:
        document = json.loads(path.read_bytes())
        if (version := document["format_version"]) not in FORMAT_VERSIONS:
            raise InputError(f"{path} has format {version!r}; this release reads 1 and 2")
        stage = -1
        for node in document["nodes"]:
            stage = 2 * node["layer"] + 1 + (node["kind"] == "mlp") if "layer" in node else stage + 1
            graph.add_node(node.pop("name"), **node, stage=stage)
        for edge in document["edges"]:
            slots = [document["slots"][place] for place in edge["slots"]]
            graph.add_edge(edge["source"], edge["target"], edge["input"], slots=slots)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; synth export writes it") from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    return graph


class _History:
    """Which nodes have written each coordinate: those whose sum it holds, and groups whose writes cancel."""

    def __init__(self, slots: Sequence[Slot]) -> None:
        self._slots = slots
        self._slots_in: dict[int, list[int]] = defaultdict(list)
        for number, slot in enumerate(slots):
            self._slots_in[slot.index].append(number)
        self._standing: dict[int, dict[int, int]] = defaultdict(dict)  # each writer, with its stage
        self._cancelled: dict[int, dict[int, list[int]]] = defaultdict(dict)  # each writer, with its group

    def write(self, stage: int, writes: Mapping[int, list[int]]) -> None:
        """Record the coordinates that each node of a stage writes."""
        for node, coordinates in writes.items():
            for index in coordinates:
                self._standing[index][node] = stage
                if self._slot(index, stage) is None and self._slot(index, stage - 1) is not None:
                    group = list(self._standing.pop(index))
                    self._cancelled[index] |= dict.fromkeys(group, group)

    def sources(self, coordinates: list[int], stage: int) -> dict[int, list[int]]:
        """Return the nodes whose outputs sum to these coordinates at a stage, with the slots that each wrote.

        A node writes many coordinates. If one of its writes was cancelled, and the node is a source for the
        sake of another, then whatever cancels it must be a source too.
        """
        found: dict[int, list[int]] = {}
        for index in coordinates:
            slot = self._slot(index, stage)
            for node, written in self._standing[index].items():
                carried = found.setdefault(node, [])
                if slot is not None and written >= self._slots[slot].first:
                    carried.append(slot)
        for node in (queue := list(found)):
            for index in coordinates:
                for other in self._cancelled[index].get(node, ()):
                    if other not in found:
                        found[other] = []
                        queue.append(other)
        return found

    def _slot(self, index: int, stage: int) -> int | None:
        slots = self._slots
        return next((n for n in self._slots_in[index] if slots[n].first <= stage <= slots[n].last), None)
