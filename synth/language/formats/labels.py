"""What the text on an edge means. Any reading but the literal one leaves a note."""

from __future__ import annotations

import re
from functools import lru_cache

from synth.language.alphabet import Letter
from synth.language.formats.diagram import Diagram, Label
from synth.language.text import quoted

EMPTY_WORD_NAMES = frozenset(
    {*"εϵɛλΛ𝜀𝜆", "eps", "epsilon", "lambda", "<eps>", "<epsilon>", "\\epsilon", "\\varepsilon", "\\lambda"}
)
_RANGE = re.compile(r"(?:(\[)|)(\w) ?(?:-|\.\.\.?|…|–) ?(\w)(?(1)\])")


@lru_cache(maxsize=4096)
def single(symbol: str) -> Letter:
    """Return the set of one symbol."""
    return Letter.of([symbol])


def names_empty_word(text: str) -> bool:
    """Return whether this is a usual name for the empty word."""
    return (text.lower() if len(text) > 1 else text) in EMPTY_WORD_NAMES


def symbol_or_empty(diagram: Diagram, text: str) -> Label:
    """Read one symbol. A name for the empty word means that, unless the user's alphabet has it."""
    if names_empty_word(text) and not diagram.user_declared(text):
        diagram.note("empty word", f"the label {quoted(text)} was read as the empty word")
        return None
    return single(text)


def character_range(diagram: Diagram, text: str) -> Letter | None:
    """Read `a-z` or `[0-9]`. None means that the text is no such range."""
    found = _RANGE.fullmatch(text)
    if not found or not any(a <= found[2] < found[3] <= z for a, z in ("az", "AZ", "09")):
        return None
    diagram.note("range", f"the label {quoted(text)} was read as any character from {found[2]} to {found[3]}")
    return Letter(((ord(found[2]), ord(found[3])),))


def choices(diagram: Diagram, text: str, place: str, separators: str = ",") -> list[str]:
    """Split a label such as `a,b` into the labels that it offers."""
    parts = [part.strip() for part in re.split(f"[{separators}]", text)]
    if len(parts) == 1 or len(text) == 1:
        return [text]
    if not all(parts):
        diagram.refuse(
            place, f"the label {quoted(text)} is ambiguous: it has an empty choice; give each symbol an edge"
        )
    listed = ", ".join(map(quoted, parts[:6])) + ", …" * (len(parts) > 6)
    diagram.note("choice", f"the label {quoted(text)}, like any such list, was read as a choice of {listed}")
    return parts
