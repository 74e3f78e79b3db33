from functools import reduce
from itertools import permutations

import numpy as np
import pytest

from synth.base.kinds import DTYPES
from synth.model import steps
from synth.model.arithmetic import FORMATS
from synth.proof.audit import AffineMap, Audit
from synth.proof.certificate import InconclusiveError
from synth.proof.circuit import UnitGraph


def audited(dtype, x, W, b):
    audit = Audit(FORMATS[dtype])
    x, W, b = (np.array(part, np.float32) for part in (x, W, b))
    with np.errstate(all="ignore"):
        return audit.affine(x, AffineMap("the map", W, b)), audit.doubt


@pytest.mark.parametrize(
    ("dtype", "x", "w", "b", "free"),
    [
        ("float32", [1, 1], [2**23, 2**23 - 1], 1, True),
        ("float32", [1, 1], [2**24, 1], 1, False),
        ("float32", [1 - 2**-24], [2**24], 1 - 2**24, True),
        ("float32", [1 + 2**-23], [1 + 2**-23], -1, False),  # the product is rounded
        ("bfloat16", [2**-8, 1, 1], [1, 2**14, 2**14], 0, True),
        ("bfloat16", [2**-8, 1, -1], [1, 2**16, 2**16], 0, False),  # integer inputs would not round here
        ("float32", [2**-24], [2**-149], 0, False),  # a multiple of u, but the product underflows
        ("bfloat16", [0.5, 0, 2**-30], [1, 1, 1], 0, True),
        ("bfloat16", [0.5, -0.5, 2**-30], [1, 1, 1], 0, False),
        ("bfloat16", [1.5], [1 + 2**-7], -(2**-40), False),  # float32 makes a false tie of two terms
        ("bfloat16", [2**-100], [2**-100], 0, False),  # the product underflows in float32
        ("bfloat16", [2**127, 2**127], [2, -2], 0, False),  # the products overflow in float32
        ("float16", [np.inf, 1], [0, 1], 0, False),
        ("float16", [0, 1], [np.inf, 1], 0, False),
    ],
)
def test_which_sums_are_free_of_order(dtype, x, w, b, free):
    y, doubt = audited(dtype, [x], np.array(w)[:, None], [b])
    assert doubt == (None if free else "the map")
    np.testing.assert_array_equal(y, steps.affine([x], np.array(w)[:, None], [b], FORMATS[dtype]))


@pytest.mark.parametrize("dtype", DTYPES)
def test_results_are_exact_and_a_free_sum_is_the_same_in_every_order(dtype):
    rng, number_format, free = np.random.default_rng(0), FORMATS[dtype], 0
    reach = min(30, int(np.log2(number_format.largest)) - 2)

    def values(*shape):
        fractions = rng.choice([0, 0, 1, 1, -1, 3, -1.5, 1 + 2 * number_format.u], shape)
        return number_format.fl(fractions * 2.0 ** (rng.integers(-reach, reach, shape) * rng.integers(2)))

    for _ in range(500):
        x, W, b = values(2, 3), values(3, 2), values(2)
        y, doubt = audited(dtype, x, W, b)
        np.testing.assert_array_equal(y, steps.affine(x, W, b, number_format))
        if doubt is None:
            free += 1
            terms = [*(x.T[:, :, None] * W[:, None]).astype(np.float32), b.astype(np.float32)]
            with np.errstate(over="ignore"):
                sums = [number_format.fl(reduce(np.add, order)) for order in permutations(terms)]
            assert np.array_equal(sums, [y] * len(sums), equal_nan=True)
    assert free >= 50


@pytest.mark.parametrize("dtype", FORMATS)
@np.errstate(all="ignore")
def test_a_circuit_that_is_audited_whole_agrees_with_its_maps_audited_in_turn(dtype):
    number_format, rng = FORMATS[dtype], np.random.default_rng(0)

    def values(exponents, *shape):
        exact = rng.integers(-3, 4, shape) * 2.0 ** rng.choice(exponents, shape)
        return number_format.fl(exact).astype(np.float32)

    for exponents in ([0], [-3, 0], [-8, 0], [0, 12], [-14, 0, 6]) * 30:
        circuit, units, whole, in_turn = (
            UnitGraph(3),
            np.arange(3),
            Audit(number_format),
            Audit(number_format),
        )
        x = expected = values([*exponents, -number_format.precision], 4, 3)
        finite = np.isfinite(x).all()
        for name in "abc":
            affine = AffineMap(name, values(exponents, 3, 3), values(exponents, 3))
            units, expected = circuit.affine(units, affine), in_turn.affine(expected, affine)
            finite &= np.isfinite(expected).all()
        if finite:
            np.testing.assert_array_equal(circuit.run(x, whole)[:, units], expected)
            assert whole.doubt == in_turn.doubt
        else:
            with pytest.raises(InconclusiveError):
                circuit.run(x, whole)
