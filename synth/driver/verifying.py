"""From weights, and the language that came with them, to the answer of `verify`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from synth.base.errors import InputError, LimitError
from synth.base.limits import Limits
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.decision import Proof
from synth.trials.verification import prove


def verify_weights(
    model: Model, claimed: Transducer | None, read_own: Callable[[], Transducer], limits: Limits
) -> Proof:
    """Prove or refute that the weights compute the `claimed` language or, if that is None, their own.

    `read_own` reads the model's own language. Beside a claimed one it is only a hint, and may be missing.
    """
    if claimed is None:
        return prove(model, read_own(), limits)
    hint = None
    with suppress(InputError, LimitError):
        hint = read_own()
    return prove(model, claimed, limits, hint=hint)
