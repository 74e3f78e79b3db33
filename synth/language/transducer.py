"""A minimal machine with named outputs (Definition 38): what a compiled model computes.

An output is a set of *columns* that are on. A language is the case with one column, read at `eos`; see
`Dfa`. The other kinds have an output at `bos` and at every letter.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet, AlphabetForm, as_alphabet
from synth.language.minimisation import minimal_table, row_classes

if TYPE_CHECKING:
    import networkx

Answer = tuple[int, ...]  # the columns that are on at one position, in rising order
UNREAD = -1  # in place of an answer's number, at a token where no output is read


@dataclass(frozen=True)
class Output:
    """What a machine, a cascade or a model gives: its kind, and a name for each column."""

    kind: Predict
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", Predict.named(self.kind, "the kind of output"))
        object.__setattr__(self, "names", tuple(self.names))
        if not self.names or not all(isinstance(name, str) for name in self.names):
            raise InputError("the output needs at least one name, and its names must be strings")
        if len(set(self.names)) < len(self.names):
            raise InputError(f"the output has the name {max(self.names, key=self.names.count)!r} twice")

    @property
    def at_eos(self) -> bool:
        """Whether it is read at `eos` alone. Otherwise it is read at `bos` and the letters, with no `eos`."""
        return self.kind is Predict.VERDICT

    def is_read(self, tokens: int) -> NDArray[np.bool_]:
        """Return whether it is read at each token of a vocabulary of this size."""
        return (np.arange(tokens) == EOS) == self.at_eos

    def named(self, answer: Iterable[int]) -> list[str]:
        """Return the names of these columns."""
        return [self.names[column] for column in answer]

    def to_json(self) -> dict[str, Any]:
        """Return the `output` of a model's `config.json`."""
        return {"kind": self.kind.value, "names": list(self.names)}

    @classmethod
    def from_json(cls, document: Any) -> Output:
        """Read what `to_json` wrote."""
        if not isinstance(document, dict) or not isinstance(document.get("names"), list):
            raise InputError('the output must be an object with a "kind" and a list of "names"')
        return cls(Predict.named(document.get("kind"), "the kind of output"), tuple(document["names"]))


VERDICT = Output(Predict.VERDICT, ("accept",))


