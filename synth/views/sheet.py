"""What a trace shows, cell by cell: the one content of its picture and of its table on a page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from synth.base.kinds import Prime
from synth.cascade.readout import column_meaning
from synth.driver.result import Compiled
from synth.model.form import Model
from synth.views.automaton import machine_name
from synth.views.palette import BLUE, GREEN, GREY, PRIME_HUES, RED, Hue
from synth.views.stream import Role, SlotRow, WordRun
from synth.views.words import symbol_label

MOST_ROWS, MOST_OUTPUTS = 36, 12
_DULL_ROWS: dict[str, Callable[[SlotRow], bool]] = {
    "the heads' workings": lambda row: row.kind in (Role.WORKING, Role.FRACTION),
    "the gates": lambda row: row.kind in (Role.GATE, Role.READOUT),
    "rows that stay 0": lambda row: not any(row.values),
    "the inputs": lambda row: row.kind is Role.INPUT,
}


class TraceCell(NamedTuple):
    """A value as text. A `lit` cell is filled with its row's colour."""

    text: str
    lit: bool = False


@dataclass(frozen=True)
class TraceLine:
    """A named row of cells, with None where it has no value. `index` is its residual coordinate."""

    name: str
    cells: Sequence[TraceCell | None]
    hue: Hue = GREY
    wire: str | None = None
    index: int | None = None
    is_memory: bool = False
    is_encoded: bool = False  # in other slots, so that it has no coordinate


class StageBand(NamedTuple):
    """The lines that one stage writes."""

    title: str
    lines: list[TraceLine]


@dataclass(frozen=True)
class Sheet:
    """A trace as a table, with a column for each of the `tokens`.

    `heads` are its header rows, such as the DFA's states, and no attention heads. `bands` run from the
    embedding to the output. `left_out` counts the rows that are not shown.
    """

    tokens: list[str]
    heads: list[TraceLine]
    bands: list[StageBand]
    at_eos: bool  # whether the output is a verdict
    caption: str
    left_out: int

    @property
    def lines(self) -> list[TraceLine]:
        """The lines of all bands."""
        return [line for band in self.bands for line in band.lines]

    @property
    def figures(self) -> set[str]:
        """The texts of all cells."""
        return {cell.text for line in (*self.heads, *self.lines) for cell in line.cells if cell}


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
    return f"{value:.{9 if value.is_integer() else 3}g}".replace("-", "−")


def trace_sheet(
    compiled: Compiled, run: WordRun, most_rows: int = MOST_ROWS, most_outputs: int = MOST_OUTPUTS
) -> Sheet:
    """Lay out what each stage writes at each position, with the DFA's states and the outputs."""
    model = compiled.model
    rows, omitted = _chosen_rows(run, compiled.cascade.verdict if compiled.cascade else None, most_rows)
    bands = [
        StageBand(_stage_name(model, stage), [_line(compiled, run, row) for row in group])
        for stage, group in groupby(rows, lambda row: row.stage)
    ]
    outputs = _outputs(model, run)
    omitted += [f"the outputs after the first {most_outputs}"] * (len(outputs) > most_outputs)
    total, shown = len(run.rows) + len(outputs), len(rows) + len(outputs[:most_outputs])
    cut = f" Of {total:,} rows {shown:,} are drawn; left out: {', '.join(omitted)}." if omitted else ""
    states = [None, *(TraceCell(str(state)) for state in run.states)][: run.positions]
    phases = [TraceCell(str(position % model.period)) for position in range(run.positions)]
    return Sheet(
        [
            "bos",
            *(symbol_label(model.alphabet, x) for x in run.symbols[: run.traced]),
            *["eos"] * run.has_eos,
        ],
        [TraceLine(f"position mod {model.period}", phases)] * (model.period > 1)
        + [TraceLine(f"{machine_name(compiled.dfa)} state before it", states)],
        [*bands, StageBand("output", outputs[:most_outputs])],
        model.output.at_eos,
        _caption(compiled, run, rows) + cut,
        total - shown,
    )


def _chosen_rows(run: WordRun, verdict: str | None, most: int) -> tuple[list[SlotRow], list[str]]:
    """Return at most `most` rows, leaving out first what says least, and the kinds that are left out."""
    rows, omitted = list(run.rows), list[str]()
    for name, is_dull in _DULL_ROWS.items():
        kept = [row for row in rows if not is_dull(row) or row.strays or (verdict and row.wire == verdict)]
        if len(rows) > most and len(kept) < len(rows):
            rows, omitted = kept, [*omitted, name]
    if len(rows) > most:
        # The first and the last are kept, and the others are spread evenly between them.
        rows = [rows[round(i * (len(rows) - 1) / (most - 1))] for i in range(most)]
        omitted.append("all but an even sample" + " of the rest" * bool(omitted))
    return rows, omitted


