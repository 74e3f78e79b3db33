"""Python's patterns, parsed by `re` itself. No other module touches its private parser."""

from __future__ import annotations

import re
import threading
import warnings
from functools import cache, lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NoReturn

from synth.base.errors import InputError
from synth.language.alphabet import Letter
from synth.language.budget import Budget
from synth.language.patterns import characters
from synth.language.patterns.expression import (
    ANY_SYMBOL,
    EMPTY_WORD,
    NOTHING,
    Alternation,
    Atom,
    Chain,
    Expression,
    Look,
    Repeat,
)
from synth.language.patterns.outline import Outline, outline

_REFUSED = {
    "GROUPREF": ("back-reference", "it can describe languages that are not regular"),
    "GROUPREF_EXISTS": ("conditional", "write its two cases as alternatives"),
    "POSSESSIVE_REPEAT": ("possessive repeat", "drop the +, or for a union use --syntax textbook"),
    "ATOMIC_GROUP": ("atomic group", "a plain group is (?:...)"),
}
_CATEGORIES = {"DIGIT": r"\d", "SPACE": r"\s", "WORD": r"\w"}
_NEWLINE = Letter.of("\n")
_START = Look(ANY_SYMBOL, behind=True, negated=True)
_END = Look(ANY_SYMBOL, negated=True)
_BEFORE_LAST_NEWLINE = Look(Chain((Repeat(Atom(_NEWLINE), 0, 1), _END)))
_LINE_START = Look(Atom(characters.EVERYTHING - _NEWLINE), behind=True, negated=True)
_LINE_END = Look(_LINE_START.body, negated=True)
_WARNING_FILTERS = threading.Lock()


def parse_python(pattern: str, budget: Budget) -> Expression:
    """Return the pattern's tree."""
    shape = outline(pattern)
    budget.limits.require("nesting", shape.depth, budget.where)
    with _WARNING_FILTERS, warnings.catch_warnings(action="ignore"):  # of what later Pythons may change
        try:
            tree = _parser.parse(pattern)
        except re.error as error:
            place = "" if error.pos is None else f" at position {error.pos}"
            raise InputError(f"the pattern is not valid{place}: {error.msg}") from error
        except (OverflowError, ValueError) as error:
            raise InputError(f"the pattern is not valid: {error}") from error
    if tree.state.flags & 1:
        raise InputError("the pattern's template flag (?t) is not supported")
    return _Translation(shape, budget).chain(tree, tree.state.flags)


class _Translation:
    def __init__(self, shape: Outline, budget: Budget) -> None:
        self._shape = shape
        self._budget = budget
        self._atoms: dict[tuple[Any, Any, int], Atom] = {}
        self._look_behinds = 0

    def chain(self, items: Any, flags: int) -> Expression:
        parts = [self._item(code, value, flags) for code, value in items.data]
        return parts[0] if len(parts) == 1 else Chain(tuple(parts))

    def _item(self, code: Any, value: Any, flags: int) -> Expression:
        match code.name:
            case "LITERAL" | "NOT_LITERAL" | "ANY" | "IN":
                return self._atom(code, tuple(value) if code.name == "IN" else value, flags)
            case "CATEGORY":  # from Python 3.16 on, a lone \d comes without a class around it
                return self._atom(_parser.IN, ((code, value),), flags)
            case "BRANCH":
                return Alternation(tuple([self.chain(option, flags) for option in value[1]]))
            case "SUBPATTERN":
                _, added, removed, body = value
                kept = flags & ~(re.ASCII | re.UNICODE).value if added & (re.ASCII | re.UNICODE) else flags
                return self.chain(body, (kept | added) & ~removed)
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, body = value
                return self._repeat(least, most, body, flags)
            case "AT":
                return _anchor(value.name, flags)
            case "ASSERT" | "ASSERT_NOT":
                direction, body = value
                if direction < 0:
                    self._require_fixed_width(body)
                return Look(self.chain(body, flags), direction < 0, code.name == "ASSERT_NOT")
            case "FAILURE":
                return NOTHING
        name, advice = _REFUSED.get(code.name, (code.name.lower(), "it is new to Python"))
        self._refuse(name, 0, f"is not supported: {advice}")

    def _repeat(self, least: int, most: int, body: Any, flags: int) -> Expression:
        inner = self.chain(body, flags)
        if body.getwidth()[1] == 0:
            # What holds at one place once holds there any number of times.
            return Repeat(inner, min(least, 1), min(most, 1))
        return Repeat(inner, least, None if most == _parser.MAXREPEAT else most)

    def _require_fixed_width(self, body: Any) -> None:
        shortest, longest = body.getwidth()
        if shortest != longest:
            self._refuse("look-behind", self._look_behinds, "is not valid: Python needs it of a fixed width")
        self._look_behinds += 1

    def _refuse(self, name: str, index: int, verdict: str) -> NoReturn:
        found = self._shape.constructs.get(name, [])[index : index + 1]
        place = "".join(f" {text} at position {position}" for position, text in found)
        raise InputError(f"the pattern's {name}{place} {verdict}")

    def _atom(self, code: Any, value: Any, flags: int) -> Atom:
        key = (code, value, flags & (re.IGNORECASE | re.ASCII | re.DOTALL).value)
        if key not in self._atoms:
            symbols = _plain_symbols(*key)
            self._budget.spend(12 * len(symbols.ranges))
            if flags & re.IGNORECASE and code.name != "ANY":
                spans = [span for kind, span in value if kind.name == "RANGE"] if code.name == "IN" else []
                self._budget.spend(4000 + 2 * sum(min(high - low, 0xFFFF) for low, high in spans))
                symbols = _folded_symbols(*key)
            self._atoms[key] = Atom(symbols)
        return self._atoms[key]


