"""Models for the checker's tests, built by the compiler but not checked by it."""

from functools import cache
from pathlib import Path
from zipfile import ZipFile

from synth.algebra import analyse
from synth.algebra.decisions import Loops
from synth.base.kinds import Profile
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cascade.towers.encode import encode
from synth.cascade.towers.holonomy import holonomy_tower
from synth.cascade.towers.minimise import minimise
from synth.driver import pipeline
from synth.driver.pipeline import Work, decompose, synthesise
from synth.driver.task import Task
from synth.language import read_pattern, read_written
from synth.language.prediction import machine_for
from synth.lowering.phases import separated
from synth.lowering.weights import lower
from synth.model.folder import model_from_files
from synth.trials.alignment import as_holonomy
from tests.cascade.finding import shallowest_cascade

SAMPLES = Path(__file__).with_name("samples")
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


@cache
def released(name):
    """Return the weights and the machine of a folder that release 50e519f wrote, which has no certificate."""
    with ZipFile(SAMPLES / f"{name}.zip") as archive:
        files = {member: archive.read(member) for member in archive.namelist()}
    model = model_from_files(files)
    return model, machine_for(read_written(files["language.json"]), model.output.kind)


def tower_of(dfa, by_ranks=False, period=1, dtype="bfloat16"):
    """Return the model of a machine's plain holonomy tower, and a certificate that is fitted to it."""
    tower = holonomy_tower(Loops(dfa, period), Limits(), by_ranks=by_ranks)
    cascade = separated(encode(minimise(tower)), Profile.SOFT)
    model = lower(cascade, Profile.SOFT, dtype)[0]
    return model, as_holonomy(model, dfa, Limits(), by_ranks=by_ranks)
