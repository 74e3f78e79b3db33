"""`synth export`."""

from pathlib import Path
from typing import Annotated

import typer

from synth.cli.console import note, print_json, progress
from synth.cli.groups import AsJson, ModelFolder, grouped
from synth.limits import Limits

_Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The Hugging Face folder.", show_default=False)
]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("export")(grouped(_export))


def _export(folder: ModelFolder, output: _Output, limits: Limits, as_json: AsJson = False) -> None:
    """Write a Hugging Face folder with hook points, which loads where nope-synth is not installed.

    Load it with AutoTokenizer and AutoModelForSequenceClassification, and trust_remote_code=True.
    """
    from synth.export import export_model

    with progress("export"):
        exported = export_model(folder, output, limits=limits)
    for text in exported.notes:
        note(f"note: {text}")
    if as_json:
        print_json({"folder": str(output), "proof": exported.proof and exported.proof.to_json()})
    else:
        print(f"wrote {output}; its README.md shows how to load it")
