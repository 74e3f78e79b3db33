"""The forms in which Python callers name a language."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.cascade.form import Cascade
from synth.driver.bare import bare_pattern
from synth.driver.spec import LanguageSpec
from synth.language import Reading, from_automata_lib, over_alphabet
from synth.language.alphabet import AlphabetForm
from synth.language.dfa import Dfa
from synth.language.prediction import machine_for
from synth.language.reading import text_or_symbols
from synth.language.transducer import Transducer

if TYPE_CHECKING:
    from automata.fa.dfa import DFA
    from automata.fa.nfa import NFA


# A `str` is a pattern, and a `Path` is an automaton file.
Language: TypeAlias = "str | os.PathLike[str] | LanguageSpec | Transducer | Cascade | DFA | NFA"


def spec_of(
    language: Language, alphabet: AlphabetForm | None = None, complement: bool = False
) -> LanguageSpec | None:
    """Return the spec of a language given as text, a path or a spec; None for an automaton or a cascade."""
    if isinstance(language, str):
        language = bare_pattern(language)
    elif isinstance(language, os.PathLike):
        language = LanguageSpec(file=Path(language))
    if not isinstance(language, LanguageSpec):
        return None
    if alphabet is not None:
        language = replace(language, alphabet=text_or_symbols(alphabet))
    return replace(language, complement=language.complement != complement)


def read_language(
    language: Language,
    alphabet: AlphabetForm | None = None,
    complement: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    predict: str = Predict.VERDICT,
) -> Reading:
    """Return the minimal machine of a language in any form, for a model with this kind of output."""
    if spec := spec_of(language, alphabet, complement):
        return spec.read_for(predict, limits)
    if isinstance(language, Cascade):
        from synth.cascade.given import read_cascade

        if alphabet is not None or complement:
            raise InputError("a cascade is taken as it is; for alphabet or complement, start from its to_dfa")
        return read_cascade(language, limits)
    if isinstance(language, Transducer) and not isinstance(language, Dfa):
        if alphabet is not None or complement:
            raise InputError("a machine with outputs brings its own alphabet, and has no complement")
        return Reading(machine_for(language, Predict(predict)))
    dfa = _automaton(language, limits)
    reading = Reading(dfa) if alphabet is None else over_alphabet(dfa, alphabet)
    return Reading(reading.dfa.complement(), reading.notes) if complement else reading


def _automaton(language: Language, limits: Limits) -> Dfa:
    if isinstance(language, Dfa):
        return language
    from automata.base.automaton import Automaton

    if not isinstance(language, Automaton):
        raise InputError(
            "a language is a pattern (str), a Path, a LanguageSpec, a Dfa, a Cascade, or automata-lib's DFA "
            f"or NFA, not {type(language).__name__}"
        )
    return from_automata_lib(language, limits=limits)
