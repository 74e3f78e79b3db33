"""Run a stock classifier edge by edge, and score its edges by three kinds of patching. Needs PyTorch."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedConfig
from transformers.models.smollm3.modeling_smollm3 import apply_rotary_pos_emb

from synth.base.errors import InputError
from synth.export.circuit import circuit_graph
from synth.export.scoring import CircuitEdge, WordPair, possible_edges

METHODS = ("activation patching", "attribution patching", "integrated gradients")
_POINTS = 32  # at which integrated gradients are taken


def run_edges(
    model: Any,
    tokens: torch.Tensor,
    weights: Mapping[tuple[str, str], torch.Tensor],
    other: torch.Tensor | None = None,
) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the logit of `accept` for words of one length, and every node's output.

    `weights[target, input]` has a weight for the edge from each node, in the order of `circuit.json`. An edge
    of weight 1 passes its source's output in this run. One of weight 0 passes that source's output in
    `other`, which holds the nodes' outputs from another run, or zeros if `other` is None.
    """
    base, length = model.model, tokens.shape[1]
    outputs = [base.embed_tokens(tokens)]
    rotation = base.rotary_emb(outputs[0], torch.arange(length)[None])
    allowed = torch.ones(length, length).tril().bool()

    def read(target: str, port: str) -> torch.Tensor:
        ours, weight = torch.stack(outputs), weights[target, port][: len(outputs), None, None, None]
        theirs = 0 if other is None else other[: len(ours)]
        return (weight * ours + (1 - weight) * theirs).sum(0)  # the norms are the identity

    for i, block in enumerate(base.layers):
        attention, heads = block.self_attn, []
        mask = allowed.triu(-1) if attention.sliding_window else allowed
        for h, mix in enumerate(attention.o_proj.weight.split(attention.head_dim, dim=1)):
            if not mix.any():
                heads.append(torch.zeros_like(outputs[0]))
                continue
            q, k, v = (
                getattr(attention, f"{x}_proj")(read(f"a{i}.h{h}", x)).split(attention.head_dim, dim=2)[h]
                for x in "qkv"
            )
            if attention.use_rope:
                q, k = (x[:, 0] for x in apply_rotary_pos_emb(q[:, None], k[:, None], *rotation))
            scores = (q @ k.mT * attention.scaling).masked_fill(~mask, -torch.inf)
            heads.append(scores.softmax(-1) @ v @ mix.T)
        outputs += heads
        outputs.append(block.mlp(read(f"m{i}", "in")))
    return model.score(read("logits", "in"))[:, -1, 1], torch.stack(outputs)


def patching_scores(
    folder: str | os.PathLike[str], pairs: Sequence[WordPair], method: str
) -> dict[CircuitEdge, float]:
    """Return each possible edge's effect on the mean logit of `accept`, as one of `METHODS` estimates it.

    The model runs on the accepted words. An edge's effect is the change in the logit when that edge alone
    carries what its source gave on the rejected words.
    """
    if method not in METHODS:
        raise InputError(f"method must be one of {', '.join(METHODS)}, not {method!r}")
    if len({len(word) for pair in pairs for word in pair}) != 1:
        raise InputError("patching needs one or more pairs of words, all of one length")
    graph, edges = circuit_graph(folder), list(possible_edges(folder))
    if PreTrainedConfig.get_config_dict(folder)[0].get("architectures") != [
        "SmolLM3ForSequenceClassification"
    ]:
        raise InputError(
            f"patching needs the stock export of a model that gives verdicts; {folder} is not one"
        )
    model = AutoModelForSequenceClassification.from_pretrained(folder).requires_grad_(False)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    clean, changed = (
        tokenizer(list(words), is_split_into_words=True, return_tensors="pt").input_ids
        for words in zip(*pairs, strict=True)
    )
    nodes = {name: number for number, name in enumerate(graph)}
    inputs = {place: number for number, place in enumerate(dict.fromkeys(edge[1:] for edge in edges))}
    cells = torch.tensor([inputs[edge[1:]] for edge in edges]), torch.tensor([nodes[x] for x, _, _ in edges])
    other = run_edges(model, changed, defaultdict(lambda: torch.ones(len(nodes))))[1]

    def logit(edge_weights: torch.Tensor) -> torch.Tensor:
        table = torch.ones(len(inputs), len(nodes)).index_put(cells, edge_weights)
        return run_edges(model, clean, dict(zip(inputs, table, strict=True)), other)[0].mean()

    ones = torch.ones(len(edges))
    if method == "activation patching":
        whole, effects = logit(ones), torch.zeros(len(edges))
        for i, (source, target, _) in enumerate(edges):
            if graph.degree(source) and graph.degree(target):  # an idle head reads and writes nothing
                effects[i] = logit(ones.index_fill(0, torch.tensor(i), 0)) - whole
    else:
        points = [1.0] if method == "attribution patching" else [(i + 0.5) / _POINTS for i in range(_POINTS)]
        effects = -torch.stack([torch.func.grad(logit)(ones * point) for point in points]).mean(0)
    return dict(zip(edges, effects.tolist(), strict=True))
