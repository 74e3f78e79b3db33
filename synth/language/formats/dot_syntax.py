"""DOT text to its statements.

pydot parses the whole grammar, at two milliseconds an edge. Files that programs write are long and flat,
so a file of plain node, edge and attribute statements, in braces or not, takes a faster way to the same
result.
"""

from __future__ import annotations

import re
import threading
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from synth.language.formats.diagram import Diagram
from synth.text.wording import place, quoted

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = r"/\*.*?\*/|(?://|\#)[^\r\n]*+"
_GAP = rf"(?:\s++|{_COMMENT})*+"
_ID = rf"(?:{_STRING}|-?(?:[\w.]|[^\x00-\x7f\s])++|<[^<>]*+>)"
_NODE = rf"(?!(?:subgraph|digraph|strict)\b){_ID}"
_NODES = rf"{_NODE}(?:\s*+,\s*+{_NODE})*+"
_PAIR = rf"{_ID}\s*+=\s*+{_ID}"
_FLAGS = re.DOTALL | re.IGNORECASE
_FLAT_HEAD = re.compile(
    rf"{_GAP}(?P<strict>strict\b{_GAP})?digraph\b{_GAP}(?:(?P<name>{_ID}){_GAP})?\{{{_GAP}", _FLAGS
)
_FLAT_STATEMENT = re.compile(
    rf"(?:(?P<setting>{_PAIR})"
    rf"|(?P<ends>{_NODES}(?P<chain>(?:\s*+->\s*+{_NODES})*+))"
    rf"(?P<pairs>(?:\s*+\[\s*+(?:{_PAIR}\s*+[,;]?\s*+)*+\])*+))(?:{_GAP};)*+{_GAP}",
    _FLAGS,
)
_FLAT_OPEN = re.compile(rf"(?:subgraph\b{_GAP}(?:(?P<name>{_ID}){_GAP})?)?\{{{_GAP}", _FLAGS)
_FLAT_CLOSE = re.compile(rf"\}}{_GAP};?{_GAP}", _FLAGS)
_IDS = re.compile(_ID, _FLAGS)
_NODE_LISTS = re.compile(_NODES, _FLAGS)
_BRACES = re.compile(rf'{_STRING}|{_COMMENT}|(?:"|/\*).*|([{{}}])', _FLAGS)
_WORD = re.compile(r'\w+|"[^"]*+"|<')
_PORT = re.compile(rf"({_STRING}|<.*>|[^:]*)(?::.*)?", _FLAGS)
_DEEPEST = 8
_PYDOT = threading.Lock()  # its grammar is one shared object

Attributes = Mapping[str, str]


class Html(str):
    """An identifier that was written in angle brackets."""


@dataclass(frozen=True)
class Defaults:
    """`graph [...]`, `node [...]` or `edge [...]`."""

    kind: str
    attributes: Attributes


@dataclass(frozen=True)
class Path:
    """A node or subgraph alone, or several joined by edges."""

    ends: tuple[str | Subgraph, ...]
    attributes: Attributes


Statement = Defaults | Path


@dataclass(frozen=True)
class Subgraph:
    """The statements between two braces. `name` may be empty."""

    name: str
    statements: list[Statement]


def parse_dot(text: str, diagram: Diagram) -> tuple[Subgraph, bool]:
    """Return the one directed graph in the text, and whether it is `strict`."""
    return flat_statements(text, diagram) or pydot_statements(text, diagram)


def _unquote(name: str) -> str:
    if name.startswith('"'):
        return re.sub(r'\\(?:(")|\r?\n)|(\\\\)', r"\1\2", name[1:-1]) if "\\" in name else name[1:-1]
    return Html(name[1:-1]) if name.startswith("<") else name


def _statement(names: list[str], attributes: Attributes) -> Statement:
    if len(names) == 1 and names[0].lower() in ("graph", "node", "edge"):
        return Defaults(names[0].lower(), attributes)
    return Path(tuple(map(_unquote, names)), attributes)


