"""Choose a task's attention profile or, if none can accept its language, suggest options that would help."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from synth.base.errors import InexpressibleError, LimitError
from synth.base.kinds import Predict, Profile
from synth.base.limits import DEFAULT_LIMITS, Limits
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
        remedy, advice = _cheapest_remedy(task, analysis)
        cannot = "compute this machine" if options.predict == Predict.LABELS else "accept this language"
        message = f"no profile can {cannot}{given}. {analysis.explain('star_free')} {advice}"
    raise InexpressibleError(message, analysis.to_json() | {"remedy": remedy})


def _cheapest_remedy(task: Task, analysis: Analysis) -> tuple[Remedy | None, str]:
    """Return the least period that gives a model, or else a scratchpad, with a sentence that says so."""
    from synth.algebra import analyse

    named, no_period = task.options.attention, "No --period helps."
    try:
        if period := analysis.loops_of(task.language, task.limits).plain.least_period(task.limits):
            classes = analyse(task.language, task.limits, period).period_classes
            remedy: Remedy = {"period": period}
            if named and not classes[Profile(named).language_class]:
                remedy["attention"] = None
            return remedy, f"With --period {period}, a position embedding that repeats, there is a model."
    except LimitError as error:
        no_period = f"No --period was found: {error}."
    if task.options.predict == Predict.LABELS:
        return None, no_period
    remedy = {"scratchpad": True} | ({"period": 1} if task.options.period > 1 else {})
    if named in (Profile.SLIDING, Profile.SHARP):  # the runs of a DFA are strictly local
        remedy["attention"] = None
    return remedy, "With --scratchpad there is a model that writes the DFA's state after each letter."


def with_command(
    error: InexpressibleError,
    spec: LanguageSpec,
    options: Options,
    command: str = "compile",
    *extra: str,
    limits: Limits = DEFAULT_LIMITS,
) -> InexpressibleError:
    """Return a refusal that ends with a command line to paste, which is also its report's `command`.

    The line has the request's own options, the remedy, and the arguments `extra`.
    """
    if not (remedy := error.report.get("remedy")):
        return error
    request = [*_arguments(spec, remedy), *_arguments(options, remedy), *_arguments(limits, {}, "max-")]
    line = " ".join(map(_shell_word, ["synth", command, *request, *extra]))
    return InexpressibleError(f"{error}\n  {line}", error.report | {"command": line})


@contextmanager
def naming_the_command(*request: Any, limits: Limits = DEFAULT_LIMITS) -> Iterator[None]:
    """Pass each refusal in the block through `with_command`, whose other arguments these are."""
    try:
        yield
    except InexpressibleError as error:
        raise with_command(error, *request, limits=limits) from None


def _shell_word(text: str) -> str:
    """Quote an argument. A terminal would drop or change a raw control character, so those are escaped."""
    if text.isprintable():
        return shlex.quote(text)
    codes = text.encode(errors="surrogatepass")
    return "$'" + "".join(chr(x) if 32 <= x < 127 and x not in b"'\\" else f"\\x{x:02x}" for x in codes) + "'"


def _arguments(settings: LanguageSpec | Options | Limits, remedy: Remedy, prefix: str = "") -> Iterator[str]:
    """Yield the command-line options for those fields that, with the remedy, differ from their defaults."""
    for field in fields(settings):
        value = remedy.get(field.name, getattr(settings, field.name))
        option = prefix + field.name.replace("_", "-")
        if value == field.default:
            continue
        if isinstance(value, bool):
            yield f"--{option}" if value else f"--no-{option}"
        elif field.name == "automaton":  # the text of a file whose name is not known
            yield from ("--file", "FILE")
        else:
            yield from (f"--{option}", " ".join(value) if isinstance(value, tuple) else str(value))
