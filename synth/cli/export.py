"""`synth export`."""

from pathlib import Path
from typing import Annotated

import typer

from synth.base.limits import Limits
from synth.cli.console import note, print_json, progress
from synth.cli.groups import AsJson, ModelFolder, grouped
from synth.text.wording import counted

_Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="DIR", help="The Hugging Face folder.", show_default=False)
]
_Stock = Annotated[
    bool,
    typer.Option(
        "--stock", help="Write an ordinary transformer: no custom code, with gradients, on any kernel."
    ),
]
_Rotate = Annotated[
    int | None,
    typer.Option("--rotate", metavar="SEED", help="With --stock: put the residual stream in a random basis."),
]
_Force = Annotated[
    bool,
    typer.Option(
        "--force", help="Export weights that the proof refutes, or replace an export that was changed."
    ),
]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("export")(grouped(_export))


def _export(
    folder: ModelFolder,
    output: _Output,
    limits: Limits,
    stock: _Stock = False,
    rotate: _Rotate = None,
    force: _Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a Hugging Face folder, which loads where nope-synth is not installed.

    By default it holds the proved weights and code that rounds as they need, with hook points and no
    gradients; load it with trust_remote_code=True. With --stock it holds an ordinary transformer.
    """
    from synth.export import export_model

    with progress("export"):
        exported = export_model(folder, output, stock=stock, rotate=rotate, force=force, limits=limits)
    for text in exported.notes:
        note(f"note: {text}")
    if as_json:
        print_json(exported.to_json())
        return
    print(f"wrote {output}; its README.md shows how to load it")
    if summary := exported.stock:
        size = f"{counted(summary['blocks'], 'block')}, {counted(summary['parameters'], 'parameter')}"
        print(
            f"{summary['architecture']}, {size}; tested on {summary['check']['words']:,} words, with no proof"
        )
        print(summary["limits"])
