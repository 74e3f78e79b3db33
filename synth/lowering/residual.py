"""The residual stream under construction: named slots, which `allocation.py` later gives coordinates."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from synth.base.kinds import Encoding, Head
from synth.lowering.network import Network, Sum, Unit
from synth.model.arithmetic import Format


class Holds(Enum):
    """What a slot can hold, which decides how an MLP subtracts it."""

    BIT = auto()  # exactly 0 or 1
    POSITIVE = auto()  # anything from 0 up
    SIGNED = auto()


class Meaning(NamedTuple):
    """What a slot stands for, as the fields of `Slot` say it. A gadget's own workings have none of them."""

    wire: str | None = None
    encoding: Encoding | None = None
    part: str | None = None
    offset: int = 0


WORKINGS = Meaning()


@dataclass
class SlotDraft:
    """A slot that is written at stage `first`. From the MLP stage `released` on, nothing reads it."""

    name: str
    meaning: Meaning
    holds: Holds
    first: int
    released: int | None = None
    value: Sum = field(default_factory=Sum)  # what that MLP must subtract, if the coordinate is reused


class HeadDraft(NamedTuple):
    """A head's score, and its values, each with the weights by which it is added to slots."""

    score: Sum
    values: list[tuple[Sum, dict[int, float]]]


@dataclass
class LayerDraft:
    """A layer whose width is not yet known."""

    attention: Head
    mlp: Network
    heads: list[HeadDraft] = field(default_factory=list)


class Residual:
    """Hands out slots by number. A new slot holds 0, so a head or an MLP writes it by adding."""

    def __init__(self, number_format: Format) -> None:
        self.format = number_format
        self.layers: list[LayerDraft] = []
        self.slots: list[SlotDraft] = []
        self._stage = 0
        self._live: dict[str, int] = {}

    def __getitem__(self, key: str) -> Sum:
        return Sum.of(Unit(0, self._live[key]))

    def __contains__(self, key: str) -> bool:
        return key in self._live

    @property
    def mlp(self) -> Network:
        """The present layer's MLP."""
        return self.layers[-1].mlp

    def claim(self, key: str, name: str, holds: Holds = Holds.BIT, meaning: Meaning | None = None) -> int:
        """Return a slot for what the present stage writes. By default it holds the wire `key`."""
        self._live[key] = len(self.slots)
        self.slots.append(SlotDraft(name, meaning or Meaning(key), holds, self._stage))
        return self._live[key]

    def begin_attention(self, attention: Head) -> list[HeadDraft]:
        """Start a layer, and return the list to add its heads to."""
        self._stage += 1
        self.layers.append(LayerDraft(attention, Network(self.format)))
        return self.layers[-1].heads

    def begin_mlp(self) -> Network:
        """Go on to the present layer's MLP."""
        self._stage += 1
        return self.mlp

    def write(
        self, key: str, name: str, value: Sum, holds: Holds = Holds.BIT, meaning: Meaning | None = None
    ) -> None:
        """Have the present MLP write a new slot, with a small whole number."""
        self.mlp.outputs[self.claim(key, name, holds, meaning)] = value

    def release(self, key: str, value: Sum | None = None) -> None:
        """Say that nothing after the present MLP reads a slot. `value` is its content, if units have that."""
        held, slot = self[key], self.slots[self._live.pop(key)]
        if value is None:
            value = self.mlp.relu(held) - self.mlp.relu(held * -1) if slot.holds is Holds.SIGNED else held
        slot.released, slot.value = self._stage, value
