"""Cutting every edge that `circuit.json` lacks changes no output, in either export."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

import synth
from synth.export import export_model, possible_edges, score_edges, word_pairs
from tests.export.loading import PATTERNS, Loaded, torch
from tests.export.machines import PATTERN, compiled, words_over
from tests.export.stock.loading import Stock
from tests.models import random_model
from tests.needs import module

run_edges = module("synth.export.patching").run_edges

WORDS = [word for word in words_over("ab", 6) if len(word) == 6]
DEEP = "(b*a){5}b*"  # reuses its coordinates


def read_circuit(folder):
    return json.loads((folder / "circuit.json").read_text())


def weights_of(circuit, edges):
    names = [node["name"] for node in circuit["nodes"]]
    weights = defaultdict(lambda: torch.zeros(len(names)))
    for edge in edges:
        weights[edge["target"], edge["input"]][names.index(edge["source"])] = 1
    return weights


@torch.no_grad()
@pytest.mark.parametrize(
    ("pattern", "options"),
    [("[abc]*ac*", {}), (DEEP, {}), (PATTERN, {"shallow": True}), ("(a[ab])*", {"period": 2})],
    ids=str,
)
def test_a_stock_model_needs_only_its_edges(tmp_path, pattern, options):
    stock, circuit = Stock(compiled(pattern, **options), tmp_path), read_circuit(tmp_path)
    tokens, edges = stock.batch([*WORDS, "ababxb"]).input_ids, circuit["edges"]
    wanted = stock.model(tokens).logits[:, 1]
    other = run_edges(stock.model, tokens.flip(0), weights_of(circuit, edges))[1]
    for cut_to in (None, other):
        assert run_edges(stock.model, tokens, weights_of(circuit, edges), cut_to)[0].equal(wanted)
    # The test can fail: a head can be spared only if it serves the guard, or float16.
    for head in {edge["source"] for edge in edges if edge["source"].startswith("a")}:
        fewer = weights_of(circuit, [edge for edge in edges if edge["source"] != head])
        (name,) = {circuit["slots"][i]["name"] for x in edges if x["source"] == head for i in x["slots"]}
        serves_guard = re.search("arithmetic|clock|up to 1,024|for: phase", name)
        assert serves_guard or not run_edges(stock.model, tokens, fewer)[0].equal(wanted), name
    assert len(edges) < len(circuit["nodes"]) ** 2 / 3


def cut_logits(loaded, batch, edges):
    """Run an exact export on the sums of its sources' outputs, which float64 holds."""
    model, outputs = loaded.model, {}

    def read(target, port):
        sources = (outputs[x["source"]] for x in edges if (x["target"], x["input"]) == (target, port))
        return sum(sources, torch.zeros_like(outputs["embed"])).float()

    def hook(x, hook):
        if hook.name == "hook_embed":
            outputs["embed"] = x.double()
            return None
        i, kind = hook.layer(), hook.name.rsplit("hook_", 1)[1]
        attention = model.blocks[i].attn
        if kind == "mlp_in":
            return read(f"m{i}", "in")
        if kind == "mlp_out":
            outputs[f"m{i}"] = x.double()
        elif kind == "z":
            outputs.update({f"a{i}.h{h}": (x[:, :, h] @ W).double() for h, W in enumerate(attention.W_O)})
        else:
            maps = zip(*(getattr(attention, f"{part}_{kind.upper()}") for part in "Wb"), strict=True)
            heads = [attention.arithmetic.affine(read(f"a{i}.h{h}", kind), *x) for h, x in enumerate(maps)]
            return torch.stack(heads, dim=2)

    model.run_with_hooks(
        **batch, fwd_hooks=[(re.compile(r"hook_(embed|[qkvz]|mlp_in|mlp_out)$").search, hook)]
    )
    return model.unembed(read("logits", "in"))


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        *((pattern, {"attention": profile}) for profile, pattern in PATTERNS.items()),
        (DEEP, {}),
        (PATTERN, {"layer_norm": True}),
        (PATTERN, {"predict": "next"}),
        (PATTERN, {"shallow": True}),
    ],
    ids=str,
)
def test_an_exact_export_needs_only_its_edges(tmp_path, pattern, options):
    loaded, edges = Loaded(compiled(pattern, **options), tmp_path), read_circuit(tmp_path)["edges"]
    batch = loaded.batch(WORDS)
    wanted = loaded.model.run_with_cache(**batch, names_filter="unembed.hook_out")[1]["unembed.hook_out"]
    assert cut_logits(loaded, batch, edges).equal(wanted)
    assert not cut_logits(loaded, batch, [x for x in edges if not x["source"].startswith("a0")]).equal(wanted)


