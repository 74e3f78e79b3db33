"""The commands, and the exit code of each error. Each module of commands has a `register(app)`."""

from __future__ import annotations

import io
import os
import sys
from importlib import import_module
from typing import Annotated, Any

import typer

from synth.base.errors import InexpressibleError, InputError, LimitError, SynthError
from synth.base.version import __version__
from synth.cli.console import note, print_json
from synth.cli.strict import refuse_repeated_options

_COMMANDS = (
    "compile",
    "classify",
    "run",
    "verify",
    "batch",
    "catalog",
    "store",
    "report",
    "export",
    "sample",
    "train",
    "evaluate",
    "learn",
)
_CLOSED_PIPE = 141  # what a shell reports for SIGPIPE; 1 would say that the answer is no


def _version(wanted: bool) -> None:
    if wanted:
        print(f"nope-synth {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_version, is_eager=True)
    ] = False,
) -> None:
    """Compile a regular language to the weights of a transformer without position embeddings."""


def build_app(command: str | None = None) -> typer.Typer:
    """Return the command line. Plug-ins load only if `command` is not one of the compiler's own."""
    app = typer.Typer(
        callback=_root, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    # Building a command takes time, so one that has a module of its own is built without the others.
    for name in [command] if command in _COMMANDS else _COMMANDS:
        import_module(f"synth.cli.{name}").register(app)
    own = {entry.name for entry in app.registered_commands} | {entry.name for entry in app.registered_groups}
    if command is None or command not in own:
        from importlib.metadata import entry_points

        for plugin in entry_points(group="synth.commands"):
            plugin.load()(app)
    refuse_repeated_options(app)
    return app


def _fail(error: SynthError, as_json: bool) -> int:
    note(f"error: {error}")
    if as_json:
        document: dict[str, Any] = error.report if isinstance(error, InexpressibleError) else {}
        print_json(document | {"status": error.status, "error": str(error)})
    return error.exit_code


def run(arguments: list[str]) -> int:
    """Run the command line and return its exit code. Errors become messages here and nowhere else."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        code = _dispatch(arguments)
        _flush()
    except OSError as error:
        try:
            _flush()
        except OSError:  # Python would try again as it exits, and print a traceback
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _CLOSED_PIPE
        note(f"error: input or output failed: {error}")
        return SynthError.exit_code
    return code


def _flush() -> None:
    if sys.stdout is not None:
        sys.stdout.flush()


def _dispatch(arguments: list[str]) -> int:
    as_json = "--json" in arguments[: arguments.index("--") if "--" in arguments else None]
    try:
        # Typer words its own usage errors, except where a JSON document is owed.
        app = build_app(arguments[0] if arguments else None)
        return app(arguments, prog_name="synth", standalone_mode=not as_json) or 0
    except SystemExit as stop:
        if isinstance(stop.__context__, BrokenPipeError):  # Typer turns it into exit code 1
            return _CLOSED_PIPE
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except SynthError as error:
        return _fail(error, as_json)
    except MemoryError:
        return _fail(LimitError("this machine ran out of memory; the --max-… options bound a job"), as_json)
    except Exception as error:
        # Typer's usage errors have no public class that is the same in all its releases.
        if not hasattr(error, "format_message"):
            raise
        return _fail(InputError(error.format_message()), as_json)
