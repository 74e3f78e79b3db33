"""The parser of temporal formulas, by operator precedence. docs/languages.md has the grammar."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.exploration import Numbering
from synth.language.formulas.form import TRUE, Formula, Node, Operator


class _Sign(NamedTuple):
    """An operator as it is written: how tightly it binds, and its meaning in the core operators."""

    spellings: str
    strength: int
    meaning: Callable[..., int]
    to_the_right: bool = True


_AND, _IFF = Operator.AND, Operator.IFF
_NEXT, _UNTIL, _PREVIOUS, _SINCE = Operator.NEXT, Operator.UNTIL, Operator.PREVIOUS, Operator.SINCE
_TIGHTEST = 6
_PREFIXES = (
    _Sign("! ~ ¬ ∼", _TIGHTEST, lambda make, f: -f),
    _Sign("X X[!] ○ ◯", _TIGHTEST, lambda make, f: make(_NEXT, f)),
    _Sign("WX", _TIGHTEST, lambda make, f: -make(_NEXT, -f)),
    _Sign("F <> ◇ ◊ ⋄", _TIGHTEST, lambda make, f: make(_UNTIL, TRUE, f)),
    _Sign("G [] □ ◻ ☐", _TIGHTEST, lambda make, f: -make(_UNTIL, TRUE, -f)),
    _Sign("Y", _TIGHTEST, lambda make, f: make(_PREVIOUS, f)),
    _Sign("WY", _TIGHTEST, lambda make, f: -make(_PREVIOUS, -f)),
    _Sign("O", _TIGHTEST, lambda make, f: make(_SINCE, TRUE, f)),
    _Sign("H", _TIGHTEST, lambda make, f: -make(_SINCE, TRUE, -f)),
)
_INFIXES = (
    _Sign("U", 5, lambda make, f, g: make(_UNTIL, f, g)),
    _Sign("S", 5, lambda make, f, g: make(_SINCE, f, g)),
    _Sign("W", 5, lambda make, f, g: -make(_UNTIL, -g, make(_AND, -f, -g))),
    _Sign("R V", 5, lambda make, f, g: -make(_UNTIL, -f, -g)),
    _Sign("M", 5, lambda make, f, g: make(_UNTIL, g, make(_AND, f, g))),
    _Sign("& && /\\ ∧", 4, lambda make, f, g: make(_AND, f, g), to_the_right=False),
    _Sign("| || \\/ ∨", 3, lambda make, f, g: -make(_AND, -f, -g), to_the_right=False),
    _Sign("-> --> => → ⇒ ⟶ ⟹", 2, lambda make, f, g: -make(_AND, f, -g)),
    _Sign("<-> <--> <=> ↔ ⇔ ⟷ ⟺", 1, lambda make, f, g: make(_IFF, f, g), to_the_right=False),
)
_BRACKET = _Sign("(", 0, lambda make, f: f)
_CONSTANTS = {"true": TRUE, "True": TRUE, "TRUE": TRUE, "⊤": TRUE}
_CONSTANTS |= {"false": -TRUE, "False": -TRUE, "FALSE": -TRUE, "⊥": -TRUE}
_WORD = re.compile(r"[A-Z]\w{0,19}|\w+|\S")  # the bound keeps a long row of operators linear in time
_SPACE, _QUOTED = re.compile(r"\s*"), re.compile(r'"([^"]*)"')
_WEAK_ELSEWHERE = re.compile(r"[NZ](?![a-z]{2})")
_SHOWN = 20  # characters before the place of an error


class _Signs:
    """The operators that can stand at one place. The longest spelling wins."""

    def __init__(self, *signs: _Sign) -> None:
        self.by_spelling = {spelling: sign for sign in signs for spelling in sign.spellings.split()}
        self.pattern = re.compile("|".join(map(re.escape, sorted(self.by_spelling, key=len, reverse=True))))


_BEFORE_OPERAND, _AFTER_OPERAND = _Signs(*_PREFIXES, _BRACKET), _Signs(*_INFIXES)


def parse_formula(text: str, limits: Limits = DEFAULT_LIMITS) -> Formula:
    """Return the formula, or raise `InputError` with the place of the fault.

    >>> parse_formula('G(request -> F "5c")').atoms
    ['request', '5c']
    """
    limits.require("pattern_length", len(text), "the formula")
    return _FormulaParser(text, limits).formula()


class _Operand(NamedTuple):
    literal: int
    start: int
    end: int


class _FormulaParser:
    """Keeps its own stacks, so that a chain of any length needs no recursion."""

    def __init__(self, text: str, limits: Limits) -> None:
        self._text, self._limits = text, limits
        self._at = self._depth = 0
        self._nodes: Numbering[Node] = Numbering()
        self._spans: dict[int, tuple[int, int]] = {}
        self._signs: list[tuple[int, int, str]] = []
        self._operands: list[_Operand] = []
        self._waiting: list[tuple[_Sign, int]] = []  # operators and open brackets, with their places
        self._make(Operator.TRUE)

    def formula(self) -> Formula:
        self._operand()
        while self._word():
            if self._word() == ")":
                self._close()
                continue
            start = self._at
            sign = self._sign(_AFTER_OPERAND) or self._refuse_found("an operator such as &, -> or U")
            self._reduce(sign.strength + sign.to_the_right)
            self._waiting.append((sign, start))
            self._operand()
        self._reduce(1)
        if self._waiting:
            self._refuse(f"a ) is missing for the ( at position {self._waiting[-1][1]}")
        nexts = {self._text[start:end]: start for start, end, sign in reversed(self._signs) if sign == "X"}
        if nexts.keys() >= {"X", "X[!]"}:
            self._at = nexts["X"]
            self._refuse(
                "a bare X beside X[!] is ambiguous, since tools that write X[!] mean X as weak; write WX for "
                "the weak next, or X[!] for the strong one"
            )
        nodes = dict(enumerate(self._nodes.states, TRUE))
        return Formula(nodes, self._operands[0].literal, self._text, self._spans, self._signs)

    def _word(self) -> str:
        """Skip white space, and return the name or the one character that follows."""
        self._at = space.end() if (space := _SPACE.match(self._text, self._at)) else self._at
        return word[0] if (word := _WORD.match(self._text, self._at)) else ""

    def _sign(self, signs: _Signs) -> _Sign | None:
        if not (found := signs.pattern.match(self._text, self._at)):
            return None
        self._at, sign = found.end(), signs.by_spelling[found[0]]
        self._signs.append((*found.span(), sign.spellings.split()[0]))
        return sign

    def _operand(self) -> None:
        """Read prefix operators and open brackets, up to and with an atom or a constant."""
        while (word := self._word()) not in _CONSTANTS:
            start = self._at
            if not (sign := self._sign(_BEFORE_OPERAND)):
                break
            self._waiting.append((sign, start))
            self._depth += sign is _BRACKET
            self._limits.require("nesting", self._depth, "the formula")
        if word == '"':
            quoted = _QUOTED.match(self._text, self._at) or self._refuse('this " is never closed')
            word, literal = quoted[0], self._make(Operator.ATOM, atom=quoted[1])
            if not quoted[1]:
                self._refuse("an atom cannot be empty")
        elif word in _CONSTANTS:
            literal = _CONSTANTS[word]
        elif word[:1].islower():
            literal = self._make(Operator.ATOM, atom=word)
        else:
            self._refuse_found("an atom, a ( or an operator such as !, F or G")
        self._push(literal, self._at, self._at + len(word))
        self._at += len(word)

    def _close(self) -> None:
        self._reduce(1)
        if not self._waiting:
            self._refuse("this ) closes no bracket")
        self._at, self._depth = self._at + 1, self._depth - 1
        self._push(self._operands.pop().literal, self._waiting.pop()[1], self._at)

    def _reduce(self, strength: int) -> None:
        """Apply the waiting operators that bind at least this tightly."""
        while self._waiting and self._waiting[-1][0].strength >= strength:
            sign, start = self._waiting.pop()
            operands = [self._operands.pop() for _ in range(1 if sign.strength == _TIGHTEST else 2)][::-1]
            literal = sign.meaning(self._make, *(operand.literal for operand in operands))
            self._push(literal, min(start, operands[0].start), operands[-1].end)

    def _push(self, literal: int, start: int, end: int) -> None:
        self._spans.setdefault(literal, (start, end))
        self._operands.append(_Operand(literal, start, end))

    def _make(self, operator: Operator, *operands: int, atom: str = "") -> int:
        return TRUE + self._nodes[Node(operator, operands, atom)]

    def _refuse_found(self, expected: str) -> NoReturn:
        word = self._word()[:_SHOWN]
        advice = ""
        if word in ("0", "1"):  # other tools mean the constants, and automata over bits mean the symbols
            advice = f'; write "{word}" for the symbol, or {("false", "true")[int(word)]} for the constant'
        elif _WEAK_ELSEWHERE.match(word) or self._text[: self._at].rstrip().endswith(("wX", "wY")):
            advice = "; write WX for the weak next and WY for the weak previous, and quote any other atom"
        elif word[:1].isalnum() and not word[0].islower() and word not in _AFTER_OPERAND.by_spelling:
            advice = "; an atom starts with a lower-case letter, or stands in double quotes"
        self._refuse(f"expected {expected}, found {repr(word) if word else 'the end'}{advice}")

    def _refuse(self, cause: str) -> NoReturn:
        before = "…" * (self._at > _SHOWN) + self._text[max(0, self._at - _SHOWN) : self._at]
        place = f"position {self._at}" + f", after {before!r}" * bool(before.strip())
        raise InputError(f"the formula is not valid at {place}: {cause}")
