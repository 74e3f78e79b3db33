"""`synth compile`."""

import hashlib
import json
from pathlib import Path
from typing import Annotated

import typer

from synth.base.errors import InexpressibleError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cli.console import note, print_json, progress, read_with_notes
from synth.cli.groups import AsJson, Force, NoReuse, grouped
from synth.cli.summary import describe
from synth.driver.spec import LanguageSpec
from synth.system.atomic import refuse_replacing

_Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="The model folder. By default, model-<digest> here."),
]


def register(app: typer.Typer) -> None:
    """Add the command."""
    app.command("compile")(grouped(_compile))


def _compile(
    language: LanguageSpec,
    options: Options,
    limits: Limits,
    output: _Output = None,
    no_reuse: NoReuse = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write the weights of a transformer that accepts exactly this language, and prove them."""
    from synth.driver.compiling import compile_reading, counters_would_help
    from synth.driver.folder import FILES, require_free
    from synth.driver.refusal import naming_the_command
    from synth.driver.titles import title_of

    if output is not None:
        require_free(output, force=force)
    try:
        kept = ["-o", str(output)] if output else []
        with (
            naming_the_command(language, options, "compile", *kept, limits=limits),
            progress("read") as stage,
        ):
            reading = read_with_notes(language, limits, options.predict)
            compiled = compile_reading(
                reading, options, limits, title=title_of(language), reuse=not no_reuse, progress=stage
            )
    except InexpressibleError as error:
        if not as_json:
            print("\n".join(describe(error.report, explain=False)), flush=True)
        raise
    folder = output or _default_folder(reading.dfa.key, options)
    for name in FILES:
        refuse_replacing(folder / name, language.file)
    compiled.save(folder, force=force)
    if as_json:
        print_json(compiled.report if output else compiled.report | {"folder": str(folder)})
    else:
        print("\n".join([*describe(compiled.report, explain=False), f"wrote      {folder}"]), flush=True)
        if not options.shallow and counters_would_help(compiled):
            advice = "--shallow" if options.attention is None else "--shallow, without --attention,"
            note(f"note: {advice} lets heads count, and gives this language fewer layers")


def _default_folder(language_key: str, options: Options) -> Path:
    """Name the folder after the language and the options, so that no other model is overwritten."""
    chosen = {name: value for name, value in options.to_json().items() if name != "require_proof"}
    return Path("model-" + hashlib.sha256(json.dumps([language_key, chosen]).encode()).hexdigest()[:8])
