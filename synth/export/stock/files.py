"""The files of a stock export."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import safetensors.numpy

from synth.base.kinds import Predict
from synth.base.limits import Limits
from synth.driver.folder import CASCADE, LANGUAGE
from synth.export.circuit import CIRCUIT, CircuitNode, circuit
from synth.export.exported import Draft
from synth.export.source import Source
from synth.export.stock.card import limits_summary, model_card
from synth.export.stock.generation import generation_settings
from synth.export.stock.model import StockModel
from synth.export.stock.origin import checked_model
from synth.export.tasks import label_settings, task_for
from synth.language import write_automaton
from synth.lowering.stock.checkpoint import GAIN, HEAD_WIDTH, WINDOW, Checkpoint
from synth.lowering.stock.guards import UNLIMITED
from synth.lowering.stock.program import Span
from synth.model.folder import CONFIG, WEIGHTS


def stock_draft(source: Source, limits: Limits, rotate: int | None) -> Draft:
    """Return the export of an ordinary transformer that computes what the model's weights do."""
    checked = checked_model(source, limits, rotate)
    model = checked.model
    vocabulary, output, checkpoint = model.vocabulary, model.cascade.output, model.checkpoint
    documents = {
        CONFIG: _config(model),
        "tokenizer.json": vocabulary.tokenizer(ends_with_eos=output.at_eos),
        "tokenizer_config.json": _tokenizer_config(model),
        CASCADE: model.cascade.to_json(),
        CIRCUIT: circuit(
            list(_nodes(checkpoint.unrotated or checkpoint)), model.slots, checkpoint.directions
        ),
    }
    if output.kind is Predict.NEXT:
        documents["generation_config.json"] = _token_ids(model) | generation_settings(model, checked.machine)
    tensors = {name: np.ascontiguousarray(tensor + 0) for name, tensor in model.tensors().items()}  # no −0
    verbatim = {WEIGHTS: safetensors.numpy.save(tensors, metadata={"format": "pt"})}
    if checked.language is not None:
        verbatim[LANGUAGE] = write_automaton(checked.language, "json").encode()
    summary = {
        "architecture": _architecture(model),
        "blocks": len(checkpoint.blocks),
        "parameters": model.parameters,
        "dtypes": list(model.dtypes),
        "longest": model.longest,
        "reach": {name: None if x == UNLIMITED else x for name, x in model.reach._asdict().items()},
        "rotate": rotate,
        "limits": limits_summary(model),
        "check": checked.check.to_json(),
    }
    return Draft(documents, verbatim, model_card(checked), checked.notes, stock=summary)


def _architecture(model: StockModel) -> str:
    return f"SmolLM3For{task_for(model.cascade.output.kind).head}"


def _token_ids(model: StockModel) -> dict[str, int]:
    return {f"{role}_token_id": model.vocabulary.specials[role] for role in ("bos", "eos", "pad")}


def _config(model: StockModel) -> dict[str, Any]:
    checkpoint = model.checkpoint
    spans = [block.span for block in checkpoint.blocks]
    rope = {"rope_type": "default", "rope_theta": checkpoint.rope_theta}
    return {
        "model_type": "smollm3",
        "architectures": [_architecture(model)],
        "dtype": "float32",
        "vocab_size": len(checkpoint.embedding),
        "hidden_size": checkpoint.width,
        "intermediate_size": checkpoint.units,
        "num_hidden_layers": len(spans),
        "num_attention_heads": checkpoint.heads,
        "num_key_value_heads": checkpoint.heads,
        "head_dim": HEAD_WIDTH,
        "max_position_embeddings": model.reach.float32,
        "no_rope_layers": [int(x is Span.ROTARY) for x in spans],  # despite the name, 1 turns RoPE on
        **({"rope_parameters": rope} if Span.ROTARY in spans else {}),
        "layer_types": ["sliding_attention" if x is Span.PAIR else "full_attention" for x in spans],
        "use_sliding_window": Span.PAIR in spans,
        "sliding_window": WINDOW if Span.PAIR in spans else None,
        "hidden_act": "relu",
        "rms_norm_eps": GAIN**2,
        "attention_bias": True,
        "mlp_bias": True,
        "tie_word_embeddings": False,
        "classifier_dropout": 0.0,
        **_token_ids(model),
        **label_settings(model.cascade.output, can_decline=True),
    }


def _tokenizer_config(model: StockModel) -> dict[str, Any]:
    vocabulary = model.vocabulary
    return {
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": vocabulary.names[token] for role, token in vocabulary.specials.items()},
        "model_max_length": model.reach.float32,
        "model_input_names": ["input_ids", "attention_mask"],
        "padding_side": task_for(model.cascade.output.kind).padding_side,
        "split_special_tokens": True,  # so that text such as <eos> is ordinary text
        "clean_up_tokenization_spaces": False,
    }


def _nodes(checkpoint: Checkpoint) -> Iterator[CircuitNode]:
    yield CircuitNode.embedding(checkpoint.embedding)
    for i, block in enumerate(checkpoint.blocks):
        for head in range(checkpoint.heads):
            own = slice(head * HEAD_WIDTH, (head + 1) * HEAD_WIDTH)
            q, k, v = (affine.W[:, own] for affine in (block.query, block.key, block.value))
            yield CircuitNode.head(i, head, q, k, v, block.mix.W[own])
        yield CircuitNode.mlp(i, block.gate.W, *block.down)
    yield CircuitNode.logits(len(checkpoint.blocks), checkpoint.unembedding)
