"""Word lists with a column of labels, such as MLRegTest's, and the evidence on which one is taken as such."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from synth.base.errors import InputError
from synth.language.alphabet import Alphabet
from synth.text.tables import FLAGS, SEPARATORS, headings, split_rows
from synth.text.wording import quoted

_LABELS = FLAGS | dict.fromkeys(("+1", "+", "accept", "accepted", "positive"), True)
_LABELS |= dict.fromkeys(("-1", "-", "reject", "rejected", "negative"), False)
_WORD_HEADINGS = ("word", "words", "string", "strings", "text", "sequence", "input")
_LABEL_HEADINGS = ("label", "labels", "accepted", "verdict", "class", "target")
_LONGEST_HEADER = 10_000
_ROWS_ALIKE = 4  # a constant column of 0s or 1s that could be words needs this many rows to be labels
_WHOLE_LINES = "--layout plain reads each whole line as a word"


class LabelReader:
    """Reads the labels of one list. `-` means reject only beside `+`; beside others it is a missing label."""

    def __init__(self) -> None:
        self._dash: str | None = None  # the place of the first label `-`
        self._other: str | None = None  # the first label other than `+` and `-`

    def read(self, text: str, place: str) -> bool:
        """Return whether a label means "accept"."""
        text = text.strip()
        if not _is_label(text):
            raise InputError(f"{place}: expected a label such as TRUE, FALSE, 1 or 0, found {quoted(text)}")
        if text == "-":
            self._dash = self._dash or place
        elif text != "+":
            self._other = self._other or text
        if self._dash and self._other:
            raise InputError(
                f"{self._dash}: '-' is no label in a list that has {quoted(self._other)}; "
                "label that row as the others are, or remove it"
            )
        return _LABELS[text.lower()]


def read_labels(text: str, where: str) -> list[bool]:
    """Return the labels of a file that has one on each line, as FLaRe keeps beside its words."""
    lines, labels = enumerate(text.splitlines(), 1), LabelReader()
    return [labels.read(line, f"{where}, line {number}") for number, line in lines if line.strip()]


@dataclass(frozen=True)
class WordColumns:
    """Which columns of a list hold its words and labels. `skipped` counts the lines above its first row.

    `width` is the number of columns. If it is None, the label is at one end of a line, and the rest is the
    word. `literal` holds the separators, spaces and quotes that are also symbols of the alphabet.
    """

    separator: str
    literal: str
    word: int = 0
    label: int = 1
    width: int | None = None
    skipped: int = 0

    def cells(self, line: str) -> list[str]:
        """Return a line's cells; none for an empty row or a rule."""
        is_markdown = line.startswith("|") and line.endswith("|")
        try:
            (row,) = split_rows(line, self.separator, "", "" if is_markdown else self.literal)
        except InputError:  # an open quote
            return [line]
        except ValueError:
            return []
        cells = [row.cell(column) for column in range(row.width)]
        if self.width is not None or len(cells) < 2:
            return cells
        gap = "" if self.separator in self.literal else self.separator
        if self.label == 0:
            return [cells[0], self.separator.join(cells[1:]).strip(gap)]
        return [self.separator.join(row.cells[:-1]).strip(gap), row.cells[-1]]

    def row(self, line: str, place: str) -> tuple[str, str] | None:
        """Return the cells with a line's word and label, or None for an empty row."""
        cells = self.cells(line)
        if not any(cells):
            return None
        if len(cells) <= max(self.word, self.label):
            raise InputError(f"{place}: expected a word and a label, found {quoted(line)}; {_WHOLE_LINES}")
        if any(cell.strip() for cell in cells[self.width or 2 :]):
            raise InputError(
                f"{place}: {quoted(line)} has more cells than the table has columns; "
                f"quote a word that holds {quoted(self.separator)}"
            )
        return cells[self.word], cells[self.label]

    def fits(self, line: str) -> bool:
        """Return whether the line is a word and a label, and nothing else."""
        cells = self.cells(line)
        return len(cells) > 1 and _is_label(cells[self.label])


def find_table(head: Sequence[str], alphabet: Alphabet, where: str) -> WordColumns | None:
    """Return the table that a list's first lines show, if there is positive evidence of one.

    That is a heading over the words and the labels, or a label on a line that cannot be a word as it stands.
    Raises `InputError` for a table in which the columns of the words and the labels cannot be told.

    >>> find_table(["ab\\tTRUE"], Alphabet.of("ab"), "the list").row("ba\\t0", "line 2")
    ('ba', '0')
    >>> find_table(["01,1"], Alphabet.of("01,"), "the list") is None
    True
    """
    literal = _literal(alphabet)
    for table in _candidates(head, literal):
        titles = [line for line in head[: table.skipped] if table.cells(line)]
        if not any(is_word(line, alphabet) for line in titles) and (
            table.width is not None or _has_two_columns(table, titles, head[table.skipped :], alphabet)
        ):
            return table
    for separator in (sign for sign in SEPARATORS + " " if any(sign in line for line in head)):
        grid = WordColumns(separator, literal, width=0)
        if alphabet.index(separator) is None and (found := _by_content(grid, head, alphabet, where)):
            return found
    return None


