import random
from itertools import product
from math import comb

import numpy as np
import pytest

from synth.algebra import analyse, d_classes, kernels
from synth.algebra.decisions import Loops
from synth.algebra.elements import Elements, generating_letters, letter_maps, list_elements, list_in_python
from synth.algebra.semigroup import element_room, syntactic_semigroup
from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from tests import needs
from tests.algebra.definitions import least_words, multiplication_table, sample
from tests.languages import KINDS, all_maps, dfa_of, dyck, nth_from_end, order_preserving, random_dfa


@pytest.fixture(scope="module")
def small():
    return [dfa for kind in KINDS for dfa in sample(kind, 30, most_elements=70)] + [all_maps(3)]


def test_elements_are_in_the_order_of_their_least_words(small):
    for dfa in [*small, nth_from_end(9)]:
        expected, semigroup = least_words(dfa), syntactic_semigroup(dfa)
        assert list(map(tuple, semigroup.maps.tolist())) == list(expected)
        assert [semigroup.word(x) for x in range(len(semigroup))] == list(expected.values())
        assert [semigroup.element(word) for word in expected.values()] == list(range(len(expected)))


def test_products_idempotents_and_identity(small):
    for dfa in small:
        table, semigroup = multiplication_table(dfa), syntactic_semigroup(dfa)
        elements = range(len(table))
        assert [[semigroup.product(x, y) for y in elements] for x in elements] == table
        assert semigroup.idempotents == tuple(x for x in elements if table[x][x] == x)
        assert semigroup.monoid_size == len({*least_words(dfa), tuple(range(dfa.states))})


def _partition(labels):
    return {frozenset(x for x, other in enumerate(labels) if other == label) for label in labels}


def test_greens_relations_by_their_ideals(small):
    for dfa in small:
        table, semigroup = multiplication_table(dfa), syntactic_semigroup(dfa)
        green = semigroup.green
        right = [frozenset({x, *row}) for x, row in enumerate(table)]
        left = [frozenset({x, *column}) for x, column in enumerate(zip(*table, strict=True))]
        ideal = [frozenset().union(*(right[y] for y in ys)) for ys in left]
        assert _partition(green.r_class) == _partition(right)
        assert _partition(green.l_class) == _partition(left)
        assert _partition(green.h_class) == _partition(list(zip(right, left, strict=True)))
        assert _partition(green.d_class) == _partition(ideal)
        assert semigroup.d_class_count == len(green.boxes) == len(set(ideal))
        ideals = [ideal[box.cells[0][0][0]] for box in green.boxes]
        for d, box in enumerate(green.boxes):
            lower = [e for e, other in enumerate(ideals) if other < ideals[d]]
            assert box.covers == tuple(e for e in lower if not any(ideals[e] < ideals[f] for f in lower))
            assert all(e > d for e in lower)


def test_egg_boxes_have_r_classes_as_rows_and_l_classes_as_columns(small):
    for dfa in small:
        semigroup = syntactic_semigroup(dfa)
        green, placed = semigroup.green, []
        for d, box in enumerate(green.boxes):
            inside = [
                (i, j, x) for i, row in enumerate(box.cells) for j, cell in enumerate(row) for x in cell
            ]
            for (i, j, x), (k, m, y) in product(inside, repeat=2):
                assert (i == k) == (green.r_class[x] == green.r_class[y])
                assert (j == m) == (green.l_class[x] == green.l_class[y])
            assert len({len(cell) for row in box.cells for cell in row}) == 1
            assert box.idempotents == tuple(x for x in semigroup.idempotents if green.d_class[x] == d)
            assert box.regular == bool(box.idempotents)
            placed += [x for *_, x in inside]
        assert sorted(placed) == list(range(len(semigroup)))


def test_the_egg_boxes_of_all_maps_of_four_points():
    """Rank k has a row for each partition into k parts, a column for each k-set, and cells of k! maps."""
    boxes = syntactic_semigroup(all_maps(4)).green.boxes
    shapes = [(len(box.cells), len(box.cells[0]), len(box.cells[0][0]), box.covers) for box in boxes]
    assert shapes == [(1, 1, 24, (1,)), (6, 4, 6, (2,)), (7, 6, 2, (3,)), (1, 4, 1, ())]


def _with_groups(rng):
    """Letters that nearly permute the states give large groups, and D-classes without idempotents."""
    states = rng.randint(4, 6)
    columns = [rng.sample(range(states), states) for _ in range(2)]
    for column in columns:
        for _ in range(rng.randrange(3)):
            column[rng.randrange(states)] = rng.randrange(states)
    return dfa_of(list(zip(*columns, strict=True)), {0, 2})


@pytest.fixture(scope="module")
def medium():
    rng = random.Random(1)
    dfas = [random_dfa(rng, kind) for kind in KINDS * 20] + [_with_groups(rng) for _ in range(80)]
    return [dfa for dfa in dfas if list_elements(dfa, 3000).complete] + [nth_from_end(9)]


def test_the_three_counts_of_d_classes_agree(medium):
    for dfa in medium:
        elements, expected = list_elements(dfa, 3000), len(syntactic_semigroup(dfa).green.boxes)
        assert d_classes.count_by_images(dfa, elements) == expected
        assert (
            kernels.count_d_classes_compiled(dfa, elements.maps, Loops(dfa).revisited_state is None)
            == expected
        )


