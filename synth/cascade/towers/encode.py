"""A tower's codes and signals in binary: components for the codes, gates for the tables."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Prime
from synth.base.limits import Limits
from synth.base.progress import advance
from synth.cascade.circuit import Circuit
from synth.cascade.cover import row_set, shortest_cover
from synth.cascade.form import Cascade, Term
from synth.cascade.phases import phased_tokens
from synth.cascade.readout import Wanted, read_out
from synth.cascade.towers.form import ANY, HOLD, Floor, Tower, look_up
from synth.cascade.wiring import gates_by_row

_Produce = Callable[[list[Wanted]], list[str]]  # makes a wire for each table
_ROWS_A_TERM = 8  # a floor with fewer cells for each term of its formulas counts as irregular


def encode(tower: Tower, held: dict[int, list[str]] | None = None) -> Cascade:
    """Return the tower as a cascade. `held` is filled with each floor's components, under its `number`."""
    circuit = Circuit(tower.machine.alphabet, tower.period)
    machine, answers = tower.machine, len(tower.machine.answers)
    # The deputies are lower than the tower, and coming first they keep their delays below its latches.
    deputies = [(_add_floors(circuit, deputy, {}), deputy.floors[-1].passes) for deputy in tower.deputies]
    own, passes = _add_floors(circuit, tower, {} if held is None else held), tower.floors[-1].passes

    def produce(by_answer: list[Wanted]) -> list[str]:
        def at(cells: NDArray[np.int64]) -> list[Wanted]:
            return [Wanted(name, look_up([*bits, *[0] * len(deputies)], cells)) for name, bits in by_answer]

        terms: list[list[Term]] = [[((wire, True),)] for wire in own(at(passes))]
        for number, (deputy, cells) in enumerate(deputies, answers):
            (asked,) = own(
                [Wanted("the last letters decide the output", np.where(passes == ANY, ANY, passes == number))]
            )
            for found, wire in zip(terms, deputy(at(cells)), strict=True):
                found.append(((asked, True), (wire, True)))
        return [circuit.gate(wanted.name, found) for wanted, found in zip(by_answer, terms, strict=True)]

    columns = read_out(circuit, machine.output, machine.answers, np.arange(answers), produce)
    return circuit.finish(machine.output, columns, *tower.method)


def _add_floors(circuit: Circuit, tower: Tower, held: dict[int, list[str]]) -> _Produce:
    """Add a tower's components to a circuit, and return what makes wires from tables over its top floor."""
    signal: list[str] = []
    code: list[str] = []
    tokens = phased_tokens(tower.machine.alphabet, tower.period)

    def produce(floor: Floor, outputs: list[Wanted]) -> list[str]:
        if floor is tower.floors[0]:
            return [circuit.phased_input(compress(tokens, table.cells.ravel() == 1)) for table in outputs]
        return _gates(circuit, floor, signal, code, outputs)

    for number, (floor, above, prime) in enumerate(
        zip(tower.floors, tower.floors[1:], tower.primes, strict=False)
    ):
        advance(f"wiring floor {number + 1} of {len(tower.floors) - 1}")
        names = above.codes.bit_names()
        sets = [Wanted(f"sets: {name}", _bit(floor.writes, bit)) for bit, name in enumerate(names)]
        written = np.where(floor.writes == ANY, ANY, floor.writes != HOLD)
        write = [Wanted(f"writes: {above.name}", written)] if prime == Prime.U3 else []
        passed = [Wanted(name, _bit(floor.passes, bit)) for bit, name in enumerate(above.signals.bit_names())]
        wires = produce(floor, sets + write + passed)
        writer = wires[len(sets)] if write else None
        code = [circuit.component(prime, name, wires[bit], writer) for bit, name in enumerate(names)]
        held[above.number] = code
        signal = wires[len(sets) + len(write) :]
    return partial(produce, tower.floors[-1])


def require_encodable(tower: Tower, limits: Limits) -> None:
    """Raise `LimitError` at once if the tower's truth tables are past the limit and have no short formulas.

    Each bit of a floor's output has a truth table with a row for each cell. Covering takes time in
    proportion to rows × terms, so many rows do no harm while the terms are few. The largest floor is
    covered to find out.
    """
    sizes = [
        int((floor.passes != ANY).sum()) * int(floor.passes.max(initial=0)).bit_length()
        for floor in tower.floors
    ]
    if sum(sizes) <= limits.table_rows:
        return
    passes = tower.floors[int(np.argmax(sizes))].passes
    signals, codes = np.nonzero(passes != ANY)
    columns = {
        f"{name} {bit}": row_set(numbers >> bit & 1)
        for name, numbers in (("signal", signals), ("code", codes))
        for bit in range(int(numbers.max()).bit_length())
    }
    terms_left = len(signals) / _ROWS_A_TERM
    for bit in range(int(passes.max()).bit_length()):
        ones = passes[signals, codes] >> bit & 1
        if (formula := shortest_cover(row_set(ones), row_set(1 - ones), columns, terms_left)) is None:
            return limits.require("table_rows", sum(sizes), "the cascade, written in binary,")
        terms_left -= len(formula[0])


def _bit(cells: NDArray[np.int64], bit: int) -> NDArray[np.int64]:
    return np.where(cells == ANY, ANY, np.maximum(cells, 0) >> bit & 1)


def _gates(
    circuit: Circuit, floor: Floor, signal: list[str], code: list[str], outputs: list[Wanted]
) -> list[str]:
    """Return a wire for each output, from the wires that spell the floor's signal and code."""
    signals, codes = np.nonzero((floor.writes != ANY) | (floor.passes != ANY))
    spelling = [
        (wire, numbers >> bit & 1)
        for wires, numbers in ((signal, signals), (code, codes))
        for bit, wire in enumerate(wires)
    ]
    tables = [Wanted(name, cells[signals, codes]) for name, cells in outputs]
    limited = {index: signal for index, output in enumerate(outputs) if _ignores_code(output)}
    return gates_by_row(circuit, spelling, tables, limited)


def _ignores_code(output: Wanted) -> bool:
    """Return whether the signal alone decides an output.

    Its formula is then kept from reading the code, so that what it drives can share this floor's level.
    """
    return not ((output.cells == 0).any(axis=1) & (output.cells == 1).any(axis=1)).any()
