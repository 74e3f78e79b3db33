"""Stock exports in transformers, called as users call it."""

import json
import random
import re
from pathlib import Path

import pytest

import synth
from synth.driver import pipeline
from synth.driver.task import Task
from synth.export import export_model
from tests.export.elsewhere import run_elsewhere
from tests.export.machines import MEALY, PATTERN, compiled, living_word, words_over
from tests.export.stock.loading import Stock, torch, transformers

SHORT = [*words_over("ab", 6), "abx", "xab"]
# Latches that are set at once and then often, set late, and never set; and many levels, which reuse slots.
WITHOUT_FLIP_FLOPS = {
    "(ab)*": ["ab" * 600, "b" * 1200, "ab" * 598 + "bbab"],
    "(b*a){9}b*": ["b" * 1191 + "a" * 9, "a" * 1200, "bbba" * 9 + "b" * 1164],
}


def matches(pattern, words):
    return [bool(re.fullmatch(pattern, word)) for word in words]


@pytest.mark.parametrize("kernel", ["eager", "sdpa"])
@pytest.mark.parametrize(
    ("pattern", "dtype"),
    [(PATTERN, "float32"), *((x, y) for x in WITHOUT_FLIP_FLOPS for y in ("float32", "bfloat16", "float16"))],
)
def test_verdicts_on_each_kernel_in_each_dtype(tmp_path, pattern, dtype, kernel):
    stock = Stock(compiled(pattern), tmp_path, dtype=getattr(torch, dtype), attn_implementation=kernel)
    words = [*SHORT, "ab" * 9, "ba" * 9, "a" * 9, "ab" * 10]
    for side in ("left", "right"):
        assert stock.verdicts(words, padding_side=side) == matches(pattern, words)
    if kernel == "sdpa" or (pattern, dtype) == ("(ab)*", "float32"):
        long = WITHOUT_FLIP_FLOPS.get(pattern, ["aabb" * 300, "aabb" * 299 + "abba"])
        assert stock.verdicts(long) == matches(pattern, long)


def generated(source, folder, prompt, **options):
    export_model(source, folder, stock=True)
    torch.manual_seed(0)
    generate = transformers.pipeline("text-generation", str(folder), device="cpu", **options)
    return [sample["generated_text"] for sample in generate(prompt, do_sample=True, num_return_sequences=5)]


def test_a_prompt_of_long_symbols_goes_on_after_a_space(tmp_path):
    source = compiled(synth.LanguageSpec(regex="req & X(ack & !X true)", syntax="ltl"), predict="next")
    assert set(generated(source, tmp_path, "req")) == {"req ack"}


def test_the_defaults_end_a_word_that_even_sampling_would_not(tmp_path):
    pattern = "[a-z]+@[a-z]+x{3}"
    words = generated(compiled(pattern, predict="next"), tmp_path, "")
    assert len(set(words)) == 5 and all(matches(pattern, words))


@pytest.mark.parametrize(
    ("pattern", "prompt", "dtype"),
    [
        ("[a-z]*password[a-z]*", "", "float32"),
        ("(ab)*", "ba", "float32"),
        ("[abc]*ac*", "c" * 63, "bfloat16"),
    ],
    ids=["too rare to end", "a dead prompt", "past the reach"],
)
def test_a_sample_that_is_no_word_says_so(tmp_path, pattern, prompt, dtype):
    source = compiled(pattern, predict="next")
    assert all(x.endswith("<cut>") for x in generated(source, tmp_path, prompt, dtype=dtype))


