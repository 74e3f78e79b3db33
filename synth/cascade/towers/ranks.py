"""Partially ordered automata, and so R-trivial languages, as a cascade of U2 (Theorem 49)."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from synth.base.graphs import longest_paths, members, strong_components
from synth.base.kinds import Prime
from synth.cascade.names import either
from synth.cascade.towers.form import ANY, Meanings, Method, Tower, TowerBuilder
from synth.language.transducer import UNREAD

PARTS_LEFT = "which parts of the DFA the word has entered and left for good"
END, STAY, IMPOSSIBLE = -1, -2, -3  # the moves that an event can cause, besides entering a node


class EventOutcome(NamedTuple):
    """What an event does: the node that it leads to or another move, and the machine's answer."""

    move: int
    answer: int = UNREAD


@dataclass(frozen=True)
class Ordered:
    """An automaton with no cycle but self-loops. It starts at node 0 and reads *events*, eos included."""

    successors: list[set[int]]  # without the node itself
    outcome: Callable[[int, Any], EventOutcome]  # of an event at a node
    effect: Callable[[Any], Hashable]  # equal for events that have the same outcome at every node
    node_name: Callable[[int], str]
    event_names: Callable[[list[Any]], str]  # says that one of these events happens

    @cached_property
    def ranks(self) -> list[list[int]]:
        """The nodes of each rank, which is the length of the longest path to a node."""
        graph = [sorted(targets) for targets in self.successors]
        return members(longest_paths(graph, strong_components(graph)))

    @property
    def floors(self) -> int:
        """The number of floors that `add_ranks` adds."""
        return len(self.ranks) - 1 + sum(len(nodes) > 1 for nodes in self.ranks)

    def node_names(self, nodes: list[int]) -> str:
        """Return "x or y" for some nodes."""
        return either(nodes, name=self.node_name)


class _Fact(NamedTuple):
    """What the floors up to some rank know about one position.

    With `event` None, the run is at or below that rank and `outcome` is what happens. Otherwise the
    run may be higher; `outcome` is what happens if it is still at that rank, or None if it is not.
    """

    outcome: EventOutcome | None
    event: Hashable | None = None

    @property
    def move(self) -> int:
        """The outcome's move. Where the run is known to be higher, nothing happens at this rank."""
        return STAY if self.outcome is None else self.outcome.move


def add_ranks(builder: TowerBuilder, ordered: Ordered, method: Method) -> Tower:
    """Finish a tower whose facts are the events of `ordered`.

    Nodes are ranked by the longest path to them. Each rank has a latch, "the run has left or skipped
    this rank". Above it, if the next rank has several nodes, more latches record which was entered:
    they see that first latch, and so are written once.
    """
    # Events that do the same at every node are one. Otherwise each floor would carry them all.
    alike: dict[Hashable, Any] = {}
    builder.restate(lambda event: _Fact(None, alike.setdefault(ordered.effect(event), event)))
    for number, nodes in enumerate(ordered.ranks):
        _add_choice(builder, ordered, nodes, number)
        if number + 1 < len(ordered.ranks):
            _add_exit(builder, ordered, nodes, number)
    return builder.finish(lambda fact: fact.outcome.answer if fact.outcome else UNREAD, method)


def _add_choice(builder: TowerBuilder, ordered: Ordered, nodes: list[int], rank: int) -> None:
    """Add the floor that records which node of a rank the run has entered, unless there is only one."""
    codes = {node: code for code, node in enumerate(nodes)}

    def read(fact: _Fact) -> Iterator[tuple[int, _Fact]]:
        if fact.event is None:
            yield 0, _Fact(fact.outcome._replace(move=STAY)) if fact.outcome and fact.move in codes else fact
        else:
            for node, code in codes.items():
                yield code, _Fact(ordered.outcome(node, fact.event), fact.event)

    if len(nodes) == 1:
        builder.restate(lambda fact: next(read(fact))[1])
        return
    builder.add(
        Prime.U2,
        f"the choice in rank {rank}",
        Meanings.of(nodes, lambda chosen: f"has entered {ordered.node_names(chosen)}"),
        lambda fact: (ANY if fact.move == END else codes.get(fact.move, 0), fact),
        read,
        partial(_describe, ordered, f"having reached rank {rank}"),
    )


def _add_exit(builder: TowerBuilder, ordered: Ordered, nodes: list[int], rank: int) -> None:
    """Add the latch that says that the run has left or skipped a rank."""

    def drive(fact: _Fact) -> tuple[int, _Fact]:
        # An outcome that is a node now always has a higher rank. Where the latch is set already, a
        # supposed outcome sets it again, which does no harm.
        return {STAY: 0, END: ANY, IMPOSSIBLE: ANY}.get(fact.move, 1), fact

    def read(fact: _Fact) -> Iterator[tuple[int, _Fact]]:
        if fact.move != IMPOSSIBLE:
            yield 0, _Fact(fact.outcome)
        if fact.event is not None:
            yield 1, _Fact(None, fact.event)

    codes = Meanings.of([False, True], lambda _: f"has left or skipped {ordered.node_names(nodes)}")
    where = f"in or past {ordered.node_names(nodes)}"
    builder.add(Prime.U2, f"the latch of rank {rank}", codes, drive, read, partial(_describe, ordered, where))


def _describe(ordered: Ordered, where: str, facts: list[_Fact]) -> str:
    """Say that one of these facts holds. `where` says how far the run has come if an event is still open."""
    events = [fact.event for fact in facts if fact.event is not None]
    outcomes = [fact.outcome or EventOutcome(STAY) for fact in facts if fact.event is None]
    reading = [f"{ordered.event_names(events)}, {where}"] if events else []
    return "; or ".join(reading + outcome_names(outcomes, ordered.node_names))


def outcome_names(outcomes: list[EventOutcome], node_names: Callable[[list[int]], str]) -> list[str]:
    """Return a phrase for each kind of outcome among these."""
    entered = sorted({outcome.move for outcome in outcomes if outcome.move >= 0})
    verdicts = sorted({outcome.answer for outcome in outcomes if outcome.move == END} - {UNREAD})
    answers = sorted({outcome.answer for outcome in outcomes if outcome.move == STAY})
    phrases = [f"this letter enters {node_names(entered)}"] if entered else []
    phrases += [f"the word ends here and is {'accepted' if verdict else 'rejected'}" for verdict in verdicts]
    if answers == [UNREAD]:
        phrases.append("the levels below have dealt with this letter")
    elif answers:
        phrases.append(
            f"the levels below have chosen output number {either([x for x in answers if x != UNREAD])}"
        )
    return phrases or ["the word ends here"] * bool(outcomes)
