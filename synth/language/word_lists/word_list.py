"""Read a list of words: detect its layout, and yield each word with its line and its label."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import chain, islice
from typing import NamedTuple

from synth.base.errors import InputError
from synth.language.alphabet import Alphabet, Word
from synth.language.word_lists.doubts import second_reading, unread_layout
from synth.language.word_lists.labelled import LabelReader, WordColumns, find_table, is_word, likely_table
from synth.language.word_lists.lines import FENCE, Fences, split_lines
from synth.text.documents import strict_json
from synth.text.wording import quoted

_HEAD = 20  # lines in which a title and a heading are looked for
_EMPTY = "is empty, and stands for the empty word"
_IGNORED = "has spaces or tabs around its word; they are not in the alphabet, and were ignored"
_KEPT = "begins or ends with a space or tab; that is in the alphabet, and was kept in the word"
_SPACED = (
    "has a space between each two symbols; spaces are not in the alphabet, so the list was read as spaced"
)
_FENCED = "opens a Markdown code block; only the lines inside such blocks were read"


class ListLayout(StrEnum):
    """What a line of a list holds."""

    AUTO = "auto"  # what the first lines show
    PLAIN = "plain"  # a word as it is typed
    SPACED = "spaced"  # symbols with spaces between them
    LABELLED = "labelled"  # a word, plain or spaced, and whether it should be accepted
    JSON = "json"  # a string, a list of symbols, or a line of `synth sample`


class Listed(NamedTuple):
    """A word with the number of its line, and the verdict that the list gives it, if any."""

    line: int
    word: Word
    label: bool | None = None


class _NotSpacedError(InputError):
    """A line of a list that began with spaces between its symbols has none."""


class WordList:
    """The words of a text that has one on each line. `notes` grows as they are read.

    The text is a string, or pieces of whole lines as they arrive. A string is checked before it gives a word.
    `labels` are for a list that keeps them apart from its words.

    >>> words = WordList("ab\\r\\n\\r\\nb\\r\\n", Alphabet.of("ab"))
    >>> [x.word for batch in words.batches() for x in batch], words.notes
    (['ab', '', 'b'], ['the word list, line 2 is empty, and stands for the empty word'])
    """

    def __init__(
        self,
        text: str | Iterable[str],
        alphabet: Alphabet,
        where: str = "the word list",
        layout: ListLayout = ListLayout.AUTO,
        labels: Sequence[bool] | None = None,
    ) -> None:
        self.where, self._alphabet, self._layout = where, alphabet, layout
        self._pieces = [text] if isinstance(text, str) else text
        self._stray = "".join(c for c in " \t\r" if alphabet.spaced or alphabet.index(c) is None)
        self._notes: dict[str, str] = {}
        self._table: WordColumns | None = None
        self._fences: Fences | None = None
        self._label_reader = LabelReader()
        self._labels, self._lines_read, self._words_read, self._line_end = labels, 0, 0, ""
        # Whether spaces part symbols of one character. None until a word shows it.
        self._spaced = False if alphabet.spaced or layout is ListLayout.PLAIN else None
        if isinstance(text, str):
            try:
                self._check()
            except _NotSpacedError:
                self._spaced = False
                del self._notes[_SPACED]
                self._check()

    @property
    def notes(self) -> list[str]:
        """One note for each kind of ambiguity met so far, with the first line that has it."""
        return list(self._notes.values())

    def batches(self) -> Iterator[Iterator[Listed]]:
        """Yield the words of each piece. A batch must be used up before the next one is asked for."""
        self._lines_read = self._words_read = 0
        self._fences = self._fences and Fences()
        for piece in self._pieces:
            yield self._words(piece) if self._labels is None else self._labelled(piece, self._labels)
        if not self._lines_read:
            self._notes[""] = f"{self.where} holds no words"
        if self._labels is not None and self._words_read < len(self._labels):
            raise InputError(f"{self.where} has {self._words_read:,} words for {len(self._labels):,} labels")

    def _labelled(self, piece: str, labels: Sequence[bool]) -> Iterator[Listed]:
        for listed in self._words(piece):
            if self._words_read == len(labels):
                raise InputError(f"{self._place(listed.line)}: the labels have ended, after {len(labels):,}")
            yield listed._replace(label=labels[self._words_read])
            self._words_read += 1

    def _check(self) -> None:
        """Read the words once, so that a bad line stops the work before any verdict is given."""
        for _ in chain.from_iterable(self.batches()):
            if self._spaced is False and self._layout is ListLayout.PLAIN and self._labels is None:
                return  # any line is a word

    def _words(self, piece: str) -> Iterator[Listed]:
        lines, head = self._lines(piece), []
        if self._layout is ListLayout.AUTO or (self._layout is ListLayout.LABELLED and self._table is None):
            head = list(islice(lines, _HEAD))
            self._find_fence(head)
        kept = self._fences.inside(chain(head, lines)) if self._fences else chain(head, lines)
        first = list(islice(kept, len(head)))
        self._choose_layout([(line or "").strip("\r") for line in first])
        for line in chain(first, kept):
            self._lines_read += 1
            if line is not None and (listed := self._read(line, self._lines_read)):
                yield listed

    def _read(self, line: str, number: int) -> Listed | None:
        """Return the word of a line, if it has one."""
        if self._layout is ListLayout.JSON:
            return self._json_word(line, number) if line.strip() else None
        if self._layout is ListLayout.SPACED:
            return Listed(number, line.split())
        if self._table is None:
            return Listed(number, self._typed(line, number))
        place = self._place(number)
        row = number > self._table.skipped and self._table.row(line.strip("\r"), place)
        if not row:
            return None
        return Listed(number, self._typed(row[0], number), self._label_reader.read(row[1], place))

    def _find_fence(self, head: list[str]) -> None:
        """Take the text for Markdown if a code fence comes before any word."""
        for number, line in enumerate(head, self._lines_read + 1):
            if self._fences or (line.strip() and is_word(line.strip("\r"), self._alphabet)):
                return
            if FENCE.fullmatch(line):
                self._fences = Fences()
                self._note(number, _FENCED)

    def _choose_layout(self, head: list[str]) -> None:
        """Choose the list's layout from its first lines, or put that off if they are all blank."""
        if not any(map(str.strip, head)):
            return
        head = [""] * self._lines_read + head
        first = next(number for number, line in enumerate(head) if line.strip())
        if self._layout is ListLayout.AUTO and _is_json(head[first:], self._alphabet):
            self._layout = ListLayout.JSON
            self._note(first + 1, "is a word in JSON, so the list was read as JSON Lines")
            return
        is_open = self._layout is ListLayout.AUTO
        if is_open:
            self._refuse(unread_layout(head, self._alphabet))
        self._table = find_table(head, self._alphabet, self.where)
        if not self._table and is_open:
            self._refuse(second_reading(head, self._alphabet))
        elif not self._table:
            self._table = likely_table(head, self._alphabet)
            if not self._table:
                raise InputError(
                    f"{self._place(first + 1)}: expected a word and a label, found {quoted(head[first])}"
                )
        self._layout = ListLayout.LABELLED if self._table else ListLayout.PLAIN
        if table := self._table:
            text = (
                f"begins rows with a word in column {table.word + 1} and a label in column {table.label + 1}"
            )
            self._note(table.skipped + 1, text + "; the lines above were left out" * (table.skipped > first))

    def _refuse(self, layout: str | None) -> None:
        if layout:
            raise InputError(
                f"{self.where} looks like {layout}. --layout plain reads each whole line as a word"
            )

    def _typed(self, line: str, number: int) -> str:
        """Return a line or a cell without the spaces and tabs around it, unless the alphabet has them."""
        word = line.strip(self._stray)
        if not word:
            if self._table is None:
                self._note(number, _EMPTY)
        elif word[0] in " \t" or word[-1] in " \t":
            self._note(number, _KEPT)
        if len(word) < len(line) and not self._alphabet.spaced and len(word) < len(line.strip("\r")):
            self._note(number, _IGNORED)
        return word if self._spaced is False or len(word) < 2 else self._without_spaces(word, number)

    def _without_spaces(self, word: str, number: int) -> str:
        """Return a word without its spaces if the list is spaced, which its first longer word decides."""
        symbols = word.replace(" ", "")
        if any(self._alphabet.index(symbol) is None for symbol in set(symbols)):
            return symbols if self._spaced else word  # it is rejected either way, so it shows nothing
        apart = len(symbols) < len(word) and len(symbols) == len(word.split())
        if self._spaced is None:
            self._spaced = apart and " " in self._stray
            if self._spaced:
                self._note(number, _SPACED)
        elif not apart:
            raise _NotSpacedError(
                f"{self._place(number)}: {quoted(word)} lacks the spaces that earlier lines have between "
                "symbols; --layout plain or --layout spaced says how to read them all"
            )
        return symbols if self._spaced else word

    def _lines(self, piece: str) -> Iterator[str]:
        if "\r" not in piece or self._layout is ListLayout.JSON:
            return split_lines(piece, "\n")
        if "\r" in self._stray:
            return split_lines(piece, "\n" if "\n" in piece or self._lines_read else "\r")
        if not self._line_end:
            self._line_end = "\r\n" if piece.count("\r\n") == piece.count("\n") > 0 else "\n"
            self._notes["\r"] = f"{self.where}: CR is in the alphabet, " + (
                "and was kept; only LF ends a line here"
                if self._line_end == "\n"
                else "but each CR LF was read as a line's end"
            )
        return split_lines(piece.replace(self._line_end, "\n"), "\n")

    def _json_word(self, line: str, number: int) -> Listed:
        value = strict_json(line, self._place(number))
        fields = value if isinstance(value, dict) else {"word": value}
        word, label = fields.get("symbols", fields.get("word")), fields.get("label")
        if not isinstance(word, str | list) or not all(isinstance(symbol, str) for symbol in word):
            raise InputError(
                f'{self._place(number)}: expected a string, a list of symbols, or an object with a "word"'
            )
        return Listed(number, word, bool(label) if label in (0, 1) else None)

    def _place(self, number: int) -> str:
        return f"{self.where}, line {number}"

    def _note(self, number: int, text: str) -> None:
        if text not in self._notes:
            self._notes[text] = f"{self._place(number)} {text}"


def _is_json(lines: Sequence[str], alphabet: Alphabet) -> bool:
    """Return whether the first line is an object with a word, or all are strings or lists of symbols."""
    try:
        if lines[0].startswith("{"):
            return "word" in json.loads(lines[0]) and alphabet.encode(lines[0]) is None
        words = [json.loads(line) for line in lines if line.strip()]
        are_words = all(isinstance(x, str | list) for x in words) and any(map(alphabet.encode, words))
        return are_words and not any('"' in x for x in alphabet.symbols.names) and alphabet.index('"') is None
    except (ValueError, TypeError, RecursionError):
        return False
