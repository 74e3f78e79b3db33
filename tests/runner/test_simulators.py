"""The reference against scalar arithmetic, and the fast simulator against the reference."""

import math
import random
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from synth.base.errors import InputError
from synth.base.kinds import DTYPES
from synth.language.alphabet import Alphabet, Letter
from synth.model import reference
from synth.model.form import Affine
from synth.runner import attention, distinct, simulator
from synth.runner.simulator import Answer, Simulator, prefixes, run, trace
from synth.runner.stream import Stream
from tests.model.test_arithmetic import exact_affine, rounded
from tests.models import WEIGHTS, compiled, random_model, with_weight

pytestmark = pytest.mark.filterwarnings("error")
KINDS = ("sliding", "sharp", "soft")


def assert_same_bits(model, word):
    expected, found = reference.residuals(model, model.alphabet.encode(word)), trace(model, word)
    assert found.dtype == np.float32
    np.testing.assert_array_equal(found, expected)
    assert not np.signbit(found[found == 0]).any()
    assert run(model, [word]) == prefixes(model, word)[-1:] == [reference.accepts(model, word)]
    return found


def scalar_forward(model, tokens):
    """The format's definition in exact fractions, one position and one head at a time."""

    def fl(value):
        return Fraction(rounded(Fraction(value), model.format))

    def affine(row, W, b):
        return np.array([Fraction(y) for y in exact_affine([row], W, b, model.format)[0]])

    def head(x, t, layer, h):
        n, d = [0] * layer.b_V.shape[1], 0
        for s in range(t):
            v = affine(x[s], layer.W_V[h], layer.b_V[h])
            score = affine(x[t], layer.W_Q[h], layer.b_Q[h]) @ affine(x[s], layer.W_K[h], layer.b_K[h])
            w = fl(math.exp(fl(score)))
            if layer.attention == "sliding":
                n, d = v, 1
            elif layer.attention == "soft" or fl(d + w) > d:
                n, d = [fl(a + fl(w * b)) for a, b in zip(n, v, strict=True)], fl(d + w)
        return [fl(a / d) if d else 0 for a in n]

    def position(x, t, layer):
        heads = [y for h in range(layer.heads) for y in head(x, t, layer, h)]
        mixed = affine(heads, layer.W_O.reshape(len(heads), -1), np.zeros(model.d_model))
        hidden = row = np.array([fl(y) for y in x[t] + mixed])
        for j, (W, b) in enumerate(layer.mlp):
            hidden = affine([max(y, 0) for y in hidden] if j else hidden, W, b)
        return np.array([fl(y) for y in row + hidden])

    W_pos = np.zeros((1, model.d_model)) if model.W_pos is None else model.W_pos
    rows = (zip(model.W_E[token], W_pos[t % len(W_pos)], strict=True) for t, token in enumerate(tokens))
    x = [np.array([fl(Fraction(float(a)) + Fraction(float(b))) for a, b in row]) for row in rows]
    for layer in model.layers:
        x = [position(x, t, layer) for t in range(len(x))]
    return np.array(x, dtype=float)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("period", [1, 3])
def test_the_reference_follows_the_definition(dtype, kind, period):
    model = random_model(3, dtype, kind, d_model=3, period=period)
    letters = [0, 1, 1, 0, 1, 0, 0, 0, 1, 1]
    expected = scalar_forward(model, [0, *(2 + letter for letter in letters), 1])
    np.testing.assert_array_equal(reference.residuals(model, letters)[-1], expected)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("weights", WEIGHTS)
@pytest.mark.parametrize("constant_query", [False, True])
def test_random_models_give_the_reference_bits(dtype, weights, constant_query, monkeypatch):
    rng = random.Random(f"{dtype}{weights}{constant_query}")
    monkeypatch.setattr(simulator, "_CHUNK", 8)
    monkeypatch.setattr(attention, "_SLAB", 500)
    for seed in range(4):
        model = random_model(
            seed,
            dtype,
            rng.choices(KINDS, k=rng.randint(1, 3)),
            weights=weights,
            constant_query=constant_query,
            layer_norm=seed == 0,
            hidden=rng.choice([None, (), (5,), (3, 4)]),
            **{size: rng.randint(1, 3) for size in ("d_model", "heads", "d_key", "d_value")},
        )
        word = "".join(rng.choices("ab", k=rng.randrange(30)))
        assert_same_bits(model, word)
        assert prefixes(model, word) == run(model, [word[:i] for i in range(len(word) + 1)])


@pytest.mark.parametrize(
    "shape",
    [{"attention": ()}, {"heads": 0}, {"d_key": 0}, {"d_value": 0}, {"hidden": None}, {"hidden": (0,)}],
    ids=str,
)
@pytest.mark.parametrize("constant_query", [False, True])
def test_degenerate_shapes(shape, constant_query):
    assert_same_bits(random_model(0, constant_query=constant_query, **shape), "abba")


def test_an_empty_alphabet_has_only_the_empty_word():
    model = random_model(0, alphabet="")
    assert_same_bits(model, "")
    assert list(Simulator(model).answers(["a"])) == [Answer(False, 0)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("value", [math.inf, -math.inf, math.nan])
@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("embed.W_E", (0, 0)),
        ("embed.W_E", (3, 0)),
        ("blocks.0.attn.b_Q", (0, 0)),
        ("blocks.0.attn.b_K", (0, 0)),
        ("blocks.0.attn.W_V", (0, 0, 0)),
        ("blocks.0.mlp.1.b", 0),
    ],
)
def test_infinities_and_nan_spread_alike(kind, value, name, index):
    model = random_model(1, "float16", [kind, "sharp"], constant_query=True)
    assert_same_bits(with_weight(model, name, index, value), "aabab")


