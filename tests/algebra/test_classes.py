"""The further classes, against their definitions on the multiplication table and on words."""

import random
from collections import Counter
from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

import synth
from synth.algebra import Analysis, analyse, classify
from synth.algebra.classes import CLASSES, OTHER_CLASSES, classes_above
from synth.algebra.classification import Classification
from synth.algebra.decisions import Loops
from synth.base.limits import DEFAULT_LIMITS, Limits
from tests.algebra.definitions import least_words, multiplication_table, sample
from tests.languages import KINDS, all_maps, dfa_of

PATTERNS = [
    "(ab+|ac+)*ab+d(b+d|c+d)*",  # its local monoids are J-trivial, but its dot-depth is not one
    *("(ab)*", "a*b*", "[abc]*ab[abc]*", "[ay]*ax*", "(c*ac*b)*c*", "a*ba*ba*", "a*ba*ca*", "a+b+a+b+"),
    *("(ab)*c(ab)*", "(ab)*(ba)*", "(ab)*a(ab)*", "a*b(ab)*", "[ab]*aa[ab]*bb[ab]*", "(a+b+c+)*", "b*a?b*"),
    *("(ab)*aa(ba)*bb(ab)*", "a+c?b+d?a+", "(a+b+)*c(b+a+)*", "a+xb+ya+zb+", "(a+b+)*ca+|(a+b+)*ad[ab]*"),
]


def glued(rng):
    """Return a DFA of small rings and loops with edges forward: often testable, and as often just not."""
    rows, letters = [], rng.choice([2, 2, 3])
    while len(rows) < 4:
        rows += [[None] * letters for _ in range(rng.choice([1, 1, 2]))]
        first = rng.choice([-1, -2]) + len(rows)
        for letter in rng.sample(range(letters), rng.randint(1, letters)):
            rows[rng.randrange(max(first, 0), len(rows))][letter] = rng.randrange(max(first, 0), len(rows))
    sink = len(rows)
    rows = [[rng.randint(p + 1, sink) if q is None else q for q in row] for p, row in enumerate(rows)]
    return dfa_of([*rows, [sink] * letters], {state for state in range(sink + 1) if rng.random() < 0.5})


@cache
def languages():
    rng = random.Random(0)
    found = [dfa for kind in KINDS for dfa in sample(kind, 12, 40)] + [glued(rng) for _ in range(150)]
    return [
        dfa
        for dfa in dict.fromkeys([*map(synth.to_dfa, PATTERNS), *found])
        if len(least_words(dfa, 70)) <= 70
    ]


classified = cache(classify)


@cache
def by_identities(dfa):
    times = np.array(multiplication_table(dfa), dtype=int)
    if not len(times):
        return Counter(dict.fromkeys(CLASSES, True))
    every = omega = np.arange(len(times))
    for _ in every:
        omega = np.where(times[omega, omega] == omega, omega, times[omega, every])
    idempotents = np.unique(omega)
    between = {(e, f): np.unique(times[times[e], f]) for e, f in product(idempotents, repeat=2)}
    local = [between[e, e] for e in idempotents]
    aperiodic = (times[omega, every] == omega).all()

    def l_trivial(part):
        return len({frozenset({s, *times[part, s]}) for s in part}) == len(part)

    def threshold(e, f):
        x, y, z = np.ix_(between[e, f], between[f, e], between[e, f])
        return (times[times[x, y], z] == times[times[z, y], x]).all()

    def knast(e, f):
        x, y = (a.ravel() for a in np.meshgrid(between[e, f], between[f, e]))
        loop = omega[times[x, y]]
        left, x = np.unique([loop, times[loop, x]], axis=1)[:, :, None]
        right, t = np.unique([loop, times[y, loop]], axis=1)[:, None, :]
        return (times[x, t] == times[left, right]).all()

    power = omega[times]
    return {
        "l_trivial": l_trivial(every),
        "locally_l_trivial": all(map(l_trivial, local)),
        "piecewise_testable": len(
            {frozenset({s, *times[s], *times[:, s], *times[times[:, s]].flat}) for s in every}
        )
        == len(every),
        "unambiguous": (times[times[power, every[:, None]], power] == power).all(),
        "locally_testable": all(
            (times[m, m] == m).all() and (times[np.ix_(m, m)] == times[np.ix_(m, m)].T).all() for m in local
        ),
        "locally_threshold_testable": aperiodic and all(threshold(*pair) for pair in between),
        "dot_depth_one": all(knast(*pair) for pair in between),
    }


