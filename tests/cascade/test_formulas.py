"""The cascade that a past formula is."""

import json
import random

import pytest

import synth
from synth.base.kinds import Profile
from synth.cascade.formulas import formula_cascades
from synth.driver.spec import LanguageSpec
from tests.language.formulas.definitions import PAST, depth, holds, random_tree, some_words, written

OWN = "the formula's own structure"


def past(formula, **options):
    return LanguageSpec(regex=formula, syntax="past-ltl", **options)


@pytest.mark.parametrize("propositions", [False, True])
def test_cascades_of_random_formulas_follow_the_definitions_within_the_bound_on_depth(propositions):
    rng = random.Random(propositions)
    for _ in range(60):
        tree, complement = random_tree(rng, PAST, ["a", "b"], rng.randint(1, 18)), rng.random() < 0.3
        alphabet, symbols = ("ab", ["{}", "{a}", "{b}", "{a,b}"]) if propositions else ("abc", "abc")
        spec = past(written(tree), propositions=propositions, alphabet=alphabet, complement=complement)
        cascades = formula_cascades(spec.read())
        assert min(cascade.layers(Profile.SOFT) for cascade in cascades) <= 2 * depth(tree) + 2
        for word in rng.sample(some_words(rng, symbols), 30):
            assert {x.accepts(word) for x in cascades} == {holds(tree, word, True) != complement}, spec


def test_they_are_lowered_and_proved():
    rng = random.Random(0)
    for _ in range(5):
        spec = past(written(random_tree(rng, PAST, ["a", "b"], 12)), propositions=True)
        for cascade in formula_cascades(spec.read()):
            compiled = synth.compile(cascade, attention="soft", reuse=False)
            assert (compiled.dfa, compiled.report["proof"]["status"]) == (spec.read().dfa, "proved")
            assert compiled.cascade == cascade  # it needed no further gate


@pytest.mark.parametrize(
    ("formula", "profile", "layers", "names"),
    [
        ("a & Y b", "sliding", 2, {"Y b", "Y (a & Y b)"}),
        ("O(b & Y O a)", "sharp", 2, {"Y O a", "Y O(b & Y O a)"}),
        ("H(b -> Y a)", "sliding+sharp", 2, {"Y a", "Y !H(b -> Y a)"}),
        ("H(b -> Y(!b S a))", "soft", 3, {"Y (!b S a)", "Y !H(b -> Y(!b S a))"}),
    ],
)
def test_a_formula_compiles_along_its_structure_with_named_slots(formula, profile, layers, names):
    compiled = synth.compile(past(formula, alphabet="abc"))
    assert (compiled.cascade.construction, compiled.model.profile) == (OWN, profile)
    assert len(compiled.model.layers) == layers
    assert names <= {slot.name for slot in compiled.slots}


def test_many_flip_flops_share_a_level():
    formula = " | ".join(f'(!"{n}" S "{n + 1}")' for n in range(20))
    assert formula_cascades(past(formula).read())[-1].layers(Profile.SOFT) == 2


def test_a_shallower_cascade_wins():
    compiled = synth.compile(past("O O O O a", alphabet="ab"))
    assert len(compiled.model.layers) == 1 and compiled.cascade.construction != OWN


@pytest.mark.parametrize("options", [["--reverse"], ["--up-to", 3], ["--predict", "next"], ["--complement"]])
def test_options_that_change_the_task_still_give_a_proved_model(cli, options, tmp_path):
    done = cli(
        "compile", "--syntax", "past-ltl", "!b S a", "--alphabet", "abc", *options, "-o", tmp_path, "--json"
    )
    assert done.json["proof"]["status"] == "proved"
    construction = json.loads((tmp_path / "cascade.json").read_text())["construction"]
    assert (construction == OWN) == (options == ["--complement"])
