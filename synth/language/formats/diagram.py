"""An automaton as a file draws it: named states, edges that carry sets of symbols, and perhaps outputs."""

from __future__ import annotations

import unicodedata
from collections.abc import Hashable, Sequence
from typing import NamedTuple, NoReturn

from synth.base.errors import InputError
from synth.language.alphabet import Letter
from synth.language.budget import Budget
from synth.language.formats.kinds import FileFormat
from synth.language.reading import declared_symbols, outside_alphabet, spaced_symbols
from synth.language.transducer import Output
from synth.text.wording import quoted

Label = Letter | None  # None is the empty word
Names = tuple[str, ...]  # the outputs that are on at one position: one, in most machines


class EdgeOutput(NamedTuple):
    """What a Mealy machine gives when it reads one of `symbols` in `state`."""

    state: Hashable
    symbols: Letter
    names: Names
    place: str


class Diagram:
    """An automaton as far as a format's reader has read it, with the user's options and the notes so far.

    `alphabet`, `format` and `start` are the user's, if they were given. `labelled` says that the user asked
    for a machine with outputs, and not for a language.
    """

    def __init__(
        self,
        budget: Budget,
        alphabet: str | Sequence[str] | None = None,
        format: FileFormat | None = None,
        start: str | None = None,
        labelled: bool = False,
    ) -> None:
        self.budget, self.labelled = budget, labelled
        self.alphabet, self.format, self.start = alphabet, format, start
        self.states: dict[Hashable, int] = {}
        self.shown: dict[Hashable, str] = {}  # the names that a drawing shows, where it has ids too
        self.starts: list[Hashable] = []
        self.finals: list[Hashable] = []
        self.edges: dict[Label, list[tuple[int, int]]] = {}
        self.state_outputs: dict[Hashable, Names] = {}
        self.edge_outputs: list[EdgeOutput] = []
        self.output: Output | None = None  # the columns, if the file lists them
        self.free_labels: dict[str, str] = {}  # that no declared alphabet lists, each with its first place
        self.declared_empty: dict[str, str] = {}  # symbols such as ε in the file's own alphabet, likewise
        self.unknown_keys: dict[str, str] = {}  # of a JSON file, each with its first place
        # Text without a space is a symbol a character: the alphabet `ab` has no symbol "ab".
        self._given = set(alphabet or ())
        if isinstance(alphabet, str):
            spaced = spaced_symbols(alphabet)
            self._given.update(unicodedata.normalize("NFC", alphabet), spaced if len(spaced) > 1 else ())
        self._places: dict[Letter, str] = {}
        self._notes: dict[str, str] = {}

    def refuse(self, place: str, cause: str) -> NoReturn:
        """Stop with an `InputError`. `place` may be empty, for a fault of the whole file."""
        raise InputError(f"{self.budget.where}{', ' if place else ''}{place}: {cause}")

    def refuse_machine(self, place: str, machine: str) -> NoReturn:
        """Stop because the file holds another kind of machine."""
        wanted = (
            "a Moore or Mealy machine" if self.labelled else "a finite automaton that accepts finite words"
        )
        self.refuse(place, f"this is {machine}, not {wanted}")

    def require_labelled(self, place: str, machine: str) -> None:
        """Stop if the file has outputs and the user asked for a language."""
        if not self.labelled:
            self.refuse(place, f"this is {machine}, which gives outputs; read it with --predict labels")

    def refuse_unlabelled(self) -> NoReturn:
        """Stop because the user asked for outputs and the file has none."""
        self.refuse(
            "",
            "--predict labels needs a Moore or Mealy machine, and this automaton has no outputs; "
            "--predict state labels each prefix with its state",
        )

    def refuse_doubled(self, place: str, *outputs: Names) -> NoReturn:
        """Stop because one state or edge has several outputs."""
        both = " and ".join(quoted(name) for names in outputs for name in names)
        self.refuse(place, f"the output is doubled: {both}; keep one")

    def note(self, topic: str, text: str) -> None:
        """Tell the user how something was read, once for each topic."""
        self._notes.setdefault(topic, text)

    @property
    def notes(self) -> tuple[str, ...]:
        """All notes so far."""
        return tuple(self._notes.values())

    def user_declared(self, symbol: str) -> bool:
        """Return whether the user's alphabet has this very symbol."""
        return symbol in self._given

    def add_symbols(self, symbols: Letter, place: str) -> None:
        """Put symbols in the file's alphabet."""
        self._places.setdefault(symbols, place)

    def add_state(self, state: Hashable) -> int:
        """Add a state if it is new, and return its number."""
        if state not in self.states:
            self.states[state] = len(self.states)
            self.budget.require_nfa(len(self.states))
        return self.states[state]

    def add_edge(self, source: Hashable, label: Label, target: Hashable, place: str) -> None:
        """Add an edge, and its states if they are new."""
        self.add_edges(label, [(self.add_state(source), self.add_state(target))], place)

    def add_edges(self, label: Label, pairs: list[tuple[int, int]], place: str) -> None:
        """Add edges with one label, between states that are given by their numbers."""
        edges = self.edges.setdefault(label, [])
        if not edges and label is not None:
            self.budget.spend(100)
            self.add_symbols(label, place)
        edges += pairs
        self.budget.spend(10 * len(pairs))

    def add_state_output(self, state: Hashable, names: Names, place: str) -> None:
        """Give a state of a Moore machine its output."""
        self.add_state(state)
        if self.state_outputs.setdefault(state, names) != names:
            self.refuse_doubled(place, self.state_outputs[state], names)

    def add_edge_output(self, source: Hashable, label: Label, names: Names, place: str) -> None:
        """Give an edge of a Mealy machine its output."""
        if label is None:
            self.refuse(place, "this reads the empty word, and a machine with outputs must be deterministic")
        self.add_symbols(label, place)
        self.edge_outputs.append(EdgeOutput(source, label, names, place))

    def state_place(self, state: Hashable) -> str:
        """Name a state in a message."""
        return f"state {self.shown.get(state, str(state))[:40]}"

    def start_states(self) -> list[Hashable]:
        """Return the start states: the one that the user named, or else those that the file marks."""
        for state in (*self.starts, *self.finals):
            self.add_state(state)
        if self.start is None:
            if not self.starts:
                self.refuse("", "the automaton has no start state; mark one, or name it with --start")
            return list(dict.fromkeys(self.starts))
        named = {state for state in self.states if self.start in (state, self.shown.get(state))}
        if len(named) > 1:
            self.refuse("", f"--start {quoted(self.start)} is the name or id of {len(named)} states")
        if not named:
            known = [self.shown.get(state, state) for state in self.states if isinstance(state, str)]
            listed = ", ".join(map(quoted, known[:8])) + ", …" * (len(known) > 8)
            self.refuse("", f"--start names the unknown state {quoted(self.start)}; the states are {listed}")
        if named != set(self.starts):
            self.note("start", f"the state {quoted(self.start)} was taken as the start, as --start says")
        return list(named)

    def in_alphabet(self, symbols: Letter) -> Letter:
        """Return the symbols of a range or guard that are in the user's alphabet; all, if none was given."""
        if self.alphabet is None:
            return symbols
        given = self._given.union(self.alphabet.split() if isinstance(self.alphabet, str) else ())
        return symbols - (symbols - Letter.of(given))

    def other_symbols(self, wildcard: str, place: str) -> Letter:
        """Return the symbols of the user's alphabet that the file has not named."""
        meaning = "any symbol that the file does not name"
        if self.alphabet is None:
            literal = ", or --format openfst if it is a symbol" * (len(wildcard) == 1)
            self.refuse(
                place, f"the special symbol {quoted(wildcard)} is {meaning}; give --alphabet{literal}"
            )
        others = self.symbols() - Letter.union(list(self._places))
        self.note(
            "wildcard",
            f"the label {quoted(wildcard)} was read as {meaning}: {others or 'there is none'}. A symbol "
            "that the tool knew and put on no edge is not in the file, and counts among these",
        )
        return others

    def require_within(self, symbols: Letter) -> None:
        """Refuse the first symbol so far that lies outside a declared alphabet."""
        used = Letter.union(list(self._places))
        for label, place in self._places.items() if used - symbols else ():
            self.budget.spend(len(symbols.names) // 4)
            if outside := label - symbols:
                self.refuse(place, outside_alphabet(outside.example, symbols, used))

    def symbols(self) -> Letter:
        """Return the alphabet so far: the user's, or else the symbols that the file names."""
        used = Letter.union(list(self._places))
        if self.alphabet is None:
            return used
        symbols, notes = declared_symbols(self.alphabet, used)
        self.require_within(symbols)
        for note in notes:
            self.note("alphabet", note)
        return symbols
