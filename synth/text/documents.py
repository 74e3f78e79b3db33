"""A JSON parser that refuses what `json.loads` would silently accept, such as a duplicate key."""

from __future__ import annotations

import json
import re
from typing import Any, NoReturn

from synth.base.errors import InputError
from synth.text.wording import place, quoted

_JSON_DEPTH = 100
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*+:)?|[\[\]{}]|NaN|-?Infinity|\d{1000,}', re.DOTALL)


def strict_json(text: str, where: str) -> Any:
    """Parse JSON. A duplicate key, NaN and very deep nesting are errors, with their place.

    >>> strict_json('{"a": 1, "a": 2}', "the file")
    Traceback (most recent call last):
    synth.base.errors.InputError: the file, column 10: duplicate key 'a'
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
