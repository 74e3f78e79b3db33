"""Text that Python would take for a pattern, though it is plainly written in another notation.

Each test is narrow, since an ordinary pattern must pass them all.
"""

from __future__ import annotations

import re

from synth.base.errors import InputError, LimitError
from synth.language.formulas.form import FUTURE, PAST
from synth.language.formulas.syntax import parse_formula

_CLASS_OR_ESCAPE = re.compile(r"\\.|\[\^?+\]?+(?:[^\]\\]|\\.)*+\]", re.DOTALL)

_CONNECTIVE = re.compile(r"[-=]>|&|[¬∧∨→↔⇒⇔◇◊□○]")
_IMPLICATION = re.compile(r"[-=]>|&&|[→↔⇒⇔]")
# Capitals alone are no sign of a formula: `Foo|Ga` and `X(a|b)` are likelier to be patterns.
_TEMPORAL = re.compile(
    r"\b[FGXYOHW]+(?: |!|~|\[!\])|[\w)\"] +[USWRM] |^[FGOH]+\(|\b(?:GF|FG)[a-z]|\b[FG]p[0-9]|<>|\[\]"
    r"|\b[FG][a-z] \| "
)
_FAULTY_FORMULA = re.compile(r"[(!~]*[FGOH]+ ?[(!].*(?: (?:<?->|&&?|[US]) |->[FGXOHY]).*")

_TEXTBOOK_SIGN = re.compile(
    r"[∅∪∩¬∗⋆⁺]|Σ\*|@epsilon|@empty_set|(?<![\w)\]])\{[^\W\d]+(?:, ?\w+)+\}\*|^\{0, ?1\}"
)
_TEXTBOOK_LETTERS = "εϵλΣ"
_TEXTBOOK_ONLY = re.compile(r"(?:[\w()+*|&~· ]|\^\{?[\w*+]++\}?)*")
_TEXTBOOK_OPERATOR = re.compile(
    r"[)*] *& *[\w(~]|\w *& *[(~]|\w & \w|(?:^|[(&+])~(?:\(|\w\*)|[\w)]\^\{?[0-9*+knmω]"
    r"|[)*]·|·\(|\* U | U \w+\)?\*"
)
_UNION = re.compile(r"(?:\((?:[^()]|\([^()]*\))*\w ?|\*)\+ ?[\w(~]|[\w)*] \+ [\w(~]")
_ONE_OR_MORE = re.compile(r"(?<!\^)\+ *(?:$|[)&*])|\|")

_SLASHED = re.compile(r"/(?![*+?]|\\\*)(.+)/([gimsuxy]*)", re.DOTALL)
_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r" \t-\r",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
}
_POSIX_CLASS = re.compile(rf"(?<!\\)\[:({'|'.join(_POSIX)}):\]")


def formula_syntax(text: str) -> str | None:
    """Return `ltl` or `past-ltl` if the text is plainly a temporal formula.

    >>> formula_syntax("G(a -> F b)"), formula_syntax("a S b"), formula_syntax("Foo|Gamma")
    ('ltl', 'past-ltl', None)
    """
    if not (_CONNECTIVE.search(text) or _TEMPORAL.search(text)):
        return None
    try:
        formula = parse_formula(text)
    except (InputError, LimitError):
        return "ltl" if _FAULTY_FORMULA.fullmatch(text) else None
    if not formula.uses(FUTURE | PAST) and not _IMPLICATION.search(text):
        return None
    return "past-ltl" if formula.uses(PAST) and not formula.uses(FUTURE) else "ltl"


def is_textbook(text: str) -> bool:
    """Return whether the text has a sign such as ε, or uses +, &, ~ or ^ as only textbooks do.

    >>> [is_textbook(text) for text in ("(a+b)*", "a(b|ε)", "(a+b+)*", "a+b", "[εα]")]
    [True, True, False, False, False]
    """
    signs = _CLASS_OR_ESCAPE.sub("[]", text)
    foreign = {c for c in text if c.isalpha() and not c.isascii()}  # among other Greek letters, ε is a letter
    if _TEXTBOOK_SIGN.search(signs) or (foreign & set(signs) and foreign <= set(_TEXTBOOK_LETTERS)):
        return True
    if not _TEXTBOOK_ONLY.fullmatch(text):
        return False
    return bool(_TEXTBOOK_OPERATOR.search(text) or (_UNION.search(text) and not _ONE_OR_MORE.search(text)))


def without_slashes(text: str) -> str | None:
    """Return the Python pattern for one that is written as in JavaScript or Perl; None for any other text.

    >>> without_slashes("/ab*/i"), without_slashes("/usr/[a-z]+/")
    ('(?i)ab*', None)
    """
    found = _SLASHED.fullmatch(text)
    if not found or ("/" in _CLASS_OR_ESCAPE.sub("", found[1]) and not re.search(r"^\^|\$$", found[1])):
        return None
    flags = "".join(sorted(set(found[2]) & set("imsx")))
    return f"(?{flags})" * bool(flags) + found[1]


def without_intersections(text: str) -> str | None:
    """Return the Python pattern for one that intersects classes as Java does; None if it does not.

    >>> without_intersections("[a-z&&[^aeiou]]+")
    '(?:(?=[a-z])[^aeiou])+'
    """
    pattern = re.sub(r"\[([^\[\]]+)&&(\[[^\[\]]+\])\]", r"(?:(?=[\1])\2)", text)
    return None if pattern == text else pattern


def without_posix_classes(text: str) -> str | None:
    """Return the Python pattern for one that has POSIX classes; None if it has none.

    >>> without_posix_classes("[[:digit:]_]+[:lower:]")
    '[0-9_]+[a-z]'
    """
    pattern = text
    while found := _POSIX_CLASS.search(pattern):
        before, members = pattern[: found.start()], _POSIX[found[1]]
        in_class = "[" in _CLASS_OR_ESCAPE.sub("", before)
        pattern = before + (members if in_class else f"[{members}]") + pattern[found.end() :]
    return None if pattern == text else pattern
