import json
import random
import re

import pytest

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.language import read_automaton, read_machine, read_pattern, read_written, write_automaton
from synth.language.alphabet import Alphabet
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from tests.language.answers import all_words, jflap, jflap8

LAST = {"p": {"a": "q", "b": "p"}, "q": {"a": "q", "b": "p"}}
MOORE = {"p": "x", "q": "y"}
MEALY = {"p": {"a": "y", "b": "x"}, "q": {"a": "z", "b": "x"}}
EDGES = [(state, symbol, target) for state, row in LAST.items() for symbol, target in row.items()]


def document(outputs, transitions=LAST, **more):
    return json.dumps({"initial_state": "p", "transitions": transitions, "outputs": outputs} | more)


def drawing(node="{}", edge="{}", edges=EDGES, more=""):
    nodes = "".join(f'{q} [label="{node.format(q, MOORE[q])}"];' for q in LAST)
    arrows = "".join(f'{s} -> {t} [label="{edge.format(a, MEALY[s][a])}"];' for s, a, t in edges)
    return f'digraph g {{ {nodes} {arrows} {more} __start0 [label="" shape="none"]; __start0 -> p; }}'


def jflap_machine(kind):
    states = "".join(
        f'<state id="{q}">{"<initial/>" * (q == "p")}'
        f"{f'<output>{MOORE[q]}</output>' * (kind == 'moore')}</state>"
        for q in LAST
    )
    edges = "".join(
        f"<transition><from>{s}</from><to>{t}</to><read>{a}</read>"
        f"<transout>{MOORE[t] if kind == 'moore' else MEALY[s][a]}</transout></transition>"
        for s, a, t in EDGES
    )
    return f"<structure><type>{kind}</type><automaton>{states}{edges}</automaton></structure>"


def jflap8_machine(kind):
    outputs = (
        [(q, "", MOORE[q]) for q in LAST] if kind == "moore" else [(s, a, MEALY[s][a]) for s, a, _ in EDGES]
    )
    functions = "".join(
        f"<output_func><state><id>{q}</id></state><input>{a}</input><output>{x}</output></output_func>"
        for q, a, x in outputs
    )
    text = jflap8("ab", *EDGES, kind=f"{kind}_machine").replace("<id>0", "<id>p").replace("<id>1", "<id>q")
    return text.replace(
        "</structure>", f'</structure><structure type="output_set">{functions}</structure>', 1
    )


MOORE_FILES = [
    jflap8_machine("moore"),
    document(MOORE),
    json.dumps({"start": "p", "states": [{"id": q, "output": MOORE[q], "on": LAST[q]} for q in LAST]}),
    drawing(node="{}|{}"),
    drawing(node="{{ {} | {} }}"),
    drawing(node="{} / {}"),
    jflap_machine("moore"),
]
MEALY_FILES = [
    jflap8_machine("mealy"),
    document(MEALY),
    json.dumps(
        {"start": "p", "edges": [{"from": s, "on": a, "to": t, "output": MEALY[s][a]} for s, a, t in EDGES]}
    ),
    drawing(edge="{}/{}"),
    drawing(edge="{} / {}"),
    jflap_machine("mealy"),
]


@pytest.mark.parametrize("text", MOORE_FILES + MEALY_FILES)
def test_a_machine_gives_the_labels_along_its_path_and_is_no_language(text):
    machine, moore = read_machine(text).dfa, text in MOORE_FILES
    for word in all_words("ab", 4):
        state, expected = "p", [["x"] if moore else []]
        for symbol in word:
            expected.append([MOORE[LAST[state][symbol]] if moore else MEALY[state][symbol]])
            state = LAST[state][symbol]
        assert machine.outputs(word) == expected
    with pytest.raises(InputError, match="--predict labels"):
        read_automaton(text)


