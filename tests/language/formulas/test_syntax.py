import random

import pytest

from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.language.formulas.propositions import Propositions
from synth.language.formulas.reading import read_formula
from synth.language.formulas.syntax import parse_formula


def language(text):
    return read_formula(text, propositions=True, alphabet="abc").dfa


@pytest.mark.parametrize(
    ("short", "bracketed", "other"),
    [
        ("!a U b", "(!a) U b", "!(a U b)"),
        ("a U b U c", "a U (b U c)", "(a U b) U c"),
        ("a W b R c", "a W (b R c)", "(a W b) R c"),
        ("a & b U c", "a & (b U c)", "(a & b) U c"),
        ("a | b & c", "a | (b & c)", "(a | b) & c"),
        ("a | b -> c", "(a | b) -> c", "a | (b -> c)"),
        ("a -> b -> c", "a -> (b -> c)", "(a -> b) -> c"),
        ("a <-> b -> c", "a <-> (b -> c)", "(a <-> b) -> c"),
        ("GFa", "G(F(a))", "F a"),
        ("X!a", "X(!a)", "!X a"),
        ("X[!]a", "X a", "WX a"),
        ("X[]a", "X G a", "X a"),
        ("a WXb", "a W (X b)", "a W (WX b)"),
        ("a WWXb", "a W (WX b)", "a W (X b)"),
        ("[](a => <>b) && ~c || False", "G(a -> F b) & !c", "G(a -> F b)"),
        ("□(a → ◇b) ∧ ¬c ∨ ⊥ ↔ ⊤", "G(a -> F b) & !c", "G(a -> F b)"),
        ('"a"\n/\\ ○b <=> TRUE', "a & X b", "a"),
    ],
)
def test_precedence_and_spellings(short, bracketed, other):
    assert language(short) == language(bracketed) != language(other)


def test_a_name_runs_on():
    assert parse_formula('aUb & Ftrue_1 & Gα2 & "A b"').atoms == ["aUb", "true_1", "α2", "A b"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "position 0: expected an atom.*found the end"),
        ("G(a -> ", r"position 7, after 'G\(a -> ': expected an atom"),
        ("G(a", r"position 3.*a \) is missing for the \( at position 1"),
        ("a)", r"position 1.*closes no bracket"),
        ("a b", "position 2.*expected an operator.*found 'b'"),
        ("F Ack", "position 2.*lower-case letter, or stands in double quotes"),
        ("G(0 -> a)", 'position 2.*write "0" for the symbol, or false for the constant'),
        ('F "a', "position 2.*never closed"),
        ('F ""', "position 2.*cannot be empty"),
        ("F[0..2] a", r"position 1.*found '\['"),
    ],
)
def test_an_error_shows_its_place(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text)


def test_damaged_formulas_are_read_or_refused():
    rng, outcomes = random.Random(0), set()
    for _ in range(1500):
        try:
            read_formula("".join(rng.choices([*'ab ()!&|"XFGYOHUSW', "->", "true"], k=rng.randint(1, 7))))
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_nesting_has_its_limit():
    with pytest.raises(LimitError, match="--max-nesting"):
        parse_formula("(" * 101 + "a" + ")" * 101)


def test_a_guard_is_not_temporal():
    with pytest.raises(InputError, match="temporal operator"):
        Propositions("p", Limits(), "the file").satisfying(parse_formula("F p"))


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("X[!] a & X b", "position 9.*WX"),
        ("O(a & start)", '!Y true for the constant, or "start"'),
        ("Ffirst", "!Y true"),
        ('F(last & "last")', "!X true"),
        ("G(p -> wY(q))", "WY"),
        ("G(open -> F Fail)", '"Fail" for one atom'),
    ],
)
def test_what_other_tools_mean_otherwise_is_refused(text, advice):
    with pytest.raises(InputError, match=advice):
        read_formula(text)


def test_quotes_or_the_alphabet_make_an_atom_of_such_a_name():
    assert read_formula('F "last"').dfa == read_formula("F last", alphabet=["last"]).dfa
    assert read_formula("G(start -> F blast)").dfa.accepts("start blast")


def test_a_set_may_be_typed_in_any_order_and_with_spaces():
    dfa = read_formula("G(p & q)", propositions=True, alphabet="{ } {q, p}").dfa
    assert dfa.accepts("{q,p} {p, q}{p,q}") and dfa.accepts(["{q,p}"]) and not dfa.accepts("{ }")


def test_a_capitalised_name_that_opens_like_an_operator_gets_a_note():
    assert read_formula("G(open -> Fail)").notes[0].startswith("Fail was read as F ail")
    assert read_formula('GFp0 & Fq | False | F "Fail"').notes == ()


def test_spaces_part_the_symbols_of_the_alphabet_whatever_the_atoms():
    assert set(read_formula("a U b", alphabet="a b idle").dfa.alphabet.symbols) == {"a", "b", "idle"}
    with pytest.raises(InputError, match="comma next to 'req'"):
        read_formula("req U ack", alphabet="req, ack")
