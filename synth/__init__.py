"""Compile a regular language to the proved weights of a transformer without position embeddings.

The public API is `__all__` here and the further names that docs/api.md lists. All else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from synth.base.version import __version__

if TYPE_CHECKING:
    from synth.algebra import Analysis
    from synth.api import classify, compile, extract, outputs, prefixes, run, stream, to_dfa, trace, verify
    from synth.base.allowance import Allowance
    from synth.base.errors import (
        CheckError,
        InexpressibleError,
        InputError,
        LimitError,
        ServiceError,
        StorageError,
        SynthError,
    )
    from synth.base.limits import Limits
    from synth.base.options import Options
    from synth.cascade.form import Cascade
    from synth.driver.languages import Language
    from synth.driver.result import Compiled
    from synth.driver.spec import LanguageSpec
    from synth.evaluation import Evaluation, Learnt, evaluate, learn
    from synth.language.dfa import Dfa
    from synth.language.transducer import Transducer
    from synth.model.form import Model, Slot
    from synth.proof.decision import Proof
    from synth.runner.stream import Stream
    from synth.sampling import Dataset, sample
    from synth.training import train
    from synth.views import picture

# Each name loads on first use, so that `synth --help` needs no NumPy. Other functions are in `synth.api`.
_HOMES = {
    "Allowance": "base.allowance",
    "Analysis": "algebra",
    "Cascade": "cascade.form",
    "CheckError": "base.errors",
    "Compiled": "driver.result",
    "Dataset": "sampling",
    "Dfa": "language.dfa",
    "Evaluation": "evaluation",
    "InexpressibleError": "base.errors",
    "InputError": "base.errors",
    "Language": "driver.languages",
    "LanguageSpec": "driver.spec",
    "Learnt": "evaluation",
    "LimitError": "base.errors",
    "Limits": "base.limits",
    "Model": "model.form",
    "Options": "base.options",
    "Proof": "proof.decision",
    "ServiceError": "base.errors",
    "Slot": "model.form",
    "StorageError": "base.errors",
    "Stream": "runner.stream",
    "SynthError": "base.errors",
    "Transducer": "language.transducer",
    "evaluate": "evaluation",
    "learn": "evaluation",
    "picture": "views",
    "sample": "sampling",
    "train": "training",
}

__all__ = [
    "Allowance",
    "Analysis",
    "Cascade",
    "CheckError",
    "Compiled",
    "Dataset",
    "Dfa",
    "Evaluation",
    "InexpressibleError",
    "InputError",
    "Language",
    "LanguageSpec",
    "Learnt",
    "LimitError",
    "Limits",
    "Model",
    "Options",
    "Proof",
    "ServiceError",
    "Slot",
    "StorageError",
    "Stream",
    "SynthError",
    "Transducer",
    "__version__",
    "classify",
    "compile",
    "evaluate",
    "extract",
    "learn",
    "outputs",
    "picture",
    "prefixes",
    "run",
    "sample",
    "stream",
    "to_dfa",
    "trace",
    "train",
    "verify",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'synth' has no attribute {name!r}")
    return getattr(import_module(f"synth.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
