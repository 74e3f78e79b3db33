import math
import random
from itertools import pairwise

import numpy as np
import pytest

import synth
from synth import Cascade, InputError, LimitError, Limits
from synth.base.kinds import DTYPES, PROFILE_CLASS, Profile
from synth.cascade.form import Component, Gate, Input, Level
from synth.language.alphabet import Alphabet
from synth.lowering.gadgets import absorbed_step
from synth.lowering.layer_norm import with_layer_norm
from synth.lowering.weights import lower
from synth.model import reference
from synth.model.arithmetic import FORMATS
from synth.runner import simulator
from tests.languages import dyck, random_dfa

HEADS = {"sliding": ["sliding"], "sharp": ["sharp"], "sliding+sharp": ["sliding", "sharp"], "soft": ["soft"]}


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("profile", PROFILE_CLASS)
def test_dfa_cascade_and_both_simulators_agree(profile, dtype, layer_norm):
    rng = random.Random(f"{profile} {dtype} {layer_norm}")
    for _ in range(3):
        dfa = random_dfa(rng, PROFILE_CLASS[profile])
        compiled = synth.compile(dfa, attention=profile, dtype=dtype, layer_norm=layer_norm, reuse=False)
        assert compiled.report["proof"]["status"] == "proved"
        kinds = [HEADS[profile].index(layer.attention) for layer in compiled.model.layers]
        assert kinds == sorted(kinds)
        for length in (0, 1, 3, 7):
            word = dfa.alphabet.spell(rng.choices(range(len(dfa.alphabet)), k=length))
            verdicts = (
                compiled.cascade.accepts(word),
                compiled.accepts(word),
                reference.accepts(compiled.model, word),
            )
            assert verdicts == (dfa.accepts(word),) * 3


@pytest.mark.parametrize("profile", PROFILE_CLASS)
def test_slots_hold_the_wires_that_they_name_and_all_else_is_zero(profile):
    rng = random.Random(profile)
    for _ in range(8):
        dfa = random_dfa(rng, PROFILE_CLASS[profile])
        compiled = synth.compile(dfa, attention=profile, reuse=False)
        letters = rng.choices(range(len(dfa.alphabet)), k=12)
        stream = simulator.trace(compiled.model, dfa.alphabet.spell(letters))
        wires = list(compiled.cascade.trace(letters))
        named = np.zeros(stream.shape, dtype=bool)
        for slot in compiled.slots:
            assert slot.name and not named[slot.first : slot.last + 1, :, slot.index].any()
            named[slot.first : slot.last + 1, :, slot.index] = True
            if slot.wire:
                assert (
                    stream[slot.first : slot.last + 1, :, slot.index] == [at[slot.wire] for at in wires]
                ).all()
        assert not stream[~named].any()


@pytest.mark.parametrize("dtype", DTYPES)
def test_layer_norm_changes_no_activation(dtype):
    plain = synth.compile(dyck(2), dtype=dtype, reuse=False).model
    normed, word = with_layer_norm(plain, (), Limits())[0], "aabbab" * 20
    assert (simulator.trace(normed, word)[..., : plain.d_model] == simulator.trace(plain, word)).all()


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_flip_flop_steps_by_u_with_a_weight_that_is_absorbed(dtype):
    number_format = FORMATS[dtype]
    score, value = absorbed_step(number_format)
    weight = number_format.fl(math.exp(score))
    assert number_format.fl([score, value]).tolist() == [score, value]
    assert number_format.fl([1 + weight, weight * value]).tolist() == [1, 2.0**-number_format.precision]


@pytest.mark.parametrize("dtype", ["float8_e4m3fn", "float8_e5m2"])
@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize("size", [9, 19, 500])
def test_a_term_wider_than_an_8_bit_type_can_count(dtype, wanted, size):
    # Bit i says that the last letter is not letter i; or, to make every literal negative, that it is.
    letters = range(2, size + 3)
    inputs = [
        Input(f"x{i}", "", frozenset(set(letters) - {i} if wanted else {i, letters[0]})) for i in letters[1:]
    ]
    parts = tuple(Component(f"c{wire.id}", "", wire.id) for wire in inputs)
    level = Level("U1", parts, (Gate("all", "", (tuple((part.id, wanted) for part in parts),)),))
    cascade = Cascade(Alphabet.of(chr(0x100 + i) for i in letters), tuple(inputs), (level,), "all", "")
    words = ["", *(chr(0x100 + i) for i in letters[:3])]
    model, _ = lower(cascade, Profile.SLIDING, dtype)
    assert all((FORMATS[dtype].fl(tensor) == tensor).all() for tensor in model.tensors().values())
    assert simulator.run(model, words) == [not wanted, wanted, False, False]


@pytest.mark.parametrize("pattern", ["[ab]*a[ab]*b[ab]*", "[ab]*ab", "(ab)*"])
def test_small_languages_take_at_most_500_parameters(pattern):
    assert synth.compile(pattern, reuse=False).model.parameters <= 500


def test_parameters_grow_linearly_with_the_depth_of_dyck():
    sizes = [synth.compile(dyck(depth), reuse=False).model.parameters for depth in (4, 8, 12)]
    first, second = (larger - smaller for smaller, larger in pairwise(sizes))
    assert second <= 1.05 * first


@pytest.mark.parametrize("layer_norm", [False, True])
def test_the_limit_on_parameters_is_exact(layer_norm):
    size = synth.compile(dyck(2), layer_norm=layer_norm, reuse=False).model.parameters
    assert (
        synth.compile(dyck(2), layer_norm=layer_norm, limits=Limits(parameters=size)).model.parameters == size
    )
    with pytest.raises(LimitError, match="--max-parameters"):
        synth.compile(dyck(2), layer_norm=layer_norm, limits=Limits(parameters=size - 1))


def test_a_profile_is_never_given_heads_of_another_kind():
    with pytest.raises(InputError, match="sharp attention cannot act as levels of U1, U2"):
        lower(synth.compile("(ab)*", reuse=False).cascade, Profile.SHARP, "bfloat16")
