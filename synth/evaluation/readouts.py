"""What the logits of a Hugging Face model mean: a verdict, the tokens that can come next, or a label."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.evaluation.judge import NEVER_DUE, Cause, Question
from synth.evaluation.tokenizing import Encoder
from synth.language.transducer import Output
from synth.text.wording import quoted

Logits = NDArray[np.float64]
Read = Callable[[Logits], NDArray[np.bool_]]  # from positions × logits, to positions × columns that are on

_INVALID = "<invalid>"  # the label by which a stock export says that it cannot be right
_ACCEPTING = {
    "accept",
    "accepted",
    "true",
    "yes",
    "positive",
    "valid",
    "grammatical",
    "member",
    "in",
    "match",
}
_REJECTING = {"reject", "rejected", "false", "no", "negative", "invalid", "ungrammatical", "nonmember", "out"}


class Readout(NamedTuple):
    """A way to read the logits at some of an input's `positions`. The other fields are those of `Subject`."""

    on: Read
    columns: Sequence[int]
    causes: Mapping[int, Cause]
    positions: slice = slice(None)
    notes: tuple[str, ...] = ()
    unnamed: bool = False


def verdict_readout(config: Any, accept_label: str | None) -> Readout:
    """Read a sequence classifier. Raises `InputError` unless it is plain which of its labels accepts."""
    names = _labels(config)
    if len(names) == 1:
        if config.problem_type == "regression":
            raise InputError(
                "the classifier was trained by regression, so nothing says which scores accept; "
                "give synth.evaluate a function that turns them into verdicts"
            )
        sign = -1 if accept_label is None and _meaning(names[0]) is False else 1
        return Readout(lambda logits: sign * logits > 0, [0], {})
    if names[2:] not in ([], [_INVALID]):
        raise InputError(f"the classifier has {len(names)} labels, and a verdict needs one or two")
    accepting = _accepting(names[:2], accept_label)

    def on(logits: Logits) -> NDArray[np.bool_]:
        accepts = logits[:, accepting] > logits[:, 1 - accepting]
        return np.column_stack([accepts, logits.argmax(axis=1) == 2])

    return Readout(on, [0, NEVER_DUE], {1: Cause.INVALID})


def _accepting(names: list[str], accept_label: str | None) -> int:
    """Return which of two labels accepts."""
    if accept_label is not None:
        if accept_label not in names:
            raise InputError(f"--accept-label must be one of {quoted(names)}, not {quoted(accept_label)}")
        return names.index(accept_label)
    meant = {
        place if meaning else 1 - place for place in (0, 1) if (meaning := _meaning(names[place])) is not None
    }
    if len(meant) != 1:
        raise InputError(
            f"the classifier's labels are {quoted(names)}, which do not say which of them accepts; "
            "name it with --accept-label"
        )
    return meant.pop()


def _meaning(label: str) -> bool | None:
    """Return whether a label's name says accept or reject, if it says either."""
    name = label.lower()
    if name in _ACCEPTING or name in ("1", "label_1"):
        return True
    return False if name in _REJECTING or name == "0" else None


def next_readout(
    question: Question, encoder: Encoder, first: Mapping[str, int], later: Mapping[str, int], threshold: float
) -> Readout:
    """Read a causal model. `first` and `later` give each symbol's token at the start of a word and after it.

    A token is on if it has the share `threshold` of the likeliest one's probability. The tokens that stand
    for no symbol count together, as one that is never due.
    """
    ends = [] if encoder.eos is None else [encoder.eos]
    if not ends and not question.ignore_eos:
        raise InputError("the tokenizer has no eos token, so no word can end; --ignore-eos leaves that out")
    judged, ignored = ([], ends) if question.ignore_eos else (ends, [])
    at_start, afterwards = ([*judged, *(table[x] for x in question.symbols)] for table in (first, later))
    known = [*ends, *at_start, *afterwards, *encoder.untested_tokens()]

    def on(logits: Logits) -> NDArray[np.bool_]:
        logits[:, ignored] = -np.inf
        shares = np.exp(logits - logits.max(axis=1, keepdims=True))
        chosen = shares[:, afterwards]
        if encoder.before:
            chosen[0] = shares[0, at_start]
        shares[:, known] = 0
        return np.column_stack([chosen, shares.sum(axis=1)]) >= threshold

    causes = {len(afterwards): Cause.OTHER_TOKENS} | ({0: Cause.EOS} if judged else {})
    note = "the tokenizer puts no token before a word, so its first symbol was not judged"
    positions = slice(max(len(encoder.before) - 1, 0), None)
    return Readout(on, [*question.next_columns, NEVER_DUE], causes, positions, (note,) * (not encoder.before))


def label_readout(config: Any, output: Output, encoder: Encoder) -> Readout:
    """Read a token classifier. Labels with no names are taken in the order of the machine's."""
    names, due = _labels(config), output.names
    unnamed = names == [f"LABEL_{number}" for number in range(len(due))] and not set(names) & set(due)
    names = list(due) if unnamed else names
    if not set(names) & set(due):
        raise InputError(
            f"the model's labels {quoted(names)} are not the machine's, {quoted(list(due))}; "
            "name them in the id2label of its config.json"
        )
    columns = [due.index(name) if name in due else NEVER_DUE for name in names]
    # A label that the model lacks gets a column that is never on, so that it is judged where it is due.
    columns += sorted(set(range(len(due))) - set(columns))
    gives_up = _INVALID in names[-1] and names[-1] not in due

    def on(logits: Logits) -> NDArray[np.bool_]:
        return logits.argmax(axis=1)[:, np.newaxis] == np.arange(len(columns))

    positions = slice(max(len(encoder.before) - 1, 0), -len(encoder.after) or None)
    causes = {len(names) - 1: Cause.INVALID} if gives_up else {}
    note = f"the model's labels have no names, and were taken as {quoted(names)}"
    return Readout(on, columns, causes, positions, (note,) * unnamed, unnamed)


def _labels(config: Any) -> list[str]:
    return [str(name) for _, name in sorted(config.id2label.items())]
