"""What there is to export: the weights, and whatever lies beside them."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from synth.base.errors import InputError
from synth.base.limits import Limits
from synth.cascade.form import Cascade
from synth.driver.folder import CASCADE, CERTIFICATE, FILES, LANGUAGE, REPORT
from synth.driver.result import Compiled
from synth.driver.verifying import verify_weights
from synth.language import read_written
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model.folder import (
    CONFIG,
    MODEL_FILES,
    WEIGHTS,
    model_files,
    model_from_files,
    read_folder,
    read_slots,
)
from synth.model.form import Model, Slot
from synth.trials.verification import Proof

_KEPT = tuple(name for name in FILES if name != CONFIG)


@dataclass(frozen=True)
class Source:
    """A model, with its language and slots if they are known, and those of its files that an export keeps.

    The weights may have been edited, so nothing else here is known to be true of them.
    """

    model: Model
    language: Transducer | None
    slots: tuple[Slot, ...]
    files: dict[str, bytes]
    limits: Limits

    @cached_property
    def machine(self) -> Transducer | None:
        """What the model computes, if its language is to be believed."""
        if self.language is None:
            return None
        return machine_for(self.language, self.model.output.kind, self.model.alphabet)

    @cached_property
    def proof(self) -> Proof | None:
        """The proof of the weights against their language, made anew, or None if they have no language."""
        if (language := self.language) is None:
            return None
        return verify_weights(self.model, None, lambda: language, self.limits, self.files.get(CERTIFICATE))

    @cached_property
    def report(self) -> dict[str, Any]:
        """What `report.json` says of how the model was made, or nothing if it cannot be read."""
        try:
            return dict(json.loads(self.files[REPORT]))
        except (KeyError, ValueError, TypeError, RecursionError):
            return {}

    @property
    def is_trained(self) -> bool:
        """Whether the weights are said to come from gradient descent, and so have no cascade."""
        return "training" in self.report

    @cached_property
    def cascade(self) -> Cascade | None:
        """The cascade that the weights are said to come from."""
        if CASCADE not in self.files:
            return None
        try:
            return Cascade.from_json(json.loads(self.files[CASCADE]))
        except InputError as error:
            raise InputError(f"the model's {CASCADE} is damaged: {error}") from error


def read_source(model: str | os.PathLike[str] | Compiled | Model, limits: Limits) -> Source:
    """Read a model. A folder needs only its `config.json` and `model.safetensors`."""
    if isinstance(model, Compiled):
        files = {name: content for name, content in model.files().items() if name in _KEPT}
        return Source(model.model, model.dfa, model.slots, files, limits)
    if isinstance(model, Model):
        return Source(model, None, (), {WEIGHTS: model_files(model)[WEIGHTS]}, limits)
    return _read_folder(Path(model), limits)


def _read_folder(folder: Path, limits: Limits) -> Source:
    found = read_folder(folder, (*MODEL_FILES, *_KEPT))  # at once, so that no writer comes in between
    model, files = model_from_files(found, str(folder)), {x: found[x] for x in _KEPT if x in found}
    try:
        language = read_written(files[LANGUAGE]) if LANGUAGE in files else None
    except InputError as error:
        raise InputError(f"{folder / LANGUAGE} is damaged: {error}") from error
    slots = read_slots(files[CASCADE], model, str(folder / CASCADE)) if CASCADE in files else ()
    return Source(model, language, slots, files, limits)
