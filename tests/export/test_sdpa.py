"""On `scaled_dot_product_attention`, sliding and sharp models stay right and soft ones do not."""

import csv
import random
import re

import pytest

from synth.language import read_file
from synth.runner.simulator import trace
from tests.export.loading import PATTERNS, Loaded, torch, weights
from tests.export.machines import living_word, words_over
from tests.models import random_model

DTYPES = ["bfloat16", "float16", "float32"]
SHORT = words_over("ab", 6)
# A latch set at once and then on every letter, one set by a single letter, and one never set.
LONG = {
    "sliding": ["ab" * 5000, "ab" * 4999 + "ba"],
    "sharp": ["a" * 3000 + "b" * 3000 + "a" * 4000, "a" * 9998 + "ba", "a" + "b" * 9999],
    "sliding+sharp": ["ab" * 5000, "b" * 10000, "ab" * 4998 + "bbab"],
}


def stock(source, folder):
    return Loaded(source, folder, attn_implementation="sdpa")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("profile", LONG)
def test_verdicts_stay_right_to_ten_thousand_letters(tmp_path, profile, dtype, layer_norm):
    pattern = PATTERNS[profile]
    loaded = stock(weights(pattern, profile, dtype=dtype, layer_norm=layer_norm), tmp_path)
    for words, side in ((SHORT, "left"), (SHORT, "right"), (LONG[profile], "right")):
        assert loaded.verdicts(words, padding_side=side) == [bool(re.fullmatch(pattern, x)) for x in words]


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_kernel_runs_in_the_models_type_and_only_when_chosen(tmp_path, monkeypatch, dtype):
    kernel, calls = torch.nn.functional.scaled_dot_product_attention, []

    def recorded(q, k, v, **options):
        calls.append((q.dtype, options["scale"]))
        return kernel(q, k, v, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", recorded)
    loaded = Loaded(weights("(ab)*", "sliding+sharp", dtype=dtype), tmp_path)
    assert loaded.verdicts(["ab"]) == [True] and not calls
    loaded.model.set_attn_implementation("sdpa")
    assert loaded.verdicts(["ab"]) == [True]
    assert calls == [(getattr(torch, dtype), 1)] * len(loaded.model.blocks)


@pytest.mark.filterwarnings("ignore:this model's heads")
@pytest.mark.parametrize("widths", [{"d_key": 3, "d_value": 1}, {"d_key": 1, "d_value": 3}], ids=str)
def test_the_kernel_is_strictly_causal_and_skips_padding(tmp_path, widths):
    model, words = random_model(0, "float32", ("sliding", "soft"), **widths), ["", "abbab", "ba"]
    exact = Loaded(model, tmp_path).traces(words)
    for side in ("left", "right"):
        torch.testing.assert_close(stock(model, tmp_path).traces(words, padding_side=side), exact)


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_soft_model_warns_and_fails(tmp_path, dtype):
    model = weights(PATTERNS["soft"], "soft", dtype=dtype)
    # On a few float32 terms, the kernel may happen to sum as the model needs.
    words = [*SHORT, *("aabbab" * 40 + word for word in SHORT[:31])]
    right = [bool(re.fullmatch(PATTERNS["soft"], word)) for word in words]
    assert Loaded(model, tmp_path).verdicts(words) == right
    with pytest.warns(UserWarning, match="left to right"):
        assert stock(model, tmp_path).verdicts(words) != right


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_kernels_noise_does_not_grow_with_depth(tmp_path, dtype):
    model = weights("(b*a){48}b*", "sharp", dtype=dtype)
    assert len(model.layers) >= 48
    words, loaded = ["a" * 47, "bbbbbbba" * 48 + "b" * 500, "ab" * 300], stock(model, tmp_path)
    assert loaded.verdicts(words) == [False, True, False]
    for word, found in zip(words, loaded.traces(words), strict=True):
        torch.testing.assert_close(found, trace(model, word), rtol=0, atol=2**-6)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("profile", ["sharp", "sliding+sharp"])
def test_the_deepest_languages_of_the_corpus(tmp_path, corpus, profile, dtype):
    with open(corpus / "mlregtest.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["weakest_profile"] == profile]
    name = max(rows, key=lambda row: int(row["plain_layers"]))["id"]
    dfa, rng = read_file(corpus / "mlregtest" / f"{name}.att").dfa, random.Random(0)
    loaded, seen = stock(weights(dfa, profile, dtype=dtype), tmp_path), set()
    for lengths in (range(0, 100, 5), [10_000]):
        words = [living_word(dfa, length, rng) for length in lengths]
        for word in words[1::2]:
            word += dfa.alphabet.spell(rng.choices(range(len(dfa.alphabet)), k=60))
        verdicts = loaded.verdicts(words, is_split_into_words=True)
        assert verdicts == [dfa.accepts(word) for word in words]
        seen.update(verdicts)
    assert seen == {False, True}
