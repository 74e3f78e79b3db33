from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import synth
from synth.algebra import analyse
from synth.base.errors import LimitError
from synth.base.kinds import DTYPES, PROFILE_CLASS
from synth.base.limits import Limits
from synth.language.alphabet import Alphabet
from synth.model import reference
from synth.model.form import Affine, Layer, Model
from synth.proof import stacking, tables
from synth.proof.extraction import extract
from synth.proof.tables import minimal
from synth.trials.verification import prove
from tests.models import random_model
from tests.proof.compiled import language, model_of
from tests.proof.oracle import Oracle

SMALL = Limits(explored_states=3_000)
EIGHT_BITS = ("float8_e5m2", "float8_e4m3fn")


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("pattern", ["[ab]*aba", "a*b*c*", "(ab)*", "(a(a(ab)*b)*b)*", r"\w+@\w+", "", "a*"])
def test_compiled_models_give_back_their_language(pattern, dtype):
    for profile in (None, "soft"):
        assert extract(model_of(pattern, profile, dtype)) == language(pattern)


def balanced(model):
    """Move the threshold to the median score of short words, since most random models accept all or none."""
    words = [word for length in range(3) for word in product(range(len(model.alphabet)), repeat=length)]
    scores = [reference.residuals(model, word)[-1, -1] @ model.unembed.W for word in words]
    bias = model.format.fl(-np.median(scores, axis=0)).astype(np.float32)
    return replace(model, unembed=model.unembed._replace(b=bias))


def small_models(attention, count):
    for seed in range(count):
        shape = {"heads": 1, "d_model": 3, "d_key": 1 + seed % 2, "d_value": 1}
        dtype = EIGHT_BITS[seed % 4 == 0]
        yield balanced(
            random_model(
                seed, dtype, attention, constant_query=seed % 3 > 0, layer_norm=seed % 5 == 0, **shape
            )
        )


@pytest.mark.parametrize(
    ("profile", "attention"),
    [
        ("sliding", ("sliding", "sliding")),
        ("sharp", ("sharp",)),
        ("sharp", ("sharp", "sharp")),
        ("sliding+sharp", ("sliding", "sharp")),
        ("soft", ("soft",)),
    ],
)
def test_random_models_stay_in_their_class(profile, attention):
    """Theorems 29 to 32. The sample must hold languages that no weaker profile accepts."""
    weakest = Counter()
    for model in small_models(attention, 160 if profile == "soft" else 40):
        try:
            dfa = extract(model, SMALL)
            analysis = analyse(dfa, Limits(image_sets=3_000, semigroup_bytes=2**18))
        except LimitError:
            continue
        assert analysis.classes[PROFILE_CLASS[profile]]
        weakest[analysis.weakest_profile if dfa.states > 1 else "trivial"] += 1
    assert weakest.total() >= 15
    assert weakest[profile] >= 3, weakest


@pytest.mark.parametrize("attention", [("sliding", "sliding"), ("sharp",), ("soft",), ("sliding", "sharp")])
def test_random_models_agree_with_the_oracle_at_every_length(attention):
    sizes = []
    for model in small_models(attention, 12):
        try:
            dfa = extract(model, SMALL)
        except LimitError:
            continue
        assert Oracle(model).first_error(dfa, "ab") is None
        assert prove(model, dfa).status == "proved"
        sizes.append(dfa.states)
    assert max(sizes) >= 3


@pytest.mark.parametrize(
    ("dtype", "attention", "shape"),
    [
        *((dtype, ("sliding",) * 3, {"weights": "wild", "layer_norm": True}) for dtype in DTYPES),
        *((dtype, ("sliding",) * 3, {"weights": "wild"}) for dtype in DTYPES),
        ("float8_e5m2", ("sharp",), {"weights": "wild"}),
        ("float8_e4m3fn", ("soft",), {"weights": "wild", "heads": 1, "d_value": 1}),
        ("float8_e5m2", ("sharp", "sliding"), {"weights": "sparse", "hidden": None}),
        ("float8_e5m2", ("sharp",), {"d_key": 0}),
        ("bfloat16", ("sliding", "soft", "soft"), {"heads": 0}),
        ("float8_e5m2", ("soft", "soft"), {"d_value": 0, "heads": 1}),
        ("bfloat16", ("sliding",), {"hidden": (0,)}),
        ("bfloat16", ("sliding", "soft", "soft"), {"alphabet": ""}),
        ("bfloat16", (), {}),
    ],
)
def test_odd_models_agree_with_the_literal_simulator(dtype, attention, shape):
    for seed in range(3):
        model = random_model(seed, dtype, attention, **shape)
        dfa, symbols = extract(model), shape.get("alphabet", "ab")
        for word in (word for length in range(4) for word in product(symbols, repeat=length)):
            assert dfa.accepts(word) == reference.accepts(model, word), (seed, word)


