"""Changes aimed at each property that the short cut for flip-flops rests on."""

import random
from dataclasses import replace

import numpy as np
import pytest

from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.model.form import Affine, Norm
from synth.proof.extraction import extract
from synth.proof.liveness import live_coordinates
from synth.trials.verification import prove
from tests.models import with_weight
from tests.proof.compiled import language, model_of
from tests.proof.oracle import Oracle

PATTERN = "[abc]*ac*"  # one flip-flop: a sets, b clears, c holds
TOO_FEW_FOR_A_COUNTER = Limits(explored_states=300)


def with_layer(model, depth, **changes):
    layers = list(model.layers)
    layers[depth] = replace(layers[depth], **changes)
    return replace(model, layers=tuple(layers))


def with_trap(model, at):
    """Add units that spoil a register's value where the counter is exactly `at`."""
    first, second = model.layers
    counter, u = int(first.W_O[0, 0].argmax()), model.format.u
    maps = [Affine(W.copy(), b.copy()) for W, b in first.mlp]
    for j, (W, b) in enumerate(maps):
        rows, columns = 2 * (j > 0), 2 * (j < len(maps) - 1)
        maps[j] = Affine(np.pad(W, [(0, rows), (0, columns)]), np.pad(b, (0, columns)))
    maps[0].W[counter, -2:], maps[0].b[-2:] = (1 / u, -1 / u), (-at / u, at / u)
    maps[1].W[-2:, -1], maps[1].b[-1] = -1, 1  # 1 − |c − at| / u
    for W, _ in maps[2:-1]:
        W[-1, -1] = 1
    steering = np.flatnonzero(second.W_V[0, :, 0] * second.W_V[0, :, 1] < 0)[0]
    maps[-1].W[-1, steering] = 1
    return with_layer(model, 0, mlp=tuple(maps))


@pytest.mark.parametrize("at", [-0.5, 1 / 16, 15 / 16, 1])
def test_a_fault_at_one_value_of_the_counter_is_found(at):
    mutant, dfa = with_trap(model_of(PATTERN, dtype="float8_e4m3fn"), at), language(PATTERN)
    word = prove(mutant, dfa).word
    assert len(word) >= 16 * (1 + at)
    assert len(word) == Oracle(mutant).first_error(dfa, "abc")


def test_a_fault_that_takes_millions_of_letters_to_reach_is_not_proved():
    mutant = with_trap(model_of(PATTERN, dtype="float32"), -0.5)
    proof = prove(mutant, language(PATTERN), TOO_FEW_FOR_A_COUNTER)
    assert proof.status == "unknown"
    assert "no flip-flops" in proof.reason


def test_stray_wires_between_two_flip_flops_never_mislead():
    """Whatever language the short cut reads from a rewired model, the oracle must find the same."""
    rng, model = random.Random(0), model_of("[abc]*(ac*a|bc*b)", "soft", "float8_e5m2")
    live = live_coordinates(model)[2]
    model = replace(model, layers=model.layers[:2])
    assert model.layers[0].b_V.size == 2
    tensors = {name: x for name, x in model.tensors().items() if ".W" in name and name.startswith("blocks")}
    found = []
    for name in rng.choices(sorted(tensors), k=60):
        index = tuple(map(rng.randrange, tensors[name].shape))
        W_U = np.array([[rng.choice([-1, 0, 1, 2]) * used] for used in live], np.float32)
        mutant = replace(model, unembed=model.unembed._replace(W=W_U))
        mutant = with_weight(mutant, name, index, rng.choice([1, -1]))
        try:
            found.append(extract(mutant, Limits(explored_states=150)))
        except LimitError:
            continue
        assert Oracle(mutant).first_error(found[-1], "abc") is None, (name, index)
    assert len(set(found)) >= 3


def scaled(name, factor):
    def change(model):
        tensor = model.tensors()[name]
        index = np.unravel_index(np.abs(tensor).argmax(), tensor.shape)
        return with_weight(model, name, index, float(tensor[index]) * factor)

    return change


def register_reads_the_counter(model):
    counter = int(model.layers[0].W_O[0, 0].argmax())
    return with_weight(with_layer(model, 0, mlp=()), "blocks.1.attn.W_V", (0, counter, 0), 1)


def score_reads_every_slot(model):
    return with_layer(model, 1, W_Q=model.layers[1].W_Q + 1)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (scaled("blocks.0.attn.b_Q", 0.5), "a denominator does not stay at 1"),
        (scaled("blocks.1.attn.b_Q", 0.5), "a denominator does not stay at 1"),
        (scaled("blocks.0.attn.W_V", 2), "a counter does not start at −1 and move by u"),
        (lambda model: with_weight(model, "blocks.0.mlp.0.b", 0, np.inf), "a value is not finite"),
        (score_reads_every_slot, "the query or the key changes"),
        (register_reads_the_counter, "sees too much of a counter"),
    ],
)
def test_the_reason_names_the_property_that_failed(change, reason):
    with pytest.raises(LimitError, match=reason):
        extract(change(model_of(PATTERN)), TOO_FEW_FOR_A_COUNTER)


def with_norm(model, gain=1.0, bias=0.0):
    w, b = model.layers[0].ln1
    return with_layer(model, 0, ln1=Norm(model.format.fl(w * gain).astype(np.float32), b + np.float32(bias)))


def with_small_anchors(model):
    W_E = np.where(np.abs(model.W_E) > 1, 2 * np.sign(model.W_E), model.W_E)
    norm = Norm(np.ones(model.d_model, np.float32), np.zeros(model.d_model, np.float32))
    return replace(model, W_E=W_E, layers=tuple(replace(x, ln1=norm, ln2=norm) for x in model.layers))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda model: with_norm(model, gain=1 + 2.0**-7), "need not be the identity"),
        (lambda model: with_norm(model, bias=2.0**-20), "need not be the identity"),
        (with_small_anchors, "need not be the identity"),
        (scaled("blocks.0.attn.W_O", 2), "mean under LayerNorm"),
        (lambda model: with_weight(model, "blocks.1.attn.W_O", (0, 0, -1), 1), "anchor of LayerNorm moves"),
        (lambda model: with_layer(model, 1, W_O=2 * model.layers[1].W_O), "not from −1 to 1"),
    ],
)
def test_layer_norm_is_the_identity_only_by_its_bounds(change, reason):
    with pytest.raises(LimitError, match=reason):
        extract(change(model_of(PATTERN, layer_norm=True)), TOO_FEW_FOR_A_COUNTER)


def test_flip_flops_that_are_not_recognised_are_explored_as_they_are():
    mutant = register_reads_the_counter(model_of(PATTERN, dtype="float8_e5m2"))
    dfa = extract(mutant)
    assert dfa != language(PATTERN)
    assert Oracle(mutant).first_error(dfa, "abc") is None
