"""Where a language lies among the four classes (Table 1), and its witnesses as words with verdicts."""

from __future__ import annotations

from dataclasses import replace

from synth.algebra import Analysis
from synth.language.labels import superscript
from synth.language.transducer import Transducer
from synth.views.canvas import Canvas, Picture
from synth.views.font import Font
from synth.views.markup import tag
from synth.views.palette import AMBER, BLUE, GREEN, GREY, GROUND, INK, VIOLET, Hue

CLASS_NAMES = {
    "definite": "definite",
    "r_trivial": "R-trivial",
    "locally_r_trivial": "locally R-trivial",
    "star_free": "star-free",
}
_LONGEST_CYCLE = 500  # in letters, of a witness that is written out for one whole turn
# Each region with its attention, hue, top left corner and size.
_REGIONS = (
    ("regular", "out here no transformer of this kind exists", GREY, 0j, 560 + 300j),
    ("star-free", "soft attention · U3", VIOLET, 14 + 48j, 532 + 240j),
    ("locally R-trivial", "sliding below sharp · U1, U2", GREEN, 28 + 96j, 504 + 180j),
    ("definite", "sliding · U1", BLUE, 42 + 144j, 316 + 112j),
    ("R-trivial", "sharp · U2", AMBER, 202 + 152j, 316 + 112j),
)


def place_of(analysis: Analysis) -> str:
    """Return the smallest region that holds the language, in words.

    >>> from synth import classify
    >>> [place_of(classify(pattern)) for pattern in ("ab", "(ab)*", "(aa)*")]
    ['definite and R-trivial', 'locally R-trivial', 'not star-free']
    """
    inside = [key for key in CLASS_NAMES if analysis.classes[key]]
    smallest = [key for key in inside if key in ("definite", "r_trivial")] or inside[:1]
    return " and ".join(CLASS_NAMES[key] for key in smallest) or "not star-free"


def classes_picture(analysis: Analysis) -> Picture:
    """Draw the four classes as nested regions, with a mark for the language."""
    canvas = Canvas()
    for _, _, hue, at, size in _REGIONS[:3]:
        canvas.box(at, size, hue.tint, hue.strong, 14)
    for _, _, hue, at, size in _REGIONS[3:]:
        place = {"x": at.real, "y": at.imag, "width": size.real, "height": size.imag}
        canvas.add(tag("rect", **place, rx=14, fill=hue.tint, fill_opacity=0.9 if hue is BLUE else 0.65))
    for name, attention, hue, at, size in _REGIONS:
        canvas.box(at, size, "none", hue.strong, 14)
        if hue is AMBER:
            _name(canvas, at + size.real - 14, name, attention, hue, "end")
        else:
            _name(canvas, at + 14, name, attention, hue, "start")
    marks = {
        "not star-free": 470 + 24j,
        "star-free": 456 + 72j,
        "locally R-trivial": 442 + 120j,
        "definite": 122 + 220j,
        "definite and R-trivial": 280 + 204j,
        "R-trivial": 438 + 228j,
    }
    mark = marks[place_of(analysis)]
    canvas.box(mark - 62 - 13j, 124 + 26j, INK, radius=13)
    canvas.text(mark, "this language", Font(13, GROUND, bold=True), "middle")
    caption = f"The language is {place_of(analysis)}. Each class is what one kind of attention can accept."
    return canvas.picture("The language among the four classes", caption)


def _name(canvas: Canvas, at: complex, name: str, attention: str, hue: Hue, anchor: str) -> None:
    font = Font(14, hue.strong, bold=True)
    canvas.text(at + 17j, name, font, anchor)
    canvas.text(at + 34j, attention, replace(font, size=12, bold=False), anchor)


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
