"""What a report states is checked against the weights, and not believed from the other files."""

import json
import random
import re
from dataclasses import replace
from html import unescape
from itertools import accumulate
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from automata.fa.nfa import NFA

import synth
from synth import views
from synth.base.kinds import Profile
from synth.cascade.form import Gate
from synth.lowering.weights import lower
from synth.model.form import Affine
from tests.languages import random_dfa
from tests.views.reading import Page, compiled, language, table_rows

TESTS = Path(__file__).parents[1]
EMAIL = r"[a-z0-9._-]+@[a-z0-9-]+\.[a-z]{2,}"
WIRE = r"\b[cgnptx]\d+\b"
MODELS = [
    (EMAIL, {}),
    ("@dyck-2", {}),
    ("@dyck-2", {"dtype": "float8_e5m2", "predict": "state"}),
    ("@dyck-3", {"shallow": True, "layer_norm": True}),
    ("@tomita-4", {"predict": "next"}),
    ("[ab]{2,5}c[ab]{1,9}", {"shallow": True}),
    ("[abcd]*(ab|cd)[ac]*", {}),
    ("(aa)*b", {"period": 2}),
    ("([ab]{3})*a[ab]*", {"period": 3, "predict": "next"}),
    *((seed, {}) for seed in range(6)),
]


def model_of(name, options):
    if isinstance(name, str):
        return compiled(name, **options)
    return synth.compile(random_dfa(random.Random(name), ("r_trivial", "star_free")[name % 2]), reuse=False)


def section(html, heading):
    return html.split(f"<h2>{heading}</h2>")[1].split("</section>")[0]


def text(html):
    return " ".join(Page(html).text.split())


def by_wire(html):
    """Return the rows of a trace by their wires, without the coordinate that stands before each."""
    named = ((re.match(r"(?:\[\d+\])?([cgnptx]\d+) ", name), row) for name, row in table_rows(html).items())
    return {found[1]: row for found, row in named if found}


@pytest.mark.parametrize(("name", "options"), MODELS)
def test_the_layers_are_explained_in_order_and_each_stated_meaning_holds_of_the_weights(name, options):
    model = model_of(name, options)
    html = views.report(model).html
    assert "does not describe" not in html and "not as planned" not in html
    layers = re.sub(r'<ul class="terms">.*?</ul>', "", unescape(section(html, "What each layer does")))
    named = set()
    for introduced, used in re.findall(rf'<code class="\w+">({WIRE})</code>|({WIRE})', layers):
        assert introduced not in named if introduced else used in named
        named |= {introduced} - {""}
    assert named or not model.cascade.levels
    names = [part.name for level in model.cascade.levels for part in level.components]
    assert len(set(names)) == len(names) and not re.search(r"with this letter|is not \S+ or", html)

    rng, dfa = random.Random(0), model.dfa
    meanings = re.findall(
        rf"({WIRE})</code>(?:(?!</li>).)*?(outside the sink, )?on exactly when ([^<]*)", layers
    )
    for _ in range(4 if meanings else 0):
        traced = views.trace(model, dfa.alphabet.spell(rng.choices(range(len(dfa.alphabet)), k=6))).html
        states, rows = table_rows(traced)["DFA state before it"][1:], by_wire(traced)
        sink = {q for q in dfa.sinks if not dfa.accepting[q]}
        for wire, is_loose, where in (meaning for meaning in meanings if meaning[0] in rows):
            spans = [(int(low), int(high or low)) for low, high in re.findall(r"(\d+)(?:–(\d+))?", where)]
            on = {q for low, high in spans for q in range(low, high + 1)} or sink
            for state, bit in zip(map(int, states), rows[wire][1:], strict=True):
                assert (is_loose and state in sink) or (bit == "1") == (state in on)


