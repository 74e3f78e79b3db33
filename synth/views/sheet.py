"""What a trace shows, cell by cell: the one content of its picture and of its table on a page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from synth.base.kinds import Prime
from synth.cascade.readout import column_name
from synth.driver.result import Compiled
from synth.views.automaton import machine_name
from synth.views.palette import GREEN, GREY, PRIME_HUES, Hue
from synth.views.stream import Role, Row, Stream
from synth.views.words import symbol_label

MOST_ROWS, _MOST_OUTPUTS = 36, 12
_DULL_ROWS: dict[str, Callable[[Row], bool]] = {
    "the heads' workings": lambda row: row.kind is Role.WORKING,
    "the gates": lambda row: row.kind in (Role.GATE, Role.READOUT),
    "rows that stay 0": lambda row: not any(row.values),
    "the inputs": lambda row: row.kind is Role.INPUT,
}


class Cell(NamedTuple):
    """A value as text. A bit that is 1 is `lit`."""

    text: str
    lit: bool = False


@dataclass(frozen=True)
class Line:
    """A named row of cells, with None where its value is not read. `index` is its residual coordinate."""

    name: str
    cells: Sequence[Cell | None]
    hue: Hue = GREY
    wire: str | None = None
    index: int | None = None
    is_memory: bool = False
    is_computed: bool = False  # from the cascade, and not read from the weights


class Band(NamedTuple):
    """The lines that one stage writes."""

    title: str
    lines: list[Line]


@dataclass(frozen=True)
class Sheet:
    """A column for each of the `tokens`, the automaton's `states`, and the bands from the embedding up."""

    tokens: list[str]
    states: Line
    bands: list[Band]
    at_eos: bool  # whether the output is a verdict
    caption: str


def show_value(value: float, u: float) -> str:
    """Return a value exactly, in steps of u from the nearest whole number where that is short.

    >>> [show_value(value, 2**-8) for value in (1.0, -1 + 3 / 256, 1 - 1 / 256, 0.3)]
    ['1', '−1+3u', '1−u', '0.3']
    """
    if abs(value) <= 1:
        whole = round(value)
        steps = (value - whole) / u
        if steps and steps.is_integer():
            rest = f"{steps:+.0f}u".replace("+1u", "+u").replace("-1u", "-u")
            return (f"{whole}{rest}" if whole else rest.lstrip("+")).replace("-", "−")
    return f"{value:.{6 if value.is_integer() else 3}g}".replace("-", "−")


def trace_sheet(compiled: Compiled, stream: Stream, most_rows: int = MOST_ROWS) -> Sheet:
    """Lay out what each stage writes at each position, with the DFA's states and the outputs."""
    model = compiled.model
    rows, omitted = _chosen_rows(stream, compiled.cascade.verdict, most_rows)
    bands = [
        Band(_stage_name(compiled, stage), [_line(compiled, stream, row) for row in group])
        for stage, group in groupby(rows, lambda row: row.stage)
    ]
    outputs, omitted_outputs = _outputs(compiled, stream)
    symbols = [symbol_label(model.alphabet, symbol) for symbol in stream.symbols[: stream.traced]]
    states = [None, *(Cell(str(state)) for state in stream.states)][: stream.positions]
    return Sheet(
        ["bos", *symbols, *["eos"] * stream.has_eos],
        Line(f"{machine_name(compiled.dfa)} state before it", states),
        [*bands, Band("output", outputs)],
        model.output.at_eos,
        _caption(compiled, stream, rows) + omitted + omitted_outputs,
    )


def _chosen_rows(stream: Stream, verdict: str | None, most: int) -> tuple[list[Row], str]:
    """Return at most `most` rows, leaving out first what says least, and a sentence on what is left out."""
    rows, omitted = list(stream.rows), list[str]()
    for name, is_dull in _DULL_ROWS.items():
        kept = [row for row in rows if not is_dull(row) or (verdict is not None and row.wire == verdict)]
        if len(rows) > most and len(kept) < len(rows):
            rows, omitted = kept, [*omitted, name]
    if len(rows) > most:
        # The first and the last are kept, and the others are spread evenly between them.
        rows = [rows[round(i * (len(rows) - 1) / (most - 1))] for i in range(most)]
        omitted.append("all but an even sample of the rest")
    note = f" Of {len(stream.rows):,} rows {len(rows):,} are drawn; left out: {', '.join(omitted)}."
    return rows, note if omitted else ""


