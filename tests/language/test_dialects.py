"""Files as other tools write them. Those in inputs/ imitate the tools; the last tests run the real ones."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.language import read_automaton, read_file, read_pattern
from tests.language.answers import all_words, assert_matches, dot, jflap, jflap8
from tests.needs import program

INPUTS = Path(__file__).with_name("inputs")
KM = {"alphabet": "km"}


def tabbed(text):
    return text.replace(" ", "\t").replace("_␣_", " ")


@pytest.mark.parametrize(
    ("name", "options", "pattern", "alphabet", "note"),
    [
        ("att_dot_is_any.att", KM, "[km]*k", "km", "any symbol"),
        ("att_dot_is_any.att", {"format": "openfst"}, "[k.]*k", "k.", ""),
        ("att_identity.att", KM, "(?!.*kk)[km]*", "km", "any symbol"),
        ("att_identity.att", {"alphabet": "k"}, "k?", "k", "there is none"),
        ("att_ipa_vowel.att", {}, "(tɛ)*", "tɛ", "read as a letter"),
        ("att_start_listed_last.att", {}, "km+", "km", "pyfoma"),
        ("att_start_listed_last.att", {"start": "1"}, "m+", "km", "--start"),
        ("brics_escaped_symbol.dot", {}, "k( k)*", "k ", "brics"),
        ("brics_wide_range.dot", {}, "k[/-2]*", "/012k", "brics"),
        ("brics_wide_range.dot", {"alphabet": "k01a"}, "k[01]*", "k01a", "brics"),
        ("dot_no_start_mark.dot", {"start": "0"}, "km*", "km", "--start"),
        ("jflap8_expression.jflap", {}, "k*m[km]", "km", "regular expression"),
        ("jflap8_range.jflap", {}, "k[2-5]*", "2345k", "from 2 to 5"),
        ("jflap8_range.jflap", {"start": "s1"}, "[2-5]*", "2345k", "--start"),
        ("json_starting_flag.json", {}, "km*", "km", ""),
        ("table.csv", {}, "km*", "km", ""),
    ],
)
def test_a_tools_file_gives_its_language(name, options, pattern, alphabet, note):
    reading = read_file(INPUTS / name, **options)
    assert set(reading.dfa.alphabet.symbols) == set(alphabet)
    assert_matches(reading.dfa, pattern, alphabet, 4)
    assert note in " ".join(reading.notes)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("att_dot_is_any.att", {}, "line 1: .*give --alphabet"),
        ("att_identity.att", {}, "line 1: .*give --alphabet"),
        ("dot_no_start_mark.dot", {}, "--start"),
        ("dot_no_start_mark.dot", {"start": "7"}, "unknown state '7'; the states are '0', '1'"),
        ("explicit.mata", {}, "Mata.*--format"),
        ("fado.fa", {}, "FAdo.*--format"),
        ("word_automaton.timbuk", {}, "Timbuk.*--format"),
        ("flexfringe_style.dot", {}, "FlexFringe.*--format"),
        ("json_nodes_links.json", {}, "initial_state.*not known: .*group"),
        ("json_states_at_top_level.json", {}, "transitions.*not known: 'U', 'V'"),
        ("numeric_table_with_header.txt", {}, "table of numbers.*--format"),
        ("table.csv", {"format": "json"}, "not valid JSON"),
        ("table.csv", {"format": "xls"}, "--format must be one of json"),
        ("table.csv", {"propositions": True}, "--propositions needs"),
    ],
)
def test_what_cannot_be_read_is_named(name, options, message):
    with pytest.raises(InputError, match=message):
        read_file(INPUTS / name, **options)


@pytest.mark.parametrize(
    ("text", "options", "pattern", "note"),
    [
        (tabbed("0 1 ε ε\n1 1 λ λ\n1"), {}, "ελ*", "read as a letter"),
        ("0 1 ε ε\n1 1 a a\n1", {"format": "openfst"}, "a*", "empty word"),
        ("0 1 ε ε\n1", {"format": "foma"}, "ε", "read as a letter"),
        ("0 1 ε ε\n1 1 a a\n1", {}, "a*", "empty word"),
        (tabbed("0 1 a\n1 2 1\n2 1"), {}, "a1", "weight"),
        ("0 0.5\n0 0 a 0.5", {}, "a*", "weight"),
        (tabbed("0 1 1\n0\n1 0 1"), {}, "(11)*", ""),
        (tabbed("1 0 a a\n0 1 1 1\n0"), {}, "a(1a)*", ""),
        ("0 1 ε\n1 1 a\n1", {}, "a*", "empty word"),
        ("0 1 ε\n1 0 <eps>\n1", {}, "ε+", "read as a letter"),
        ("0 1 0\n1 1 1\n1", {"format": "openfst"}, "1*", "empty word"),
        (tabbed("0 1 \\. \\.\n1 1 . .\n1"), {"alphabet": "a."}, r"\.a*", "any symbol"),
        (tabbed("0 1 . .\n1"), {}, r"\.", ""),
        (tabbed("1 0 a a 0.0\n0 1 1 1 0.0\n0 0.0"), {}, "(1a)*", "pyfoma"),
        ("0 1 1\n1 0 1\n1", {"format": "att"}, "1(11)*", ""),
        ("1 2 a\n0 1 1\n2", {"format": "att"}, "a", ""),
        (dot("q -> r [label=a]"), {}, "(?!)", "no edge leaves the start"),
        (dot("p -> q [label=a]; r -> s -> t [label=a]"), {}, "a", "3 of the 5 states cannot be reached"),
        (dot('p -> q [label="."]'), {}, r"\.", ""),
        (dot("p, r -> q [label=a]; q -> r [label=1]"), {}, "a(1a)*", ""),
        (dot("p -> q [label=a, key=k]; p -> q [label=1, key=k]"), {}, "1", ""),
        (jflap((0, "[.-1]", 1)), {}, "[.-1]", "from . to 1"),
        (jflap8("a1+", (0, "a + 1", 1)), {}, "a|1", "regular expression"),
        (jflap8("a1,", (0, "a,1", 1)), {}, "a|1", "choice"),
    ],
)
def test_a_doubtful_file_is_read_by_its_evidence(text, options, pattern, note):
    reading = read_automaton(text, **options)
    assert_matches(reading.dfa, pattern, "a01ελ. ,", 3)
    assert note in " ".join(reading.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 1 ε ε\n1 1 λ λ\n1", "--format foma"),
        ("1 0 a a 1.0\n0 1 b b 2.0\n0 0.0", "--start 0 or --start 1"),
        (dot('p -> q [label="!req"]; q -> p [label="!ack"]'), "--format guards.*--format dot"),
        (dot("p -> q [label=if]; q -> p [label=true]"), "--format guards.*--format dot"),
        ("1 2 a\n0 1 b\n2", "--start 0"),
        ("0 1 1\n1 0 1\n1", "source, symbol, target"),
        ("0 0 1\n1 0 2\n2 0 2\n2", "do not hang together"),
        ("1 2 3\n4 5 6\n7 8 9", "table of numbers"),
        ("2\n0\n1\n0 1 a", "may be a header"),
        ("0 1 a\n1 2 b\n1 2", "second accepting state"),
        ('{"start": "p", "final": ["q"], "transitions": [["p", "a", "q"], ["p", "!a", "p"]]}', "beside 'a'"),
        ("3\n1\n4", "table of numbers"),
        (tabbed("0 1 @_UNKNOWN_SYMBOL_@ @_UNKNOWN_SYMBOL_@\n1"), "not supported"),
        (b"HFST\0.\0", "hfst-fst2txt"),
        (dot('p -> q [label="!a"]; p -> p [label=b]'), "--format guards"),
        (dot(r'p -> q [label="0\nX"]'), "--format mona"),
        (dot('p -> q [label="/-2"]'), "ambiguous.*--format"),
        ('digraph A { node [style=filled] 0 -> 1 [label="a b "] }', "foma"),
    ],
)
def test_a_file_without_evidence_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_automaton(text)


def listed(transitions, **more):
    return json.dumps({"start": 0, "final": [1], "transitions": transitions} | more)


@pytest.mark.parametrize(
    ("text", "advice", "options", "word"),
    [
        (dot("p -> q [label=1]; q -> q [label=X]"), "--format dot", {"format": "dot"}, "1X"),
        (dot("p -> q [label=a]; q -> q [label=else]"), "--alphabet", {"alphabet": "a else"}, "a else"),
        (dot('p -> q [label=a]; q -> q [label="*"]'), "--alphabet", {"alphabet": "a*"}, "a*"),
        (
            dot("p -> q [label=ab]; q -> q [label=a] q -> p [label=b]"),
            "--alphabet",
            {"alphabet": "a b ab"},
            "ab",
        ),
        (dot('p -> q [label="a b"]'), "--alphabet", {"alphabet": ["a b"]}, "a␣b"),
        (dot("p -> q [label=λ]; q -> q [label=μ]"), "--alphabet", {"alphabet": "λμ"}, "λμ"),
        (jflap((0, "a ", 1)), "--alphabet", {"alphabet": "a "}, "a "),
        (jflap((0, "a", 1), (2, "1", 1)).replace('"2">', '"2"><initial/>'), "--start", {"start": "2"}, "1"),
        (tabbed("0 1 ε ε\n1 1 a a\n1"), "--format openfst", {"format": "openfst"}, "a"),
        ("0 1 a,b\n1", "--format att", {"format": "att"}, "a,b"),
        (tabbed("0 1 97 97\n1 2 0 0\n2"), "--format openfst", {"format": "openfst"}, "97"),
        (listed([[0, "ε", 1]], alphabet=["a", "ε"]), "--alphabet", {"alphabet": "a"}, ""),
        (listed([[0, "ε", 1]], alphabet=["a", "ε"]), "--alphabet", {"alphabet": "aε"}, "ε"),
        (listed([[0, 0, 1], [0, 1, 0], [1, 0, 1]]), "--format json", {"format": "json"}, "10"),
        ("state,a,start\n→0,1,0\n*1,1,1", "--alphabet", {"alphabet": "a start"}, "start a"),
    ],
)
def test_a_guess_is_refused_until_an_option_settles_it(text, advice, options, word):
    with pytest.raises(InputError, match=advice):
        read_automaton(text)
    assert read_automaton(text, **options).dfa.accepts(word)


@pytest.mark.parametrize(
    "text",
    [
        tabbed("0 1 1 1\n1 2 0 0\n2 3 2 2\n3"),
        "0 1 1\n1 2 0\n2 3 2\n3",
        "0 1 1 1 0.0\n1 2 0 0 1.0\n2 3 2 2 0.0\n3 0.0",
        tabbed("0 1 1 1 0.000000\n1 2 0 0 0.000000\n2 3 2 2 0.000000\n3 0.000000"),
    ],
)
def test_the_label_zero_among_numbers_is_never_guessed(text):
    with pytest.raises(InputError, match=r"line 2: the label 0 is ambiguous.*--alphabet.*--format openfst"):
        read_automaton(text)
    for options in ({"alphabet": "012"}, {"format": "att"}, {"format": "hfst"}):
        assert_matches(read_automaton(text, **options).dfa, "102", "012", 3)
    assert_matches(read_automaton(text, format="openfst").dfa, "12", "012", 3)


def test_the_label_zero_is_a_symbol_where_the_empty_word_has_a_name():
    assert_matches(read_automaton("0 1 0\n1 2 <eps>\n2 3 1\n3").dfa, "01", "01", 3)


def test_a_colour_is_not_taken_for_an_empty_language():
    with pytest.raises(InputError, match="none is marked as accepting"):
        read_automaton("digraph { p [root=true]; q [color=green]; p -> r -> q [label=a] }")


def test_numbers_that_name_no_state_are_labels():
    dfa = read_automaton("0 1 97\n0 3 99\n1 2 98\n2").dfa
    assert [word for word in all_words(["97", "98", "99"], 3) if dfa.accepts(word)] == [("97", "98")]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (dot('p -> q [label="!req"]; q -> p [label="?ack"]'), {}),
        (dot('p -> q [label="!req"]; q -> p [label="!ack"]'), {"format": "dot"}),
        ('{"start": "p", "final": ["q"], "transitions": [["p", "!req", "q"], ["q", "?ack", "p"]]}', {}),
    ],
)
def test_an_output_action_is_a_symbol(text, options):
    reading = read_automaton(text, **options)
    assert reading.dfa.accepts(["!req"])


def test_a_symbol_of_foma_or_hfst_may_hold_a_space():
    for label in ("a_␣_b", "a@_SPACE_@b"):
        assert read_automaton(tabbed(f"0 1 {label} {label}\n1")).dfa.accepts(["a b"])


@pytest.mark.parametrize(
    ("text", "symbols", "wanted"),
    [
        ((INPUTS / "ltlf_one_proposition.dot").read_text(), ["{}", "{hot}"], "{hot}"),
        (
            (INPUTS / "ltlf_two_propositions.dot").read_text(),
            ["{}", "{go}", "{stop}", "{go,stop}"],
            "{go,stop}",
        ),
        (dot('p -> q [label="X && !F"]; p -> p [label="X -> F"]; q -> q [label=1]'), None, "{X}"),
    ],
)
def test_guards_give_sets_of_propositions(text, symbols, wanted):
    dfa, symbols = read_automaton(text).dfa, symbols or ["{}", "{F}", "{X}", "{F,X}"]
    assert set(dfa.alphabet.symbols) == set(symbols)
    assert all(dfa.accepts(word) == (wanted in word) for word in all_words(symbols, 3))


def test_guards_follow_the_users_options_and_limits():
    assert read_automaton(dot("p -> q [label=a]"), propositions=True).dfa.accepts(["{a}"])
    assert read_automaton(dot('p -> q [label="!a"]'), alphabet="!a b").dfa.accepts(["!a"])
    narrow = read_automaton(dot('p -> q [label="!a"]'), alphabet="{a} {b}").dfa
    assert [symbol for symbol in ("{}", "{a}", "{b}") if narrow.accepts([symbol])] == ["{b}"]
    with pytest.raises(LimitError, match="propositions"):
        read_automaton(dot('p -> q [label="a & b & c"]'), limits=Limits(propositions=2))


def assert_inclusion(dfa, shortest):
    """The first track's set lies in the second's."""
    for word in all_words(["00", "01", "10", "11"], 3):
        assert dfa.accepts(word) == ("10" not in word and len(word) >= shortest), word


@pytest.mark.parametrize("name", ["mona_text.txt", "mona_two_tracks.dot"])
def test_monas_tracks_are_the_bits_of_a_symbol(name):
    assert_inclusion(read_file(INPUTS / name).dfa, 0)


@pytest.mark.parametrize("flag", ["-w", "-gw"])
def test_what_mona_prints_is_the_language_of_its_formula(tmp_path, flag):
    def printed(formula):
        (tmp_path / "f.mona").write_text(formula)
        command = [program("mona"), "-q", "-u", flag, tmp_path / "f.mona"]
        return subprocess.run(command, capture_output=True, check=True).stdout

    assert_inclusion(read_automaton(printed("m2l-str; var2 U,V; all1 p: p in U => p in V;")).dfa, 1)
    with pytest.raises(InputError, match="Boolean variables"):
        read_automaton(printed("var0 b; var2 U; b & 0 in U;"))


def test_what_foma_prints_is_the_language_of_its_expression():
    command = [program("foma"), "-q", "-e", "regex [? - k]* k [ɛ | 0] λ* % ;", "-e", "write att", "-s"]
    text = subprocess.run(command, capture_output=True, check=True).stdout
    assert_matches(read_automaton(text, alphabet="kmɛλ ").dfa, "[^k]*kɛ?λ* ", "kmɛλ ", 4)


@pytest.mark.parametrize(("pattern", "symbols"), [("é*", {"é"}), ("e\u0301", {"e", "\u0301"})])
def test_a_decomposed_accent_in_the_alphabet_follows_the_language(pattern, symbols):
    reading = read_pattern(pattern, alphabet="e\u0301")
    assert set(reading.dfa.alphabet.symbols) == symbols
    assert re.search("combining accent", reading.notes[0])
