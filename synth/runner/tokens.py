"""Users' words as arrays of tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from synth.base.errors import InputError
from synth.language.alphabet import FIRST_LETTER, Alphabet
from synth.runner.forest import Indices

FOREIGN = -1  # stands for a symbol outside the alphabet


class Tokeniser:
    """`Alphabet.index` on many symbols at once.

    >>> Tokeniser(Alphabet.of("ab")).joined(["ba", "c"]).tolist()
    [3, 2, -1]
    """

    def __init__(self, alphabet: Alphabet) -> None:
        self._alphabet = alphabet
        last = alphabet.spans[-1][1] if alphabet.spans else 0
        self._by_code_point = np.full(last + 2, FOREIGN, dtype=np.int32)
        for low, high, letter in alphabet.spans:
            self._by_code_point[low : high + 1] = FIRST_LETTER + letter

    def joined(self, words: Sequence[Sequence[str]]) -> Indices:
        """Return the tokens of words that `Alphabet.split` gave, one word after another."""
        if all(isinstance(word, str) for word in words):
            text = "".join(words).encode("utf-32-le", "surrogatepass")  # type: ignore[arg-type]
            return self._by_code_point.take(np.frombuffer(text, "<u4"), mode="clip").astype(np.intp)
        symbols = list(chain.from_iterable(words))
        if not all(isinstance(symbol, str) for symbol in symbols):
            raise InputError("a word is a string, or a list of symbols that are strings")
        letters = {symbol: self._alphabet.index(symbol) for symbol in set(symbols)}
        tokens = {symbol: FOREIGN if x is None else FIRST_LETTER + x for symbol, x in letters.items()}
        return np.array([tokens[symbol] for symbol in symbols], dtype=np.intp)

    def parts(self, symbols: Sequence[str], size: int) -> Iterator[Indices]:
        """Yield a word's tokens, `size` at a time, up to its first symbol outside the alphabet."""
        for first in range(0, len(symbols), size):
            tokens = self.joined([symbols[first : first + size]])
            foreign = np.flatnonzero(tokens == FOREIGN)
            yield tokens[: foreign[0]] if len(foreign) else tokens
            if len(foreign):
                return
