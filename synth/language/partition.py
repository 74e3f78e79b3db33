"""The coarsest letters that tell given sets of symbols apart."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable

from synth.language.alphabet import Alphabet, Letter
from synth.language.budget import Budget


def partition(
    symbols: Letter, sets: Iterable[Letter], budget: Budget
) -> tuple[Alphabet, dict[Letter, tuple[int, ...]]]:
    """Split `symbols` into letters, and return them with the letters that lie in each of `sets`.

    >>> from synth.base.limits import Limits
    >>> alphabet, inside = partition(Letter.of("abc"), [Letter.of("bcd")], Budget(Limits(), "it"))
    >>> [str(letter) for letter in alphabet.letters], list(inside.values())
    (['a', '[bc]'], [(1,)])
    """
    distinct = list(dict.fromkeys(sets))
    budget.spend(4 * sum(len(x.ranges) for x in distinct))
    cuts = sorted({cut for x in (symbols, *distinct) for low, high in x.ranges for cut in (low, high + 1)})

    def pieces(x: Letter) -> list[int | str]:
        """Names, and the numbers of the intervals between cuts."""
        spans = [range(bisect_left(cuts, low), bisect_left(cuts, high + 1)) for low, high in x.ranges]
        budget.spend(sum(map(len, spans)))
        return [*(piece for span in spans for piece in span), *x.names]

    owners: dict[int | str, list[int]] = {piece: [] for piece in pieces(symbols)}
    for index, x in enumerate(distinct):
        for piece in pieces(x):
            if piece in owners:
                owners[piece].append(index)
    alike: dict[tuple[int, ...], list[int | str]] = {}
    for piece, indices in owners.items():
        alike.setdefault(tuple(indices), []).append(piece)
    inside: list[list[int]] = [[] for _ in distinct]
    letters: list[Letter] = []
    for owner, group in alike.items():
        for index in owner:
            inside[index].append(len(letters))
        ranges = [(cuts[piece], cuts[piece + 1] - 1) for piece in group if isinstance(piece, int)]
        letters.append(Letter.of([piece for piece in group if isinstance(piece, str)], ranges))
    return Alphabet(tuple(letters)), dict(zip(distinct, map(tuple, inside), strict=True))
