"""One word in the residual stream, read slot by slot from the weights and compared with the cascade."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import islice

import networkx as nx
import numpy as np

from synth.base.errors import InputError
from synth.base.kinds import Encoding, Prime
from synth.cascade.form import Cascade, Counter, Gate, Input
from synth.driver.result import Compiled
from synth.language.labels import in_quotes, show_word
from synth.model.arithmetic import Format
from synth.model.form import Slot, Tensor
from synth.runner.simulator import Simulator
from synth.views.cascade import layer_spans
from synth.views.conditions import gate_graph, memory_of
from synth.views.words import alphabet_label, typed_word

_MOST_VALUES = 2**24  # in the simulator's trace
MOST_SYMBOLS = 64  # of a word that are traced


class Role(Enum):
    """What a row holds, if it is no component."""

    INPUT = auto()
    COUNT = auto()  # a counter's number
    FRACTION = auto()  # the slot that holds such a number as a ratio
    GATE = auto()
    READOUT = auto()  # a gate that serves only the output
    WORKING = auto()  # any other value that a gadget needs on the way
    COORDINATE = auto()  # of a model without a cascade, whose meaning is not known


@dataclass(frozen=True)
class SlotRow:
    """A slot's value at each position, or None where it is not known.

    A counter's number, and in float32 a flip-flop's bit, has no slot of its own and so no `index`. A row
    `strays` if it differs from its wire in the cascade.
    """

    stage: int
    index: int | None
    wire: str | None
    name: str
    kind: Role | Prime
    values: tuple[float | None, ...]
    strays: bool = False


@dataclass(frozen=True)
class WordRun:
    """The rows of a word, of which the first `traced` symbols are shown: after `bos`, and before any `eos`.

    `states[i]` is the DFA's state after i symbols, and `outputs[i]` has the columns that the weights turn on
    for that prefix. `accepted` is their verdict on the whole word, if they give one. `wrong_prefix` is the
    shortest prefix on which the language's outputs are different, if there is one.
    """

    symbols: Sequence[str]
    traced: int
    has_eos: bool
    rows: tuple[SlotRow, ...]
    states: list[int]
    outputs: list[list[str]]
    accepted: bool | None
    wrong_prefix: Sequence[str] | None
    follows_cascade: bool

    @property
    def whole(self) -> bool:
        return self.traced == len(self.symbols)

    @property
    def positions(self) -> int:
        return 1 + self.traced + self.has_eos


class Tracer:
    """Runs the weights of one model on words."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled, self._simulator = compiled, Simulator(compiled.model, language=compiled.dfa)
        self._kinds = {} if compiled.cascade is None else _kinds(compiled.cascade)

    def run(self, word: str | Sequence[str]) -> WordRun:
        """Trace a word. A symbol outside the alphabet has no token, and raises `InputError`."""
        model, dfa, cascade = self._compiled.model, self._compiled.dfa, self._compiled.cascade
        symbols = typed_word(model.alphabet, word)
        letters = model.alphabet.encode(symbols)
        if letters is None:
            place = next(i for i, symbol in enumerate(symbols) if model.alphabet.index(symbol) is None)
            stranger = in_quotes(show_word(model.alphabet, [symbols[place][:80] or " "]))
            raise InputError(
                f"symbol {place + 1:,} of the word, {stranger}, is outside the alphabet "
                f"{alphabet_label(model.alphabet)}, so the word is rejected and has no trace"
            )
        room = _MOST_VALUES // ((2 * len(model.layers) + 1) * max(model.d_model, 1))
        traced = min(len(symbols), MOST_SYMBOLS, room)
        has_eos = model.output.at_eos and traced == len(symbols)
        # No position reads a later one, so a prefix has the values that it has within the whole word.
        residuals = self._simulator.trace(symbols[:traced])[:, : 1 + traced + has_eos]
        answer = next(self._simulator.answers([symbols], outputs=True))
        outputs, due = answer.outputs or [], self._compiled.machine.outputs(symbols)
        if cascade is None:
            rows, follows = list(_coordinates(residuals)), False
        else:
            plan = list(islice(_planned(cascade, letters[:traced]), residuals.shape[1]))
            rows = self._named_rows(cascade, residuals, plan)
            follows = not any(row.strays for row in rows) and _gives(cascade, plan, outputs, traced)
        return WordRun(
            symbols,
            traced,
            has_eos,
            tuple(sorted(rows, key=lambda row: row.stage)),
            dfa.states_along(dfa.alphabet.encode(symbols[:traced])),
            outputs,
            answer.accepted,
            next((symbols[:end] for end, given in enumerate(outputs) if given != due[end]), None),
            follows,
        )

    def _named_rows(self, cascade: Cascade, residuals: Tensor, plan: list[dict[str, int]]) -> list[SlotRow]:
        """Return a row for each slot, after one for each component or counter that has no slot of its own."""
        model, rows = self._compiled.model, []
        holders: dict[str | None, list[Slot]] = {}
        for slot in self._compiled.slots:
            if slot.encoding is not Encoding.SCAFFOLD:
                is_ratio = slot.encoding in (Encoding.RECIPROCAL, Encoding.SHARE)
                wire = slot.part if slot.encoding is Encoding.RECTANGLE else slot.wire
                kind = Role.FRACTION if is_ratio else self._kinds[wire]
                values = tuple(residuals[slot.first, :, slot.index].tolist())
                rows.append(_compared(SlotRow(slot.first, slot.index, wire, slot.name, kind, values), plan))
                holders.setdefault(slot.part, []).append(slot)
        stored, is_as_planned = {row.wire for row in rows}, not any(row.strays for row in rows)
        encoded = []
        for level, layers in zip(cascade.levels, layer_spans(cascade, model.profile), strict=True):
            for part in (part for part in memory_of(level) if part.id not in stored):
                row = SlotRow(2 * layers.stop, None, part.id, part.name, self._kinds[part.id], ())
                if part.id in holders:
                    row = replace(row, values=tuple(_decoded(holders[part.id], residuals, model.format)))
                    encoded.append(_compared(row, plan, part.high if isinstance(part, Counter) else 1))
                elif is_as_planned:  # the folders of early releases do not say which slots hold it
                    unknown = [None] * (residuals.shape[1] - len(plan))
                    encoded.append(
                        replace(row, values=(*(float(value[part.id]) for value in plan), *unknown))
                    )
        return encoded + rows


