"""A report in a few lines for people to read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from synth.base.kinds import Predict, Prime
from synth.cli.language_summary import language_rows
from synth.text.wording import counted

_OUTPUTS = {
    Predict.NEXT: "the tokens that can come next",
    Predict.STATE: "the state of the DFA",
    Predict.LABELS: "the machine's label",
}


def describe(report: dict[str, Any], *, explain: bool = True) -> list[str]:
    """Return the lines for a report of `classify` or `compile`. `explain` adds the reason for each class."""
    rows = [*language_rows(report, explain), *(_model(report) if "model" in report else ())]
    return [f"{heading:<11}{text}" for heading, text in rows]


def _model(report: dict[str, Any]) -> Iterator[tuple[str, str]]:
    cascade, model, check, proof = (report[key] for key in ("cascade", "model", "check", "proof"))
    parts = [f"{cascade[prime]:,} × {prime}" for prime in Prime if cascade[prime]]
    parts += [counted(cascade["counters"], "counter")] if cascade.get("counters") else []
    levels = f"{counted(cascade['levels'], 'level')} ({cascade['construction']})"
    yield "cascade", f"{levels}: {', '.join(parts) or 'no memory'}"
    kind = f"{model['profile']}, {model['dtype']}" + (", LayerNorm" if model["layer_norm"] else "")
    kind += f", period {model['period']}" if model.get("period", 1) > 1 else ""
    layers = counted(model["layers"], "layer")
    heads, parameters = counted(model["heads"], "head"), counted(model["parameters"], "parameter")
    yield "model", f"{kind}: {layers}, {heads}, d_model {model['d_model']}, {parameters}"
    yield from (("", line) for line in _depth(model))
    if (predict := model.get("predict", Predict.VERDICT)) != Predict.VERDICT:
        yield "output", f"at every position, {_OUTPUTS[predict]}"
    if model["needs_left_to_right"]:
        yield (
            "",
            "needs attention summed left to right and rounded at each step; stock kernels do not do that",
        )
    reach = "" if check.get("saturated", True) else ", which is short of saturating its counters"
    words = f"{counted(check['words'], 'word')} of up to {counted(check['longest'], 'letter')}{reach}"
    mismatches = counted(check["mismatches"], "mismatch", "mismatches")
    yield "check", f"{mismatches} with the {'DFA' if predict == Predict.VERDICT else 'machine'} on {words}"
    proved = proof["status"] == "proved"
    yield (
        "proof",
        "proved for every length" if proved else f"NOT PROVED ({proof['status']}): {proof.get('reason')}",
    )
    if report["reused"]:
        yield "reused", "from the store of earlier results"


def _depth(model: dict[str, Any]) -> Iterator[str]:
    """Yield what is known of the least depth in the model's profile. An older report may say less."""
    from synth.language.alphabet import show_symbol

    least, witness = model.get("least_layers", 0), model.get("depth_witness")
    if model["least_depth"]:
        yield f"no {model['profile']} model has fewer layers"
    elif least > 1:
        yield f"every {model['profile']} model needs at least {least} layers"
    if witness:
        spaced = " " if any(len(symbol) > 1 for key in ("u", "runs", "z") for symbol in witness[key]) else ""
        runs = spaced.join(f"{show_symbol(symbol)}ⁿ" for symbol in witness["runs"])
        rounds = runs if witness["rounds"] == 1 else f"({runs})^{witness['rounds']}"
        u, v, z = (list(map(show_symbol, witness[key])) for key in "uvz")
        first, second = (
            " ".join(filter(None, [spaced.join(u), rounds, spaced.join(end)])) for end in (z, v + z)
        )
        yield f"with fewer than {least} it cannot tell {first} from {second} for large n"