def _stage_name(compiled: Compiled, stage: int) -> str:
    if not stage:
        return "embedding"
    layer = (stage - 1) // 2
    return f"layer {layer}: " + (f"{compiled.model.layers[layer].attention} head" if stage % 2 else "MLP")


def _waits_for_eos(compiled: Compiled, row: Row) -> bool:
    """Such a slot has a value at every position, but before `eos` it means nothing."""
    return row.kind is Role.READOUT and compiled.model.output.at_eos


def _unit(compiled: Compiled, row: Row) -> float:
    """Return the step in which a row's figures are written. A reciprocal does not move in steps."""
    return 1 if " / (1 + k)" in row.name else compiled.model.format.u


def _line(compiled: Compiled, stream: Stream, row: Row) -> Line:
    are_bits = set(row.values) <= {0, 1} and not (row.kind in (Role.WORKING, Role.COUNT) and row.stage)
    unread = stream.traced + 1 if _waits_for_eos(compiled, row) else 0
    cells = [Cell(show_value(x, _unit(compiled, row)), are_bits and x == 1) for x in row.values[unread:]]
    plain = GREEN if row.kind is Role.READOUT and row.wire in compiled.cascade.outputs else GREY
    prime = Prime.U2 if row.kind is Role.COUNT else row.kind  # counters lie in levels of latches
    hue, is_memory = (PRIME_HUES[prime], True) if isinstance(prime, Prime) else (plain, False)
    return Line(row.name, [*[None] * unread, *cells], hue, row.wire, row.index, is_memory, row.index is None)


def _outputs(compiled: Compiled, stream: Stream) -> tuple[list[Line], str]:
    """Return a line for each output column that is ever on, and a sentence on those that are left out."""
    output, answers = compiled.model.output, stream.outputs[: stream.traced + 1]
    if output.at_eos:
        marks = [None, *(Cell("✓" if answer else "✗", bool(answer)) for answer in answers)]
        return [Line("verdict if the word ended before this token", marks[: stream.positions], GREEN)], ""
    lit = {name for answer in answers for name in answer}
    columns = [(j, name) for j, name in enumerate(output.names) if name in lit]
    lines = [
        Line(column_name(output, j), [Cell(str(int(name in on)), name in on) for on in answers], GREEN)
        for j, name in columns[:_MOST_OUTPUTS]
    ]
    cut = f" Of the {len(columns):,} outputs that are ever on, the first {_MOST_OUTPUTS} are drawn."
    return lines, cut if len(columns) > _MOST_OUTPUTS else ""


def _caption(compiled: Compiled, stream: Stream, rows: Sequence[Row]) -> str:
    model = compiled.model
    sentences = {
        "Each row is a slot of the residual stream, with its coordinate in brackets, at the stage that "
        "writes it; a filled cell is 1.": True,
        "A component shows its state before the token in that column.": bool(compiled.cascade.levels),
        "Once a row no longer matters to the answer, as in a sink, it need not follow its name.": bool(
            compiled.cascade.levels
        ),
        "An output is for the word up to and with that token; one that is never on has no row.": (
            not model.output.at_eos
        ),
        "A blank cell is read by nothing.": any(_waits_for_eos(compiled, row) for row in rows),
        "Round cells show what other slots encode; they alone are computed from the cascade and "
        "not read from the weights.": any(row.index is None for row in rows),
        f"u = 1/{round(1 / model.format.u):,} is the gap between 1 and the {model.dtype} below it.": any(
            "u" in show_value(value, _unit(compiled, row)) for row in rows for value in row.values
        ),
        "The LayerNorms' mirrors and anchors are hidden.": model.layer_norm,
        f"Only the first {stream.traced} of {len(stream.symbols):,} symbols are drawn.": not stream.whole,
    }
    return " ".join(sentence for sentence, wanted in sentences.items() if wanted)
