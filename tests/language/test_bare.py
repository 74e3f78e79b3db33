"""Bare text that is plainly no pattern, and alphabets that are plainly no list of characters."""

import json
import shlex

import pytest

import synth
from synth.driver.bare import other_meanings

TEXTBOOK = [
    "(a+b)*",
    "a(0+11)*b",
    "a + b",
    "(a+ b)*",
    "a*+b*",
    "ε",
    "aε|b",
    "∅",
    "Σ*a",
    "~(aa)*",
    "a*&(aa)*",
    "(ab)^3",
    "a^n b^n",
    "{a,b}*",
    "{0, 1}*1",
    "a*·b",
    "(a U b)*",
]
FORMULAS = [
    "G(a -> F b)",
    "a U b",
    "F a",
    "GFp",
    "Fp0",
    "Fa | Gb",
    "!(FGp | FGq)",
    "G!p",
    "G(a)",
    "□(a → ◇b)",
    "a -> b",
    "[](a -> <> b)",
]
MEANT = [
    *((text, {"syntax": "textbook", "regex": text}) for text in TEXTBOOK),
    *((text, {"syntax": "ltl", "regex": text}) for text in [*FORMULAS, "G(Req -> F Ack)"]),
    *((text, {"syntax": "past-ltl", "regex": text}) for text in ("a S b", "H(b -> O a)", "Ya & b")),
    *((text, {"file": text}) for text in ("door.json", "data/My door (1).JFF", "../door", "a.mona")),
    *((text, {"name": "tomita-3"}) for text in ("tomita-3", "Tomita_3", "tomita3")),
    ("dyck-30", {"name": "dyck-30"}),
    ("/ab*/", {"regex": "ab*"}),
    ("/^a/b$/gi", {"regex": "(?i)^a/b$"}),
    ("[^[:alpha:][:digit:]]+", {"regex": "[^A-Za-z0-9]+"}),
]
ORDINARY = [
    *("", "abc", "a+b", "a+b+", "(ab)+a", "((ab)+b)*", "(a+b|c)*", "(a+b+)*", "a^b", "R&D", "~a", "a b"),
    *("Foo|Gamma", "X(a|b)", "Hello", "Yes|no", "[εa]", "λόγος", r"\w+\.json", ".*.txt", r"/\*.*\*/", "/?a/"),
    *("/usr/[a-z]+/", "[:;]", "(a{1,2})*", "col·lecció", "A U G", "<a>.*</a>", r"\[:digit:\]"),
]


@pytest.mark.parametrize(("text", "keys"), MEANT)
def test_what_is_plainly_something_else_is_refused_with_each_meaning(text, keys):
    assert [meaning.keys for meaning in other_meanings(text)] == [keys, {"regex": text}]
    with pytest.raises(synth.InputError, match="LanguageSpec"):
        synth.to_dfa(text)


def test_ordinary_patterns_pass():
    assert list(filter(other_meanings, ORDINARY)) == []


def test_no_pattern_of_the_corpus_is_refused(corpus):
    lines = [
        x for name in ("regexes", "c_rasp") for x in (corpus / f"{name}.jsonl").read_bytes().splitlines()
    ]
    entries = [*map(json.loads, lines), *json.loads((corpus / "papers.json").read_bytes())]
    patterns = [entry.get("pattern") or entry.get("regex") or "" for entry in entries]
    assert len(patterns) > 500 and list(filter(other_meanings, patterns)) == []


@pytest.mark.parametrize(
    ("text", "states"), [("parity", [2, 8]), ("(a+b)*", [1, 3]), ("G(a -> F b)", [2, 11])]
)
def test_the_advice_can_be_pasted(cli, text, states):
    refusal = cli("classify", text)
    ways = [
        shlex.split(line.partition(": ")[2]) for line in refusal.err.splitlines() if line.startswith("  for")
    ]
    assert refusal.code == 2 and [cli("classify", *way, "--json").json["states"] for way in ways] == states
    assert cli("classify", text, "--syntax", "python", "--json").json["states"] == states[1]


def test_only_the_user_s_own_machine_is_searched_for_the_file(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "door").touch()
    assert "--file door" in cli("classify", "door").err and other_meanings("door") == []


@pytest.mark.parametrize(
    ("pattern", "alphabet", "meant", "literal"),
    [
        ("[a-z]+", "a-e", "abcde", "ae-"),
        ("-?[0-3]+", "0-3-", "0123-", "03-"),
        ("[ab]*a", "a,b", "ab", "ab,"),
        ("[ab]*a", "a b c", "abc", "abc "),
        ("[01]*", "{0, 1}", "01", "01, }{"),
        ("[ab]*a", "a|b", "ab", "ab|"),
        ("[ab]*a", '["a","b"]', "ab", 'ab",]['),
        (".*a", "[ab]", "ab", "ab]["),
    ],
)
def test_an_alphabet_with_notation_is_refused_with_each_meaning(pattern, alphabet, meant, literal):
    with pytest.raises(synth.InputError) as refusal:
        synth.to_dfa(pattern, alphabet=alphabet)
    for text in (meant, literal):
        assert repr(text) in str(refusal.value)
        assert set(synth.to_dfa(pattern, alphabet=text).alphabet.symbols) == set(text)


@pytest.mark.parametrize(
    ("pattern", "alphabet"), [("a-z", "a-z"), ("a b", "a b"), (".*", "ab, ."), (".*", "+-01"), (".*", "[]()")]
)
def test_signs_that_are_plainly_symbols_pass(pattern, alphabet):
    assert set(synth.to_dfa(pattern, alphabet=alphabet).alphabet.symbols) == set(alphabet)
