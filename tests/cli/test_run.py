"""`synth run`."""

import io
import json
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import synth
from synth.base.errors import InputError
from synth.driver.pipeline import compile_task
from synth.driver.task import Task
from synth.language import read_pattern
from synth.language.alphabet import Alphabet
from synth.language.word_lists import lines
from synth.model.folder import model_files
from synth.system.atomic import write_folder
from tests.models import compiled, random_model, with_weight


@pytest.fixture(scope="module")
def ab(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ab")
    compile_task(Task(read_pattern("(ab)*").dfa)).save(folder)
    return folder


@pytest.fixture
def over(tmp_path):
    """Return a folder with only the two files of a model for (xy)*, with these two symbols."""

    def save(*symbols):
        write_folder(
            tmp_path / "m", model_files(replace(compiled("(ab)*")[1], alphabet=Alphabet.of(symbols)))
        )
        return tmp_path / "m"

    return save


@pytest.fixture
def listing(tmp_path):
    def save(content):
        (tmp_path / "words").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "words"

    return save


def verdicts(outcome):
    assert outcome.code == 0
    return "".join({"accept": "+", "reject": "-"}[line] for line in outcome.out.splitlines())


def test_a_verdict_a_line_and_nothing_else(cli, ab):
    outcome = cli("run", ab, "abab", "aba", "")
    assert (outcome.code, outcome.out, outcome.err) == (0, "accept\nreject\naccept\n", "")


@pytest.mark.parametrize(
    ("symbols", "word", "message"),
    [
        ("ab", "abc", "word 2 is rejected: its symbol 3, 'c', is not in the alphabet\n"),
        ("ab", "a b", "without spaces"),
        ("ab", "ε", "the empty word is typed as ''"),
        (("up", "down"), "updown", "put spaces between the symbols"),
        (("go up", "down"), "go up down", "--json-lines"),
    ],
)
def test_a_foreign_symbol_rejects_with_a_note(cli, over, symbols, word, message):
    outcome = cli("run", over(*symbols), "", word)
    assert verdicts(outcome) == "+-" and message in outcome.err


def test_notes_on_foreign_symbols_name_the_line_and_are_bounded(cli, ab, listing):
    outcome = cli("run", ab, "--words", listing("ab\n" + "c\n" * 100))
    assert verdicts(outcome) == "+" + "-" * 100
    assert "words, line 2 is rejected" in outcome.err and "80 more words" in outcome.err


def test_words_may_begin_with_a_dash(cli, over):
    assert verdicts(cli("run", over("-", "1"), "--", "-1", "--1")) == "+-"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_change_nothing(cli, ab, listing, encoding, end):
    outcome = cli("run", ab, "b", "--words", listing(f"ab{end}aba{end}abab{end}".encode(encoding)))
    assert (verdicts(outcome), outcome.err) == ("-+-+", "")


@pytest.mark.parametrize("block", [1, 2**16])
@pytest.mark.parametrize(
    ("symbols", "text", "expected", "message"),
    [
        ("ab", "a\nab", "-+", ""),
        ("ab", "", "", "holds no words"),
        ("ab", "\n", "+", "line 1 is empty, and stands for the empty word"),
        ("ab", "a\n\n\nb\n\n", "-++-+", "line 2 is empty"),
        ("ab", "a\n \tab \r\n  \n", "-++", "line 2 has spaces or tabs around its word"),
        ("ab", "ab\x0cab\nab\u2028\n", "--", "line 1 is rejected"),
        ("a ", "a \na\n a\n", "+--", "line 1 begins or ends with a space or tab; that is in the alphabet"),
        ("a\r", "a\r\na\r\r\n", "-+", "each CR LF was read as a line's end"),
        ("a\r", "a\r\na\n", "+-", "CR is in the alphabet, and was kept"),
        (("up", "down"), " up  down\t\r\nup\r\n", "+-", ""),
    ],
)
def test_ambiguous_lines_are_reported(
    cli, over, listing, monkeypatch, block, symbols, text, expected, message
):
    monkeypatch.setattr(lines, "_BLOCK", block)
    outcome = cli("run", over(*symbols), "--words", listing(text))
    assert verdicts(outcome) == expected
    assert message in outcome.err if message else not outcome.err


def test_a_dash_reads_standard_input(cli, ab, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("ab\r\nb\r\n".encode("utf-16"))))
    assert verdicts(cli("run", ab, "--words", "-")) == "+-"


