"""The one picture that stands for each of the compiler's objects, as in a notebook."""

from __future__ import annotations

from synth.algebra import Analysis
from synth.base.errors import InputError
from synth.base.kinds import Profile
from synth.cascade.form import Cascade
from synth.driver.result import Compiled
from synth.language.transducer import Transducer
from synth.views.automaton import dfa_picture
from synth.views.canvas import stacked
from synth.views.cascade import cascade_picture
from synth.views.classes import classes_picture


def picture(subject: Transducer | Analysis | Cascade | Compiled) -> str:
    """Return the SVG of an automaton, of a language's classes, of a cascade or of a model.

    >>> import synth
    >>> picture(synth.to_dfa("(ab)*"))[:4]
    '<svg'
    """
    match subject:
        case Transducer():
            drawn = dfa_picture(subject)
        case Analysis():
            drawn = classes_picture(subject)
        case Cascade():
            drawn = cascade_picture(subject, next(filter(subject.fits, Profile)))
        case Compiled():
            parts = [dfa_picture(subject.dfa)]
            parts += [cascade_picture(subject.cascade, subject.model.profile)] if subject.cascade else []
            drawn = stacked("The automaton and its model", parts)
        case _:
            raise InputError(
                "a picture is of a Dfa, a Transducer, an Analysis, a Cascade or a Compiled, "
                f"not {type(subject).__name__}"
            )
    return drawn._repr_svg_()
