"""`synth export --stock`: what it writes and says, and whose language it exports. No PyTorch is needed."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import synth
from synth.base.limits import Limits
from synth.cascade.form import Cascade
from synth.export import circuit_graph, export_model
from synth.language import read_written
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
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
        (
            PATTERN,
            65_536,
            "65,536 tokens in float32; for up to 512 tokens in TF32; for up to 64 tokens in bf",
        ),
        ("(ab)*", None, "any length in float32, TF32, bfloat16 and float16"),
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
    with pytest.raises(synth.InputError, match=r"wrong on the word ε.*--force"):
        export_model(complemented(compiled(PATTERN)), target, stock=True)
    exported = export_model(complemented(compiled(PATTERN)), target, stock=True, force=True)
    assert language_in(target) == synth.to_dfa(PATTERN, complement=True)
    assert "disagree on the word ε" in exported.notes[0]
    assert exported.notes[0] in (target / "README.md").read_text("utf-8")


def test_weights_past_the_proofs_limit_are_exported_only_as_compiled(target):
    source, limits = compiled("(a(a(ab)*b)*b)*"), Limits(explored_states=2)
    assert "has no proof" in export_model(source, target, stock=True, limits=limits).notes[0]
    with pytest.raises(synth.LimitError, match=r"not as compiled.*--max-explored-states"):
        export_model(complemented(source), target, stock=True, force=True, limits=limits)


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


@pytest.mark.parametrize("kind", ["verdict", "next", "state"])
@pytest.mark.parametrize("depth", [3, 30])
def test_bounded_dyck_keeps_its_counter(target, depth, kind):
    exported = export_model(
        compiled("(a" * depth + "b)*" * depth, predict=kind, shallow=True), target, stock=True
    )
    assert exported.stock["blocks"] <= 8 and exported.stock["reach"]["bfloat16"] == 65_536
    assert exported.notes == () and Cascade.load(target / "cascade.json").has_counters


def test_a_shallow_model_in_c_rasp_is_exported_without_its_flip_flops(target):
    source = replace(compiled(PATTERN), report={"model": {"shallow": True}})
    exported = export_model(source, target, stock=True)
    assert source.cascade.count("U3") and not Cascade.load(target / "cascade.json").count("U3")
    assert "needs no flip-flops" in exported.notes[0] and exported.stock["reach"]["bfloat16"] == 65_536
    outside = export_model(compiled("[abc]*ac*", shallow=True), target, stock=True)
    assert (outside.notes, outside.stock["reach"]["bfloat16"]) == ((), 64)


def test_a_counter_that_stops_at_0_gives_way_to_flip_flops(target):
    saturating = Dfa(
        Alphabet.of("ab"), [[i + 1, max(i - 1, 0)] for i in range(4)] + [[4, 4]], [1, 0, 0, 0, 0]
    )
    source = compiled(saturating, shallow=True)
    assert any(counter.stops_low for counter in source.cascade.counters)
    assert "No stock head holds" in export_model(source, target, stock=True).notes[0]


def test_only_a_model_with_a_period_has_rope(target):
    export_model(compiled("(aa)*", period=2).model, target, stock=True)
    assert sum(json.loads((target / "config.json").read_text())["no_rope_layers"]) == 1
    assert language_in(target) == synth.to_dfa("(aa)*")


def test_a_trained_model_is_said_to_be_rebuilt(target):
    trained = replace(compiled("(ab)*"), cascade=None, slots=(), report={"training": {}})
    assert export_model(trained, target).proof.status == "proved"
    assert "not the trained weights" in export_model(trained, target, stock=True).notes[0]


def test_a_trained_model_that_is_wrong_is_exported_only_if_its_report_says_so(target):
    def trained(status):
        report = {"training": {}, "proof": {"status": status}}
        return replace(complemented(compiled("(ab)*")), cascade=None, slots=(), report=report)

    assert export_model(trained("refuted"), target).proof.status == "refuted"
    for status, stock in (("proved", False), ("refuted", True)):
        with pytest.raises(synth.InputError, match="--force"):
            export_model(trained(status), target, stock=stock)


def test_a_seed_decides_the_basis(cli, source, tmp_path):
    def weights(name, seed):
        assert cli("export", source, "-o", tmp_path / name, "--stock", "--rotate", seed).code == 0
        return (tmp_path / name / "model.safetensors").read_bytes()

    assert weights("first", 0) == weights("second", 0) != weights("third", 1)
    for arguments in (["--rotate", 0], ["--stock", "--rotate", -1]):
        outcome = cli("export", source, "-o", tmp_path / "none", *arguments)
        assert outcome.code == 2 and "--rotate" in outcome.err


@pytest.mark.parametrize(
    ("sample", "has_directions"), [("release_50e519f.zip", False), ("rotated.zip", True)]
)
def test_stored_circuits_open(target, sample, has_directions):
    shutil.unpack_archive(Path(__file__).with_name(sample), target)
    graph = circuit_graph(target)
    carried = {slot["name"]: slot for slot in graph["embed"]["a0.h0"]["k"]["slots"]}
    assert ("direction" in carried["this token is bos"]) == has_directions
    assert (graph.nodes["a0.h0"]["stage"], graph.nodes["m0"]["kind"]) == (1, "mlp")


def test_an_earlier_stock_export_is_replaced(source, target):
    shutil.unpack_archive(Path(__file__).with_name("release_50e519f.zip"), target)
    export_model(source, target, stock=True)
    assert language_in(target) == synth.to_dfa(PATTERN)


@pytest.mark.parametrize("kind", ["verdict", "next", "state"])
@pytest.mark.parametrize("pattern", ["", "a*", "[^\\s\\S]", "(?s).*"])
def test_trivial_languages(target, pattern, kind):
    assert export_model(compiled(pattern, predict=kind), target, stock=True).stock["blocks"] <= 5
