"""The options that name a language, which every command that takes one shares."""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from synth.base.errors import InputError
from synth.cli.panels import option
from synth.driver.bare import bare_pattern
from synth.driver.spec import LanguageSpec


def optional_language(
    pattern: Annotated[
        str | None,
        typer.Argument(
            metavar="LANGUAGE",
            help="A Python regex, matched against the whole word; with --syntax, a formula.",
        ),
    ] = None,
    regex: Annotated[
        str | None,
        option(
            "--regex", "The pattern, taken as it is typed, whatever it looks like.", "Language", "PATTERN"
        ),
    ] = None,
    file: Annotated[
        Path | None,
        option("--file", "An automaton: JSON, JFLAP, DOT, AT&T text or a table.", "Language", "PATH"),
    ] = None,
    name: Annotated[str | None, option("--name", "An entry of the catalog.", "Language", "NAME")] = None,
    alphabet: Annotated[
        str | None,
        option("--alphabet", "By default, the symbols that the language names.", "Language", "CHARS"),
    ] = None,
    complement: Annotated[
        bool, option("--complement", "Take the complement over the alphabet.", "Language")
    ] = False,
    syntax: Annotated[
        str | None,
        option(
            "--syntax",
            "python (the default); textbook, with + for union, & and ~; or a temporal formula that holds at "
            "the first position (ltl) or at the last (past-ltl).",
            "Language",
            "SYNTAX",
        ),
    ] = None,
    propositions: Annotated[
        bool, option("--propositions", "A symbol is a set of the formula's atoms, such as {p,q}.", "Language")
    ] = False,
    reverse: Annotated[bool, option("--reverse", "Mirror the words.", "Language")] = False,
    up_to: Annotated[
        int | None,
        option("--up-to", "Keep the words of at most N symbols, after --complement.", "Language", "N"),
    ] = None,
    scratchpad: Annotated[
        bool,
        option(
            "--scratchpad", "Follow each symbol with the state that it leads to, last of all.", "Language"
        ),
    ] = False,
    format: Annotated[
        str | None,
        option(
            "--format",
            "What the file is, where its content does not tell (docs/files.md).",
            "Language",
            "NAME",
        ),
    ] = None,
    start: Annotated[str | None, option("--start", "The file's start state.", "Language", "STATE")] = None,
) -> LanguageSpec | None:
    if pattern is not None and regex is not None:
        raise InputError("give the pattern once: as an argument or with --regex")
    regex = regex if pattern is None else pattern
    how: dict[str, Any] = {
        "alphabet": alphabet,
        "complement": complement,
        "syntax": LanguageSpec.syntax if syntax is None else syntax,
        "propositions": propositions,
        "reverse": reverse,
        "up_to": up_to,
        "scratchpad": scratchpad,
        "format": format,
        "start": start,
    }
    if regex is None and file is None and name is None:
        if given := [key for key, value in how.items() if value != getattr(LanguageSpec, key)]:
            raise InputError(f"--{given[0].replace('_', '-')} needs a language: a pattern, --file or --name")
        return None
    if pattern is not None and syntax is None and file is None and name is None:
        return replace(bare_pattern(pattern), **how)
    if how["syntax"] != "python" and regex is None:
        raise InputError("--syntax applies to a pattern, not to --file or --name")
    return LanguageSpec(regex=regex, file=file, name=name, **how)


@functools.wraps(optional_language)
def required_language(**given: Any) -> LanguageSpec:
    spec = optional_language(**given)
    if spec is None:
        raise InputError("name a language: a pattern such as '(ab)*', --file PATH or --name NAME")
    return spec
