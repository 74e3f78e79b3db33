"""The results of `synth run` as text: a line for each word, and tables of its positions."""

from __future__ import annotations

import math
import textwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from synth.model.arithmetic import Format
    from synth.model.form import Model

Result = dict[str, Any]  # an entry of `results` in the command's JSON
VERDICTS = {False: "reject", True: "accept", None: None}
_WIDEST_LABEL = 60  # in a trace; longer names are wrapped


def headline(result: Result, model: Model) -> str:
    """Return the verdict or, from a model that gives none, the label at each position."""
    if result["verdict"]:
        return result["verdict"]
    at_bos, *at_letters = result["outputs"]
    return " ".join(_cells([at_bos, *at_letters] if at_bos else at_letters, model))


def _cells(outputs: list[list[str]], model: Model) -> list[str]:
    """Return the names that are on at each position, as text without a space; a dot for none."""
    from synth.language.labels import column_labels, listed

    labels = column_labels(model.output, model.alphabet)
    return [listed(map(labels.__getitem__, names), ",").replace(" ", "") or "·" for names in outputs]


def detailed(result: Result, model: Model) -> str:
    """Return the verdict, and below it a table with a column for each position."""
    from synth.language.alphabet import show_symbol

    symbols = ["bos", *map(show_symbol, model.alphabet.split(result["word"]))]
    read = [*symbols, "eos"] if model.output.at_eos else symbols
    rows: list[tuple[str, list[str]]] = [("", read if "trace" in result else ["ε", *symbols[1:]])]
    for stage in result.get("trace", ()):
        if stage["slots"]:
            rows.append((stage["stage"], []))
        for slot in stage["slots"]:
            shown = {value: _number(value, model.format) for value in set(slot["values"])}
            wrapped = textwrap.wrap(f"  {slot['name']}", _WIDEST_LABEL, subsequent_indent="      ")
            label, *rest = wrapped or [""]
            rows.append((label, [shown[value] for value in slot["values"]]))
            rows += [(line, []) for line in rest]
    if "outputs" in result:
        rows.append((model.output.kind.value, _cells(result["outputs"], model)))
    if "prefixes" in result:
        rows.append(("verdict so far", [str(VERDICTS[accepted]) for accepted in result["prefixes"]]))
    if len(rows) == 1:
        return headline(result, model) + "\n"
    margin = max(len(label) for label, _ in rows)
    widths = [max(len(cells[i]) for _, cells in rows if i < len(cells)) for i in range(len(rows[0][1]))]
    lines = (
        " ".join([" ", label.ljust(margin + 1), *map(str.rjust, cells, widths)]).rstrip()
        for label, cells in rows
    )
    return "\n".join([headline(result, model), *lines, ""])


def _number(value: float, number_format: Format) -> str:
    """Return the fewest digits that tell a value from its neighbours in the format; a dot for 0."""
    if value == 0 or not math.isfinite(value):
        return str(value) if value else "·"
    if value.is_integer() and abs(value) < 1e6:
        return str(int(value))
    texts = (f"{value:.{digits}g}" for digits in range(2, 10))
    return next(text for text in texts if number_format.fl(float(text)) == value)