@pytest.mark.parametrize("options", [{}, {"layer_norm": True}])
def test_a_counter_shows_what_the_weights_hold_after_it_has_passed_its_end(options):
    model = compiled("@dyck-30", shallow=True, **options)
    (counter,), word = model.cascade.counters, "baab"
    html = views.trace(model, word).html
    depths = accumulate((1 if symbol == "a" else -1 for symbol in word), initial=0)
    assert by_wire(html)[counter.id] == [str(depth).replace("-", "−") for depth in (0, *depths)]
    assert f"{counter.name}: 1" in text(html) and f"{counter.name}: 2" not in text(html)


def test_a_flip_flop_without_a_slot_is_read_from_its_registers():
    cascade = compiled("[ab]*a").cascade
    (bit,), gate = (
        cascade.levels[0].components,
        Gate("g9", "off", (((cascade.verdict, False),),), negated=True),
    )
    cascade = replace(cascade, levels=(replace(cascade.levels[0], gates=(gate,)),), verdict=gate.id)
    model = synth.Compiled(language("[ab]*a"), cascade, *lower(cascade, Profile.SOFT, "float32"), {})
    assert bit.id not in {slot.wire for slot in model.slots}
    due = [str(int(value[bit.id])) for value in model.cascade.trace(model.dfa.alphabet.encode("abba"))]
    assert by_wire(views.trace(model, "abba").html)[bit.id] == due and set(due) == {"0", "1"}
    first, second = model.model.layers
    silent = replace(model, model=replace(model.model, layers=(first, replace(second, W_O=0 * second.W_O))))
    assert by_wire(views.trace(silent, "abba").html)[bit.id] == ["0"] * 6


def test_a_folder_whose_slots_say_nothing_of_counters_shows_no_number_that_the_weights_do_not_hold():
    model = compiled("@dyck-30", shallow=True)
    earlier = replace(model, slots=tuple(replace(x, encoding=None, part=None, offset=0) for x in model.slots))
    (counter,) = model.cascade.counters
    assert by_wire(views.trace(earlier, "aab").html)[counter.id] == list("00121")
    assert by_wire(views.trace(earlier, "baab").html)[counter.id] == list("00????")


@pytest.mark.parametrize("folder", sorted(TESTS.glob("model_samples/*")), ids=lambda path: path.name)
def test_the_folders_of_earlier_releases_have_a_whole_report(folder):
    page = views.report(folder)
    assert "proved right" in page.html and "cascade" in page.pictures and "not as planned" not in page.html


@pytest.mark.parametrize(
    ("pattern", "word", "labels"),
    [
        (r"[a-z ]+\.", "a", ["[␣a-z]", "."]),
        (r"a[-0-9]", "a", [r"[\-0-9]"]),
        (r"a( |,b|\dc|\\d)?", "a", ["eos", "␣", ",", r"\d", "\\\\"]),
    ],
)
def test_each_output_is_shown_once_escaped_in_a_box_and_a_row_of_its_own(pattern, word, labels):
    html = views.report(compiled(pattern, predict="next"), word=word, prove_again=False).html
    allowed = re.search(r"the weights allow next: (.*?)</p>", html)[1]
    assert sorted(map(unescape, re.findall("<code>(.*?)</code>", allowed))) == sorted(labels)
    rows = {name.removesuffix(" can come next").strip("‘’") for name in table_rows(html)}
    assert rows >= set(labels) - {"eos"} and "u2423" not in html and "٠" not in html
    explained = set(map(unescape, re.findall("<dfn>(.*?)</dfn>", html)))
    assert ("␣" in explained) == (" " in pattern) and ("\\\\" in explained) == ("\\\\" in labels)


def test_all_rows_means_all_outputs():
    model = compiled("[ab]{15}", predict="state")
    html = views.trace(model, "a" * 16).html
    total, whole = re.search(r"<summary>All (\d+) rows</summary>(.*)", html).groups()
    assert len([name for name in table_rows(whole) if name.startswith("the word so far leads")]) == 17
    assert whole.count('scope="row"') - 1 == int(total) and f"Of {total} rows" in html


def test_the_last_latch_of_dyck_2_is_said_to_mean_the_sink():
    layers = text(section(views.report(compiled("@dyck-2"), prove_again=False).html, "What each layer does"))
    assert "the word is in the sink" in layers and "narrowed from" not in layers


