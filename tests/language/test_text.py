import re

import pytest

from synth.base.errors import InputError
from synth.language import read_automaton, read_pattern, write_automaton
from synth.text.decoding import decode
from synth.text.documents import strict_json

DFA = read_pattern("(aé)*").dfa
FILES = [*(write_automaton(DFA, form) for form in ("json", "dot", "jflap")), "0\t1\ta\ta\n1\t0\té\té\n0\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \t\n\n  "])
def test_encodings_line_ends_and_stray_space_change_nothing(encoding, mark, line_end):
    for text in FILES:
        assert read_automaton((mark + ("\n" + text).replace("\n", line_end)).encode(encoding)).dfa == DFA


def test_bytes_that_are_not_utf_8_are_not_guessed_at():
    with pytest.raises(InputError, match="it, line 2: the byte 0xe9 is not UTF-8"):
        decode("a\né\n".encode("latin-1"), "it")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": {"b": 1}, "b": "\\"b\\":",\n "\\u0062": 2}', "line 2, column 2: duplicate key 'b'"),
        ("[1,\n2,]", "line 2, column "),
        ("[NaN]", "column 2: 'NaN' is not a number"),
        ("[" + "9" * 5000 + "]", "is not a number"),
        ("[" * 101 + "]" * 101, "column 101: JSON nested more than 100 deep"),
        ("[" * 100_000, "column 101: JSON nested more than 100 deep"),
    ],
    ids=range(6),
)
def test_faulty_json_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        strict_json(text, "it")
