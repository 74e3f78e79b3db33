"""`synth evaluate`: test anyone's model against a language."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from synth.base.errors import InputError
from synth.base.limits import Limits
from synth.cli.console import note, print_json, progress, read_with_notes
from synth.cli.groups import AsJson, grouped
from synth.cli.panels import option
from synth.cli.sample import MAX_SIZE, MaxSize, parse_lengths
from synth.driver.spec import LanguageSpec

_WORDS, _FOLDER = "Words", "Hugging Face folders"


def register(app: typer.Typer) -> None:
    app.command("evaluate")(grouped(evaluate))


def evaluate(
    folder: Annotated[
        Path,
        typer.Argument(metavar="DIR", help="A Hugging Face folder, or a compiled model.", show_default=False),
    ],
    language: LanguageSpec,
    limits: Limits,
    beside: Annotated[
        Path | None,
        typer.Option("--beside", metavar="DIR", help="A second model, to compare with the first."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option("--plot", metavar="FILE.svg", help="Draw the accuracy by length.")
    ] = None,
    lengths: Annotated[
        str | None,
        option("--lengths", "Only these, such as 1-20,100-500:100. By default up to 512.", _WORDS, "LIST"),
    ] = None,
    count: Annotated[int, option("--count", "Random words of each length.", _WORDS, "N")] = 40,
    seed: Annotated[int, option("--seed", "The same seed gives the same words.", _WORDS, "N")] = 0,
    predict: Annotated[
        str | None,
        option("--predict", "verdict, next, state or labels. By default, by its class.", _FOLDER, "KIND"),
    ] = None,
    threshold: Annotated[
        float,
        option(
            "--threshold",
            "A next token is predicted from this share of the likeliest one's probability.",
            _FOLDER,
            "SHARE",
        ),
    ] = 0.01,
    separator: Annotated[
        str | None, option("--separator", "The text between two symbols.", _FOLDER, "TEXT")
    ] = None,
    trust_remote_code: Annotated[
        bool, option("--trust-remote-code", "Run the Python code in the folder.", _FOLDER)
    ] = False,
    max_size: MaxSize = MAX_SIZE,
    as_json: AsJson = False,
) -> None:
    """Test a model against a language: its accuracy by length, and where it goes wrong. This is no proof."""
    from synth.evaluation import accuracy_plot
    from synth.evaluation.run import evaluate_bound, open_model
    from synth.evaluation.words import Drawing

    if plot is not None and plot.suffix.lower() != ".svg":
        raise InputError(f"--plot writes SVG, so its file must end in .svg; found {plot}")
    ranges = None if lengths is None else list(parse_lengths(lengths))
    paths = [folder] if beside is None else [folder, beside]
    models = [open_model(path, predict, threshold, separator, trust_remote_code) for path in paths]
    machine = read_with_notes(language, limits, models[0][0]).dfa
    found = []
    for path, (kind, bind) in zip(paths, models, strict=True):
        drawing = Drawing(None if ranges is None else chain(*ranges), count, seed, max_size)
        with progress("evaluate"):
            found.append(evaluate_bound(bind, kind, machine, drawing))
        for text in found[-1].notes:
            note(f"note: {path}: {text}")
    if not as_json:
        print("\n\n".join(f"{path}: {replace(x, notes=())}" for path, x in zip(paths, found, strict=True)))
    if plot is not None:
        accuracy_plot(dict(zip(map(str, paths), found, strict=True))).save(plot)
        note(f"wrote {plot}")
    if as_json:
        print_json(found[0].to_json() | ({} if beside is None else {"beside": found[1].to_json()}))
