"""Model folders: the bytes written, and the errors for damaged and foreign ones."""

import json
import random
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from synth.base.errors import InputError
from synth.base.kinds import DTYPES
from synth.model.folder import CONFIG, WEIGHTS, load_model, model_files, model_from_files
from synth.runner.simulator import run
from tests.models import random_model, with_weight

MODEL = random_model(0, "float16", ["sliding", "soft"], layer_norm=True)
FILES = model_files(MODEL)
MISSING = object()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(
    "shape",
    [
        {"weights": "wild"},
        {"layer_norm": True},
        {"attention": (), "alphabet": ""},
        {"hidden": None, "heads": 0},
    ],
    ids=str,
)
def test_a_model_comes_back_as_it_was(dtype, shape):
    model = random_model(0, dtype, **shape)
    files = model_files(model)
    again = model_from_files(files)
    assert (again.dtype, again.profile, again.alphabet) == (model.dtype, model.profile, model.alphabet)
    assert [x.attention for x in again.layers] == [x.attention for x in model.layers]
    assert list(again.tensors()) == list(model.tensors())
    for name, tensor in again.tensors().items():
        np.testing.assert_array_equal(tensor, model.tensors()[name], strict=True)
    assert model_files(again) == files


@pytest.mark.parametrize(
    ("dtype", "code", "stored"),
    [
        ("bfloat16", "BF16", "c0bf"),
        ("float16", "F16", "00be"),
        ("float32", "F32", "0000c0bf"),
        ("float8_e4m3fn", "F8_E4M3", "bc"),
        ("float8_e5m2", "F8_E5M2", "be"),
    ],
)
def test_the_file_holds_the_dtype_s_own_bits(dtype, code, stored):
    content = model_files(with_weight(random_model(0, dtype), "unembed.b_U", 0, -1.5))[WEIGHTS]
    (size,) = struct.unpack("<Q", content[:8])
    header = json.loads(content[8 : 8 + size])
    assert {entry["dtype"] for entry in header.values()} == {code}
    assert content[8 + size :][slice(*header["unembed.b_U"]["data_offsets"])].hex() == stored


def test_the_layout_in_memory_does_not_reach_the_file():
    assert model_files(replace(MODEL, W_E=np.asfortranarray(MODEL.W_E))) == FILES


def test_a_weight_outside_the_dtype_is_not_rounded_silently():
    with pytest.raises(InputError, match=r"embed.W_E holds 2049.0, which is no float16"):
        model_files(replace(MODEL, W_E=np.full_like(MODEL.W_E, 2049)))


