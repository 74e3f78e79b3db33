"""`learn` on functions and models whose automata are known."""

import sys

import pytest

import synth
from tests import needs
from tests.evaluation.test_functions import each, matching
from tests.runner.test_outputs import PATTERN, dyck, edges

needs.module("aalpy")
QUICK = {"lengths": [*range(9), 30], "count": 6}


@pytest.mark.parametrize("pattern", ["(ab)*", "(b*ab*a)*b*", "[ab]*a[ab]{2}", "a{5}b", "", "[ab]*"])
def test_a_regular_function_gives_its_minimal_automaton(pattern):
    learnt = synth.learn(matching(pattern), "ab", **QUICK)
    assert learnt.dfa == synth.to_dfa(pattern, alphabet="ab")
    assert (learnt.agreement, learnt.stopped) == (1, None)
    assert learnt.analysis.classes == synth.classify(pattern, alphabet="ab").classes


def test_a_function_with_no_automaton_stops_at_the_stated_size():
    learnt = synth.learn(each(lambda word: word.count("a") == word.count("b")), "ab", max_states=6, **QUICK)
    assert learnt.dfa.states <= 6 and "--max-states" in learnt.stopped and learnt.agreement < 1


def test_a_model_s_labels_give_its_machine():
    learnt = synth.learn(edges(), "01", **QUICK)
    assert learnt.dfa.outputs("0110") == edges().dfa.outputs("0110") and learnt.agreement == 1


def test_the_command_gives_the_words_that_a_next_token_model_generates(cli, tmp_path):
    dyck("next").save(tmp_path / "model")
    command = ("learn", tmp_path / "model", "--alphabet", "ab", "--lengths", "0-8", "-o")
    outcome = cli(*command, tmp_path / "found.dot")
    assert synth.to_dfa(tmp_path / "found.dot") == synth.to_dfa(PATTERN)
    assert "no proof" in outcome.out and "star-free" in outcome.out and "agreement" in outcome.out
    assert cli(*command, tmp_path / "model" / "language.json").code == 2


def test_a_model_that_never_ends_a_word_is_learnt_without_eos():
    def alternating(words):
        return [[["a"], *(["b" if x == "a" else "a"] for x in word)] for word in words]

    learnt = synth.learn(alternating, "ab", kind="next", **QUICK)
    assert not learnt.dfa.accepting.any() and "--ignore-eos" in learnt.evaluation.notes[-1]
    learnt = synth.learn(alternating, "ab", kind="next", ignore_eos=True, **QUICK)
    assert learnt.dfa == synth.to_dfa("(ab)*a?")


def test_spaces_separate_the_symbols_of_the_alphabet():
    learnt = synth.learn(lambda words: [word[-1:] == [" "] for word in words], "go ␣", **QUICK)
    assert learnt.dfa.accepts(["go", " "]) and not learnt.dfa.accepts([" ", "go"])


def test_without_aalpy_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "aalpy.learning_algs", None)
    with pytest.raises(synth.InputError, match="learn extra"):
        synth.learn(matching("a"), "a")