def test_a_nan_verdict_rejects():
    model = random_model(0, attention=())
    for bias, verdict in ((math.inf, True), (math.nan, False)):
        assert run(with_weight(model, "unembed.b_U", 0, bias), ["a"]) == [verdict]


def test_a_sharp_head_skips_a_step_that_would_overflow_to_nan():
    model = random_model(0, "float8_e4m3fn", "sharp", constant_query=True, heads=1, d_key=1, hidden=None)
    layer = replace(model.layers[0], b_Q=np.float32([[1]]), b_K=np.float32([[0]]), b_V=np.float32([[0, 0]]))
    layer = replace(
        layer, W_K=np.float32([[[1], [0], [0], [0]]]), W_V=np.float32([[[0, 0], [1, 0], [0, 1], [0, 0]]])
    )
    # Two weights of fl(exp(5.5)) = 240 pass 448, while 240 and fl(exp(4)) = 56 do not.
    W_E = np.float32([[0, 0, 0, 0], [0, 0, 0, 0], [5.5, 1, 0, 0], [4, 0, 1, 0]])
    assert np.isfinite(assert_same_bits(replace(model, W_E=W_E, layers=(layer,)), "aabab")).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    ("pattern", "profile", "layer_norm"),
    [("[ab]*ab", None, False), ("(ab)*", None, True), ("a*b*", "soft", False), ("(a(ab)*b)*", None, False)],
)
def test_compiled_models_give_the_reference_bits(dtype, pattern, profile, layer_norm):
    dfa, model = compiled(pattern, profile, dtype, layer_norm)
    word = "ab" * 20 + "aab" + "ab" * 5 + "b"
    assert_same_bits(model, word)
    assert prefixes(model, word) == [dfa.accepts(word[:i]) for i in range(len(word) + 1)]


def test_only_equal_layers_are_prepared_together():
    model = random_model(0, attention=["soft"], constant_query=True, layer_norm=True)
    layer = model.layers[0]
    others = (replace(layer, attention="sharp"), replace(layer, ln2=layer.ln1), replace(layer, mlp=()))
    assert_same_bits(replace(model, layers=(layer, layer, *others, layer)), "abba")


def test_bits_agree_past_saturation():
    assert_same_bits(compiled("[abc]*ac*")[1], "a" * 3 + "b" * 520 + "cacb" + "a" * 30)


@pytest.mark.parametrize("chunk", [1, 2, 5, 64])
def test_words_may_be_cut_and_batched_anywhere(chunk, monkeypatch):
    monkeypatch.setattr(simulator, "_CHUNK", chunk)
    dfa, model = compiled("(a(ab)*b)*")
    words = ["", "ab" * 9, "x", "aabb", "", "aabbx", "aababbab", "ababaxab", "b", "abababa"]
    expected = [Answer(dfa.accepts(word), word.index("x") if "x" in word else None) for word in words]
    assert list(Simulator(model).answers(iter(words))) == expected
    assert prefixes(model, "ababxab") == [True, False, True, False, True, False, False, False]


def test_symbols_of_every_kind_find_their_tokens():
    letters = (Letter.of(["open", "\ud800"]), Letter.of(["close"], [(0x10000, 0x10FFFF)]))
    model = replace(compiled("(ab)*")[1], alphabet=Alphabet(letters))
    words = ["open close", " open  😀 ", ["\ud800", "close"], "openclose", ["open", ""], "close open"]
    assert run(model, words) == [True, True, True, False, False, False]
    plain = replace(model, alphabet=Alphabet((Letter.of(["\ud800"]), Letter.of(["😀"]))))
    assert run(plain, ["\ud800😀", ["\ud800", "😀"], "\ud800😁", "\x00"]) == [True, True, False, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: run(model, "ab"), "a list of words"),
        (lambda model: run(model, [[0, 1]]), "list of symbols that are strings"),
        (lambda model: run(model, ["ab"], order="up"), "order must be one of left-to-right"),
        (lambda model: trace(model, "axb"), "'x' is not in the alphabet ab"),
    ],
)
def test_misuse_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(random_model(0))


def test_a_model_cannot_be_changed_through_its_arrays():
    bias = np.ones(1, "f4")
    model = replace(random_model(0, "float32"), unembed=Affine(np.zeros((4, 1), "f4"), bias))
    bias[0] = -1
    assert run(model, ["ab"]) == [True]
    assert not any(tensor.flags.writeable for tensor in model.tensors().values())
    model = replace(model, unembed=Affine(model.unembed.W, bias))
    assert run(model, ["ab"]) == [False]


@pytest.mark.parametrize("collide", [False, True])
def test_rows_merge_only_when_equal(collide, monkeypatch):
    if collide:
        monkeypatch.setattr(distinct, "_hashes", lambda words: np.zeros(len(words), dtype=np.uint64))
    table = np.random.default_rng(0).integers(0, 4, (3000, 5)).astype(np.float32)
    rows = distinct.distinct_rows(table)
    assert np.array_equal(rows.table[rows.ids], table)
    assert len(rows.table) == len(np.unique(table, axis=0))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("period", [2, 5])
def test_a_period_runs_on_through_parts_batches_and_streams(dtype, period, monkeypatch):
    monkeypatch.setattr(simulator, "_CHUNK", 7)
    model, rng = random_model(period, dtype, constant_query=True, period=period), random.Random(0)
    word = "".join(rng.choices("ab", k=24))
    assert_same_bits(model, word)
    words = [word[:length] for length in range(len(word) + 1)]
    expected = [reference.accepts(model, prefix) for prefix in words]
    assert run(model, words) == prefixes(model, word) == expected
    stream = Stream(model)
    assert [stream.accepted, *(stream.feed(symbol).accepted for symbol in word)] == expected
