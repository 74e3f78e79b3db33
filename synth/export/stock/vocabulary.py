"""The stock model's tokens, and the `tokenizer.json` that finds them in text."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import Any

from synth.base.errors import InputError
from synth.export.tasks import special_name
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, SURROGATES, Alphabet, Letter, show_symbol
from synth.language.patterns.characters import category

_MOST_SYMBOLS = 4096  # in a larger alphabet, a letter's characters beyond ASCII share one token
_FIRST_NONCHARACTER = 0xFDD0
_ASCII = Letter(((0, 0x7F),))


@dataclass(frozen=True)
class Vocabulary:
    """The tokens `bos`, `eos`, the symbols, an unknown symbol, padding and perhaps `<cut>`, in that order.

    `meanings` gives for each the plain model's token that it acts as. For an unknown symbol that is the
    number after the plain model's last, and for padding None. `shared` are the sets of characters that have
    one token between them, named as the set's example. `<cut>` ends a sample that is no word. It is
    an ordinary token, since decoding hides the special ones, and acts as an unknown symbol.

    >>> vocabulary = Vocabulary.of(Alphabet((Letter.of("ac"), Letter.of("b"))))
    >>> vocabulary.names, vocabulary.meanings
    (('<bos>', '<eos>', 'a', 'c', 'b', '<unk>', '<pad>'), (0, 1, 2, 2, 3, 4, None))
    """

    names: tuple[str, ...]
    meanings: tuple[int | None, ...]
    shared: tuple[Letter, ...]
    spaced: bool

    @classmethod
    def of(cls, alphabet: Alphabet, *, marks_cuts: bool = False) -> Vocabulary:
        """Return the vocabulary for an alphabet."""
        is_large = len(alphabet.symbols) > _MOST_SYMBOLS
        tokens: dict[str, int | None] = {
            special_name(alphabet, "bos"): BOS,
            special_name(alphabet, "eos"): EOS,
        }
        shared = []
        for token, letter in enumerate(alphabet.letters, FIRST_LETTER):
            own = Letter(letter.ranges, tuple(filter(_is_text, letter.names))) - SURROGATES
            if not own:
                raise InputError(f"a stock tokenizer cannot read {letter}: lone surrogates are no valid text")
            if is_large and len(beyond := Letter(own.ranges) - _ASCII) > 1:
                shared.append(beyond)
                own = Letter.union([own - beyond, Letter.of([beyond.example])])
            tokens |= dict.fromkeys(own, token)
        tokens[special_name(alphabet, "unk")] = FIRST_LETTER + len(alphabet)
        tokens[special_name(alphabet, "pad")] = None
        if marks_cuts:
            tokens[special_name(alphabet, "cut")] = FIRST_LETTER + len(alphabet)
        return cls(tuple(tokens), tuple(tokens.values()), tuple(shared), alphabet.spaced)

    @property
    def unknown(self) -> int:
        return self.padding - 1

    @property
    def padding(self) -> int:
        return self.meanings.index(None)

    @property
    def cut(self) -> int:
        return self.padding + 1

    @property
    def specials(self) -> dict[str, int]:
        """The special tokens by their roles."""
        return {"bos": BOS, "eos": EOS, "unk": self.unknown, "pad": self.padding}

    @cached_property
    def _typed(self) -> dict[str, str]:
        """The symbols that hold white space, by the ways to type them where white space parts the symbols."""
        shown = {show_symbol(x): x for x in self.names if self.spaced and x.split() != [x]}
        shown |= {text.replace("␣", r"\x20"): name for text, name in shown.items()}
        symbols = Letter.union([Letter.of(self.names), *self.shared])
        return {text: name for text, name in shown.items() if Letter.of([text]) - symbols}

    @cached_property
    def _brackets(self) -> list[str]:
        """Two characters that no token holds. The normaliser puts them round a symbol with white space."""
        used = set("".join(self.names))
        return list(islice((x for x in map(chr, count(_FIRST_NONCHARACTER)) if x not in used), 2))

    def tokenizer(self, *, ends_with_eos: bool) -> dict[str, Any]:
        """Return `tokenizer.json`: `bos`, a token for each symbol, and `eos` if it is wanted."""
        around = {role: self.names[self.specials[role]] for role in ("bos", "eos")}

        def template(*sequences: str) -> list[dict[str, Any]]:
            parts = [("SpecialToken", around["bos"]), *(("Sequence", name) for name in sequences)]
            parts += [("SpecialToken", around["eos"])] * ends_with_eos
            return [{kind: {"id": name, "type_id": 0}} for kind, name in parts]

        flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False) | {"special": True}
        symbol = {"pattern": {"Regex": self._symbol_pattern()}, "behavior": "Removed", "invert": True}
        return {
            "version": "1.0",
            "added_tokens": [{"id": x, "content": self.names[x], **flags} for x in self.specials.values()],
            "normalizer": {"type": "Sequence", "normalizers": self._replacements()},
            "pre_tokenizer": {"type": "Split", **symbol},
            "model": {
                "type": "WordLevel",
                "vocab": {name: token for token, name in enumerate(self.names)},
                "unk_token": self.names[self.unknown],
            },
            "post_processor": {
                "type": "TemplateProcessing",
                "single": template("A"),
                "pair": template("A", "B"),
                "special_tokens": {
                    name: {"id": name, "ids": [self.specials[role]], "tokens": [name]}
                    for role, name in around.items()
                },
            },
            "decoder": {"type": "Sequence", "decoders": [*self._spellings(), {"type": "Fuse"}]},
        }

    def _spellings(self) -> list[dict[str, Any]]:
        """Decode a symbol as it is typed, after a space: pipelines join a prompt to the rest with none."""
        typed = [_replace(rf"\A{re.escape(name)}\z", shown) for shown, name in self._typed.items()]
        return [*typed, _replace(r"\A", " ")] if self.spaced else []

    def _symbol_pattern(self) -> str:
        """Return what matches one symbol. One that holds white space is the whole text, or in brackets."""
        if not self.spaced:
            return r"[\s\S]"
        left, right = map(re.escape, self._brackets)
        with_spaces = (re.escape(name) for name in self.names if name.split() != [name])
        alone = (rf"\A{name}\z|(?<={left}){name}(?={right})" for name in with_spaces)
        return "|".join([*alone, f"[^{_white_space()}{left}{right}]+"])

    def _replacements(self) -> list[dict[str, Any]]:
        """Rewrite shared characters and typed symbols as their tokens, and a special token as unknown."""
        pairs = [(f"[{_ranges(letter.ranges)}]", letter.example) for letter in self.shared]
        if not self.spaced:
            return [_replace(*pair) for pair in pairs]
        inside, unknown = f"[^{_white_space()}]", self.names[self.unknown]
        brackets = "".join(map(re.escape, self._brackets))
        pairs.append((f"{inside}*[{brackets}]{inside}*", unknown))
        pairs.append(("|".join(re.escape(self.names[token]) for token in self.specials.values()), unknown))
        pairs += [(re.escape(shown), name.join(self._brackets)) for shown, name in self._typed.items()]
        return [_replace(f"(?<!{inside})(?:{pattern})(?!{inside})", name) for pattern, name in pairs]


def _replace(pattern: str, content: str) -> dict[str, Any]:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _is_text(symbol: str) -> bool:
    return Letter.of(symbol) - SURROGATES == Letter.of(symbol)


def _ranges(ranges: Iterable[Sequence[int]]) -> str:
    """Return the inside of a character class for tokenizers, whose Oniguruma reads Python's escapes."""
    return "".join(f"{re.escape(chr(low))}-{re.escape(chr(high))}" for low, high in ranges)


def _white_space() -> str:
    """Return the characters at which `str.split` parts a word."""
    return _ranges(category(r"\s", 0).ranges)
