"""The outputs of Moore and Mealy machines in DOT, as AALpy and LearnLib draw them."""

from __future__ import annotations

import re

from synth.language.formats.diagram import Diagram
from synth.language.formats.dot_graph import Attributes, Html, label_of, shown_text
from synth.language.formats.labels import items
from synth.text.wording import quoted

_NAME_AND_OUTPUT = re.compile(r"\S\s*[|/]\s*\S")


def read_state_outputs(states: dict[str, dict[str, str]], diagram: Diagram) -> None:
    """Read node labels `name|output`, `{name | output}` and `name / output`."""
    for name, node in () if diagram.finals and not diagram.labelled else states.items():
        text, place = shown_text(node.get("label", name)).strip(), f"node {name[:40]}"
        if not _NAME_AND_OUTPUT.search(text):
            continue
        diagram.require_labelled(place, "a Moore machine, with an output in each state")
        if "|" in text:
            fields = re.split(r"(?<!\\)\|", text[1:-1] if text[0] + text[-1] == "{}" else text)
            fields = [re.sub(r"\\([|{}<> ])", r"\1", field) for field in fields]
        else:
            fields = text.split(" / " if " / " in text else "/", 1)
        diagram.shown[name] = fields[0].strip()
        for output in filter(None, map(str.strip, fields[1:])):
            diagram.add_state_output(name, (output,), place)


def is_mealy(labels: list[str], own: bool, diagram: Diagram) -> bool:
    """Return whether the edges carry outputs. A Moore machine's symbols may have a slash too.

    `own` says that this project wrote the file.
    """
    if not diagram.labelled or own:
        return diagram.labelled and not diagram.state_outputs and not diagram.finals
    paired = [_has_output(label) and not diagram.user_declared(label) for label in labels]
    return all(paired) if diagram.state_outputs and paired else any(paired)


def _has_output(label: str) -> bool:
    text = shown_text(label).strip()
    return "/" in text[1:] or (isinstance(label, Html) and text.count("\n") == 1)


def input_output_pairs(attributes: Attributes, place: str, diagram: Diagram) -> list[tuple[str, str]]:
    """Split a Mealy edge's label: `a/x`, several such in lines or with commas, or `<a | b<br/>x>`."""
    label = label_of(attributes) or ""
    lines = [line.strip() for line in shown_text(label).strip().split("\n")]
    if isinstance(label, Html) and len(lines) == 2 and "/" not in lines[0]:
        return [(symbol.strip(), lines[1].removeprefix("/").strip()) for symbol in lines[0].split("|")]
    if "symbols" in attributes:
        symbol, _, output = lines[0].rpartition("/")
        return [(symbol, output)]
    pairs = [_pair(item, place, diagram) for line in lines for item in _items(line)]
    if isinstance(label, Html):
        return [(symbol, output) for symbols, output in pairs for symbol in symbols.split(" | ")]
    return pairs


def _items(line: str) -> list[str]:
    parts = items(line.removesuffix(","), ",;")
    listed = all(part[1:].count("/") == 1 and part.count("(") == part.count(")") for part in parts)
    return parts if listed and len(parts) > 1 else [line]


def _pair(text: str, place: str, diagram: Diagram) -> tuple[str, str]:
    cuts = [cut for cut in range(1, len(text)) if text[cut] == "/"]
    known = [cut for cut in cuts if diagram.user_declared(text[:cut].strip())]
    spaced = [cut for cut in cuts if text[cut - 1 : cut + 2] == " / "]
    cuts = known or spaced or cuts
    if not cuts or not text[cuts[0] + 1 :].strip():
        diagram.refuse(place, f"the output is missing from the label {quoted(text)}; write input/output")
    return text[: cuts[0]].strip(), text[cuts[0] + 1 :].strip()


def question_slashes(diagram: Diagram) -> None:
    """Refuse an input whose outputs all begin with the same `x/`, since that may be the rest of the input."""
    beginnings: dict[str, dict[str, str]] = {}
    for _, symbols, (output,), place in diagram.edge_outputs:
        found = re.match(r"[^/]*[^/ ]/", output)
        beginnings.setdefault(symbols.example, {}).setdefault(found[0] if found else "", place)
    for symbol, places in beginnings.items():
        (beginning, place), *others = places.items()
        if beginning and not (others or diagram.user_declared(symbol)):
            diagram.refuse(
                place,
                f"the input may be {quoted(symbol)} or {quoted(f'{symbol}/{beginning[:-1]}')}; list the "
                "inputs in --alphabet",
            )
