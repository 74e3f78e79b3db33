"""The `synth` command. It imports its libraries only once it is ready for Ctrl-C."""

import atexit
import gc
import signal
import sys
import threading

from synth.system.garbage import collecting_rarely

INTERRUPTED = 130  # what a shell reports for SIGINT


def main(arguments: list[str] | None = None) -> int:
    """Run the command line and return its exit code."""
    interrupted = threading.Event()

    def interrupt(number: int, frame: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    # A caller's own handler stays, and so does a shell's choice to ignore Ctrl-C in a background job.
    listens = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    try:
        if listens:
            signal.signal(signal.SIGINT, interrupt)
        if arguments is None:  # the process ends with the command, and need not search its modules for cycles
            atexit.register(gc.freeze)
        with collecting_rarely():
            from synth.cli.app import run

            return run(sys.argv[1:] if arguments is None else arguments)
    except BaseException as error:
        # An extension module that is interrupted while it loads raises an error of its own choosing.
        if isinstance(error, KeyboardInterrupt) or interrupted.is_set():
            return INTERRUPTED
        raise
    finally:
        if listens:
            signal.signal(signal.SIGINT, signal.default_int_handler)
