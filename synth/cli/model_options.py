"""The options that `evaluate` and `learn` share: anyone's model, and the words that it is asked about."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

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
Share = Annotated[
    float,
    option(
        "--threshold",
        "A next token is predicted from this share of the likeliest one's probability.",
        FOLDER,
        "SHARE",
    ),
]
Separator = Annotated[str | None, option("--separator", "The text between two symbols.", FOLDER, "TEXT")]
AcceptLabel = Annotated[
    str | None, option("--accept-label", "The classifier's label that accepts.", FOLDER, "NAME")
]
Dtype = Annotated[str, option("--dtype", "float32, float64, bfloat16 or float16.", FOLDER, "TYPE")]
Trust = Annotated[bool, option("--trust-remote-code", "Run the Python code in the folder.", FOLDER)]


def listed_lengths(text: str | None) -> Iterator[int] | None:
    """Return the lengths of `--lengths`, one by one, since a range may be too long to list."""
    return None if text is None else chain(*parse_lengths(text))
