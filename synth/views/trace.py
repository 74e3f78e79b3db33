"""The picture of a trace: a row for each slot, and a column for each position."""

from __future__ import annotations

from dataclasses import replace

from synth.text.wording import counted
from synth.views.canvas import Canvas, Picture, stacked
from synth.views.font import SMALL, Font
from synth.views.palette import GREEN, GREY, GROUND, INK, MUTED, RED, RULE
from synth.views.sheet import Sheet, StageBand, TraceLine
from synth.views.stream import WordRun

_ROW, _LINE, _NAMES, _MOST_LINES = 21, 15, 520, 6
_NAME, _STAGE, _FIGURE, _ID = Font(12), Font(11.5, bold=True), Font(10), replace(SMALL, mono=True)
_TOKEN, _MARKER = Font(13, mono=True, bold=True), Font(11, MUTED)


def trace_picture(sheet: Sheet, run: WordRun) -> Picture:
    """Draw a trace, with the verdict of the weights beneath it."""
    grid = _Grid(sheet)
    grid.head(run.traced)
    for band in sheet.bands:
        grid.band(band)
    if sheet.at_eos:
        whole = "the word" if run.whole else f"all {counted(len(run.symbols), 'symbol')}"
        verdict, hue = ("accept", GREEN) if run.accepted else ("reject", RED)
        grid.foot(f"the weights {verdict} {whole}", Font(13, hue.strong, bold=True))
    return grid.canvas.picture("A word traced through the layers", sheet.caption)


def overview_picture(automaton: Picture, trace: Picture) -> Picture:
    """Draw an automaton above a trace."""
    return stacked(f"{automaton.title}, and a word traced through its transformer", [automaton, trace])


class _Grid:
    """Draws from the top down. The cells start at x = 0, with the names to their left."""

    def __init__(self, sheet: Sheet) -> None:
        self.canvas, self._sheet, self._top = Canvas(), sheet, 0.0
        lines, figures = sheet.lines, sheet.figures
        self._step = max([*map(_FIGURE.width, figures), *map(_TOKEN.width, sheet.tokens)]) + 5
        self._right = len(sheet.tokens) * self._step
        self._stages = max(_STAGE.width(band.title) for band in sheet.bands) + 8
        self._ids = max((_ID.width(line.wire or "") for line in lines), default=0) + 10
        indices = max((_ID.width(f"[{line.index or 0}]") for line in lines), default=0) + 16
        self._names = min(_NAMES, max((_NAME.width(line.name) for line in lines), default=0) + 1)
        self._left = -(self._stages + self._ids + self._names + indices)

    def _centre(self, column: int) -> complex:
        return complex((column + 0.5) * self._step, self._top + _ROW / 2)

    def _label(self, text: str, font: Font, indent: float = 0) -> None:
        self.canvas.text(complex(self._left + indent, self._top + _ROW / 2), text, font)

    def head(self, symbols: int) -> None:
        self._label("token", _STAGE)
        for column, token in enumerate(self._sheet.tokens):
            self.canvas.text(
                self._centre(column), token, _TOKEN if 0 < column <= symbols else _MARKER, "middle"
            )
        self._top += _ROW
        for line in self._sheet.heads:
            self._label(line.name, SMALL)
            for column, cell in enumerate(line.cells):
                if cell is not None:
                    self.canvas.text(self._centre(column), cell.text, _MARKER, "middle")
            self._top += _ROW

    def band(self, band: StageBand) -> None:
        self.canvas.box(complex(self._left, self._top + 3), complex(self._right - self._left, 1), RULE)
        self._top += 7
        self._label(band.title, _STAGE)
        for line in band.lines:
            self._cells(line)
            self._name(line)
        self._top += 0 if band.lines else _ROW

    def _cells(self, line: TraceLine) -> None:
        size, radius = complex(self._step - 3, _ROW - 3), _ROW / 2 - 1.5 if line.is_encoded else 3
        for column, cell in enumerate(line.cells):
            if cell is not None:
                fill, ink = (line.hue.strong, GROUND) if cell.lit else (line.hue.tint, MUTED)
                self.canvas.box(self._centre(column) - size / 2, size, fill, None, radius)
                self.canvas.text(self._centre(column), cell.text, replace(_FIGURE, colour=ink), "middle")

    def _name(self, line: TraceLine) -> None:
        is_plain = line.hue is GREY
        if line.wire is not None:
            self._label(line.wire, replace(_ID, colour=line.hue.strong, bold=not is_plain), self._stages)
        if line.index is not None:
            self.canvas.text(complex(-8, self._top + _ROW / 2), f"[{line.index}]", _ID, "end")
        for text in _NAME.wrap(line.name, self._names, _MOST_LINES):
            self._label(text, replace(_NAME, colour=MUTED if is_plain else INK), self._stages + self._ids)
            self._top += _LINE
        self._top += _ROW - _LINE

    def foot(self, text: str, font: Font) -> None:
        self.canvas.text(complex(self._right, self._top + _ROW / 2 + 4), text, font, "end")
