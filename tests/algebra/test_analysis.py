import json
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

import pytest

from synth.algebra import Analysis, analyse
from synth.base.errors import InputError
from synth.base.limits import Limits
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from tests.algebra import definitions
from tests.languages import all_maps, dfa_of, dyck, nth_from_end

# name: table, accepting states, (size, monoid size, idempotents, D-classes), profile, degree
EDGES = {
    "empty language": ([[0, 0]], set(), (1, 1, 1, 1), "sliding", 0),
    "all words": ([[0, 0]], {0}, (1, 1, 1, 1), "sliding", 0),
    "only the empty word": ([[1, 1], [1, 1]], {0}, (1, 2, 1, 1), "sliding", 1),
    "all nonempty words": ([[1, 1], [1, 1]], {1}, (1, 2, 1, 1), "sliding", 1),
    "empty alphabet, accepting": ([[]], {0}, (0, 1, 0, 0), "sliding", 0),
    "empty alphabet, rejecting": ([[]], set(), (0, 1, 0, 0), "sliding", 0),
    "one letter, finite": ([[1], [2], [3], [3]], {2}, (3, 4, 1, 3), "sliding", 3),
    "one letter, even length": ([[1], [0]], {0}, (2, 2, 1, 1), None, None),
    "one letter, a tail and a cycle": ([[1], [2], [3], [2]], {3}, (3, 4, 1, 2), None, None),
    "all letters are the identity": ([[0, 0], [1, 1]], {0}, (1, 1, 1, 1), "sliding", 0),
    "contains a": ([[1, 0], [1, 1]], {1}, (2, 2, 2, 2), "sharp", None),
    "ends in a": ([[1, 0], [1, 0]], {1}, (2, 3, 2, 1), "sliding", 1),
    "ends in a, ignoring c": ([[1, 0, 0], [1, 0, 1]], {1}, (3, 3, 3, 2), "soft", None),
    "starts with a": ([[1, 2], [1, 1], [2, 2]], {1}, (2, 3, 2, 1), "sharp", None),
}


@pytest.mark.parametrize("name", EDGES)
def test_edge_cases(name):
    rows, accepting, counts, profile, degree = EDGES[name]
    dfa = dfa_of(rows, accepting)
    analysis = analyse(dfa)
    assert astuple(analysis.semigroup) == counts
    assert (analysis.weakest_profile, analysis.definiteness_degree) == (profile, degree)
    assert analysis.accepts_empty == (0 in accepting)
    assert analysis.classes == definitions.classes(dfa)
    definitions.assert_witnesses_hold(dfa, analysis)


def test_the_report_of_ab_star():
    report = analyse(dyck(1)).to_json()
    assert set(report.pop("explanations")) == set(report["classes"])
    assert report == {
        "alphabet": "ab",
        "states": 3,
        "accepts_empty": True,
        "semigroup": {"size": 5, "monoid_size": 6, "idempotents": 3, "d_classes": 2},
        "classes": {"definite": False, "r_trivial": False, "locally_r_trivial": True, "star_free": True},
        "weakest_profile": "sliding+sharp",
        "witnesses": {
            "definite": {"u": [], "v": ["b"], "e": ["a", "b"], "z": []},
            "r_trivial": {"u": [], "x": ["a"], "y": ["b"], "z": []},
        },
        "definiteness_degree": None,
    }


@pytest.mark.parametrize("limits", [Limits(), Limits(semigroup_bytes=1)])
def test_an_analysis_survives_json_inside_a_larger_report(limits):
    analysis = analyse(all_maps(3), limits)
    assert Analysis.from_json(json.loads(json.dumps(analysis.to_json() | {"reused": False}))) == analysis


@pytest.mark.parametrize(
    "damage", [lambda report: {}, lambda report: report | {"semigroup": 5}, lambda _: []]
)
def test_a_damaged_report_is_bad_input(damage):
    with pytest.raises(InputError, match="the report"):
        Analysis.from_json(damage(analyse(dyck(1)).to_json()))


_TOGGLE = Dfa(Alphabet.of(["flip", "wait"]), [[1, 0], [0, 1]], [False, True])
_THIRTIETHS = dfa_of([[(state + 1) % 30] for state in range(30)], {0})
SENTENCES = [
    (dyck(1), "definite", 'u = ε, v = "b", e = "ab" and z = ε, u eⁿ z is accepted and v eⁿ z is rejected'),
    (dyck(1).complement(), "r_trivial", 'x = "a", y = "b" and z = ε, u (xy)ⁿ z is rejected'),
    (dyck(2), "locally_r_trivial", 'e = "ab", x = "a", y = "b" and z = ε, u (ExEy)ⁿ E z is accepted'),
    (_TOGGLE, "star_free", "z = ε, u xⁿ z is rejected for even n and accepted for odd n"),
    (_THIRTIETHS, "star_free", "accepted when n is a multiple of 30"),
    (_THIRTIETHS, "definite", 'e = "a³⁰"'),
    (nth_from_end(1), "definite", "the last letter decides"),
    (nth_from_end(3), "definite", "the last 3 letters decide"),
]


@pytest.mark.parametrize(("dfa", "name", "expected"), SENTENCES)
def test_explanations_give_the_words_and_their_verdicts(dfa, name, expected):
    assert expected in analyse(dfa).explain(name)


def test_an_unknown_class_is_bad_input():
    with pytest.raises(InputError, match="star_free, not 'regular'"):
        analyse(dyck(1)).explain("regular")


def test_small_jobs_do_not_load_numba():
    script = """
import sys
from synth.algebra import analyse
from tests.languages import dyck, nth_from_end
print(analyse(dyck(30)).semigroup.size, analyse(nth_from_end(10)).semigroup.size, "numba" in sys.modules)
"""
    root = Path(__file__).parents[2]
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root, capture_output=True, text=True, check=True
    )
    assert done.stdout.split() == ["10416", "2046", "False"]
