"""Words as the input of anyone's Hugging Face tokenizer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from synth.base.errors import InputError
from synth.evaluation.functions import UNCOVERED, uncovered
from synth.language.alphabet import Alphabet
from synth.language.labels import show_word
from synth.sampling.source import Symbols
from synth.text.wording import quoted


class Encoder:
    """Writes words as text for a tokenizer, and finds which token stands for which symbol.

    Symbols are joined by `separator`. By default that is as words are typed, unless only the other way, with
    or without spaces, avoids unknown tokens. Symbols that hold spaces themselves are handed over as a list.
    `before` and `after` are the special tokens around a word.
    """

    def __init__(
        self, tokenizer: Any, alphabet: Alphabet, symbols: Sequence[str], separator: str | None
    ) -> None:
        self._tokenizer, self._alphabet, self._symbols = tokenizer, alphabet, symbols
        self.eos: int | None = tokenizer.eos_token_id
        self._encoded: dict[tuple[int, ...], Symbols] = {}
        ways: list[str | None] = [" ", ""] if alphabet.spaced else ["", " "]
        if separator is not None or (alphabet.spaced and any(x.split() != [x] for x in symbols)):
            ways = [separator]
        self._separator = ways[0]
        self._alone = dict(zip(symbols, self._bare([(symbol,) for symbol in symbols]), strict=True))
        if lacking := [symbol for symbol, ids in self._alone.items() if not ids or self._has_unknown(ids)]:
            raise uncovered(lacking)
        first_with: dict[tuple[int, ...], str] = {}
        for symbol, ids in self._alone.items():
            twin = first_with.setdefault(tuple(ids), symbol)
            if alphabet.index(twin) != alphabet.index(symbol):
                raise InputError(
                    f"{UNCOVERED}: {quoted(twin)} and {quoted(symbol)} "
                    "get the same token, and the language tells them apart"
                )
        # Each symbol three times over, then all in turn, so that a tokenizer that merges some shows it.
        self._probe = (*(x for x in symbols for _ in range(3)), *symbols, *symbols[::-1])
        for way in ways:
            self._separator = way
            if not self._has_unknown(self._bare([self._probe])[0]):
                break
        else:
            raise InputError("the tokenizer gives unknown tokens for words of known symbols; try --separator")
        self.notes = [] if self._separator == ways[0] else [f"symbols were joined by {self._separator!r}"]
        self.before, self.after = self._frame()

    def encode(self, words: Sequence[Symbols], *, special: bool = True) -> list[list[int]]:
        """Return the tokens of the words as the tokenizer finds them in text, with its `special` tokens."""
        options = {"add_special_tokens": special, "verbose": False}
        if self._separator is None:
            return [
                self._tokenizer([list(x)], is_split_into_words=True, **options)["input_ids"][0]
                if x
                else self._tokenizer("", **options)["input_ids"]
                for x in words
            ]
        return (
            self._tokenizer(list(map(self._separator.join, words)), **options)["input_ids"] if words else []
        )

    def checked(self, words: Sequence[Symbols]) -> list[list[int]]:
        """Return `encode(words)`, or raise `InputError` if the tokens of a word do not say what it is."""
        inputs, letters = self.encode(words), self._alphabet.encode
        for word, ids in zip(words, inputs, strict=True):
            twin = self._encoded.setdefault(tuple(ids), word)
            if self._has_unknown(ids[len(self.before) : len(ids) - len(self.after)]):
                fault = f"turns a word of {len(word):,} symbols, {self._shown(word)}, into unknown tokens"
            elif twin != word and letters(twin) != letters(word):
                fault = f"gives {self._shown(twin)} and {self._shown(word)} the same tokens"
            else:
                continue
            raise InputError(f"the tokenizer {fault}; try --separator, or shorter --lengths")
        return inputs

    def untested_tokens(self) -> list[int]:
        """Return the tokens of those symbols of the alphabet that no tested word holds."""
        if len(self._symbols) == len(self._alphabet.symbols):
            return []
        special, tested = set(self._tokenizer.all_special_ids), set(self._symbols)
        texts = self._tokenizer.batch_decode([[token] for token in range(len(self._tokenizer))])
        symbols = (text.removeprefix(self._separator or "") or text for text in texts)
        return [
            token
            for token, symbol in enumerate(symbols)
            if token not in special and symbol not in tested and self._alphabet.index(symbol) is not None
        ]

    def symbol_tokens(self) -> tuple[dict[str, int], dict[str, int]]:
        """Return each symbol's token first in a word, and later, where it may include the separator."""
        if split := [symbol for symbol, ids in self._alone.items() if len(ids) > 1]:
            raise InputError(
                f"{UNCOVERED}: {quoted(split[0])} takes several tokens, "
                "and an output at every position needs one for each symbol"
            )
        first = {symbol: ids[0] for symbol, ids in self._alone.items()}
        pairs = self._bare([(symbol, symbol) for symbol in first])
        later = {symbol: ids[-1] for symbol, ids in zip(first, pairs, strict=True)}
        expected = [(later if place else first)[symbol] for place, symbol in enumerate(self._probe)]
        if self._bare([self._probe])[0] == expected:
            return first, later
        self.notes = [
            "the tokenizer does not give a token for each symbol of a text, so they were fed one by one"
        ]
        return first, first

    def most_symbols(self, tokens: int) -> int:
        """Return how many symbols fit this many tokens, if each takes as many as the costliest does."""
        pairs = self._bare([(symbol, symbol) for symbol in self._alone])
        costs = (
            max(len(one), len(two) - len(one)) for one, two in zip(self._alone.values(), pairs, strict=True)
        )
        return max(tokens, 0) // max(costs, default=1)

    def _frame(self) -> tuple[list[int], list[int]]:
        word = tuple(self._symbols[:1])
        whole, inner = self.encode([word])[0], self._bare([word])[0]
        start = next((i for i in range(len(whole) + 1) if whole[i : i + len(inner)] == inner), 0)
        return whole[:start], whole[start + len(inner) :]

    def _shown(self, word: Symbols) -> str:
        return show_word(self._alphabet, word)

    def _bare(self, words: Sequence[Symbols]) -> list[list[int]]:
        return self.encode(words, special=False)

    def _has_unknown(self, ids: Sequence[int]) -> bool:
        return self._tokenizer.unk_token_id in ids
