"""No model folder is lost or mixed by a later write."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import synth
from synth.driver.folder import changed_files
from synth.model.folder import model_files
from tests.models import with_weight

SAMPLES = Path(__file__).parents[1] / "model_samples"


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_weights(folder):
    # The edited model is still right, so only its bytes can tell.
    model = synth.Compiled.load(folder).model
    edited = with_weight(model, "unembed.b_U", 0, model.unembed.b[0] - 0.25)
    (folder / "model.safetensors").write_bytes(model_files(edited)["model.safetensors"])


def edit_config(folder):
    (folder / "config.json").write_text((folder / "config.json").read_text().replace('"sharp"', '"soft"'))


def edit_language(folder):
    (folder / "language.json").write_text((folder / "language.json").read_text() + " ")


def edit_cascade(folder):
    (folder / "cascade.json").write_text((folder / "cascade.json").read_text().replace("letter", "symbol"))


def edit_weights_and_drop_the_report(folder):
    edit_weights(folder)
    (folder / "report.json").unlink()


@pytest.mark.parametrize(
    "edit", [edit_weights, edit_config, edit_language, edit_cascade, edit_weights_and_drop_the_report]
)
def test_an_edited_model_is_replaced_only_by_force(cli, tmp_path, edit):
    assert cli("compile", "(ab)*", "-o", tmp_path).code == 0
    edit(tmp_path)
    before = content(tmp_path)
    refused = cli("compile", "(ab)*", "-o", tmp_path)
    assert refused.code == 2 and "--force" in refused.err
    with pytest.raises(synth.InputError, match="may have been edited"):
        synth.compile("a").save(tmp_path)
    assert content(tmp_path) == before
    assert cli("compile", "a", "-o", tmp_path, "--force").code == 0
    assert synth.run(tmp_path, ["a", "ab"]) == [True, False]


def test_the_default_folder_is_guarded_too(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edit_weights(Path(cli("compile", "(ab)*", "--json").json["folder"]))
    assert cli("compile", "(ab)*").code == 2


@pytest.mark.parametrize("edited", [False, True])
def test_a_folder_without_digests_is_judged_by_its_cascade(cli, tmp_path, edited):
    folder = shutil.copytree(SAMPLES / "format_2", tmp_path / "old")
    assert "sha256" not in json.loads((folder / "report.json").read_text())
    if edited:
        edit_weights(folder)
    assert cli("compile", "a", "-o", folder).code == (2 if edited else 0)


def test_force_never_replaces_another_program_s_model_or_the_input(cli, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    assert cli("compile", "a", "-o", tmp_path, "--force").code == 2
    own = tmp_path / "own"
    synth.compile("(ab)*").save(own)
    before = content(own)
    refused = cli("compile", "--file", own / "language.json", "--complement", "-o", own, "--force")
    assert refused.code == 2 and "input" in refused.err and content(own) == before


def test_writers_to_one_folder_never_leave_or_show_a_mix(tmp_path):
    results = [synth.compile(pattern) for pattern in ("(ab)*", "a*b*c")]
    whole = [compiled.files() for compiled in results]

    def write_and_read(compiled, folder):
        compiled.save(folder)
        return synth.Compiled.load(folder).files()

    with ThreadPoolExecutor(4) as pool:
        for attempt in range(40):
            folder = tmp_path / str(attempt // 2)
            seen = list(pool.map(write_and_read, results * 2, [folder] * 4))
            assert all(files in whole for files in [*seen, content(folder)])
            assert not changed_files(content(folder))