def test_the_algebraic_classes_follow_their_identities():
    seen = Counter()
    for dfa in languages():
        found, wanted = classified(dfa).other_classes, dict(by_identities(dfa))
        moving = [x for x, column in enumerate(dfa.delta.T.tolist()) if column != list(range(dfa.states))]
        if moving:
            on_tier = by_identities(dfa_of(dfa.delta[:, moving].tolist(), set(np.flatnonzero(dfa.accepting))))
            wanted |= {f"tier_{key}": holds for key, holds in on_tier.items() if f"tier_{key}" in CLASSES}
        assert {key: found[key] for key in wanted} == wanted, dfa.to_json()
        seen.update(found.items())
    assert all(seen[key, True] and seen[key, False] for key in OTHER_CLASSES if key != "solvable")


def test_each_test_alone_agrees_with_what_the_table_says_it_implies():
    for dfa in languages()[::3]:
        analysis = classified(dfa)
        found = analysis.classes | analysis.other_classes
        classification = Classification(dfa, DEFAULT_LIMITS, Loops(dfa), found)
        for key, row in CLASSES.items():
            assert not found[key] or all(found[other] for other in classes_above(key))
            if found["locally_r_trivial"] or key not in ("locally_testable", "dot_depth_one"):
                alone = row.test(classification)
                assert getattr(alone, "holds", alone) == found[key], (key, dfa.to_json())


def words(dfa, longest):
    symbols = list(dfa.alphabet.symbols)
    return ["".join(word) for length in range(longest + 1) for word in product(symbols, repeat=length)]


@cache
def subsequences(word, k):
    return {"".join(chosen) for size in range(k + 1) for chosen in combinations(word, size)}


@cache
def factors(word, k):
    return {f"<{word}>"[at : at + size] for at in range(len(word) + 2) for size in range(k + 1)}


@pytest.mark.parametrize(
    ("key", "pieces"), [("strictly_local", factors), ("strictly_piecewise", subsequences)]
)
def test_the_forbidden_words_define_the_language_and_k_is_least(key, pieces):
    checked = Counter()
    for dfa in languages():
        if len(dfa.alphabet.symbols) > 2 or len(dfa.alphabet) < 2 or dfa.states > 6:
            continue
        analysis, verdicts = classified(dfa), {word: dfa.accepts(word) for word in words(dfa, 7)}

        def is_defined_by_pieces(k, verdicts=verdicts):
            allowed = set().union(*(pieces(word, k) for word, accepted in verdicts.items() if accepted))
            return not any(pieces(word, k) <= allowed for word, accepted in verdicts.items() if not accepted)

        checked[analysis.other_classes[key]] += 1
        if not analysis.other_classes[key]:
            assert not is_defined_by_pieces(2), dfa.to_json()
            continue
        k, listed = analysis.other_witnesses[key]["k"], analysis.other_witnesses[key]["forbidden"]
        banned = {"<" * x["start"] + "".join(x["letters"]) + ">" * x["end"] for x in listed}
        assert all(accepted == banned.isdisjoint(pieces(word, k)) for word, accepted in verdicts.items())
        assert k == 1 or not is_defined_by_pieces(k - 1), dfa.to_json()
    assert checked[True] >= 3 and checked[False] >= 3


@pytest.mark.parametrize(
    ("pattern", "key", "sentence"),
    [
        ("(a(ab)*b)*", "c_rasp", "In C-RASP: one count tells the states apart: a's minus b's."),
        ("(aab)*", "c_rasp", "In C-RASP: one count tells the states apart: a's minus 2 × b's."),
        ("[ab]*b", "c_rasp", 'no count separates the state after ε from the state after "b"'),
        ("(ab|bbaa)*", "c_rasp", "2 counts tell the states apart: #1 is a's minus b's; #2 is "),
        ("(ab|aabb)*", "c_rasp", "Not in C-RASP"),
        ("a*b*", "strictly_piecewise", "Strictly piecewise with k = 2: it forbids the subsequence ba."),
        ("(c*ac*b)*c*", "tier_strictly_local", "On the tier ab, strictly local with k = 2"),
        ("(aaa)*", "ac0", "In AC⁰: given the position modulo 3"),
    ],
)
def test_sentences(pattern, key, sentence):
    assert sentence in classify(pattern).explain(key)


