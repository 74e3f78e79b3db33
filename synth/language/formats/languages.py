"""A drawing with accepting states, to the minimal DFA of its language."""

from __future__ import annotations

from synth.language.dfa import Dfa
from synth.language.formats.diagram import Diagram
from synth.language.formats.doubts import question_start, question_symbols
from synth.language.nfa import Nfa
from synth.language.partition import partition
from synth.language.reading import Reading
from synth.language.subsets import determinise


def language_reading(diagram: Diagram) -> Reading[Dfa]:
    """Return the language drawn."""
    starts = diagram.start_states()
    question_start(starts, diagram)
    question_symbols(diagram)
    if not diagram.finals:
        diagram.note("finals", "no state is marked as accepting, so the language is empty")
    labels = [label for label in diagram.edges if label is not None]
    alphabet, inside = partition(diagram.symbols(), labels, diagram.budget)
    nfa = Nfa(alphabet, diagram.budget)
    nfa.starts = list(map(diagram.add_state, starts))
    nfa.finals = set(map(diagram.add_state, diagram.finals))
    for _ in diagram.states:
        nfa.add_state()
    for source, target in diagram.edges.get(None, ()):
        nfa.empty.setdefault(source, []).append(target)
    for label in labels:
        number = nfa.label(inside[label])
        for source, target in diagram.edges[label]:
            nfa.moves[source].append((number, target))
    dfa = determinise(nfa)
    if diagram.finals and not dfa.accepting.any():
        diagram.note("finals", "no accepting state can be reached, so the language is empty")
    return Reading(dfa, diagram.notes)
