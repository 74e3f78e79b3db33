"""The proof with the untrusted work around it: certificates before it, and tests by words after it.

Nothing here can turn an answer into `proved`. That comes from `synth.proof.decision` alone.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise

from synth.base.errors import InputError, LimitError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.progress import step
from synth.language.dfa import Dfa
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.certificate import Certificate, InconclusiveError, Invariant
from synth.proof.decision import Proof, decide, profile_misfit
from synth.proof.extraction import PastLimitError
from synth.runner.simulator import answer
from synth.trials.certificates import attempts, longest_window
from synth.trials.hunt import wrong_columns, wrong_long_word, wrong_short_word

__all__ = ["Proof", "prove"]

_TREND = 4  # changes of size over which the growth of the states is measured
_OUT_OF_REACH = 10**8  # states, which take tens of gigabytes
_AMPLE = 100  # explored states for each state of a certificate of sets
_QUICK_ATTEMPTS = 3  # which prove nearly all right models, so that short words are worth trying after them


def prove(
    model: Model, language: Transducer, limits: Limits = DEFAULT_LIMITS, *, hint: Transducer | None = None
) -> Proof:
    """Prove or refute that the weights give a language's outputs, of the model's kind, after every word.

    No column is on from a symbol outside an alphabet, so such a word is rejected. A refuting word is a
    shortest one, unless the model is past `limits.explored_states`. A `hint` at the model's true language,
    such as the one that it was compiled for, may keep it within that limit. The hint is never believed.
    """
    machine = _machine_like(model, language)
    guesses = [machine]
    if hint is not None and _has_outputs_like(model, hint):
        guesses.insert(0, _machine_like(model, hint))
    by_short_words = cache(partial(_refuted_by_short_words, model, machine))
    try:
        proof = _first_answer(model, machine, guesses, limits, by_short_words)
    except LimitError as error:
        proof = by_short_words() or _hunt(model, machine, error)
    return proof if proof.word is None else _confirmed(proof, proof.word, model, machine)


def _first_answer(
    model: Model,
    machine: Transducer,
    guesses: list[Transducer],
    limits: Limits,
    by_short_words: Callable[[], Proof | None],
) -> Proof:
    """Try the short cuts in turn, and then the exact search with the whole limit, which may raise."""
    inconclusive: set[Certificate] = set()
    for number, (certificate, allowed) in enumerate(attempts(model, guesses, limits, inconclusive), 1):
        if number == _QUICK_ATTEMPTS + 1 and (refuted := by_short_words()):
            return refuted
        try:
            with step(f"attempt {number}") if number > 1 else nullcontext():
                return decide(model, machine, allowed, certificate)
        except InconclusiveError:
            inconclusive.update([certificate] if certificate else [])
        except (LimitError, RecursionError):  # decision diagrams recurse once for each unknown
            if certificate and _had_ample_room(certificate, allowed):
                inconclusive.add(certificate)
    # Sets take linear work. Until they have had room to fail, a higher limit may help whatever the trend.
    sets_may_do = longest_window(model) > 0 and all(x.invariant is not Invariant.SETS for x in inconclusive)
    try:
        with step("last attempt"):
            return decide(model, machine, limits)
    except PastLimitError as error:
        raise LimitError(str(error) if sets_may_do else _advice(model, error)) from None


def _had_ample_room(certificate: Certificate, allowed: Limits) -> bool:
    """Return whether this is a certificate of sets so far below the limit that its size was not the cause."""
    is_small = _AMPLE * len(certificate.delta) <= allowed.explored_states
    return certificate.invariant is Invariant.SETS and is_small


def _has_outputs_like(model: Model, language: Transducer) -> bool:
    kind = model.output.kind
    return kind is not Predict.LABELS if isinstance(language, Dfa) else kind is language.output.kind


def _machine_like(model: Model, language: Transducer) -> Transducer:
    """Return the machine that the model must compute. The columns of `next` are the model's own tokens."""
    if not _has_outputs_like(model, language):
        wanted = "a Moore or Mealy machine" if model.output.kind is Predict.LABELS else "a language"
        given = "a language" if isinstance(language, Dfa) else f"a machine that gives {language.output.kind}"
        raise InputError(
            f"a model that predicts {model.output.kind} is verified against {wanted}, not {given}"
        )
    return machine_for(language, model.output.kind, tokens=model.alphabet)


def _refuted_by_words(model: Model) -> Proof:
    return Proof(
        "refuted",
        heads_fit_profile=profile_misfit(model) is None,
        order_reason="the model's states were not all explored",
    )


def _refuted_by_short_words(model: Model, machine: Transducer) -> Proof | None:
    word = wrong_short_word(model, machine)
    return None if word is None else replace(_refuted_by_words(model), word=word, shortest=True)


def _hunt(model: Model, machine: Transducer, error: LimitError) -> Proof:
    """Look for a wrong word, past the short ones, in a model that the checker could not explore."""
    proof = _refuted_by_words(model)
    if (word := wrong_long_word(model, machine)) is not None:
        return replace(proof, word=word)
    return replace(proof, status="unknown", reason=f"no word tried was wrong, but {error}")


def _advice(model: Model, error: PastLimitError) -> str:
    """Return the error's message, without its advice to raise the limit if the states grow too fast."""
    # The two layers of a flip-flop have one size, so growth is taken from one size to the next.
    steps = list({size: depth for depth, size in enumerate(error.sizes)}.items())[-_TREND - 1 :]
    if len(steps) > _TREND:
        growth = min((after / size) ** (1 / max(j - i, 1)) for (size, i), (after, j) in pairwise(steps))
        left = len(model.layers) - len(error.sizes)
        if growth > 1 and left * math.log(growth) > math.log(_OUT_OF_REACH / error.sizes[-1]):
            trend = f"its states grow {growth:.1f}-fold or more with each layer and {left} layers are left"
            return f"{str(error).rpartition(';')[0]}; {trend}, so a higher limit is unlikely to help"
    return str(error)


def _confirmed(proof: Proof, word: tuple[str, ...], model: Model, machine: Transducer) -> Proof:
    """Run the refuting word in the simulator, and name a column that is wrong after it."""
    wrong = wrong_columns(model, answer(model, word), machine, word)
    if not wrong:
        reason = f"the checker and the simulator disagree on the word {machine.alphabet.show(word)}"
        return replace(proof, status="unknown", word=None, shortest=None, reason=reason)
    column, is_on = wrong[0]
    return proof if model.output.at_eos else replace(proof, column=column, column_is_on=is_on)
