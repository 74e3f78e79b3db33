"""The minimal DFA: a state diagram, or for a large one its states by distance from the start."""

from __future__ import annotations

import cmath
from collections import Counter
from dataclasses import replace
from itertools import chain, pairwise

from synth.algebra.graphs import strong_components
from synth.language.dfa import Dfa
from synth.views.layout import Layout, Room, arrange
from synth.views.markup import count
from synth.views.picture import GREEN, GREY, GROUND, INK, MUTED, RULE, SMALL, Canvas, Font, Picture
from synth.views.words import letters_label

_MOST_STATES, _MOST_EDGES, _MOST_CROSSINGS, _WIDEST = 26, 72, 30, 2400
_SINK_DRAWN_UP_TO = 3  # states
_RADIUS, _LOOP = 17, 26
_LABEL, _LABEL_ROOM = Font(13, mono=True), 150
_BARS, _CHART = 40, 640 + 150j

Edges = dict[tuple[int, int], list[int]]  # the letters from one state to another


def dfa_picture(dfa: Dfa) -> Picture:
    """Draw the minimal DFA, with the state numbers that the cascade's names use.

    >>> from synth.language import read_pattern
    >>> dfa_picture(read_pattern("(ab)*").dfa).title
    'The minimal DFA'
    >>> dfa_picture(read_pattern("[ab]*a[ab]{9}").dfa).title
    'The 1,024 states by distance from the start'
    """
    return (_diagram(dfa) if dfa.states <= _MOST_STATES else None) or _census(dfa)


def sink_of(dfa: Dfa) -> int | None:
    """Return the state from which no word is accepted, if there is one."""
    return next((q for q, row in enumerate(dfa.rows) if not dfa.accepting[q] and set(row) <= {q}), None)


def _diagram(dfa: Dfa) -> Picture | None:
    hidden = sink_of(dfa) if dfa.states > _SINK_DRAWN_UP_TO else None
    component = strong_components(dfa.rows)
    states = sorted((q for q in range(dfa.states) if q != hidden), key=lambda q: (component[q], q))
    edges: Edges = {}
    for node, state in enumerate(states):
        for letter, target in enumerate(dfa.rows[state]):
            if target != hidden:
                edges.setdefault((node, states.index(target)), []).append(letter)
    if len(edges) > _MOST_EDGES:
        return None
    labels = {ends: letters_label(dfa.alphabet, letters) for ends, letters in edges.items()}
    moves = sorted((ends for ends in edges if ends[0] != ends[1]), key=lambda ends: ends[0] > ends[1])
    rooms = [_state_room(labels.get((node, node))) for node in range(len(states))]
    layout = arrange(
        rooms, [(*e, Room(_width(labels[e]), 9, 9)) for e in moves], gap=24, spacing=15, lean=0.45
    )
    if layout is None or layout.crossings > _MOST_CROSSINGS or max(layout.lengths) > _WIDEST:
        return None
    canvas = Canvas()
    _draw_edges(canvas, layout, moves)
    for ends, at in zip(moves, layout.labels, strict=True):
        _draw_label(canvas, at, labels[ends])
    for node, (state, at) in enumerate(zip(states, layout.nodes, strict=True)):
        _draw_state(canvas, at, state, bool(dfa.accepting[state]), labels.get((node, node)))
    caption = "State 0 is the start, and a double ring accepts."
    if any(label.startswith("Σ") for label in labels.values()):
        caption += " Σ is the alphabet."
    if hidden is not None:
        caption += f" Every missing edge leads to state {hidden}, the sink."
        bottom = max(at.imag + _RADIUS for at in chain(layout.nodes, *layout.routes))
        canvas.text(complex(-24, bottom + 20), f"not drawn: state {hidden}, the sink", SMALL)
    return canvas.picture("The minimal DFA", caption)


def _width(label: str) -> float:
    return _LABEL.width(_LABEL.cut(label, _LABEL_ROOM)) + 8


def _state_room(loop: str | None) -> Room:
    if loop is None:
        return Room(2 * _RADIUS, _RADIUS + 2, _RADIUS + 2)
    return Room(max(2 * _RADIUS, _width(loop)), _RADIUS + _LOOP + 14, _RADIUS + 2)


def _draw_label(canvas: Canvas, at: complex, label: str) -> None:
    size = complex(_width(label), 16)
    canvas.box(at - size / 2, size, GROUND, radius=6)
    canvas.text(at, _LABEL.cut(label, _LABEL_ROOM), _LABEL, "middle", label)


def _draw_state(canvas: Canvas, at: complex, state: int, accepting: bool, loop: str | None) -> None:
    if state == 0:
        canvas.line(at - _RADIUS - 26, at - _RADIUS - 1, INK, arrow=True)
    if loop is not None:
        out, back = (cmath.rect(1, -cmath.pi / 2 + turn) for turn in (-0.4, 0.4))
        reach = _RADIUS + _LOOP + 8
        points = [out * _RADIUS, out * reach - 5, back * reach + 5, back * (_RADIUS + 1)]
        canvas.curve([at + point for point in points], MUTED, arrow=True)
        _draw_label(canvas, at - (_RADIUS + _LOOP + 7) * 1j, loop)
    canvas.circle(at, _RADIUS, *((GREEN.tint, GREEN.strong) if accepting else (GREY.tint, INK)))
    if accepting:
        canvas.circle(at, _RADIUS - 3.5, "none", GREEN.strong)
    canvas.text(at, str(state), Font(14), "middle")


