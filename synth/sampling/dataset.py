"""Seeded sets of words with as many accepted as rejected at each length."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from synth.errors import InputError, LimitError
from synth.language.dfa import Dfa, require_dfa
from synth.sampling.counting import Counts
from synth.sampling.edits import Edit, flipping_edit
from synth.sampling.symbols import Pool

MAX_SIZE = 20_000_000
_TRIES = 8  # words searched for an edit that flips them, for each near miss
Symbols = tuple[str, ...]


@dataclass(frozen=True)
class Example:
    """A word with its verdict. A near miss is rejected, and one edit away from the accepted word `near`."""

    symbols: Symbols
    accepted: bool
    near: Symbols | None = None

    def to_json(self, spaced: bool = False) -> dict[str, Any]:
        """Return a line of `synth sample`. Words are as typed, so with spaces if the alphabet is `spaced`."""
        join = (" " if spaced else "").join
        word = join(self.symbols)
        line = {"word": word, "label": int(self.accepted), "length": len(self.symbols)}
        line["near_miss_of"] = None if self.near is None else join(self.near)
        # JSON readers would fuse two surrogates into one character.
        fragile = not word.isascii() and any("\ud800" <= character <= "\udfff" for character in word)
        return line | {"symbols": list(self.symbols)} if spaced or fragile else line


@dataclass(frozen=True)
class Dataset:
    """Examples by rising length, shuffled within each. `notes` says where they differ from what was asked."""

    examples: tuple[Example, ...]
    notes: tuple[str, ...]


def sample(
    dfa: Dfa,
    lengths: Iterable[int],
    count: int = 10,
    *,
    seed: int = 0,
    near_misses: float = 0.5,
    distinct: bool = False,
    one_sided: bool = False,
    max_size: int = MAX_SIZE,
) -> Dataset:
    """Return `count` words of each length: half accepted and half rejected, each drawn uniformly.

    A share `near_misses` of the rejected words lie one edit from an accepted word instead. A length at
    which all words get one verdict is left out, unless `one_sided`. With `distinct` no word repeats, and a
    length gives fewer words if it must. The words of a length depend on the seed, not on the other lengths.

    >>> from synth.language import read_pattern
    >>> data = sample(read_pattern("(ab)*").dfa, [3, 4], 4)
    >>> [(len(x.symbols), x.accepted) for x in data.examples].count((4, True)), data.notes[0]
    (2, 'no word is accepted at length 3; left out to keep the balance (--one-sided keeps them)')
    """
    require_dfa(dfa)
    chosen = _check_request(dfa, lengths, count, near_misses, max_size)
    source = _Source(dfa, chosen[-1])
    examples: list[Example] = []
    remarks: dict[str, list[int]] = {}
    for length in chosen:
        rng = random.Random(f"{seed}/{length}")
        found, said = _of_length(source, length, count // 2, rng, near_misses, distinct, one_sided)
        rng.shuffle(found)
        examples += found
        for remark in said:
            remarks.setdefault(remark, []).append(length)
    notes = tuple(remark.format(_name_lengths(where)) for remark, where in remarks.items())
    if not examples:
        raise InputError(f"there is nothing to sample: {'; '.join(notes)}. Try other --lengths")
    return Dataset(tuple(examples), notes)


def _check_request(dfa: Dfa, lengths: Iterable[int], count: int, share: float, max_size: int) -> list[int]:
    if type(count) is not int or count < 2 or count % 2:
        raise InputError(f"--count must be even and at least 2, since half are accepted; found {count!r}")
    if not 0 <= share <= 1:
        raise InputError(f"--near-misses is a share from 0 to 1, not {share!r}")
    chosen, letters = set(), 0
    for length in lengths:
        if type(length) is not int or length < 0:
            raise InputError(f"a length must be a whole number from 0 up, not {length!r}")
        letters += (length + 1) * count * (length not in chosen)
        chosen.add(length)
        for needed, what in ((letters, "letters"), (length * dfa.states, "counts (length × states)")):
            if needed > max_size:
                raise LimitError(
                    f"this sample needs more than the limit of {max_size:,} {what} (reached {needed:,}); "
                    "raise it with --max-size"
                )
    if not chosen:
        raise InputError("give at least one length")
    return sorted(chosen)


def _name_lengths(lengths: list[int]) -> str:
    shown = ", ".join(map(str, lengths[:12])) + (f" and {len(lengths) - 12} more" if lengths[12:] else "")
    return f"length{'s' * (len(lengths) > 1)} {shown}"


class _Source:
    """Random words of a language, and of its complement."""

    def __init__(self, dfa: Dfa, longest: int) -> None:
        self._dfa, self._pools = dfa, [Pool(letter) for letter in dfa.alphabet.letters]
        weights = [pool.weight for pool in self._pools]
        self.counts = [Counts(dfa, weights, side, longest + 1) for side in (~dfa.accepting, dfa.accepting)]

    def _spell(self, letters: Iterable[int], rng: random.Random) -> Symbols:
        return tuple(self._pools[letter].draw(rng) for letter in letters)

    def _edited(self, word: Symbols, edit: Edit, rng: random.Random) -> Symbols:
        return word[: edit.start] + self._spell(edit.letters, rng) + word[edit.stop :]

    def uniform(self, length: int, accepted: bool, rng: random.Random) -> Example:
        return Example(self._spell(self.counts[accepted].draw(length, rng), rng), accepted)

    def near_miss(self, length: int, rng: random.Random) -> Example | None:
        """Spoil an accepted word. Where most of those are far from the boundary, mend a rejected one."""
        growths = [g for g in (-1, 0, 1) if length >= g and self.counts[True].total(length - g)]
        for _ in range(_TRIES if growths else 0):
            growth = rng.choice(growths)
            letters = self.counts[True].draw(length - growth, rng)
            if edit := flipping_edit(self._dfa, letters, [growth], rng):
                near = self._spell(letters, rng)
                return Example(self._edited(near, edit, rng), False, near)
            letters = self.counts[False].draw(length, rng)
            if edit := flipping_edit(self._dfa, letters, [-1, 0, 1], rng):
                word = self._spell(letters, rng)
                return Example(word, False, self._edited(word, edit, rng))
        return None


def _of_length(
    source: _Source, length: int, half: int, rng: random.Random, share: float, distinct: bool, one_sided: bool
) -> tuple[list[Example], list[str]]:
    """Return one length's examples, and remarks with a blank for the lengths that they apply to."""
    totals, remarks = [side.total(length) for side in source.counts], []
    if not any(totals):
        return [], ["the alphabet is empty, so there is no word at {}"]
    if not all(totals):
        lack = f"no word is {'accepted' if totals[False] else 'rejected'} at {{}}"
        if not one_sided:
            return [], [f"{lack}; left out to keep the balance (--one-sided keeps them)"]
        remarks.append(f"{lack}, so the labels are not balanced")
    wanted = min(half, *filter(None, totals)) if distinct else half
    seen: set[Symbols] | None = set() if distinct else None
    near = round(wanted * share) if totals[False] else 0
    rejected = _collect(lambda: source.near_miss(length, rng), near, seen, patience=50)
    if len(rejected) < near:
        remarks.append("too few near misses were found at {}; other rejected words fill their place")
    rest = wanted - len(rejected) if totals[False] else 0
    rejected += _collect(lambda: source.uniform(length, False, rng), rest, seen, patience=50 * wanted)
    accepted = _collect(
        lambda: source.uniform(length, True, rng), wanted if totals[True] else 0, seen, patience=50 * wanted
    )
    size = min(len(side) for side in (rejected, accepted) if side)
    found = accepted[:size] + rejected[:size]
    if size < half:
        remarks.append("there are too few distinct words at {}, which therefore give fewer")
    elif len({example.symbols for example in found}) < len(found):
        remarks.append("some words repeat at {} (--distinct gives each once)")
    return found, remarks


def _collect(
    draw: Callable[[], Example | None], wanted: int, seen: set[Symbols] | None, patience: int
) -> list[Example]:
    """Draw until there are enough, or until `patience` draws in a row bring nothing new."""
    found: list[Example] = []
    idle = 0
    while len(found) < wanted and idle < patience:
        example = draw()
        if example is None or (seen is not None and example.symbols in seen):
            idle += 1 if example else _TRIES
            continue
        found.append(example)
        idle = 0
        if seen is not None:
            seen.add(example.symbols)
    return found