def test_a_stored_folder_of_format_1_still_runs():
    model = load_model(Path(__file__).with_name("format_1"))  # [abc]*ac*, in float8_e4m3fn
    assert run(model, ["", "a", "bacc", "acb", "b" * 99 + "ac"]) == [False, True, True, False, True]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_by_an_editor_and_with_further_keys_is_read(encoding):
    config = json.loads(FILES[CONFIG]) | {"comment": "mine"}
    assert model_files(model_from_files(FILES | {CONFIG: json.dumps(config).encode(encoding)})) == FILES


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("format_version", MISSING, "does not describe a model of nope-synth"),
        ("format_version", 2, "format_version 2, and the output must be"),
        ("format_version", 4, "format_version 4; this release reads 1, 2 and 3"),
        ("format_version", True, "format_version true"),
        *(
            (key, MISSING, f"lacks the key {key}")
            for key in json.loads(FILES[CONFIG])
            if key != "format_version"
        ),
        ("dtype", "float64", "dtype must be one of"),
        ("dtype", ["float16"], "dtype must be one of"),
        ("dtype", "bfloat16", "is float16, but config.json says bfloat16"),
        ("profile", "hard", "profile must be one of"),
        ("d_model", 0, "d_model must be a whole number"),
        ("d_model", 4.0, "d_model must be a whole number"),
        ("d_model", 5, r"embed.W_E has the shape \[4, 4\], not tokens \(4\) × d_model \(5\)"),
        ("layer_norm", "yes", "layer_norm must be true or false"),
        ("layer_norm", False, "holds the tensor 'blocks.0.ln1.b'"),
        ("layers", 2, "layers must be a list"),
        ("layers", [{"attention": "sliding"}], "holds the tensor 'blocks.1.attn.W_K'"),
        ("layers", [{"attention": "soft"}] * 3, "lacks the tensor blocks.2.attn.W_Q"),
        ("layers", [{"attention": "soft"}, {"attention": ["hard"]}], "layer 1 needs an attention"),
        ("layers", ["soft"], "layer 0 needs an attention"),
        ("vocabulary", [], "must begin with"),
        ("vocabulary", [{"special": "bos"}, {"special": "eos"}], r"not tokens \(2\)"),
        ("vocabulary", [{"special": "bos"}, {"special": "eos"}, *[{"symbols": ["a"]}] * 2], "two letters"),
        ("vocabulary", [{"special": "bos"}, {"special": "eos"}, {"ranges": [[9, 1]]}], "bad vocabulary"),
    ],
)
def test_a_bad_config_is_named(key, value, message):
    config = {k: v for k, v in (json.loads(FILES[CONFIG]) | {key: value}).items() if v is not MISSING}
    with pytest.raises(InputError, match=message):
        model_from_files(FILES | {CONFIG: json.dumps(config).encode()})


@pytest.mark.parametrize("name", MODEL.tensors())
def test_every_tensor_is_checked_for_presence_type_and_each_axis(name):
    tensors = safetensors.numpy.load(FILES[WEIGHTS])
    tensor = tensors.pop(name)
    longer = [np.repeat(tensor, 2, axis=axis) for axis in range(tensor.ndim)]
    for change in [{}, *({name: x} for x in (tensor.astype(np.int16), tensor[np.newaxis], *longer))]:
        with pytest.raises(InputError, match=r"model\.safetensors in here"):
            model_from_files(FILES | {WEIGHTS: safetensors.numpy.save(tensors | change)}, "here")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (CONFIG, None, "it has no config.json"),
        (WEIGHTS, None, "it has no model.safetensors"),
        (CONFIG, b"", "not valid JSON"),
        (CONFIG, b"[1]", "does not describe a model"),
        (CONFIG, b'{"model_type": "gpt2", "n_layer": 12}', "synth evaluate"),
        (CONFIG, b'{"dtype": 1, "dtype": 2}', "duplicate key"),
        (WEIGHTS, b"", "is damaged"),
        (WEIGHTS, FILES[WEIGHTS][:-1], "is damaged"),
        (WEIGHTS, FILES[WEIGHTS] + b"\0", "is damaged"),
        (WEIGHTS, b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_damaged_folder_is_named(tmp_path, name, content, message):
    for file, data in (FILES | {name: content}).items():
        if data is not None:
            (tmp_path / file).write_bytes(data)
    with pytest.raises(InputError, match=message) as caught:
        load_model(tmp_path)
    assert str(tmp_path) in str(caught.value)


def test_a_path_that_is_no_folder_is_named(tmp_path):
    (tmp_path / "file").touch()
    for name, message in (("file", "it is a file"), ("absent", "no such folder")):
        with pytest.raises(InputError, match=message):
            load_model(tmp_path / name)


def test_random_damage_gives_a_model_that_runs_or_an_input_error():
    rng, refused = random.Random(0), 0
    for _ in range(300):
        name = rng.choice([CONFIG, WEIGHTS])
        content = bytearray(FILES[name])
        content[rng.randrange(len(content))] = rng.choice(b'0129-.,"[]{}e \x00\x7c\xff')
        try:
            model = model_from_files(FILES | {name: bytes(content)})
        except InputError:
            refused += 1
        else:
            assert len(run(model, ["ab"])) == 1
    assert 100 < refused < 300