def test_powers_are_explained():
    assert "<dfn>a⁸</dfn>" in views.language_report("a{8}").html


def test_a_folder_s_page_and_pictures_name_its_pattern_and_warn_of_edited_weights(cli, tmp_path):
    folder, pictures = tmp_path / "model-43084115", tmp_path / "pictures"

    def written(*options):
        assert cli("report", folder, "-o", tmp_path / "page.html", "--svg", pictures, *options).code == 0
        drawn = (
            ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text") for path in pictures.iterdir()
        )
        return [
            text((tmp_path / "page.html").read_text("utf-8")),
            *(" ".join(x.text for x in y) for y in drawn),
        ]

    assert cli("compile", "(ab)*c", "-o", folder).code == 0
    assert all("(ab)*c" in shown and "wrong" not in shown for shown in written() + written("--title", "Mine"))
    model = synth.Compiled.load(folder)
    never = Affine(*(0 * x for x in model.model.unembed))
    replace(model, model=replace(model.model, unembed=never)).save(folder)
    assert all("The weights are wrong" in shown for shown in written("--word", "a"))
    assert not re.search("accept if|least possible|words of up to", written()[0])


def test_a_cascade_that_the_weights_do_not_follow_is_not_believed():
    model = compiled("(ab)*")
    a, b = (frozenset([2 + model.dfa.alphabet.index(symbol)]) for symbol in "ab")
    inputs = tuple(replace(x, tokens={a: b, b: a}.get(x.tokens, x.tokens)) for x in model.cascade.inputs)
    page = views.report(replace(model, cascade=replace(model.cascade, inputs=inputs)), word="")
    assert "cascade.json does not describe these weights" in page.html and "proved right" in page.html
    assert "cascade" not in page.pictures and "set by" not in page.html


def test_claims_of_a_report_are_made_again():
    model = compiled("[ab]*ab", attention="soft")
    assert not model.report["model"]["least_depth"]
    claims = {
        "model": model.report["model"] | {"least_depth": True},
        "semigroup": model.report["semigroup"] | {"size": 777},
        "proof": {"status": "refuted", "word": ["a"]},
    }
    said = text(views.report(replace(model, report=model.report | claims)).html)
    assert "least possible" not in said and "777 different" not in said and "proved right" in said


def test_unproved_weights_are_not_called_tested_if_they_are_wrong():
    model = compiled("(ab)*")
    always = Affine(0 * model.model.unembed.W, np.ones(1, np.float32))
    unknown = model.report | {"proof": {"status": "unknown", "reason": "too wide"}}
    edited = replace(model, model=replace(model.model, unembed=always), report=unknown)
    assert "The weights are wrong" in views.report(edited, word="").html


def test_the_title_of_another_language_is_dropped(tmp_path):
    synth.compile("(ab)*", reuse=False).save(tmp_path)
    other = compiled("(ba)*").files()
    for name in other.keys() - {"report.json"}:
        (tmp_path / name).write_bytes(other[name])
    assert json.loads((tmp_path / "report.json").read_bytes())["title"] == "(ab)*"
    assert views.report(tmp_path).title != "(ab)*"


def test_a_model_with_a_period_shows_its_positions():
    page = views.report(compiled("(aa)*", period=2), word="aaa")
    assert table_rows(page.html)["position mod 2"] == list("01010")
    said = text(page.html)
    assert "never told" not in said and "No transformer" not in said and "embedding of period 2" in said
    assert "accept if eos is at a position 1 mod 2" in said


def test_a_period_is_advised_only_where_it_helps():
    with pytest.raises(synth.InexpressibleError) as refused:
        compiled("(aaa)*", period=2)
    short = text(views.language_report("(aaa)*", refusal=refused.value).html)
    assert "only the position mod 2" in short and "--period 3" in short
    parity = text(views.language_report(language("@parity")).html)
    assert "--period" not in parity and "--scratchpad" in parity


