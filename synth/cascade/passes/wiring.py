"""Levels of features that determine the state, to a cascade."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Prime
from synth.cascade.circuit import Circuit
from synth.cascade.cover import row_set
from synth.cascade.form import Cascade
from synth.cascade.names import sink_name
from synth.cascade.passes.knowledge import JUNK, OUT, Feature, Flags, Knowledge, Numbers, Rule, among
from synth.cascade.passes.names import feature_name, method_of
from synth.cascade.phases import phased_tokens
from synth.cascade.readout import read_out
from synth.cascade.wiring import Formula, Tabulator
from synth.language.alphabet import BOS, FIRST_LETTER
from synth.language.transducer import UNREAD, Transducer
from synth.text.wording import counted

_FEW_LEVELS, _LEVELS_A_PART = 12, 3
_MOST_ONE_HOT_PHASES = 8  # a longer period is spelled in binary
_Bits = NDArray[np.int8]  # a wire's value at each node: 1, 0, or `UNREAD` for junk


def wire_knowledge(machine: Transducer, knowledge: Knowledge, period: int) -> Cascade:
    """Return a component or counter for each feature, latches for the sinks, and the outputs' gates."""
    circuit, history = Circuit(machine.alphabet, period, wide=True), knowledge.history()
    by_rule: dict[Rule, str] = {}
    # Delays that read only letters are made first, so that they lie below the counts that they stand beside.
    for delay in (x.rule for level in history for x in level.features if x.rule and x.prime is Prime.U1):
        _by_rule(circuit, Prime.U1, delay, by_rule)
    # After each level, every wire's value at each node.
    values = [_phase_wires(circuit, machine, period, history[0].block)]
    for level in history[1:]:
        controls = _Controls(circuit, machine, level, values[-1], by_rule)
        values.append({wire: known[level.origin] for wire, known in values[-1].items()})
        for wire, known in controls.all_wires():
            # Features with the same controls share a wire, which then holds in the domains of both.
            values[-1][wire] = (
                np.where(known == UNREAD, values[-1][wire], known) if wire in values[-1] else known
            )
    sinks = sinks_of(machine, knowledge)
    if knowledge.exit is not None:
        in_sinks = {_by_rule(circuit, Prime.U2, knowledge.exit, by_rule): np.ones(1, bool)}
    else:
        in_sinks = _sink_latches(circuit, machine, sinks, list(zip(history, values, strict=True)))
    cells = machine.emits[[*knowledge.graph.state[knowledge.representatives], *sinks]]
    cells[1:, BOS] = UNREAD
    tabulator = _tabulator(circuit, knowledge, values[-1], in_sinks)
    outputs = read_out(circuit, machine.output, machine.answers, cells, tabulator.wires)
    return circuit.finish(machine.output, outputs, *method_of(knowledge))


def sinks_of(machine: Transducer, knowledge: Knowledge) -> list[int]:
    """Return the sinks that moves out of the graph lead into."""
    return sorted(set(knowledge.graph.entered(machine).ravel().tolist()) - {OUT})


def _by_rule(circuit: Circuit, prime: Prime, rule: Rule, wires: dict[Rule, str]) -> str:
    """Return the component that a rule drives. It is made once, and kept in `wires`."""
    if rule not in wires:
        wires[rule] = circuit.component(prime, rule.name, _triggered(circuit, "sets", rule, wires))
    return wires[rule]


def _triggered(circuit: Circuit, verb: str, rule: Rule, wires: dict[Rule, str]) -> str:
    """Return the wire that is 1 at a rule's triggers, given the `wires` of the lower rules."""
    terms = [
        (*((wires[lower], wanted) for lower, wanted in given), (circuit.input(tokens), True))
        for tokens, given in rule.triggers
    ]
    return circuit.gate(f"{verb}: {rule.name}", terms)


def _bit(holds: NDArray, values: Numbers) -> _Bits:
    """Return where a wire is 1, with `UNREAD` where the feature that it tests has junk."""
    return np.where(values == JUNK, UNREAD, holds).astype(np.int8)


def _phase_wires(circuit: Circuit, machine: Transducer, period: int, phase: Numbers) -> dict[str, _Bits]:
    """Return inputs that together tell the phase, each with its value at nodes of these phases."""
    phases, tokens = np.arange(period), phased_tokens(machine.alphabet, period)
    tests = [phases >> bit & 1 for bit in range((period - 1).bit_length())]
    if 2 < period <= _MOST_ONE_HOT_PHASES:
        tests = list(np.eye(period, dtype=np.intp))
    return {
        circuit.phased_input(x for x in tokens if test[x.phase]): test.astype(np.int8)[phase]
        for test in tests
    }


