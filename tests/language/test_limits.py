import random
import sys

import pytest

from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.language import read_automaton, read_file, read_pattern, write_automaton
from synth.language.alphabet import Alphabet
from synth.language.budget import Budget
from synth.language.dominance import pruning
from synth.language.nfa import Nfa
from tests.language.answers import all_words, assert_matches, dot, walks

DEEP = "(" * 3000 + "a" + ")*" * 3000


@pytest.mark.parametrize(
    ("pattern", "syntax", "option"),
    [
        ("[ab]*a[ab]{40}", "python", "--max-states"),
        ("(a{1000}){1000}", "python", "--max-states"),
        ("a{1000000000}", "python", "--max-states"),
        ("(?=[ab]*a[ab]{40}$)[ab]*", "python", "--max-states"),
        ("".join(map(chr, range(0x4E00, 0x6E00))), "python", "--max-states"),
        ("(" * 10_000 + ")" * 10_000, "python", "--max-nesting"),
        ("(" * 10_000 + "a" + ")" * 10_000, "textbook", "--max-nesting"),
        ("a" * 100_001, "python", "--max-pattern-length"),
    ],
    ids=range(8),
)
def test_a_pattern_past_a_limit_names_the_option(pattern, syntax, option):
    with pytest.raises(LimitError, match=option):
        read_pattern(pattern, syntax=syntax)


@pytest.mark.parametrize(
    ("pattern", "states"),
    [
        ("a{5000}", 5002),
        ("(a?){5000}", 5002),
        ("^[ab]{0,5000}$", 5002),
        ("(){1000000000}", 1),
        ("[ab]*a[ab]{9}", 1024),
        ("[ab]*a[ab]{0,40}", 42),
        ("[ab]*a[ab]{40}[ab]*", 42),
        ("[(]" * 200, 202),
    ],
    ids=range(8),
)
def test_a_pattern_with_a_small_enough_dfa_is_read(pattern, states):
    assert read_pattern(pattern).dfa.states == states


def test_the_limit_on_states_is_on_the_minimal_dfa():
    assert read_pattern("(ab|abab)*", limits=Limits(states=3)).dfa.states == 3
    with pytest.raises(LimitError, match="limit of 2 automaton states"):
        read_pattern("(ab)*", limits=Limits(states=2))


@pytest.mark.parametrize("syntax", ["python", "textbook"])
def test_raising_the_limit_on_nesting_is_enough(syntax):
    before = sys.getrecursionlimit()
    assert_matches(read_pattern(DEEP, syntax=syntax, limits=Limits(nesting=3000)).dfa, "a*", "ab", 2)
    assert sys.getrecursionlimit() == before


@pytest.mark.parametrize("form", ["json", "dot", "jflap"])
def test_a_file_of_five_thousand_states_is_read(form):
    dfa = read_pattern("(ab){2500}").dfa
    assert read_automaton(write_automaton(dfa, form)).dfa == dfa


def test_files_past_a_limit_name_the_option(tmp_path):
    (tmp_path / "a.att").write_text("0 0 a\n0\n")
    with pytest.raises(LimitError, match="--max-file-bytes"):
        read_file(tmp_path / "a.att", limits=Limits(file_bytes=5))
    exploding = (
        "0 0 a\n0 0 b\n0 1 a\n" + "".join(f"{q} {q + 1} a\n{q} {q + 1} b\n" for q in range(1, 30)) + "30"
    )
    for text in (exploding, dot(" -> ".join(2 * [str(set(range(2000)))])), '{"states": 1000000000}'):
        with pytest.raises(LimitError, match="--max-states"):
            read_automaton(text, limits=Limits(states=100))


def test_pruning_a_set_of_states_keeps_its_language():
    rng, smaller = random.Random(0), 0
    for _ in range(100):
        edges = [(rng.randrange(6), rng.choice([0, 0, 1, 1, ""]), rng.randrange(6)) for _ in range(12)]
        nfa = Nfa(Alphabet.of("ab"), Budget(Limits(), "it"))
        nfa.finals = {nfa.add_state() for _ in range(6)} & {0, 1}
        for source, letter, target in edges:
            if letter == "":
                nfa.empty.setdefault(source, []).append(target)
            else:
                nfa.add_moves(source, [(letter, target)])
        subset = nfa.closure(rng.sample(range(6), 3))
        pruned = (pruning(nfa) or list)(subset)
        smaller += len(pruned) < len(subset)
        # A closed set is read without closing it again, so its first step takes no empty-word edge.
        for word in all_words((0, 1), 4):
            verdicts = [
                walks(edges, [t for s, a, t in edges if s in states and a == word[0]], nfa.finals, word[1:])
                if word
                else bool(nfa.finals & set(states))
                for states in (subset, pruned)
            ]
            assert verdicts[0] == verdicts[1]
    assert smaller > 30


@pytest.mark.parametrize(
    "text",
    [
        '{"transitions": {}, "start": 0, "final": [' + "0," * 3_000_000 + "0]}",
        "0\n" * 3_000_000,
    ],
    ids=["long list", "many lines"],
)
def test_files_that_are_costly_to_parse_stop_before_parsing(text):
    with pytest.raises(LimitError, match="takes more work"):
        read_automaton(text)


@pytest.mark.parametrize("opening", ["/*a", '\\"', "<a", "{"])
def test_dot_that_never_closes_stops_at_once(opening):
    with pytest.raises((InputError, LimitError), match=r"not valid DOT|nested"):
        read_automaton("digraph {" + opening * 200_000)
