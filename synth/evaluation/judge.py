"""A model under test, and the comparison of its answers with a machine's."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.kinds import Kind
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.transducer import Output, Transducer
from synth.sampling.source import Symbols
from synth.text.wording import quoted

NEVER_DUE = -1  # stands for a column that the machine lacks
_USUALLY = 0.75  # the share of the words with one due label on which a model must agree with itself


class Cause(Kind):
    """Why an answer is wrong, when the reason is not that the model has lost track of the machine's state."""

    NAN = "nan"
    INVALID = "invalid"
    OTHER_TOKENS = "other_tokens"
    EOS = "eos"


class Question(NamedTuple):
    """What a model is asked: an output over an alphabet, on words of some of its `symbols`."""

    alphabet: Alphabet
    output: Output
    symbols: Sequence[str]
    ignore_eos: bool = False  # whether to leave out where a `next` model lets a word end

    @property
    def next_columns(self) -> list[int]:
        """The columns of a `next` machine for `eos`, unless that is ignored, and then for each symbol."""
        letters = self.alphabet.encode(list(self.symbols)) or ()
        return [EOS] * (not self.ignore_eos) + [FIRST_LETTER + letter for letter in letters]


@dataclass(frozen=True)
class Subject:
    """A model whose outputs have been matched with a question's.

    `on` gives for each word which of the model's columns are on, as positions × columns, for the word's last
    positions. A verdict has one position; a model that needs a first token has none before it. `columns`
    gives the machine's column that each stands for, and `causes` what a mistake in some of them means.
    `longest` is the longest word that the model takes. `can_be_silent` says that it can have no column on at
    a letter, which a softmax cannot. `unnamed` says that its columns were matched by their order alone.
    """

    on: Callable[[list[Symbols]], Iterable[NDArray[np.bool_]]]
    columns: Sequence[int]
    causes: Mapping[int, Cause] = field(default_factory=dict)
    longest: int | None = None
    notes: tuple[str, ...] = ()
    can_be_silent: bool = False
    dtype: str | None = None
    unnamed: bool = False


def path_of(machine: Transducer, word: Symbols) -> tuple[list[int], list[int]]:
    """Return a word's letters, and the state before each of them and after the last."""
    letters = machine.alphabet.encode(word) or []
    return letters, list(machine.states_along(letters))


class Judge:
    """Asks a model about each word once.

    `wrong` says of each word that the model has answered whether the answer was wrong. `causes` holds the
    wrong words that have a `Cause`.
    """

    def __init__(self, subject: Subject, machine: Transducer) -> None:
        self.machine, self._subject = machine, subject
        self.wrong: dict[Symbols, bool] = {}
        self.causes: dict[Symbols, Cause] = {}
        self.letters_asked = 0
        self._due = np.array([np.isin(subject.columns, answer) for answer in machine.answers])

    def wrong_among(self, words: Iterable[Symbols]) -> list[Symbols]:
        """Return those of the words on which the model is wrong, each once."""
        distinct = list(dict.fromkeys(words))
        if new := [word for word in distinct if word not in self.wrong]:
            self.letters_asked += sum(map(len, new))
            for word, on in zip(new, self._subject.on(new), strict=True):
                if len(on):
                    self._record(word, np.flatnonzero(self._mistakes(word, on).any(axis=0)).tolist())
        return [word for word in distinct if self.wrong.get(word)]

    def is_lost(self, word: Symbols) -> bool:
        """Return whether the model has lost track of the state on a word: it is wrong with no `Cause`."""
        return bool(self.wrong_among([word])) and word not in self.causes

    def require_label_order(self, words: list[Symbols]) -> None:
        """Raise `InputError` if the model tells the machine's labels apart, but numbers them in another way.

        It does if, after these words, each due label usually gets one answer, and no two get the same.
        """
        names = self.machine.output.names
        answers: dict[int, Counter[int]] = defaultdict(Counter)
        for word, on in zip(words, self._subject.on(words), strict=True):
            due = self.machine.answer(path_of(self.machine, word)[0])
            if len(on) and len(due) == 1:
                answers[due[0]][int(on[-1].argmax())] += 1
        meant = {
            given: due
            for due, counts in answers.items()
            for given, count in counts.items()
            if count >= _USUALLY * counts.total()
        }
        if len(meant) == len(answers) > 1 and any(given != due for given, due in meant.items()):
            seen = ", ".join(
                f"LABEL_{given} for {quoted(names[due])}" for given, due in sorted(meant.items())
            )
            raise InputError(
                "the model's labels have no names, and seem not to be in the machine's order: "
                f"it gives {seen}; name them in the id2label of its config.json"
            )

    def _record(self, word: Symbols, wrong_columns: list[int]) -> None:
        self.wrong[word] = bool(wrong_columns)
        causes = {self._subject.causes.get(column) for column in wrong_columns}
        if None in causes:  # then `eos` is not the only mistake
            causes.discard(Cause.EOS)
        if cause := next((cause for cause in Cause if cause in causes), None):
            self.causes[word] = cause

    def _mistakes(self, word: Symbols, on: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return which columns are wrong at each position that is judged."""
        letters, states = path_of(self.machine, word)
        if self.machine.output.at_eos:
            return on != self._due[self.machine.emits[states[-1], EOS]]
        answers = self.machine.emits[[0, *states[:-1]], [BOS, *(FIRST_LETTER + x for x in letters)]]
        due = self._due[answers[-len(on) :]]
        judged = np.asarray(due.any(axis=1))
        judged[1:] |= self._subject.can_be_silent
        return (on != due)[judged]
