"""Star-free languages as a cascade of U3 (Corollary 47), by the holonomy decomposition.

Each floor narrows the image set that holds the state down to one of its tiles, until one state is left.
That can be done for all states at once, or for one *part* of them after another, in the order in which
a run meets the parts. Images multiply across parts, so the second way often has far smaller tables.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import chain, count
from math import inf
from typing import NamedTuple

import numpy as np

from synth.algebra.decisions import Loops
from synth.base.graphs import longest_paths, members, strong_components
from synth.base.kinds import Prime
from synth.base.limits import Limits
from synth.cascade.names import StateNames, either, reading, sink_name
from synth.cascade.phases import PhasedToken
from synth.cascade.towers.form import HOLD, Meanings, Method, Tower, TowerBuilder, require_floors
from synth.cascade.towers.ranks import END, STAY, EventOutcome, outcome_names
from synth.cascade.towers.skeleton import Skeleton
from synth.language.alphabet import BOS, EOS, FIRST_LETTER
from synth.language.transducer import Transducer

_NARROWING = "ever smaller sets of states that hold the DFA's state"


class _Passage(NamedTuple):
    """The image sets that hold the state before and after a token.

    The event is an `EventOutcome` if the run is in an earlier part, which has worked out what happens. Then
    `before` is where the run goes.
    """

    before: int
    event: PhasedToken | EventOutcome
    after: int


def holonomy_tower(
    loops: Loops, limits: Limits, most_floors: float = inf, *, by_ranks: bool = False
) -> Tower:
    """Return a tower of flip-flops for an aperiodic DFA, with a floor for each height of each part."""
    dfa, groups = loops.dfa, parts_of(loops.dfa, by_ranks)
    method = Method("holonomy", _NARROWING)
    if len(groups) > 1:
        method = Method("holonomy by components", f"{_NARROWING}, for one part of the DFA after another")
    names, parts, floors = StateNames(dfa), [], len(groups) - 1
    for states in groups:
        require_floors(floors, most_floors)  # each part but the last takes a floor at least
        parts.append(_Part(loops, names, states, states is groups[-1], limits))
        floors += parts[-1].skeleton.height - (states is not groups[-1])
    require_floors(floors, most_floors)
    # Filling the tables is the long work, so their size is checked first.
    limits.require(
        "table_rows", (len(dfa.alphabet) + 1) * sum(x.skeleton.cells for x in parts), "the cascade"
    )
    builder = TowerBuilder(loops, limits)
    builder.restate(lambda seen: EventOutcome(STAY, int(dfa.emits[0, BOS])) if seen.token == BOS else seen)
    numbers = count()
    for part in parts:
        builder.restate(part.open)
        for height in range(part.skeleton.height, 0, -1):
            part.add_floor(builder, height, next(numbers))
        builder.restate(part.close)
    return builder.finish(lambda outcome: outcome.answer, method)


def parts_of(dfa: Transducer, by_ranks: bool) -> list[list[int]]:
    """Return the states of each rank of the strong components, or else all states as one part."""
    return ranks_of(dfa) if by_ranks else [list(range(dfa.states))]


def ranks_of(dfa: Transducer) -> list[list[int]]:
    """Return the states by the longest path of strong components that leads to them."""
    return members(longest_paths(dfa.rows, strong_components(dfa.rows)))


def skeleton_of(
    dfa: Transducer, states: list[int], is_last: bool, limits: Limits, phase: list[int] | None = None
) -> Skeleton:
    """Return the skeleton of a part: these states in order, and then "past" unless it is the last part.

    It has a root for each `phase` of the machine's states.
    """
    places, past = {state: place for place, state in enumerate(states)}, len(states)
    rows = [[places.get(target, past) for target in dfa.rows[state]] for state in states]
    rows += [] if is_last else [[past] * len(dfa.alphabet)]
    by_phase = members(phase or [0] * dfa.states)
    blocks = [[places[x] for x in group if x in places] + [past] * (not is_last) for group in by_phase]
    return Skeleton(np.array(rows, dtype=np.int32), limits, blocks)


class _Part:
    """Some states as an automaton of their own, with one more, "past", unless they are the last part."""

    def __init__(
        self, loops: Loops, names: StateNames, states: list[int], is_last: bool, limits: Limits
    ) -> None:
        self._dfa, self._phase, self._names, self._states = loops.dfa, loops.phase, names, states
        self._places = {state: place for place, state in enumerate(states)}
        self.skeleton = skeleton_of(loops.dfa, states, is_last, limits, loops.phase)
        # The image set that holds the first state, at the height reached so far.
        self._start = self.skeleton.roots[loops.phase[states[0]]]

    def open(self, event: PhasedToken | EventOutcome) -> _Passage:
        """Return the step that the part's first floor receives."""
        roots, singles = self.skeleton.roots, self.skeleton.singles
        if not isinstance(event, EventOutcome):
            return _Passage(
                roots[event.phase], event, roots[(event.phase + (event.token != EOS)) % len(roots)]
            )
        if event.move < 0 or event.move == self._states[0]:  # the floors start out at the first state
            return _Passage(singles[0], event, singles[0])
        return _Passage(
            singles[self._places.get(event.move, len(self._states))], event, roots[self._phase[event.move]]
        )

    def close(self, step: _Passage) -> PhasedToken | EventOutcome:
        """Return what later parts are told, once the image sets are single states."""
        if isinstance(step.event, EventOutcome):
            return step.event._replace(move=STAY) if step.event.move in self._places else step.event
        (place,), token = self.skeleton.states(step.before), step.event.token
        if place == len(self._states):
            return step.event
        answer = int(self._dfa.emits[self._states[place], token])
        if token == EOS:
            return EventOutcome(END, answer)
        target = self._dfa.rows[self._states[place]][token - FIRST_LETTER]
        return EventOutcome(STAY if target in self._places else target, answer)

    def add_floor(self, builder: TowerBuilder, height: int, number: int) -> None:
        """Add the floor that narrows image sets of this height to a tile. Lower ones pass through."""
        skeleton, heights = self.skeleton, self.skeleton.heights
        used = {image for step in builder.facts for image in (step.before, step.after)}
        images = sorted(image for image in used if heights[image] == height)
        if not images:
            return
        width = max(len(skeleton.tiles[image]) for image in images)
        # Code 0 must name the tile that holds the first state, so two places swap in every image set.
        places = list(range(width))
        if heights[self._start] == height:
            initial = skeleton.tile_around(self._start, skeleton.singles[0])
            places[0], places[initial] = initial, 0
            self._start = skeleton.tiles[self._start][initial]

        @cache
        def narrowed(image: int) -> list[int | None]:
            tiles = skeleton.tiles[image] if heights[image] == height else [image] * width
            return [tiles[place] if place < len(tiles) else None for place in places]

        def drive(step: _Passage) -> tuple[int, tuple[_Passage, int]]:
            before, event, after = step
            if heights[after] < height:
                return HOLD, (step, HOLD)
            moved = (
                before
                if isinstance(event, EventOutcome) or event.token == EOS
                else skeleton.moves[before][event.token - FIRST_LETTER]
            )
            write = HOLD if moved == after else places[skeleton.tile_around(after, moved)]
            return write, (step, write)

        def read(signal: tuple[_Passage, int]) -> Iterator[tuple[int, _Passage]]:
            (before, event, after), write = signal
            afters = narrowed(after) if write == HOLD else [narrowed(after)[write]] * width
            for code, (old, new) in enumerate(zip(narrowed(before), afters, strict=True)):
                if old is not None and new is not None:
                    yield code, _Passage(old, event, new)

        def describe_codes(chosen: list[int]) -> str:
            tiles = {x: [tile for code in chosen if (tile := narrowed(x)[code]) is not None] for x in images}
            return self._narrowing({image: some for image, some in tiles.items() if some})

        codes = Meanings.of(range(width), describe_codes)
        name = f"which part of {self._show(images[:1])}{' or the like' * (len(images) > 1)} holds the state"
        builder.add(Prime.U3, name, codes, drive, read, self._describe_signals, number)

    def _narrowing(self, tiles: dict[int, list[int]]) -> str:
        """Say that the state is in some tiles of an image set, and so not in the rest of it."""
        places = self.skeleton.states(*chain(*tiles.values())) if tiles else []
        states = [self._states[place] for place in places if place < len(self._states)]
        if len(states) < len(places) and not states:
            return f"the word has left or skipped {self._names.set_of(self._states)}"
        if states and len(states) == len(places) and set(states) <= set(self._dfa.sinks):
            return sink_name(self._dfa, states)

        def case(image: int) -> str:
            inside = set(self.skeleton.states(*tiles[image]))
            rest = [self.skeleton.singles[x] for x in self.skeleton.states(image) if x not in inside]
            return f"in {self._show(tiles[image])}" + (f" rather than {self._show(rest)}" if rest else "")

        return f"the state is {either(list(tiles), '; or ', case) or 'in none of these sets'}"

    def _show(self, images: list[int]) -> str:
        places = self.skeleton.states(*images)
        states = [self._states[place] for place in places if place < len(self._states)]
        return self._names.set_of(states, "any later state" if len(states) < len(places) else "")

    def _describe_signals(self, signals: list[tuple[_Passage, int]]) -> str:
        outcomes, tokens = [], dict[int, list[int]]()
        for (before, event, _), _ in signals:
            if isinstance(event, EventOutcome):
                outcomes.append(event)
            else:
                tokens.setdefault(before, []).append(event.token)

        def reading_in(image: int) -> str:
            return f"{reading(self._dfa.alphabet, tokens[image])} in {self._show([image])}"

        cases = [either(list(tokens), "; or ", reading_in)] if tokens else []
        return "; or ".join(
            cases + outcome_names(outcomes, lambda states: f"one of {self._names.set_of(states)}")
        )
