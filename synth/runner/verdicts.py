"""How a verdict is read from the columns that are on, for each kind of output."""

from __future__ import annotations

from typing import assert_never

import numpy as np
from numpy.typing import NDArray

from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.language.alphabet import EOS
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.model.form import Model


def accepting_columns(model: Model, language: Transducer | None = None) -> NDArray[np.bool_] | None:
    """Return the columns that mean "accept" when they are on, or None if the model gives no verdict.

    The weights of a `state` model do not say which states accept, so its verdict needs its `language`.
    """
    columns = np.arange(len(model.output.names))
    match model.output.kind:
        case Predict.VERDICT:
            return columns == 0
        case Predict.NEXT:
            return columns == EOS
        case Predict.STATE:
            if not isinstance(language, Dfa):
                return None
            if language.states != len(columns) or language.alphabet.symbols != model.alphabet.symbols:
                raise InputError(
                    f"the language has {language.states} states over {str(language.alphabet)!r}, and the "
                    f"model names {len(columns)} over {str(model.alphabet)!r}; they do not belong together"
                )
            return language.accepting
        case Predict.LABELS:
            return None
        case _:
            assert_never(model.output.kind)


def no_verdict(model: Model) -> InputError:
    """Return the error for asking a verdict of a model for which `accepting_columns` is None."""
    if model.output.kind is Predict.STATE:
        cause = "this model predicts states, and without its language.json nothing says which of them accept"
    else:
        cause = f"this model predicts {model.output.kind}, so it gives no verdict"
    return InputError(f"{cause}; synth.outputs gives the names that are on at each position")
