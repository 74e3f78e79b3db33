"""To and from automata-lib's `DFA` and `NFA`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.formats.diagram import Diagram
from synth.language.formats.labels import single
from synth.language.formats.languages import language_reading
from synth.text.wording import quoted

if TYPE_CHECKING:
    from automata.fa.dfa import DFA
    from automata.fa.nfa import NFA

_MOST_TRANSITIONS = 5_000_000


def from_automata_lib(automaton: DFA | NFA, limits: Limits = DEFAULT_LIMITS) -> Dfa:
    """Return the minimal DFA of an automata-lib DFA, partial or not, or NFA.

    >>> from automata.fa.dfa import DFA
    >>> from_automata_lib(DFA.from_suffix({"a", "b"}, "ab"))
    <Dfa of 3 states over 'ab'>
    """
    from automata.fa.dfa import DFA
    from automata.fa.nfa import NFA

    if not isinstance(automaton, DFA | NFA):
        raise InputError(f"expected a DFA or an NFA of automata-lib, not {type(automaton).__name__}")
    diagram = Diagram(Budget(limits, "the automaton"))
    for symbol in automaton.input_symbols:
        if not isinstance(symbol, str):
            diagram.refuse("input_symbols", f"a symbol is text, not {quoted(symbol)}")
        if symbol:
            diagram.add_symbols(single(symbol), "input_symbols")
    diagram.starts.append(automaton.initial_state)
    diagram.finals += automaton.final_states
    rows: Any = automaton.transitions
    for source, row in rows.items():
        for symbol, reached in row.items():
            for target in reached if isinstance(automaton, NFA) else [reached]:
                diagram.add_edge(source, single(symbol) if symbol else None, target, "transitions")
    return language_reading(diagram).dfa


def to_automata_lib(dfa: Any) -> DFA:
    """Return a language in any form as automata-lib's DFA, with states 0, 1, … and an edge for every symbol.

    >>> to_automata_lib("(ab)*").accepts_input("abab")
    True
    """
    from automata.fa.dfa import DFA

    import synth

    dfa = synth.to_dfa(dfa)
    count = len(dfa.alphabet.symbols)
    if count * dfa.states > _MOST_TRANSITIONS:
        raise InputError(
            f"automata-lib lists every symbol in every state, and {count:,} symbols in {dfa.states:,} "
            "states are too many; read the language over a smaller alphabet"
        )
    columns = [(symbol, index) for index, letter in enumerate(dfa.alphabet.letters) for symbol in letter]
    return DFA(
        states=set(range(dfa.states)),
        input_symbols={symbol for symbol, _ in columns},
        transitions={q: {symbol: row[index] for symbol, index in columns} for q, row in enumerate(dfa.rows)},
        initial_state=0,
        final_states={state for state in range(dfa.states) if dfa.accepting[state]},
    )
