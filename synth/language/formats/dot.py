"""Automata drawn in Graphviz DOT, under the usual conventions for start and accepting states."""

from __future__ import annotations

import re

from synth.base.errors import InputError
from synth.language.alphabet import Letter
from synth.language.formats.diagram import Diagram, Label
from synth.language.formats.dot_dialects import (
    drop_weights,
    question_labels,
    read_dialect,
    refuse_other_machines,
    refuse_unread,
)
from synth.language.formats.dot_graph import (
    Attributes,
    DotGraph,
    Edge,
    Html,
    edge_place,
    label_of,
    shown_text,
)
from synth.language.formats.dot_outputs import (
    input_output_pairs,
    is_mealy,
    question_slashes,
    read_state_outputs,
)
from synth.language.formats.dot_syntax import read_graph
from synth.language.formats.labels import is_plain_symbol, read_label, single
from synth.language.formats.writing import DOT_VERSION
from synth.text.wording import quoted

_START_FLAGS = ("root", "start", "initial", "is_start", "is_initial", "isinitial")
_FINAL_FLAGS = ("accepting", "accept", "final", "is_final", "is_accepting", "isaccepting")
_UNDRAWN_SHAPES = ("none", "point", "plaintext", "plain")
_START_NAME = re.compile(r"[\s_]*(?:start(?:ing)?|init(?:ial)?|begin|entry|fake|dummy|null|nil|)[\s_0-9]*")
_LOOKS = ("shape", "style", "color", "fillcolor", "fontcolor", "penwidth")
_START_LABELS = ("", "start", "init", "initial")
_OMEGA = re.compile(r"b[uü]e?chi|\b(?:inf|fin)\(|rabin|streett|^\s*t?\s*\[all\]", re.IGNORECASE)


def read_dot(text: str, diagram: Diagram) -> None:
    """Read a digraph whose nodes are states and whose edge labels are symbols."""
    graph = read_graph(text, diagram)
    version = graph.attributes.get("synth_format")
    if version not in (None, DOT_VERSION):
        diagram.refuse("synth_format", f"only version {DOT_VERSION} of the format is known")
    if _OMEGA.search(shown_text(graph.attributes.get("label", ""))):
        diagram.refuse_machine("the graph's label", "an ω-automaton (if not, remove that label)")
    foreign = version is None and not diagram.labelled
    if foreign:
        refuse_unread(graph, diagram)
        drop_weights(graph, diagram)
    if version is None:
        refuse_other_machines(graph, any(map(_accepts, graph.nodes.values())), diagram)
    transitions = _read_marks(graph, diagram)
    for source, target, attributes in transitions:
        if attributes.get("dir", "forward") != "forward" and source != target:
            cause = f"dir={attributes['dir']} leaves the edge's direction in doubt; remove it"
            diagram.refuse(edge_place(source, target), cause)
    if not (foreign and read_dialect(graph, transitions, diagram)):
        question_labels(transitions if foreign else [], diagram)
        _add_transitions(transitions, version is not None, diagram)
    if not diagram.starts and diagram.start is None:
        diagram.refuse(
            "",
            "the automaton has no start state; name it with --start, or mark it with "
            "`__start0 [shape=none]; __start0 -> STATE`",
        )


def _add_transitions(transitions: list[Edge], own: bool, diagram: Diagram) -> None:
    """Add edges whose labels are symbols, with outputs or not. `own` says that this project wrote them."""
    mealy = is_mealy([label_of(x) or "" for _, _, x in transitions], own, diagram)
    labels: dict[tuple[str, str | None], list[Label]] = {}
    for source, target, attributes in transitions:
        place = edge_place(source, target)
        pairs = (
            input_output_pairs(attributes, place, diagram)
            if mealy
            else [(_text(attributes, place, diagram), None)]
        )
        for written, output in pairs:
            key = (written, attributes.get("symbols") if own else None)
            if key not in labels:
                labels[key] = _read_label(*key, own, place, diagram)
            for label in labels[key]:
                diagram.add_edge(source, label, target, place)
                if output:
                    diagram.add_edge_output(source, label, (output,), place)
    if mealy and not own:
        question_slashes(diagram)


def _flagged(attributes: Attributes, flags: tuple[str, ...]) -> bool:
    return any(
        key.lower() in flags and value.lower() in ("true", "yes", "1") for key, value in attributes.items()
    )


def _accepts(attributes: Attributes) -> bool:
    rings = attributes.get("peripheries", "")
    doubled = attributes.get("shape", "").lower().startswith("double")
    return (rings not in ("0", "1") if rings.isdecimal() else doubled) or _flagged(attributes, _FINAL_FLAGS)


