"""The inputs of a batch: the lines of a file, or the automaton files of a folder."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from synth.base.errors import InputError, SynthError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.batch.keys import drop_remarks, shown, spec_from_json
from synth.batch.lines import BatchLine, line_place, read_lines
from synth.driver.spec import LanguageSpec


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


def read_batch(
    path: str | os.PathLike[str], limits: Limits = DEFAULT_LIMITS, *, scratchpad: bool = False
) -> list[Item]:
    """Return an item for each line that is not blank, or for each file that is not hidden, in order.

    A bad line gives an item with an error. Only an input that is no batch at all raises `InputError`.
    `scratchpad` applies that operation to every input.
    """
    items = [_refuse_pipe(item) for item in _read(Path(path), limits)]
    if scratchpad:
        return [replace(item, spec=item.spec and replace(item.spec, scratchpad=True)) for item in items]
    return items


def _read(source: Path, limits: Limits) -> Iterable[Item]:
    try:
        if source.is_dir():
            return _read_folder(source)
        content = source.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {source}: {error.strerror}") from error
    lines = read_lines(content, source)
    items = {line.number: _item(line, source, limits) for line in lines}
    given = {line.number for line in lines if isinstance(line.fields, dict) and "id" in line.fields}
    return _yield_to_given_ids(items, given)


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


def _item(line: BatchLine, source: Path, limits: Limits) -> Item:
    place = line_place(line.number, source)
    name: str | int = _stand_in(line.number)
    if isinstance(line.fields, InputError):
        return Item(name, None, str(line.fields), place)
    fields = dict(line.fields)
    try:
        name = _take_id(fields) if line.needs_id or "id" in fields else name
        limits.require("file_bytes", line.size, "the line")
        notes = (*line.notes, *drop_remarks(fields))
        spec = spec_from_json(fields, source.parent)
        return Item(name, spec, place=place, notes=notes + _outer_spaces(name, spec))
    except SynthError as error:
        return Item(name, None, f"{place}: {error}", place, error.status)


def _stand_in(number: int) -> str:
    return f"line-{number}"


def _yield_to_given_ids(items: Mapping[int, Item], with_id: set[int]) -> Iterator[Item]:
    """Yield the items, adding `+` to a made-up id such as `line-3` if another line gave itself that id."""
    nameless = {
        number
        for number, item in items.items()
        if (item.error or number not in with_id) and item.id == _stand_in(number)
    }
    given = {str(item.id).casefold() for number, item in items.items() if number not in nameless}
    for number, item in items.items():
        while number in nameless and item.id in given:
            item = replace(item, id=f"{item.id}+")
        yield item


def _refuse_pipe(item: Item) -> Item:
    """Refuse an item whose file is a pipe or a device, since opening it would hold up the whole batch."""
    path = item.spec and item.spec.file
    if path and os.path.exists(path) and not (path.is_file() or path.is_dir()):
        error = f"{item.place}: {path} is a pipe or a device; a batch reads ordinary files"
        return replace(item, spec=None, error=error)
    return item


def _take_id(fields: dict[str, Any]) -> str | int:
    if "id" not in fields:
        raise InputError('there is no "id"')
    name = fields.pop("id")
    if type(name) not in (str, int):
        raise InputError(f'"id" must be a string or a whole number, not {shown(name)}')
    return name


def _outer_spaces(name: str | int, spec: LanguageSpec) -> tuple[str, ...]:
    """Return a note for each of the id, pattern and alphabet that starts or ends with a space."""
    texts = {"id": name, "regex": spec.regex if spec.syntax == "python" else None, "alphabet": spec.alphabet}
    return tuple(
        f'"{key}" starts or ends with a space, which is taken as part of it'
        for key, text in texts.items()
        if isinstance(text, str) and text != text.strip(" ")
    )
