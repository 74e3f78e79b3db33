"""An exact export is a model folder to the other commands, also once PyTorch has edited and saved it."""

import json
import re
import shutil
from pathlib import Path

import pytest
from safetensors.numpy import load_file, save_file

from synth.export import export_model
from synth.model.folder import load_model
from tests.export.loading import compiled, load, torch

PATTERN = "(a(ab)*b)*"
RELEASED = Path(__file__).with_name("release_0_1")


def saved(folder, target, edit=lambda model: None):
    model = load(folder)[1]
    edit(model)
    model.save_pretrained(target)
    return target


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e5m2"])
@pytest.mark.parametrize("is_saved", [False, True])
def test_the_commands_open_it(cli, tmp_path, dtype, is_saved):
    folder = export_model(compiled(PATTERN, dtype=dtype), tmp_path / "exported").folder
    folder = saved(folder, tmp_path / "saved") if is_saved else folder
    assert cli("verify", folder, "--json").json["status"] == "proved"
    assert cli("run", folder, "aabb", "abba").out.split() == ["accept", "reject"]
    assert cli("extract", folder, "-o", tmp_path / "dfa.json").code == 0
    assert cli("verify", folder, "--file", tmp_path / "dfa.json").code == 0
    assert cli("report", folder, "-o", tmp_path / "page.html").code == 0
    assert cli("export", folder, "-o", tmp_path / "stock", "--stock").code == 0


def test_edited_weights_are_proved_again(cli, tmp_path):
    def complement(model):
        model.unembed.W_U.neg_()
        model.unembed.b_U.neg_().add_(0.5)

    folder = saved(
        export_model(compiled(PATTERN), tmp_path / "exported").folder, tmp_path / "not", complement
    )
    refuted = cli("verify", folder, "--json")
    assert (refuted.code, refuted.json["word"]) == (1, [])
    assert cli("verify", folder, PATTERN, "--complement").code == 0


def test_an_edit_that_the_dtype_cannot_hold_is_run_and_saved_rounded(tmp_path):
    tokenizer, model = load(export_model(compiled(PATTERN), tmp_path / "exported").folder)
    model.unembed.b_U.fill_(0.1)
    model.unembed.W_U.zero_()
    model.save_pretrained(tmp_path / "saved")
    held = torch.tensor(0.1).bfloat16().item()
    assert model(**tokenizer([""], return_tensors="pt")).logits[0, 1] == held
    assert load_model(tmp_path / "saved").unembed.b.tolist() == [held]


def test_a_stored_weight_that_the_dtype_cannot_hold_is_refused(cli, tmp_path):
    path = (
        saved(export_model(compiled(PATTERN), tmp_path / "exported").folder, tmp_path) / "model.safetensors"
    )
    weights = load_file(path)
    save_file(weights | {"unembed.b_U": weights["unembed.b_U"] + 0.1}, path)
    outcome = cli("verify", tmp_path)
    assert outcome.code == 2 and "unembed.b_U holds" in outcome.err and "torch.bfloat16" in outcome.err


@pytest.mark.parametrize(("name", "pattern"), [("release_0_2", "(ab)*"), ("with_period", "(abab)*")])
def test_a_stored_export_of_next_opens(cli, name, pattern):
    folder = RELEASED.with_name(name)
    assert cli("verify", folder, pattern).code == 0
    tokenizer, model = load(folder)
    can_end = model(**tokenizer("ababab", return_tensors="pt")).logits[0, :, tokenizer.eos_token_id] > 0
    assert can_end.tolist() == [bool(re.fullmatch(pattern, "ababab"[:n])) for n in range(7)]


def test_an_export_of_the_first_release_opens(cli, tmp_path):
    assert cli("verify", RELEASED, "(ab)*").code == 0
    assert cli("run", RELEASED, "ab", "ba").out.split() == ["accept", "reject"]
    assert cli("report", RELEASED, "-o", tmp_path / "page.html").code == 0
    tokenizer, model = load(RELEASED)
    assert model(**tokenizer(["ab", "ba"], return_tensors="pt")).logits.argmax(-1).tolist() == [1, 0]
    (shutil.copytree(RELEASED, tmp_path / "copy") / "vocabulary.json").unlink()
    outcome = cli("verify", tmp_path / "copy")
    assert outcome.code == 2 and "has no vocabulary.json" in outcome.err


@pytest.mark.parametrize("command", ["verify", "run", "extract", "report", "export"])
def test_a_stock_folder_is_pointed_to_evaluate(cli, tmp_path, command):
    folder = export_model(compiled(PATTERN), tmp_path / "stock", stock=True).folder
    rest = {"verify": [], "run": ["ab"]}.get(command, ["-o", tmp_path / "out"])
    outcome = cli(command, folder, *rest)
    assert outcome.code == 2 and "synth evaluate" in outcome.err


def test_an_unknown_kind_of_head_is_an_error(cli, tmp_path):
    folder = export_model(compiled(PATTERN), tmp_path).folder
    config = json.loads((folder / "config.json").read_text())
    config["layers"][0]["attention"] = "hard"
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="'hard'"):
        load(folder)
    assert "layer 0 needs an attention" in cli("verify", folder).err


def test_it_is_frozen_until_gradients_are_asked_for_and_can_then_be_tuned_and_saved(cli, tmp_path):
    tokenizer, model = load(export_model(compiled("(ab)*"), tmp_path / "exported").folder)
    batch = tokenizer(["ab"], return_tensors="pt")
    assert not model(**batch).logits.requires_grad
    model.unembed.requires_grad_()
    model(**batch, labels=torch.tensor([0])).loss.backward()
    assert model.unembed.b_U.grad.item() == pytest.approx(torch.sigmoid(torch.tensor(1.0)).item())
    torch.optim.SGD(model.unembed.parameters(), lr=3).step()
    assert model(**batch).logits.argmax().item() == 0
    model.save_pretrained(tmp_path / "tuned")
    assert cli("run", tmp_path / "tuned", "ab").out.split() == ["reject"]


def test_the_input_embeddings_are_the_models(tmp_path):
    embeddings = load(export_model(compiled(PATTERN), tmp_path).folder)[1].get_input_embeddings()
    wanted = compiled(PATTERN).model.W_E
    assert embeddings.weight.tolist() == embeddings(torch.arange(len(wanted))).tolist() == wanted.tolist()


def test_the_weights_stay_off_a_device_without_float64(tmp_path):
    class OnMps:
        device = torch.device("mps")

    tokenizer, model = load(export_model(compiled(PATTERN), tmp_path).folder)
    with pytest.warns(UserWarning, match="MPS"):
        model._apply(lambda weight: OnMps)  # what `to("mps")` does, where there is such a device
    assert model(**tokenizer(["ab"], return_tensors="pt")).logits.argmax(-1).tolist() == [1]
