"""The lines of AT&T text: which column holds what, and what a weight means."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import NamedTuple

from synth.language.formats.diagram import Diagram
from synth.text.tables import lines_of
from synth.text.wording import quoted

WEIGHT = re.compile(r"[-+]?(?:(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|infinity)", re.IGNORECASE)
_OTHER = "--format names another format"
# foma writes a symbol's spaces as they are, so only the tabs part its columns.
_SPACED_SYMBOL = re.compile(r"([0-9]+)\t([0-9]+)\t([^\S\t]|\S+ [^\t]*\S(?=\t))(?:\t(\3)(?:\t(\S+))?)?")


class Arcs(NamedTuple):
    """The lines of the edges, column by column."""

    lines: Sequence[int]
    sources: Sequence[str]
    targets: Sequence[str]
    labels: Sequence[str]
    outputs: Sequence[str | None]
    weights: Sequence[str | None]


class Final(NamedTuple):
    """The line of an accepting state."""

    line: int
    state: str
    weight: str | None


@dataclass(frozen=True)
class AttText:
    """A file's lines. `first` is the state that opens it, and `tabbed` says that tabs part the columns."""

    arcs: Arcs
    finals: list[Final]
    first: str
    tabbed: bool

    @cached_property
    def labels(self) -> set[str]:
        """The input labels."""
        return set(self.arcs.labels)

    @cached_property
    def doubled(self) -> bool:
        """Whether every edge has its label twice, as a transducer tool prints an acceptor."""
        return bool(self.arcs.lines) and self.arcs.outputs == self.arcs.labels

    @cached_property
    def numeric(self) -> bool:
        """Whether the file holds nothing but numbers."""
        return all(map(WEIGHT.fullmatch, self.labels))


def parse_att(text: str, diagram: Diagram) -> AttText:
    """Sort the lines into edges and accepting states."""
    diagram.budget.spend(12 * max(text.count("\n"), text.count("\r")))
    rows = _rows(text, diagram)
    if not rows:
        diagram.refuse("", "the file is empty")
    edges = {line: fields for line, fields in rows.items() if len(fields) > 2}
    ends = {line: rows[line] for line in sorted(rows.keys() - edges.keys())}
    # One more row, which is dropped again, makes the columns five.
    sources, targets, labels, fourth, fifth = (x[1:] for x in zip_longest([""] * 5, *edges.values()))
    written = {*sources, *targets, *(fields[0] for fields in ends.values())}
    if not all(map(_is_number, written)):
        _refuse_state(rows, diagram)
    state = {field: field.lstrip("0") or "0" for field in written}.__getitem__
    weighted = _fourth_is_weight(set(zip(labels, fourth, strict=True)), set(map(len, rows.values())))
    outputs, weights = (fifth, fourth) if weighted else (fourth, fifth)
    return AttText(
        Arcs(list(edges), list(map(state, sources)), list(map(state, targets)), labels, outputs, weights),
        [Final(line, state(x[0]), x[1] if len(x) == 2 else None) for line, x in ends.items()],
        state(rows[min(rows)][0]),
        "\t" in text,
    )


def _rows(text: str, diagram: Diagram) -> dict[int, list[str]]:
    rows = {}
    for line, content in enumerate(lines_of(text), 1):
        fields = content.split()
        if (len(fields) <= 3 or " " in content) and (spaced := _SPACED_SYMBOL.fullmatch(content)):
            diagram.note("blank", f"the white space between tabs on line {line} was read as part of a symbol")
            fields = [field for field in spaced.groups() if field]
        if not fields or fields[0][0] == "#":
            continue
        if len(fields) > 5:
            diagram.refuse(f"line {line}", f"AT&T text has at most 5 columns, not {len(fields)}; {_OTHER}")
        if fields[0] == "--" and len(fields) == 1:
            diagram.refuse(f"line {line}", "a second automaton begins here; keep one in a file")
        rows[line] = fields
    return rows


def _fourth_is_weight(columns: set[tuple[str, str | None]], widths: set[int]) -> bool:
    """Return whether the fourth column holds weights, and not output labels. Whole numbers may be either.

    `columns` has the third and the fourth field of each edge, and `widths` the lengths of the lines.
    """
    pairs = {(third, fourth) for third, fourth in columns if fourth is not None}
    if 5 in widths or not all(WEIGHT.fullmatch(fourth) for _, fourth in pairs):
        return False
    if 3 in widths:
        return True
    if all(third == fourth for third, fourth in pairs):
        return False
    return not all(fourth.isdecimal() for _, fourth in pairs) or (
        not any(third.isdecimal() for third, _ in pairs) and (2 in widths or {w for _, w in pairs} == {"0"})
    )


def _is_number(field: str) -> bool:
    return field.isascii() and field.isdecimal()


def _refuse_state(rows: dict[int, list[str]], diagram: Diagram) -> None:
    for line, fields in rows.items():
        for field in fields[: 2 if len(fields) > 2 else 1]:
            if not _is_number(field):
                cause = f"expected a state's number, found {quoted(field)}; AT&T has source target label"
                diagram.refuse(f"line {line}", f"{cause}; {_OTHER}")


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
