"""Transition tables as textbooks print them: a row for each state and a column for each symbol."""

from __future__ import annotations

import re

from synth.language.formats.diagram import Diagram, Label
from synth.language.formats.labels import read_label
from synth.language.formats.table_layout import table_rows
from synth.language.formats.table_marks import marked
from synth.text.tables import Row
from synth.text.wording import quoted

_ROLES = {
    "start": re.compile(r"(?i)(?:is[ _]?)?(?:start|initial)(?:[ _]state)?\??"),
    "final": re.compile(r"(?i)(?:is[ _]?)?(?:final|accept(?:s|ing)?)(?:[ _]state)?\??"),
    "output": re.compile(r"(?i)outputs?"),
}
_EDGE_LIST = re.compile(r"(?i)symbol|input|label|letter|to|target|next(?:[ _]?state)?|dest(?:ination)?|dst")
_NO_TARGET = {"", "-", "--", "–", "—", "∅", "Ø", "ø", "\\emptyset", "\\varnothing", "{}", "{ }"}
_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "x", "✓", "*"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "0", "", "-"), False)


def read_table(text: str, diagram: Diagram) -> None:
    """Read a table in which → marks the start state and * the accepting states."""
    diagram.budget.spend(10 * len(text))
    header, *body = table_rows(text, diagram)
    roles, symbols = _columns(header, diagram)
    for row in body:
        _add_state(row, header, roles, diagram)
    for row in body:
        source, place = marked(row.cells[0]).name, f"line {row.line}"
        for column, labels in symbols.items():
            cell = row.cells[column] if column < len(row.cells) else ""
            _add_cell(source, labels, cell, place, diagram)
    if not (diagram.finals or diagram.labelled or diagram.format):
        diagram.refuse("", "no state has the mark *; if the table accepts nothing, give --format table")


def _columns(header: Row, diagram: Diagram) -> tuple[dict[str, int], dict[int, list[Label]]]:
    """Return the columns that say something about a state, and the symbols of each other one."""
    roles, symbols, place = {}, {}, f"line {header.line}"
    if len(header.cells) > 2 and all(map(_EDGE_LIST.fullmatch, header.cells[1:3])):
        diagram.refuse(place, "this is a list of edges; a transition table has a column for each symbol")
    for column, cell in enumerate(header.cells[1:], 1):
        role = next((role for role, name in _ROLES.items() if name.fullmatch(cell)), None)
        if not cell or header.cells[1:].count(cell) > 1:
            diagram.refuse(place, f"column {column + 1} needs a symbol of its own, not {quoted(cell)}")
        if role and not diagram.user_declared(cell):
            roles[role] = column
            diagram.note(role, f"the column {quoted(cell)} is no symbol; list it in --alphabet if it is one")
            continue
        symbols[column] = read_label(diagram, cell, place)
        for label in filter(None, symbols[column]):
            diagram.add_symbols(label, place)
    return roles, symbols


def _add_state(row: Row, header: Row, roles: dict[str, int], diagram: Diagram) -> None:
    (name, start, final), place = marked(row.cells[0]), f"line {row.line}"
    if not name or name in diagram.states:
        diagram.refuse(place, f"a second row for the state {quoted(name)}" if name else "no state is named")
    if len(row.cells) > len(header.cells):
        diagram.refuse(place, f"the cell {quoted(row.cells[-1])} has no symbol above it")
    diagram.add_state(name)
    cells = {role: row.cells[column] if column < len(row.cells) else "" for role, column in roles.items()}
    for role, has_mark, states in (("start", start, diagram.starts), ("final", final, diagram.finals)):
        if (flag := _FLAGS.get(cells.get(role, "").lower())) is None:
            diagram.refuse(place, f"expected yes or no, found {quoted(cells[role])}")
        states += [name] * (has_mark or flag)
    if "output" in cells:
        diagram.require_labelled(f"line {header.line}", "a Moore machine, with an output in each row")
        if cells["output"]:
            diagram.add_state_output(name, (cells["output"],), place)


def _add_cell(source: str, labels: list[Label], cell: str, place: str, diagram: Diagram) -> None:
    output = ""
    if "/" in cell and cell not in diagram.states and cell.partition("/")[0].strip() in diagram.states:
        diagram.require_labelled(place, f"a Mealy machine, by its cell {quoted(cell)}")
        cell, output = map(str.strip, cell.split("/", 1))
    for label in labels:
        for target in _targets(cell, place, diagram):
            diagram.add_edge(source, label, target, place)
        if output:
            diagram.add_edge_output(source, label, (output,), place)


def _targets(cell: str, place: str, diagram: Diagram) -> list[str]:
    """Return the states in a cell. A row may be named by a set, as in the subset construction."""
    if cell in diagram.states:
        return [cell]
    if cell in _NO_TARGET:
        return []
    members = re.findall(r"[^\s,;{}]+", cell.replace("\\{", "{").replace("\\}", "}"))
    if cell.startswith("{"):
        for state in map(str, diagram.states):
            diagram.budget.spend(1)
            if state.startswith("{") and set(re.findall(r"[^\s,;{}]+", state)) == set(members):
                return [state]
    names = [name if name in diagram.states else marked(name).name for name in members]
    for name in names:
        if name not in diagram.states:
            diagram.refuse(place, f"unknown state {quoted(name or cell)}: no row has that name")
    return names
