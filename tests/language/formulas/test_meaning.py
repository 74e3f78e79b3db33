import json
import random

import pytest

from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.driver.spec import LanguageSpec
from synth.language import read_pattern
from synth.language.formulas.reading import PastReading, read_formula
from tests.language.formulas.definitions import FUTURE, MIXED, PAST, holds, random_tree, some_words, written


@pytest.mark.parametrize("at_last", [False, True])
@pytest.mark.parametrize("propositions", [False, True])
def test_random_formulas_mean_what_the_definitions_say(at_last, propositions):
    rng = random.Random(f"{at_last} {propositions}")
    for operators in [MIXED] * 60 + [PAST if at_last else FUTURE] * 20:
        tree = random_tree(rng, operators, ["a", "b"], rng.randint(1, 14))
        alphabet = "ab" if propositions else "abc"
        dfa = read_formula(written(tree), at_last=at_last, propositions=propositions, alphabet=alphabet).dfa
        for word in some_words(rng, ["{}", "{a}", "{b}", "{a,b}"] if propositions else "abc"):
            assert dfa.accepts(word) == holds(tree, word, at_last), (written(tree), word)


def test_published_formulas_have_their_numbers_of_states(corpus):
    lines = list(map(json.loads, (corpus / "formulas.jsonl").read_text().splitlines()))
    specs = [
        LanguageSpec(**{key: line[key] for key in ("regex", "syntax", "propositions")}) for line in lines
    ]
    assert [spec.read().dfa.states for spec in specs] == [line["states"] for line in lines]
    assert len(lines) == 94


@pytest.mark.parametrize(
    ("formula", "at_last", "pattern"),
    [
        ("G(a -> F b)", False, "[ab]*b"),
        ("a & G(a -> X b) & G(b -> WX a)", False, "(ab)+"),
        ('H("0" -> Y "1")', True, "(10?)+"),
        ("a & Y Y b", True, "[ab]*b[ab]a"),
        ("X " * 3000 + "a", False, "a{3001,}"),
        ("a U " * 2000 + "b", False, "a*b[ab]*"),
        (" & ".join(["F a", "F b"] * 600), False, "(a+b|b+a)[ab]*"),
    ],
    ids=range(7),
)
def test_formulas_equal_patterns(formula, at_last, pattern):
    assert read_formula(formula, at_last=at_last).dfa == read_pattern(pattern).dfa


def test_ten_propositions():
    names = [f"p{n}" for n in range(10)]
    dfa = read_formula(" & ".join(f"F {name}" for name in names), propositions=True).dfa
    assert (dfa.states, len(dfa.alphabet)) == (1024, 1024)
    assert dfa.accepts(["{p0,p9}", "{" + ",".join(names[1:9]) + "}"])
    assert not dfa.accepts(["{" + ",".join(names[1:]) + "}"])


def test_too_many_propositions_are_refused_by_their_count():
    with pytest.raises(LimitError, match=r"reached 60.*--max-propositions"):
        read_formula(" U ".join(f"p{n}" for n in range(60)), propositions=True)


def test_a_formula_with_too_many_states_stops_at_the_limit():
    with pytest.raises(LimitError, match=r"the formula .*--max-states"):
        read_formula("F(a & " + "X" * 40 + "b)", limits=Limits(states=100))


@pytest.mark.parametrize(
    ("formula", "alphabet", "propositions", "shown"),
    [
        ("G(req -> F ack)", None, False, "ack req"),
        ("G(req -> F ack)", "req ack idle", False, "ack idle req"),
        ("a U b", "abc", False, "abc"),
        ("q U p", None, True, "{p,q} {p} {q} {}"),
        ("F p", "pq", True, "{p,q} {p} {q} {}"),
        ("F p", "p go", True, "{go,p} {go} {p} {}"),
        ("F p", "{} {q,p}", True, "{p,q} {}"),
        ("F p", ("{p}", "{q}"), True, "{p} {q}"),
        ("true", None, True, "{}"),
        ("true", None, False, ""),
    ],
)
def test_alphabets(formula, alphabet, propositions, shown):
    assert str(read_formula(formula, alphabet=alphabet, propositions=propositions).dfa.alphabet) == shown


@pytest.mark.parametrize(
    ("formula", "alphabet", "cause"), [('F "p,q"', None, "cannot hold"), ("F p", "{p q}", "sets of them")]
)
def test_sets_that_cannot_be_written_are_refused(formula, alphabet, cause):
    with pytest.raises(InputError, match=cause):
        read_formula(formula, alphabet=alphabet, propositions=True)


@pytest.mark.parametrize(
    ("formula", "options", "note"),
    [
        ("H(b -> O a)", {}, "use --syntax past-ltl"),
        ("G(a -> F b)", {"at_last": True}, "use --syntax ltl"),
        ("F(a & b)", {}, "without --propositions"),
        ("G(aUb)", {}, "aUb was read as one atom"),
        ("a | F c", {"alphabet": "ab"}, "'c' holds at no symbol"),
    ],
)
def test_doubtful_formulas_get_a_note(formula, options, note):
    (found,) = read_formula(formula, **options).notes
    assert note in found


@pytest.mark.parametrize("formula", ["G(b -> O a)", 'F "last" & F isReady', "a | b"])
def test_plain_formulas_get_none(formula):
    assert read_formula(formula).notes == ()


def test_a_formula_that_is_kept_as_a_past_one_has_the_same_language():
    rng, kept = random.Random(0), 0
    for _ in range(150):
        sides = [(rng.choice("FGFGFG!X"), random_tree(rng, rng.choice([PAST, MIXED]), "ab", 3)) for _ in "lr"]
        reading = read_formula(written((rng.choice(["&", "->", "<->", "S"]), *sides)), propositions=True)
        if isinstance(reading, PastReading):
            kept += 1
            assert read_formula(reading.formula.text, at_last=True, propositions=True).dfa == reading.dfa
    assert kept > 20
    assert read_formula("[](b -> O a) & <>b").formula.text == "H (b -> O a) & O b"


def test_a_long_memory_with_a_small_dfa():
    recent = " | ".join("Y" * n + " a" for n in range(1, 31))
    expected = read_pattern("(?=.)c*(a[abc]{0,30}c*)*").dfa
    assert read_formula(f"H(b -> {recent})", at_last=True, alphabet="abc").dfa == expected
    assert read_formula(f"G(b -> {recent})", alphabet="abc").dfa == expected


@pytest.mark.parametrize("at_last", [False, True])
def test_the_mirrored_formula_gives_the_same_dfa(at_last, monkeypatch):
    rng = random.Random(at_last)
    texts = [written(random_tree(rng, MIXED, "ab", 10)) for _ in range(60)]
    expected = [read_formula(text, at_last=at_last, propositions=True).dfa for text in texts]
    monkeypatch.setattr("synth.language.formulas.translation._FEW_STATES", 4)
    assert [read_formula(text, at_last=at_last, propositions=True).dfa for text in texts] == expected


@pytest.mark.parametrize("sign", "UWRM")
def test_a_chain_of_twelve_is_read_at_the_default_limits(sign):
    text = f" {sign} ".join(f"p{i}" for i in range(12))
    assert read_formula(text, propositions=True).dfa.states <= 14
