"""The keys of a batch's line, which `POST /jobs` takes too, and the language that they name."""

from __future__ import annotations

import difflib
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from synth.base.errors import InputError
from synth.base.options import Options
from synth.driver.spec import LanguageSpec
from synth.driver.titles import shortened
from synth.text.tables import usual_spelling

SOURCE_KEYS = ("regex", "file", "automaton", "name")
FLAG_KEYS = ("complement", "propositions", "reverse", "scratchpad")
KEYS = (*SOURCE_KEYS, "alphabet", "syntax", *FLAG_KEYS, "up_to", "format", "start")
_OPTION_KEYS = tuple(Options().to_json())
# Names that users give to keys which change the language. These are refused, since ignoring one would give
# the model of another language.
_OTHER_NAMES = {
    **dict.fromkeys(("sigma", "σ", "symbols", "letters", "input_symbols", "chars", "vocabulary"), "alphabet"),
    **dict.fromkeys(("negate", "negated", "invert", "inverted", "not"), "complement"),
    **dict.fromkeys(("max_length", "max_len", "maxlen"), "up_to"),
}


def spec_from_json(fields: Mapping[str, Any], base: Path | None) -> LanguageSpec:
    """Return the language that a line's keys, without `id`, name. A null counts as absent.

    `file` is relative to `base`, and is refused if `base` is None. An unknown key is an error.

    >>> spec_from_json({"regex": "a*", "alphabet": ["a", "b"]}, None).alphabet
    ('a', 'b')
    """
    for key in fields:
        if key not in KEYS:
            meant = _resembled(key, KEYS)
            advice = f"did you mean {meant!r}?" if meant else f"the keys are {', '.join(KEYS)}"
            raise InputError(f"unknown key {shown(key)}; {advice}")
    given = {key: value for key, value in fields.items() if value is not None}
    if isinstance(given.get("automaton"), dict):
        given["automaton"] = json.dumps(given["automaton"])
    _check_types(given)
    if "file" in given:
        given["file"] = _resolve(given["file"], base)
    if isinstance(given.get("alphabet"), list):
        given["alphabet"] = tuple(given["alphabet"])
    spec = LanguageSpec(**given)
    if spec.syntax != LanguageSpec.syntax and spec.regex is None:
        raise InputError('"syntax" applies to a "regex" alone')
    return spec


def _check_types(given: Mapping[str, Any]) -> None:
    for key, value in given.items():
        if key == "up_to":
            fits, expected = type(value) is int and value >= 0, "a whole number from 0 up"
        elif key == "start":
            fits, expected = type(value) in (str, int), "a string or a whole number"
        elif key in FLAG_KEYS:
            fits, expected = isinstance(value, bool), "true or false"
        elif key == "alphabet" and not isinstance(value, str):
            fits = isinstance(value, list) and all(isinstance(symbol, str) for symbol in value)
            expected = "a string or a list of strings"
        else:
            fits, expected = isinstance(value, str), "a string"
        if not fits:
            raise InputError(f'"{key}" must be {expected}, not {shown(value)}')


def _resolve(name: str, base: Path | None) -> Path:
    if base is None:
        raise InputError('"file" cannot be used here; send the file\'s text as "automaton"')
    if not name.strip() or re.search("[\0\ud800-\udfff]", name):
        raise InputError(f'"file" must be a path, not {shown(name)}')
    # Stray spaces and Windows's separators are forgiven only where no file has the name as it stands.
    spellings = (name, name.strip(), name.strip().replace("\\", "/"))
    return base / next((path for path in spellings if os.path.lexists(base / path)), name)


def drop_remarks(fields: dict[str, Any]) -> tuple[str, ...]:
    """Remove the user's own keys, such as `source`, and return a note for each.

    A key that seems meant to change the answer, such as a misspelt `alphabet`, stays in, to be refused.
    """
    absent = [key for key in KEYS if key not in SOURCE_KEYS and key not in fields]
    unknown = [key for key in fields if key not in KEYS]
    for key in unknown:
        if (option := usual_spelling(key)) in _OPTION_KEYS:
            raise InputError(f"{shown(key)} is set for the whole batch, by --{option.replace('_', '-')}")
        if option in ("flags", "ignore_case", "ignorecase") and fields[key]:
            raise InputError(f"{shown(key)} is not read; put flags in the pattern, as in (?i)ab")
    if not fields.keys() & set(SOURCE_KEYS):
        return ()
    remarks = [key for key in unknown if usual_spelling(key) not in KEYS and not _resembled(key, absent)]
    for key in remarks:
        del fields[key]
    return tuple(f"the unknown key {shown(key)} was ignored" for key in remarks)


def _resembled(key: str, known: Sequence[str]) -> str | None:
    if (meant := _OTHER_NAMES.get(usual_spelling(key))) in known:
        return meant
    return next(iter(difflib.get_close_matches(usual_spelling(key)[:40], known, 1, 0.85)), None)


def shown(value: Any) -> str:
    """Return a value as JSON for a message, cut if it is long."""
    return shortened(json.dumps(value), 60)
