"""Hugging Face folders: this project's exports, and strangers' models against their own forward passes."""

import json
import re
from itertools import product
from pathlib import Path

import pytest

import synth
from synth.base.errors import InputError
from synth.evaluation import evaluate
from synth.export import export_model
from synth.language.alphabet import Alphabet
from tests import needs
from tests.runner.test_outputs import PATTERN, dyck, edges

torch, transformers, tokenizers = map(needs.module, ("torch", "transformers", "tokenizers"))
QUICK = {"lengths": [*range(7), 20], "count": 4}
DEEPER = "(a(a(ab)*b)*b)*"


@pytest.mark.parametrize("stock", [True, False])
@pytest.mark.parametrize(("predict", "wrong"), [("verdict", "aaabbb"), ("next", "aa"), ("state", "aaa")])
def test_an_export_is_right_only_for_its_language(tmp_path, stock, predict, wrong):
    export_model(dyck(predict), tmp_path, stock=stock)
    found = evaluate(tmp_path, PATTERN, **QUICK)
    assert (found.kind, found.wrong) == (predict, 0)
    assert "".join(evaluate(tmp_path, DEEPER, **QUICK).shortest_wrong) == wrong


@pytest.mark.parametrize("trusted", [False, True])
def test_an_exact_export_keeps_its_own_attention(tmp_path, monkeypatch, trusted):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "cache"))
    export_model(Path(__file__).parents[1] / "training/sample", tmp_path / "model")
    language = synth.Compiled.load(tmp_path / "model").dfa
    assert evaluate(tmp_path / "model", language, trust_remote_code=trusted, **QUICK).wrong == 0


def test_an_export_whose_code_was_edited_is_neither_run_nor_replaced_by_ours(tmp_path):
    export_model(dyck("verdict"), tmp_path)
    (tmp_path / "modeling_nope.py").write_text("raise SystemExit('the code in the folder was run')")
    with pytest.raises(InputError, match="--trust-remote-code"):
        evaluate(tmp_path, PATTERN, **QUICK)


def test_a_stock_export_that_was_changed_and_saved_again_is_judged_by_its_weights(tmp_path):
    export_model(dyck("next"), tmp_path / "stock", stock=True)
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "stock")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "stock")
    with torch.no_grad():
        model.lm_head.weight[tokenizer.eos_token_id] = 0  # no word can end any more
    model.save_pretrained(tmp_path / "changed")
    tokenizer.save_pretrained(tmp_path / "changed")
    found = evaluate(tmp_path / "changed", PATTERN, **QUICK)
    assert (found.shortest_wrong, found.causes, found.transitions) == ([], {"eos": found.wrong}, ())
    assert "only about eos" in str(found)
    assert evaluate(tmp_path / "changed", PATTERN, ignore_eos=True, **QUICK).wrong == 0


def test_a_token_classifier_is_judged_on_a_machine_s_labels(tmp_path):
    export_model(edges(), tmp_path, stock=True)
    assert evaluate(tmp_path, edges().dfa, **QUICK).wrong == 0


def unnamed(folder, compiled, order):
    """Save a right token classifier whose labels have no names, with `LABEL_n` for the column `order[n]`."""
    export_model(compiled, folder, stock=True)
    model = transformers.AutoModelForTokenClassification.from_pretrained(folder)
    model.score.weight = torch.nn.Parameter(model.score.weight[order])
    if model.score.bias is not None:
        model.score.bias = torch.nn.Parameter(model.score.bias[order])
    model.config.id2label = {number: f"LABEL_{number}" for number in range(len(order))}
    model.config.label2id = None
    model.save_pretrained(folder)


def test_unnamed_labels_that_number_the_states_otherwise_get_no_score(tmp_path):
    compiled = synth.compile("(ab)*", predict="state")
    unnamed(tmp_path, compiled, [0, 1, 2])
    found = evaluate(tmp_path, "(ab)*", **QUICK)
    assert found.wrong == 0 and "taken as ['q0', 'q1', 'q2']" in " ".join(found.notes)
    unnamed(other := tmp_path / "other", compiled, [1, 2, 0])
    for words in (QUICK, {"words": ["a"]}):
        with pytest.raises(
            InputError, match=r"LABEL_0 for 'q1', LABEL_1 for 'q2', LABEL_2 for 'q0'.*id2label"
        ):
            evaluate(other, "(ab)*", **words)
    edit_config(other, id2label={0: "q1", 1: "q2", 2: "q0"})
    assert evaluate(other, "(ab)*", **QUICK).wrong == 0


