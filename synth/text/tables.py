"""The one reader of tables, for word lists, batches and automata: CSV, TSV and Markdown."""

from __future__ import annotations

import csv
import re
from typing import NamedTuple

from synth.base.errors import InputError

SEPARATORS = "\t|;,"
NO_SEPARATOR = "\x1f"  # for a single column
_YES, _NO = "true yes 1 1.0", "false no 0 0.0"
FLAGS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)  # cells, in lower case
# Lines that only draw: rules, and Markdown's fences.
_RULE = re.compile(r"[\s|:+]*[-=─]{3}[-=─┼+|:\s]*|\s*\|[|:\s]*-[-|:\s]*|```\w*\s*")
_PADDING = " \t\f\ufeff\xa0\u200b\u3000\x1a"  # a byte-order mark inside a file is left by joining two


class TableRow(NamedTuple):
    """The cells on a line, without the empty ones at its end, which `width` still counts.

    `padded` says that spaces were cut from a cell.
    """

    line: int
    cells: list[str]
    width: int = 0
    padded: bool = False

    def cell(self, column: int) -> str:
        """Return the text in a column, which is empty past the row's end."""
        return self.cells[column] if column < len(self.cells) else ""


def unpadded(text: str) -> str:
    """Return text without the white space and unseen marks that editors leave around it."""
    return text.strip(_PADDING)


def lines_of(text: str) -> list[str]:
    """Split at every kind of line end, and at nothing else that `str.splitlines` takes for one."""
    return re.split("\r*\n|\r", text) if "\r" in text else text.split("\n")


def separator_of(line: str) -> str | None:
    """Return the first separator in a line that stands outside quotes and braces.

    >>> separator_of('"a,b";{p,q};c'), separator_of("a b")
    (';', None)
    """
    bare = re.sub(r'"[^"]*"|\{[^{}]*\}', "x", line)
    found = re.search(f"[{SEPARATORS}]", bare.strip()) or re.search("\t", bare)  # a tab may only indent
    return found[0] if found else None


def headings(line: str) -> tuple[str, list[str]]:
    """Return a line's separator, and its cells as the names of columns: in lower case, with _ between words.

    >>> headings('ID; "Up to"')
    (';', ['id', 'up_to'])
    """
    separator = separator_of(line) or NO_SEPARATOR
    return separator, [usual_spelling(unpadded(cell).strip('"')) for cell in line.split(separator)]


def usual_spelling(key: str) -> str:
    """Return a key or a heading in lower case, with underscores between its words."""
    return re.sub(r"[\s-]+", "_", key.strip().lower().lstrip("-"))


def split_rows(
    text: str, separator: str, where: str, literal: str = "", first_line: int = 1
) -> list[TableRow]:
    """Return the rows that hold something. Cells lose their padding, unless it stands in quotes.

    A space, tab or double quote that is in `literal` is plain text in a cell.

    >>> [row.cells for row in split_rows('a; "b;c" ;;\\n;;\\n" d"', ";", "the file")]
    [['a', 'b;c'], [' d']]
    """
    lines = ["" if _RULE.fullmatch(line) else line.strip("\ufeff\x1a") for line in lines_of(text)]
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(
        (f"{line}\n" for line in lines),
        delimiter=separator,
        skipinitialspace=" " not in literal,
        quoting=csv.QUOTE_NONE if '"' in literal else csv.QUOTE_MINIMAL,
    )
    padding = "" if " " in literal else _PADDING.replace("\t", "" if "\t" in literal else "\t")
    rows, first = [], 0
    for raw in reader:
        source = "\n".join(lines[first : reader.line_num])
        if reader.line_num == len(lines) and raw and raw[-1].endswith("\n"):
            raise InputError(f'{where}, line {first_line + first}: not valid CSV: a " is never closed')
        cells = [x if '"' + x.replace('"', '""') + '"' in source else x.strip(padding) for x in raw]
        padded = cells != raw or any(x and f"{separator} {x}" in source for x in cells)
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(TableRow(first_line + first, cells, len(raw), padded))
        first = reader.line_num
    return rows
