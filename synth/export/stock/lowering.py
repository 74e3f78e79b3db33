"""A cascade, to a program for a stock transformer of at most 3 blocks a layer of the plain model, plus 2."""

from __future__ import annotations

from dataclasses import dataclass
from typing import assert_never

from synth.base.kinds import Predict, Prime
from synth.cascade.form import Cascade, Component, Level
from synth.export.stock import gates, primes
from synth.export.stock.flattening import Flattener
from synth.export.stock.program import Program
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.lowering.network import Sum

_SPARE_BLOCKS = 2


@dataclass(frozen=True)
class Lowered:
    """A program, and for each column of the output a value that is 1 if it is on and at most −1 if not.

    The program's tokens are the cascade's, then one for every symbol outside the alphabet. `one` is the
    constant 1 as a signal, for a last map that has no bias.
    """

    program: Program
    columns: tuple[Sum, ...]
    one: Sum
    has_flip_flops: bool


def lower(cascade: Cascade) -> Lowered:
    """Return the program of a cascade of U1, U2 and U3."""
    return _Lowering(cascade).lowered()


class _Lowering:
    def __init__(self, cascade: Cascade) -> None:
        self._cascade, self._program = cascade, Program()
        self._bits = {x.id: self._program.embed(x.name, x.tokens, x.id) for x in cascade.inputs}
        self._bos = self._program.embed("this token is bos", [BOS])
        self._at_bos = next(cascade.trace([]))
        self._clock: Sum | None = None

    def lowered(self) -> Lowered:
        cascade, program = self._cascade, self._program
        blocks = _SPARE_BLOCKS
        for level in cascade.levels:
            blocks += 6 if level.prime is Prime.U3 else 3
            self._add_level(level, 2 * blocks)
        unknown = FIRST_LETTER + len(cascade.alphabet)
        outside = program.embed("this symbol is outside the alphabet", [unknown])
        left = primes.seen(program, "a symbol outside the alphabet has been read", outside, self._bos)
        one = program.embed("the constant 1", range(unknown + 1))
        columns = tuple(1 - (miss + left) * 2 for miss in self._misses())
        return Lowered(program, columns, one, self._clock is not None)

    def _add_level(self, level: Level, deadline: int) -> None:
        """Add a level's wires. A gate that would be written after the stage `deadline` is flattened."""
        bits = self._bits
        bits |= {part.id: self._component(level.prime, part) for part in level.components}
        early = max(deadline - gates.STAGES, *(bits[part.id].depth for part in level.components))
        flattener = Flattener()
        for gate in level.gates:
            bits[gate.id] = gates.gate_bit(self._program, gate, bits)
            if bits[gate.id].depth > early + gates.STAGES:
                bits[gate.id] = gates.gate_bit(self._program, flattener.flattened(gate), bits)
            if bits[gate.id].depth > early:
                flattener.inline(gate)

    def _component(self, prime: Prime, part: Component) -> Sum:
        program, sets = self._program, self._control(part.set)
        match prime:
            case Prime.U1:
                return primes.delay(program, part.name, part.id, sets)
            case Prime.U2:
                return primes.latch(program, part.name, part.id, sets, self._bos)
            case Prime.U3:
                assert part.write is not None
                writes = self._control(part.write)
                if writes == sets:  # never cleared, so it needs no clock
                    return primes.latch(program, part.name, part.id, sets, self._bos)
                self._clock = self._clock or primes.clock(program, self._bos)
                return primes.flip_flop(program, part.name, part.id, sets, writes, self._bos, self._clock)
            case _:
                assert_never(prime)

    def _control(self, wire: str) -> Sum:
        """Return a wire made 0 at `bos`, which no component reads."""
        return self._bits[wire] - self._bos if self._at_bos[wire] else self._bits[wire]

    def _misses(self) -> list[Sum]:
        """Return a whole number for each column, which is 0 where it is on.

        The last map can test a single term itself, which spares a slot for each of a machine's states. The
        verdict keeps its slot, which people probe.
        """
        cascade = self._cascade
        folded = {
            gate.id: gate.terms[0]
            for level in cascade.levels
            for gate in level.gates
            if len(gate.terms) == 1 and not gate.negated and cascade.output.kind is not Predict.VERDICT
            if all(self._bits[wire].depth <= self._bits[gate.id].depth for wire in gate.reads)
        }
        return [
            gates.missed(self._program, name, folded.get(wire, ((wire, True),)), self._bits)
            for name, wire in zip(cascade.output.names, cascade.outputs, strict=True)
        ]
