"""The cascade: its levels from the input on, each component with its name and what sets it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from synth.base.kinds import Prime, Profile
from synth.cascade.form import Cascade, Level, layers_for
from synth.text.wording import counted
from synth.views.canvas import Canvas, Picture
from synth.views.conditions import Conditions, memory_of
from synth.views.font import SMALL, Font
from synth.views.palette import GREEN, GREY, GROUND, MUTED, PRIME_HUES, RULE, Hue
from synth.views.words import outputs_label

PRIME_NAMES = {Prime.U1: "delay", Prime.U2: "latch", Prime.U3: "flip-flop"}
_MEANINGS = {
    Prime.U1: "A delay (U1) is cleared by every letter that does not set it.",
    Prime.U2: "A latch (U2) stays 1 once it is set.",
    Prime.U3: "A flip-flop (U3) is set, cleared or left as it is.",
}
_MOST_LEVELS, _FIRST, _LAST, _MOST_CARDS = 10, 4, 2, 6
_SIDE, _CARDS, _PAD, _GAP, _LINE = 140, 720, 9, 20, 16
_WIDTH = _SIDE + _CARDS + _PAD
_NAME, _RULE = Font(12.5), Font(11.5, MUTED, mono=True)


def layer_spans(cascade: Cascade, profile: Profile) -> list[range]:
    """Return the layers that act as each level."""
    sizes = [layers_for([level.prime], profile) for level in cascade.levels]
    return [range(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]


def contents(levels: Sequence[Level]) -> list[str]:
    """Return how many components of each prime, and how many counters, some levels hold."""
    totals = Counter(f"{x.prime} {PRIME_NAMES[x.prime]}" for x in levels for _ in x.components)
    totals.update("counter" for level in levels for _ in level.counters)
    return [f"{total:,} × {kind}" for kind, total in sorted(totals.items())]


def cascade_picture(cascade: Cascade, profile: Profile) -> Picture:
    """Draw a cascade, with the layers that its levels take in a profile. A deep one is cut in the middle."""
    canvas, conditions, spans = Canvas(), Conditions(cascade), layer_spans(cascade, profile)
    levels = cascade.levels
    skipped = range(_FIRST, len(levels) - _LAST) if len(levels) > _MOST_LEVELS else range(0)
    output = cascade.output
    tokens = "bos, the letters of the word" + ", eos" * output.at_eos
    tokens += f", each with its position mod {cascade.period}" * (cascade.period > 1)
    top = _terminal(canvas, 0, "input", tokens, GREY)
    for number, level in enumerate(levels):
        if number not in skipped:
            top = _level(canvas, _arrow(canvas, top), number, level, spans[number], conditions)
        elif number == skipped[0]:
            top = _skipped(canvas, _arrow(canvas, top), levels, skipped)
    if output.at_eos:
        _terminal(canvas, _arrow(canvas, top), "at eos", conditions.verdict().text, GREEN)
    else:
        answers = f"on or off for each of {outputs_label(cascade, output.names)}"
        _terminal(canvas, _arrow(canvas, top), "at each token", answers, GREEN)
    meanings = [text for prime, text in _MEANINGS.items() if cascade.count(prime)]
    meanings += ["A counter holds a whole number."] * cascade.has_counters
    reading = "A component is 0 at first. It reads the letter, and earlier levels as they were before it."
    return canvas.picture("The cascade", " ".join([reading, *meanings]))


def _arrow(canvas: Canvas, top: float) -> float:
    canvas.line(complex(_SIDE / 2, top), complex(_SIDE / 2, top + _GAP - 1), MUTED, arrow=True)
    return top + _GAP


def _terminal(canvas: Canvas, top: float, name: str, text: str, hue: Hue) -> float:
    font = Font(12.5, mono=hue is GREEN)
    canvas.box(top * 1j, _WIDTH + 32j, hue.tint, hue.strong, 16)
    canvas.text(complex(14, top + 16), name, Font(13, hue.strong, bold=True))
    canvas.text(complex(_SIDE + _PAD, top + 16), font.cut(text, _CARDS - 2 * _PAD), font, hint=text)
    return top + 32


def _level(
    canvas: Canvas, top: float, number: int, level: Level, layers: range, conditions: Conditions
) -> float:
    hue, parts = PRIME_HUES[level.prime], memory_of(level)
    shown = parts if len(parts) <= _MOST_CARDS else parts[: _MOST_CARDS - 1]
    cards = [(part.id, part.name, [rule.text for rule in conditions.of(part)]) for part in shown]
    if len(shown) < len(parts):
        cards.append(("…", f"and {len(parts) - len(shown):,} more", []))
    columns = 2 if len(cards) == 4 else min(len(cards), 3)
    width = (_CARDS + _PAD) / columns - _PAD
    texts = [_card_lines(*card, width - 2 * _PAD) for card in cards]
    row = max(2, *map(len, texts)) * _LINE + 2 * _PAD + 4
    kinds = contents([level])
    height = max(-(-len(cards) // columns) * row + _PAD, 44 + _LINE * len(kinds))
    canvas.box(top * 1j, complex(_WIDTH, height), hue.tint, hue.strong, 10)
    span = f"layer {layers[0]}" if len(layers) == 1 else f"layers {layers[0]}, {layers[-1]}"
    canvas.text(complex(14, top + 17), f"level {number}", Font(13, hue.strong, bold=True))
    for line, text in enumerate([*kinds, span], 1):
        canvas.text(complex(14, top + 17 + line * _LINE), text, SMALL if text is span else Font(12))
    for index, (card, lines) in enumerate(zip(cards, texts, strict=True)):
        at = complex(_SIDE + index % columns * (width + _PAD), top + _PAD + index // columns * row)
        canvas.box(at, complex(width, row - _PAD), GROUND, RULE, 6)
        canvas.text(at + complex(_PAD, 14.5), card[0], _id_font(hue))
        for place, (indent, text, font) in enumerate(lines):
            hint = card[1] if font is _NAME else "; ".join(card[2])
            canvas.text(at + complex(_PAD + indent, 14.5 + place * _LINE), text, font, hint=hint)
    return top + height


def _id_font(hue: Hue) -> Font:
    return replace(_NAME, colour=hue.strong, mono=True, bold=True)


def _card_lines(id: str, name: str, rules: list[str], room: float) -> list[tuple[float, str, Font]]:
    indent = _id_font(GREY).width(id) + 8
    lines = [(indent, line, _NAME) for line in _NAME.wrap(name, room - indent, 3)]
    return lines + [(indent, line, _RULE) for rule in rules for line in _RULE.wrap(rule, room - indent, 3)]


def _skipped(canvas: Canvas, top: float, levels: tuple[Level, ...], skipped: range) -> float:
    """Draw the `skipped` levels as a bar chart of their numbers of components, and return its lower edge."""
    hidden = levels[skipped[0] : skipped[-1] + 1]
    totals = contents(hidden)
    widest = max(len(memory_of(level)) for level in hidden)
    tall = max(78, 33 + 15 * len(totals))
    canvas.box(top * 1j, _WIDTH + tall * 1j, GREY.tint, RULE, 10)
    canvas.text(complex(14, top + 17), f"levels {skipped[0]}–{skipped[-1]}", Font(13, bold=True))
    for row, text in enumerate(totals):
        canvas.text(complex(14, top + 33 + 15 * row), text, Font(12))
    step = min(_CARDS / len(hidden), 28)
    for index, level in enumerate(hidden):
        height = max(42 * len(memory_of(level)) / widest, 2)
        at = complex(_SIDE + index * step, top + 52 - height)
        canvas.box(at, complex(step * 0.75, height), PRIME_HUES[level.prime].strong)
    key = f"a bar for each level; the highest stands for {counted(widest, 'component')}"
    canvas.text(complex(_SIDE, top + 65), key, SMALL)
    return top + tall
