"""Models with a repeating position embedding take the same path, from the clock instead of one state."""

from dataclasses import replace

import numpy as np
import pytest

from synth.base.errors import CheckError, LimitError
from synth.base.limits import Limits
from synth.cascade.certificate import by_windows
from synth.language.alphabet import Alphabet
from synth.language.prediction import machine_for
from synth.model.form import Affine, Model
from synth.proof.extraction import behaviour_of, extract
from synth.trials.simulation import simulate
from synth.trials.verification import prove
from tests.models import random_model
from tests.proof.compiled import built, language
from tests.proof.oracle import Oracle
from tests.proof.test_extraction import balanced


def clock(period, accepting):
    """Return a model with no layers that accepts the words whose length modulo the period is `accepting`."""
    W_pos = np.zeros((period, 1))
    W_pos[(accepting + 1) % period] = 1
    unembed = Affine(np.ones((1, 1)), np.zeros(1))
    return Model("bfloat16", "sliding", Alphabet.of("a"), np.zeros((3, 1)), (), unembed, W_pos=W_pos)


@pytest.mark.parametrize(("period", "accepting"), [(2, 0), (3, 2), (40, 31)])
def test_a_language_of_lengths_needs_no_layer(period, accepting):
    model, dfa = clock(period, accepting), language(f"a{{{accepting}}}(a{{{period}}})*")
    assert extract(model) == dfa and prove(model, dfa).status == "proved"
    assert simulate(model, dfa).words > period


def test_a_fault_at_one_phase_is_found_by_the_proof_the_simulation_and_the_hunt():
    model, dfa = clock(40, 31), language("a*")
    model = replace(model, W_pos=1 - model.W_pos)
    assert prove(model, dfa).word == ("a",) * 31
    assert prove(model, dfa, Limits(explored_states=5)).word == ("a",) * 31
    with pytest.raises(CheckError, match=r"rejects the word a{31},"):
        simulate(model, dfa)


@pytest.mark.parametrize("attention", [("sliding",), ("sharp",), ("sliding", "soft")], ids=str)
def test_what_is_extracted_from_random_weights_is_what_the_oracle_finds(attention):
    sizes, shape = [], {"heads": 1, "d_model": 3, "d_key": 1, "d_value": 1}
    for seed in range(8):
        weights = random_model(
            seed, "float8_e5m2", attention, constant_query=True, period=2 + seed % 2, **shape
        )
        try:
            dfa = extract(model := balanced(weights), Limits(explored_states=3_000))
        except LimitError:
            continue
        assert Oracle(model).first_error(dfa, "ab") is None
        sizes.append(dfa.states)
    assert sum(size > 2 for size in sizes) >= 3, sizes


def test_a_right_model_with_no_layers_is_unknown_past_the_limit():
    proof = prove(clock(40, 0), language("(a{40})*"), Limits(explored_states=5))
    assert proof.status == "unknown" and "--max-explored-states" in proof.reason


@pytest.mark.parametrize(
    "options", [{}, {"attention": "soft"}, {"layer_norm": True, "predict": "next"}], ids=str
)
def test_a_compiled_model_with_a_period_is_proved_by_a_certificate_too(options):
    model = built("(abab)*c?", period=4, **options)
    machine = machine_for(language("(abab)*c?"), model.output.kind)
    assert extract(model) == machine
    assert behaviour_of(model, certificate=by_windows(machine, len(model.layers))).machine == machine
