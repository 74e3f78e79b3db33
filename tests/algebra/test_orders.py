"""Star-freeness from the orders that letters preserve, where the image sets are too many to list."""

import random

import numpy as np
import pytest

from synth import Dfa
from synth.algebra import least_period
from synth.algebra.decisions import Loops
from synth.algebra.images import Holonomy, orbit
from synth.algebra.orders import pairs_rule_out_cycles, without_chains
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.budget import Budget
from tests.languages import dfa_of

FEW_SETS = Limits(image_sets=20)


def nearly_monotone(rng):
    """Return a table whose letters keep the order, but for a few drops and swaps, with its states renamed."""
    states = rng.randint(2, 6)
    columns = [sorted(rng.choices(range(states), k=states)) for _ in range(rng.randint(1, 3))]
    for _ in range(rng.randrange(4)):
        rng.choice(columns)[rng.randrange(states)] = rng.choice([-1, rng.randrange(states)])
    name = np.array([*rng.sample(range(states), states), -1], dtype=np.int32)
    return name[np.array(columns).T][np.argsort(name[:-1])]


def test_neither_order_hides_a_cycle_or_changes_the_least_period():
    def period(table):
        return Holonomy(table, orbit(table, 10**4)).least_period()

    rng, merged, ordered, cyclic = random.Random(0), 0, 0, 0
    for table in (nearly_monotone(rng) for _ in range(500)):
        smaller, wanted = without_chains(table, len(table), 1)[0], period(table)
        assert period(smaller) == wanted, table.tolist()
        is_ordered = pairs_rule_out_cycles(table, len(table), Budget(DEFAULT_LIMITS, ""))
        assert wanted == 1 or not is_ordered, table.tolist()
        merged, ordered, cyclic = (
            merged + (len(smaller) < len(table)),
            ordered + is_ordered,
            cyclic + (wanted != 1),
        )
    assert min(merged, ordered, cyclic) > 30


def clipped(count, most):
    return min(max(count, 0), most)


@pytest.mark.parametrize(
    ("start", "step"),
    [
        (0, lambda n, x: None if n is None or (n, x) == (400, "a") else max(n + (x == "a") - (x == "b"), 0)),
        (7, lambda n, x: clipped(n + {"a": 2, "b": -3}.get(x, 0), 300)),
        (
            (0, 0),
            lambda s, x: tuple(
                clipped(n + (x == up) - (x == down), 14)
                for n, (up, down) in zip(s, ["ab", "cd"], strict=True)
            ),
        ),
        ((0, 0), lambda s, x: (clipped(s[0] + (x == "a") - (x == "b"), 150), {"c": 1, "d": 0}.get(x, s[1]))),
    ],
    ids=["a floor and an overflow", "uneven steps", "two counts", "a count beside a flip-flop"],
)
def test_counts_are_star_free_without_their_image_sets(start, step):
    dfa = Dfa.from_step("abcd", start, step, lambda state: state == start)
    assert dfa.states > 200
    assert Loops(dfa).cycle(FEW_SETS) is None


def test_a_monotone_automaton_is_star_free_without_its_image_sets():
    rng, states = random.Random(1), 60
    columns = [
        sorted(clipped(p + drift + rng.randint(-1, 1), states - 1) for p in range(states))
        for drift in (2, -2, 0)
    ]
    dfa = dfa_of(np.array(columns).T.tolist(), set(rng.sample(range(states), 30)))
    assert dfa.states > 30
    assert Loops(dfa).cycle(FEW_SETS) is None


def test_a_count_beside_the_length_has_its_period_without_its_image_sets():
    dfa = Dfa.from_step(
        "abc",
        (0, 0),
        lambda s, x: (clipped(s[0] + (x == "a") - (x == "b"), 100), (s[1] + 1) % 3),
        (0, 0).__eq__,
    )
    assert least_period(dfa, FEW_SETS) == 3
    assert [Loops(dfa, period).cycle(FEW_SETS) is None for period in (2, 3)] == [False, True]
