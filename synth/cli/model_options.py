"""The options that `evaluate` and `learn` share: anyone's model, and the words that it is asked about."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from synth.cli.groups import GROUPS
from synth.cli.panels import option
from synth.cli.sample import parse_lengths

WORDS, FOLDER = "Words", "Hugging Face folders"

AnyModel = Annotated[
    Path, typer.Argument(metavar="DIR", help="A Hugging Face folder, or a model folder.", show_default=False)
]
Lengths = Annotated[
    str | None,
    option("--lengths", "Only these, such as 1-20,100-500:100. By default up to 512.", WORDS, "LIST"),
]
Count = Annotated[int, option("--count", "Random words of each length.", WORDS, "N")]
Seed = Annotated[int, option("--seed", "The same seed gives the same words.", WORDS, "N")]
IgnoreEos = Annotated[
    bool, option("--ignore-eos", "Leave out where a next-token model lets a word end.", WORDS)
]
Predicts = Annotated[
    str | None,
    option("--predict", "verdict, next, state or labels. By default, by its class.", FOLDER, "KIND"),
]


class FolderKeywords(dict[str, Any]):
    """The options for a Hugging Face folder, as keywords of `evaluate` and `learn`."""


def _folder_keywords(
    threshold: Annotated[
        float,
        option(
            "--threshold",
            "A next token is predicted from this share of the likeliest one's probability.",
            FOLDER,
            "SHARE",
        ),
    ] = 0.01,
    separator: Annotated[
        str | None, option("--separator", "The text between two symbols.", FOLDER, "TEXT")
    ] = None,
    accept_label: Annotated[
        str | None, option("--accept-label", "The classifier's label that accepts.", FOLDER, "NAME")
    ] = None,
    dtype: Annotated[
        str, option("--dtype", "float32, float64, bfloat16 or float16.", FOLDER, "TYPE")
    ] = "float32",
    trust_remote_code: Annotated[
        bool, option("--trust-remote-code", "Run the Python code in the folder.", FOLDER)
    ] = False,
) -> FolderKeywords:
    return FolderKeywords(
        threshold=threshold,
        separator=separator,
        accept_label=accept_label,
        dtype=dtype,
        trust_remote_code=trust_remote_code,
    )


GROUPS[FolderKeywords] = _folder_keywords


def listed_lengths(text: str | None) -> Iterator[int] | None:
    """Return the lengths of `--lengths`, one by one, since a range may be too long to list."""
    return None if text is None else chain(*parse_lengths(text))
