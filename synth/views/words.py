"""Short labels for letters, outputs and words, and how to read a word's label back."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection, Sequence

from synth.cascade.form import Cascade
from synth.language.alphabet import ESCAPE, Alphabet, Letter, show_symbol, unescaped
from synth.language.labels import class_label, column_labels, listed, short_name, show_word
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.views.markup import Markup, join, tag

_LONGEST_CLASS, _LONGEST_LABEL, _LONGEST_SYMBOL = 8, 18, 40
_LISTED, _FEW_SYMBOLS, _MOST_OUTPUTS = 4, 64, 40


def symbol_label(alphabet: Alphabet, symbol: str) -> str:
    """Return a symbol whole. A very long one loses its middle, and is told apart by its letter's number."""
    shown = f"‘{symbol}’" if symbol in ("bos", "eos") else show_symbol(symbol)
    if len(shown) <= _LONGEST_SYMBOL:
        return shown
    return f"{shown[: _LONGEST_SYMBOL // 3]}…{shown[-_LONGEST_SYMBOL // 3 :]}#{alphabet.index(symbol)}"


def alphabet_label(alphabet: Alphabet) -> str:
    """Return all the symbols of a small alphabet, and those of a large one as a class with its size."""
    symbols = alphabet.symbols
    if len(symbols) <= _FEW_SYMBOLS:
        return str(alphabet) or "empty"
    return f"{class_label(symbols)} ({len(symbols):,} symbols)"


def letter_label(alphabet: Alphabet, letter: int) -> str:
    """Return a letter's symbols, or `[a…]` for a class with `a` that takes too long to write out."""
    symbols = alphabet.letters[letter]
    example = symbol_label(alphabet, symbols.example)
    return example if len(symbols) == 1 else short_name(symbols, _LONGEST_CLASS) or f"[{example}…]"


def letters_label(alphabet: Alphabet, letters: Collection[int]) -> str:
    """Return a set of letters: as a list, as one class, or by what it lacks of the alphabet Σ.

    >>> [letters_label(Alphabet.of("abcde"), letters) for letters in ([0, 2], [0, 1, 3, 4], range(5))]
    ['a, c', 'Σ − c', 'Σ']
    """

    def as_list(chosen: list[int]) -> str:
        return listed(letter_label(alphabet, letter) for letter in chosen[:_LISTED]) + _more(chosen, _LISTED)

    rest = sorted(set(range(len(alphabet))).difference(letters))
    plain = as_list(sorted(letters))
    has_class = any(len(alphabet.letters[letter]) > 1 for letter in letters)
    if len(letters) == 1 or (len(plain) <= _LONGEST_CLASS and not has_class):
        return plain
    if not rest:
        return "Σ"
    joined = short_name(Letter.union([alphabet.letters[letter] for letter in letters]), _LONGEST_LABEL)
    lacking = f"Σ − {as_list(rest)}" if len(rest) == 1 else f"Σ − {{{as_list(rest)}}}"
    choices = [(joined or plain, not joined), (plain, len(letters) > _LISTED), (lacking, len(rest) > _LISTED)]
    # The shortest wins, but one that is complete before one that is cut short.
    return min(choices, key=lambda choice: (choice[1], len(choice[0])))[0]


def _more(items: Sequence[object], shown: int) -> str:
    return f" +{len(items) - shown:,}" if len(items) > shown else ""


def outputs_label(source: Transducer | Cascade | Model, names: Sequence[str]) -> str:
    """Return some of the names of `source`'s output columns as one line of text, for a picture."""
    labels = column_labels(source.output, source.alphabet)
    return listed(labels[name] for name in names[: 2 * _LISTED]) + _more(names, 2 * _LISTED) or "nothing"


def outputs_list(source: Transducer | Model, names: Sequence[str]) -> Markup:
    """Return some of the names of `source`'s output columns for a page, each in a box of its own."""
    labels, rest = column_labels(source.output, source.alphabet), len(names) - _MOST_OUTPUTS
    boxes = " ".join(tag("code", labels[name]) for name in names[:_MOST_OUTPUTS])
    return join(Markup(boxes) or "nothing", f" and {rest:,} more" if rest > 0 else None)


def spelled(alphabet: Alphabet, letters: Sequence[int], most: int = 40) -> str:
    """Return a word of letters as text, with an example for each class, cut short past `most` pieces."""
    return show_word(alphabet, alphabet.spell(letters), most)


def typed_word(alphabet: Alphabet, word: str | Sequence[str]) -> list[str]:
    r"""Return a word's symbols. Text that is no word over the alphabet may be in the notation of reports.

    >>> [typed_word(Alphabet.of("a \n"), text) for text in ("ε", r"a²␣\n", "ax")]
    [[], ['a', 'a', ' ', '\n'], ['a', 'x']]
    """
    plain = list(alphabet.split(word))
    if not isinstance(word, str) or alphabet.encode(plain) is not None:
        return plain
    if word.strip() == "ε":
        return []
    symbol = r"\S+?" if alphabet.spaced else f"{ESCAPE}|."
    pieces = re.findall(f"({symbol})([⁰¹²³⁴⁵⁶⁷⁸⁹]{{0,4}})" + r"(?!\S)" * alphabet.spaced, word, re.DOTALL)
    read = [
        unescaped(text)
        for text, power in pieces
        for _ in range(int(unicodedata.normalize("NFKC", power) or 1))
    ]
    return plain if alphabet.encode(read) is None else read
