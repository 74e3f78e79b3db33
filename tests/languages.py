"""Random languages of each class, and well-known families, for every package's tests."""

from itertools import product

from synth.algebra.decisions import Loops
from synth.language.alphabet import Alphabet
from synth.language.dfa import Dfa

KINDS = ("definite", "r_trivial", "locally_r_trivial", "star_free", "any")


def dfa_of(rows, accepting):
    """Return the DFA of a table over a, b, c, …, given the set of accepting states."""
    alphabet = Alphabet.of(chr(ord("a") + letter) for letter in range(len(rows[0])))
    return Dfa(alphabet, rows, [state in accepting for state in range(len(rows))])


def words(dfa, max_length):
    """Return all words up to this length as tuples of letters, shortest first."""
    letters = range(len(dfa.alphabet))
    return [word for length in range(max_length + 1) for word in product(letters, repeat=length)]


def random_dfa(rng, kind):
    """Return a DFA of 2 to 16 states in the class `kind`. Nine in ten are in no class before it in KINDS."""
    strict = rng.random() < 0.9
    while True:
        rows = _TABLES[kind](rng, rng.choice((2, 2, 3, 3, 4)))
        dfa = dfa_of(rows, {state for state in range(len(rows)) if rng.random() < 0.5})
        if 2 <= dfa.states <= 16 and (dfa.states > 2 or rng.random() < 0.2):
            found = _first_class(dfa)
            # Each table is of its kind by construction, but for the star-free ones.
            if found == kind or (not strict and KINDS.index(found) < KINDS.index(kind)):
                return dfa


def _first_class(dfa):
    loops = Loops(dfa)
    if loops.definiteness_degree is not None:
        return "definite"
    if loops.revisited_state is None:
        return "r_trivial"
    if loops.connected_twins is None:
        return "locally_r_trivial"
    return "any" if loops.cycle() else "star_free"


def _explored(start, letters, step):
    states, index, rows = [start], {start: 0}, []
    for state in states:
        targets = [step(state, letter) for letter in range(letters)]
        for target in targets:
            if index.setdefault(target, len(states)) == len(states):
                states.append(target)
        rows.append([index[target] for target in targets])
    return rows


def _definite(rng, letters):
    """A state is the longest suffix of the input that starts one of a few words."""
    chosen = [tuple(rng.choices(range(letters), k=rng.randint(1, 4))) for _ in range(rng.randint(1, 4))]
    prefixes = {word[:length] for word in chosen for length in range(len(word) + 1)}

    def step(state, letter):
        word = (*state, letter)
        return next(word[at:] for at in range(len(word) + 1) if word[at:] in prefixes)

    return _explored(rng.choice(sorted(prefixes)) if rng.random() < 0.3 else (), letters, step)


def _r_trivial(rng, letters):
    states = rng.randint(2, 9)
    return [
        [state if rng.random() < 0.35 else min(states - 1, state + rng.randint(1, 3)) for _ in range(letters)]
        for state in range(states)
    ]


def _locally_r_trivial(rng, letters):
    """A partially ordered automaton that reads the letter and the state of a definite one."""
    window, stages, moves = _definite(rng, letters), rng.randint(2, 4), {}

    def step(state, letter):
        seen, stage = state
        later = rng.randint(stage, stages - 1) if rng.random() < 0.35 else stage
        return window[seen][letter], moves.setdefault((state, letter), later)

    rows = _explored((0, 0), letters, step)
    if rng.random() < 0.4:
        # A sink makes components whose states no word merges, as in (ab)*.
        rows = [[len(rows) if rng.random() < 0.3 else target for target in row] for row in rows]
        rows.append([len(rows)] * letters)
    return rows


def _star_free(rng, letters):
    """Maps that keep the order of the states are aperiodic; other sparse tables often are."""
    states = rng.randint(2, 7)
    if rng.random() < 0.4:
        columns = [sorted(rng.choices(range(states), k=states)) for _ in range(letters)]
        return [list(row) for row in zip(*columns, strict=True)]
    return [
        [
            rng.choice((state, states - 1, rng.randrange(states), rng.randrange(states)))
            for _ in range(letters)
        ]
        for state in range(states)
    ]


def _any(rng, letters):
    states = rng.randint(2, 5)
    return [rng.choices(range(states), k=letters) for _ in range(states)]


_TABLES = dict(zip(KINDS, (_definite, _r_trivial, _locally_r_trivial, _star_free, _any), strict=True))


def dyck(depth):
    """Balanced words over a and b, nested at most this deep."""
    sink = depth + 1
    return dfa_of([[level + 1, level - 1 if level else sink] for level in range(sink)] + [[sink, sink]], {0})


def nth_from_end(n):
    """The n-th letter from the end is a: 2ⁿ states."""
    rows = [[(2 * state + 1) % 2**n, 2 * state % 2**n] for state in range(2**n)]
    return dfa_of(rows, range(2 ** (n - 1), 2**n))


def order_preserving(points):
    """A DFA whose semigroup is every order-preserving map of the points but the identity."""
    moves = [move for low in range(points - 1) for move in ((low, low + 1), (low + 1, low))]
    return dfa_of([[to if state == at else state for at, to in moves] for state in range(points)], {0})


def all_maps(points):
    """A DFA whose semigroup is every map of the points: a rotation, a swap and a merge."""
    rows = [[(state + 1) % points, {0: 1, 1: 0}.get(state, state), state or 1] for state in range(points)]
    return dfa_of(rows, {0})
