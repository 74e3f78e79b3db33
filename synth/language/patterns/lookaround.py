"""Look-arounds and anchors, turned into plain states.

A *thread* is a state with the *debts* that it ran up by passing look-arounds: claims about the rest of
the word. A *claim* is a set of threads, and says that one of them will match and pay its own debts. Claims
are numbered, and a debt is such a number, negative for the claim's denial. Each letter turns a claim into
another, until it is settled or the word ends. The *past* holds for each look-behind the threads begun at
all earlier places, so those that match just here are at hand. Both kinds nest in each other freely.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, partial

from synth.language.dominance import highest
from synth.language.exploration import Numbering
from synth.language.nfa import Nfa, Rank

_Debts = frozenset[int]
_Thread = tuple[int, _Debts]
_Past = tuple[int, ...]
_NO_DEBTS: _Debts = frozenset()
_FALSE, _TRUE = 1, 2


@dataclass(frozen=True)
class LookCondition:
    """A look-around. `index` is its body's entry state or, `behind`, its place in `Guards.behind`."""

    index: int
    behind: bool
    negated: bool


@dataclass
class Guards:
    """The states whose empty-word edges may be taken only where a look-around holds."""

    matched: int  # the state in which every body ends
    at: dict[int, LookCondition] = field(default_factory=dict)
    behind: list[int] = field(default_factory=list)  # entry states, inner look-behinds first


def without_guards(guarded: Nfa, guards: Guards) -> Nfa:
    """Return an automaton of the same language that has no look-arounds.

    Each of its states combines a state of `guarded`, the look-aheads that must still hold, and what the
    look-behinds know of the word so far.
    """
    claims, plain = _Claims(guarded, guards), Nfa(guarded.alphabet, guarded.budget)
    number: Numbering[tuple[int, _Debts, _Past]] = Numbering(lambda count: plain.add_state())
    plain.starts = [number[guarded.starts[0], _NO_DEBTS, claims.first_past()]]
    for source, (state, debts, past) in enumerate(number.states):
        steps = 4 + len(past) // 8
        if rank := _rank(guarded, (state, debts)):
            plain.ranks[source] = Rank((rank.family, past), rank.height)
        if state in guarded.finals and claims.paid_at_end(debts):
            plain.finals.add(source)
        if state in guarded.empty and (owed := claims.passing(state, debts, past)) is not None:
            guarded.budget.spend(steps * len(guarded.empty[state]))
            plain.empty[source] = [number[target, owed, past] for target in guarded.empty[state]]
        moves = []
        for label, target in guarded.moves[state]:
            guarded.budget.spend(steps * len(guarded.labels[label]))
            for letter in guarded.labels[label]:
                later = claims.next_past(past, letter)
                if (owed := claims.next_debts(debts, letter, later)) is not None:
                    moves.append((letter, number[target, owed, later]))
        plain.add_moves(source, moves)
    return plain


def _rank(nfa: Nfa, thread: _Thread) -> Rank | None:
    """Return a thread's rank for pruning: that of its state, among threads with the same debts."""
    rank = nfa.ranks.get(thread[0])
    return rank and Rank((rank.family, thread[1]), rank.height)


