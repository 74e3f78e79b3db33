import json
import re
from functools import reduce
from itertools import combinations, pairwise, product
from string import ascii_lowercase

import numpy as np
import pytest

from synth.algebra import analyse
from synth.algebra.semigroup import syntactic_semigroup
from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.catalog import entries, find_entry, has_entry, matches, read_entry
from synth.catalog.families import FAMILIES
from synth.catalog.shipped import other_names, shipped_entries
from synth.driver.pipeline import compile_task
from synth.driver.task import Task
from synth.language import read_automaton, read_pattern
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from synth.sampling import sample

LISTED = [entry.name for entry in shipped_entries()]
LEAST = {"modulo": 2, "grid": 2, "grid2d": 2, "modular-arithmetic": 3, "modular-expression": 2}
LEAST |= {"cyclic": 2, "dihedral": 3, "symmetric": 3, "alternating": 4}
FEW_BRACKETS = [family for family in FAMILIES if not re.fullmatch(r"dyck([4-9]|\d\d)", family)]
MEMBERS = [(family, n) for family in FEW_BRACKETS for n in range(LEAST.get(family, 1), 5)]
MEMBERS += [
    ("alternating", 5),
    ("dyck5", 2),
    ("dyck30", 1),
    ("modular-arithmetic", 10),
    ("modular-expression", 6),
]


def words(alphabet, most=3000):
    length = 0
    while len(alphabet) ** length <= most and length <= 12:
        yield from map("".join, product(alphabet, repeat=length))
        length += 1


def balanced(word, pairs, depth):
    levels = [sum(1 if x in pairs[::2] else -1 for x in word[:end]) for end in range(len(word) + 1)]
    for _ in word:
        for at in range(0, len(pairs), 2):
            word = word.replace(pairs[at : at + 2], "")
    return not word and max(levels) <= depth


def reaches_far_wall(word, back, forth, cells):
    """The walk ends at the far wall if some suffix climbs the whole way and no suffix falls."""
    gains = [word[start:].count(forth) - word[start:].count(back) for start in range(len(word), -1, -1)]
    return next((gain > 0 for gain in gains if gain < 0 or gain >= cells - 1), False)


def first_card_returns(word):
    cards = [0, 1, 2, 3, 4]
    for move in word:
        cards = [cards[1], cards[0], *cards[2:]] if move == "s" else [cards[-1], *cards[:-1]]
    return cards[0] == 0


def all_cards_return(word, cards, r, s):
    now = list(range(cards))
    for move in word:
        now = r(now) if move == "r" else s(now)
    return now == sorted(now)


def turned(cards, kept=0):
    return [*cards[:kept], cards[-1], *cards[kept:-1]]


def quaternion_is_one(word):
    units = {"i": np.array([[1j, 0], [0, -1j]]), "j": np.array([[0, 1], [-1, 0]])}
    return (reduce(np.matmul, (units[x] for x in word), np.eye(2)) == np.eye(2)).all()


def true_equation(word, modulus):
    if not re.fullmatch(r"\d([-+*]\d)*=\d", word):
        return False
    steps = re.findall(r"[-+*]?\d", word[:-2])
    return eval("(" * len(steps) + ")".join(steps) + ")") % modulus == int(word[-1])


def tomita_3(word):
    runs = re.findall("0+|1+", word)
    return not any(first[0] == "1" and len(first) % 2 and len(second) % 2 for first, second in pairwise(runs))


