"""The inputs of a batch: the lines of a JSON Lines file, or the automaton files of a folder."""

from __future__ import annotations

import contextlib
import difflib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from synth.errors import InputError, SynthError
from synth.language.text import decode, strict_json
from synth.limits import DEFAULT_LIMITS, Limits
from synth.spec import LanguageSpec

_TEXT_KEYS = ("regex", "file", "automaton", "name", "syntax")
_KEYS = (*_TEXT_KEYS, "alphabet", "complement")
_OPTION_KEYS = ("attention", "dtype", "layer_norm")
_PADDING = " \t\f\ufeff\xa0\u200b\u3000\x1a"  # a byte-order mark inside a file is left by joining two


@dataclass(frozen=True)
class Item:
    """One input, with a `spec`, or with the `error` and `status` that refuse it.

    A line without a usable id has the id `line-N`. `place` names the line or file for people.
    """

    id: str | int
    spec: LanguageSpec | None
    error: str | None = None
    place: str = ""
    status: str = InputError.status
    notes: tuple[str, ...] = ()


def read_batch(path: str | os.PathLike[str], limits: Limits = DEFAULT_LIMITS) -> list[Item]:
    """Return an item for each line that is not blank, or for each file that is not hidden, in order.

    A bad line gives an item with an error. Only an input that cannot be read at all raises `InputError`.
    """
    source = Path(path)
    try:
        if source.is_dir():
            return [_refuse_pipe(item) for item in _read_folder(source)]
        content = source.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
    lines = enumerate(_split(content, source), 1)
    items = {number: _read_line(line, number, source, limits) for number, line in lines if line}
    return [_refuse_pipe(item) for item in _yield_to_given_ids(items)]


def spec_from_json(fields: Mapping[str, Any], base: Path | None) -> LanguageSpec:
    """Return the language that a line's keys, without `id`, name. A null counts as absent.

    `file` is relative to `base`, and is refused if `base` is None. An unknown key is an error.

    >>> spec_from_json({"regex": "a*", "alphabet": ["a", "b"]}, None).alphabet
    ('a', 'b')
    """
    for key in fields:
        if key not in _KEYS:
            meant = _resembled(key, _KEYS)
            advice = f"did you mean {meant!r}?" if meant else f"the keys are {', '.join(_KEYS)}"
            raise InputError(f"unknown key {_shown(key)}; {advice}")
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
        if key == "complement":
            fits, expected = isinstance(value, bool), "true or false"
        elif key == "alphabet" and not isinstance(value, str):
            fits = isinstance(value, list) and all(isinstance(symbol, str) for symbol in value)
            expected = "a string or a list of strings"
        else:
            fits, expected = isinstance(value, str), "a string"
        if not fits:
            raise InputError(f'"{key}" must be {expected}, not {_shown(value)}')


def _resolve(name: str, base: Path | None) -> Path:
    if base is None:
        raise InputError('"file" cannot be used here; send the file\'s text as "automaton"')
    if not name.strip() or re.search("[\0\ud800-\udfff]", name):
        raise InputError(f'"file" must be a path, not {_shown(name)}')
    # Stray spaces and Windows's separators are forgiven only where no file has the name as it stands.
    spellings = (name, name.strip(), name.strip().replace("\\", "/"))
    return base / next((path for path in spellings if os.path.lexists(base / path)), name)


def _read_folder(folder: Path) -> list[Item]:
    visible = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    files = [path for path in visible if not path.is_dir()]
    if visible and not files:
        raise InputError(f"{folder} holds only folders, such as {visible[0].name}; name one that holds files")
    claims = Counter(name.casefold() for path in files for name in {path.stem, path.name})
    return [
        Item(
            path.stem if claims[path.stem.casefold()] == 1 else path.name,
            LanguageSpec(file=path),
            place=path.name,
        )
        for path in files
    ]


