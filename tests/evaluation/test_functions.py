"""Functions with a known fault, and what `evaluate` finds of it."""

import json
import re
from itertools import accumulate
from xml.etree import ElementTree

import numpy as np
import pytest

import synth
from synth.base.errors import InputError
from synth.evaluation import evaluate
from synth.language.alphabet import Alphabet
from tests.runner.test_outputs import PATTERN, can_come, dyck, edges


def each(verdict):
    return lambda words: [verdict("".join(word)) for word in words]


def matching(pattern):
    return each(lambda word: bool(re.fullmatch(pattern, word)))


@pytest.mark.parametrize("pattern", [PATTERN, r"\w+@\w+", r"\d{3}", "", "(aaa)*"])
def test_a_right_function_has_no_mistake(pattern):
    found = evaluate(matching(pattern), pattern, count=4)
    assert (found.wrong, found.shortest_wrong, found.transitions) == (0, None, ())
    assert found.words > 0 and "no proof" in str(found) and "no proof" in found.to_json()["caveat"]


def test_the_counts_are_those_of_the_words_that_were_asked():
    asked = []

    def ends_in_a(words):
        asked.extend(map("".join, words))
        return np.array([word[-1:] == ["a"] for word in words])

    found = evaluate(ends_in_a, "[abc]*ac*", lengths=[2, 30], count=6)
    tested = asked[: found.words]
    assert len(set(asked)) == len(asked) and {len(word) for word in tested} == {2, 30}
    assert found.wrong == sum(bool(re.fullmatch(".*ac+", word)) for word in tested)
    assert found.by_length[0] == (2, 9, 1, 4, 1)


def test_a_model_that_forgets_is_caught_by_cycles_and_traced_to_the_loop():
    found = evaluate(matching("[abc]*ac{0,40}"), "[abc]*ac*", count=20)
    assert "".join(found.shortest_wrong) == "a" + "c" * 41
    assert [x[:3] for x in found.transitions] == [("q1", "c", "q1")]
    assert all(row.wrong == 0 for row in found.by_length if row.length <= 41)


def test_a_fault_at_depth_is_shrunk_to_its_shortest_word():
    def shallow(word):
        depths = list(accumulate((1 if x == "a" else -1 for x in word), initial=0))
        return depths[-1] == 0 and min(depths) == 0 and max(depths) < 12

    found = evaluate(each(shallow), synth.LanguageSpec(name="dyck-12"), count=10)
    assert "".join(found.shortest_wrong) == "a" * 12 + "b" * 12


def test_a_fault_that_only_length_brings_is_shrunk_to_that_length():
    found = evaluate(
        each(lambda word: len(word) < 70 and bool(re.fullmatch("(ab)*", word))), "(ab)*", count=4
    )
    assert "".join(found.shortest_wrong) == "ab" * 35


def test_the_empty_word_and_symbols_of_one_class_are_tested():
    assert evaluate(matching("a+"), "a*", count=2).shortest_wrong == []
    assert evaluate(matching("(?!xyx$)[xy]*"), "[xy]*", count=2).shortest_wrong == ["x", "y", "x"]


def test_next_symbols_are_judged_at_every_position():
    def outputs(word):
        return [can_come(word[:i]) for i in range(len(word) + 1)]

    options = {"kind": "next", "lengths": range(9), "count": 3}
    assert evaluate(each(outputs), PATTERN, **options).wrong == 0
    found = evaluate(each(outputs), "(a(a(ab)*b)*b)*", **options)
    assert (found.shortest_wrong, found.transitions[0].symbol) == (["a", "a"], "a")


@pytest.mark.parametrize("predict", ["verdict", "next", "state"])
def test_a_compiled_model_is_right_only_for_its_language(predict):
    assert evaluate(dyck(predict), PATTERN, count=2).wrong == 0
    assert evaluate(dyck(predict), "(a(a(ab)*b)*b)*", count=2).wrong > 0


def test_a_mistake_on_the_empty_word_hides_no_transition():
    found = evaluate(matching("|[ab]*a|b[ab]*"), "[ab]*a", lengths=range(5))
    assert found.shortest_wrong == [] and ("q0", "b", "q0") in [x[:3] for x in found.transitions]
    assert "go back to the empty word" in str(evaluate(matching("|[ab]*a"), "[ab]*a", lengths=range(5)))


def test_words_too_short_for_the_language_are_noted():
    text = str(evaluate(each(lambda word: False), "[ab]{9}", lengths=range(7)))
    assert "4 of the 11 states were not tested" in text and "none of the tested words is in" in text
    assert not evaluate(each(lambda word: False), "[ab]{9}", lengths=range(11)).notes


def test_a_label_where_none_is_due_is_wrong(tmp_path):
    machine = {"initial_state": "0", "transitions": {"0": {"a": "0", "b": "0"}}}
    outputs = {"outputs": {"0": {"a": "x", "b": []}}, "output": {"kind": "labels", "names": ["x"]}}
    (tmp_path / "gap.json").write_text(json.dumps(machine | outputs))
    always = each(lambda word: ["x"] * (len(word) + 1))
    found = evaluate(always, tmp_path / "gap.json", kind="labels", lengths=[3])
    assert (found.words, found.wrong, found.shortest_wrong) == (8, 7, ["b"])