FAMILY_MEANINGS = {
    "dyck": lambda w, n: balanced(w, "ab", n),
    "dyck2": lambda w, n: balanced(w, "()[]", n),
    "dyck3": lambda w, n: balanced(w, "()[]{}", n),
    "dyck5": lambda w, n: balanced(w, "()[]{}<>aA", n),
    "dyck30": lambda w, n: balanced(w, "()[]{}<>" + "".join(x + x.upper() for x in ascii_lowercase), n),
    "modular-arithmetic": true_equation,
    "modular-expression": lambda w, n: re.fullmatch(r"\d([-+*]\d)*", w) and eval(w) % n == 0,
    "from-end": lambda w, n: len(w) >= n and w[-n] == "a",
    "from-start": lambda w, n: w[n - 1 : n] == "a",
    "subsequence": lambda w, n: re.search(".*".join(("ab" * n)[:n]), w),
    "no-run": lambda w, n: "a" * n not in w,
    "at-least": lambda w, n: w.count("a") >= n,
    "modulo": lambda w, n: w.count("a") % n == 0,
    "alternating-blocks": lambda w, n: re.fullmatch(("a+b+" * n)[: 2 * n], w),
    "cyclic": lambda w, n: w.count("r") % n == 0,
    "dihedral": lambda w, n: all_cards_return(w, n, turned, lambda x: [x[0], *x[:0:-1]]),
    "symmetric": lambda w, n: all_cards_return(w, n, turned, lambda x: turned(x[:2]) + x[2:]),
    "alternating": lambda w, n: all_cards_return(
        w, n, lambda x: turned(x, 1 - n % 2), lambda x: turned(x[:3]) + x[3:]
    ),
    "grid": lambda w, n: reaches_far_wall(w, "l", "r", n),
    "grid2d": lambda w, n: reaches_far_wall(w, "l", "r", n) and reaches_far_wall(w, "d", "u", n),
}
MEANINGS = {
    "u1": lambda w: w.endswith("a"),
    "u2": lambda w: "0" in w,
    "u3": lambda w: w.rstrip("1").endswith("a"),
    "tomita-3": tomita_3,
    "tomita-4": lambda w: "000" not in w,
    "tomita-5": lambda w: w.count("0") % 2 == w.count("1") % 2 == 0,
    "tomita-6": lambda w: (w.count("1") - w.count("0")) % 3 == 0,
    "tomita-7": lambda w: w.count("10") <= 1,
    "parity": lambda w: w.count("1") % 2 == 0,
    "odd-parity": lambda w: w.count("1") % 2 == 1,
    "even-pairs": lambda w: (w.count("01") + w.count("10")) % 2 == 0,
    "cycle-navigation": lambda w: (w.count(">") - w.count("<")) % 5 == 0,
    "cycle-navigation-with-answer": lambda w: re.fullmatch(f"[<=>]*{(w.count('>') - w.count('<')) % 5}", w),
    "empty-language": lambda w: False,
    "empty-word": lambda w: w == "",
    "all-three-letters": lambda w: set(w) == set("abc"),
    "alternation-with-gaps": lambda w: re.fullmatch("(ab)*", w.replace("c", "")),
    "second-last-on-tier": lambda w: w.replace("c", "")[-2:-1] == "a",
    "binary-multiple-of-3": lambda w: int("0" + w, 2) % 3 == 0,
    "binary-multiple-of-4": lambda w: int("0" + w, 2) % 4 == 0,
    "symmetric-group-5": first_card_returns,
    "quaternion": quaternion_is_one,
}


def test_there_are_forty_entries_besides_the_families_with_distinct_names():
    assert sum(entry.family is None for entry in entries()) >= 40
    assert len(set(LISTED)) == len(LISTED)


@pytest.mark.parametrize("name", dict.fromkeys(LISTED + [f"{family}-{n}" for family, n in MEMBERS]))
def test_an_entry_is_what_it_says_and_is_recognised(name):
    entry, dfa = find_entry(name), read_entry(name).dfa
    assert entry.description and entry.source
    assert (entry.states, entry.alphabet) == (dfa.states, str(dfa.alphabet))
    analysis = analyse(dfa)
    assert (entry.classes, entry.weakest_profile) == (analysis.classes, analysis.weakest_profile)
    assert name in matches(dfa)
    assert all(read_entry(other).dfa == dfa for other in matches(dfa))
    assert name not in matches(dfa.complement())


@pytest.mark.parametrize("name", [entry.name for entry in shipped_entries() if entry.classes["star_free"]])
def test_a_star_free_entry_compiles_and_is_proved(name):
    report = compile_task(Task(read_entry(name).dfa)).report
    assert (report["model"]["profile"], report["proof"]["status"]) == (
        find_entry(name).weakest_profile,
        "proved",
    )


@pytest.mark.parametrize("name", [entry.name for entry in shipped_entries() if not entry.family])
def test_an_entry_accepts_the_words_of_its_description(name):
    entry, dfa = find_entry(name), read_entry(name).dfa
    meaning = MEANINGS.get(name) or re.compile(entry.regex).fullmatch
    assert [w for w in words(entry.alphabet, 1000) if dfa.accepts(w) != bool(meaning(w))] == []


@pytest.mark.parametrize(("family", "n"), MEMBERS)
def test_a_member_accepts_the_words_of_its_description(family, n):
    dfa, meaning = read_entry(f"{family}-{n}").dfa, FAMILY_MEANINGS[family]
    drawn = sample(dfa, range(5, 12), 8, one_sided=True, near_misses=1).examples
    tried = [*words(str(dfa.alphabet), 1024), *("".join(x.symbols) for x in drawn)]
    assert [w for w in tried if dfa.accepts(w) != bool(meaning(w, n))] == []


def test_flip_flop_reads_give_the_bit_last_written():
    dfa = read_entry("flip-flop").dfa
    for pairs in words("ABCDEF", 1296):
        steps = [("w0", "w1", "i0", "i1", "r0", "r1")["ABCDEF".index(x)] for x in pairs]
        heard = [step for step in steps if step[0] != "i"]
        right = all(after[0] == "w" or after[1] == before[1] for before, after in pairwise(heard))
        assert dfa.accepts("".join(steps)) == (pairs[:1] in ("A", "B") and pairs[-1:] in ("E", "F") and right)


@pytest.mark.parametrize(("name", "size"), [("u1", 2), ("u2", 2), ("u3", 3), ("symmetric-group-5", 120)])
def test_the_semigroup_has_the_size_of_the_one_named(name, size):
    assert len(syntactic_semigroup(read_entry(name).dfa)) == size


