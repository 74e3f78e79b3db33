import csv
import json
import random
import re
import warnings

import pytest

from synth.base.errors import InputError
from synth.language import read_file, read_pattern
from tests.language.answers import all_words, assert_matches, walks

# Each answer was worked out from the file's edges. Symbols of several characters are written together.
LANGUAGES = {
    "opendsa_DFAodda": "b*a(b*ab*a)*b*",
    "opendsa_DFAnotendinba": "[ab]*(?<!ba)",
    "opendsa_DFACOMPno3a": "[ab]*aaa[ab]*",
    "opendsa_DFAno3a": "(?!.*aaa)[ab]*",
    "opendsa_DFA_noTrapState": "b+a",
    "opendsa_DFA_withTrapState": "b+a",
    "opendsa_divisibleBy4": "0|1[01]*00",
    "opendsa_NFAexample1": "aa|ab+",
    "opendsa_NFAexample2": "(ab)+|a+b",
    "opendsa_csabs": "c*[ab]+",
    "opendsa_phiRE": "(?!)",
    "opendsa_lambdaRE": "",
    "opendsa_DFAIntersection2CON": "aa[ab]*",
    "opendsa_RILinearGramNFACON": "b*(ab*ab*)*",
    "opendsa_RegExCon2": "(a+b)*(a|a+b)(b(a+b)*(a|a+b))*",
    "automi_Slide02-03Pag07": "[01]*01",
    "aalpy_simple_abc_dfa": "[abc]*a",
    "aalpy_tomita_7": "0*1*0*1*",
    "automatalib_dfa": "ab(cab)*",
    "pysimple_dfa_word_acceptance_test_01": "((5c5c|10c)(5c|10c)gum|5c10cgum)*",
    "pysimple_dfa_json_importer_01": "((5c5c|10c)(5c|10c)gum|5c10cgum)*(5c5c)?",
    "lfc_nfa": "[01]*(00|11)[01]*",
    "dfago_example-dfa-configuration": "0*1(0*10*1)*0*",
    "mlregtest_04.04.SL.2.1.0": "(?!.*aa)[a-d]*",
    "mlregtest_04.04.Zp.2.1.1": "[abd]*c([abd]*c[abd]*c)*[abd]*",
}
REFUSALS = {
    "opendsa_PDAwcwR": "pushdown",
    "opendsa_testTM": "Turing",
    "aalpy_Angluin_Moore": "Moore machine",
    "automatalib_nfa2": "no start state",
    "hoax_GFA_and_GFb": "ω-automaton",
    "hoax_nondet": "ω-automaton",
}


def scraped(path):
    """The edges, starts and finals of the remaining files, taken from their lines without our readers."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        document = json.loads(text)
        starts = document.get("initial_states") or [document["initial_state"]]
        return document["transitions"], starts, document.get("final_states") or document["accepting_states"]
    if path.suffix == ".att":
        rows = [line.split() for line in text.splitlines()]
        return [(r[0], r[2], r[1]) for r in rows if r[1:]], rows[0][:1], [r[0] for r in rows if not r[1:]]
    if path.suffix == ".jff":
        edges = re.findall(r"(?s)<from>(\d).*?<to>(\d).*?<read>(\w)", text)
        states = re.findall(r'(?s)<state id="(\d)"(.*?)</state>', text)
        starts, finals = ([q for q, inside in states if mark in inside] for mark in ("<initial", "<final"))
    else:
        edges = re.findall(r'(?m)^\s*(.+) -> (.+?) +\[label="?(\w+)', text)
        starts = re.findall(r'(?:__start0|fake) -> (".*?"|\w+)', text)
        finals = re.findall(r"(?m)^\s*(.+?) \[.*doublecircle", text)
    return [(source, symbol, target) for source, target, symbol in edges], starts, finals


def test_every_file_gives_its_language_or_the_right_refusal(corpus):
    paths = [path for path in corpus.glob("files/*/*") if path.parent.name != "LICENSES"]
    assert {path.stem for path in paths} >= {*LANGUAGES, *REFUSALS}
    for path in paths:
        if path.stem in REFUSALS:
            with pytest.raises(
                InputError, match=f"this is .*{REFUSALS[path.stem]}|has {REFUSALS[path.stem]}"
            ):
                read_file(path)
            continue
        dfa = read_file(path).dfa
        if path.stem in LANGUAGES:
            assert_matches(dfa, LANGUAGES[path.stem], list(dfa.alphabet.symbols) or "a", 7)
            continue
        edges, starts, finals = scraped(path)
        symbols = sorted({symbol for _, symbol, _ in edges})
        assert sorted(dfa.alphabet.symbols) == symbols
        verdicts = {
            w: walks(edges, starts, finals, w) for w in all_words(symbols, 7 if len(symbols) < 4 else 2)
        }
        assert {word: dfa.accepts(word) for word in verdicts} == verdicts, path.name
        assert set(verdicts.values()) == {True, False}, path.name


def live_words(dfa, rng):
    """Accepted words: a few random steps, then a shortest way to acceptance."""
    ways = {state: [] for state in range(dfa.states) if dfa.accepting[state]}
    while fresh := {
        state: [letter, *ways[target]]
        for state, row in enumerate(dfa.rows)
        if state not in ways
        for letter, target in enumerate(row)
        if target in ways
    }:
        ways |= fresh
    for steps in range(12 if ways else 0):
        word = []
        for _ in range(steps):
            onward = [letter for letter, target in enumerate(dfa.rows[dfa.walk(word)]) if target in ways]
            word += rng.sample(onward, min(len(onward), 1))
        letters = [dfa.alphabet.letters[letter] for letter in word + ways[dfa.walk(word)]]
        yield "".join(chr(rng.randint(*rng.choice(letter.ranges))) for letter in letters)


def test_patterns_that_people_wrote_agree_with_fullmatch(corpus):
    rng, accepted = random.Random(0), 0
    for line in (corpus / "regexes.jsonl").read_text(encoding="utf-8").splitlines():
        pattern = json.loads(line)["pattern"]
        with warnings.catch_warnings(action="ignore"):
            compiled = re.compile(pattern)
        dfa = read_pattern(pattern).dfa
        symbols = ["", "\n", " ", "٣", *(letter.example for letter in dfa.alphabet.letters)]
        for word in ["", *live_words(dfa, rng)]:
            cuts = [rng.randint(0, len(word)) for _ in range(12)]
            for near in [
                word,
                *(word[:i] + rng.choice(symbols) + word[i + rng.randrange(2) :] for i in cuts),
            ]:
                assert dfa.accepts(near) == bool(compiled.fullmatch(near)), (pattern, near)
                accepted += dfa.accepts(near)
    assert accepted > 5000


def test_benchmark_files_have_their_listed_number_of_states(corpus):
    with open(corpus / "mlregtest.tsv", encoding="utf-8") as table:
        states = {row["id"]: int(row["states"]) for row in csv.DictReader(table, delimiter="\t")}
    for line in (corpus / "mlregtest.jsonl").read_text(encoding="utf-8").splitlines()[::7]:
        entry = json.loads(line)
        assert read_file(corpus / entry["file"]).dfa.states == states[entry["id"]], entry["id"]