def test_a_scratchpad_is_explained(cli, tmp_path):
    assert cli("report", "--name", "parity", "--scratchpad", "-o", tmp_path / "page.html").code == 0
    html = (tmp_path / "page.html").read_text("utf-8")
    assert (
        "<h1>scratchpad of parity</h1>" in html and "<dfn>scratchpad</dfn>" in html and "proved right" in html
    )


def test_a_trained_model_shows_its_coordinates(tmp_path):
    model = compiled("(ab)*")
    accuracy = [{"shortest": 1, "longest": 40, "words": 200, "wrong": 0}]
    report = {key: value for key, value in model.report.items() if key not in ("cascade", "check")}
    report["training"] = {"seed": 7, "steps": 50, "accuracy": accuracy}
    replace(model, cascade=None, slots=(), report=report).sealed().save(tmp_path)
    page, residuals = views.report(tmp_path, word="abb"), synth.trace(model, "abb")
    assert "come from training" in page.html and "seed 7" in page.html and "cascade" not in page.pictures
    assert "The cascade" not in page.html and "proved right" in page.html and "100.0%" in page.html
    never = replace(model.model, unembed=Affine(*(0 * x for x in model.model.unembed)))
    edited = views.report(replace(synth.Compiled.load(tmp_path), model=never)).html
    assert "The weights are wrong" in edited and "100.0%" not in edited
    last = {
        f"[{i}]coordinate {i}": [f"{x:g}" for x in residuals[-1, :, i]] for i in range(model.model.d_model)
    }
    assert last.items() <= table_rows(page.html).items()


def test_languages_and_models_are_taken_in_every_form(tmp_path):
    model = compiled("(ab)*")
    (tmp_path / "ab.json").write_bytes(model.files()["language.json"])
    forms = ["(ab)*", synth.LanguageSpec(regex="(ab)*"), tmp_path / "ab.json", model.dfa, model.cascade]
    assert len({views.dfa_picture(form).svg for form in forms}) == 1
    assert [views.language_report(form).title for form in forms[:3]] == ["(ab)*", "(ab)*", "ab.json"]
    assert views.trace(model.model, "ab").accepted and "proved right" in views.report(model.model).html
    with pytest.raises(synth.InputError, match="language_report"):
        views.report(model.dfa)


def test_a_page_never_replaces_its_input(cli, tmp_path):
    content = compiled("(ab)*").files()["language.json"]
    for name, options in [("in.json", ["-o", tmp_path / "in.json"]), ("dfa.svg", ["--svg", tmp_path])]:
        (tmp_path / name).write_bytes(content)
        assert cli("report", "--file", tmp_path / name, *options).code == 2
        assert (tmp_path / name).read_bytes() == content
    compiled("(ab)*").save(folder := tmp_path / "model")
    (folder / "tokenizer_config.json").write_text("{}")
    (tmp_path / "link.html").symlink_to(folder / "config.json")
    for output in (folder / "tokenizer_config.json", folder / "certificate.json", tmp_path / "link.html"):
        assert cli("report", folder, "-o", output).code == 2
    assert [cli("report", folder, "-o", folder / "page.html").code for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("name", ["(ab)*", "a{40}"])
def test_each_object_has_a_small_picture_without_ids(name):
    model = compiled(name)
    for subject in (model.dfa, synth.classify(model.dfa), model.cascade, model):
        svg = views.picture(subject)
        assert type(svg) is str and len(svg) < 100_000
        assert not [x for x in ElementTree.fromstring(svg).iter() if "id" in x.attrib]
    assert "the weights" in " ".join(ElementTree.fromstring(svg).itertext())


def test_a_language_in_any_form_is_pictured_by_its_minimal_dfa(tmp_path):
    compiled("(ab)*").save(tmp_path)
    nfa = NFA.from_regex("(ab)*", input_symbols={"a", "b"})
    for form in ("(ab)*", tmp_path / "language.json", synth.LanguageSpec(name="dyck-1"), nfa):
        assert synth.picture(form) == synth.picture(compiled("(ab)*").dfa)
    with pytest.raises(synth.InputError, match="not int"):
        views.picture(3)
