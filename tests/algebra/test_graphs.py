import random
from itertools import combinations

import networkx as nx

from synth.algebra.images import orbit
from synth.algebra.pairs import separating_word
from synth.base.graphs import members, shortest_path, strong_components
from tests.algebra.definitions import least_words, sample
from tests.languages import KINDS, dfa_of, dyck, nth_from_end, order_preserving, words


def test_components_and_paths_agree_with_networkx():
    rng = random.Random(0)
    for nodes in list(range(30)) * 10:
        successors = [rng.choices(range(nodes), k=rng.randrange(4)) for _ in range(nodes)]
        graph, component = nx.DiGraph(dict(enumerate(successors))), strong_components(successors)
        assert sorted(members(component)) == sorted(map(sorted, nx.strongly_connected_components(graph)))
        assert all(component[source] <= component[target] for source, target in graph.edges)
        for target, length in (nx.single_source_shortest_path_length(graph, 0) if nodes else {}).items():
            path, node = shortest_path(successors, 0, target), 0
            for edge in path:
                node = successors[node][edge]
            assert (node, len(path)) == (target, length)


def test_a_long_path_needs_no_recursion():
    assert strong_components([[node + 1] for node in range(20_000)] + [[]]) == list(range(20_001))


def test_image_sets_are_the_images_of_the_elements():
    for dfa in [*(dfa for kind in KINDS for dfa in sample(kind, 10)), nth_from_end(7), dfa_of([[]], {0})]:
        images = orbit(dfa.delta, 10**4)
        sets = [frozenset(state for state in range(dfa.states) if mask >> state & 1) for mask in images.sets]
        assert sets[0] == set(range(dfa.states)) and len(set(sets)) == len(sets)
        assert set(sets) == {sets[0], *map(frozenset, least_words(dfa))}
        for states, moves in zip(sets, images.moves, strict=True):
            expected = [{dfa.rows[state][letter] for state in states} for letter in range(len(dfa.alphabet))]
            assert [sets[move] for move in moves] == expected


def test_the_limit_on_image_sets_is_exact():
    table = order_preserving(6).delta
    assert (orbit(table, 63).complete, len(orbit(table, 63).sets)) == (True, 63)
    assert not orbit(table, 62).complete


def test_separating_words_are_shortest():
    for dfa in [dyck(4), *(dfa for kind in KINDS for dfa in sample(kind, 10))]:
        for p, q in combinations(range(dfa.states), 2):
            z = separating_word(dfa, p, q)
            verdicts = {
                w: {dfa.accepting[dfa.walk(w, state)] for state in (p, q)} for w in words(dfa, len(z))
            }
            assert len(verdicts[z]) == 2
            assert all(len(seen) == 1 for word, seen in verdicts.items() if len(word) < len(z))
