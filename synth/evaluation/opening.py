"""Any model that can be tested: a function, a Hugging Face folder, or weights in this project's format."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from synth.api import ModelSource
from synth.base.errors import InputError
from synth.base.kinds import Predict
from synth.driver.result import Compiled
from synth.evaluation.functions import Predictor, compiled_subject, function_subject
from synth.evaluation.hugging_face import FolderOptions, PretrainedFolder
from synth.evaluation.judge import Question, Subject
from synth.model.folder import load_model
from synth.model.form import Model


class Opened(NamedTuple):
    """A model that has not been run yet: what it predicts, and how to match its outputs with a question's.

    `labels` are the names of its outputs, if it says what they are.
    """

    kind: Predict
    subject: Callable[[Question], Subject]
    labels: Sequence[str] = ()

    def require_eos(self, ignore_eos: bool) -> None:
        """Raise `InputError` if `eos` is to be ignored, and the model predicts none."""
        if ignore_eos and self.kind is not Predict.NEXT:
            raise InputError(f"--ignore-eos applies to a next-token model, and this one predicts {self.kind}")


def open_model(model: Predictor | ModelSource, kind: str | None, options: FolderOptions) -> Opened:
    """Open a model. `kind` says what it predicts, if it does not say so itself."""
    asked = None if kind is None else Predict.named(kind, "the kind of output (--predict)")
    if isinstance(model, str | os.PathLike):
        folder = PretrainedFolder(Path(model), options)
        if not folder.is_ours:
            return Opened(folder.kind(asked), folder.subject, folder.labels)
        model = load_model(model)
    weights = model.model if isinstance(model, Compiled) else model
    if isinstance(weights, Model):
        if asked not in (None, weights.output.kind):
            raise InputError(f"this model predicts {weights.output.kind}, not {asked}")
        return Opened(weights.output.kind, partial(compiled_subject, weights), weights.output.names)
    if not callable(weights):
        raise InputError(
            f"a model is a function, a folder, a Compiled or a Model, not {type(model).__name__}"
        )
    return Opened(asked or Predict.VERDICT, partial(function_subject, weights))
