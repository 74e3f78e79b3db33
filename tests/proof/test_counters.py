"""Heads that count are followed exactly to where they stick, and are told apart from heads that nearly do."""

import random
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from synth.base.errors import LimitError
from synth.base.limits import Limits
from synth.language.alphabet import Alphabet
from synth.model.arithmetic import FORMATS
from synth.model.form import Affine, Layer, Model
from synth.proof.extraction import extract
from synth.trials.verification import prove
from tests.proof.compiled import built, language
from tests.proof.mutation import weight_mutants
from tests.proof.oracle import Oracle

EIGHT_BITS = ("float8_e5m2", "float8_e4m3fn")


def one_head(dtype, attention, writes, cut):
    """Return a model that accepts if its head is above `cut`. `writes` is (score, value) at bos, a, b."""
    W_E = np.float32([[*writes[0], 0], [0, 0, 0], [*writes[1], 0], [*writes[2], 0]])
    key, value, out = np.eye(3, dtype=np.float32)
    zero = np.zeros((1, 1), np.float32)
    reads = (x[None, :, None] for x in (0 * key, key, value))
    layer = Layer(attention, *reads, zero + 1, zero, zero, out[None, None])
    return Model(dtype, attention, Alphabet.of("ab"), W_E, (layer,), Affine(out[:, None], np.float32([-cut])))


@pytest.mark.parametrize("attention", ["sharp", "soft"])
@pytest.mark.parametrize("dtype", EIGHT_BITS)
def test_every_kind_of_counter_agrees_with_the_oracle_up_to_its_ends(dtype, attention):
    u, silent = FORMATS[dtype].u, -128
    kinds = [
        ((0, 1), (0, 0), (silent, 1)),  # 1 / (1 + k)
        ((0, 0), (0, 1), (silent, 0)),  # k / (1 + k)
        ((0, 0.5), (-3, 1.25), (-3, -1.25)),  # up and down in float8_e4m3fn
        ((0, -1), (-2.5, 1.5), (-2.5, -1.5)),  # up and down in float8_e5m2
        ((0, 1), (0, 0), (0, 1)),  # no counter
    ]
    sizes = []
    for writes in kinds:
        for cut in (-1, 0, u, 1 - u):
            model = one_head(dtype, attention, writes, cut)
            dfa = extract(model)
            assert Oracle(model).first_error(dfa, "ab") is None, (writes, cut)
            sizes.append(dfa.states)
    assert max(sizes) >= 1 / u


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("a{4}", {}),
        ("a{4}", {"layer_norm": True}),
        ("(a(a(ab)*b)*b)*", {}),
        ("(b*a){3}[ab]*", {"attention": "soft"}),
    ],
    ids=str,
)
def test_mutants_of_counters_are_extracted_as_the_oracle_finds_them(pattern, options):
    model, seen = built(pattern, shallow=True, dtype="float8_e5m2", **options), Counter()
    for change, mutant in islice(weight_mutants(model, random.Random(0)), 25):
        try:
            dfa = extract(mutant, Limits(explored_states=1_000))
        except LimitError:
            continue
        assert Oracle(mutant).first_error(dfa, [x.example for x in model.alphabet.letters]) is None, change
        seen[dfa == language(pattern)] += 1
    assert seen[False] >= 4, seen


def test_counters_side_by_side_stop_at_their_last_thresholds():
    pattern = "".join(f"(?=(.*{letter}){{3}})" for letter in "abc") + "[abc]*"
    model = built(pattern, shallow=True, dtype="float16")
    assert len(model.layers) == 1
    assert extract(model, Limits(explored_states=300)) == language(pattern)


def test_a_running_sum_in_float32_is_proved_though_it_runs_on_in_the_sink():
    pattern = "(a" * 9 + "b)*" * 9
    model, dfa = built(pattern, shallow=True, dtype="float32"), language(pattern)
    assert prove(model, dfa).to_json() == {
        "status": "proved",
        "heads_fit_profile": True,
        "order_independent": True,
    }
