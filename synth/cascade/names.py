"""The words in which a cascade's wires say what they mean."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from synth.base.graphs import trace_back
from synth.base.kinds import Predict
from synth.cascade.phases import PhasedToken
from synth.language.alphabet import BOS, EOS, FIRST_LETTER, Alphabet, Letter
from synth.language.dfa import Dfa
from synth.language.labels import short_name, show_word, superscript
from synth.language.transducer import Transducer

LISTED = 4  # longer lists are cut short
_LONGEST_EXAMPLE = 12
_LONG_RUN = 5  # from this length on, a run of one letter is written as a power


def either(items: Sequence[object], word: str = " or ", name: Callable[[Any], str] = str) -> str:
    """Return "x", "x or y", and so on. A long list is cut short, and only the items shown are named."""
    rest = f"{word}{len(items) - LISTED} more" if len(items) > LISTED else ""
    return word.join(map(name, items[:LISTED])) + rest


def told_apart(names: list[str]) -> list[str]:
    """Number the names that occur more than once.

    >>> told_apart(["x", "y", "x"])
    ['x (1 of 2)', 'y', 'x (2 of 2)']
    """
    totals = Counter(names)
    numbers = {name: iter(range(1, total + 1)) for name, total in totals.items()}
    return [f"{x} ({next(numbers[x])} of {totals[x]})" if totals[x] > 1 else x for x in names]


def token_name(alphabet: Alphabet, token: int) -> str:
    """Return `bos`, `eos` or the letter."""
    if token < FIRST_LETTER:
        return "bos" if token == BOS else "eos"
    return _letter_name(alphabet.letters[token - FIRST_LETTER])


def class_name(alphabet: Alphabet, tokens: Collection[int]) -> str:
    """Return some letters as one class, such as `[a-f]`, or the name of a single token."""
    if len(tokens) == 1:
        return token_name(alphabet, *tokens)
    return _letter_name(Letter.union([alphabet.letters[token - FIRST_LETTER] for token in tokens]))


@lru_cache(maxsize=1024)
def _letter_name(letter: Letter) -> str:
    name = short_name(letter, _LONGEST_EXAMPLE) or f"[{Letter.of([letter.example])}…]"
    if "," in name and name[-1] not in "]})" and len(letter) == 1:  # it would look like a list
        return f"‘{name}’"
    return f"({name})" if " " in name and not letter.names else name


def token_list(alphabet: Alphabet, tokens: Iterable[int], word: str = " or ") -> str:
    """Return "a or b", cut short as `either` does."""
    return either(sorted(set(tokens)), word, partial(token_name, alphabet))


def token_set(alphabet: Alphabet, tokens: Iterable[int]) -> str:
    """Return "is a or b" or "is not c", whichever is shorter."""
    inside = set(tokens)
    outside = set(range(FIRST_LETTER + len(alphabet))) - inside
    if not inside or not outside:
        return "is anything" if inside else "is nothing"
    if outside == {BOS, EOS} and len(inside) > 1:
        return "is a letter"
    if len(inside) <= max(len(outside), 2):
        return f"is {token_list(alphabet, inside)}"
    if len(outside) > 2:
        return f"is none of {token_list(alphabet, outside, ', ')}"
    return f"is {'not' if len(outside) == 1 else 'neither'} {token_list(alphabet, outside, ' nor ')}"


def phased_token_set(alphabet: Alphabet, period: int, numbers: Collection[int]) -> str:
    """Return `token_set` for the tokens of an `Input`, with the positions at which each counts.

    >>> phased_token_set(Alphabet.of("ab"), 2, {3, 6})
    'is b at a position 0 mod 2; or is a at a position 1 mod 2'
    """
    size, tokens_at = FIRST_LETTER + len(alphabet), dict[int, set[int]]()
    for position, token in sorted(divmod(number, size) for number in numbers if number != BOS):
        tokens_at.setdefault(position, set()).add(token)
    positions: dict[frozenset[int], list[int]] = {}
    for position, tokens in tokens_at.items():
        positions.setdefault(frozenset(tokens), []).append(position)
    if all(len(found) == period for found in positions.values()):
        return token_set(alphabet, (number % size for number in numbers))
    cases = [
        f"{'is' if len(tokens) == size - 1 else token_set(alphabet, tokens)} "
        f"at a position {either(found)} mod {period}"
        for tokens, found in positions.items()
    ]
    return either(cases + ["is bos"] * (BOS in numbers), "; or ")


def reading(alphabet: Alphabet, tokens: Iterable[int]) -> str:
    """Return the name of a signal that carries just these tokens."""
    return f"reading {token_list(alphabet, tokens)}"


def reading_at(alphabet: Alphabet, period: int, tokens: Iterable[PhasedToken]) -> str:
    """Return the name of a signal that carries these tokens, each at its phase."""
    tokens_at: dict[int, list[int]] = {}
    for seen in tokens:
        tokens_at.setdefault(seen.position(period), []).append(seen.token)
    where = f" at a position {{}} mod {period}" * (period > 1)
    return either(sorted(tokens_at), "; or ", lambda x: reading(alphabet, tokens_at[x]) + where.format(x))


def memory_of_letters(
    alphabet: Alphabet, sets: Collection[int], writes: Collection[int] | None
) -> str | None:
    """Return the name of a latch, or with `writes` of a flip-flop, that tokens alone drive.

    None means that there are too many letters to list.

    >>> memory_of_letters(Alphabet.of("abc"), {2}, None), memory_of_letters(Alphabet.of("abc"), {2}, {2, 3})
    ('seen a', 'the last of a, b was a')
    """
    setting, writing = ([x for x in tokens if x >= FIRST_LETTER] for tokens in (sets, writes or sets))
    if not setting or len(writing) > LISTED:
        return None
    if len(setting) == len(writing):
        return f"seen {token_list(alphabet, setting)}"
    return f"the last of {token_list(alphabet, writing, ', ')} was {token_list(alphabet, setting)}"


@dataclass(frozen=True)
class Spelling:
    """Says that the last tokens lie in given sets, one for each place. It keeps runs of equal sets short.

    >>> print(Spelling(Alphabet.of("abc")).then(frozenset({2})).then(frozenset({3, 4})))
    the last letters are a(b|c)
    """

    alphabet: Alphabet
    runs: tuple[tuple[frozenset[int], int], ...] = ()  # an empty set marks runs that were left out
    complete: bool = True  # whether no other endings are meant too

    def then(self, tokens: frozenset[int]) -> Spelling:
        """Return the spelling with one more token."""
        runs = self.runs
        if runs and runs[-1][0] == tokens:
            runs = (*runs[:-1], (tokens, runs[-1][1] + 1))
        elif len(runs) > 2 * _LONGEST_EXAMPLE:
            runs = (*runs[:_LONGEST_EXAMPLE], (frozenset(), 1), *runs[_LONGEST_EXAMPLE + 2 :], (tokens, 1))
        else:
            runs = (*runs, (tokens, 1))
        return Spelling(self.alphabet, runs, self.complete)

    def and_others(self) -> Spelling:
        """Return the spelling as one example of several endings that have the same effect."""
        return replace(self, complete=False)

    def __str__(self) -> str:
        from_start = self.runs[0][0] == {BOS}
        pieces = []
        for tokens, count in self.runs[from_start:]:
            piece = self._piece(tokens)
            pieces += [piece + superscript(count)] if count >= _LONG_RUN else [piece] * count
        word = (" " if self.alphabet.spaced else "").join(pieces) or "empty"
        others = "" if self.complete else " (or the like)"
        return f"the {'word so far is' if from_start else 'last letters are'} {word}{others}"

    def _piece(self, tokens: frozenset[int]) -> str:
        if len(tokens) <= 1:
            return token_name(self.alphabet, min(tokens)) if tokens else "…"
        if len(tokens) == len(self.alphabet) and BOS not in tokens:
            return "·"
        return f"({token_list(self.alphabet, tokens, '|')})"


def state_set(states: Sequence[int], extra: str = "") -> str:
    """Return a set of states in braces, with runs as ranges, and one `extra` member if given."""
    runs: list[list[int]] = []
    for state in states:
        if runs and runs[-1][1] == state - 1:
            runs[-1][1] = state
        elif len(runs) > 2 * LISTED:
            break
        else:
            runs.append([state, state])
    parts = [
        f"{low}–{high}" if high > low + 1 else ", ".join(map(str, range(low, high + 1))) for low, high in runs
    ]
    shown = [*parts[: 2 * LISTED], "…" if len(parts) > 2 * LISTED else "", extra]
    return "{" + ", ".join(filter(None, shown)) + "}"


class StateNames:
    """Names a machine's states by a shortest word that reaches them, and by their number in `language.json`.

    The machine that predicts the next token or the state is minimised for that output, and so is numbered
    unlike the language's DFA. So are a product with the phase and a contraction. Their states go by their
    words alone.
    """

    def __init__(self, machine: Transducer) -> None:
        self._machine = machine
        is_renumbered = machine.output.kind in (Predict.NEXT, Predict.STATE)
        self._numbered = not is_renumbered and type(machine) in (Dfa, Transducer)
        self._shown: dict[int, str] = {}

    def __call__(self, state: int) -> str:
        """Return "state 3 (after ab)", or "the state after ab"."""
        if self._numbered:
            return f"state {state} (after {self._word(state)})" if state else "state 0 (the start)"
        return f"the state after {self._word(state)}" if state else "the start state"

    def set_of(self, states: Sequence[int], extra: str = "") -> str:
        """Return a set of states in rising order, with one `extra` member if given."""
        if self._numbered:
            return state_set(states, extra)
        shown = [f"after {self._word(state)}" if state else "the start" for state in states[:LISTED]]
        return "{" + ", ".join(filter(None, [*shown, "…" if len(states) > LISTED else "", extra])) + "}"

    @cached_property
    def _tree(self) -> dict[int, tuple[int, int]]:
        # States are numbered breadth first, so the first edge into each ends a shortest word.
        came = {0: (0, -1)}
        for state, row in enumerate(self._machine.rows):
            for letter, target in enumerate(row):
                came.setdefault(target, (state, letter))
        return came

    def _word(self, state: int) -> str:
        if state not in self._shown:
            alphabet = self._machine.alphabet
            word = alphabet.spell(trace_back(self._tree, 0, state))
            self._shown[state] = show_word(alphabet, word, _LONGEST_EXAMPLE)
        return self._shown[state]


def sink_name(machine: Transducer, sinks: Sequence[int]) -> str:
    """Return what it means that the word has led into one of these sinks."""
    answers = {
        machine.answers[number] for number in machine.emits[sinks, EOS:].ravel().tolist() if number >= 0
    }
    if machine.output.at_eos and len(answers) == 1:
        return f"the word is in the sink: {'accepted' if answers.pop() else 'rejected'}, whatever follows"
    if machine.output.kind is Predict.NEXT and all(max(x, default=EOS) < FIRST_LETTER for x in answers if x):
        return "no letter can come next"  # this machine merges the sink with the states where words must end
    if machine.output.kind is Predict.NEXT and (len(machine.sinks) == 1 or len(sinks) > 1):
        return "no later letter changes what can come next"
    if len(machine.sinks) == 1 or len(sinks) > 1:
        return f"the word is in {'a' if len(sinks) > 1 else 'the'} sink, a state that no letter leaves"
    return f"the word is in the sink that is {StateNames(machine)(sinks[0])}"