def _draw_edges(canvas: Canvas, layout: Layout, moves: list[tuple[int, int]]) -> None:
    fans: dict[tuple[int, bool], list[complex]] = {}
    for (source, target), route in zip(moves, layout.routes, strict=True):
        fans.setdefault((source, source < target), []).append(route[0])
        fans.setdefault((target, target < source), []).append(route[-1])
    ports = {
        (node, toward): port
        for (node, _), fan in fans.items()
        for toward, port in _ports(layout.nodes[node], fan).items()
    }
    for (source, target), route in zip(moves, layout.routes, strict=True):
        out, back = ports[source, route[0]], ports[target, route[-1]]
        points = [layout.nodes[source] + out * _RADIUS, *route, layout.nodes[target] + back * (_RADIUS + 1)]
        canvas.curve(_spline(points, out, -back), MUTED, arrow=True)


def _ports(centre: complex, fan: list[complex]) -> dict[complex, complex]:
    """Return the directions of the edges on one side of a state: apart, and clear of its loop."""
    fan = sorted(fan, key=lambda point: point.imag)
    side, widest = (1 if fan[0].real > centre.real else -1), 0.95
    step = min(0.42, 2 * widest / len(fan))
    angles = [cmath.phase(complex(abs((p - centre).real), (p - centre).imag)) * 1.15 for p in fan]
    for at in range(len(fan)):
        angles[at] = max(angles[at], angles[at - 1] + step if at else -widest)
    for at in reversed(range(len(fan))):
        angles[at] = min(angles[at], angles[at + 1] - step if at + 1 < len(fan) else widest)
    return {point: side * cmath.rect(1, side * angle) for point, angle in zip(fan, angles, strict=True)}


def _spline(points: list[complex], first: complex, last: complex) -> list[complex]:
    """Return a smooth curve through the points that does not swing out past them."""
    slopes = [(q - p).imag / (q - p).real for p, q in pairwise(points)]
    side = 1 if points[-1].real > points[0].real else -1
    means = (2 * s * t / (s + t) if s * t > 0 else 0 for s, t in pairwise(slopes))
    headings = [first, *(side * complex(1, slope) / abs(complex(1, slope)) for slope in means), last]
    curve = points[:1]
    for (p, leaving), (q, arriving) in pairwise(zip(points, headings, strict=True)):
        reach = min(abs(q - p) / 3, abs((q - p).real) / 1.6)
        curve += [p + leaving * reach, q - arriving * reach, q]
    return curve


def _depths(dfa: Dfa) -> list[int]:
    """Return the length of the shortest word to each state."""
    found = {0: 0}
    for state, row in enumerate(dfa.rows):
        for target in row:
            found.setdefault(target, found[state] + 1)
    return [found[state] for state in range(dfa.states)]


def _census(dfa: Dfa) -> Picture:
    depth = _depths(dfa)
    span = max(depth) // _BARS + 1
    everything = Counter(d // span for d in depth)
    accepting = Counter(d // span for d, final in zip(depth, dfa.accepting, strict=True) if final)
    canvas, step = Canvas(), min(_CHART.real / len(everything), 56)
    scale, figures = _CHART.imag / max(everything.values()), replace(SMALL, size=11)
    for bar, total in everything.items():
        left, middle = bar * step + step * 0.12, (bar + 0.5) * step
        for amount, colour in ((total, RULE), (accepting[bar], GREEN.strong)):
            height = max(amount * scale, 1.5) if amount else 0
            canvas.box(complex(left, -height), complex(step * 0.76, height), colour)
        if figures.width(f"{total:,}") < step or bar == everything.most_common(1)[0][0]:
            canvas.text(complex(middle, -total * scale - 10), f"{total:,}", Font(11), "middle")
        if bar % (int(figures.width(f"{max(depth):,} ") / step) + 1) == 0:
            canvas.text(complex(middle, 12), f"{bar * span:,}", figures, "middle")
    right = len(everything) * step
    canvas.line(0, right, MUTED)
    bins = f", {span} lengths to a bar" if span > 1 else ""
    canvas.text(complex(right / 2, 32), f"length of the shortest word to the state{bins}", SMALL, "middle")
    final = sum(accepting.values())
    keys = ((GREEN.strong, f"{final:,} accepting"), (RULE, f"{dfa.states - final:,} rejecting"))
    for row, (colour, text) in enumerate(keys):
        at = complex(right + 24, row * 22 - _CHART.imag)
        canvas.box(at, 12 + 12j, colour, radius=2)
        canvas.text(at + 19 + 6j, text, Font(12))
    caption = (
        "The DFA has too many states or edges for a diagram that can be read, so its states are counted."
    )
    return canvas.picture(f"The {count(dfa.states, 'state')} by distance from the start", caption)
