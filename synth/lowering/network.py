"""An MLP written as formulas over residual slots. `layout.py` puts its units in layers at the end."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from synth.model.arithmetic import Format


class Unit(NamedTuple):
    """A ReLU unit of a hidden layer. Depth 0 is the residual stream."""

    depth: int
    place: int


@dataclass(slots=True, unsafe_hash=True)  # never changed, but a frozen class is slower to make
class Sum:
    """An affine function of units."""

    weights: tuple[tuple[Unit, float], ...] = ()
    bias: float = 0.0

    @classmethod
    def of(cls, unit: Unit) -> Sum:
        return cls(((unit, 1.0),))

    @classmethod
    def total(cls, parts: Iterable[Sum]) -> Sum:
        weights: dict[Unit, float] = {}
        bias = 0.0
        for part in parts:
            bias += part.bias
            for unit, weight in part.weights:
                weights[unit] = weights.get(unit, 0.0) + weight
        return cls(tuple(sorted([item for item in weights.items() if item[1]])), bias)

    def __add__(self, other: Sum | float) -> Sum:
        return Sum.total((self, other)) if isinstance(other, Sum) else Sum(self.weights, self.bias + other)

    def __mul__(self, factor: float) -> Sum:
        # Adding 0.0 turns −0.0 into 0.0, so that no tensor stores a signed zero.
        return Sum(
            tuple([(unit, weight * factor) for unit, weight in self.weights]), self.bias * factor + 0.0
        )

    def __sub__(self, other: Sum | float) -> Sum:
        return self + other * -1

    def __rsub__(self, other: float) -> Sum:
        return Sum(tuple([(unit, -weight) for unit, weight in self.weights]), other - self.bias + 0.0)

    @property
    def depth(self) -> int:
        return max(self.weights)[0].depth if self.weights else 0


class Network:
    """ReLU units, each made once, and what they add to the residual stream.

    A unit is carried to a later layer by ReLU(x), so a slot that can be negative may be read only by a unit
    that reads nothing but slots.
    """

    def __init__(self, number_format: Format) -> None:
        self.format = number_format
        self.units: list[dict[Sum, Unit]] = []  # by depth, from 1
        self.bits: set[Unit] = set()  # those of them that are always exactly 0 or 1
        self.outputs: dict[int, Sum] = {}  # by slot

    def relu(self, value: Sum, *, is_bit: bool = False) -> Sum:
        """Return ReLU(fl(value))."""
        if (depth := value.depth) == len(self.units):
            self.units.append({})
        layer = self.units[depth]
        unit = layer.setdefault(value, Unit(depth + 1, len(layer)))
        if is_bit:
            self.bits.add(unit)
        return Sum.of(unit)

    def none_of(self, faults: Sequence[Sum]) -> Sum:
        """Return the bit that is 1 when all of these are 0. Each is either 0, or from 1 to about 2."""
        most = int(min(self.format.largest, 2**20)) // 4  # no sum may overflow
        if len(faults) > most:
            return self.none_of(
                [1 - self.none_of(faults[at : at + most]) for at in range(0, len(faults), most)]
            )
        value = 1 - Sum.total(faults)
        if max(abs(value.bias), *(abs(weight) for _, weight in value.weights), 0) > 1 / self.format.u:
            # The 8-bit types count to 8 or 16 only. With a unit for each fault, all weights are ±1.
            value = 1 - Sum.total({self.relu(fault): None for fault in faults})
        return self.relu(value, is_bit=True)
