"""DOT labels whose meaning shows only in the drawing as a whole."""

from __future__ import annotations

import re

from synth.language.alphabet import Letter
from synth.language.formats.att_lines import WEIGHT, passable, question_label_zero
from synth.language.formats.diagram import Diagram
from synth.language.formats.dot_graph import DotGraph, Edge, edge_place, label_of, shown_text
from synth.language.formats.guards import look_like_guards, read_guards, surely_guards
from synth.language.formats.kinds import FileFormat
from synth.language.formats.labels import names_empty_word
from synth.language.formats.mona import add_tracks, columns_of
from synth.text.wording import quoted

_FSTDRAW_SETTINGS = {"center", "nodesep", "orientation", "ranksep"}
_CHANCE = re.compile(r".+: ?(?:(0?\.[0-9]+)|[01](?:\.0+)?)")
_STACK_OPERATION = re.compile(r"/\s*(?:push|pop)\b", re.IGNORECASE)
_HEAD_MOVES = {"L", "R", "S", "N"}
_FLEXFRINGE_STATE = re.compile(r"#\d+\s.*\b(?:fin|path):", re.DOTALL)
_BRICS_CHARACTER = r"\\u[0-9a-fA-F]{4}|[!-~]"
_BRICS_LABEL = re.compile(rf"({_BRICS_CHARACTER})(?:-({_BRICS_CHARACTER}))?")


def refuse_unread(graph: DotGraph, diagram: Diagram) -> None:
    """Refuse the drawings of tools that do not say in them what the language is."""
    if diagram.format:
        return
    advice = "--format dot reads it as a plain drawing"
    if any(_FLEXFRINGE_STATE.search(node.get("label", "")[:200]) for node in graph.nodes.values()):
        diagram.refuse("", f"this looks like FlexFringe's drawing, whose states hold counts; {advice}")
    labels = [attributes.get("label", "") for _, _, attributes in graph.edges]
    filled = all(node.get("style") == "filled" for node in graph.nodes.values())
    if labels and filled and all(label.endswith((" ", "\\n")) for label in labels):
        diagram.refuse(
            "",
            "this looks like foma's or HFST's drawing, whose labels do not tell symbols apart; have the "
            f"tool write AT&T text; {advice}",
        )


def refuse_other_machines(graph: DotGraph, accepts: bool, diagram: Diagram) -> None:
    """Refuse labels with probabilities or stack operations, which would pass for inputs and outputs.

    `accepts` says that the drawing has accepting states, as no Mealy machine does.
    """
    places = {shown_text(x["label"]).strip(): edge_place(s, t) for s, t, x in graph.edges if x.get("label")}
    places = {text: place for text, place in places.items() if not diagram.user_declared(text)}
    chances = [_CHANCE.fullmatch(text) for text in places]
    are_chances = all(chances)
    for (text, place), chance in zip(places.items(), chances, strict=True):
        if chance and chance[1] and are_chances:
            diagram.refuse_machine(
                place, f"an MDP or another machine with probabilities, by its label {quoted(text)}"
            )
        if accepts and _STACK_OPERATION.search(text):
            diagram.refuse_machine(place, f"a pushdown automaton, by its label {quoted(text)}")


def read_dialect(graph: DotGraph, edges: list[Edge], diagram: Diagram) -> bool:
    """Add the edges and return True, if their labels are MONA's, dk.brics.automaton's or Boolean guards."""
    named = diagram.format if diagram.format is not FileFormat.DOT else None
    raw = {label_of(attributes) or "" for _, _, attributes in edges}
    texts = {shown_text(label).strip() for label in raw}
    if not edges or (not named and all(map(diagram.user_declared, texts))):
        return False
    from_mona = graph.name == "MONA_DFA"
    from_brics = graph.name == "Automaton" and "initial" in graph.nodes
    tracks = all(map(columns_of, texts))
    if named is FileFormat.MONA or (not named and tracks and from_mona):
        _add_tracks(edges, diagram)
    elif named is FileFormat.BRICS or (not named and from_brics and all(map(_BRICS_LABEL.fullmatch, raw))):
        _add_ranges(edges, diagram)
    elif named is FileFormat.GUARDS or (from_mona and not named):
        _add_guards(edges, True, diagram)
    elif _show_guards(edges, texts, diagram):
        _add_guards(edges, False, diagram)
    elif tracks and any("X" in text and "\n" in text for text in texts):
        diagram.refuse("", "the labels look like MONA's tracks; if they are, give --format mona")
    else:
        return False
    return True


def _show_guards(edges: list[Edge], texts: set[str], diagram: Diagram) -> bool:
    """Return whether the labels are guards. Where they could as well be symbols, the user must say."""
    if not look_like_guards(texts):
        return False
    loops = (shown_text(label_of(x) or "").strip() for source, target, x in edges if source == target)
    sets_given = "{" in "".join(diagram.alphabet or ())
    if sets_given or surely_guards(texts, loops):
        return True
    if not diagram.format:
        diagram.refuse(
            "",
            f"labels such as {quoted(min(x for x in texts if look_like_guards([x])))} are ambiguous: give "
            "--format guards if they are Boolean guards, and --format dot if they are symbols",
        )
    return False


