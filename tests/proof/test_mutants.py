"""No changed model that accepts another language is proved. The judge is the exhaustive oracle."""

import json
import random
from collections import Counter
from itertools import product

import pytest

from synth.base.errors import InputError
from synth.base.kinds import DTYPES, PROFILES
from synth.base.limits import Limits
from synth.model import reference
from synth.model.folder import CONFIG, model_files, model_from_files
from synth.runner.simulator import run
from synth.trials.verification import prove
from tests.models import with_weight
from tests.proof.compiled import language, model_of
from tests.proof.mutation import weight_mutants
from tests.proof.oracle import Oracle

LIMITS = Limits(explored_states=20_000)
# pattern, profile, dtype, LayerNorm, mutants
SUBJECTS = [
    ("[ab]*ab", "sliding", "float8_e5m2", False, 100),
    ("[ab]*a[ab]a|b", "sliding", "float8_e4m3fn", True, 100),
    ("a*b*", "sharp", "float8_e4m3fn", False, 100),
    ("b*a[ab]*", "sharp", "float8_e5m2", True, 100),
    ("(ab)*", "sliding+sharp", "float8_e5m2", False, 120),
    ("[ab]*aa[ab]*", "sliding+sharp", "float8_e4m3fn", False, 100),
    ("a*b*", "soft", "float8_e5m2", False, 60),
    ("[abc]*ac*", "soft", "float8_e5m2", False, 200),
    ("[abc]*ac*", "soft", "float8_e4m3fn", False, 40),
    ("[abc]*ac*", "soft", "float8_e5m2", True, 60),
    ("(a(ab)*b)*", "soft", "float8_e5m2", False, 40),
]


def judged(mutant, dfa):
    """Prove a mutant, hold the answer against the oracle's, and return the status."""
    proof, oracle = prove(mutant, dfa, LIMITS), Oracle(mutant)
    if proof.status == "refuted":
        assert oracle.accepts(proof.word) != dfa.accepts(proof.word)
    if proof.status == "proved" or (proof.word and len(proof.word) < 6 and mutant.alphabet == dfa.alphabet):
        symbols = [symbol for letter in dfa.alphabet.letters for symbol in letter]
        assert oracle.first_error(dfa, symbols) == (None if proof.word is None else len(proof.word))
    return proof.status


@pytest.mark.parametrize(("pattern", "profile", "dtype", "layer_norm", "wanted"), SUBJECTS)
def test_single_weights(pattern, profile, dtype, layer_norm, wanted):
    dfa, statuses = language(pattern), Counter()
    mutants = weight_mutants(model_of(dfa, profile, dtype, layer_norm), random.Random(pattern + dtype))
    for _ in range(wanted):
        change, mutant = next(mutants)
        print(change)  # shown if the test fails
        statuses[judged(mutant, dfa)] += 1
    print(statuses)
    # A checker that never answers would be sound too.
    assert min(statuses["proved"], statuses["refuted"]) >= wanted // 10
    assert statuses["unknown"] <= wanted // 10


def config_mutants(config):
    """Yield copies of a config with one change each."""
    layers, vocabulary = config["layers"], config["vocabulary"]
    for i, kind in product(range(len(layers)), ("sliding", "sharp", "soft")):
        changed = [*layers[:i], {"attention": kind}, *layers[i + 1 :]]
        yield from (config | {"layers": changed, "profile": profile} for profile in PROFILES)
    yield from (config | {"layers": changed} for changed in (layers[:-1], layers[::-1], layers + layers[-1:]))
    yield from (config | {"dtype": dtype} for dtype in DTYPES)
    yield config | {"layer_norm": not config["layer_norm"]}
    yield config | {"d_model": config["d_model"] + 1}
    yield config | {"vocabulary": vocabulary[1::-1] + vocabulary[2:]}
    yield config | {"vocabulary": vocabulary[:2] + vocabulary[:1:-1]}
    yield config | {"vocabulary": [*vocabulary[:-1], {"symbols": ["z"]}]}
    yield config | {"vocabulary": [*vocabulary[:-1], {"symbols": [*vocabulary[-1]["symbols"], "z"]}]}


@pytest.mark.parametrize(("pattern", "profile", "dtype"), [SUBJECTS[i][:3] for i in (0, 2, 4, 7)])
def test_the_config(pattern, profile, dtype):
    dfa, statuses = language(pattern), Counter()
    files = model_files(model_of(dfa, profile, dtype))
    original = json.loads(files[CONFIG])
    for config in (config for config in config_mutants(original) if config != original):
        try:
            mutant = model_from_files(files | {CONFIG: json.dumps(config).encode()})
        except InputError:
            statuses["unreadable"] += 1
            continue
        status = judged(mutant, dfa)
        statuses[status] += 1
        if status == "proved":
            assert config["vocabulary"] == original["vocabulary"]
            assert {layer["attention"] for layer in config["layers"]} <= set(config["profile"].split("+"))
    assert statuses["refuted"] >= 5 and statuses["unreadable"] >= 5


def leaky_latch():
    """Return a model of a*b* whose top latch gives tokens that should hold a weight of about 1/190."""
    model = model_of("a*b*", "sharp")
    return with_weight(model, f"blocks.{len(model.layers) - 1}.attn.b_Q", (0, 0), 0.041)


def test_a_mutant_that_is_right_on_every_word_under_200_letters():
    mutant, dfa = leaky_latch(), language("a*b*")
    proof = prove(mutant, dfa)
    assert proof.status == "refuted"
    assert len(proof.word) >= 200
    assert reference.accepts(mutant, proof.word) != dfa.accepts(proof.word)
    assert Oracle(mutant).first_error(dfa, "ab") == len(proof.word)


def test_that_mutant_is_also_refuted_past_the_limit():
    mutant, dfa = leaky_latch(), language("a*b*")
    word = prove(mutant, dfa, Limits(explored_states=100)).word
    assert run(mutant, [word]) != [dfa.accepts(word)]
