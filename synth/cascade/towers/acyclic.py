"""Finite languages as a cascade of U1, with tables that grow with the automaton and not with its square.

The definite tower has a row for each class of states on each floor. In `a{1,500}b{1,500}` words of many
lengths reach one state, so most of 1,000 floors have hundreds of classes. Here a state is on one floor alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from synth.algebra.decisions import Loops
from synth.base.kinds import Prime
from synth.base.limits import Limits
from synth.cascade.names import StateNames, either, reading
from synth.cascade.towers.form import ANY, Meanings, Method, Tower, TowerBuilder, require_floors
from synth.cascade.towers.holonomy import ranks_of
from synth.cascade.towers.ranks import END, STAY, EventOutcome, outcome_names
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.transducer import Transducer

_METHOD = Method("acyclic", "which state the DFA is in, with each state of this finite language on one level")
_Fact = int | EventOutcome  # the token, until some floor has found the state and so knows what the token does


def acyclic_tower(loops: Loops, limits: Limits, most_floors: float = inf) -> Tower:
    """Return a tower for a machine whose only cycles are at its one sink. The period must be 1.

    States are ranked by the longest path to them. Floor r keeps which state of rank r the run is in, if any.
    The run came there from a lower rank, so the floors below know what to write.
    """
    dfa = loops.machine
    (sink,), names = dfa.sinks, StateNames(dfa)
    ranks = ranks_of(dfa)[:-1]
    require_floors(len(ranks), most_floors)
    builder = TowerBuilder(loops, limits)
    builder.restate(lambda x: EventOutcome(STAY, int(dfa.emits[0, BOS])) if x.token == BOS else x.token)
    for states in ranks:
        _add_floor(builder, dfa, states, names)
    return builder.finish(
        lambda fact: fact.answer if isinstance(fact, EventOutcome) else int(dfa.emits[sink, fact]), _METHOD
    )


def _add_floor(builder: TowerBuilder, dfa: Transducer, states: list[int], names: StateNames) -> None:
    # Every floor starts at code 0, so that is the start state on the first floor, and elsewhere no state.
    held = [*states, None] if states == [0] else [None, *states]
    codes = {state: code for code, state in enumerate(held)}

    def drive(fact: _Fact) -> tuple[int, _Fact]:
        if not isinstance(fact, EventOutcome):
            return ANY if fact == EOS else codes[None], fact
        if fact.move in codes:
            return codes[fact.move], fact._replace(move=STAY)
        return ANY if fact.move == END else 0, fact

    def outcome(state: int, token: int) -> EventOutcome:
        target = END if token == EOS else dfa.rows[state][token - FIRST_LETTER]
        return EventOutcome(STAY if target in dfa.sinks else target, int(dfa.emits[state, token]))

    def read(fact: _Fact) -> Iterator[tuple[int, _Fact]]:
        if isinstance(fact, EventOutcome):
            yield 0, fact
        else:
            for code, state in enumerate(held):
                yield code, fact if state is None else outcome(state, fact)

    def state_names(some: list[int]) -> str:
        return either(some, name=names)

    def describe_codes(chosen: list[int | None]) -> str:
        inside = [state for state in chosen if state is not None]
        outside = [f"not in {state_names(states)}"] * (None in chosen)
        return ", or ".join([f"in {state_names(inside)}"] * bool(inside) + outside)

    def describe(facts: list[_Fact]) -> str:
        tokens = [fact for fact in facts if not isinstance(fact, EventOutcome)]
        outcomes = [fact for fact in facts if isinstance(fact, EventOutcome)]
        unplaced = [f"{reading(dfa.alphabet, tokens)}, in or past {state_names(states)}"] if tokens else []
        return "; or ".join(unplaced + outcome_names(outcomes, state_names))

    name = f"whether the run is in {state_names(states)}"
    builder.add(Prime.U1, name, Meanings.of(held, describe_codes), drive, read, describe)