def small_languages():
    """Yield every language of up to two states, and of three states and one symbol, up to renaming.

    Symbols that act alike change no class, so an alphabet is a set of distinct maps on the states.
    """
    for states, most_symbols in [(1, 1), (2, 4), (3, 1)]:
        maps = list(product(range(states), repeat=states))
        for symbols in range(1, most_symbols + 1):
            for columns, final in product(combinations(maps, symbols), product([0, 1], repeat=states)):
                yield Dfa(Alphabet.of("abcd"[:symbols]), list(zip(*columns, strict=True)), final)


def test_each_region_has_a_witness_and_no_smaller_language():
    def region(classes):
        return frozenset(name for name, member in classes.items() if member)

    witnesses = {region(e.classes): (e.states, len(e.alphabet)) for e in entries() if "smallest" in e.name}
    least = {}
    for dfa in small_languages():
        found, size = region(analyse(dfa).classes), (dfa.states, len(dfa.alphabet))
        least[found] = min(size, least.get(found, size))
    # The search ends just below three states and two symbols, where the one region that it misses begins.
    assert witnesses == least | {frozenset({"locally_r_trivial", "star_free"}): (3, 2)}
    assert (len(least), len(witnesses)) == (5, 6)


@pytest.mark.parametrize(
    ("pattern", "alphabet", "names"),
    [
        ("[ab]*a[ab]{8}", None, ["from-end-9"]),
        ("(b*a){40}[ab]*", None, ["at-least-40"]),
        ("(ab)*", "abc", []),
        ("(xy)*", None, []),
        ("[ab]*", None, []),
        (r"\w*a", None, []),
    ],
)
def test_a_match_needs_the_same_words_and_alphabet(pattern, alphabet, names):
    assert matches(read_pattern(pattern, alphabet=alphabet).dfa) == names


@pytest.mark.parametrize("family", [name for name in FEW_BRACKETS if "modular" not in name])
@pytest.mark.parametrize("parameter", ["10000000", "9" * 14, "9" * 6000], ids=len)
def test_a_huge_parameter_is_refused_before_anything_is_built(family, parameter):
    with pytest.raises(LimitError, match="--max-states"):
        read_entry(f"{family}-{parameter}")


def test_the_limit_on_states_is_exact():
    assert read_entry("dyck-8", limits=Limits(states=10)).dfa.states == 10
    with pytest.raises(LimitError):
        read_entry("dyck-9", limits=Limits(states=10))


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("tomita3", "did you mean tomita-3"),
        ("dyck", "as in dyck-3"),
        ("dyck-N", "as in dyck-3"),
        ("dyck-0", "starts at N = 1"),
        ("modular-arithmetic-11", "ends at N = 10"),
        ("../catalog", "catalog list"),
        ("", "catalog list"),
    ],
)
def test_an_unknown_name_gets_advice(name, advice):
    with pytest.raises(InputError, match=advice):
        read_entry(name)


def test_an_entry_can_be_read_in_any_case_and_over_a_larger_alphabet():
    assert read_entry(" U1 ", alphabet="abc").dfa == read_pattern("[ab]*a", alphabet="abc").dfa


def test_the_names_of_papers_lead_to_their_languages(corpus):
    papers = {x["name"].replace(" ", "-"): x for x in json.loads((corpus / "papers.json").read_bytes())}
    others = papers.keys() & other_names().keys()
    assert {"PT-2", "LT-2", "RDP-1", "LDP-2", "D_12", "Deletang-modular-arithmetic"} <= others
    assert sum(name.startswith("FLaRe") for name in others) == 7
    for name in others:
        paper = papers[name]
        if "regex" in paper:
            dfa = read_pattern(paper["regex"], alphabet=paper["alphabet"]).dfa
        else:
            dfa = read_automaton(json.dumps(paper["dfa"])).dfa
        assert read_entry(name).dfa == dfa and other_names()[name] in matches(dfa)


def test_every_other_name_belongs_to_a_listed_entry():
    assert {name: entry.name for entry in entries() for name in entry.other_names} == other_names()
    assert [has_entry(name) for name in ("pt-2", "S5", "s5", "dyck-0", "dyck")] == [
        True,
        True,
        False,
        True,
        False,
    ]


def test_entries_are_chosen_by_any_class():
    assert {entry.name for entry in entries(outside=["solvable"])} == {
        "symmetric-group-5",
        "symmetric-5",
        "alternating-5",
    }
    names = {entry.name for entry in entries(inside=["C-RASP"], outside=["locally_r_trivial"])}
    assert {"dyck-2", "alternation-with-gaps"} <= names
    assert names.isdisjoint({"dyck-1", "counts-suffice", "grid-3"})


def test_a_language_is_matched_in_any_form():
    assert matches("a+b+a+") == ["alternating-blocks-3"]
