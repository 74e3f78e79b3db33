import json
import re

import pytest

import synth
from synth.base.errors import InputError
from synth.base.options import Options
from synth.batch import run_batch
from synth.batch.inputs import read_batch
from synth.batch.summary import BatchResult
from synth.cli.batch import _describe
from synth.driver.spec import LanguageSpec
from tests.batch.files import statuses, write_batch
from tests.language.test_machines import MEALY, MOORE, document

CSV = 'id,regex,reverse,up_to\npairs,(é|m)*,TRUE,3\ntail,"k{1,2}m ",,\n'
SPELLINGS = {
    "plain": CSV.encode(),
    "Excel": ("sep=;\n" + CSV.replace(",", ";").replace("1;2", "1,2")).replace("\n", "\r\n").encode(),
    "UTF-16 with tabs": CSV.replace(",", "\t").replace("1\t2", "1,2").encode("utf-16"),
    "title and empty rows": ("My languages,,\n\n" + CSV.replace("\n", ",\n,,,\n")).encode("utf-8-sig"),
    "typed": b'ID, Regex, Reverse, Up to\npairs, (\xc3\xa9|m)* , yes, 3.0\ntail, "k{1,2}m "',
    "a title that names a key": f"name,Ann\n{CSV}".encode(),
    "joined": (CSV.replace("tail", "id,regex,reverse,up_to\ntail")).encode(),
}


def read(tmp_path, content, name="in.txt"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_batch(tmp_path / name)


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_how_a_csv_file_was_saved_changes_nothing(tmp_path, content):
    assert [(item.id, item.spec) for item in read(tmp_path, content)] == [
        ("pairs", LanguageSpec(regex="(é|m)*", reverse=True, up_to=3)),
        ("tail", LanguageSpec(regex="k{1,2}m ")),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [("x,a{1,2}", "double quotes"), ("x,a,,b,c", "double quotes"), ("x,a,maybe", "true or false")],
)
def test_a_bad_row_costs_only_itself(tmp_path, row, message):
    bad, good = read(tmp_path, f"id,regex,complement,comment\n{row}\n,b")
    assert message in bad.error and "line 2" in bad.error
    assert (good.id, good.spec) == ("line-3", LanguageSpec(regex="b"))


def test_a_plain_list_has_a_pattern_a_line(tmp_path):
    items = read(tmp_path, "# mine\r\n[km]*\r\n\r\n km{1,2} \r\n#a\\ \r\nname|title".encode("utf-16"))
    found = {item.id: item.spec.regex for item in items}
    assert found == {"line-2": "[km]*", "line-4": "km{1,2}", "line-5": "#a\\ ", "line-6": "name|title"}
    assert "spaces around" in items[1].notes[1]


@pytest.mark.parametrize("title", ["", "My patterns, 2024\n\n", "Regexes:\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_how_a_list_was_saved_changes_nothing(tmp_path, title, encoding):
    *items, quoted, bare = read(tmp_path, f'{title}é*\nname\n"b+"\n(a+b)*'.encode(encoding))
    assert [item.spec.regex for item in items] == ["é*", "name"]
    assert "spreadsheet" in quoted.error and "textbook" in bare.error


def test_another_encoding_is_refused_with_the_way_to_save_it(tmp_path):
    with pytest.raises(InputError, match=r"line 2: the byte 0xe9 .* save the file as UTF-8"):
        read(tmp_path, CSV.encode("cp1252"))


@pytest.mark.parametrize(
    ("key", "advice"), [("sigma", "'alphabet'"), ("negate", "'complement'"), ("flags", "(?i)")]
)
def test_a_key_that_was_meant_to_change_the_language_is_not_ignored(tmp_path, key, advice):
    (item,) = read(tmp_path, json.dumps({"id": 1, "regex": "a", key: "i"}))
    assert advice in item.error


def test_markdown_s_code_quotes_are_no_part_of_a_pattern(tmp_path):
    (item,) = read(tmp_path, "| id | regex |\n|---|---|\n| x | `(ab)*` |")
    assert item.spec.regex == "(ab)*"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.txt", "This is a letter.\nIs it a batch (of patterns)?", "do not look like patterns"),
        ("in.txt", "abab\nabba", "do not look like patterns"),
        ("in.txt", "pairs,(km)*\ntail,km*", "no header"),
        ("in.txt", "digraph { a -> b [label=c] }", "--file"),
        ("in.txt", "0 1 a\n1", "--file"),
        ("in.txt", b"\x7fELF\x02\x01(a)*", "not text"),
        ("in.csv", "key,expression\nx,a*", "no header"),
        ("in.jsonl", "{'id': 'x', 'regex': 'a'}", "line 1"),
        ("in.json", document(MOORE), 'no line has an "id"'),
    ],
)
def test_a_file_that_is_wholly_no_batch_is_refused(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=f"is not a batch: .*{re.escape(cause)}"):
        read(tmp_path, content, name)


def test_a_line_takes_every_option_of_a_language(tmp_path):
    formula = {"regex": "F p", "syntax": "ltl", "propositions": True, "reverse": True, "up_to": 2}
    file = {"automaton": "0 1 a\n1", "format": "att", "start": 1}
    lines = [{"id": 1, "states": 3, "source": "a paper"} | formula, {"id": 2} | file]
    items = read_batch(write_batch(tmp_path / "in.jsonl", lines))
    assert [item.spec for item in items] == [LanguageSpec(**formula), LanguageSpec(**file)]


def test_a_folder_of_machines_compiles_to_labels_and_resumes(tmp_path):
    (source := tmp_path / "in").mkdir()
    for name, text in {"mealy": document(MEALY), "moore": document(MOORE), "none": "0 0 a\n0"}.items():
        (source / name).write_text(text)

    def run(classify_only=False, **options):
        options = Options(**{"predict": "labels"} | options)
        return run_batch(source, tmp_path / "out", options=options, jobs=1, classify_only=classify_only)

    expected = [("mealy", "done"), ("moore", "done"), ("none", "invalid")]
    assert statuses((first := run()).lines) == expected
    assert first.to_json()["proofs"] == {"proved": 2, "unknown": 0}
    assert synth.Compiled.load(tmp_path / "out" / "mealy").dfa.outputs("aa") == [[], ["y"], ["z"]]
    assert json.loads((tmp_path / "out/moore/config.json").read_text())["output"]["names"] == ["x", "y"]
    assert run().resumed == 3
    assert statuses(run(classify_only=True).lines) == expected
    assert [line["status"] for line in run(True, predict="verdict").lines] == ["invalid", "invalid", "done"]


def test_the_summary_never_counts_an_unknown_proof_as_proved(tmp_path):
    report = synth.classify("a").to_json()
    lines = [{"status": "done", "report": report | {"proof": {"status": x}}} for x in ("proved", "unknown")]
    result = BatchResult(tmp_path, lines, 0)
    assert result.to_json()["proofs"] == {"proved": 1, "unknown": 1}
    assert "1 proved; 1 NOT proved" in _describe(result)[1]
