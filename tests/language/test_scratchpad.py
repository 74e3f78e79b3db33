import json
import random
from itertools import permutations, product

import pytest

import synth
from synth.driver.titles import title_of
from synth.language import write_automaton
from synth.language.alphabet import show_symbol
from synth.language.operations import scratchpad


def run_of(document, word):
    """Return a word with the states that a written automaton passes, and whether it accepts."""
    state, run = document["initial_state"], []
    for symbol in word:
        state = document["transitions"][state][symbol]
        run += [symbol, state]
    return run, state in document["final_states"]


@pytest.mark.parametrize("symbols", ["ab", ["q0", "q_1"], [" ", "go on"]])
def test_the_words_are_the_accepting_runs_of_the_written_automaton(symbols):
    rng = random.Random(0)
    for _ in range(4):
        table = [[rng.randrange(3) for _ in symbols] for _ in range(3)]
        dfa = synth.Dfa(symbols, table, [rng.random() < 0.5 for _ in table])
        document, runs = json.loads(write_automaton(dfa)), scratchpad(dfa)
        assert set(document["states"]).isdisjoint(symbols)
        for word in (word for n in range(5) for word in product([*symbols, *document["states"]], repeat=n)):
            due = set(word[::2]) <= set(symbols) and run_of(document, word[::2]) == (list(word), True)
            assert runs.accepts(word) == runs.accepts(" ".join(map(show_symbol, word))) == due


def test_it_comes_after_the_other_operations(cli):
    spec = synth.LanguageSpec(regex="ab*", reverse=True, complement=True, up_to=2, scratchpad=True)
    plain = synth.LanguageSpec(regex="|b|aa|ab|bb")
    assert synth.to_dfa(spec) == scratchpad(synth.to_dfa(plain))
    assert title_of(spec) == "scratchpad of complement of reverse of ab*, up to 2 symbols"
    assert cli("classify", "(aa)*", "--scratchpad", "--json").json["classes"]["star_free"]


def test_a_group_that_is_not_solvable_takes_three_layers():
    moves = {"s": (1, 0, 2, 3, 4), "r": (1, 2, 3, 4, 0)}
    identity = next(permutations(range(5)))
    s5 = synth.Dfa.from_step("sr", identity, lambda p, x: tuple(p[i] for i in moves[x]), identity.__eq__)
    compiled = synth.compile(scratchpad(s5), reuse=False)
    assert len(compiled.model.layers) <= 3 and compiled.report["proof"]["status"] == "proved"


def test_a_large_class_stays_a_few_ranges():
    runs = synth.to_dfa(synth.LanguageSpec(regex="a.|[^ab]", scratchpad=True))
    written = write_automaton(runs)
    assert len(written) < 10_000 and synth.to_dfa(synth.LanguageSpec(automaton=written)) == runs
    assert runs.accepts(r"\n q1") and runs.accepts(r"\x20 q1") and not runs.accepts("b q1")
