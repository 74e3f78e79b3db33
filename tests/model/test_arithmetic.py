"""Rounding and the primitive steps, against exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest

from synth.model import steps
from synth.model.arithmetic import FORMATS
from synth.model.form import Norm
from synth.runner.prepared import PreparedAffine

BF16, F32 = FORMATS["bfloat16"], FORMATS["float32"]
INF, NAN = math.inf, math.nan
every_format = pytest.mark.parametrize("number_format", FORMATS.values(), ids=list(FORMATS))


def rounded(value, number_format):
    """Round a fraction by the definition. Python's `round` sends ties to even."""
    exponent = max(
        number_format.min_exponent, value.numerator.bit_length() - value.denominator.bit_length() - 1
    )
    while abs(value) >= Fraction(2) ** (exponent + 1):
        exponent += 1
    gap = Fraction(2) ** (exponent + 1 - number_format.precision)
    result = float(round(value / gap) * gap)
    if abs(result) <= number_format.largest:
        return result
    return math.copysign(INF, result) if number_format.has_infinity else NAN


def exact_affine(x, W, b, number_format):
    def entry(row, j):
        products = (Fraction(float(a)) * Fraction(float(w)) for a, w in zip(row, W[:, j], strict=True))
        return rounded(sum(products, Fraction(float(b[j]))), number_format)

    return [[entry(row, j) for j in range(len(b))] for row in x]


def both_affines(x, W, b, number_format):
    x, W, b = (np.array(part, dtype=np.float32) for part in (x, W, b))
    with np.errstate(all="ignore"):
        return steps.affine(x, W, b, number_format), PreparedAffine(W, b, number_format)(x)


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "float32"])
def test_every_value_and_every_tie_rounds_as_defined(name):
    number_format = FORMATS[name]
    size = number_format.storage.itemsize
    codes = np.arange(2 ** (8 * size - 1), dtype=f"u{size}")
    with np.errstate(invalid="ignore"):
        values = codes.view(number_format.storage).astype(np.float64)
    values = values[np.isfinite(values)]
    low, high = values[:-1], values[1:]
    ties = (low + high) / 2
    even = np.where(np.arange(len(ties)) % 2 == 0, low, high)
    assert values[-1] == number_format.largest
    for sign in (1, -1):
        assert np.array_equal(number_format.fl(sign * values), sign * values)
        assert np.array_equal(number_format.fl(sign * ties), sign * even)
        assert np.array_equal(number_format.narrow((sign * ties).astype(np.float32)), sign * even)
        # A cast through float32 would see a tie in each of these.
        assert np.array_equal(number_format.fl(sign * np.nextafter(ties, INF)), sign * high)
        assert np.array_equal(number_format.fl(sign * np.nextafter(ties, 0)), sign * low)


@every_format
def test_overflow_starts_half_a_gap_above_the_largest_value(number_format):
    gap = 2.0 ** (math.frexp(number_format.largest)[1] - number_format.precision)
    edge = number_format.largest + gap / 2
    values = [math.nextafter(edge, 0), edge, math.nextafter(edge, INF), -2 * edge, 1e300]
    expected = [rounded(Fraction(value), number_format) for value in values]
    assert expected[0] == number_format.largest and not math.isfinite(expected[2])
    np.testing.assert_array_equal(number_format.fl(values), expected)


