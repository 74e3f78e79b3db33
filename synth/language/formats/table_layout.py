"""Where a transition table stands in a text: its separator, its header and its column of states."""

from __future__ import annotations

import re
from itertools import pairwise

from synth.language.formats.diagram import Diagram
from synth.language.formats.table_marks import marked, plain, start_line
from synth.text.tables import TableRow, lines_of, separator_of, split_rows

CORNER = re.compile(r"(?i:(?:present |current )?states?\b.*|\\?delta|)|δ|Q")
_WORD = re.compile(r"(?:\{[^{}]*\}|\S)+")


def table_rows(text: str, diagram: Diagram) -> list[TableRow]:
    """Return the header and the rows below it. The first cell of each holds the state and its marks."""
    rows = _rows(text, diagram)
    top = _header_index(rows, diagram)
    if not separator_of(_start_row(text)):
        _require_full(rows[top:], text, diagram)
    if top:
        diagram.note("title", f"what stands above the header on line {rows[top].line} was passed over")
    return _one_state_column(rows[top:])


def _start_row(text: str) -> str:
    """Return the line with the mark of the start state, or else the last line."""
    return start_line(text) or next(line for line in reversed(lines_of(text)) if line.strip())


def _rows(text: str, diagram: Diagram) -> list[TableRow]:
    """Split the text at the separator that comes first in the start state's line, or else at spaces."""
    if separator := separator_of(_start_row(text)):
        rows = split_rows(text, separator, diagram.budget.where)
        return [row._replace(cells=[plain(cell) for cell in _joined_sets(row.cells)]) for row in rows]
    return _aligned_rows(text)


def _joined_sets(cells: list[str]) -> list[str]:
    """Put together again a set such as {p,q} that was typed without quotes."""
    joined: list[str] = []
    for cell in cells:
        if joined and re.fullmatch(r"[^{}]*\{[^{}]+", joined[-1]):
            joined[-1] += f",{cell}"
        else:
            joined.append(cell)
    return joined


def _aligned_rows(text: str) -> list[TableRow]:
    """Read columns that only spaces part. A header without a cell above the states gets an empty one."""
    rows = []
    for number, line in enumerate(lines_of(text), 1):
        words = _WORD.findall(line)
        while len(words) > 1 and not marked(words[0]).name and not re.fullmatch("[-=]+", words[0]):
            words[:2] = [words[0] + words[1]]
        if words and not re.fullmatch(r"[-=\s]+", line):
            rows.append(TableRow(number, list(map(plain, words))))
    first = next((index for index, row in enumerate(rows) if marked(row.cells[0]).start), len(rows) - 1)
    width = len(rows[first].cells) if rows else 0
    while first and len(rows[first - 1].cells) == width and not CORNER.fullmatch(rows[first].cells[0]):
        first -= 1
    if first and len(rows[first - 1].cells) == width - 1 and not CORNER.fullmatch(rows[first].cells[0]):
        rows[first - 1].cells.insert(0, "")
    return rows


def _require_full(rows: list[TableRow], text: str, diagram: Diagram) -> None:
    """Refuse an empty cell among columns that only spaces part, since nothing shows which one it is."""
    lines, (header, *body) = lines_of(text), rows
    indent = len(lines[header.line - 1]) - len(lines[header.line - 1].lstrip())
    names = ((lines[row.line - 1], marked(row.cells[0]).name) for row in body)
    names_end = max(line.find(name) + len(name) for line, name in names)
    # A first word that stands to the right of all the states is a symbol, and no heading of their column.
    width = len(header.cells) + (indent >= names_end and not CORNER.fullmatch(header.cells[0]))
    for row in body:
        found = len(row.cells) - _shares_column(lines[row.line - 1], lines[header.line - 1], width - 1)
        if found != width:
            diagram.refuse(
                f"line {row.line}",
                f"expected {width} cells, found {found}: a row that spaces part cannot have an empty cell; "
                "write - where there is no edge, and {p,q} for several",
            )


def _shares_column(line: str, header: str, columns: int) -> bool:
    """Return whether two of a line's last words stand under one heading, and none under the next."""
    words, headings = ([x.span() for x in _WORD.finditer(text)][-columns:] for text in (line, header))
    return len(words) == len(headings) and any(
        start == heading and second == end + 1 and second_end < next_heading - 1
        for ((start, end), (second, second_end)), ((heading, _), (next_heading, _)) in zip(
            pairwise(words), pairwise(headings), strict=True
        )
    )


def _header_index(rows: list[TableRow], diagram: Diagram) -> int:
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
        if len(cells) > name + 1 and CORNER.fullmatch(cells[name]) and all(cells[name + 1 :])
    ]
    full = [index for index, cells in above if len(cells) >= width]
    if not (found := cornered[-1:] or full or [index for index, _ in above]):
        diagram.refuse("", "the table has no header: its first row must name the symbols")
    return found[0]


def _name_column(row: TableRow) -> int:
    """Return the first column that holds more than marks."""
    return next((column for column, cell in enumerate(row.cells) if marked(cell).name), 0)


def _opens_start(row: TableRow, diagram: Diagram) -> bool:
    state = marked("".join(row.cells[: 1 + _name_column(row)]))
    return state.start or (diagram.start is not None and state.name == diagram.start)


def _one_state_column(rows: list[TableRow]) -> list[TableRow]:
    """Return the rows with each state's marks and name in one first cell, if marks had their own column."""
    name = min((_name_column(row) for row in rows[1:] if len(row.cells) > 1), default=0)
    rows = [row for row in rows if len(row.cells) > name]  # without remarks below the table
    return [row._replace(cells=["".join(row.cells[: name + 1]), *row.cells[name + 1 :]]) for row in rows]
