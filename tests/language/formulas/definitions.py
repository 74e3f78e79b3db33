"""Random formulas as trees, and their meaning straight from the definitions in docs/languages.md."""

from itertools import product

PAST = {"unary": ["!", "Y", "WY", "O", "H"], "binary": ["&", "|", "->", "<->", "S"]}
FUTURE = {"unary": ["!", "X", "WX", "F", "G"], "binary": ["&", "|", "->", "<->", "U", "W", "R", "M"]}
MIXED = {kind: PAST[kind] + FUTURE[kind] for kind in PAST}


def random_tree(rng, operators, atoms, size):
    if size <= 1:
        return rng.choice([*atoms * 4, "true", "false"])
    if size == 2 or rng.random() < 0.5:
        return rng.choice(operators["unary"]), random_tree(rng, operators, atoms, size - 1)
    left = rng.randint(1, size - 2)
    sides = (random_tree(rng, operators, atoms, part) for part in (left, size - 1 - left))
    return rng.choice(operators["binary"]), *sides


def written(tree):
    match tree:
        case (sign, f):
            return f"{sign} {written(f)}"
        case (sign, f, g):
            return f"({written(f)} {sign} {written(g)})"
    return tree


def depth(tree):
    """Return how deep the temporal operators nest."""
    return 0 if isinstance(tree, str) else tree[0].isalpha() + max(map(depth, tree[1:]))


def values(tree, word):
    """Return whether the formula holds at each position of a word, which is a list of sets of atoms."""
    n = len(word)
    if isinstance(tree, str):
        return [tree == "true" or tree in atoms for atoms in word]
    sign, f, g = tree[0], values(tree[1], word), values(tree[-1], word) if len(tree) == 3 else None

    def until(f, g, i):
        return any(g[j] and all(f[i:j]) for j in range(i, n))

    at = {
        "!": lambda i: not f[i],
        "X": lambda i: i + 1 < n and f[i + 1],
        "WX": lambda i: i + 1 == n or f[i + 1],
        "F": lambda i: any(f[i:]),
        "G": lambda i: all(f[i:]),
        "Y": lambda i: i > 0 and f[i - 1],
        "WY": lambda i: i == 0 or f[i - 1],
        "O": lambda i: any(f[: i + 1]),
        "H": lambda i: all(f[: i + 1]),
        "&": lambda i: f[i] and g[i],
        "|": lambda i: f[i] or g[i],
        "->": lambda i: not f[i] or g[i],
        "<->": lambda i: f[i] == g[i],
        "U": lambda i: until(f, g, i),
        "S": lambda i: any(g[j] and all(f[j + 1 : i + 1]) for j in range(i + 1)),
        "W": lambda i: until(f, g, i) or all(f[i:]),
        "R": lambda i: not until([not x for x in f], [not x for x in g], i),
        "M": lambda i: until(g, [x and y for x, y in zip(f, g, strict=True)], i),
    }[sign]
    return [at(i) for i in range(n)]


def holds(tree, symbols, at_last):
    """Return the verdict on a word of symbols, plain ones or sets such as {p,q}."""
    word = [symbol.strip("{}").split(",") for symbol in symbols]
    return bool(word) and values(tree, word)[-1 if at_last else 0]


def some_words(rng, symbols):
    """Return every short word, and some longer ones."""
    short = [list(word) for n in range(4) for word in product(symbols, repeat=n)]
    return short + [rng.choices(symbols, k=rng.randint(4, 9)) for _ in range(25)]