def test_json_lines_carry_any_symbol(cli, over, listing):
    file = listing('["go up", "\\n"]\n\n{"symbols": ["go up"], "word": ""}\n{"word": ""}\n')
    assert verdicts(cli("run", over("go up", "\n"), "--words", file, "--json-lines")) == "+-+"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "give words to run"),
        (None, ["--words", "absent.txt"], "cannot read absent.txt"),
        (None, ["ab", "--order", "up"], "order must be one of"),
        (None, ["ab", "--json-lines"], "--json-lines describes"),
        (b"ab\na\xffb\n", [], "line 2: the byte 0xff"),
        (b'"ab"\nab\n', ["--json-lines"], "line 2"),
        (b'"ab"\n[1]\n', ["--json-lines"], "line 2: expected a string"),
    ],
)
def test_bad_input_exits_2_before_any_verdict(cli, ab, listing, content, options, message):
    outcome = cli("run", ab, *options, *(["--words", listing(content)] if content else []), "--json")
    assert outcome.code == 2 and message in outcome.err and message in outcome.json["error"]


def test_json_is_one_document(cli, ab):
    results = cli("run", ab, "ab", "abx", "--json", "--prefixes").json["results"]
    assert results[0] == {
        "word": "ab",
        "accepted": True,
        "verdict": "accept",
        "prefixes": [True, False, True],
    }
    assert results[1]["prefixes"] == [True, False, True, False] and "'x'" in results[1]["note"]


def test_prefixes_stand_under_their_letters(cli, ab):
    lines = [line.split() for line in cli("run", ab, "aba", "--prefixes").out.splitlines()]
    assert lines == [["reject"], [*"εaba"], ["verdict", "so", "far", *["accept", "reject"] * 2]]


def test_a_trace_shows_the_cascade_s_wires_under_their_names(cli, ab):
    result = compile_task(Task(read_pattern("(ab)*").dfa))
    stages = cli("run", ab, "abb", "--trace", "--json").json["results"][0]["trace"]
    wires, text = list(result.cascade.trace([0, 1, 1])), cli("run", ab, "abb", "--trace").out
    assert text.startswith("reject\n") and text.splitlines()[1].split() == ["bos", *"abb", "eos"]
    named = [slot for slot in result.slots if slot.wire]
    assert len(named) > 3
    for slot in named:
        expected = {"coordinate": slot.index, "name": slot.name, "values": [x[slot.wire] for x in wires]}
        assert expected in stages[slot.first]["slots"]
        assert all(line.strip() in text for line in textwrap.wrap(f"  {slot.name}", 60))


def test_long_names_are_wrapped_so_that_a_trace_fits_the_screen(cli, ab, tmp_path):
    folder, name = shutil.copytree(ab, tmp_path / "copy"), "a long name " * 20
    cascade = json.loads((folder / "cascade.json").read_text())
    cascade["slots"][0]["name"] = name
    (folder / "cascade.json").write_text(json.dumps(cascade))
    text = cli("run", folder, "ab", "--trace").out
    assert max(map(len, text.splitlines())) <= 80 and text.split().count("long") == 20


