import random
import re

import pytest

from synth.base.errors import InputError
from synth.language import read_pattern
from tests.language.answers import all_words, assert_matches

WORDS = {"".join(word) for word in all_words("ab", 5)}


def textbook(pattern):
    return read_pattern(pattern, alphabet="ab", syntax="textbook").dfa


@pytest.mark.parametrize(
    ("pattern", "python"),
    [
        ("(a + b)* a", "[ab]*a"),
        ("a|b∪ε", "a|b|"),
        ("∅*", ""),
        ("(a ∣ 𝜀)•b⋆ ∨ ⌀", "a?b*"),
        ("∼(Λ ∨ a) ∧ 𝛴", "b"),
        ("~∅ a·b ~∅", ".*ab.*"),
        ("~a*", ".*b.*"),
        ("~ab", "(?!ab$).*b"),
        ("~~a**", "a*"),
        ("a + bΣ & Σa", "a|ba"),
        ("a^+ b^2 (ab)^{0}", "a+bb"),
        ("(ε + aΣ* ∩ Σ*b) & ¬(Σ*(aa+bb)Σ*)", "(ab)*"),
    ],
)
def test_the_notation_of_papers(pattern, python):
    assert_matches(textbook(pattern), python, "ab")


def random_expression(rng, depth):
    """An expression with its short words, worked out on sets."""
    if depth == 0:
        return rng.choice([("a", {"a"}), ("b", {"b"}), ("Σ", {"a", "b"}), ("ε", {""}), ("~∅", WORDS)])
    (x, xs), (y, ys) = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
    star = {""}
    for _ in range(5):
        star |= {u + v for u in star for v in xs} & WORDS
    joined = (f"({x})({y})", {u + v for u in xs for v in ys} & WORDS)
    others = [
        (f"({x})+({y})", xs | ys),
        (f"({x})&({y})", xs & ys),
        (f"~({x})", WORDS - xs),
        (f"({x})*", star),
    ]
    return rng.choice([joined, joined, *others])


def test_random_expressions_agree_with_operations_on_sets():
    rng = random.Random(0)
    for _ in range(150):
        pattern, words = random_expression(rng, 3)
        assert set(filter(textbook(pattern).accepts, WORDS)) == words, pattern


@pytest.mark.parametrize(
    ("pattern", "letters"), [("eps + a", "eps"), ("a U b", "U"), ("(ab)'", "'"), ("φ*", "φ")]
)
def test_letters_that_some_authors_use_as_signs_are_refused(pattern, letters):
    with pytest.raises(InputError, match=f"{letters} may be a sign or letters") as refusal:
        read_pattern(pattern, syntax="textbook")
    assert read_pattern(str(refusal.value).split()[-1], syntax="textbook").dfa.accepts(letters)


def test_an_escaped_operator_is_a_letter():
    assert read_pattern(r"\(\+\ε", syntax="textbook").dfa.accepts("(+ε")


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("a+", "position 2: expected a letter"),
        ("(a", "position 2: a ) is missing"),
        ("a)", "position 1: this ) closes no bracket"),
        ("[ab]", "position 0: [ has no meaning"),
        ("a²", "position 1: ² has no meaning"),
        ("a∖b", "position 1: ∖ has no meaning"),
        ("a\u200bb", "position 1: U+200B has no meaning"),
        (r"\d", "Python's syntax"),
        ("a^12", "ambiguous"),
        ("a^2*", "needs brackets"),
    ],
)
def test_a_mistake_is_named_with_its_position(pattern, message):
    with pytest.raises(InputError, match=re.escape(message)):
        textbook(pattern)
