"""Calls spread over several child processes."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import Any, TypeVar

from synth.base.allowance import Allowance
from synth.base.errors import SynthError
from synth.system.isolation import TICK, Child

K = TypeVar("K")
T = TypeVar("T")


def as_finished(
    function: Callable[..., T], calls: Mapping[K, tuple[Any, ...]], jobs: int, allowance: Allowance
) -> Generator[tuple[K, T | SynthError], None, None]:
    """Yield each call's key with its value or its error. Closing the generator kills the processes."""
    waiting = list(reversed(list(calls)))
    with ExitStack() as stack:
        idle = [stack.enter_context(Child()) for _ in range(min(jobs, len(waiting)))]
        busy: dict[Child, K] = {}
        due = 0.0
        while waiting or busy:
            while waiting and idle:
                child, key = idle.pop(), waiting.pop()
                child.start(function, *calls[key], allowance=allowance)
                busy[child] = key
            ready = wait([child.fileno() for child in busy], max(0.0, due - time.monotonic()))
            # A child that has sent nothing is looked at once a tick, for its clock and its memory.
            if is_due := time.monotonic() >= due:
                due = time.monotonic() + TICK
            for child in [x for x in busy if (is_due or x.fileno() in ready) and x.poll()]:
                idle.append(child)
                try:
                    value = child.result()
                except SynthError as error:
                    value = error
                yield busy.pop(child), value
