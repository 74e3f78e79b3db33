import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from synth.base.errors import InexpressibleError, LimitError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.driver import pipeline
from synth.driver import reuse as reuse_rule
from synth.driver.reuse import compile_or_reuse, result_key
from synth.driver.task import Task
from synth.language import read_pattern
from synth.store import clear_store, store_folder, stored_results

SAMPLES = Path(__file__).parent / "store_samples"


def compiled(pattern="(ab)*", alphabet=None, limits=None, reuse=True, **options):
    dfa = read_pattern(pattern, alphabet=alphabet).dfa
    return compile_or_reuse(Task(dfa, Options(**options), limits or Limits()), reuse=reuse)


def reused(*arguments, **keywords):
    return compiled(*arguments, **keywords).report["reused"]


def test_another_spelling_gets_the_same_files_without_compiling(monkeypatch):
    first = compiled("(ab)*")
    monkeypatch.delattr(pipeline, "compile_task")
    second = compiled("|a(ba)*b")
    assert not first.report["reused"]
    assert second.report == first.report | {"reused": True}
    assert second.files() | {"report.json": b""} == first.files() | {"report.json": b""}


@pytest.mark.parametrize(
    "change",
    [
        {"pattern": "(ba)*"},
        {"alphabet": "abc"},
        {"dtype": "float16"},
        {"layer_norm": True},
        {"attention": "soft"},
        {"shallow": True},
        {"predict": "next"},
    ],
    ids=str,
)
def test_another_language_or_option_is_compiled_afresh(change):
    compiled()
    assert [reused(**change), reused(**change), reused()] == [False, True, True]


def test_another_compiler_does_not_reuse(monkeypatch):
    compiled()
    monkeypatch.setattr(reuse_rule, "compiler_version", lambda: "99.0")
    assert not reused()


@pytest.mark.parametrize("order", [(None, "sliding+sharp"), ("sliding+sharp", None)])
def test_the_default_profile_shares_an_entry_with_its_name(order):
    assert [reused(attention=attention) for attention in order] == [False, True]
    assert len(stored_results()) == 1


def test_a_stronger_profile_is_never_taken_for_the_default():
    compiled(attention="soft")
    assert compiled().model.profile == "sliding+sharp"
    with pytest.raises(InexpressibleError):
        compiled(attention="sharp")


def test_a_shallow_result_answers_only_the_request_that_made_it():
    pattern = "(a(ab)*b)*"
    compiled(pattern, shallow=True, attention="soft")
    assert [reused(pattern, shallow=True), reused(pattern, shallow=True)] == [False, True]
    assert reused(pattern, shallow=True, require_proof=True)


def test_a_full_store_drops_the_result_that_was_used_longest_ago(monkeypatch):
    patterns = ["ab", "cd", "ef", "gh"]
    for pattern in patterns:
        compiled(pattern)
    for age, entry in enumerate(stored_results()):
        os.utime(store_folder() / f"{entry.key}.result", (age, age))
    limit = sum(entry.bytes for entry in stored_results()) * 6 // 5
    monkeypatch.setenv("SYNTH_STORE_BYTES", str(limit))
    assert [reused("ab"), reused("ij")] == [True, False]
    assert [entry.summary["alphabet"] for entry in stored_results()] == ["ef", "gh", "ab", "ij"]
    for pattern in ("kl", "mn", "op"):
        compiled(pattern)
        assert sum(entry.bytes for entry in stored_results()) <= limit


def test_a_result_larger_than_the_store_is_given_and_not_kept(monkeypatch):
    monkeypatch.setenv("SYNTH_STORE_BYTES", "100")
    assert (compiled().accepts("ab"), stored_results()) == (True, [])


def test_a_bad_size_limit_is_named(monkeypatch, cli, tmp_path):
    monkeypatch.setenv("SYNTH_STORE_BYTES", "1G")
    outcome = cli("compile", "a", "-o", tmp_path / "model")
    assert (outcome.code, "SYNTH_STORE_BYTES" in outcome.err) == (2, True)


def test_the_store_never_changes_what_a_limit_does():
    assert compiled(limits=Limits(semigroup_bytes=1)).report["semigroup"] is None
    assert compiled().report["semigroup"]["size"] == 5
    with pytest.raises(LimitError, match="--max-parameters"):
        compiled(limits=Limits(parameters=5))
    assert reused(limits=Limits(pattern_length=10**6))


def test_a_key_depends_on_the_limit_that_can_leave_a_proof_unknown():
    dfa = read_pattern("a*").dfa
    assert result_key(Task(dfa), "sharp") != result_key(Task(dfa, limits=Limits(explored_states=1)), "sharp")


def test_without_reuse_the_store_is_neither_read_nor_written():
    assert not reused(reuse=False)
    assert stored_results() == []
    compiled()
    assert not reused(reuse=False)


DAMAGE = {
    "emptied": lambda content: b"",
    "cut short": lambda content: content[:-9],
    "one bit of the weights": lambda content: content[:-400] + bytes([content[-400] ^ 1]) + content[-399:],
    "the summary": lambda content: content.replace(b'"states": 3', b'"states": 4'),
    "another entry's content": lambda content: next(SAMPLES.iterdir()).read_bytes(),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_is_noticed_and_rebuilt(damage, cli):
    files = compiled().files()
    [path] = store_folder().iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert "damaged" in cli("store", "list").out
    assert compiled().files() == files
    assert reused()


def test_concurrent_writers_leave_one_whole_entry():
    with ThreadPoolExecutor(6) as pool:
        weights = {result.files()["model.safetensors"] for result in pool.map(compiled, ["(ab)*"] * 12)}
    assert len(weights) == len(list(store_folder().iterdir())) == 1
    assert reused()


def test_a_home_that_cannot_be_written_costs_only_the_reuse(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SYNTH_HOME", str(tmp_path / "file"))
    assert [reused(), reused()] == [False, False]
    assert (stored_results(), clear_store()) == ([], 0)


def test_the_store_is_listed_and_cleared_and_the_catalog_stays(cli):
    compiled("[ab]*a", dtype="float16")
    cli("catalog", "add", "mine", "a+b")
    [entry] = cli("store", "list", "--json").json
    assert (entry["profile"], entry["dtype"], entry["states"], entry["damaged"]) == (
        "sliding",
        "float16",
        2,
        False,
    )
    assert entry["key"][:12] in cli("store", "list").out
    assert cli("store", "clear", "--json").json == {"deleted": 1}
    assert cli("store", "list", "--json").json == []
    assert cli("catalog", "show", "mine").code == 0


def test_an_entry_of_format_1_still_opens():
    shutil.copytree(SAMPLES, store_folder())
    [entry] = stored_results()
    assert (entry.summary["states"], entry.summary["profile"]) == (2, "sliding")
