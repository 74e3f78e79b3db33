"""The trainable module has the reference pass's bits, and the gradients of an ordinary transformer."""

from dataclasses import asdict

import numpy as np
import pytest

import synth
from synth.base.kinds import DTYPES
from synth.model import reference, steps
from synth.model.arithmetic import FORMATS
from tests import needs
from tests.models import random_model

torch = needs.module("torch")

from synth.export.remote.arithmetic import Arithmetic  # noqa: E402
from synth.training.module import Transformer  # noqa: E402

WORDS = ["", "b", "abba", "aabbababbbab"]


def assert_has_the_references_bits(module):
    model = module.to_model()
    names = ["hook_embed", *(f"blocks.{i}.hook_resid_{x}" for i in range(3) for x in ("mid", "post"))]
    logits, cache = module.run_with_cache(module.encode(WORDS), names_filter=names)
    assert logits.requires_grad
    assert (logits > 0).tolist() == [reference.accepts(model, word) for word in WORDS]
    for row, word in enumerate(WORDS):
        found = torch.stack([cache[name][row, : len(word) + 2] for name in names]).detach().numpy()
        np.testing.assert_array_equal(found, reference.residuals(model, model.alphabet.encode(word)))


@pytest.mark.parametrize("shape", [{"period": 3, "layer_norm": True}, {"constant_query": True}], ids=str)
@pytest.mark.parametrize("dtype", DTYPES)
def test_the_bits_stay_the_references_while_the_weights_leave_the_type(dtype, shape):
    module = Transformer(first := random_model(1, dtype, **shape))
    assert_has_the_references_bits(module)
    module(module.encode(WORDS)).sum().backward()
    torch.optim.Adam(module.parameters(), lr=0.07).step()
    assert not np.array_equal(module.to_model().W_E, first.W_E)
    assert_has_the_references_bits(module)


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_a_sum_that_float64_cannot_hold_is_rounded_once(dtype):
    number_format = FORMATS[dtype]
    x = np.array([[2.0**100, 1, -(2.0**100)], [1, number_format.u, 2.0**-90], [1, number_format.u, 0]])
    found = Arithmetic(**asdict(number_format)).affine(torch.tensor(x).float(), torch.ones(3, 1))
    wanted = [[1], [1 + 2 * number_format.u], [1]]
    assert found.tolist() == wanted == steps.affine(x, np.ones((3, 1)), 0.0, number_format).tolist()


def ordinary_logit(weights, kinds, tokens):
    """The transformer of the textbooks, one position at a time, with nothing rounded."""
    x = weights["embed.W_E"][tokens] + weights["embed.W_pos"][torch.arange(len(tokens)) % 2]
    for i, kind in enumerate(kinds):
        own = {name.split(".", 2)[2]: w for name, w in weights.items() if name.startswith(f"blocks.{i}.")}
        q, k, v = (torch.einsum("td,hdk->thk", x, own[f"attn.W_{p}"]) + own[f"attn.b_{p}"] for p in "QKV")
        rows = [0 * v[0]]
        for t in range(1, len(x)):
            pattern = (q[t] * k[:t]).sum(-1, keepdim=True).softmax(0)
            rows.append(v[t - 1] if kind == "sliding" else (pattern * v[:t]).sum(0))
        x = x + torch.einsum("thv,hvd->td", torch.stack(rows), own["attn.W_O"])
        x = x + (x @ own["mlp.0.W"] + own["mlp.0.b"]).relu() @ own["mlp.1.W"] + own["mlp.1.b"]
    return (x[-1] @ weights["unembed.W_U"] + weights["unembed.b_U"])[0]


@pytest.mark.parametrize("rounded", [False, True])
@pytest.mark.parametrize("one_query", [False, True])
def test_gradients_are_those_of_softmax_attention(rounded, one_query):
    model = random_model(2, "float32", period=2, constant_query=one_query)
    module, kinds = Transformer(model), [layer.attention for layer in model.layers]
    module.rounded = rounded
    for block in module.blocks:
        block.attn.W_Q.requires_grad_(not one_query)
    weights = {name: torch.tensor(x).double().requires_grad_() for name, x in model.tensors().items()}
    tokens = module.encode(WORDS)
    found = module(tokens).sum()
    wanted = sum(
        ordinary_logit(weights, kinds, row[: len(x) + 2]) for row, x in zip(tokens, WORDS, strict=True)
    )
    assert found.item() == pytest.approx(wanted.item(), rel=1e-4)
    found.backward(), wanted.backward()
    for name, weight in module.named_parameters():
        if weight.requires_grad:
            due = weights[name].grad  # which a sliding head's queries and keys lack
            due = torch.zeros_like(weights[name]) if due is None else due
            torch.testing.assert_close(weight.grad.double(), due, rtol=1e-3, atol=1e-3)


def test_it_goes_from_a_folder_and_back(cli, tmp_path):
    synth.compile("(ab)*", predict="next", reuse=False).save(first := tmp_path / "first")
    module = Transformer(first)
    assert (module(module.encode(["ab"]))[0] > 0).int().tolist() == [[0, 1, 1, 0], [0, 0, 0, 1], [0, 1, 1, 0]]
    module.save(second := tmp_path / "second")
    assert (second / "model.safetensors").read_bytes() == (first / "model.safetensors").read_bytes()
    assert cli("verify", second).code == cli("report", second, "-o", tmp_path / "page.html").code == 0
    with torch.no_grad():
        module.unembed.b_U += 1.3
    module.save(second)
    assert synth.Compiled.load(second).report["proof"]["status"] == "unknown"
    assert cli("verify", second, "--json").json["status"] == "refuted"
    with pytest.raises(synth.InputError, match="outside the alphabet"):
        module.encode(["abc"])
