"""The optimiser for MLPs: a network's units in layers that are as narrow as it can make them.

Each layer reads only the one before, so a value that is read later must be carried. Units that no output
needs are dropped. Where several bits are carried only to be added up, their partial sum is carried instead:
at each layer, that is a smallest vertex cover of the graph between the bits and the sums that read them.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass

from synth.lowering.network import Network, Sum, Unit


@dataclass(frozen=True)
class Layout:
    """The hidden layers and the outputs. Each sum reads the layer before, and the first reads slots."""

    hidden: list[list[Sum]]
    outputs: dict[int, Sum]


@dataclass
class _Reader:
    """A unit or an output whose layer has not come yet."""

    weights: dict[Unit, float]  # of units of the layer that was made last
    later: dict[int, list[tuple[Unit, float]]]  # by depth, the network's units that have no layer yet
    bias: float

    @classmethod
    def of(cls, value: Sum) -> _Reader:
        later: dict[int, list[tuple[Unit, float]]] = {}
        for unit, weight in value.weights:
            later.setdefault(unit.depth, []).append((unit, weight))
        return cls(dict(later.pop(0, ())), later, value.bias)

    @property
    def value(self) -> Sum:
        return Sum(tuple(sorted(self.weights.items())), self.bias)


def lay_out(network: Network, outputs: Mapping[int, Sum], bit_slots: Container[int]) -> Layout:
    """Return layers that compute these outputs exactly as the network does."""
    units = _needed_units(network, outputs.values())
    waiting = {unit: _Reader.of(value) for unit, value in units.items()}
    ends = {place: _Reader.of(value) for place, value in outputs.items()}
    # The largest value of each unit of the last layer that always holds a whole number.
    slots = {unit for reader in (*waiting.values(), *ends.values()) for unit in reader.weights}
    peaks = {unit: 1.0 for unit in slots if unit.place in bit_slots}
    hidden = []
    for depth in range(1, max((unit.depth for unit in units), default=int(bool(outputs))) + 1):
        layer = _Layer(depth)
        made = {unit: waiting.pop(unit) for unit in list(waiting) if unit.depth == depth}
        placed = {unit: layer.add(x.value, 1 if unit in network.bits else None) for unit, x in made.items()}
        readers = [*waiting.values(), *ends.values()]
        _carry([reader for reader in readers if reader.weights], layer, peaks, 1 / network.format.u)
        for reader in readers:
            for unit, weight in reader.later.pop(depth, ()):
                reader.weights[placed[unit]] = reader.weights.get(placed[unit], 0.0) + weight
        hidden.append(list(layer.units))
        peaks = layer.peaks
    return Layout(hidden, {place: reader.value for place, reader in ends.items()})


def _needed_units(network: Network, outputs: Iterable[Sum]) -> dict[Unit, Sum]:
    """Return the units that the outputs depend on (dead-code elimination), lowest first."""
    read = {unit for value in outputs for unit, _ in value.weights}
    found = []
    for layer in reversed(network.units):
        for value, unit in reversed(layer.items()):
            if unit in read:
                found.append((unit, value))
                read.update(source for source, _ in value.weights)
    return dict(reversed(found))


class _Layer:
    def __init__(self, depth: int) -> None:
        self._depth = depth
        self.units: dict[Sum, Unit] = {}
        self.peaks: dict[Unit, float] = {}

    def add(self, value: Sum, peak: float | None) -> Unit:
        unit = self.units.setdefault(value, Unit(self._depth, len(self.units)))
        if peak is not None:
            self.peaks[unit] = peak
        return unit


def _carry(readers: list[_Reader], layer: _Layer, peaks: Mapping[Unit, float], exact: float) -> None:
    """Add to a layer what the readers need of the one before, and point them at that.

    A partial sum holds only whole numbers up to `exact`, so it rounds nothing.
    """
    carried: set[Unit] = set()
    for reader in readers:
        whole = {
            unit: weight for unit, weight in reader.weights.items() if unit in peaks and weight.is_integer()
        }
        reach = abs(reader.bias) + sum(abs(weight) * peaks[unit] for unit, weight in whole.items())
        may_sum = float(reader.bias).is_integer() and reach <= exact
        carried.update(reader.weights.keys() - whole.keys() if may_sum else reader.weights)
    carried |= _sources_of_cover([reader.weights.keys() - carried for reader in readers])
    moved = {unit: layer.add(Sum.of(unit), peaks.get(unit)) for unit in sorted(carried)}
    for reader in readers:
        rest = sorted([item for item in reader.weights.items() if item[0] not in moved])
        reader.weights = {moved[unit]: weight for unit, weight in reader.weights.items() if unit in moved}
        if rest:
            # The sum is turned and raised so that it is never negative, and a ReLU leaves it as it is.
            sign = 1.0 if rest[0][1] > 0 else -1.0
            lift = sum(-sign * weight * peaks[unit] for unit, weight in rest if sign * weight < 0)
            peak = sum(abs(weight) * peaks[unit] for unit, weight in rest)
            partial = layer.add(Sum(tuple(rest)) * sign + lift, peak)
            reader.weights[partial] = reader.weights.get(partial, 0.0) + sign
            reader.bias -= sign * lift


def _sources_of_cover(readers: list[set[Unit]]) -> set[Unit]:
    """Return the sources in a small vertex cover of the graph between readers and the sources that they read.

    The neighbour of a vertex with one edge is in some smallest cover. Of what that rule leaves, the smaller
    side is taken.
    """
    if not any(readers):
        return set()
    read_by: dict[Unit, set[int]] = {}
    for number, sources in enumerate(readers):
        for source in sorted(sources):
            read_by.setdefault(source, set()).add(number)
    chosen: set[Unit] = set()
    to_check: list[int | Unit] = [*read_by, *range(len(readers))]
    while to_check:
        vertex = to_check.pop()
        if isinstance(vertex, int) and len(readers[vertex]) == 1:
            (source,) = readers[vertex]
            chosen.add(source)
            for number in sorted(read_by.pop(source)):
                readers[number].remove(source)
                to_check.append(number)
        elif isinstance(vertex, Unit) and len(read_by.get(vertex, ())) == 1:
            (number,) = read_by[vertex]
            while readers[number]:
                read_by[source := min(readers[number])].remove(number)
                readers[number].remove(source)
                to_check.append(source)
    left = {source for source, numbers in read_by.items() if numbers}
    return chosen | left if len(left) <= sum(map(bool, readers)) else chosen
