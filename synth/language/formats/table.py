"""Transition tables as textbooks print them: a row for each state and a column for each symbol."""

from __future__ import annotations

import re

from synth.language.formats.diagram import Diagram, Label
from synth.language.formats.labels import read_label
from synth.language.formats.table_layout import CORNER, table_rows
from synth.language.formats.table_marks import marked
from synth.text.tables import FLAGS, TableRow
from synth.text.wording import quoted

_ROLES = {
    "start": re.compile(r"(?i)(?:is[ _]?)?(?:start|initial)(?:[ _]state)?\??"),
    "final": re.compile(r"(?i)(?:is[ _]?)?(?:final|accept(?:s|ing)?)(?:[ _]state)?\??"),
    "output": re.compile(r"(?i)outputs?"),
    "remark": re.compile(r"(?i)notes?|comments?|remarks?|descriptions?|meaning"),
}
_REMARKS = "a column of remarks needs the heading notes"
_EDGE_LIST = re.compile(r"(?i)symbol|input|label|letter|to|target|next(?:[ _]?state)?|dest(?:ination)?|dst")
_NO_TARGET = {"", "-", "--", "–", "—", "∅", "Ø", "ø", "\\emptyset", "\\varnothing", "{}", "{ }"}
_FLAGS = FLAGS | dict.fromkeys(("y", "x", "✓", "*"), True) | dict.fromkeys(("n", "", "-"), False)


def read_table(text: str, diagram: Diagram) -> None:
    """Read a table in which → marks the start state and * the accepting states."""
    diagram.budget.spend(10 * len(text))
    header, *body = table_rows(text, diagram)
    roles, symbols = _columns(header, body, diagram)
    for row in body:
        _add_state(row, header, roles, diagram)
    _add_flags(body, header, roles, diagram)
    for row in body:
        source, place = marked(row.cells[0]).name, f"line {row.line}"
        for column, labels in symbols.items():
            _add_cell(source, labels, row.cell(column), place, diagram)
    if not (diagram.finals or diagram.labelled or diagram.format):
        diagram.refuse("", "no state has the mark *; if the table accepts nothing, give --format table")


def _columns(
    header: TableRow, body: list[TableRow], diagram: Diagram
) -> tuple[dict[str, int], dict[int, list[Label]]]:
    """Return the columns that say something about a state, and the symbols of each other one."""
    roles, symbols, place = {}, {}, f"line {header.line}"
    if len(header.cells) > 2 and all(map(_EDGE_LIST.fullmatch, header.cells[1:3])):
        diagram.refuse(place, "this is a list of edges; a transition table has a column for each symbol")
    if header.cells[:2] in (["a", "b"], ["0", "1"]):
        diagram.refuse(
            place,
            f"the symbol {header.cells[0]} stands above the states; head their column state, and write - in "
            "any empty cell",
        )
    names = {marked(row.cells[0]).name for row in body}
    for column, cell in enumerate(header.cells[1:], 1):
        role = next((role for role, name in _ROLES.items() if name.fullmatch(cell)), None)
        if not cell or header.cells[1:].count(cell) > 1:
            diagram.refuse(place, f"column {column + 1} needs a symbol of its own, not {quoted(cell)}")
        below = {row.cell(column) for row in body} - _NO_TARGET
        if CORNER.fullmatch(cell) and not below <= names:
            diagram.refuse(place, f"the states must be in the first column, and not in {quoted(cell)}")
        if role in ("start", "final", "remark") and below and below <= names - _FLAGS.keys():
            role = None  # its cells name states, so it is a symbol
        if role and not diagram.user_declared(cell):
            roles[role] = column
            diagram.note(role, f"the column {quoted(cell)} is no symbol; list it in --alphabet if it is one")
            continue
        symbols[column] = read_label(diagram, cell, place)
        for label in filter(None, symbols[column]):
            diagram.add_symbols(label, place)
    return roles, symbols


def _add_state(row: TableRow, header: TableRow, roles: dict[str, int], diagram: Diagram) -> None:
    (name, start, final), place = marked(row.cells[0]), f"line {row.line}"
    if not name or name in diagram.states:
        diagram.refuse(place, f"a second row for the state {quoted(name)}" if name else "no state is named")
    if len(row.cells) > len(header.cells):
        diagram.refuse(place, f"the cell {quoted(row.cells[-1])} has no symbol above it")
    diagram.add_state(name)
    diagram.starts += [name] * start
    diagram.finals += [name] * final
    if "output" in roles:
        diagram.require_labelled(f"line {header.line}", "a Moore machine, with an output in each row")
        if output := row.cell(roles["output"]):
            diagram.add_state_output(name, (output,), place)


def _add_flags(body: list[TableRow], header: TableRow, roles: dict[str, int], diagram: Diagram) -> None:
    """Read the columns of start and accepting states, which must agree with the marks if there are any."""
    for role, mark, states in (("start", "→", diagram.starts), ("final", "*", diagram.finals)):
        flagged = []
        for row in body if role in roles else ():
            if (flag := _FLAGS.get(row.cell(roles[role]).lower())) is None:
                diagram.refuse(
                    f"line {row.line}", f"expected yes or no, found {quoted(row.cell(roles[role]))}"
                )
            flagged += [marked(row.cells[0]).name] * flag
        if states and role in roles and states != flagged:
            diagram.refuse(
                f"line {header.line}",
                f"the mark {mark} and the column {quoted(header.cells[roles[role]])} disagree; remove one, "
                "or list the column in --alphabet if it is a symbol",
            )
        states += flagged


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
            diagram.refuse(place, f"unknown state {quoted(name or cell)}: no row has that name; {_REMARKS}")
    return names
