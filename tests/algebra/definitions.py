"""The paper's definitions by brute force, sharing no code with the product."""

import random
from functools import cache
from itertools import product

from tests.languages import random_dfa


def sample(kind, count, most_elements=150):
    """Return seeded DFAs whose semigroups are small enough for a multiplication table."""
    rng, found = random.Random(kind), []
    while len(found) < count:
        dfa = random_dfa(rng, kind)
        if len(least_words(dfa, most_elements)) <= most_elements:
            found.append(dfa)
    return found


def least_words(dfa, most=10**6):
    """Return each map of a nonempty word with its least word, in the order of those words."""
    found, queue = {}, [(tuple(range(dfa.states)), ())]
    for image, word in queue:
        for letter in range(len(dfa.alphabet)):
            following = tuple(dfa.rows[state][letter] for state in image)
            if following not in found and len(found) <= most:
                found[following] = (*word, letter)
                queue.append((following, found[following]))
    return found


@cache
def multiplication_table(dfa):
    index = {image: at for at, image in enumerate(least_words(dfa))}
    return [[index[tuple(y[state] for state in x)] for y in index] for x in index]


def degree(table, letters):
    """Definition 18: the least n from 1 up with st = t for all s, and all t that are products of n."""
    everything = products = set(range(len(table)))
    for n in range(1, len(table) + 2):
        if all(table[s][t] == t for t in products for s in everything):
            return n
        products = {table[t][letter] for t in products for letter in range(letters)}
    return None


def is_r_trivial(table, part):
    """Definition 19, on a subsemigroup."""
    return len({frozenset({s, *(table[s][t] for t in part)}) for s in part}) == len(part)


@cache
def classes(dfa):
    table = multiplication_table(dfa)
    everything = range(len(table))
    local = [{table[table[e][s]][e] for s in everything} for e in everything if table[e][e] == e]
    powers = list(everything)
    for _ in everything:
        powers = [table[power][s] for s, power in enumerate(powers)]
    return {
        "definite": degree(table, len(dfa.alphabet)) is not None,
        "r_trivial": is_r_trivial(table, everything),
        "locally_r_trivial": all(is_r_trivial(table, part) for part in local),
        "star_free": all(table[power][s] == power for s, power in enumerate(powers)),
    }


def assert_witnesses_hold(dfa, analysis):
    """Check by membership alone that exactly the failing classes have a witness, and that each is true."""
    assert set(analysis.witnesses) == {name for name, holds in analysis.classes.items() if not holds}
    for name, words in analysis.witnesses.items():
        assert _CLAIMS[name](dfa, **words), (name, words, dfa.to_json())


def _definite(dfa, u, v, e, z):
    return e and all(dfa.accepts(u + e * n + z) != dfa.accepts(v + e * n + z) for n in range(6))


def _r_trivial(dfa, u, x, y, z):
    return all(dfa.accepts(u + (x + y) * n + z) != dfa.accepts(u + (x + y) * n + x + z) for n in range(6))


def _locally_r_trivial(dfa, u, e, x, y, z):
    def differ(power, n):
        start = u + (power + x + power + y) * n + power
        return dfa.accepts(start + z) != dfa.accepts(start + x + power + z)

    return e and all(differ(e * m, n) for m, n in product(range(4), repeat=2))


def _star_free(dfa, u, x, z):
    """After as many repeats as there are states, the run is on the loop that it never leaves."""
    u, x, z = map(dfa.alphabet.encode, (u, x, z))
    state, verdicts = dfa.walk(u + x * dfa.states), set()
    for _ in range(dfa.states):
        verdicts.add(bool(dfa.accepting[dfa.walk(z, state)]))
        state = dfa.walk(x, state)
    return len(verdicts) == 2


_CLAIMS = {
    "definite": _definite,
    "r_trivial": _r_trivial,
    "locally_r_trivial": _locally_r_trivial,
    "star_free": _star_free,
}
