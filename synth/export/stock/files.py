"""The files of a stock export."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import safetensors.numpy

from synth.base.kinds import Predict
from synth.base.limits import Limits
from synth.export.circuit import CIRCUIT, Node, circuit
from synth.export.exported import Draft
from synth.export.source import CASCADE, LANGUAGE, Source
from synth.export.stock.card import limits_summary, model_card
from synth.export.stock.checkpoint import GAIN, HEAD_WIDTH, WINDOW, Checkpoint
from synth.export.stock.model import StockModel
from synth.export.stock.origin import checked_model
from synth.export.stock.program import Span
from synth.export.tasks import label_settings, task_for
from synth.language import write_automaton
from synth.model.folder import CONFIG, WEIGHTS

_UNLIMITED = 2**31 - 1  # config.json must give some length


def stock_draft(source: Source, limits: Limits) -> Draft:
    """Return the export of an ordinary transformer that computes what the model's weights do."""
    checked = checked_model(source, limits)
    model = checked.model
    checked = replace(checked, notes=[*checked.notes, *_tokenizer_notes(model)])
    vocabulary, output = model.vocabulary, model.cascade.output
    documents = {
        CONFIG: _config(model),
        "tokenizer.json": vocabulary.tokenizer(ends_with_eos=output.at_eos),
        "tokenizer_config.json": _tokenizer_config(model),
        CASCADE: model.cascade.to_json(),
        CIRCUIT: circuit(list(_nodes(model.checkpoint)), model.slots),
    }
    if output.kind is Predict.NEXT:
        documents["generation_config.json"] = _token_ids(model)
    tensors = {name: np.ascontiguousarray(tensor + 0) for name, tensor in model.tensors().items()}  # no −0
    verbatim = {WEIGHTS: safetensors.numpy.save(tensors, metadata={"format": "pt"})}
    if checked.language is not None:
        verbatim[LANGUAGE] = write_automaton(checked.language, "json").encode()
    summary = {
        "architecture": _architecture(model),
        "blocks": len(model.checkpoint.blocks),
        "parameters": model.parameters,
        "dtypes": list(model.dtypes),
        "longest": model.longest,
        "limits": limits_summary(model),
        "check": checked.check.to_json(),
    }
    return Draft(documents, verbatim, model_card(checked), checked.notes, stock=summary)


def _tokenizer_notes(model: StockModel) -> Iterator[str]:
    vocabulary, output = model.vocabulary, model.cascade.output
    if vocabulary.with_spaces:
        yield (
            f"The symbol {vocabulary.with_spaces[0]!r} holds white space, so give the tokenizer lists of"
            " symbols, with is_split_into_words=True."
        )
    if vocabulary.spaced and output.kind is Predict.NEXT:
        yield "End a prompt with a space: the text-generation pipeline puts none before its first symbol."


def _architecture(model: StockModel) -> str:
    return f"SmolLM3For{task_for(model.cascade.output.kind).head}"


def _token_ids(model: StockModel) -> dict[str, int]:
    return {f"{role}_token_id": model.vocabulary.specials[role] for role in ("bos", "eos", "pad")}


def _config(model: StockModel) -> dict[str, Any]:
    checkpoint = model.checkpoint
    spans = [block.span for block in checkpoint.blocks]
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
        "max_position_embeddings": model.longest or _UNLIMITED,
        "no_rope_layers": [0] * len(spans),  # 0 turns a layer's rotary embedding off
        "layer_types": spans,
        "use_sliding_window": Span.PAIR in spans,
        "sliding_window": WINDOW if Span.PAIR in spans else None,
        "hidden_act": "relu",
        "rms_norm_eps": GAIN**2,
        "attention_bias": True,
        "mlp_bias": True,
        "tie_word_embeddings": False,
        "classifier_dropout": 0.0,
        **_token_ids(model),
        **label_settings(model.cascade.output),
    }


def _tokenizer_config(model: StockModel) -> dict[str, Any]:
    vocabulary = model.vocabulary
    return {
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": vocabulary.names[token] for role, token in vocabulary.specials.items()},
        "model_max_length": model.longest or _UNLIMITED,
        "model_input_names": ["input_ids", "attention_mask"],
        "padding_side": task_for(model.cascade.output.kind).padding_side,
        "split_special_tokens": True,  # so that text such as <eos> is ordinary text
        "clean_up_tokenization_spaces": False,
    }


def _nodes(checkpoint: Checkpoint) -> Iterator[Node]:
    yield Node.embedding(checkpoint.embedding)
    for i, block in enumerate(checkpoint.blocks):
        for head in range(checkpoint.heads):
            own = slice(head * HEAD_WIDTH, (head + 1) * HEAD_WIDTH)
            q, k, v = (affine.W[:, own] for affine in (block.query, block.key, block.value))
            yield Node.head(i, head, q, k, v, block.mix.W[own])
        yield Node.mlp(i, block.gate.W, *block.down)
    yield Node.logits(len(checkpoint.blocks), checkpoint.unembedding)
