"""The simulation check: what its words cover, and that it catches wrong models."""

import random
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from synth.base.errors import CheckError, InputError
from synth.base.kinds import DTYPES
from synth.language import read_pattern
from synth.language.alphabet import FIRST_LETTER, Alphabet
from synth.language.dfa import Dfa
from synth.model.form import Affine, Layer, Model
from synth.runner.forward import Forward
from synth.runner.simulator import run
from synth.trials.pumping import add_long_words
from synth.trials.simulation import simulate
from synth.trials.words import Suffixes, Trial, add_short_words, add_transitions
from tests.languages import random_dfa
from tests.models import compiled, compiled_dfa, with_weight

KINDS = ("definite", "r_trivial", "locally_r_trivial", "star_free", "any")


def word_at(trial, position):
    return tuple(token - FIRST_LETTER for token in trial.forest.path(position)[1:])


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("pattern", ["[ab]*ab", "a*b*", "(ab)*", "(a(ab)*b)*"])
def test_compiled_models_pass_and_the_report_is_honest_about_saturation(pattern, dtype):
    dfa, model = compiled(pattern, dtype=dtype)
    report = simulate(model, dfa).to_json()
    assert report["mismatches"] == 0 and report["words"] > 1000 and report["longest"] > report["repeats"]
    assert report["saturated"] == (dtype != "float32" or model.profile == "sliding")
    assert report["saturated"] == (report["repeats"] >= report["repeats_to_saturate"])


@pytest.mark.parametrize(
    ("alphabet", "delta", "accepting"),
    [
        ("", [[]], [True]),
        ("", [[]], [False]),
        ("ab", [[0, 0]], [False]),
        ("ab", [[0, 0]], [True]),
        ("a", [[1], [1]], [True, False]),
        ("a", [[1], [2], [3], [3]], [False, False, True, False]),
    ],
)
def test_trivial_and_finite_languages_are_told_from_their_complements(alphabet, delta, accepting):
    dfa, model = compiled_dfa(Dfa(Alphabet.of(alphabet), delta, accepting), "soft")
    assert simulate(model, dfa).saturated
    with pytest.raises(CheckError, match="the word ε"):
        simulate(model, dfa.complement())


def test_the_check_is_deterministic():
    dfa, model = compiled("(a(ab)*b)*")
    assert simulate(model, dfa) == simulate(model, dfa)


def test_another_alphabet_is_refused():
    with pytest.raises(InputError, match="same letters"):
        simulate(compiled("(ab)*")[1], read_pattern("(ac)*").dfa)


@pytest.mark.parametrize("pattern", ["[ab]*ab", "(ab)*", "[abc]*ac*"])
def test_changing_a_weight_that_matters_fails_the_check(pattern):
    dfa, model = compiled(pattern)
    rng, symbols = random.Random(0), dfa.alphabet.spell(range(len(dfa.alphabet)))
    # The judge of what matters uses words of its own, most of them longer than the check's short ones.
    words = ["".join(rng.choices(symbols, k=n)) for n in range(40)] + ["ab" * n for n in range(20)]
    right = [dfa.accepts(word) for word in words]
    places = [(name, tuple(i)) for name, tensor in model.tensors().items() for i in np.argwhere(tensor)]
    mattered = 0
    for name, index in rng.sample(places, min(len(places), 40)):
        changed = with_weight(model, name, index, model.tensors()[name][index] * rng.choice([0, -1, 2]))
        if run(changed, words) != right:
            mattered += 1
            with pytest.raises(CheckError, match="the model"):
                simulate(changed, dfa)
    assert mattered >= 10


