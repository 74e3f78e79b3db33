"""Python functions and compiled models as subjects of a test."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.evaluation.judge import NEVER_DUE, Cause, Question, Subject
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet
from synth.language.prediction import token_names
from synth.model.form import Model
from synth.runner.simulator import Simulator
from synth.sampling.source import Symbols
from synth.text.wording import quoted

Predictor = Callable[[list[list[str]]], Iterable[Any]]
UNCOVERED = "the model's vocabulary does not cover the alphabet"
_BATCH = 256  # the most words in one call


def function_subject(predict: Predictor, question: Question) -> Subject:
    """Return the subject for a function that gives each word a verdict, or the names on at each position."""
    if question.output.at_eos:
        return Subject(lambda words: (_verdict(x) for _, x in _answers(predict, words)), [0])
    return _named_outputs(predict, question, question.alphabet, question.output.names)


def compiled_subject(model: Model, question: Question) -> Subject:
    """Return the subject for weights in this project's format."""
    if lacking := [symbol for symbol in question.symbols if model.alphabet.index(symbol) is None]:
        raise uncovered(lacking)
    simulator = Simulator(model)

    def outputs(words: list[list[str]]) -> Iterator[Any]:
        return (answer.outputs for answer in simulator.answers(words, outputs=True))

    if question.output.at_eos:
        return replace(function_subject(simulator.run, question), dtype=model.dtype)
    return replace(_named_outputs(outputs, question, model.alphabet, model.output.names), dtype=model.dtype)


def uncovered(symbols: Sequence[str]) -> InputError:
    """Return the error for symbols that a model has no token for."""
    more = f" and {len(symbols) - 5:,} more" * (len(symbols) > 5)
    return InputError(
        f"{UNCOVERED}: it has no token for "
        f"{', '.join(map(quoted, symbols[:5]))}{more}; --alphabet sets the symbols that are tested"
    )


def _named_outputs(
    predict: Predictor, question: Question, alphabet: Alphabet, names: Sequence[str]
) -> Subject:
    """Return the subject for a function whose outputs have these `names` and tokens this `alphabet`."""
    places: dict[str, list[int]] = {name: [] for name in names}
    is_next, causes = question.output.kind is Predict.NEXT, {}
    if is_next:
        # A symbol that can come next may be named by itself, or by its token's class of symbols.
        columns, tokens, symbols = question.next_columns, token_names(alphabet), list(question.symbols)
        if not question.ignore_eos:
            places[tokens[EOS]], causes = [0], {0: Cause.EOS}
        letters = alphabet.encode(symbols) or ()
        for place, (symbol, letter) in enumerate(zip(symbols, letters, strict=True), len(causes)):
            places[tokens[FIRST_LETTER + letter]].append(place)
            places.setdefault(symbol, [place])
        for token, symbols_of_token in zip(tokens[FIRST_LETTER:], alphabet.letters, strict=True):
            if symbols_of_token - question.alphabet.symbols == symbols_of_token:
                places[token] = [len(columns)]
        places[tokens[BOS]], causes[len(columns)] = [len(columns)], Cause.OTHER_TOKENS
        columns.append(NEVER_DUE)
    else:
        due = question.output.names
        # A name that the machine lacks gets the last column, which is never due.
        columns = [*range(len(due)), NEVER_DUE]
        places |= {name: [len(due)] for name in names} | {name: [place] for place, name in enumerate(due)}

    def on(words: list[Symbols]) -> Iterator[NDArray[np.bool_]]:
        return (_as_table(x, word, places, len(columns)) for word, x in _answers(predict, words))

    # What comes next is asked only after the prefixes of the language's words.
    return Subject(on, columns, causes, can_be_silent=not is_next)


def _answers(predict: Predictor, words: list[Symbols]) -> Iterator[tuple[Symbols, Any]]:
    for first in range(0, len(words), _BATCH):
        batch = words[first : first + _BATCH]
        given = _plain(predict([list(word) for word in batch]))
        answers = list(given) if isinstance(given, Iterable) else None
        if answers is None or len(answers) != len(batch):
            found = quoted(given) if answers is None else f"{len(answers):,}"
            raise InputError(
                f"predict must give an answer for each of its {len(batch):,} words, and gave {found}"
            )
        yield from zip(batch, answers, strict=True)


def _plain(value: Any) -> Any:
    """Return an array or a tensor as Python values."""
    return value.tolist() if hasattr(value, "tolist") else value


def _verdict(answer: Any) -> NDArray[np.bool_]:
    # A score or the text "reject" would be true, and would silently count as accepting.
    if _plain(answer) not in (0, 1):
        raise InputError(f"a verdict must be True, False, 1 or 0, and predict gave {quoted(answer)}")
    return np.array([[bool(answer)]])


def _as_table(outputs: Any, word: Symbols, places: Mapping[str, list[int]], width: int) -> NDArray[np.bool_]:
    if not isinstance(outputs, list | tuple) or len(outputs) != len(word) + 1:
        raise InputError(
            f"predict must give a word of {len(word):,} symbols the outputs of {len(word) + 1:,} positions, "
            f"bos first, and gave {quoted(outputs)}"
        )
    table = np.zeros((len(outputs), width), dtype=bool)
    for row, names in zip(table, outputs, strict=True):
        for name in names if isinstance(names, list | tuple | set | frozenset) else [names]:
            if not isinstance(name, str) or name not in places:
                raise InputError(
                    f"predict gave the output {quoted(name)}, which is none of {quoted(list(places))}"
                )
            row[places[name]] = True
    return table