@lru_cache(maxsize=1024)
def _plain_symbols(code: Any, value: Any, flags: int) -> Letter:
    """Return the characters that an atom matches when case counts."""
    match code.name:
        case "LITERAL":
            return Letter(((value, value),))
        case "RANGE":
            return Letter((value,))
        case "NOT_LITERAL":
            return characters.EVERYTHING - Letter(((value, value),))
        case "ANY":
            return characters.EVERYTHING if flags & re.DOTALL else characters.EVERYTHING - _NEWLINE
        case "CATEGORY":
            members = characters.category(_CATEGORIES[value.name.rpartition("_")[2]], flags & re.ASCII)
            return characters.EVERYTHING - members if "_NOT_" in value.name else members
    members = Letter.union([_plain_symbols(*item, flags) for item in value if item[0].name != "NEGATE"])
    return characters.EVERYTHING - members if value[0][0].name == "NEGATE" else members


@lru_cache(maxsize=1024)
def _folded_symbols(code: Any, value: Any, flags: int) -> Letter:
    """Return the characters that an atom matches under IGNORECASE. `re` judges each that has a case."""
    state = _parser.State()
    state.flags = flags if flags & re.ASCII else flags | re.UNICODE.value
    matcher = _compiler.compile(_parser.SubPattern(state, [(code, value)]))
    text, cased = characters.cased()
    return Letter.of(matcher.findall(text), (_plain_symbols(code, value, flags) - cased).ranges)


def _anchor(name: str, flags: int) -> Expression:
    match name:
        case "AT_BEGINNING":
            return _LINE_START if flags & re.MULTILINE else _START
        case "AT_END":
            return _LINE_END if flags & re.MULTILINE else _BEFORE_LAST_NEWLINE
        case "AT_BEGINNING_STRING":
            return _START
        case "AT_END_STRING":
            return _END
    return _boundaries(flags & re.ASCII)[name == "AT_NON_BOUNDARY"]


@cache
def _boundaries(flags: int) -> tuple[Expression, Expression]:
    r"""Return `\b` and `\B`."""
    word = Atom(characters.category(r"\w", flags))
    after, not_after = Look(word, behind=True), Look(word, behind=True, negated=True)
    before, not_before = Look(word), Look(word, negated=True)
    # Up to Python 3.13, \B does not match in the empty word.
    nonempty = EMPTY_WORD if re.fullmatch(r"\B", "") else Look(Chain((_START, _END)), negated=True)
    return (
        Alternation((Chain((after, not_before)), Chain((not_after, before)))),
        Alternation((Chain((after, before)), Chain((not_after, not_before, nonempty)))),
    )
