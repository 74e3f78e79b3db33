import json
import subprocess

import pytest

from synth.base.limits import Limits
from synth.language import read_automaton, read_pattern, write_automaton
from synth.language.budget import Budget
from synth.language.formats.diagram import Diagram
from synth.language.formats.dot_syntax import read_graph
from tests.needs import program

FLAT = [
    'digraph "g" { a -> b -> "c d" [label="x\\"y", color=red] [weight=2]; b [shape=box] }',
    "/* c */ DiGraph { // a -> z\n node [shape=box] a; node [shape=egg]\n# b -> z\n b a -> b [label=-1.5] }",
    'digraph { rankdir=LR; edge [label=é]; "node" -> node1; nodes -> "a//b" [label="\\\\"]; }',
    'digraph { a -> b [label="one\\\ntwo"]; a -> b [label=<c>] }',
    write_automaton(read_pattern(r'[\\"&ε, ]a').dfa, "dot"),
]
NESTED = [
    "digraph { subgraph s { node [shape=box] a } b; subgraph s { c } subgraph t { subgraph s { d -> a } } }",
    "digraph { subgraph s { a } node [shape=egg]; subgraph s { b } -> c }",
    'digraph { a, b -> b, "c,d" -> e [label=x] }',
    "digraph { a -> b [key=k, label=x]; edge [label=z]; a -> b [key=k]; a -> c [key=k]; a -> b [key=j] }",
    "strict digraph { a; {rank=same; b c}; subgraph { node [shape=box] d { e -> a } } f -> b [label=x] }",
    "digraph { a -> b; {c d} -> a; subgraph t {e} -> b }",
    "digraph { a; subgraph s { node [shape=box]; edge [label=x]; a -> b } c; b -> c }",
    'digraph { {a b} -> {c; d [shape=box]} -> e:n [label="x" + "y"]; "f:g":s -> a }',
]


def diagram():
    return Diagram(Budget(Limits(), "it"))


@pytest.mark.parametrize("text", FLAT + NESTED)
def test_the_graph_is_the_one_that_graphviz_reads(text):
    output = subprocess.run(
        [program("dot"), "-Tdot_json"], input=text.encode(), capture_output=True, check=True
    )
    drawn = json.loads(output.stdout)
    nodes = drawn["objects"][drawn["_subgraph_cnt"] :]
    names = {node["_gvid"]: node["name"] for node in nodes}
    graph = read_graph(text, diagram())
    assert {name: x.get("shape", "") for name, x in graph.nodes.items()} == {
        node["name"]: node.get("shape", "") for node in nodes
    }
    assert sorted((s, t, x.get("label", "")) for s, t, x in graph.edges) == sorted(
        (names[edge["tail"]], names[edge["head"]], edge.get("label", "")) for edge in drawn["edges"]
    )


def test_a_long_strict_drawing_with_ranks_is_within_the_limits():
    edges = "".join(f"{q} -> {(q + 1) % 5000} [label=a];" for q in range(5000))
    text = f"strict digraph {{ {{rank=same; 0 1}} subgraph s {{ 0 [root=true, peripheries=2] }} {edges} }}"
    assert read_automaton(text).dfa == read_pattern("(a{5000})*").dfa
