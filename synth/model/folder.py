"""`config.json` and `model.safetensors`, the two files that define a model: written, read and validated."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.kinds import DTYPES, PROFILES, Head
from synth.language.alphabet import FIRST_LETTER, Alphabet
from synth.language.transducer import VERDICT, Output
from synth.model.arithmetic import FORMATS, Format
from synth.model.exports import VOCABULARY, is_for_transformers, plain_config
from synth.model.form import ATTENTION_TENSORS, Affine, Layer, Model, Norm, Slot, format_version
from synth.system.atomic import locked
from synth.text.decoding import decode
from synth.text.documents import strict_json

FORMAT_VERSIONS = (1, 2, 3)  # with a verdict at eos; with an output at every position; either, with a period
CONFIG, WEIGHTS = "config.json", "model.safetensors"
MODEL_FILES = (CONFIG, WEIGHTS, VOCABULARY)  # all that the loader may read; only an export has the last
_STORED_AS = {
    "BF16": "bfloat16",
    "F16": "float16",
    "F32": "float32",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
}


def _one_of(choices: tuple[str, ...]) -> tuple[str, Callable[[Any], bool]]:
    return f"one of {', '.join(choices)}", lambda value: value in choices


_KEYS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "dtype": _one_of(DTYPES),
    "profile": _one_of(PROFILES),
    "d_model": ("a whole number from 1 up", lambda value: type(value) is int and value >= 1),
    "layer_norm": ("true or false", lambda value: isinstance(value, bool)),
    "vocabulary": ("a list", lambda value: isinstance(value, list)),
    "layers": ("a list", lambda value: isinstance(value, list)),
}


def model_config(model: Model) -> dict[str, Any]:
    """Return the content of `config.json`."""
    return {
        "format_version": format_version(model.output.at_eos, model.period),
        "dtype": model.dtype,
        "profile": model.profile.value,
        "d_model": model.d_model,
        "layer_norm": model.layer_norm,
        "vocabulary": model.alphabet.to_json(),
        "layers": [{"attention": layer.attention.value} for layer in model.layers],
        **({} if model.output.at_eos else {"output": model.output.to_json()}),
        **({} if model.period == 1 else {"period": model.period}),
    }


def model_files(model: Model) -> dict[str, bytes]:
    """Return the two files by name. Equal models give equal bytes."""
    config = model_config(model)
    # safetensors copies an array's memory as it lies, so it must lie in row-major order.
    stored = {name: x.astype(model.format.storage, order="C") for name, x in model.tensors().items()}
    return {CONFIG: json.dumps(config, indent=1).encode() + b"\n", WEIGHTS: safetensors.numpy.save(stored)}


def load_model(folder: str | os.PathLike[str]) -> Model:
    """Read a model from a folder's `config.json` and `model.safetensors`. It may be an exact export."""
    return model_from_files(read_folder(folder, MODEL_FILES), str(Path(folder)))


def read_folder(folder: str | os.PathLike[str], names: tuple[str, ...]) -> dict[str, bytes]:
    """Return those of the named files that a model folder has."""
    path = Path(folder)
    try:
        if not path.is_dir():
            reason = "it is a file" if path.exists() else "there is no such folder"
            raise InputError(f"{path} is not a model folder: {reason}")
        with locked(path, shared=True):
            return {name: (path / name).read_bytes() for name in names if (path / name).is_file()}
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from error


def model_from_files(files: Mapping[str, bytes], where: str = "the model folder") -> Model:
    """Read what `model_files` gave, or an exact export. `where` names the folder in errors."""
    for name in (CONFIG, WEIGHTS):
        if name not in files:
            raise InputError(f"{where} is not a model folder: it has no {name}")
    place = f"{CONFIG} in {where}"
    config = strict_json(decode(files[CONFIG], place), place)
    if is_export := is_for_transformers(config):
        config = plain_config(config, files, where)
    _check_config(config, place)
    read = _read_saved_weights if is_export else _read_weights
    tensors = read(files[WEIGHTS], FORMATS[config["dtype"]], f"{WEIGHTS} in {where}")
    return model_from_tensors(config, tensors, where)


def model_from_tensors(
    config: dict[str, Any], tensors: Mapping[str, NDArray], where: str = "the model folder"
) -> Model:
    """Build a model from the content of `config.json` and arrays that hold values of its dtype."""
    alphabet = _check_config(config, f"{CONFIG} in {where}")
    output = _output(config, f"{CONFIG} in {where}")
    left = dict(tensors)

    def take(name: str) -> NDArray:
        if name not in left:
            raise InputError(f"it lacks the tensor {name}")
        return left.pop(name)

    def layer(block: str, attention: Head) -> Layer:
        heads = {name: take(f"{block}.attn.{name}") for name in ATTENTION_TENSORS}
        maps: list[Affine] = []
        while any(f"{block}.mlp.{len(maps)}.{part}" in left for part in "Wb"):
            maps.append(Affine(*(take(f"{block}.mlp.{len(maps)}.{part}") for part in "Wb")))
        ln1, ln2 = (
            Norm(take(f"{block}.{name}.w"), take(f"{block}.{name}.b")) if config["layer_norm"] else None
            for name in ("ln1", "ln2")
        )
        return Layer(attention, **heads, mlp=tuple(maps), ln1=ln1, ln2=ln2)

    try:
        W_E = take("embed.W_E")
        if np.ndim(W_E) == 2 and np.shape(W_E)[1] != config["d_model"]:
            wanted = f"tokens ({FIRST_LETTER + len(alphabet)}) × d_model ({config['d_model']})"
            raise InputError(f"embed.W_E has the shape {list(np.shape(W_E))}, not {wanted}")
        W_pos = take("embed.W_pos") if config["format_version"] == 3 else None
        if W_pos is not None and np.shape(W_pos)[:1] != (config["period"],):
            wanted = f"period ({config['period']}) × d_model ({config['d_model']})"
            raise InputError(f"embed.W_pos has the shape {list(np.shape(W_pos))}, not {wanted}")
        layers = tuple(layer(f"blocks.{i}", x["attention"]) for i, x in enumerate(config["layers"]))
        unembed = Affine(take("unembed.W_U"), take("unembed.b_U"))
        if left:
            raise InputError(f"it holds the tensor {min(left)!r}, for which {CONFIG} has no place")
        dtype, profile, layer_norm = (config[key] for key in ("dtype", "profile", "layer_norm"))
        return Model(dtype, profile, alphabet, W_E, layers, unembed, layer_norm, output, W_pos)
    except InputError as error:
        raise InputError(f"{WEIGHTS} in {where}: {error}") from error


