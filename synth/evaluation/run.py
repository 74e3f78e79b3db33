"""The test of a model, from its words to its result."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from synth.api import Language, ModelSource, to_dfa
from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.progress import advance
from synth.driver.result import Compiled
from synth.driver.spec import LanguageSpec
from synth.evaluation.faults import shortlex, shrink, trace_to_transitions
from synth.evaluation.functions import Predictor, compiled_subject, function_subject
from synth.evaluation.hugging_face import THRESHOLD, Folder
from synth.evaluation.judge import Judge, Subject
from synth.evaluation.result import AtLength, Evaluation
from synth.evaluation.words import Drawing, WordSource
from synth.language.dfa import Dfa
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model.folder import load_model
from synth.model.form import Model
from synth.sampling.dataset import MAX_SIZE, checked_lengths
from synth.sampling.source import Symbols

_SHRUNK = 3  # wrong words that are shrunk, and searches below the shortest
# Matches a model with a machine and the tested symbols.
Binder = Callable[[Transducer, Sequence[str]], Subject]


def evaluate(
    predict: Predictor | ModelSource,
    language: Language,
    *,
    kind: str | None = None,
    lengths: Iterable[int] | None = None,
    count: int = 40,
    seed: int = 0,
    max_size: int = MAX_SIZE,
    alphabet: str | Sequence[str] | None = None,
    complement: bool = False,
    threshold: float = THRESHOLD,
    separator: str | None = None,
    trust_remote_code: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Evaluation:
    """Test a model against a language. This is a test on finitely many words, and no proof.

    `predict` is a function that takes a list of words, each a list of symbols, and gives a verdict on each.
    It may also be a Hugging Face folder or a compiled model. docs/evaluating.md describes the options.

    >>> found = evaluate(lambda words: [word.count("a") == word.count("b") for word in words], "(a(ab)*b)*")
    >>> found.shortest_wrong
    ['b', 'a']
    """
    predicts, bind = open_model(predict, kind, threshold, separator, trust_remote_code)
    drawing = Drawing(lengths, count, seed, max_size)
    if predicts is Predict.LABELS:
        if alphabet is not None or complement:
            raise InputError("a machine with outputs has its own alphabet, and no complement")
        return evaluate_bound(bind, predicts, _labelling(language, limits), drawing)
    dfa = to_dfa(language, alphabet=alphabet, complement=complement, limits=limits)
    return evaluate_bound(bind, predicts, dfa, drawing)


def open_model(
    model: Predictor | ModelSource,
    kind: str | None,
    threshold: float,
    separator: str | None,
    trust_remote_code: bool,
) -> tuple[Predict, Binder]:
    """Return what a model predicts, which decides how its language is read, and its `Binder`."""
    asked = None if kind is None else Predict.named(kind, "the kind of output (--predict)")
    if isinstance(model, str | os.PathLike):
        folder = Folder(Path(model), trust_remote_code)
        if not folder.is_compiled:
            return folder.kind(asked), partial(folder.subject, threshold=threshold, separator=separator)
        model = load_model(model)
    weights = model.model if isinstance(model, Compiled) else model
    if isinstance(weights, Model):
        if asked not in (None, weights.output.kind):
            raise InputError(f"this model predicts {weights.output.kind}, not {asked}")
        return weights.output.kind, partial(compiled_subject, weights)
    if not callable(weights):
        raise InputError(
            f"a model is a function, a folder, a Compiled or a Model, not {type(model).__name__}"
        )
    return asked or Predict.VERDICT, partial(function_subject, weights)


def evaluate_bound(bind: Binder, kind: Predict, language: Transducer, drawing: Drawing) -> Evaluation:
    """Test a model that `open_model` gave against a language that has been read."""
    machine = machine_for(language, kind)
    source = WordSource(language, machine, drawing)
    subject = bind(machine, source.symbols)
    judge, notes = Judge(subject, machine), list(subject.notes)
    words = _words(source, drawing, subject.longest, notes)
    advance(f"testing {len(set(words)):,} words")
    wrong = judge.wrong_among(words)
    rows = _by_length({word: judge.wrong[word] for word in words if word in judge.wrong}, language)
    if not rows:
        raise InputError("the model can be judged on none of the words; try other --lengths")
    if isinstance(language, Dfa) and not any(row.members for row in rows):
        notes.append("none of the tested words is in the language")
    advance("tracing the wrong words to transitions")
    transitions = trace_to_transitions(judge, language, wrong)
    advance("shrinking the wrong words")
    shortest = list(_shortest_wrong(judge, source)) if wrong else None
    return Evaluation(kind, language.alphabet, rows, shortest, transitions, (*notes, *source.notes))


def _labelling(language: Language, limits: Limits) -> Transducer:
    if isinstance(language, os.PathLike):
        language = LanguageSpec(file=Path(language))
    if isinstance(language, LanguageSpec):
        return language.read_for(Predict.LABELS, limits).dfa
    return language if isinstance(language, Transducer) else to_dfa(language, limits=limits)


def _words(source: WordSource, drawing: Drawing, longest: int | None, notes: list[str]) -> list[Symbols]:
    if drawing.lengths is None:
        chosen = source.default_lengths(longest)
        if longest is not None and chosen != source.default_lengths(None):
            notes.append(f"the model takes words of at most {longest:,} symbols, so none is longer")
        return source.systematic(chosen[-1]) + (source.drawn(chosen) if source.has_words(chosen) else [])
    asked = checked_lengths(drawing.lengths, 1, 1, drawing.max_size)
    if longest is not None and asked[-1] > longest:
        raise InputError(f"--lengths goes to {asked[-1]:,}, and the model takes at most {longest:,} symbols")
    wanted = set(asked)
    return [word for word in source.systematic(asked[-1]) if len(word) in wanted] + source.drawn(asked)


def _by_length(wrong: dict[Symbols, bool], language: Transducer) -> tuple[AtLength, ...]:
    """Count the results at each length. `wrong` says of every tested word whether the model got it wrong."""
    tested: dict[int, list[Symbols]] = defaultdict(list)
    for word in wrong:
        tested[len(word)].append(word)
    rows = []
    for length, words in sorted(tested.items()):
        members = [word for word in words if isinstance(language, Dfa) and language.accepts(word)]
        rows.append(
            AtLength(
                length,
                words=len(words),
                wrong=sum(wrong[word] for word in words),
                members=len(members),
                wrong_members=sum(wrong[word] for word in members),
            )
        )
    return tuple(rows)


def _shortest_wrong(judge: Judge, source: WordSource) -> Symbols:
    """Shrink the shortest wrong words; then draw shorter words, and go on while one of those is wrong."""
    shortest = sorted(filter(judge.wrong.get, judge.wrong), key=shortlex)[:_SHRUNK]
    best = min((shrink(judge, word) for word in shortest), key=shortlex)
    for _ in range(_SHRUNK):
        below = {n for n in (len(best) - 1, len(best) - 2, len(best) * 3 // 4) if 0 <= n < len(best)}
        found = judge.wrong_among(source.drawn(below)) if source.has_words(below) else []
        if not found:
            break
        best = shrink(judge, min(found, key=shortlex))
    return best
