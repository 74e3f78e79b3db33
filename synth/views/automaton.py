"""The minimal DFA: a state diagram, or for a large one the part near its start."""

from __future__ import annotations

import cmath
from itertools import chain, pairwise
from textwrap import wrap

from synth.base.graphs import strong_components
from synth.language.alphabet import FIRST_LETTER
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.views.canvas import Canvas, Picture
from synth.views.census import accepting_states, census_picture
from synth.views.font import SMALL, Font
from synth.views.layout import Placement, Room, arrange
from synth.views.palette import GREEN, GREY, GROUND, INK, MUTED, RULE
from synth.views.words import letters_label, outputs_label

_MOST_STATES, _MOST_EDGES, _MOST_CROSSINGS, _WIDEST = 26, 72, 24, 2400
_SINK_DRAWN_UP_TO = 3  # states
_RADIUS, _LOOP = 17, 26
_LABEL, _LABEL_LENGTH, _LINE, _MOST_ANSWERS = Font(13, mono=True), 18, 16, 4
_ACCEPTS, _GIVES = "a double ring accepts", "the edge x / y reads x and gives y"
_FIRST_STATES = 9  # of a large DFA, at most

Edges = dict[tuple[int, int], list[int]]  # the letters from one state to another


def automaton_picture(dfa: Transducer) -> Picture:
    """Draw the minimal DFA, or a machine with labels, with the state numbers that the cascade's names use."""
    whole = _diagram(dfa, dfa.states, _MOST_CROSSINGS, _WIDEST) if dfa.states <= _MOST_STATES else None
    return whole or _summary(dfa)


def machine_name(dfa: Transducer) -> str:
    """Return what a report calls a machine."""
    return "DFA" if isinstance(dfa, Dfa) else "machine"


def state_mark(state: int) -> str:
    """Return the class that a state's circle has in a picture."""
    return f"q{state}"


def sink_of(dfa: Transducer) -> int | None:
    """Return the state from which no word is accepted, if there is one."""
    if not isinstance(dfa, Dfa):
        return None
    return next((q for q in dfa.sinks if not dfa.accepting[q]), None)


def _summary(dfa: Transducer) -> Picture:
    tries = (_diagram(dfa, first, 2, 850) for first in range(min(dfa.states - 1, _FIRST_STATES), 0, -1))
    start, canvas = next(filter(None, tries)), Canvas()
    canvas.paste(-start.width / 2, start)
    caption = (
        f"The {machine_name(dfa)} is too large to draw in full. {start.caption} The mark … stands "
        "for all the other states, whose edges are not drawn."
    )
    if chart := census_picture(dfa):
        canvas.paste(complex(-chart.width / 2, start.height), chart)
        caption += f" {chart.caption}"
    title = f"The start of a minimal {machine_name(dfa)} of {dfa.states:,} states"
    return canvas.picture(title, caption, margin=0)


def _edges(dfa: Transducer, first: int, hidden: int | None) -> tuple[list[int | None], Edges]:
    """Return the states to draw from left to right, and the letters between each two places in that list.

    The states from `first` on share one place, None, and the `hidden` state has none.
    """
    component = strong_components([[q for q in row if q < first] for row in dfa.rows[:first]])
    states = sorted((q for q in range(first) if q != hidden), key=lambda q: (component[q], q))
    edges: Edges = {}
    for node, state in enumerate(states):
        for letter, target in enumerate(dfa.rows[state]):
            if target != hidden:
                end = states.index(target) if target < first else len(states)
                edges.setdefault((node, end), []).append(letter)
    return [*states, *[None] * any(end == len(states) for _, end in edges)], edges


