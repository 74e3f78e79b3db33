"""`synth classify`."""

import pytest

from synth.algebra.classes import OTHER_CLASSES


def test_the_report_has_the_further_classes_and_compile_has_not(cli):
    report = cli("classify", "(aa)*", "--json").json
    assert (report["least_period"], list(report["other_classes"])) == (2, list(OTHER_CLASSES))
    assert {key for key, holds in report["other_classes"].items() if holds} == {"ac0", "solvable"}
    assert not {"least_period", "other_classes"} & cli("compile", "(ab)*", "--json").json.keys()


@pytest.mark.parametrize(
    ("language", "lines"),
    [
        (["(ab)*"], ["smallest   C-RASP, strictly local", "predicted to generalise", "a's minus b's"]),
        (["(ab|aabb)*"], ["predicted to fail", "no count separates"]),
        (["(aa)*"], ["with --period 2 one can", "In AC⁰: given the position modulo 2"]),
        (["[ab]*b"], ["smallest   definite", "k = 2: it forbids the factors a⋉, ⋊⋉."]),
        (["--name", "parity"], ["with --scratchpad one can", "the simple group C2"]),
        (["--name", "S5"], ["Not solvable", "C2, A5"]),
        (["a+b+a+b+", "--max-semigroup-bytes", "1"], ["undecided  past a limit: locally threshold testable"]),
    ],
)
def test_the_text_says_what_the_classes_mean_for_a_transformer(cli, language, lines):
    outcome = cli("classify", *language)
    assert [line for line in lines if line not in outcome.out] == []
    assert outcome.code == 0 and len(outcome.out.splitlines()) <= 15


def test_a_refusal_names_the_weakest_profile_for_its_period(cli):
    outcome = cli("compile", "(ab)*", "--period", "2", "--attention", "sliding")
    assert outcome.code == 1 and "sharp is the weakest that can with this period" in outcome.out
    assert "sliding+sharp" not in outcome.out


@pytest.mark.parametrize(
    "command",
    [
        "classify --file {0} --save-dfa {1}",
        "sample --file {0} -o {1}",
        "sample (ab)+ --within-file {0} -o {1}",
    ],
)
def test_no_output_replaces_the_input(cli, tmp_path, command):
    file, link = tmp_path / "in.json", tmp_path / "link.json"
    assert cli("classify", "(ab|ba)*", "--save-dfa", file).code == 0
    link.symlink_to(file)
    before = file.read_bytes()
    for output in (file, link):
        outcome = cli(*(part.format(file, output) for part in command.split()))
        assert (outcome.code, file.read_bytes()) == (2, before) and "would be lost" in outcome.err
