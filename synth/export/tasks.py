"""The task of transformers for each kind of output, and names for special tokens and special labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, assert_never

from synth.base.kinds import Predict
from synth.language.alphabet import Alphabet
from synth.language.transducer import Output


class HubTask(NamedTuple):
    """A task of transformers, such as text classification.

    `head` ends the names of the task's classes, as CausalLM does in AutoModelForCausalLM. `meaning` is the
    model card's explanation of the logits.
    """

    head: str
    pipeline: str
    meaning: str
    padding_side: str = "right"


def task_for(kind: Predict) -> HubTask:
    """Return the task of transformers that gives this kind of output."""
    match kind:
        case Predict.VERDICT:
            meaning = (
                "Label 1 accepts a word and label 0 rejects it, or any with a symbol outside the alphabet."
            )
            return HubTask("SequenceClassification", "text-classification", meaning)
        case Predict.NEXT:
            meaning = (
                "The tokens that can come next share the largest logit; `eos` is one of them if the word so"
                " far is in the language.\nWhere nothing can come next, the unknown token has it."
            )
            # A batch of prompts must end together for `generate` to go on from them.
            return HubTask("CausalLM", "text-generation", meaning, padding_side="left")
        case Predict.STATE | Predict.LABELS:
            what = "state of the minimal DFA" if kind is Predict.STATE else "machine's label"
            meaning = (
                f"At `bos` and each symbol, the largest logit is that of the {what}.\nThe label `<none>`"
                " stands for none, as from a symbol outside the alphabet on."
            )
            return HubTask("TokenClassification", "token-classification", meaning)
        case _:
            assert_never(kind)


def label_settings(output: Output, *, can_decline: bool = False) -> dict[str, object]:
    """Return what `config.json` says of the labels.

    A verdict has the labels `reject` and `accept`. States and labels have one for each output column, and
    then `<none>` for where no column is on. A model that `can_decline` to answer has `<invalid>` last.
    """
    match output.kind:
        case Predict.VERDICT:
            labels, more = ["reject", "accept"], {"problem_type": "single_label_classification"}
        case Predict.NEXT:
            return {}
        case Predict.STATE | Predict.LABELS:
            labels, more = [*output.names, _unused("none", output.names.__contains__)], {}
        case _:
            assert_never(output.kind)
    labels += [_unused("invalid", labels.__contains__)] * can_decline
    return {"id2label": dict(enumerate(labels)), "label2id": {x: i for i, x in enumerate(labels)}, **more}


def special_name(alphabet: Alphabet, role: str) -> str:
    """Return the name of a special token, which is never that of a symbol.

    >>> special_name(Alphabet.of(["<eos>", "a"]), "eos")
    '<<eos>>'
    """
    return _unused(role, lambda name: alphabet.index(name) is not None)


def _unused(role: str, is_taken: Callable[[str], bool]) -> str:
    name = f"<{role}>"
    while is_taken(name):
        name = f"<{name}>"
    return name
