"""Cascades whose inputs mix tokens and phases in any way, against the weights that they are lowered to."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from synth.base.kinds import DTYPES, Predict, Prime, Profile
from synth.cascade.form import Cascade, Component, Counter, Gate, Input, Level, Threshold
from synth.language.alphabet import Alphabet
from synth.language.transducer import Output
from synth.lowering.phases import separated
from synth.lowering.weights import lower, parameters
from synth.runner.simulator import Simulator

ALPHABET, TOKENS = Alphabet.of("abc"), 5
FIRST_LEVELS = [
    (None, "sliding"),
    (None, "soft"),
    ("U1", "sliding"),
    ("U1", "soft"),
    ("U2", "sharp"),
    ("U2", "soft"),
    ("U3", "soft"),
    ("tally", "sharp"),
    ("tally", "soft"),
    ("sum", "soft"),
]


def random_pairs(rng, period):
    """Return tagged tokens other than bos: a rectangle, or a set with no structure."""
    tokens, phases = ([x for x in axis if rng.random() < 0.6] for axis in (range(1, TOKENS), range(period)))
    everything = list(product(range(1, TOKENS), range(period)))
    pairs = product(tokens, phases) if rng.random() < 0.6 else rng.sample(everything, len(everything) // 2)
    return frozenset(token + phase * TOKENS for token, phase in pairs)


def random_cascade(rng, kind, at_eos):
    period = rng.randint(2, 4)
    x, y = random_pairs(rng, period), random_pairs(rng, period)
    z = random_pairs(rng, period) | set(rng.sample([0], rng.randint(0, 1)))
    inputs = tuple(Input(key, key, pairs) for key, pairs in {"x": x, "y": y - x, "w": x | y, "z": z}.items())
    gates = (Gate("out", "out", ((("bit", True), ("z", True)), (("bit", False), ("z", False)))),)
    if kind in ("tally", "sum"):
        counter = Counter("k", "k", (("x", 1),), 0, 2)
        counter = counter if kind == "tally" else Counter("k", "k", (("x", 1), ("y", -1)), -7, 7)
        levels = (Level(Prime.U2, (), gates, (counter,), (Threshold("bit", "bit", "k", 2),)),)
    elif kind:
        levels = (Level(Prime(kind), (Component("bit", "bit", "x", "w" if kind == "U3" else None),), gates),)
    else:
        levels = ()
    cascade = Cascade(ALPHABET, inputs, levels, "out" if levels else "z", "by hand", period=period)
    output = Output(Predict.LABELS, ("first", "second"))
    return (
        cascade if at_eos else replace(cascade, verdict=None, output=output, columns=(cascade.verdict, "y"))
    )


def outputs_of(cascade, word):
    values = list(cascade.trace(ALPHABET.encode(word)))
    named = list(zip(cascade.output.names, cascade.outputs, strict=True))
    read = values[-1:] if cascade.output.at_eos else values[:-1]
    return [[name for name, wire in named if value[wire]] for value in read]


@pytest.mark.parametrize(("kind", "profile"), FIRST_LEVELS)
@pytest.mark.parametrize("at_eos", [True, False])
def test_the_weights_give_the_cascade_s_outputs(kind, profile, at_eos):
    rng, profile = random.Random(f"{kind} {profile}"), Profile(profile)
    for trial in range(6):
        cascade, dtype = random_cascade(rng, kind, at_eos), DTYPES[trial % 5]
        plain = separated(cascade, profile)
        model, _ = lower(plain, profile, dtype, layer_norm=trial % 3 == 0)
        assert (model.period, len(model.layers)) == (cascade.period, plain.layers(profile))
        assert model.layer_norm or parameters(plain, profile, dtype) == model.parameters
        made = [wire.tokens for wire in plain.inputs if wire not in cascade.inputs]
        assert len(set(made) - {wire.tokens for wire in plain.inputs if wire in cascade.inputs}) == len(made)
        if kind in ("U1", "U2") or (kind is None and at_eos):
            assert len(plain.levels) == len(cascade.levels)
        words = ["".join(rng.choices("abc", k=rng.randint(0, 7))) for _ in range(15)]
        for word, answer in zip(words, Simulator(model).answers(words, outputs=True), strict=True):
            expected = outputs_of(cascade, word)
            assert answer.outputs[-len(expected) :] == expected == outputs_of(plain, word), (trial, word)


def test_a_latch_on_a_rectangle_holds_under_ordinary_softmax():
    only_a_at_odd_positions = Input("x", "x", frozenset({2 + TOKENS}))
    level = Level(Prime.U2, (Component("bit", "bit", "x"),))
    cascade = Cascade(ALPHABET, (only_a_at_odd_positions,), (level,), "bit", "by hand", period=2)
    model, _ = lower(cascade, Profile.SOFT, "float32")
    (layer,) = model.layers
    for word in ("", "b", "ba", "bbb", "a", "bba"):
        tokens = [0, *(2 + letter for letter in ALPHABET.encode(word))]
        x = model.embeddings[np.arange(len(tokens)) % 2, tokens]
        scores, values = (x @ layer.W_K[0] + layer.b_K[0])[:, 0], (x @ layer.W_V[0] + layer.b_V[0])[:, 0]
        weights = np.exp(scores - scores.max())
        assert weights @ values / weights.sum() == ("a" in word[::2])