def test_a_poor_model_with_unnamed_labels_is_scored(tmp_path):
    stranger(tmp_path, transformers.GPT2ForTokenClassification, num_labels=3)
    assert evaluate(tmp_path, "(ab)*", lengths=[4]).wrong > 0


@pytest.mark.parametrize("labels", [["1", "2"], ["low", "top"], ["10", "9"]])
def test_unnamed_labels_are_a_machine_s_in_sorted_order(tmp_path, labels):
    machine = synth.Transducer.mealy(Alphabet.of("ab"), [[0, 0]], [labels])
    unnamed(tmp_path, synth.compile(machine, predict="labels"), [0, 1])
    assert evaluate(tmp_path, machine, kind="labels", **QUICK).wrong == 0


@pytest.mark.parametrize("predict", ["verdict", "next"])
@pytest.mark.parametrize(
    "language", [r"\w+ .", synth.Dfa(Alphabet.of(["go up", "eos"]), [[1, 0], [1, 0]], [False, True])]
)
def test_large_and_spaced_alphabets_find_their_tokens(tmp_path, language, predict):
    export_model(synth.compile(language, predict=predict), tmp_path, stock=True)
    assert evaluate(tmp_path, language, lengths=[0, 3, 6], count=4).wrong == 0


def stranger(folder, model_class, *, merges=False, **config):
    """Save a random GPT-2 whose tokenizer merges symbols or wants spaces, and adds no special token."""
    if merges:
        core = tokenizers.Tokenizer(tokenizers.models.BPE({"<e>": 0, "a": 1, "b": 2, "ab": 3}, [("a", "b")]))
    else:
        core = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<e>": 0, "a": 1, "b": 2, "?": 3}, "?"))
        core.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    unknown = {} if merges else {"unk_token": "?"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<e>", **unknown)
    torch.manual_seed(1)
    sizes = {"vocab_size": 4, "n_positions": 12, "n_embd": 8, "n_layer": 1, "n_head": 1}
    tokens = {"bos_token_id": 0, "eos_token_id": 0}
    model = model_class(transformers.GPT2Config(**sizes, **tokens, initializer_range=1.0, **config)).eval()
    with torch.no_grad():  # centre the last hidden states, so that a classifier gives both labels
        words = [("" if merges else " ").join(word) for word in product("ab", repeat=5)]
        last = [model.transformer(**tokenizer(x, return_tensors="pt"))[0][0, -1] for x in words]
        model.transformer.ln_f.bias -= torch.stack(last).mean(0)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return lambda word: model(**tokenizer(("" if merges else " ").join(word), return_tensors="pt")).logits[0]


@pytest.mark.parametrize("merges", [False, True])
@pytest.mark.parametrize("labels", [{0: "no", 1: "yes"}, {0: "fits", 1: "reject"}])
def test_a_classifier_gets_the_text_that_its_tokenizer_wants(tmp_path, merges, labels):
    logits = stranger(tmp_path, transformers.GPT2ForSequenceClassification, merges=merges, id2label=labels)
    words = list(map("".join, product("ab", repeat=5)))
    accepted = [labels[int(logits(word).argmax())] in ("yes", "fits") for word in words]
    wrong = sum(x != bool(re.fullmatch("[ab]*a", word)) for x, word in zip(accepted, words, strict=True))
    found = evaluate(tmp_path, "[ab]*a", count=2)
    assert 0 < sum(accepted) < 32 and found.by_length[4][:3] == (5, 32, wrong)
    assert found.by_length[-1].length == 12 and "at most 12 symbols" in " ".join(found.notes)


def test_a_roberta_gets_no_more_than_its_positions_and_its_odd_labels_are_not_guessed(tmp_path):
    stranger(tmp_path, transformers.GPT2LMHeadModel)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.RobertaConfig(
        vocab_size=4, max_position_embeddings=12, pad_token_id=0, id2label={0: "good", 1: "bad"}, **sizes
    )
    transformers.RobertaForSequenceClassification(config).save_pretrained(tmp_path)
    with pytest.raises(InputError, match="--accept-label"):
        evaluate(tmp_path, "[ab]*a", count=2)
    good, bad = (evaluate(tmp_path, "[ab]*a", count=2, accept_label=label) for label in ("good", "bad"))
    assert good.by_length[-1].length == 11 and good.wrong + bad.wrong == good.words


def test_a_stock_export_is_judged_after_gradient_steps(tmp_path):
    export_model(synth.compile("[ab]*a"), tmp_path, stock=True)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path)
    words = list(map("".join, product("ab", repeat=3)))
    batch = transformers.AutoTokenizer.from_pretrained(tmp_path)(words, return_tensors="pt")
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(20):
        model(**batch, labels=torch.ones(len(words), dtype=torch.long)).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    model.save_pretrained(tmp_path / "tuned")
    transformers.AutoTokenizer.from_pretrained(tmp_path).save_pretrained(tmp_path / "tuned")
    verdicts = model(**batch).logits.argmax(-1).tolist()
    wrong = sum(x != word.endswith("a") for x, word in zip(verdicts, words, strict=True))
    assert evaluate(tmp_path / "tuned", "[ab]*a", lengths=[3]).wrong == wrong > 0


