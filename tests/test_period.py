"""`--period`, and the refusals that name it or `--scratchpad`. `re` gives the answers."""

import doctest
import random
import re
import shlex
import subprocess
from itertools import product
from pathlib import Path

import pytest

import synth
from synth.base.kinds import DTYPES
from tests import needs

BASE64 = "([a-z]{4})*([a-z]{2}==|[a-z]{3}=)?"
# A pattern, the symbols that are tried, and a period that suffices.
CASES = [
    ("(aa)*", "a", 2),
    ("(aaa)*|(aa)*", "a", 12),
    ("(abab)*", "ab", 4),
    ("([ab]a)*", "ab", 2),
    ("([ab][ab])*b", "ab", 2),
    ("([ab][ab])*a[ab]*", "ab", 2),
    ("(aa)*b(aaa)*", "ab", 6),
    ("([abc]{2})*a(cc)*", "abc", 2),
    ("(a(ab)*b)*", "ab", 3),
    (BASE64, "a=", 4),
]
OPTIONS = [
    *({"dtype": dtype} for dtype in DTYPES if dtype != "float32"),
    {"layer_norm": True},
    {"shallow": True},
    {"attention": "soft"},
    {"predict": "next"},
    {"predict": "state", "layer_norm": True, "shallow": True},
]


def assert_accepts(model, pattern, symbols):
    words = ["".join(word) for length in range(9 - len(symbols)) for word in product(symbols, repeat=length)]
    words += [word * 41 + end for word in words[:12] for end in words[:3]]
    assert synth.run(model, words) == [bool(re.fullmatch(pattern, word)) for word in words]


@pytest.mark.parametrize(("pattern", "symbols", "period"), CASES)
def test_a_model_with_a_period_is_proved_and_right(pattern, symbols, period):
    for options in [{}, *random.Random(pattern).sample(OPTIONS, 3)]:
        compiled = synth.compile(pattern, period=period, reuse=False, **options)
        assert (compiled.model.period, compiled.report["proof"]["status"]) == (period, "proved")
        assert compiled.report["model"]["least_layers"] <= len(compiled.model.layers)
        assert_accepts(compiled, pattern, symbols)


def test_every_command_takes_a_folder_with_a_period(cli, tmp_path):
    folder, command = tmp_path / "model", ("compile", "([ab]a)*", "--dtype", "float32", "--json", "-o")
    assert not cli(*command, folder, "--period", 2).json["reused"]
    assert not cli(*command, folder, "--period", 4).json["reused"]
    assert cli(*command, folder, "--period", 2).json["reused"]
    assert synth.Compiled.load(folder).model.tensors()["embed.W_pos"].shape[0] == 2
    assert cli("run", folder, "ba", "ab", "baa").out.split() == ["accept", "reject", "reject"]
    assert cli("verify", folder, "--json").json["status"] == "proved"
    assert cli("verify", folder, "([ab]a)*|b", "--json").json["word"] == ["b"]
    assert synth.extract(folder) == synth.to_dfa("([ab]a)*")
    assert synth.stream(folder).feed("b").feed("a").accepted


@pytest.mark.parametrize(("pattern", "period"), [("(aa)*", 3), ("(aaaa)*", 6), ("(b*ab*a)*b*", 4)])
def test_a_period_that_does_not_suffice_has_a_witness_of_a_length_that_it_divides(cli, pattern, period):
    outcome = cli("compile", pattern, "--period", period, "--json")
    u, x, z = ("".join(outcome.json["witnesses"]["star_free"][key]) for key in "uxz")
    assert outcome.code == 1 and x and len(x) % period == 0
    assert len({bool(re.fullmatch(pattern, u + x * n + z)) for n in range(20, 30)}) == 2


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["(aa)*"], "--period 2"),
        (["(aa)*", "--period", 3, "--predict", "next"], "--period 2"),
        (["--regex", "-(' ')*|(--)*", "--complement", "--reverse"], "--period 2"),
        (["(aa)*b(aaa)*", "--attention", "sliding"], "--period 6"),
        (["--name", "parity", "--attention", "sharp", "--period", 2], "--scratchpad"),
        (["(b*ab*a)*b*", "--alphabet", "abc", "--dtype", "float16"], "--scratchpad"),
        (["(aa)*", "--max-states", 30_000], "--max-states 30000"),
        (["(ab)*", "--attention", "sharp"], "--attention sliding+sharp"),
    ],
)
def test_a_refusal_ends_with_a_command_that_works(cli, tmp_path, arguments, remedy):
    refused = cli("compile", *arguments, "-o", tmp_path / "a model")
    command = refused.err.splitlines()[-1]
    assert refused.code == 1 and remedy in command
    assert cli(*shlex.split(command)[1:]).code == 0
    assert synth.verify(tmp_path / "a model").status == "proved"


@pytest.mark.parametrize(("period", "code"), [(0, 2), (-2, 2), ("two", 2), (10**12, 3)])
def test_a_period_out_of_range_is_named(cli, period, code):
    outcome = cli("compile", "a*", "--period", period)
    assert outcome.code == code and ("--period" in outcome.err or "--max-states" in outcome.err)


def test_the_examples_of_the_page_on_models_hold():
    page = Path(__file__).parents[1] / "docs/models.md"
    outcome = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert outcome.attempted and not outcome.failed


def test_a_shell_reads_the_pasted_pattern_back_whatever_it_holds():
    pattern = "(\r\t)*|(''\\\\\\\\\x1bé\né)*|(zz)*"
    with pytest.raises(synth.InexpressibleError) as refusal:
        synth.compile(pattern)
    command = refusal.value.report["command"]
    script = f'synth() {{ printf %s "$3"; }}; {command}'
    assert command.isprintable()
    assert subprocess.check_output([needs.program("bash"), "-c", script]).decode() == pattern
