"""How symbols, classes of symbols, output columns and words are shown to people.

What these functions return is escaped already, and must not pass through `show_symbol` again.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import groupby

from synth.base.kinds import Predict
from synth.language.alphabet import FIRST_LETTER, Alphabet, Letter, escaped, show_symbol
from synth.language.patterns.characters import category
from synth.language.prediction import token_names
from synth.language.transducer import Output

_FEW = 8
_EXPONENTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LIKE_NOTATION = frozenset({*".,'`-_·Σ"})  # easily overlooked in a list, or taken for its notation


@lru_cache(maxsize=1024)
def class_label(symbols: Letter) -> str:
    r"""Return a set of symbols as a pattern would write it, or by how it differs from a class such as \w.

    >>> print(*map(class_label, [Letter.of(" abcd-"), Letter.union([category(r"\d", 0), Letter.of("+.")])]))
    [␣\-a-d] \d ∪ [+.]
    """
    if symbols.names and symbols.ranges and len(symbols) > _FEW:
        return f"{class_label(Letter(symbols.ranges))} ∪ {Letter(names=symbols.names)}"
    choices = [(len(symbols.ranges), str(symbols))]
    # Only sets as scattered as Unicode's categories are worth the time that it takes to find those.
    for escape in (r"\d", r"\s", r"\w", r"\D", r"\S", r"\W") if len(symbols.ranges) > _FEW else ():
        missing, extra = category(escape, 0) - symbols, symbols - category(escape, 0)
        less = f"{escape} − {missing}" if missing else escape
        name = less if not extra else f"({less}) ∪ {extra}" if missing else f"{less} ∪ {extra}"
        choices.append((len(missing.ranges) + len(extra.ranges), name))
    return min(choices)[1]


def short_name(symbols: Letter, longest: int) -> str | None:
    r"""Return `class_label` if it fits in `longest` characters or is nearly a class such as \w; else None."""
    label = class_label(symbols)
    room = longest if label == str(symbols) else longest + 2 * _FEW
    return label if len(symbols) == 1 or len(label) <= room else None


@lru_cache(maxsize=16)
def column_labels(output: Output, alphabet: Alphabet) -> Mapping[str, str]:
    """Return a label for each name of an output. `alphabet` is that of the machine or model that gives it.

    >>> tokens = Alphabet((Letter.of(" abcd"), Letter.of(["go on"]), Letter.of(["eos"])))
    >>> list(column_labels(Output(Predict.NEXT, token_names(tokens)), tokens).values())
    ['bos', 'eos', '[␣a-d]', 'go␣on', '‘eos’']
    """
    labels = {name: show_symbol(name) or '""' for name in output.names}
    if output.kind is Predict.NEXT:
        for name, letter in zip(token_names(alphabet)[FIRST_LETTER:], alphabet.letters, strict=True):
            label = class_label(letter)
            if name in labels:
                labels[name] = f"‘{label}’" if label in ("bos", "eos") else label
    return labels


def listed(labels: Iterable[str], separator: str = ", ") -> str:
    """Return labels as a list. One that could be taken for the list's own punctuation stands in quotes.

    >>> listed(["eos", ",", "[a-z]", "{p,q}", "a,b"])
    'eos, ‘,’, [a-z], {p,q}, ‘a,b’'
    """

    def needs_quotes(label: str) -> bool:
        return label in _LIKE_NOTATION or ("," in label and label[-1] not in "]})" and " " not in label)

    return separator.join(f"‘{label}’" if needs_quotes(label) else label for label in labels)


def superscript(number: int) -> str:
    """Return a number as an exponent."""
    return "".join(_EXPONENTS[int(digit)] for digit in str(number))


def show_word(alphabet: Alphabet, symbols: Sequence[str], most: int = 40, long_run: int = 5) -> str:
    r"""Return a word with its long runs as powers, cut in the middle past `most` pieces.

    A symbol that could be taken for this notation, or that would fuse with its neighbour, is escaped.

    >>> ab = Alphabet.of("ab ε")
    >>> print(show_word(ab, "a      b"), show_word(ab, "ab" * 9, 6), show_word(ab, ""), show_word(ab, "ε"))
    a␣⁶b aba…bab ε \u03b5
    """

    def shown(symbol: str) -> str:
        marks = _EXPONENTS + "…" + "ε" * (len(symbols) == len(symbol) == 1)
        text = "".join(escaped(c) if c in marks else c for c in show_symbol(symbol))
        return escaped(text[0]) + text[1:] if unicodedata.combining(text[0]) else text

    pieces: list[str] = []
    for symbol, run in groupby(symbols):
        length = len(list(run))
        pieces += [shown(symbol) + superscript(length)] if length >= long_run else [shown(symbol)] * length
    if len(pieces) > most:
        pieces[most // 2 : -(most // 2)] = ["…"]
    return (" " if alphabet.spaced else "").join(pieces) or "ε"


def in_quotes(shown: str) -> str:
    """Return a word that `show_word` gave between quotation marks of a kind that it does not hold.

    >>> print(in_quotes("ab"), in_quotes('"'))
    "ab" '"'
    """
    marks = next((marks for marks in ('""', "''") if marks[0] not in shown), "«»")
    return marks[0] + shown + marks[1]
