import csv
import random
from dataclasses import replace

import numpy as np
import pytest

import synth
from synth import LimitError, Limits, to_dfa
from synth.algebra.decisions import Loops
from synth.base.kinds import Predict, Profile
from synth.cascade.bounds import least_layers
from synth.cascade.choice import UNMIXED
from synth.cascade.towers.acyclic import acyclic_tower
from synth.cascade.towers.definite import definite_tower
from synth.cascade.towers.encode import encode, require_encodable
from synth.cascade.towers.form import TowerBuilder
from synth.cascade.towers.holonomy import holonomy_tower
from synth.cascade.towers.minimise import minimise
from synth.cascade.towers.windows import windows_tower
from synth.language import read_file
from synth.language.prediction import machine_for
from tests.cascade.equivalence import assert_equivalent
from tests.cascade.finding import shallowest_cascade
from tests.languages import dfa_of, dyck, nth_from_end, order_preserving, random_dfa

LIMITS = Limits()
PLAIN = {
    "sliding": definite_tower,
    "sharp": windows_tower,
    "sliding+sharp": windows_tower,
    "soft": holonomy_tower,
}
KINDS = ["definite", "r_trivial", "locally_r_trivial", "star_free"]


def by_components(loops, limits):
    return holonomy_tower(loops, limits, by_ranks=True)


TOWERS = [
    ("definite", definite_tower, {"U1"}),
    ("r_trivial", windows_tower, {"U2"}),
    *((kind, windows_tower, {"U1", "U2"}) for kind in KINDS[:3]),
    *((kind, tower, {"U2", "U3"}) for kind in KINDS for tower in (holonomy_tower, by_components)),
]


@pytest.mark.parametrize(("kind", "construction", "primes"), TOWERS)
def test_each_tower_gives_the_language_with_its_own_primes(kind, construction, primes):
    rng = random.Random(kind)
    for _ in range(25):
        dfa = random_dfa(rng, kind)
        tower = construction(Loops(dfa), LIMITS)
        for cascade in (encode(tower), encode(minimise(tower))):
            assert {level.prime for level in cascade.levels} <= primes
            assert len(cascade.levels) <= len(tower.primes)
            assert_equivalent(cascade, dfa, most=400)


@pytest.mark.parametrize(
    ("kind", "profile"),
    [
        *zip(KINDS, PLAIN, strict=True),
        *((kind, "sliding+sharp") for kind in KINDS[:2]),
        *((k, "soft") for k in KINDS[:3]),
    ],
)
def test_the_choice_is_right_and_between_the_bound_and_the_plain_depth(kind, profile):
    rng = random.Random(profile)
    for _ in range(25):
        dfa = random_dfa(rng, kind)
        cascade = shallowest_cascade(dfa, profile, LIMITS)
        assert_equivalent(cascade, dfa, most=400)
        plain = len(PLAIN[profile](Loops(dfa), LIMITS).primes) * (2 if profile == "soft" else 1)
        assert least_layers(Loops(dfa), Profile(profile)) <= cascade.layers(profile) <= plain
        assert all(wire.name for wire in cascade.wires())
        if profile == "sliding":
            assert cascade.layers(profile) == Loops(dfa).definiteness_degree


def random_finite_dfa(rng):
    """Every letter leads to a later state, and the last is a sink."""
    states, letters = rng.randint(2, 9), rng.randint(1, 3)
    rows = [[rng.randint(min(s + 1, states - 1), states - 1) for _ in range(letters)] for s in range(states)]
    return dfa_of(rows, {state for state in range(states) if rng.random() < 0.5})


@pytest.mark.parametrize("predict", [Predict.VERDICT, Predict.NEXT, Predict.STATE])
def test_the_acyclic_tower_is_right_and_as_deep_as_the_definite_one(predict):
    rng = random.Random(3)
    for _ in range(60):
        machine = machine_for(random_finite_dfa(rng), predict)
        tower = acyclic_tower(Loops(machine), LIMITS)
        assert tower.primes == definite_tower(Loops(machine), LIMITS).primes
        for cascade in (encode(tower), encode(minimise(tower))):
            assert_equivalent(cascade, machine, most=400)


@pytest.mark.parametrize("pattern", ["a{{1,{0}}}b{{1,{0}}}", "([^,]{{0,{0}}},){{3}}[^,]{{0,{0}}}"])
def test_counted_repeats_in_a_row_grow_linearly_under_sliding_heads(pattern):
    small, large = (synth.compile(pattern.format(count), reuse=False) for count in (20, 200))
    assert large.report["proof"]["status"] == "proved"
    assert large.model.profile == "sliding"
    assert large.model.parameters < 12 * small.model.parameters


