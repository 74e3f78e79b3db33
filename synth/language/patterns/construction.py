"""From an expression to its DFA, by Thompson's construction.

The alternatives of a choice share their common beginnings, as in a trie, and parts with the same future
share their states. So a list of any number of words keeps only a few states alive at once, and the subset
construction on `.*(list).*` costs about what Aho and Corasick's automaton does.
"""

from __future__ import annotations

from synth.language.alphabet import Alphabet, Letter
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.nfa import Nfa, Rank
from synth.language.partition import partition
from synth.language.patterns.expression import (
    Alternation,
    Atom,
    Chain,
    Complement,
    Expression,
    Look,
    Repeat,
    atoms,
)
from synth.language.patterns.lookaround import Guards, LookCondition, without_guards
from synth.language.patterns.sharing import shared
from synth.language.subsets import determinise


def expression_dfa(expression: Expression, symbols: Letter, budget: Budget) -> Dfa:
    """Return the minimal DFA of the words over `symbols` that the expression matches."""
    expression = shared(expression)
    sets = {atom: symbols if atom.symbols is None else atom.symbols for atom in atoms(expression, looks=True)}
    alphabet, inside = partition(symbols, sets.values(), budget)
    return _Construction(alphabet, {atom: inside[x] for atom, x in sets.items()}, budget).dfa(expression)


class _Construction:
    """Builds an expression's NFA from right to left: a part gets its next state, and returns its first."""

    def __init__(self, alphabet: Alphabet, letters: dict[Atom, tuple[int, ...]], budget: Budget) -> None:
        self._nfa = Nfa(alphabet, budget)
        self._letters = letters
        self._labels: dict[Atom, int] = {}
        self._entries: dict[tuple[Expression, int], int] = {}
        self._readers: dict[frozenset[tuple[Atom, int]], int] = {}
        self._complements: dict[Complement, Dfa] = {}
        self._looks: dict[Look, LookCondition] = {}
        self._behind: dict[Expression, int] = {}
        self._guards = Guards(self._nfa.add_state())

    def dfa(self, expression: Expression) -> Dfa:
        nfa, end = self._nfa, self._nfa.add_state()
        nfa.finals = {end}
        nfa.starts = [self._build(expression, end)]
        return determinise(without_guards(nfa, self._guards) if self._guards.at else nfa)

    def _fork(self, targets: list[int]) -> int:
        state = self._nfa.add_state()
        self._nfa.empty[state] = targets
        return state

    def _reader(self, moves: list[tuple[Atom, int]]) -> int:
        """Return a state with these moves. Equal moves share a state, so common endings are built once."""
        key = frozenset(moves)
        if key not in self._readers:
            state = self._readers[key] = self._nfa.add_state()
            for atom, target in moves:
                if atom not in self._labels:
                    self._labels[atom] = self._nfa.label(self._letters[atom])
                self._nfa.moves[state].append((self._labels[atom], target))
        return self._readers[key]

    def _build(self, expression: Expression, then: int) -> int:
        self._nfa.budget.spend(10)
        if isinstance(expression, Atom):
            return self._reader([(expression, then)])
        if (expression, then) not in self._entries:
            self._entries[expression, then] = self._compound(expression, then)
        return self._entries[expression, then]

    def _compound(self, expression: Chain | Alternation | Repeat | Look | Complement, then: int) -> int:
        match expression:
            case Chain(parts):
                for part in reversed(parts):
                    then = self._build(part, then)
                return then
            case Alternation(parts):
                return self._trie(parts, then)
            case Repeat():
                return self._repeat(expression, then)
            case Look():
                state = self._fork([then])
                self._guards.at[state] = self._guard(expression)
                return state
            case Complement():
                return self._embed(self._complement(expression), then)

    def _trie(self, alternatives: tuple[Expression, ...], then: int) -> int:
        children: list[dict[Expression, int]] = [{}]
        ends = set()
        for alternative in alternatives:
            node = 0
            for part in alternative.parts if isinstance(alternative, Chain) else (alternative,):
                self._nfa.budget.spend(10)
                node = children[node].setdefault(part, len(children))
                if node == len(children):
                    children.append({})
            ends.add(node)
        entry: dict[int, int] = {}
        for node in reversed(range(len(children))):
            branches = [(part, entry[child]) for part, child in children[node].items()]
            ways = [self._build(part, after) for part, after in branches if not isinstance(part, Atom)]
            if moves := [(part, after) for part, after in branches if isinstance(part, Atom)]:
                ways.append(self._reader(moves))
            ways += [then] * (node in ends)
            entry[node] = ways[0] if len(ways) == 1 else self._fork(ways)
        return entry[0]

    def _repeat(self, repeat: Repeat, then: int) -> int:
        body, least, most = repeat.body, repeat.least, repeat.most
        while isinstance(body, Repeat) and body.least <= 1 and 0 not in (most, body.most):
            # (x?){5000} is x{0,5000}, which keeps one state alive and not thousands.
            most = None if most is None or body.most is None else most * body.most
            least, body = least * body.least, body.body
        self._nfa.budget.require_nfa(least if most is None else most)
        if most is None:
            loop = self._fork([then])
            again = self._build(body, loop)
            self._nfa.empty[loop].append(again)
            entry, least = (again, least - 1) if least else (loop, 0)
        else:
            entry = then
            for left in range(most - least):
                entry = self._fork([self._build(body, entry), then])
                self._nfa.ranks[entry] = Rank((body, then), left)
        for _ in range(least):
            entry = self._build(body, entry)
        return entry

    def _guard(self, look: Look) -> LookCondition:
        if look not in self._looks:
            if not look.behind:
                index = self._build(look.body, self._guards.matched)
            elif (index := self._behind.get(look.body, -1)) < 0:
                entry = self._build(look.body, self._guards.matched)
                index = self._behind[look.body] = len(self._guards.behind)
                self._guards.behind.append(entry)
            self._looks[look] = LookCondition(index, look.behind, look.negated)
        return self._looks[look]

    def _complement(self, complement: Complement) -> Dfa:
        if complement not in self._complements:
            inner = _Construction(self._nfa.alphabet, self._letters, self._nfa.budget)
            self._complements[complement] = inner.dfa(complement.body)
        return self._complements[complement]

    def _embed(self, rejecting: Dfa, then: int) -> int:
        """Copy a DFA into the automaton, leaving for `then` wherever it rejects."""
        nfa = self._nfa
        nfa.budget.spend(rejecting.states * (2 * len(nfa.alphabet) + 20))
        columns = [rejecting.alphabet.index(letter.example) or 0 for letter in nfa.alphabet.letters]
        states = [nfa.add_state() for _ in range(rejecting.states)]
        for index, row in enumerate(rejecting.rows):
            if not rejecting.accepting[index]:
                nfa.empty[states[index]] = [then]
            elif all(target == index for target in row):
                continue
            nfa.add_moves(states[index], enumerate(states[row[column]] for column in columns))
        return states[0]
