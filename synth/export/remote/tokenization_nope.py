"""Words to tokens. Symbols that the language treats alike share a token."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from transformers import PreTrainedTokenizer

_BOS, _EOS = 0, 1
_PAST_CODE_POINTS = 0x110000
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})")
_SET = re.compile(r"\{[^{}]*\}")  # of propositions, as {p,q}


class _Symbols(str):
    """A word that is split already. transformers hands a string to `tokenize` as it is, and a list not."""

    symbols: Sequence[str]

    @classmethod
    def of(cls, symbols: Sequence[str]) -> _Symbols:
        word = cls(" ".join(symbols))
        word.symbols = symbols
        return word


def _unescaped(typed: str) -> str:
    return _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), typed.replace("␣", " "))


def _typed_space(found: re.Match[str]) -> str:
    return "␣" if found[0] == " " else found[0].encode("unicode_escape").decode()


class NopeTokenizer(PreTrainedTokenizer):
    """A token for each character or, if some symbol has several, for each space-separated symbol.

    `vocabulary.json` lists the tokens: `bos`, `eos`, the letters, an unknown symbol, and padding.
    A letter's token is written as one of its symbols, so decoding gives a word with the same verdict.
    A word starts with `bos`, and ends with `eos` if the model gives a verdict.
    """

    vocab_files_names = {"vocab_file": "vocabulary.json"}  # noqa: RUF012
    model_input_names = ["input_ids", "attention_mask"]  # noqa: RUF012

    def __init__(self, vocab_file: str, ends_with_eos: bool = True, **kwargs: Any) -> None:
        self._stored = Path(vocab_file).read_bytes()
        entries = json.loads(self._stored)
        self._tokens: list[str] = [entry["token"] for entry in entries]
        self._unknown = len(entries) - 2
        self._listed = {s: token for token, x in enumerate(entries) for s in x.get("symbols", ())}
        self._spans = sorted(
            (*pair, token) for token, x in enumerate(entries) for pair in x.get("ranges", ())
        )
        self._spaced = any(len(symbol) > 1 for symbol in self._listed)
        braced = [symbol for symbol in self._listed if "{" in symbol or "}" in symbol]
        self._has_sets = bool(braced) and all(map(_SET.fullmatch, braced)) and not self._knows("{")
        specials = {f"{entry['special']}_token": entry["token"] for entry in entries if "special" in entry}
        self._ending = [_EOS] if ends_with_eos else []
        settings = {"ends_with_eos": ends_with_eos, "clean_up_tokenization_spaces": False}
        super().__init__(**specials | settings | kwargs)

    def __call__(self, text: Any = None, *args: Any, is_split_into_words: bool = False, **kwargs: Any) -> Any:
        """Tokenize text. With `is_split_into_words`, a word is a list of symbols, which may hold spaces."""
        if is_split_into_words and isinstance(text, list | tuple):
            is_batch = any(isinstance(item, list | tuple) for item in text)
            text = [_Symbols.of(word) for word in text] if is_batch else _Symbols.of(text)
        return super().__call__(text, *args, **kwargs)

    def encode(self, text: Any, *args: Any, is_split_into_words: bool = False, **kwargs: Any) -> Any:
        """Return one word's token ids. transformers does not take this way through `__call__`."""
        if is_split_into_words and isinstance(text, list | tuple):
            text = _Symbols.of(text)
        return super().encode(text, *args, **kwargs)

    @property
    def vocab_size(self) -> int:
        return len(self._tokens)

    def get_vocab(self) -> dict[str, int]:
        return {name: token for token, name in enumerate(self._tokens)}

    def tokenize(self, text: str, *args: Any, **kwargs: Any) -> list[str]:
        """Return the tokens of a word. Nothing is stripped, and no text stands for a special token."""
        symbols = text.symbols if isinstance(text, _Symbols) else self._split(text) if self._spaced else text
        names = {symbol: self._tokens[self._convert_token_to_id(symbol)] for symbol in set(symbols)}
        return [names[symbol] for symbol in symbols]

    def _split(self, text: str) -> list[str]:
        """Return the symbols of a word with spaces between them. A space is typed ␣, and a newline \\n."""
        pieces = re.findall(_SET.pattern + r"|\S+", text) if self._has_sets else text.split()
        return [piece if self._knows(piece) else _unescaped(piece) for piece in pieces]

    def _knows(self, symbol: str) -> bool:
        return self._convert_token_to_id(symbol) != self._unknown

    def _convert_token_to_id(self, token: str) -> int:
        if token not in self._listed and _SET.fullmatch(token):
            token = "{" + ",".join(sorted({name.strip() for name in token[1:-1].split(",")})) + "}"
        if len(token) == 1 and (after := bisect_right(self._spans, (ord(token), _PAST_CODE_POINTS))):
            _, last, letter = self._spans[after - 1]
            if ord(token) <= last:
                return letter
        return self._listed.get(token, self._unknown)

    def _convert_id_to_token(self, index: int) -> str:
        return self._tokens[index]

    def convert_tokens_to_string(self, tokens: list[str]) -> str:
        if not self._spaced:
            return "".join(tokens)
        return " ".join(re.sub(r"\s", _typed_space, token) for token in tokens)

    def build_inputs_with_special_tokens(
        self, token_ids_0: list[int], token_ids_1: list[int] | None = None
    ) -> list[int]:
        if token_ids_1 is not None:
            raise ValueError(
                "the model reads one word, not a pair; for a list of symbols pass is_split_into_words=True"
            )
        return [_BOS, *token_ids_0, *self._ending]

    def get_special_tokens_mask(
        self,
        token_ids_0: list[int],
        token_ids_1: list[int] | None = None,
        already_has_special_tokens: bool = False,
    ) -> list[int]:
        ids = (
            token_ids_0 if already_has_special_tokens else self.build_inputs_with_special_tokens(token_ids_0)
        )
        return [int(token in (_BOS, _EOS) or token > self._unknown) for token in ids]

    def save_vocabulary(self, save_directory: str, filename_prefix: str | None = None) -> tuple[str]:
        name = self.vocab_files_names["vocab_file"]
        path = Path(save_directory, f"{filename_prefix}-{name}" if filename_prefix else name)
        path.write_bytes(self._stored)
        return (str(path),)
