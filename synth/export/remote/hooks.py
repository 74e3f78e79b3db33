"""Hook points, with the names and calls that users of TransformerLens know."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from typing import Any

from torch import Tensor, nn

Hook = Callable[..., Tensor | None]  # called as hook(activation, hook=point)
Names = str | Iterable[str] | Callable[[str], bool]


class HookPoint(nn.Module):
    """A place where an activation can be read or replaced. PyTorch's own forward hooks work on it too."""

    name = ""

    @property
    def watched(self) -> bool:
        """Whether a hook is attached."""
        return bool(self._forward_hooks or self._forward_pre_hooks)

    def layer(self) -> int:
        """Return the number of the point's block."""
        if not self.name.startswith("blocks."):
            raise ValueError(f"{self.name} lies in no block")
        return int(self.name.split(".")[1])

    def forward(self, activation: Tensor) -> Tensor:
        """Hand hooks a copy, so that an edit in place cannot reach back to an earlier activation."""
        return activation.clone() if self.watched else activation


class Hooked(nn.Module):
    """A module that can be run with hooks on its hook points."""

    @property
    def hook_dict(self) -> dict[str, HookPoint]:
        """The hook points by name."""
        return {name: module for name, module in self.named_modules() if isinstance(module, HookPoint)}

    @contextmanager
    def hooks(self, fwd_hooks: Iterable[tuple[Names, Hook]] = ()) -> Iterator[None]:
        """Attach hooks for the length of a `with` block.

        Each pair has a name, several, or a test of names; and a function that is called as
        `function(activation, hook=point)`. It edits the activation, returns another, or only looks.
        """
        with ExitStack() as attached:
            for names, function in fwd_hooks:
                for point in self._points(names):
                    attached.enter_context(point.register_forward_hook(_forward_hook(function)))
            yield

    def run_with_hooks(self, *args: Any, fwd_hooks: Iterable[tuple[Names, Hook]] = (), **kwargs: Any) -> Any:
        """Return the model's output under the hooks, which are as for `hooks`."""
        with self.hooks(fwd_hooks):
            return self(*args, **kwargs)

    def run_with_cache(
        self, *args: Any, names_filter: Names | None = None, remove_batch_dim: bool = False, **kwargs: Any
    ) -> tuple[Any, dict[str, Tensor]]:
        """Return the model's output, and the activations by name.

        Without `names_filter` these include scores and patterns, whose size is quadratic in the length.
        """
        cache: dict[str, Tensor] = {}

        def keep(activation: Tensor, hook: HookPoint) -> None:
            if remove_batch_dim and len(activation) != 1:
                raise ValueError(f"remove_batch_dim needs a batch of one word, not {len(activation)}")
            cache[hook.name] = activation[0] if remove_batch_dim else activation

        with self.hooks([(self.hook_dict if names_filter is None else names_filter, keep)]):
            return self(*args, **kwargs), cache

    def _points(self, names: Names) -> list[HookPoint]:
        points = self.hook_dict
        if callable(names):
            chosen = [point for name, point in points.items() if names(name)]
            if not chosen:
                # An ablation that is never applied would pass for one without effect.
                warnings.warn("no hook point passes this test of names; `hook_dict` lists them", stacklevel=2)
            return chosen
        wanted = [names] if isinstance(names, str) else list(names)
        for name in wanted:
            if name not in points:
                raise KeyError(f"no hook point is named {name!r}; {nearest(name, points)}")
        return [points[name] for name in wanted]


def nearest(name: str, known: Iterable[str]) -> str:
    """Return the end of a message about a name that was not found."""
    return "the nearest are " + ", ".join(map(repr, get_close_matches(name, set(known), cutoff=0)))


def _forward_hook(function: Hook) -> Callable[[HookPoint, Any, Tensor], Tensor | None]:
    def call(point: HookPoint, inputs: Any, activation: Tensor) -> Tensor | None:
        result = function(activation, hook=point)
        if result is None:
            return None
        if not isinstance(result, Tensor) or result.shape != activation.shape:
            found = list(result.shape) if isinstance(result, Tensor) else type(result).__name__
            raise ValueError(
                f"a hook on {point.name} must return None or a tensor of shape {list(activation.shape)},"
                f" not {found}"
            )
        return result.to(activation)

    return call
