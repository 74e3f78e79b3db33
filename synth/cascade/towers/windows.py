"""Locally R-trivial languages as U1 below U2 (Theorem 50), and R-trivial ones as U2 alone (Theorem 49).

While a run stays inside one strong component, its last few letters give the state. Floors of U1 carry the
*survivors* of those letters: the states to which they can lead without leaving a strong component. Over that
window the automaton is partially ordered. In an R-trivial language the window is empty.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, zip_longest
from math import inf

from synth.algebra.decisions import Loops
from synth.base.graphs import longest_paths
from synth.base.kinds import Prime
from synth.base.limits import Limits
from synth.cascade.names import StateNames, reading_at
from synth.cascade.phases import PhasedToken
from synth.cascade.towers.form import ANY, Meanings, Method, Tower, TowerBuilder, require_floors
from synth.cascade.towers.ranks import END, IMPOSSIBLE, PARTS_LEFT, STAY, EventOutcome, Ordered, add_ranks
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.exploration import Numbering
from synth.language.transducer import UNREAD

Survivors = frozenset[int]  # of all strong components at once
Event = tuple[PhasedToken, Survivors]  # a token, and the window before it
_MOST_CARRIED_ANSWERS = 8
_SHORT_WINDOW = 2  # a strong component with a window this short has few states to tell apart


def windows_tower(loops: Loops, limits: Limits, most_floors: float = inf) -> Tower:
    """Return floors of U1 for the longest window, and floors of U2 above them."""
    dfa, names = loops.dfa, StateNames(loops.dfa)
    require_floors(max(loops.windows) + max(longest_paths(dfa.rows, loops.strong_component)), most_floors)
    # Many answers would each need their own signal on every floor of latches.
    many = len(dfa.answers) > _MOST_CARRIED_ANSWERS
    deputed = [part for part, window in enumerate(loops.windows) if many and window > _SHORT_WINDOW]
    ordered = _over_windows(loops, names, deputed)
    require_floors(max(loops.windows) + ordered.floors, most_floors)
    builder = TowerBuilder(loops, limits)
    builder.restate(lambda seen: (seen, frozenset()))
    for remaining in range(max(loops.windows), 0, -1):
        _add_window(builder, loops, names, remaining)
    method = Method("ranks", PARTS_LEFT)
    if any(loops.windows):
        method = Method("windows and ranks", f"the last few symbols, and then {PARTS_LEFT}")
    deputies = tuple(builder.copy().finish(partial(_answer_inside, loops, part), method) for part in deputed)
    return replace(add_ranks(builder, ordered, method), deputies=deputies)


def _survivor(loops: Loops, part: int, survivors: Survivors) -> int | None:
    """Return the state of a run whose whole window lies in a strong component, if there can be one."""
    return next((state for state in survivors if loops.strong_component[state] == part), None)


def _answer_inside(loops: Loops, part: int, event: Event) -> int:
    token, survivors = event[0].token, event[1]
    state = _survivor(loops, part, survivors)
    return UNREAD if state is None or token == BOS else int(loops.dfa.emits[state, token])


def _add_window(builder: TowerBuilder, loops: Loops, names: StateNames, remaining: int) -> None:
    """Add a floor that holds the survivors of one more letter. `remaining` floors, with it, are to come."""
    dfa, of = loops.dfa, loops.strong_component
    # The survivors in a strong component must be those of exactly its own window, so short ones open late.
    opening = [set[int]() for _ in range(loops.period)]
    for state, phase in enumerate(loops.phase):
        if loops.windows[of[state]] == remaining:
            opening[phase].add(state)
    codes: list[dict[Survivors, int]] = [{frozenset(): 0} for _ in opening]  # by phase
    writes: dict[Event, int] = {}
    for seen, before in builder.facts:
        if seen.token >= FIRST_LETTER:
            moves = ((x, dfa.rows[x][seen.token - FIRST_LETTER]) for x in before | opening[seen.phase])
            after = frozenset(target for state, target in moves if of[state] == of[target])
            later = codes[(seen.phase + 1) % loops.period]
            writes[seen, before] = later.setdefault(after, len(later))

    def read(seen: PhasedToken) -> Iterator[tuple[int, Event]]:
        for survivors, code in codes[seen.phase].items():
            if seen.token != BOS or not code:
                yield code, (seen, survivors)

    def describe(chosen: list[tuple[Survivors, ...]]) -> str:
        states = frozenset[int]().union(*chain(*chosen))
        return f"the last letters can lead only to {names.set_of(sorted(states))}"

    builder.add(
        Prime.U1,
        "the states that the last letters lead to",
        Meanings.of(zip_longest(*codes, fillvalue=frozenset()), describe),
        lambda event: (writes.get(event, 0 if event[0].token == BOS else ANY), event[0]),
        read,
        partial(reading_at, dfa.alphabet, loops.period),
    )


def _over_windows(loops: Loops, names: StateNames, deputed: list[int]) -> Ordered:
    """Return the partially ordered automaton that reads a token together with the window before it.

    After entering a strong component, it follows the state itself until the window lies wholly inside: such
    a node is (state, letters still to wait). Then it stays in one *settled* node for the strong component.
    In the k-th of the strong components `deputed`, that node leaves its answers to the tower's k-th deputy.
    """
    dfa, of = loops.dfa, loops.strong_component

    def node(state: int, wait: int) -> tuple[int, int]:
        return (state, wait) if wait > 0 else (loops.strong_members[of[state]][0], 0)

    def follow(state: int, wait: int, letter: int) -> tuple[int, int]:
        target = dfa.rows[state][letter]
        return node(target, wait - 1 if of[target] == of[state] else loops.windows[of[target]])

    def states_at(state: int, wait: int) -> list[int]:
        return [state] if wait else loops.strong_members[of[state]]

    numbers: Numbering[tuple[int, int]] = Numbering()
    nodes, successors, letters = numbers.states, [], range(len(dfa.alphabet))
    numbers[node(0, loops.windows[of[0]])]
    for number, (first, wait) in enumerate(nodes):
        targets = (follow(state, wait, letter) for state in states_at(first, wait) for letter in letters)
        successors.append({numbers[target] for target in targets} - {number})

    # In a strong component with an empty window, the phase alone gives the state.
    at_phase = {place: state for state, place in enumerate(zip(of, loops.phase, strict=True))}

    def outcome(number: int, event: Event) -> EventOutcome:
        (state, wait), (seen, survivors) = nodes[number], event
        token, phase = seen.token, seen.phase
        if token == BOS:
            return EventOutcome(IMPOSSIBLE) if number else EventOutcome(STAY, int(dfa.emits[0, BOS]))
        if not wait and loops.windows[of[state]]:
            if (survivor := _survivor(loops, of[state], survivors)) is None:
                return EventOutcome(IMPOSSIBLE)
            state = survivor
        elif not wait:
            state = at_phase.get((of[state], phase), state)
        if loops.phase[state] != phase:
            return EventOutcome(IMPOSSIBLE)
        answer = int(dfa.emits[state, token])
        if not wait and of[state] in deputed and answer != UNREAD:
            answer = len(dfa.answers) + deputed.index(of[state])
        if token == EOS:
            return EventOutcome(END, answer)
        target = numbers[follow(state, wait, token - FIRST_LETTER)]
        return EventOutcome(STAY if target == number else target, answer)

    def node_name(number: int) -> str:
        state, wait = nodes[number]
        if wait:
            return f"{names(state)}, {loops.windows[of[state]] - wait} letters into its strong component"
        states = loops.strong_members[of[state]]
        return names(state) if len(states) == 1 else f"the strong component {names.set_of(states)}"

    settled = [number for number, (state, wait) in enumerate(nodes) if not wait and loops.windows[of[state]]]

    def effect(event: Event) -> tuple[object, ...]:
        return (event[0], *(outcome(number, event) for number in settled))

    def event_names(events: list[Event]) -> str:
        states = sorted(frozenset().union(*(survivors for _, survivors in events)))
        after = f" after letters that lead to {names.set_of(states)}" if all(x for _, x in events) else ""
        return reading_at(dfa.alphabet, loops.period, [seen for seen, _ in events]) + after

    return Ordered(successors, outcome, effect, node_name, event_names)
