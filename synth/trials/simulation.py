"""Run a model beside its DFA: on all short words, through its transitions, and past saturation."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, assert_never

import numpy as np

from synth.base.errors import CheckError, InputError
from synth.base.kinds import Head
from synth.base.progress import advance
from synth.language.alphabet import FIRST_LETTER
from synth.language.labels import show_word
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.runner.forward import Forward
from synth.trials.pumping import Pumped, add_long_words
from synth.trials.words import Suffixes, Trial, add_short_words, add_transitions

_SHORT_WORDS = 1_400
_FEWEST_TRANSITIONS, _MOST_TRANSITIONS = 1_000, 50_000  # unless the machine has fewer
_POSITIONS_BY_LAYERS, _POSITIONS_BY_PARAMETERS = 2**21, 2**32
_SUFFIX_LETTERS = 2_000  # or as many as there are transitions
_AFTER_STRETCHES = 500  # transitions tried from the ends of the stretches, and letters in their suffixes
_MOST_REPEATS = 2**12  # enough for every dtype but float32
_MARGIN = 32  # turns beyond saturation
_SHOWN = 60  # symbols of a wrong word that an error quotes


@dataclass(frozen=True)
class Simulation:
    """What a model was run on, with no mismatch.

    `words` counts the verdicts compared, since every prefix of a word is judged too. `transitions` counts
    those of the machine that were tried: all of them, or in a large model the nearest. Each pumped cycle
    turned at least `repeats` times, and `repeats_to_saturate` turns take a sum across its whole range.
    """

    words: int
    longest: int
    exhaustive_length: int
    transitions: int
    repeats: int
    repeats_to_saturate: int

    @property
    def saturated(self) -> bool:
        return self.repeats >= self.repeats_to_saturate

    def to_json(self) -> dict[str, Any]:
        """Return the report's `check`."""
        first = {"words": self.words, "longest": self.longest, "mismatches": 0}
        return first | vars(self) | {"saturated": self.saturated}


def simulate(model: Model, dfa: Transducer) -> Simulation:
    """Compare the verdicts of the weights with the DFA's, on words chosen from the DFA. Deterministic.

    Raises `CheckError` with the shortest word found on which they differ.

    >>> import synth
    >>> dfa = synth.to_dfa("a*b*")
    >>> model = synth.compile(dfa, reuse=False).model
    >>> simulate(model, dfa).saturated
    True
    >>> simulate(model, synth.to_dfa("b*a*"))
    Traceback (most recent call last):
    synth.base.errors.CheckError: the model accepts the word ab, which is not in the language
    """
    if model.alphabet != dfa.alphabet:
        raise InputError("the model and the DFA must group the same symbols into the same letters")
    # One forest holds all words, so that each layer runs once.
    trial, suffixes = Trial(dfa), Suffixes(dfa)
    affordable = _affordable_transitions(model)
    needed, pumped = _repeats_to_saturate(model), Pumped([], 0)
    if dfa.alphabet.letters:
        pumped = add_long_words(trial, min(needed, _MOST_REPEATS) + _MARGIN, affordable)
        after = add_transitions(trial, pumped.ends, _AFTER_STRETCHES, model.period)
        suffixes.add(trial, *after, _AFTER_STRETCHES)
    exhaustive_length = add_short_words(trial, _SHORT_WORDS)
    ends, sources = add_transitions(trial, [0], affordable, model.period)
    suffixes.add(trial, ends, sources, max(_SUFFIX_LETTERS, len(ends)))
    advance(f"simulating {trial.forest.size:,} words")
    _compare(Forward(model), trial)
    longest = int(trial.forest.depths().max())
    return Simulation(trial.forest.size, longest, exhaustive_length, len(ends), pumped.repeats, needed)


def _affordable_transitions(model: Model) -> int:
    """Return how many transitions to try: fewer in a large model, since each costs a pass through it."""
    by_size = min(
        _POSITIONS_BY_LAYERS // max(len(model.layers), 1), _POSITIONS_BY_PARAMETERS // model.parameters
    )
    return min(max(by_size, _FEWEST_TRANSITIONS), _MOST_TRANSITIONS)


def _repeats_to_saturate(model: Model) -> int:
    """Return how many turns of a cycle take every sum that it moves to the end of its range.

    A sum of equal terms stalls after 2ᵖ of them, and a soft numerator may start as far on the other side.
    With a period, a cycle may add a term in only one of so many turns.
    """
    sweeps = max((_sweeps(layer.attention) for layer in model.layers), default=0)
    return 2**model.format.precision * sweeps * model.period if model.alphabet.letters else 0


def _sweeps(kind: Head) -> int:
    match kind:
        case Head.SLIDING:
            return 0
        case Head.SHARP:
            return 1
        case Head.SOFT:
            return 2
        case _:
            assert_never(kind)


def _compare(forward: Forward, trial: Trial) -> None:
    on = forward.columns_on(trial.forest, np.arange(trial.forest.size))
    wrong = trial.wrong_positions(on, trial.dfa.output)
    if not wrong:
        return
    position, alphabet = wrong[0], trial.dfa.alphabet
    symbols = alphabet.spell(token - FIRST_LETTER for token in trial.forest.path(position)[1:])
    word = show_word(alphabet, symbols, most=_SHOWN, long_run=_SHOWN)
    word += f" ({len(symbols):,} letters)" * (len(symbols) > _SHOWN)
    given = trial.dfa.output.named(np.flatnonzero(on.table[on.ids[position]]).tolist())
    if not trial.dfa.output.at_eos:
        raise CheckError(f"the model gives the wrong output, {given}, after the word {word}")
    if given:
        raise CheckError(f"the model accepts the word {word}, which is not in the language")
    raise CheckError(f"the model rejects the word {word}, which is in the language")