def test_letters_that_are_products_of_others_are_not_needed():
    """The letters of a chain of untils generate the Catalan monoid, as do those that move one state."""
    stops = [(*held, True) for held in product([False, True], repeat=5)]
    dfa = dfa_of([[stop.index(True, state) for stop in stops] for state in range(6)], {1, 3, 5})
    kept = generating_letters(dfa)
    assert (dfa.states, len(dfa.alphabet), len(kept)) == (6, 32, 6)
    elements = list_elements(dfa, 3000)
    assert (
        len(list_elements(dfa_of(dfa.delta[:, kept].tolist(), set(np.flatnonzero(dfa.accepting))), 3000))
        == 132
    )
    assert kernels.count_d_classes_compiled(dfa, elements.maps, True) == len(elements) == 132


@pytest.mark.parametrize("edges", [10, 400], ids=["too many images", "too many elements"])
def test_d_classes_are_counted_past_the_reach_of_python(edges, monkeypatch):
    monkeypatch.setattr(d_classes, "_PYTHON_EDGES", edges)
    assert d_classes.count_by_images(all_maps(5), list_elements(all_maps(5), 5**5)) is None
    assert syntactic_semigroup(all_maps(5)).d_class_count == 5


@pytest.mark.parametrize("most", [0, 7, 3000])
def test_the_kernel_lists_what_python_lists(medium, most, monkeypatch):
    monkeypatch.setattr(kernels, "_FIRST_CAPACITY_BYTES", 1)  # so that the arrays have to grow
    for dfa in medium:
        ours, theirs = (
            Elements(*kernels.list_compiled(letter_maps(dfa), most)),
            list_in_python(dfa, most, 10**9),
        )
        assert ours.complete == theirs.complete
        assert np.array_equal(ours.maps, theirs.maps)
        assert all(ours.word(x) == theirs.word(x) for x in range(len(ours) - 1, -1, -11))


def test_sizes_and_idempotents_agree_with_libsemigroups(medium):
    peer = needs.module("libsemigroups_pybind11")
    quiet = peer.ReportGuard(False)
    for dfa in [*medium, dyck(60)]:
        ours = syntactic_semigroup(dfa)
        theirs = peer.FroidurePin([peer.Transf(letter) for letter in dfa.delta.T.tolist()])
        assert (len(ours), len(ours.idempotents)) == (theirs.size(), theirs.number_of_idempotents())
    del quiet


# Size, idempotents, D-classes. The order-preserving maps of n points number C(2n - 1, n), and the
# Fibonacci number F(2n) of them are idempotent (Howie 1971); both counts include the identity.
KNOWN = {
    "all maps": (lambda: all_maps(7), (7**7, sum(comb(7, k) * k ** (7 - k) for k in range(1, 8)), 7)),
    "order-preserving maps": (lambda: order_preserving(12), (comb(23, 12) - 1, 46368 - 1, 11)),
    "Dyck": (lambda: dyck(30), (sum(k * k for k in range(32)), comb(32, 2), 31)),
}


@pytest.mark.parametrize("name", KNOWN)
def test_known_counts(name):
    build, expected = KNOWN[name]
    counts = analyse(build()).semigroup
    assert (counts.size, counts.idempotents, counts.d_classes) == expected


@pytest.mark.parametrize("points", [3, 6])
def test_the_limit_is_exact(points):
    dfa, needed = all_maps(points), points**points * (points + 32)
    assert len(syntactic_semigroup(dfa, Limits(semigroup_bytes=needed))) == points**points
    with pytest.raises(LimitError, match="--max-semigroup-bytes"):
        syntactic_semigroup(dfa, Limits(semigroup_bytes=needed - 1))


def test_the_default_limit_has_room_for_two_million_elements_on_a_hundred_states():
    assert element_room(dyck(98), Limits()) >= 2_000_000


def test_greens_relations_count_against_the_limit():
    semigroup = syntactic_semigroup(dyck(10), Limits(semigroup_bytes=50_000))
    assert semigroup.d_class_count == 11
    with pytest.raises(LimitError, match=r"Green's relations.*--max-semigroup-bytes"):
        _ = semigroup.green


@pytest.mark.parametrize(
    ("method", "arguments"),
    [("word", [5]), ("word", [-1]), ("product", [0, 5]), ("element", [()]), ("element", [(0, 2)])],
)
def test_what_is_no_element_is_bad_input(method, arguments):
    with pytest.raises(InputError, match="element"):
        getattr(syntactic_semigroup(dyck(1)), method)(*arguments)


def test_the_empty_alphabet_has_the_empty_semigroup():
    semigroup = syntactic_semigroup(dfa_of([[]], {0}))
    assert (len(semigroup), semigroup.identity, semigroup.green.boxes) == (0, None, ())


def test_kernels_run_where_no_cache_can_be_written(tmp_path, monkeypatch):
    import numba

    def double(x):
        return 2 * x

    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file" / "cache"))
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator", raising=False)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(cache=True)(double)
    assert kernels.jit(double)(21) == 42
