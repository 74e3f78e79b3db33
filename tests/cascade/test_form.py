import json
import random
import re
from itertools import product

import pytest

import synth
from synth import Cascade, InputError, Limits, to_dfa
from synth.cascade.cover import shortest_cover
from synth.cascade.form import Component, Input, Level
from synth.language.alphabet import EOS, Alphabet
from tests.cascade.finding import shallowest_cascade


@pytest.mark.parametrize(
    ("pattern", "profile"),
    [("[ab]*ab", "sliding"), ("a*b*a", "sharp"), ("(ab)*", "sliding+sharp"), ("(a(ab)*b)*", "soft")],
)
def test_a_saved_cascade_runs_words_by_itself(pattern, profile, tmp_path):
    cascade = shallowest_cascade(to_dfa(pattern), profile, Limits())
    cascade.save(tmp_path / "cascade.json")
    loaded = Cascade.load(tmp_path / "cascade.json")
    assert loaded == cascade
    for word in ("".join(letters) for length in range(7) for letters in product("abc", repeat=length)):
        assert loaded.accepts(word) == bool(re.fullmatch(pattern, word))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda doc: doc.update(format_version=4), "has format 4"),
        (lambda doc: doc.pop("levels"), "lacks the key 'levels'"),
        (lambda doc: doc.update(inputs=7), "wrong type"),
        (lambda doc: doc.update(verdict="nowhere"), "'nowhere' before it is defined"),
        (lambda doc: doc["levels"].reverse(), "before it is defined"),
        (lambda doc: doc["inputs"].append(doc["inputs"][0]), "twice"),
        (lambda doc: doc["inputs"][0].update(tokens=[9]), "outside the vocabulary"),
        (lambda doc: doc["levels"][0].update(prime="U4"), "one of U1, U2, U3"),
        (lambda doc: doc["levels"][0].update(prime="U3"), "`write` wire"),
    ],
)
def test_a_damaged_cascade_is_refused_with_the_cause(damage, message, tmp_path):
    document = shallowest_cascade(to_dfa("(ab)*"), "sliding+sharp", Limits()).to_json()
    damage(document)
    (tmp_path / "cascade.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"cascade.json.*{message}"):
        Cascade.load(tmp_path / "cascade.json")


def test_a_cover_is_right_on_every_row_that_matters():
    rng = random.Random(2)
    columns = {f"x{bit}": sum(1 << row for row in range(64) if row >> bit & 1) for bit in range(6)}
    for _ in range(50):
        wanted = [rng.choice((0, 1, None)) for _ in range(64)]
        on, off = (sum(1 << row for row in range(64) if wanted[row] == value) for value in (1, 0))
        terms, negated = shortest_cover(on, off, columns)
        for row in range(64):
            value = any(all((columns[wire] >> row & 1) == bit for wire, bit in term) for term in terms)
            assert wanted[row] in (None, value != negated)


def test_a_flip_flop_holds_when_it_is_set_without_being_written(tmp_path):
    alphabet = Alphabet.of("swb")  # set alone, write alone, both
    inputs = (Input("set", "", frozenset({2, 4})), Input("write", "", frozenset({3, 4})))
    level = Level("U3", (Component("bit", "", "set", "write"),))
    Cascade(alphabet, inputs, (level,), "bit", "").save(tmp_path / "cascade.json")
    cascade = Cascade.load(tmp_path / "cascade.json")
    assert [cascade.accepts(word) for word in ("s", "b", "bs", "bw", "bws")] == [
        False,
        True,
        True,
        False,
        False,
    ]


def test_the_graph_of_a_cascade_has_an_edge_for_each_wire_that_is_read():
    import networkx

    cascade = synth.compile("(a(ab)*b)*", shallow=True, reuse=False).cascade
    graph = cascade.to_networkx()
    assert networkx.is_directed_acyclic_graph(graph)
    (counter,) = (node for node, kind in graph.nodes(data="kind") if kind == "counter")
    assert {graph.nodes[x]["name"] for x in graph.pred[counter]} == {"this token is a", "this token is b"}
    assert {graph.nodes[x]["kind"] for x in graph.succ[counter]} == {"threshold"}
    assert graph.nodes[cascade.verdict]["outputs"] == ["accept"]
    assert networkx.ancestors(graph, cascade.verdict) == set(graph) - {cascade.verdict}
    assert cascade._repr_svg_().startswith("<svg")
    assert Cascade.from_json(cascade.to_json()).remembers == cascade.remembers != ""


@pytest.mark.parametrize("options", [{}, {"shallow": True}, {"period": 2}])
def test_the_successors_of_a_memory_lead_to_the_verdicts_of_re(options):
    pattern = "(a(ab)*b)*c{1,4}"
    cascade = synth.compile(pattern, reuse=False, **options).cascade
    words = {"": cascade.start}
    for position in range(1, 7):
        words = {
            word + letter: after
            for word, memory in words.items()
            for letter, after in zip("abc", cascade.successors(memory, position), strict=True)
        }
        for word, memory in words.items():
            value, _ = cascade.step(memory, EOS, position + 1)
            assert value[cascade.verdict] is bool(re.fullmatch(pattern, word)), word
