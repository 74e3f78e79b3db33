"""The one picture that stands for each of the compiler's objects, as in a notebook."""

from __future__ import annotations

from synth.algebra import Analysis
from synth.base.kinds import Profile
from synth.base.limits import DEFAULT_LIMITS
from synth.cascade.form import Cascade
from synth.driver.languages import Language
from synth.driver.result import Compiled
from synth.language.reading import as_machine
from synth.views.automaton import automaton_picture
from synth.views.canvas import Picture, framed
from synth.views.cascade import cascade_picture
from synth.views.classes import classes_picture
from synth.views.examples import telling_word
from synth.views.findings import load
from synth.views.sheet import trace_sheet
from synth.views.stream import Tracer
from synth.views.summary import warning
from synth.views.trace import overview_picture, trace_picture
from synth.views.words import alphabet_label

_MOST_SYMBOLS, _MOST_ROWS = 10, 24


def picture(subject: Language | Analysis | Compiled) -> str:
    """Return the SVG of a language's automaton, of its classes, of a cascade, or of a model on a short word.

    However large the subject is, the picture stays small. It has no ids, so several can share a page.

    >>> picture("(ab)*")[:4]
    '<svg'
    """
    match subject:
        case Analysis():
            drawn = framed(classes_picture(subject), "", "")
        case Cascade():
            drawn = framed(cascade_picture(subject, next(filter(subject.fits, Profile))), "", "")
        case Compiled():
            drawn = _model_picture(load(subject, DEFAULT_LIMITS))
        case _:
            machine = as_machine(subject)
            drawn = framed(automaton_picture(machine), "", f"Alphabet: {alphabet_label(machine.alphabet)}")
    return drawn._repr_svg_()


def _model_picture(compiled: Compiled) -> Picture:
    dfa = compiled.dfa
    run = Tracer(compiled).run(telling_word(dfa)[:_MOST_SYMBOLS])
    traced = trace_picture(trace_sheet(compiled, run, _MOST_ROWS), run)
    return framed(
        overview_picture(automaton_picture(dfa), traced),
        compiled.report.get("title") or "",
        f"Alphabet: {alphabet_label(dfa.alphabet)}",
        warning(dfa, run.wrong_prefix),
    )
