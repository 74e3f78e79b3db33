"""Automata in JSON: the project's own layout, which is automata-lib's, and the other common ones."""

from __future__ import annotations

import re
from typing import Any

from synth.language.formats.diagram import Diagram
from synth.language.formats.json_doubts import Usage, refuse_flags
from synth.language.formats.json_fields import (
    EDGE,
    STATE,
    WITH_OUTPUTS,
    Field,
    automaton_fields,
    fields_of,
    members,
    name_of,
    one_or_many,
    require_kind,
)
from synth.language.formats.json_outputs import output_names, outputs_field
from synth.language.formats.json_symbols import Symbols
from synth.language.formats.writing import JSON_VERSION
from synth.text.documents import strict_json
from synth.text.wording import quoted

_PARTS = (
    ("edges", "transitions", "transitions"),
    ("starts", "initial_state", "start state (--start can name it)"),
    ("finals", "final_states", "list of accepting states"),
)
_PAIR_KEY = re.compile(r"""\(\s*(['"]?)(.*?)\1\s*,\s*(['"]?)(.*?)\3\s*\)""", re.DOTALL)


def read_json(text: str, diagram: Diagram) -> None:
    """Read an automaton in any of the layouts of docs/files.md."""
    diagram.budget.spend(4 * (text.count("[") + text.count("{")) + 10 * text.count(","))
    document = Field(strict_json(text, diagram.budget.where), "")
    if not isinstance(document.value, dict):
        diagram.refuse("", "expected a JSON object with transitions, initial_state and final_states")
    fields = automaton_fields(document, diagram)
    if "kind" in fields:
        require_kind(fields["kind"], diagram)
    if "version" in fields and fields["version"].value != JSON_VERSION:
        diagram.refuse(fields["version"].place, f"only version {JSON_VERSION} of the format is known")
    _Layout(fields, diagram).read()


