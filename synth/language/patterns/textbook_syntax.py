"""The notation of papers: `+` for union, with intersection and complement."""

from __future__ import annotations

import re
import unicodedata
from typing import NoReturn

from synth.base.errors import InputError
from synth.language.alphabet import Letter
from synth.language.budget import Budget
from synth.language.patterns.expression import (
    ANY_SYMBOL,
    EMPTY_WORD,
    NOTHING,
    Alternation,
    Atom,
    Chain,
    Complement,
    Expression,
    Repeat,
)

_TOKEN = re.compile(r"\\.|\^(?:[*+0-9]|\{(?:[*+]|[0-9]{1,18})\})|@epsilon|@empty_set|\S", re.DOTALL)
# Text copied from a typeset paper has many forms of each sign.
_FORMS = {
    "+": "|∣∪∨",
    "&": "∩∧",
    "~": "¬∼",
    "*": "∗⋆",
    "^+": "⁺",
    "·": "⋅∘∙•",
    "ε": "ϵɛ𝜀𝜖λ𝜆Λ",
    "∅": "Ø⌀",
    "Σ": "∑𝛴𝚺",
}
_SPELLINGS = {form: sign for sign, forms in _FORMS.items() for form in forms}
_SPELLINGS |= {"@epsilon": "ε", "@empty_set": "∅"}  # as FAdo writes them
_CONSTANTS: dict[str, Expression] = {"ε": EMPTY_WORD, "∅": NOTHING, "Σ": ANY_SYMBOL}
# These mean different things to different authors, so none is taken for a letter.
_RESERVED = "[]{}.?$!^-\\,"
_RESERVED_CATEGORIES = ("No", "Lm", "Mn", "Cf", "Sm")  # outside ASCII: powers, accents, invisibles, operators
_LETTERS_OR_SIGN = re.compile(
    r"(?<!@)\b(?:eps(?:ilon)?|lambda|[Ss]igma|empty(?:_?set)?)\b|@(?!epsilon|empty_set)(?:eps|empty|sigma)\w*"
    r"|(?<=\s)U(?=\s)|(?<!\\)[φϕΦø'′]"
)
_ENDS_CHAIN = ("+", "&", ")", "")


def parse_textbook(pattern: str, budget: Budget) -> Expression:
    """Return the pattern's tree.

    From tight to loose: `*` and powers, `~`, concatenation, `&`, `+`. White space is ignored.
    """
    parser = _TextbookParser(pattern, budget)
    expression = parser.union(0) if parser.next else EMPTY_WORD
    if parser.next:
        parser.refuse("this ) closes no bracket")
    if doubtful := _LETTERS_OR_SIGN.search(pattern):
        letters = (
            "·".join(doubtful[0]) if doubtful[0][1:] else "(U)" if doubtful[0] == "U" else f"\\{doubtful[0]}"
        )
        raise InputError(
            f"the textbook pattern is ambiguous at position {doubtful.start()}: {doubtful[0]} may be a sign "
            f"or letters; the signs are ε, ∅, Σ, + and ~, and for the letters write {letters}"
        )
    return expression


def depends_on_alphabet(pattern: str) -> bool:
    """Return whether the pattern has Σ or a complement."""
    return any(_SPELLINGS.get(token, token) in ("Σ", "~") for token in _TOKEN.findall(pattern))


def _is_reserved(character: str) -> bool:
    if character.isascii():
        return character in _RESERVED
    return character not in _CONSTANTS and unicodedata.category(character) in _RESERVED_CATEGORIES


class _TextbookParser:
    def __init__(self, pattern: str, budget: Budget) -> None:
        tokens = [(_SPELLINGS.get(token[0], token[0]), token.start()) for token in _TOKEN.finditer(pattern)]
        self._tokens = [("", len(pattern)), *reversed(tokens)]
        self._budget = budget

    @property
    def next(self) -> str:
        return self._tokens[-1][0]

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"the textbook pattern is not valid at position {self._tokens[-1][1]}: {cause}")

    def _take(self, token: str) -> bool:
        return self.next == token and bool(self._tokens.pop())

    def union(self, depth: int) -> Expression:
        parts = [self._intersection(depth)]
        while self._take("+"):
            parts.append(self._intersection(depth))
        return parts[0] if len(parts) == 1 else Alternation(tuple(parts))

    def _intersection(self, depth: int) -> Expression:
        parts = [self._chain(depth)]
        while self._take("&"):
            parts.append(self._chain(depth))
        return _meet(parts)

    def _chain(self, depth: int) -> Expression:
        parts = [self._factor(depth)]
        while self._take("·") or self.next not in _ENDS_CHAIN:
            parts.append(self._factor(depth))
        return parts[0] if len(parts) == 1 else Chain(tuple(parts))

    def _factor(self, depth: int) -> Expression:
        negated = False
        while self._take("~"):
            negated = not negated
        factor = self._operand(depth)
        if self._at_power():
            power = self._tokens.pop()[0].strip("^{}")
            least, most = {"*": (0, None), "+": (1, None)}.get(power) or (int(power), int(power))
            factor = Repeat(factor, least, most)
            while most is None and self._take("*"):
                factor = Repeat(factor.body, 0, None)
            if self._at_power():
                self.refuse("a power of a power needs brackets")
            if most is not None and self.next.isdecimal():
                self.refuse("a digit after a power is ambiguous; write a^{12}, or (a^1)2")
        return Complement(factor) if negated else factor

    def _at_power(self) -> bool:
        return self.next == "*" or (self.next.startswith("^") and self.next != "^")

    def _operand(self, depth: int) -> Expression:
        token = self.next
        if self._take("("):
            self._budget.limits.require("nesting", depth + 1, self._budget.where)
            inner = self.union(depth + 1)
            if not self._take(")"):
                self.refuse("a ) is missing")
            return inner
        if token in (*_ENDS_CHAIN, "·") or self._at_power():
            found = repr(token) if token else "the end"
            self.refuse(f"expected a letter, ε or a bracket, found {found} (+ is union; one or more is ^+)")
        if len(token) == 2 and token[1].isascii() and token[1].isalnum():
            self.refuse(f"{token} belongs to Python's syntax")
        if len(token) == 1 and _is_reserved(token):
            shown = token if token.isprintable() else f"U+{ord(token):04X}"
            self.refuse(f"{shown} has no meaning in this syntax; write \\{token} for the character")
        self._tokens.pop()
        return _CONSTANTS.get(token) or Atom(Letter.of(token[-1]))


def _meet(parts: list[Expression]) -> Expression:
    """Intersect by De Morgan's law, in halves so that each product is minimised before the next."""
    if len(parts) == 1:
        return parts[0]
    half = len(parts) // 2
    return Complement(Alternation((Complement(_meet(parts[:half])), Complement(_meet(parts[half:])))))
