"""Lowers a cascade to a program for a stock transformer: each level's heads, and then its gates."""

from __future__ import annotations

import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import assert_never

from synth.base.kinds import Predict, Prime
from synth.cascade.form import Cascade, Component, Gate, Input, Level
from synth.language.alphabet import BOS
from synth.lowering.gates import Gates
from synth.lowering.network import Sum
from synth.lowering.stock import primes
from synth.lowering.stock.flattening import Flattener
from synth.lowering.stock.guards import AxisGuard, Reach, RotatedGuard, can_count
from synth.lowering.stock.phase import phase_bits
from synth.lowering.stock.program import MOST_ADDED, Program

OVERRULING = 64  # what `invalid` takes from every column, since there the wires may hold junk
_GATE_STAGES = 4  # a flattened gate is written within two MLPs of the wires that it reads


@dataclass(frozen=True)
class Lowered:
    """A program, and for each column of the output a value that is 1 if it is on and at most −1 if not.

    The program's tokens are the cascade's, then one for every symbol outside the alphabet. `invalid` is 1
    where the model has no answer, and there no column is on. `one` is the constant 1 as a signal, for a last
    map that has no bias.
    """

    program: Program
    columns: tuple[Sum, ...]
    invalid: Sum
    one: Sum
    reach: Reach


def fits_stock_heads(cascade: Cascade) -> bool:
    """Return whether a stock head can hold each of the cascade's counters."""
    return all(map(can_count, cascade.counters))


def has_flip_flops(cascade: Cascade) -> bool:
    """Return whether some component can be both set and cleared."""
    return any(x.write not in (None, x.set) for level in cascade.levels for x in level.components)


def lower(cascade: Cascade, *, rotated: bool = False) -> Lowered:
    """Return the program of a cascade that `fits_stock_heads`.

    If `rotated`, the program tolerates the rounding noise that a random change of basis brings.
    """
    return _StockLowering(cascade, rotated).lowered()


class _StockLowering:
    """Holds the bit of every wire so far. `Gates` reads them from here, and makes its units in `mlp`."""

    def __init__(self, cascade: Cascade, rotated: bool) -> None:
        self._cascade, self._at_bos = cascade, next(cascade.trace([]))
        self.mlp = self._program = program = Program()
        self._bos = program.embed("this token is bos", [BOS])
        one = program.embed("the constant 1", range(cascade.vocabulary_size + 1))
        self._guard = (RotatedGuard if rotated else AxisGuard)(program, self._bos, one)
        self._phases = phase_bits(program, self._guard, cascade.period) if cascade.period > 1 else []
        self._bits = {wire.id: self._input(wire) for wire in cascade.inputs}

    def __getitem__(self, wire: str) -> Sum:
        return self._bits[wire]

    def lowered(self) -> Lowered:
        cascade, program, guard = self._cascade, self._program, self._guard
        blocks = 4 if self._phases else 2
        for level in cascade.levels:
            blocks += 6 if level.prime is Prime.U3 else 4 if level.counters else 3
            self._add_level(level, 2 * blocks)
        outside = program.embed("this symbol is outside the alphabet", [cascade.vocabulary_size])
        left = primes.seen(program, "a symbol outside the alphabet has been read", outside, self._bos)
        invalid = guard.invalid()
        columns = tuple(1 - (miss + left) * 2 - invalid * OVERRULING for miss in self._misses())
        return Lowered(program, columns, invalid, guard.one, guard.reach)

    def _input(self, wire: Input) -> Sum:
        """Return an input's bit. With a period it is a sum of terms, each a set of tokens and of phases."""
        size, phases_of = self._cascade.vocabulary_size, defaultdict(list)
        for phase in range(self._cascade.period):
            phases_of[frozenset(x % size for x in wire.tokens if x // size == phase)].append(phase)
        if len(phases_of) == 1:
            return self._program.embed(wire.name, next(iter(phases_of)), wire.id)
        units = []
        for tokens, phases in phases_of.items():
            if tokens:
                allowed = self._program.embed(f"the tokens of a phase, for: {wire.name}", tokens)
                units.append((Sum.total(self._phases[phase] for phase in phases) + allowed - 1, 1.0))
        return self._program.compute(wire.name, units, wire=wire.id)

    def _add_level(self, level: Level, deadline: int) -> None:
        """Add a level's wires. A gate that would be written after the stage `deadline` is flattened."""
        made = {part.id: self._component(level.prime, part) for part in level.components}
        made |= self._thresholds(level)
        self._bits |= made
        early = max([deadline - _GATE_STAGES, *(bit.depth for bit in made.values())])
        tokens = {wire.id: wire.tokens for wire in self._cascade.inputs}
        gates, flattener = Gates(self, {}, (), tokens, most_summed=sys.maxsize), Flattener()

        def add(gate: Gate) -> int:
            gates.add(gate)
            self._bits[gate.id] = bit = self._program.hold(gate.name, gates.bit(gate.id), gate.id)
            gates.redirect(gate.id, bit)
            return bit.depth

        for gate in level.gates:
            if (depth := add(gate)) > early + _GATE_STAGES:
                depth = add(flattener.flattened(gate))
            if depth > early:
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
                if (writes := self._control(part.write)) == sets:  # never cleared, so it needs no clock
                    return primes.latch(program, part.name, part.id, sets, self._bos)
                latest = self._guard.latest(part.name, writes)
                return primes.flip_flop(program, part.name, part.id, sets, latest)
            case _:
                assert_never(prime)

    def _thresholds(self, level: Level) -> dict[str, Sum]:
        shortfalls = {
            counter.id: self._guard.count(counter, [(self._control(x), by) for x, by in counter.steps])
            for counter in level.counters
        }
        return {
            x.id: primes.clamped(self._program, x.name, 1.5 - shortfalls[x.counter](x.name, x.at_least), x.id)
            for x in level.thresholds
        }

    def _control(self, wire: str) -> Sum:
        """Return a wire made 0 at `bos`, which no component reads."""
        return self._bits[wire] - self._bos if self._at_bos[wire] else self._bits[wire]

    def _misses(self) -> list[Sum]:
        """Return a whole number for each column, which is 0 where it is on.

        The last map can test a single term itself, which spares a slot for each of a machine's states. The
        verdict keeps its slot, which people probe.
        """
        cascade, bits = self._cascade, self._bits
        folded = {
            gate.id: gate.terms[0]
            for level in cascade.levels
            for gate in level.gates
            if len(gate.terms) == 1 and not gate.negated and cascade.output.kind is not Predict.VERDICT
            if len(gate.terms[0]) < MOST_ADDED // 2
            if all(bits[wire].depth <= bits[gate.id].depth for wire in gate.reads)
        }
        return [
            Sum.total(1 - bits[x] if wanted else bits[x] for x, wanted in folded.get(wire, ((wire, True),)))
            for wire in cascade.outputs
        ]
