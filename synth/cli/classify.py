"""`synth classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from synth.base.limits import Limits
from synth.cli.console import print_json, progress, read_language
from synth.cli.groups import AsJson, grouped
from synth.cli.summary import describe
from synth.driver.spec import LanguageSpec
from synth.system.atomic import refuse_replacing

_SaveDfa = Annotated[
    Path | None,
    typer.Option(
        "--save-dfa", metavar="FILE", help="Write the minimal DFA: DOT for .dot, JFLAP for .jff, else JSON."
    ),
]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("classify")(grouped(_classify))


def _classify(
    language: LanguageSpec, limits: Limits, save_dfa: _SaveDfa = None, as_json: AsJson = False
) -> None:
    """Say which classes a language is in, with witnesses, and what that means for a transformer."""
    from synth import catalog
    from synth.algebra import classify
    from synth.catalog.own import own_path
    from synth.language import save_automaton

    if save_dfa is not None:
        refuse_replacing(save_dfa, language.file, own_path(language.name or ""))
    with progress("read") as stage:
        dfa = read_language(language, limits)
        if save_dfa is not None:
            save_automaton(dfa, save_dfa)
        stage("analyse")
        report: dict[str, Any] = classify(dfa, limits).to_json() | {"catalog": catalog.matches(dfa)}
    if as_json:
        print_json(report)
    else:
        print("\n".join(describe(report)))
