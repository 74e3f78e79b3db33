"""A report says what is so, in words that it explains, for every kind of model."""

import re
from dataclasses import replace

import pytest

import synth
from synth import views
from synth.cascade.form import Cascade, Counter, Input, Level, Threshold
from synth.driver.pipeline import compile_task
from synth.driver.task import Task
from synth.language.alphabet import FIRST_LETTER, Alphabet
from synth.language.transducer import Transducer
from synth.model.form import Affine
from synth.views.glossary import TERMS
from synth.views.markup import text_of
from tests.views.reading import Page, compiled, language, table_rows, texts

LAMP = Transducer.mealy(Alphabet.of("01"), [[0, 1], [0, 1]], [["same", "rise"], ["fall", "same"]])


def row(html, name):
    (cells,) = (cells for title, cells in table_rows(html).items() if title.endswith(name))
    return cells


@pytest.mark.parametrize("name", ["(a(ab)*b)*", "(ab)*", "[ab]*abb", "@flip-flop"])
def test_each_layer_has_a_sentence_and_each_term_is_explained_once_in_the_section_that_first_uses_it(name):
    model = compiled(name)
    html = views.report(model).html
    assert re.findall(r"<b>Layer (\d+)</b> \w", html) == list(map(str, range(len(model.model.layers))))
    explained = []
    for part in html.split("<body>")[1].split("<section>"):
        explained += re.findall("<dfn>(.*?)</dfn>", part)
        assert {term.name for term in TERMS if term.is_used(text_of(part))} <= set(explained)
    assert len(set(explained)) == len(explained) and {"bos", "profile", "slot"} <= set(explained)
    first = re.search(r'<p class="lead">(.*?)</p>', html)[1]
    assert not any(term.is_used(first) for term in TERMS) and "trivial" not in first


@pytest.mark.parametrize(
    ("source", "options", "term"),
    [
        ("[abcd]*(ab|cd)[ac]*", {}, "like x"),
        ("[ab]{2,5}c[ab]{1,9}", {"shallow": True}, "one stretch of the word"),
        ("(ab)*", {"predict": "next"}, "bos"),
        (synth.LanguageSpec(regex="a & Y b", syntax="past-ltl"), {}, "Y f"),
    ],
)
def test_the_wording_of_names_is_explained_and_no_term_of_release_0_1_is(source, options, term):
    html = views.report(synth.compile(source, reuse=False, **options), prove_again=False).html
    explained = set(re.findall("<dfn>(.*?)</dfn>", html))
    assert term in explained and not explained & {"block", "tile", "height", "signal"}
    assert "Its layers work out" in html


def test_the_word_traced_by_default_is_empty_only_if_no_other_is_accepted():
    assert "The word ab⁹c is accepted" in Page(views.report(compiled("(ab{9}c)*")).html).text


def test_the_four_classes_are_explained():
    explained = re.findall("<dfn>(.*?)</dfn>", views.language_report(language("(aa)*")).html)
    assert {"definite", "R-trivial", "locally R-trivial", "star-free"} <= set(explained)


def test_no_model_at_all_looks_different_from_too_weak_an_attention():
    with pytest.raises(synth.InexpressibleError) as weak:
        compiled("(ab)*", attention="sharp")
    too_weak = views.language_report(language("(ab)*"), refusal=weak.value).html
    impossible = views.language_report(language("(aaaa)*")).html
    assert 'class="notice weak"' in too_weak and "--attention sliding+sharp" in too_weak
    assert 'class="notice impossible"' in impossible and "--up-to" in impossible
    assert "aaaa is accepted" in Page(impossible).text and "a⁵ is rejected" in Page(impossible).text


def test_the_verdict_s_slot_is_drawn_only_where_it_is_read():
    html = views.trace(compiled("(ab)*"), "aba").html
    assert row(html, "at eos: the word is accepted") == [None] * 4 + ["0"]
    assert row(html, "ended before this token") == [None, "✓", "✗", "✓", "✗"]


@pytest.mark.parametrize(
    ("pattern", "word", "shown"),
    [
        ("(a {6}b)*", "a      b", "a␣⁶b"),
        (r"\\n|\n", "\n", r"\n"),
        (r"\\n|\n", r"\n", r"\\n"),
        ("a⁶|a{6}", "a⁶", r"a\u2076"),
        ("ε*", "ε", r"\u03b5"),
        ("(ab)*", "ε", "ε"),
        ("(a {6}b)*", "a␣⁶b", "a␣⁶b"),
    ],
)
def test_different_words_look_different_and_can_be_typed_as_they_look(pattern, word, shown):
    assert f"The word {shown} is accepted" in Page(views.trace(compiled(pattern), word).html).text


