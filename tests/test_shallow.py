"""Models with counters: how shallow they are, and that they are proved in every dtype."""

import random
import re

import numpy as np
import pytest

import synth
from synth.base.kinds import DTYPES
from synth.lowering.counters import capacity
from synth.model.arithmetic import FORMATS
from synth.model.folder import model_files, model_from_files
from synth.runner.summation import ORDERS

UUID = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"


def named(name):
    return synth.LanguageSpec(name=name)


def shallow(language, **options):
    compiled = synth.compile(language, shallow=True, require_proof=True, reuse=False, **options)
    assert compiled.report["proof"]["order_independent"]
    return compiled


def counting(limits, accepts):
    """Return the words over abc whose counts, each cut off at its limit, satisfy `accepts`."""

    def step(counts, symbol):
        return tuple(min(n + (x == symbol), most) for x, n, most in zip("abc", counts, limits, strict=True))

    return synth.Dfa.from_step("abc", (0, 0, 0), step, lambda counts: accepts(*counts))


def walk(low, high, ends):
    """Return the walks by u and d that stay between two bounds, ignore s, and end in one of `ends`."""

    def step(place, symbol):
        after = None if place is None else place + (symbol == "u") - (symbol == "d")
        return after if after is not None and low <= after <= high else None

    return synth.Dfa.from_step("uds", 0, step, ends.__contains__)


@pytest.mark.parametrize(
    ("language", "layers"),
    [
        (named("dyck-3"), 2),
        (named("dyck-100"), 2),
        (walk(-7, 12, {-3, 0, 5}), 2),
        (named("dyck2-4"), 4),
        ("a{50}", 1),
        (named("at-least-20"), 1),
        (counting((50, 7, 3), lambda a, b, c: (a >= 50 and b < 7) or (a >= 20) != (c >= 3)), 1),
        (UUID, 2),
        (".{0,1000}", 4),
        (r"\d{1,3}(\.\d{1,3}){3}", 3),
    ],
    ids=str,
)
def test_depth(language, layers):
    assert len(shallow(language).model.layers) <= layers


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float8_e4m3fn"])
@pytest.mark.parametrize(
    ("amounts", "floor", "ceiling"),
    [((2, -1, 0), None, None), ((1, -2, 2), None, None), ((1, -1, 0), 0, None), ((1, -1, 1), None, 10)],
)
def test_longer_steps_and_a_count_that_stops_at_one_end_take_two_layers(amounts, floor, ceiling, dtype):
    def step(count, symbol):
        if count is None:
            return None
        after = count + amounts["abc".index(symbol)]
        return floor if after < 0 else ceiling if after > 10 else after

    compiled = shallow(synth.Dfa.from_step("abc", 0, step, lambda count: count == 0), dtype=dtype)
    assert len(compiled.model.layers) == 2


def test_thresholds_on_sums_of_letters_take_a_counter_for_each_sum():
    compiled = shallow(counting((12, 12, 9), lambda a, b, c: a + b >= 12 and b + c <= 8))
    assert sorted(x.name for x in compiled.cascade.counters) == [
        "the number of a's and b's",
        "the number of b's and c's",
    ]


def test_dyck_30_is_small():
    assert shallow(named("dyck-30")).model.parameters <= 200


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("language", "predict"), [("a{20}b{2,4}", "verdict"), (named("dyck-6"), "next")], ids=str
)
def test_counters_are_proved_from_the_weights_in_each_dtype(language, predict, dtype, layer_norm):
    compiled = shallow(language, predict=predict, dtype=dtype, layer_norm=layer_norm)
    assert compiled.cascade.has_counters
    assert synth.verify(model_from_files(model_files(compiled.model)), compiled.dfa).status == "proved"


@pytest.mark.parametrize("attention", ["sharp", "soft"])
@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
def test_a_count_around_the_dtype_s_range_is_exact(dtype, attention):
    for edge in capacity(FORMATS[dtype])[:2]:
        for n in (edge - 1, edge, edge + 1):
            compiled = shallow(f"a{{{n}}}", dtype=dtype, attention=attention)
            assert synth.prefixes(compiled, "a" * 100) == [length == n for length in range(101)]


@pytest.mark.parametrize("depth", [15, 16, 17])
def test_a_depth_around_the_dtype_s_range_is_proved(depth):
    compiled = shallow(named(f"dyck-{depth}"), dtype="float8_e5m2")
    assert (len(compiled.model.layers) == 2) == (depth <= 16)


@pytest.mark.parametrize("language", ["a{50}", UUID, "a{300}", named("dyck-5")], ids=str)
def test_needs_left_to_right_is_true_to_the_model(language):
    compiled, rng = shallow(language), random.Random(0)
    dfa = compiled.dfa
    live = [state for state, row in enumerate(dfa.rows) if set(row) != {state}]
    letters = []
    while len(letters) < 400:
        options = [x for x, to in enumerate(dfa.rows[dfa.walk(letters)]) if to in live]
        letters.append(rng.choice(options or range(len(dfa.alphabet))))
    word = dfa.alphabet.spell(letters)
    due = [dfa.accepts(word[:end]) for end in range(len(word) + 1)]
    survives = all(synth.prefixes(compiled, word, order=order) == due for order in ORDERS)
    assert survives != compiled.report["model"]["needs_left_to_right"]


@pytest.mark.parametrize("pattern", ["(ab)*", "[ab]*ab", "[abc]*ac*", "a*b*c*", "(a(ab)*b)*", "ab|cd{3}"])
def test_it_is_never_deeper_than_the_default_or_than_any_named_profile(pattern):
    layers = len(shallow(pattern).model.layers)
    assert layers <= len(synth.compile(pattern, reuse=False).model.layers)
    assert layers <= len(shallow(pattern, attention="soft").model.layers)


def test_the_default_has_no_counters():
    assert synth.compile("a{5}", reuse=False).report["cascade"]["counters"] == 0


@pytest.mark.parametrize(
    ("language", "dtype"), [("a{9}", "bfloat16"), ("a{9}", "float32"), (named("dyck-9"), "float16")], ids=str
)
def test_a_counter_s_slot_holds_what_its_name_says(language, dtype):
    compiled, word = shallow(language, dtype=dtype), "a" * 9
    (slot,) = (slot for slot in compiled.slots if ", where k is the number of a's" in slot.name)
    top, bottom = re.match(r"(1|k) / (\(1 \+ k\)|\d+),", slot.name).groups()
    k = np.arange(10)
    said = (k if top == "k" else 1) / (int(bottom) if bottom.isdigit() else 1 + k)
    assert (
        synth.trace(compiled, word)[slot.first, 1:, slot.index].tolist() == FORMATS[dtype].fl(said).tolist()
    )
