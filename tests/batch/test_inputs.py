import pytest

from synth.base.errors import InputError
from synth.base.limits import Limits
from synth.batch.ids import claim_folders
from synth.batch.inputs import Item, read_batch
from synth.batch.keys import spec_from_json
from synth.driver.spec import LanguageSpec
from tests.batch.files import write_batch

TEXT = '{"id": "x", "regex": " é\u2028*"}\n{"id": 7, "name": "u1", "complement": true, "alphabet": null}\n'
SPELLINGS = {
    "plain": TEXT.encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "joined files": b"".join((line + "\n").encode("utf-8-sig") for line in TEXT.split("\n")),
    "UTF-16 with CRLF": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + TEXT).encode("utf-16-be"),
    "CR": TEXT.replace("\n", "\r").encode(),
    "blank lines and spaces": ("\n \t" + TEXT.replace("\n", " \xa0\n  \n ")).encode(),
    "no last newline": TEXT.strip().encode(),
}
BAD_LINES = [
    ('{"id": "x", "regex": ', "line-2", "line 2"),
    ('["x"]', "line-2", "expected an object"),
    ("[" * 100_000, "line-2", "line 2"),
    ('{"id": "x", "regex": "a", "regex": "b"}', "line-2", "regex"),
    ('{"regex": "a"}', "line-2", 'no "id"'),
    ('{"id": null, "regex": "a"}', "line-2", "not null"),
    ('{"id": true, "regex": "a"}', "line-2", "not true"),
    ('{"id": 1.10, "regex": "a"}', "line-2", "whole number"),
    ('{"id": "x"}', "x", "found none"),
    ('{"id": "x", "regex": "a", "name": "u1"}', "x", "regex and name"),
    ('{"id": "x", "regex": 5}', "x", '"regex" must be a string'),
    ('{"id": "x", "regex": "a", "complement": "false"}', "x", "true or false"),
    ('{"id": "x", "regex": "a", "alphabet": [0, 1]}', "x", "list of strings"),
    ('{"id": "x", "regex": "a", "compliment": true}', "x", "did you mean 'complement'"),
    ('{"id": "x", "regex": "a", "Alphabet ": "ab"}', "x", "did you mean 'alphabet'"),
    ('{"id": "x", "pattern": "a"}', "x", 'unknown key "pattern"'),
    ('{"id": "x", "regex": "a", "dtype": "float16"}', "x", "--dtype"),
    ('{"id": "x", "regex": "a", "require-proof": true}', "x", "--require-proof"),
    ('{"id": "x", "regex": "a", "reversed": true}', "x", "did you mean 'reverse'"),
    ('{"id": "x", "regex": "a", "up-to": 3}', "x", "did you mean 'up_to'"),
    ('{"id": "x", "regex": "a", "up_to": true}', "x", "whole number"),
    ('{"id": "x", "name": "u1", "syntax": "textbook"}', "x", '"syntax" applies'),
    ('{"id": "x", "file": "a\\u0000"}', "x", "must be a path"),
]


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_how_the_file_was_saved_changes_nothing(tmp_path, content):
    (tmp_path / "in.jsonl").write_bytes(content)
    assert [(item.id, item.spec) for item in read_batch(tmp_path / "in.jsonl")] == [
        ("x", LanguageSpec(regex=" é\u2028*")),
        (7, LanguageSpec(name="u1", complement=True)),
    ]


@pytest.mark.parametrize(("line", "name", "message"), BAD_LINES, ids=[case[0][:60] for case in BAD_LINES])
def test_a_bad_line_costs_only_itself(tmp_path, line, name, message):
    before, bad, after = read_batch(write_batch(tmp_path / "in.jsonl", [("a", "a"), line, ("b", "b")]))
    assert (before.spec.regex, after.spec.regex) == ("a", "b")
    assert (bad.id, bad.spec, bad.status) == (name, None, "invalid")
    assert message in bad.error and "line 2 of in.jsonl" in bad.error


def test_bytes_that_are_not_utf8_cost_only_their_line(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(b'{"id": "x", "regex": "\xe9"}\n\n' + TEXT.encode())
    assert [item.error is None for item in read_batch(tmp_path / "in.jsonl")] == [False, True, True]


def test_a_line_past_the_size_limit_is_too_large(tmp_path):
    [item] = read_batch(write_batch(tmp_path / "in.jsonl", [("x", "a" * 99)]), Limits(file_bytes=99))
    assert (item.id, item.status) == ("x", "too_large") and "--max-file-bytes" in item.error


@pytest.mark.parametrize("key", ["comment", "type", "names", "source"])
def test_a_key_of_the_users_own_is_noted(tmp_path, key):
    [item] = read_batch(write_batch(tmp_path / "in.jsonl", [{"id": "x", "regex": "a", key: "hi"}]))
    assert (item.spec, item.notes) == (LanguageSpec(regex="a"), (f'the unknown key "{key}" was ignored',))


@pytest.mark.parametrize("key", ["id", "regex", "alphabet"])
def test_a_space_that_may_be_stray_is_kept_and_noted(tmp_path, key):
    fields = {"id": "a", "regex": "a", "alphabet": "a"} | {key: "a "}
    [item] = read_batch(write_batch(tmp_path / "in.jsonl", [fields]))
    assert (item.id, item.spec.regex, item.spec.alphabet) == tuple(fields.values())
    assert item.notes == (f'"{key}" starts or ends with a space, which is taken as part of it',)


@pytest.mark.parametrize("name", ["sub/a.att", " sub/a.att ", "sub\\a.att"])
def test_a_file_is_found_beside_the_batch(tmp_path, name):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "a.att").touch()
    [item] = read_batch(write_batch(tmp_path / "in.jsonl", [{"id": "x", "file": name}]))
    assert item.spec.file == tmp_path / "sub" / "a.att"


@pytest.mark.parametrize("fields", [{"file": "a.att"}, {"regex": "a", "comment": "hi"}])
def test_a_request_may_hold_no_path_and_no_unknown_key(fields):
    with pytest.raises(InputError, match=list(fields)[-1]):
        spec_from_json(fields, None)


@pytest.mark.parametrize("text", ['[{"id": "x", "regex": "a"}]', '{\n"id": "x",\n"regex": "a"\n}'])
def test_one_json_document_is_told_from_a_batch(tmp_path, text):
    with pytest.raises(InputError, match="one object a line"):
        read_batch(write_batch(tmp_path / "in.json", [text]))


def test_a_folder_gives_stems_unless_they_clash(tmp_path):
    for name in ("a.jff", "a.dot", "b.1.att", ".hidden"):
        (tmp_path / name).touch()
    assert [item.id for item in read_batch(tmp_path)] == ["a.dot", "a.jff", "b.1"]


@pytest.mark.parametrize(
    ("ids", "folds_case", "owned"),
    [
        (["a", "A"], True, [True, False]),
        (["a", "A"], False, [True, True]),
        ([1, "1"], False, [True, False]),
        (["é", "e\u0301"], False, [True, False]),
    ],
)
def test_ids_that_name_one_folder_are_refused_after_the_first(ids, folds_case, owned):
    claims = claim_folders([Item(name, LanguageSpec(regex="a")) for name in ids], folds_case)
    assert [owns for _, owns in claims] == [item.error is None for item, _ in claims] == owned
