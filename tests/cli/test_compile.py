import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from synth.driver import pipeline
from synth.driver.folder import FILES
from synth.model.form import Affine

CLASSIFY_KEYS = {
    "alphabet",
    "states",
    "accepts_empty",
    "semigroup",
    "classes",
    "weakest_profile",
    "witnesses",
}


def test_compile_says_what_it_made_and_run_answers_from_it(cli, tmp_path):
    outcome = cli("compile", "(a(ab)*b)*", "-o", tmp_path / "dyck2")
    assert outcome.code == 0
    for fact in ("4 states", "14 elements", "not locally R-trivial, star-free", "U3", "parameters", "proved"):
        assert fact in outcome.out
    assert sorted(os.listdir(tmp_path / "dyck2")) == sorted(FILES)
    assert cli("run", tmp_path / "dyck2", "aabb", "abba").out == "accept\nreject\n"


def test_the_json_report_is_the_folder_s_and_extends_classify(cli, tmp_path):
    report = cli("compile", "(ab)*", "-o", tmp_path, "--json").json
    classified = cli("classify", "(ab)*", "--json").json
    assert report == json.loads((tmp_path / "report.json").read_text())
    further = {"least_period", "other_classes", "other_explanations", "other_witnesses"}
    assert set(classified) >= CLASSIFY_KEYS and classified.keys() - report.keys() == further
    assert all(classified[key] == report[key] for key in classified.keys() - further)
    assert report["semigroup"] == {"size": 5, "monoid_size": 6, "idempotents": 3, "d_classes": 2}
    assert (report["model"]["profile"], report["model"]["layers"]) == ("sliding+sharp", 2)
    assert report["model"]["least_depth"] and not report["reused"]
    assert cli("compile", "|a(ba)*b", "-o", tmp_path, "--json").json["reused"]


def test_without_a_folder_each_model_gets_one_of_its_own(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    requests = [["a*b"], ["a*b", "--dtype", "float16"], ["ab*"]]
    folders = {cli("compile", *request, "--json").json["folder"] for request in requests}
    assert len(folders) == 3 and set(os.listdir()) == folders


@pytest.mark.parametrize(
    ("arguments", "failing", "advice"),
    [
        (["(ab)*", "--attention", "sharp"], "r_trivial", "--attention sliding+sharp can"),
        (["a*b*", "--attention", "sliding"], "definite", "--attention sharp can"),
        (["(a(ab)*b)*", "--attention", "sliding+sharp"], "locally_r_trivial", "--attention soft can"),
        (["(aa)*"], "star_free", "no profile can"),
        (["(aa)*", "--attention", "sharp"], "r_trivial", "no profile can"),
    ],
)
def test_a_language_outside_the_profile_exits_1_with_its_witness(cli, tmp_path, arguments, failing, advice):
    outcome = cli("compile", *arguments, "-o", tmp_path / "model", "--json")
    assert outcome.code == 1 and advice in outcome.err
    assert failing in outcome.json["witnesses"] and outcome.json["status"] == "inexpressible"
    assert not (tmp_path / "model").exists()
    assert cli("classify", arguments[0]).code == 0


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ([], 2, "name a language"),
        (["a", "--regex", "b"], 2, "give the pattern once"),
        (["a", "--name", "parity"], 2, "found regex and name"),
        (["(a"], 2, "position 0"),
        (["a", "--dtype", "int8"], 2, "dtype must be one of"),
        (["a", "--attention", "hard"], 2, "attention must be one of"),
        (["a", "--max-states", "0"], 2, "--max-states"),
        (["a", "--no-such-option"], 2, "--no-such-option"),
        (["a{50}", "--max-states", "10"], 3, "--max-states"),
    ],
)
def test_bad_requests_get_their_exit_code_and_cause(cli, tmp_path, arguments, code, message):
    outcome = cli("compile", *arguments, "-o", tmp_path / "model", "--json")
    assert outcome.code == code and message in outcome.json["error"] and message in outcome.err
    assert not (tmp_path / "model").exists()


