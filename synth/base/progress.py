"""How far a long stage has come. The work says so with `advance`, and whoever shows progress listens."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("progress", default=None)


def advance(detail: str) -> None:
    """Say how far the present stage is, such as "proving layer 12 of 128". Cheap if nobody listens."""
    if listener := _listener.get():
        listener(detail)


def step(name: str) -> AbstractContextManager[None]:
    """Put a name before all that `advance` says inside the block.

    >>> with listening(print), step("layer 3 of 4"):
    ...     advance("12 states")
    layer 3 of 4: 12 states
    """
    outer = _listener.get()
    return listening(lambda detail: outer(f"{name}: {detail}")) if outer else nullcontext()


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    """Pass what `advance` says inside the block to `listener`.

    >>> with listening(print):
    ...     advance("3 of 4 layers")
    3 of 4 layers
    """
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
