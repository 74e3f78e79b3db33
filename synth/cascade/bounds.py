"""Lower bounds on depth that hold for every model of a profile, whatever its weights and dtype."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from synth.algebra.decisions import Loops
from synth.algebra.pairs import separating_word
from synth.base.graphs import shortest_path
from synth.base.kinds import Profile
from synth.language.transducer import Transducer

_MOST_PAIRED_LETTERS = 8  # in a larger alphabet, runs of all letters are tried but not of every two


def least_layers(loops: Loops, profile: Profile) -> int:
    """Return a depth below which no model of the profile computes the machine whose loops these are.

    Each sliding layer sees one more letter. Sharp heads stop changing sooner or later, so only sliding
    layers can tell apart the states of one strong component; and without a sharp layer the language is
    definite. `Saturation` explains the bound for sharp layers alone.
    """
    needs_memory = int(loops.dfa.states > loops.period)
    match profile:
        case Profile.SLIDING:
            return loops.definiteness_degree or 0
        case Profile.SLIDING_SHARP:
            window = max(loops.windows)
            return window if loops.definiteness_degree == window else window + 1
        case Profile.SHARP:
            witness = saturation(loops.dfa, loops.period)
            return needs_memory if witness is None else witness.rounds + 1
        case Profile.SOFT:
            return needs_memory
        case _:
            assert_never(profile)


@dataclass(frozen=True)
class Saturation:
    """Two words that no model of `rounds` sharp layers tells apart: u Rᵏ z and u Rᵏ v z, for k = `rounds`.

    R is a round: a long run of each of the letters `runs`, of which v is one. Under any query, the run of
    the letter with the largest weight raises a first-layer head's d until adding that weight no longer
    changes it. Rounding is monotone, so from then on none of these letters changes the head. The second
    layer then sees each of them as a fixed vector, and is frozen by the next round in the same way. After k
    rounds, v changes nothing in k layers. With a period N, the same goes for each letter at each phase: the
    runs have lengths that N divides, and v is one letter N times.
    """

    u: list[str]
    runs: list[str]
    rounds: int
    v: list[str]
    z: list[str]

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))


@lru_cache(maxsize=4)  # each construction may ask for the bound
def saturation(machine: Transducer, period: int = 1) -> Saturation | None:
    """Return the witness with the most rounds found, for a machine whose only cycles are self-loops.

    With a `period`, the machine is the product with the phase, `Loops.dfa`.

    >>> import synth
    >>> saturation(synth.to_dfa("a*b*"))
    Saturation(u=[], runs=['a', 'b'], rounds=1, v=['a'], z=[])
    """
    letters = range(len(machine.alphabet))
    after_turn = machine.delta
    for _ in range(period - 1):
        after_turn = machine.delta[after_turn, letters]
    after_run = after_turn
    for _ in range(machine.states.bit_length()):
        after_run = after_run[after_run, letters]
    orders = [
        *(permutations(letters, 2) if len(letters) <= _MOST_PAIRED_LETTERS else ()),
        letters,
        letters[::-1],
    ]
    moves = after_turn != np.arange(machine.states)[:, None]
    found = [(*_rounds(after_run, moves, list(order)), list(order)) for order in orders]
    rounds, start, end, runs = max(found, key=lambda each: each[0])
    if not rounds:
        return None
    letter = next(letter for letter in runs if moves[end, letter])
    u, z = shortest_path(machine.rows, 0, start), separating_word(machine, end, int(after_turn[end, letter]))
    spell = machine.alphabet.spell
    return Saturation(spell(u), spell(runs), rounds, spell([letter] * period), spell(z))


def _rounds(after_run: NDArray, moves: NDArray[np.bool_], runs: list[int]) -> tuple[int, int, int]:
    """Return the most rounds after which one of their letters still moves, and the first and last state."""
    one_round = reached = np.arange(len(moves))
    for letter in runs:
        one_round = after_run[one_round, letter]
    can_move, best = np.asarray(moves[:, runs].any(axis=1)), (0, 0, 0)
    while (alive := can_move[reached := one_round[reached]]).any():
        best = best[0] + 1, int(alive.argmax()), int(reached[alive.argmax()])
    return best
