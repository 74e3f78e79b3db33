"""The many names under which JSON files keep the parts of an automaton."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from synth.language.formats.diagram import Diagram
from synth.text.wording import quoted


def _roles(**spellings: str) -> dict[str, str]:
    return {key: role for role, keys in spellings.items() for key in keys.split()}


_STARTS = "initialstate initialstates initial initials startstate startstates start starts startingstate init"
_FINALS = (
    "finalstates finalstate final finals acceptingstates acceptingstate accepting acceptstates acceptstate "
    "accept accepts acceptedstates endstates terminalstates terminal"
)
_EDGES = "transitions transition delta δ edges transitionfunction transitiontable transitionmatrix arcs"
_DRAWING = "x y top left position color colour displayid description comment"

AUTOMATON = _roles(
    states="states q nodes",
    symbols="inputsymbols alphabet inputalphabet sigma σ symbols letters inputs",
    edges=_EDGES + " tfunc links",
    starts=_STARTS + " q0 s0 startingstates initstate",
    finals=_FINALS + " f",
    outputs="outputs outputfunction outputtable stateoutputs",
    output="output",
    output_symbols="outputsymbols outputalphabet",
    classes="symbolclasses",
    version="formatversion",
    kind="type kind",
    ignored="name id title description comment allowpartial version author $schema",
)
STATE = _roles(
    id="id",
    name="name state",
    label="label",
    start=_STARTS + " isinitial isstart starting isinitialstate isstartstate",
    final=_FINALS + " isfinal isaccepting isaccept isfinalstate isacceptstate isterminatingstate",
    edges=_EDGES + " on",
    outputs="output outputs out",
    ignored=_DRAWING,
)
EDGE = _roles(
    source="from source src state fromstate currentstate origin start",
    symbol="symbol symbols input inputs label read letter on char character with event trigger",
    target="to target targets dst dest destination next nextstate nextstates tostate tostates end",
    outputs="output out",
    ignored=_DRAWING + " id",
)
_MACHINE_KEYS = (
    (re.compile("stack|^push|^pop$"), "a pushdown automaton"),
    (re.compile("tape|^blank|^write$|^move$|^direction$"), "a Turing machine"),
    (re.compile("^acceptance$|b[uü]e?chi|^rabin"), "an ω-automaton"),
)
_MACHINE_KINDS = (
    (re.compile("pda|pushdown"), "a pushdown automaton"),
    (re.compile("turing|^[dn]?tm$"), "a Turing machine"),
    (re.compile("b[uü]e?chi|omega|ω|rabin|streett|muller|^[dn]b[aw]$"), "an ω-automaton"),
    (re.compile("alternating|^af[aw]$"), "an alternating automaton"),
)
WITH_OUTPUTS = "a transducer (a Moore or Mealy machine)"
_CHANGES_LANGUAGE = re.compile(
    "transition|^out$|output|^eps|lambda|default|otherwise|complement|guard|alphabet$"
)


class Field(NamedTuple):
    """A value with its path in the document."""

    value: Any
    place: str


@lru_cache(maxsize=1024)
def plain_key(key: str) -> str:
    """Return a key without its case and word separators."""
    return re.sub(r"[\s_-]", "", key).lower()


def members(field: Field) -> Iterator[tuple[Any, Field]]:
    """Yield the keys or indices of an object or list, with what they hold."""
    pairs = field.value.items() if isinstance(field.value, dict) else enumerate(field.value)
    return ((key, Field(value, f"{field.place}[{quoted(key)}]")) for key, value in pairs)


def one_or_many(field: Field) -> list[Field]:
    """Return the members of a list, nothing for null, and any other value alone."""
    if isinstance(field.value, list):
        return [member for _, member in members(field)]
    return [] if field.value is None else [field]


def name_of(field: Field, what: str, diagram: Diagram) -> str:
    """Return the name of a state or symbol, which is text or a whole number."""
    if type(field.value) not in (str, int):
        found = json.dumps(field.value)[:60]
        diagram.refuse(field.place, f"expected {what} (text or a whole number), found {found}")
    return str(field.value)


def fields_of(item: Field, roles: Mapping[str, str], diagram: Diagram) -> dict[str, Field]:
    """Return an object's members by role. A key that could change the language is never passed over."""
    fields: dict[str, Field] = {}
    diagram.budget.spend(6 * len(item.value))
    for key, value in item.value.items():
        role, place = roles.get(plain_key(key)), f"{item.place}.{key[:60]}".lstrip(".")
        if role is None:
            _pass_over(key, place, diagram)
        elif role in fields:
            diagram.refuse(place, f"this says again what {fields[role].place} says; keep one of them")
        elif role != "ignored":
            fields[role] = Field(value, place)
    return fields


def automaton_fields(document: Field, diagram: Diagram) -> dict[str, Field]:
    """Return the automaton's members, stepping into `{"dfa": {...}}`. An alphabet beside that counts too."""

    def has(role: str, value: Any) -> bool:
        return isinstance(value, dict) and any(AUTOMATON.get(plain_key(key)) == role for key in value)

    outer = dict(document.value)
    wrappers = [
        key for key, value in outer.items() if has("edges", value) and plain_key(key) not in AUTOMATON
    ]
    # Automaton Simulator keeps the edges of its drawing beside the automaton, with no start state.
    if len(wrappers) != 1 or (
        has("edges", outer) and (has("starts", outer) or not has("starts", outer[wrappers[0]]))
    ):
        return fields_of(document, AUTOMATON, diagram)
    key = wrappers[0]
    require_kind(Field(key, key), diagram)
    fields = fields_of(Field(outer.pop(key), key), AUTOMATON, diagram)
    beside = fields_of(Field(outer, ""), AUTOMATON, diagram)
    if "kind" in beside:
        require_kind(beside["kind"], diagram)
    if "symbols" in beside and "symbols" not in fields:
        fields["symbols"] = beside["symbols"]
        diagram.note("outer alphabet", f"{quoted(fields['symbols'].place)} was read as the alphabet of {key}")
    return fields


def _pass_over(key: str, place: str, diagram: Diagram) -> None:
    for sign, machine in _MACHINE_KEYS:
        if sign.search(plain_key(key)):
            diagram.refuse_machine(place, machine)
    if _CHANGES_LANGUAGE.search(plain_key(key)):
        diagram.refuse(place, "this key is not understood, and it may change the language")
    diagram.unknown_keys.setdefault(key, place)
    diagram.note("unknown key", f"the key {quoted(place)}, like any unknown key, was ignored")


def require_kind(kind: Field, diagram: Diagram) -> None:
    """Refuse a document whose `type` names another kind of machine than the user asked for."""
    if isinstance(kind.value, str) and re.search("mealy|moore|transducer|fst", plain_key(kind.value)):
        diagram.require_labelled(kind.place, WITH_OUTPUTS)
    for sign, machine in _MACHINE_KINDS:
        if isinstance(kind.value, str) and sign.search(plain_key(kind.value)):
            diagram.refuse_machine(kind.place, machine)
