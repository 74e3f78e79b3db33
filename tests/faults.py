"""Work that misbehaves on purpose. A child process imports it from here by name."""

import os
import re
import signal
import time

import psutil

from synth.base.errors import InexpressibleError, InputError
from synth.system.isolation import report_progress


def hang_in_compiled_code():
    """Backtrack for ever without once releasing the GIL."""
    report_progress("hanging")
    re.fullmatch("(a+)+b", "a" * 200)


def chatter():
    while True:
        report_progress("more")


def flood(mebibytes):
    held = b"x" * (mebibytes << 20)
    time.sleep(60)
    return len(held)


def leak(mebibytes):
    leak.held = b"x" * (mebibytes << 20)


def crash():
    os.kill(os.getpid(), signal.SIGKILL)


def refuse():
    raise InputError("bad input at line 3")


def answer_no():
    raise InexpressibleError("no profile", {"states": 2})


def run_out_of_memory():
    raise MemoryError


def count_to(last):
    for number in range(1, last + 1):
        report_progress(str(number))
    print("noise that must not reach the parent's output", flush=True)
    return last


def batch_work(spec, folder, settings):
    """Misbehave as the input's id says. `gated` waits while the file that GATE names exists."""
    from synth.batch.work import work

    while folder.name == "gated" and os.path.exists(os.environ["GATE"]):
        time.sleep(0.02)
    faults = {"hangs": lambda: time.sleep(600), "crashes": crash, "floods": lambda: flood(400)}
    faults.get(folder.name, lambda: None)()
    return work(spec, folder, settings)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
