"""An automaton as a file draws it: named states, and edges that carry sets of symbols."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NoReturn

from synth.errors import InputError
from synth.language.alphabet import Letter
from synth.language.budget import Budget
from synth.language.nfa import Nfa
from synth.language.partition import partition
from synth.language.reading import Reading, declared_symbols, outside_alphabet, typing_notes
from synth.language.subsets import determinise

Label = Letter | None  # None is the empty word


class Diagram:
    """What a reader fills in. `alphabet` is the user's, if one was given."""

    def __init__(self, budget: Budget, alphabet: str | Sequence[str] | None = None) -> None:
        self.budget = budget
        self.starts: list[Hashable] = []
        self.finals: list[Hashable] = []
        self._alphabet = alphabet
        # Text without a space is a symbol a character: the alphabet `ab` has no symbol "ab".
        spaced = alphabet.split() if isinstance(alphabet, str) else []
        self._given = set(spaced if len(spaced) > 1 else ())
        if alphabet is not None:
            self._given.update(declared_symbols(alphabet, Letter())[0])
        self._numbers: dict[Hashable, int] = {}
        self._edges: dict[Label, list[tuple[int, int]]] = {}
        self._places: dict[Letter, str] = {}
        self._notes: dict[str, str] = {}

    def refuse(self, place: str, cause: str) -> NoReturn:
        """Stop with an `InputError`. `place` may be empty, for a fault of the whole file."""
        raise InputError(f"{self.budget.where}{', ' if place else ''}{place}: {cause}")

    def refuse_machine(self, place: str, machine: str) -> NoReturn:
        """Stop because the file holds another kind of machine."""
        self.refuse(place, f"this is {machine}, not a finite automaton that accepts finite words")

    def note(self, topic: str, text: str) -> None:
        """Tell the user how something was read, once for each topic."""
        self._notes.setdefault(topic, text)

    def user_declared(self, symbol: str) -> bool:
        """Return whether the user's alphabet has this very symbol."""
        return symbol in self._given

    def add_symbols(self, symbols: Letter, place: str) -> None:
        """Put symbols in the file's alphabet."""
        self._places.setdefault(symbols, place)

    def add_edge(self, source: Hashable, label: Label, target: Hashable, place: str) -> None:
        """Add an edge, and its states if they are new."""
        edges = self._edges.get(label)
        if edges is None:
            edges = self._edges[label] = []
            if label is not None:
                self.budget.spend(100)
                self.add_symbols(label, place)
        edges.append((self._number(source), self._number(target)))
        self.budget.spend(10)

    def _number(self, state: Hashable) -> int:
        if state not in self._numbers:
            self._numbers[state] = len(self._numbers)
            self.budget.require_nfa(len(self._numbers))
        return self._numbers[state]

    def reading(self) -> Reading:
        """Return the language drawn."""
        if not self.starts:
            self.refuse("", "the automaton has no start state")
        if not self.finals:
            self.note("finals", "no state is marked as accepting, so the language is empty")
        labels = [label for label in self._edges if label is not None]
        alphabet, inside = partition(self._symbols(), labels, self.budget)
        nfa = Nfa(alphabet, self.budget)
        nfa.starts = list(map(self._number, self.starts))
        nfa.finals = set(map(self._number, self.finals))
        for _ in self._numbers:
            nfa.add_state()
        for source, target in self._edges.get(None, ()):
            nfa.empty.setdefault(source, []).append(target)
        for label in labels:
            number = nfa.label(inside[label])
            for source, target in self._edges[label]:
                nfa.moves[source].append((number, target))
        dfa = determinise(nfa)
        if self.finals and not dfa.accepting.any():
            self.note("finals", "no accepting state can be reached, so the language is empty")
        return Reading(dfa, (*self._notes.values(), *typing_notes(dfa.alphabet)))

    def require_within(self, symbols: Letter) -> None:
        """Refuse the first symbol so far that lies outside a declared alphabet."""
        used = Letter.union(list(self._places))
        for label, place in self._places.items() if used - symbols else ():
            self.budget.spend(len(symbols.names) // 4)
            if outside := label - symbols:
                self.refuse(place, outside_alphabet(outside.example, symbols, used))

    def _symbols(self) -> Letter:
        used = Letter.union(list(self._places))
        if self._alphabet is None:
            return used
        symbols, notes = declared_symbols(self._alphabet, used)
        self.require_within(symbols)
        for note in notes:
            self.note("alphabet", note)
        return symbols
