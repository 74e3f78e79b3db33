"""Reads the keys on each line of a batch's file: JSON Lines, CSV with a header, or a list of patterns."""

from __future__ import annotations

import contextlib
import json
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from synth.base.errors import InputError, SynthError
from synth.batch.keys import FLAG_KEYS, KEYS, SOURCE_KEYS, shown
from synth.driver.bare import other_meanings
from synth.language import read_automaton
from synth.language.formats.detection import format_of
from synth.language.formats.kinds import FileFormat
from synth.text.decoding import decode, not_text
from synth.text.documents import strict_json
from synth.text.tables import FLAGS, TableRow, headings, lines_of, split_rows, unpadded, usual_spelling

_EXAMPLE = '{"id": "x", "regex": "(ab)*"}'
_OBJECT = re.compile(r"""\{\s*(?:["'}]|\w+\s*:|$)""")
_OPERATOR = re.compile(r"[*+?|\[(\\{]")
_PROSE = re.compile(r"[^\W\d]{2} \w+ [^\W\d]{2}")
_ID_AND_MORE = re.compile(r"[\w-]+[,;\t].")
_NO_LISTS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
_TITLE = re.compile(r"(?i)(?=.*\b(?:patterns?|regexe?s|expressions|languages)\b)(?:[\w :'-]|, )+")
_TITLE_LINES = 20
_PADDED = "spaces around a pattern were cut; write [ ] for a space at either end"


class BatchLine(NamedTuple):
    """The keys on a line of `size` characters, or the error that they cannot be read."""

    number: int
    fields: dict[str, Any] | InputError
    size: int = 0
    notes: tuple[str, ...] = ()
    needs_id: bool = False


def line_place(number: int, source: Path) -> str:
    """Name a line in a message."""
    return f"line {number} of {source.name}"


def read_lines(content: bytes, source: Path) -> list[BatchLine]:
    """Return the lines that hold an input. Raises `InputError` if the file as a whole is no batch."""
    try:
        text = decode(content, str(source))
    except InputError:
        if b"\0" not in content[:64] and content.lstrip().removeprefix(b"\xef\xbb\xbf").startswith(b"{"):
            return _json_lines(content.splitlines(), source)  # so that bad bytes cost only their line
        raise
    if (lines := _csv_lines(text, source)) is not None:
        return lines
    _refuse_one_document(text, source)
    if _has_json_object(text):
        return _json_lines(lines_of(text), source)
    return _listed_patterns(text, source)


def _has_json_object(text: str) -> bool:
    return any(_OBJECT.match(unpadded(line)) for line in lines_of(text))


def _refuse(source: Path, cause: str) -> NoReturn:
    raise InputError(
        f"{source} is not a batch: {cause}. A batch has one object a line, such as {_EXAMPLE}; or is CSV "
        "with a header such as id,regex; or lists a pattern a line"
    )


def _refuse_one_document(text: str, source: Path) -> None:
    with contextlib.suppress(ValueError, RecursionError):
        whole = json.loads(text)
        several = sum(bool(unpadded(line)) for line in lines_of(text)) > 1
        if several or (isinstance(whole, list) and whole and isinstance(whole[0], dict | str)):
            _refuse(source, "it is one JSON document")


def _json_lines(texts: Sequence[str | bytes], source: Path) -> list[BatchLine]:
    lines = [
        BatchLine(number, _object(text, number, source), len(text), needs_id=True)
        for number, text in enumerate(texts, 1)
        if unpadded(text if isinstance(text, str) else text.decode(errors="replace"))
    ]
    known = {"id", *SOURCE_KEYS}
    if not any(
        isinstance(line.fields, dict) and known & set(map(usual_spelling, line.fields)) for line in lines
    ):
        first = lines[0].fields
        _refuse(source, str(first) if isinstance(first, InputError) else 'no line has an "id" or a language')
    return lines


def _object(text: str | bytes, number: int, source: Path) -> dict[str, Any] | InputError:
    place = line_place(number, source)
    try:
        fields = strict_json(unpadded(text if isinstance(text, str) else text.decode()), place)
    except UnicodeDecodeError as error:
        return not_text(error, source.name, number)
    except InputError as error:
        return error
    if not isinstance(fields, dict):
        return InputError(f'{place}: expected an object with an "id", found {shown(fields)}')
    return fields


def _csv_lines(text: str, source: Path) -> list[BatchLine] | None:
    """Return the rows below a header that names a language's column, or None if there is no such header."""
    texts = lines_of(text)
    if not (found := _find_header(texts)):
        return None
    index, separator = found
    header, *rows = split_rows("\n".join(texts[index:]), separator, str(source), first_line=index + 1)
    keys = [usual_spelling(x) if usual_spelling(x) in ("id", *KEYS) else x for x in header.cells]
    if doubled := [key for key in keys if key and keys.count(key) > 1]:
        raise InputError(f"{line_place(header.line, source)}: two columns are named {shown(doubled[0])}")
    if separator == "|":  # Markdown shows patterns as code
        rows = [row._replace(cells=[re.sub(r"^`(.+)`$", r"\1", x) for x in row.cells]) for row in rows]
    return [_csv_line(row, keys, source) for row in rows if row.cells != header.cells]


