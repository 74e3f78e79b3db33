"""Input that is easily taken for another language: it is read rightly, or refused with its cause."""

import pytest

import synth
from synth.language import read_automaton, read_machine
from synth.language.alphabet import Alphabet
from synth.language.word_lists.word_list import WordList


def loops(*labels):
    edges = "".join(f's -> s [label="{label}"];' for label in labels)
    return f"digraph {{ __start0 -> s; {edges} }}"


def words(text, alphabet="ab"):
    return [x.word for batch in WordList(text, Alphabet.of(alphabet)).batches() for x in batch]


@pytest.mark.parametrize(
    "table",
    [
        "     a   b\n->  p   q\n*   q       q\n",
        "a   b\n→q0  q1\n*q1  q1\n",
        "     a      b\n->p  p q\n*q   q      q\n",
    ],
)
def test_an_empty_cell_is_refused_even_where_the_counts_agree(table):
    with pytest.raises(synth.InputError, match="empty cell"):
        read_automaton(table)


def test_columns_need_not_be_aligned():
    assert read_automaton("state   a   b\n->p q p\n*q q p").dfa == synth.to_dfa("[ab]*a")


@pytest.mark.parametrize("symbol", ["g<c,d>", "f[g[a],b]", "{a,{b},c}"])
def test_a_comma_in_any_brackets_is_part_of_an_input(symbol):
    assert set(read_machine(loops(f"{symbol}/x", "<=, >=/y")).dfa.alphabet.symbols) == {symbol, "<=", ">="}


@pytest.mark.parametrize(("first", "second"), [("_", "a-z"), ("_", "letter"), ("else", "if")])
def test_a_label_that_its_neighbour_explains_is_no_wildcard(first, second):
    edges = f'p -> q [label="{first}"]; q -> q [label="{second}"]'
    assert read_automaton(f"digraph {{ __start0 -> p; q [peripheries=2]; {edges} }}").dfa.accepts([first])


def test_a_transducer_is_not_sent_to_an_option_that_cannot_read_it():
    with pytest.raises(synth.InputError, match="transducer") as refusal:
        read_automaton(loops("a:b"))
    assert "--predict" not in str(refusal.value)


@pytest.mark.parametrize("name", ["@emptyset", "@empty", "@eps"])
def test_a_misspelt_constant_is_no_word(name):
    with pytest.raises(synth.InputError, match="may be a sign"):
        synth.to_dfa(synth.LanguageSpec(regex=f"a+{name}", syntax="textbook"))


@pytest.mark.parametrize("text", ["      5 ba\n     12 a\n", "1. ba\n2. a\n", "1 2 b a\n0 1 b\n"])
def test_a_number_before_each_word_is_refused(text):
    with pytest.raises(synth.InputError, match="--layout plain"):
        words(text)


def test_json_words_are_told_by_their_quotes():
    assert words('["b","a"]\n[]\n"ab"\n') == [["b", "a"], [], "ab"]
    assert words('"a"\n', 'a"') == ['"a"'] and words("[]\n") == ["[]"] and words('"a"\nb\n') == ['"a"', "b"]


def test_an_alphabet_is_typed_as_reports_show_it():
    spec = synth.LanguageSpec(automaton="state,go\n->*p,p", alphabet="go ␣ go␣on")
    assert set(synth.to_dfa(spec).alphabet.symbols) == {"go", " ", "go on"}
