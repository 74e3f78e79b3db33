"""`synth export`: what it writes, what it refuses, and the model card. None of it needs PyTorch."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import synth
from synth.export import export_model
from synth.export.manifest import write_export
from synth.model.form import Affine
from tests.models import random_model


@pytest.fixture(scope="module")
def alternating():
    return synth.compile("(ab)*", reuse=False)


@pytest.fixture
def source(tmp_path, alternating):
    alternating.save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "exported"


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def card(folder):
    return (folder / "README.md").read_text(encoding="utf-8")


def test_the_command_keeps_the_weights_byte_for_byte(cli, source, target, tmp_path, alternating):
    before = contents(source)
    outcome = cli("export", source, "-o", target, "--json")
    assert (outcome.code, outcome.json["folder"], outcome.json["proof"]["status"]) == (
        0,
        str(target),
        "proved",
    )
    assert contents(source) == before
    for name in ("model.safetensors", "language.json", "cascade.json"):
        assert contents(target)[name] == before[name]
    assert contents(export_model(alternating, tmp_path / "from memory").folder) == contents(target)


def test_exporting_imports_neither_torch_nor_transformers(source, target):
    code = (
        "import sys; sys.modules.update(torch=None, transformers=None);"
        "from synth.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    subprocess.run([sys.executable, "-c", code, "export", source, "-o", target], check=True)
    assert (target / "modeling_nope.py").is_file()


def test_two_files_are_enough_and_leave_nothing_stale(cli, source, target):
    export_model(source, target)
    for name in ("language.json", "cascade.json", "report.json"):
        (source / name).unlink()
    outcome = cli("export", source, "-o", target, "--json")
    assert (outcome.code, outcome.json["proof"]) == (0, None) and "Not proved" in outcome.err
    assert not {"language.json", "cascade.json"} & set(contents(target))
    assert json.loads(contents(target)["config.json"])["slots"] == [] and "Not proved" in card(target)


def test_an_export_of_an_earlier_release_is_replaced_and_other_files_stay(source, target):
    shutil.copytree(Path(__file__).with_name("earlier"), target)
    (target / "notes.txt").write_text("mine")
    export_model(source, target)
    assert json.loads(contents(target)["config.json"])["profile"] == "sliding+sharp"
    assert contents(target)["notes.txt"] == b"mine"


def test_an_interrupted_export_can_be_repeated(source, target):
    whole = contents(export_model(source, target).folder)
    for name in ("export.json", "README.md"):
        (target / name).unlink()
    assert contents(export_model(source, target).folder) == whole


@pytest.mark.parametrize("exported_before", [False, True])
@pytest.mark.parametrize("name", ["README.md", "config.json", "model.safetensors", "hooks.py", "export.json"])
def test_files_of_others_and_edited_files_are_kept(cli, source, target, name, exported_before):
    export_model(source, target) if exported_before else target.mkdir()
    (target / name).write_text("{}")
    before = contents(target)
    outcome = cli("export", source, "-o", target)
    assert outcome.code == 2 and name in outcome.err and contents(target) == before
    is_ours = exported_before and name != "export.json"
    assert ("--force" in outcome.err) == is_ours
    assert cli("export", source, "-o", target, "--force").code == (0 if is_ours else 2)
    assert (contents(target) == before) != is_ours


def test_an_edited_file_is_not_left_beside_another_export(cli, source, target):
    export_model(source, target)
    (target / "hooks.py").write_text("# mine")
    assert cli("export", source, "-o", target, "--stock").code == 2
    assert cli("export", source, "-o", target, "--stock", "--force").code == 0
    assert not list(target.glob("*.py"))


def test_two_writers_leave_one_whole_export(target):
    drafts = [
        {f"{i}.json": letter * 1000 for i in range(start, 12)} for start, letter in enumerate((b"a", b"b"))
    ]
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            list(pool.map(partial(write_export, target), drafts))
            assert {name: x for name, x in contents(target).items() if name != "export.json"} in drafts


def test_the_certificate_goes_along(target, alternating):
    export_model(replace(alternating, certificate=alternating.certificate or b"{}"), target)
    assert contents(target)["certificate.json"] == (alternating.certificate or b"{}")


def test_model_folders_and_exports_never_replace_each_other(cli, source, target, tmp_path):
    (tmp_path / "link").symlink_to(source)
    other = shutil.copytree(source, tmp_path / "other")
    before, exported = contents(source), contents(export_model(source, target).folder)
    for place in (source, tmp_path / "link"):
        outcome = cli("export", source, "-o", place, "--force")
        assert outcome.code == 2 and "the model's own folder" in outcome.err
    for place in (other, source / "config.json", source / "config.json" / "below"):
        assert cli("export", source, "-o", place, "--force").code == 2
    assert cli("compile", "a*", "-o", target).code == 2
    assert contents(source) == contents(other) == before and contents(target) == exported


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("config.json", "{}"),
        ("model.safetensors", "junk"),
        ("language.json", "{"),
        ("cascade.json", "[]"),
        ("cascade.json", '{"slots": [{"index": 999, "name": "x", "first": 0, "last": 0}]}'),
        ("cascade.json", '{"slots": [{"index": "0", "name": "x", "first": 0, "last": 0}]}'),
    ],
)
def test_a_damaged_file_is_named(cli, source, target, name, content):
    (source / name).write_text(content)
    outcome = cli("export", source, "-o", target)
    assert outcome.code == 2 and name in outcome.err and not target.exists()


def test_the_card_gives_the_language_and_its_proof(source, target):
    assert export_model(source, target).notes == ()
    for line in ("alphabet           ab", "shortest accepted  ε", "0 *    1  2", "Proved: "):
        assert line in card(target)
    assert "needs left-to-right rounding" not in card(target)


def test_the_card_does_not_believe_the_report(cli, source, target, alternating):
    silent = Affine(alternating.model.unembed.W * 0, alternating.model.unembed.b * 0)
    replace(alternating, model=replace(alternating.model, unembed=silent)).save(source)
    for options in ([], ["--stock"]):
        outcome = cli("export", source, "-o", target, *options)
        assert outcome.code == 2 and "wrong on the word ε" in outcome.err and not target.exists()
    exported = export_model(source, target, force=True)
    assert exported.proof.status == "refuted" and exported.notes[0].endswith("the word ε")
    assert exported.notes[0] in card(target) and "Proved" not in card(target)


def test_a_soft_model_says_that_it_needs_its_order(target):
    exported = export_model(synth.compile("(ab)*", attention="soft", reuse=False), target)
    assert "This model needs left-to-right rounding." in card(target) and "left-to-right" in exported.notes[0]


def test_symbols_cannot_close_a_code_block(target):
    export_model(random_model(0, alphabet=["```", "\n# x", "\ud800"]), target)
    lines = card(target).splitlines()
    assert [line for line in lines if line.startswith("````")] == ["````text", "````", "````python", "````"]
    assert "# x" not in lines
