"""The lines of AT&T text: which column holds what, and what a weight means."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from synth.language.formats.diagram import Diagram
from synth.text.tables import lines_of
from synth.text.wording import quoted

WEIGHT = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_OTHER = "--format names another format"
# foma writes a symbol's spaces as they are, so only the tabs part its columns.
_SPACED_SYMBOL = re.compile(r"([0-9]+)\t([0-9]+)\t([^\S\t]|\S+ [^\t]*\S(?=\t))(?:\t(\3)(?:\t(\S+))?)?")


class Arc(NamedTuple):
    """The line of an edge."""

    line: int
    source: str
    target: str
    label: str
    output: str | None
    weight: str | None


class Final(NamedTuple):
    """The line of an accepting state."""

    line: int
    state: str
    weight: str | None


@dataclass(frozen=True)
class AttText:
    """A file's lines. `first` is the state that opens it, and `tabbed` says that tabs part the columns."""

    arcs: list[Arc]
    finals: list[Final]
    first: str
    tabbed: bool

    @cached_property
    def labels(self) -> set[str]:
        """The input labels."""
        return {arc.label for arc in self.arcs}

    @cached_property
    def doubled(self) -> bool:
        """Whether every edge has its label twice, as a transducer tool prints an acceptor."""
        return bool(self.arcs) and all(arc.output == arc.label for arc in self.arcs)

    @cached_property
    def numeric(self) -> bool:
        """Whether the file holds nothing but numbers."""
        return all(map(WEIGHT.fullmatch, self.labels))


def parse_att(text: str, diagram: Diagram) -> AttText:
    """Sort the lines into edges and accepting states."""
    diagram.budget.spend(12 * max(text.count("\n"), text.count("\r")))
    rows = list(_rows(text, diagram))
    if not rows:
        diagram.refuse("", "the file is empty")
    weighted = _fourth_is_weight([fields for _, fields in rows])
    numbers: dict[str, str] = {}

    def new_state(field: str, line: int) -> str:
        numbers[field] = _state(field, f"line {line}", diagram)
        return numbers[field]

    arcs, finals = [], []
    for line, fields in rows:
        width, source = len(fields), numbers.get(fields[0]) or new_state(fields[0], line)
        if width <= 2:
            finals.append(Final(line, source, fields[1] if width == 2 else None))
            continue
        target = numbers.get(fields[1]) or new_state(fields[1], line)
        fourth, fifth = fields[3] if width > 3 else None, fields[4] if width > 4 else None
        output, weight = (None, fourth) if weighted else (fourth, fifth)
        arcs.append(Arc(line, source, target, fields[2], output, weight))
    return AttText(arcs, finals, numbers[rows[0][1][0]], "\t" in text)


def _rows(text: str, diagram: Diagram) -> Iterator[tuple[int, list[str]]]:
    for line, content in enumerate(lines_of(text), 1):
        fields = content.split()
        if (len(fields) <= 3 or " " in content) and (spaced := _SPACED_SYMBOL.fullmatch(content)):
            diagram.note("blank", f"the white space between tabs on line {line} was read as part of a symbol")
            fields = [field for field in spaced.groups() if field]
        if not fields or fields[0][0] == "#":
            continue
        if len(fields) > 5:
            diagram.refuse(f"line {line}", f"AT&T text has at most 5 columns, not {len(fields)}; {_OTHER}")
        if fields == ["--"]:
            diagram.refuse(f"line {line}", "a second automaton begins here; keep one in a file")
        yield line, fields


def _fourth_is_weight(rows: list[list[str]]) -> bool:
    """Return whether the fourth column holds weights, and not output labels. Whole numbers may be either."""
    widths = set(map(len, rows))
    pairs = {(fields[2], fields[3]) for fields in rows if len(fields) == 4}
    if 5 in widths or not all(WEIGHT.fullmatch(fourth) for _, fourth in pairs):
        return False
    if 3 in widths:
        return True
    if all(third == fourth for third, fourth in pairs):
        return False
    return not all(fourth.isdecimal() for _, fourth in pairs) or (
        not any(third.isdecimal() for third, _ in pairs) and (2 in widths or {w for _, w in pairs} == {"0"})
    )


def _state(field: str, place: str, diagram: Diagram) -> str:
    if not (field.isascii() and field.isdecimal()):
        diagram.refuse(
            place,
            f"expected a state's number, found {quoted(field)}; AT&T has source target label; {_OTHER}",
        )
    return field.lstrip("0") or "0"


def passable(weight: str, place: str, diagram: Diagram) -> bool:
    """Return whether a weight is finite. An infinite one says that there is no edge, or no acceptance."""
    if not WEIGHT.fullmatch(weight):
        diagram.refuse(place, f"expected a weight, found {quoted(weight)}")
    if float(weight) == math.inf:
        return False
    if float(weight):
        diagram.note(
            "weights",
            f"{weight} on {place} was read as a weight; weights are ignored, and a word is in the language "
            "if it has a path of finite weight",
        )
    return True


def question_label_zero(places: Mapping[str, str], if_empty: str, diagram: Diagram) -> None:
    """Refuse the label 0 among numeric labels, since OpenFst without a symbol table prints ε as 0.

    `places` has each label's first place, and `if_empty` tells the user how to say that 0 is the empty word.
    It is a symbol if the user's alphabet has it or, with a note, if the user named a format.
    """
    if "0" not in places or not all(map(str.isdecimal, places)) or diagram.user_declared("0"):
        return
    if not diagram.format:
        diagram.refuse(
            places["0"],
            "the label 0 is ambiguous, since OpenFst writes the empty word so; if it is a symbol, list it in "
            f"--alphabet, and if it is the empty word, {if_empty}",
        )
    diagram.note("zero", f"the label 0 was read as a symbol; if it is the empty word, {if_empty}")
