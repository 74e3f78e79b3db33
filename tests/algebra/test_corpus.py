import csv
import json
from functools import cache

from synth.algebra import analyse, classify
from synth.algebra.classes import classes_above
from synth.language import read_automaton, read_file, read_pattern
from tests.algebra.definitions import assert_witnesses_hold


def test_the_languages_of_four_papers(corpus):
    entries = json.loads((corpus / "papers.json").read_text(encoding="utf-8"))
    assert len(entries) == 42
    for entry in entries:
        if "regex" in entry:
            dfa = read_pattern(entry["regex"], alphabet=entry["alphabet"]).dfa
        else:
            dfa = read_automaton(json.dumps(entry["dfa"])).dfa
        analysis = analyse(dfa)
        found = {"states": dfa.states, "semigroup_size": analysis.semigroup.size, "classes": analysis.classes}
        assert found == entry["computed"], entry["name"]
        assert_witnesses_hold(dfa, analysis)


def test_c_rasp_against_its_published_labels(corpus):
    lines = [json.loads(line) for line in (corpus / "c_rasp.jsonl").read_text().splitlines()]
    assert len(lines) == 175
    for line in lines:
        assert (
            classify(read_pattern(line["regex"]).dfa).other_classes["c_rasp"] == line["published_c_rasp"]
        ), line


# The least of our classes that holds each of MLRegTest's. Its SF, Zp and Reg lie in none of them.
PUBLISHED = {
    "SL": "strictly_local",
    "TSL": "tier_strictly_local",
    "SP": "strictly_piecewise",
    "LT": "locally_testable",
    "TLT": "tier_locally_testable",
    "PT": "piecewise_testable",
    "LTT": "locally_threshold_testable",
    "TLTT": "tier_locally_threshold_testable",
    "PLT": "dot_depth_one",
    "TPLT": "tier_dot_depth_one",
}


def assert_published_class(dfa, published):
    analysis = classify(~dfa if "co" in published else dfa)
    key = PUBLISHED.get(published.replace("co", ""))
    wanted = {key, *classes_above(key)} if key else set()
    assert {x for x in PUBLISHED.values() if analysis.other_classes[x]} == wanted & {*PUBLISHED.values()}
    assert analysis.classes["star_free"] == (published not in ("Zp", "Reg"))


def test_mlregtest_against_its_published_monoids(corpus):
    with (corpus / "mlregtest.tsv").open(encoding="utf-8") as file:
        answers = {row["id"]: row for row in csv.DictReader(file, delimiter="\t")}
    lines = [json.loads(line) for line in (corpus / "mlregtest.jsonl").read_text().splitlines()]
    assert len(lines) == len(answers) == 1260
    read = cache(lambda name: read_file(corpus / name).dfa)
    for line in lines:
        dfa = read(line["file"])
        dfa = dfa.complement() if line["complement"] else dfa
        analysis, answer = analyse(dfa), answers[line["id"]]
        counts = analysis.semigroup
        # An identity that has to be added is a D-class of its own.
        found = (dfa.states, counts.monoid_size, counts.d_classes + counts.monoid_size - counts.size)
        columns = ("states", "published_monoid_size", "published_d_classes")
        assert found == tuple(int(answer[column]) for column in columns), line["id"]
        assert analysis.weakest_profile == (answer["weakest_profile"] or None), line["id"]
        assert_witnesses_hold(dfa, analysis)
        if line["id"].startswith("04.") and dfa.states < 60:
            assert_published_class(dfa, answer["published_class"])
