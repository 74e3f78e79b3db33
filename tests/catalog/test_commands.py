import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from synth.base.errors import InputError
from synth.catalog import add_entry, entries, matches, read_entry
from synth.language import read_pattern
from synth.system.home import synth_home

SAMPLE = Path(__file__).parent / "sample.json"


def language(pattern):
    return read_pattern(pattern).dfa


def test_list_filters_by_class(cli):
    everything = cli("catalog", "list", "--json").json
    found = cli("catalog", "list", "--class", "R-trivial", "--not-class", "definite", "--json").json
    assert found == [e for e in everything if e["classes"]["r_trivial"] and not e["classes"]["definite"]]
    assert "u2" in [entry["name"] for entry in found]
    assert "parity" not in cli("catalog", "list", "--class", "star_free").out
    refused = cli("catalog", "list", "--class", "regular")
    assert refused.code == 2 and "locally_r_trivial" in refused.err


def test_show_explains(cli):
    shown = cli("catalog", "show", "tomita-2").out
    assert all(
        text in shown for text in ("Repeats of 10", "Tomita 1982", "definite: no. ", "star_free: yes. ")
    )
    document = cli("catalog", "show", "dyck-6", "--json").json
    assert (document["family"], document["states"]) == ("dyck-N", 8)
    assert set(document["witnesses"]) == {"definite", "r_trivial", "locally_r_trivial"}
    assert cli("catalog", "show", "dyck-99999999").code == 3


@pytest.mark.parametrize("pattern", ["a+b", r"\w+@\d", '["\\\\\n]é*'])
def test_an_added_entry_is_listed_read_and_matched(cli, pattern):
    assert cli("catalog", "add", "Mine", pattern, "--description", 'say "hi"').code == 0
    entry = cli("catalog", "list", "--json").json[-1]
    assert (entry["name"], entry["description"], entry["own"]) == ("Mine", 'say "hi"', True)
    assert entry["classes"] == cli("catalog", "show", "mine", "--json").json["classes"]
    assert read_entry("Mine").dfa == language(pattern)
    assert matches(language(pattern)) == ["Mine"]


def test_an_entry_does_not_depend_on_the_file_that_it_came_from(cli, tmp_path):
    (tmp_path / "x.att").write_text("0 1 up up\n1 0 down down\n0\n")
    cli("catalog", "add", "lift", "--file", tmp_path / "x.att", "--complement")
    (tmp_path / "x.att").unlink()
    assert [read_entry("lift").dfa.accepts(word) for word in ("up down", "up")] == [False, True]


def test_only_replace_overwrites_and_remove_deletes(cli):
    cli("catalog", "add", "mine", "a")
    refused = cli("catalog", "add", "MINE", "b")
    assert refused.code == 2 and "--replace" in refused.err
    assert read_entry("mine").dfa == language("a")
    assert cli("catalog", "add", "mine", "b", "--replace").code == 0
    assert read_entry("mine").dfa == language("b")
    assert [cli("catalog", "remove", name).code for name in ("mine", "mine", "parity")] == [0, 2, 2]


def test_of_several_that_race_for_a_name_one_wins():
    def add(length):
        try:
            return add_entry("mine", language("a" * length))
        except InputError:
            return None

    with ThreadPoolExecutor(8) as pool:
        [winner] = filter(None, pool.map(add, range(1, 9)))
    assert read_entry("mine").dfa == winner.build()


@pytest.mark.parametrize(
    "name", ["../up", "a/b", "", ".x", "a b", "x\n", "x" * 300, "Parity", "dyck-77", "grid-0"]
)
def test_an_unsafe_or_built_in_name_is_refused(cli, name):
    assert cli("catalog", "add", name, "a*", "--replace").code == 2
    assert list(synth_home().rglob("*")) == []


DAMAGE = {
    "cut short": lambda text: text[:150],
    "a list": lambda text: "[]",
    "a later format": lambda text: text.replace('"format_version": 1', '"format_version": 2'),
    "a changed automaton": lambda text: text.replace('["b"]', '["z"]'),
    "a missing class": lambda text: text.replace("star_free", "starfree"),
    "a number for a description": lambda text: text.replace('"description": ""', '"description": 1'),
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_entry_costs_only_itself(cli, damage):
    add_entry("good", language("a+b"))
    add_entry("bad", language("a+b"))
    path = synth_home() / "catalog" / "bad.json"
    path.write_text(damage(path.read_text()))
    listing = cli("catalog", "list", "--json")
    assert [entry["name"] for entry in listing.json if entry["own"]] == ["good"]
    assert str(path) in listing.err
    assert matches(language("a+b")) == ["good"]
    assert cli("catalog", "show", "bad").code == 2
    assert cli("catalog", "remove", "bad").code == 0


def test_an_entry_of_format_1_still_opens():
    (synth_home() / "catalog").mkdir()
    shutil.copy(SAMPLE, synth_home() / "catalog")
    assert read_entry("sample").dfa == language("a+b")
    assert entries()[-1].weakest_profile == "sharp"


@pytest.mark.parametrize(
    ("language", "origin", "accepted", "rejected"),
    [
        (["G(a -> F b)", "--syntax", "ltl"], "the ltl formula", "aab", "ba"),
        (["p U q", "--syntax", "ltl", "--propositions"], "p U q", "{p} {p,q}", "{} {q}"),
        (["a*b", "--reverse"], "reversed", "baa", "aab"),
        (["--name", "parity", "--up-to", "3"], "up to length 3", "101", "1010"),
    ],
)
def test_every_way_to_name_a_language_can_be_added(cli, language, origin, accepted, rejected):
    entry = cli("catalog", "add", "mine", *language, "--json").json
    assert origin in entry["source"] and entry["regex"] is None
    dfa = read_entry("mine").dfa
    assert dfa.accepts(accepted) and not dfa.accepts(rejected)
