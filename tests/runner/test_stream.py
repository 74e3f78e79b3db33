"""A stream against the reference simulator and against `re`."""

import math
import random
import re
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import synth
from synth.base.errors import InputError
from synth.base.kinds import DTYPES, Predict
from synth.language.alphabet import Alphabet
from synth.language.transducer import Output
from synth.model import reference
from synth.model.form import Affine
from synth.runner import stream
from synth.runner.stream import Stream
from tests.models import WEIGHTS, compiled, random_model, with_weight
from tests.runner.test_outputs import can_come, dyck, edges

pytestmark = pytest.mark.filterwarnings("error")


def assert_follows_the_reference(model, word):
    """Compare the sign of every coordinate of the last residual row, at every position."""
    signs = np.hstack([np.eye(model.d_model), -np.eye(model.d_model)]).astype(np.float32)
    names = tuple(map(str, range(signs.shape[1])))
    model = replace(model, unembed=Affine(signs, 0 * signs[0]), output=Output(Predict.LABELS, names))
    expected = reference.columns_on(model, model.alphabet.encode(word))
    fed = Stream(model)
    found = [fed.outputs] + [fed.feed(symbol).outputs for symbol in word]
    assert found == [model.output.named(np.flatnonzero(row)) for row in expected]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_random_models_stream_as_the_reference_runs(dtype, weights):
    word = "".join(random.Random(dtype).choices("ab", k=25))
    for seed in range(2):
        model = random_model(seed, dtype, weights=weights, constant_query=True, layer_norm=seed == 0)
        assert_follows_the_reference(model, word)


@pytest.mark.parametrize("kind", ["sliding", "sharp", "soft"])
@pytest.mark.parametrize(("name", "index"), [("embed.W_E", (3, 0)), ("blocks.0.attn.b_K", (0, 0))])
def test_infinities_spread_as_in_the_reference(kind, name, index):
    model = random_model(1, "float16", [kind, "sharp"], constant_query=True)
    assert_follows_the_reference(with_weight(model, name, index, math.inf), "aabab")


@pytest.mark.parametrize("shape", [{"attention": ()}, {"heads": 0}, {"d_key": 0}, {"d_value": 0}], ids=str)
def test_degenerate_shapes_stream(shape):
    assert_follows_the_reference(random_model(0, constant_query=True, **shape), "abba")


@pytest.mark.parametrize("dtype", DTYPES)
def test_verdicts_hold_past_saturation(dtype):
    word = "a" * 600 + "cc" + "b" * 600 + "".join(random.Random(0).choices("abc", k=100))
    fed = Stream(compiled("[abc]*ac*", None, dtype)[1])
    expected = [word[:i].rstrip("c").endswith("a") for i in range(1, len(word) + 1)]
    assert [fed.feed(symbol).accepted for symbol in word] == expected


def test_a_model_that_counts_streams_to_its_bound_and_past_it():
    counting = synth.compile(synth.LanguageSpec(name="dyck-12"), shallow=True)
    assert counting.cascade.has_counters
    word, fed = "a" * 12 + "b" * 12 + "ab" * 300 + "a" * 13 + "b" * 13 + "ab", synth.stream(counting)
    accepted = [end for end, symbol in enumerate(word, 1) if fed.feed(symbol).accepted]
    assert accepted == list(range(24, 625, 2))


def test_a_copy_goes_on_by_itself_and_a_foreign_symbol_ends_all_outputs():
    fed = Stream(dyck("next").model).feed("a")
    twin = fed.copy().feed("b")
    assert (fed.outputs, twin.outputs) == (can_come("a"), can_come("ab"))
    assert (twin.feed("x").feed("a").outputs, twin.accepted) == ([], False)
    twin.reset()
    assert twin.accepted


def test_each_kind_of_output_streams():
    state = Stream(dyck("state").model, dyck("state").dfa)
    assert [state.feed(x).accepted for x in "aabb"] == [False, False, False, True]
    labels = Stream(edges().model)
    assert (labels.outputs, labels.feed("1").outputs, labels.accepted) == ([], ["rise"], None)
    spaced = Stream(replace(compiled("(ab)*")[1], alphabet=Alphabet.of(["open", "close"])))
    assert spaced.feed("open").feed("close").outputs == ["accept"]


def test_memory_does_not_grow_while_a_float32_sum_does(monkeypatch):
    monkeypatch.setattr(stream, "_REMEMBERED", 16)
    fed, held = Stream(compiled("a*b*", None, "float32")[1]), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(500):
            fed.feed("b")
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 4000


@pytest.mark.parametrize("symbol", ["ab", "", 1, ["a"]])
def test_feed_takes_one_symbol(symbol):
    with pytest.raises(InputError, match=re.escape(f"one symbol at a time, not {symbol!r}")):
        Stream(compiled("(ab)*")[1]).feed(symbol)


def test_a_model_whose_queries_vary_is_refused():
    with pytest.raises(InputError, match="cannot stream"):
        Stream(random_model(0))
