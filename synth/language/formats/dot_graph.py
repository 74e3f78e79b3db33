"""The graph that Graphviz would draw from DOT text, and the text that it would show for a label."""

from __future__ import annotations

import html
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from synth.language.formats.labels import names_empty_word

_ESCAPE = re.compile(r"\\[nlr\\]|&#?\w{1,10};")
_LINE_END_TAG = re.compile(r"<br\b[^<>]*>|</tr>", re.IGNORECASE)

Attributes = Mapping[str, str]
Edge = tuple[str, str, Attributes]


class Html(str):
    """An identifier that was written in angle brackets."""


@dataclass
class DotGraph:
    """Nodes and edges, each with all the attributes that apply to it."""

    name: str = ""
    attributes: dict[str, str] = field(default_factory=dict)
    nodes: dict[str, dict[str, str]] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)


def edge_place(source: str, target: str) -> str:
    """Name an edge in a message."""
    return f"edge {source[:40]} -> {target[:40]}"


def label_of(attributes: Attributes) -> str | None:
    """Return an edge's label, or what stands beside it."""
    return attributes.get("label") or attributes.get("xlabel", attributes.get("label"))


def shown_text(label: str) -> str:
    r"""Return a label without DOT's escapes and markup.

    >>> shown_text(r"a\n&epsilon;"), shown_text(Html("<i>b</i>"))
    ('a\nε', 'b')
    """
    if isinstance(label, Html):
        lines = _LINE_END_TAG.sub("\n", re.sub(r"(?i)(?:\s|</td>)+", " ", label))
        return html.unescape(re.sub("<[^<>]*>", "", lines))
    if names_empty_word(label):
        return label
    return _ESCAPE.sub(
        lambda m: {"\\\\": "\\"}.get(m[0], "\n") if m[0][0] == "\\" else html.unescape(m[0]), label
    )