@pytest.mark.parametrize("alphabet", ["a", "abc"])
def test_a_model_with_too_many_states_stops_at_the_limit(alphabet):
    with pytest.raises(LimitError, match=r"layer 0.*--max-explored-states"):
        extract(random_model(0, "float32", "soft", alphabet=alphabet), SMALL)


def test_minimising_keeps_exactly_the_states_that_some_word_tells_apart():
    rng = np.random.default_rng(0)
    for _ in range(100):
        delta, emits = rng.integers(6, size=(6, 2)), (rng.random((6, 1)) < 0.3).astype(int)

        def outputs(delta, emits, state, length=6):
            below = [outputs(delta, emits, target, length - 1) for target in delta[state]] if length else []
            return (emits[state, 0], *below)

        merged = minimal(delta, emits)
        assert len(merged[0]) == len({outputs(delta, emits, state) for state in range(6)})
        assert outputs(*merged, 0) == outputs(delta, emits, 0)


def test_colliding_fingerprints_merge_nothing(monkeypatch):
    monkeypatch.setattr(tables, "_fingerprints", lambda delta, shown: shown)
    assert extract(model_of("(a(ab)*b)*")) == language("(a(ab)*b)*")
    assert len(minimal(np.array([[1], [2], [2]]), np.array([[0], [0], [1]]))[0]) == 3


@pytest.mark.parametrize("pattern", ["a{40}", "[abc]*ab[abc]*ca[abc]*", "(a(ab)*b)*"])
def test_both_ways_of_searching_a_layer_give_the_language(pattern, monkeypatch):
    compiled = synth.compile(pattern, reuse=False)
    for cells in (0, 2**20):
        monkeypatch.setattr(stacking, "_TABLE_CELLS", cells)
        assert extract(compiled.model) == compiled.dfa


def one_head(dtype, attention, scores):
    """Return a model over `ab` that accepts once its head, whose value is always 1, reads more than 1/2."""
    W_E = np.array([[-128, 0], [-128, 0], *([score, 0] for score in scores)])
    zeros, one = np.zeros((1, 2, 1)), np.ones((1, 1))
    layer = Layer(attention, zeros, np.array([[[1], [0]]]), zeros, one, 0 * one, one, np.array([[[0, 1]]]))
    unembed = Affine(np.array([[0], [2]]), np.array([-1]))
    return Model(dtype, attention, Alphabet.of("ab"), W_E, (layer,), unembed)


@pytest.mark.parametrize("attention", ["sharp", "soft"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_latch_may_have_any_weight_that_cannot_overflow(dtype, attention):
    model = one_head(dtype, attention, (1.5, -128))
    assert extract(model, Limits(explored_states=20)) == language("b*a[ab]*")


@pytest.mark.parametrize("attention", ["sharp", "soft"])
@pytest.mark.parametrize(
    ("dtype", "scores"), [("float8_e4m3fn", (2.5, 2.75, 3, 3.25, 3.5, 4)), ("float8_e5m2", (7, 8, 10))]
)
def test_a_head_whose_weights_overflow_in_the_end_is_no_latch(dtype, scores, attention):
    found = [(model := one_head(dtype, attention, (score, -128)), extract(model)) for score in scores]
    assert all(Oracle(model).first_error(dfa, "ab") is None for model, dfa in found)
    assert found[0][1] == language("b*a[ab]*")
    # A sharp head skips the step to NaN, which is what overflow gives in this type.
    assert found[-1][1] != found[0][1] or (dtype, attention) == ("float8_e4m3fn", "sharp")