def _find_header(texts: list[str]) -> tuple[int, str] | None:
    """Return the index and the separator of a batch table's header, or None if it has none.

    The header is the line near the top that has a `regex`, `file`, `automaton` or `name` column. Of several
    such lines it is the one with the most known keys, since a title may be `name,Ann`.
    """
    found, most, below_pattern = None, 0, False
    for index, line in [pair for pair in enumerate(texts) if unpadded(pair[1])][:_TITLE_LINES]:
        if _OBJECT.match(unpadded(line)):
            break
        separator, names = headings(line)
        known = {"id", *KEYS}.intersection(names)
        # `name|title` is a pattern, and so is `name` among patterns.
        is_pattern = (separator == "|" and "id" not in known) or (below_pattern and len(names) == 1)
        if known & set(SOURCE_KEYS) and len(known) > most and not is_pattern:
            found, most = (index, separator), len(known)
        below_pattern |= bool(_OPERATOR.search(line)) and " " not in unpadded(line)
    return found


def _csv_line(row: TableRow, keys: list[str], source: Path) -> BatchLine:
    cells = {key: cell for key, cell in zip(keys, row.cells, strict=False) if cell}
    # An unquoted a{1,2} falls into two cells, and the first is still a pattern.
    torn = re.search(r"(?<!\\)\{\d*$", cells.get("regex", "")) and row.cells[keys.index("regex") + 1 :]
    if torn or len(row.cells) > len(keys) or ("" in cells and keys[0]):
        cause = "it has more cells than the header; put a pattern that holds the separator in double quotes"
        return BatchLine(row.line, InputError(f"{line_place(row.line, source)}: {cause}"))
    fields: dict[str, Any] = {key: _typed(key, cell) for key, cell in cells.items() if key}
    notes = ("spaces around cells were cut; put a cell in double quotes to keep them",) * row.padded
    return BatchLine(row.line, fields, sum(map(len, row.cells)), notes)


def _typed(key: str, cell: str) -> object:
    """Return a cell as JSON would hold it. One that does not fit its key stays text, to be refused."""
    if key in FLAG_KEYS:
        return (FLAGS | {"y": True, "n": False}).get(cell.lower(), cell)
    whole = re.fullmatch(r"([0-9]{1,18})(?:[.,]0{1,2})?", cell) if key == "up_to" else None
    return int(whole[1]) if whole else cell


def _listed_patterns(text: str, source: Path) -> list[BatchLine]:
    lines: list[BatchLine] = []
    patterns: list[str] = []
    reading = "the file was read as a list of patterns"
    for number, line in enumerate(lines_of(text), 1):
        pattern = unpadded(line)
        if (len(pattern) - len(pattern.rstrip("\\"))) % 2 and f"{pattern} " in line:
            pattern += " "  # it is escaped
        if not patterns and _TITLE.fullmatch(pattern):
            reading += f", below the title {shown(pattern)}"
        elif pattern and not pattern.startswith("# "):
            notes = (reading, *[_PADDED] * (pattern != line))
            lines.append(
                BatchLine(number, _listed_pattern(pattern, line_place(number, source)), len(pattern), notes)
            )
            patterns.append(pattern)
    if patterns and (cause := _why_no_list(patterns, text, source)):
        _refuse(source, cause)
    return lines


def _listed_pattern(pattern: str, place: str) -> dict[str, Any] | InputError:
    """Return the keys for a line of a plain list, or an error if it may be something other than a pattern."""
    meanings = other_meanings(pattern)
    if meanings or re.fullmatch(r'"(?:[^"]|"")*"', pattern):
        doubt = (
            f"looks like {meanings[0].what}" if meanings else "has quotes that a spreadsheet may have added"
        )
        advice = (
            "say what is meant with the keys regex, syntax, name or file, in JSON Lines or as a CSV header"
        )
        return InputError(f"{place}: {shown(pattern)} {doubt}; {advice}")
    return {"regex": pattern}


def _why_no_list(patterns: list[str], text: str, source: Path) -> str | None:
    """Return why a text seems to be no list of patterns, or None. Nearly any text could be read as one."""
    sample = patterns[:200]
    if re.search("[\0-\x08\x0e-\x19]", text):
        return "it is not text"
    if _is_automaton(text):
        return "it looks like one automaton, which compile takes with --file"
    if source.suffix.lower() in _NO_LISTS:
        return f"its first line is {shown(patterns[0])}, and no header or line names a language"
    if all(map(_ID_AND_MORE.match, sample)):
        return "it looks like CSV, but no header names a column regex, file or name"
    plausible = sum(_compiles(pattern) and not _PROSE.search(pattern) for pattern in sample)
    if 2 * plausible < len(sample) or not any(map(_OPERATOR.search, patterns)):
        return f"its lines, such as {shown(patterns[0])}, do not look like patterns"
    return None


def _is_automaton(text: str) -> bool:
    """Return whether a text is an automaton, or opens as DOT does: no pattern opens so."""
    with contextlib.suppress(SynthError):
        return format_of(text) is FileFormat.DOT or bool(read_automaton(text))
    return False


def _compiles(pattern: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern[:2000])
    except (re.error, OverflowError, RecursionError):
        return False
    return True
