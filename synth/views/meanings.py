"""What a component's bit says of the DFA's state, found by running the cascade beside the DFA."""

from __future__ import annotations

from synth.cascade.form import Cascade
from synth.cascade.names import state_set
from synth.language.alphabet import FIRST_LETTER
from synth.language.transducer import Transducer
from synth.views.automaton import machine_name, sink_of

_MOST_WIRE_STEPS = 100_000


def state_meanings(cascade: Cascade, dfa: Transducer) -> dict[str, str]:
    """Return a sentence for each component that the DFA's state decides, at least outside the sink.

    The result is empty if the cascade has too many states to visit, or if it has counters, whose values in
    a model may pass the cascade's bounds.
    """
    states = None if cascade.has_counters else _states_by_bit(cascade, dfa)
    sink, name, meanings = sink_of(dfa), machine_name(dfa), {}
    for id, (off, on) in (states or {}).items():
        if on == {sink}:
            meanings[id] = f"on {'only' if sink in off else 'exactly'} when the word is in the sink"
        elif on & off <= {sink} and on - {sink} and off - {sink}:
            where = f"state {min(on - off)}" if len(on - off) == 1 else state_set(sorted(on - off))
            meanings[id] = "outside the sink, " * bool(on & off) + f"on exactly when the {name} is in {where}"
    return meanings


def _states_by_bit(cascade: Cascade, dfa: Transducer) -> dict[str, tuple[set[int], set[int]]] | None:
    """Return, for each component, the states that some word reaches with it off, and with it on."""
    ids = [part.id for level in cascade.levels for part in level.components]
    most = _MOST_WIRE_STEPS // max(len(list(cascade.wires())) * len(dfa.alphabet), 1)
    found = {id: (set[int](), set[int]()) for id in ids}
    queue = [(cascade.start, 0, 1 % cascade.period)]
    seen = set(queue)
    for memory, state, phase in queue:
        if len(queue) > most:
            return None
        for id, bit in zip(ids, memory, strict=True):
            found[id][bit].add(state)
        following = {
            (cascade.step(memory, FIRST_LETTER + letter, phase)[1], target, (phase + 1) % cascade.period)
            for letter, target in enumerate(dfa.rows[state])
        }
        queue += following - seen
        seen |= following
    return found
