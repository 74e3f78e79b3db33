"""A drawing with outputs, to the minimal Moore or Mealy machine that it draws."""

from __future__ import annotations

from collections.abc import Hashable, Iterator

import numpy as np

from synth.base.kinds import Predict
from synth.language.alphabet import Alphabet, Letter
from synth.language.exploration import explore
from synth.language.formats.diagram import Diagram, Names
from synth.language.formats.doubts import question_start
from synth.language.partition import partition
from synth.language.reading import Reading
from synth.language.transducer import UNREAD, Output, Transducer, by_state
from synth.text.wording import quoted

_Letters = dict[Letter, tuple[int, ...]]


def machine_reading(diagram: Diagram, kind: Predict = Predict.LABELS) -> Reading[Transducer]:
    """Return the machine drawn, which must be deterministic and complete, with an output everywhere."""
    if not diagram.state_outputs and not diagram.edge_outputs:
        diagram.refuse_unlabelled()
    if diagram.state_outputs and diagram.edge_outputs:
        diagram.refuse(
            diagram.edge_outputs[0].place,
            "the outputs are doubled: both states (as in a Moore machine) and edges (Mealy) have them",
        )
    labels = [*filter(None, diagram.edges), *(given.symbols for given in diagram.edge_outputs)]
    alphabet, inside = partition(diagram.symbols(), labels, diagram.budget)
    diagram.budget.require_table(len(diagram.states), len(alphabet))
    diagram.budget.spend(3 * len(diagram.states) * len(alphabet))
    states, delta = _reachable_table(diagram, alphabet, inside)
    if diagram.state_outputs:
        given = [_state_output(diagram, state) for state in states]
    else:
        given = _edge_outputs(diagram, states, alphabet, inside)
    used = sorted({name for names in given for name in names})
    if not (used or diagram.output):
        diagram.refuse_unlabelled()
    output = Output(kind, diagram.output.names if diagram.output else tuple(used))
    column = {name: number for number, name in enumerate(output.names)}
    if strays := [name for name in used if name not in column]:
        diagram.refuse("output", f"the output {quoted(strays[0])} is not among its names")
    answers = [[column[name] for name in names] for names in given]
    if diagram.state_outputs:
        machine = by_state(alphabet, delta, output, answers)
    else:
        ends = np.tile([len(answers), UNREAD], (len(delta), 1))
        emits = np.column_stack([ends, np.arange(delta.size).reshape(delta.shape)])
        machine = Transducer(alphabet, delta, output, [*answers, []], emits)
    diagram.budget.limits.require("states", machine.states, diagram.budget.where)
    return Reading(machine, diagram.notes)


def _reachable_table(
    diagram: Diagram, alphabet: Alphabet, inside: _Letters
) -> tuple[list[Hashable], np.ndarray]:
    """Return the states that can be reached, the start first, and their transitions."""
    names = list(diagram.states)
    moves: list[dict[int, int]] = [{} for _ in names]
    for label, edges in diagram.edges.items():
        for source, target in edges:
            if label is None:
                diagram.refuse(
                    diagram.state_place(names[source]),
                    "an edge reads the empty word, and a machine with outputs must be deterministic",
                )
            for letter in inside[label]:
                if moves[source].setdefault(letter, target) != target:
                    diagram.refuse(
                        diagram.state_place(names[source]),
                        f"two edges read {quoted(alphabet.letters[letter].example)}, and a machine with "
                        "outputs must be deterministic",
                    )
    starts = diagram.start_states()
    if len(starts) > 1:
        diagram.refuse("", "a machine with outputs has one start state; choose it with --start")
    question_start(starts, diagram)

    def targets(state: int) -> Iterator[int]:
        for letter, symbols in enumerate(alphabet.letters):
            if letter not in moves[state]:
                diagram.refuse(
                    diagram.state_place(names[state]),
                    f"no edge reads {quoted(symbols.example)}, so the output there is missing; a machine "
                    "with outputs must be complete",
                )
            yield moves[state][letter]

    order, rows = explore(diagram.states[starts[0]], targets)
    return [names[state] for state in order], np.array(rows, np.int64).reshape(len(order), len(alphabet))


def _state_output(diagram: Diagram, state: Hashable) -> Names:
    if state not in diagram.state_outputs:
        diagram.refuse(diagram.state_place(state), "its output is missing")
    return diagram.state_outputs[state]


def _edge_outputs(
    diagram: Diagram, states: list[Hashable], alphabet: Alphabet, inside: _Letters
) -> list[Names]:
    """Return the output of each state on each letter, row after row."""
    found: dict[tuple[Hashable, int], Names] = {}
    for state, symbols, names, place in diagram.edge_outputs:
        for letter in inside[symbols]:
            if found.setdefault((state, letter), names) != names:
                diagram.refuse_doubled(place, found[state, letter], names)
    cells = [(state, letter) for state in states for letter in range(len(alphabet))]
    for state, letter in cells:
        if (state, letter) not in found:
            symbol = quoted(alphabet.letters[letter].example)
            diagram.refuse(diagram.state_place(state), f"its output for {symbol} is missing")
    return [found[cell] for cell in cells]