class Transducer:
    """A minimal complete Mealy machine over classes of symbols, with start state 0.

    Reading `token` in `state` gives the columns `answers[emits[state, token]]`, unless that entry is
    `UNREAD`. The constructor takes any such tables, and brings them to the canonical form that `Dfa`
    describes. Of the column for `bos` it reads only the start state's entry.

    >>> lamp = Transducer.moore("01", [[0, 1], [0, 1]], ["off", "on"])
    >>> lamp.outputs("10")
    [['off'], ['on'], ['off']]
    """

    output: Output

    def __init__(
        self,
        alphabet: AlphabetForm,
        delta: ArrayLike,
        output: Output,
        answers: Sequence[Iterable[int]],
        emits: ArrayLike,
        start: int = 0,
    ) -> None:
        given = [tuple(sorted(set(answer))) for answer in answers]
        numbers = np.array(emits, dtype=np.int64)
        alphabet, table = checked_table(alphabet, delta, len(numbers), start)
        if numbers.ndim != 2 or numbers.shape[1] != FIRST_LETTER + len(alphabet):
            raise InputError("a machine needs an output for each state and token")
        if ((numbers < UNREAD) | (numbers >= len(given))).any() or not all(
            0 <= column < len(output.names) for answer in given for column in answer
        ):
            raise InputError("a machine gives an output that it does not name")
        ordered = sorted(set(given))
        place = {answer: number for number, answer in enumerate(ordered)}
        numbers = np.array([*(place[answer] for answer in given), UNREAD])[numbers]
        numbers[:, BOS] = numbers[start, BOS]
        found = minimal_table(alphabet, table, row_classes(numbers), start, numbers[:, FIRST_LETTER:])
        numbers = numbers[found.states][:, [BOS, EOS, *(FIRST_LETTER + x for x in found.letters)]]
        used = np.unique(numbers[numbers != UNREAD])
        self.output, self._alphabet, self._delta = output, found.alphabet, found.delta
        self._answers = tuple(ordered[number] for number in used.tolist())
        self._emits = np.where(numbers == UNREAD, UNREAD, np.searchsorted(used, numbers)).astype(np.int32)
        self._emits.flags.writeable = False

    @staticmethod
    def moore(alphabet: AlphabetForm, delta: ArrayLike, labels: Sequence[str], start: int = 0) -> Transducer:
        """Return the machine that gives the label of the state that each prefix leads to."""
        alphabet, table = checked_table(alphabet, delta, len(labels), start)
        names = sorted(set(labels))
        column = {name: number for number, name in enumerate(names)}
        answers = [(column[label],) for label in labels]
        return by_state(alphabet, table, Output(Predict.LABELS, tuple(names)), answers, start)

    @staticmethod
    def mealy(
        alphabet: AlphabetForm, delta: ArrayLike, labels: Sequence[Sequence[str]], start: int = 0
    ) -> Transducer:
        """Return the machine that gives `labels[state][letter]` at each letter, and no label at `bos`."""
        alphabet, delta = checked_table(alphabet, delta, len(labels), start)
        if any(len(row) != len(alphabet) for row in labels):
            raise InputError("a Mealy machine needs a label for each state and letter")
        names = sorted({label for row in labels for label in row})
        column = {name: number for number, name in enumerate(names)}
        answers = [*((number,) for number in range(len(names))), ()]
        emits = [[len(names), UNREAD, *(column[label] for label in row)] for row in labels]
        return Transducer(alphabet, delta, Output(Predict.LABELS, tuple(names)), answers, emits, start)

    @property
    def alphabet(self) -> Alphabet:
        """The letters: classes of symbols that the machine treats alike."""
        return self._alphabet

    @property
    def delta(self) -> NDArray[np.int32]:
        """The transitions, states × letters."""
        return self._delta

    @property
    def answers(self) -> tuple[Answer, ...]:
        """The different sets of columns that can be on."""
        return self._answers

    @property
    def emits(self) -> NDArray[np.int32]:
        """The number of the answer that each state gives to each token, or `UNREAD`."""
        return self._emits

    @property
    def states(self) -> int:
        """The number of states, the sink included."""
        return len(self._delta)

    @cached_property
    def rows(self) -> list[list[int]]:
        """`delta` as lists, which are faster in a Python loop."""
        return self._delta.tolist()

    @cached_property
    def sinks(self) -> tuple[int, ...]:
        """The states that no letter leaves."""
        return tuple(np.flatnonzero((self._delta == np.arange(self.states)[:, None]).all(axis=1)).tolist())

    @cached_property
    def output_classes(self) -> NDArray[np.int32]:
        """A number for each state, equal for states that give the same answers to the next token."""
        return row_classes(self.emits)

    def with_distinct_moves(self) -> Transducer:
        """Return the same transitions with letters that move alike merged, as a semigroup's generators are.

        Only outputs keep such letters apart, so a `Dfa` is returned as it is.
        """
        if self.output.at_eos or row_classes(self._delta.T).max(initial=-1) + 1 == len(self._alphabet):
            return self
        states = range(self.states)
        emits = np.full(self.emits.shape, UNREAD)
        emits[:, EOS] = states  # an answer for each state keeps them all apart
        output = Output(Predict.STATE, tuple(map(str, states)))
        return Transducer(self._alphabet, self._delta, output, [(state,) for state in states], emits)

    def walk(self, letters: Iterable[int], state: int = 0) -> int:
        """Return the state that these letters lead to."""
        rows = self.rows
        for letter in letters:
            state = rows[state][letter]
        return state

    def states_along(self, letters: Iterable[int]) -> list[int]:
        """Return the start state, and the state after each letter."""
        return list(accumulate(letters, lambda state, letter: self.rows[state][letter], initial=0))

    def answer(self, letters: Sequence[int], state: int = 0) -> Answer:
        """Return the columns that are on once these letters have been read."""
        if self.output.at_eos:
            return self.answers[self.emits[self.walk(letters, state), EOS]]
        token = FIRST_LETTER + letters[-1] if letters else BOS
        return self.answers[self.emits[self.walk(letters[:-1], state), token]]

    def outputs(self, word: str | Sequence[str]) -> list[list[str]]:
        """Return the names that are on after each prefix, the empty one first.

        A prefix that holds a symbol outside the alphabet gets an empty list.
        """
        symbols = self._alphabet.split(word)
        found, state = [self.output.named(self.answer([]))], 0
        for symbol in symbols:
            if (letter := self._alphabet.index(symbol)) is None:
                break
            found.append(self.output.named(self.answer([letter], state)))
            state = self.rows[state][letter]
        return found + [[] for _ in range(len(symbols) + 1 - len(found))]

    def to_networkx(self) -> networkx.MultiDiGraph:
        """Return the state diagram: a node for each state, and an edge for each state and letter.

        An edge's key is its letter's index in `alphabet.letters`, and its `label` shows that letter. A node
        has `start`. In a DFA it has `accepting` too; in any other machine each edge has its `outputs`.

        >>> list(Transducer.mealy("a", [[0]], [["x"]]).to_networkx().edges(data=True))
        [(0, 0, {'label': 'a', 'outputs': ['x']})]
        """
        import networkx

        graph, labels = networkx.MultiDiGraph(), list(map(str, self._alphabet.letters))
        graph.add_nodes_from((state, {"start": state == 0}) for state in range(self.states))
        for state, row in enumerate(self.rows):
            if self.output.at_eos:
                graph.nodes[state]["accepting"] = bool(self.answer([], state))
            for letter, target in enumerate(row):
                graph.add_edge(state, target, letter, label=labels[letter])
                if not self.output.at_eos:
                    graph[state][target][letter]["outputs"] = self.output.named(self.answer([letter], state))
        return graph

    def _repr_svg_(self) -> str:
        """Return the picture that a notebook shows."""
        import synth

        return synth.picture(self)

    def to_json(self) -> dict[str, Any]:
        """Return the compact form in which jobs carry a machine."""
        return {
            "vocabulary": self._alphabet.to_json(),
            "delta": self._delta.tolist(),
            "output": self.output.to_json(),
            "answers": [list(answer) for answer in self.answers],
            "emits": self.emits.tolist(),
        }

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Transducer:
        """Read what `to_json` wrote."""
        alphabet, output = Alphabet.from_json(document["vocabulary"]), Output.from_json(document["output"])
        return cls(alphabet, document["delta"], output, document["answers"], document["emits"])

    @cached_property
    def key(self) -> str:
        """A SHA-256 digest that names the machine together with its alphabet."""
        return hashlib.sha256(json.dumps(self.to_json(), separators=(",", ":")).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Transducer) and self.key == other.key)

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.states} states over {str(self._alphabet)!r}>"


def by_state(
    alphabet: Alphabet, delta: NDArray, output: Output, answers: Sequence[Iterable[int]], start: int = 0
) -> Transducer:
    """Return the machine that gives `answers[state]` for the state that each prefix leads to."""
    emits = np.column_stack([np.full(len(delta), start), np.full(len(delta), UNREAD), delta])
    return Transducer(alphabet, delta, output, answers, emits, start)


def checked_table(
    alphabet: AlphabetForm, delta: ArrayLike, states: int, start: int
) -> tuple[Alphabet, NDArray[np.int64]]:
    """Return the alphabet and the transitions as an array, or raise `InputError` if they are not complete."""
    try:
        table = np.asarray(delta, dtype=np.int64)
    except (TypeError, ValueError) as error:
        raise InputError("a DFA's transitions are rows of state numbers, all of one length") from error
    alphabet = as_alphabet(alphabet, table.shape[-1] if table.ndim else 0)
    if table.shape != (states, len(alphabet)):
        raise InputError("a DFA needs a row for each state and a column for each letter")
    if not 0 <= start < states or ((table < 0) | (table >= states)).any():
        raise InputError(f"a DFA's states must be numbered from 0 to {states - 1}")
    return alphabet, table
