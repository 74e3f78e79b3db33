"""`synth train`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synth.base.kinds import DTYPES, PROFILES
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cli.console import print_json, progress, read_with_notes
from synth.cli.groups import AsJson, Force, grouped
from synth.cli.panels import option
from synth.cli.summary import describe
from synth.driver.spec import LanguageSpec
from synth.text.wording import counted

if TYPE_CHECKING:
    from synth.driver.result import Compiled

_MODEL, _TRAINING = "Model", "Training"
_Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The model folder.")]
_Attention = Annotated[
    str | None,
    option(
        "--attention", f"{', '.join(PROFILES)}. By default the first that can, or soft.", _MODEL, "PROFILE"
    ),
]
_Dtype = Annotated[str | None, option("--dtype", f"{', '.join(DTYPES)}. Usually the first.", _MODEL, "TYPE")]
_Predict = Annotated[str, option("--predict", "verdict, next, state or labels.", _MODEL, "KIND")]
_Period = Annotated[
    int, option("--period", "Add a position embedding that repeats after N positions.", _MODEL, "N")
]
_Layers = Annotated[int | None, option("--layers", "By default, chosen from the language.", _MODEL, "N")]
_Heads = Annotated[int | None, option("--heads", "Sharp or soft heads in a layer.", _MODEL, "N")]
_Width = Annotated[int | None, option("--width", "The width of the residual stream.", _MODEL, "N")]
_Lengths = Annotated[
    str | None, option("--lengths", "The lengths to train on, such as 0-40 or 4,8,16.", _TRAINING, "LIST")
]
_Steps = Annotated[int | None, option("--steps", "Steps of gradient descent, in all.", _TRAINING, "N")]
_Seed = Annotated[int, option("--seed", "The same seed gives the same weights.", _TRAINING, "N")]
_UntilProved = Annotated[
    bool, option("--until-proved", "Learn from the checker's refuting words until it has none.", _TRAINING)
]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("train")(grouped(_train))


def _train(
    language: LanguageSpec,
    limits: Limits,
    output: _Output,
    attention: _Attention = None,
    dtype: _Dtype = None,
    predict: _Predict = Options.predict,
    period: _Period = Options.period,
    layers: _Layers = None,
    heads: _Heads = None,
    width: _Width = None,
    lengths: _Lengths = None,
    steps: _Steps = None,
    seed: _Seed = 0,
    until_proved: _UntilProved = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Train a transformer on a language by gradient descent, then prove or refute what it learnt."""
    from synth.cli.sample import parse_lengths
    from synth.driver.folder import FILES, require_free
    from synth.driver.refusal import naming_the_command
    from synth.driver.titles import title_of
    from synth.system.atomic import refuse_replacing
    from synth.training.recipe import Recipe, listed_lengths
    from synth.training.run import train_reading

    recipe = Recipe(
        attention=attention,
        dtype=dtype,
        predict=predict,
        period=period,
        layers=layers,
        heads=heads,
        width=width,
        lengths=None if lengths is None else listed_lengths(chain.from_iterable(parse_lengths(lengths))),
        steps=steps,
        seed=seed,
        until_proved=until_proved,
    )
    require_free(output, force=force)
    for name in FILES:
        refuse_replacing(output / name, language.file)
    # The sizes are left out of a refusal's command, since they were chosen for a model that cannot exist.
    options = replace(recipe.options, require_proof=True)
    kept = ["--until-proved", "-o", str(output), *["--seed", str(seed)] * bool(seed)]
    with naming_the_command(language, options, "train", *kept, limits=limits), progress("read") as stage:
        reading = read_with_notes(language, limits, predict)
        trained = train_reading(reading, recipe, limits, stage, title_of(language))
    trained.save(output, force=force)
    if as_json:
        print_json(trained.report)
    else:
        about_language = {key: value for key, value in trained.report.items() if key != "model"}
        rows = (f"{heading:<11}{text}" for heading, text in (*_rows(trained), ("wrote", output)))
        print("\n".join([*describe(about_language, explain=False), *rows]))
    if until_proved and trained.report["proof"]["status"] != "proved":
        raise typer.Exit(1)


def _rows(trained: "Compiled") -> Iterator[tuple[str, str]]:
    """Yield a heading and a line each for the model, its training, each band of lengths and the proof."""
    model, training, proof = (trained.report[key] for key in ("model", "training", "proof"))
    kind = f"{model['profile']}, {model['dtype']}" + f", period {model['period']}" * (model["period"] > 1)
    sizes = [counted(model[f"{name}s"], name) for name in ("layer", "head", "parameter")]
    yield "model", f"{kind}: {sizes[0]}, {sizes[1]}, d_model {model['d_model']}, {sizes[2]}"
    lengths = training["lengths"]
    work = f"{counted(training['steps'], 'step')} on lengths {lengths[0]} to {lengths[-1]}"
    if training["until_proved"]:
        refuting = counted(len(training["refuting_words"]), "refuting word")
        work += f", {counted(training['attempts'], 'attempt')}, {refuting}"
    yield "training", f"{work}, seed {training['seed']}"
    for number, band in enumerate(training["accuracy"]):
        span = f"{band['shortest']}-{band['longest']}"
        yield "" if number else "accuracy", f"{band['accuracy']:>4.0%} on lengths {span}"
    yield "proof", _finding(proof, trained)
    if training["until_proved"] and proof["status"] != "proved":
        yield "", f"the budget of {counted(training['budget'], 'step')} is spent; raise it with --steps"


def _finding(proof: dict[str, Any], trained: "Compiled") -> str:
    if proof["status"] == "proved":
        return "proved for every length"
    if proof["status"] == "unknown":
        return f"unknown: {proof['reason']}"
    word = trained.model.alphabet.show(proof["word"])
    if "column" in proof:
        return f"refuted: after the word {word}, the column {proof['column']!r} is wrong"
    return (
        f"refuted: the model wrongly {'rejects' if trained.dfa.accepts(proof['word']) else 'accepts'} {word}"
    )
