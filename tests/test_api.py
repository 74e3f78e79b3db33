import doctest
import re
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from automata.fa.dfa import DFA
from automata.fa.nfa import NFA

import synth
from synth.base.kinds import DTYPES, PROFILE_CLASS
from tests.languages import dyck, nth_from_end


def dfa(transitions, final, symbols="ab"):
    return DFA(
        states=set(transitions),
        input_symbols=set(symbols),
        transitions=transitions,
        initial_state=0,
        final_states=set(final),
        allow_partial=True,
    )


ENDS_IN_AB = NFA(
    states={0, 1, 2},
    input_symbols={"a", "b"},
    transitions={0: {"a": {0, 1}, "b": {0}}, 1: {"b": {2}}, 2: {}},
    initial_state=0,
    final_states={2},
)
# A language, its alphabet, a pattern for it, and the states of its minimal DFA.
EDGE_CASES = {
    "the empty language": ("(?!)", "ab", "(?!)", 1),
    "only the empty word": ("", "ab", "", 2),
    "all words": ("[ab]*", None, "[ab]*", 1),
    "all nonempty words": ("[ab]+", None, "[ab]+", 2),
    "one letter": ("a{2,3}", None, "aaa?", 5),
    "an empty alphabet": ("", None, "", 1),
    "nothing over an empty alphabet": ("(?!)", None, "(?!)", 1),
    "letters that are the identity": (dfa({0: {"a": 0, "b": 0}, 1: {"a": 1, "b": 1}}, {0}), None, "[ab]*", 1),
    "an unreachable cycle": (dfa({0: {"a": 0}, 1: {"a": 2}, 2: {"a": 1}}, {0, 1}), None, "a*", 2),
    "a partial DFA": (dfa({0: {"a": 1}, 1: {"b": 0}}, {0}), None, "(ab)*", 3),
    "an NFA": (ENDS_IN_AB, None, "[ab]*ab", 3),
}


@pytest.mark.parametrize(("language", "alphabet", "pattern", "states"), EDGE_CASES.values(), ids=EDGE_CASES)
def test_edge_cases_compile_in_every_profile_that_can(language, alphabet, pattern, states, tmp_path):
    analysis = synth.classify(language, alphabet=alphabet)
    assert analysis.states == states and analysis.classes["star_free"]
    words = ["".join(word) for length in range(6) for word in product("ab", repeat=length)]
    profiles = [profile for profile, name in PROFILE_CLASS.items() if analysis.classes[name]]
    for profile, layer_norm in product(profiles, (False, True)):
        synth.compile(language, alphabet=alphabet, attention=profile, layer_norm=layer_norm).save(tmp_path)
        assert synth.run(tmp_path, words) == [bool(re.fullmatch(pattern, word)) for word in words]
        assert synth.verify(tmp_path).status == "proved"


@pytest.mark.parametrize(
    ("language", "size", "states"), [(dyck(30), 10_416, 32), (nth_from_end(10), 2_046, 1_024)]
)
def test_large_languages_compile_and_check(language, size, states):
    report = synth.compile(language).report
    assert (report["semigroup"]["size"], report["states"]) == (size, states)
    assert report["check"]["saturated"] and report["proof"]["status"] == "proved"


def test_a_language_past_the_semigroup_limit_still_compiles():
    report = synth.compile(dyck(6), limits=synth.Limits(semigroup_bytes=100)).report
    assert report["semigroup"] is None and report["proof"]["status"] == "proved"


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_saved_model_loads_whole(dtype, tmp_path):
    compiled = synth.compile(r"\w+@\w+", dtype=dtype)
    compiled.save(tmp_path)
    loaded = synth.Compiled.load(tmp_path)
    assert loaded.files() == compiled.files() and loaded.dfa == compiled.dfa
    assert loaded.accepts("é@٣") and not loaded.accepts("a@")
    assert synth.to_dfa(tmp_path / "language.json") == compiled.dfa


