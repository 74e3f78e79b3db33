"""A chart of a large DFA's states by their distance from the start."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.views.canvas import Canvas, Picture
from synth.views.font import SMALL, Font
from synth.views.palette import GREEN, MUTED, RULE

_BARS, _CHART, _NARROW = 40, 600 + 110j, 3


def accepting_states(dfa: Transducer) -> set[int]:
    """Return the states that accept. A machine with labels has none."""
    return set(dfa.accepting.nonzero()[0].tolist()) if isinstance(dfa, Dfa) else set()


def _depths(dfa: Transducer) -> list[int]:
    """Return the length of the shortest word to each state."""
    found = {0: 0}
    for state, row in enumerate(dfa.rows):
        for target in row:
            found.setdefault(target, found[state] + 1)
    return [found[state] for state in range(dfa.states)]


def census_picture(dfa: Transducer) -> Picture | None:
    """Draw the chart, unless the DFA is nearly a chain and its bars would all be alike."""
    depth = _depths(dfa)
    if max(Counter(depth).values()) <= _NARROW:
        return None
    span = max(depth) // _BARS + 1
    everything = Counter(d // span for d in depth)
    accepting = Counter(depth[state] // span for state in accepting_states(dfa))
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
    for row, (colour, text) in enumerate(keys if isinstance(dfa, Dfa) else ()):
        at = complex(right + 24, row * 22 - _CHART.imag)
        canvas.box(at, 12 + 12j, colour, radius=2)
        canvas.text(at + 19 + 6j, text, Font(12))
    return canvas.picture("The states by distance", "The chart counts all states by distance from the start.")
