"""Signs that an automaton, in whatever format, is not the one that its author meant."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable
from typing import TypeVar

from synth.base.graphs import reachable
from synth.language.exploration import Numbering
from synth.language.formats.diagram import Diagram
from synth.language.formats.labels import names_empty_word, single
from synth.text.wording import quoted

State = TypeVar("State", bound=Hashable)
_WILDCARD_WORDS = {"other", "others", "otherwise", "else", "any", "default"}


def reached(edges: Iterable[tuple[State, State]], starts: Iterable[State]) -> set[State]:
    """Return the states that paths from the start states lead to, where states have names of any kind."""
    number: Numbering[State] = Numbering()
    sources, pairs = [number[start] for start in starts], [(number[s], number[t]) for s, t in edges]
    successors: list[list[int]] = [[] for _ in number.states]
    for source, target in pairs:
        successors[source].append(target)
    return {number.states[state] for state in reachable(successors, sources)}


def question_symbols(diagram: Diagram) -> None:
    """Refuse a label whose reading, as a symbol or as the empty word, the other labels put in doubt."""
    labels = diagram.free_labels
    for text, place in labels.items():
        if doubt := _doubt(text, diagram):
            diagram.refuse(
                place,
                f"the label {quoted(text)} is ambiguous{doubt}; give each symbol that it means an edge or, "
                "if it is one symbol, list it in --alphabet",
            )
    for text, place in diagram.declared_empty.items():
        # A state of a complete DFA, such as this project writes, has just one edge for each symbol.
        counts = Counter(source for source, _ in diagram.edges.get(single(text), ()))
        if len(counts) < len(diagram.states) or max(counts.values(), default=0) > 1:
            diagram.refuse(
                place,
                f"{quoted(text)} in the alphabet may be a symbol or the empty word; give --alphabet with it "
                "for the first, or without it for the second",
            )


def _doubt(text: str, diagram: Diagram) -> str | None:
    """Return what else a label may mean, beside the other labels of its file."""
    labels = diagram.free_labels
    if text.startswith("!") and text[1:] in labels:
        return f" beside {quoted(text[1:])}: it may be a negation"
    if names_empty_word(text):
        is_letter = len(text) == 1 and any(
            re.fullmatch("[α-ω]", x) and not names_empty_word(x) for x in labels
        )
        return ": among Greek letters it may be one, or the empty word" if is_letter else None
    parts = text.split() if " " in text else text if text.isalpha() else ""
    if parts[1:] and all(part in labels or (" " in text and len(part) == 1) for part in parts):
        return ": it may be several symbols"
    is_wild_word = text.lower() in _WILDCARD_WORDS and not (text == "else" and "if" in labels)
    if is_wild_word or (text in "*.?_" and _is_only_sign(text, labels)):
        # Where each state with such an edge has one for every other label too, both readings agree.
        sources = [{source for source, _ in edges} for label, edges in diagram.edges.items() if label]
        own = {source for source, _ in diagram.edges.get(single(text), ())}
        return None if all(own <= others for others in sources) else ": it may stand for any other symbol"
    return None


def _is_only_sign(text: str, labels: Iterable[str]) -> bool:
    """Return whether no other label explains a sign, as + does for *, digits for `.`, and letters for `_`."""
    others = [label for label in labels if label != text]
    is_in_tokens = text != "*" and any(re.search("(?i)[2-9]|digit|letter|a-z", label) for label in others)
    return not is_in_tokens and all(label[0].isalnum() for label in others)


def question_start(starts: list[Hashable], diagram: Diagram) -> None:
    """Note a start state that no edge leaves, or from which most states cannot be reached."""
    edges = {edge for group in diagram.edges.values() for edge in group}
    numbers = [diagram.states[start] for start in starts]
    linked = {state for edge in edges for state in edge}
    lost = len(linked - reached(edges, numbers))
    advice = f"{diagram.state_place(starts[0])}; if that is not the start, name the right one with --start"
    if edges and {source for source, _ in edges}.isdisjoint(numbers):
        diagram.note("unreachable", f"no edge leaves the start, {advice}")
    elif 2 * lost > len(linked):
        diagram.note("unreachable", f"{lost:,} of the {len(linked):,} states cannot be reached from {advice}")