def test_a_file_s_name_given_as_a_word_is_refused(cli, ab, listing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for words in ([ab / "config.json"], ["ab", listing("ab")], ["absent.txt"]):
        outcome = cli("run", ab, *words)
        assert (outcome.code, outcome.out) == (2, "") and "--words" in outcome.err
    (tmp_path / "ab").touch()
    assert verdicts(cli("run", ab, "ab")) == "+"


@pytest.mark.parametrize(
    "cascade", [None, "{", '{"slots": [{"index": 999, "name": "x", "first": 0, "last": 0}]}']
)
def test_a_trace_falls_back_on_numbers(cli, ab, tmp_path, cascade):
    folder = shutil.copytree(ab, tmp_path / "copy", ignore=shutil.ignore_patterns("cascade.json"))
    if cascade:
        (folder / "cascade.json").write_text(cascade)
    outcome = cli("run", folder, "ab", "--trace")
    assert outcome.out.startswith("accept\n") and "slot 0" in outcome.out
    assert ("the trace shows their numbers" in outcome.err) == bool(cascade)


def test_a_trace_with_nan_is_still_json(cli, tmp_path):
    write_folder(tmp_path, model_files(with_weight(random_model(0), "embed.W_E", (2, 0), float("inf"))))
    document = json.loads(cli("run", tmp_path, "ab", "--trace", "--json").out, parse_constant=pytest.fail)
    assert document["results"][0]["trace"][0]["slots"][0]["values"][1] == "inf"
    assert " nan" in cli("run", tmp_path, "ab", "--trace").out


def test_only_soft_models_warn_about_the_order(cli, ab, tmp_path):
    write_folder(tmp_path, model_files(compiled("(ab)*", "soft")[1]))
    assert "warning" in cli("run", tmp_path, "ab", "--order", "wide").err
    assert cli("run", tmp_path, "ab", "--order", "left-to-right").err == ""
    assert cli("run", ab, "ab", "--order", "wide").err == ""


@pytest.fixture(params=["file", "pipe"])
def run_list(request, cli, listing, monkeypatch):
    def call(folder, text, *options):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        return cli("run", folder, "--words", listing(text) if request.param == "file" else "-", *options)

    return call


@pytest.mark.parametrize(
    ("symbols", "text"),
    [
        ("km", "km\tTRUE\nkmkm\tTRUE\nkk\tFALSE\n"),
        ("km", "\tTRUE\r\nkm\tTrue\r\n\r\nkk\tfalse\r\n"),
        ("km", "k m\t1\nk m k m\t1\nk k\t0"),
        ("km", "k m 1\nk m k m 1\nk k 0"),
        ("km", "1,km\n1,kmkm\n0,kk\n"),
        ("km", '"km";"TRUE"\n;\n"";"TRUE"\n"kk";"FALSE"\n'),
        ("km", "My words\n\nid,Label,Word\n7,1,km\n8,1,\n9,0,kk\n"),
        ("km", "x\ty\nkm\t1\nkmkm\t1\nkk\t0\n"),
        ("km", "km\tTRUE\t2\nkmkm\tTRUE\t4\nkk\tFALSE\t2\n"),
        ("km", "1,km,1\n2,kmkm,1\n3,kk,0\n"),
        ("km", "Title\nn;w;ok\n7;km;yes\n8;;yes\n9;kk;no\n"),
        ("km", "My words:\n```csv\nkm,1\nkmkm,1\nkk,0\n```\n\nThat is all.\n"),
        ("km", "| word | label |\n|:---|---:|\n| km | 1 |\n| | 1 |\n| kk | 0 |\n"),
        ("k ", "| word | label |\n| --- | --- |\n| | 1 |\n|  | 1 |\n| k | 0 |\n"),
        ("km", "| w | in L |\n|---|---|\n| km | yes |\n| kmkm | yes |\n| kk | no |\n"),
        ("km", "text,word,label\nmm,km,1\nmm,km,1\nkm,k,0\n"),
        ("km", "word,label\nkm,+\n,+\nk,-\n"),
        ("km", "1 k m\n1 k m k m\n0 k k\n"),
        ("01", "\t1\n\t1\n0\t0\n"),
        ("km", "km\t\tTRUE\nkmkm\tTRUE\nk\t\tFALSE\n"),
        ("km", "km 1 2\nkmkm 1 4\nkk 0 2\n"),
        ("01", "01 1\n0101 1\n1 0\n"),
        ("01", "01\t1\n0101\t1\n1\t0\n"),
        (("up", "down"), "up down\tTRUE\n\tTRUE\nup\tFALSE\n"),
        ("km", '{"word": "km", "label": 1}\n{"word": "", "label": 1}\n{"word": "kk", "label": 0}\n'),
    ],
)
def test_labels_are_parted_from_words_and_compared(run_list, over, symbols, text):
    outcome = run_list(over(*symbols), text)
    assert verdicts(outcome) == "++-"
    assert "agree with 3 of 3 labels" in outcome.err and "rejected" not in outcome.err


def test_disagreements_are_counted_and_placed(run_list, ab):
    outcome = run_list(ab, "ab\t0\nab\t1\nb\t1\n", "--json")
    assert outcome.json["agreement"] == {"labelled": 3, "agreeing": 1}
    assert [x["label"] for x in outcome.json["results"]] == [False, True, True]
    assert "differ on line 1, 3" in outcome.err


@pytest.mark.parametrize(
    ("symbols", "text", "options", "expected", "message"),
    [
        ("km", "k\nk m\n\nk m k m\nk k\n", [], "-+++-", "line 2 has a space between each two symbols"),
        ("01", "0 1\n0 1 0 1\n1 1\n", [], "++-", "read as spaced"),
        ("km", "# words\nk x\nk m\nk xx\n", [], "--+-", "line 3 has a space between"),
        ("km", "```\nk m\n\nk k\n```\n\n", [], "++-", "line 1 opens a Markdown code block"),
        ("km", "km\n```\nkm\n", [], "+-+", "line 2 is rejected"),
        ("km", "kx,0\nkm,1\nkk,0\n", [], "-+-", "3 of 3 labels"),
        ("01", "0 0\n1 0\n01 1\n", [], "--+", "3 of 3 labels"),
        ("01", "1,01\n", [], "-", "line 1 is rejected"),
        ("01", "1 01\n1 0101\n", [], "--", "line 1 is rejected"),
        ("01", "01,1\n" * 4, [], "++++", "4 of 4 labels"),
        ("01", "1,01\n1,00\n10,01\n", [], "---", "line 1 is rejected"),
        ("01", "01,00\n10,01\n", [], "--", "line 1 is rejected"),
        ("km", "km\nk m\n", [], "+-", "line 2 is rejected"),
        ("km", "k m\n", ["--layout", "plain"], "-", "line 1 is rejected"),
        ("01", "01,1\n01\n", [], "-+", "line 1 is rejected"),
        ("a ", "a a\n", [], "-", ""),
        ("km", "k m\nkm\n", ["--layout", "spaced"], "+-", "'km', is not in the alphabet"),
        ("\t1", "\t1\t1\n", ["--layout", "plain"], "+", ""),
        ("\t1", "\t1\t0\n", ["--layout", "labelled"], "+", "0 of 1 labels"),
    ],
)
def test_a_layout_needs_evidence(run_list, over, symbols, text, options, expected, message):
    outcome = run_list(over(*symbols), text, *options)
    assert verdicts(outcome) == expected and message in outcome.err


def test_a_file_is_spaced_only_if_all_of_it_is(cli, ab, listing):
    assert verdicts(cli("run", ab, "--words", listing("a b\nab\n"))) == "-+"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("ab\t1\nab\tmaybe\n", [], "line 2: expected a label"),
        ("ab\t1\nab\n", [], "line 2: expected a word and a label"),
        ("ab\n", ["--layout", "labelled"], "line 1: expected a word and a label"),
        ("ab\n", ["--layout", "wide"], "--layout must be one of"),
    ],
)
def test_a_line_that_breaks_the_layout_is_an_error(run_list, ab, monkeypatch, text, options, message):
    monkeypatch.setattr(lines, "_BLOCK", 5)
    outcome = run_list(ab, text, *options, "--json")
    assert outcome.code == 2 and message in outcome.json["error"] and message in outcome.err


