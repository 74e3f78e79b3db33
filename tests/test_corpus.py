"""The public languages through the whole pipeline. MLRegTest is in batch/test_mlregtest.py."""

import json
import re
import warnings

import pytest

import synth
from synth.base.kinds import PROFILE_CLASS
from synth.batch import run_batch
from synth.sampling import sample
from tests.batch.files import read_results

SHARDS = 4  # so that parallel runs share the work


def table_of(entry):
    table = entry["dfa"]
    fields = {
        "initial_state": table["start"],
        "final_states": table["accepting"],
        "transitions": table["transitions"],
    }
    return synth.LanguageSpec(automaton=json.dumps(fields))


def test_the_papers_languages_compile_in_each_profile_that_can(corpus):
    entries = json.loads((corpus / "papers.json").read_text())
    assert len(entries) == 42
    for entry in entries:
        dfa = synth.to_dfa(entry.get("regex") or table_of(entry), alphabet=entry["alphabet"])
        for profile, name in PROFILE_CLASS.items():
            if entry["computed"]["classes"][name]:
                report = synth.compile(dfa, attention=profile, reuse=False).report
                assert report["proof"]["status"] == "proved", entry["name"]
            else:
                with pytest.raises(synth.InexpressibleError):
                    synth.compile(dfa, attention=profile, reuse=False)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_the_weights_of_real_patterns_agree_with_re(corpus, shard):
    patterns = [json.loads(line)["pattern"] for line in (corpus / "regexes.jsonl").read_text().splitlines()]
    compiled_count = 0
    for pattern in patterns[shard::SHARDS]:
        try:
            compiled = synth.compile(pattern, reuse=False)
        except synth.InexpressibleError:
            continue
        assert compiled.report["proof"]["status"] == "proved", pattern
        with warnings.catch_warnings(action="ignore"):
            oracle = re.compile(pattern)
        # Short words only: `re` backtracks exponentially on some of these patterns.
        words = [
            "".join(example.symbols)
            for example in sample(compiled.dfa, range(19), 4, one_sided=True).examples
        ]
        words += [shortest_accepted(compiled.dfa)]
        assert synth.run(compiled, words) == [bool(oracle.fullmatch(word)) for word in words], pattern
        compiled_count += 1
    assert compiled_count >= 70


def shortest_accepted(dfa):
    words = {0: []}
    for state, row in enumerate(dfa.rows):
        for letter, target in enumerate(row):
            words.setdefault(target, [*words[state], letter])
    return "".join(dfa.alphabet.spell(words[int(dfa.accepting.argmax())]))


def models_of(batch, folder, **options):
    """Compile a batch, and return the `model` of each report once all are seen to be proved."""
    run_batch(batch, folder, options=synth.Options(**options), reuse=False)
    lines = [line for line in read_results(folder) if line["status"] != "inexpressible"]
    assert [
        line["id"] for line in lines if line.get("report", {}).get("proof", {}).get("status") != "proved"
    ] == []
    return [line["report"]["model"] for line in lines]


def test_real_patterns_are_shallow_and_small_with_counters(corpus, tmp_path):
    patterns = [json.loads(line)["pattern"] for line in (corpus / "regexes.jsonl").read_text().splitlines()]
    batch = tmp_path / "patterns.jsonl"
    batch.write_text("".join(json.dumps({"id": f"p{i}", "regex": x}) + "\n" for i, x in enumerate(patterns)))
    models = models_of(batch, tmp_path / "models", shallow=True)
    assert len(models) == 294
    assert sum(model["layers"] for model in models) <= 1_200
    assert sum(model["parameters"] for model in models) <= 2_795_587


def test_published_formulas_are_shallow(corpus, tmp_path):
    models = models_of(corpus / "formulas.jsonl", tmp_path)
    assert len(models) == 94
    assert sum(model["layers"] for model in models) <= 390
