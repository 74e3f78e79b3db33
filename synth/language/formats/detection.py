"""What a file is, by the signs that its format leaves. A file with no such sign is refused."""

from __future__ import annotations

import re

from synth.language.formats.diagram import Diagram
from synth.language.formats.kinds import FileFormat
from synth.language.formats.table_marks import has_inner_start_mark, start_line
from synth.text.wording import quoted

_COMMENTS = re.compile(r"(?:\s++|/\*.*?\*/|(?://|#)[^\r\n]*+)*+", re.DOTALL)
_DOT = r"(?i)(?:strict\s++)?(?:di)?graph\b(?:[^\r\n{]*+\s*+\{|\s*+(?:/[/*]|$))|(?:strict\s++)?digraph\b"
_OPENINGS = {FileFormat.JSON: r"[\[{]", FileFormat.JFLAP: r"<(?!-)", FileFormat.DOT: _DOT}
_MONA = re.compile(r"^\s*DFA for formula with free variables:", re.MULTILINE)
_OMEGA = r"HOA\s*:|never\s*\{"
_UNREAD = {
    r"<eps(?:ilon)?>\s+0\s|@0@\s+0\s": "an OpenFst symbol table; read what fstprint prints with it",
    r"@(?:NFA|DFA|AFA|NFT)-(?:explicit|bits|intervals)": "Mata's format (.mata)",
    r"@(?:NFA|DFA|Transducer)\b": "FAdo's format",
    r"(?:dfa|mealy|moore)\s*(?:\[|\{\s*[\w\"])": "AutomataLib's TAF format, which is not read",
    r"Ops\b": "Timbuk's format",
    r"\(START\)\s*\|-": "Grail's format",
    r"network\(": "foma's or HFST's Prolog format; have the tool write AT&T text",
    r"initial state: \d+\s+state \d+ \[": "dk.brics.automaton's text; save what toDot() gives",
}
_BINARY = {
    b"\xd6\xfd\xb2\x7e": "a binary OpenFst file; print it as text with fstprint",
    b"HFST\0": "a binary HFST file; print it as text with hfst-fst2txt",
    b"\x1f\x8b": "compressed, as foma's binary files are; unpack it, or use foma's `write att`",
    b"PK\x03\x04": "a zip archive, as spreadsheets are; save a transition table as CSV",
}
_READ = "JSON, JFLAP, DOT or AT&T text, or a table with → at its start state"
_OVERRIDE = "--format says what a file is"


def binary_kind(content: bytes) -> str | None:
    """Return what a known binary file is, with advice."""
    return next((kind for magic, kind in _BINARY.items() if content.startswith(magic)), None)


def format_of(text: str, start: str | None = None) -> FileFormat | None:
    """Return the syntax that the text shows signs of. `start` may stand for a table's mark."""
    head = _head(text)
    for format, opening in _OPENINGS.items():
        if re.match(opening, head):
            return format
    if _MONA.search(text[:4000]):
        return FileFormat.MONA
    if start_line(text) is not None:
        return FileFormat.TABLE
    if re.match(r"[0-9]+(?:[ \t\r\n]|$)", head):
        return FileFormat.ATT
    return FileFormat.TABLE if start is not None and "*" in text else None


def detect(text: str, diagram: Diagram) -> FileFormat:
    """Return the format that the user named or the text shows, or refuse and say what it looks like."""
    head = _head(text)
    if not head:
        diagram.refuse("", "the file is empty")
    if diagram.format:
        return diagram.format
    if re.match(_OMEGA, head):
        diagram.refuse_machine("", "an ω-automaton (omega-automaton, in HOA or as a never claim)")
    for opening, kind in _UNREAD.items():
        if re.match(opening, head):
            diagram.refuse("", f"this looks like {kind}. What can be read is {_READ}; {_OVERRIDE}")
    if format := format_of(text, diagram.start):
        return format
    if has_inner_start_mark(text):
        diagram.refuse("", "this looks like a transition table, but the states must be in its first column")
    first = head.splitlines()[0]
    looks = " like a table with no → mark, which --start can replace" * bool(re.search(r"[,;|\t]", first))
    diagram.refuse("", f"not an automaton in {_READ}: it begins with {quoted(first)}{looks}; {_OVERRIDE}")


def _head(text: str) -> str:
    comments = _COMMENTS.match(text)
    return text[comments.end() if comments else 0 :][:200]
