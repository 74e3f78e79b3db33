"""The egg-box diagram of the syntactic semigroup, or for a large one its largest D-classes."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from synth.algebra.green import EggBox
from synth.algebra.semigroup import Semigroup
from synth.views.layout import Layout, Room, arrange
from synth.views.markup import count
from synth.views.picture import AMBER, GREY, GROUND, INK, MUTED, RED, RULE, SMALL, Canvas, Font, Picture
from synth.views.words import spelled

_MOST_CLASSES, _MOST_CROSSINGS, _LARGEST = 40, 40, 1150 + 1250j
_WORD, _ROW, _MOST_PIECES, _MOST_SIDE = Font(12.5, mono=True), 25, 14, 14
_SHOWN, _COLUMNS, _THUMBNAIL, _CORNER = 18, 6, 120, 40
_KEY = "In each, rows are R-classes and columns are L-classes, and a coloured cell holds an idempotent"
_GROUP_KEY = " A red cell is a group of several elements, which a star-free language cannot have."


def egg_box_picture(semigroup: Semigroup) -> Picture:
    """Draw the D-classes in their order, each element as its shortest word."""
    return _ordered(semigroup) or _largest(semigroup)


def _size(box: EggBox) -> int:
    return len(box.cells) * len(box.cells[0]) * len(box.cells[0][0])


def _group_key(boxes: list[EggBox]) -> str:
    return _GROUP_KEY * any(box.regular and len(box.cells[0][0]) > 1 for box in boxes)


def _ordered(semigroup: Semigroup) -> Picture | None:
    boxes = list(semigroup.green.boxes)
    if len(boxes) > _MOST_CLASSES or any(max(len(b.cells), len(b.cells[0])) > _MOST_SIDE for b in boxes):
        return None
    drawn = [_box(semigroup, box) for box in boxes]
    covers = [(upper, lower, Room()) for upper, box in enumerate(boxes) for lower in box.covers]
    rooms = [Room(box.height, box.width / 2, box.width / 2) for box in drawn]
    layout = arrange(rooms, covers, gap=13, spacing=18, lean=0.09)
    if layout is None or layout.crossings > _MOST_CROSSINGS:
        return None
    canvas = Canvas()
    for (upper, lower, _), route in zip(covers, layout.routes, strict=True):
        _draw_cover(canvas, layout, [layout.nodes[upper], *route[1::2], layout.nodes[lower]])
    for box, at in zip(drawn, layout.nodes, strict=True):
        canvas.paste(complex(at.imag - box.width / 2, at.real - box.height / 2), box)
    caption = (
        "Each box is a D-class, joined to those directly below it; an element is written as its shortest "
        f"word. {_KEY} (∗).{_group_key(boxes)}"
    )
    picture = canvas.picture("The egg-box diagram of the syntactic semigroup", caption)
    return picture if picture.width <= _LARGEST.real and picture.height <= _LARGEST.imag else None


def _draw_cover(canvas: Canvas, layout: Layout, stops: list[complex]) -> None:
    """The line runs straight through each rank of boxes, and bends only between them."""
    points = [complex(stops[0].imag, stops[0].real)]
    for upper, lower in pairwise(stops):
        leave = complex(upper.imag, upper.real + layout.lengths[upper.real] / 2)
        enter = complex(lower.imag, lower.real - layout.lengths[lower.real] / 2)
        bend = 0.3j * (enter - leave).imag
        points += [points[-1], leave, leave, leave + bend, enter - bend, enter]
    end = complex(stops[-1].imag, stops[-1].real)
    canvas.curve([*points, points[-1], end, end], GREY.strong)


def _box(semigroup: Semigroup, box: EggBox) -> Picture:
    idempotents = set(box.idempotents)
    labels = [[_cell_label(semigroup, cell, idempotents) for cell in row] for row in box.cells]
    widths = [max(20, *map(_WORD.width, column)) + 14 for column in zip(*labels, strict=True)]
    hue = RED if len(box.cells[0][0]) > 1 else AMBER
    canvas = Canvas()
    for row, (cells, texts) in enumerate(zip(box.cells, labels, strict=True)):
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


def _largest(semigroup: Semigroup) -> Picture:
    boxes = semigroup.green.boxes
    ranked = sorted(range(len(boxes)), key=lambda d: (not boxes[d].regular, -_size(boxes[d])))
    chosen = [boxes[d] for d in sorted(ranked[:_SHOWN])]
    canvas, top = Canvas(), 0.0
    unit = min(16, _THUMBNAIL / min(_CORNER, max(max(len(b.cells), len(b.cells[0])) for b in chosen)))
    for start in range(0, len(chosen), _COLUMNS):
        row = chosen[start : start + _COLUMNS]
        top += unit * min(_CORNER, max(len(box.cells) for box in row))
        for column, box in enumerate(row):
            _thumbnail(canvas, complex(column * (_THUMBNAIL + 34), top), semigroup, box, unit)
        top += 72
    regular = sum(box.regular for box in boxes)
    which = "All" if len(boxes) <= _SHOWN else f"{_SHOWN} of the"
    caption = (
        f"Too large to draw in full: {count(len(semigroup), 'element')} in "
        f"{count(len(boxes), 'D-class', 'D-classes')}, of which {regular:,} hold an idempotent. "
        + ("Those are chosen first, the largest before the others. " if len(boxes) > _SHOWN else "")
        + f"No class stands after one that is below it. {_KEY}.{_group_key(chosen)}"
    )
    return canvas.picture(f"{which} {count(len(boxes), 'D-class', 'D-classes')}", caption)


def _thumbnail(canvas: Canvas, foot: complex, semigroup: Semigroup, box: EggBox, unit: float) -> None:
    rows, columns, group = len(box.cells), len(box.cells[0]), len(box.cells[0][0])
    size = unit * complex(min(columns, _CORNER), min(rows, _CORNER))
    corner, idempotents = foot - size.imag * 1j, set(box.idempotents)
    canvas.box(corner, size, GREY.tint)
    for row, cells in enumerate(box.cells[:_CORNER]):
        for column, cell in enumerate(cells[:_CORNER]):
            if not idempotents.isdisjoint(cell):
                at = corner + unit * complex(column + 0.08, row + 0.08)
                canvas.box(at, unit * (0.84 + 0.84j), (RED if group > 1 else AMBER).strong)
    canvas.box(corner, size, "none", MUTED)
    shape = f"{rows:,} × {columns:,}" + (f", cells of {group:,}" if group > 1 else "")
    canvas.text(foot + 14j, shape + (" (a corner)" if max(rows, columns) > _CORNER else ""), Font(12))
    canvas.text(foot + 30j, count(len(idempotents), "idempotent"), SMALL)
    word, font = _word(semigroup, box.cells[0][0][0]), replace(SMALL, mono=True)
    canvas.text(foot + 46j, font.cut(word, _THUMBNAIL + 20), font, hint=f"holds {word}")
