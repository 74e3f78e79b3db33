"""A report in a few lines for people to read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

_CLASS_NAMES = {
    "definite": "definite",
    "r_trivial": "R-trivial",
    "locally_r_trivial": "locally R-trivial",
    "star_free": "star-free",
}


def describe(report: dict[str, Any], *, explain: bool = True) -> list[str]:
    """Return the lines for a report of `classify` or `compile`. `explain` adds the reason for each class."""
    rows = [*_language(report, explain), *(_model(report) if "model" in report else ())]
    return [f"{heading:<11}{text}" for heading, text in rows]


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _language(report: dict[str, Any], explain: bool) -> Iterator[tuple[str, str]]:
    yield "alphabet", report["alphabet"] or "(empty)"
    empty = "accepts" if report["accepts_empty"] else "rejects"
    yield "DFA", f"{_count(report['states'], 'state')}; {empty} the empty word"
    if semigroup := report["semigroup"]:
        counts = (_count(semigroup["size"], "element"), _count(semigroup["idempotents"], "idempotent"))
        yield "semigroup", ", ".join([*counts, _count(semigroup["d_classes"], "D-class", "D-classes")])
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


def _model(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    cascade, model, check, proof = (report[key] for key in ("cascade", "model", "check", "proof"))
    primes = ", ".join(f"{cascade[prime]:,} × {prime}" for prime in ("U1", "U2", "U3") if cascade[prime])
    yield (
        "cascade",
        f"{_count(cascade['levels'], 'level')} ({cascade['construction']}): {primes or 'no memory'}",
    )
    kind = f"{model['profile']}, {model['dtype']}" + (", LayerNorm" if model["layer_norm"] else "")
    layers = _count(model["layers"], "layer") + (" (the least possible)" if model["least_depth"] else "")
    heads, parameters = _count(model["heads"], "head"), _count(model["parameters"], "parameter")
    yield "model", f"{kind}: {layers}, {heads}, d_model {model['d_model']}, {parameters}"
    if model["needs_left_to_right"]:
        yield (
            "",
            "needs attention summed left to right and rounded at each step; stock kernels do not do that",
        )
    reach = "" if check.get("saturated", True) else ", which is short of saturating its counters"
    words = f"{_count(check['words'], 'word')} of up to {_count(check['longest'], 'letter')}{reach}"
    yield "check", f"{_count(check['mismatches'], 'mismatch', 'mismatches')} with the DFA on {words}"
    proved = proof["status"] == "proved"
    yield (
        "proof",
        "proved for every length" if proved else f"NOT PROVED ({proof['status']}): {proof.get('reason')}",
    )
    if report["reused"]:
        yield "reused", "from the store of earlier results"
