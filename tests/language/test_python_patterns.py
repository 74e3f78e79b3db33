import random
import re
import subprocess
import sys
import warnings

import pytest

from synth.base.errors import InputError
from synth.language import read_pattern
from tests.language.answers import assert_matches

TRICKY = r"""
    a{0} (ab*)* ba*|a a+? a{2}? a&b a^b . (?s). [^a] a{,2} a{ (a|)+b (a?){3} (a{2,3}){2} (a{2})* (a*){0}
    ((a?){0})* (a+){2,3} (a{0,2})+ a$ a$\n a$\n\n a\Z\n (?m)a$\n^b (?m:^a$\n)* (^)*a (^a|b)* (a$|\n)* \A\Aa
    \b \B \B& &\B \ba\b&\bb (\b.)* (\B.)* (?a)\bé \bé (?a:\w)\w (?a)(?u:\w) (?=a). (?!a). (?!) (?=) (?<!)a
    (?=.*a)(?=.*b).{3} ((?!ab).)* (?:.(?<!ab))* .*(?<=a(?=b).) .(?=.(?<=ab)).* (?!(?!a)).* .*(?<!(?<!a)b)
    .*(?<=a(?!.*b)).* (?:(?=a)|b)*a (?:(?=a)){3}a (?=(a|ab)$).* .*(?<=\ba) .*(?<=^a$)\n? (?i)A (?i:A)b
    (?i)(?-i:A)B (?x)ab#c .*a.{0,3} .*(aa|bab).*|.*&.. (?P<name>a)(?#note)b
"""
PATTERNS = TRICKY.split()
ATOMS = ["a", "b", "A", ".", r"\n", "[ab]", "[^a]", r"\w", r"\W", r"\s", ""]
ANCHORS = ["^", "$", r"\A", r"\Z", r"\b", r"\B"]
REPEATS = ["*", "+", "?", "*?", "+?", "{2}", "{0}", "{1,2}", "{,2}?", "{2,}"]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_pattern_means_what_fullmatch_says(pattern):
    assert_matches(read_pattern(pattern).dfa, pattern, "ab&é\n", 4)


def random_pattern(rng, depth, fixed_width=False):
    def inner(fixed=fixed_width):
        return random_pattern(rng, depth - 1, fixed)

    if depth == 0:
        return rng.choice(ATOMS if rng.random() < 0.8 else ANCHORS)
    forms = [
        lambda: inner() + inner(),
        lambda: inner() + inner(),
        lambda: f"(?{rng.choice('=!')}{inner(False)}){inner()}",
        lambda: f"{inner()}(?<{rng.choice('=!')}{inner(True)})",
        lambda: f"(?{rng.choice(['i', 's', 'm', 'a', '-i', 'ms'])}:{inner()})",
    ]
    if not fixed_width:
        forms += [lambda: f"(?:{inner()}|{inner()})", lambda: f"({inner()}){rng.choice(REPEATS)}"] * 3
    return rng.choice(forms)()


@pytest.mark.parametrize("seed", range(8))
def test_random_patterns_agree_with_fullmatch(seed):
    rng = random.Random(seed)
    for _ in range(150):
        pattern = random_pattern(rng, rng.randint(1, 4))
        assert_matches(read_pattern(pattern).dfa, pattern, "abA\n", 4)


@pytest.mark.parametrize(
    "atom",
    [
        r"\d",
        r"\w",
        r"\s",
        r"[^\W\d]",
        r"(?a)\S",
        r"(?i)k",
        r"(?i)[^s]",
        r"(?ia)[k-s]",
        r"(?i)[ß-ǅ]",
        r"(?i)İ",
        r"(?i)[\Wς]",
        r"(?i)[𐐀-𐐄x]",
        r"(?i)[𐐀x]",
    ],
)
def test_an_atom_has_exactly_the_code_points_that_re_gives_it(atom):
    runs = re.finditer(atom + "+", "".join(map(chr, range(sys.maxunicode + 1))))
    assert read_pattern(atom).dfa.alphabet.symbols.ranges == tuple((x.start(), x.end() - 1) for x in runs)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (r"(a)[\1]\101\1", r"back-reference \1 at position 11"),
        ("(?P<x>a)(?P=x)", "back-reference (?P=x) at position 8"),
        ("(?x)(a) # \\1\n\\1", "at position 13"),
        ("(a)?(?(1)b|c)", "conditional (?(1) at position 4"),
        (r"\++a*+", "possessive repeat *+ at position 4"),
        ("a{1,2}+", "possessive repeat {1,2}+ at position 1"),
        ("a(?>b)", "atomic group (?> at position 1"),
        ("(?<=a)(?<!b+)", "look-behind (?<! at position 6"),
        ("a(b", "position 1: missing )"),
        (r"\p{L}", "bad escape"),
        ("a{99999999999}", "too large"),
        ("(?a)(?u)x", "incompatible"),
        ("a*+b*", "--syntax textbook"),
    ],
)
def test_a_refusal_names_the_construct_and_its_position(pattern, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_pattern(pattern)


@pytest.mark.parametrize(
    ("pattern", "symbols"),
    [("a{0}", "a"), ("a^b", "ab"), ("(?!.*c)[ab]*$", "ab"), (r"\b", ""), ("(?i)a", "Aa")],
)
def test_the_default_alphabet_is_what_the_atoms_outside_look_arounds_match(pattern, symbols):
    assert str(read_pattern(pattern).dfa.alphabet) == symbols


def test_a_declared_alphabet_narrows_and_widens():
    assert read_pattern(".*a", alphabet="ab").dfa == read_pattern("[ab]*a").dfa
    assert read_pattern("[ab]*a", alphabet=["a", "b", "c"]).dfa.complement().accepts("ca")
    assert read_pattern("a*", alphabet="").dfa.accepts("")


@pytest.mark.parametrize(
    ("pattern", "alphabet", "note"),
    [
        ("[[:alpha:]]^", None, "matches no word"),
        ("a^b", None, "matches no word"),
        ("a|c", "ab", "names c, which the alphabet lacks"),
    ],
)
def test_a_likely_slip_gets_a_note_and_no_warning(pattern, alphabet, note):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert note in " ".join(read_pattern(pattern, alphabet=alphabet).notes)


@pytest.mark.parametrize("pattern", ["(ab)*", "a+b+", "(a|b)+a", r"\w+\.json", "[α-ω]+", "-?1+"])
def test_an_ordinary_pattern_gets_no_note(pattern):
    assert read_pattern(pattern).notes == ()


@pytest.mark.parametrize(
    "options", [{"syntax": "posix"}, {"alphabet": ["ab"]}, {"alphabet": [""]}, {"alphabet": 3}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        read_pattern("a", **options)


def test_reading_a_pattern_loads_no_heavy_library():
    script = "import sys, synth.language as s; s.read_pattern('(ab)*'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not {"networkx", "automata", "pydot", "defusedxml"} & set(loaded.split())


@pytest.mark.parametrize("pattern", [r"\d", r"(?a)\W", r"(?i)\S"])
def test_a_bare_category_means_what_it_does_in_a_class(pattern, monkeypatch):
    """From Python 3.16 on, the parser does not wrap a lone category in a class."""
    parse = re._parser.parse
    expected, tree = read_pattern(pattern).dfa, parse(pattern)
    if tree.data[0][0].name == "IN":
        tree.data = tree.data[0][1]
    monkeypatch.setattr(
        re._parser, "parse", lambda text, *flags: tree if text == pattern else parse(text, *flags)
    )
    assert read_pattern(pattern).dfa == expected
