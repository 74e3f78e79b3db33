"""Load the model of a Hugging Face folder: never another in its place, and never from the network."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from synth.base.errors import InputError
from synth.model.exports import MODEL_TYPE
from synth.text.decoding import read_bytes, read_text
from synth.text.documents import strict_json


def read_settings(path: Path) -> dict[str, Any]:
    """Return the JSON object in one of a folder's files; an empty one if there is no such file."""
    document = strict_json(read_text(path), str(path)) if path.is_file() else {}
    if not isinstance(document, dict):
        raise InputError(f"{path} must hold a JSON object")
    return document


def load_pretrained(path: Path, auto_class: str, dtype: str, trusted: bool) -> tuple[Any, Any]:
    """Return the model, as this auto class of transformers loads it, and its tokenizer.

    Code in the folder runs only if it is `trusted`. An export of this project's, with its code as it was
    written, is loaded with the installed copy of that code.
    """
    try:
        import torch
        import transformers
    except ImportError as error:
        raise InputError(
            f"a Hugging Face folder needs {error.name}; install nope-synth with its torch extra"
        ) from error
    config = read_settings(path / "config.json")
    model_class, tokenizer_class = getattr(transformers, auto_class), transformers.AutoTokenizer
    options = {"local_files_only": True, "trust_remote_code": trusted}
    if config.get("model_type") == MODEL_TYPE and not trusted and _has_our_code(path):
        model_class, tokenizer_class = _own_classes(config, auto_class)
        del options["trust_remote_code"]
    else:
        _require_own_code(path, config, auto_class, trusted)
    with _offline_and_quiet(transformers.logging):
        # A folder may name an attention kernel that lies on a hub, so that choice is not left to it.
        model, loading = model_class.from_pretrained(
            path,
            dtype=getattr(torch, dtype),
            attn_implementation="eager",
            _attn_implementation="eager",  # config.json may spell the key either way
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # they are refused below, by name
            **options,
        )
        # A folder's own code, such as the exact export's, may round in a way that no kernel does.
        is_built_in = type(model).__module__.startswith("transformers.")
        if is_built_in and model._supports_sdpa and config.get("attn_implementation") != "eager":
            model.set_attn_implementation("sdpa")
        tokenizer = tokenizer_class.from_pretrained(path, **options)
    if mismatched := sorted(loading["mismatched_keys"]):
        name, saved, needed = mismatched[0]
        raise InputError(
            f"{name} in {path} has the shape {list(saved)}, and config.json asks for {list(needed)}"
        )
    if missing := sorted(loading["missing_keys"]):
        raise InputError(f"{path} has no weights for {missing[0]}, which {auto_class} would draw at random")
    if getattr(model.config, "pad_token_id", 0) is None:
        model.config.pad_token_id = -1  # nothing is padded, but a classifier refuses a batch without one
    return model.eval(), tokenizer


def _require_own_code(path: Path, config: dict[str, Any], auto_class: str, trusted: bool) -> None:
    """Refuse a folder with classes of its own wherever transformers would load built-in ones instead."""
    mapped = config.get("auto_map") or {}
    if not trusted and (mapped or read_settings(path / "tokenizer_config.json").get("auto_map")):
        raise InputError(
            f"{path} needs code of its own to load; read that code, and give --trust-remote-code"
        )
    if (models := [name for name in mapped if name.startswith("AutoModel")]) and auto_class not in models:
        raise InputError(f"the code in {path} has a class for {', '.join(models)}, and none for {auto_class}")


def _has_our_code(path: Path) -> bool:
    """Return whether each Python file of an exact export is the installed one, or as the export wrote it."""
    written, installed = read_settings(path / "export.json").get("sha256", {}), files("synth.export.remote")
    for file in path.glob("*.py"):
        content, ours = read_bytes(file), installed / file.name
        is_as_written = written.get(file.name) == hashlib.sha256(content).hexdigest()
        if ours.is_file() and not is_as_written and content != ours.read_bytes():
            return False
    return True


def _own_classes(config: dict[str, Any], auto_class: str) -> tuple[Any, Any]:
    from synth.export.remote import modeling_nope, tokenization_nope

    name = str(config.get("auto_map", {}).get(auto_class)).rpartition(".")[2]
    if not name.startswith("NopeFor") or not hasattr(modeling_nope, name):
        raise InputError(f"this export does not load with {auto_class}; leave out --predict")
    return getattr(modeling_nope, name), tokenization_nope.NopeTokenizer


@contextmanager
def _offline_and_quiet(logging: Any) -> Iterator[None]:
    """Keep transformers from every hub, and hold back its progress bars and advice."""
    from huggingface_hub import constants

    offline, verbosity, bars = (
        constants.HF_HUB_OFFLINE,
        logging.get_verbosity(),
        logging.is_progress_bar_enabled(),
    )
    constants.HF_HUB_OFFLINE = True
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = offline
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
