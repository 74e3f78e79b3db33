"""Automaton files, read by their content and written by name of format."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict, Unpack, assert_never

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.alphabet import AlphabetForm, sorted_set
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.formats.detection import binary_kind, detect, format_of
from synth.language.formats.diagram import Diagram
from synth.language.formats.kinds import FileFormat, format_named
from synth.language.formats.languages import language_reading
from synth.language.formats.machines import machine_reading
from synth.language.formats.writing import write_dot, write_jflap, write_json
from synth.language.formulas.propositions import members
from synth.language.reading import Reading, as_machine, text_or_symbols
from synth.language.transducer import Transducer
from synth.system.atomic import write_file
from synth.text.decoding import decode, read_bytes
from synth.text.documents import strict_json
from synth.text.wording import quoted

_WRITERS = {"json": write_json, "dot": write_dot, "jflap": write_jflap}
_SUFFIXES = {".dot": "dot", ".gv": "dot", ".jff": "jflap", ".jflap": "jflap"}
_XML_ENCODING = re.compile(rb"""\s*<\?xml[^>]{0,40}encoding=["']((?:iso-8859|windows)-[0-9]+)["']""", re.I)


class ReadOptions(TypedDict, total=False):
    """How to read a file.

    `format` says what it is, `start` names its start state, and `propositions` says that labels are guards.
    """

    alphabet: AlphabetForm | None
    format: str | None
    start: str | None
    propositions: bool
    limits: Limits


def read_automaton(
    content: str | bytes, *, where: str = "the automaton", **options: Unpack[ReadOptions]
) -> Reading[Dfa]:
    r"""Return the language of an automaton file's content. `where` names it in errors.

    >>> read_automaton("0 1 a\n1 0 b\n0\n").dfa.accepts("abab")
    True
    """
    return language_reading(_diagram(content, where, False, **options))


def read_machine(
    content: str | bytes, *, where: str = "the automaton", **options: Unpack[ReadOptions]
) -> Reading[Transducer]:
    """Return the Moore or Mealy machine of a file's content. `where` names it in errors.

    >>> read_machine('digraph { p -> q [label="a/x"]; q -> q [label="a/y"] }', start="p").dfa.outputs("aa")
    [[], ['x'], ['y']]
    """
    return machine_reading(_diagram(content, where, True, **options))


def read_file(path: str | os.PathLike[str], **options: Unpack[ReadOptions]) -> Reading[Dfa]:
    """Return the language of an automaton file, whose format is told from its content."""
    return read_automaton(read_bytes(path, options.get("limits", DEFAULT_LIMITS)), where=str(path), **options)


def read_machine_file(path: str | os.PathLike[str], **options: Unpack[ReadOptions]) -> Reading[Transducer]:
    """Return the Moore or Mealy machine of a file, whose format is told from its content."""
    return read_machine(read_bytes(path, options.get("limits", DEFAULT_LIMITS)), where=str(path), **options)


def read_written(content: bytes, where: str = "the automaton") -> Transducer:
    """Return the very DFA or machine that `write_automaton` gave as JSON, whatever its size."""
    room = max(len(content), 1)
    document = strict_json(decode(content, where), where)
    labelled = isinstance(document, dict) and "outputs" in document
    diagram = _diagram(content, where, labelled, limits=Limits(file_bytes=room, states=room))
    if not labelled:
        return language_reading(diagram).dfa
    return machine_reading(diagram, diagram.output.kind if diagram.output else Predict.LABELS).dfa


def write_automaton(dfa: Any, format: str = "json") -> str:
    """Return a language in any form, or a machine with outputs, as `json`, `dot` or `jflap` text."""
    if format not in _WRITERS:
        raise InputError(f"unknown format {quoted(format)}; choose one of {', '.join(_WRITERS)}")
    return _WRITERS[format](as_machine(dfa))


def save_automaton(dfa: Any, path: str | os.PathLike[str]) -> None:
    """Write DOT to a `.dot` or `.gv` file, JFLAP to a `.jff` or `.jflap` file, and JSON to any other."""
    write_file(path, write_automaton(dfa, _SUFFIXES.get(Path(path).suffix.lower(), "json")).encode())


def _diagram(
    content: str | bytes,
    where: str,
    labelled: bool,
    *,
    alphabet: AlphabetForm | None = None,
    format: str | None = None,
    start: str | None = None,
    propositions: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Diagram:
    if not isinstance(content, str | bytes):
        raise InputError(f"{where} must be a file's text or bytes, not {type(content).__name__}")
    size = len(content.encode("utf-8", "replace") if isinstance(content, str) else content)
    limits.require("file_bytes", size, where)
    if start is not None and not isinstance(start, str):
        raise InputError(f"the start state is named by text, not by {quoted(start)}")
    named = None if format is None else format_named(format)
    alphabet = None if alphabet is None else text_or_symbols(alphabet)
    diagram = Diagram(Budget(limits, where), alphabet, named, start, labelled)
    text = content.lstrip("\ufeff") if isinstance(content, str) else _text_of(content, where)
    found = detect(text, diagram)
    if propositions and found is FileFormat.DOT:
        diagram.format = FileFormat.GUARDS
    _reader(found, text)(text, diagram)
    for symbol in diagram.symbols() if propositions else ():
        if members(symbol) is None or symbol != sorted_set(symbol):
            wanted = "Boolean guards in DOT, or symbols such as {p,q}, sorted and without spaces"
            diagram.refuse("", f"--propositions needs {wanted}; found {quoted(symbol)}")
    return diagram


def _text_of(content: bytes, where: str) -> str:
    if kind := binary_kind(content):
        raise InputError(f"{where} is {kind}")
    if declared := _XML_ENCODING.match(content):
        with suppress(LookupError, UnicodeDecodeError):
            return content.decode(declared[1].decode())
    return decode(content, where)


def _reader(format: FileFormat, text: str) -> Callable[[str, Diagram], None]:
    """Return a format's reader, imported only now so that other commands start without it."""
    match format:
        case FileFormat.JSON:
            from synth.language.formats.json_layouts import read_json

            return read_json
        case FileFormat.JFLAP:
            from synth.language.formats.jflap import read_jflap

            return read_jflap
        case FileFormat.TABLE:
            from synth.language.formats.table import read_table

            return read_table
        case FileFormat.DOT | FileFormat.GUARDS | FileFormat.BRICS:
            from synth.language.formats.dot import read_dot

            return read_dot
        case FileFormat.MONA:
            from synth.language.formats.mona import read_mona

            return _reader(FileFormat.DOT, text) if format_of(text) is FileFormat.DOT else read_mona
        case FileFormat.ATT | FileFormat.OPENFST | FileFormat.FOMA | FileFormat.HFST | FileFormat.PYFOMA:
            from synth.language.formats.att import read_att

            return read_att
        case _:
            assert_never(format)
