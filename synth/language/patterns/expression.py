"""Regular expressions as trees, whatever syntax they were written in."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from synth.language.alphabet import Letter

_FRAMES_A_LEVEL = 16
_FREE_LEVELS = 16  # these fit in the usual recursion limit
_RECURSION_LIMIT = threading.RLock()


@dataclass(frozen=True, eq=False)
class Atom:
    """One of `symbols`; with None, any symbol of the alphabet."""

    symbols: Letter | None


@dataclass(frozen=True, eq=False)
class Chain:
    """The parts one after another. With none, the empty word."""

    parts: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Alternation:
    """Any one of the parts. With none, the empty language."""

    parts: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Repeat:
    """From `least` to `most` copies of the body; None sets no bound."""

    body: Expression
    least: int
    most: int | None


@dataclass(frozen=True, eq=False)
class Look:
    """The empty word, at a place where a match of the body begins (or, `behind`, ends)."""

    body: Expression
    behind: bool = False
    negated: bool = False


@dataclass(frozen=True, eq=False)
class Complement:
    """The words over the alphabet that the body does not match."""

    body: Expression


Expression = Atom | Chain | Alternation | Repeat | Look | Complement
ANY_SYMBOL, EMPTY_WORD, NOTHING = Atom(None), Chain(()), Alternation(())


def atoms(expression: Expression, *, looks: bool) -> Iterator[Atom]:
    """Yield the atoms, with or without those inside look-arounds."""
    stack = [expression]
    while stack:
        node = stack.pop()
        if isinstance(node, Atom):
            yield node
        elif isinstance(node, Chain | Alternation):
            stack += node.parts
        elif looks or not isinstance(node, Look):
            stack.append(node.body)


@contextmanager
def room_to_recurse(levels: int) -> Iterator[None]:
    """Let Python recurse through this many levels of brackets, so that only our own limit applies."""
    if levels <= _FREE_LEVELS:
        yield
        return
    with _RECURSION_LIMIT:
        before = sys.getrecursionlimit()
        sys.setrecursionlimit(before + levels * _FRAMES_A_LEVEL)
        try:
            yield
        finally:
            sys.setrecursionlimit(before)