def _kinds(cascade: Cascade) -> dict[str | None, Role | Prime]:
    """Return what each wire and counter is. A slot without a wire holds workings."""
    controls = {wire for level in cascade.levels for wire in level.controls}
    driving = set().union(*nx.bfs_layers(gate_graph(cascade).reverse(copy=False), controls))
    kinds: dict[str | None, Role | Prime] = {None: Role.WORKING}
    for wire in cascade.wires():
        is_readout = isinstance(wire, Gate) and wire.id not in driving
        kinds[wire.id] = Role.INPUT if isinstance(wire, Input) else Role.READOUT if is_readout else Role.GATE
    kinds |= {part.id: level.prime for level in cascade.levels for part in level.components}
    return kinds | {counter.id: Role.COUNT for counter in cascade.counters}


def _coordinates(residuals: Tensor) -> Iterator[SlotRow]:
    """Yield each coordinate at the embedding, and again at every stage that changes it."""
    for stage, x in enumerate(residuals):
        for index in range(x.shape[1]):
            if not stage or (x[:, index] != residuals[stage - 1, :, index]).any():
                values = tuple(x[:, index].tolist())
                yield SlotRow(stage, index, None, f"coordinate {index}", Role.COORDINATE, values)


def _planned(cascade: Cascade, letters: Sequence[int]) -> Iterator[dict[str, int]]:
    """Yield the cascade's wires and counts at each position, for as long as a model must hold the same.

    The values end once a counter would leave its range at a bound where the cascade saturates and a model
    does not.
    """
    counters = cascade.counters
    counts = {counter.id: 0 for counter in counters}
    for position, value in enumerate(cascade.trace(letters)):
        yield value | counts
        for counter in counters if position else ():
            free = counts[counter.id] + sum(amount for wire, amount in counter.steps if value[wire])
            if (free > counter.high and not counter.is_tally) or (
                free < counter.low and not counter.stops_low
            ):
                return
            counts[counter.id] = counter.step(counts[counter.id], value)


def _compared(row: SlotRow, plan: Sequence[Mapping[str, int]], highest: int = 1) -> SlotRow:
    """Return a row, with `strays` set if it differs from its wire's values in `plan`.

    Values are clipped first: a bit is off at any value up to 0, and a count may exceed `highest`.
    """
    if row.wire is None:
        return row
    lowest = -np.inf if row.kind is Role.COUNT else 0
    held = (None if x is None else min(max(x, lowest), highest) for x in row.values)
    strays = any(x != value[row.wire] for x, value in zip(held, plan, strict=False))
    return replace(row, strays=True) if strays else row


def _gives(cascade: Cascade, plan: list[dict[str, int]], outputs: list[list[str]], traced: int) -> bool:
    """Return whether the cascade's output wires are on where the weights' `outputs` are."""
    columns = list(zip(cascade.output.names, cascade.outputs, strict=True))
    planned = [[name for name, wire in columns if value[wire]] for value in plan]
    if cascade.output.at_eos:
        return planned[traced + 1 :] in ([], [outputs[traced]])
    return planned == outputs[: len(planned)]


def _decoded(holders: Sequence[Slot], residuals: Tensor, number_format: Format) -> list[float]:
    """Return, at each position, the count or the flip-flop's bit that some slots encode."""
    held = np.array([residuals[slot.first, :, slot.index] for slot in holders], dtype=np.float64)
    slot = holders[0]
    if slot.encoding is Encoding.REGISTER:
        values = (held == 1).all(axis=0)
    elif slot.encoding is Encoding.RUNNING_SUM:
        values = held[0] / number_format.u - slot.offset
    else:
        counts = np.arange(held.shape[1])
        ratios = number_format.fl((1 if slot.encoding is Encoding.RECIPROCAL else counts) / (1 + counts))
        values = np.abs(held[0, :, np.newaxis] - ratios).argmin(axis=1)
    return [0.0, *map(float, values[1:])]  # at `bos` a head has read nothing, and its 0 encodes nothing
