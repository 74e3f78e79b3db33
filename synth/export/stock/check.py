"""Run a stock model beside its machine: on all short words, through every transition, and around cycles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from synth.base.errors import CheckError
from synth.export.stock.model import StockModel
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.transducer import Transducer
from synth.lowering.stock import forward
from synth.model.form import Tensor
from synth.runner.forest import Indices
from synth.trials.pumping import add_long_words
from synth.trials.words import Suffixes, Trial, add_short_words, add_transitions

_SHORT_WORDS, _SUFFIX_LETTERS, _REPEATS = 200, 400, 20
_LEAVING = 32  # words that go on with a symbol outside the alphabet
_NOISE = 2**-10  # the error allowed in a rotated model's logits, as a share of the margin


@dataclass(frozen=True)
class StockCheck:
    """What a stock model was run on, with no mismatch. Every prefix counts as a word."""

    words: int
    longest: int

    def to_json(self) -> dict[str, int]:
        """Return the same keys as a report's `check` begins with."""
        return {"words": self.words, "longest": self.longest, "mismatches": 0}


def check(model: StockModel, machine: Transducer) -> StockCheck:
    """Compare every logit with the machine's outputs, or raise `CheckError` with a word on which they differ.

    This is a test on words chosen from the machine, and no proof. Coarse arithmetic gets fewer words, and
    past its reach it may give `<invalid>`. Deterministic.
    """
    trial = Trial(machine)
    add_short_words(trial, _SHORT_WORDS)
    if machine.alphabet.letters:
        add_long_words(trial, _REPEATS)
    for arithmetic in ("tf32", "bfloat16", "float16"):
        _run(model, trial, arithmetic)
    Suffixes(machine).add(trial, *add_transitions(trial, [0]), max(_SUFFIX_LETTERS, machine.delta.size))
    return StockCheck(_run(model, trial, "float32"), int(trial.forest.depths().max()))


def _run(model: StockModel, trial: Trial, arithmetic: str) -> int:
    """Run the trial's words in one arithmetic, and return how many were judged."""
    machine, (tokens, parents, due) = trial.dfa, _positions(trial)
    row_of = np.array([model.acts_as.index(x) for x in range(tokens.max() + 1)])
    forest = forward.Ancestry(parents)
    table, ids = forward.logits(model.checkpoint, row_of[tokens], forest, arithmetic)
    declines = np.isfinite(table).all(axis=1) & (table.argmax(axis=1) == model.readout.invalid)
    is_judged = (tokens == EOS) == machine.output.at_eos
    judged = np.flatnonzero(is_judged & ~(declines[ids] & (forest.depth >= getattr(model.reach, arithmetic))))
    if len(wrong := judged[_wrong(model, machine, table, due[judged], ids[judged])]):
        word = _word(machine, tokens, parents, wrong[0])
        raise CheckError(f"the stock model is wrong on the word {word}, in {arithmetic}")
    return len(judged)


def _positions(trial: Trial) -> tuple[Indices, Indices, Indices]:
    """Return each position's token, its parent, and the number of the answer that is due there.

    To the trial's words this adds some that leave the alphabet, for which the number is one past the last
    answer's, and an `eos` after each word if the machine reads one.
    """
    machine, forest, states = trial.dfa, trial.forest, np.array(trial.states)
    tokens, parents, outside = forest.tokens(), forest.parents(), FIRST_LETTER + len(machine.alphabet)
    due = machine.emits[states, EOS] if machine.output.at_eos else machine.emits[states[parents], tokens]
    leaving = np.unique(np.linspace(0, len(tokens) - 1, _LEAVING, dtype=np.intp))
    onwards = np.maximum(tokens[leaving[::-1]], FIRST_LETTER)
    parents = np.concatenate([parents, leaving, len(tokens) + np.arange(len(leaving))])
    tokens = np.concatenate([tokens, np.full(len(leaving), outside), onwards])
    due = np.append(due, np.full(2 * len(leaving), len(machine.answers)))
    if not machine.output.at_eos:
        return tokens, parents, due
    words = np.arange(len(tokens))
    return np.append(tokens, np.full(len(words), EOS)), np.append(parents, words), np.tile(due, 2)


def _wrong(model: StockModel, machine: Transducer, table: Tensor, due: Indices, ids: Indices) -> Indices:
    """Return each i for which the logits `table[ids[i]]` do not give the answer with the number `due[i]`."""
    readout, answers = model.readout, [*machine.answers, ()]
    columns = np.array([-1 if column is None else column for column in readout.columns])
    pairs, pair_of = np.unique(ids * len(answers) + due, return_inverse=True)
    rows, wanted = np.divmod(pairs, len(answers))
    is_right = np.empty(len(pairs), bool)
    tolerance = 0 if model.checkpoint.directions is None else _NOISE * readout.margin
    for answer in np.unique(wanted):
        exact = np.where(np.isin(columns, answers[answer]), readout.margin, -readout.margin)
        exact[readout.fallback] = 0
        found = np.maximum(table[rows[wanted == answer]], -readout.margin)
        is_right[wanted == answer] = (np.abs(found - exact) <= tolerance).all(axis=1)
    return np.flatnonzero(~is_right[pair_of])


def _word(machine: Transducer, tokens: Indices, parents: Indices, position: int) -> str:
    symbols, examples = [], [letter.example for letter in machine.alphabet.letters] + ["<unk>"]
    while tokens[position] != BOS:
        symbols += [examples[tokens[position] - FIRST_LETTER]] if tokens[position] != EOS else []
        position = parents[position]
    return machine.alphabet.show(reversed(symbols))
