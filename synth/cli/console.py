"""Results go to standard output; notes and progress go to standard error."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from synth.base.progress import listening

if TYPE_CHECKING:
    from synth.base.limits import Limits
    from synth.driver.spec import LanguageSpec
    from synth.language import Reading
    from synth.language.dfa import Dfa

_QUIET_SECONDS = 1.0
_LINE_SECONDS = 2.0  # the least time between two lines on one stage, where lines cannot be redrawn


def print_json(document: Any) -> None:
    """Print the command's one JSON document."""
    print(json.dumps(document, indent=2))


def note(text: str) -> None:
    """Tell the user something that is no part of the result."""
    print(text, file=sys.stderr)


def read_language(spec: LanguageSpec, limits: Limits) -> Dfa:
    """Return a language's DFA, and print the notes on how it was understood."""
    return read_with_notes(spec, limits).dfa


def read_with_notes(spec: LanguageSpec, limits: Limits, predict: str = "verdict") -> Reading:
    """Read what a model with this kind of output is compiled from, and print the notes on it."""
    reading = spec.read_for(predict, limits)
    for text in reading.notes:
        note(f"note: {text}")
    if spec.regex and os.path.isfile(own := os.path.join(spec.regex, "language.json")):
        note(f"note: {spec.regex} was read as a pattern; for that model's language, use --file {own}")
    return reading


@contextmanager
def progress(first: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that names the present stage, which is shown with what `advance` says of it.

    Work that ends within a second shows nothing.
    """
    display = _Display(first)
    watcher = threading.Thread(target=display.watch, daemon=True)
    watcher.start()
    try:
        with listening(display.advance):
            yield display.begin
    finally:
        display.done.set()
        watcher.join()


class _Display:
    """The present stage and its detail. The work sets them, and another thread shows them."""

    def __init__(self, stage: str) -> None:
        self.done = threading.Event()
        self.begin(stage)

    def begin(self, stage: str) -> None:
        self._state = stage, f"{stage} …"

    def advance(self, detail: str) -> None:
        stage, _ = self._state
        self._state = stage, f"{stage}: {detail} …"

    def watch(self) -> None:
        if self.done.wait(_QUIET_SECONDS):
            return
        if sys.stderr.isatty():
            self._redraw()
        else:
            self._log()

    def _redraw(self) -> None:
        from rich.console import Console
        from rich.text import Text

        with Console(stderr=True).status(Text(self._state[1])) as status:
            while not self.done.wait(0.1):
                status.update(Text(self._state[1]))

    def _log(self) -> None:
        shown_stage, shown_line, due = None, None, 0.0
        while not self.done.is_set():
            stage, line = self._state
            if stage != shown_stage or (line != shown_line and time.monotonic() >= due):
                note(line)
                shown_stage, shown_line, due = stage, line, time.monotonic() + _LINE_SECONDS
            self.done.wait(0.1)
