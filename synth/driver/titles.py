"""What a language is called in a heading or a list: the way its user named it."""

from __future__ import annotations

from synth.driver.spec import LanguageSpec
from synth.text.wording import counted

_LONGEST = 200


def title_of(spec: LanguageSpec) -> str:
    """Return the pattern, the catalog name or the file's name, with what was done to its language.

    >>> title_of(LanguageSpec(regex="a*b", reverse=True, complement=True, up_to=5))
    'complement of reverse of a*b, up to 5 symbols'
    """
    if spec.regex is not None:
        named = spec.regex or "the empty pattern"
    else:
        named = spec.name or (spec.file.name if spec.file else "an automaton")
    steps = (
        "scratchpad of " * spec.scratchpad + "complement of " * spec.complement + "reverse of " * spec.reverse
    )
    bound = "" if spec.up_to is None else f", up to {counted(spec.up_to, 'symbol')}"
    return steps + shortened(named, _LONGEST - len(steps + bound)) + bound


def shortened(title: str, longest: int = _LONGEST) -> str:
    """Return a title of at most `longest` characters, with an ellipsis for the rest."""
    return title if len(title) <= longest else title[: longest - 1] + "…"
