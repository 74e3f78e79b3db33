import re

import pytest

from synth.base.errors import InputError
from synth.language import read_automaton, read_machine
from tests.language.answers import assert_matches

CSV = "state,0,1\n1,0,2\n->0,0,1\n*2,0,2\n"  # states and symbols look alike, and the start is not first
SPELLINGS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "semicolons, CRLF, UTF-16": CSV.replace(",", ";").replace("\n", "\r\n").encode("utf-16"),
    "CR": CSV.replace("\n", "\r"),
    "a column of notes": "state,0,1,Notes\n1,0,2,one 1\n->0,0,1,\n*2,0,2,done",
    "title and empty rows": "Words like 1*, draft,\n,,\n\n" + CSV.replace("\n", ",\n,,\n\n"),
    "title as wide as the header": "a,b,c\n" + CSV,
    "quotes and padding": re.sub(r"[^,\n]+", r' "\g<0>"', CSV),
    "remark below": CSV + "\nDrawn in 2024\n",
    "fenced, with a bare arrowhead": "```csv\n" + CSV.replace("->", "> ") + "```",
    "no corner": CSV.removeprefix("state"),
    "marks in a column": ",δ,0,1\n,1,0,2\n→,0,0,1\n*,2,0,2",
    "flags in columns": "state,0,1,accepting\n→0,0,1,0\n1,0,2,0\n2,0,2,1",
    "Markdown": "# Title\n\n| | `0` | `1` |\n|--:|:-:|---|\n| → **0** | 0 | 1 |\n|1|0|2|\n| \\*2 | 0 | 2 |",
    "Markdown without edges": "δ | 0 | 1\n--- | --- | ---\n$\\to q_0$ | $q_0$ | b\nb | q_0 | c\nc* | q_0 | c",
    "italics": "| |0|1|\n|-|-|-|\n|→*a*|*a*|*b*|\n|*b*|*a*|*c*|\n|\\**c*|*a*|*c*|",
    "aligned": "      0  1\n   b  a  c\n-> a  a  b\n * c  a  c",
    "aligned with a corner": "My table\nQ 0 1\n->a a b\nb a c\n*c a c",
    "sets": 'state,0,1,ε\n→p,p,{p,q},∅\nq,-,"r, s"\nr,,,s\n*s',
    "sets as names": "state;0;1\n→{a};{a};{a,b}\n{a,b};{a};{c, b, a}\n*{a,b,c};{a};{a,b,c}",
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_how_a_table_was_saved_changes_nothing(content):
    dfa = read_automaton(content).dfa
    assert set(dfa.alphabet.symbols) == {"0", "1"}
    assert_matches(dfa, "[01]*11", "01")


def test_the_start_may_accept_or_be_named():
    for mark in ("→*", "*->", "↔"):
        assert_matches(read_automaton(f"state,a\n{mark}p,q\nq,p").dfa, "(aa)*", "a")
    assert_matches(read_automaton("state,a\n*p,q\nq,p", start="q").dfa, "a(aa)*", "a")


def test_a_table_may_have_outputs():
    assert read_machine("state,a,output\n→p,q,x\nq,q,y").dfa.outputs("a") == [["x"], ["y"]]
    assert read_machine("state,a\n→p,q/x\nq,q/y").dfa.outputs("aa") == [[], ["x"], ["y"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CSV.replace("*2,0,2", "*2,0,3"), "line 4: unknown state '3'"),
        (CSV + "1,0,0", "line 5: a second row"),
        (CSV.replace("*2,0,2", "*2,0,2,2"), "line 4: the cell '2' has no symbol"),
        (CSV.replace("state,0,1", "state,0,0"), "line 1: column 2 needs a symbol of its own"),
        (CSV.replace("*", ""), "no state has the mark *"),
        (CSV.replace("->", ""), "--start"),
        (CSV.replace("*2", '"*2'), "line 4: not valid CSV"),
        ("->p,q\n*q,q", "header"),
        ("from,symbol,to\n->p,a,q\n*q,a,q", "list of edges"),
        ("state,input,next\n->0,0,1\n*1,1,1", "list of edges"),
        ("Q a b\n->p q\n*q p q", "line 2: expected 3 cells"),
        ("     a  b\n->p  q\n*q      q", "line 2: expected 3 cells"),
        ("state,a,final\n→*p,q,no\nq,q,yes", "the mark * and the column 'final' disagree"),
        (("Déjà vu\n" + CSV).encode("cp1252"), "line 1: the byte 0xe9 is not UTF-8 text; save the file as"),
        ("state,a,output\n→p,p,x", "--predict labels"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read_automaton(text)
