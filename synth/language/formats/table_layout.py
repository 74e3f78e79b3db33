"""Where a transition table stands in a text: its separator, its header and its column of states."""

from __future__ import annotations

import re

from synth.language.formats.diagram import Diagram
from synth.language.formats.table_marks import marked, plain, start_line
from synth.text.tables import SEPARATORS, Row, lines_of, split_rows

_CORNER = re.compile(r"(?i:(?:present |current )?states?\b.*|\\?delta|)|δ|Q")
_GROUP = r"\{[^{}]*\}"


def table_rows(text: str, diagram: Diagram) -> list[Row]:
    """Return the header and the rows below it. The first cell of each holds the state and its marks."""
    rows = _rows(text, diagram)
    top = _header_index(rows, diagram)
    if top:
        diagram.note("title", f"what stands above the header on line {rows[top].line} was passed over")
    return _one_state_column(rows[top:])


def _rows(text: str, diagram: Diagram) -> list[Row]:
    """Split the text at the separator that comes first in the start state's line, or else at spaces."""
    sample = start_line(text) or next(line for line in reversed(lines_of(text)) if line.strip())
    bare = re.sub(rf'"[^"]*"|{_GROUP}', "", sample)
    found = re.search(f"[{SEPARATORS}]", bare.strip()) or re.search("\t", bare)
    if found:
        rows = split_rows(text, found[0], diagram.budget.where)
        return [row._replace(cells=[plain(cell) for cell in _joined_sets(row.cells)]) for row in rows]
    return _aligned_rows(text, diagram)


def _joined_sets(cells: list[str]) -> list[str]:
    """Put together again a set such as {p,q} that was typed without quotes."""
    joined: list[str] = []
    for cell in cells:
        if joined and re.fullmatch(r"[^{}]*\{[^{}]+", joined[-1]):
            joined[-1] += f",{cell}"
        else:
            joined.append(cell)
    return joined


def _aligned_rows(text: str, diagram: Diagram) -> list[Row]:
    """Read columns that only spaces part. No cell may be empty, since nothing would show which one is."""
    rows = []
    for number, line in enumerate(lines_of(text), 1):
        words = re.findall(rf"(?:{_GROUP}|\S)+", line)
        while len(words) > 1 and not marked(words[0]).name and not re.fullmatch("[-=]+", words[0]):
            words[:2] = [words[0] + words[1]]
        if words and not re.fullmatch(r"[-=\s]+", line):
            rows.append(Row(number, list(map(plain, words))))
    first = next((index for index, row in enumerate(rows) if marked(row.cells[0]).start), len(rows) - 1)
    width = len(rows[first].cells) if rows else 0
    while first and len(rows[first - 1].cells) == width and not _CORNER.fullmatch(rows[first].cells[0]):
        first -= 1
    if first and len(rows[first - 1].cells) == width - 1 and not _CORNER.fullmatch(rows[first].cells[0]):
        rows[first - 1].cells.insert(0, "")
    for row in rows[first:]:
        if len(row.cells) != width:
            diagram.refuse(f"line {row.line}", f"expected {width} cells; write - where there is no edge")
    return rows


def _header_index(rows: list[Row], diagram: Diagram) -> int:
    """Return the last row above the start state that looks like a header, or else the first that is full."""
    starts = [index for index, row in enumerate(rows) if index and _opens_start(row, diagram)]
    if not starts:
        diagram.refuse("", "expected a header of symbols, and below it a state with the mark → or --start")
    width = max(len(row.cells) for row in rows[starts[0] :])
    above = [(index, row.cells) for index, row in enumerate(rows[: starts[0]]) if len(row.cells) > 1]
    name = _name_column(rows[starts[0]])
    cornered = [
        index
        for index, cells in above
        if len(cells) > name + 1 and _CORNER.fullmatch(cells[name]) and all(cells[name + 1 :])
    ]
    full = [index for index, cells in above if len(cells) >= width]
    if not (found := cornered[-1:] or full or [index for index, _ in above]):
        diagram.refuse("", "the table has no header: its first row must name the symbols")
    return found[0]


def _name_column(row: Row) -> int:
    """Return the first column that holds more than marks."""
    return next((column for column, cell in enumerate(row.cells) if marked(cell).name), 0)


def _opens_start(row: Row, diagram: Diagram) -> bool:
    state = marked("".join(row.cells[: 1 + _name_column(row)]))
    return state.start or (diagram.start is not None and state.name == diagram.start)


def _one_state_column(rows: list[Row]) -> list[Row]:
    """Join to the states' names the columns before them, which hold marks or nothing."""
    name = min((_name_column(row) for row in rows[1:] if len(row.cells) > 1), default=0)
    rows = [row for row in rows if len(row.cells) > name]  # without remarks below the table
    return [row._replace(cells=["".join(row.cells[: name + 1]), *row.cells[name + 1 :]]) for row in rows]
