"""The stock model's tokens, and the `tokenizer.json` that finds them in text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from synth.base.errors import InputError
from synth.export.tasks import special_name
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet, Letter
from synth.language.patterns.characters import category

_MOST_SYMBOLS = 4096  # in a larger alphabet, a letter's characters beyond ASCII share one token
_ASCII = Letter(((0, 0x7F),))
_SURROGATES = Letter(((0xD800, 0xDFFF),))  # the tokenizers library takes no text that holds one


@dataclass(frozen=True)
class Vocabulary:
    """The tokens `bos`, `eos`, the symbols, an unknown symbol and padding, in that order.

    `meanings` gives for each the plain model's token that it acts as. For an unknown symbol that is the
    number after the plain model's last, and for padding None. `shared` are the sets of characters that have
    one token between them, named as the set's example.

    >>> vocabulary = Vocabulary.of(Alphabet((Letter.of("ac"), Letter.of("b"))))
    >>> vocabulary.names, vocabulary.meanings
    (('<bos>', '<eos>', 'a', 'c', 'b', '<unk>', '<pad>'), (0, 1, 2, 2, 3, 4, None))
    """

    names: tuple[str, ...]
    meanings: tuple[int | None, ...]
    shared: tuple[Letter, ...]
    spaced: bool

    @classmethod
    def of(cls, alphabet: Alphabet) -> Vocabulary:
        """Return the vocabulary for an alphabet."""
        is_large = len(alphabet.symbols) > _MOST_SYMBOLS
        tokens: dict[str, int | None] = {
            special_name(alphabet, "bos"): BOS,
            special_name(alphabet, "eos"): EOS,
        }
        shared = []
        for token, letter in enumerate(alphabet.letters, FIRST_LETTER):
            own = Letter(letter.ranges, tuple(filter(_is_text, letter.names))) - _SURROGATES
            if not own:
                raise InputError(f"a stock tokenizer cannot read {letter}: lone surrogates are no valid text")
            if is_large and len(beyond := Letter(own.ranges) - _ASCII) > 1:
                shared.append(beyond)
                own = Letter.union([own - beyond, Letter.of([beyond.example])])
            tokens |= dict.fromkeys(own, token)
        tokens[special_name(alphabet, "unk")] = FIRST_LETTER + len(alphabet)
        tokens[special_name(alphabet, "pad")] = None
        return cls(tuple(tokens), tuple(tokens.values()), tuple(shared), alphabet.spaced)

    @property
    def unknown(self) -> int:
        return len(self.names) - 2

    @property
    def padding(self) -> int:
        return len(self.names) - 1

    @property
    def specials(self) -> dict[str, int]:
        """The special tokens by their roles."""
        return {"bos": BOS, "eos": EOS, "unk": self.unknown, "pad": self.padding}

    @property
    def with_spaces(self) -> list[str]:
        """The symbols that hold white space although white space parts this alphabet's symbols."""
        return [name for name in self.names if self.spaced and name.split() != [name]]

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
            "decoder": None if self.spaced else {"type": "Fuse"},  # without one, tokens are joined by spaces
        }

    def _symbol_pattern(self) -> str:
        """Return what matches one symbol. One that holds white space is found only as the whole text."""
        if not self.spaced:
            return r"[\s\S]"
        return "|".join([*(rf"\A{_literal(name)}\z" for name in self.with_spaces), f"[^{_white_space()}]+"])

    def _replacements(self) -> list[dict[str, Any]]:
        """Rewrite shared characters as their token's name, and a special token's name as unknown."""
        pairs = [(f"[{_ranges(letter.ranges)}]", letter.example) for letter in self.shared]
        if self.spaced:
            specials = "|".join(_literal(self.names[token]) for token in self.specials.values())
            inside = f"[^{_white_space()}]"
            pairs.append((specials, self.names[self.unknown]))
            pairs = [(f"(?<!{inside})(?:{pattern})(?!{inside})", name) for pattern, name in pairs]
        return [{"type": "Replace", "pattern": {"Regex": x}, "content": name} for x, name in pairs]


def _is_text(symbol: str) -> bool:
    return Letter.of(symbol) - _SURROGATES == Letter.of(symbol)


def _ranges(ranges: Iterable[Sequence[int]]) -> str:
    """Return the inside of a character class in Oniguruma's syntax, which tokenizers uses."""
    return "".join(rf"\x{{{low:X}}}-\x{{{high:X}}}" for low, high in ranges)


def _literal(text: str) -> str:
    return "".join(rf"\x{{{ord(character):X}}}" for character in text)


def _white_space() -> str:
    """Return the characters at which `str.split` parts a word."""
    return _ranges(category(r"\s", 0).ranges)
