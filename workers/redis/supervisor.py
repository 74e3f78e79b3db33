"""`synth worker`: keeps its Celery processes running, and sweeps up after any worker that has died."""

from __future__ import annotations

import logging
import os
import secrets
import subprocess
import sys
import threading
import time
from contextlib import suppress

from synth.base.allowance import DEFAULT_ALLOWANCE, Allowance
from workers.jobs.backend import worker_name
from workers.redis.backend import RedisBackend
from workers.redis.connection import WORKER_TIMEOUT, BrokerError, UnfitBrokerError
from workers.redis.ledger import Ledger
from workers.settings import Settings, process_count

# A stop takes at most the next two times plus half a second, within the ten seconds that Docker allows.
_GRACE_SECONDS = 6.0  # for a process to hand its job back
_FAREWELL_SECONDS = 1.0  # for Redis to hear that the worker has stopped
_START_SECONDS = 60.0  # for a process to give its first sign of life
_SILENT_SECONDS = 5.0  # after which a process no longer counts as taking jobs
_log = logging.getLogger("synth.worker")


def run_worker(
    settings: Settings | None = None,
    *,
    processes: int | None = None,
    allowance: Allowance = DEFAULT_ALLOWANCE,
    stop: threading.Event | None = None,
) -> None:
    """Work on the broker's jobs until `stop` is set or an exception, such as Ctrl-C's, arrives.

    `processes` jobs run at a time, by default one a processor. `allowance` is for jobs that bring none.
    On stopping, the jobs that run are handed back to the queue. While Redis is away, this waits for it.
    Raises `ServiceError` at the start if Redis is a cluster, may lose jobs, or denies the queues.
    """
    settings, stop = settings or Settings.from_environment(), stop or threading.Event()
    token = secrets.token_hex(8)  # a worker's name may come again, as in a restarted container
    pool = _Pool(settings, process_count(processes), allowance, token)
    sweeper = _Sweeper(settings, token)
    try:
        while not stop.is_set():
            if sweeper.pulse(pool.takes_jobs()):
                pool.tend()
            stop.wait(settings.pulse_seconds)
    finally:
        pool.stop()
        sweeper.sign_off()


class _Process(subprocess.Popen[bytes]):
    """A Celery process, which writes to its standard output as long as it takes messages or works on one."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        self.has_begun, self.silent_seconds = False, 0.0

    def listen(self) -> None:
        assert self.stdout is not None
        os.set_blocking(self.stdout.fileno(), False)
        with suppress(BlockingIOError):
            if os.read(self.stdout.fileno(), 2**16):
                self.has_begun, self.silent_seconds = True, 0.0

    def end(self) -> None:
        with self:
            self.kill()


class _Pool:
    """The Celery processes."""

    def __init__(self, settings: Settings, size: int, allowance: Allowance, token: str) -> None:
        limits = (str(allowance.seconds), str(int(allowance.memory)))
        self._command = [sys.executable, "-P", "-m", "workers.redis.tasks", *limits, token]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("CELERY_")}
        # The password travels in the environment, since every user can read a command line.
        self._environment = inherited | settings.to_environment() | {"OPENBLAS_NUM_THREADS": "1"}
        self._settings, self._size = settings, size
        self._processes: list[_Process] = []

    def takes_jobs(self) -> bool:
        """Return whether some process has lately shown that it takes messages, or works on one."""
        for process in self._processes:
            process.listen()
        return any(
            process.has_begun and process.silent_seconds < _SILENT_SECONDS and process.poll() is None
            for process in self._processes
        )

    def tend(self) -> None:
        """Replace the processes that have ended, or have been silent for a lease.

        Silence is counted in pulses at which Redis answers. So an outage is not held against a process,
        nor is a time in which the whole worker was frozen.
        """
        patience = max(self._settings.lease_seconds, _SILENT_SECONDS)
        for process in list(self._processes):
            if process.poll() is not None:
                fate = f"ended with {process.returncode}"
            elif process.silent_seconds >= (patience if process.has_begun else _START_SECONDS):
                fate = f"was silent for {process.silent_seconds:.0f} seconds"
            else:
                process.silent_seconds += self._settings.pulse_seconds
                continue
            _log.warning("Celery process %d %s; starting another", process.pid, fate)
            process.end()
            self._processes.remove(process)
        while len(self._processes) < self._size:
            self._processes.append(_Process(self._command, self._environment))

    def stop(self) -> None:
        for process in self._processes:
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in self._processes:
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0.0, deadline - time.monotonic()))
            process.end()


class _Sweeper:
    """Tells Redis whether this worker takes jobs, and sends a new message for each job that lacks one."""

    def __init__(self, settings: Settings, token: str) -> None:
        self._settings, self._token = settings, token
        self._ledger = RedisBackend(settings, WORKER_TIMEOUT)
        # This connection is opened early and then left idle. So a frozen Redis, which would answer no new
        # login, still finds the worker's last word on it when it wakes.
        self._farewell = Ledger(settings, _FAREWELL_SECONDS)
        self._name = worker_name()
        self._connected: bool | None = None
        self._has_begun = False
        self._resume = 0.0

    def pulse(self, takes_jobs: bool) -> bool:
        """Announce the worker if it takes jobs, and sweep. Returns whether Redis answers."""
        asked = time.monotonic()
        try:
            if not self._connected:
                self._ledger.require_fit()
                with suppress(BrokerError):
                    self._farewell.announce(self._name, alive=False)
            self._ledger.announce(self._name, takes_jobs)
            if self._connected is False or time.monotonic() - asked > self._settings.lease_seconds / 5:
                # No one could renew a lease while Redis was away, so its holder first gets the time to.
                self._resume = time.monotonic() + self._settings.lease_seconds
            if time.monotonic() >= self._resume:
                for id, stage in self._ledger.sweep():
                    _log.warning("job %s: queued again for %s", id, stage)
                    self._ledger.prompt(id, stage)
        except BrokerError as error:
            if isinstance(error, UnfitBrokerError) and not self._has_begun:
                raise
            if self._connected is not False:
                _log.warning("waiting: %s", error)
            self._connected = False
        else:
            if not self._connected:
                _log.info("worker %s is ready on %s", self._name, self._settings.broker)
            self._connected = self._has_begun = True
        return self._connected

    def sign_off(self) -> None:
        """Tell Redis that the worker has stopped.

        If Redis is down, the jobs still lose no try: a lease from before its restart is not counted.
        """
        with suppress(BrokerError):
            if self._has_begun:
                self._farewell.promptly(lambda: self._farewell.retire(self._name, self._token))
        self._farewell.close()
        self._ledger.close()
        _log.info("worker %s has stopped", self._name)