def _tabulator(
    circuit: Circuit,
    knowledge: Knowledge,
    values: dict[str, _Bits],
    in_sinks: dict[str, Flags] | None = None,
) -> Tabulator:
    """Return a tabulator with a row for each block, and then one for each sink if latches identify those.

    `in_sinks` gives each such latch's value in each sink.
    """
    at_blocks = {wire: known[knowledge.representatives] for wire, known in values.items()}
    columns, unknown = ({wire: row_set(x == value) for wire, x in at_blocks.items()} for value in (1, UNREAD))
    return Tabulator.with_sinks(circuit, knowledge.blocks, columns, unknown, in_sinks or {})


def _table(blocks: int, letters: int, events: tuple[Numbers, Numbers], on: Flags, off: Flags) -> NDArray:
    """Return a control's table from the moves at which it must be 1 or 0. It is 0 at `bos`."""
    cells = np.full((blocks, FIRST_LETTER + letters), UNREAD, np.int8)
    for value, moves in ((1, on), (0, off)):
        cells[events[0][moves], FIRST_LETTER + events[1][moves]] = value
    cells[0, BOS] = 0
    return cells


class _Controls:
    """Makes the components of one level, with the gates that drive them."""

    def __init__(
        self,
        circuit: Circuit,
        machine: Transducer,
        level: Knowledge,
        lower_wires: dict[str, _Bits],
        by_rule: dict[Rule, str],
    ) -> None:
        self._circuit, self._machine, self._level = circuit, machine, level
        self._lower_wires, self._by_rule = lower_wires, by_rule

    def all_wires(self) -> Iterator[tuple[str, _Bits]]:
        """Yield the wires of every feature, each with its value at every node."""
        made = [(x, x.prime if x.rule else self._prime_of(x)) for x in self._level.features]
        # Flip-flops go first, since the oldest component of a level decides its prime.
        for feature, prime in sorted(made, key=lambda pair: pair[1] is not Prime.U3):
            name = cache(partial(feature_name, self._machine, self._level, feature))
            if prime is None:
                yield from self._thresholds(feature, name)
            else:
                yield self._component(feature, prime, name), _bit(feature.values, feature.values)

    def _prime_of(self, feature: Feature) -> Prime | None:
        """Return the simplest prime that holds a feature: a bit or a count that never falls is a latch."""
        before, after = self._moves(feature)
        if (
            feature.prime is not Prime.U1
            and feature.values.max() == 1
            and not ((after == 0) & (before != 0)).any()
            and (feature.prime or feature.values[feature.values != JUNK].min() == 0)
        ):
            return Prime.U2
        return feature.prime

    def _component(self, feature: Feature, prime: Prime, name: Callable[[], str]) -> str:
        circuit = self._circuit
        if feature.rule is not None:
            return _by_rule(circuit, prime, feature.rule, self._by_rule)
        before, after = self._moves(feature)
        rises, falls = (after == 1) & (before != 1), (after == 0) & (before != 0)
        setting = self._formula(after == 1 if prime is Prime.U1 else rises, after == 0)
        sets, write = circuit.gate(partial(_acting, "sets", name), *setting), None
        if prime is Prime.U3:
            # Writing is setting or clearing, so that `set` implies `write` on junk too.
            clearing = self._formula(falls, after == 1)
            parts = [
                [((circuit.gate(partial(_acting, verb, name), terms, negated), True),)] if negated else terms
                for verb, (terms, negated) in (("sets", setting), ("clears", clearing))
            ]
            write = circuit.gate(partial(_acting, "writes", name), [*parts[0], *parts[1]])
        return circuit.component(prime, name, sets, write)

    def _thresholds(self, feature: Feature, name: Callable[[], str]) -> Iterator[tuple[str, _Bits]]:
        """Make a count's counter, and yield all its thresholds."""
        circuit, values, rule = self._circuit, feature.values, feature.rule
        low, high = int(values[values != JUNK].min()), int(values.max())
        steps = (
            [(_triggered(circuit, "raises", rule, self._by_rule), 1)]
            if rule
            else self._steps(feature, name, low, high)
        )
        counter = circuit.counter(rule.name if rule else name, steps, low, high, feature.stops_low)
        for least in range(low + 1, high + 1):
            yield circuit.threshold(counter, least), _bit(values >= least, values)

    def _steps(self, feature: Feature, name: Callable[[], str], low: int, high: int) -> list[tuple[str, int]]:
        """Return a wire for each amount by which a count changes, with that amount."""
        before, after = self._moves(feature)
        known, change = after != JUNK, after - before
        amounts = np.unique(change[known & (change != 0)]).tolist()[::-1]
        steps = []
        for amount in amounts:
            # Where the counter stops, a further step that way does no harm.
            stopped = (
                (before == high) if amounts == [1] else (before == low) & (feature.stops_low and amount < 0)
            )
            verb = ("raises" if amount > 0 else "lowers") + f" by {abs(amount)}" * (abs(amount) > 1)
            formula = self._formula(
                known & (change == amount), known & (change != amount) & ~(stopped & (change == 0))
            )
            steps.append((self._circuit.gate(partial(_acting, verb, name), *formula), amount))
        return steps

    @cached_property
    def _tabulator(self) -> Tabulator:
        assert self._level.below is not None
        return _tabulator(self._circuit, self._level.below, self._lower_wires)

    def _moves(self, feature: Feature) -> tuple[Numbers, Numbers]:
        source, _, target = self._level.graph.edges
        return feature.values[source], feature.values[target]

    def _formula(self, on: Flags, off: Flags) -> Formula:
        level, (source, letter, _) = self._level, self._level.graph.edges
        assert level.below is not None
        letters = level.graph.delta.shape[1]
        return self._tabulator.formula(
            _table(level.below.blocks, letters, (level.seen[source], letter), on, off)
        )


