"""The labels of JFLAP files.

JFLAP reads a label as a string of characters. People also type choices there, and its conversions leave
regular expressions. A label is read in one of these ways only if the rest of the file does not speak
against it, and always with a note.
"""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from synth.base.errors import InputError
from synth.language.alphabet import Letter
from synth.language.formats.diagram import Diagram, Label
from synth.language.formats.labels import (
    character_range,
    choices,
    names_empty_word,
    range_label,
    read_label,
    single,
    symbol_or_empty,
)
from synth.language.patterns.construction import expression_dfa
from synth.language.patterns.expression import atoms, room_to_recurse
from synth.language.patterns.textbook_syntax import parse_textbook
from synth.text.wording import quoted

_OPERATORS = "+*|()"
_SIGNS = f",{_OPERATORS}-[]"
_EXPRESSION = re.compile(r"[^~&¬∩Σ∑\\^]*")


class JflapEdge(NamedTuple):
    """An edge as the file has it."""

    source: str
    label: str
    target: str
    place: str


def add_transitions(transitions: list[JflapEdge], declared: set[str] | None, diagram: Diagram) -> None:
    """Add the edges. `declared` is the alphabet of a JFLAP 8 file."""
    trimmed = [edge._replace(label=_trimmed(edge, declared is None, diagram)) for edge in transitions]
    alone = {edge.label for edge in trimmed if len(edge.label) == 1}
    words: dict[str, list[list[Label]] | None] = {}
    for edge in trimmed:
        if edge.label != edge.label.strip() and not (" " in alone or diagram.user_declared(" ")):
            diagram.refuse(
                edge.place,
                f"JFLAP reads the spaces in the label {quoted(edge.label)} too; remove them or, if the space "
                "is a symbol, list it in --alphabet",
            )
        if edge.label not in words:
            words[edge.label] = _words(edge, alone, declared, diagram)
        found = words[edge.label]
        if found is None:
            add_expression(edge, diagram)
        for index, word in enumerate(found or ()):
            path = [edge.source, *((edge.place, index, step) for step in range(1, len(word))), edge.target]
            for (source, target), label in zip(pairwise(path), word, strict=True):
                diagram.add_edge(source, label, target, edge.place)
    if declared is not None:
        _add_alphabet(trimmed, declared, diagram)


def _add_alphabet(edges: list[JflapEdge], declared: set[str], diagram: Diagram) -> None:
    """Add a JFLAP 8 file's alphabet, without the signs of ranges and expressions that it lists too."""
    for edge in edges:
        if len(edge.label) == 1 and edge.label not in declared and not names_empty_word(edge.label):
            diagram.refuse(edge.place, f"the symbol {quoted(edge.label)} is outside the file's alphabet")
    typed = "".join({edge.label for edge in edges if len(edge.label) > 1} - declared)
    for symbol in sorted(declared - {sign for sign in typed if not sign.isalnum() or names_empty_word(sign)}):
        diagram.add_symbols(single(symbol), "input_alph")


def machine_inputs(edge: JflapEdge, diagram: Diagram) -> list[Label]:
    """Return the symbols that an edge of a Moore or Mealy machine offers. Each gives one output."""
    text = _trimmed(edge, True, diagram)
    if text != " " and text != text.strip():
        diagram.refuse(edge.place, f"JFLAP reads the spaces in the label {quoted(text)} too; remove them")
    labels: list[Label] = read_label(diagram, text, edge.place) if text else [None]
    if any(label and label.names for label in labels) and not diagram.user_declared(text):
        diagram.note(
            "string",
            f"the label {quoted(text)} was read as one symbol, since it has one output",
        )
    return labels


def _trimmed(edge: JflapEdge, keeps_spaces: bool, diagram: Diagram) -> str:
    """Cut the white space that lays out the XML or a list. JFLAP 7 reads any other as symbols."""
    bare = edge.label.strip(" ")
    plain = not bare or (bare.isalnum() and not names_empty_word(bare))
    if edge.label == " " or (keeps_spaces and plain and bare != edge.label):
        diagram.note(
            "space",
            f"the label {quoted(edge.label)} of {edge.place} reads a space, as in JFLAP; "
            "the empty word is an empty label",
        )
        return edge.label
    return edge.label.strip()


