"""Hints for a pattern that was probably meant as something else."""

from __future__ import annotations

import re

from synth.base.errors import InputError, LimitError
from synth.language.formulas.form import FUTURE, PAST
from synth.language.formulas.syntax import parse_formula

_LONGEST = 500
_TEXTBOOK_SIGN = re.compile(r"[∅∪∩¬]|Σ\*|(?<![^\W\d_])[εϵλΣ](?![^\W\d_])")
_ONLY_TEXTBOOK = re.compile(r"[\w()+*|&~ ]*")
_INFIX = r"[\w)*] *{} *[\w(~]"
_ONE_OR_MORE = re.compile(r"\+ *(?:$|[)|&*])")
_FILE_NAME = re.compile(
    r"[\w ./\\:~-]*[\w-]\.(?:json|jff|jflap|dot|gv|att|fst|fsa|txt|xml|hoa)", re.IGNORECASE
)
_SLASHED = re.compile(r"/\^.*/[gimsuxy]*|/.*\$/[gimsuxy]*|/.+/[gimsuxy]{1,3}")
_CONNECTIVE = re.compile(r"[-=]>|&|[¬∧∨→↔⇒⇔◇◊□○]")
# Capitals alone are no sign of a formula: `Foo|Ga` and `X(a|b)` are likelier to be patterns.
_TEMPORAL_SIGN = re.compile(
    r"\b[FGXYOHW]+(?: |!|~|\[!\])|[\w)\"] +[USWRM] |^[FGOH]+\(|^(?:GF|FG)[a-z]|<>|\[\]"
)


def formula_hints(pattern: str) -> list[str]:
    """Return a hint if the pattern is a temporal formula, and looks like one.

    >>> formula_hints("G(a -> F b)")
    ['this was read as a pattern; if it is a temporal formula, use --syntax ltl']
    >>> formula_hints("Foo|Gamma")
    []
    """
    if not (_CONNECTIVE.search(pattern) or _TEMPORAL_SIGN.search(pattern)):
        return []
    try:
        formula = parse_formula(pattern)
    except (InputError, LimitError):
        return []
    if not formula.uses(FUTURE | PAST) and not re.search("[-=]>|&&|[→↔⇒⇔]", pattern):
        return []
    syntax = "past-ltl" if formula.uses(PAST) and not formula.uses(FUTURE) else "ltl"
    return [f"this was read as a pattern; if it is a temporal formula, use --syntax {syntax}"]


def python_hints(pattern: str) -> list[str]:
    """Return a hint for each other thing that the pattern looks like.

    >>> python_hints("(a+b)*")
    ['in a Python pattern + means one or more; if you mean union, write | or use --syntax textbook']
    >>> python_hints("a+b+")
    []
    """
    if len(pattern) > _LONGEST:
        return []
    if _FILE_NAME.fullmatch(pattern):
        return [f"{pattern} was read as a pattern; to read the file of that name, use --file"]
    if _SLASHED.fullmatch(pattern):
        return ["the slashes and what follows them were read as characters; Python has no /.../flags"]
    plain = _ONLY_TEXTBOOK.fullmatch(pattern)
    if _TEXTBOOK_SIGN.search(pattern) or (plain and re.search(_INFIX.format("&") + r"|~ *[\w(]", pattern)):
        return [
            "in a Python pattern ε, ∅, Σ, & and ~ are plain characters; as operators, use --syntax textbook"
        ]
    union = re.search(_INFIX.format(r"\+"), pattern) and "|" not in pattern
    if plain and union and not _ONE_OR_MORE.search(pattern):
        return [
            "in a Python pattern + means one or more; if you mean union, write | or use --syntax textbook"
        ]
    return []