@every_format
@pytest.mark.parametrize("spread", [0, 0.05, 0.2, 0.45])
def test_affine_maps_round_the_exact_sum_once(number_format, spread):
    rng = np.random.default_rng(1)
    reach = int(spread * math.log2(number_format.largest))

    def values(bits, *shape):
        significands = rng.integers(-(2**bits), 2**bits + 1, shape) / 2**bits
        return number_format.fl(significands * 2.0 ** rng.integers(-reach, reach + 1, shape))

    for bits in (0, 1, number_format.precision // 2, number_format.precision):
        x, W, b = values(bits, 6, 5), values(bits, 5, 4), values(bits, 4)
        x[:, 1], W[1] = x[:, 0], -W[0]  # large terms that cancel uncover the small ones
        expected = exact_affine(x, W, b, number_format)
        for found in both_affines(x, W, b, number_format):
            np.testing.assert_array_equal(found, expected)


@every_format
@np.errstate(all="ignore")
def test_a_prepared_mlp_equals_its_maps_in_turn_while_sums_outgrow_float32(number_format):
    rng = np.random.default_rng(2)

    def values(exponents, *shape):
        exact = rng.integers(-7, 8, shape) * 2.0 ** rng.choice(exponents, shape)
        return number_format.fl(exact).astype(np.float32)

    for exponents in ([0], [-3, 0], [0, 5], [0, 12], [-12, 0]) * 20:
        x = expected = values([-number_format.precision, 0], 9, 3)
        maps = [(values(exponents, 3, 3), values(exponents, 3)) for _ in range(4)]
        for index, (W, b) in enumerate(maps):
            expected = steps.affine(np.maximum(expected, 0) if index else expected, W, b, number_format)
        np.testing.assert_array_equal(PreparedAffine(*maps[0], number_format, maps[1:])(x), expected)


@every_format
@np.errstate(all="ignore")
def test_a_product_in_the_storage_type_is_rounded_once(number_format):
    storage = number_format.storage
    x, y = np.random.default_rng(3).integers(0, 256, (2, 2**18), np.uint8).view(storage)
    expected = number_format.fl(x.astype(np.float64) * y.astype(np.float64))
    np.testing.assert_array_equal((x * y).astype(np.float64), expected)
    np.testing.assert_array_equal(number_format.narrow(x.astype(np.float32) * y.astype(np.float32)), expected)


@pytest.mark.parametrize(
    ("number_format", "x", "column", "expected"),
    [
        (BF16, [2.0**100, 1, -(2.0**100)], [1, 1, 1], 1),
        (BF16, [1, 2.0**-8, 2.0**-90], [1, 1, 1], 1 + 2.0**-7),  # float64 sees a tie, and rounds down
        (BF16, [1, 3 * 2.0**-8, -(2.0**-90)], [1, 1, 1], 1 + 2.0**-7),  # likewise, up
        (BF16, [1, 2.0**-8, 2.0**-30], [1, 1, 1], 1 + 2.0**-7),  # float32 sees a tie
        (F32, [1, 2.0**-24, 2.0**-60], [1, 1, 1], 1 + 2.0**-23),
        (F32, [2.0**24, 1, 1], [1, 1, 1], 2.0**24 + 2),
        (F32, [2.0**127, 2.0**127, 1], [4, -4, 1], 1),  # the terms overflow, the sum does not
        (F32, [2.0**-149, 2.0**-149], [0.5, 0.5], 2.0**-149),
        (BF16, [INF, 1], [0, 1], NAN),
        (BF16, [INF, 1], [-1, 1], -INF),
        (BF16, [INF, INF], [-1, 1], NAN),
        (BF16, [0, 1], [INF, 1], NAN),
        (BF16, [NAN, 1], [0, 0], NAN),
    ],
)
def test_sums_that_a_matrix_product_gets_wrong(number_format, x, column, expected):
    for found in both_affines([x], [[w] for w in column], [0], number_format):
        np.testing.assert_array_equal(found, [[expected]])


@pytest.mark.parametrize(
    ("before", "w", "v", "soft", "sharp"),
    [
        ((0, 0), 1, 3, (3, 1), (3, 1)),
        ((1, 256), 1, 1, (2, 256), (1, 256)),
        ((1, 1), 0, INF, (NAN, 1), (1, 1)),
        ((1, 1), NAN, 1, (NAN, NAN), (1, 1)),
        ((1, 1), INF, 1, (INF, INF), (INF, INF)),
        (
            (-1, 0),
            1 + 2**-7,
            1 + 2**-7,
            (2**-6, 1 + 2**-7),
            (2**-6, 1 + 2**-7),
        ),  # the product is rounded first
    ],
)
def test_one_step_of_an_accumulator(before, w, v, soft, sharp):
    np.testing.assert_array_equal(steps.accumulate(*before, w, v, BF16), soft)
    np.testing.assert_array_equal(steps.accumulate(*before, w, v, BF16, sharp=True), sharp)


def test_readout_is_zero_where_nothing_was_read():
    found = steps.readout([1, NAN, 1, INF], [0, 0, 3, INF], BF16)
    np.testing.assert_array_equal(found, [0, 0, rounded(Fraction(1, 3), BF16), NAN])


def test_weights_round_the_score_and_then_its_exponential():
    weights = steps.paired_weight([[1, 1], [0, 0]], [[[4, 2**-6]], [[-128, 0]], [[100, 0]]], BF16)
    assert weights.tolist() == [[rounded(Fraction(math.exp(4)), BF16), 1], [0, 1], [INF, 1]]


def test_layer_norm_divides_the_variance_by_the_width():
    norm = Norm(np.array([1, 2, 1], dtype=np.float32), np.array([0, 0, 5], dtype=np.float32))
    deviation = math.sqrt(14 / 3 + 1e-5)
    expected = [rounded(Fraction(x), F32) for x in (-2 / deviation, -2 / deviation, 3 / deviation + 5)]
    assert steps.layer_norm([1, 2, 6], norm, F32).tolist() == expected