def averaging_model(dtype):
    """A sharp head that weighs all tokens alike and asks for the share of a's: deaf once d saturates."""
    zero, one = np.zeros((1, 2, 1), dtype=np.float32), np.float32([[[1], [0]]])
    none = np.zeros((1, 1), dtype=np.float32)
    layer = Layer("sharp", zero, zero, one, none, none, none, np.float32([[[0, 1]]]))
    W_E, unembed = np.float32([[0, 0], [0, 0], [1, 0], [0, 0]]), Affine(np.float32([[0], [1]]), none[0])
    return Model(dtype, "sharp", Alphabet.of("ab"), W_E, (layer,), unembed)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_a_model_that_fails_only_past_saturation_is_caught(dtype):
    dfa, model = read_pattern("[ab]*a[ab]*").dfa, averaging_model(dtype)
    deaf = 2**model.format.precision - 1
    assert run(model, ["b" * (deaf - 1) + "a", "b" * deaf + "a"]) == [True, False]
    with pytest.raises(CheckError, match=r"rejects the word b[⁰¹²³⁴⁵⁶⁷⁸⁹]+a \([\d,]+ letters\), which is in"):
        simulate(model, dfa)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
def test_long_words_take_a_counter_to_both_ends_and_back(dtype):
    dfa, model = compiled("[abc]*ac*", dtype=dtype)
    trial = Trial(dfa)
    add_long_words(trial, simulate(model, dfa).repeats)
    embedded, attended, *_ = Forward(model).stages(trial.forest, [])
    moved = attended.table[attended.ids] - embedded.table[embedded.ids]
    counter, parents = moved[:, np.abs(moved).sum(axis=0).argmax()].tolist(), trial.forest.parents().tolist()
    ends_touched = [()]
    for value, parent in zip(counter[1:], parents[1:], strict=True):
        before = ends_touched[parent]
        ends_touched.append((*before, value) if abs(value) == 1 and before[-1:] != (value,) else before)
    assert max(map(len, ends_touched)) >= 3


def test_a_wrong_transition_far_from_the_start_is_caught():
    dfa, model = compiled("(a" * 14 + "b)*" * 14)
    delta = dfa.delta.copy()
    deepest = dfa.walk([0] * 14)
    delta[deepest, 0] = deepest
    with pytest.raises(CheckError, match=r"a{15}b{14}"):
        simulate(model, Dfa(dfa.alphabet, delta, dfa.accepting))


def test_a_position_dependent_query_is_simulated_too():
    dfa, model = compiled("a*b*")
    first = replace(model.layers[0], W_Q=np.full_like(model.layers[0].W_Q, 2**-5))
    assert simulate(replace(model, layers=(first, *model.layers[1:])), dfa).saturated


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(4))
def test_the_words_cover_what_they_claim(kind, seed):
    dfa = random_dfa(random.Random(seed), kind)
    trial, letters = Trial(dfa), range(len(dfa.alphabet))
    length = add_short_words(trial, 50)
    ends, sources = add_transitions(trial, [0])
    Suffixes(dfa).add(trial, ends, sources, 10**6)
    words = [word_at(trial, position) for position in range(trial.forest.size)]
    assert [dfa.walk(word) for word in words] == trial.states.tolist()
    assert list(map(len, words)) == trial.forest.depths().tolist()
    assert set(product(letters, repeat=length)) <= set(words)
    assert {(dfa.walk(words[end][:-1]), words[end][-1]) for end in ends} == {
        *product(range(dfa.states), letters)
    }
    for end, source in zip(ends, sources, strict=True):
        word, target = words[end], trial.states[end]
        suffixes = [other[len(word) :] for other in words if other[: len(word)] == word]
        verdicts = ([dfa.accepting[dfa.walk(z, state)] for z in suffixes] for state in (source, target))
        assert (next(verdicts) != next(verdicts)) == (source != target)


@pytest.mark.parametrize("pattern", ["(a(a(ab)*b)*b)*", "a*b*c*d", "x{20}(abc)*y", "[0-9]+(\\.[0-9]+)?"])
def test_long_words_stay_alive(pattern):
    dfa = read_pattern(pattern).dfa
    trial = Trial(dfa)
    pumped = add_long_words(trial, 100)
    sink = next(state for state, row in enumerate(dfa.rows) if set(row) == {state})
    *live, dead = pumped.ends
    assert pumped.repeats == 100 and len(live) >= 3 and trial.states[dead] == sink
    assert all(trial.states[end] != sink and trial.forest.depths()[end] >= 100 for end in live)
