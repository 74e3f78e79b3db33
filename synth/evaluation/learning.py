"""An automaton that fits anyone's model, found by queries with Kearns and Vazirani's algorithm."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synth import algebra
from synth.algebra import Analysis
from synth.api import ModelSource
from synth.base.errors import InputError, LimitError
from synth.base.kinds import Predict
from synth.base.progress import advance
from synth.evaluation.faults import shortlex
from synth.evaluation.functions import Predictor
from synth.evaluation.hugging_face import FolderOptions
from synth.evaluation.judge import NEVER_DUE, Cause, Question, Subject
from synth.evaluation.opening import Opened, open_model
from synth.evaluation.result import Evaluation
from synth.evaluation.run import chosen_words, evaluate_opened
from synth.evaluation.words import Drawing, WordSource
from synth.language.alphabet import EOS, FIRST_LETTER, Alphabet, AlphabetForm, Letter, unescaped
from synth.language.dfa import Dfa
from synth.language.labels import show_word
from synth.language.prediction import token_names
from synth.language.reading import declared_symbols, spaced_symbols
from synth.language.transducer import VERDICT, Answer, Output, Transducer, by_state
from synth.sampling.dataset import MAX_SIZE, checked_lengths
from synth.sampling.source import Symbols
from synth.sampling.symbols import LARGE
from synth.text.wording import counted

MAX_STATES = 100
CAVEAT = (
    "The automaton was found by queries on finitely many words. This is no proof that the model computes it."
)


@dataclass(frozen=True)
class Learnt:
    """The automaton that `learn` found, its classes, and a test of the model against it on new random words.

    `stopped` says why the search ended while the model still differed from the automaton, and is None if it
    found no difference. `analysis` is None if the classes are past a limit.
    """

    dfa: Any  # a `Dfa`; for a model that gives states or labels, the `Transducer` that gives them
    analysis: Analysis | None
    evaluation: Evaluation
    queries: int
    stopped: str | None

    @property
    def agreement(self) -> float:
        """The share of the tested words on which the model and the automaton agree."""
        return self.evaluation.accuracy

    def to_json(self) -> dict[str, Any]:
        """Return the document that `learn --json` prints."""
        size = {"alphabet": str(self.dfa.alphabet), "states": self.dfa.states}
        return (self.analysis.to_json() if self.analysis else size) | {
            "agreement": self.agreement,
            "evaluation": self.evaluation.to_json(),
            "queries": self.queries,
            "stopped": self.stopped,
            "caveat": CAVEAT,
        }

    def __repr__(self) -> str:
        tested = f"{self.evaluation.words - self.evaluation.wrong:,} of {self.evaluation.words:,} words"
        return f"<Learnt: {counted(self.dfa.states, 'state')}, agreeing with the model on {tested}; no proof>"


def learn(
    predict: Predictor | ModelSource,
    alphabet: AlphabetForm,
    *,
    kind: str | None = None,
    max_states: int = MAX_STATES,
    lengths: Iterable[int] | None = None,
    count: int = 40,
    seed: int = 0,
    ignore_eos: bool = False,
    **folder_options: Any,
) -> Learnt:
    """Return an automaton of at most `max_states` states that fits a model. It needs AALpy, and is no proof.

    `predict` and the other options are those of `evaluate`. The language of a next-token model is the words
    that it can generate: each symbol is predicted in its place, and then `eos` unless that is ignored.
    """
    if type(max_states) is not int or max_states < 1:
        raise InputError(f"--max-states must be a whole number from 1 up, not {max_states!r}")
    model = open_model(predict, kind, FolderOptions(**folder_options))
    model.require_eos(ignore_eos)
    if isinstance(alphabet, str) and len(listed := spaced_symbols(alphabet)) > 1:
        alphabet = list(map(unescaped, listed))
    declared, _ = declared_symbols(alphabet, Letter(()))
    if not 0 < len(declared) <= LARGE:
        raise InputError(f"the alphabet must have from 1 to {LARGE} symbols, and has {len(declared):,}")
    drawing = Drawing(
        None if lengths is None else checked_lengths(lengths, 1, 1, MAX_SIZE), count, seed, MAX_SIZE
    )
    letters = Alphabet.of(list(declared))
    teacher = _Teacher(*_as_machine(model, letters, ignore_eos), letters, drawing, max_states)
    stopped = _search(teacher)
    found, analysis = teacher.hypothesis, None
    with suppress(LimitError):
        analysis = algebra.classify(found)
    as_asked = Opened(found.output.kind, lambda question: teacher.subject)
    evaluation = evaluate_opened(as_asked, found, drawing._replace(seed=seed + teacher.rounds + 1))
    if model.kind is Predict.NEXT and isinstance(found, Dfa) and not (ignore_eos or found.accepting.any()):
        cause = "the model was not seen to end a word with eos; --ignore-eos learns how its words begin"
        evaluation = replace(evaluation, notes=(*evaluation.notes, cause))
    return Learnt(found, analysis, evaluation, len(teacher.answers), stopped)


class _StoppedError(Exception):
    """The search ends with its last hypothesis. The message says why."""


def _search(teacher: _Teacher) -> str | None:
    """Put questions to the teacher until it finds no counterexample. Returns why it stopped before that."""
    try:
        from aalpy.learning_algs import run_KV
    except ImportError as error:
        raise InputError("learn needs AALpy; install nope-synth with its learn extra") from error
    try:
        symbols = list(teacher.alphabet.symbols)
        run_KV(symbols, teacher, teacher, "moore", cache_and_non_det_check=False, print_level=0)
    except _StoppedError as reason:
        return str(reason)
    return None


class _Teacher:
    """Answers AALpy's membership queries from the model, and its equivalence queries by testing."""

    num_queries = num_steps = num_cached_queries = 0  # AALpy reads these for statistics that are not used

    def __init__(
        self, output: Output, subject: Subject, alphabet: Alphabet, drawing: Drawing, max_states: int
    ) -> None:
        self.alphabet, self._drawing, self._max_states = alphabet, drawing, max_states
        self._output, self.subject = output, subject
        self.answers: dict[Symbols, Answer] = {}
        self.rounds = 0
        self.hypothesis = self._machine([[0] * len(alphabet)], self.query(()))

    def query(self, word: Sequence[str]) -> list[Answer]:
        """Return a list that ends with the model's answer to a word. AALpy reads no more of it."""
        self._ask([tuple(word)])
        return [self.answers[tuple(word)]]

    def find_cex(self, automaton: Any) -> Symbols | None:
        """Return a word on which the model differs from AALpy's automaton: a short one if possible."""
        if len(automaton.states) > self._max_states:
            raise _StoppedError(
                f"the model needs more than {counted(self._max_states, 'state')}; raise --max-states"
            )
        states = [automaton.initial_state, *(x for x in automaton.states if x is not automaton.initial_state)]
        number = {state.state_id: place for place, state in enumerate(states)}
        delta = [[number[x.transitions[a.example].state_id] for a in self.alphabet.letters] for x in states]
        self.hypothesis = self._machine(delta, [state.output for state in states])
        self.rounds += 1
        advance(f"{counted(len(states), 'state')} after {len(self.answers):,} queries")
        for words in self._tests():
            self._ask(words)
            if wrong := [x for x in words if x and self.answers[x] != self._expected(x)]:
                return min(wrong, key=shortlex)
        return None

    def _tests(self) -> Iterator[list[Symbols]]:
        """Yield test words in groups, cheapest first: those already answered, short new ones, long ones."""
        yield list(self.answers)
        drawing = self._drawing._replace(seed=self._drawing.seed + self.rounds)
        source = WordSource(self.hypothesis, self.hypothesis, drawing)
        words = sorted(chain(*chosen_words(source, drawing, self.subject.longest, []).values()), key=len)
        yield from (words[: len(words) // 2], words[len(words) // 2 :])

    def _expected(self, word: Symbols) -> Answer:
        return tuple(self.hypothesis.answer(self.hypothesis.alphabet.encode(word) or []))

    def _machine(self, delta: list[list[int]], answers: list[Answer]) -> Transducer:
        if self._output.at_eos:
            return Dfa(self.alphabet, delta, list(map(bool, answers)))
        return by_state(self.alphabet, np.array(delta), self._output, answers)

    def _ask(self, words: Iterable[Symbols]) -> None:
        subject, new = self.subject, [word for word in dict.fromkeys(words) if word not in self.answers]
        if subject.longest is not None and any(len(word) > subject.longest for word in new):
            raise _StoppedError(
                f"it needs words longer than the {subject.longest:,} symbols that the model takes"
            )
        for word, on in zip(new, subject.on(new) if new else (), strict=True):
            # A model that needs a first token gives no row for the empty word.
            places = np.flatnonzero(on[-1:]).tolist()
            if any(subject.causes.get(place) in (Cause.NAN, Cause.INVALID) for place in places):
                shown = show_word(self.alphabet, word)
                raise InputError(f"the model gives NaN or <invalid> on {shown}, so no automaton fits it")
            self.answers[word] = tuple(sorted({subject.columns[place] for place in places} - {NEVER_DUE}))


def _as_machine(model: Opened, alphabet: Alphabet, ignore_eos: bool) -> tuple[Output, Subject]:
    """Return the output of the automaton to be learnt, and the model as one with that output."""
    symbols = [letter.example for letter in alphabet.letters]
    if model.kind is Predict.VERDICT:
        return VERDICT, model.subject(Question(alphabet, VERDICT, symbols))
    if model.kind is not Predict.NEXT:
        if not model.labels:
            raise InputError("learn takes a function that gives verdicts or next symbols")
        output = Output(Predict.LABELS, tuple(sorted(model.labels)))
        return output, model.subject(Question(alphabet, output, symbols))
    causal = model.subject(
        Question(alphabet, Output(Predict.NEXT, token_names(alphabet)), symbols, ignore_eos)
    )
    place = {column: number for number, column in enumerate(causal.columns)}
    undefined = [number for number, cause in causal.causes.items() if cause is Cause.NAN]

    def generates(words: list[Symbols]) -> Iterator[NDArray[np.bool_]]:
        for word, on in zip(words, causal.on(words), strict=True):
            tokens = [*(FIRST_LETTER + letter for letter in alphabet.encode(word) or ()), EOS]
            due = [place[token] for token in tokens[len(tokens) - len(on) : len(tokens) - ignore_eos]]
            predicted = on[range(len(due)), due]
            # A model that needs a token cannot say whether the empty word may end.
            yield np.array([[predicted.all(), on[:, undefined].any()]])[: len(on) + ignore_eos]

    return VERDICT, replace(causal, on=generates, columns=[0, NEVER_DUE], causes={1: Cause.NAN})