def test_long_symbols_are_whole():
    doors = ["open_door_left", "open_door_right"]
    model = synth.compile(synth.Dfa(Alphabet.of(doors), [[1, 0], [1, 0]], [False, True]), reuse=False)
    traced = views.trace(model, doors)
    assert table_rows(traced.html)["token"] == ["bos", *doors, "eos"] and set(doors) <= set(
        texts(traced.picture)
    )


@pytest.mark.parametrize(
    ("pattern", "shown"), [(r"\w+", r"\w ("), (r"\w+[!#%&/=?@~:;]", r"\w ∪ [!#%&/:;=?@~]")]
)
def test_a_class_is_named_and_not_listed_by_its_ranges(pattern, shown):
    text = Page(views.report(compiled(pattern)).html).text
    assert f"alphabet{shown}" in text and "ª" not in text


def test_next_symbols_are_shown_at_every_position():
    model = compiled("(ab)*", predict="next")
    html = views.report(model, word="abb").html
    assert table_rows(html)["token"] == ["bos", "a", "b", "b"]
    assert [table_rows(html)[name] for name in ("a can come next", "b can come next")] == [
        list("1010"),
        list("0100"),
    ]
    assert "which symbols can come next" in html and "read at eos" not in html


def test_states_are_shown_at_every_position():
    traced = views.trace(compiled("[ab]*a", predict="state"), "ba")
    assert (traced.outputs, traced.accepted, traced.agrees) == ([["q0"], ["q0"], ["q1"]], True, True)


def test_a_machine_with_labels_has_a_report(tmp_path):
    synth.compile(LAMP, predict="labels", reuse=False).save(tmp_path)
    page, traced = views.report(tmp_path, word="0110"), views.trace(tmp_path, "0110")
    assert {"0 / same", "1 / rise", "0 / fall", "1 / same"} <= set(texts(page.pictures["dfa"]))
    assert table_rows(page.html)["the label here is same"] == list("01010")
    assert (traced.accepted, traced.outputs[-1]) == (None, ["fall"]) and "proved right" in page.html


def test_a_machine_that_counts_is_refused_with_its_labels():
    page = views.language_report(Transducer.moore(Alphabet.of("a"), [[1], [0]], ["even", "odd"]))
    assert "aa gives even" in Page(page.html).text and "aaa gives odd" in Page(page.html).text


def test_a_wrong_column_is_not_called_proved():
    model = compiled("(ab)*", predict="next")
    W, b = (x.copy() for x in model.model.unembed)
    W[:, -1], b[-1] = 0, 0
    text = Page(views.report(replace(model, model=replace(model.model, unembed=Affine(W, b)))).html).text
    assert "The weights are wrong" in text and "every length" not in text


def test_a_counter_shows_its_number_beside_the_fraction_that_holds_it():
    dfa = language("b*(ab*){3,}")
    counting = Level(
        "U2",
        (),
        counters=(Counter("n", "the number of a", (("x", 1),), 0, 3),),
        thresholds=(Threshold("t", "three are seen", "n", 3),),
    )
    letter = Input("x", "a is read", frozenset([FIRST_LETTER + dfa.alphabet.index("a")]))
    cascade = Cascade(dfa.alphabet, (letter,), (counting,), "t", "counting")
    model = compile_task(Task(dfa, synth.Options(shallow=True), candidates=(cascade,), search=False))
    html = views.report(model, word="abaa").html
    assert table_rows(html)["n the number of a"] == list("001123")
    assert row(html, "where k is the number of a") == ["0", "1", "0.5", "0.5", "0.334", "0.25"]
    for said in (
        "keeps 1 count",
        "raised by letter a",
        "accept if n ≥ 3",
        "least possible with sharp attention",
    ):
        assert said in Page(html).text


def test_notes_are_shown(cli, tmp_path):
    assert cli("report", "--regex", "a^b", "-o", tmp_path / "page.html").code == 0
    assert "Note: the pattern matches no word" in (tmp_path / "page.html").read_text("utf-8")


def test_a_quote_is_not_lost_in_quotes():
    assert "x = '\"'" in Page(views.report(compiled('("a)*')).html).text