def test_a_causal_model_predicts_the_tokens_above_the_threshold(tmp_path):
    logits = stranger(tmp_path, transformers.GPT2LMHeadModel)
    for threshold in (1e-30, 0.003, 0.9):
        shares = [(x - x.max(-1, keepdim=True).values).exp() for x in map(logits, product("ab", repeat=2))]
        unknown = sum(bool((x[:, 3] >= threshold).any()) for x in shares)
        wrong = sum(bool((x[:, :3] < threshold).any() or (x[:, 3] >= threshold).any()) for x in shares)
        found = evaluate(tmp_path, "[ab]*", lengths=[2], threshold=threshold)
        assert (found.words, found.wrong, found.causes.get("other_tokens", 0)) == (4, wrong, unknown)
        assert "its first symbol was not judged" in " ".join(found.notes)


def changed(folder, auto_class, change):
    model = auto_class.from_pretrained(folder)
    with torch.no_grad():
        change(model)
    model.save_pretrained(folder)


def edit_config(folder, **keys):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | keys))


@pytest.mark.parametrize(
    ("model_class", "keys"),
    [
        ("GPT2ForSequenceClassification", {}),
        ("GPT2ForSequenceClassification", {"num_labels": 1}),
        ("GPT2LMHeadModel", {}),
        ("GPT2ForTokenClassification", {"num_labels": 3}),
    ],
)
def test_nan_is_never_right(tmp_path, model_class, keys):
    stranger(tmp_path, getattr(transformers, model_class), **keys)
    changed(tmp_path, getattr(transformers, model_class), lambda x: x.transformer.ln_f.bias.fill_(torch.nan))
    found = evaluate(tmp_path, "(ab)*", lengths=[2, 4])
    assert found.causes == {"nan": found.words} and not found.transitions


@pytest.mark.parametrize(("others", "wrong"), [(0.0, 4), (-20.0, 0)])
def test_tokens_outside_the_alphabet_count_together(tmp_path, others, wrong):
    """Each of 500 other tokens is under the threshold, and together they take nearly half."""
    stranger(tmp_path, transformers.GPT2LMHeadModel)
    config = transformers.GPT2Config(vocab_size=503, n_embd=8, n_layer=1, n_head=1, tie_word_embeddings=False)
    model = transformers.GPT2LMHeadModel(config)
    with torch.no_grad():
        model.transformer.ln_f.weight.zero_()
        model.transformer.ln_f.bias.copy_(torch.eye(8)[0])
        model.lm_head.weight[:, 0] = torch.tensor([5.3] * 3 + [others] * 500)
    model.save_pretrained(tmp_path)
    assert evaluate(tmp_path, "[ab]*", lengths=[2]).causes.get("other_tokens", 0) == wrong


def test_every_word_must_survive_the_tokenizer(tmp_path):
    vocabulary = {x: n for n, x in enumerate(["[UNK]", "[CLS]", "[SEP]", "a", "b", "##a", "##b"])}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(tmp_path)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=16, **sizes)
    transformers.BertForSequenceClassification(config).save_pretrained(tmp_path)
    assert evaluate(tmp_path, "[ab]*a", lengths=[100], count=2).words == 2
    with pytest.raises(InputError, match=r"101 symbols.*unknown tokens; try --separator"):
        evaluate(tmp_path, "[ab]*a", lengths=[101], count=2)
    assert evaluate(tmp_path, "[ab]*a", lengths=[101], count=2, separator=" ").words == 2


