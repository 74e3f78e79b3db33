"""Text as editors save it, and JSON without its silent losses."""

from __future__ import annotations

import codecs
import json
import os
import re
from typing import Any, NoReturn

from synth.errors import InputError
from synth.limits import Limits

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "UTF-32-LE"),
    (codecs.BOM_UTF32_BE, "UTF-32-BE"),
    (codecs.BOM_UTF16_LE, "UTF-16-LE"),
    (codecs.BOM_UTF16_BE, "UTF-16-BE"),
    (codecs.BOM_UTF8, "UTF-8"),
)
_JSON_DEPTH = 100
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[\[\]{}]|NaN|-?Infinity|\d{1000,}', re.DOTALL)


def decode(content: bytes, where: str) -> str:
    """Return the text of UTF-8, UTF-16 or UTF-32 bytes, without a byte-order mark. Line ends are kept.

    >>> decode("ab".encode("utf-16"), "the file")
    'ab'
    """
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None) or _unmarked(content)
    try:
        return content.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{where}, line {line}: the byte 0x{content[error.start]:02x} is not {encoding} text; "
            "save the file as UTF-8"
        ) from error


def _unmarked(content: bytes) -> str:
    """Tell the wide encodings by their zero bytes, which UTF-8 text does not have."""
    head = content[:4096]
    if len(content) % 4 == 0 and head:
        for encoding, top, plane in (("UTF-32-LE", 3, 2), ("UTF-32-BE", 0, 1)):
            if not any(head[top::4]) and max(head[plane::4]) <= 0x10:
                return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if len(content) % 2 == 0 and 8 * abs(even - odd) > len(head):
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    return "UTF-8"


def read_bytes(path: str | os.PathLike[str], limits: Limits | None = None) -> bytes:
    """Return a file's content. With `limits`, reading stops just past the limit on a file's size."""
    content = bytearray()
    try:
        with open(path, "rb") as stream:
            while block := stream.read(2**20):
                content += block
                if limits:
                    limits.require("file_bytes", len(content), str(path))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    return bytes(content)


def read_text(path: str | os.PathLike[str], limits: Limits | None = None) -> str:
    """Return a file's text, as `decode` reads it."""
    return decode(read_bytes(path, limits), str(path))


def place(text: str, offset: int) -> str:
    """Return the line and column of an offset, each counted from 1."""
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}" if "\n" in text.rstrip() else f"column {column}"


def quoted(value: object) -> str:
    """Return a piece of the user's input for a message: printable, and cut if it is long."""
    shown = repr(value)
    return shown if len(shown) <= 60 else shown[:57] + "…"


def strict_json(text: str, where: str) -> Any:
    """Parse JSON. A duplicate key, NaN and very deep nesting are errors, with their place.

    >>> strict_json('{"a": 1, "a": 2}', "the file")
    Traceback (most recent call last):
    synth.errors.InputError: the file, column 10: duplicate key 'a'
    """
    try:
        document = json.loads(text, object_pairs_hook=_unique, parse_constant=_no_constant)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise InputError(f"{where}, {place(text, error.pos)}: not valid JSON: {cause}") from error
    except (ValueError, RecursionError):
        _locate_fault(text, where)
    level = [document]
    for _ in range(_JSON_DEPTH + 1):
        groups = [x.values() if type(x) is dict else x for x in level if type(x) in (dict, list)]
        if not groups:
            return document
        level = [member for group in groups for member in group]
    _locate_fault(text, where)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError
    return members


def _no_constant(_name: str) -> NoReturn:
    raise ValueError


def _locate_fault(text: str, where: str) -> NoReturn:
    """Find again, with its place, a fault that the parser's hooks saw without one."""
    open_keys: list[set[str]] = []
    for token in _JSON_TOKEN.finditer(text):
        fault = ""
        if token[2]:
            key = json.loads(token[1])
            fault = f"duplicate key {quoted(key)}" if key in open_keys[-1] else ""
            open_keys[-1].add(key)
        elif token[0] in ("[", "{"):
            open_keys.append(set())
            fault = f"JSON nested more than {_JSON_DEPTH} deep" if len(open_keys) > _JSON_DEPTH else ""
        elif token[0] in ("]", "}"):
            open_keys.pop()
        elif not token[1]:
            fault = f"{quoted(token[0])} is not a number that JSON can hold"
        if fault:
            raise InputError(f"{where}, {place(text, token.start())}: {fault}")
    raise InputError(f"{where} is not valid JSON")
