"""Rows of cells as spreadsheets save them and people type them: CSV, TSV and Markdown."""

from __future__ import annotations

import csv
import re
from typing import NamedTuple

from synth.base.errors import InputError
from synth.text.decoding import decode

SEPARATORS = "\t|;,"
NO_SEPARATOR = "\x1f"  # for a single column
# Lines that only draw: rules, and Markdown's fences.
_RULE = re.compile(r"[\s|:+]*[-=─]{3}[-=─┼+|:\s]*|\s*\|[|:\s]*-[-|:\s]*|```\w*\s*")
_PADDING = " \t\f\ufeff\xa0\u200b\u3000\x1a"  # a byte-order mark inside a file is left by joining two


class Row(NamedTuple):
    """The cells on a line, without empty ones at its end. `padded` says that spaces were cut from one."""

    line: int
    cells: list[str]
    padded: bool = False


def unpadded(text: str) -> str:
    """Return text without the white space and unseen marks that editors leave around it."""
    return text.strip(_PADDING)


def lines_of(text: str) -> list[str]:
    """Split at every kind of line end, and at nothing else that `str.splitlines` takes for one."""
    return re.split("\r*\n|\r", text) if "\r" in text else text.split("\n")


def spreadsheet_text(content: bytes, where: str) -> tuple[str, str | None]:
    """Return a table's text, with a note if it had to be read in the code page that Excel saves in."""
    try:
        return decode(content, where), None
    except InputError:
        if re.search(b"[\0\x81\x8d\x8f\x90\x9d]", content) or not content.decode(errors="ignore").isascii():
            raise
    return content.decode("cp1252"), "the file is not UTF-8, and was read as Windows-1252"


def split_rows(text: str, separator: str, where: str) -> list[Row]:
    """Return the rows that hold something. Cells lose their padding, unless it stands in quotes.

    >>> [row.cells for row in split_rows('a; "b;c" ;;\\n;;\\n" d"', ";", "the file")]
    [['a', 'b;c'], [' d']]
    """
    lines = ["" if _RULE.fullmatch(line) else line.strip("\ufeff\x1a") for line in lines_of(text)]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True)
    rows, first = [], 0
    try:
        for raw in reader:
            source = "\n".join(lines[first : reader.line_num])
            if reader.line_num == len(lines) and raw and raw[-1].endswith("\n"):
                raise csv.Error('a " is never closed')
            cells = [x if '"' + x.replace('"', '""') + '"' in source else unpadded(x) for x in raw]
            padded = cells != raw or any(x and f"{separator} {x}" in source for x in cells)
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(first + 1, cells, padded))
            first = reader.line_num
    except csv.Error as error:
        raise InputError(f"{where}, line {first + 1}: not valid CSV: {error}") from error
    return rows
