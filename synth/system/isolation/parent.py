"""The parent's side: starts the process, sends it calls and enforces their allowance."""

from __future__ import annotations

import contextlib
import os
import pickle
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

import psutil

from synth.base.allowance import DEFAULT_ALLOWANCE, Allowance
from synth.base.errors import SynthError
from synth.system.isolation.process import PING

T = TypeVar("T")
TICK = 0.05  # seconds between two looks at a child's clock and memory
_START_SECONDS = 60.0  # for starting and importing, which are not charged to the work
_ANSWER_SECONDS = 2.0  # for an idle process to show that it is not frozen
_BURST = 100  # messages read between two such looks, so that a chatty call is still stopped
_ONE_THREAD = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
# Without these, glibc hands the pages of each freed array back to the kernel, and faults them in again.
_ALLOCATOR = {"MALLOC_TOP_PAD_": str(2**22), "MALLOC_MMAP_THRESHOLD_": str(2**25)}
_BOOT = (
    "import sys; sys.path[:] = sys.argv[3:];"
    "import synth.system.isolation.process as p; p.serve(*sys.argv[1:3])"
)


class CrashError(SynthError):
    """The process died before it answered."""


class Child:
    """A process that runs calls one after another. It starts when needed, and dies with its parent.

    Use `call`, or `start`, then `poll` until it is true, then `result`. The allowance is enforced, and
    `progress` called, while the parent is in one of these. Only `kill` is safe from another thread.
    `detail` is the latest that the call has told `advance`, and `seconds` the time charged to it so far.

    >>> with Child() as child:
    ...     child.call(pow, 2, 10)
    1024
    """

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._outcome: tuple[str, Any] | None = ("error", SynthError("no call was started"))
        self._begun: float | None = None
        self.detail, self.seconds = "", 0.0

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
        spent: float = 0.0,
    ) -> None:
        """Begin a call of a function from a module's top level. A call that still runs is given up.

        `spent` seconds of the allowance have gone to earlier calls. A process that is frozen is replaced.
        """
        request = pickle.dumps((function, arguments))
        # What earlier calls left in memory must not count against this one.
        if self._outcome is None or self._resident() > allowance.memory / 2:
            self.close()
        # If `spent` is what the last call ended with, this is the same job's next step, and needs no ping.
        is_next_step = self._process is not None and 0 < spent == self.seconds
        if not (is_next_step or self._answers_ping()):
            self._spawn()
        self._allowance, self._progress, self._outcome = allowance, progress, None
        self._asked, self._begun, self.seconds, self.detail = time.monotonic(), None, spent, ""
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

    def _answers_ping(self) -> bool:
        if self._process is None:
            return False
        try:
            self._channel.send_bytes(PING)
            return self._has_message(_ANSWER_SECONDS) and self._channel.recv_bytes() == PING
        except (EOFError, OSError):
            return False

    def _has_message(self, timeout: float) -> bool:
        """Like `Connection.poll`, but without building a new selector for each call."""
        return bool(self._arrivals.poll(1000 * timeout))

    def _spawn(self) -> None:
        self.close()
        self._channel, channel = _pipe_with_timeout()
        self._arrivals = select.poll()
        self._arrivals.register(self._channel, select.POLLIN)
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
                    env=_ALLOCATOR | os.environ | threads,
                    start_new_session=True,  # Ctrl-C is for the parent to handle
                )
            except OSError as error:
                raise CrashError(f"cannot start a process for the job: {error}") from error
        self._usage = psutil.Process(self._process.pid)

    def _receive(self, timeout: float) -> None:
        for _ in range(_BURST):
            if self._outcome is not None or not self._has_message(timeout):
                return
            try:
                kind, value = self._channel.recv()
            except (EOFError, OSError):
                self._abandon(CrashError(f"the job's process {self._fate()}"))
                return
            if kind == "begun":
                self._begun = time.monotonic() - self.seconds
            elif kind == "progress":
                self.detail = ""
                self._progress(value)
            elif kind == "detail":
                self.detail = value
            else:
                self._charge()
                self._outcome = kind, value
            timeout = 0.0

    def _charge(self) -> None:
        if self._begun is not None:
            self.seconds = time.monotonic() - self._begun

    def _enforce(self) -> None:
        self._charge()
        if self._resident() > self._allowance.memory:
            self._abandon(self._allowance.out_of_memory())
        elif self.seconds > self._allowance.seconds:
            self._abandon(self._allowance.out_of_time())
        elif self._begun is None and time.monotonic() - self._asked > _START_SECONDS:
            self._abandon(CrashError(f"the job's process did not start within {_START_SECONDS:g} seconds"))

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


def _pipe_with_timeout() -> tuple[Connection, Connection]:
    """Return a pipe whose first end raises `OSError`, and does not hang, if the other stops mid-message."""
    near, far = socket.socketpair()
    for end in (near, far):
        end.setblocking(True)
    for option in (socket.SO_SNDTIMEO, socket.SO_RCVTIMEO):
        near.setsockopt(socket.SOL_SOCKET, option, struct.pack("ll", int(_START_SECONDS), 0))
    return Connection(near.detach()), Connection(far.detach())
