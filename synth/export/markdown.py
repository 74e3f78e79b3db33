"""Parts of both model cards. Users' symbols appear only in code blocks, which Markdown leaves alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa
from synth.language.transducer import Transducer
from synth.model.form import Slot
from synth.proof.comparison import shortest_difference
from synth.text.wording import counted

_MOST_STATES, _MOST_LETTERS, _MOST_SLOTS, _LONGEST_EXAMPLE = 24, 12, 60, 80


def front_matter(pipeline: str) -> str:
    """Return the metadata by which the Hugging Face Hub files a model."""
    tags = "".join(f"- {tag}\n" for tag in ("nope-synth", "formal-languages", "interpretability"))
    return f"---\nlibrary_name: transformers\npipeline_tag: {pipeline}\ntags:\n{tags}---"


def language_section(alphabet: Alphabet, language: Transducer | None) -> list[str]:
    """Return the paragraphs about a model's language, which `language.json` holds if it is known."""
    alphabet = alphabet if language is None else language.alphabet
    facts = [f"alphabet           {alphabet}"]
    if alphabet.spaced:
        facts.append("words              have spaces between their symbols")
    if language is None:
        return ["## Language", "The weights came without their language.", code_block(facts)]
    states = counted(language.states, "state")
    if not isinstance(language, Dfa):
        return [
            "## Machine",
            f"The minimal machine has {states} and lies in `language.json`.",
            code_block(facts),
        ]
    for verdict, word in zip(("accepted", "rejected"), _shortest_words(language), strict=True):
        if word is not None:
            shown = alphabet.show(word[:_LONGEST_EXAMPLE]) + ("…" if len(word) > _LONGEST_EXAMPLE else "")
            facts.append(f"shortest {verdict}  {shown}")
    opening = f"The minimal DFA has {states} and lies in `language.json`."
    if language.states <= _MOST_STATES and len(alphabet) <= _MOST_LETTERS:
        rows = [
            [f"{state}{' *' if language.accepting[state] else ''}", *map(str, row)]
            for state, row in enumerate(language.rows)
        ]
        facts += ["", *_aligned([["state", *map(str, alphabet.letters)], *rows])]
        opening += " It starts in state 0, and a star marks an accepting state."
    return ["## Language", opening, code_block(facts)]


def example_arguments(alphabet: Alphabet, language: Transducer | None) -> str:
    """Return a tokenizer's arguments for a shortest accepted word and a shortest rejected one."""
    found = _shortest_words(language) if isinstance(language, Dfa) else []
    words = [list(word) for word in found if word is not None and len(word) <= _LONGEST_EXAMPLE]
    words = words or [alphabet.spell(range(min(len(alphabet), 3)))]
    if alphabet.spaced:
        return f"{words!r}, is_split_into_words=True"
    return repr(["".join(word) for word in words])


def slot_table(slots: Sequence[Slot]) -> str:
    """Return a table of the first slots."""
    rows = [[str(x.index), f"{x.first}–{x.last}", x.name] for x in slots[:_MOST_SLOTS]]
    more = [f"… and {len(slots) - len(rows):,} more"] if len(rows) < len(slots) else []
    return code_block([*_aligned([["index", "stages", "name"], *rows]), *more])


def code_block(lines: Iterable[str], language: str = "text") -> str:
    """Return the lines in a fence that none of them can close."""
    text = "\n".join(lines)
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _shortest_words(dfa: Dfa) -> list[tuple[str, ...] | None]:
    """Return a shortest accepted word and a shortest rejected one, or None where there is none."""
    loop = np.zeros((1, len(dfa.alphabet)), dtype=int)
    return [shortest_difference(dfa, Dfa(dfa.alphabet, loop, [accepts])) for accepts in (False, True)]


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
