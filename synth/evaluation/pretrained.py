"""Load a model and its tokenizer from a folder, without the network and without the folder's own code."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from synth.base.errors import InputError
from synth.model.exports import MODEL_TYPE


def load_pretrained(path: Path, config: dict[str, Any], auto_class: str, trusted: bool) -> tuple[Any, Any]:
    """Return the model, as this auto class of transformers loads it, and its tokenizer.

    `config` is the folder's `config.json`. Code in the folder runs only if it is `trusted`. Otherwise an
    export of this project's is loaded with the installed copy of its code.
    """
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError as error:
        raise InputError(
            f"a Hugging Face folder needs {error.name}; install nope-synth with its torch extra"
        ) from error
    model_class, tokenizer_class = getattr(transformers, auto_class), transformers.AutoTokenizer
    options = {"local_files_only": True, "trust_remote_code": trusted}
    if config.get("model_type") == MODEL_TYPE and not trusted:
        model_class, tokenizer_class = _own_classes(config, auto_class)
        del options["trust_remote_code"]
    elif "auto_map" in config and not trusted and config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise InputError(
            f"{path} needs code of its own to load; read that code, and give --trust-remote-code"
        )
    with _quietly(transformers.logging):
        model, loading = model_class.from_pretrained(path, output_loading_info=True, **options)
        tokenizer = tokenizer_class.from_pretrained(path, **options)
    if missing := sorted(loading["missing_keys"]):
        raise InputError(f"{path} has no weights for {missing[0]}, which {auto_class} would draw at random")
    if getattr(model.config, "pad_token_id", 0) is None:
        model.config.pad_token_id = -1  # nothing is padded, but a classifier refuses a batch without one
    return model.eval(), tokenizer


def _own_classes(config: dict[str, Any], auto_class: str) -> tuple[Any, Any]:
    from synth.export.remote import modeling_nope, tokenization_nope

    name = str(config.get("auto_map", {}).get(auto_class)).rpartition(".")[2]
    if not name.startswith("NopeFor") or not hasattr(modeling_nope, name):
        raise InputError(f"this export does not load with {auto_class}; leave out --predict")
    return getattr(modeling_nope, name), tokenization_nope.NopeTokenizer


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Hold back transformers' progress bars and advice."""
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
