"""`synth learn`: the automaton that anyone's model has learnt."""

from pathlib import Path
from typing import Annotated

import typer

from synth.base.errors import InputError
from synth.cli import model_options as shared
from synth.cli.console import note, print_json, progress
from synth.cli.groups import AsJson, grouped
from synth.cli.summary import describe


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("learn")(grouped(_learn))


def _learn(
    folder: shared.AnyModel,
    alphabet: Annotated[str, typer.Option("--alphabet", metavar="CHARS", help="The symbols of its words.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="DOT for .dot, JFLAP for .jff, else JSON.")
    ],
    reading: shared.FolderKeywords,
    max_states: Annotated[
        int, typer.Option("--max-states", metavar="N", help="Stop before the automaton has more.")
    ] = 100,
    lengths: shared.Lengths = None,
    count: shared.Count = 40,
    seed: shared.Seed = 0,
    ignore_eos: shared.IgnoreEos = False,
    predict: shared.Predicts = None,
    as_json: AsJson = False,
) -> None:
    """Find by queries an automaton that fits a model, with its classes. This is no proof."""
    from synth.evaluation.learning import CAVEAT, learn
    from synth.language import save_automaton

    if output.is_file() and output.resolve().parent == folder.resolve():
        raise InputError(f"{output} is part of the model's folder, and would be lost; choose another file")
    with progress("learn"):
        learnt = learn(
            folder,
            alphabet,
            kind=predict,
            max_states=max_states,
            lengths=shared.listed_lengths(lengths),
            count=count,
            seed=seed,
            ignore_eos=ignore_eos,
            **reading,
        )
    save_automaton(learnt.dfa, output)
    found = learnt.evaluation
    for text in found.notes:
        note(f"note: {text}")
    if as_json:
        print_json(learnt.to_json())
        return
    lines = (
        describe(learnt.to_json(), explain=False) if learnt.analysis else [f"states     {learnt.dfa.states}"]
    )
    kinds = ", ".join(f"{x.kind} {x.words - x.wrong:,} of {x.words:,}" for x in found.by_kind)
    lines += [f"agreement  on {found.words - found.wrong:,} of {found.words:,} words: {kinds}"]
    lines += [f"stopped    {learnt.stopped}"] if learnt.stopped else []
    print("\n".join([*lines, f"wrote      {output}", CAVEAT]))
