"""Models for the checker's tests, built by the compiler but not checked by it."""

from functools import cache

from synth.algebra import analyse
from synth.base.kinds import Profile
from synth.base.options import Options
from synth.driver import pipeline
from synth.driver.pipeline import Work, decompose, synthesise
from synth.driver.task import Task
from synth.language import read_pattern
from tests.cascade.finding import shallowest_cascade

_cascade = cache(shallowest_cascade)


@cache
def language(pattern, alphabet=None):
    return read_pattern(pattern, alphabet=alphabet).dfa


def model_of(dfa, profile=None, dtype="bfloat16", layer_norm=False):
    """Return the weights for a DFA or a pattern."""
    dfa = language(dfa) if isinstance(dfa, str) else dfa
    profile = profile or analyse(dfa).weakest_profile
    task = Task(dfa, Options(dtype=dtype, layer_norm=layer_norm))
    return synthesise(Work(task, profile=Profile(profile), cascade=_cascade(dfa, profile))).model


@cache
def built(subject, **options):
    """Return the weights that the pipeline makes with these options, for a pattern or a machine."""
    task = Task(language(subject) if isinstance(subject, str) else subject, Options(**options))
    return synthesise(decompose(pipeline.analyse(Work(task)))).model
