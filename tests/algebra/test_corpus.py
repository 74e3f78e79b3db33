import csv
import json

from synth.algebra import analyse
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


def test_mlregtest_against_its_published_monoids(corpus):
    with (corpus / "mlregtest.tsv").open(encoding="utf-8") as file:
        answers = {row["id"]: row for row in csv.DictReader(file, delimiter="\t")}
    lines = [json.loads(line) for line in (corpus / "mlregtest.jsonl").read_text().splitlines()]
    assert len(lines) == len(answers) == 1260
    for line in lines:
        dfa = read_file(corpus / line["file"]).dfa
        dfa = dfa.complement() if line["complement"] else dfa
        analysis, answer = analyse(dfa), answers[line["id"]]
        counts = analysis.semigroup
        # An identity that has to be added is a D-class of its own.
        found = (dfa.states, counts.monoid_size, counts.d_classes + counts.monoid_size - counts.size)
        columns = ("states", "published_monoid_size", "published_d_classes")
        assert found == tuple(int(answer[column]) for column in columns), line["id"]
        assert analysis.weakest_profile == (answer["weakest_profile"] or None), line["id"]
        assert_witnesses_hold(dfa, analysis)
