"""The egg-box diagram of the syntactic semigroup, or for a large one the shapes of its D-classes."""

from __future__ import annotations

from dataclasses import replace

from synth.algebra.green import EggBox
from synth.algebra.semigroup import Semigroup
from synth.text.wording import counted
from synth.views.canvas import Canvas, Picture
from synth.views.font import SMALL, Font
from synth.views.hasse import hasse_diagram
from synth.views.palette import AMBER, GREY, GROUND, INK, MUTED, RED, RULE
from synth.views.words import spelled

_MOST_CLASSES, _LARGEST = 40, 1150 + 1250j
_WORD, _ROW, _MOST_PIECES, _MOST_SIDE = Font(12.5, mono=True), 25, 14, 14
_SHOWN, _COLUMNS, _THUMBNAIL, _CORNER = 18, 6, 120, 40
_KEY = "In each, rows are R-classes and columns are L-classes, and a coloured cell holds an idempotent"
_GROUP_KEY = " A red cell is a group of several elements, which a star-free language cannot have."


def egg_box_picture(semigroup: Semigroup) -> Picture:
    """Draw the D-classes in their order, each element as its shortest word."""
    return _ordered(semigroup) or _shapes(semigroup)


def _size(box: EggBox) -> int:
    return len(box.cells) * len(box.cells[0]) * len(box.cells[0][0])


def _group_key(boxes: list[EggBox]) -> str:
    return _GROUP_KEY * any(box.regular and len(box.cells[0][0]) > 1 for box in boxes)


def _ordered(semigroup: Semigroup) -> Picture | None:
    boxes = list(semigroup.green.boxes)
    if len(boxes) > _MOST_CLASSES or any(max(len(b.cells), len(b.cells[0])) > _MOST_SIDE for b in boxes):
        return None
    covers = [(upper, lower) for upper, box in enumerate(boxes) for lower in box.covers]
    canvas = hasse_diagram(
        [_box(semigroup, box) for box in boxes], covers, [GREY.strong] * len(covers), gap=13
    )
    if canvas is None:
        return None
    caption = (
        "Each box is a D-class, joined to those directly below it; an element is written as its shortest "
        f"word. {_KEY} (∗).{_group_key(boxes)}"
    )
    picture = canvas.picture("The egg-box diagram of the syntactic semigroup", caption)
    return picture if picture.width <= _LARGEST.real and picture.height <= _LARGEST.imag else None


def _diagonal(box: EggBox) -> list[list[tuple[int, ...]]]:
    """Return the cells, with the columns in the order of their first idempotents."""
    idempotents = set(box.idempotents)
    columns = sorted(zip(*box.cells, strict=True), key=lambda cells: list(map(idempotents.isdisjoint, cells)))
    return [list(row) for row in zip(*columns, strict=True)]


def _box(semigroup: Semigroup, box: EggBox) -> Picture:
    idempotents, grid = set(box.idempotents), _diagonal(box)
    labels = [[_cell_label(semigroup, cell, idempotents) for cell in row] for row in grid]
    widths = [max(20, *map(_WORD.width, column)) + 14 for column in zip(*labels, strict=True)]
    hue = RED if len(box.cells[0][0]) > 1 else AMBER
    canvas = Canvas()
    for row, (cells, texts) in enumerate(zip(grid, labels, strict=True)):
        for column, (cell, text) in enumerate(zip(cells, texts, strict=True)):
            at, size = complex(sum(widths[:column]), row * _ROW), complex(widths[column], _ROW)
            group = not idempotents.isdisjoint(cell)
            canvas.box(at, size, hue.tint if group else GROUND, RULE)
            canvas.text(at + size / 2, text, replace(_WORD, colour=hue.strong if group else INK), "middle")
    canvas.box(0, complex(sum(widths), len(labels) * _ROW), "none", INK)
    return canvas.picture("", "", margin=0)


