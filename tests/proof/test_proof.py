import random
import re
from dataclasses import replace
from itertools import count, product

import numpy as np
import pytest

from synth import catalog
from synth.base.errors import LimitError
from synth.base.kinds import DTYPES, PROFILE_CLASS
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language import over_alphabet
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from synth.model import reference
from synth.proof import decision
from synth.proof.comparison import shortest_difference
from synth.proof.extraction import extract
from synth.trials.verification import prove
from tests.languages import order_preserving, random_dfa
from tests.models import with_weight
from tests.proof.compiled import language, model_of

PROVED = {"status": "proved", "heads_fit_profile": True, "order_independent": True}
NO_ROOM = Limits(explored_states=1)
STAR_FREE = [entry for entry in catalog.entries() if entry.classes["star_free"]]


@pytest.mark.parametrize("entry", STAR_FREE, ids=lambda entry: entry.name)
def test_the_catalog_is_proved_in_every_profile_and_dtype(entry):
    dfa = catalog.read_entry(entry.name).dfa
    for (profile, needed), dtype in product(PROFILE_CLASS.items(), DTYPES):
        if entry.classes[needed]:
            assert prove(model_of(dfa, profile, dtype), dfa).to_json() == PROVED, (profile, dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("pattern", ["[ab]*ab", "a*b*", "(ab)*", "(a(ab)*b)*"])
def test_models_with_layer_norm_are_proved(pattern, dtype):
    assert prove(model_of(pattern, dtype=dtype, layer_norm=True), language(pattern)).to_json() == PROVED


@pytest.mark.parametrize(("profile", "kind"), PROFILE_CLASS.items())
def test_random_languages_are_proved_and_their_neighbours_refuted(profile, kind):
    rng = random.Random(profile)
    for _ in range(8):
        dfa = random_dfa(rng, kind)
        model = model_of(dfa, profile, rng.choice(["bfloat16", "float8_e5m2"]), rng.random() < 0.3)
        assert prove(model, dfa).to_json() == PROVED
        flipped = dfa.accepting ^ (np.arange(dfa.states) == rng.randrange(dfa.states))
        neighbour = Dfa(dfa.alphabet, dfa.delta, flipped)
        word = prove(model, neighbour).word
        assert reference.accepts(model, word) != neighbour.accepts(word)


def test_a_holonomy_cascade_is_proved_without_listing_its_chains_of_blocks():
    dfa = order_preserving(8)
    model = model_of(dfa)
    limits = Limits(explored_states=10_000)  # there are 8!/2 chains
    assert prove(model, dfa, limits).to_json() == PROVED
    with pytest.raises(LimitError):
        extract(model, limits)
    for state, letter in [(7, 0), (3, 5)]:
        delta = dfa.delta.copy()
        delta[state, letter] = (delta[state, letter] + 1) % dfa.states
        other = Dfa(dfa.alphabet, delta, dfa.accepting)
        word = prove(model, other, limits).word
        assert dfa.accepts(word) != other.accepts(word)


def test_a_holonomy_cascade_is_proved_over_a_wider_alphabet():
    dfa = order_preserving(8)
    wider = over_alphabet(dfa, [*(letter.example for letter in dfa.alphabet.letters), "#"]).dfa
    assert prove(model_of(dfa), wider, Limits(explored_states=10_000)).to_json() == PROVED


def test_a_hint_brings_the_shortest_word_within_reach_and_is_never_believed():
    dfa, limits = order_preserving(8), Limits(explored_states=10_000)
    model, delta = model_of(dfa), dfa.delta.copy()
    delta[7, 0] = (delta[7, 0] + 1) % dfa.states
    other = Dfa(dfa.alphabet, delta, dfa.accepting)
    proof = prove(model, other, limits, hint=dfa)
    assert (proof.word, proof.shortest) == (shortest_difference(dfa, other), True)
    assert proof.order_independent  # so every state was explored
    assert prove(model, other, limits, hint=other).status == "refuted"
    assert prove(model, dfa, limits, hint=other).to_json() == PROVED


WRONG_LANGUAGES = [
    ("(ab)*", "(ab)+"),
    ("(ab)*", "(ab){0,3}"),
    ("(ab)*", "(abab)*"),
    ("[ab]*ab", "[ab]*b"),
    ("a*b*", "a*b*|bbaab"),
    ("(a(ab)*b)*", "(a(a(ab)*b)*b)*"),
    ("a*b*", "a*b*c*"),
    ("a*b*c*", "a*b*"),
    ("[a-c]*", "[ab]*|c"),
    ("a*b*", "a*b*|aabc"),
    ("a*", "b*"),
]


@pytest.mark.parametrize("limits", [DEFAULT_LIMITS, NO_ROOM], ids=["explored", "hunted"])
@pytest.mark.parametrize(("built", "claimed"), WRONG_LANGUAGES)
def test_the_wrong_language_is_refuted_with_a_shortest_word(built, claimed, limits):
    def differs(word):
        return bool(re.fullmatch(built, word)) != bool(re.fullmatch(claimed, word))

    proof = prove(model_of(built), language(claimed), limits)
    shortest = next(n for n in count() if any(differs("".join(w)) for w in product("abc", repeat=n)))
    assert proof.status == "refuted"
    assert differs("".join(proof.word))
    assert (len(proof.word), proof.shortest) == (shortest, True)
    assert proof.to_json()["word"] == list(proof.word)


@pytest.mark.parametrize(
    ("built", "claimed", "word"),
    [("a*b*", "a{0,40}b*", "a" * 41), ("a*b*", "a*b*|a{30}c", "a" * 30 + "c")],
)
def test_past_the_limit_long_words_are_still_tried(built, claimed, word):
    assert "".join(prove(model_of(built), language(claimed), NO_ROOM).word) == word


def test_symbols_that_no_word_of_either_language_holds_make_no_difference():
    assert prove(model_of("(ab)*"), language("(ab)*", "abc")).status == "proved"
    assert prove(model_of(language("(ab)*", "abc")), language("(ab)*")).status == "proved"


def test_large_letters_are_compared_symbol_by_symbol():
    word = prove(model_of(r"\d+"), language("[0-9]+")).word
    assert len(word) == 1 and word[0].isdigit() and not word[0].isascii()


def test_symbols_of_several_characters():
    def starts_with(first, second):
        return Dfa(Alphabet.of([first, second]), [[1, 2], [1, 1], [2, 2]], [False, True, False])

    assert prove(model_of(starts_with("go", "stop")), starts_with("go", "stop")).status == "proved"
    assert prove(model_of(starts_with("go", "stop")), starts_with("go", "halt")).word[0] == "go"


def test_past_the_limit_a_right_model_is_unknown():
    document = prove(model_of("(ab)*"), language("(ab)*"), NO_ROOM).to_json()
    assert (document["status"], document["order_independent"]) == ("unknown", None)
    assert "--max-explored-states" in document["reason"]


@pytest.mark.parametrize(
    ("pattern", "claimed", "fits"),
    [
        ("[ab]*ab", "sliding+sharp", True),
        ("a*b*", "sliding+sharp", True),
        ("[ab]*ab", "sharp", False),
        ("[ab]*ab", "soft", False),
        ("a*b*", "soft", False),
        ("(ab)*", "sliding", False),
        ("(a(ab)*b)*", "sliding+sharp", False),
    ],
)
def test_heads_must_fit_the_profile(pattern, claimed, fits):
    proof = prove(replace(model_of(pattern), profile=claimed), language(pattern))
    assert (proof.status, proof.heads_fit_profile) == ("proved" if fits else "unknown", fits)


def test_sliding_heads_must_lie_below_sharp_heads():
    model = model_of("a*b*", "sliding+sharp")
    top = model.layers[-1]
    idle = replace(top, attention="sliding", W_O=0 * top.W_O, mlp=())
    assert prove(replace(model, layers=(idle, *model.layers)), language("a*b*")).status == "proved"
    proof = prove(replace(model, layers=(*model.layers, idle)), language("a*b*"))
    assert proof.status == "unknown"
    assert "sharp, then sliding" in proof.reason


def test_sharp_heads_cannot_be_flip_flops():
    model = model_of("[abc]*ac*")
    model = replace(model, profile="sharp", layers=tuple(replace(x, attention="sharp") for x in model.layers))
    assert prove(model, language("[abc]*ac*")).status == "refuted"


def test_a_map_that_depends_on_the_order_is_named_and_the_language_still_proved():
    model = model_of("[ab]*a", dtype="float32")
    W_E = np.pad(model.W_E, [(0, 0), (0, 3)], constant_values=1)
    widened = {
        name: np.pad(getattr(model.layers[0], name), [(0, 0), (0, 3), (0, 0)])
        for name in ("W_Q", "W_K", "W_V")
    }
    layer = replace(model.layers[0], **widened, W_O=np.pad(model.layers[0].W_O, [(0, 0), (0, 0), (0, 3)]))
    cancelling = np.array([[2.0**30], [0.25], [-(2.0**30)]], np.float32)
    unembed = model.unembed._replace(W=np.vstack([model.unembed.W, cancelling]), b=model.unembed.b - 0.25)
    proof = prove(replace(model, W_E=W_E, layers=(layer,), unembed=unembed), language("[ab]*a"))
    assert (proof.status, proof.order_independent) == ("proved", None)
    assert "unembed.W_U" in proof.to_json()["order_reason"]


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_weight_that_is_not_finite_spoils_even_zeros(value):
    model = with_weight(model_of("(a(ab)*b)*"), "blocks.0.attn.W_O", (0, 0, 0), value)
    assert prove(model, language("(a(ab)*b)*"), Limits(explored_states=2_000)).word == ()


def test_a_word_that_the_simulator_does_not_confirm_refutes_nothing(monkeypatch):
    monkeypatch.setattr(decision, "shortest_difference", lambda *_: ("a", "b"))
    proof = prove(model_of("(ab)*"), language("(ab)*"))
    assert (proof.status, proof.word) == ("unknown", None)
