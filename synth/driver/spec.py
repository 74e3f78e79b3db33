"""How a user names a language: a pattern, a formula, an automaton or a catalog entry, and its operations."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, assert_never

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits

if TYPE_CHECKING:
    from synth.language import Reading
    from synth.language.dfa import Dfa
    from synth.language.transducer import Transducer

R = TypeVar("R")


class Syntax(StrEnum):
    """What the text of `LanguageSpec.regex` is written in."""

    PYTHON = "python"
    TEXTBOOK = "textbook"
    LTL = "ltl"  # a temporal formula that holds at a word's first position
    PAST_LTL = "past-ltl"  # one that holds at its last


_FORMULAS = (Syntax.LTL, Syntax.PAST_LTL)


@dataclass(frozen=True, kw_only=True)
class LanguageSpec:
    """Exactly one of `regex`, `file`, `automaton` (a file's text) and `name`, and how to read it.

    The other fields are the command line's options. Operations apply in the order `reverse`, `complement`,
    `up_to`, `scratchpad`.

    >>> spec = LanguageSpec(regex="a & X F b", syntax="ltl", reverse=True, up_to=2)
    >>> [word for word in ("b", "ab", "ba", "bba") if spec.read().dfa.accepts(word)]
    ['ba']
    >>> print(spec)
    the ltl formula a & X F b, reversed, up to length 2
    """

    regex: str | None = None
    file: Path | None = None
    automaton: str | None = None
    name: str | None = None
    alphabet: str | tuple[str, ...] | None = None
    complement: bool = False
    syntax: str = "python"
    propositions: bool = False
    reverse: bool = False
    up_to: int | None = None
    format: str | None = None
    start: str | None = None
    scratchpad: bool = False

    def __post_init__(self) -> None:
        given = [key for key in ("regex", "file", "automaton", "name") if getattr(self, key) is not None]
        if len(given) != 1:
            found = " and ".join(given) or "none"
            raise InputError(f"name one language, by a regex, a file or a catalog name; found {found}")
        if type(self.start) is int:  # many formats number their states
            object.__setattr__(self, "start", str(self.start))
        if self.file is not None:
            self._require("file", isinstance(self.file, str | os.PathLike), "a path")
            object.__setattr__(self, "file", Path(self.file))
        if not isinstance(self.alphabet, str | None):
            from synth.language.reading import text_or_symbols

            object.__setattr__(self, "alphabet", text_or_symbols(self.alphabet))
        for key in ("propositions", "reverse", "scratchpad"):
            self._require(key, isinstance(getattr(self, key), bool), "true or false")
        for key in ("format", "start"):
            self._require(key, isinstance(getattr(self, key), str | None), "text")
            if getattr(self, key) is not None and not self._is_file:
                raise InputError(f"--{key} applies to a file, not to a pattern, a formula or a catalog name")
        is_length = self.up_to is None or (type(self.up_to) is int and self.up_to >= 0)
        self._require("up_to", is_length, "a whole number from 0 up")
        if self.syntax in _FORMULAS and self.regex is None:
            raise InputError("--syntax applies to a pattern or a formula, not to a file or a catalog name")
        if self.propositions and self.syntax not in _FORMULAS and not self._is_file:
            raise InputError(
                "--propositions applies to a formula or a file; give --syntax ltl or --syntax past-ltl"
            )

    def _require(self, key: str, is_valid: bool, expected: str) -> None:
        if not is_valid:
            option = f"--{key.replace('_', '-')}"
            raise InputError(f"{key} ({option}) must be {expected}, not {getattr(self, key)!r:.80}")

    @property
    def _is_file(self) -> bool:
        return self.file is not None or self.automaton is not None

    @property
    def _operations(self) -> list[str]:
        named = {"reversed": self.reverse, "complemented": self.complement}
        named[f"up to length {self.up_to}"] = self.up_to is not None
        named["with a scratchpad"] = self.scratchpad
        return [operation for operation, is_asked in named.items() if is_asked]

    def __str__(self) -> str:
        if self.regex is not None:
            syntax = f"{self.syntax} " * (self.syntax != Syntax.PYTHON)
            source = f"the {syntax}{'formula' if self.syntax in _FORMULAS else 'pattern'} {self.regex}"
        elif self.name is not None:
            source = f"the catalog entry {self.name}"
        else:
            source = "an automaton" if self.file is None else f"the file {self.file}"
        return ", ".join([source, *self._operations])

    def read(self, limits: Limits = DEFAULT_LIMITS, *, content: bytes | None = None) -> Reading[Dfa]:
        """Return the minimal DFA, with notes on how the input was understood.

        `content` is taken for the bytes of `file`, which is then not opened.
        """
        from synth.language import Reading, read_automaton
        from synth.language.budget import Budget
        from synth.language.formulas.reading import PastReading
        from synth.language.operations import reversal, scratchpad, truncation

        if self.regex is not None:
            reading = self._read_text(self.regex, limits)
        elif self.name is not None:
            from synth.catalog import read_entry

            reading = read_entry(self.name, alphabet=self.alphabet, limits=limits)
        else:
            reading = self._read_file(read_automaton, limits, content)
        if self.reverse:
            reading = Reading(reversal(reading.dfa, Budget(limits, "the reversed language")), reading.notes)
        if self.complement and isinstance(reading, PastReading):
            reading = replace(reading, dfa=reading.dfa.complement(), complemented=True)
        elif self.complement:
            reading = Reading(reading.dfa.complement(), reading.notes)
        if self.up_to is not None:
            reading = Reading(truncation(reading.dfa, self.up_to, limits), reading.notes)
        if self.scratchpad:
            reading = Reading(scratchpad(reading.dfa, limits), reading.notes)
        return reading

    def read_for(
        self, predict: str, limits: Limits = DEFAULT_LIMITS, *, content: bytes | None = None
    ) -> Reading[Transducer]:
        """Return what a model with this kind of output is compiled from: for `labels`, a file's machine."""
        if predict != Predict.LABELS or not self._is_file:
            return self.read(limits, content=content)
        from synth.language import read_machine

        if self._operations:
            raise InputError(
                "--reverse, --complement, --up-to and --scratchpad apply to a language, not to a machine "
                "with outputs"
            )
        return self._read_file(read_machine, limits, content)

    def _read_text(self, text: str, limits: Limits) -> Reading[Dfa]:
        from synth.language import read_pattern
        from synth.language.formulas.reading import read_formula

        if self.syntax not in list(Syntax):
            raise InputError(f"unknown syntax {self.syntax!r:.80}; choose one of {', '.join(Syntax)}")
        match syntax := Syntax(self.syntax):
            case Syntax.PYTHON | Syntax.TEXTBOOK:
                return read_pattern(text, alphabet=self.alphabet, syntax=syntax, limits=limits)
            case Syntax.LTL | Syntax.PAST_LTL:
                at_last = syntax is Syntax.PAST_LTL
                return read_formula(
                    text,
                    at_last=at_last,
                    propositions=self.propositions,
                    alphabet=self.alphabet,
                    limits=limits,
                )
            case _:
                assert_never(syntax)

    def _read_file(self, read: Callable[..., R], limits: Limits, content: str | bytes | None) -> R:
        from synth.text.decoding import read_bytes

        if content is None:
            content = self.automaton if self.file is None else read_bytes(self.file, limits)
        where = "the automaton" if self.file is None else str(self.file)
        options = {key: getattr(self, key) for key in ("alphabet", "format", "start", "propositions")}
        return read(content, where=where, limits=limits, **options)