def _cell_label(semigroup: Semigroup, cell: tuple[int, ...], idempotents: set[int]) -> str:
    elements = sorted(cell, key=lambda x: x not in idempotents)
    shown = elements if len(elements) <= 4 else elements[:3]
    words = ["∗" * (x in idempotents) + _word(semigroup, x) for x in shown]
    return ", ".join(words) + (f", … ({len(cell):,})" if len(shown) < len(cell) else "")


def _word(semigroup: Semigroup, element: int) -> str:
    return spelled(semigroup.dfa.alphabet, semigroup.word(element), _MOST_PIECES)


def _shapes(semigroup: Semigroup) -> Picture:
    boxes = semigroup.green.boxes
    alike: dict[tuple[int, ...], list[EggBox]] = {}
    for box in boxes:
        shape = (len(box.cells), len(box.cells[0]), len(box.cells[0][0]), len(box.idempotents))
        alike.setdefault(shape, []).append(box)
    chosen = sorted(alike.values(), key=lambda kind: -_size(kind[0]) * len(kind))[:_SHOWN]
    chosen.sort(key=lambda kind: -_size(kind[0]))
    canvas, top = Canvas(), 0.0
    unit = min(16, _THUMBNAIL / min(_CORNER, max(max(len(x.cells), len(x.cells[0])) for x, *_ in chosen)))
    for start in range(0, len(chosen), _COLUMNS):
        row = chosen[start : start + _COLUMNS]
        top += unit * min(_CORNER, max(len(kind[0].cells) for kind in row))
        for column, kind in enumerate(row):
            foot = complex(column * (_THUMBNAIL + 34), top)
            _thumbnail(canvas, foot, kind[0], unit)
            _describe(canvas, foot, kind, semigroup)
        top += 88
    caption = (
        f"The {counted(len(boxes), 'D-class', 'D-classes')}, {sum(box.regular for box in boxes):,} of them "
        "regular, are too large to draw in full. One stands for all of its shape"
    )
    if len(alike) > _SHOWN:
        held = sum(_size(kind[0]) * len(kind) for kind in chosen)
        caption += f"; these {_SHOWN} of {len(alike):,} shapes hold {counted(held, 'element')}"
    caption += f". {_KEY} (∗).{_group_key([kind[0] for kind in chosen])}"
    return canvas.picture("The D-classes of the syntactic semigroup, by shape", caption)


def _thumbnail(canvas: Canvas, foot: complex, box: EggBox, unit: float) -> None:
    corner = [row[:_CORNER] for row in _diagonal(box)[:_CORNER]]
    size, idempotents = unit * complex(len(corner[0]), len(corner)), set(box.idempotents)
    origin = foot - size.imag * 1j
    canvas.box(origin, size, GREY.tint, MUTED)
    for row, cells in enumerate(corner):
        for column, cell in enumerate(cells):
            if not idempotents.isdisjoint(cell):
                at = origin + unit * complex(column + 0.08, row + 0.08)
                canvas.box(at, unit * (0.84 + 0.84j), (RED if len(cell) > 1 else AMBER).strong)


def _describe(canvas: Canvas, foot: complex, kind: list[EggBox], semigroup: Semigroup) -> None:
    box, font = kind[0], replace(SMALL, mono=True)
    rows, columns, group = len(box.cells), len(box.cells[0]), len(box.cells[0][0])
    cut = " (a corner)" if max(rows, columns) > _CORNER else ""
    canvas.text(foot + 14j, f"{rows:,} × {columns:,}{cut}", Font(12, bold=True))
    cells = f", cells of {group:,}" if group > 1 else ""
    canvas.text(foot + 30j, counted(len(kind), "class", "classes") + cells, SMALL)
    canvas.text(foot + 45j, counted(len(box.idempotents), "idempotent") + " each" * (len(kind) > 1), SMALL)
    word = _word(semigroup, min(box.idempotents, default=box.cells[0][0][0]))
    example = f"e.g. ∗{word}" if box.idempotents else f"holds {word}"
    canvas.text(foot + 60j, font.cut(example, _THUMBNAIL + 24), font, hint=word)