class _Claims:
    def __init__(self, nfa: Nfa, guards: Guards) -> None:
        self._nfa, self._guards = nfa, guards
        self._targets = cache(self._targets_by_letter)
        self._success: _Thread = (guards.matched, _NO_DEBTS)
        self._numbers: Numbering[frozenset[_Thread]] = Numbering()
        self._threads = self._numbers.states
        self._threads.append(frozenset())  # 0 has no negative, so it numbers no claim
        self._number(set())  # numbered _FALSE
        self._number({self._success})  # numbered _TRUE
        self._pasts: dict[tuple[_Past, int], _Past] = {}
        self._steps: dict[tuple[int, int, _Past], int] = {}
        self._opened: dict[tuple[tuple[_Thread, ...], _Past], int] = {}
        self._ends: dict[int, bool] = {}

    def first_past(self) -> _Past:
        past: _Past = ()
        for entry in self._guards.behind:
            past += (self._number(self._close([(entry, _NO_DEBTS)], past)),)
        return past

    def next_past(self, past: _Past, letter: int) -> _Past:
        if (past, letter) not in self._pasts:
            later: _Past = ()  # a look-behind consults only those inside it, which come before it
            for entry, running in zip(self._guards.behind, past, strict=True):
                threads = [thread for thread in self._threads[running] if thread[0] != self._guards.matched]
                moved = [*self._move(threads, letter, later), (entry, _NO_DEBTS)]
                later += (self._number(self._close(moved, later)),)
            self._pasts[past, letter] = later
        return self._pasts[past, letter]

    def passing(self, state: int, debts: _Debts, past: _Past) -> _Debts | None:
        """Return the debts after a state's guard, or None if it is known to fail."""
        guard = self._guards.at.get(state)
        if guard is None:
            return debts
        if guard.behind:
            threads = self._threads[past[guard.index]]
            self._nfa.budget.spend(len(threads))
            claim = self._claim({thread for thread in threads if thread[0] == self._guards.matched})
        else:
            claim = self._open([(guard.index, _NO_DEBTS)], past)
        return self._settle([*debts, -claim if guard.negated else claim])

    def next_debts(self, debts: _Debts, letter: int, later: _Past) -> _Debts | None:
        """Return what is owed after a letter, or None if a debt can no longer be paid."""
        if not debts:
            return debts
        owed = []
        for debt in debts:
            key = (abs(debt), letter, later)
            if key not in self._steps:
                self._steps[key] = self._open(self._move(self._threads[abs(debt)], letter, later), later)
            owed.append(self._steps[key] if debt > 0 else -self._steps[key])
        return self._settle(owed)

    def paid_at_end(self, debts: _Debts) -> bool:
        """Return whether the debts are paid if the word ends here."""
        for debt in debts:
            if abs(debt) not in self._ends:
                matches = [owed for state, owed in self._threads[abs(debt)] if state == self._guards.matched]
                self._ends[abs(debt)] = True in [self.paid_at_end(owed) for owed in matches]
            if self._ends[abs(debt)] != (debt > 0):
                return False
        return True

    def _settle(self, debts: list[int]) -> _Debts | None:
        self._nfa.budget.spend(8 + 3 * len(debts))
        owed = frozenset(debts) - {_TRUE, -_FALSE}
        if _FALSE in owed or -_TRUE in owed or any(-debt in owed for debt in owed):
            return None
        return owed or _NO_DEBTS

    def _move(self, threads: Iterable[_Thread], letter: int, later: _Past) -> list[_Thread]:
        moved = []
        for state, debts in threads:
            self._nfa.budget.spend(2)
            targets = [state] if state == self._guards.matched else self._targets(state).get(letter)
            if targets and (owed := self.next_debts(debts, letter, later)) is not None:
                moved += [(target, owed) for target in targets]
        return moved

    def _targets_by_letter(self, state: int) -> dict[int, list[int]]:
        targets: dict[int, list[int]] = {}
        for label, target in self._nfa.moves[state]:
            self._nfa.budget.spend(2 * len(self._nfa.labels[label]))
            for letter in self._nfa.labels[label]:
                targets.setdefault(letter, []).append(target)
        return targets

    def _open(self, threads: list[_Thread], past: _Past) -> int:
        """Return the claim that one of these threads will match."""
        key = (tuple(threads), past)
        if key not in self._opened:
            self._opened[key] = self._claim(self._close(threads, past))
        return self._opened[key]

    def _close(self, threads: list[_Thread], past: _Past) -> set[_Thread]:
        stack = highest(threads, partial(_rank, self._nfa))
        seen = set(stack)
        while stack:
            state, debts = stack.pop()
            if state in self._nfa.empty and (owed := self.passing(state, debts, past)) is not None:
                fresh = {(target, owed) for target in self._nfa.empty[state]} - seen
                self._nfa.budget.spend(6 + 2 * len(self._nfa.empty[state]))
                seen |= fresh
                stack += fresh
        self._nfa.budget.spend(20 + 2 * len(seen) + len(past) // 8)
        return {thread for thread in seen if thread[0] not in self._nfa.empty}

    def _claim(self, threads: set[_Thread]) -> int:
        return _TRUE if self._success in threads else self._number(threads)

    def _number(self, threads: set[_Thread]) -> int:
        return self._numbers[frozenset(threads)]
