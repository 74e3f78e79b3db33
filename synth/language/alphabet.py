"""Alphabets as classes of symbols, so that `\\w` is one letter and not 130,000."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from operator import itemgetter
from typing import Any

from synth.base.errors import InputError

BOS, EOS = 0, 1
Word = str | Sequence[str]  # text, or a list of symbols
FIRST_LETTER = 2  # the token of letter i is FIRST_LETTER + i
MAX_CODE_POINT = 0x10FFFF
_LISTED = 64  # larger classes are stored and shown as ranges
_READABLE = ((97, 122), (48, 57), (65, 90), (33, 126), (32, 32), (0xA1, 0xD7FF))
ESCAPE = r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})"  # what `escaped` writes
SET_OR_WORD = re.compile(r"\{[^{}]*\}|\S+")  # a typed symbol, where symbols are sets such as {p, q}
_SURROGATE_PAIR = re.compile(r"[\ud800-\udbff][\udc00-\udfff]")  # JSON would join its halves


@dataclass(frozen=True, order=True)
class Letter:
    """A set of symbols: inclusive code-point `ranges`, and `names` of several characters."""

    ranges: tuple[tuple[int, int], ...] = ()
    names: tuple[str, ...] = ()

    @classmethod
    def of(cls, symbols: Iterable[str] = (), ranges: Iterable[tuple[int, int]] = ()) -> Letter:
        """Return the set in its one normal form."""
        distinct = set(symbols)
        joined: list[tuple[int, int]] = []
        for low, high in sorted([*ranges, *((ord(s), ord(s)) for s in distinct if len(s) == 1)]):
            if joined and low <= joined[-1][1] + 1:
                joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
            else:
                joined.append((low, high))
        return cls(tuple(joined), tuple(sorted(s for s in distinct if len(s) != 1)))

    @classmethod
    def union(cls, letters: Sequence[Letter]) -> Letter:
        """Return the set of the symbols of all `letters`."""
        if len(letters) == 1:
            return letters[0]
        return cls.of([s for x in letters for s in x.names], [r for x in letters for r in x.ranges])

    def __len__(self) -> int:
        return sum(high - low + 1 for low, high in self.ranges) + len(self.names)

    def __bool__(self) -> bool:
        return bool(self.ranges or self.names)

    def __sub__(self, other: Letter) -> Letter:
        kept = []
        for low, high in self.ranges:
            at = bisect_left(other.ranges, low, key=itemgetter(1))
            while at < len(other.ranges) and other.ranges[at][0] <= high:
                if low < other.ranges[at][0]:
                    kept.append((low, other.ranges[at][0] - 1))
                low, at = other.ranges[at][1] + 1, at + 1
            if low <= high:
                kept.append((low, high))
        return Letter(tuple(kept), tuple(sorted(set(self.names).difference(other.names))))

    def __iter__(self) -> Iterator[str]:
        for low, high in self.ranges:
            yield from map(chr, range(low, high + 1))
        yield from self.names

    @cached_property
    def example(self) -> str:
        """One member, easy to type where there is such a one."""
        for first, last in _READABLE:
            for low, high in self.ranges:
                if low <= last and first <= high:
                    return chr(max(low, first))
        return self.names[0] if self.names else next(iter(self))

    def __str__(self) -> str:
        if len(self) == 1:
            return show_symbol(self.example)
        if self.names:
            return "{" + ", ".join(map(show_symbol, islice(self, 8))) + (", …}" if len(self) > 8 else "}")
        if len(self) > MAX_CODE_POINT // 2:
            gaps = (Letter(((0, MAX_CODE_POINT),)) - self).ranges
            return f"[^{_show_ranges(gaps)}]" if gaps else "[any character]"
        return f"[{_show_ranges(self.ranges)}]"

    def to_json(self) -> dict[str, Any]:
        """Return the letter's entry in a model's vocabulary."""
        if len(self) - len(self.names) <= _LISTED:
            return {"symbols": sorted(self)}
        ranges = {"ranges": [list(pair) for pair in self.ranges]}
        return ranges | ({"symbols": list(self.names)} if self.names else {})

    @classmethod
    def from_json(cls, entry: Any) -> Letter:
        """Read an entry of a vocabulary."""
        if isinstance(entry, dict):
            symbols, ranges = entry.get("symbols", []), entry.get("ranges", [])
            if (
                isinstance(symbols, list)
                and isinstance(ranges, list)
                and (symbols or ranges)
                and all(isinstance(symbol, str) and symbol for symbol in symbols)
                and all(map(_is_range, ranges))
            ):
                return cls.of(symbols, [(low, high) for low, high in ranges])
        raise InputError(f'expected "symbols" or "ranges" of code points, found {str(entry)[:80]}')


SURROGATES = Letter(((0xD800, 0xDFFF),))  # code points that no UTF-8 text can hold


def _is_range(pair: Any) -> bool:
    is_pair = isinstance(pair, list) and len(pair) == 2 and all(type(edge) is int for edge in pair)
    return is_pair and 0 <= pair[0] <= pair[1] <= MAX_CODE_POINT


def show_symbol(symbol: str) -> str:
    r"""Return a symbol so that it can be seen, and so that no other symbol looks the same.

    >>> print(*map(show_symbol, [" ", "␣", "\n", "\\", "go on"]))
    ␣ \u2423 \n \\ go␣on
    """
    return "".join(c if c.isprintable() and c not in "\\␣" else escaped(c) for c in symbol).replace(" ", "␣")


def escaped(character: str) -> str:
    """Return a character as a Python string would spell it in ASCII."""
    return character.encode("unicode_escape").decode()


def unescaped(shown: str) -> str:
    r"""Return the symbol that `show_symbol` shows in this way.

    >>> unescaped(r"go␣on\n")
    'go on\n'
    """
    return re.sub(ESCAPE, lambda found: found[0].encode().decode("unicode_escape"), shown.replace("␣", " "))


def sorted_set(symbol: str) -> str:
    """Return a set of propositions in its one spelling, and any other symbol as it is.

    >>> sorted_set("{q, p}"), sorted_set("{ }"), sorted_set("q, p")
    ('{p,q}', '{}', 'q, p')
    """
    if symbol[:1] + symbol[-1:] != "{}":
        return symbol
    return "{" + ",".join(sorted({name.strip() for name in symbol[1:-1].split(",")})) + "}"


def _show_ranges(ranges: Sequence[tuple[int, int]]) -> str:
    def show(code: int) -> str:
        return "\\" + chr(code) if chr(code) in "\\]^-" else show_symbol(chr(code))

    parts = [
        "".join(map(show, range(low, high + 1))) if high - low < 3 else f"{show(low)}-{show(high)}"
        for low, high in ranges[:12]
    ]
    return "".join(parts) + ("…" if len(ranges) > 12 else "")


@dataclass(frozen=True)
class Alphabet:
    """Disjoint letters. Inside the compiler a word is a sequence of indices into `letters`."""

    letters: tuple[Letter, ...]

    def __post_init__(self) -> None:
        if not all(x.ranges or x.names for x in self.letters) or "" in self._names:
            raise InputError("an alphabet cannot hold an empty symbol or an empty class of symbols")
        for (_, high, _), (low, _, _) in pairwise(self.spans):
            if low <= high:
                raise InputError(f"the symbol {chr(low)!r} belongs to two letters of the alphabet")
        for index, letter in enumerate(self.letters):
            for name in letter.names:
                if _SURROGATE_PAIR.search(name):
                    raise InputError(f"the symbol {name!r} holds a surrogate pair; write its one character")
                if self._names[name] != index:
                    raise InputError(f"the symbol {name!r} belongs to two letters of the alphabet")

    @classmethod
    def of(cls, symbols: Iterable[str]) -> Alphabet:
        """Return the alphabet with a letter for each symbol, in the order given."""
        listed = list(symbols) if isinstance(symbols, Iterable) else [None]
        if not all(isinstance(symbol, str) for symbol in listed):
            raise InputError(
                f"an alphabet is text, or a list of symbols that are strings, not {symbols!r:.60}"
            )
        return cls(tuple(Letter.of([symbol]) for symbol in dict.fromkeys(listed)))

    def __len__(self) -> int:
        return len(self.letters)

    @cached_property
    def symbols(self) -> Letter:
        """The set of all symbols."""
        return Letter.union(self.letters)

    @cached_property
    def spans(self) -> list[tuple[int, int, int]]:
        """All (first code point, last code point, letter), sorted."""
        return sorted((*pair, index) for index, x in enumerate(self.letters) for pair in x.ranges)

    @cached_property
    def _names(self) -> dict[str, int]:
        return {name: index for index, letter in enumerate(self.letters) for name in letter.names}

    @cached_property
    def _has_sets(self) -> bool:
        """Whether some symbols are sets such as {p,q}, and no other symbol has a brace."""
        braced = [name for name in self._names if "{" in name or "}" in name]
        are_sets = all(re.fullmatch(r"\{[^{}]*\}", name) for name in braced)
        return bool(braced) and are_sets and self.index("{") is None

    @property
    def spaced(self) -> bool:
        """Whether some symbol has several characters, so that words are typed with spaces."""
        return bool(self._names)

    def index(self, symbol: str) -> int | None:
        """Return the letter that holds `symbol`, or None for a symbol outside the alphabet."""
        if len(symbol) != 1:
            return self._names.get(symbol if symbol in self._names else sorted_set(symbol))
        at = bisect_right(self.spans, (ord(symbol), MAX_CODE_POINT + 1, 0)) - 1
        return self.spans[at][2] if at >= 0 and ord(symbol) <= self.spans[at][1] else None

    def split(self, word: str | Sequence[str]) -> Sequence[str]:
        r"""Return the symbols of a word, which is typed text or already a list of symbols.

        Where spaces separate the symbols, one that holds white space is typed as `show_symbol` shows it.

        >>> Alphabet.of([" ", "\n", "q1", "{p,q}"]).split(r"␣ q1 \n {q, p}")
        [' ', 'q1', '\n', '{q, p}']
        """
        if not (isinstance(word, str) and self.spaced):
            return word
        pieces = SET_OR_WORD.findall(word) if self._has_sets else word.split()
        if "␣" not in word and "\\" not in word:
            return pieces
        return [x if self.index(x) is not None else unescaped(x) for x in pieces]

    def encode(self, word: str | Sequence[str]) -> list[int] | None:
        """Return the word's letters, or None if a symbol is outside the alphabet."""
        symbols = self.split(word)
        letters: dict[str, Any] = {symbol: self.index(symbol) for symbol in set(symbols)}
        return None if None in letters.values() else list(map(letters.__getitem__, symbols))

    def spell(self, letters: Iterable[int]) -> list[str]:
        """Return a word of symbols with these letters."""
        return [self.letters[letter].example for letter in letters]

    def show(self, symbols: Iterable[str]) -> str:
        """Return a word for people to read: ε if it is empty."""
        return (" " if self.spaced else "").join(map(show_symbol, symbols)) or "ε"

    def __str__(self) -> str:
        return self._shown

    @cached_property
    def _shown(self) -> str:
        everything = self.symbols
        if len(everything) <= _LISTED:
            return (" " if self.spaced else "").join(map(show_symbol, sorted(everything)))
        parts = filter(None, (Letter(everything.ranges), Letter(names=everything.names)))
        return f"{' ∪ '.join(map(str, parts))} ({len(everything):,} symbols)"

    def to_json(self) -> list[dict[str, Any]]:
        """Return a model's vocabulary: `bos`, `eos`, then the letters."""
        return [{"special": "bos"}, {"special": "eos"}, *(letter.to_json() for letter in self.letters)]

    @classmethod
    def from_json(cls, vocabulary: Any) -> Alphabet:
        """Read a model's vocabulary."""
        if not isinstance(vocabulary, list) or vocabulary[:FIRST_LETTER] != cls(()).to_json():
            raise InputError('the vocabulary must begin with {"special": "bos"} and {"special": "eos"}')
        return cls(tuple(map(Letter.from_json, vocabulary[FIRST_LETTER:])))


AlphabetForm = Alphabet | str | Sequence[str]


def as_alphabet(given: AlphabetForm, letters: int | None = None) -> Alphabet:
    """Return an alphabet that was given in any form, for a table with this many `letters` if that is known.

    Text has a symbol for each character, unless only its words, such as `up down`, fit the table.
    """
    if isinstance(given, str) and re.fullmatch(r"\S+( +\S+)+", given) and letters != len(set(given)):
        if letters is not None:
            return Alphabet.of(given.split())
        if given.replace(" ", "").isalnum():
            raise InputError(
                f"the spaces in the alphabet {given!r:.60} may be symbols or separate them; give a list"
            )
    return given if isinstance(given, Alphabet) else Alphabet.of(given)
