"""The marks of start and accepting states in a transition table, and the markup around its cells."""

from __future__ import annotations

import re
from typing import NamedTuple

_START = r"(?:[-–=]{1,2}>|-?&gt;|[>→⇒⟶➔➜➝►▶]|&rarr;|\\(?:rightarrow|Rightarrow|to)\b)"
_BOTH = r"(?:<->|↔|\\leftrightarrow\b)"
_FINAL = r"(?:\\?\*|[∗★⋆←]|<-|\\(?:ast|star|leftarrow)\b)"
_MARKS = re.compile(rf"(?:(?:{_BOTH}|{_START}|{_FINAL})[\s$']*)*")
_START_LINE = re.compile(rf"[\r\n]((?:[ \t\xa0|;,\"'`$]|{_FINAL}(?!>))*+(?:{_START}|{_BOTH})[^\r\n]*+)")
_MARKUP = re.compile(r"(\*\*|__|`|\$|\*(?=\w+\*$))(.+)\1")
_EMPHASIS = re.compile(r"(\*\*)([^*]+)\1$|\*(\w+)\*$")


class Marked(NamedTuple):
    """A state's name and what its marks say."""

    name: str
    start: bool
    final: bool


def start_line(text: str) -> str | None:
    """Return a line that opens with the mark of a start state, and if possible is no Markdown quotation."""
    return min(_START_LINE.findall("\n" + text), key=lambda line: line.startswith("> "), default=None)


def has_inner_start_mark(text: str) -> bool:
    """Return whether a cell that is not the first of its line opens with the mark of a start state."""
    return bool(re.search(rf"[,;|\t][ \"*]*(?:{_START}|{_BOTH})[ *]*\w", text))


def plain(cell: str) -> str:
    """Return a cell without Markdown's bold type, italics, code quotes or mathematics signs around it."""
    while found := _MARKUP.fullmatch(cell := cell.strip()):
        cell = found[2]
    return cell


def marked(cell: str) -> Marked:
    """Take the marks off a state's name.

    >>> marked("-> *q0"), marked("q1*")
    (Marked(name='q0', start=True, final=True), Marked(name='q1', start=False, final=True))
    """
    text = _EMPHASIS.sub(r"\2\3", plain(cell)).lstrip("'$")  # spreadsheets put ' before a sign
    before = _MARKS.findall(text)[0]
    name, after = re.subn(rf"\s*{_FINAL}$", "", text[len(before) :])
    start, final = (bool(re.search(f"{_BOTH}|{mark}", before)) for mark in (_START, _FINAL))
    return Marked(name.strip("$` "), start, final or bool(after))