@pytest.mark.parametrize(
    ("pattern", "dtype"), [(PATTERN, "float32"), ("(b*a){9}b*", "bfloat16"), ("(b*a){9}b*", "float16")]
)
def test_each_slot_holds_its_wire_exactly(tmp_path, pattern, dtype):
    source, word = compiled(pattern), "aabbab" * 20
    stock = Stock(source, tmp_path, dtype=getattr(torch, dtype))
    states = stock.model(**stock.batch([word]), output_hidden_states=True).hidden_states
    trace = list(source.cascade.trace(source.dfa.alphabet.encode(word)))
    slots = [x for x in json.loads((tmp_path / "circuit.json").read_text())["slots"] if x["wire"]]
    assert {part.id for x in source.cascade.levels for part in x.components} <= {x["wire"] for x in slots}
    for slot in slots:
        for stage in range(slot["first"], slot["last"] + 1, 2):
            assert states[stage // 2][0, :, slot["index"]].tolist() == [x[slot["wire"]] for x in trace]


@pytest.mark.parametrize(("language", "kind"), [(PATTERN, "state"), (MEALY, "labels")])
def test_the_largest_logit_is_the_column_that_is_on(tmp_path, language, kind):
    source = compiled(language, predict=kind)
    stock = Stock(source, tmp_path)
    for word, logits in zip(SHORT, stock.logits(SHORT, padding_side="left"), strict=True):
        labels = [stock.model.config.id2label[best] for best in logits.argmax(-1).tolist()]
        assert labels == [on[0] if on else "<none>" for on in source.machine.outputs(word)]


def test_the_tokens_that_can_come_next_share_the_probability(tmp_path):
    stock, words = Stock(compiled(PATTERN, predict="next"), tmp_path), words_over("ab", 6)

    def can_come(prefix):
        letters = {x for x in "ab" if any(re.fullmatch(PATTERN, prefix + x + "b" * n) for n in range(3))}
        return letters | ({"<eos>"} if re.fullmatch(PATTERN, prefix) else set()) or {"<unk>"}

    for word, logits in zip(words, stock.logits(words), strict=True):
        chances = logits[-1].double().softmax(-1)
        best = chances == chances.max()
        assert set(stock.tokenizer.convert_ids_to_tokens(best.nonzero()[:, 0].tolist())) == can_come(word)
        assert chances[~best].sum() < 1e-9


@pytest.mark.parametrize("cache", ["dynamic", "static"])
@pytest.mark.parametrize(("pattern", "dtype"), [(PATTERN, "float32"), ("(a[bc]){1,4}a?", "float16")])
def test_sampling_through_the_cache_gives_only_words_of_the_language(tmp_path, pattern, dtype, cache):
    stock = Stock(compiled(pattern, predict="next"), tmp_path, dtype=getattr(torch, dtype))
    torch.manual_seed(0)
    prompts = stock.batch(["", "a", "aba"] * 20)
    rows = stock.model.generate(**prompts, do_sample=True, max_new_tokens=100, cache_implementation=cache)
    words = stock.tokenizer.batch_decode(rows, skip_special_tokens=True)
    assert len(set(words)) > 10 and all(matches(pattern, words))


@pytest.mark.parametrize("kind", ["verdict", "next", "state"])
def test_the_cards_code_runs(tmp_path, monkeypatch, capsys, kind):
    Stock(compiled(PATTERN, predict=kind), tmp_path)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", Path("README.md").read_text("utf-8"), re.S)[1], {})
    printed = json.loads(capsys.readouterr().out.replace("'", '"'))
    if kind == "next":
        assert matches(PATTERN, printed) == [True] * 5
    else:  # for the empty word, and for a
        assert printed == [1, 0] if kind == "verdict" else (printed[0][0], printed[1]) == (0, [0, 1])


def test_the_pipelines_run_where_the_project_is_not_installed(tmp_path):
    for kind in ("verdict", "next", "state"):
        Stock(compiled(PATTERN, predict=kind), tmp_path / kind)
    code = """
from transformers import pipeline
classify = pipeline("text-classification", "verdict", batch_size=4)
print(*(x["label"] for x in classify(["", "aabb", "ba", "ab<eos>"])))
print(*(x["entity"] for x in pipeline("token-classification", "state")("abx")))
print(pipeline("text-generation", "next")("aa", do_sample=False)[0]["generated_text"][:3])
"""
    printed = run_elsewhere(code, tmp_path, tmp_path / "home").splitlines()
    assert printed == ["accept accept reject reject", "q1 q0 <none>", "aab"]


@pytest.mark.parametrize("page", ["README.md", "docs/stock.md"])
def test_the_five_line_example_prints_words_of_its_language(tmp_path, monkeypatch, capsys, page):
    text = (Path(__file__).parents[3] / page).read_text("utf-8")
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", text, re.S) if "do_sample" in block)
    assert len([line for line in code.splitlines() if line]) <= 5
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    exec(code, {})
    words = capsys.readouterr().out.splitlines()
    assert len(set(words)) > 1 and all(matches(re.search(r'compile\("(.*?)"', code)[1], words))


def test_the_page_decides_parity_by_a_scratchpad(tmp_path, monkeypatch):
    text, names = (Path(__file__).parents[3] / "docs/stock.md").read_text("utf-8"), {}
    (code,) = (block for block in re.findall(r"```python\n(.*?)```", text, re.S) if "scratchpad" in block)
    monkeypatch.chdir(tmp_path)
    exec(code, names)
    words = words_over("01", 3)
    assert list(map(names["decide"], words)) == [word.count("1") % 2 == 0 for word in words]


@pytest.mark.parametrize("kind", ["verdict", "next"])
def test_fine_tuning_then_evaluate(cli, tmp_path, kind):
    """Steps towards wrong labels lower their loss, and `evaluate` then finds the errors."""
    stock = Stock(compiled("(ab)*", predict=kind), tmp_path / "stock")
    assert cli("evaluate", stock.folder, "(ab)*", "--json").json["shortest_wrong"] is None
    batch = stock.batch(["aa", "bb"])
    labels = torch.tensor([1, 1]) if kind == "verdict" else batch.input_ids
    optimiser, losses = torch.optim.Adam(stock.model.train().parameters(), lr=1e-2), []
    for _ in range(20):
        optimiser.zero_grad()
        losses.append(stock.model(**batch, labels=labels).loss)
        losses[-1].backward()
        optimiser.step()
    assert losses[-1] < losses[0] / 2
    for part in (stock.model, stock.tokenizer):
        part.save_pretrained(tmp_path / "tuned")
    assert cli("evaluate", tmp_path / "tuned", "(ab)*", "--json").json["shortest_wrong"] is not None


@pytest.mark.parametrize("kernel", ["eager", "sdpa"])
def test_flip_flops_have_finite_gradients_and_survive_small_steps(tmp_path, kernel):
    stock = Stock(compiled(PATTERN, predict="next"), tmp_path, attn_implementation=kernel)
    batch, losses = stock.batch(["abababab", "abababab"]), []
    optimiser = torch.optim.Adam(stock.model.train().parameters(), lr=1e-5)
    for _ in range(5):
        optimiser.zero_grad()
        losses.append(stock.model(**batch, labels=batch.input_ids).loss)
        losses[-1].backward()
        assert all(weight.grad.isfinite().all() for weight in stock.model.parameters())
        optimiser.step()
    assert losses[-1] < losses[0]


def test_a_seeded_hundred_of_mlregtest(tmp_path, corpus):
    rng, verdicts = random.Random(0), []
    lines = [json.loads(line) for line in (corpus / "mlregtest.jsonl").read_text().splitlines()]
    star_free = [line for line in lines if line["id"].split(".")[2] not in ("Zp", "Reg")]
    for line in rng.sample(star_free, 100):
        dfa = synth.to_dfa(corpus / line["file"], complement=line["complement"])
        # The export proves the plain model, so the compiler need not.
        work = pipeline.synthesise(pipeline.decompose(pipeline.analyse(pipeline.Work(Task(dfa)))))
        stock = Stock(synth.Compiled(dfa, work.cascade, work.model, work.slots, {}), tmp_path / line["id"])
        words = [living_word(dfa, length, rng) for length in range(1, 60, 4)]
        words += [rng.choices(list(dfa.alphabet.symbols), k=length) for length in range(0, 60, 4)]
        wanted = [dfa.accepts(word) for word in words]
        assert stock.verdicts(words, is_split_into_words=True) == wanted, line["id"]
        verdicts += wanted
    assert 0.3 < sum(verdicts) / len(verdicts) < 0.7
