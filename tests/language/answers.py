"""Answers that do not come from the readers: `re`, and walks through edges."""

import itertools
import re


def all_words(symbols, longest):
    for length in range(longest + 1):
        yield from itertools.product(symbols, repeat=length)


def assert_matches(dfa, pattern, symbols, longest=5):
    """The DFA and `re.fullmatch` agree on every short word."""
    compiled = re.compile(pattern)
    for word in all_words(symbols, longest):
        assert dfa.accepts(word) == bool(compiled.fullmatch("".join(word))), (pattern, word)


def walks(edges, starts, finals, word):
    """Whether a path spells the word. Edges are (source, symbol, target), with "" for the empty word."""

    def closed(states):
        more = states | {target for source, symbol, target in edges if source in states and symbol == ""}
        return states if more == states else closed(more)

    states = closed(set(starts))
    for letter in word:
        states = closed({target for source, symbol, target in edges if source in states and symbol == letter})
    return bool(states & set(finals))


def jflap(*edges, kind="fa", finals=(1,), states=3):
    """A JFLAP 7 file that starts in state 0."""
    nodes = "".join(
        f'<state id="{q}">{"<initial/>" * (q == 0)}{"<final/>" * (q in finals)}</state>'
        for q in range(states)
    )
    moves = "".join(
        f"<transition><from>{s}</from><to>{t}</to><read>{label}</read></transition>" for s, label, t in edges
    )
    return f"<structure><type>{kind}</type><automaton>{nodes}{moves}</automaton></structure>"


def jflap8(symbols, *edges, kind="fsa"):
    """A JFLAP 8 file with the start state 0 and the accepting state 1."""
    parts = {
        "input_alph": "".join(f"<symbol>{symbol}</symbol>" for symbol in symbols),
        "state_set": "<state><id>1</id></state><state><id>0</id></state>",
        "start_state": "<state><id>0</id></state>",
        "final_states": "<state><id>1</id></state>",
        "transition_set": "".join(
            f"<fsa_trans><input>{label}</input><from><id>{s}</id></from><to><id>{t}</id></to></fsa_trans>"
            for s, label, t in edges
        ),
    }
    inner = "".join(f'<structure type="{name}">{part}</structure>' for name, part in parts.items())
    return f'<structure type="editor_panel"><structure type="{kind}">{inner}</structure></structure>'


def dot(body):
    """A DOT file with the start state p and the accepting state q."""
    return f"digraph {{ __start0 [shape=none]; __start0 -> p; q [shape=doublecircle]; {body} }}"
