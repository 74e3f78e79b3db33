"""Splitting and merging states may lose a proof, and never makes one."""

import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.proof.certificate import Certificate, InconclusiveError, Invariant, Regrouping
from synth.proof.extraction import behaviour_of, extract
from synth.proof.machine import Machine
from synth.proof.merging import companions, regrouped
from synth.proof.tables import Numbering
from synth.trials.guides import Companions
from tests.languages import dyck, order_preserving
from tests.proof.compiled import language, model_of
from tests.proof.mutation import weight_mutants


def edges(machine):
    return set(
        zip(
            *(x.tolist() for x in (machine.source, machine.token, machine.target, machine.vector)),
            strict=True,
        )
    )


def guided(dfa, guide):
    return Certificate(dfa.delta, Invariant.GUIDED, lambda: guide)


def in_two_copies(machine, rng):
    """Return the states and the targets of a split in which each edge leads to either copy of its target."""
    targets = np.tile(machine.target, 2)
    return np.tile(np.arange(machine.states), 2), targets + machine.states * rng.integers(
        2, size=len(targets)
    )


@pytest.mark.parametrize("is_split", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_merged_machine_can_emit_whatever_the_original_does(seed, is_split):
    rng, vectors = np.random.default_rng(seed), np.zeros((3, 1), np.float32)
    delta, emits = rng.integers(900, size=(900, 2)), rng.integers(3, size=(900, 3))
    machine = Machine.from_tables(vectors[0], vectors, delta, emits)
    if is_split:
        classes = Numbering()(rng.integers(700, size=(1800, 1)))
        smaller = regrouped(machine, Regrouping(*in_two_copies(machine, rng), classes))
    else:
        smaller = regrouped(machine, Companions(language("[ab]*ab").delta, 0)(machine, None))
        assert smaller.states < 60
    state, possible, moves = 0, {0}, edges(smaller)
    for letter in rng.integers(2, size=200).tolist():
        wanted = (letter, emits[state, letter])
        possible = {
            target for s, token, target, vector in moves if s in possible and (token, vector) == wanted
        }
        state = delta[state, letter]
        assert any(s in possible and (token, x) == (2, emits[state, 2]) for s, token, _, x in moves)


SOUND = {"states": [0, 1, 1], "targets": [1, 0, 2, 0, 1, 0], "classes": [0, 1, 1]}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"states": [1, 0, 1]}, "no original"),
        ({"states": [0, 1, -1]}, "no original"),
        ({"states": [0, 1, 2]}, "no original"),
        ({"states": []}, "no original"),
        ({"targets": [1, 0, 2, 0]}, "no copy"),
        ({"targets": [1, 0, 3, 0, 1, 0]}, "no copy"),
        ({"targets": [1, 0, -1, 0, 1, 0]}, "no copy"),
        ({"targets": [0, 0, 2, 0, 1, 0]}, "another state"),
        ({"states": [0], "targets": [0, 0], "classes": [0]}, "another state"),
        ({"classes": [0, 1]}, "no class"),
        ({"classes": [0, 1, -1]}, "no class"),
        ({"classes": [1, 0, 0]}, "from the start"),
        ({"classes": [0, 2, 2]}, "from the start"),
    ],
    ids=str,
)
def test_a_proposal_that_could_lose_a_path_is_refused(change, reason):
    vectors = np.zeros((2, 1), np.float32)
    machine = Machine.from_tables(vectors[0], vectors, np.array([[1], [1]]), np.array([[0, 0], [0, 1]]))

    def result(parts):
        return regrouped(machine, Regrouping(**{name: np.array(x, np.intp) for name, x in parts.items()}))

    assert edges(result(SOUND)) == edges(machine)
    with pytest.raises(InconclusiveError, match=reason):
        result(SOUND | change)


@pytest.mark.parametrize("dfa", [order_preserving(5), dyck(4), language("[ab]*a[ab]{4}")], ids=repr)
def test_the_languages_own_automaton_is_a_certificate(dfa):
    found = behaviour_of(model_of(dfa, "soft"), certificate=guided(dfa, Companions(dfa.delta, 0)))
    assert found.machine == dfa


def outcomes(model, certificate, count):
    """Hold what the certificate gives for mutants against the exact search, which merges nothing."""
    seen, limits, original = Counter(), Limits(explored_states=600), extract(model)
    for change, mutant in islice(weight_mutants(model, random.Random(0)), count):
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


def test_mutants_of_a_holonomy_cascade_are_not_hidden_by_merging():
    dfa, merges = order_preserving(4), []

    def always_merged(machine, below):
        classes = Numbering()(companions(machine, dfa.delta))
        proposal = Regrouping(np.arange(machine.states), machine.target, classes)
        merges.append(regrouped(machine, proposal))
        return proposal

    seen = outcomes(model_of(dfa, "soft", "float8_e5m2"), guided(dfa, always_merged), 30)
    assert any(machine.has_choices for machine in merges)
    assert seen["inconclusive"] + seen["changed"] >= 2, seen


@pytest.mark.parametrize("pattern", ["[ab]*a[ab]{3}", "[abc]*ab[abc]*ca[abc]*"])
def test_regrouping_any_states_at_all_gives_the_right_machine_or_none(pattern):
    rng, dfa = np.random.default_rng(0), language(pattern)

    def at_random(machine, below):
        states, targets = in_two_copies(machine, rng)
        classes = np.arange(len(states)) if rng.random() < 0.3 else states.copy()
        if rng.random() < 0.3:
            classes[rng.integers(len(states))] = rng.integers(len(states))
        return Regrouping(states, targets, Numbering()(classes[:, None]))

    seen = outcomes(model_of(dfa, dtype="float8_e5m2"), guided(dfa, at_random), 60)
    assert seen["inconclusive"] >= 5 and seen["same"] + seen["changed"] >= 5, seen