def _acting(verb: str, name: Callable[[], str]) -> str:
    return f"{verb}: {name()}"


def _sink_latches(
    circuit: Circuit,
    machine: Transducer,
    sinks: list[int],
    history: list[tuple[Knowledge, dict[str, _Bits]]],
) -> dict[str, Flags]:
    """Return a latch for "in a sink" and one for each sink but the first, with their values in each sink.

    Junk could set a second sink's latch later on, so those latches lie above the first and read it.
    """
    latches: dict[str, Flags] = {}
    for group in [sinks, *([sink] for sink in sinks[1:])] if sinks else []:
        name = sink_name(machine, group)
        # The lowest level whose events tell which moves enter the group.
        top = next(n for n, (level, _) in enumerate(history) if entry_is_known(machine, level, group))
        if latches or top < _FEW_LEVELS:
            (knowledge, values), first = history[top], dict(list(latches.items())[:1])
            cells = _surely_entering(machine, knowledge, group)
            cells = np.vstack([cells, np.zeros((len(sinks) * len(first), cells.shape[1]), np.int8)])
            sets = circuit.gate(
                f"sets: {name}", *_tabulator(circuit, knowledge, values, first).formula(cells)
            )
        else:
            sets = _entered_so_far(circuit, machine, group, history[: top + 1], name)
        latches[circuit.component(Prime.U2, name, sets)] = np.isin(sinks, group)
    return latches


def _entered_so_far(
    circuit: Circuit,
    machine: Transducer,
    sinks: list[int],
    history: list[tuple[Knowledge, dict[str, _Bits]]],
    name: str,
) -> str:
    """Return the wire that sets the sinks' latch, built up level by level.

    Each part takes the events that its level is the first to be sure of. The wires that it reads then need
    not be carried to the top.
    """
    sets, dealt_with = circuit.input(()), np.zeros((len(history[0][0].graph), 1), bool)
    for number, (knowledge, values) in enumerate(history):
        dealt_with = dealt_with[knowledge.origin]
        if knowledge.graph.later.any() or (number % _LEVELS_A_PART and number + 1 < len(history)):
            continue
        cells = _surely_entering(machine, knowledge, sinks)
        before, dealt_with = dealt_with[knowledge.representatives], cells[knowledge.block] == 1
        if (cells := np.where(before, UNREAD, cells)).max() == 1:
            what = f"sets, as far as {counted(number, 'level')} can tell: {name}"
            part = circuit.gate(what, *_tabulator(circuit, knowledge, values).formula(cells))
            sets = circuit.gate(f"sets: {name}", [((sets, True),), ((part, True),)])
    return sets


def _surely_entering(machine: Transducer, knowledge: Knowledge, sinks: list[int]) -> NDArray[np.int8]:
    """Return a control's table that is 1 for the events all of whose moves lead into these sinks."""
    cells = np.full((knowledge.blocks, FIRST_LETTER + len(machine.alphabet)), UNREAD, np.int8)
    cells[:, FIRST_LETTER:], cells[0, BOS] = 1, 0
    node, letter = np.nonzero(~among(knowledge.graph.entered(machine), sinks))
    cells[knowledge.block[node], FIRST_LETTER + letter] = 0
    return cells


def entry_is_known(machine: Transducer, knowledge: Knowledge, sinks: list[int]) -> bool:
    """Return whether each event either always or never leads into these sinks."""
    enters = among(knowledge.graph.entered(machine), sinks)
    return (
        not knowledge.graph.later.any()
        and (enters == enters[knowledge.representatives][knowledge.block]).all()
    )
