import json
import random
import re

import pytest

from synth.base.errors import InputError
from synth.language import read_automaton, read_file
from tests.language.answers import all_words, assert_matches, dot, jflap, jflap8, walks


def layout(transitions, **more):
    return json.dumps({"initial_state": "p", "final_states": ["q"], "transitions": transitions} | more)


def fstdraw(edges):
    settings = 'center=1; orientation=Landscape; ranksep="0.4"; nodesep="0.25"'
    return f'digraph FST {{ {settings}; 0 [style=bold]; 1 [label="1/2.5", shape=doublecircle]; {edges} }}'


# The text, its language as a Python pattern, and a part of the note that it must get, if any.
READ = [
    (layout({"p": {"a": "q"}, "q": {"b": "p"}}), "a(ba)*", None),
    (layout({"p": {"a": ["p", "q"], "": ["r"]}, "r": {"b": ["q"], "a": None}}), "a*[ab]", None),
    (layout([["p", "a", "q"], ["q", "b", ["q"]]]), "ab*", None),
    (layout([{"from": "p", "to": "q", "symbols": ["a", "b"]}]), "a|b", None),
    (layout({"p, a": "q", "('q', 'b')": ["q"]}), "ab*", None),
    (layout({"p": [["a", "q"], {"input": "b", "to": "q"}], "q": []}), "a|b", None),
    (layout({"p": {"a,b": "q"}}, alphabet=["a", "b"]), "a|b", "choice"),
    (layout({"p": {"ε": "q", " a": "p "}}, alphabet=["a"], states=["p", "q"]), "a*", "empty word"),
    (layout({"p": {"a": "q"}}, alphabet="ab"), "a", "symbols ['a', 'b']"),
    (layout({"p": {"a": "q"}}, colour="red"), "a", "'colour'"),
    ('{"Q": 3, "start_states": [0, 1], "F": 2, "delta": {"0": {"a": 2}, "1": {"b": 2}}}', "a|b", None),
    ('{"states": [{"id": 1, "initial": true, "final": true, "on": {"a": 1}}]}', "a*", None),
    (f'{{"type": "DFA", "dfa": {layout({"p": {"a": "q"}})}, "states": {{}}}}', "a", None),
    ("5 2 a\n2 5 b\n2\n", "a(ba)*", None),
    ("# comment\n1\n0 1 a a\n1 0 b b", "(ba)*", None),
    ("0 1 <eps> @0@\n1 1 a a\n1 0", "a*", None),
    ("0 1 a 0.5\n0 1 b Infinity\n0 Infinity\n1", "a", "weights are ignored"),
    ("0 1 a\n1 1 b 2\n1", "ab*", "weights are ignored"),
    ("0 1 a a 1\n1 2.5", "a", "weights are ignored"),
    ("0\t1\t \t \n1", " ", "white space"),
    ("0 1 a", "(?!)", "no state is marked as accepting"),
    (jflap((0, "", 1), (1, "a", 1)), "a*", None),
    (jflap((0, ",", 1)), ",", None),
    (jflap((0, " ", 1)), " ", "reads a space"),
    (jflap((0, "\n a\n", 1)), "a", None),
    (jflap((0, "ab", 1)), "ab", "one after another"),
    (jflap((0, "a, ba,λ", 1)), "a|ba|", "choice"),
    (jflap((0, "[0-1]", 1)), "[01]", "from 0 to 1"),
    (jflap((0, "(a+!)b*", 1), (1, "0", 0)), "a?b*(0a?b*)*", "regular expression"),
    ("<structure><type>re</type><expression>a+b*</expression></structure>", "a|b*", "regular expression"),
    (jflap8("ab", (0, "", 1), (1, "a b", 1)), "(ab)*", "one after another"),
    (dot('p -> q [label="a, b"]'), "a|b", "choice"),
    (dot(r'p -> q [label="a\nb"]'), "a|b", "choice"),
    (dot('p -> q [label="&epsilon;"]; q -> q [label=<<i>a</i>>]'), "a*", "empty word"),
    (dot(r'p -> q [label="\lambda"]'), "", "empty word"),
    (dot('p -> q [label=""]'), "", "empty label"),
    (dot('p -> q [label="0-1"]'), "[01]", "from 0 to 1"),
    (dot('edge [label=a]; p -> r -> q; p -> q [label="", style=invis]'), "aa", None),
    (dot("p:n -> {q r} [label=a]; r -> q [label=b]; {rank=same; p q}"), "ab?", None),
    (dot("subgraph s { node [peripheries=2]; p; r } p -> r [label=a]; p -> t [label=b]"), "a", None),
    (dot('i [shape=point]; i -> r [label=start]; p -> q [label=a]; r -> q [label="b"]'), "a|b", None),
    (dot("p -> r [label=a]; f [style=invis]; r -> f"), "a", "to nowhere"),
    (
        'digraph { node [shape=doublecircle]; 0, 1; node [shape=circle]; "" -> 0; 0 -> 2 -> 1 [label=a] }',
        "(aa)?",
        None,
    ),
    ("digraph { start [initial=true]; b [accepting=true]; start -> b [label=a] }", "a", None),
    ('digraph { 0 [style=bold]; 1 [shape=doublecircle]; 0 -> 1 [label="a:a"] }', "a", "bold"),
    (fstdraw('0 -> 1 [label="a/0.5"]; 1 -> 1 [label="b:b/2"]'), "ab*", "weights are ignored"),
    (fstdraw('0 -> 1 [label="a"]; 0 -> 1 [label="b/Infinity"]'), "a", "bold"),
    (dot("p -> q [label=a]; p -> p [label=b]; p -> r [label=else]"), "b*a", "one symbol"),
    (layout({"p": {"a": "q", "ε": "p"}, "q": {"a": "q", "ε": "q"}}, alphabet=["a", "ε"]), "a+", None),
    (dot('p -> q [label="@epsilon"]'), "", "empty word"),
    (dot('p -> q [label="a,b,0"]; q -> q [label="0,1,a"]'), "[ab0][01a]*", "choice"),
    (
        layout({"p": {"a": "q"}, "q": {"b": "r"}}),
        "a",
        "'r' at transitions['q']['b'] is named only as a target",
    ),
    ('{"start": 0, "F": [1], "delta": [[0, 0, 1], [1, 1, 1]]}', "01*", None),
    ('{"start": 0, "F": [1], "delta": {"0": {"0": 1}}}', "0", None),
]