def test_the_folder_chooses_neither_the_kernel_nor_the_dtype(tmp_path, monkeypatch):
    stranger(tmp_path, transformers.GPT2ForSequenceClassification)
    plain = evaluate(tmp_path, "[ab]*a", lengths=[5])
    edit_config(tmp_path, attn_implementation="no/such", _attn_implementation="no/such", dtype="bfloat16")
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("a connection was opened"))
    assert evaluate(tmp_path, "[ab]*a", lengths=[5]).to_json() == plain.to_json()
    assert (plain.dtype, evaluate(tmp_path, "a", lengths=[1], dtype="float64").dtype) == (
        "float32",
        "float64",
    )


def test_weights_of_another_shape_are_named(tmp_path):
    stranger(tmp_path, transformers.GPT2ForSequenceClassification)
    edit_config(tmp_path, id2label={"0": "no", "1": "yes", "2": "<invalid>"})
    with pytest.raises(InputError, match=r"score.weight .* has the shape \[2, "):
        evaluate(tmp_path, "[ab]*a", lengths=[5])


def test_a_known_model_type_does_not_hide_the_folder_s_own_class(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "cache"))
    folder = tmp_path / "model"
    stranger(folder, transformers.GPT2ForSequenceClassification)
    plain = evaluate(folder, "[ab]*a|b{5}", lengths=[5])
    (folder / "contrary.py").write_text(
        "import transformers\n"
        "class Contrary(transformers.GPT2ForSequenceClassification):\n"
        "    def forward(self, **inputs):\n"
        "        found = super().forward(**inputs)\n"
        "        found.logits = -found.logits\n"
        "        return found\n"
    )
    edit_config(folder, auto_map={"AutoModelForSequenceClassification": "contrary.Contrary"})
    with pytest.raises(InputError, match="--trust-remote-code"):
        evaluate(folder, "[ab]*a|b{5}", lengths=[5])
    assert (
        evaluate(folder, "[ab]*a|b{5}", lengths=[5], trust_remote_code=True).wrong == 32 - plain.wrong != 16
    )
    with pytest.raises(InputError, match="none for AutoModelForCausalLM"):
        evaluate(folder, "[ab]*a|b{5}", kind="next", trust_remote_code=True)


@pytest.mark.parametrize("predict", ["verdict", "next"])
def test_learn_finds_the_language_of_a_stock_export(cli, tmp_path, predict):
    needs.module("aalpy")
    export_model(dyck(predict), tmp_path / "model", stock=True)
    found = tmp_path / "found.json"
    outcome = cli("learn", tmp_path / "model", "--alphabet", "ab", "-o", found, "--lengths", "0-7", "--json")
    assert synth.to_dfa(found) == synth.to_dfa(PATTERN) and outcome.json["agreement"] == 1


@pytest.mark.parametrize(
    ("language", "options", "message"),
    [
        ("abc", {}, "vocabulary does not cover the alphabet: it has no token for 'c'"),
        ("ab", {"lengths": [13]}, "at most 12 symbols"),
        ("ab", {"kind": "verdict"}, "has no weights for score.weight"),
        ("ab", {"threshold": 0}, "--threshold is a share"),
        ("ab", {"separator": "-"}, "try --separator"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(tmp_path, language, options, message):
    stranger(tmp_path, transformers.GPT2LMHeadModel)
    with pytest.raises(InputError, match=message):
        evaluate(tmp_path, language, **options)


def test_a_folder_s_code_runs_only_when_it_is_trusted(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "cache"))
    folder, mark = tmp_path / "model", tmp_path / "ran"
    stranger(folder, transformers.GPT2LMHeadModel)
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "mine", "auto_map": {"AutoConfig": "mine.Config"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "mine.py").write_text(f"open({str(mark)!r}, 'w').close()")
    refused = cli("evaluate", folder, "ab")
    assert refused.code == 2 and "--trust-remote-code" in refused.err and not mark.exists()
    broken = cli("evaluate", folder, "ab", "--trust-remote-code")
    assert broken.code == 2 and "cannot load the model" in broken.err and mark.exists()
