"""Pieces of messages: places in a text, quoted input and counted nouns."""

from __future__ import annotations


def place(text: str, offset: int) -> str:
    """Return the line and column of an offset, each counted from 1."""
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}" if "\n" in text.rstrip() else f"column {column}"


def quoted(value: object) -> str:
    """Return a piece of the user's input for a message: printable, and cut if it is long."""
    shown = repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, in the singular or the plural.

    >>> counted(1, "layer"), counted(1200, "D-class", "D-classes")
    ('1 layer', '1,200 D-classes')
    """
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
