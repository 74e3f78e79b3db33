"""The JSON documents that the code in `remote` reads."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from synth.export.tasks import label_settings, special_name, task_for
from synth.language.alphabet import BOS, EOS, Alphabet
from synth.language.transducer import Output
from synth.model.exports import MODEL_TYPE
from synth.model.form import Layer, Model, Slot
from synth.model.order import needs_left_to_right


def config(model: Model, slots: tuple[Slot, ...]) -> dict[str, Any]:
    """Return the exported `config.json`."""
    tokens, head = len(vocabulary(model.alphabet)), task_for(model.output.kind).head
    return {
        "model_type": MODEL_TYPE,
        "architectures": [f"NopeFor{head}"],
        "auto_map": {
            "AutoConfig": "configuration_nope.NopeConfig",
            "AutoModel": "modeling_nope.NopeModel",
            f"AutoModelFor{head}": f"modeling_nope.NopeFor{head}",
        },
        **label_settings(model.output),
        "bos_token_id": BOS,
        "eos_token_id": EOS,
        "pad_token_id": tokens - 1,
        "vocab_size": tokens,
        "number_format": asdict(model.format),
        "profile": model.profile,
        "hidden_size": model.d_model,
        "num_hidden_layers": len(model.layers),
        "layer_norm": model.layer_norm,
        "layers": [_shape(layer) for layer in model.layers],
        "period": model.period,
        "vocabulary": model.alphabet.to_json(),
        "output": model.output.to_json(),
        "needs_left_to_right": needs_left_to_right(model),
        "slots": [slot.to_json() for slot in slots],
    }


def _shape(layer: Layer) -> dict[str, Any]:
    return {
        "attention": layer.attention,
        "heads": layer.heads,
        "d_key": layer.W_K.shape[2],
        "d_value": layer.W_V.shape[2],
        "mlp": [len(affine.b) for affine in layer.mlp],
    }


def tokenizer_config(output: Output) -> dict[str, Any]:
    """Return `tokenizer_config.json`."""
    return {
        "tokenizer_class": "NopeTokenizer",
        "auto_map": {"AutoTokenizer": ["tokenization_nope.NopeTokenizer", None]},
        "ends_with_eos": output.at_eos,
        "padding_side": task_for(output.kind).padding_side,
    }


def vocabulary(alphabet: Alphabet) -> list[dict[str, Any]]:
    """Return the model's vocabulary, then tokens for an unknown symbol and for padding, each with a name.

    No special token is named as a symbol is:

    >>> [entry["token"] for entry in vocabulary(Alphabet.of(["<eos>", "a"]))]
    ['<bos>', '<<eos>>', '<eos>', 'a', '<unk>', '<pad>']
    """

    def special(role: str) -> dict[str, Any]:
        return {"token": special_name(alphabet, role), "special": role}

    letters = ({"token": letter.example} | letter.to_json() for letter in alphabet.letters)
    return [special("bos"), special("eos"), *letters, special("unk"), special("pad")]