REFUSED = [
    ("", "empty"),
    ("from,to\n", "not an automaton in JSON, JFLAP, DOT or AT&T text"),
    ("/* tool */ HOA: v1\n", "ω-automaton"),
    (b"\xd6\xfd\xb2\x7e\x06", "fstprint"),
    ("[1]", "expected a JSON object"),
    ('{"transitions": {"p": {"a": "p",\n"a": "q"}}}', "line 2, column 1: duplicate key 'a'"),
    ('{"transitions": {}, "final_states": []}', "no start state"),
    ('{"transitions": {}, "initial_state": "p"}', '"final_states" is missing'),
    (layout({"p": {"a": "x"}}, states=["p", "q"]), "transitions['p']['a']: unknown state 'x'"),
    (layout({"p": {"a": "Q"}}), "may be a slip for 'q'"),
    (layout({"p": {"a": "r"}}), "final_states[0]: unknown state 'q'"),
    (layout({"p": {"c": "q"}}, input_symbols=["a"]), "['p']['c']: the symbol 'c' is outside"),
    (layout({}, states=["p", "q", "p"]), "states[2]: duplicate state"),
    (layout({}, start="q"), "says again"),
    (layout({}, stack_symbols=[]), "pushdown"),
    (layout({}, blank_symbol="."), "Turing"),
    (layout({}, type="Büchi"), "ω-automaton"),
    (layout({}, epsilon_moves={}), "may change the language"),
    (layout({}, format_version=2), "version"),
    (layout([{"from": "p", "to": "q", "input": "a", "output": "x"}]), "transducer"),
    (layout([["p", "a", "x", "q"]]), "transitions[0]: expected a transition"),
    (layout({"p": {"a": True}}), "expected a state"),
    ('{"start": 0, "F": [0], "delta": [[0, 1, "a"], [1, 0, "b"]]}', "delta[0]: states seem to stand where"),
    (layout({"a": {"p": "q"}, "b": {"q": "p"}}), "states seem to stand where symbols should"),
    (layout({"p": {"q": "a"}, "q": {"p": "b"}}), "states seem to stand where symbols should"),
    ('{"Q": 3, "start": 0, "F": [0, 0, 1], "delta": []}', "F[0]: expected the accepting states"),
    (f'{{"complement": true, "dfa": {layout({"p": {"a": "q"}})}}}', "may change the language"),
    ("<eps> 0\na 1\n", "symbol table"),
    (fstdraw('0 -> 1 [label="0:0"]; 1 -> 1 [label="1:1"]'), "edge 0 -> 1: the label 0 is ambiguous"),
    (fstdraw('0 -> 1 [label="a:b/0.5"]'), "transducer"),
    (
        dot('p -> p [label="0,1,R"]; p -> q [label="1,0,L"]'),
        "edge p -> p: this is a pushdown automaton or Turing",
    ),
    (dot('p -> q [label="a, ε, A"]'), "pushdown"),
    (dot('p -> q [label="Σ∖a"]'), "ambiguous"),
    ("0 1 a a\n1 1 a b\n1", "line 2: this is a transducer"),
    ("0 1 a 1\n1", "decimal point"),
    ("0 1 1 0\n1", "transducer"),
    ("0 a 1\n1", "line 1: expected a state's number, found 'a'"),
    ("0 1 a\n1 final", "line 2: expected a weight"),
    ("0 1 a\n1\n--\n0", "second automaton"),
    ("0 1 @_IDENTITY_SYMBOL_@\n1", "special symbol"),
    ("<svg/>", "not a JFLAP file"),
    ("\n<structure>\n<type></structure>", "line 3: not valid XML"),
    ('<!DOCTYPE s [<!ENTITY e "fa">]><structure><type>&e;</type></structure>', "entities"),
    (jflap(kind="pda"), "pushdown"),
    (jflap(kind="mealy"), "Mealy"),
    (jflap8("a", kind="moore"), "Moore"),
    (jflap().replace("<initial/>", ""), "no start state"),
    (jflap().replace("<final/>", "<final>false</final>"), "state 1: <final/>"),
    (jflap().replace('id="2"', 'id="1"'), "duplicate id '1'"),
    (jflap((0, "a", 7)), "transition 1: unknown state '7'"),
    (jflap((0, "a b", 1)), "'a b' is ambiguous"),
    (jflap((0, "a,", 1)), "empty choice"),
    (jflap((0, "a+b", 1), (1, "+", 1)), "another edge has it as a symbol"),
    (jflap((0, "a+", 1)), "looks like an expression"),
    (jflap((0, "Σ", 1)), "ambiguous"),
    (jflap8("a", (0, "b", 1)), "transition 1: the symbol 'b' is outside"),
    (dot("p -> q"), "edge p -> q: the edge has no label"),
    (dot('p -> q [label="a / 1"]'), "transducer"),
    (dot('p -> q [label="a, Z → AZ"]'), "pushdown"),
    (dot('p -> q [label="a|b"]'), "ambiguous"),
    (dot("p -> q [label=a,b]"), "quote a label"),
    (dot("p -> q [label=a, dir=both]"), "direction"),
    (dot('label="[Büchi]"; p -> q [label=a]'), "ω-automaton"),
    (dot('synth_format=1; p -> q [label=b, symbols="61-61"]'), "differ"),
    ("strict " + dot("p -> q [label=a]; p -> q [label=b]"), "strict"),
    (dot("p -- q [label=a]"), "undirected"),
    (dot("") + dot(""), "2 graphs"),
    (dot("\np -> [label=a]"), "line 2"),
    ("digraph { p -> p [label=a] }", "no start state"),
    ('digraph { p [label="p|1", root=true]; p -> p [label=a] }', "node p: this is a Moore machine"),
]


