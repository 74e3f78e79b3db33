"""The shortest word that tells two machines apart, whatever their alphabets."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from synth.base.kinds import Predict
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet, Letter
from synth.language.transducer import UNREAD, Answer, Output, Transducer


def common_letters(left: Alphabet, right: Alphabet) -> dict[tuple[int | None, int | None], str]:
    """Return a symbol for each pair of letters that share one. None is the outside of an alphabet.

    >>> common_letters(Alphabet.of("ab"), Alphabet.of("bc"))
    {(0, None): 'a', (1, 0): 'b', (None, 1): 'c'}
    """
    spans = left.spans + right.spans
    edges = sorted({low for low, _, _ in spans} | {high + 1 for _, high, _ in spans})
    pieces = [Letter(ranges=((low, stop - 1),)) for low, stop in pairwise(edges)]
    pieces += [Letter(names=(name,)) for letter in left.letters + right.letters for name in letter.names]
    shared: dict[tuple[int | None, int | None], list[Letter]] = {}
    for piece in pieces:
        symbol = next(iter(piece))
        shared.setdefault((left.index(symbol), right.index(symbol)), []).append(piece)
    shared.pop((None, None), None)
    return {letters: Letter.union(group).example for letters, group in shared.items()}


def shortest_difference(left: Transducer, right: Transducer) -> tuple[str, ...] | None:
    """Return a shortest word after which two machines have different columns on, or None if there is none.

    From a symbol outside a machine's alphabet on, no column is on. Searches the product breadth first.
    """
    letters = common_letters(left.alphabet, right.alphabet)
    numbers: dict[frozenset[object], int] = {}
    sides = []
    for side, machine in enumerate((left, right)):
        delta, answers, emits = completed(machine, [pair[side] for pair in letters])
        shared = [numbers.setdefault(columns(machine.output, answer), len(numbers)) for answer in answers]
        sides.append((delta.tolist(), np.array([*shared, UNREAD])[emits].tolist()))
    (left_rows, left_emits), (right_rows, right_emits) = sides
    queue = [(0, 0)]
    origin: dict[tuple[int, int], tuple[tuple[int, int], str]] = {(0, 0): ((0, 0), "")}
    for pair in queue:
        ours, theirs = left_emits[pair[0]], right_emits[pair[1]]
        if ours != theirs:
            token = next(token for token, answer in enumerate(ours) if answer != theirs[token])
            word = [] if token < FIRST_LETTER else [list(letters.values())[token - FIRST_LETTER]]
            while pair != (0, 0):
                pair, symbol = origin[pair]
                word.append(symbol)
            return tuple(reversed(word))
        for symbol, p, q in zip(letters.values(), left_rows[pair[0]], right_rows[pair[1]], strict=True):
            if (p, q) not in origin:
                origin[p, q] = pair, symbol
                queue.append((p, q))
    return None


def columns(output: Output, answer: Answer) -> frozenset[object]:
    """Return an answer as it is compared: labels by their names, and all other columns by their places."""
    return frozenset(output.named(answer) if output.kind is Predict.LABELS else answer)


def completed(machine: Transducer, letters: list[int | None]) -> tuple[NDArray, list[Answer], NDArray]:
    """Return the transitions, answers and `emits` on these letters. None leads to a sink with nothing on."""
    sink, nothing, outside = machine.states, len(machine.answers), len(machine.alphabet)
    chosen = [outside if letter is None else letter for letter in letters]
    delta = np.full((sink + 1, outside + 1), sink, machine.delta.dtype)
    emits = np.full((sink + 1, FIRST_LETTER + outside + 1), nothing, machine.emits.dtype)
    delta[:-1, :-1], emits[:-1, :-1] = machine.delta, machine.emits
    delta, emits = delta[:, chosen], emits[:, [BOS, EOS, *(FIRST_LETTER + letter for letter in chosen)]]
    emits[:, BOS] = emits[0, BOS]
    emits[:, ~machine.output.is_read(emits.shape[1])] = UNREAD
    return delta, [*machine.answers, ()], emits
