"""The test of a model, from its words to its result."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from synth.api import ModelSource
from synth.base.errors import InputError
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.progress import advance
from synth.driver.languages import Language, read_language
from synth.evaluation.faults import shortlex, shrink, trace_to_transitions
from synth.evaluation.functions import Predictor
from synth.evaluation.hugging_face import FolderOptions
from synth.evaluation.judge import Judge, Question
from synth.evaluation.opening import Opened, open_model
from synth.evaluation.result import AtLength, Evaluation, OfKind
from synth.evaluation.words import Drawing, Words, WordSource
from synth.language.alphabet import AlphabetForm, Word
from synth.language.dfa import Dfa
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.sampling.dataset import MAX_SIZE, checked_lengths
from synth.sampling.source import Symbols

_SHRUNK = 3  # wrong words that are shrunk, and searches below the shortest


def evaluate(
    predict: Predictor | ModelSource,
    language: Language,
    *,
    kind: str | None = None,
    words: Iterable[Word] | None = None,
    lengths: Iterable[int] | None = None,
    count: int = 40,
    seed: int = 0,
    max_size: int = MAX_SIZE,
    alphabet: AlphabetForm | None = None,
    complement: bool = False,
    ignore_eos: bool = False,
    threshold: float = FolderOptions.threshold,
    separator: str | None = None,
    accept_label: str | None = None,
    dtype: str = FolderOptions.dtype,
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
    options = FolderOptions(
        threshold=threshold,
        separator=separator,
        accept_label=accept_label,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
    )
    if isinstance(words, str):
        raise InputError(f"words is a list of words, such as [{words!r}]")
    model = open_model(predict, kind, options)
    read = read_language(language, alphabet, complement, limits, model.kind).dfa
    return evaluate_opened(model, read, Drawing(lengths, count, seed, max_size, words), ignore_eos)


def evaluate_opened(
    model: Opened, language: Transducer, drawing: Drawing, ignore_eos: bool = False
) -> Evaluation:
    """Test a model that `open_model` gave against a language that has been read."""
    model.require_eos(ignore_eos)
    machine = machine_for(language, model.kind)
    source = WordSource(language, machine, drawing)
    subject = model.subject(Question(machine.alphabet, machine.output, source.symbols, ignore_eos))
    judge, notes = Judge(subject, machine), list(subject.notes)
    words = chosen_words(source, drawing, subject.longest, notes)
    advance(f"testing {len(set(chain(*words.values()))):,} words")
    wrong = judge.wrong_among(chain(*words.values()))
    if wrong and subject.unnamed:
        # Short words show the numbering best. A source of its own leaves the test's draws and notes alone.
        probes = WordSource(language, machine, drawing)
        short = probes.systematic(probes.default_lengths(subject.longest)[-1])
        judge.require_label_order(list(dict.fromkeys(chain(*short.values()))))
    if not (rows := _by_length(judge.wrong, language)):
        raise InputError("the model can be judged on none of the words; try other --lengths")
    if isinstance(language, Dfa) and not any(row.members for row in rows):
        notes.append("none of the tested words is in the language")
    by_kind, causes = _by_kind(words, judge.wrong), Counter(judge.causes.values())
    advance("tracing the wrong words to transitions")
    transitions = trace_to_transitions(judge, language, wrong)
    advance("shrinking the wrong words")
    shortest = list(_shortest_wrong(judge, source)) if wrong else None
    notes += source.notes
    return Evaluation(
        model.kind,
        language.alphabet,
        rows,
        by_kind,
        causes,
        shortest,
        transitions,
        tuple(notes),
        subject.dtype,
    )


def chosen_words(source: WordSource, drawing: Drawing, longest: int | None, notes: list[str]) -> Words:
    """Return the test words, by kind, of at most `longest` symbols. If that cuts any, add to `notes`."""
    if source.given is not None:
        if drawing.lengths is not None or not source.given:
            raise InputError("--words needs at least one word, and takes the place of --lengths")
        _require_room("--words", max(map(len, source.given)), longest)
        return {"given": source.given}
    if drawing.lengths is None:
        chosen = source.default_lengths(longest)
        if longest is not None and chosen != source.default_lengths(None):
            notes.append(f"the model takes words of at most {longest:,} symbols, so none is longer")
        return source.systematic(chosen[-1]) | (source.drawn(chosen) if source.has_words(chosen) else {})
    asked = checked_lengths(drawing.lengths, 1, 1, drawing.max_size)
    _require_room("--lengths", asked[-1], longest)
    wanted, systematic = set(asked), source.systematic(asked[-1]).items()
    return {kind: [x for x in words if len(x) in wanted] for kind, words in systematic} | source.drawn(asked)


def _require_room(option: str, length: int, longest: int | None) -> None:
    if longest is not None and length > longest:
        raise InputError(f"{option} goes to {length:,}, and the model takes at most {longest:,} symbols")


def _by_kind(words: Words, wrong: dict[Symbols, bool]) -> tuple[OfKind, ...]:
    """Count the results for each kind of word. One that was chosen in two ways counts under both."""
    judged = {kind: [wrong[x] for x in set(found) if x in wrong] for kind, found in words.items()}
    return tuple(OfKind(kind, len(found), sum(found)) for kind, found in judged.items() if found)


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
        found = judge.wrong_among(chain(*source.drawn(below).values())) if source.has_words(below) else []
        if not found:
            break
        best = shrink(judge, min(found, key=shortlex))
    return best