def test_the_counts_tell_the_states_of_a_component_apart():
    checked = 0
    for dfa in [*languages(), synth.to_dfa("(ab|bbaa)*"), synth.to_dfa("c(ab|bbaa)*c(aab|ba)*")]:
        analysis, component = classified(dfa), Loops(dfa).strong_component
        if not analysis.other_classes["c_rasp"] or len(dfa.alphabet) != len(dfa.alphabet.symbols):
            continue
        counts = {f"#{n}": x for n, x in enumerate(analysis.other_witnesses["c_rasp"]["counts"], 1)}
        for number in set(component):
            own = {
                n: x
                for n, x in counts.items()
                if component[dfa.walk(dfa.alphabet.encode(x["after"]))] == number
            }
            queue = [component.index(number)]
            values = {queue[0]: dict.fromkeys(own, 0)}
            for state in queue:
                for symbol, target in zip(dfa.alphabet.symbols, dfa.rows[state], strict=True):
                    now = values[state]
                    after = {
                        name: now[name]
                        + sum(
                            term["weight"]
                            for term in count["weights"]
                            if term["letter"] == symbol and term["where"].items() <= now.items()
                        )
                        for name, count in own.items()
                    }
                    if component[target] == number:
                        queue += [target] * (target not in values)
                        assert values.setdefault(target, after) == after
            assert len({tuple(value.values()) for value in values.values()}) == component.count(number)
            checked += len(own)
    assert checked >= 10


def acting(*permutations):
    return dfa_of([list(row) for row in zip(*permutations, strict=True)], {0})


def regular(*permutations):
    elements = [tuple(range(len(permutations[0]))), *least_words(acting(*permutations))]
    index = {x: number for number, x in enumerate(dict.fromkeys(elements))}
    return dfa_of(
        [[index[tuple(g[p] for p in x)] for g in acting(*permutations).delta.T.tolist()] for x in index], {0}
    )


@pytest.mark.parametrize(
    ("dfa", "groups"),
    [
        (synth.to_dfa("(ab)*"), []),
        (synth.to_dfa("(a{12})*"), ["C2", "C3"]),
        (acting([1, 2, 3, 0], [1, 0, 2, 3]), ["C2", "C3"]),
        (acting([1, 2, 3, 4, 0], [1, 0, 2, 3, 4]), ["C2", "A5"]),
        (regular([1, 2, 3, 4, 0], [1, 2, 0, 3, 4]), ["A5"]),
        (acting([1, 2, 3, 4, 5, 6, 0], [0, 1, 4, 3, 2, 6, 5]), ["PSL(2,7)"]),
        (acting([*range(1, 13), 0], [1, 2, 0, *range(3, 13)]), ["A13"]),
        (acting([*range(1, 11), 0], [0, 1, 6, 9, 5, 3, 10, 2, 8, 4, 7]), ["one of order 7920"]),
        (
            acting([1, 2, 3, 4, 0, *range(5, 10)], [1, 2, 0, *range(3, 10)], [*range(5, 10), *range(5)]),
            ["C2", "A5"],
        ),
        (all_maps(5), ["C2", "C3", "A5"]),
    ],
)
def test_the_simple_groups(dfa, groups):
    analysis = classify(dfa, Limits(semigroup_bytes=10**5))
    assert analysis.other_witnesses["solvable"]["simple_groups"] == groups
    assert analysis.other_classes["solvable"] == all(name.startswith("C") for name in groups)


def test_a_decision_past_its_limit_is_none_and_says_so():
    analysis = classify("a+b+a+b+", Limits(semigroup_bytes=1))
    assert analysis.other_classes["locally_threshold_testable"] is None
    assert analysis.explain("locally_threshold_testable").startswith("Not decided")
    assert analysis.other_classes["dot_depth_one"] is True  # since it is piecewise testable


def test_only_classify_reports_the_further_classes():
    plain, full = analyse("(aa)*"), classify("(aa)*")
    added = {"least_period", "other_classes", "other_explanations", "other_witnesses"}
    assert full.to_json().keys() - plain.to_json().keys() == added
    assert full.least_period == 2
    assert [Analysis.from_json(x.to_json()) for x in (plain, full)] == [plain, full]


@pytest.mark.parametrize("dfa", [dfa_of([[]], {0}), dfa_of([[0]], set()), dfa_of([[0]], {0})])
def test_a_language_of_one_state_is_in_every_class(dfa):
    assert all(classify(dfa).other_classes.values())


def test_an_analysis_prints_as_its_smallest_classes():
    assert repr(classify("(ab)*")) == "<Analysis of 3 states: C-RASP, strictly local>"
    assert repr(analyse("(aa)*")) == "<Analysis of 2 states: not star-free>"
