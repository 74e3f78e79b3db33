"""Layouts of word lists that are not read, or that the alphabet leaves in doubt. Each is refused by name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile

from synth.language.alphabet import Alphabet
from synth.language.word_lists.labelled import is_word, likely_table

_BITS = re.compile(r"[01](?:[,;][01])*(?:::[0-9]+)?")
_NUMBERED = re.compile(r"([0-9]+)[.:)]?(?: +|$)(.*)")
_TRUTH_VALUE = re.compile(r"\b(?:true|false)$", re.IGNORECASE)
_ENOUGH_SPACED = 3  # lines, and symbols on one of them, that are not all spaced by chance


def unread_layout(head: Sequence[str], alphabet: Alphabet) -> str | None:
    """Name the unsupported layout, such as Abbadingo's, that a list's first lines show, or return None."""
    lines = [line.strip() for line in head if line.strip()]
    rows = [re.split(r"[\s,;]+", line) for line in lines]
    below = rows[1:] if len(rows[0]) == 2 and all(map(str.isdecimal, rows[0])) else []
    labelled = below or rows * all(row[0] in ("0", "1", "-1") for row in rows)
    if _are_counted([row[1:] for row in labelled]) and any(len(row) > 3 for row in labelled):
        return "an Abbadingo sample, which is not read: give each line a word, a tab and a label"
    if _are_counted(below) or _are_counted(rows):
        return "a list with a count before each word, as in PAutomaC, which is not read: remove the counts"
    numbered = [
        found for line in lines if (found := _NUMBERED.fullmatch(line)) and is_word(found[2], alphabet)
    ]
    if len(numbered) == len(lines) > 1 and any(
        x[1] not in "01" and not is_word(x[1], alphabet) for x in numbered
    ):
        return "a list with a count or another number before each word, which is not read: remove the numbers"
    traces = list(takewhile("---".__ne__, lines))
    if (
        alphabet.spaced
        and all(map(_BITS.fullmatch, traces))
        and not all(is_word(x, alphabet) for x in traces)
    ):
        return "a file of traces of bits, as in Scarlet, which is not read: write each trace as {p} {} {p,q}"
    return None


def _are_counted(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether each row opens with the number of symbols that follow, spaced or not."""

    def is_counted(row: Sequence[str]) -> bool:
        symbols = list(filter(None, row[1:]))
        return bool(row) and row[0] in (str(len(symbols)), str(len("".join(symbols))))

    return len(rows) > 1 and all(map(is_counted, rows)) and any(int(row[0]) > 1 for row in rows)


def second_reading(head: Sequence[str], alphabet: Alphabet) -> str | None:
    """Return another layout that all of a list's first lines fit, though each is a word as it stands."""
    lines = [line for line in head if line.strip()]
    table = likely_table(lines[:1], alphabet)
    is_table = table and table.separator in table.literal and (table.width or all(map(table.fits, lines)))
    if table and is_table and (table.width or table.separator == "\t" or _TRUTH_VALUE.search(lines[0][-6:])):
        return "a list of words and labels, which --layout labelled reads"
    words = [line.split(" ") for line in lines]
    is_spaced = all(len(symbol) == 1 for word in words for symbol in word)
    is_long = min(len(words), max(map(len, words))) >= _ENOUGH_SPACED
    if is_spaced and is_long and not alphabet.spaced and alphabet.index(" ") is not None:
        return "a list with spaces between the symbols, which --layout spaced reads"
    return None
