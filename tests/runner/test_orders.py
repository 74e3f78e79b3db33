"""Other orders of summation: what they compute, and which models survive them."""

import csv
import json
import re
import shlex
from functools import reduce
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from synth.base.kinds import DTYPES
from synth.language import read_file
from synth.model import steps
from synth.model.folder import load_model
from synth.runner.simulator import prefixes, run, trace
from synth.runner.summation import ORDERS
from synth.trials.pumping import add_long_words
from synth.trials.words import Trial
from tests.models import compiled, compiled_dfa, random_model

PAGE = Path(__file__).parents[2] / "docs" / "models.md"
OTHER_ORDERS = ORDERS[1:]
WIDE_DTYPES = ("bfloat16", "float16", "float32")


def total(terms, order, number_format):
    """Sum a list as the order's definition says."""

    def add(x, y):
        return steps.add(x, y, number_format)

    if order == "wide":
        kind = np.float64 if number_format.name == "float32" else np.float32
        return reduce(np.add, [term.astype(kind) for term in terms])
    terms = [number_format.fl(term) for term in terms]
    while order == "pairwise" and len(terms) > 1:
        terms = [reduce(add, terms[i : i + 2]) for i in range(0, len(terms), 2)]
    return reduce(add, terms[::-1])


@pytest.mark.parametrize("order", OTHER_ORDERS)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("kind", "constant_query"), [("soft", False), ("sharp", True)])
def test_each_order_sums_as_defined(order, dtype, kind, constant_query):
    model = random_model(5, dtype, kind, constant_query=constant_query)
    (layer,), number_format = model.layers, model.format
    x, found, _ = trace(model, "abbabaaabbbababbaaaab", order)
    q, k, v = (
        steps.project(x, getattr(layer, f"W_{p}"), getattr(layer, f"b_{p}"), number_format) for p in "QKV"
    )
    for t in range(1, len(x)):
        w = steps.paired_weight(q[t], k[:t], number_format)[..., np.newaxis]
        heads = steps.readout(
            total(w * v[:t], order, number_format), total(w, order, number_format), number_format
        )
        np.testing.assert_array_equal(found[t], steps.after_attention(x[t], heads, layer, number_format))


def long_words(dfa, length):
    """Two live words of this length that repeat cycles, each with a tail that is free to die."""
    trial = Trial(dfa)
    ends = add_long_words(trial, length // 3).ends
    for end in ends[2:9:3][:2] or ends[:1]:
        letters = [token - 2 for token in trial.forest.path(end)[1:]][:length]
        yield letters + letters[-1:] * (length - len(letters)) + [*range(len(dfa.alphabet))] * 6


def assert_right_in_every_order(dfa, model, length):
    assert all(layer.attention != "soft" for layer in model.layers)
    for letters in long_words(dfa, length):
        state = 0
        expected = dfa.accepting[[0, *(state := dfa.rows[state][letter] for letter in letters)]].tolist()
        for order in ORDERS:
            assert prefixes(model, dfa.alphabet.spell(letters), order) == expected, order


@pytest.mark.parametrize("dtype", WIDE_DTYPES)
@pytest.mark.parametrize(
    ("pattern", "profile", "layer_norm"),
    [
        ("[ab]*a[ab]{6}", "sliding", False),
        ("[abc]*a[abc]*b[abc]*c[abc]*", "sharp", False),
        ("a*b*c*", "sharp", True),
        ("(ab)*", "sliding+sharp", False),
        ("[ab]*aab[ab]*bba", "sliding+sharp", True),
    ],
)
def test_models_without_soft_heads_are_right_in_every_order(dtype, pattern, profile, layer_norm):
    assert_right_in_every_order(*compiled(pattern, profile, dtype, layer_norm), 10_000)


@pytest.mark.parametrize("profile", ["sharp", "sliding+sharp"])  # none of its languages is definite
def test_so_are_the_deepest_models_of_the_corpus(corpus, profile):
    with open(corpus / "mlregtest.tsv") as table:
        rows = [row for row in csv.DictReader(table, delimiter="\t") if row["weakest_profile"] == profile]
    deepest = max(rows, key=lambda row: int(row["plain_layers"]))["id"]
    entries = map(json.loads, (corpus / "mlregtest.jsonl").read_text().splitlines())
    dfa = read_file(corpus / next(entry["file"] for entry in entries if entry["id"] == deepest)).dfa
    for dtype in WIDE_DTYPES:
        assert_right_in_every_order(*compiled_dfa(dfa, profile, dtype), 10_000)


def test_the_page_shows_the_shortest_words_on_which_a_soft_model_fails(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = {}
    for command, output in re.findall(r"^\$ synth (.*)\n((?:[^$`\n].*\n)*)", PAGE.read_text(), re.MULTILINE):
        arguments = shlex.split(command)
        outcome = cli(*arguments)
        assert outcome.code == 0
        if arguments[0] == "compile":
            _, pattern, _, folder = arguments
            continue
        assert outcome.err + outcome.out == output
        if "--order" in arguments:
            shown[arguments[-1]] = arguments[2]
    assert tuple(shown) == OTHER_ORDERS
    model = load_model(folder)
    for order, word in shown.items():
        words = ["".join(x) for length in range(len(word) + 1) for x in product("abc", repeat=length)]
        right = [bool(re.fullmatch(pattern, x)) for x in words]
        wrong = [x for x, a, b in zip(words, run(model, words, order), right, strict=True) if a != b]
        assert run(model, words) == right
        assert word in wrong and len(wrong[0]) == len(word)
