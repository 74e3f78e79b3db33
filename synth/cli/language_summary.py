"""The lines of a report that describe the language."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from synth.text.wording import counted

_CLASS_NAMES = {
    "definite": "definite",
    "r_trivial": "R-trivial",
    "locally_r_trivial": "locally R-trivial",
    "star_free": "star-free",
}


def language_rows(report: dict[str, Any], explain: bool) -> Iterator[tuple[str, str]]:
    """Yield each line as its heading and its text. `explain` adds the reason for each class."""
    yield "alphabet", report["alphabet"] or "(empty)"
    empty = "accepts" if report["accepts_empty"] else "rejects"
    if report["accepts_empty"] is None:
        yield "machine", f"{counted(report['states'], 'state')}, as a minimal Mealy machine"
    else:
        yield "DFA", f"{counted(report['states'], 'state')}; {empty} the empty word"
    if semigroup := report["semigroup"]:
        counts = (counted(semigroup["size"], "element"), counted(semigroup["idempotents"], "idempotent"))
        yield "semigroup", ", ".join([*counts, counted(semigroup["d_classes"], "D-class", "D-classes")])
    else:
        yield "semigroup", "too large to list; raise --max-semigroup-bytes to count it"
    verdicts = (name if report["classes"][key] else f"not {name}" for key, name in _CLASS_NAMES.items())
    yield "classes", ", ".join(verdicts)
    if explain:
        yield from (("", report["explanations"][key]) for key in _CLASS_NAMES)
    if "model" not in report:
        yield (
            "attention",
            f"{weakest} is the weakest that can" if (weakest := report["weakest_profile"]) else "none can",
        )
    if report.get("catalog"):
        yield "catalog", "equals " + ", ".join(report["catalog"])