@pytest.mark.parametrize("name", ["language.json", "cascade.json", "report.json", "config.json"])
def test_a_damaged_or_missing_file_is_named(name, tmp_path):
    synth.compile("ab").save(tmp_path)
    (tmp_path / name).write_text("[1, 2")
    with pytest.raises(synth.InputError, match=name):
        synth.Compiled.load(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(synth.InputError, match=name):
        synth.Compiled.load(tmp_path)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: synth.classify(7), "a language is a pattern.* not int"),
        (lambda: synth.classify(re.compile("ab")), "a language is a pattern.* not Pattern"),
        (lambda: synth.run(synth.to_dfa("ab"), ["ab"]), "a model is a folder.* not Dfa"),
        (lambda: synth.run(synth.compile("ab"), [2, 3]), "a word is a string.* not int"),
        (lambda: synth.prefixes(synth.compile("ab"), None), "a word is a string"),
        (lambda: synth.trace(synth.compile("ab"), iter("ab")), "a word is a string"),
        (lambda: synth.Compiled.load(__file__), "it is a file"),
        (lambda: synth.compile("ab").save(Path(__file__, "x", "y")), "test_api.py is a file"),
        (lambda: synth.run(synth.compile("ab"), "ab"), "a list of words"),
        (lambda: synth.verify(synth.compile("ab").model), "name one"),
    ],
)
def test_misuse_is_an_input_error(call, message):
    with pytest.raises(synth.InputError, match=message):
        call()


def test_a_numpy_dtype_stands_for_its_name():
    assert synth.compile("ab", dtype=np.dtype("float16")).report["model"]["dtype"] == "float16"


def test_an_inexpressible_language_carries_its_report():
    with pytest.raises(synth.InexpressibleError) as raised:
        synth.compile("(aa)*")
    assert raised.value.report["witnesses"]["star_free"]["x"] == ["a"]


def test_every_public_name_resolves():
    assert [name for name in synth.__all__ if not hasattr(synth, name)] == []
    assert not hasattr(synth, "no_such_name")


def test_the_api_page_is_true():
    page = Path(__file__).parents[1] / "docs/api.md"
    result = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert result.attempted and not result.failed
    text = page.read_text(encoding="utf-8")
    assert [name for name in synth.__all__ if f"`{name}" not in text] == ["__version__"]
    for module, names in re.findall(r"^\| `(synth\.\w+|workers)` \| (.*?) \|", text, flags=re.MULTILINE):
        assert all(hasattr(import_module(module), name) for name in re.findall(r"`(\w+)`", names)), module


def test_a_folder_of_format_1_opens_whole():
    compiled = synth.Compiled.load(Path(__file__).parent / "model_samples/format_1")
    assert compiled.dfa == synth.to_dfa("(a(ab)*b)*") and compiled.report["semigroup"]["size"] == 14
    assert [level.prime for level in compiled.cascade.levels] == ["U3", "U3", "U2"]
    assert compiled.cascade.accepts("aabb") and not compiled.cascade.accepts("abba")
    assert "this token is bos" in [slot.name for slot in compiled.slots]
    assert synth.verify(compiled).status == "proved"


def test_a_folder_of_format_2_with_a_counter_opens_whole():
    folder = Path(__file__).parent / "model_samples/format_2"  # the next symbols of Dyck, up to depth 3
    compiled = synth.Compiled.load(folder)
    assert compiled.cascade.has_counters and compiled.slots and compiled.report["model"]["predict"] == "next"
    assert synth.outputs(compiled, "aaa") == [["eos", "a"], ["a", "b"], ["a", "b"], ["b"]]
    assert synth.verify(folder).status == "proved"


def test_a_folder_of_format_3_opens_whole():
    folder = Path(__file__).parent / "model_samples/format_3"  # (abab)* with a period of 4
    compiled = synth.Compiled.load(folder)
    assert (compiled.model.period, compiled.cascade.period) == (4, 4) and compiled.certificate
    assert synth.run(folder, ["abab", "ab", "abba"]) == [True, False, False]
    assert compiled.cascade.accepts("abab") and "rectangle" in [slot.encoding for slot in compiled.slots]
    assert synth.verify(folder).status == "proved"


def test_a_limit_shows_an_enormous_number_briefly():
    with pytest.raises(synth.LimitError, match=r"reached about 10\^5000\)"):
        synth.Limits().require("states", 10**5000)
