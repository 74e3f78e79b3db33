"""What there is to export: the weights, and whatever lies beside them."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from synth.base.errors import InputError
from synth.cascade.form import Cascade
from synth.driver.result import Compiled
from synth.language import read_written
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.model.folder import CONFIG, WEIGHTS, load_model, model_files, read_folder
from synth.model.form import Model, Slot

LANGUAGE, CASCADE, REPORT = "language.json", "cascade.json", "report.json"
_KEPT = (WEIGHTS, LANGUAGE, CASCADE, REPORT)


@dataclass(frozen=True)
class Source:
    """A model, with its language and slots if they are known, and those of its files that an export keeps.

    The weights may have been edited, so nothing else here is known to be true of them.
    """

    model: Model
    language: Transducer | None
    slots: tuple[Slot, ...]
    files: dict[str, bytes]

    @cached_property
    def machine(self) -> Transducer | None:
        """What the model computes, if its language is to be believed."""
        if self.language is None:
            return None
        return machine_for(self.language, self.model.output.kind, self.model.alphabet)

    @cached_property
    def cascade(self) -> Cascade | None:
        """The cascade that the weights are said to come from."""
        if CASCADE not in self.files:
            return None
        try:
            return Cascade.from_json(json.loads(self.files[CASCADE]))
        except InputError as error:
            raise InputError(f"the model's {CASCADE} is damaged: {error}") from error


def read_source(model: str | os.PathLike[str] | Compiled | Model) -> Source:
    """Read a model. A folder needs only its `config.json` and `model.safetensors`."""
    if isinstance(model, Compiled):
        files = {name: content for name, content in model.files().items() if name in _KEPT}
        return Source(model.model, model.dfa, model.slots, files)
    if isinstance(model, Model):
        return Source(model, None, (), {WEIGHTS: model_files(model)[WEIGHTS]})
    return _read_folder(Path(model))


def _read_folder(folder: Path) -> Source:
    model, files = load_model(folder), read_folder(folder, _KEPT)
    try:
        language = read_written(files[LANGUAGE]) if LANGUAGE in files else None
    except InputError as error:
        raise InputError(f"{folder / LANGUAGE} is damaged: {error}") from error
    slots = _read_slots(files[CASCADE], model, folder / CASCADE) if CASCADE in files else ()
    return Source(model, language, slots, files)


def _read_slots(content: bytes, model: Model, path: Path) -> tuple[Slot, ...]:
    try:
        slots = tuple(Slot(**entry) for entry in json.loads(content)["slots"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged: it has no readable list of slots ({error})") from error
    for slot in slots:
        typed = isinstance(slot.name, str) and all(
            type(x) is int for x in (slot.index, slot.first, slot.last)
        )
        if not (
            typed
            and 0 <= slot.index < model.d_model
            and 0 <= slot.first <= slot.last <= 2 * len(model.layers)
        ):
            raise InputError(f"{path} does not fit the model of {CONFIG}: it has the slot {slot}")
    return slots
