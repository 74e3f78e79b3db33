"""Seeded random models, which no compiler would emit, in any dtype and with any attention."""

from functools import cache
from itertools import pairwise

import numpy as np

from synth.base.options import Options
from synth.driver import pipeline
from synth.driver.task import Task
from synth.language import read_pattern
from synth.language.alphabet import FIRST_LETTER, Alphabet
from synth.model.arithmetic import FORMATS
from synth.model.folder import model_config, model_from_tensors
from synth.model.form import Affine, Layer, Model, Norm

# normal: dense and of moderate size. sparse: small integers, mostly 0, so that rows repeat.
# wild: spread over the dtype's whole range, so that sums cancel, underflow and overflow.
WEIGHTS = ("normal", "sparse", "wild")


def random_model(
    seed,
    dtype="bfloat16",
    attention=("sliding", "sharp", "soft"),
    *,
    alphabet="ab",
    weights="normal",
    constant_query=False,
    layer_norm=False,
    d_model=4,
    heads=2,
    d_key=2,
    d_value=2,
    hidden=(5,),
    period=1,
):
    """Return a model with a layer for each entry of `attention`. `hidden=None` leaves out the MLPs."""
    rng, number_format = np.random.default_rng(seed), FORMATS[dtype]

    def tensor(*shape):
        values = rng.normal(size=shape) * 0.6
        if weights == "sparse":
            values = np.rint(values * 1.2)
        elif weights == "wild":
            reach = np.log2(number_format.largest) - 2
            values *= 2.0 ** np.rint(rng.uniform(-reach, reach, shape) * rng.random(shape) ** 6)
        return number_format.fl(values).astype(np.float32)

    def layer(kind):
        widths = () if hidden is None else (d_model, *hidden, d_model)
        W_Q = tensor(heads, d_model, d_key)
        return Layer(
            kind,
            np.zeros_like(W_Q) if constant_query else W_Q,
            *(tensor(heads, d_model, width) for width in (d_key, d_value)),
            *(tensor(heads, width) for width in (d_key, d_key, d_value)),
            tensor(heads, d_value, d_model),
            tuple(Affine(tensor(a, b), tensor(b)) for a, b in pairwise(widths)),
            *(Norm(tensor(d_model), tensor(d_model)) if layer_norm else None for _ in range(2)),
        )

    kinds = (attention,) if isinstance(attention, str) else tuple(attention)
    profile = "soft" if "soft" in kinds else "+".join(sorted(set(kinds), reverse=True)) or "sliding"
    letters = Alphabet.of(alphabet)
    W_E = tensor(FIRST_LETTER + len(letters), d_model)
    unembed = Affine(tensor(d_model, 1), tensor(1))
    layers, W_pos = tuple(map(layer, kinds)), tensor(period, d_model) if period > 1 else None
    return Model(dtype, profile, letters, W_E, layers, unembed, layer_norm, W_pos=W_pos)


def with_weight(model, name, index, value):
    """Return a copy of the model with one entry of the tensor `name` set to `value`, rounded."""
    tensors = {key: tensor.copy() for key, tensor in model.tensors().items()}
    tensors[name][index] = model.format.fl(value)
    return model_from_tensors(model_config(model), tensors)


@cache
def compiled(pattern, attention=None, dtype="bfloat16", layer_norm=False):
    """Return the DFA of a pattern and the compiler's model for it, not yet checked."""
    return compiled_dfa(read_pattern(pattern).dfa, attention, dtype, layer_norm)


def compiled_dfa(dfa, attention=None, dtype="bfloat16", layer_norm=False):
    """Return the DFA and the compiler's model for it, not yet checked."""
    options = Options(attention=attention, dtype=dtype, layer_norm=layer_norm)
    work = pipeline.decompose(pipeline.analyse(pipeline.Work(Task(dfa, options))))
    return dfa, pipeline.synthesise(work).model
