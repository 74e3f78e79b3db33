"""The commands as Python functions. `import synth` offers them all."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence, Sized
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.base.options import Options
from synth.driver.compiling import compile_reading
from synth.driver.folder import LANGUAGE
from synth.driver.languages import Language, read_language, spec_of
from synth.driver.refusal import naming_the_command
from synth.driver.result import Compiled, load_own_language
from synth.driver.titles import title_of
from synth.language.alphabet import AlphabetForm
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.model.folder import load_model
from synth.model.form import Model, Tensor

if TYPE_CHECKING:
    from synth.algebra import Analysis
    from synth.proof.decision import Proof
    from synth.runner.simulator import Simulator
    from synth.runner.stream import Stream

ModelSource: TypeAlias = "str | os.PathLike[str] | Compiled | Model"


def to_dfa(
    language: Language,
    *,
    alphabet: AlphabetForm | None = None,
    complement: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Dfa:
    """Return the canonical minimal DFA of a language.

    >>> to_dfa("(ab)*") == to_dfa("|a(ba)*b")
    True
    >>> to_dfa("a*", alphabet="ab", complement=True).accepts("ab")
    True
    """
    return read_language(language, alphabet, complement, limits).dfa


def classify(
    language: Language,
    *,
    alphabet: AlphabetForm | None = None,
    complement: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Analysis:
    """Return the semigroup's sizes, the classes with their witnesses, and the least period.

    >>> classify("[ab]*a").weakest_profile, classify("[ab]*a", alphabet="abc").weakest_profile
    ('sliding', 'sliding+sharp')
    """
    from synth import algebra

    return algebra.classify(to_dfa(language, alphabet=alphabet, complement=complement, limits=limits), limits)


def compile(
    language: Language,
    *,
    alphabet: AlphabetForm | None = None,
    complement: bool = False,
    attention: str | None = None,
    dtype: str = Options.dtype,
    layer_norm: bool = False,
    predict: str = Options.predict,
    shallow: bool = False,
    period: int = Options.period,
    require_proof: bool = Options.require_proof,
    limits: Limits = DEFAULT_LIMITS,
    reuse: bool = True,
    progress: Callable[[str], None] = lambda stage: None,
) -> Compiled:
    """Return a checked model. Raises `InexpressibleError` if the profile cannot accept the language.

    With `reuse`, results are read from and kept in `SYNTH_HOME`. `progress` is told each stage's name.

    >>> dyck = compile("(a(ab)*b)*", reuse=False)
    >>> dyck.model.profile, dyck.report["proof"]["status"], dyck.accepts("aabb"), dyck.accepts("abba")
    ('soft', 'proved', True, False)
    """
    # A NumPy dtype equals its name, so it would pass for one until it had to be stored.
    options = Options(
        attention=attention,
        dtype=str(dtype),
        layer_norm=layer_norm,
        predict=predict,
        shallow=shallow,
        period=period,
        require_proof=require_proof,
    )
    reading = read_language(language, alphabet, complement, limits, predict)
    spec = spec_of(language, alphabet, complement)
    with naming_the_command(spec, options, limits=limits) if spec else nullcontext():
        title = title_of(spec) if spec else None
        return compile_reading(reading, options, limits, title=title, reuse=reuse, progress=progress)


def run(
    model: ModelSource, words: Iterable[str | Sequence[str]], *, order: str = "left-to-right"
) -> list[bool]:
    """Return the verdict of the weights on each word. A symbol outside the alphabet rejects.

    A `next` model accepts when `eos` is on, and a `state` model when its state accepts. A `labels` model has
    no verdict, and raises `InputError`; `outputs` gives its labels.

    >>> run(compile("(ab)*", reuse=False), ["", "ab", "ba", "abc"])
    [True, True, False, False]
    """
    if isinstance(words, str):
        raise InputError(f"run takes a list of words, such as [{words!r}]")
    return _simulator(model, order).run(map(_word, words))


def prefixes(model: ModelSource, word: str | Sequence[str], *, order: str = "left-to-right") -> list[bool]:
    """Return the verdict on the empty word and after each letter.

    >>> prefixes(compile("(ab)*", reuse=False), "ab")
    [True, False, True]
    """
    return _simulator(model, order).prefixes(_word(word)).tolist()


def outputs(
    model: ModelSource, word: str | Sequence[str], *, order: str = "left-to-right"
) -> list[list[str]]:
    """Return the names that are on at `bos` and at each letter: none, from a foreign symbol on.

    >>> outputs(compile("(ab)*", predict="next", reuse=False), "ab")
    [['eos', 'a'], ['b'], ['eos', 'a']]
    """
    from synth.runner.simulator import Simulator

    return Simulator(_weights(model), order).outputs(_word(word))


def stream(model: ModelSource) -> Stream:
    """Return the model at the empty word, to `feed` symbol by symbol in constant memory and time.

    >>> words = stream(compile("(ab)*", reuse=False))
    >>> words.feed("a").accepted, words.feed("b").accepted
    (False, True)
    """
    from synth.runner.stream import Stream

    weights = _weights(model)
    return Stream(weights, _language_of_states(model, weights))


def trace(model: ModelSource, word: str | Sequence[str], *, order: str = "left-to-right") -> Tensor:
    """Return the residual stream: stages × positions × d_model. `Slot` says how stages are numbered.

    >>> trace(compile("[ab]*a", reuse=False), "ba").shape[:2]  # one layer; bos, b, a, eos
    (3, 4)
    """
    from synth.runner import simulator

    return simulator.trace(_weights(model), _word(word), order)


def verify(model: ModelSource, language: Language | None = None, *, limits: Limits = DEFAULT_LIMITS) -> Proof:
    """Prove or refute, for all lengths, that the weights accept a language: by default the model's own.

    >>> proof = verify(compile("(ab)*", reuse=False), "(ab)+")
    >>> proof.status, len(proof.word)
    ('refuted', 0)
    """
    from synth.driver.verifying import load_certificate, verify_weights

    weights = _weights(model)
    claimed = (
        None if language is None else read_language(language, None, False, limits, weights.output.kind).dfa
    )
    certificate = model.certificate if isinstance(model, Compiled) else None
    if isinstance(model, str | os.PathLike):
        certificate = load_certificate(model)
    return verify_weights(weights, claimed, lambda: _own_language(model), limits, certificate)


def extract(model: ModelSource, *, limits: Limits = DEFAULT_LIMITS) -> Transducer:
    """Return the minimal DFA that the weights accept, from the weights alone (Propositions 9 to 13).

    >>> extract(compile("(ab)*", reuse=False)) == to_dfa("(ab)*")
    True
    """
    from synth.proof import extraction

    return extraction.extract(_weights(model), limits)


def _word(word: str | Sequence[str]) -> str | Sequence[str]:
    if not isinstance(word, Sized):
        raise InputError(f"a word is a string or a list of symbols, not {type(word).__name__}")
    return word


def _own_language(model: ModelSource) -> Transducer:
    if isinstance(model, Model):
        raise InputError("bare weights have no language of their own; name one")
    return model.dfa if isinstance(model, Compiled) else load_own_language(model)


def _simulator(model: ModelSource, order: str) -> Simulator:
    from synth.runner.simulator import Simulator

    weights = _weights(model)
    return Simulator(weights, order, _language_of_states(model, weights))


def _language_of_states(model: ModelSource, weights: Model) -> Transducer | None:
    """Return the language that says which states of a `state` model accept, if the model comes with one."""
    if weights.output.kind is not Predict.STATE or isinstance(model, Model):
        return None
    return _own_language(model) if isinstance(model, Compiled) or Path(model, LANGUAGE).exists() else None


def _weights(model: ModelSource) -> Model:
    if isinstance(model, Compiled):
        return model.model
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"a model is a folder, a Compiled or a Model, not {type(model).__name__}")
    return load_model(model)
