"""Signs that a JSON file, though it fits a known layout, was written in another."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from synth.language.formats.diagram import Diagram
from synth.language.formats.json_fields import Field
from synth.text.wording import quoted

_ORDER = "source, symbol, target"


@dataclass
class Usage:
    """The names that the transitions use in each role. Only a list of states could confirm them."""

    sources: set[str] = field(default_factory=set)
    symbols: set[str] = field(default_factory=set)
    targets: dict[str, str] = field(default_factory=dict)  # with the first place of each
    positional: bool = False  # whether some transition is a bare list

    def has_state(self, name: str) -> bool:
        """Return whether a transition leaves or enters this state."""
        return name in self.sources or name in self.targets

    def note_order(self, diagram: Diagram) -> None:
        """Say how lists were read whose symbols could all be states."""
        if self.positional and self.symbols and all(map(self.has_state, self.symbols)):
            diagram.note("order", f"symbols and states look alike; each transition was read as {_ORDER}")

    def question_targets(self, diagram: Diagram) -> None:
        """With no list of states, a misspelt or misplaced name would pass for a state that rejects."""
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
        if dead:
            diagram.note(
                "dead end",
                f"{quoted(dead[0])} at {self.targets[dead[0]]} is named only as a target, "
                "and was read as a state that rejects every word",
            )


def refuse_flags(finals: list[Field], diagram: Diagram) -> None:
    """Refuse `[0, 0, 1]` as accepting states: it is a flag for each state."""
    if len(finals) > 2 and all(type(final.value) is int and final.value in (0, 1) for final in finals):
        diagram.refuse(
            finals[0].place, "expected the accepting states, each once, not a 0 or 1 for each state"
        )
