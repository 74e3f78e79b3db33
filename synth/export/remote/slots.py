"""The ground truth: what each coordinate of the residual stream means, and where."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class NamedSlot:
    """Coordinate `index` means `name` from stage `first` to stage `last`, both included.

    Stage 0 is the embedding, 2i + 1 follows layer i's attention and 2i + 2 its MLP. `wire` is the wire
    of `cascade.json` whose value the slot holds, or None for a gadget's own workings. Where those
    stand for a counter, a flip-flop or an input, `part` is its id, and `encoding` and `offset` say how.
    """

    index: int
    name: str
    first: int
    last: int
    wire: str | None = None
    encoding: str | None = None
    part: str | None = None
    offset: int = 0

    @property
    def hooks(self) -> list[str]:
        """The hook points at which the coordinate has this meaning, one for each stage."""
        return [_hook_after(stage) for stage in range(self.first, self.last + 1)]

    @property
    def hook(self) -> str:
        """The first of `hooks`: patch there, and every reader of the slot sees it."""
        return _hook_after(self.first)


def stage_hooks(layers: int) -> dict[str, int]:
    """Return the stage of each hook point on the residual stream."""
    before = {f"blocks.{i}.hook_resid_pre": 2 * i for i in range(layers)}
    return before | {_hook_after(stage): stage for stage in range(2 * layers + 1)}


def _hook_after(stage: int) -> str:
    if stage == 0:
        return "hook_embed"
    return f"blocks.{(stage - 1) // 2}.hook_resid_{'mid' if stage % 2 else 'post'}"
