"""Weights that overflow or are not finite, also where nothing seems to read them, get no wrong machine."""

import random
from contextlib import suppress

import numpy as np
import pytest

from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.model import reference
from synth.proof.certificate import Certificate, InconclusiveError, Invariant
from synth.proof.extraction import behaviour_of
from tests.models import with_weight
from tests.proof.compiled import built, language

LIMITS = Limits(explored_states=1_500)


def extreme_mutants(model, rng, count):
    """Yield models with one or two weights at the ends of the type, each tensor being as likely."""
    largest, tensors = model.format.largest, [x for x in model.tensors().items() if x[1].size]
    values = [np.inf, -np.inf, np.nan, *[largest, -largest, largest / 2, 1, -1, 0.5] * 2]
    for _ in range(count):
        mutant, changes = model, []
        for name, tensor in rng.sample(tensors, rng.choice([1, 2])):
            changes.append((name, tuple(map(rng.randrange, tensor.shape)), rng.choice(values)))
            mutant = with_weight(mutant, *changes[-1])
        yield changes, mutant


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("[ab]*a[ab]", {"dtype": "float16"}),
        ("(ab)*", {"dtype": "float8_e4m3fn"}),
        ("[abc]*ac*", {"dtype": "float8_e5m2"}),
        ("[abc]*ac*", {"dtype": "bfloat16", "layer_norm": True}),
        ("a{3}b{2,4}", {"dtype": "float8_e5m2", "shallow": True}),
    ],
    ids=str,
)
@np.errstate(all="ignore")
def test_every_route_agrees_with_the_reference_simulator(pattern, options):
    dfa, rng, answers = language(pattern), random.Random(pattern), 0
    certificates = [None, *(Certificate(dfa.delta, invariant) for invariant in Invariant)]
    words = ["", "a", "ab", "aab", "abab", "aaabb", "aaabbbbb", "bbaa", "ab" * 6, "bacc"]
    for changes, mutant in extreme_mutants(built(pattern, **options), rng, 15):
        machines = set()
        for certificate in certificates:
            with suppress(InconclusiveError, LimitError):
                machines.add(behaviour_of(mutant, LIMITS, certificate).machine)
        assert len(machines) <= 1, changes
        for machine in machines:
            answers += 1
            for word in words:
                assert machine.accepts(word) == reference.accepts(mutant, word), (changes, word)
    assert answers >= 3
