"""The parser of DOT, by recursive descent over Graphviz's grammar.

It is written out because pydot takes two milliseconds for an edge, and automata have very many.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise, product
from typing import NoReturn

from synth.language.formats.diagram import Diagram
from synth.language.formats.dot_graph import Attributes, DotGraph, Html, edge_place
from synth.text.wording import place, quoted

_TOKEN = re.compile(
    r"""(?: \s++ | /\*.*?\*/ | (?://|\#)[^\r\n]*+ )*+
        (?: (?P<string> "(?:[^"\\]|\\.)*+" )
          | (?P<html> <(?:[^<>]++|<[^<>]*+>)*+> )
          | (?P<keyword> (?:strict|digraph|graph|subgraph|node|edge)\b )
          | (?P<name> -?(?:[\w.]|[^\x00-\x7f\s])++ )
          | (?P<sign> -> | -- | . | \Z ) )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_IDENTIFIERS = ("string", "html", "name")
_UNDIRECTED = "the graph has undirected edges; an automaton is a digraph, with -> for its edges"

_Defaults = dict[str, dict[str, str]]  # the attributes for `graph`, `node` and `edge`


@dataclass
class _Scope:
    """A graph or subgraph. One with a name keeps its defaults and nodes for when it is opened again."""

    defaults: _Defaults = field(default_factory=lambda: {"graph": {}, "node": {}, "edge": {}})
    nodes: dict[str, None] = field(default_factory=dict)
    named: dict[str, _Scope] = field(default_factory=dict)


def read_graph(text: str, diagram: Diagram) -> DotGraph:
    """Return the one directed graph in the text, with its defaults applied to the nodes and edges."""
    return _DotParser(text, diagram).whole()


class _DotParser:
    """`_next` is the next token if it is a keyword or a sign, "" at the end, and else its kind."""

    def __init__(self, text: str, diagram: Diagram) -> None:
        self._text, self._diagram, self._graph = text, diagram, DotGraph()
        self._keyed: dict[tuple[str, str, str], int] = {}  # the edges that have a `key`
        self._tokens = _TOKEN.finditer(text)
        diagram.budget.spend(len(text))
        self._advance()

    def whole(self) -> DotGraph:
        graph, scope, strict = self._graph, _Scope(), self._take("strict")
        if self._next == "graph":
            self._diagram.refuse("", _UNDIRECTED)
        self._expect("digraph")
        graph.name, graph.attributes = self._optional_name(), scope.defaults["graph"]
        self._body(scope, {"node": {}, "edge": {}}, 1)
        self._take(";")
        if self._next in ("strict", "digraph", "graph"):
            self._diagram.refuse("", "the file has 2 graphs or more; keep one in a file")
        if self._next:
            self._refuse()
        labels: dict[tuple[str, str], str | None] = {}
        for source, target, attributes in graph.edges if strict else ():
            if labels.setdefault((source, target), attributes.get("label")) != attributes.get("label"):
                cause = "a strict graph draws only one of these edges; remove `strict`"
                self._diagram.refuse(edge_place(source, target), cause)
        return graph

    def _body(self, scope: _Scope, outer: _Defaults, depth: int) -> None:
        """Read the statements between two braces. `outer` are the defaults around them."""
        self._diagram.budget.limits.require("nesting", depth, self._diagram.budget.where)
        self._expect("{")
        defaults = {kind: outer[kind] | scope.defaults[kind] for kind in outer}
        while not self._take("}"):
            self._diagram.budget.spend(20 + len(defaults["node"]) + len(defaults["edge"]))
            if (kind := self._next) in scope.defaults:
                self._advance()
                scope.defaults[kind] |= (given := self._attributes())
                defaults.get(kind, {}).update(given)
            elif not self._take(";"):
                self._statement(scope, defaults, depth)

    def _statement(self, scope: _Scope, defaults: _Defaults, depth: int) -> None:
        """Read a setting of the graph, nodes, a subgraph, or a chain of edges."""
        first = self._identifier() if self._next in _IDENTIFIERS else None
        if first is not None and self._take("="):
            scope.defaults["graph"][first] = self._identifier()
            return
        ends = [self._end(first, scope, defaults, depth)]
        while self._take("->"):
            name = self._identifier() if self._next in _IDENTIFIERS else None
            ends.append(self._end(name, scope, defaults, depth))
        given = self._attributes()
        for node in ends[0] if first is not None and len(ends) == 1 else ():
            self._graph.nodes[node].update(given)
        for sources, targets in pairwise(ends):
            self._diagram.budget.spend(10 * len(sources) * len(targets))
            self._join(product(sources, targets), defaults["edge"] | given, given)

    def _end(self, first: str | None, scope: _Scope, defaults: _Defaults, depth: int) -> list[str]:
        """Return the nodes of a list that begins with `first`, or else those of the subgraph that follows."""
        if first is None:
            name = self._optional_name() if self._take("subgraph") else ""
            inner = scope.named.setdefault(name, _Scope()) if name else _Scope()
            self._body(inner, defaults, depth + 1)
            nodes = list(inner.nodes)
        else:
            nodes = [first]
            while (sign := self._next) in (",", ":"):
                self._advance()
                nodes += [self._identifier()] * (sign == ",")  # after a colon stands a port
        self._diagram.budget.spend(len(nodes) * (1 + len(defaults["node"])))
        for node in nodes:
            scope.nodes[node] = None
            if node not in self._graph.nodes:  # defaults reach only the nodes that are first named after them
                self._graph.nodes[node] = dict(defaults["node"])
        return nodes

    def _join(self, pairs: Iterable[tuple[str, str]], attributes: Attributes, given: Attributes) -> None:
        """Add edges. One with the ends and `key` of an earlier edge is that edge, and updates it."""
        edges = self._graph.edges
        for source, target in pairs:
            fresh = len(edges)
            index = self._keyed.setdefault((source, target, given["key"]), fresh) if "key" in given else fresh
            if index == fresh:
                edges.append((source, target, attributes))
            else:
                edges[index] = (source, target, {**edges[index][2], **given})

    def _attributes(self) -> dict[str, str]:
        given = {}
        while self._take("["):
            while not self._take("]"):
                key = self._identifier()
                if not self._take("="):
                    self._refuse(f': the attribute {quoted(key)} has no value; quote a label such as "a,b"')
                given[key] = self._identifier()
                if self._next in (",", ";"):
                    self._advance()
        return given

    def _optional_name(self) -> str:
        return self._identifier() if self._next in _IDENTIFIERS else ""

    def _identifier(self) -> str:
        kind = self._token.lastgroup or ""
        if kind == "sign":
            self._refuse()
        text = self._token[kind]
        self._advance()
        if kind != "string":
            return Html(text[1:-1]) if kind == "html" else text
        while self._take("+"):  # joins two strings
            if self._next != "string":
                self._refuse()
            text = text[:-1] + self._token["string"][1:]
            self._diagram.budget.spend(len(text) // 1000)
            self._advance()
        return re.sub(r'\\(?:(")|\r?\n)|(\\\\)', r"\1\2", text[1:-1]) if "\\" in text else text[1:-1]

    def _advance(self) -> None:
        self._token = token = next(self._tokens)
        kind = token.lastgroup or ""
        self._next = kind if kind in _IDENTIFIERS else token[kind].lower()

    def _take(self, token: str) -> bool:
        if self._next != token:
            return False
        self._advance()
        return True

    def _expect(self, token: str) -> None:
        if not self._take(token):
            self._refuse()

    def _refuse(self, advice: str = "") -> NoReturn:
        if self._next == "--":
            self._diagram.refuse("", _UNDIRECTED)
        at = self._token.start(self._token.lastgroup or 0)
        found = quoted(self._text[at : at + 30].partition("\n")[0]) if self._next else "the end"
        self._diagram.refuse(place(self._text, at), f"not valid DOT, at {found}{advice}")
