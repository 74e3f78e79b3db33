"""Accuracy by length, as a picture."""

from __future__ import annotations

import math
from collections.abc import Mapping
from itertools import cycle, pairwise

from synth.base.errors import InputError
from synth.evaluation.result import CAVEAT, Evaluation
from synth.views.canvas import Canvas, Picture
from synth.views.font import SMALL, Font
from synth.views.palette import AMBER, BLUE, GREEN, RED, RULE, VIOLET

_WIDTH, _HEIGHT = 560, 240


def accuracy_plot(evaluations: Mapping[str, Evaluation]) -> Picture:
    """Return a line for each named model: the share of words that it gets right, against their length."""
    if not evaluations:
        raise InputError("a plot needs at least one evaluation")
    longest = max(1, *(found.by_length[-1].length for found in evaluations.values()))

    def at(length: float, accuracy: float) -> complex:
        return complex(_WIDTH * math.log1p(length) / math.log1p(longest), _HEIGHT * (1 - accuracy))

    canvas = Canvas()
    canvas.text(-44 - 26j, "Accuracy by length", Font(bold=True))
    for percent in range(0, 101, 25):
        canvas.line(at(0, percent / 100), at(longest, percent / 100), RULE)
        canvas.text(at(0, percent / 100) - 10, f"{percent}%", SMALL, "end")
    for length in (0, *(2**power for power in range(longest.bit_length()))):
        canvas.line(at(length, 0), at(length, 0) + 5j, RULE)
        canvas.text(at(length, 0) + 16j, str(length), SMALL, "middle")
    canvas.text(complex(_WIDTH / 2, _HEIGHT + 36), "symbols in the word", SMALL, "middle")
    hues = cycle((BLUE, AMBER, VIOLET, GREEN, RED))
    for number, ((name, found), hue) in enumerate(zip(evaluations.items(), hues, strict=False)):
        points = [at(row.length, row.accuracy) for row in found.by_length]
        for start, end in pairwise(points):
            canvas.line(start, end, hue.strong)
        key = complex(0, _HEIGHT + 62 + 20 * number)
        # Later models get smaller marks, so that equal accuracies hide none.
        for point in (*points, key):
            canvas.circle(point, max(3.5 - 2 * number, 1), hue.strong, hue.strong)
        canvas.text(
            key + 14, f"{Font().cut(name, 300)}: wrong on {found.wrong:,} of {found.words:,} words", Font()
        )
    canvas.text(complex(-4, _HEIGHT + 66 + 20 * len(evaluations)), CAVEAT, SMALL)
    return canvas.picture(
        "Accuracy by length", f"The share of tested words that each model gets right. {CAVEAT}"
    )
