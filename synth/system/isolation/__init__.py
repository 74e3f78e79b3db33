"""Run work in a process of its own, so that a hang, a crash or a flood of memory costs only that work.

The process is started with `subprocess`. `multiprocessing` would import the caller's script again, and
it refuses to start from a daemonic process, such as one of a Celery pool.
"""

from synth.system.isolation.parent import TICK, Child, CrashError
from synth.system.isolation.process import report_progress

__all__ = ["TICK", "Child", "CrashError", "report_progress"]
