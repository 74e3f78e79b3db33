import random
import re
from itertools import product

import pytest

import synth
from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.driver.spec import LanguageSpec
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa

WORDS = ["".join(word) for n in range(6) for word in product("abc", repeat=n)]


def random_dfa(rng):
    symbols, states = rng.choice(["a", "ab", "bc", "abc"]), rng.randint(1, 5)
    table = [[rng.randrange(states) for _ in symbols] for _ in range(states)]
    return Dfa(Alphabet.of(symbols), table, [rng.random() < 0.5 for _ in range(states)])


def words_of(dfa):
    return set(filter(dfa.accepts, WORDS))


def test_operators_act_as_on_sets_of_words():
    rng = random.Random(0)
    for _ in range(40):
        left, right = random_dfa(rng), random_dfa(rng)
        x, y = words_of(left), words_of(right)
        found = [left & right, left | right, left - right, left ^ right]
        assert list(map(words_of, found)) == [x & y, x | y, x - y, x ^ y]
        assert words_of(~left) == {word for word in WORDS if set(word) <= set(left.alphabet.symbols)} - x


def test_operators_keep_large_classes_of_symbols_whole():
    assert synth.to_dfa(r"\w+") - synth.to_dfa(r"\d+") == synth.to_dfa(r"(?!\d+\Z)\w+")


def test_operators_take_only_dfas():
    with pytest.raises(TypeError):
        synth.to_dfa("a") & "a"


@pytest.mark.parametrize("pattern", ["(ab)*c?", "[abc]*ab.", "a|bc", "(aa|b|c)*", "(?!)"])
def test_the_order_is_reverse_complement_up_to(pattern):
    for reverse, complement, up_to in product([False, True], [False, True], [None, 0, 3]):
        spec = LanguageSpec(
            regex=pattern, alphabet="abc", reverse=reverse, complement=complement, up_to=up_to
        )
        assert words_of(spec.read().dfa) == {
            word
            for word in WORDS
            if bool(re.fullmatch(pattern, word[::-1] if reverse else word)) != complement
            and (up_to is None or len(word) <= up_to)
        }


def test_the_api_complements_before_it_cuts():
    assert synth.to_dfa(LanguageSpec(regex="(aa)*", up_to=4), complement=True) == synth.to_dfa("a|aaa")


def test_a_huge_length_costs_a_finite_language_nothing_and_stops_another():
    assert LanguageSpec(regex="ab|c", up_to=10**30).read().dfa == synth.to_dfa("ab|c")
    with pytest.raises(LimitError, match=r"up to length.*--max-states"):
        LanguageSpec(regex="a*", up_to=10**30).read(Limits(states=50))


def test_a_reversal_stops_at_the_limit():
    with pytest.raises(LimitError, match=r"the reversed language.*--max-states"):
        LanguageSpec(regex="[ab]{30}a[ab]*", reverse=True).read(Limits(states=50))


def test_a_step_function():
    def step(depth, symbol):
        return (
            None if depth is None or not 0 <= (depth := depth + (1 if symbol == "a" else -1)) <= 2 else depth
        )

    assert Dfa.from_step("ab", 0, step, lambda depth: depth == 0) == synth.to_dfa("(a(ab)*b)*")


def test_step_functions_that_give_no_dfa():
    with pytest.raises(LimitError, match=r"the step function.*--max-states"):
        Dfa.from_step("a", 0, lambda n, symbol: n + 1, bool, limits=Limits(states=50))
    with pytest.raises(InputError, match="hashable"):
        Dfa.from_step("a", (), lambda seen, symbol: [symbol], bool)
    with pytest.raises(InputError, match="strings"):
        Dfa.from_step([0, 1], 0, max, bool)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"regex": "a", "up_to": -1}, "up_to .*whole number"),
        ({"regex": "a", "up_to": True}, "up_to .*whole number"),
        ({"regex": "a", "up_to": "3"}, "up_to .*whole number"),
        ({"regex": "a", "reverse": "no"}, "reverse .*true or false"),
        ({"regex": "a", "propositions": True}, "--syntax ltl"),
        ({"regex": "a", "format": "dot"}, "--format applies to a file"),
        ({"name": "u1", "start": "q0"}, "--start applies to a file"),
        ({"name": "u1", "syntax": "ltl"}, "--syntax applies to"),
        ({"automaton": "0 0 a", "start": ["q"]}, "start .*must be text"),
        ({"regex": "a", "syntax": "ctl"}, "python, textbook, ltl, past-ltl"),
        ({"regex": "a", "syntax": ["ltl"]}, "unknown syntax"),
        ({"regex": 5, "syntax": "ltl"}, "a formula is text"),
    ],
)
def test_options_that_make_no_sense_are_refused(fields, message):
    with pytest.raises(InputError, match=message):
        LanguageSpec(**fields).read()


def test_given_bytes_stand_for_the_file(tmp_path):
    spec = LanguageSpec(file=tmp_path / "absent.att", start=1, reverse=True)
    assert spec.read(content=b"0 1 a\n1 0 b\n1\n").dfa == synth.to_dfa("(ab)*")
    with pytest.raises(InputError, match=r"absent\.att"):
        spec.read(content=b"")


def test_a_machine_with_outputs_takes_no_operation():
    text = 'digraph { p -> q [label="a/x"]; q -> q [label="a/y"] }'
    assert LanguageSpec(automaton=text, start="p").read_for("labels").dfa.outputs("aa") == [[], ["x"], ["y"]]
    with pytest.raises(InputError, match="not to a machine with outputs"):
        LanguageSpec(automaton=text, start="p", reverse=True).read_for("labels")
