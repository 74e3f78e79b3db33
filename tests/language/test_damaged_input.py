"""Seeded mutation of good input: the outcome is a language or one of our errors, and nothing else."""

import random
import re
import warnings

import pytest

from synth.base.errors import InputError, LimitError
from synth.language import read_automaton, read_pattern, write_automaton
from tests.language.answers import assert_matches
from tests.language.test_dialects import INPUTS
from tests.language.test_files import READ, REFUSED
from tests.language.test_python_patterns import PATTERNS
from tests.language.test_tables import SPELLINGS

PIECES = [
    *"\"'\\{}[]()<>,:;=-+*?|&~^$#/ \n\t\x00\ud800ε²0",
    "null",
    "[]",
    "{}",
    "true",
    "1.5",
    '""',
    "->",
    "(?",
]
FILES = [row[0] for row in READ + REFUSED if isinstance(row[0], str) and row[0]]
FILES += [text for text in SPELLINGS.values() if isinstance(text, str)]
FILES += [path.read_text(encoding="utf-8") for path in sorted(INPUTS.iterdir())]


def mutated(rng, texts):
    tokens = re.findall(r'"\w*"|\w+|.', rng.choice(texts), re.DOTALL)
    for _ in range(rng.randint(1, 3)):
        donor = re.findall(r'"\w*"|\w+|.', rng.choice(texts), re.DOTALL)
        at = rng.randrange(len(tokens) + 1)
        tokens[at : at + rng.choice([0, 1, 1, 3])] = rng.choice(
            [[], [rng.choice(PIECES)], [rng.choice(donor)]]
        )
    return "".join(tokens)


def check_file(text):
    try:
        dfa = read_automaton(text).dfa
    except (InputError, LimitError):
        return False
    assert read_automaton(write_automaton(dfa, "json").encode()).dfa == dfa
    assert read_automaton(write_automaton(dfa, "dot").encode()).dfa == dfa
    return True


def check_pattern(pattern):
    for syntax in ("textbook", "python"):
        try:
            dfa = read_pattern(pattern, syntax=syntax).dfa
        except (InputError, LimitError):
            dfa = None
    if dfa:
        with warnings.catch_warnings(action="ignore"):
            assert_matches(dfa, pattern, "ab&\n", 3)
    return dfa is not None


@pytest.mark.parametrize(("check", "texts"), [(check_file, FILES), (check_pattern, PATTERNS)])
def test_damaged_input_is_read_or_refused(check, texts):
    rng = random.Random(0)
    assert {check(mutated(rng, texts)) for _ in range(600)} == {True, False}