def _undrawn(attributes: Attributes) -> bool:
    return attributes.get("shape", "").lower() in _UNDRAWN_SHAPES or "invis" in attributes.get("style", "")


def _read_marks(graph: DotGraph, diagram: Diagram) -> list[Edge]:
    """Find the start and accepting states, and return the edges that are transitions."""
    edges = [edge for edge in graph.edges if label_of(edge[2]) or "invis" not in edge[2].get("style", "")]
    sources, targets = {edge[0] for edge in edges}, {edge[1] for edge in edges}
    labelled = [(s, t, text.strip().lower()) for s, t, x in edges if (text := label_of(x))]
    readers = {source for source, _, text in labelled if text}
    symbol_readers = {source for source, _, text in labelled if text not in _START_LABELS}

    def is_arrow_tail(name: str) -> bool:
        node = graph.nodes[name]
        if re.fullmatch("__start[0-9]*", name):
            return True
        named = (_START_NAME.fullmatch(name.lower()) and not name.isdecimal()) or node.get("label") == ""
        return name not in symbol_readers if _undrawn(node) else bool(named) and name not in readers

    tails = set(filter(is_arrow_tail, sources - targets))
    ends = targets - sources - {target for _, target, _ in labelled}
    heads = {name for name in ends if _undrawn(graph.nodes[name]) and not _accepts(graph.nodes[name])}
    heads -= {target for source, target, _ in edges if source in tails}
    states = {name: node for name, node in graph.nodes.items() if name not in tails and name not in heads}
    diagram.starts += [target for source, target, _ in edges if source in tails]
    diagram.starts += [name for name, node in states.items() if _flagged(node, _START_FLAGS)]
    diagram.finals += [name for name, node in states.items() if _accepts(node)]
    for source in (source for source, target, _ in edges if target in heads):
        diagram.note("exit", f"the arrow from {source} to nowhere was read as marking an accepting state")
        diagram.finals.append(source)
    for name, node in states.items():
        diagram.add_state(name)
        if node.get("label", "\\N") not in ("", "\\N"):
            diagram.shown[name] = shown_text(node["label"]).strip()
    read_state_outputs(states, diagram)
    bold = [name for name, node in states.items() if "bold" in node.get("style", "")]
    if not diagram.starts and len(bold) == 1:
        diagram.note("bold", f"the bold state {bold[0]} was read as the start, as OpenFst draws it")
        diagram.starts += bold
    looks = {tuple(map(node.get, _LOOKS)) for name, node in states.items() if name not in diagram.starts}
    if len(looks) > 1 and not (diagram.finals or diagram.labelled or diagram.format):
        diagram.refuse(
            "",
            "the states are drawn in different ways, but none is marked as accepting; mark those with "
            "shape=doublecircle or, if the language is empty, give --format dot",
        )
    return [edge for edge in edges if edge[0] not in tails and edge[1] not in heads]


def _text(attributes: Attributes, place: str, diagram: Diagram) -> str:
    label = label_of(attributes)
    if label is None:
        diagram.refuse(place, "the edge has no label; give it a symbol, or ε for the empty word")
    if isinstance(label, Html) and "<td" in label.lower() and "/" not in shown_text(label):
        diagram.refuse(place, "the label is an HTML table; write its symbols as plain text")
    return shown_text(label)


def _read_label(text: str, symbols: str | None, own: bool, place: str, diagram: Diagram) -> list[Label]:
    if symbols is not None:
        return [_exact_symbols(symbols, text, place, diagram)]
    if own and is_plain_symbol(text):
        return [single(text)]
    if not text:
        diagram.note("empty label", f"the empty label on {place} was read as the empty word")
        return [None]
    return read_label(diagram, text, place)


def _exact_symbols(codes: str, shown: str, place: str, diagram: Diagram) -> Letter:
    items = codes.split()
    diagram.budget.spend(10 * len(items))
    try:
        ranges = [[int(code, 16) for code in item.split("-")] for item in items if "-" in item]
        names = ["".join(chr(int(code, 16)) for code in item.split("+")) for item in items if "-" not in item]
        symbols = Letter.from_json({"symbols": names, "ranges": ranges})
    except (ValueError, OverflowError, InputError):
        diagram.refuse(place, f"symbols={quoted(codes)} is not a list of code points")
    # Which characters are shown escaped depends on Python's Unicode version, so only ASCII is compared.
    # Stored files differ in whether they show a backslash doubled.
    if shown.replace("\\", "") != str(symbols).replace("\\", "") and (shown + str(symbols)).isascii():
        diagram.refuse(place, f"the label {quoted(shown)} and the edge's `symbols` differ; remove `symbols`")
    return symbols
