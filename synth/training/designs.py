"""The size and kind of the model to train, and its random first weights."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.graphs import longest_paths
from synth.base.kinds import Head, Profile
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cascade.bounds import least_layers
from synth.language.alphabet import FIRST_LETTER
from synth.language.transducer import Transducer
from synth.model.arithmetic import FORMATS
from synth.model.form import Affine, Layer, Model, Tensor
from synth.training.recipe import Recipe

_USUAL_DEPTH = 4  # without --layers, the first attempt caps its estimate of the depth at this


@dataclass(frozen=True)
class Design:
    """The architecture of the model that one attempt trains. `kinds` has each layer's kind of head.

    The heads of the top `latches` layers are latches: an L1 penalty pulls their values to the constant 1.
    Such a head gives 1 once some earlier token's weight has not underflowed, and 0 before, so it holds one
    bit. Any other sharp or soft head is free: its values are learnt, and it holds a numerator and a
    denominator that the checker must explore.
    """

    profile: Profile
    dtype: str
    kinds: tuple[Head, ...]
    latches: int
    width: int
    latch_heads: int
    free_heads: int
    d_value: int  # of a free head

    @property
    def scores(self) -> tuple[float, float]:
        """The score below which a weight underflows, and that up to which no sum of weights overflows."""
        number = FORMATS[self.dtype]
        return math.log(2.0**number.min_exponent * number.u), math.log(number.largest * number.u / 2)

    @property
    def temperature(self) -> float:
        """The softmax temperature with which a latch's gradient is taken.

        It is a fraction of the range of usable scores, and a larger fraction in a type with few bits.
        """
        lowest, highest = self.scores
        return (highest - lowest) / min(20, 2 ** FORMATS[self.dtype].precision)

    def is_latch(self, layer: int) -> bool:
        """Return whether this layer's heads are latches."""
        return layer >= len(self.kinds) - self.latches


def design_for(recipe: Recipe, profile: Profile, loops: Loops, attempt: int) -> Design:
    """Return the design of an attempt, counted from 0. Later ones are larger, as far as the recipe allows."""
    sliding, summing = _depths(recipe, profile, loops, attempt)
    latches, dtype = summing if recipe.until_proved else 0, Options.dtype
    latches_suffice = profile is not Profile.SOFT or loops.revisited_state is None
    # A free head can do more in one layer, so it also gets a turn where the depth may not grow.
    if latches and (not latches_suffice or (recipe.layers is not None and attempt % 3 == 2)):
        latches, dtype = summing - 1, "float8_e5m2"  # in which a sum has the fewest values
    dtype = recipe.dtype or dtype
    # The checker can explore free heads only if they are few and narrow, and then only in 8 bits.
    heads, d_value = (1, 1) if recipe.until_proved or dtype.startswith("float8") else (4, 2)
    return Design(
        profile,
        dtype,
        kinds=(Head.SLIDING,) * sliding + (profile.heads[-1],) * summing,
        latches=latches,
        width=recipe.width or min(24 + 4 * attempt + 4 * (loops.machine.states // 8), 64),
        latch_heads=recipe.heads or 20,  # of so many, some are nearly right from the start
        free_heads=recipe.heads or heads,
        d_value=d_value,
    )


def _depths(recipe: Recipe, profile: Profile, loops: Loops, attempt: int) -> tuple[int, int]:
    """Return the number of sliding layers, and the number of sharp or soft layers above them."""
    if profile is Profile.SLIDING:
        window = loops.definiteness_degree
        unasked = _USUAL_DEPTH if window is None else window + attempt % 2
        return unasked if recipe.layers is None else recipe.layers, 0
    # A layer of latches can note one more step from a strong component to the next. With no sliding layer
    # below them, it may take one more to tell the first letter from the rest.
    fewest = 1 if profile is Profile.SLIDING_SHARP or loops.dfa.states <= 2 else 2
    if profile is Profile.SHARP and loops.revisited_state is None:
        fewest = max(fewest, least_layers(loops, profile))
    chain = max(longest_paths(loops.dfa.rows, loops.strong_component))
    summing = max(fewest, min(chain, _USUAL_DEPTH + attempt // 2)) + attempt % 2
    if profile is Profile.SOFT and loops.revisited_state is not None:
        summing += 1
    if profile is not Profile.SLIDING_SHARP:
        return 0, summing if recipe.layers is None else recipe.layers
    window = 1 if loops.connected_twins else max(loops.windows)
    if recipe.layers is None:
        return max(window, 1) + (attempt % 4 > 1), summing
    spare = max(0, recipe.layers - window - 1)
    sliding = min(window, recipe.layers) + (attempt + (window == 0)) % (spare + 1)
    return sliding, recipe.layers - sliding


def random_model(
    design: Design, machine: Transducer, period: int, limits: Limits, rng: np.random.Generator
) -> Model:
    """Return a model whose weights are all drawn at random, except that no query reads the stream."""
    number_format, width, drawn = FORMATS[design.dtype], design.width, 0
    calm = (1 + len(design.kinds)) ** -0.5  # so that the stream does not grow with the depth

    def normal(*shape: int, deviation: float, mean: float = 0.0) -> Tensor:
        nonlocal drawn
        limits.require("parameters", drawn := drawn + math.prod(shape), "the model to train")
        return number_format.fl(rng.normal(mean, deviation, shape)).astype(np.float32)

    def affine(inputs: int, outputs: int, gain: float = 1.0) -> Affine:
        return Affine(normal(inputs, outputs, deviation=gain * inputs**-0.5), normal(outputs, deviation=0.1))

    def layer(index: int, kind: Head) -> Layer:
        heads, d_value, query, key = design.free_heads, design.d_value, 1.0, 0.0
        if kind is Head.SLIDING:
            heads, d_value = 1, width // 2 or 1
        elif design.is_latch(index):  # most keys start a little below the threshold
            heads, query, key = (
                design.latch_heads,
                design.temperature,
                design.scores[0] / design.temperature - 1,
            )
        return Layer(
            kind,
            W_Q=normal(heads, width, 1, deviation=0),
            W_K=normal(heads, width, 1, deviation=width**-0.5),
            W_V=normal(heads, width, d_value, deviation=width**-0.5),
            b_Q=normal(heads, 1, mean=query, deviation=query / 50),
            b_K=normal(heads, 1, mean=key, deviation=0.1),
            b_V=normal(heads, d_value, deviation=0.1),
            W_O=normal(heads, d_value, width, deviation=(heads * d_value) ** -0.5),
            mlp=(affine(width, 2 * width), affine(2 * width, width, calm)),
        )

    W_E = normal(FIRST_LETTER + len(machine.alphabet), width, deviation=0.7)
    W_pos = normal(period, width, deviation=0.7) if period > 1 else None
    layers = tuple(layer(index, kind) for index, kind in enumerate(design.kinds))
    unembed = affine(width, len(machine.output.names), 0.5)
    return Model(
        design.dtype, design.profile, machine.alphabet, W_E, layers, unembed, False, machine.output, W_pos
    )
