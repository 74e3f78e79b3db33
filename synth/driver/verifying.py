"""Prove or refute stored weights for `verify`, using the language and the certificate that came with them."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

from synth.base.errors import InputError, LimitError, SynthError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.base.progress import step
from synth.driver.folder import CERTIFICATE
from synth.driver.task import Task
from synth.language.transducer import Transducer
from synth.model.form import Model
from synth.proof.decision import Proof
from synth.trials.verification import certify

_MOST_BYTES = 2**25  # of a certificate. Parsed, JSON takes up to 25 times its size


def verify_weights(
    model: Model,
    claimed: Transducer | None,
    read_own: Callable[[], Transducer],
    limits: Limits,
    certificate: bytes | None = None,
) -> Proof:
    """Prove or refute that the weights compute the `claimed` language or, if that is None, their own.

    `read_own` reads the model's own language. Beside a claimed one it is only a hint, and may be missing.
    `certificate` is the content of `certificate.json`, if there is one. It may be damaged.
    """
    if claimed is None:
        claimed = own = read_own()
    else:
        own = claimed
        with suppress(InputError, LimitError):
            own = read_own()
    offered = [certificate] if certificate else []
    return certify(model, claimed, limits, offered, own, partial(_recompiled, model, own, limits))[0]


def load_certificate(folder: str | os.PathLike[str]) -> bytes | None:
    """Return the content of a folder's `certificate.json`, or None if it is unreadable or huge."""
    with suppress(OSError):
        if (path := Path(folder, CERTIFICATE)).is_file() and path.stat().st_size <= _MOST_BYTES:
            return path.read_bytes()
    return None


def _recompiled(model: Model, language: Transducer, limits: Limits) -> bytes | None:
    """Compile the language again, and return the certificate if the new weights have the model's shapes."""
    from synth.cascade.choice import CONSTRUCTIONS, UNMIXED
    from synth.driver.pipeline import Work, analyse, decompose, synthesise

    def shapes(weights: Model | None) -> object:
        return weights and {name: tensor.shape for name, tensor in weights.tensors().items()}

    for constructions, shallow in product((CONSTRUCTIONS, UNMIXED), (False, True)):
        with suppress(SynthError), step("compiling again for a certificate"):
            options = Options(
                attention=model.profile.value,
                dtype=model.dtype,
                layer_norm=model.layer_norm,
                predict=model.output.kind.value,
                shallow=shallow,
                period=model.period,
            )
            work = synthesise(decompose(analyse(Work(Task(language, options, limits))), constructions))
            if shapes(work.model) == shapes(model):
                return work.certificate
    return None
