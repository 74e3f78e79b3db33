"""Defaults for `generate`, under which a sample is either a word of the language or ends in `<cut>`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from synth.export.stock.model import StockModel
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.transducer import Transducer

_RISK = 1e-6  # that a sample has not ended within max_new_tokens
_BRIEF, _PATIENT, _CUT = 1024, 16_384, 256  # tokens
_COMPELLING = 1024.0  # more than any logit lies below 0


def generation_settings(model: StockModel, machine: Transducer) -> dict[str, Any]:
    """Return settings under which sampling ends a word, given the machine that says what can come next.

    Sampling is even among the tokens if that soon ends, and otherwise even among the classes of symbols that
    the language tells apart. If words still go on too long, one that reaches the limit ends in `<cut>`. So
    does a sample in which the model gives `<unk>`.
    """
    vocabulary = model.vocabulary
    symbols = vocabulary.meanings[: vocabulary.unknown]
    sizes, longest = Counter(symbols), model.reach.float32 // 2
    biases = [[[vocabulary.unknown, vocabulary.cut], _COMPELLING]]
    settings = {
        "do_sample": True,
        "temperature": 1.0,
        "top_k": 0,
        "eos_token_id": [EOS, vocabulary.cut],
        "sequence_bias": biases,
    }
    if length := _ending_length(model, machine, sizes, min(_BRIEF, longest)):
        return settings | {"max_new_tokens": max(length + 1, _CUT)}
    biases += [[[token], -math.log(sizes[x])] for token, x in enumerate(symbols) if sizes[x] > 1]
    if length := _ending_length(model, machine, dict.fromkeys(sizes, 1), min(_PATIENT, longest)):
        return settings | {"max_new_tokens": max(length + 1, _CUT)}
    return settings | {"max_new_tokens": _CUT, "forced_eos_token_id": vocabulary.cut}


def _ending_length(
    model: StockModel, machine: Transducer, weights: Mapping[int | None, int], most: int
) -> int | None:
    """Return the least n such that, after any prompt, a sample outlasts n tokens with a chance below `_RISK`.

    None means that n would exceed `most`. `weights` gives the relative chance of sampling each output column.
    Sampling is then a Markov chain on pairs of the machine's state and its last answer.
    """
    token_of = dict(zip(model.vocabulary.meanings, model.acts_as, strict=True))
    nodes = {(0, int(machine.emits[0, BOS])): 0}
    sources, targets, chances = [], [], []
    for source, (state, answer) in enumerate(queue := list(nodes)):
        columns = machine.answers[answer]
        total = sum(weights[column] for column in columns)
        for column in set(columns) - {EOS}:
            token = token_of[column]
            assert token is not None
            node = machine.rows[state][token - FIRST_LETTER], int(machine.emits[state, token])
            if node not in nodes:
                nodes[node] = len(nodes)
                queue.append(node)
            sources.append(source)
            targets.append(nodes[node])
            chances.append(weights[column] / total)
    source_of, target_of, chance_of = (
        np.array(sources, np.intp),
        np.array(targets, np.intp),
        np.array(chances),
    )
    going_on: np.ndarray = np.ones(len(nodes))
    for length in range(1, most + 1):
        going_on = np.bincount(source_of, chance_of * going_on[target_of], len(nodes))
        if going_on.max() < _RISK:
            return length
    return None
