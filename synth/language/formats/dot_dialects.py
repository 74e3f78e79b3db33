"""DOT labels whose meaning shows only in the drawing as a whole."""

from __future__ import annotations

from synth.language.formats.att import WEIGHT, note_label_zero, passable
from synth.language.formats.diagram import Diagram
from synth.language.formats.dot_graph import Graph, edge_place, shown_text
from synth.language.formats.labels import names_empty_word
from synth.language.text import quoted

_FSTDRAW_SETTINGS = {"center", "nodesep", "orientation", "ranksep"}
_HEAD_MOVES = {"L", "R", "S", "N"}


def settle_labels(graph: Graph, diagram: Diagram) -> None:
    """Take OpenFst's weights off the edges, and question labels that only look like symbols."""
    if graph.attributes.keys() >= _FSTDRAW_SETTINGS:
        _drop_weights(graph, diagram)
    places = {x["label"]: edge_place(s, t) for s, t, x in reversed(graph.edges) if x.get("label")}
    lines = {
        line.strip(): place
        for label, place in reversed(places.items())
        for line in shown_text(label).split("\n")
        if line.strip() and not diagram.user_declared(line.strip())
    }
    _refuse_moves(lines, diagram)
    if "X" in lines and lines.keys() <= {"0", "1", "X"}:
        diagram.note("any bit", "the label X was read as a symbol; if it is MONA's any bit, write 0,1")


def _drop_weights(graph: Graph, diagram: Diagram) -> None:
    """fstdraw writes `label/weight`, where other drawings mean `input/output`."""
    edges, symbols = [], set()
    for source, target, attributes in graph.edges:
        label = attributes.get("label", "")
        symbol, _, weight = label.rpartition("/")
        if symbol and WEIGHT.fullmatch(weight) and not diagram.user_declared(label):
            if not passable(weight, edge_place(source, target), diagram):
                continue
            label, attributes = symbol, {**attributes, "label": symbol}
        symbols.add(label.partition(":")[0])
        edges.append((source, target, attributes))
    graph.edges = edges
    note_label_zero(symbols, diagram)


def _refuse_moves(lines: dict[str, str], diagram: Diagram) -> None:
    """One label `a,b,R` may be a choice. If all are such triples, they are `read,write,move` or the like."""
    triples = {line: [part.strip() for part in line.split(",")] for line in lines}
    if any(len(parts) != 3 for parts in triples.values()):
        return
    heads = len(triples) > 1 and all(parts[2] in _HEAD_MOVES for parts in triples.values())
    for line, (read, middle, last) in triples.items():
        if heads or names_empty_word(middle) or middle in (read, last):
            machine = f"a pushdown automaton or Turing machine, by its label {quoted(line)}"
            diagram.refuse_machine(lines[line], machine)