@pytest.mark.parametrize(
    ("label", "outputs"),
    [
        ('"a/x, b/y"', {"a": "x", "b": "y"}),
        (r'"a/x\nb/y"', {"a": "x", "b": "y"}),
        ('"a,b / x"', {"a": "x", "b": "x"}),
        ("<a | b<br />x>", {"a": "x", "b": "x"}),
        ('"ACK+PSH(V,V,1)/RST(ZERO,ZERO,0)"', {"ACK+PSH(V,V,1)": "RST(ZERO,ZERO,0)"}),
        ('"Hello / Alert / Closed"', {"Hello": "Alert / Closed"}),
        ('"GET/index / 200"', {"GET/index": "200"}),
    ],
)
def test_a_mealy_label_is_split_into_inputs_and_outputs(label, outputs):
    machine = read_machine(f"digraph {{ p -> p [label={label}] }}", start="p").dfa
    assert {symbol: machine.outputs([symbol])[1][0] for symbol in machine.alphabet.symbols} == outputs


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (document({"p": "x"}), "state q: its output is missing"),
        (document({"p": "x", "q": None}), "outputs['q']: the output is missing"),
        (document({"p": "x", "q": ["y", "z"]}), "doubled: 'y' and 'z'"),
        (document(MOORE | {"r": "x"}), "unknown state 'r'"),
        (document(MEALY | {"q": {"a": "z"}}), "state q: its output for 'b' is missing"),
        (document(MEALY | {"q": "y"}), "both states"),
        (document(MOORE, LAST | {"q": {"a": "q"}}), "state q: no edge reads 'b'"),
        (document(MOORE, LAST | {"q": {"a": ["p", "q"], "b": "p"}}), "state q: two edges read 'a'"),
        (document(MOORE, LAST | {"q": {"a": "q", "b": "p", "": "p"}}), "reads the empty word"),
        (document(MOORE, initial_state=["p", "q"]), "one start state"),
        (document(MOORE, output={"kind": "labels", "names": ["x"]}), "'y' is not among"),
        (drawing(edge="{}/{}", more='p -> q [label="a/z"]'), "edge p -> q: the output is doubled"),
        (drawing(edge="{}/{}", more='p -> q [label="c"]'), "edge p -> q: the output is missing"),
        (drawing(node="{}|{}|z"), "node p: the output is doubled"),
        (drawing(node="{}|{}", edge="{}/{}"), "both states"),
        (drawing(node="{}|{}", more="q [label=q]"), "state q: its output is missing"),
        (jflap_machine("moore").replace("<output>y</output>", ""), "state q: its output is missing"),
        (jflap_machine("mealy").replace("<transout>z", "<transout>y</transout><transout>z"), "doubled"),
        ('digraph { p [root=true]; p -> p [label="GET/a/200"] }', "may be 'GET' or 'GET/a'"),
        (drawing(), "has no outputs"),
        (jflap((0, "a", 1)), "has no outputs"),
        ("0 1 a\n1", "has no outputs"),
        (write_automaton(read_pattern("a").dfa), "has no outputs"),
    ],
)
def test_a_faulty_machine_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_machine(text)


def test_an_empty_jflap_output_turns_no_label_on():
    reading = read_machine(jflap_machine("moore").replace("<output>x</output>", "<output/>"))
    assert reading.dfa.outputs("ab") == [[], ["y"], []]
    assert "empty output" in reading.notes[0]
    assert read_written(write_automaton(reading.dfa).encode()) == reading.dfa


@pytest.mark.parametrize("form", ["json", "dot", "jflap"])
def test_random_machines_come_back(form):
    rng, labels = random.Random(form), ["x", "y z", "a&b", "1,2"]
    for symbols in ["ab/", "a", "a,|"] * 6:
        delta = [[rng.randrange(4) for _ in symbols] for _ in range(4)]
        by_edge = [rng.choices(labels, k=len(symbols)) for _ in range(4)]
        alphabet = Alphabet.of(symbols)
        for machine in (
            Transducer.moore(alphabet, delta, labels),
            Transducer.mealy(alphabet, delta, by_edge),
        ):
            back = read_machine(write_automaton(machine, form)).dfa
            assert all(back.outputs(word) == machine.outputs(word) for word in all_words(symbols, 4))
            assert form != "json" or back == machine


@pytest.mark.parametrize("pattern", ["(ab)*", "(?!)", "", r"\w+@\d"])
def test_a_machine_of_next_symbols_or_states_comes_back(pattern):
    dfa = read_pattern(pattern).dfa
    for kind in (Predict.VERDICT, Predict.NEXT, Predict.STATE):
        machine = machine_for(dfa, kind)
        assert read_written(write_automaton(machine).encode()) == machine
    assert read_automaton(write_automaton(machine_for(dfa, Predict.NEXT))).dfa == dfa
    with pytest.raises(InputError, match="write JSON"):
        write_automaton(machine_for(dfa, Predict.NEXT), "dot")
