import random
from itertools import product

import pytest

from synth.algebra import analyse, decisions
from synth.algebra.decisions import Loops
from synth.algebra.elements import list_in_python
from synth.base.errors import LimitError
from synth.base.limits import Limits
from tests.algebra import definitions
from tests.algebra.definitions import assert_witnesses_hold, sample
from tests.languages import KINDS, all_maps, dfa_of, dyck, nth_from_end, order_preserving, random_dfa


def _without_short_words(patch):
    def nothing(dfa, *_, **__):
        elements = list_in_python(dfa, 0, 0)
        return type(elements)(elements.maps[:0], elements.last_letter, elements.first_child, False)

    patch.setattr(decisions, "list_in_python", nothing)


def _compiled_pairs(patch):
    _without_short_words(patch)
    patch.setattr(decisions, "_PYTHON_PAIR_STEPS", 0)


# Short words settle nearly every small DFA, which would leave the searches for large ones untried.
ROUTES = {
    "short words": (lambda patch: None, Limits()),
    "pairs and image sets": (_without_short_words, Limits(semigroup_bytes=1)),
    "compiled pairs and the semigroup": (_compiled_pairs, Limits(image_sets=1)),
}


@pytest.fixture(scope="module")
def cases():
    dfas = [dfa for kind in KINDS for dfa in sample(kind, 60)]
    # Every table of three states and two letters owes nothing to the generators' idea of a class.
    tables = product(product(range(3), repeat=2), repeat=3)
    dfas += sorted({dfa_of(rows, {2}) for rows in tables}, key=lambda dfa: dfa.key)
    return [(dfa, definitions.classes(dfa)) for dfa in dfas]


@pytest.mark.parametrize("route", ROUTES)
def test_decisions_agree_with_definitions_18_to_21(cases, route, monkeypatch):
    prepare, limits = ROUTES[route]
    prepare(monkeypatch)
    for dfa, classes in cases:
        analysis = analyse(dfa, limits)
        assert analysis.classes == classes, dfa.to_json()
        assert_witnesses_hold(dfa, analysis)


def test_the_degree_is_the_least_n_of_definition_18(cases):
    for dfa, _ in cases:
        expected = definitions.degree(definitions.multiplication_table(dfa), len(dfa.alphabet))
        assert Loops(dfa).definiteness_degree == (0 if dfa.states == 1 else expected)


@pytest.mark.parametrize("kind", KINDS)
def test_random_dfas_are_of_their_kind_and_mostly_of_no_smaller_one(kind):
    found = [definitions.classes(dfa) | {"any": True} for dfa in sample(kind, 20)]
    assert all(classes[kind] for classes in found)
    smaller = KINDS[: KINDS.index(kind)]
    assert sum(not any(classes[name] for name in smaller) for classes in found) >= 15


def test_the_complement_has_the_same_analysis_but_for_its_verdicts():
    rng = random.Random(0)
    for kind in KINDS * 5:
        dfa = random_dfa(rng, kind)
        one, other = analyse(dfa), analyse(dfa.complement())
        assert (one.semigroup, one.classes, one.witnesses) == (
            other.semigroup,
            other.classes,
            other.witnesses,
        )


def _ring(n):
    """(aⁿ⁻¹b)*: one large component, in which every pair of states has to be visited."""
    return dfa_of([[state + 1, n] for state in range(n - 1)] + [[n, 0], [n, n]], {0})


def _two_rings(p, q):
    """b(aᵖ)* or c(a^q)*: a pair with a state in each ring comes back only after pq letters."""
    sink = p + q + 1
    rings = [
        [first + (at + 1) % size, sink, sink] for first, size in ((1, p), (p + 1, q)) for at in range(size)
    ]
    return dfa_of([[sink, 1, p + 1], *rings, [sink] * 3], {1, p + 1})


def _even_rounds(n):
    """(aⁿb aⁿb)*: the only cycles are of words longer than the short ones."""
    sink = 2 * n + 2
    rows = [[sink, (at + 1) % sink] if at % (n + 1) == n else [at + 1, sink] for at in range(sink)]
    return dfa_of([*rows, [sink, sink]], {0})


def _random_table(states):
    rng = random.Random(states)
    return dfa_of([rng.choices(range(states), k=2) for _ in range(states)], set(range(0, states, 2)))


LARGE = {
    "10th from the end": (lambda: nth_from_end(10), "sliding", 10),
    "a{5000}": (lambda: dfa_of([[min(at + 1, 5001)] for at in range(5002)], {5000}), "sliding", 5001),
    "ring": (lambda: _ring(3000), "sliding+sharp", None),
    "Dyck 100": (lambda: dyck(100), "soft", None),
    "order-preserving maps": (lambda: order_preserving(12), "soft", None),
    "two rings": (lambda: _two_rings(500, 501), None, None),
    "even rounds": (lambda: _even_rounds(60), None, None),
    "random table": (lambda: _random_table(3000), None, None),
    "all maps of 12 points": (lambda: all_maps(12), None, None),
    "all maps of 30 points": (lambda: all_maps(30), None, None),
}


@pytest.mark.parametrize("name", LARGE)
def test_large_automata_are_decided_without_their_semigroup(name):
    build, profile, degree = LARGE[name]
    dfa = build()
    analysis = analyse(dfa, Limits(semigroup_bytes=10_000))
    assert (analysis.semigroup, analysis.weakest_profile) == (None, profile)
    assert analysis.definiteness_degree == degree
    assert_witnesses_hold(dfa, analysis)
    assert all(
        len(word) <= 2 * dfa.states for words in analysis.witnesses.values() for word in words.values()
    )
    assert all(len(sentence) < 600 for sentence in analysis.explanations.values())


def test_a_permutation_is_found_before_any_limit():
    analysis = analyse(all_maps(12), Limits(semigroup_bytes=1, image_sets=1))
    assert analysis.witnesses["star_free"] == {"u": [], "x": ["a"], "z": []}


def test_a_smaller_class_needs_no_image_sets():
    assert analyse(_ring(50), Limits(semigroup_bytes=1, image_sets=1)).classes["star_free"]


def _travelling_pair(points):
    """Letter i moves the points i and i + 1 one step round a ring. It keeps no order, yet has no cycle."""
    rows = [
        [(p + 1) % points if (p - i) % points < 2 else points for i in range(points)] for p in range(points)
    ]
    return dfa_of([*rows, [points] * points], {0})


def test_the_semigroup_decides_past_the_limit_on_image_sets():
    assert analyse(_travelling_pair(25), Limits(image_sets=5)).classes["star_free"]
    assert not analyse(_even_rounds(20), Limits(image_sets=5)).classes["star_free"]


def test_past_both_limits_star_freeness_stays_open():
    with pytest.raises(LimitError, match=r"star-free.*--max-image-sets"):
        analyse(_travelling_pair(25), Limits(semigroup_bytes=10_000, image_sets=5))
