"""Sets of symbols as a pattern would write them."""

from __future__ import annotations

from functools import lru_cache

from synth.language.alphabet import Letter
from synth.language.patterns.characters import category

_FEW = 8


@lru_cache(maxsize=1024)
def short_name(symbols: Letter, longest: int) -> str | None:
    r"""Return a set of symbols in `longest` characters, or as nearly one of \d, \s and \w; else None."""
    if len(symbols) == 1 or len(str(symbols)) <= longest:
        return str(symbols)
    # Only sets as scattered as Unicode's categories are worth the time that it takes to find those.
    for escape in (r"\d", r"\s", r"\w") if len(symbols.ranges) > _FEW else ():
        whole = category(escape, 0)
        missing, extra = whole - symbols, symbols - whole
        if len(missing) + len(extra) <= _FEW:
            less = f"{escape} − {missing}" if missing else escape
            return less if not extra else f"({less}) ∪ {extra}" if missing else f"{less} ∪ {extra}"
    return None
