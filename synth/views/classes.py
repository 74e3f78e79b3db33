"""Where a language lies among the classes, and its witnesses as words with verdicts."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import networkx as nx

from synth.algebra import Analysis
from synth.algebra.classes import CLASSES, smallest
from synth.base.kinds import PROFILE_CLASS
from synth.language.labels import superscript
from synth.language.transducer import Transducer
from synth.views.canvas import Canvas, Picture
from synth.views.font import SMALL, Font
from synth.views.hasse import hasse_diagram
from synth.views.palette import AMBER, GREEN, GROUND, INK, MUTED, RULE

_LONGEST_CYCLE = 500  # in letters, of a witness that is written out for one whole turn
_NAME, _NAME_ROOM, _LINE, _PAD = Font(12.5), 132, 15, 7
_REGULAR = "regular"  # the class that holds all others
_ATTENTION = {key: f"{profile} attention" for profile, key in PROFILE_CLASS.items()}


def verdicts_of(analysis: Analysis) -> dict[str, bool | None]:
    """Return whether the language is in each class that the analysis asked about; None past a limit."""
    return {**analysis.classes, **(analysis.other_classes or {})}


def least_names(verdicts: Mapping[str, bool | None]) -> list[str]:
    """Return the names of the smallest of some classes that are known to hold a language.

    >>> least_names({"definite": True, "r_trivial": True, "star_free": True})
    ['definite', 'R-trivial']
    """
    return [CLASSES[key].name for key in smallest(verdicts)]


def classes_picture(analysis: Analysis) -> Picture:
    """Draw the classes in the order of inclusion (a Hasse diagram), and mark those that hold the language."""
    verdicts = {_REGULAR: True, **verdicts_of(analysis)}
    least = set(smallest(verdicts_of(analysis))) or {_REGULAR}
    includes = nx.DiGraph((x, key) for key, row in CLASSES.items() for x in (*row.implies, _REGULAR))
    covers = nx.transitive_reduction(nx.transitive_closure_dag(includes).subgraph(verdicts))
    keys = list(nx.lexicographical_topological_sort(covers))
    boxes = [_box(key, verdicts[key], key in least) for key in keys]
    edges = sorted((keys.index(upper), keys.index(lower)) for upper, lower in covers.edges)
    colours = [GREEN.strong if verdicts[keys[lower]] else RULE for _, lower in edges]
    canvas = hasse_diagram(boxes, edges, colours, gap=15)
    assert canvas is not None, "the table of classes is small"
    caption = (
        "A line joins a class to a smaller one below it. The language is in those marked ✓, of which the "
        "filled ones are the smallest, and not in those marked ✗."
    ) + " A class marked ? was left undecided at a limit." * (None in verdicts.values())
    return canvas.picture("The language among the classes", caption)


def _box(key: str, inside: bool | None, is_least: bool) -> Picture:
    mark, fill, stroke, ink = {
        True: ("✓", GREEN.strong if is_least else GREEN.tint, GREEN.strong, GROUND if is_least else INK),
        False: ("✗", GROUND, RULE, MUTED),
        None: ("?", AMBER.tint, AMBER.strong, INK),
    }[inside]
    name, font = CLASSES[key].name if key in CLASSES else key, replace(_NAME, colour=ink)
    lines = [(line, font) for line in font.wrap(f"{mark} {name}", _NAME_ROOM, 4)]
    if key in _ATTENTION:
        lines.append((_ATTENTION[key], replace(SMALL, colour=GROUND if is_least else MUTED)))
    size = complex(max(font.width(line) for line, font in lines), len(lines) * _LINE) + 2 * _PAD * (1 + 0.7j)
    canvas = Canvas()
    canvas.box(-size / 2, size, fill, stroke, 8)
    for number, (line, font) in enumerate(lines):
        canvas.text((number - (len(lines) - 1) / 2) * _LINE * 1j, line, font, "middle")
    return canvas.picture("", "", margin=0)


def witness_words(dfa: Transducer, name: str, witness: dict[str, list[str]]) -> list[tuple[str, list[str]]]:
    """Return two words from a class's witness that get different outputs, each with its formula.

    >>> from synth import to_dfa
    >>> pair = witness_words(to_dfa("(aaa)*"), "star_free", {"u": [], "x": ["a"], "z": []})
    >>> [(formula, "".join(word)) for formula, word in pair]
    [('u x³ z', 'aaa'), ('u x⁴ z', 'aaaa')]
    """
    u, v, e, x, y, z = (witness.get(part, []) for part in "uvexyz")
    n = _period(dfa, u, x) if name == "star_free" else 2
    power, next_power = superscript(n), superscript(n + 1)
    return {
        "definite": [(f"u e{power} z", u + e * n + z), (f"v e{power} z", v + e * n + z)],
        "r_trivial": [
            (f"u (xy){power} z", u + (x + y) * n + z),
            (f"u (xy){power} x z", u + (x + y) * n + x + z),
        ],
        "locally_r_trivial": [
            (f"u (exey){power} e z", u + (e + x + e + y) * n + e + z),
            (f"u (exey){power} exe z", u + (e + x + e + y) * n + e + x + e + z),
        ],
        "star_free": [(f"u x{power} z", u + x * n + z), (f"u x{next_power} z", u + x * (n + 1) + z)],
    }[name]


def _period(dfa: Transducer, u: list[str], x: list[str]) -> int:
    """Return how often x must follow u to lead back to the same state, or 0 if that takes too long a word."""
    step = dfa.alphabet.encode(x) or []
    state = start = dfa.walk(dfa.alphabet.encode(u) or [])
    for turns in range(1, _LONGEST_CYCLE // max(len(step), 1) + 1):
        if (state := dfa.walk(step, state)) == start:
            return turns
    return 0
