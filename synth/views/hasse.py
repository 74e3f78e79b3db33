"""A partial order drawn from the top down, with a small picture for each element."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from synth.views.canvas import Canvas, Picture
from synth.views.layout import Placement, Room, arrange

_MOST_CROSSINGS = 40


def hasse_diagram(
    boxes: Sequence[Picture], covers: Sequence[tuple[int, int]], colours: Sequence[str], gap: float
) -> Canvas | None:
    """Draw boxes, with a line in its colour for each cover (upper, lower). None if that is too tangled.

    A box must come before those that it covers. `gap` is half the least space between two ranks.
    """
    placement = _placed(tuple(Room(x.height, x.width / 2, x.width / 2) for x in boxes), tuple(covers), gap)
    if placement is None or placement.crossings > _MOST_CROSSINGS:
        return None
    canvas = Canvas()
    for (upper, lower), route, colour in zip(covers, placement.routes, colours, strict=True):
        canvas.curve(_line(placement, [placement.nodes[upper], *route[1::2], placement.nodes[lower]]), colour)
    for box, at in zip(boxes, placement.nodes, strict=True):
        canvas.paste(_upright(at) - complex(box.width, box.height) / 2, box)
    return canvas


@lru_cache(maxsize=4)  # the classes have the same places for every language
def _placed(rooms: tuple[Room, ...], covers: tuple[tuple[int, int], ...], gap: float) -> Placement | None:
    return arrange(rooms, [(*cover, Room()) for cover in covers], gap=gap, spacing=18, lean=0.09)


def _upright(point: complex) -> complex:
    """Turn a point of the placement so that the ranks run downwards."""
    return point * 1j


def _line(placement: Placement, stops: list[complex]) -> list[complex]:
    """Return a curve that runs straight through each rank of boxes, and bends only between them."""
    points = [_upright(stops[0])]
    for upper, lower in pairwise(stops):
        leave = _upright(upper + placement.lengths[upper.real] / 2)
        enter = _upright(lower - placement.lengths[lower.real] / 2)
        bend = 0.3j * (enter - leave).imag
        points += [points[-1], leave, leave, leave + bend, enter - bend, enter]
    end = _upright(stops[-1])
    return [*points, points[-1], end, end]