def _split(content: bytes, source: Path) -> Sequence[str | bytes]:
    """Return the lines. They stay bytes in a UTF-8 file with bad bytes, so that those cost one line."""
    try:
        text = decode(content, str(source))
    except InputError:
        if b"\0" in content[:64]:
            raise
        return [
            line if line.decode(errors="replace").strip(_PADDING) else b"" for line in content.splitlines()
        ]
    # str.splitlines would also split at characters that JSON allows inside a string.
    lines = [line.strip(_PADDING) for line in re.split("\r\n|\r|\n", text)]
    with contextlib.suppress(ValueError, RecursionError):
        whole = json.loads(text)
        if sum(map(bool, lines)) > 1 or (isinstance(whole, list) and whole and isinstance(whole[0], dict)):
            raise InputError(
                f"{source} is one JSON document; a batch has one object a line, "
                'such as {"id": "x", "regex": "(ab)*"}'
            )
    return lines


def _read_line(line: str | bytes, number: int, source: Path, limits: Limits) -> Item:
    place = f"line {number} of {source.name}"
    name: str | int = _stand_in(number)
    try:
        fields = _parse(line, place)
    except InputError as error:
        return Item(name, None, str(error), place)
    try:
        name = _take_id(fields)
        limits.require("file_bytes", len(line), "the line")
        notes = _drop_remarks(fields)
        spec = spec_from_json(fields, source.parent)
        return Item(name, spec, place=place, notes=notes + _outer_spaces(name, spec))
    except SynthError as error:
        return Item(name, None, f"{place}: {error}", place, error.status)


def _stand_in(number: int) -> str:
    return f"line-{number}"


def _yield_to_given_ids(items: Mapping[int, Item]) -> Iterator[Item]:
    """Change a bad line's stand-in where it is another line's own id, which that line must not lose."""
    nameless = {number for number, item in items.items() if item.error and item.id == _stand_in(number)}
    given = {str(item.id).casefold() for number, item in items.items() if number not in nameless}
    for number, item in items.items():
        while number in nameless and item.id in given:
            item = replace(item, id=f"{item.id}+")
        yield item


def _refuse_pipe(item: Item) -> Item:
    """Opening a pipe waits for a writer, and would hold up every input behind it."""
    path = item.spec and item.spec.file
    if path and os.path.exists(path) and not (path.is_file() or path.is_dir()):
        error = f"{item.place}: {path} is a pipe or a device; a batch reads ordinary files"
        return replace(item, spec=None, error=error)
    return item


def _parse(line: str | bytes, place: str) -> dict[str, Any]:
    try:
        fields = strict_json(line if isinstance(line, str) else line.decode().strip(_PADDING), place)
    except UnicodeDecodeError as error:
        raise InputError(f"{place}: the byte 0x{error.object[error.start]:02x} is not UTF-8 text") from error
    if not isinstance(fields, dict):
        raise InputError(f'{place}: expected an object with an "id", found {_shown(fields)}')
    return fields


def _take_id(fields: dict[str, Any]) -> str | int:
    if "id" not in fields:
        raise InputError('there is no "id"')
    name = fields.pop("id")
    if type(name) not in (str, int):
        raise InputError(f'"id" must be a string or a whole number, not {_shown(name)}')
    return name


def _drop_remarks(fields: dict[str, Any]) -> tuple[str, ...]:
    """Drop the user's own keys, such as `source`, but not one that was meant to change the answer."""
    absent = [key for key in ("alphabet", "complement", "syntax") if key not in fields]
    unknown = [key for key in fields if key not in _KEYS]
    for key in unknown:
        if (option := key.strip().lower().replace("-", "_")) in _OPTION_KEYS:
            raise InputError(f"{_shown(key)} is set for the whole batch, by --{option.replace('_', '-')}")
    if not fields.keys() & {"regex", "file", "automaton", "name"}:
        return ()
    remarks = [key for key in unknown if key.strip().lower() not in _KEYS and not _resembled(key, absent)]
    for key in remarks:
        del fields[key]
    return tuple(f"the unknown key {_shown(key)} was ignored" for key in remarks)


def _outer_spaces(name: str | int, spec: LanguageSpec) -> tuple[str, ...]:
    """Say where a space may be stray, though it has a meaning."""
    texts = {"id": name, "regex": spec.regex if spec.syntax == "python" else None, "alphabet": spec.alphabet}
    return tuple(
        f'"{key}" starts or ends with a space, which is taken as part of it'
        for key, text in texts.items()
        if isinstance(text, str) and text != text.strip(" ")
    )


def _resembled(key: str, known: Sequence[str]) -> str | None:
    return next(iter(difflib.get_close_matches(key.strip().lower()[:40], known, 1, 0.85)), None)


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else text[:59] + "…"
