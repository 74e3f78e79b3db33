"""`synth.sample` and its result."""

import re
from collections import Counter

import pytest

import synth
from tests import needs


def test_any_form_of_a_language_gives_the_same_words():
    data = synth.sample("(ab)*", within="a[ab]*")
    assert data == synth.sample(synth.LanguageSpec(name="dyck-1"), within=synth.to_dfa("a[ab]*"))
    assert all(
        row["label"] == ("b" in row["word"]) for row in synth.sample("a*", alphabet="ab", complement=True)
    )


def test_a_dataset_is_a_sequence_of_rows_with_a_short_repr():
    data = synth.sample("[ab]*a", range(1, 51), 20)
    assert (len(data), len(data[:7]), repr(data)) == (
        1000,
        7,
        "<Dataset of 1,000 words, 500 accepted; 1 note>",
    )
    assert [row["word"] for row in data] == ["".join(example.symbols) for example in data.examples]


def test_a_dataset_loads_into_hugging_face_datasets():
    data = synth.sample("(ab)*", [2, 4], predict="next")
    assert needs.module("datasets").Dataset.from_list(data).to_list() == list(data)


@pytest.mark.parametrize(("pattern", "each"), [("(aa)*", 60), ("(aaa)*", 40), ("([ab][ab])*", 60)])
def test_where_the_length_decides_the_labels_are_balanced_across_lengths(pattern, each):
    data = synth.sample(pattern, range(1, 13))
    assert all(row["label"] == bool(re.fullmatch(pattern, row["word"])) for row in data)
    assert Counter(row["label"] for row in data) == {0: each, 1: each}
    assert {row["length"] for row in data} == set(range(1, 13))


def test_words_with_long_symbols_are_written_as_they_are_typed():
    dfa = synth.to_dfa(synth.LanguageSpec(regex="[a ]+", scratchpad=True))
    data = synth.sample(dfa, [4], 20)
    assert any(" " in row["symbols"] for row in data)
    assert all(list(dfa.alphabet.split(row["word"])) == row["symbols"] for row in data)


def test_each_example_says_how_it_was_drawn():
    examples = synth.sample("[abc]*ac*", [30], 16, cycles=0.5).examples
    assert Counter(x.kind for x in examples) == {"cycles": 8, "near miss": 2, "uniform": 6}


def test_one_accepted_length_balances_all_the_others():
    labels = [row["label"] for row in synth.sample("[ab]{3}")]
    assert labels.count(1) == labels.count(0) == 19