def test_a_letter_that_is_ignored_leaves_the_language_right():
    rng = random.Random(5)
    for _ in range(25):
        tier = random_dfa(rng, "locally_r_trivial")
        rows = [[*row, state] for state, row in enumerate(tier.rows)]
        dfa = dfa_of(rows, {state for state in range(tier.states) if tier.accepting[state]})
        cascade = shallowest_cascade(dfa, "soft", LIMITS)
        assert_equivalent(cascade, dfa, most=400)
        assert cascade.layers("soft") <= 2 * shallowest_cascade(tier, "sliding+sharp", LIMITS).layers(
            "sliding"
        )


def test_components_with_windows_of_different_lengths():
    # The first component needs one letter and the second three, so the first window must open late.
    dfa = to_dfa("(ab)*c[ab]*a[ab]{2}")
    tower = windows_tower(Loops(dfa), LIMITS)
    assert tower.primes.count("U1") == 3
    assert_equivalent(encode(tower), dfa)


@pytest.mark.parametrize(("dfa", "floors"), [(dyck(1), 2), (dyck(7), 8), (order_preserving(6), 5)])
def test_known_heights_of_the_holonomy_tower(dfa, floors):
    assert len(holonomy_tower(Loops(dfa), LIMITS).primes) == floors


def test_the_tenth_letter_from_the_end_is_a_shift_register():
    cascade = shallowest_cascade(nth_from_end(10), "sliding", LIMITS)
    assert [len(level.components) for level in cascade.levels] == [1] * 10
    assert cascade.levels[0].components[0].name == "previous letter is a"
    assert cascade.levels[9].components[0].name == "letter 10 places back is a"


def test_components_that_do_not_depend_on_each_other_share_a_level():
    # "Has an a, and has a b": the tower goes through the states in turn, but two latches will do.
    cascade = shallowest_cascade(to_dfa("(?=.*a)(?=.*b)[abc]*", alphabet="abc"), "sharp", LIMITS)
    assert [sorted(part.name for part in level.components) for level in cascade.levels] == [
        ["seen a", "seen b"]
    ]


@pytest.mark.parametrize(
    ("limit", "option"), [("table_rows", "--max-table-rows"), ("image_sets", "--max-image-sets")]
)
def test_a_tower_past_a_limit_names_the_option(limit, option):
    with pytest.raises(LimitError, match=option):
        shallowest_cascade(dyck(8), "soft", Limits(**{limit: 20}), UNMIXED)


def test_plain_depths_are_those_of_the_corpus(corpus):
    with open(corpus / "mlregtest.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["weakest_profile"]]
    paths = {row["id"]: corpus / "mlregtest" / f"{row['id']}.att" for row in rows}
    sample = [row for row in rows if row["id"].startswith("04.0") and paths[row["id"]].exists()][::3]
    assert len(sample) > 50
    for row in sample:
        profile = row["weakest_profile"]
        floors = len(PLAIN[profile](Loops(read_file(paths[row["id"]]).dfa), LIMITS).primes)
        assert floors * (2 if profile == "soft" else 1) == int(row["plain_layers"]), row["id"]


def test_an_irregular_tower_is_refused_before_its_tables_are_covered():
    order_preserving_letters = [
        [1, 3, 4, 3, 0, 3, 6, 6, 7, 7, 8, 9, 10, 10, 13],
        [2, 4, 6, 1, 6, 0, 7, 8, 8, 8, 10, 11, 12, 14, 14],
        [2, 5, 6, 5, 6, 5, 7, 8, 9, 10, 11, 12, 13, 13, 14],
    ]
    dfa = dfa_of(list(zip(*order_preserving_letters, strict=True)), {1, 2, 3, 4, 6, 9, 10})
    with pytest.raises(LimitError, match=r"in binary.*--max-table-rows"):
        require_encodable(minimise(holonomy_tower(Loops(dfa), LIMITS)), LIMITS)


def test_a_large_tower_with_short_formulas_is_not_refused():
    tower = definite_tower(Loops(nth_from_end(1)), LIMITS)
    wide = replace(tower.floors[-1], passes=np.arange(256).reshape(16, 16))  # its output is its input
    require_encodable(replace(tower, floors=(*tower.floors[:-1], wide)), Limits(table_rows=100))


@pytest.mark.parametrize("by_ranks", [False, True])
def test_a_holonomy_tower_is_sized_before_its_tables_are_filled(by_ranks, monkeypatch):
    rng, sized = random.Random(0), []
    for dfa in [order_preserving(6), dyck(4), *(random_dfa(rng, "star_free") for _ in range(40))]:
        loops = Loops(dfa, rng.choice([1, 1, 2]))
        rows = sum(x.passes.size for x in holonomy_tower(loops, LIMITS, by_ranks=by_ranks).floors[1:])
        holonomy_tower(loops, Limits(table_rows=rows), by_ranks=by_ranks)  # the estimate is never too high
        sized.append((loops, rows))
    monkeypatch.setattr(TowerBuilder, "add", None)
    for loops, rows in sized[:2]:
        with pytest.raises(LimitError, match="--max-table-rows"):
            holonomy_tower(loops, Limits(table_rows=rows * 2 // 3), by_ranks=by_ranks)
