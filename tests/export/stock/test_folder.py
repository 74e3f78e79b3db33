"""`synth export --stock`: what it writes and says, and whose language it exports. No PyTorch is needed."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

import synth
from synth.base.limits import Limits
from synth.export import export_model
from synth.language import read_written
from synth.model.form import Affine
from tests.export.machines import MEALY, PATTERN, compiled


@pytest.fixture
def source(tmp_path):
    compiled(PATTERN).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "stock"


def language_in(folder):
    return read_written((folder / "language.json").read_bytes())


def complemented(source):
    W, b = source.model.unembed
    return replace(source, model=replace(source.model, unembed=Affine(0 - W, 0.5 - b)))


@pytest.mark.parametrize(
    ("pattern", "longest", "said"),
    [
        (PATTERN, 65_536, "only in float32, and for up to 65,536"),
        ("(ab)*", None, "any length, in float32, bf"),
    ],
)
def test_the_output_and_the_card_state_the_limits_and_claim_no_proof(cli, tmp_path, pattern, longest, said):
    compiled(pattern).save(tmp_path / "model")
    arguments = ("export", tmp_path / "model", "-o", tmp_path / "stock", "--stock")
    for text in (cli(*arguments).out, (tmp_path / "stock/README.md").read_text("utf-8")):
        assert said in text and "no proof" in text and "proved" not in text.lower()
    printed = cli(*arguments, "--json").json
    assert (printed["proof"], printed["stock"]["longest"]) == (None, longest)
    config = json.loads((tmp_path / "stock/config.json").read_text())
    assert config["max_position_embeddings"] == (longest or 2**31 - 1) and not any(config["no_rope_layers"])


def test_it_needs_neither_torch_nor_tokenizers_and_gives_the_same_bytes_in_any_process(
    source, target, tmp_path
):
    code = (
        "import sys; sys.modules.update(torch=None, transformers=None, tokenizers=None);"
        "from synth.cli import main; sys.exit(main(sys.argv[1:]))"
    )
    subprocess.run([sys.executable, "-c", code, "export", source, "-o", target, "--stock"], check=True)
    again = export_model(source, tmp_path / "again", stock=True).folder
    assert all(path.read_bytes() == (again / path.name).read_bytes() for path in target.iterdir())


def test_it_replaces_an_exact_export_and_leaves_no_code(source, target):
    export_model(source, target)
    export_model(source, target, stock=True)
    assert not list(target.glob("*.py")) and not (target / "report.json").exists()
    assert "auto_map" not in (target / "config.json").read_text()


def test_edited_weights_get_their_own_language(target):
    exported = export_model(complemented(compiled(PATTERN)), target, stock=True)
    assert language_in(target) == synth.to_dfa(PATTERN, complement=True)
    assert "disagree on the word ε" in exported.notes[0]
    assert exported.notes[0] in (target / "README.md").read_text("utf-8")


def test_weights_past_the_proofs_limit_are_exported_only_as_compiled(target):
    source, limits = compiled("(a(a(ab)*b)*b)*"), Limits(explored_states=2)
    assert "has no proof" in export_model(source, target, stock=True, limits=limits).notes[0]
    with pytest.raises(synth.LimitError, match=r"not as compiled.*--max-explored-states"):
        export_model(complemented(source), target, stock=True, limits=limits)


def test_a_cascade_of_another_language_is_not_believed(target):
    mixed = replace(compiled(PATTERN), cascade=compiled("(ab)*").cascade, slots=())
    exported = export_model(mixed, target, stock=True)
    assert "cascade.json did not serve" in exported.notes[0] and exported.stock["longest"] == 65_536


@pytest.mark.parametrize(
    ("language", "kind"), [(PATTERN, "verdict"), (PATTERN, "next"), (PATTERN, "state"), (MEALY, "labels")]
)
def test_bare_weights_are_enough(target, language, kind):
    source = compiled(language, predict=kind)
    assert export_model(source.model, target, stock=True).stock["check"]["words"] > 200
    if kind in ("verdict", "labels"):
        assert language_in(target) == source.dfa


def test_a_model_with_counters_starts_again_from_its_language(target):
    source = compiled("(a(a(a(ab)*b)*b)*b)*", shallow=True)
    (note,) = export_model(source, target, stock=True).notes
    assert source.cascade.has_counters and "no counters" in note
    assert "counters" not in (target / "cascade.json").read_text()


@pytest.mark.parametrize("kind", ["verdict", "next", "state"])
@pytest.mark.parametrize("pattern", ["", "a*", "[^\\s\\S]", "(?s).*"])
def test_trivial_languages(target, pattern, kind):
    assert export_model(compiled(pattern, predict=kind), target, stock=True).stock["blocks"] <= 5
