import random

from synth.language.alphabet import Alphabet, Letter
from synth.language.dfa import Dfa
from tests.language.answers import all_words


def test_there_is_one_state_for_each_set_of_accepted_continuations():
    rng, words = random.Random(0), list(all_words((0, 1), 6))
    for _ in range(60):
        delta = [[rng.randrange(6), rng.randrange(6)] for _ in range(6)]
        accepting = [rng.random() < 0.5 for _ in delta]

        def reach(state, word, delta=delta):
            return reach(delta[state][word[0]], word[1:]) if word else state

        futures = {tuple(accepting[reach(q, w)] for w in words) for q in {reach(0, w) for w in words}}
        dfa = Dfa(Alphabet.of("ab"), delta, accepting)
        assert dfa.states == len(futures)
        assert all(dfa.accepts(["ab"[i] for i in w]) == accepting[reach(0, w)] for w in words)
        assert dfa == Dfa(Alphabet.of("ba"), [[5 - b, 5 - a] for a, b in delta[::-1]], accepting[::-1], 5)


def test_states_that_only_long_words_tell_apart_stay_apart():
    rng = random.Random(0)
    for _ in range(60):
        marks = [False] * 30 + [rng.random() < 0.3 for _ in range(rng.randrange(9))] + [True]
        size = 3 * len(marks)
        delta = [[(q + 1) % size, (q + len(marks)) % size] for q in range(size)]
        assert Dfa(Alphabet.of("ab"), delta, marks * 3).states == len(marks)


def test_letters_subtract_as_sets_do():
    rng, symbols = random.Random(0), [*"abcdefghij", "one", "two"]
    for _ in range(200):
        left, right = (set(rng.sample(symbols, rng.randrange(12))) for _ in range(2))
        assert Letter.of(left) - Letter.of(right) == Letter.of(left - right)
