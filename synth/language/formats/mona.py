"""MONA's automata, whose symbols have a bit for each track: `mona -w` prints text, and `mona -gw` DOT."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import product

from synth.language.alphabet import Letter
from synth.language.formats.diagram import Diagram
from synth.text.tables import lines_of
from synth.text.wording import quoted

_TRACK = re.compile(r"[01X](?:[ ,][01X])*")
_MOVE = re.compile(r"State (\d+): *([01X]*) *-> state (\d+)")
_FIELD = re.compile(r"(DFA for formula with free variables|Initial state|Accepting states):(.*)")


def read_mona(text: str, diagram: Diagram) -> None:
    """Read what `mona -w` prints."""
    diagram.budget.spend(len(text))
    fields: dict[str, list[str]] = {}
    moves = []
    for number, line in enumerate(map(str.strip, lines_of(text)), 1):
        if field := _FIELD.fullmatch(line):
            if field[1] in fields:
                diagram.refuse(f"line {number}", "a second automaton begins here; keep one in a file")
            fields[field[1]] = field[2].split()
        elif move := _MOVE.fullmatch(line):
            moves.append((move[1], move[2], move[3], f"line {number}"))
        elif line.startswith("State"):
            diagram.refuse(f"line {number}", f"expected `State 1: 0X -> state 2`, found {quoted(line)}")
    if len(fields) < 3 or not moves:
        diagram.refuse("", "expected what `mona -w` prints: variables, initial and accepting states, edges")
    diagram.starts += fields["Initial state"]
    diagram.finals += fields["Accepting states"]
    add_tracks(moves, diagram, fields["DFA for formula with free variables"])


def columns_of(label: str) -> list[str] | None:
    r"""Return the bit patterns of a drawn label, which has a line for each track; None for any other label.

    >>> columns_of("0 1\nX,1")
    ['0X', '11']
    """
    tracks = [line.strip() for line in label.strip().split("\n")]
    if not all(_TRACK.fullmatch(track) and len(track) == len(tracks[0]) for track in tracks):
        return None
    return ["".join(bits) for bits in zip(*(track[::2] for track in tracks), strict=True)]


def add_tracks(moves: list[tuple[str, str, str, str]], diagram: Diagram, names: Iterable[str] = ()) -> None:
    """Add edges given as (source, bits, target, place), in which X is either bit."""
    tracks = len(moves[0][1])
    diagram.budget.limits.require("propositions", tracks, diagram.budget.where)
    letters: dict[str, Letter] = {}
    for source, bits, target, place in moves:
        if not bits or len(bits) != tracks:
            diagram.refuse(place, f"expected a bit for each of MONA's tracks, found {quoted(bits)}")
        if bits not in letters:
            diagram.budget.spend(2 << bits.count("X"))
            symbols = map("".join, product(*("01" if bit == "X" else bit for bit in bits)))
            letters[bits] = diagram.in_alphabet(Letter.of(symbols))
        if letters[bits]:
            diagram.add_edge(source, letters[bits], target, place)
    order = f" ({', '.join(names)})" if names else ""
    diagram.note("tracks", f"a symbol has a bit for each of MONA's tracks{order}, such as {'0' * tracks}")
    if diagram.starts == ["0"] and diagram.start is None:
        _skip_first_letter({target for source, _, target, _ in moves if source == "0"}, diagram)


def _skip_first_letter(targets: set[str], diagram: Diagram) -> None:
    """Start after MONA's state 0, whose letter holds the Boolean variables and is no part of the word."""
    if len(targets) != 1:
        diagram.refuse(
            "state 0",
            "MONA's first letter sets Boolean variables here; name the state for their values with --start",
        )
    diagram.starts = list(targets)
    diagram.note("start", "MONA's first letter is no part of the word and was left out; --start 0 keeps it")
