"""Whether lines of numbers are AT&T text, which tool wrote them, and where they start."""

from __future__ import annotations

import re
from typing import NoReturn

from synth.language.formats.att_lines import AttText
from synth.language.formats.diagram import Diagram
from synth.language.formats.doubts import reached
from synth.language.formats.kinds import FileFormat

_Edges = set[tuple[str, str, str]]  # source, label, target


def dialect_of(att: AttText, diagram: Diagram) -> FileFormat:
    """Return the tool that the user named or the file shows signs of; `ATT` if there is none."""
    if diagram.format and diagram.format is not FileFormat.ATT:
        return diagram.format
    if not att.doubled:
        return FileFormat.ATT
    weights = {weight or "" for weight in set(att.arcs.weights)} | {
        final.weight or "" for final in att.finals
    }
    if all(re.fullmatch(r"-?[0-9]+\.[0-9]{6}", weight) for weight in weights):
        return FileFormat.HFST
    if any(name.startswith("@_") for name in att.labels):
        return FileFormat.FOMA
    # Only Python prints a whole weight as 0.0; OpenFst prints 0, or nothing.
    if "\\." in att.labels or ("" not in weights and any(weight.endswith(".0") for weight in weights)):
        return FileFormat.PYFOMA
    return FileFormat.ATT


def start_of(att: AttText, dialect: FileFormat, diagram: Diagram) -> str:
    """Return the first line's state; but pyfoma, whose start is state 0, prints its lines in any order."""
    if diagram.start is not None or att.first == "0":
        return att.first
    edges = set(zip(att.arcs.sources, att.arcs.targets, strict=True))
    sources = {source for source, _ in edges}
    zero_spans = "0" in sources and sources <= reached(edges, ["0"])
    if dialect is FileFormat.PYFOMA and (diagram.format or (zero_spans and att.tabbed)):
        diagram.note("start", "state 0 was taken as the start, as in pyfoma; --start names another")
        return "0"
    if zero_spans and not diagram.format:
        first = f"the first line makes {att.first} the start state"
        advice = f"give --start 0 or --start {att.first}"
        if not sources <= reached(edges, [att.first]):
            diagram.refuse("", f"{first}, but only state 0 leads to all the others; {advice}")
        if dialect is FileFormat.PYFOMA:
            diagram.refuse("", f"{first}, but the weights look like pyfoma's, whose start is 0; {advice}")
    return att.first


def question_numbers(att: AttText, diagram: Diagram) -> None:
    """Refuse lines that other conventions write too, unless only AT&T's makes sense of them."""
    if att.doubled or _shows_att(att):
        return
    arcs = att.arcs
    states, top = {*arcs.sources, *arcs.targets}, min(arcs.lines, default=None)
    leading = [final for final in att.finals if top is None or final.line < top]
    if leading and (len(att.finals) > 1 or (arcs.lines and (leading[0].weight or att.first not in states))):
        _refuse(f"line {leading[0].line}", "it opens with numbers that may be a header", diagram)
    if len(att.finals) == 1 and (att.numeric or not att.tabbed) and not any(arcs.weights):
        for line, _, weight in att.finals:
            if weight in states - {"0"}:
                _refuse(f"line {line}", f"{weight} may be a weight or a second accepting state", diagram)
    if not (arcs.lines and att.numeric) or any(arcs.outputs):
        return
    ours = set(zip(arcs.sources, arcs.labels, arcs.targets, strict=True))
    swapped = {(source, target, label) for source, label, target in ours}
    start = diagram.start or att.first
    labels_may_be_states = not att.labels.isdisjoint(states | {final.state for final in att.finals})
    if (labels_may_be_states or not att.finals) and not _sound(ours, start, att):
        _refuse("", "as AT&T text its states do not hang together", diagram)
    if ours != swapped and _sound(swapped, start, att) and _deterministic(swapped) >= _deterministic(ours):
        _refuse("", "its lines make as much sense as source, symbol, target", diagram)
    diagram.note("numbers", "the lines of numbers were read as AT&T text: source, target, label")


def _shows_att(att: AttText) -> bool:
    """Return whether a final weight has a fraction, or the lines stand in the order that fstprint gives.

    That order puts each accepting state after its own edges, where a table lists them all at one end.
    """
    lines = att.arcs.lines
    if not (lines and att.finals):
        return False
    sources = dict(zip(lines, att.arcs.sources, strict=True))
    inner = [final for final in att.finals if lines[0] < final.line < lines[-1]]
    in_order = att.finals[0] in inner and any(sources.get(x.line - 1) == x.state for x in inner)
    fractions = any("." in (final.weight or "") for final in att.finals)
    return (in_order and att.tabbed) or fractions


def _sound(edges: _Edges, start: str, att: AttText) -> bool:
    """Return whether some state accepts, and every state is reachable and accepts or has an edge out."""
    named = {source for source, _, _ in edges} | {final.state for final in att.finals}
    return bool(att.finals) and reached({(source, target) for source, _, target in edges}, [start]) == named


def _deterministic(edges: _Edges) -> bool:
    return len({(source, label) for source, label, _ in edges}) == len(edges)


def _refuse(place: str, cause: str, diagram: Diagram) -> NoReturn:
    diagram.refuse(
        place,
        f"this looks like a table of numbers, and {cause}; if it is AT&T text (lines `source target label`, "
        "and a line for each accepting state), give --format att, or --format openfst if a label 0 is the "
        "empty word",
    )
