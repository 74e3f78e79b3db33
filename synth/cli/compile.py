"""`synth compile` and `synth classify`."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

import typer

from synth.cli.console import note, print_json, progress, read_language, read_with_notes
from synth.cli.groups import AsJson, NoReuse, grouped
from synth.cli.summary import describe
from synth.errors import InexpressibleError
from synth.limits import Limits
from synth.options import Options
from synth.spec import LanguageSpec

_Output = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="DIR", help="The model folder. By default, model-<digest> here."),
]
_SaveDfa = Annotated[
    Path | None,
    typer.Option(
        "--save-dfa", metavar="FILE", help="Write the minimal DFA: DOT for .dot, JFLAP for .jff, else JSON."
    ),
]


def register(app: typer.Typer) -> None:
    """Add the commands."""
    app.command("compile")(grouped(_compile))
    app.command("classify")(grouped(_classify))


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
    from synth.compiling import compile_reading, counters_would_help
    from synth.result import require_free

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


def _classify(
    language: LanguageSpec, limits: Limits, save_dfa: _SaveDfa = None, as_json: AsJson = False
) -> None:
    """Give the syntactic semigroup's size and the four classes, with a witness for each that fails."""
    from synth import catalog
    from synth.algebra import analyse
    from synth.language import save_automaton

    with progress("read") as stage:
        dfa = read_language(language, limits)
        if save_dfa is not None:
            save_automaton(dfa, save_dfa)
        stage("analyse")
        report: dict[str, Any] = analyse(dfa, limits).to_json() | {"catalog": catalog.matches(dfa)}
    if as_json:
        print_json(report)
    else:
        print("\n".join(describe(report)))
