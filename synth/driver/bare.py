"""A language given as bare text is a Python pattern, unless it is plainly something else."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from synth.base.errors import InputError
from synth.driver.spec import LanguageSpec

_LONGEST = 2000  # nobody types a longer name or formula, and the tests are not all linear in time
_FOR_A_HYPHEN = re.compile(r"[ _]|(?<=[a-zA-Z]{4})(?=[0-9]+$)")  # in tomita_3 and tomita3
_FILE_NAME = re.compile(
    r"(?:[\w ./\\:~-]*[\w-](?: \([0-9]+\))?\."
    r"(?:jsonl?|ya?ml|jff|jflap|dot|gv|att|fst|fsa|[dn]fa|mona|mata|taf|hoa|ltlf?|txt|xml|csv|tsv|xlsx|md|pkl))"
    r"|(?:\.\.?|~)/[\w./-]+",
    re.IGNORECASE,
)


class TextMeaning(NamedTuple):
    """One thing that a text may stand for, and the keys of a batch line or `LanguageSpec` that say so."""

    what: str
    keys: Mapping[str, str]

    @property
    def arguments(self) -> str:
        """The command-line options that select this meaning."""
        return " ".join(f"--{key} {shlex.quote(value)}" for key, value in self.keys.items())


def other_meanings(text: str, *, on_disk: bool = False) -> list[TextMeaning]:
    """Return the likely meanings of a text that looks like a catalog name, a file or another notation.

    The last one is the Python pattern as typed. An ordinary pattern gives an empty list. With `on_disk`, the
    name of any file that exists counts as a file too.

    >>> [meaning.arguments for meaning in other_meanings("parity")], other_meanings("(ab)*")
    (['--name parity', '--regex parity'], [])
    """
    found = list(_meanings(text, on_disk)) if len(text) <= _LONGEST else []
    return [*found, TextMeaning("the Python pattern, as it is typed", {"regex": text})] if found else []


def bare_pattern(text: str) -> LanguageSpec:
    """Return the language of a pattern. Raises `InputError` if the text is plainly something else."""
    if not (meanings := other_meanings(text, on_disk=True)):
        return LanguageSpec(regex=text)
    ways = "".join(f"\n  for {meaning.what}: {meaning.arguments}" for meaning in meanings)
    keywords = ", ".join(f"{key}={value!r}" for key, value in meanings[0].keys.items())
    raise InputError(
        f"{text!r} looks like {meanings[0].what}, so say what is meant:{ways}\n"
        f"In Python, write LanguageSpec({keywords}) and so on; a batch line has the same keys."
    )


def _meanings(text: str, on_disk: bool) -> Iterator[TextMeaning]:
    from synth.catalog import has_entry
    from synth.language.patterns import lookalikes

    if name := next(filter(has_entry, [text, _FOR_A_HYPHEN.sub("-", text.strip()).lower()]), None):
        yield TextMeaning("a catalog entry", {"name": name})
    if _FILE_NAME.fullmatch(text) or (on_disk and os.path.isfile(text)):
        yield TextMeaning("an automaton file", {"file": text})
    elif on_disk and "/" in text and os.path.isfile(own := os.path.join(text, "language.json")):
        yield TextMeaning("a model's language", {"file": own})
    if syntax := lookalikes.formula_syntax(text):
        yield TextMeaning("a temporal formula", {"syntax": syntax, "regex": text})
    elif lookalikes.is_textbook(text):
        yield TextMeaning(
            "textbook notation (+ is union, ε the empty word)", {"syntax": "textbook", "regex": text}
        )
    if pattern := lookalikes.without_slashes(text):
        yield TextMeaning(
            "a pattern between slashes", {"regex": lookalikes.without_posix_classes(pattern) or pattern}
        )
    elif pattern := lookalikes.without_posix_classes(text):
        yield TextMeaning("a pattern with POSIX classes", {"regex": pattern})
    elif pattern := lookalikes.without_intersections(text):
        yield TextMeaning("a pattern with Java's && in a class", {"regex": pattern})
