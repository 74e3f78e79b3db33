"""Splitting and merging states may lose a proof, and never makes one."""

import random
from collections import Counter
from itertools import islice, product

import numpy as np
import pytest

from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.proof.certificate import Certificate, InconclusiveError, Invariant, Narrowing
from synth.proof.extraction import behaviour_of, extract
from synth.proof.machine import StreamMachine
from synth.proof.merging import merged_by_floors
from tests.proof.compiled import language, model_of
from tests.proof.mutation import weight_mutants


def edges(machine):
    return set(
        zip(
            *(x.tolist() for x in (machine.source, machine.token, machine.target, machine.vector)),
            strict=True,
        )
    )


def random_floor(rng, blocks, letters):
    """Return a floor with any tiles and any writes, also codes that no tile has."""
    tiles = {block: rng.integers(blocks, size=rng.integers(1, 4)).tolist() for block in range(blocks)}
    moves = product(range(blocks), range(letters), range(blocks))
    return Narrowing(
        tiles, {move: int(rng.integers(4)) for move in moves if rng.random() < 0.7}, int(rng.integers(3))
    )


@pytest.mark.parametrize(("whole", "begun"), [(0, 0), (1, 0), (2, 1)])
@pytest.mark.parametrize("seed", range(3))
def test_the_merged_machine_can_emit_whatever_the_original_does(seed, whole, begun):
    rng, vectors = np.random.default_rng(seed), np.arange(40, dtype=np.float32)[:, None]
    delta, emits = rng.integers(90, size=(90, 2)), rng.integers(40, size=(90, 3))
    floors = [random_floor(rng, 30, 2) for _ in range(whole + begun)]
    machine, blocks = StreamMachine.from_tables(vectors[0], vectors, delta, emits), rng.integers(30, size=90)
    smaller, _ = merged_by_floors(machine, blocks, floors[:whole], floors[whole:], Limits())
    assert smaller.has_choices
    state, possible, moves = 0, {0}, edges(smaller)
    for letter in rng.integers(2, size=100).tolist():
        wanted = (letter, emits[state, letter])
        possible = {
            target for s, token, target, vector in moves if s in possible and (token, vector) == wanted
        }
        state = delta[state, letter]
        assert any(s in possible and (token, x) == (2, emits[state, 2]) for s, token, _, x in moves)


def outcomes(model, certificate, count, seed=0):
    """Hold what the certificate gives for mutants against the exact search, which merges nothing."""
    seen, limits, original = Counter(), Limits(explored_states=600), extract(model)
    for change, mutant in islice(weight_mutants(model, random.Random(seed)), count):
        try:
            exact = extract(mutant, limits)
            found = behaviour_of(mutant, limits, certificate).machine
        except LimitError:
            continue
        except InconclusiveError:
            seen["inconclusive"] += 1
        else:
            assert found == exact, change
            seen["same" if found == original else "changed"] += 1
    return seen


@pytest.mark.parametrize("pattern", ["[ab]*a[ab]{3}", "[abc]*ab[abc]*ca[abc]*"])
def test_any_floors_at_all_give_the_right_machine_or_none(pattern):
    rng, dfa, seen = np.random.default_rng(0), language(pattern), Counter()
    model = model_of(dfa, dtype="float8_e5m2")
    for _ in range(12):
        floors = [random_floor(rng, 12, len(dfa.alphabet)) for _ in range(3)]
        merges = {left: tuple(sorted(rng.integers(4, size=2))) for left in range(5) if rng.random() < 0.4}
        blocks = rng.integers(12, size=dfa.states).tolist()
        seen += outcomes(
            model, Certificate(dfa.delta, Invariant.SETS, blocks, floors, merges), 5, seen.total()
        )
    assert seen["inconclusive"] >= 5 and seen["same"] + seen["changed"] >= 5, seen