@pytest.mark.parametrize(
    ("symbols", "text", "message"),
    [
        ("km", "word,label\n,-\nkm,1\n", "line 2: '-' is no label in a list that has '1'"),
        ("km", "km\tTRUE\nkk\t-\n", "line 2: '-' is no label"),
        ("km", "km,1\nkm,maybe\nkm,1\nkk,0\n", "line 2: expected a label"),
        ("km", "km,1,0\nkk,0,0\n", "not clear which columns"),
        ("km", "km\tin\nkk\tout\n", "not clear which columns"),
        ("km", "id,word\n7,km\n8,kk\n", "not clear which columns"),
        ("01", "10,01,TRUE\n11,0101,TRUE\n", "not clear which columns"),
        ("0,", "word,label\n0,0,1\n", "line 2: '0,0,1' has more cells"),
        ("01", "2 2\n1 2 0 1\n0 1 1\n", "Abbadingo"),
        ("km", "2 km\n4 kmkm\n", "a count before each word"),
        ("\t1", "\t1\t1\n", "--layout labelled"),
        ("a ", "a a\na\na a a\n", "--layout spaced"),
    ],
)
def test_a_table_in_doubt_is_refused(cli, over, listing, symbols, text, message):
    outcome = cli("run", over(*symbols), "--words", listing(text))
    assert (outcome.code, outcome.out) == (2, "") and message in outcome.err


