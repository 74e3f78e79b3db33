"""Statements of "A Compositional Theory of Causally Masked Transformers", run in our arithmetic."""

import doctest
from functools import partial, reduce
from itertools import product
from pathlib import Path

import networkx
import numpy as np
import pytest

from synth.base.kinds import DTYPES
from synth.cascade.form import Cascade, Component, Input, Level
from synth.language.alphabet import Alphabet
from synth.model import steps
from synth.model.arithmetic import FORMATS
from synth.model.form import Affine, Layer, Model
from synth.runner.simulator import trace

# Definition 44. The entry in row x and column y is xy: first x, then y.
TABLES = {
    "U1": {"a": {"a": "a", "b": "b"}, "b": {"a": "a", "b": "b"}},
    "U2": {"0": {"0": "0", "1": "0"}, "1": {"0": "0", "1": "1"}},
    "U3": {
        "a": {"a": "a", "b": "b", "1": "a"},
        "b": {"a": "a", "b": "b", "1": "b"},
        "1": {"a": "a", "b": "b", "1": "1"},
    },
}
UNDERFLOWING_SCORE = -128


def write(number_format, score, value, sharp=False):
    """Return what one input does to an accumulator (n, d), under the query 1."""
    w = steps.paired_weight([1.0], [score], number_format)
    return lambda z: tuple(map(float, steps.accumulate(*z, w, value, number_format, sharp=sharp)))


def then(*maps):
    return lambda z: reduce(lambda state, step: step(state), maps, z)


def sliding_write(dtype, value):
    """Return what the input with this value does to a sliding head's stored value, by simulation."""

    def step(stored):
        f32 = partial(np.array, dtype=np.float32)
        W_V, W_O, nothing, zero = f32([[[1], [0]]]), f32([[[0, 1]]]), f32([[[0], [0]]]), f32([[0]])
        layer = Layer("sliding", nothing, nothing, W_V, zero, zero, zero, W_O)
        W_E = f32([[stored, 0], [0, 0], [value, 0]])
        model = Model(dtype, "sliding", Alphabet.of("x"), W_E, (layer,), Affine(f32([[0], [1]]), f32([0])))
        return float(trace(model, "x")[-1, -1, 1])

    return step


def lemma_24(dtype):
    return {1.0: "1", 2.0: "a", 3.0: "b"}, {"a": sliding_write(dtype, 2), "b": sliding_write(dtype, 3)}


def lemma_26(dtype):
    number_format = FORMATS[dtype]
    D = 2.0**number_format.precision
    hold, raise_d = (write(number_format, score, 0, sharp=True) for score in (UNDERFLOWING_SCORE, 0))
    return {(0.0, D - 1): "1", (0.0, D): "0"}, {"1": hold, "0": raise_d}


def lemma_28(dtype, sharp=False):
    number_format = FORMATS[dtype]
    C, D = 2.0 ** (number_format.precision + 1), 2.0 ** (number_format.precision + 2)
    x_0, x_C, x_minus_C, x_1 = (write(number_format, 0, value, sharp) for value in (0, C, -C, 1))
    maps = {"1": x_0, "a": then(x_C, x_minus_C), "b": then(x_C, x_minus_C, x_1)}
    return {(-1.0, D): "1", (0.0, D): "a", (1.0, D): "b"}, maps


WITNESSES = {"U1": lemma_24, "U2": lemma_26, "U3": lemma_28}


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("prime", TABLES)
def test_the_witnesses_multiply_as_in_definition_44(prime, dtype):
    theta, maps = WITNESSES[prime](dtype)
    names = {tuple(map(step, theta)): name for name, step in maps.items()}
    table = {x: {y: names[tuple(map(then(maps[x], maps[y]), theta))] for y in maps} for x in maps}
    assert table == TABLES[prime]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("prime", TABLES)
def test_the_divisions_of_lemmas_24_26_and_28(prime, dtype):
    """θ(z · F) = θ(z) · φ(F), where the prime acts on itself with an identity adjoined."""
    theta, maps = WITNESSES[prime](dtype)
    for (z, label), (name, step) in product(theta.items(), maps.items()):
        assert theta[step(z)] == (name if label == "1" else TABLES[prime][label][name])


@pytest.mark.parametrize(
    ("prime", "sets", "writes"), [("U1", "a", None), ("U2", "0", None), ("U3", "a", "ab")]
)
def test_a_cascades_components_multiply_as_in_definition_44(prime, sets, writes):
    alphabet = Alphabet.of(TABLES[prime])
    inputs = tuple(
        Input(name, name, frozenset(2 + alphabet.index(x) for x in name)) for name in {sets, writes or sets}
    )
    level = Level(prime, (Component("bit", "bit", sets, writes),))
    cascade = Cascade(alphabet, inputs, (level,), "bit", "one prime")

    def action(word):
        return cascade.accepts(word), cascade.accepts(sets + word)

    names = {action(x): x for x in TABLES[prime]}
    assert {x: {y: names[action(x + y)] for y in TABLES[prime]} for x in TABLES[prime]} == TABLES[prime]