def read_slots(content: bytes, model: Model, where: str) -> tuple[Slot, ...]:
    """Return the slots that a `cascade.json` lists, once they are seen to lie within the model."""
    try:
        slots = tuple(Slot(**entry) for entry in json.loads(content)["slots"])
    except (InputError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{where} is damaged: it has no readable list of slots ({error})") from error
    for slot in slots:
        if not slot.fits(model):
            raise InputError(f"{where} does not fit the model of {CONFIG}: it has the slot {slot.to_json()}")
    return slots


def _check_config(config: Any, where: str) -> Alphabet:
    if not isinstance(config, dict) or "format_version" not in config:
        raise InputError(f"{where} does not describe a model of nope-synth: it has no format_version")
    version = config["format_version"]
    if type(version) is not int or version not in FORMAT_VERSIONS:
        raise InputError(f"{where} has format_version {_brief(version)}; this release reads 1, 2 and 3")
    for key, (wanted, holds) in _KEYS.items():
        if key not in config:
            raise InputError(f"{where} lacks the key {key}")
        if not holds(config[key]):
            raise InputError(f"{where}: {key} must be {wanted}, not {_brief(config[key])}")
    period = config.get("period", 1)
    if version == 3 and (type(period) is not int or period < 2):
        raise InputError(f"{where} has format_version 3, so its period must be a whole number from 2 up")
    if version != 3 and period != 1:
        raise InputError(f"{where}: a model with a period has format_version 3")
    for i, entry in enumerate(config["layers"]):
        if not isinstance(entry, dict) or entry.get("attention") not in list(Head):
            kinds = ", ".join(Head)
            raise InputError(f"{where}: layer {i} needs an attention out of {kinds}; found {_brief(entry)}")
    try:
        return Alphabet.from_json(config["vocabulary"])
    except InputError as error:
        raise InputError(f"{where} has a bad vocabulary: {error}") from error


def _output(config: dict[str, Any], where: str) -> Output:
    version = config["format_version"]
    if version == 1 or (version == 3 and "output" not in config):
        return VERDICT
    try:
        output = Output.from_json(config.get("output"))
    except InputError as error:
        raise InputError(f"{where} has format_version {version}, and {error}") from error
    if output.at_eos:
        raise InputError(f"{where}: a model that gives a verdict has format_version 1, or 3 and no output")
    return output


def _brief(value: Any) -> str:
    text = json.dumps(value, default=repr)
    return text if len(text) <= 60 else text[:60] + "…"


def _read_saved_weights(content: bytes, number_format: Format, where: str) -> dict[str, NDArray]:
    """Read an export's weights, which `save_pretrained` writes as float32. No value is rounded."""
    tensors = _read_weights(content, number_format, where, or_as="float32")
    for name, stored in tensors.items():
        values = stored.astype(np.float32)
        with np.errstate(over="ignore", invalid="ignore"):
            unheld = values[(number_format.narrow(values) != values) & ~np.isnan(values)]
        if unheld.size:
            raise InputError(
                f"{where}: {name} holds {float(unheld[0])}, which is no {number_format.name}; round edited"
                f" weights before saving them, as weight.copy_(weight.to(torch.{number_format.name})) does"
            )
    return tensors


def _read_weights(
    content: bytes, number_format: Format, where: str, or_as: str | None = None
) -> dict[str, NDArray]:
    if content.startswith(b"version https://git-lfs"):
        raise InputError(f"{where} is a Git LFS pointer, not the weights; fetch them with `git lfs pull`")
    try:
        entries = safetensors.deserialize(content)  # the NumPy loader knows no 8-bit floats
    except safetensors.SafetensorError as error:
        raise InputError(f"{where} is damaged: {error}") from error
    tensors = {}
    for name, entry in sorted(entries, key=lambda pair: pair[0]):
        stored = _STORED_AS.get(entry["dtype"], entry["dtype"])
        if stored not in (number_format.name, or_as):
            raise InputError(f"{where}: {name} is {stored}, but {CONFIG} says {number_format.name}")
        try:
            tensors[name] = np.frombuffer(entry["data"], FORMATS[stored].storage).reshape(entry["shape"])
        except ValueError as error:
            raise InputError(f"{where} is damaged: {name} cannot have the shape {entry['shape']}") from error
    return tensors
