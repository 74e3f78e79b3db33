"""The exported model has the simulator's bits."""

import random
from dataclasses import asdict, replace

import numpy as np
import pytest

from synth.base.kinds import DTYPES
from synth.model.arithmetic import FORMATS
from synth.model.form import Affine
from synth.runner.simulator import run, trace
from tests.export.loading import PATTERNS, Loaded, assert_same_bits, compiled, load, torch, weights
from tests.models import random_model, with_weight

WORDS = ["", "b", "ab", "aabbab", "abab", "bba", "".join(random.Random(0).choices("ab", k=40))]


def assert_follows_simulator(loaded, model, words, **options):
    for word, found in zip(words, loaded.traces(words, **options), strict=True):
        assert_same_bits(found, trace(model, word))
    assert loaded.verdicts(words, **options) == run(model, words)


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("profile", PATTERNS)
def test_compiled_models_with_padding_on_either_side(tmp_path, profile, dtype, layer_norm):
    model = weights(PATTERNS[profile], profile, dtype=dtype, layer_norm=layer_norm)
    loaded = Loaded(model, tmp_path)
    for side in ("left", "right"):
        assert_follows_simulator(loaded, model, WORDS, padding_side=side)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float8_e5m2"])
@pytest.mark.parametrize("profile", ["sliding+sharp", "soft"])
def test_sums_saturate_as_in_the_simulator(tmp_path, profile, dtype):
    model = weights(PATTERNS[profile], profile, dtype=dtype)
    repeats = 2**model.format.precision + 20
    words = ["ab" * repeats, "b" * repeats + "ab", "a" + "ab" * repeats + "b"]
    assert_follows_simulator(Loaded(model, tmp_path), model, words)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "shape",
    [
        {"period": 3},
        {"layer_norm": True, "hidden": (3, 4)},
        {"constant_query": True, "weights": "sparse", "hidden": None},
        {"d_key": 1, "d_value": 3, "hidden": ()},
    ],
    ids=str,
)
def test_any_weights_with_queries_that_vary(tmp_path, dtype, shape):
    model = random_model(1, dtype, **shape)
    assert_follows_simulator(Loaded(model, tmp_path), model, WORDS, padding_side="left")


@pytest.mark.parametrize("kind", ["sharp", "soft"])
@pytest.mark.parametrize("dtype", ["float16", "float8_e4m3fn", "float8_e5m2"])
def test_overflow_and_nan(tmp_path, dtype, kind):
    model = random_model(3, dtype, (kind, kind), weights="wild")
    # The first head's score is 32, and its weight overflows.
    for name, value in {"b_K": 4, "b_Q": 4, "W_K": 0, "W_Q": 0}.items():
        model = with_weight(model, f"blocks.0.attn.{name}", 0, value)
    assert_follows_simulator(Loaded(model, tmp_path), model, WORDS)


@pytest.mark.parametrize("shape", [{"attention": ()}, {"heads": 0}, {"d_key": 0}, {"d_value": 0}], ids=str)
def test_empty_shapes(tmp_path, shape):
    model = random_model(2, **shape)
    assert_follows_simulator(Loaded(model, tmp_path), model, WORDS)


def test_work_cut_into_slabs(tmp_path, monkeypatch):
    for module in ("arithmetic", "heads"):
        monkeypatch.setattr(f"synth.export.remote.{module}.SLAB", 50)
    model = random_model(4)
    assert_follows_simulator(Loaded(model, tmp_path), model, WORDS)


@pytest.mark.parametrize("dtype", DTYPES)
def test_rounding_happens_once(dtype):
    from synth.export.remote.arithmetic import Arithmetic

    number_format = FORMATS[dtype]
    near_ties = 1 + np.arange(8)[:, None] * number_format.u + np.array([-(2.0**-40), 0, 2.0**-40])
    scales = 2.0 ** np.arange(-152, 130)[:, None, None]
    values = np.append(
        near_ties * scales, [np.inf, np.nan, 0, number_format.largest * (1 + number_format.u / 2)]
    )
    arithmetic = Arithmetic(**asdict(number_format))
    with np.errstate(over="ignore"):
        for given in (values, -values, values.astype(np.float32)):
            wanted = number_format.fl(given).astype(np.float32) + np.float32(0)
            assert_same_bits(arithmetic.fl(torch.from_numpy(given)).numpy(), wanted)


@pytest.mark.parametrize("asked", [torch.bfloat16, torch.float16, torch.float64, "auto"], ids=str)
def test_no_requested_dtype_rounds_the_weights(tmp_path, asked):
    model = random_model(5, "float32")
    loaded = Loaded(model, tmp_path, dtype=asked)
    assert_follows_simulator(loaded, model, WORDS)
    loaded.model.half().to(torch.bfloat16).save_pretrained(tmp_path / "saved")
    loaded.tokenizer.save_pretrained(tmp_path / "saved")
    loaded.tokenizer, loaded.model = load(tmp_path / "saved", dtype=asked)
    with torch.autocast("cpu", torch.bfloat16):
        assert_follows_simulator(loaded, model, WORDS)


@pytest.mark.parametrize("logit", [0, np.nan, 2.0**-130, -(2.0**-130), 1, -3, 2.0**127, np.inf, -np.inf])
def test_label_one_wins_just_when_the_logit_is_positive(tmp_path, logit):
    model = random_model(0, attention=())
    model = replace(model, unembed=Affine(model.unembed.W * 0, np.array([logit], dtype=np.float32)))
    loaded = Loaded(model, tmp_path)
    logits = loaded.model(**loaded.batch(["ab", "abc"])).logits
    for scores in (logits, logits.softmax(-1)):
        assert (scores[:, 1] > scores[:, 0]).tolist() == [logit > 0, False]
        assert (scores[:, 1] < scores[:, 0]).tolist() == [not logit > 0, True]
    assert logits[0, 1] == logit or not np.isfinite(logit)


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        ([[2, 3]], "row 0 .* must be bos"),
        ([[0, 2, 1], [0, 2, 3]], "row 1 .* must be bos"),
        ([[0, 1, 2, 1]], "must be bos"),
        ([[5, 5]], "must be bos"),
        ([[0, 6, 1]], "between 0 and 5"),
        ([0, 2, 1], "batch × positions"),
    ],
)
def test_what_is_no_word_is_refused(tmp_path, ids, message):
    with pytest.raises(ValueError, match=message):
        Loaded(random_model(0), tmp_path).model(torch.tensor(ids))


@pytest.mark.parametrize("implementation", ["eager", "sdpa"])
def test_no_tensor_grows_with_the_square_of_the_length(tmp_path, implementation):
    from torch.utils._python_dispatch import TorchDispatchMode

    sizes = []

    class Measure(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            result = function(*args, **kwargs or {})
            sizes.extend([result.numel()] if isinstance(result, torch.Tensor) else [])
            return result

    loaded = Loaded(compiled("(ab)*").model, tmp_path, attn_implementation=implementation)
    batch = loaded.batch(["ab" * 200, "ab"], padding_side="left")
    with Measure():
        loaded.model.run_with_cache(**batch, names_filter=lambda name: "resid" in name or "hook_z" in name)
        assert max(sizes) < 400 * 100
        loaded.model(**batch, output_attentions=True)
        assert max(sizes) > 400 * 400