def _words(
    edge: JflapEdge, alone: set[str], declared: set[str] | None, diagram: Diagram
) -> list[list[Label]] | None:
    """Return the words that a label offers, or None for a regular expression."""
    text = edge.label
    diagram.budget.spend(10 * len(text))
    if declared and text in declared:
        return [[single(text)]]
    if text != text.strip():
        return [[single(character) for character in text]]
    signs = set(_SIGNS) - alone
    if declared and " " in text and declared.issuperset(text.split()) and signs.isdisjoint(text.split()):
        diagram.note("string", f"the label {quoted(text)} was read as its symbols one after another")
        return [[single(symbol) for symbol in text.split()] or [single(text)]]
    if len(text) <= 1 or names_empty_word(text) or diagram.user_declared(text):
        return [[symbol_or_empty(diagram, text, edge.place) if text else None]]
    if doubtful := [sign for sign in _SIGNS if sign in text and sign in alone]:
        diagram.refuse(
            edge.place,
            f"the label {quoted(text)} is ambiguous: {doubtful[0]!r} may be an operator, and another edge "
            "has it as a symbol; give each symbol an edge",
        )
    if (found := re.fullmatch(r"\[(.)-(.)\]", text)) and found[1] <= found[2]:
        return [[range_label(diagram, text, found[1], found[2])]]
    if "," not in text and any(sign in text for sign in _OPERATORS):
        return None
    return [_word(part, edge, declared or set(), diagram) for part in choices(diagram, text, edge.place)]


def _word(text: str, edge: JflapEdge, declared: set[str], diagram: Diagram) -> list[Label]:
    if len(text) == 1 or names_empty_word(text) or diagram.user_declared(text) or text in declared:
        return [symbol_or_empty(diagram, text, edge.place)]
    if characters := character_range(diagram, text):
        return [characters]
    if not text.isalnum() or any(map(names_empty_word, text)):
        diagram.refuse(
            edge.place,
            f"the label {quoted(edge.label)} is ambiguous: it could be a string, a choice or a pattern; "
            "give each symbol an edge",
        )
    diagram.note(
        "string",
        f"the label {quoted(text)} was read as its characters one after another, as JFLAP does; "
        "to make it one symbol, list it in --alphabet",
    )
    return [single(character) for character in text]


def add_expression(edge: JflapEdge, diagram: Diagram) -> None:
    """Join two states by the words of a regular expression in JFLAP's notation, where ! is the empty word."""
    budget, pattern = diagram.budget, edge.label.replace("!", "ε").replace("ø", "∅")
    budget.limits.require("pattern_length", len(pattern), f"{budget.where}, {edge.place},")
    budget.spend(2000 + 40 * len(pattern))
    if not _EXPRESSION.fullmatch(pattern):
        diagram.refuse(edge.place, f"the label {quoted(edge.label)} has operators that JFLAP does not know")
    with room_to_recurse(min(pattern.count("("), budget.limits.nesting)):
        try:
            expression = parse_textbook(pattern, budget)
        except InputError as error:
            diagram.refuse(
                edge.place, f"the label {quoted(edge.label)} looks like an expression, but {error}"
            )
        symbols = Letter.union([atom.symbols for atom in atoms(expression, looks=True) if atom.symbols])
        dfa = expression_dfa(expression, symbols, budget)
    diagram.note(
        "expression", f"the label {quoted(edge.label)} was read as a regular expression, + being union"
    )
    diagram.add_edge(edge.source, None, (edge.place, 0), edge.place)
    for state, row in enumerate(dfa.rows):
        for letter, target in zip(dfa.alphabet.letters, row, strict=True):
            diagram.add_edge((edge.place, state), letter, (edge.place, target), edge.place)
        if dfa.accepting[state]:
            diagram.add_edge((edge.place, state), None, edge.target, edge.place)
