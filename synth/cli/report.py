"""`synth report`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from synth.base.errors import InexpressibleError, InputError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cli.console import note, print_json, progress, read_with_notes
from synth.cli.groups import AsJson, NoReuse, grouped
from synth.driver.spec import LanguageSpec
from synth.system.atomic import refuse_replacing

if TYPE_CHECKING:
    from synth.views import Report

_Folder = Annotated[
    Path | None,
    typer.Argument(metavar="MODEL", help="A model folder. Without one, give --regex, --file or --name."),
]
_Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE.html", help="The page.")]
_Svg = Annotated[Path | None, typer.Option("--svg", metavar="DIR", help="Write each picture there as SVG.")]
_Word = Annotated[
    str | None, typer.Option("--word", metavar="WORD", help="The word to trace. By default, a short one.")
]
_Title = Annotated[str | None, typer.Option("--title", metavar="TEXT", help="The page's heading.")]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("report")(_without_bare_pattern(grouped(_report)))


def _without_bare_pattern(command: Callable[..., None]) -> Callable[..., None]:
    """Return the command without its pattern argument, so that a mistyped folder is not compiled as one."""

    def call(**given: Any) -> None:
        command(**given, language_pattern=None)

    kept = [p for p in inspect.signature(command).parameters.values() if p.name != "language_pattern"]
    call.__doc__, call.__annotations__ = command.__doc__, {p.name: p.annotation for p in kept}
    call.__signature__ = inspect.Signature(kept)  # type: ignore[attr-defined]
    return call


def _report(
    language: LanguageSpec | None,
    options: Options,
    limits: Limits,
    folder: _Folder = None,
    output: _Output = None,
    svg: _Svg = None,
    word: _Word = None,
    title: _Title = None,
    no_reuse: NoReuse = False,
    as_json: AsJson = False,
) -> None:
    """Write one page with the DFA, the semigroup, the classes, the cascade and a traced word."""
    if output is None and svg is None:
        raise InputError("say where to write: -o FILE.html for the page, or --svg DIR for its pictures")
    if output is not None and output.suffix.lower() in (".svg", ".png", ".pdf"):
        raise InputError(f"-o writes an HTML page, and {output} names none; --svg DIR writes the pictures")
    with progress("read") as stage:
        if folder is not None and language is None:
            _require_own_options(folder, options, output)
            page = _of_folder(folder, word, title, limits)
        elif language is not None and folder is None:
            _spare_input(language, output, svg)
            page = _of_language(language, options, word, title, limits, not no_reuse, stage)
        else:
            raise InputError("name either a model folder, or a language by --regex, --file or --name")
    written = []
    if output is not None:
        page.save(output)
        written.append(str(output))
    if svg is not None:
        written += [str(svg / name) for name in page.save_pictures(svg)]
    if as_json:
        print_json({"files": written})
    else:
        print("\n".join(f"wrote {path}" for path in written))


def _require_own_options(folder: Path, options: Options, output: Path | None) -> None:
    from synth.driver.folder import FILES
    from synth.model.exports import VOCABULARY

    if options != Options():
        raise InputError(
            "the options of a model, such as --dtype, need a language; a model folder has its own"
        )
    if output is None:
        return
    # An export holds more files than a model folder, and needs them all. Only a page may be replaced there.
    is_inside = output.resolve().parent == folder.resolve()
    is_other_file = output.is_file() and output.suffix.lower() not in (".html", ".htm")
    if is_inside and (output.resolve().name in (*FILES, VOCABULARY) or is_other_file):
        raise InputError(f"{output} is part of the model; choose another file")
    refuse_replacing(output, *(folder / name for name in FILES))


def _spare_input(language: LanguageSpec, output: Path | None, svg: Path | None) -> None:
    from synth.views.document import PICTURE_NAMES

    pictures = [] if svg is None else [svg / f"{name}.svg" for name in PICTURE_NAMES]
    for path in filter(None, [output, *pictures]):
        refuse_replacing(path, language.file)


def _of_folder(folder: Path, word: str | None, title: str | None, limits: Limits) -> "Report":
    from synth import views

    if not folder.exists():
        raise InputError(f"there is no model folder {folder}; to report on a pattern, give it with --regex")
    return views.report(folder, word=word, title=title, limits=limits)


def _of_language(
    language: LanguageSpec,
    options: Options,
    word: str | None,
    title: str | None,
    limits: Limits,
    reuse: bool,
    stage: Callable[[str], None],
) -> "Report":
    from synth import views
    from synth.driver.compiling import compile_reading
    from synth.driver.titles import title_of

    reading = read_with_notes(language, limits, options.predict)
    named = title_of(language)
    try:
        compiled = compile_reading(reading, options, limits, title=named, reuse=reuse, progress=stage)
    except InexpressibleError as refusal:
        note(f"note: the report has no model and no trace: {refusal}")
        return views.language_report(
            reading.dfa, refusal=refusal, title=title or named, limits=limits, notes=reading.notes
        )
    stage("draw")
    return views.report(compiled, word=word, title=title, limits=limits, prove_again=False)