def likely_table(head: Sequence[str], alphabet: Alphabet) -> WordColumns | None:
    """Return the table that a list's first lines would be, even if they are words as they stand."""
    return next(iter(_candidates(head, _literal(alphabet))), None)


def _literal(alphabet: Alphabet) -> str:
    return "".join(sign for sign in f'{SEPARATORS} "' if alphabet.index(sign) is not None)


def is_word(text: str, alphabet: Alphabet) -> bool:
    """Return whether the text is a word over the alphabet, as it stands or with its symbols spaced out."""
    apart = [symbol for symbol in text.split(" ") if symbol]
    readings = (set(alphabet.split(word)) for word in (text, text.strip(" "), apart))
    return any(None not in map(alphabet.index, symbols) for symbols in readings)


def _candidates(head: Sequence[str], literal: str) -> list[WordColumns]:
    """Return the ways to read the lines as a table: first those with a heading, then those without one."""
    headed, bare = [], []
    for number, line in enumerate(head):
        separator, names = headings(line[:_LONGEST_HEADER])
        word, label = _column(names, _WORD_HEADINGS), _column(names, _LABEL_HEADINGS)
        if word is not None and label is not None:
            headed.append(
                WordColumns(separator, literal.replace('"', ""), word, label, len(names), number + 1)
            )
        for table in (
            WordColumns(sign, literal, skipped=number) for sign in SEPARATORS + " " if sign in line
        ):
            bare += [x for x in (table, replace(table, word=1, label=0)) if x.fits(line)]
    return headed + bare


def _column(cells: Sequence[str], wanted: Sequence[str]) -> int | None:
    """Return the column under the first of these headings that the row has."""
    names = [cell.strip().lower() for cell in cells]
    return next((names.index(heading) for heading in wanted if heading in names), None)


def _has_two_columns(
    table: WordColumns, titles: Sequence[str], lines: Sequence[str], alphabet: Alphabet
) -> bool:
    """Return whether the lines, which have no heading, are words and labels as the table has them."""
    rows, separator = [line for line in lines if table.cells(line)], table.separator
    has_more_columns = separator in table.cells(rows[0])[table.word].strip()
    if any(map(table.fits, titles)) or (
        has_more_columns and separator != " " and alphabet.index(separator) is None
    ):
        return False
    if separator == "\t" and not titles and not is_word(rows[0], alphabet):
        return True
    # Other separators turn up in words that are meant to be rejected, so every row must agree.
    if len(rows) <= bool(titles) or not all(map(table.fits, rows)):
        return False
    words, labels = ([table.cells(row)[i] for row in rows] for i in (table.word, table.label))
    if separator != "\t" and not _shows_labels(labels, alphabet):
        return False
    return any(
        is_word(x, alphabet) and not is_word(row, alphabet) for x, row in zip(words, rows, strict=True)
    )


def _by_content(grid: WordColumns, head: Sequence[str], alphabet: Alphabet, where: str) -> WordColumns | None:
    """Return the table whose columns of words and of labels no heading names, if the lines are a table."""
    rows = {number: cells for number, line in enumerate(head) if any(cells := grid.cells(line))}
    width = len(rows[max(rows)]) if rows else 0
    if width < 2 or any(is_word(head[number], alphabet) for number in rows):
        return None
    first = min(number for number, cells in rows.items() if len(cells) == width)
    is_named = _column(rows[first], _WORD_HEADINGS) is not None
    has_heading = not any(_is_label(x) or (x.strip() and is_word(x, alphabet)) for x in rows[first])
    body = [cells for number, cells in rows.items() if number >= first + has_heading]
    if any(len(cells) != width for cells in body) or not body:
        return None
    columns = list(zip(*body, strict=True))
    words = [i for i, column in enumerate(columns) if any(x.strip() and is_word(x, alphabet) for x in column)]
    labels = [i for i, column in enumerate(columns) if 2 * sum(map(_is_label, column)) > len(body)]
    pairs = [(word, label) for word in words for label in labels if word != label]
    has_label = any(_shows_labels(columns[label], alphabet) for _, label in pairs)
    signs = [len(body) > 1, has_label, is_named, grid.separator == "\t"]
    if not words or sum(signs) < 2:  # one sign alone is also found among words that are meant to be rejected
        return None
    if len(pairs) != 1:
        raise InputError(
            f"{where}, line {first + 1} begins a table, and it is not clear which columns hold the words and "
            f"the labels; head them word and label, or keep only the words. {_WHOLE_LINES}"
        )
    return WordColumns(grid.separator, grid.literal, *pairs[0], width, skipped=first + has_heading)


def _shows_labels(column: Sequence[str], alphabet: Alphabet) -> bool:
    """Return whether a column is evidence of labels. Cells that are all words must vary or be many."""
    if not all(is_word(cell, alphabet) for cell in column):
        return True
    return all(map(_is_label, column)) and (len(set(column)) > 1 or len(column) >= _ROWS_ALIKE)


def _is_label(text: str) -> bool:
    return text.strip().lower() in _LABELS