class _Layout:
    def __init__(self, fields: dict[str, Field], diagram: Diagram) -> None:
        self._fields, self._diagram = fields, diagram
        self._states: set[str] | None = None
        self._symbols = Symbols(fields, diagram)
        self._usage = Usage()
        self._rows: list[tuple[str, Field]] = []  # edges that stand inside their state's object
        self._marked: set[str] = set()  # the roles that need no key of their own
        self._outputs: list[tuple[str, Field]] = []

    def read(self) -> None:
        fields, diagram = self._fields, self._diagram
        outputs = outputs_field(fields, diagram)
        if "states" in fields:
            self._declare_states(fields["states"])
        self._marked |= {"starts"} if diagram.start is not None else set()
        self._marked |= {"finals"} if diagram.labelled else set()
        self._require_parts(_PARTS[:2])
        ends = {role: one_or_many(fields[role]) if role in fields else [] for role in ("starts", "finals")}
        refuse_flags(ends["finals"], diagram)
        diagram.starts += map(self._state, ends["starts"])
        diagram.finals += map(self._state, ends["finals"])
        for source, row in self._rows:
            self._read_row(source, row)
        if "edges" in fields:
            self._read_edges(fields["edges"])
        for key, member in members(outputs) if outputs else ():
            self._outputs.append((self._state(Field(key, member.place)), member))
        for state, output in self._outputs:
            self._read_output(state, output)
        self._require_parts(_PARTS[2:])  # last, since a Mealy machine's edges say why it has none
        if self._states is None and self._usage.sources:
            self._check_unlisted([*ends["starts"], *ends["finals"]])
        self._usage.question_order(diagram)

    def _require_parts(self, parts: tuple[tuple[str, str, str], ...]) -> None:
        """Refuse a document without transitions, a start or accepting states."""
        for role, key, what in parts:
            if role not in self._fields and role not in self._marked:
                unknown = ", ".join(map(quoted, list(self._diagram.unknown_keys.values())[:8]))
                self._diagram.refuse(
                    "",
                    f'the automaton has no {what}: the key "{key}" is missing. The keys wanted are '
                    "transitions, initial_state and final_states" + f"; not known: {unknown}" * bool(unknown),
                )

    def _read_output(self, state: str, output: Field) -> None:
        """Read a Moore state's label, or a Mealy state's label for each symbol."""
        diagram = self._diagram
        if self._states is None and self._usage.sources and not self._usage.has_state(state):
            diagram.refuse(output.place, f"unknown state {quoted(state)}")
        if not isinstance(output.value, dict):
            diagram.add_state_output(state, output_names(output, diagram), output.place)
            return
        for symbol, member in members(output):
            self._add_output(state, Field(symbol, member.place), member)

    def _add_output(self, source: str, symbol: Field, output: Field) -> None:
        names = output_names(output, self._diagram)
        for label in self._symbols.labels_of(symbol):
            self._diagram.add_edge_output(source, label, names, output.place)

    def _check_unlisted(self, ends: list[Field]) -> None:
        self._usage.question_targets(self._diagram)
        for end in ends:
            if not self._usage.has_state(self._state(end)):
                cause = f"unknown state {quoted(end.value)}: no transition has it, and no states are listed"
                self._diagram.refuse(end.place, cause)

    def _declare_states(self, field: Field) -> None:
        if type(field.value) is int:
            self._diagram.budget.require_nfa(field.value)
            field = Field(list(range(field.value)), field.place)
        if not isinstance(field.value, dict | list):
            self._diagram.refuse(field.place, "expected a list of states")
        self._states = set()
        for key, member in members(field):
            name = key if isinstance(key, str) else None
            if isinstance(member.value, dict):
                name = self._read_state(name, member)
            name = name_of(member, "a state", self._diagram) if name is None else name
            if name in self._states:
                self._diagram.refuse(member.place, f"duplicate state {quoted(name)}")
            self._states.add(name)
            self._diagram.add_state(name)

    def _read_state(self, name: str | None, state: Field) -> str:
        fields = fields_of(state, STATE, self._diagram)
        if name is None:
            name = name_of(
                fields.get("id") or fields.get("name") or fields.get("label", state), "a state", self._diagram
            )
        for flag, role in (("start", "starts"), ("final", "finals")):
            if flag in fields:
                if fields[flag].value not in (True, False):
                    self._diagram.refuse(fields[flag].place, "expected true or false")
                self._marked.add(role)
                (self._diagram.starts if flag == "start" else self._diagram.finals).extend(
                    [name] if fields[flag].value else []
                )
        if "outputs" in fields:
            self._diagram.require_labelled(fields["outputs"].place, WITH_OUTPUTS)
            self._outputs.append((name, fields["outputs"]))
        if "edges" in fields:
            self._marked.add("edges")
            self._rows.append((name, fields["edges"]))
        return name

    def _state(self, field: Field) -> str:
        name = name_of(field, "a state", self._diagram)
        if self._states is not None and name in self._states:
            return name
        if self._states is not None and name.strip() not in self._states:
            self._diagram.refuse(field.place, f"unknown state {quoted(name)}")
        return name.strip()

    def _read_edges(self, edges: Field) -> None:
        if not isinstance(edges.value, dict | list):
            self._diagram.refuse(edges.place, "expected an object or a list of transitions")
        for key, member in members(edges):
            if isinstance(key, int):
                self._read_edge(None, member)
            elif isinstance(member.value, dict) or self._holds_edges(key, member.value):
                self._read_row(self._state(Field(key, member.place)), member)
            else:
                source, symbol = self._split_key(key, member.place)
                self._add(self._state(Field(source, member.place)), Field(symbol, member.place), member)

    def _holds_edges(self, key: str, value: Any) -> bool:
        """Return whether a value is a state's list of edges, and not the targets of a key `state,symbol`."""
        return isinstance(value, list) and (isinstance(value[0], dict | list) if value else "," not in key)

    def _split_key(self, key: str, place: str) -> tuple[str, str]:
        if pair := len(key) < 200 and _PAIR_KEY.fullmatch(key.strip()):
            return pair[2], pair[4]
        cuts = [comma.start() for comma in re.finditer(",", key)][:100]
        if len(cuts) > 1 and self._states is not None:
            cuts = [cut for cut in cuts if key[:cut].strip() in self._states]
        if len(cuts) != 1:
            self._diagram.refuse(place, 'expected {"symbol": "target"} here, or a key "state,symbol"')
        return key[: cuts[0]], key[cuts[0] + 1 :]

    def _read_row(self, source: str, row: Field) -> None:
        if not isinstance(row.value, dict | list):
            self._diagram.refuse(row.place, 'expected {"symbol": "target"} or a list of transitions')
        self._usage.sources.add(source)
        for key, member in members(row):
            if isinstance(key, int):
                self._read_edge(source, member)
            else:
                self._add(source, Field(key, member.place), member)

    def _read_edge(self, source: str | None, edge: Field) -> None:
        roles = ("source", "symbol", "target")[source is not None :]
        parts: dict[str, Field] = {}
        if isinstance(edge.value, dict):
            parts = fields_of(edge, EDGE, self._diagram)
        elif isinstance(edge.value, list) and len(edge.value) == len(roles):
            *_, middle, last = edge.value
            if type(middle) is type(last):
                self._usage.triples.add((source or str(edge.value[0]), str(middle), str(last)))
            parts = {role: Field(value, edge.place) for role, value in zip(roles, edge.value, strict=True)}
        if not parts.keys() >= set(roles):
            self._diagram.refuse(
                edge.place,
                f"expected a transition with just {', '.join(roles)}; "
                "a Mealy machine's outputs go under a key, and tables without symbols are not read",
            )
        source = self._state(parts["source"]) if "source" in parts else source or ""
        for symbol in one_or_many(parts["symbol"]) or [Field("", edge.place)] * (
            parts["symbol"].value is None
        ):
            self._add(source, symbol, parts["target"])
            if "outputs" in parts:
                self._diagram.require_labelled(parts["outputs"].place, WITH_OUTPUTS)
                self._add_output(source, symbol, parts["outputs"])

    def _add(self, source: str, symbol: Field, targets: Field) -> None:
        labels = self._symbols.labels_of(symbol)
        self._usage.sources.add(source)
        self._usage.symbols.add(str(symbol.value))
        for target in map(self._state, one_or_many(targets)):
            self._usage.targets.setdefault(target, targets.place)
            for label in labels:
                self._diagram.add_edge(source, label, target, symbol.place)
