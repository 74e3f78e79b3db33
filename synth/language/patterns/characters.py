"""The sets of characters that depend on Unicode's tables, as this Python has them."""

from __future__ import annotations

import re
from functools import cache

import numpy as np

from synth.language.alphabet import MAX_CODE_POINT, Letter

EVERYTHING = Letter(((0, MAX_CODE_POINT),))


@cache
def _all_characters() -> str:
    return np.arange(MAX_CODE_POINT + 1, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def category(escape: str, flags: int) -> Letter:
    r"""Return the characters that `\d`, `\s` or `\w` matches.

    >>> str(category(r"\d", re.ASCII))
    '[0-9]'
    """
    text = "".join(map(chr, range(128))) if flags & re.ASCII else _all_characters()
    return Letter(tuple((run.start(), run.end() - 1) for run in re.finditer(escape + "+", text, flags)))


@cache
def cased() -> tuple[str, Letter]:
    """Return the few thousand characters that ignoring case can affect, as text and as a set."""
    text = _all_characters()
    found: set[str] = set()
    for start in range(0, len(text), 256):
        block = text[start : start + 256]
        if not block.lower() == block == block.upper():
            for c in block:
                if not c.lower() == c == c.upper():
                    found.update(c, c.lower(), c.upper())
    return "".join(sorted(found)), Letter.of(found)
