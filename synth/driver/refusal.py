"""The profile for a task or, where none can accept its language, the least that must be added."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from synth.base.errors import InexpressibleError, LimitError
from synth.base.kinds import Predict, Profile
from synth.base.options import Options
from synth.driver.spec import LanguageSpec

if TYPE_CHECKING:
    from synth.algebra import Analysis
    from synth.driver.task import Task

Remedy = dict[str, Any]  # new values for some fields of `Options` and `LanguageSpec`


def choose_profile(task: Task, analysis: Analysis) -> Profile:
    """Return the profile to compile for, or raise `InexpressibleError`.

    The error's report has the witness, and under `remedy` the options with which the task would compile.
    """
    options, weakest = task.options, analysis.period_profile
    profile = Profile(options.attention or weakest or Profile.SOFT)
    if analysis.period_classes[profile.language_class]:
        return profile
    given = f" with a period of {options.period}" * (options.period > 1)
    if weakest:
        remedy: Remedy | None = {"attention": str(weakest)}
        problem = f"{profile} attention cannot accept this language{given}; --attention {weakest} can."
        message = f"{problem} {analysis.explain(profile.language_class)}"
    else:
        remedy, advice = _with_a_period(task) or _with_a_scratchpad(options)
        message = f"no profile can accept this language{given}. {analysis.explain('star_free')} {advice}"
    raise InexpressibleError(message, analysis.to_json() | {"remedy": remedy})


def _with_a_period(task: Task) -> tuple[Remedy, str] | None:
    from synth.algebra import analyse, least_period

    with suppress(LimitError):  # a period that passes a limit is no remedy
        if period := least_period(task.language, task.limits):
            classes, named = (
                analyse(task.language, task.limits, period).period_classes,
                task.options.attention,
            )
            remedy: Remedy = {"period": period}
            if named and not classes[Profile(named).language_class]:
                remedy["attention"] = None
            return remedy, f"With --period {period}, a position embedding that repeats, there is a model."
    return None


def _with_a_scratchpad(options: Options) -> tuple[Remedy | None, str]:
    if options.predict == Predict.LABELS:
        return None, "No --period helps within the limits."
    remedy: Remedy = {"scratchpad": True} | ({"period": 1} if options.period > 1 else {})
    if options.attention in (Profile.SLIDING, Profile.SHARP):  # the runs of a DFA are strictly local
        remedy["attention"] = None
    return remedy, "With --scratchpad there is a model that writes the DFA's state after each letter."


@contextmanager
def naming_the_command(
    spec: LanguageSpec, options: Options, command: str = "compile", *extra: str
) -> Iterator[None]:
    """End each refusal in the block with a command line that has its remedy, and the arguments `extra`."""
    try:
        yield
    except InexpressibleError as error:
        raise with_command(error, spec, options, command, *extra) from None


def with_command(
    error: InexpressibleError, spec: LanguageSpec, options: Options, command: str = "compile", *extra: str
) -> InexpressibleError:
    """Return a refusal that ends with a command line to paste, which is also its report's `command`."""
    if not (remedy := error.report.get("remedy")):
        return error
    spec, options = (replace(given, **_known_to(given, remedy)) for given in (spec, options))  # type: ignore[assignment]
    line = shlex.join(["synth", command, *_arguments(spec), *_arguments(options), *extra])
    return InexpressibleError(f"{error}\n  {line}", error.report | {"command": line})


def _known_to(settings: LanguageSpec | Options, remedy: Mapping[str, Any]) -> Remedy:
    return {field.name: remedy[field.name] for field in fields(settings) if field.name in remedy}


def _arguments(settings: LanguageSpec | Options) -> Iterator[str]:
    """Yield the command-line options for those fields that differ from their defaults."""
    for field in fields(settings):
        value, option = getattr(settings, field.name), field.name.replace("_", "-")
        if value == field.default:
            continue
        if isinstance(value, bool):
            yield f"--{option}" if value else f"--no-{option}"
        elif field.name == "automaton":  # the text of a file whose name is not known
            yield from ("--file", "FILE")
        else:
            yield from (f"--{option}", " ".join(value) if isinstance(value, tuple) else str(value))
