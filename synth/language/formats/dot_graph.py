"""DOT statements to the graph that Graphviz would draw, and labels to the text that it would show."""

from __future__ import annotations

import html
import re
from dataclasses import dataclass, field
from itertools import pairwise, product

from synth.language.formats.diagram import Diagram
from synth.language.formats.dot_syntax import Attributes, Defaults, Html, Statement, parse_dot
from synth.language.formats.labels import names_empty_word

_ESCAPE = re.compile(r"\\[nlr\\]|&#?\w{1,10};")
_STYLE_TAG = re.compile(r"</?(?:i|b|u|font|sub)\b[^<>]*>", re.IGNORECASE)
_BREAK_TAG = re.compile(r"<br\b[^<>]*>", re.IGNORECASE)


@dataclass
class Graph:
    """Nodes and edges, each with all the attributes that apply to it."""

    attributes: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, dict[str, str]] = field(default_factory=dict)
    edges: list[tuple[str, str, Attributes]] = field(default_factory=list)


def read_graph(text: str, diagram: Diagram) -> Graph:
    """Parse DOT text and apply its defaults."""
    statements, strict = parse_dot(text, diagram)
    graph = Graph()
    _apply(statements, {"graph": graph.attributes, "node": {}, "edge": {}}, graph, diagram)
    labels: dict[tuple[str, str], str | None] = {}
    for source, target, attributes in graph.edges if strict else ():
        if labels.setdefault((source, target), attributes.get("label")) != attributes.get("label"):
            diagram.refuse(
                edge_place(source, target), "a strict graph draws only one of these edges; remove `strict`"
            )
    return graph


def edge_place(source: str, target: str) -> str:
    """Name an edge in a message."""
    return f"edge {source[:40]} -> {target[:40]}"


def _apply(
    statements: list[Statement], defaults: dict[str, dict[str, str]], graph: Graph, diagram: Diagram
) -> list[str]:
    """Add the statements of one scope to the graph, and return the nodes that they name."""
    named: list[str] = []
    for statement in statements:
        if isinstance(statement, Defaults):
            defaults[statement.kind].update(statement.attributes)
            continue
        cost = 4 + sum(map(len, (defaults["node"], defaults["edge"], statement.attributes)))
        groups = []
        for end in statement.ends:
            diagram.budget.spend(cost)
            if isinstance(end, str):
                # Defaults reach only the nodes that are first named after them.
                if end not in graph.nodes:
                    graph.nodes[end] = dict(defaults["node"])
                if len(statement.ends) == 1:
                    graph.nodes[end].update(statement.attributes)
                groups.append([end])
            else:
                diagram.budget.spend(len(defaults["graph"]))
                groups.append(_apply(end, {kind: dict(x) for kind, x in defaults.items()}, graph, diagram))
            named += groups[-1]
        attributes = (
            {**defaults["edge"], **statement.attributes} if defaults["edge"] else statement.attributes
        )
        for sources, targets in pairwise(groups):
            diagram.budget.spend(10 * len(sources) * len(targets))
            graph.edges += [(source, target, attributes) for source, target in product(sources, targets)]
    return list(dict.fromkeys(named))


def shown_text(label: str) -> str:
    r"""Return a label without DOT's escapes and markup.

    >>> shown_text(r"a\n&epsilon;"), shown_text(Html("<i>b</i>"))
    ('a\nε', 'b')
    """
    if isinstance(label, Html):
        return html.unescape(_BREAK_TAG.sub("\n", _STYLE_TAG.sub("", re.sub(r"\s+", " ", label))))
    if names_empty_word(label):
        return label
    return _ESCAPE.sub(
        lambda m: {"\\\\": "\\"}.get(m[0], "\n") if m[0][0] == "\\" else html.unescape(m[0]), label
    )
