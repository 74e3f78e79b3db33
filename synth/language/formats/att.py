"""AT&T text, as OpenFst, Pynini, foma, HFST and pyfoma print it."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache

from synth.language.formats.att_doubts import dialect_of, question_numbers, start_of
from synth.language.formats.att_lines import AttText, parse_att, passable, question_label_zero
from synth.language.formats.diagram import Diagram, Label
from synth.language.formats.kinds import FileFormat
from synth.language.formats.labels import items, names_empty_word, single, symbol_or_empty
from synth.text.wording import quoted

_IDENTITY = "@_IDENTITY_SYMBOL_@"
_LITERAL = (
    FileFormat.FOMA,
    FileFormat.HFST,
    FileFormat.PYFOMA,
)  # these have one name for the empty word: @0@
_SPECIAL = re.compile(r"@_[A-Z_]+_@|@[PNRDCU]\..+@|<(?:sigma|rho|phi)>")
_ESCAPES = {"@_SPACE_@": " ", "@_TAB_@": "\t", "@_COLON_@": ":"}
_ESCAPED = re.compile("|".join(_ESCAPES))
_SPELLED: dict[str, Label] = {
    **dict.fromkeys(("<eps>", "<epsilon>", "@0@", "@_EPSILON_SYMBOL_@")),
    **dict.fromkeys(("<space>", "<SPACE>"), single(" ")),
}


def read_att(text: str, diagram: Diagram) -> None:
    """Read lines `source target label [label] [weight]` and `state [weight]`."""
    att = parse_att(text, diagram)
    if diagram.labelled:
        diagram.refuse_unlabelled()
    if not diagram.format:
        question_numbers(att, diagram)
    dialect = dialect_of(att, diagram)
    arcs = att.arcs
    for line, name, output in () if att.doubled else zip(arcs.lines, arcs.labels, arcs.outputs, strict=True):
        if output is not None and output != name:
            _refuse_output(name, output, f"line {line}", diagram)
    first_line = dict(zip(reversed(arcs.labels), reversed(arcs.lines), strict=True))
    places = {name: f"line {first_line[name]}" for name in dict.fromkeys(arcs.labels)}
    wild = {name for name in places if _is_wildcard(name, dialect, diagram)}
    labels = {x: _label(x, att, dialect, place, diagram) for x, place in places.items() if x not in wild}
    for name, label in labels.items():
        if label:
            diagram.add_symbols(label, places[name])
    labels |= {name: diagram.other_symbols(name, places[name]) for name in sorted(wild)}
    unread = {name for name in wild if not labels[name]}
    number, edges = cache(diagram.add_state), defaultdict(list)
    for line, source, target, name, _, weight in zip(*arcs, strict=True):
        if name not in unread and (weight is None or passable(weight, f"line {line}", diagram)):
            edges[name].append((number(source), number(target)))
    for name, pairs in edges.items():
        diagram.add_edges(labels[name], pairs, places[name])
    for line, state, weight in att.finals:
        diagram.add_state(state)
        diagram.finals += [state] * (weight is None or passable(weight, f"line {line}", diagram))
    diagram.starts.append(start_of(att, dialect, diagram))
    # A dialect that only the weights suggest does not settle it: OpenFst's input may have those too.
    if diagram.format in (None, FileFormat.ATT):
        question_label_zero(places, "give --format openfst", diagram)


def _refuse_output(label: str, output: str, place: str, diagram: Diagram) -> None:
    if label in _SPELLED and output in _SPELLED and _SPELLED[label] == _SPELLED[output]:
        return
    advice = " (if that is a weight, write it with a decimal point)" * output.isdecimal()
    diagram.refuse_machine(
        place, f"a transducer that reads {quoted(label)} and writes {quoted(output)}{advice}"
    )


def _is_wildcard(name: str, dialect: FileFormat, diagram: Diagram) -> bool:
    """Return whether a label stands for any symbol that the file does not name."""
    if name != ".":
        return name == _IDENTITY and not diagram.user_declared(name)
    # An alphabet without the dot leaves it no other meaning.
    unlisted = diagram.alphabet is not None and not diagram.user_declared(name)
    return dialect is FileFormat.PYFOMA or (dialect is FileFormat.ATT and unlisted)


def _label(name: str, att: AttText, dialect: FileFormat, place: str, diagram: Diagram) -> Label:
    if diagram.user_declared(name):
        return single(name)
    if name in _SPELLED:
        return _SPELLED[name]
    if dialect is FileFormat.PYFOMA and name == "\\.":
        return single(".")
    if dialect is FileFormat.OPENFST and name == "0" and att.numeric:
        diagram.note("zero", "the label 0 was read as the empty word, as in OpenFst")
        return None
    symbol = _ESCAPED.sub(lambda escape: _ESCAPES[escape[0]], name)
    if _SPECIAL.fullmatch(symbol):
        diagram.refuse(
            place, f"the special symbol {quoted(name)} is not supported; list the symbols it means"
        )
    if not (diagram.format or att.doubled) and len(items(symbol)) > 1 and all(items(symbol)):
        diagram.refuse(
            place,
            f"the label {quoted(name)} is ambiguous, since AT&T text has no lists; give each symbol a line "
            "or, if it is one symbol, give --format att",
        )
    if dialect in _LITERAL or _is_letter(symbol, att, dialect, place, diagram):
        if names_empty_word(symbol):
            diagram.note(
                "letter",
                f"the label {quoted(name)} was read as a letter, as in foma and HFST; if it is the empty "
                "word, give --format openfst",
            )
        return single(symbol)
    return symbol_or_empty(diagram, symbol, place)


def _is_letter(symbol: str, att: AttText, dialect: FileFormat, place: str, diagram: Diagram) -> bool:
    """Return whether a sign such as ε is a letter in a file that shows no sign of its tool."""
    if dialect is not FileFormat.ATT or len(symbol) > 1 or not names_empty_word(symbol):
        return False
    spells_empty = any(_SPELLED.get(name, name) is None for name in att.labels)
    if symbol == "ɛ" or spells_empty or (att.tabbed and sum(map(names_empty_word, att.labels)) > 1):
        return True
    # foma and HFST write each label twice, between tabs, but so does fstprint. A copy may have lost the tabs.
    if att.doubled and (att.tabbed or not all(name.isascii() for name in att.labels - {symbol})):
        diagram.refuse(
            place,
            f"the label {symbol} is ambiguous: give --format foma if it is a letter, and --format openfst "
            "if it is the empty word",
        )
    return False
