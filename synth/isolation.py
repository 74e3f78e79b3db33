"""Run work in a process of its own, so that a hang, a crash or a flood of memory costs only that work.

The process is started with `subprocess`. `multiprocessing` would import the caller's script again, and
it refuses to start from a daemonic process, such as one of a Celery pool.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

import psutil

from synth.allowance import DEFAULT_ALLOWANCE, Allowance
from synth.errors import LimitError, SynthError

T = TypeVar("T")
TICK = 0.05  # seconds between two looks at a child's clock and memory
_START_SECONDS = 60.0  # for starting and importing, which are not charged to the work
_BURST = 100  # messages read between two such looks, so that a chatty call is still stopped
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
_BOOT = "import sys; sys.path[:] = sys.argv[3:]; from synth.isolation import _serve; _serve(*sys.argv[1:3])"
_to_parent: Connection | None = None


class CrashError(SynthError):
    """The process died before it answered."""


def report_progress(text: str) -> None:
    """From work that runs in a `Child`, hand `text` to the parent's `progress`. Elsewhere, do nothing."""
    if _to_parent is not None:
        _to_parent.send(("progress", text))


class Child:
    """A process that runs calls one after another. It starts when needed, and dies with its parent.

    Use `call`, or `start`, then `poll` until it is true, then `result`. The allowance is enforced, and
    `progress` called, while the parent is in one of these. Only `kill` is safe from another thread.

    >>> with Child() as child:
    ...     child.call(pow, 2, 10)
    1024
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._outcome: tuple[str, Any] | None = ("error", SynthError("no call was started"))

    def __enter__(self) -> Child:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """The id of the process, if there is one."""
        return self._process.pid if self._process else None

    def fileno(self) -> int:
        """Return what `multiprocessing.connection.wait` watches during a call."""
        return self._channel.fileno()

    def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        allowance: Allowance = DEFAULT_ALLOWANCE,
        progress: Callable[[str], None] = lambda text: None,
    ) -> T:
        """Return `function(*arguments)`, computed in the process. Raises as `result` does."""
        self.start(function, *arguments, allowance=allowance, progress=progress)
        return self.result()

    def start(
        self,
        function: Callable[..., Any],
        *arguments: Any,
        allowance: Allowance = DEFAULT_ALLOWANCE,
        progress: Callable[[str], None] = lambda text: None,
    ) -> None:
        """Begin a call of a function from a module's top level. A call that still runs is given up."""
        request = pickle.dumps((function, arguments))
        # What earlier calls left in memory must not count against this one.
        if self._outcome is None or self._resident() > allowance.memory / 2:
            self.close()
        if self._process is None or self._process.poll() is not None:
            self._spawn()
        self._allowance, self._progress, self._outcome = allowance, progress, None
        self._deadline = time.monotonic() + _START_SECONDS + allowance.seconds
        with contextlib.suppress(OSError):  # `poll` reports the death
            self._channel.send_bytes(request)

    def poll(self, timeout: float = 0.0) -> bool:
        """Wait up to `timeout` seconds, and return whether the call has ended."""
        end = time.monotonic() + timeout
        while self._outcome is None:
            self._receive(max(0.0, min(TICK, end - time.monotonic())))
            if self._outcome is None:
                self._enforce()
            if time.monotonic() >= end:
                break
        return self._outcome is not None

    def result(self) -> Any:
        """Wait for the call's value.

        Raises the call's own `SynthError`, `LimitError` past the allowance, `CrashError` if the process
        died or was killed, and a plain `SynthError` for any other exception.
        """
        while self._outcome is None:
            self.poll(1.0)
        kind, value = self._outcome
        if kind == "error":
            raise value
        return value

    def kill(self) -> None:
        """Stop the process at once. A running call ends with `CrashError`; the next starts afresh."""
        if process := self._process:
            process.kill()
            process.wait()

    def close(self) -> None:
        """Stop the process and release its pipes."""
        if self._process is not None:
            self.kill()
            self._process = None
            self._channel.close()
            self._lifeline.close()
        self._outcome = self._outcome or ("error", CrashError("the job's process was stopped"))

    def _spawn(self) -> None:
        self.close()
        self._channel, channel = Pipe()
        lifeline, self._lifeline = Pipe(duplex=False)
        ends = (channel.fileno(), lifeline.fileno())
        threads = {f"{name}_NUM_THREADS": "1" for name in _ONE_THREAD} | {"VECLIB_MAXIMUM_THREADS": "1"}
        with channel, lifeline:
            try:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _BOOT, *map(str, ends), *map(str, sys.path)],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    pass_fds=ends,
                    env=os.environ | threads,
                    start_new_session=True,  # Ctrl-C is for the parent to handle
                )
            except OSError as error:
                raise CrashError(f"cannot start a process for the job: {error}") from error
        self._usage = psutil.Process(self._process.pid)

    def _receive(self, timeout: float) -> None:
        for _ in range(_BURST):
            if self._outcome is not None or not self._channel.poll(timeout):
                return
            try:
                kind, value = self._channel.recv()
            except (EOFError, OSError):
                self._abandon(CrashError(f"the job's process {self._fate()}"))
                return
            if kind == "begun":
                self._deadline = time.monotonic() + self._allowance.seconds
            elif kind == "progress":
                self._progress(value)
            else:
                self._outcome = kind, value
            timeout = 0.0

    def _enforce(self) -> None:
        if self._resident() > self._allowance.memory:
            self._abandon(self._allowance.out_of_memory())
        elif time.monotonic() > self._deadline:
            self._abandon(self._allowance.out_of_time())

    def _abandon(self, error: SynthError) -> None:
        self._outcome = "error", error
        self.close()

    def _resident(self) -> float:
        try:
            return self._usage.memory_info().rss / 2**20 if self._process else 0.0
        except psutil.Error:
            return 0.0

    def _fate(self) -> str:
        assert self._process is not None
        try:
            code = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return "stopped answering"
        return f"died of signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with {code}"


def _serve(channel: str, lifeline: str) -> None:
    """Answer calls until the parent goes. This is the child's whole life."""
    global _to_parent
    _die_with_parent(int(lifeline))
    os.set_inheritable(int(channel), False)
    _to_parent = Connection(int(channel))
    with contextlib.suppress(EOFError, OSError):
        while True:
            _to_parent.send_bytes(_answer(_to_parent, _to_parent.recv_bytes()))


def _answer(parent: Connection, request: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(request)
        parent.send(("begun", None))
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
