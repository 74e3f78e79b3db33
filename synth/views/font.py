"""How text is set in a picture, and how much room it takes."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

from synth.views.markup import printable
from synth.views.palette import INK, MUTED

# In ems, from DejaVu Sans: the widest of the fonts that a reader is likely to get.
_GROUPS = {" .,:;'|ijl/\\": 0.32, "!ftr()[]-": 0.41, "w": 0.82, "mMW@%…+=<>−∪": 0.98}
_ADVANCES = {character: advance for group, advance in _GROUPS.items() for character in group}


@lru_cache(maxsize=1024)
def _ems(character: str, mono: bool) -> float:
    if unicodedata.east_asian_width(character) in "WF":
        return 1.2
    if mono:
        return 0.61
    return _ADVANCES.get(character, 0.62 if character.islower() or character.isdigit() else 0.7)


@dataclass(frozen=True)
class Font:
    """How text is set. Widths are upper estimates, since the reader's fonts are not known.

    Text runs from left to right, as the symbols of a word do, unless it is `prose` in its script's direction.
    """

    size: float = 13
    colour: str = INK
    mono: bool = False
    bold: bool = False
    prose: bool = False

    def width(self, text: str) -> float:
        """Return the room that a line of text takes."""
        spread = 1.15 if self.bold and not self.mono else 1
        return sum(map(_ems, printable(text), repeat(self.mono))) * self.size * spread

    def cut(self, text: str, room: float) -> str:
        """Return as much of the text as fits, with an ellipsis for the rest."""
        text = printable(text[:400])
        if self.width(text) <= room:
            return text
        room -= self.width("…")
        for end, character in enumerate(text):
            if (room := room - self.width(character)) < 0:
                return text[:end].rstrip() + "…"
        return text

    def wrap(self, text: str, room: float, most: int) -> list[str]:
        """Return the text in at most `most` lines."""
        lines: list[str] = []
        for word in text[:2000].split(" "):
            if lines and (len(lines) == most or self.width(f"{lines[-1]} {word}") <= room):
                lines[-1] += f" {word}"
            else:
                lines.append(word)
        return [self.cut(line, room) for line in lines]


SMALL = Font(11.5, MUTED)