def test_an_edge_names_the_slots_that_it_carries(tmp_path):
    Stock(compiled("a*b[ab]*"), tmp_path)
    circuit = read_circuit(tmp_path)
    carried = {
        (edge["source"], edge["input"]): sorted(circuit["slots"][place]["name"] for place in edge["slots"])
        for edge in circuit["edges"]
        if edge["target"] == "a0.h0"
    }
    assert carried == {
        ("embed", "k"): ["this token is b", "this token is bos"],
        ("embed", "v"): ["this token is bos"],
    }


def test_without_slots_every_earlier_writer_is_a_source(tmp_path):
    Loaded(random_model(0, attention=("sliding",), heads=1), tmp_path)
    edges = read_circuit(tmp_path)["edges"]
    assert [edge["source"] for edge in edges if edge["target"] == "logits"] == ["embed", "a0.h0", "m0"]


def test_the_page_scores_attribution_patching(tmp_path, monkeypatch):
    text, names = (Path(__file__).parents[2] / "docs/stock.md").read_text("utf-8"), {}
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", text, re.S) if "score_edges" in block)
    monkeypatch.chdir(tmp_path)
    exec(code.replace("(ab)*", "a*b+"), names)
    scores = names["scores"]
    assert 0.5 < scores["attribution patching"].auroc < scores["activation patching"].auroc


def test_scores_are_ranked_against_the_true_edges(tmp_path):
    export_model(compiled("a*b+"), tmp_path, stock=True)
    edges = possible_edges(tmp_path)
    true, false = sum(edges.values()), len(edges) - sum(edges.values())
    assert true == sum(bool(edge["slots"]) for edge in read_circuit(tmp_path)["edges"])
    assert score_edges(tmp_path, edges) == (true, true, 0, false, 1)
    assert score_edges(tmp_path, {}) == (0, true, 0, false, 0.5)
    assert score_edges(tmp_path, {edge: on - 1 for edge, on in edges.items()}) == (0, true, false, false, 0)
    with pytest.raises(synth.InputError, match="no edge"):
        score_edges(tmp_path, {("logits", "embed", "in"): 1})
    with pytest.raises(synth.InputError, match="not a list"):
        score_edges(tmp_path, list(edges.values()))


def test_word_pairs_are_all_those_that_differ_in_one_letter():
    words = [word for word in words_over("ab", 4) if len(word) == 4]
    wanted = {
        (first, second)
        for first in words
        for second in words
        if re.fullmatch(PATTERN, first) and not re.fullmatch(PATTERN, second)
        if sum(map(str.__ne__, first, second)) == 1
    }
    assert {tuple(map("".join, pair)) for pair in word_pairs(PATTERN, 200, 4)} == wanted
    with pytest.raises(synth.InputError, match="length 5"):
        word_pairs(PATTERN, length=5)
    for sizes in ({"count": -1}, {"length": 2.5}):
        with pytest.raises(synth.InputError, match="whole number"):
            word_pairs(PATTERN, **sizes)


def test_the_embedding_writes_the_slots_that_only_the_phase_fills():
    from synth.export.circuit import plain_nodes

    model = synth.compile("(aa)*", period=2).model
    assert not model.W_E[1:].any() and next(plain_nodes(model)).writes == list(range(model.d_model))