@pytest.mark.parametrize("dtype", DTYPES)
def test_remark_45_the_denominator_counts_until_it_saturates(dtype):
    _, maps = lemma_28(dtype)
    assert maps["b"]((0, 0)) == (1, 3)
    assert then(maps["a"], maps["b"])((0, 0)) == (1, 5)
    assert then(maps["a"], maps["a"])((0, 0)) != maps["a"]((0, 0))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_sharp_head_ignores_the_resets_of_lemma_28(dtype):
    theta, maps = lemma_28(dtype, sharp=True)
    assert all(step(z) == z for step in maps.values() for z in theta)


class HeadSemigroup:
    """The transition semigroup (Eq. 12) of some maps, on the states that they reach from `start`."""

    def __init__(self, start, maps):
        states, number, moves = [start], {start: 0}, []
        for state in states:
            for after in (targets := [step(state) for step in maps]):
                if number.setdefault(after, len(states)) == len(states):
                    states.append(after)
            moves.append([number[after] for after in targets])
        generators = np.array(moves, np.int16).T
        self.elements = list({g.tobytes(): g for g in generators}.values())
        self.cayley = networkx.DiGraph()
        self.cayley.add_nodes_from(s.tobytes() for s in self.elements)
        for s in self.elements:
            for st in generators[:, s]:
                if st.tobytes() not in self.cayley:
                    self.elements.append(st)
                self.cayley.add_edge(s.tobytes(), st.tobytes())

    def is_definite(self):
        """Definition 18: the powers Sⁿ shrink to a limit, on which st = t must hold."""
        power, longer = None, set(self.cayley)
        while longer != power:
            power, longer = longer, {st for s in longer for st in self.cayley[s]}
        limit = [t for t in self.elements if t.tobytes() in power]
        return all((t[s] == t).all() for s in self.elements for t in limit)

    def is_r_trivial(self):
        """Definition 19: sS¹ is what s reaches in the right Cayley graph."""
        return networkx.number_strongly_connected_components(self.cayley) == len(self.elements)

    def is_aperiodic(self):
        """Definition 21, with an n that is at least the number of states."""
        for s in self.elements:
            power = reduce(lambda t, _: t[t], range(len(s).bit_length()), s)
            if (s[power] != power).any():
                return False
        return True


def folding_head(dtype, queries, writes, sharp):
    """Return the semigroup of a head with an accumulator for each query, and (key, value) `writes`."""
    number_format = FORMATS[dtype]

    def input_map(key, value):
        by_query = [write(number_format, query * key, value, sharp) for query in queries]
        return lambda z: tuple(step(accumulator) for step, accumulator in zip(by_query, z, strict=True))

    return HeadSemigroup(((0.0, 0.0),) * len(queries), [input_map(*pair) for pair in writes])


SMALL_HEADS = [
    ("float8_e5m2", [1], [(0, 1), (0, -1)]),
    ("float8_e5m2", [1], [(0, 8), (0, -8), (UNDERFLOWING_SCORE, 1)]),
    ("float8_e5m2", [1, 0], [(0, 1), (-16, -1)]),
    ("float8_e5m2", [1, 0], [(0, 4), (-16, -4)]),
]


@pytest.mark.parametrize("dtype", DTYPES)
def test_lemma_23_a_sliding_head_is_definite(dtype):
    semigroup = HeadSemigroup(0.0, [sliding_write(dtype, value) for value in (1, -1, 0.5)])
    assert len(semigroup.elements) == 3
    assert semigroup.is_definite()
    assert not semigroup.is_r_trivial()


@pytest.mark.parametrize("head", SMALL_HEADS)
def test_lemma_25_a_sharp_head_is_r_trivial(head):
    semigroup = folding_head(*head, sharp=True)
    assert semigroup.is_r_trivial()
    assert not semigroup.is_definite()


@pytest.mark.parametrize("head", SMALL_HEADS)
def test_lemma_27_a_soft_head_is_aperiodic_yet_need_not_be_r_trivial(head):
    semigroup = folding_head(*head, sharp=False)
    assert semigroup.is_aperiodic()
    assert not semigroup.is_r_trivial()


def test_the_three_definitions_reject_parity():
    parity = HeadSemigroup(0, [lambda bit: 1 - bit])
    assert (parity.is_definite(), parity.is_r_trivial(), parity.is_aperiodic()) == (False, False, False)


def test_the_example_in_the_docs_runs():
    page = Path(__file__).parents[1] / "docs/gadgets.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert attempted and not failed
