"""A trace for people to read: at each stage, the residual slots that it wrote, under their names."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synth.model.folder import read_folder, read_slots
from synth.model.form import Model, Slot, Tensor


class SlotValues(NamedTuple):
    """A residual coordinate at one stage, with its value at `bos`, at each symbol and at `eos`."""

    coordinate: int
    name: str
    values: list[float]


class TracedStage(NamedTuple):
    """The embedding, or a layer's attention or MLP, with the slots that it wrote."""

    name: str
    slots: list[SlotValues]


def name_trace(model: Model, residuals: Tensor, slots: Sequence[Slot] = ()) -> list[TracedStage]:
    """Return, for each stage of a trace, the slots that begin there and the coordinates that changed.

    A coordinate that was only cleared, and has no name there, is left out.
    """
    titles = ["embedding"]
    for i, layer in enumerate(model.layers):
        titles += [f"layer {i}: {layer.attention} attention", f"layer {i}: MLP"]
    stages, before = [], np.zeros_like(residuals[0])
    for number, (title, x) in enumerate(zip(titles, residuals, strict=True)):
        live = {slot.index: slot for slot in slots if slot.first <= number <= slot.last}
        changed = ((x != before) & ~(np.isnan(x) & np.isnan(before))).any(axis=0)
        written = []
        for index in range(model.d_model):
            slot = live.get(index)
            if (slot and slot.first == number) or (changed[index] and (slot or x[:, index].any())):
                written.append(
                    SlotValues(index, slot.name if slot else f"slot {index}", x[:, index].tolist())
                )
        stages.append(TracedStage(title, written))
        before = x
    return stages


def load_slots(folder: str | os.PathLike[str], model: Model) -> tuple[Slot, ...]:
    """Return the slots that a folder's `cascade.json` names; none if there is no such file."""
    files = read_folder(folder, ("cascade.json",))
    return read_slots(files["cascade.json"], model, str(Path(folder, "cascade.json"))) if files else ()
