"""The wires of a cascade's output columns, from a table of the answer that is due in each case."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Predict
from synth.cascade.circuit import Circuit
from synth.cascade.names import token_name
from synth.language.alphabet import Alphabet
from synth.language.labels import column_labels
from synth.language.prediction import token_names
from synth.language.transducer import UNREAD, Answer, Output

# More columns than this, of which one is on at a time, are decoded from the bits of the answer's number.
_MOST_DIRECT_COLUMNS = 8


class Wanted(NamedTuple):
    """A wire that a table must produce: 1, 0 or `UNREAD` (either will do) in each of its cells."""

    name: str
    cells: NDArray[np.int64]


def column_meaning(output: Output, alphabet: Alphabet, column: int) -> str:
    """Return what it means that a column is on."""
    name = column_labels(output, alphabet)[output.names[column]]
    if output.kind is Predict.NEXT and output.names[column] in (tokens := token_names(alphabet)):
        token = tokens.index(output.names[column])
        name = name if name in ("‘bos’", "‘eos’") else token_name(alphabet, token)
    return {
        Predict.VERDICT: "at eos: the word is accepted",
        Predict.NEXT: "the word can end here" if name == "eos" else f"{name} can come next",
        Predict.STATE: f"the word so far leads to {name}",
        Predict.LABELS: f"the label here is {name}",
    }[output.kind]


def read_out(
    circuit: Circuit,
    output: Output,
    answers: Sequence[Answer],
    cells: NDArray,
    produce: Callable[[list[Wanted]], list[str]],
) -> list[str]:
    """Return a wire for each column. `cells` hold numbers of `answers`; `produce` turns tables to wires."""

    def wanted(name: str, by_answer: Sequence[int]) -> Wanted:
        return Wanted(name, np.array([*by_answer, UNREAD], dtype=np.int64)[cells])

    columns = range(len(output.names))
    if len(columns) <= _MOST_DIRECT_COLUMNS or any(len(answer) > 1 for answer in answers):
        return produce(
            [
                wanted(column_meaning(output, circuit.alphabet, j), [j in answer for answer in answers])
                for j in columns
            ]
        )
    bits = produce(
        [
            wanted(f"bit {bit} of the output's number", [n >> bit & 1 for n in range(len(answers))])
            for bit in range((len(answers) - 1).bit_length())
        ]
    )
    spelling = {
        answer: [tuple((wire, bool(number >> bit & 1)) for bit, wire in enumerate(bits))]
        for number, answer in enumerate(answers)
    }
    return [
        circuit.gate(column_meaning(output, circuit.alphabet, j), spelling.get((j,), [])) for j in columns
    ]
