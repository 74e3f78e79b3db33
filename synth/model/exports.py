"""The `config.json` of a Hugging Face folder. An exact export holds a model, and any other does not."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from synth.base.errors import InputError
from synth.language.transducer import VERDICT
from synth.model.form import format_version
from synth.text.decoding import decode
from synth.text.documents import strict_json

MODEL_TYPE = "nope-synth"
VOCABULARY = "vocabulary.json"


def is_for_transformers(config: Any) -> bool:
    """Return whether a `config.json` is that of a Hugging Face folder, and not of a model folder."""
    return isinstance(config, dict) and "model_type" in config and "format_version" not in config


def plain_config(config: dict[str, Any], files: Mapping[str, bytes], where: str) -> dict[str, Any]:
    """Return the model folder's `config.json` that says what an exact export's does. `where` is the folder.

    The result is yet to be validated.
    """
    if config["model_type"] != MODEL_TYPE:
        raise InputError(
            f"{where} holds an ordinary transformer ({config['model_type']}), as `export --stock` writes, and"
            " not weights in the proved form; test it against a language with `synth evaluate`"
        )
    number_format, output = config.get("number_format"), config.get("output", VERDICT.to_json())
    at_eos, period = output == VERDICT.to_json(), config.get("period", 1)
    return {
        "format_version": format_version(at_eos, period),
        "period": period,
        "dtype": number_format.get("name") if isinstance(number_format, dict) else None,
        "profile": config.get("profile"),
        "d_model": config.get("hidden_size"),
        "layer_norm": config.get("layer_norm"),
        "vocabulary": config.get("vocabulary") or _tokenizers_vocabulary(files, where),
        "layers": config.get("layers"),
        **({} if at_eos else {"output": output}),
    }


def _tokenizers_vocabulary(files: Mapping[str, bytes], where: str) -> Any:
    """Return the vocabulary of an export of release 0.1, which only its tokenizer has."""
    if VOCABULARY not in files:
        raise InputError(f"{where} has no {VOCABULARY}; write it with the tokenizer's save_pretrained")
    place = f"{VOCABULARY} in {where}"
    entries = strict_json(decode(files[VOCABULARY], place), place)
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError(f"{place} is damaged: it must be a list of tokens")
    # The last two are an unknown symbol and padding, which the model does not embed.
    return [{key: value for key, value in entry.items() if key != "token"} for entry in entries[:-2]]
