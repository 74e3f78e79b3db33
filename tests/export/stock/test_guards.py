"""In transformers a stock model is right up to its stated reach, and then right or `<invalid>` for good."""

import json
import random
from copy import deepcopy
from itertools import product

import pytest

from tests.export.machines import PATTERN, compiled, living_word
from tests.export.stock.loading import SETTINGS, Stock, Tf32, dyck, torch, transformers

MODELS = {
    "flip-flop": ("[abc]*ac*", {}),
    "nested flip-flops": (PATTERN, {}),
    "counter": (dyck(30), {"shallow": True}),
    "period": ("([ab][ab]a)*", {"period": 3}),
}


def answered(stock, machine, word, logits):
    """Return how many positions have an answer, each of which must be right, with no gap before it."""
    assert logits.isfinite().all()
    labels = [stock.model.config.id2label[best] for best in logits.argmax(-1).tolist()]
    count = len(labels) - labels.count("<invalid>")
    assert labels[:count] == [on[0] for on in machine.outputs(word)[:count]]
    return count


def model_of(name):
    pattern, options = MODELS[name]
    return compiled(pattern, predict="state", **options)


@pytest.mark.parametrize(
    ("name", "rotate", "kernel"),
    [
        *product(["flip-flop", "counter", "period"], [None], ["eager", "sdpa"]),
        *product(["flip-flop", "counter"], [0], ["eager"]),
        ("period", 0, "sdpa"),
    ],
)
def test_every_arithmetic_with_padding_on_either_side(tmp_path, name, rotate, kernel):
    source, rng = model_of(name), random.Random(0)
    stock = Stock(source, tmp_path, rotate, attn_implementation=kernel)
    words = ["".join(living_word(source.dfa, 70, rng)), "aabbba"]
    loaded = stock.model
    for setting, (arithmetic, dtype, context) in SETTINGS.items():
        stock.model = deepcopy(loaded).to(dtype)
        stock.model.model.rotary_emb = loaded.model.rotary_emb  # as from_pretrained leaves it
        reach = stock.summary["reach"][arithmetic]
        for side in ("left", "right"):
            with context():
                found = stock.logits(words, padding_side=side)
            for word, logits in zip(words, found, strict=True):
                wanted = len(word) + 1 if reach is None else min(reach, len(word) + 1)
                assert answered(stock, source.machine, word, logits) == wanted, (setting, side, word)


@pytest.mark.parametrize("setting", ["float16", "float16 autocast"])
@pytest.mark.parametrize("pattern", [dyck(30), "(baaa)*"])
def test_a_count_does_not_overflow_at_left_padding(tmp_path, pattern, setting):
    """There the eager kernel weighs all tokens alike, so words of one letter give the largest values."""
    source, (_, dtype, context) = compiled(pattern, predict="state", shallow=True), SETTINGS[setting]
    stock = Stock(source, tmp_path, attn_implementation="eager", dtype=dtype)
    words = ["a" * 30, "b" * 30, "bb", "baaab", "aabb" * 8]
    with context():
        found = stock.logits(words, padding_side="left")
    assert source.cascade.has_counters
    for word, logits in zip(words, found, strict=True):
        assert answered(stock, source.machine, word, logits) == len(word) + 1


@pytest.mark.parametrize(
    ("name", "rotate", "setting", "reach"),
    [
        ("flip-flop", None, "tf32", 512),
        ("flip-flop", None, "tf32, cut", 512),
        ("flip-flop", 1, "float32", 2048),
        ("counter", 1, "float32", 2048),
        ("counter", None, "float16", 1024),
    ],
)
def test_the_weights_enforce_the_stated_length(tmp_path, name, rotate, setting, reach):
    source, (arithmetic, dtype, context) = model_of(name), SETTINGS[setting]
    stock = Stock(source, tmp_path, rotate, dtype=dtype)
    word = "".join(living_word(source.dfa, reach * 5 // 4, random.Random(0)))
    with context():
        count = answered(stock, source.machine, word, stock.logits_in_pieces(word, 512))
    assert stock.summary["reach"][arithmetic] == reach <= count < len(word)
    assert count == reach or setting == "float16"  # whose clock is too coarse to stop at once


@torch.no_grad()
def test_a_prompt_in_tf32_keeps_its_limit_in_float32(tmp_path):
    """A GPU uses TF32 for a prompt's matrices, and need not for the vectors of single tokens."""
    source = model_of("flip-flop")
    stock, word = Stock(source, tmp_path), "ab" * 200 + "a" + "c" * 200 + "ab" * 20
    prompt, rest = stock.batch([word]).input_ids.split([450, len(word) - 449], dim=1)
    cache = transformers.DynamicCache(config=stock.model.config)
    with Tf32():
        first = stock.model(prompt, past_key_values=cache).logits[0]
    logits = torch.cat([first, stock.model(rest, past_key_values=cache).logits[0]])
    assert answered(stock, source.machine, word, logits) == 512


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_cast_that_rounds_ropes_frequency_is_noticed(tmp_path, dtype):
    source = compiled("(aaa)*", predict="state", period=3)
    stock, word = Stock(source, tmp_path, dtype=dtype), "a" * 2500
    assert answered(stock, source.machine, word, stock.logits_in_pieces(word, 512)) == 2501
    stock.model.to(dtype)
    assert 64 < answered(stock, source.machine, word, stock.logits_in_pieces(word, 512)) < 2501


@pytest.mark.parametrize("kind", ["verdict", "next"])
def test_the_other_heads_decline_too(tmp_path, kind):
    stock = Stock(compiled(PATTERN, predict=kind), tmp_path, dtype=torch.bfloat16)
    words = ["ab" * 31, "ab" * 30 + "ba", "ab" * 32]
    if kind == "verdict":
        assert stock.verdicts(words) == [True, False, "<invalid>"]
        classify = transformers.pipeline("text-classification", str(tmp_path), dtype=torch.bfloat16)
        assert [x["label"] for x in classify(words)] == ["accept", "reject", "<invalid>"]
    else:
        unknown = stock.logits(words)[2].double().softmax(-1)[:, stock.tokenizer.unk_token_id]
        assert unknown[:64].max() < 1e-9 and unknown[64] > 1 - 1e-9


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["nested flip-flops", "counter", "period"])
def test_flex_attention(tmp_path, name):
    source = model_of(name)
    stock = Stock(source, tmp_path, attn_implementation="flex_attention")
    word = "".join(living_word(source.dfa, 40, random.Random(0)))
    with torch.compiler.set_stance("force_eager"):
        assert answered(stock, source.machine, word, stock.logits([word])[0]) == 41
    assert stock.model.config.head_dim >= 16


@torch.no_grad()
def test_a_rotated_stream_holds_each_wire_along_its_direction(tmp_path):
    source, word = compiled(PATTERN), "aabbab" * 5
    stock = Stock(source, tmp_path, rotate=7)
    states = torch.cat(stock.model(**stock.batch([word]), output_hidden_states=True).hidden_states)
    assert ((states == 0) | (states == 1)).float().mean() < 0.001
    trace = list(source.cascade.trace(source.dfa.alphabet.encode(word)))
    slots = [x for x in json.loads((tmp_path / "circuit.json").read_text())["slots"] if x["wire"]]
    assert {part.id for x in source.cascade.levels for part in x.components} <= {x["wire"] for x in slots}
    for slot in slots:
        found = states[slot["first"] // 2] @ torch.tensor(slot["direction"])
        assert found.tolist() == pytest.approx([int(x[slot["wire"]]) for x in trace], abs=1e-4)
