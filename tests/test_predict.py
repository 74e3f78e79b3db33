"""Outputs at every position, from the pattern to the weights, against the definitions."""

import random
import re
from itertools import product

import pytest

import synth
from synth.algebra.decisions import Loops
from synth.base.kinds import DTYPES, PROFILE_CLASS, Predict
from synth.cascade.towers.encode import encode
from synth.cascade.towers.minimise import minimise
from synth.cascade.towers.windows import windows_tower
from synth.driver.pipeline import compile_task
from synth.driver.task import Task
from synth.language.alphabet import Alphabet
from synth.language.prediction import machine_for
from synth.model import reference

PATTERNS = [
    "",
    "[ab]*",
    "[ab]*ab",
    "a*b*",
    "(ab)*",
    "(a(ab)*b)*",
    "[abc]*ac*",
    "a{3,9}b",
    "c*(ac*bc*)*",
    "ab|ba",
]


def words(symbols, longest):
    return ["".join(word) for length in range(longest + 1) for word in product(symbols, repeat=length)]


def names_on(model, word):
    on = reference.columns_on(model, model.alphabet.encode(word))
    return [[name for name, lit in zip(model.output.names, row, strict=True) if lit] for row in on]


def profiles_for(language):
    classes = synth.classify(language).classes
    return [profile for profile, name in PROFILE_CLASS.items() if classes[name]]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_next_gives_the_symbols_that_some_word_goes_on_with(pattern):
    symbols = sorted(set(pattern) & set("abc"))
    members = {word for word in words(symbols, 8) if re.fullmatch(pattern, word)}
    prefixes = {word[:end] for word in members for end in range(len(word) + 1)}
    for profile in profiles_for(pattern):
        compiled = synth.compile(pattern, predict="next", attention=profile, reuse=False)
        assert compiled.report["proof"]["status"] == "proved"
        model = compiled.model
        for word in words(symbols, 3):
            due = {model.output.names[2 + model.alphabet.index(x)] for x in symbols if word + x in prefixes}
            assert set(names_on(model, word)[-1]) == due | ({"eos"} if word in members else set())


@pytest.mark.parametrize("pattern", PATTERNS)
def test_state_gives_the_state_of_the_minimal_dfa(pattern):
    for profile in profiles_for(pattern):
        compiled = synth.compile(pattern, predict="state", attention=profile, reuse=False)
        assert compiled.report["proof"]["status"] == "proved"
        dfa = compiled.dfa
        for word in words(sorted(set(pattern) & set("abc")), 3):
            assert names_on(compiled.model, word)[-1] == [f"q{dfa.walk(dfa.alphabet.encode(word))}"]


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype != "float32"])
@pytest.mark.parametrize(("pattern", "predict"), [("(a(ab)*b)*", "next"), ("a{20}b", "state")])
def test_outputs_are_proved_in_each_dtype(pattern, predict, dtype, layer_norm):
    compiled = synth.compile(pattern, predict=predict, dtype=dtype, layer_norm=layer_norm, reuse=False)
    assert compiled.report["proof"]["status"] == "proved"


@pytest.mark.parametrize("seed", range(60))
def test_a_random_mealy_machine_compiles_or_has_a_witness(seed):
    rng = random.Random(seed)
    states = rng.randint(1, 5)
    delta = [[rng.choice([state, rng.randrange(states)]) for _ in "abc"] for state in range(states)]
    labels = [[rng.choice("xyz") for _ in "abc"] for _ in range(states)]

    def run(word):
        state, given = 0, [[]]
        for letter in map("abc".index, word):
            given.append([labels[state][letter]])
            state = delta[state][letter]
        return given

    machine = synth.Transducer.mealy(Alphabet.of("abc"), delta, labels)
    try:
        compiled = synth.compile(machine, predict="labels", reuse=False)
    except synth.InexpressibleError as error:
        u, x, z = (error.report["witnesses"]["star_free"][key] for key in "uxz")
        assert len({run(u + x * n + z)[-1][0] for n in range(10, 20)}) > 1
    else:
        assert compiled.report["proof"]["status"] == "proved"
        word = rng.choices("abc", k=30)
        assert names_on(compiled.model, word) == run(word)


def test_labels_need_a_machine_that_has_them():
    with pytest.raises(synth.InputError, match="Moore or Mealy"):
        synth.compile("a*", predict="labels")


@pytest.mark.parametrize("pattern", ["c(a{1,5}b)*c[ab]{3}", "(a{1,4}b)*c([ab]*a[ab]{3})", "(a{1,9}b)*"])
def test_a_window_tower_leaves_the_states_of_a_long_cycle_to_a_deputy(pattern):
    dfa = synth.to_dfa(pattern)
    tower = windows_tower(Loops(machine_for(dfa, Predict.STATE)), synth.Limits())
    assert tower.deputies
    compiled = compile_task(
        Task(dfa, synth.Options(predict="state"), candidates=(encode(minimise(tower)),), search=False)
    )
    assert (compiled.model.profile, compiled.report["proof"]["status"]) == ("sliding+sharp", "proved")
