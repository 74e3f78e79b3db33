"""Signs that a JSON file, though it fits a known layout, was written in another."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from synth.language.formats.diagram import Diagram
from synth.language.formats.doubts import reached
from synth.language.formats.json_fields import Field
from synth.text.wording import quoted

_ORDER = "source, symbol, target"


@dataclass
class Usage:
    """The names that the transitions use in each role. Only a list of states could confirm them."""

    sources: set[str] = field(default_factory=set)
    symbols: set[str] = field(default_factory=set)
    targets: dict[str, str] = field(default_factory=dict)  # with the first place of each
    triples: set[tuple[str, str, str]] = field(default_factory=set)  # the transitions that are bare lists

    def has_state(self, name: str) -> bool:
        """Return whether a transition leaves or enters this state."""
        return name in self.sources or name in self.targets

    def question_order(self, diagram: Diagram) -> None:
        """Refuse lists whose symbols could all be states, if they make as much sense in the other order."""
        if diagram.format or not (self.triples and all(map(self.has_state, self.symbols))):
            return
        swapped = {(source, target, symbol) for source, symbol, target in self.triples}
        if swapped != self.triples and _sense(swapped, diagram) >= _sense(self.triples, diagram):
            diagram.refuse(
                "",
                f"symbols and states look alike, so the order in a transition is in doubt; if it is "
                f'{_ORDER}, give --format json, or else write {{"from": …, "symbol": …, "to": …}}',
            )

    def question_targets(self, diagram: Diagram) -> None:
        """Question states that are only targets, since a misspelt name would pass for one that rejects."""
        live: set[Hashable] = {*self.sources, *diagram.starts, *diagram.finals}
        dead = [name for name in self.targets if name not in live]
        stuck = self.sources.isdisjoint([*diagram.starts, *self.targets])
        if (len(dead) == len(self.targets) and self.symbols & live) or (
            stuck and not self.symbols.isdisjoint(diagram.starts)
        ):
            diagram.refuse(
                next(iter(self.targets.values()), ""),
                f"states seem to stand where symbols should; the order is {_ORDER} "
                "(if it is so here, list the states)",
            )
        spellings = {str(name).casefold(): name for name in live}
        for name in dead:
            if name.casefold() in spellings:
                diagram.refuse(
                    self.targets[name],
                    f"{quoted(name)} is named only here, and may be a slip for "
                    f"{quoted(spellings[name.casefold()])}; if it is another state, list the states",
                )
        if dead:
            diagram.note(
                "dead end",
                f"{quoted(dead[0])} at {self.targets[dead[0]]} is named only as a target, "
                "and was read as a state that rejects every word",
            )


def _sense(triples: set[tuple[str, str, str]], diagram: Diagram) -> tuple[int, int]:
    """Score a reading of the transitions: its reachable states, then its distinct (source, symbol) pairs."""
    edges: set[tuple[Hashable, Hashable]] = {(source, target) for source, _, target in triples}
    return len(reached(edges, diagram.starts or [diagram.start])), len({triple[:2] for triple in triples})


def refuse_flags(finals: list[Field], diagram: Diagram) -> None:
    """Refuse `[0, 0, 1]` as accepting states: it is a flag for each state."""
    if len(finals) > 2 and all(type(final.value) is int and final.value in (0, 1) for final in finals):
        diagram.refuse(
            finals[0].place, "expected the accepting states, each once, not a 0 or 1 for each state"
        )
