"""The page and the command that writes it."""

import json
import re
import struct
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest

import synth
from synth import views
from synth.language.alphabet import Alphabet
from tests import needs
from tests.views.reading import Page, compiled, language, texts

AWKWARD = ["<b>x</b>", '"q"', "'", "\\", "&amp;", "]]>", "\x00", "\x1b", "\ud800", "\uffff", "אב", "<!--"]
PICTURES = ["cascade.svg", "classes.svg", "dfa.svg", "egg-box.svg", "overview.svg", "trace.svg"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    compiled("(ab)*").save("model")
    return Path("model")


def written(path="page.html"):
    return Page(Path(path).read_text("utf-8"))


def test_the_command_writes_a_whole_page_that_needs_no_network(cli, folder):
    outcome = cli("report", folder, "-o", "page.html", "--word", "abba", "--svg", "pictures", "--json")
    assert outcome.code == 0 and sorted(Path(x).name for x in outcome.json["files"]) == sorted(
        [*PICTURES, "page.html"]
    )
    page, model = written(), compiled("(ab)*")
    for said in ("The word abba is rejected", "5 different maps", "is locally R-trivial", "proved for words"):
        assert said in page.text
    assert f"{model.model.parameters:,} parameters" in page.text
    assert all(wire.name in page.text for wire in model.cascade.wires())
    assert page.tags.count("svg") == 5 and not {"script", "img", "iframe"} & set(page.tags)
    assert [value for name, value in page.attributes if name in ("src", "href")] == ["data:,"]
    assert not re.search(r"url\(|@import", page.text)
    for name in PICTURES:
        assert ElementTree.parse(Path("pictures", name)).getroot().tag.endswith("svg")


def test_the_empty_word_can_be_traced(cli, folder):
    assert cli("report", folder, "-o", "page.html", "--word", "").code == 0
    assert "The word ε is accepted" in written().text


@pytest.mark.parametrize(
    ("arguments", "said", "has_model"),
    [
        (["--regex", "(aa)*"], "No transformer of this kind exists for this language, at any size", False),
        (
            ["--regex", "(ab)*", "--attention", "sharp"],
            "too weak. It needs at least sliding+sharp attention",
            False,
        ),
        (["--name", "tomita-1", "--complement"], "complement of tomita-1", True),
        (["--name", "empty-language"], "acceptsno word", True),
        (["--regex", ""], "alphabetempty", True),
        (["--regex", "a*", "--title", "All <of> them"], "All <of> them", True),
    ],
)
def test_a_language_needs_no_folder_and_no_model(cli, tmp_path, arguments, said, has_model):
    assert cli("report", *arguments, "-o", tmp_path / "page.html").code == 0
    text = written(tmp_path / "page.html").text
    assert said in text and "The four classes" in text
    assert ("The cascade" in text) == has_model


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["modle", "-o", "page.html"], "there is no model folder modle"),
        (["model"], "say where to write"),
        (["-o", "page.html"], "name either a model folder"),
        (["model", "--regex", "a", "-o", "page.html"], "name either a model folder"),
        (["model", "--dtype", "float16", "-o", "page.html"], "a model folder has its own"),
        (["model", "-o", "model/report.json"], "is part of the model"),
        (["model", "-o", "model"], "cannot write model"),
        (["model", "--word", "abc", "-o", "page.html"], "symbol 3 of the word"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(cli, folder, arguments, problem):
    outcome = cli("report", *arguments)
    assert (outcome.code, problem in outcome.err, Path("page.html").exists()) == (2, True, False)


@pytest.mark.parametrize("name", ["language.json", "cascade.json", "report.json"])
def test_a_file_of_another_model_is_refused(cli, folder, name):
    (folder / name).write_bytes(compiled("[ab]*abb").files()[name])
    outcome = cli("report", folder, "-o", "page.html")
    assert outcome.code == 2 and "does not belong" in outcome.err


@pytest.mark.parametrize("damage", [{"proof": None}, {"witnesses": {}}, {"classes": []}, {"check": {}}])
def test_a_damaged_report_is_an_error(cli, folder, damage):
    (folder / "report.json").write_text(json.dumps(compiled("(ab)*").report | damage))
    outcome = cli("report", folder, "-o", "page.html")
    assert outcome.code == 2 and "report.json is damaged" in outcome.err


def test_only_soft_models_are_said_to_need_left_to_right_rounding():
    soft = compiled("@dyck-2", dtype="float8_e5m2")
    assert "needs left-to-right rounding" in views.report(soft).html
    assert "left-to-right" not in views.report(compiled("(ab)*")).html


def test_an_unproved_model_is_not_called_proved():
    model = compiled("(ab)*")
    unproved = replace(model, report=model.report | {"proof": {"status": "unknown", "reason": "too wide"}})
    text = Page(views.report(unproved).html).text
    assert "not proved (unknown): too wide" in text and "every length" not in text


def test_a_semigroup_past_its_limit_is_described_by_its_generators():
    page = views.language_report(language("@from-end-6"), limits=synth.Limits(semigroup_bytes=500))
    assert "egg-box" not in page.pictures
    # A letter forgets the oldest of six symbols, and its powers forget all.
    assert "too large to list" in page.html and "<td>32</td><td>1</td><td>1</td>" in page.html


@pytest.mark.parametrize("symbols", [AWKWARD, list("<>&\"'\\\x00\ud800")], ids=["names", "characters"])
def test_awkward_symbols_and_titles_stay_text(tmp_path, symbols):
    size = len(symbols)
    table = [[q + 1 if a == q else size + 1 for a in range(size)] for q in range(size + 2)]
    table[size] = [size] * size
    dfa = synth.Dfa(Alphabet.of(symbols), table, [q == size for q in range(size + 2)])
    title = '</title><script>alert("\\")</script>\udc80\x07'
    page = views.report(synth.compile(dfa, reuse=False), word=symbols, title=title)
    page.save(tmp_path / "page.html")
    read, plain = written(tmp_path / "page.html"), Page(views.report(compiled("(ab|cd){3}[a-f]*x")).html)
    assert set(read.tags) <= set(plain.tags) and dict(read.attributes).keys() <= dict(plain.attributes).keys()
    assert '</title><script>alert("\\")</script>\\udc80\\x07' in read.text
    for name in page.save_pictures(tmp_path):
        ElementTree.parse(tmp_path / name)
    spelled = [s if s.isprintable() and s != "\\" else s.encode("unicode_escape").decode() for s in symbols]
    shown = texts(page.pictures["trace"])
    assert shown[shown.index("bos") + 1 :][:size] == spelled


def test_notebooks_get_svg_and_html_whose_styles_stay_inside(tmp_path):
    page = views.report(compiled("(ab)*"))
    picture = page.pictures["dfa"]
    picture.save(tmp_path / "dfa.svg")
    assert (
        type(picture._repr_svg_()) is str
        and (tmp_path / "dfa.svg").read_text("utf-8") == picture._repr_svg_() + "\n"
    )
    assert Page(page._repr_html_()).tags[0] == "article" and page._repr_html_() in page.html
    styles = re.sub(r"/\*.*?\*/", "", "".join(re.findall(r"<style>(.*?)</style>", page._repr_html_(), re.S)))
    selectors = [x.strip() for rule in re.findall(r"([^{}]+)\{", styles) for x in rule.split(",")]
    assert len(selectors) > 40 and all(x.startswith((".synth-", "@media")) for x in selectors)


def test_the_documented_command_makes_the_readme_picture(cli, tmp_path):
    docs = Path(__file__).parents[2] / "docs"
    pattern, word = re.search(
        r"--regex '(\S+)' --word (\S+) --svg", (docs / "pictures.md").read_text("utf-8")
    ).groups()
    assert cli("report", "--regex", pattern, "--word", word, "--svg", tmp_path).code == 0
    for path in (tmp_path / "overview.svg", docs / "images" / "overview.svg"):
        shown = "".join(ElementTree.parse(path).getroot().itertext())
        assert pattern in shown and f"bos{word}eos" in shown


def test_weights_that_are_wrong_only_off_the_traced_word_are_not_called_proved(cli, folder):
    model = compiled("(ab)*")
    # Without its latch the model is still right on every prefix of abab…
    forgetful = replace(model.model.layers[1], W_O=model.model.layers[1].W_O * 0)
    replace(model, model=replace(model.model, layers=(model.model.layers[0], forgetful))).save(folder)
    assert synth.run(folder, ["b"]) == [True]
    for options, traced in [((), "b"), (("--word", "abab"), "abab")]:
        assert cli("report", folder, "-o", "page.html", *options).code == 0
        text = written().text
        assert "The weights are wrong" in text and "refuted by the word b" in text
        assert f"The word {traced} is accepted" in text and "every length" not in text


@pytest.mark.parametrize("name", ["page.svg", "page.PDF"])
def test_a_page_is_not_written_under_the_name_of_a_picture(cli, folder, name):
    outcome = cli("report", folder, "-o", name)
    assert outcome.code == 2 and "--svg DIR" in outcome.err and not Path(name).exists()


def test_pictures_of_an_earlier_language_go_and_other_files_stay(cli, tmp_path):
    assert cli("report", "--regex", "(ab)*", "--svg", tmp_path).code == 0
    (tmp_path / "trace.svg").write_text("<svg>my own</svg>")
    assert cli("report", "--regex", "(aa)*", "--svg", tmp_path).code == 0
    assert sorted(x.stem for x in tmp_path.iterdir()) == ["classes", "dfa", "egg-box", "trace"]
    assert (tmp_path / "trace.svg").read_text() == "<svg>my own</svg>"


def test_a_saved_picture_names_its_language_and_what_it_leaves_out():
    pictures = views.report(compiled("@dyck-12"), title="twelve deep", prove_again=False).pictures
    assert all(texts(picture)[0] == "twelve deep" for picture in pictures.values())
    for name in ("trace", "overview"):
        assert re.search(r"Of \d+ rows \d+ are drawn; left out", " ".join(texts(pictures[name])))
    shown, parts = " ".join(texts(pictures["trace"])), compiled("@dyck-12").cascade.levels[0].components
    assert parts[0].name in shown and not [text for text in texts(pictures["trace"]) if text.endswith("…")]


def test_a_tool_that_is_no_browser_draws_every_picture(tmp_path):
    program = needs.program("rsvg-convert")
    page = views.report(compiled("(ab)*"), title="שלום <&>")
    for name in page.save_pictures(tmp_path):
        drawn = subprocess.run([program, tmp_path / name], capture_output=True, check=True)
        picture = page.pictures[name.removesuffix(".svg")]
        assert not drawn.stderr and struct.unpack(">II", drawn.stdout[16:24]) == (
            picture.width,
            picture.height,
        )


def test_an_export_without_a_report_is_checked_and_has_one():
    page = views.report(Path(__file__).parents[1] / "export" / "release_0_1")
    assert "proved right for words of every length" in page.html