def test_alphabet_and_complement_change_the_language(cli, tmp_path):
    assert cli("classify", "[ab]*a", "--json").json["classes"]["definite"]
    assert not cli("classify", "[ab]*a", "--alphabet", "abc", "--json").json["classes"]["definite"]
    cli("compile", "--regex", "-?1+", "--alphabet", "-01", "--complement", "-o", tmp_path)
    assert cli("run", tmp_path, "--", "-11", "10", "", "2").out.split() == [
        "reject",
        "accept",
        "accept",
        "reject",
    ]


def test_the_minimal_dfa_can_be_saved_and_read_again(cli, tmp_path):
    for name in ("dfa.json", "dfa.dot", "dfa.jff"):
        report = cli("classify", "(ab)*", "--save-dfa", tmp_path / name, "--json").json
        assert cli("classify", "--file", tmp_path / name, "--json").json == report


def test_a_folder_keeps_the_user_s_files(cli, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert [cli("compile", pattern, "-o", tmp_path).code for pattern in ("a", "b")] == [0, 0]
    assert (tmp_path / "notes.txt").read_text() == "mine"
    other = tmp_path / "other"
    other.mkdir()
    (other / "config.json").write_text('{"model_type": "gpt2"}')
    for target in (other, tmp_path / "notes.txt", tmp_path / "notes.txt" / "below"):
        assert cli("compile", "a", "-o", target).code == 2
    assert os.listdir(other) == ["config.json"] and "gpt2" in (other / "config.json").read_text()


def test_a_wrong_model_is_an_error_and_is_never_written(cli, tmp_path, monkeypatch):
    lower = pipeline.lower

    def faulty(*arguments, **options):
        model, slots = lower(*arguments, **options)
        return replace(model, unembed=Affine(model.unembed.W, model.unembed.b + 1)), slots

    monkeypatch.setattr(pipeline, "lower", faulty)
    outcome = cli("compile", "(ab)*", "-o", tmp_path / "model")
    assert outcome.code == 4 and "not in the language" in outcome.err
    assert not (tmp_path / "model").exists()
    monkeypatch.setattr(pipeline, "lower", lower)
    assert not cli("compile", "(ab)*", "-o", tmp_path / "model", "--json").json["reused"]


@pytest.mark.parametrize("pattern", ["[abc]*ab[abc]*ca[abc]*", "(a(ab|c)*b)*c?"])
def test_equal_input_gives_equal_bytes_whatever_the_hash_seed(pattern, tmp_path):
    for seed in "12":
        command = [sys.executable, "-m", "synth", "compile", pattern, "--no-reuse", "-o", tmp_path / seed]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True, capture_output=True)
    for name in FILES:
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_a_small_job_loads_no_heavy_library(tmp_path):
    heavy = {"numba", "networkx", "automata", "celery", "fastapi", "torch", "pydot", "workers"}
    script = "import sys; from synth.cli import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", script, "compile", "(ab)*", "-o", tmp_path]
    loaded = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    assert "numpy" in loaded and not heavy.intersection(loaded)


@pytest.mark.parametrize(
    "arguments",
    [
        ("classify", "--name", "u1", "--name", "u2"),
        ("classify", "a", "--max-states=5", "--max-states", "6"),
        ("compile", "a", "-o", "first", "--output", "second"),
        ("catalog", "add", "mine", "--regex", "a", "--regex", "b"),
        ("submit", "--regex", "a", "--regex", "b"),
    ],
)
def test_an_option_given_twice_is_refused(cli, arguments):
    outcome = cli(*arguments)
    assert outcome.code == 2 and "is given 2 times" in outcome.err


def test_a_flag_may_be_repeated(cli):
    assert cli("classify", "a", "--json", "--json").json["states"] == 3


def test_a_least_depth_names_its_profile_and_shallow_is_suggested(cli, tmp_path):
    deep = cli("compile", "a{50}", "-o", tmp_path / "deep")
    assert "51 layers" in deep.out and "no sliding model has fewer layers" in deep.out
    assert "--shallow" in deep.err
    shallow = cli("compile", "a{50}", "--shallow", "-o", tmp_path / "shallow")
    assert "1 layer," in shallow.out and "1 counter" in shallow.out and "--shallow" not in shallow.err
    assert "--shallow" not in cli("compile", "[ab]*a[ab]{4}", "-o", tmp_path / "window").err
