"""The isolated process's side: answers calls, passes on their progress, and dies with its parent."""

from __future__ import annotations

import contextlib
import fcntl
import gc
import os
import pickle
import signal
import threading
import time
import traceback
from multiprocessing.connection import Connection

from synth.base.errors import LimitError, SynthError
from synth.base.progress import listening
from synth.system.garbage import collecting_rarely

PING = b""  # an idle process sends this back, to show that it is not frozen
_DETAIL_SECONDS = 0.2  # between two details of progress
_COLLECTION_SECONDS = 0.25  # between two searches for garbage
_to_parent: Connection | None = None


def report_progress(text: str) -> None:
    """From work that runs in a `Child`, hand `text` to the parent's `progress`. Elsewhere, do nothing."""
    if _to_parent is not None:
        _to_parent.send(("progress", text))


def serve(channel: str, lifeline: str) -> None:
    """Answer calls until the parent goes. This is the child's whole life."""
    global _to_parent
    _die_with_parent(int(lifeline))
    os.set_inheritable(int(channel), False)
    _to_parent = Connection(int(channel))
    with contextlib.suppress(EOFError, OSError), collecting_rarely():
        collected = time.monotonic()
        while True:
            request = _to_parent.recv_bytes()
            _to_parent.send_bytes(PING if request == PING else _answer(_to_parent, request))
            # What calls left behind must not count against the memory of the next. Quick ones leave little.
            if time.monotonic() > collected + _COLLECTION_SECONDS:
                gc.collect(1)
                collected = time.monotonic()


def _answer(parent: Connection, request: bytes) -> bytes:
    due = 0.0

    def send_detail(detail: str) -> None:
        nonlocal due
        if time.monotonic() >= due:
            parent.send(("detail", detail))
            due = time.monotonic() + _DETAIL_SECONDS

    try:
        function, arguments = pickle.loads(request)
        parent.send(("begun", None))
        with listening(send_detail):
            return pickle.dumps(("value", function(*arguments)))
    except SynthError as error:
        return pickle.dumps(("error", error))
    except MemoryError:
        return pickle.dumps(("error", LimitError("this machine ran out of memory below --max-memory")))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{os.path.basename(frame.filename)}, line {frame.lineno}"
        return pickle.dumps(("error", SynthError(f"internal error: {error!r} in {place}")))


def _die_with_parent(lifeline: int) -> None:
    """End this process when the parent's end of the lifeline closes, as it does however the parent dies."""
    if hasattr(fcntl, "F_SETSIG"):
        # The kernel does it, even while compiled code holds the GIL. PR_SET_PDEATHSIG would too, but it
        # fires when the parent's *thread* ends.
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    parent, line = os.getppid(), Connection(lifeline, writable=False)

    def watch() -> None:
        # A fork of the parent may keep the lifeline open, so look at the parent's id as well.
        while not line.poll(0.5) and os.getppid() == parent:
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
