"""Groups of options that several commands share, and the decorator that gives them to a command."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from synth.base.kinds import DTYPES, PROFILES
from synth.base.limits import Limits, option_of
from synth.base.options import Options
from synth.cli.language_options import optional_language, required_language
from synth.cli.panels import option
from synth.driver.spec import LanguageSpec

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
NoReuse = Annotated[bool, typer.Option("--no-reuse", help="Neither read nor write stored results.")]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a model that was changed after it was written.")
]
ModelFolder = Annotated[Path, typer.Argument(metavar="MODEL", help="A model folder.", show_default=False)]


def _options(
    attention: Annotated[
        str | None,
        option(
            "--attention", f"{', '.join(PROFILES)}. By default the first that will do.", "Model", "PROFILE"
        ),
    ] = None,
    dtype: Annotated[str, option("--dtype", f"{', '.join(DTYPES)}.", "Model", "TYPE")] = Options.dtype,
    layer_norm: Annotated[
        bool, option("--layer-norm", "Use both LayerNorms in each layer.", "Model")
    ] = False,
    predict: Annotated[
        str,
        option(
            "--predict",
            "verdict, for the whole word; or at every position: next (the symbols that can follow), state, "
            "or labels (those of a Moore or Mealy machine).",
            "Model",
            "KIND",
        ),
    ] = Options.predict,
    shallow: Annotated[
        bool, option("--shallow", "Let heads count, and take the profile with the fewest layers.", "Model")
    ] = False,
    period: Annotated[
        int, option("--period", "Add a position embedding that repeats after N positions.", "Model", "N")
    ] = Options.period,
    require_proof: Annotated[
        bool,
        option(
            "--require-proof/--no-require-proof",
            "Give no model, and exit code 3, if the proof passes its limit.",
            "Model",
        ),
    ] = Options.require_proof,
) -> Options:
    return Options(
        attention=attention,
        dtype=dtype,
        layer_norm=layer_norm,
        predict=predict,
        shallow=shallow,
        period=period,
        require_proof=require_proof,
    )


_LIMITS = [
    inspect.Parameter(
        limit.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=limit.default,
        annotation=Annotated[
            int, option(option_of(limit.name), f"Most {limit.metadata['counts']}.", "Limits", "N")
        ],
    )
    for limit in fields(Limits)
]
# A command's parameter of one of these types is built by a function, whose parameters become options.
GROUPS: dict[Any, Callable[..., Any]] = {
    LanguageSpec: required_language,
    LanguageSpec | None: optional_language,
    Options: _options,
    Limits: Limits,
}


def _members(build: Callable[..., Any]) -> list[inspect.Parameter]:
    return _LIMITS if build is Limits else list(inspect.signature(build).parameters.values())


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each parameter whose type is in `GROUPS` into its options."""
    spread: list[inspect.Parameter] = []
    builders: dict[str, Callable[..., Any]] = {}
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        build = next((make for kind, make in GROUPS.items() if kind == parameter.annotation), None)
        if build is None:
            spread.append(parameter)
        else:
            builders[parameter.name] = build
            spread += [member.replace(name=f"{parameter.name}_{member.name}") for member in _members(build)]

    def gather(**given: Any) -> None:
        for name, build in builders.items():
            given[name] = build(**{m.name: given.pop(f"{name}_{m.name}") for m in _members(build)})
        command(**given)

    gather.__name__, gather.__doc__ = command.__name__, command.__doc__
    gather.__annotations__ = {parameter.name: parameter.annotation for parameter in spread}
    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in spread]
    gather.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    return gather