def _diagram(dfa: Transducer, first: int, most_crossings: int, widest: float) -> Picture | None:
    hidden = sink_of(dfa) if dfa.states > _SINK_DRAWN_UP_TO else None
    states, edges = _edges(dfa, first, hidden)
    if len(edges) > _MOST_EDGES:
        return None
    labels = {ends: _label(dfa, states[ends[0]] or 0, letters) for ends, letters in edges.items()}
    moves = sorted((ends for ends in edges if ends[0] != ends[1]), key=lambda ends: ends[0] > ends[1])
    rooms = [_state_room(labels.get((node, node))) for node in range(len(states))]
    labelled = [(*ends, _label_room(labels[ends])) for ends in moves]
    layout = arrange(rooms, labelled, gap=26, spacing=15, lean=0.45)
    if layout is None or layout.crossings > most_crossings or max(layout.lengths) > widest:
        return None
    canvas, accepting = Canvas(), accepting_states(dfa)
    _draw_edges(canvas, layout, moves)
    for ends, at in zip(moves, layout.labels, strict=True):
        _draw_label(canvas, at, labels[ends])
    for node, (state, at) in enumerate(zip(states, layout.nodes, strict=True)):
        if state is None:
            canvas.circle(at, _RADIUS, GROUND, RULE)
            canvas.text(at - 3j, "…", Font(16, MUTED), "middle")
        else:
            _draw_state(canvas, at, state, state in accepting, labels.get((node, node)))
    caption = f"State 0 is the start, and {_ACCEPTS if isinstance(dfa, Dfa) else _GIVES}."
    if any(label[0].startswith("Σ") for label in labels.values()):
        caption += " Σ is the alphabet."
    if hidden is not None:
        caption += f" Every missing edge leads to state {hidden}, the sink."
        bottom = max(at.imag + _RADIUS for at in chain(layout.nodes, *layout.routes))
        middle = complex(max(layout.lengths) / 2, bottom + 16)
        canvas.text(middle, f"not drawn: state {hidden}, the sink", SMALL, "middle")
    return canvas.picture(f"The minimal {machine_name(dfa)}", caption)


def _label(dfa: Transducer, state: int, letters: list[int]) -> list[str]:
    """Return the lines of an edge's label. No symbol is cut, since two may differ only at their ends."""
    if isinstance(dfa, Dfa):
        text = letters_label(dfa.alphabet, letters)
        return wrap(text, _LABEL_LENGTH, break_long_words=False, break_on_hyphens=False)
    alike: dict[int, list[int]] = {}
    for letter in letters:
        alike.setdefault(int(dfa.emits[state, FIRST_LETTER + letter]), []).append(letter)
    lines = [
        f"{letters_label(dfa.alphabet, group)} / {outputs_label(dfa, dfa.output.named(dfa.answers[answer]))}"
        for answer, group in alike.items()
    ]
    return lines[:_MOST_ANSWERS] + [f"+{len(lines) - _MOST_ANSWERS}"] * (len(lines) > _MOST_ANSWERS)


def _label_room(label: list[str]) -> Room:
    reach = len(label) * _LINE / 2 + 1
    return Room(max(map(_LABEL.width, label)) + 8, reach, reach)


def _state_room(loop: list[str] | None) -> Room:
    if loop is None:
        return Room(2 * _RADIUS, _RADIUS + 2, _RADIUS + 2)
    return Room(max(2 * _RADIUS, _label_room(loop).length), _RADIUS + _LOOP + len(loop) * _LINE, _RADIUS + 2)


def _draw_label(canvas: Canvas, at: complex, label: list[str]) -> None:
    size = complex(_label_room(label).length, len(label) * _LINE)
    canvas.box(at - size / 2, size, GROUND, radius=6)
    for number, line in enumerate(label):
        canvas.text(at + (number - (len(label) - 1) / 2) * _LINE * 1j, line, _LABEL, "middle")


def _draw_state(canvas: Canvas, at: complex, state: int, accepting: bool, loop: list[str] | None) -> None:
    if state == 0:
        canvas.line(at - _RADIUS - 26, at - _RADIUS - 1, INK, arrow=True)
    if loop is not None:
        out, back = (cmath.rect(1, -cmath.pi / 2 + turn) for turn in (-0.4, 0.4))
        reach = _RADIUS + _LOOP + 8
        points = [out * _RADIUS, out * reach - 5, back * reach + 5, back * (_RADIUS + 1)]
        canvas.curve([at + point for point in points], MUTED, arrow=True)
        _draw_label(canvas, at - (_RADIUS + _LOOP + _label_room(loop).before) * 1j, loop)
    fill, stroke = (GREEN.tint, GREEN.strong) if accepting else (GREY.tint, INK)
    canvas.circle(at, _RADIUS, fill, stroke, state_mark(state))
    if accepting:
        canvas.circle(at, _RADIUS - 3.5, "none", GREEN.strong)
    canvas.text(at, str(state), Font(14), "middle")


def _draw_edges(canvas: Canvas, layout: Placement, moves: list[tuple[int, int]]) -> None:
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
    """Return, for each point of `fan`, the direction in which the edge to it leaves a state's circle.

    The points lie on one side of the state. The directions keep apart, and clear of the state's loop.
    """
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
