"""`synth export`."""

from pathlib import Path
from typing import Annotated

import typer

from synth.base.limits import Limits
from synth.cli.console import note, print_json, progress
from synth.cli.groups import AsJson, ModelFolder, grouped

_Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The Hugging Face folder.", show_default=False)
]
_Stock = Annotated[
    bool,
    typer.Option(
        "--stock", help="Write an ordinary transformer: no custom code, with gradients, on any kernel."
    ),
]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("export")(grouped(_export))


def _export(
    folder: ModelFolder, output: _Output, limits: Limits, stock: _Stock = False, as_json: AsJson = False
) -> None:
    """Write a Hugging Face folder, which loads where nope-synth is not installed.

    By default it holds the proved weights and code that rounds as they need, with hook points and no
    gradients; load it with trust_remote_code=True. With --stock it holds an ordinary transformer.
    """
    from synth.export import export_model

    with progress("export"):
        exported = export_model(folder, output, stock=stock, limits=limits)
    for text in exported.notes:
        note(f"note: {text}")
    if as_json:
        print_json(exported.to_json())
        return
    print(f"wrote {output}; its README.md shows how to load it")
    if summary := exported.stock:
        size = (
            f"{summary['blocks']} block{'s' * (summary['blocks'] > 1)}, {summary['parameters']:,} parameters"
        )
        print(
            f"{summary['architecture']}, {size}; tested on {summary['check']['words']:,} words, with no proof"
        )
        print(summary["limits"])