def test_a_code_block_may_arrive_line_by_line(run_list, ab, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", 1)
    assert verdicts(run_list(ab, "```\nab\t1\t2\nb\t0\t1\n```\nEnd\n")) == "+-"


def test_labels_may_have_a_file_of_their_own(run_list, ab, tmp_path):
    labels = tmp_path / "labels.txt"
    labels.write_text("1\n1\n1\n")
    assert "2 of 3 labels" in run_list(ab, "a b\n\nb\n", "--labels", labels).err
    assert "has 2 words for 3 labels" in run_list(ab, "a b\n\n", "--labels", labels).err
    assert "line 4: the labels have ended" in run_list(ab, "a\n" * 4, "--labels", labels).err


@pytest.mark.parametrize("block", [1, 3])
def test_a_pipe_may_be_cut_anywhere(block, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK", block)
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32-be"):
        assert "".join(lines.arriving(io.BytesIO("aé\r\n\nb".encode(encoding)), "")) == "aé\r\n\nb"
    with pytest.raises(InputError, match="line 3: the byte 0xff"):
        list(lines.arriving(io.BytesIO(b"a\nb\n\xff\n"), "the pipe"))


def test_each_line_is_answered_before_the_next_arrives(ab):
    command = [sys.executable, "-m", "synth", "run", ab, "--words", "-"]
    with (
        ThreadPoolExecutor(1) as reader,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):
        try:
            for word, verdict in (("ab", "accept"), ("", "accept"), ("aa", "reject")):
                print(word, file=process.stdin, flush=True)
                assert reader.submit(process.stdout.readline).result(120) == verdict + "\n"
        finally:
            process.stdin.close()
    assert process.returncode == 0


def test_no_words_give_an_empty_document(run_list, ab):
    outcome = run_list(ab, "", "--json")
    assert json.loads(outcome.out)["results"] == [] and "holds no words" in outcome.err


@pytest.mark.parametrize(
    ("pattern", "row"),
    [
        ("a.", r"a [^\na],a"),
        (r"[a-z ]+\.", "[␣a-z] [␣a-z],‘.’"),
        (r"[-0-9a]\d?,", r"[\-a],[0-9] ‘,’,[0-9],\d−[0-9]"),
    ],
)
def test_a_column_is_escaped_once(cli, tmp_path, pattern, row):
    cli("compile", pattern, "--predict", "next", "-o", tmp_path / "next")
    assert cli("run", tmp_path / "next", "a", "--prefixes").out.splitlines()[2].split() == [
        "next",
        *row.split(),
    ]


def test_attention_changes_the_kind_of_the_heads(cli, tmp_path):
    model = compiled("(a(ab)*b)*")[1]
    write_folder(tmp_path, model_files(model))
    words = ["ab" * 200 + "aabb", "aabb" * 100, "aabb" * 100 + "b", "abab"]
    as_sharp = "".join("-+"[x] for x in synth.run(model.with_attention("sharp"), words))
    assert verdicts(cli("run", tmp_path, *words, "--attention", "soft")) == "++-+"
    assert verdicts(cli("run", tmp_path, *words, "--attention", "sharp")) == as_sharp != "++-+"
    assert cli("run", tmp_path, "ab", "--attention", "sliding").code == 2
