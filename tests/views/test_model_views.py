"""The cascade's conditions and a word's trace agree with the cascade that is run."""

import random
from dataclasses import replace

import pytest

from synth import InputError, views
from synth.cascade.form import Cascade, Component, Gate, Input, Level
from synth.language.alphabet import EOS, FIRST_LETTER, Alphabet
from synth.model.form import Affine
from synth.views.cascade import cascade_picture
from synth.views.conditions import Conditions
from synth.views.examples import telling_word
from synth.views.palette import GREEN, GREY, PRIME_HUES
from synth.views.sheet import MOST_ROWS
from synth.views.stream import MOST_SYMBOLS, Tracer
from tests.views.reading import Page, compiled, shapes, texts

MODELS = [
    ("[ab]*abb", {}),
    ("@five-runs", {}),
    ("(ab)*", {}),
    ("(ab)*", {"layer_norm": True}),
    ("@dyck-2", {"dtype": "float8_e5m2"}),
    ("[ab]*ab", {"attention": "soft", "dtype": "float8_e4m3fn", "layer_norm": True}),
]


def chain(levels):
    """Each flip-flop copies the one before it on a, and holds on b."""
    inputs = (Input("x", "a is read", frozenset([FIRST_LETTER])),)
    made = [
        Level(
            "U3",
            (Component(f"c{i}", f"bit {i}", f"g{i - 1}" if i else "x", "x"),),
            (Gate(f"g{i}", "copy", ((("x", True), (f"c{i}", True)),)),),
        )
        for i in range(levels)
    ]
    return Cascade(Alphabet.of("ab"), inputs, tuple(made), f"c{levels - 1}", "copying")


def test_the_cascade_names_its_components_and_their_controls():
    shown = texts(cascade_picture(chain(2), "soft"))
    at = shown.index("c1")
    assert shown[at : at + 4] == ["c1", "bit 1", "set by letter a if c0", "cleared by letter a if not c0"]
    assert {"layers 2, 3", "accept if c1"} <= set(shown)


def test_a_deep_cascade_is_cut_in_the_middle():
    picture = cascade_picture(chain(60), "soft")
    assert {"bit 0", "levels 4–57", "54 × U3 flip-flop", "bit 59", "layers 118, 119"} <= set(texts(picture))
    assert picture.height < 900


@pytest.mark.parametrize(("name", "options"), MODELS)
def test_conditions_hold_exactly_when_their_wires_do(name, options):
    cascade, rng = compiled(name, **options).cascade, random.Random(0)
    conditions, tokens = Conditions(cascade), frozenset(range(EOS, FIRST_LETTER + len(cascade.alphabet)))
    described = {wire.id: conditions.cases(((wire.id, True),), tokens) for wire in cascade.wires()}
    assert sum(cases is not None for cases in described.values()) > len(cascade.inputs) + len(cascade.levels)
    for _ in range(30):
        word = [rng.randrange(len(cascade.alphabet)) for _ in range(6)]
        read = [*(FIRST_LETTER + letter for letter in word), EOS]
        for token, value in zip(read, list(cascade.trace(word))[1:], strict=True):
            for wire, cases in described.items():
                holding = (
                    token in on and all(value[w] == bit for w, bit in term) for term, on in cases or ()
                )
                assert cases is None or any(holding) == value[wire]


@pytest.mark.parametrize(("name", "options"), MODELS)
def test_the_drawn_cells_are_the_wires_of_the_cascade(name, options):
    model = compiled(name, **options)
    word = telling_word(model.dfa)
    expected = list(model.cascade.trace(model.dfa.alphabet.encode(word)))
    picture = views.trace(model, word).picture
    strong, checked = {hue.strong for hue in (GREY, GREEN, *PRIME_HUES.values())}, set()
    cells = [box for box in shapes(picture, "rect") if box.get("height") == "18"]
    for label in (text for text in shapes(picture, "text") if text.text in expected[0]):
        row = [cell for cell in cells if 0 < float(label.get("y")) - float(cell.get("y")) < 18]
        assert len(row) == len(expected) or (len(row) == 1 and label.text.startswith("g"))
        assert [cell.get("fill") in strong for cell in row] == [x[label.text] for x in expected[-len(row) :]]
        checked.add(label.text)
    assert model.cascade.verdict in checked and len(checked) > len(model.cascade.levels)
    assert "the weights accept the word" in texts(picture)


def test_layer_norm_adds_no_rows():
    plain, normed = (Tracer(compiled("(ab)*", **x)).run("abba") for x in ({}, {"layer_norm": True}))
    assert [(row.name, row.values) for row in normed.rows] == [(row.name, row.values) for row in plain.rows]


@pytest.mark.parametrize("word", ["ab" * 500, "ab" * 500 + "a"])
def test_a_long_word_is_drawn_in_part_and_judged_whole(word):
    traced = views.trace(compiled("(ab)*"), word)
    assert traced.accepted == (len(word) == 1000) and traced.agrees
    assert f"first {MOST_SYMBOLS} of {len(word):,} symbols" in traced.picture.caption
    assert "eos" not in texts(traced.picture)


def test_a_deep_model_says_which_rows_it_leaves_out():
    traced = views.trace(compiled("a{40}"), "a" * 42)
    assert len([text for text in texts(traced.picture) if text.startswith("[")]) <= MOST_ROWS
    assert "left out" in traced.picture.caption and "details" in Page(traced.html).tags


def test_a_foreign_symbol_is_named_with_its_place():
    with pytest.raises(InputError, match=r'symbol 3 of the word, "\\n", is outside the alphabet ab'):
        views.trace(compiled("(ab)*"), "ab\n")


def test_edited_weights_give_their_own_verdict_and_no_claim_of_proof():
    model = compiled("(ab)*")
    never = Affine(model.model.unembed.W * 0, model.model.unembed.b * 0)
    edited = replace(model, model=replace(model.model, unembed=never))
    assert not views.trace(edited, "ab").accepted
    text = Page(views.report(edited).html).text
    assert "The weights are wrong" in text and "proved right" not in text
