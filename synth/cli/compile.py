"""`synth compile`."""

import hashlib
from pathlib import Path
from typing import Annotated

import typer

from synth.base.errors import InexpressibleError
from synth.base.limits import Limits
from synth.base.options import Options
from synth.cli.console import note, print_json, progress, read_with_notes
from synth.cli.groups import AsJson, NoReuse, grouped
from synth.cli.summary import describe
from synth.driver.spec import LanguageSpec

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
    as_json: AsJson = False,
) -> None:
    """Write the weights of a transformer that accepts exactly this language, and try to prove them.

    The last lines say whether the proof went through. It does unless it passes --max-explored-states.
    """
    from synth.driver.compiling import compile_reading, counters_would_help
    from synth.driver.result import require_free

    if output is not None:
        require_free(output)
    try:
        with progress("read") as stage:
            reading = read_with_notes(language, limits, options.predict)
            compiled = compile_reading(reading, options, limits, reuse=not no_reuse, progress=stage)
    except InexpressibleError as error:
        if not as_json:
            print("\n".join(describe(error.report, explain=False)), flush=True)
        raise
    folder = output or _default_folder(reading.dfa.key, options)
    compiled.save(folder)
    if as_json:
        print_json(compiled.report if output else compiled.report | {"folder": str(folder)})
    else:
        print("\n".join([*describe(compiled.report, explain=False), f"wrote      {folder}"]), flush=True)
        if not options.shallow and counters_would_help(compiled):
            advice = "--shallow" if options.attention is None else "--shallow, without --attention,"
            note(f"note: {advice} lets heads count, and gives this language fewer layers")


def _default_folder(language_key: str, options: Options) -> Path:
    """Name the folder after its content, so that no other model is overwritten."""
    # Scripts may hold these names, so an option takes part only if the first release had it or it is used.
    chosen = f"attention={options.attention!r}, dtype={options.dtype!r}, layer_norm={options.layer_norm}"
    chosen += f", {options.predict}" * (options.predict != Options.predict) + ", shallow" * options.shallow
    return Path("model-" + hashlib.sha256(f"{language_key} Options({chosen})".encode()).hexdigest()[:8])
