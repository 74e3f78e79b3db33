"""The lines of a report that describe the language."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from synth.base.kinds import PROFILE_CLASS
from synth.text.wording import counted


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
    yield "classes", _verdicts(report["classes"])
    if explain:
        yield from (("", report["explanations"][key]) for key in report["classes"])
    if "period_classes" in report:
        yield (
            "period",
            f"given the position modulo {report['period']:,}: {_verdicts(report['period_classes'])}",
        )
    if "model" not in report:
        yield "attention", _attention(report)
    if "other_classes" in report:
        yield from _other_rows(report)
    if report.get("catalog"):
        yield "catalog", "equals " + ", ".join(report["catalog"])


def _verdicts(classes: dict[str, bool]) -> str:
    from synth.algebra.classes import CLASSES

    return ", ".join("not " * (not holds) + CLASSES[key].name for key, holds in classes.items())


def _attention(report: dict[str, Any]) -> str:
    if "period_classes" in report:
        able = [profile for profile, key in PROFILE_CLASS.items() if report["period_classes"][key]]
        return f"{able[0]} is the weakest that can with this period" if able else "none can with this period"
    if report["weakest_profile"]:
        return f"{report['weakest_profile']} is the weakest that can"
    if period := report.get("least_period"):
        return f"none can as it is; with --period {period} one can"
    if report.get("other_classes", {}).get("ac0") is False:
        return "none can, with any period; with --scratchpad one can"
    return "none can"


def _other_rows(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Yield the smallest classes that hold with their witnesses, and the prediction for trained models."""
    from synth.algebra.classes import CLASSES, smallest

    others, why = report["other_classes"], report["other_explanations"]
    least = smallest(report["classes"] | others)
    yield "smallest", ", ".join(CLASSES[key].name for key in least) or "none of the classes tested"
    if report["classes"]["star_free"]:
        explained = ["strictly_local" if key == "definite" else key for key in least]
    else:
        explained = ["ac0", "solvable"]
    yield from (("", why[key]) for key in explained if key in report["other_witnesses"] and key != "c_rasp")
    if undecided := [CLASSES[key].name for key, holds in others.items() if holds is None]:
        yield "undecided", f"past a limit: {', '.join(undecided)}; --json gives the reasons"
    if others["c_rasp"] is not None:
        verb = "generalise" if others["c_rasp"] else "fail"
        yield "training", f"a transformer without position embeddings is predicted to {verb} on longer words"
        yield "", why["c_rasp"]
