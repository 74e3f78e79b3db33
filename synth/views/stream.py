"""One word in the residual stream, read slot by slot from the weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate

from synth.base.errors import InputError
from synth.base.kinds import Prime
from synth.cascade.form import Cascade, Component, Counter, Gate, Input, Threshold
from synth.driver.result import Compiled
from synth.language.labels import in_quotes, show_word
from synth.model.form import Slot
from synth.runner.simulator import Simulator
from synth.views.cascade import layer_spans
from synth.views.conditions import memory_of
from synth.views.words import alphabet_label, typed_word

MOST_SYMBOLS = 64  # of a word that are traced
_MOST_VALUES = 2**24  # in the simulator's trace


class Role(Enum):
    """What a slot holds, if it is no component."""

    INPUT = auto()
    COUNT = auto()  # a counter's number, which its slot holds as a fraction
    GATE = auto()
    READOUT = auto()  # a gate that serves only the output
    WORKING = auto()  # a value that a gadget needs on the way


_Kinds = dict[str | None, Role | Prime]


@dataclass(frozen=True)
class Row:
    """A slot's value at each position.

    No slot holds a flip-flop's bit or a counter's number as such. Their rows have no `index`, and their
    values are the cascade's.
    """

    stage: int
    index: int | None
    wire: str | None
    name: str
    kind: Role | Prime
    values: tuple[float, ...]


@dataclass(frozen=True)
class Stream:
    """The rows of a word, of which the first `traced` symbols are shown: after `bos`, and before any `eos`.

    `states[i]` is the DFA's state after i symbols, and `outputs[i]` has the columns that the weights turn on
    for that prefix. `accepted` is their verdict on the whole word, if they give one, and `agrees` says if
    the language's outputs are the same on every prefix.
    """

    symbols: Sequence[str]
    traced: int
    has_eos: bool
    rows: tuple[Row, ...]
    states: list[int]
    outputs: list[list[str]]
    accepted: bool | None
    agrees: bool

    @property
    def whole(self) -> bool:
        return self.traced == len(self.symbols)

    @property
    def positions(self) -> int:
        return 1 + self.traced + self.has_eos


def read_stream(compiled: Compiled, word: str | Sequence[str]) -> Stream:
    """Run the weights on a word. A symbol outside the alphabet has no token, and raises `InputError`."""
    model, dfa = compiled.model, compiled.dfa
    symbols = typed_word(model.alphabet, word)
    letters = model.alphabet.encode(symbols)
    if letters is None:
        place = next(i for i, symbol in enumerate(symbols) if model.alphabet.index(symbol) is None)
        stranger = in_quotes(show_word(model.alphabet, [symbols[place][:80] or " "]))
        raise InputError(
            f"symbol {place + 1:,} of the word, {stranger}, is outside the alphabet "
            f"{alphabet_label(model.alphabet)}, so the word is rejected and has no trace"
        )
    simulator = Simulator(model, language=dfa)
    traced = min(len(symbols), MOST_SYMBOLS, _MOST_VALUES // ((2 * len(model.layers) + 1) * model.d_model))
    has_eos = model.output.at_eos and traced == len(symbols)
    # No position reads a later one, so a prefix has the values that it has within the whole word.
    residuals = simulator.trace(symbols[:traced])[:, : 1 + traced + has_eos]
    kinds = _kinds(compiled.cascade)
    rows = _unstored(compiled, kinds, letters[:traced], residuals.shape[1]) + [
        Row(s.first, s.index, s.wire, s.name, kinds[s.wire], tuple(residuals[s.first, :, s.index].tolist()))
        for s in compiled.slots
        if not _is_scaffold(s)
    ]
    answer = next(simulator.answers([symbols], outputs=True))
    walked = dfa.alphabet.encode(symbols[:traced])
    return Stream(
        symbols,
        traced,
        has_eos,
        tuple(sorted(rows, key=lambda row: row.stage)),
        list(accumulate(walked, lambda state, letter: dfa.rows[state][letter], initial=0)),
        answer.outputs or [],
        answer.accepted,
        answer.outputs == compiled.machine.outputs(symbols),
    )


def _kinds(cascade: Cascade) -> _Kinds:
    """Return what each wire is. A slot without a wire holds workings."""
    kinds: _Kinds = {None: Role.WORKING}
    kinds |= {part.id: level.prime for level in cascade.levels for part in level.components}
    kinds |= {counter.id: Role.COUNT for counter in cascade.counters}
    driving = {wire for level in cascade.levels for wire in level.controls}
    for wire in reversed(list(cascade.wires())):
        if isinstance(wire, Gate):
            kinds[wire.id] = Role.GATE if wire.id in driving else Role.READOUT
            driving |= wire.reads if wire.id in driving else set()
        elif isinstance(wire, Input | Threshold):
            kinds[wire.id] = Role.INPUT if isinstance(wire, Input) else Role.GATE
    return kinds


def _is_scaffold(slot: Slot) -> bool:
    """Mirrors and anchors only keep a LayerNorm's mean and variance fixed."""
    return slot.wire is None and (slot.name.startswith("minus: ") or slot.name == "LayerNorm anchor")


def _unstored(compiled: Compiled, kinds: _Kinds, letters: list[int], positions: int) -> list[Row]:
    cascade, stored = compiled.cascade, {slot.wire for slot in compiled.slots}
    missing = [
        (2 * layers.stop, part)
        for level, layers in zip(cascade.levels, layer_spans(cascade, compiled.model.profile), strict=True)
        for part in memory_of(level)
        if part.id not in stored
    ]
    wires = list(cascade.trace(letters)) if missing else []
    return [
        Row(
            stage, None, part.id, part.name, kinds[part.id], tuple(map(float, _held(part, wires)[:positions]))
        )
        for stage, part in missing
    ]


def _held(part: Component | Counter, wires: list[dict[str, bool]]) -> list[int]:
    """Return what a component or a counter holds before each token, given every wire's value there."""
    if isinstance(part, Counter):
        return [0, *accumulate(wires[1:], part.step, initial=0)]
    return [value[part.id] for value in wires]
