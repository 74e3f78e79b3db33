"""What `--reverse`, `--up-to` and `--scratchpad` do to a language."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from synth.base.graphs import reversed_graph
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.alphabet import Alphabet
from synth.language.budget import Budget
from synth.language.dfa import Dfa, budgeted_dfa, explored_dfa
from synth.language.transducer import Transducer

_CELLS_A_STEP = 128  # NumPy reads that many in the time of one step of the budget


def reversal(dfa: Dfa, budget: Budget | None = None) -> Dfa:
    """Return the language of the mirrored words.

    Its states are the sets of old states from which the mirror of the word so far is accepted. No two of them
    are equivalent (Brzozowski), so only a result that is itself too large passes the limit on states.

    >>> from synth.language import read_pattern
    >>> reversal(read_pattern("[ab]*ab").dfa) == read_pattern("ba[ab]*").dfa
    True
    """
    budget = budget or Budget(DEFAULT_LIMITS, "the reversed language")
    targets = np.ascontiguousarray(dfa.delta.T, np.intp)

    def successors(packed: bytes) -> list[bytes]:
        budget.spend(targets.size // _CELLS_A_STEP)
        members = np.unpackbits(np.frombuffer(packed, np.uint8))
        return [row.tobytes() for row in np.packbits(members.take(targets), axis=1)]

    start = np.packbits(dfa.accepting).tobytes()
    return explored_dfa(dfa.alphabet, start, successors, lambda packed: packed[0] >> 7, budget)


def truncation(dfa: Dfa, longest: int, limits: Limits = DEFAULT_LIMITS) -> Dfa:
    """Return the words of the language that have at most `longest` symbols.

    >>> from synth.language import read_pattern
    >>> truncation(read_pattern("(aa)*").dfa, 5) == read_pattern("(aa){0,2}").dfa
    True
    """
    nearest = distances_to(dfa, np.flatnonzero(dfa.accepting).tolist())
    hopeless = (-1, 0)

    def counted(state: int, room: int) -> tuple[int, int]:
        return (state, room) if nearest.get(state, room + 1) <= room else hopeless

    def successors(pair: tuple[int, int]) -> list[tuple[int, int]]:
        return [counted(target, pair[1] - 1) for target in dfa.rows[pair[0]]]

    budget = Budget(limits, f"the language up to length {longest:,}")
    return explored_dfa(
        dfa.alphabet, counted(0, longest), successors, lambda pair: nearest.get(pair[0]) == 0, budget
    )


def state_names(alphabet: Alphabet, states: int) -> list[str]:
    """Return the names that `language.json` gives the states: q0, q1, …, unless one of those is a symbol.

    >>> state_names(Alphabet.of("ab"), 2), state_names(Alphabet.of(["a", "q1"]), 2)
    (['q0', 'q1'], ['q_0', 'q_1'])
    """
    prefix = "q"
    while alphabet.spaced and any(alphabet.index(f"{prefix}{state}") is not None for state in range(states)):
        prefix += "_"
    return [f"{prefix}{state}" for state in range(states)]


def scratchpad(dfa: Dfa, limits: Limits = DEFAULT_LIMITS) -> Dfa:
    """Return the language of the DFA's accepting runs: each symbol is followed by the state that it leads to.

    Three symbols in a row show whether a step is right, so this language is strictly local whatever the DFA.

    >>> from synth.language import read_pattern
    >>> runs = scratchpad(read_pattern("(0*10*1)*0*").dfa)
    >>> runs.accepts("1 q1 0 q1 1 q0"), runs.accepts("1 q1"), runs.accepts("1 q0")
    (True, False, False)
    """
    states, letters = dfa.states, len(dfa.alphabet)
    budget = Budget(limits, "the scratchpad language")
    budget.require_table(2 * states + 1, letters + states)
    # State q waits for a letter, state `states + q` waits for the name of q, and the last one is the sink.
    table = np.full((2 * states + 1, letters + states), 2 * states)
    table[:states, :letters] = states + dfa.delta
    np.fill_diagonal(table[states:-1, letters:], np.arange(states))
    names = Alphabet.of(state_names(dfa.alphabet, states))
    alphabet = Alphabet(dfa.alphabet.letters + names.letters)
    return budgeted_dfa(alphabet, table, [*dfa.accepting, *[False] * (states + 1)], budget)


def distances_to(dfa: Transducer, goals: Iterable[int]) -> dict[int, int]:
    """Return the length of the shortest word to one of the goals, from each state that has one."""
    sources = reversed_graph(dfa.rows)
    distance = dict.fromkeys(goals, 0)
    queue = list(distance)
    for state in queue:
        for source in sources[state]:
            if source not in distance:
                distance[source] = distance[state] + 1
                queue.append(source)
    return distance
