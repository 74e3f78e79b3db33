"""The two ways to train: for a number of steps, or until the checker proves the model."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from synth.algebra.decisions import Loops
from synth.base.kinds import Profile
from synth.base.limits import Limits
from synth.base.progress import advance, step
from synth.model.form import Model
from synth.proof.decision import Proof
from synth.training.descent import Learner
from synth.training.designs import design_for, random_model
from synth.training.examples import Letters, draw
from synth.training.recipe import Recipe
from synth.trials.verification import prove

_RATE, _BATCH = 0.005, 48
_ROUND = 25  # steps between two tests
_TESTED = 400  # words in a test
_SMOOTH_SHARE = 0.85  # the share of the steps that `for_all_steps` takes without rounding
_FIRST_ATTEMPT, _GROWTH = 600, 200  # steps
_QUICK_PROOF = 50_000  # explored states
_LONGEST_LESSON = 256  # a longer refuting word would make every step too slow


@dataclass
class Lessons:
    """The state of a training run: its task, its random generator, and the steps and attempts made so far.

    `refuting` collects the checker's counterexamples, which every later attempt trains on too.
    """

    recipe: Recipe
    profile: Profile
    loops: Loops
    lengths: Sequence[int]
    limits: Limits
    rng: np.random.Generator
    device: str = "cuda" if torch.cuda.is_available() else "cpu"
    steps: int = 0
    attempts: int = 0
    refuting: list[Letters] = field(default_factory=list)

    def new_learner(self) -> Learner:
        """Begin an attempt, from random weights."""
        machine, design = self.loops.machine, design_for(self.recipe, self.profile, self.loops, self.attempts)
        model = random_model(design, machine, self.recipe.period, self.limits, self.rng)
        self.attempts += 1
        probes = None
        if self.recipe.until_proved and design.kinds:
            shape = len(design.kinds), design.width + 1, machine.states
            self.limits.require("parameters", math.prod(shape), "training")
            probes = self.rng.normal(0, (3 * design.width) ** -0.5, shape)
        return Learner(model, design, machine, probes, self.device)

    def words(self, count: int) -> list[Letters]:
        """Return fresh words of the lengths to train on."""
        return draw(self.loops.machine, self.lengths, count, self.rng)

    def some(self, words: Sequence[Letters], count: int) -> list[Letters]:
        """Return `count` of the words, drawn with replacement, or none if there are no words."""
        return [words[i] for i in self.rng.integers(len(words), size=count)] if words else []


def for_all_steps(lessons: Lessons) -> tuple[Model, None]:
    """Train one model with a cosine decay of the learning rate. Only the last steps use rounding."""
    learner, budget = lessons.new_learner(), lessons.recipe.budget
    for done in range(budget):
        if done % _ROUND == 0:
            words = lessons.words(_ROUND * _BATCH // 2)
        learner.module.rounded = done + 1 > _SMOOTH_SHARE * budget
        loss = learner.step(lessons.some(words, _BATCH), _RATE * (1 + math.cos(math.pi * done / budget)))
        lessons.steps += 1
        advance(f"step {lessons.steps:,} of {budget:,}, loss {loss:.3g}")
    return learner.module.to_model(), None


def until_proved(lessons: Lessons) -> tuple[Model, Proof | None]:
    """Make attempts until one is proved. If the steps run out, return the one with the fewest mistakes."""
    learners = []
    while (left := lessons.recipe.budget - lessons.steps) > 0:
        steps = min(left, _FIRST_ATTEMPT + _GROWTH * lessons.attempts)
        learners.append(learner := lessons.new_learner())
        with step(f"attempt {lessons.attempts}"):
            if proof := _attempt(lessons, learner, steps):
                return learner.module.to_model(), proof
    words = lessons.words(_TESTED) + lessons.refuting
    return min(learners, key=lambda learner: len(learner.mistakes(words))).module.to_model(), None


def _attempt(lessons: Lessons, learner: Learner, steps: int) -> Proof | None:
    """Train one model with rounding, guided by counterexamples, and return its proof if it gets one.

    Whenever a test on random words finds no mistake, the checker is asked, and its refuting word joins the
    training data. The attempt ends early if the checker cannot decide, or if that word is too long.
    """
    machine, limits = lessons.loops.machine, lessons.limits
    quick = replace(limits, explored_states=min(limits.explored_states, _QUICK_PROOF))
    words, hard = lessons.words(_TESTED), list[Letters]()
    for first in range(0, steps, _ROUND):
        for done in range(first, min(first + _ROUND, steps)):
            remembered = lessons.some(lessons.refuting, min(len(lessons.refuting), _BATCH // 8))
            batch = lessons.some(words, _BATCH * 3 // 4) + lessons.some(hard, _BATCH // 4) + remembered
            loss = learner.step(batch, _RATE * (1 - 0.8 * done / steps))
            lessons.steps += 1
            advance(f"step {lessons.steps:,} of at most {lessons.recipe.budget:,}, loss {loss:.3g}")
        words = lessons.words(_TESTED) + lessons.refuting
        if hard := learner.mistakes(words):
            continue
        proof = prove(learner.module.to_model(), machine, quick)
        if proof.status == "proved":
            return proof
        if proof.word is None or len(proof.word) > _LONGEST_LESSON:
            return None
        hard = [tuple(machine.alphabet.encode(proof.word) or ())]
        lessons.refuting += hard
    return None


@contextmanager
def repeatably() -> Iterator[None]:
    """Enable gradients and use one thread, so that sums do not depend on the number of processors."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
