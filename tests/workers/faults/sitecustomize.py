"""Faults for the processes that run jobs. Python loads this file because its folder is on PYTHONPATH.

A letter in a language's alphabet chooses the fault. Each stage that runs is logged in the folder FAULTS.
"""

import os
import signal
import sys
import time
from pathlib import Path


def _hold(folder, name):
    from synth.base.progress import advance

    while not (folder / f"release-{name}").exists():
        advance("held by the test")
        time.sleep(0.02)


def _misbehave(folder, stage, alphabet):
    if "S" in alphabet:  # slow in every stage
        time.sleep(0.3)
    if stage != "decompose":
        return
    if "H" in alphabet:  # held until the test lets it go
        _hold(folder, alphabet)
    if "K" in alphabet:  # kills its process
        os.kill(os.getpid(), signal.SIGKILL)
    if "W" in alphabet:  # kills the Celery process, or the server, that started its process
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)
    if "M" in alphabet:  # floods the memory
        flood = b"x" * 250 * 2**20
        time.sleep(len(flood))
    if "E" in alphabet:
        raise ZeroDivisionError("a fault of the compiler")


def _watched(folder, stage, function):
    def run(subject, *arguments):
        alphabet = str(subject.task.language.alphabet)
        with open(folder / "stages", "a") as log:
            print(alphabet, stage, os.getpid(), file=log)
        _misbehave(folder, stage, alphabet)
        return function(subject, *arguments)

    return run


def _watched_report(folder, draw):
    """Log each drawing under its title, and hold those whose title starts with `held`."""

    def run(outcome, title, limits):
        with open(folder / "stages", "a") as log:
            print(title, "report", os.getpid(), file=log)
        if str(title).startswith("held"):
            _hold(folder, title)
        return draw(outcome, title, limits)

    return run


def _watched_classes(folder, further_report):
    """Hold the further classes of a language with the letter F."""

    def run(loops, *arguments):
        if "F" in str(loops.machine.alphabet):
            _hold(folder, "F")
        return further_report(loops, *arguments)

    return run


if "FAULTS" in os.environ and any("synth.system.isolation" in argument for argument in sys.orig_argv):
    from synth import algebra
    from synth.driver import pipeline
    from workers.jobs import outcome

    algebra.further_report = _watched_classes(Path(os.environ["FAULTS"]), algebra.further_report)
    outcome.draw_report = _watched_report(Path(os.environ["FAULTS"]), outcome.draw_report)
    for name in pipeline.STAGES:
        pipeline.STAGES[name] = _watched(Path(os.environ["FAULTS"]), name, pipeline.STAGES[name])