def test_labels_are_judged_against_a_machine():
    assert evaluate(edges(), edges().dfa, count=2).wrong == 0
    other = synth.Transducer.mealy(Alphabet.of("01"), [[0, 1], [0, 1]], [["same", "rise"], ["same", "same"]])
    assert evaluate(edges(), other, count=2).shortest_wrong == ["1", "0"]


@pytest.mark.parametrize(
    ("predict", "options", "message"),
    [
        (lambda words: True, {}, "an answer for each"),
        (lambda words: [True], {}, "an answer for each"),
        (each(lambda word: 0.3), {}, "a verdict must be"),
        (each(lambda word: "reject"), {}, "a verdict must be"),
        (each(lambda word: True), {"kind": "state"}, "positions, bos first"),
        (each(lambda word: ["s"] * (len(word) + 1)), {"kind": "state"}, "'s', which is none of"),
        (each(bool), {"kind": "labels"}, "needs a Moore or Mealy machine"),
        (each(bool), {"lengths": [-1]}, "a length must be"),
        (each(bool), {"lengths": 5}, "a list or a range"),
        (7, {}, "a model is a function"),
    ],
)
def test_misuse_is_named(predict, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(predict, "(ab)*", **{"lengths": [2]} | options)


def test_the_command_compares_two_models_and_plots_them(cli, tmp_path):
    cli("compile", "(ab)*", "-o", tmp_path / "shallow")
    dyck("next").save(tmp_path / "right")
    command = ("evaluate", tmp_path / "shallow", PATTERN, "--count", 2, "--beside", tmp_path / "right")
    document = cli(*command, "--json", "--plot", tmp_path / "plot.svg").json
    assert (document["shortest_wrong"], document["beside"]["wrong"]) == (list("aabb"), 0)
    drawn = " ".join(ElementTree.parse(tmp_path / "plot.svg").getroot().itertext())
    assert f"wrong on {document['wrong']} of" in drawn and "wrong on 0 of" in drawn
    assert "shortest wrong word found: aabb" in cli(*command).out
    assert "--max-size" in cli(*command, "--max-size", 100).err
    for arguments, message in (
        ((tmp_path / "shallow", "abc"), "does not cover the alphabet: it has no token for 'c'"),
        ((tmp_path, "ab"), "has no config.json"),
        ((tmp_path / "shallow", "ab", "--plot", "x.png"), "must end in .svg"),
    ):
        outcome = cli("evaluate", *arguments)
        assert outcome.code == 2 and message in outcome.err


def test_accuracy_is_given_for_each_kind_of_word():
    found = evaluate(matching("[abc]*ac{0,25}"), "[abc]*ac*", lengths=[3, 200])
    kinds = {row.kind: row for row in found.by_kind}
    assert kinds["short"][1:] == (27, 0) and kinds["uniform"].wrong == 0
    assert kinds["cycles"].wrong == found.wrong > 0 and "cycles" in str(found)


def test_a_user_s_own_words_are_the_only_ones_counted(cli, tmp_path):
    found = evaluate(matching("(ab)*"), PATTERN, words=["ab", list("aabb"), "ab", ""])
    assert found.by_kind == (("given", 3, 1),) and found.shortest_wrong == list("aabb")
    cli("compile", "(ab)*", "-o", tmp_path)
    for text, code, message in (
        ("ab\naabb\n", 0, "wrong on 1 of 2 words"),
        ("ab\nac\n", 2, "ac is not over the alphabet"),
        ("word,label\nab,1\naabb,0\n", 2, "line 3"),
    ):
        (tmp_path / "words.txt").write_text(text)
        outcome = cli("evaluate", tmp_path, PATTERN, "--words", tmp_path / "words.txt")
        assert outcome.code == code and message in outcome.out + outcome.err


def test_a_model_that_is_wrong_only_about_eos_is_not_blamed_for_its_transitions():
    def endless(word):
        return [[x for x in can_come(word[:i]) if x != "eos"] for i in range(len(word) + 1)]

    options = {"kind": "next", "lengths": range(7), "count": 3}
    found = evaluate(each(endless), PATTERN, **options)
    assert found.causes == {"eos": found.words} and not found.transitions and "--ignore-eos" in str(found)
    assert evaluate(each(endless), PATTERN, ignore_eos=True, **options).wrong == 0
    assert evaluate(each(endless), "(a(a(ab)*b)*b)*", ignore_eos=True, **options).transitions


def test_a_next_symbol_outside_the_alphabet_is_wrong():
    found = evaluate(synth.compile("a*b?", predict="next"), "a*", lengths=[2])
    assert found.causes == {"other_tokens": 1}


def test_a_next_token_model_takes_rejected_words_too():
    model = synth.compile("(ab)*", predict="next")
    found = synth.evaluate(model, "(ab)*", words=["abab", "abba", "b"])
    assert (found.words, found.wrong) == (3, 0)
    assert synth.evaluate(model, "(ab|ba)*", words=["aa"]).wrong == 1


def test_given_sets_reach_the_model_in_their_one_spelling():
    spec = synth.LanguageSpec(regex="G(p & q)", syntax="ltl", propositions=True)
    assert synth.evaluate(each(lambda word: word == "{p,q}"), spec, words=["{q, p}"]).wrong == 0
