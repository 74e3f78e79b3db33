"""`synth sample`: labelled words, as JSON Lines."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from synth.base.errors import InputError
from synth.base.limits import Limits
from synth.cli.console import note, print_json, progress, read_language, read_with_notes
from synth.cli.groups import AsJson, grouped
from synth.cli.panels import option
from synth.driver.spec import LanguageSpec, Syntax
from synth.system.atomic import refuse_replacing, replacing
from synth.text.wording import counted

if TYPE_CHECKING:
    from synth.language.alphabet import Alphabet

_PART = re.compile(r"\s*([0-9]{1,18})(?:-([0-9]{1,18})(?::([1-9][0-9]{0,17}))?)?\s*")
_HARD = "Harder words"
MaxSize = Annotated[int, option("--max-size", "Most letters, and counts, in a sample.", "Limits", "N")]
MAX_SIZE = 20_000_000  # as in `synth.sampling`, which `--help` must not wait for


def register(app: typer.Typer) -> None:
    app.command("sample")(grouped(sample))


def sample(
    language: LanguageSpec,
    limits: Limits,
    lengths: Annotated[
        str, typer.Option("--lengths", metavar="LIST", help="Lengths and ranges, such as 1-20,100-500:100.")
    ] = "1-20",
    count: Annotated[
        int, typer.Option("--count", metavar="N", help="Words of each length; half are accepted.")
    ] = 10,
    seed: Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same words.")] = 0,
    near_misses: Annotated[
        float,
        typer.Option(
            "--near-misses",
            metavar="SHARE",
            help="The share of rejected words one edit from an accepted one.",
        ),
    ] = 0.5,
    distinct: Annotated[bool, typer.Option("--distinct", help="Give no word twice.")] = False,
    one_sided: Annotated[
        bool, typer.Option("--one-sided", help="Keep lengths at which all words get the same verdict.")
    ] = False,
    accepted_only: Annotated[
        bool, typer.Option("--accepted-only", help="Give accepted words alone, as a language model needs.")
    ] = False,
    predict: Annotated[
        str,
        typer.Option("--predict", metavar="KIND", help="Add each position's outputs: next, state or labels."),
    ] = "verdict",
    weights: Annotated[
        list[str] | None,
        option("--weight", "Make a symbol W times as likely; can be repeated.", _HARD, "SYMBOL=W"),
    ] = None,
    cycles: Annotated[
        float, option("--cycles", "The share of words that repeat cycles of the DFA.", _HARD, "SHARE")
    ] = 0.0,
    within: Annotated[
        str | None, option("--within", "Draw the rejected words from this second language.", _HARD, "PATTERN")
    ] = None,
    within_file: Annotated[
        Path | None, option("--within-file", "The same, from an automaton.", _HARD, "PATH")
    ] = None,
    within_name: Annotated[
        str | None, option("--within-name", "The same, from the catalog.", _HARD, "NAME")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    max_size: MaxSize = MAX_SIZE,
    as_json: AsJson = False,
) -> None:
    """Write seeded, balanced words of a language with their labels, as JSON Lines."""
    from synth import sampling
    from synth.catalog.own import own_path

    if output is not None:
        entries = (own_path(name or "") for name in (language.name, within_name))
        refuse_replacing(output, language.file, within_file, *entries)
    ranges = list(parse_lengths(lengths))
    dfa = read_with_notes(language, limits, predict).dfa
    second = _second_language(language, dfa.alphabet, within, within_file, within_name)
    within_dfa = None if second is None else read_language(second, limits)
    with progress("sample"):
        data = sampling.sample(
            dfa,
            (length for part in ranges for length in part),
            count,
            seed=seed,
            near_misses=near_misses,
            distinct=distinct,
            one_sided=one_sided,
            max_size=max_size,
            predict=predict,
            weights=_parse_weights(weights or []),
            within=within_dfa,
            cycles=cycles,
            accepted_only=accepted_only,
            limits=limits,
        )
    for text in data.notes:
        note(f"note: {text}")
    summary = {"alphabet": str(dfa.alphabet), "seed": seed, "words": len(data), "notes": data.notes}
    if output is not None:
        with replacing(output) as stream:
            stream.writelines(json.dumps(line).encode() + b"\n" for line in data)
        note(f"wrote {counted(len(data), 'word')} to {output}")
    if as_json:
        print_json(summary | ({"examples": list(data)} if output is None else {"file": str(output)}))
    elif output is None:
        sys.stdout.writelines(json.dumps(line) + "\n" for line in data)


def _second_language(
    first: LanguageSpec, alphabet: Alphabet, pattern: str | None, file: Path | None, name: str | None
) -> LanguageSpec | None:
    given = [x for x in (pattern, file, name) if x is not None]
    if len(given) > 1:
        raise InputError("give one of --within, --within-file and --within-name")
    if pattern is None or first.syntax == Syntax.PYTHON:
        return LanguageSpec(regex=pattern, file=file, name=name) if given else None
    # Negation depends on the alphabet, which must be the one that the words are drawn from.
    symbols = tuple(alphabet.symbols)
    return LanguageSpec(regex=pattern, syntax=first.syntax, propositions=first.propositions, alphabet=symbols)


def _parse_weights(texts: list[str]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for text in texts:
        symbol, _, number = text.rpartition("=")
        if symbol in weights:
            raise InputError(f"--weight names {symbol!r} twice")
        try:
            weights[symbol] = float(number if symbol else "")
        except ValueError:
            raise InputError(f"--weight takes SYMBOL=NUMBER, such as c=20; found {text!r}") from None
    return weights


def parse_lengths(text: str) -> Iterator[range]:
    """Yield the ranges that the value of `--lengths` names."""
    for part in text.split(","):
        match = _PART.fullmatch(part)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(
                f"--lengths takes N, FIRST-LAST or FIRST-LAST:STEP, between commas; found {part!r}"
            )
        yield range(int(match[1]), int(match[2] or match[1]) + 1, int(match[3] or 1))