def flat_statements(text: str, diagram: Diagram) -> tuple[Subgraph, bool] | None:
    """Parse a digraph without ports, joined strings or edges that end in a subgraph; otherwise give None."""
    head = _FLAT_HEAD.match(text)
    if not head:
        return None
    statements: list[Statement] = []
    scopes = [statements]
    known: dict[str, Attributes] = {}
    position = head.end()
    while 0 < len(scopes) <= _DEEPEST:
        if found := _FLAT_STATEMENT.match(text, position):
            diagram.budget.spend(30 + (found.end() - position) // 2)
            scopes[-1] += _flat_statement(found, known)
        elif found := _FLAT_OPEN.match(text, position):
            diagram.budget.spend(60 + (found.end() - position) // 2)
            scopes.append([])
            scopes[-2].append(Path((Subgraph(_unquote(found["name"] or ""), scopes[-1]),), {}))
        elif found := _FLAT_CLOSE.match(text, position):
            scopes.pop()
        else:
            return None
        position = found.end()
    whole = Subgraph(_unquote(head["name"] or ""), statements)
    return (whole, bool(head["strict"])) if not scopes and position == len(text) else None


def _flat_statement(found: re.Match[str], known: dict[str, Attributes]) -> list[Statement]:
    pairs = found["setting"] or found["pairs"]
    if pairs not in known:
        words = list(map(_unquote, _IDS.findall(pairs)))
        known[pairs] = dict(zip(words[::2], words[1::2], strict=True))
    ends = found["ends"] or "graph"
    if not found["chain"]:
        return [_statement([name], known[pairs]) for name in _IDS.findall(ends)]
    if "," not in ends:
        return [_statement(_IDS.findall(ends), known[pairs])]
    # `a, b -> c` joins as `{a b} -> c` does.
    lists = ([_statement([name], {}) for name in _IDS.findall(nodes)] for nodes in _NODE_LISTS.findall(ends))
    return [Path(tuple(Subgraph("", nodes) for nodes in lists), known[pairs])]


def pydot_statements(text: str, diagram: Diagram) -> tuple[Subgraph, bool]:
    """Parse any DOT text, if the budget allows for its length and nesting."""
    _pay_for_pydot(text, diagram)
    with _PYDOT, warnings.catch_warnings(action="ignore"):  # it builds its grammar with deprecated names
        from pydot.dot_parser import GraphParser
    from pyparsing import ParseBaseException

    try:
        with _PYDOT:
            graphs = GraphParser.parser.parse_string(text, parse_all=True)
    except ParseBaseException as error:
        found = quoted(text[error.loc :][:30].partition("\n")[0]) if text[error.loc :] else "the end"
        diagram.refuse(place(text, error.loc), f"not valid DOT, at {found}")
    except (TypeError, ValueError, AssertionError, AttributeError, KeyError, RecursionError) as error:
        diagram.refuse("", f"pydot cannot read this DOT text: {error}")
    if len(graphs) > 1:
        diagram.refuse("", f"the file has {len(graphs)} graphs; keep one in a file")
    if graphs[0].get_type() != "digraph" or re.search(
        "--", re.sub(f"{_STRING}|{_COMMENT}", "", text, flags=_FLAGS)
    ):
        diagram.refuse("", "the graph has undirected edges; an automaton is a digraph, with -> for its edges")
    return _from_pydot(graphs[0].obj_dict, diagram), bool(graphs[0].get_strict())


def _pay_for_pydot(text: str, diagram: Diagram) -> None:
    """Charge before pydot starts: its time can be quadratic, and doubles with each level of subgraphs."""
    diagram.budget.spend(30 * len(text))
    braces = [found for found in _BRACES.finditer(text) if found[1]]
    depths = accumulate(1 if brace[1] == "{" else -1 for brace in braces)
    for brace, depth, end in zip(braces, depths, [*(b.start() for b in braces[1:]), len(text)], strict=False):
        if depth > _DEEPEST:
            diagram.refuse(place(text, brace.start()), f"subgraphs are nested more than {_DEEPEST} deep")
        words = len(_WORD.findall(text, brace.start(), end))
        diagram.budget.spend((words + 2) * (3000 + words) * 2 ** max(depth - 1, 0))


def _from_pydot(graph: Mapping[str, Any], diagram: Diagram) -> Subgraph:
    def attributes(item: Mapping[str, Any]) -> Attributes:
        for key, value in item["attributes"].items():
            if value is None:
                diagram.refuse("", f'the attribute {quoted(key)} has no value; quote a label such as "a,b"')
        return {_unquote(key): _unquote(value) for key, value in item["attributes"].items()}

    def end(point: Any) -> str | Subgraph:
        return _unquote(_without_port(point)) if isinstance(point, str) else _from_pydot(point, diagram)

    def items(kind: str) -> Iterator[Any]:
        return (item for group in graph[kind].values() for item in group)

    numbered = [
        *((x["sequence"], _statement([_without_port(x["name"])], attributes(x))) for x in items("nodes")),
        *((x["sequence"], Path(tuple(map(end, x["points"])), attributes(x))) for x in items("edges")),
        *((x["sequence"], Path((end(x),), {})) for x in items("subgraphs")),
    ]
    ordered = [statement for _, statement in sorted(numbered, key=lambda pair: pair[0])]
    return Subgraph(_unquote(graph["name"]), [Defaults("graph", attributes(graph)), *ordered])


def _without_port(name: str) -> str:
    found = _PORT.fullmatch(name)
    return found[1] if found else name
