"""Public functions take a language, and an alphabet, in every documented form."""

import networkx
import pytest

import synth
from synth.language import read_automaton, read_written, save_automaton, to_automata_lib, write_automaton
from synth.language.alphabet import Alphabet

DFA = synth.to_dfa("(ab)*")


def test_a_language_is_written_from_any_form(tmp_path):
    save_automaton("(ab)*", file := tmp_path / "ab.dot")
    for form in ("(ab)*", file, synth.LanguageSpec(file=str(file)), to_automata_lib(file), DFA):
        assert write_automaton(form) == write_automaton(DFA)
        assert to_automata_lib(form).accepts_input("abab")
    with pytest.raises(synth.InputError, match="a language is"):
        write_automaton(3)


@pytest.mark.parametrize("alphabet", ["ab", ["a", "b"], ("a", "b"), Alphabet.of("ab")])
def test_an_alphabet_has_many_forms(alphabet):
    assert synth.Transducer.moore(alphabet, [[1, 0], [1, 0]], ["x", "y"]).outputs("a") == [["x"], ["y"]]
    assert synth.Transducer.mealy(alphabet, [[0, 0]], [["x", "y"]]).outputs("b") == [[], ["y"]]
    ends_in_a = synth.to_dfa(".*a", alphabet=alphabet)
    assert synth.Dfa(alphabet, [[1, 0], [1, 0]], [False, True]) == ends_in_a
    assert synth.Dfa.from_step(alphabet, "", lambda _, x: x, "a".__eq__) == ends_in_a
    assert synth.to_dfa(synth.LanguageSpec(regex=".*a", alphabet=alphabet)) == ends_in_a
    assert read_automaton("0 0 a\n0", alphabet=alphabet).dfa == synth.to_dfa("a*", alphabet="ab")


def test_spaces_in_an_alphabet_are_settled_by_the_table_or_refused():
    assert synth.Transducer.mealy("up down", [[0, 0]], [["x", "y"]]).outputs("down") == [[], ["y"]]
    assert synth.Transducer.mealy("a b", [[0, 0, 0]], [["x", "y", "z"]]).outputs(" ") == [[], ["y"]]
    with pytest.raises(synth.InputError, match="give a list"):
        synth.Dfa.from_step("up down", 0, lambda state, _: state, bool)


def test_the_diagram_as_a_networkx_graph():
    graph = DFA.to_networkx()
    assert sorted(map(sorted, networkx.strongly_connected_components(graph))) == [[0, 1], [2]]
    assert dict(graph.nodes(data="accepting")) == {0: True, 1: False, 2: False}
    assert [label for *_, label in graph.out_edges(1, data="label")] == ["a", "b"]


def test_a_written_machine_opens_however_it_is_indented():
    machine = synth.Transducer.mealy("a", [[0]], [["x"]])
    assert read_written(" ".join(write_automaton(machine).split()).encode()) == machine