def _add_tracks(edges: list[Edge], diagram: Diagram) -> None:
    moves = []
    for source, target, attributes in edges:
        text, place = shown_text(label_of(attributes) or ""), edge_place(source, target)
        columns = columns_of(text) or diagram.refuse(place, f"expected MONA's tracks, found {quoted(text)}")
        moves += [(source, bits, target, place) for bits in columns]
    add_tracks(moves, diagram)


def _add_ranges(edges: list[Edge], diagram: Diagram) -> None:
    diagram.note("brics", "the labels were read as dk.brics.automaton's characters and ranges, up to U+FFFF")
    for source, target, attributes in edges:
        label, place = label_of(attributes) or "", edge_place(source, target)
        found = _BRICS_LABEL.fullmatch(label)
        ends = [int(end[2:], 16) if end[1:] else ord(end) for end in (found.groups() if found else ()) if end]
        if not ends or ends[0] > ends[-1]:
            diagram.refuse(place, f"expected a character or a range, found {quoted(label)}")
        symbols = Letter(((ends[0], ends[-1]),))
        if symbols := diagram.in_alphabet(symbols) if ends[1:] else symbols:
            diagram.add_edge(source, symbols, target, place)


def _add_guards(edges: list[Edge], certain: bool, diagram: Diagram) -> None:
    """Unless the dialect is certain, the guards that leave a state must exclude each other."""
    moves = [(s, shown_text(label_of(x) or "").strip(), t, edge_place(s, t)) for s, t, x in edges]
    guards = read_guards({text: place for _, text, _, place in reversed(moves)}, diagram)
    taken: dict[str, set[str]] = {}
    for source, text, target, place in moves:
        if not certain:
            diagram.budget.spend(len(guards[text]) // 4)
            if not taken.setdefault(source, set()).isdisjoint(guards[text]):
                diagram.refuse(
                    place,
                    f"the label {quoted(text)} is ambiguous: labels look like Boolean guards, but overlap; "
                    "give --format guards if they are, or list the symbols in --alphabet",
                )
            taken[source].update(guards[text])
        if guards[text]:
            diagram.add_edge(source, guards[text], target, place)
    if set(diagram.starts) & set(diagram.finals):
        diagram.note(
            "empty", "the automaton accepts the empty word, which a formula under --syntax never does"
        )


def question_labels(edges: list[Edge], diagram: Diagram) -> None:
    """Refuse labels that seem to be the moves of a Turing machine, or MONA's bits, and no symbols."""
    places = {x["label"]: edge_place(s, t) for s, t, x in reversed(edges) if x.get("label")}
    lines = {
        line.strip(): place
        for label, place in reversed(places.items())
        for line in shown_text(label).split("\n")
        if line.strip() and not diagram.user_declared(line.strip())
    }
    _refuse_moves(lines, diagram)
    if "X" in lines and lines.keys() <= {"0", "1", "X"} and not diagram.format:
        diagram.refuse(
            lines["X"], "give --format mona if the label X is any bit, and --format dot if it is a symbol"
        )


def drop_weights(graph: DotGraph, diagram: Diagram) -> None:
    """Take the weights off fstdraw's `label/weight`, which in other drawings is `input/output`."""
    if not graph.attributes.keys() >= _FSTDRAW_SETTINGS:
        return
    edges, places = [], dict[str, str]()
    for source, target, attributes in graph.edges:
        label = attributes.get("label", "")
        symbol, _, weight = label.rpartition("/")
        if symbol and WEIGHT.fullmatch(weight) and not diagram.user_declared(label):
            if not passable(weight, edge_place(source, target), diagram):
                continue
            label, attributes = symbol, {**attributes, "label": symbol}
        places.setdefault(label.partition(":")[0], edge_place(source, target))
        edges.append((source, target, attributes))
    graph.edges = edges
    question_label_zero(places, "write <eps> for it", diagram)


def _refuse_moves(lines: dict[str, str], diagram: Diagram) -> None:
    """Refuse a drawing whose labels are all triples such as `read,write,move`. One alone may be a choice."""
    triples = {line: [part.strip() for part in line.split(",")] for line in lines}
    if any(len(parts) != 3 for parts in triples.values()):
        return
    heads = len(triples) > 1 and all(parts[2] in _HEAD_MOVES for parts in triples.values())
    for line, (read, middle, last) in triples.items():
        if heads or names_empty_word(middle) or middle in (read, last):
            machine = f"a pushdown automaton or Turing machine, by its label {quoted(line)}"
            diagram.refuse_machine(lines[line], machine)
