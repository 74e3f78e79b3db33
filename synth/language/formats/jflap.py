"""JFLAP's XML files, of versions 7 and 8."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from synth.language.formats.diagram import Diagram, Names
from synth.language.formats.jflap_labels import JflapEdge, add_expression, add_transitions, machine_inputs
from synth.text.wording import quoted

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MACHINES = {
    "pda": "a pushdown automaton",
    "turing": "a Turing machine",
    "turingbb": "a Turing machine",
    "tm": "a Turing machine",
    "grammar": "a grammar",
    "lsystem": "an L-system",
}
_WITH_OUTPUTS = {"mealy": "a Mealy machine (a transducer)", "moore": "a Moore machine"}
_VERSION_8 = {"fsa": "fa", "moore_machine": "moore", "mealy_machine": "mealy"}
_FOREIGN_PARTS = {"pop": "pda", "push": "pda", "write": "tm", "move": "tm"}
_OUTPUT_PARTS = {"output": "moore", "transout": "mealy"}


def read_jflap(text: str, diagram: Diagram) -> None:
    """Read a finite automaton, a Moore or Mealy machine, or a regular expression that JFLAP 7 saved."""
    root = _parse(text, diagram)
    if root.tag != "structure":
        diagram.refuse("", f"this XML is not a JFLAP file: its root is {quoted(root.tag)}, not 'structure'")
    structures = {element.get("type", ""): element for element in root.iter("structure")}
    kind = (root.findtext("type") or "").strip().lower()
    for name in (kind, *structures):
        if name in _MACHINES:
            diagram.refuse_machine("", _MACHINES[name])
        if machine := _WITH_OUTPUTS.get(name.removesuffix("_machine")):
            diagram.require_labelled("", machine)
    newer = next((name for name in structures if name in _VERSION_8), None)
    for element in root.iter():
        if element.tag in _OUTPUT_PARTS and _VERSION_8.get(newer or "", kind) not in _WITH_OUTPUTS:
            diagram.refuse(f"<{element.tag}>", f"this belongs to the type {_OUTPUT_PARTS[element.tag]!r}")
        if element.tag in _FOREIGN_PARTS:
            diagram.refuse_machine(f"<{element.tag}>", _MACHINES[_FOREIGN_PARTS[element.tag]])
    if len(root.findall("automaton")) > 1 or len(root.findall(".//structure[@type='fsa']")) > 1:
        diagram.refuse("", "the file has several automata; keep one in a file")
    if kind == "fa" or kind in _WITH_OUTPUTS:
        _read_version_7(root, kind, diagram)
    elif kind == "re":
        diagram.starts, diagram.finals = ["start"], ["end"]
        add_expression(
            JflapEdge("start", _text(root, "expression", "", diagram), "end", "<expression>"), diagram
        )
    elif newer:
        _read_version_8(structures, newer, diagram)
    else:
        found = quoted(kind or " ".join(structures).strip())
        diagram.refuse("", f"the JFLAP type is {found}, and a finite automaton's is 'fa' or 'fsa'")


def _parse(text: str, diagram: Diagram) -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    diagram.budget.spend(10 * text.count("<") + 4 * text.count("="))
    body = text.lstrip()
    try:
        return ElementTree.fromstring(body)
    except ElementTree.ParseError as error:
        line = error.position[0] + text.count("\n", 0, len(text) - len(body))
        diagram.refuse(f"line {line}", f"not valid XML: {re.sub(': line .*', '', str(error))}")
    except DefusedXmlException:
        diagram.refuse("", "the XML declares entities, which are never expanded; remove its DOCTYPE")
    except ValueError as error:
        diagram.refuse("", f"not valid XML: {error}")


def _text(element: Element, path: str, place: str, diagram: Diagram) -> str:
    found = element.findall(path)
    if len(found) != 1 or len(found[0]):
        diagram.refuse(place, f"expected one <{path}> with plain text, found {len(found)}")
    return found[0].text or ""


def _declare(names: list[str], diagram: Diagram) -> set[str]:
    states: set[str] = set()
    for number, name in enumerate(names, 1):
        if not name or name in states:
            diagram.refuse(f"state {number}", f"duplicate id {quoted(name)}" if name else "it has no id")
        states.add(name)
        diagram.add_state(name)
    return states


def _state(element: Element, path: str, states: set[str], place: str, diagram: Diagram) -> str:
    name = _text(element, path, place, diagram).strip()
    if name not in states:
        diagram.refuse(place, f"unknown state {quoted(name)}")
    return name


def _transitions(root: Element, tags: tuple[str, ...], states: set[str], diagram: Diagram) -> list[JflapEdge]:
    tag, source, label, target = tags
    transitions = []
    for number, element in enumerate(root.iter(tag), 1):
        place = f"transition {number}"
        ends = [_state(element, path, states, place, diagram) for path in (source, target)]
        transitions.append(JflapEdge(ends[0], _text(element, label, place, diagram), ends[1], place))
    return transitions


def _read_version_7(root: Element, kind: str, diagram: Diagram) -> None:
    elements = list(root.iter("state"))
    names = [element.get("id", "").strip() for element in elements]
    states = _declare(names, diagram)
    for name, element in zip(names, elements, strict=True):
        for tag, marked in (("initial", diagram.starts), ("final", diagram.finals)):
            mark = element.findtext(tag)
            if mark is not None and mark.strip().lower() not in ("", "true"):
                diagram.refuse(f"state {name}", f"<{tag}/> marks a state by being there, so it holds no text")
            marked += [name] * (mark is not None)
        diagram.shown[name] = element.get("name", name)
        if kind == "moore":
            diagram.add_state_output(name, _output(element, "output", diagram.state_place(name), diagram), "")
    if len(diagram.starts) > 1 and diagram.start is None:
        diagram.refuse("", "several states are <initial/>, and JFLAP keeps just one; choose it with --start")
    transitions = _transitions(root, ("transition", "from", "read", "to"), states, diagram)
    if kind == "fa":
        add_transitions(transitions, None, diagram)
        return
    for edge, element in zip(transitions, root.iter("transition"), strict=True):
        for label in machine_inputs(edge, diagram):
            diagram.add_edge(edge.source, label, edge.target, edge.place)
            if kind == "mealy":
                given = _output(element, "transout", edge.place, diagram)
                diagram.add_edge_output(edge.source, label, given, edge.place)


def _output(element: Element, tag: str, place: str, diagram: Diagram) -> Names:
    found = [(child.text or "").strip() for child in element.findall(tag)]
    if not found:
        diagram.refuse(place, f"its output is missing: it has no <{tag}>")
    if len(found) > 1:
        diagram.refuse_doubled(place, tuple(found))
    if not found[0]:
        diagram.note("no output", f"{place} has an empty output (JFLAP's λ), so no label is on there")
    return tuple(filter(None, found))


def _read_version_8(structures: dict[str, Element], machine: str, diagram: Diagram) -> None:
    def members(kind: str, tag: str) -> list[Element]:
        return structures[kind].findall(tag) if kind in structures else []

    names = [_text(x, "id", "state_set", diagram).strip() for x in members("state_set", "state")]
    states = _declare(names, diagram)
    for name, element in zip(names, members("state_set", "state"), strict=True):
        diagram.shown[name] = element.findtext("name", name).strip()
    for kind, marked in (("start_state", diagram.starts), ("final_states", diagram.finals)):
        marked += [_state(x, "id", states, kind, diagram) for x in members(kind, "state")]
    symbols = [(x.text or "").strip() or x.text for x in members("input_alph", "symbol")]
    declared = {symbol for symbol in symbols if symbol}
    transitions = _transitions(
        structures[machine], ("fsa_trans", "from/id", "input", "to/id"), states, diagram
    )
    if machine == "fsa":
        add_transitions(transitions, declared if "input_alph" in structures else None, diagram)
        return
    for edge in transitions:
        for label in machine_inputs(edge, diagram):
            diagram.add_edge(edge.source, label, edge.target, edge.place)
    for number, element in enumerate(members("output_set", "output_func"), 1):
        place = f"output {number}"
        state = _state(element, "state/id", states, place, diagram)
        given = _output(element, "output", place, diagram)
        if machine == "moore_machine":
            diagram.add_state_output(state, given, place)
            continue
        read = JflapEdge(state, _text(element, "input", place, diagram), "", place)
        for label in machine_inputs(read, diagram):
            diagram.add_edge_output(state, label, given, place)
