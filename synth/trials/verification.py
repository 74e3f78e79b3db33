"""Verification: a short exact search, the certificate, and a hunt for a wrong word.

Nothing here can turn an answer into `proved`. That comes from `synth.proof.decision` alone.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

from synth.base.errors import InputError, LimitError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.progress import step
from synth.cascade.certificate import read_certificate, write_certificate
from synth.language.alphabet import FIRST_LETTER
from synth.language.dfa import Dfa
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.certificate import Certificate, InconclusiveError
from synth.proof.decision import Proof, decide, profile_misfit
from synth.runner.simulator import answer
from synth.trials.hunt import with_letters, wrong_columns, wrong_long_word, wrong_short_word
from synth.trials.recovery import looks_compiled, recovered

__all__ = ["Proof", "prove"]

_FEW_STATES = 12_000
_VERY_FEW_STATES = 2_000  # beyond these, a certificate that is at hand is mostly quicker than the search
_SIZE_OVER_MACHINE = 4  # how much larger than its machine a model is that the short search still explores
_WIDE_ALPHABET = 32  # in a larger alphabet, so many edges count as one state against the limit


def prove(
    model: Model,
    language: Transducer,
    limits: Limits = DEFAULT_LIMITS,
    *,
    hint: Transducer | None = None,
    certificate: bytes | None = None,
) -> Proof:
    """Prove or refute that the weights give a language's outputs, of the model's kind, after every word.

    No column is on from a symbol outside an alphabet, so such a word is rejected. A refuting word is a
    shortest one, unless the model is past `limits.explored_states`. The content of `certificate.json` may
    keep it within that limit, and so may a `hint` at its true language. Neither is believed.
    """
    return certify(model, language, limits, [certificate] if certificate else [], hint)[0]


def certify(
    model: Model,
    language: Transducer,
    limits: Limits,
    offered: Iterable[bytes],
    hint: Transducer | None = None,
    last_resort: Callable[[], bytes | None] = lambda: None,
) -> tuple[Proof, bytes | None]:
    """Return the result of `prove`, and the content of the certificate that gave it, if one did.

    The `offered` certificates are tried in turn, unless a very short exact search settles the question.
    `last_resort` is asked for a certificate if none of them holds, nor any that is read off the weights.
    """
    machine = guess = _machine_like(model, language)
    if hint is not None and _has_outputs_like(model, hint):
        guess = _machine_like(model, hint)
    glance, brief = (
        _for_short_search(limits, guess, model.period, x) for x in (_VERY_FEW_STATES, _FEW_STATES)
    )
    if stored := [partial(read_certificate, content) for content in offered]:
        if isinstance(proof := _exactly(model, machine, glance), Proof):
            return _confirmed(proof, model, machine), None
        if found := _by_certificate(model, machine, limits, stored):
            return found

    proof = _exactly(model, machine, brief)
    if isinstance(proof, str) and (word := wrong_short_word(model, machine)) is not None:
        proof = replace(_by_words(model), word=word, shortest=True)
    if isinstance(proof, Proof):
        return _confirmed(proof, model, machine), None
    makers = _without_certificate(model, [guess, machine], last_resort, brief, limits)
    if found := _by_certificate(model, machine, limits, makers):
        return found
    if brief != limits:
        with step("at the whole limit"):
            proof = _exactly(model, machine, limits)

    if isinstance(proof, str):
        unknown = replace(_by_words(model), status="unknown", reason=f"no word tried was wrong, but {proof}")
        word = wrong_long_word(model, machine)
        proof = unknown if word is None else replace(_by_words(model), word=word)
    return _confirmed(proof, model, machine), None


def _for_short_search(limits: Limits, machine: Transducer, period: int, spare: int) -> Limits:
    """Return limits with room for a model somewhat larger than its machine, and for `spare` states more."""
    letters = len(machine.alphabet)
    for_each_state = FIRST_LETTER + min(letters, _WIDE_ALPHABET) + letters // _WIDE_ALPHABET
    room = spare + _SIZE_OVER_MACHINE * machine.states * period * for_each_state
    return replace(limits, explored_states=min(room, limits.explored_states))


def _by_certificate(
    model: Model, machine: Transducer, limits: Limits, makers: Iterable[Callable[[], Certificate]]
) -> tuple[Proof, bytes] | None:
    """Return the answer by the first certificate that holds, and that certificate."""
    for make in makers:
        # Decision diagrams recurse once for each unknown.
        with suppress(InputError, InconclusiveError, LimitError, RecursionError), step("by a certificate"):
            proof = decide(model, machine, limits, certificate := make())
            return _confirmed(proof, model, machine), write_certificate(certificate)
    return None


def _exactly(model: Model, machine: Transducer, limits: Limits) -> Proof | str:
    """Return the exact search's answer, or else its message about the limit that it met."""
    try:
        return decide(model, machine, limits)
    except LimitError as error:
        return str(error)


def _without_certificate(
    model: Model,
    guesses: list[Transducer],
    last_resort: Callable[[], bytes | None],
    brief: Limits,
    limits: Limits,
) -> Iterator[Callable[[], Certificate]]:
    """Yield makers of the certificates that compiled weights and guesses at their machine suggest."""
    if not looks_compiled(model):
        return
    for guess in dict.fromkeys(guesses):
        letters = [guess.alphabet.index(letter.example) for letter in model.alphabet.letters]
        recast = with_letters(guess, model.alphabet, letters)
        if recast.alphabet == model.alphabet:  # else it treats two of the model's tokens alike
            yield from recovered(model, recast, brief, limits)
    if content := last_resort():
        yield partial(read_certificate, content)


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


def _by_words(model: Model) -> Proof:
    """Return a refutation that rests on simulation alone, still without its word."""
    return Proof(
        "refuted",
        heads_fit_profile=profile_misfit(model) is None,
        order_reason="the model's states were not all explored",
    )


def _confirmed(proof: Proof, model: Model, machine: Transducer) -> Proof:
    """Run the refuting word, if there is one, in the simulator, and name a column that is wrong after it."""
    if (word := proof.word) is None:
        return proof
    wrong = wrong_columns(model, answer(model, word), machine, word)
    if not wrong:
        reason = f"the checker and the simulator disagree on the word {machine.alphabet.show(word)}"
        return replace(proof, status="unknown", word=None, shortest=None, reason=reason)
    column, is_on = wrong[0]
    return proof if model.output.at_eos else replace(proof, column=column, column_is_on=is_on)
