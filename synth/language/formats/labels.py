"""What the text on an edge means. Where two readings are likely, the label is refused."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import pairwise

from synth.language.alphabet import Letter
from synth.language.formats.diagram import Diagram, Label
from synth.text.wording import quoted

_EMPTY_WORD_NAMES = frozenset(
    {*"εϵɛλΛ𝜀𝜆", "eps", "epsilon", "lambda", "<eps>", "<epsilon>", "@epsilon"}
    | {"\\epsilon", "\\varepsilon", "\\lambda"}
)
_WILDCARDS = ("Σ", "∑", "∅")
_STACK_MOVE = re.compile(r"\S\s?(?:->|→)|^[^,;/]++,[^,;/]++[;/][^,;/]++$")
_INPUT_OUTPUT = re.compile(r"([^/:]+)([/:])(.+)")
_OPERATOR = re.compile(r"[+*|&;\[\]{}^¬∪∩∧∨∖$\\]|\.\.|…|^.-.$|^~|^!(?!\w+$)|^\(.*,")
_BRACKETED = re.compile(r"\((?!,)[^()]*(?<!,)\)|\[(?!,)[^\[\]]*(?<!,)\]|\{(?!,)[^{}]*(?<!,)\}|<\w[^<>]*\w>")
_NESTING = 8  # of the brackets in a label
_RANGE = re.compile(r"(?:(\[)|)(\w) ?(?:-|\.\.\.?|…|–) ?(\w)(?(1)\])")


@lru_cache(maxsize=4096)
def single(symbol: str) -> Letter:
    """Return the set of one symbol."""
    return Letter.of([symbol])


def names_empty_word(text: str) -> bool:
    """Return whether this is a usual name for the empty word."""
    return (text.lower() if len(text) > 1 else text) in _EMPTY_WORD_NAMES


def is_plain_symbol(symbol: str) -> bool:
    """Return whether a label with just this text is sure to be read as this symbol."""
    plain = re.fullmatch(r"\w+|\S", symbol) and symbol.isprintable()
    return bool(plain) and not names_empty_word(symbol) and symbol not in _WILDCARDS


def read_label(diagram: Diagram, text: str, place: str) -> list[Label]:
    """Read a label of a format in which symbols may have several characters."""
    diagram.budget.spend(50 + 10 * len(text))
    if len(text) == 1 and text.isspace():
        diagram.note("space", f"the label {quoted(text)} on {place} was read as a symbol, not as ε")
        return [single(text)]
    text = text.strip()
    if diagram.user_declared(text):
        return [single(text)]
    if diagram.labelled and re.fullmatch(r"[^,]*\w\(.*\)", text):
        return [single(text)]  # learned protocol models have inputs such as SYN(V,V,0)
    if _STACK_MOVE.search(text):
        diagram.refuse_machine(place, f"a pushdown automaton or Turing machine, by its label {quoted(text)}")
    lines = [line.strip() for line in text.split("\n")]
    listed = ",".join(line.removesuffix(",") for line in lines) if lines[1:] else text
    return [_one_label(diagram, part, place) for part in choices(diagram, listed, place)]


def _one_label(diagram: Diagram, text: str, place: str) -> Label:
    if not text:
        diagram.refuse(place, "the label is blank; give it a symbol, or ε for the empty word")
    if not (diagram.labelled or diagram.user_declared(text)):
        diagram.free_labels.setdefault(text, place)
    if len(text) == 1 or names_empty_word(text) or diagram.user_declared(text):
        return symbol_or_empty(diagram, text, place)
    if characters := character_range(diagram, text):
        return characters
    if diagram.labelled:
        return single(text)  # a machine must be complete, so a misread choice is refused later
    advice = "if it is one symbol, list it in --alphabet"
    if (pair := _INPUT_OUTPUT.fullmatch(text)) and not re.fullmatch(".-.", text):
        if pair[2] == ":" and pair[1].strip() == pair[3].strip():
            return symbol_or_empty(diagram, pair[1].strip(), place)
        if pair[2] == ":":
            advice += "; a Mealy machine has the labels input/output"
            diagram.refuse_machine(place, f"a transducer, by its label {quoted(text)} ({advice})")
        diagram.require_labelled(
            place, f"a transducer (a Mealy machine), by its label {quoted(text)} ({advice})"
        )
    if _OPERATOR.search(text) or text.count("(") != text.count(")"):
        diagram.refuse(
            place,
            f"the label {quoted(text)} is ambiguous: it could be a symbol, a choice or a pattern; "
            f"give each symbol an edge, name a dialect with --format or, {advice}",
        )
    diagram.note("name", f"the label {quoted(text)} was read as one symbol; type words with spaces")
    return symbol_or_empty(diagram, text, place)


def symbol_or_empty(diagram: Diagram, text: str, place: str) -> Label:
    """Read one symbol. A name for the empty word means that, unless the user's alphabet has it."""
    if diagram.user_declared(text):
        return single(text)
    if text in _WILDCARDS:
        diagram.refuse(
            place,
            f"the label {text} is ambiguous; list the symbols it means or, if it is one, give --alphabet",
        )
    if names_empty_word(text):
        diagram.note("empty word", f"the label {quoted(text)} was read as the empty word")
        return None
    return single(text)


def character_range(diagram: Diagram, text: str) -> Letter | None:
    """Read `a-z` or `[0-9]`. None means that the text is no such range."""
    found = _RANGE.fullmatch(text)
    if not found or not any(a <= found[2] < found[3] <= z for a, z in ("az", "AZ", "09")):
        return None
    return range_label(diagram, text, found[2], found[3])


def range_label(diagram: Diagram, text: str, first: str, last: str) -> Letter:
    """Return the characters from `first` to `last`, with a note."""
    diagram.note("range", f"the label {quoted(text)} was read as any character from {first} to {last}")
    return Letter(((ord(first), ord(last)),))


def items(text: str, separators: str = ",") -> list[str]:
    """Split a text at the separators that stand outside brackets.

    >>> items("f[g[x],y], b, (,)")
    ['f[g[x],y]', 'b', '(', ')']
    """
    outside = text
    for _ in range(_NESTING if re.search(r"[])}>]", text) else 0):
        outside = _BRACKETED.sub(lambda found: "_" * len(found[0]), outside)
    cuts = [found.start() for found in re.finditer(f"[{separators}]", outside)]
    return [text[start + 1 : end].strip() for start, end in pairwise([-1, *cuts, len(text)])]


def choices(diagram: Diagram, text: str, place: str) -> list[str]:
    """Split a label such as `a,b` into the labels that it offers."""
    parts = items(text)
    if len(parts) == 1 or len(text) == 1:
        return [text]
    if not all(parts):
        diagram.refuse(
            place, f"the label {quoted(text)} is ambiguous: it has an empty choice; give each symbol an edge"
        )
    listed = ", ".join(map(quoted, parts[:6])) + ", …" * (len(parts) > 6)
    diagram.note("choice", f"the label {quoted(text)}, like any such list, was read as a choice of {listed}")
    return parts