@pytest.mark.parametrize(("text", "pattern", "note"), READ)
def test_a_file_gives_its_language_and_says_how_it_was_read(text, pattern, note):
    reading = read_automaton(text)
    assert_matches(reading.dfa, pattern, "ab01, ", 3)
    assert note in " ".join(reading.notes) if note else reading.notes == ()


@pytest.mark.parametrize(("text", "message"), REFUSED)
def test_a_refusal_names_the_cause_and_the_place(text, message):
    with pytest.raises(InputError, match=f"^it.*{re.escape(message)}"):
        read_automaton(text, where="it")


@pytest.mark.parametrize("form", ["json", "att", "jflap", "dot"])
def test_random_nfas_accept_the_words_that_their_paths_spell(form):
    rng = random.Random(form)
    for _ in range(25):
        edges = [(0, "a", rng.randrange(4))]
        edges += [(rng.randrange(4), rng.choice(["a", "b", ""]), rng.randrange(4)) for _ in range(8)]
        finals = rng.sample(range(4), 2)
        text = {
            "json": json.dumps({"states": 4, "start": 0, "final": finals, "transitions": edges}),
            "att": "\n".join([*(f"{s} {t} {a or '<eps>'}" for s, a, t in edges), *map(str, finals)]),
            "jflap": jflap(*edges, finals=finals, states=4),
            "dot": "digraph { 0 [root=true] "
            + "".join(f"{q} [peripheries=2] " for q in finals)
            + "".join(f"{s} -> {t} [label={a or 'ε'}] " for s, a, t in edges)
            + "}",
        }[form]
        dfa = read_automaton(text).dfa
        assert all(dfa.accepts(word) == walks(edges, [0], finals, word) for word in all_words("ab", 5)), text


