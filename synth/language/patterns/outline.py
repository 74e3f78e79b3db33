"""Where things stand in a Python pattern, which the tree from `re` does not say.

The outline serves messages and the limit on nesting. It has no say in what a pattern means.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""
      \\[1-7][0-7]{2} | \\N\{[^}]*+\}?                      # characters that look like something else
    | (?P<back_reference> \\[1-9][0-9]? | \(\?P=[^)]*+\)? )
    | \\. | \[\^?+\]?+ (?:[^\]\\]|\\.)*+ \]? | \(\?\#(?:[^)\\]|\\.)*+\)?
    | (?P<possessive_repeat> (?:[*+?]|\{(?:[0-9]++,?+|,)[0-9]*+\}) \+ )
    | (?P<conditional> \(\?\([^)]*+\)? )
    | (?P<atomic_group> \(\?> )
    | (?P<look_behind> \(\?<(?:=|!(?!\))) )
    | \(\? (?P<on>[a-zA-Z]*+) (?:-(?P<off>[a-zA-Z]++))? (?P<scope>[:)])
    | \(\?? | [)\#]
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT = re.compile(r"(?:[^\n\\]|\\.)*+", re.DOTALL)
_NAMES = {
    "back_reference": "back-reference",
    "possessive_repeat": "possessive repeat",
    "conditional": "conditional",
    "atomic_group": "atomic group",
    "look_behind": "look-behind",
}


@dataclass(frozen=True)
class Outline:
    """How deep the groups nest, and the (position, text) of each construct that may be refused."""

    depth: int
    constructs: dict[str, list[tuple[int, str]]]


def outline(pattern: str) -> Outline:
    r"""Scan a pattern, valid or not.

    >>> outline(r"((a)[(])\1")
    Outline(depth=2, constructs={'back-reference': [(8, '\\1')]})
    """
    constructs: dict[str, list[tuple[int, str]]] = {}
    verbose = [False]  # for each open group, whether # begins a comment
    depth = position = 0
    while token := _TOKEN.search(pattern, position):
        text, position = token[0], token.end()
        if token.lastgroup in _NAMES:
            constructs.setdefault(_NAMES[token.lastgroup], []).append((token.start(), text[:40]))
        if text == "#" and verbose[-1] and (comment := _COMMENT.match(pattern, position)):
            position = comment.end()
        elif text == ")" and len(verbose) > 1:
            verbose.pop()
        elif token["scope"] == ")":
            verbose[-1] |= "x" in token["on"]
        elif text.startswith("(") and not text.startswith(("(?#", "(?P=")):
            verbose.append((verbose[-1] or "x" in (token["on"] or "")) and "x" not in (token["off"] or ""))
            depth = max(depth, len(verbose) - 1)
    return Outline(depth, constructs)
