"""From a language to a trained model, with a report of what it learnt."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import numpy as np

from synth import algebra
from synth.algebra import Analysis
from synth.algebra.decisions import Loops
from synth.base.errors import InexpressibleError, InputError
from synth.base.kinds import Profile
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.cascade.bounds import least_layers
from synth.driver.compiling import delivered
from synth.driver.languages import Language, read_language, spec_of
from synth.driver.refusal import choose_profile
from synth.driver.result import Compiled
from synth.driver.task import Task
from synth.driver.titles import title_of
from synth.language import Reading
from synth.language.alphabet import AlphabetForm
from synth.text.wording import counted
from synth.training.assessment import accuracy_by_length, final_proof
from synth.training.recipe import Recipe, listed_lengths
from synth.training.result import with_report


def train(
    language: Language,
    *,
    alphabet: AlphabetForm | None = None,
    complement: bool = False,
    attention: str | None = None,
    dtype: str | None = None,
    predict: str = Options.predict,
    period: int = Options.period,
    layers: int | None = None,
    heads: int | None = None,
    width: int | None = None,
    lengths: Iterable[int] | None = None,
    steps: int | None = None,
    seed: int = 0,
    until_proved: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    progress: Callable[[str], None] = lambda stage: None,
) -> Compiled:
    """Return a model that gradient descent found from random weights. Its `report` says what it learnt.

    `report["proof"]` must be read even with `until_proved`, since the steps may run out. With that option, a
    language that no such model can compute raises `InexpressibleError`.
    """
    recipe = Recipe(
        attention=attention,
        dtype=None if dtype is None else str(dtype),
        predict=predict,
        period=period,
        layers=layers,
        heads=heads,
        width=width,
        lengths=None if lengths is None else listed_lengths(lengths),
        steps=steps,
        seed=seed,
        until_proved=until_proved,
    )
    reading = read_language(language, alphabet, complement, limits, predict)
    spec = spec_of(language, alphabet, complement)
    return train_reading(reading, recipe, limits, progress, title_of(spec) if spec else None)


def train_reading(
    reading: Reading,
    recipe: Recipe,
    limits: Limits,
    progress: Callable[[str], None],
    title: str | None = None,
) -> Compiled:
    """Train a model for a language as it was read, test it by length, and ask the checker about it."""
    progress("analyse")
    task = Task(reading.dfa, recipe.options, limits)
    machine = task.machine
    analysis = algebra.analyse(reading.dfa, limits, recipe.period)
    loops = analysis.loops_of(machine, limits)
    profile = _profile(task, analysis, loops, recipe)
    progress("train")
    try:
        from synth.training import schedules
    except ImportError as error:
        advice = "`pip install torch`, or install nope-synth with its torch extra"
        raise InputError(f"training needs PyTorch ({error}): {advice}") from error
    lengths = list(recipe.lengths or range(min(max(10, 2 * machine.states), 64) + 1))
    if not len(machine.alphabet):  # the empty word is the only one
        lengths = [0]
    lessons = schedules.Lessons(recipe, profile, loops, lengths, limits, np.random.default_rng(recipe.seed))
    with schedules.repeatably():
        schedule = schedules.until_proved if recipe.until_proved else schedules.for_all_steps
        model, proof = schedule(lessons)
    progress("test")
    bands = accuracy_by_length(model, machine, lengths)
    progress("prove")
    proof = proof or final_proof(model, machine, limits, bands)
    training = {
        "seed": recipe.seed,
        "until_proved": recipe.until_proved,
        "steps": lessons.steps,
        "budget": recipe.budget,
        "attempts": lessons.attempts,
        "refuting_words": [machine.alphabet.spell(word) for word in lessons.refuting],
        "device": lessons.device,
        "lengths": lengths,
        "accuracy": [band.to_json() for band in bands],
    }
    trained = with_report(model, reading.dfa, analysis, proof, training, limits)
    return delivered(trained, recipe.options, reading.notes, title=title)


def _profile(task: Task, analysis: Analysis, loops: Loops, recipe: Recipe) -> Profile:
    """Return the profile to train. If a proof is wanted, refuse what the theorems rule out."""
    if not recipe.until_proved:
        return Profile(recipe.attention or analysis.period_profile or Profile.SOFT)
    profile = choose_profile(task, analysis)
    if recipe.layers is not None and recipe.layers < (least := least_layers(loops, profile)):
        raise InexpressibleError(
            f"every {profile} model of this language needs at least {counted(least, 'layer')}, so --layers "
            f"{recipe.layers} cannot be proved",
            analysis.to_json(),
        )
    return profile