def test_a_declared_alphabet_adds_symbols_and_settles_doubtful_labels():
    assert read_automaton("0 0 a\n0", alphabet="ab").dfa.complement().accepts("ab")
    assert read_automaton("0 1 5c\n1", alphabet="5c gum").dfa.complement().accepts("5c gum")
    assert read_automaton(dot('p -> q [label="a/b"]'), alphabet="a/b c").dfa.accepts(["a/b"])
    assert read_automaton(jflap((0, "ab", 1)), alphabet="ab c").dfa.accepts(["ab"])
    assert read_automaton(jflap((0, "ab", 1)), alphabet="ab").dfa.accepts(["a", "b"])
    assert read_automaton(jflap((0, "λ", 1)), alphabet="λμ").dfa.accepts("λ")
    with pytest.raises(InputError, match="line 2: the symbol 'c' is outside the alphabet ab"):
        read_automaton("0 0 a\n0 0 c\n0", alphabet="ab")


def test_an_alphabet_beside_a_wrapped_automaton_counts():
    text = f'{{"alphabet": ["a", "b"], "dfa": {layout({"p": {"a": "q"}})}}}'
    assert read_automaton(text).dfa.complement().accepts("b")


def test_a_symbol_with_a_space_can_be_typed():
    reading = read_automaton(dot('p -> q [label="log in"]'))
    assert reading.dfa.accepts(["log in"]) and reading.dfa.accepts("log␣in")


def test_xml_may_declare_an_old_encoding():
    text = '<?xml version="1.0" encoding="ISO-8859-1"?>' + jflap((0, "é", 1))
    assert read_automaton(text.encode("latin-1")).dfa.accepts("é")


def test_a_path_that_cannot_be_read_is_named(tmp_path):
    for path in (tmp_path, tmp_path / "missing.json"):
        with pytest.raises(InputError, match=f"cannot read {re.escape(str(path))}"):
            read_file(path)
