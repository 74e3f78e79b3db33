"""`synth evaluate`: test anyone's model against a language."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synth.base.errors import InputError
from synth.base.limits import Limits
from synth.cli import model_options as shared
from synth.cli.console import note, print_json, progress, read_with_notes
from synth.cli.groups import AsJson, grouped
from synth.cli.panels import option
from synth.cli.sample import MAX_SIZE, MaxSize
from synth.driver.spec import LanguageSpec
from synth.system.atomic import refuse_replacing

if TYPE_CHECKING:
    from synth.language.alphabet import Word
    from synth.language.transducer import Transducer


def register(app: typer.Typer) -> None:
    app.command("evaluate")(grouped(evaluate))


def evaluate(
    folder: shared.AnyModel,
    language: LanguageSpec,
    limits: Limits,
    reading: shared.FolderKeywords,
    beside: Annotated[
        Path | None,
        typer.Option("--beside", metavar="DIR", help="A second model, to compare with the first."),
    ] = None,
    plot: Annotated[
        Path | None, typer.Option("--plot", metavar="FILE.svg", help="Draw the accuracy by length.")
    ] = None,
    words: Annotated[
        Path | None, option("--words", "Test the words of this list, and no others.", shared.WORDS, "FILE")
    ] = None,
    ignore_eos: shared.IgnoreEos = False,
    lengths: shared.Lengths = None,
    count: shared.Count = 40,
    seed: shared.Seed = 0,
    predict: shared.Predicts = None,
    max_size: MaxSize = MAX_SIZE,
    as_json: AsJson = False,
) -> None:
    """Test a model against a language: its accuracy by length, and where it goes wrong. This is no proof."""
    from synth.evaluation import accuracy_plot
    from synth.evaluation.hugging_face import FolderOptions
    from synth.evaluation.opening import open_model
    from synth.evaluation.run import evaluate_opened
    from synth.evaluation.words import Drawing

    if plot is not None and plot.suffix.lower() != ".svg":
        raise InputError(f"--plot writes SVG, so its file must end in .svg; found {plot}")
    if plot is not None:
        refuse_replacing(plot, language.file, words)
    paths = [folder] if beside is None else [folder, beside]
    models = [open_model(path, predict, FolderOptions(**reading)) for path in paths]
    machine = read_with_notes(language, limits, models[0].kind).dfa
    given = None if words is None else _read_words(words, machine)
    found = []
    for path, model in zip(paths, models, strict=True):
        drawing = Drawing(shared.listed_lengths(lengths), count, seed, max_size, given)
        with progress("evaluate"):
            found.append(evaluate_opened(model, machine, drawing, ignore_eos))
        for text in found[-1].notes:
            note(f"note: {path}: {text}")
    if not as_json:
        print("\n\n".join(f"{path}: {replace(x, notes=())}" for path, x in zip(paths, found, strict=True)))
    if plot is not None:
        accuracy_plot(dict(zip(map(str, paths), found, strict=True))).save(plot)
        note(f"wrote {plot}")
    if as_json:
        print_json(found[0].to_json() | ({} if beside is None else {"beside": found[1].to_json()}))


def _read_words(path: Path, language: Transducer) -> list[Word]:
    """Return the words of a list as `run --words` reads it. Any labels must be the language's."""
    from synth.language.dfa import Dfa
    from synth.language.word_lists.word_list import WordList
    from synth.text.decoding import read_text

    word_list = WordList(read_text(path), language.alphabet, str(path))
    listed = [entry for batch in word_list.batches() for entry in batch]
    for text in word_list.notes:
        note(f"note: {text}")
    for entry in listed:
        if isinstance(language, Dfa) and entry.label not in (None, language.accepts(entry.word)):
            raise InputError(f"{path}, line {entry.line}: the word's label is not the language's verdict")
    return [entry.word for entry in listed]