def _stage_name(model: Model, stage: int) -> str:
    if not stage:
        return "embedding"
    layer = (stage - 1) // 2
    return f"layer {layer}: " + (f"{model.layers[layer].attention} head" if stage % 2 else "MLP")


def _waits_for_eos(model: Model, row: SlotRow) -> bool:
    """Return whether a row means nothing before `eos`, although its slot has a value at every position."""
    return row.kind is Role.READOUT and model.output.at_eos


def _cell(model: Model, row: SlotRow, value: float | None) -> TraceCell:
    if value is None:
        return TraceCell("?")
    if row.kind is Role.COORDINATE:
        rounded = round(value, 2) + 0.0  # adding 0 turns −0 into 0
        return TraceCell(show_value(rounded, 1), rounded > 0)
    is_bit = row.kind not in (Role.WORKING, Role.COUNT, Role.FRACTION) or not row.stage
    return TraceCell(
        show_value(value, 1 if row.kind is Role.FRACTION else model.format.u), is_bit and value == 1
    )


def _line(compiled: Compiled, run: WordRun, row: SlotRow) -> TraceLine:
    model, name = compiled.model, row.name
    unread = run.traced + 1 if _waits_for_eos(model, row) else 0
    cells = [*[None] * unread, *(_cell(model, row, value) for value in row.values[unread:])]
    prime = Prime.U2 if row.kind is Role.COUNT else row.kind  # counters lie in levels of latches
    hue = PRIME_HUES[prime] if isinstance(prime, Prime) else BLUE if row.kind is Role.COORDINATE else GREY
    if row.strays:
        name, hue = f"not as planned: {name}", RED
    elif row.kind is Role.READOUT and compiled.cascade and row.wire in compiled.cascade.outputs:
        name, hue = (
            column_meaning(model.output, model.alphabet, compiled.cascade.outputs.index(row.wire)),
            GREEN,
        )
    return TraceLine(name, cells, hue, row.wire, row.index, isinstance(prime, Prime), row.index is None)


def _outputs(model: Model, run: WordRun) -> list[TraceLine]:
    """Return a line for the verdict, or for each output column that is ever on."""
    output, answers = model.output, run.outputs[: run.traced + 1]
    if output.at_eos:
        marks = [None, *(TraceCell("✓" if answer else "✗", bool(answer)) for answer in answers)]
        return [TraceLine("verdict if the word ended before this token", marks[: run.positions], GREEN)]
    sets = list(map(set, answers))
    return [
        TraceLine(
            column_meaning(output, model.alphabet, j),
            [TraceCell(str(int(name in on)), name in on) for on in sets],
            GREEN,
        )
        for j, name in enumerate(output.names)
        if any(name in on for on in sets)
    ]


def _caption(compiled: Compiled, run: WordRun, rows: Sequence[SlotRow]) -> str:
    model, cascade = compiled.model, compiled.cascade
    has_memory = bool(cascade and cascade.levels)
    sentences = {
        "Each row is a slot of the residual stream, with its coordinate in brackets, at the stage that "
        "writes it; a filled cell is 1.": cascade is not None,
        "Each row is a coordinate of the residual stream after a stage that changes it, rounded here; a "
        "filled cell is above 0.": cascade is None,
        "A component shows its state before the token in that column.": has_memory,
        "Once a row no longer matters to the answer, as in a sink, it need not follow its name.": has_memory,
        "An input that tests both the token and its position may be −1 where it is off.": any(
            row.kind is Role.INPUT and -1 in row.values for row in rows
        ),
        "A red row holds other values than cascade.json gives its wire.": any(row.strays for row in rows),
        "An output is for the word up to and with that token; one that is never on has no row.": (
            not model.output.at_eos
        ),
        "A blank cell is read by nothing.": any(_waits_for_eos(model, row) for row in rows),
        "? stands where a count has left its range; this folder does not say how the weights hold it.": any(
            None in row.values for row in rows
        ),
        "Round cells show a number or a bit that other slots encode.": any(x.index is None for x in rows),
        f"u = 1/{round(1 / model.format.u):,} is the gap between 1 and the {model.dtype} below it.": any(
            "u" in _cell(model, row, x).text for row in rows for x in set(row.values)
        ),
        "The LayerNorms' mirrors and anchors are hidden.": len(compiled.slots)
        > sum(row.index is not None for row in run.rows),
        f"Only the first {run.traced} of {len(run.symbols):,} symbols are drawn.": not run.whole,
    }
    return " ".join(sentence for sentence, wanted in sentences.items() if wanted)
