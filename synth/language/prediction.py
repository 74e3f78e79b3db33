"""The machine that a model must compute, for each kind of `--predict`."""

from __future__ import annotations

from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.language.alphabet import EOS, FIRST_LETTER, Alphabet
from synth.language.dfa import Dfa
from synth.language.transducer import Output, Transducer, by_state


def machine_for(language: Transducer, kind: Predict, tokens: Alphabet | None = None) -> Transducer:
    """Return the minimal machine with outputs of this kind.

    `language` is a `Dfa`, or for `labels` a Moore or Mealy machine. The columns of `next` are the letters of
    `tokens`, which by default are the language's own.

    >>> from synth.language import read_pattern
    >>> machine_for(read_pattern("(ab)*").dfa, Predict.NEXT).outputs("ab")
    [['eos', 'a'], ['b'], ['eos', 'a']]
    """
    if not isinstance(language, Dfa):
        if kind is not language.output.kind:
            wanted = language.output.kind
            raise InputError(f"this machine has outputs and no accepting states; use --predict {wanted}")
        return language
    match kind:
        case Predict.VERDICT:
            return language
        case Predict.NEXT:
            return _next_tokens(language, language.alphabet if tokens is None else tokens)
        case Predict.STATE:
            states = range(language.states)
            output = Output(kind, tuple(f"q{state}" for state in states))
            return by_state(language.alphabet, language.delta, output, [(state,) for state in states])
        case Predict.LABELS:
            raise InputError(
                "--predict labels needs a Moore or Mealy machine, given with --file, and this language has "
                "no outputs; --predict state labels each prefix with its state"
            )
        case _:
            assert_never(kind)


def token_names(alphabet: Alphabet) -> tuple[str, ...]:
    """Return a name for each token: `bos`, `eos`, then each letter's symbol or class of symbols.

    >>> token_names(Alphabet.of(["a", "eos"]))
    ('bos', 'eos', 'a', 'eos (token 3)')
    """
    names = {"bos": None, "eos": None}
    for letter in alphabet.letters:
        name = letter.example if len(letter) == 1 else str(letter)
        while name in names:
            name += f" (token {len(names)})"
        names[name] = None
    return tuple(names)


def _next_tokens(dfa: Dfa, tokens: Alphabet) -> Transducer:
    # In a minimal DFA, the one state from which no word is accepted is a rejecting sink.
    dead = [sink for sink in dfa.sinks if not dfa.accepting[sink]]
    stays_live = ~np.isin(dfa.delta, dead)
    can_come = np.zeros((dfa.states, FIRST_LETTER + len(tokens)), bool)
    can_come[:, EOS] = dfa.accepting
    can_come[:, FIRST_LETTER:] = (
        stays_live if tokens == dfa.alphabet else stays_live @ _overlaps(dfa.alphabet, tokens)
    )
    answers = [np.flatnonzero(row).tolist() for row in can_come]
    return by_state(dfa.alphabet, dfa.delta, Output(Predict.NEXT, token_names(tokens)), answers)


def _overlaps(left: Alphabet, right: Alphabet) -> NDArray[np.bool_]:
    """Return which letters share a symbol, as left × right."""
    shared = [[x - y != x for y in right.letters] for x in left.letters]
    return np.array(shared, bool).reshape(len(left), len(right))
