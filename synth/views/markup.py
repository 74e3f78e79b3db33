"""HTML and SVG built so that text stays text: every string is escaped unless `tag` made it."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from synth.language.alphabet import escaped


class Markup(str):
    """Finished markup, which is not escaped again."""


Content: TypeAlias = "str | int | Iterable[Content] | None"


def printable(text: str) -> str:
    r"""Spell out what cannot be seen. XML has no way to hold most control characters, or a lone surrogate.

    >>> print(printable("a b\x00\ud800"))
    a b\x00\ud800
    """
    return text if text.isprintable() else "".join(c if c.isprintable() else escaped(c) for c in text)


def join(*parts: Content) -> Markup:
    """Return the parts one after another."""
    return Markup("".join(map(_escaped, parts)))


def _escaped(part: Content) -> str:
    if part is None or isinstance(part, Markup):
        return part or ""
    if isinstance(part, str):
        return html.escape(printable(part))
    return f"{part:,}" if isinstance(part, int) else join(*part)


def tag(name: str, /, *content: Content, **attributes: str | float | None) -> Markup:
    """Return an element. The attribute `class_` is written `class`, and `font_size` is `font-size`.

    >>> tag("p", "a<b", tag("b", 1024), class_='"')
    '<p class="&quot;">a&lt;b<b>1,024</b></p>'
    """
    settings = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_escaped(x) if isinstance(x, str) else number(x)}"'
        for key, x in attributes.items()
        if x is not None
    )
    return Markup(f"<{name}{settings}>{join(*content)}</{name}>")


def text_of(markup: Markup) -> str:
    """Return the words that markup shows.

    >>> text_of(tag("p", "a<b", tag("style", "p{}"), tag("b", "c"))).split()
    ['a<b', 'c']
    """
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", markup, flags=re.DOTALL))


def number(value: float) -> str:
    """Return a coordinate, to a tenth of a pixel."""
    return f"{value:.1f}".removesuffix(".0")


def table(heads: Sequence[str], rows: Iterable[Sequence[Content]]) -> Markup:
    """Return a table that scrolls sideways where it does not fit."""
    head = tag("thead", tag("tr", (tag("th", text, scope="col") for text in heads)))
    body = tag("tbody", (tag("tr", (tag("td", cell) for cell in row)) for row in rows))
    return tag("div", tag("table", head, body), class_="scroll", tabindex=0)


def folded(summary: str, *content: Content, open: bool = False) -> Markup:
    """Return content behind a line that unfolds it."""
    return tag("details", tag("summary", summary), content, open="open" if open else None)


def facts(rows: Mapping[str, Content]) -> Markup:
    """Return a list of names, each with its value beside it."""
    return tag("dl", ((tag("dt", name), tag("dd", value)) for name, value in rows.items()))


def notice(heading: str, *content: Content, kind: str = "warning") -> Markup:
    """Return a passage that must not be missed. `kind` is its class in report.css."""
    return tag("div", tag("b", heading), " ", content, class_=f"notice {kind}")


def scrolling(content: Markup, width: str) -> Markup:
    """Return content of a CSS `width` that scrolls sideways, under a cue that shows only where it must.

    Many browsers hide their scroll bars, and the visible part would pass for the whole.
    """
    cue = tag("p", "Scroll sideways for the rest →", class_="cue", style=f"--needed:{width}")
    return tag("div", cue, tag("div", content, class_="scroll", tabindex=0), class_="measured")
