import json
from pathlib import Path

import pytest
from automata.fa.dfa import DFA
from automata.fa.nfa import NFA

from synth.base.errors import InputError
from synth.language import (
    from_automata_lib,
    over_alphabet,
    read_automaton,
    read_file,
    read_machine_file,
    read_pattern,
    read_written,
    save_automaton,
    to_automata_lib,
    write_automaton,
)
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from tests.language.answers import all_words, assert_matches

SAMPLES = Path(__file__).with_name("samples")

FOR_JFLAP = [*"<>&\"'\\, +*(!-é0#😀"]
NOT_FOR_JFLAP = [
    *"[ελΣ∅\n\r\t\x00\xa0\ud800\ufeff",
    "5c",
    "a,b",
    "a b",
    " a",
    "eps",
    "a/b",
    "a-z",
    "&amp;",
    "\\n",
]
PATTERNS = ["", "(?!)", "(ab)*", r"\w+@\d", "(?s).", "[^a]*a", r"[\ud800-\udfff]x"]


def marked_by(symbol):
    """The words that end in the symbol, over it and two more."""
    return Dfa(Alphabet.of([symbol, "x", "y"]), [[1, 0, 0], [1, 0, 0]], [False, True])


@pytest.mark.parametrize("symbol", FOR_JFLAP + NOT_FOR_JFLAP, ids=ascii)
@pytest.mark.parametrize("form", ["json", "dot", "jflap"])
def test_an_awkward_symbol_comes_back_or_is_refused(symbol, form):
    dfa = marked_by(symbol)
    if form == "jflap" and symbol in NOT_FOR_JFLAP:
        with pytest.raises(InputError, match="write JSON or DOT"):
            write_automaton(dfa, form)
    else:
        assert read_automaton(write_automaton(dfa, form).encode()).dfa == dfa


@pytest.mark.parametrize("pattern", PATTERNS)
def test_empty_and_huge_alphabets_come_back(pattern):
    dfa = read_pattern(pattern).dfa
    assert read_written(write_automaton(dfa, "json").encode()) == dfa
    assert read_automaton(write_automaton(dfa, "dot").encode()).dfa == dfa


def test_json_of_a_small_alphabet_loads_in_automata_lib():
    document = json.loads(write_automaton(read_pattern("[ab]c*").dfa, "json"))
    loaded = DFA(**{key: set(value) if isinstance(value, list) else value for key, value in document.items()})
    assert {"".join(w) for w in all_words("abc", 2) if loaded.accepts_input(w)} == {"a", "b", "ac", "bc"}


@pytest.mark.parametrize(("name", "opening"), [("a.GV", "digraph"), ("a.jff", "<?xml"), ("a.txt", "{")])
def test_the_suffix_chooses_the_format(tmp_path, name, opening):
    save_automaton(marked_by("a"), tmp_path / name)
    assert (tmp_path / name).read_text().startswith(opening)


def test_a_refused_write_leaves_no_file(tmp_path):
    with pytest.raises(InputError, match="too many"):
        save_automaton(read_pattern(r"\w").dfa, tmp_path / "a.jff")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "pattern"),
    [("plain.json", "(ab)*"), ("plain.jff", "(ab)*"), ("classes.json", "a[^a]*"), ("classes.dot", "a[^a]*")],
)
def test_files_of_format_1_still_open(name, pattern):
    assert_matches(read_file(SAMPLES / name).dfa, pattern, "ab☃")


@pytest.mark.parametrize("suffix", ["json", "dot", "jff"])
def test_machines_of_format_1_still_open(suffix):
    moore, mealy = (read_machine_file(SAMPLES / f"{kind}.{suffix}").dfa for kind in ("moore", "mealy"))
    assert moore.outputs("a,") == [["x"], ["y z"], ["x"]]
    assert mealy.outputs("aa,") == [[], ["x"], ["y z"], ["x"]]


def test_saved_letters_that_also_name_the_empty_word_stay_letters():
    assert_matches(read_file(SAMPLES / "greek.json").dfa, "[λε]*μ", "λεμ", 3)


def test_automata_lib_objects_go_both_ways():
    nfa = NFA(
        states={0, (1,)},
        input_symbols={"a", "b", "c"},
        transitions={0: {"a": {0}, "": {(1,)}}, (1,): {"b": {(1,)}}},
        initial_state=0,
        final_states={(1,)},
    )
    dfa = from_automata_lib(nfa)
    assert dfa == read_pattern("a*b*", alphabet="abc").dfa == from_automata_lib(DFA.from_nfa(nfa))
    assert to_automata_lib(dfa) == DFA.from_nfa(nfa)
    with pytest.raises(InputError, match="not str"):
        from_automata_lib("a*")


def test_a_finished_language_takes_a_larger_alphabet_only():
    dfa = read_pattern("[ab]*a").dfa
    assert over_alphabet(dfa, "cba").dfa == read_pattern("[ab]*a", alphabet="abc").dfa
    with pytest.raises(InputError, match="'b' is outside"):
        over_alphabet(dfa, "ac")
