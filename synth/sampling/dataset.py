"""Seeded sets of words with as many accepted as rejected at each length."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from synth.base.errors import InputError, LimitError
from synth.base.kinds import Predict
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.driver.languages import Language, read_language
from synth.language.alphabet import AlphabetForm
from synth.language.dfa import Dfa
from synth.language.prediction import machine_for
from synth.language.transducer import Transducer
from synth.sampling.sides import Sides
from synth.sampling.source import TRIES, Example, RandomWords, Symbols
from synth.text.wording import counted, quoted

MAX_SIZE = 20_000_000
_UNBALANCED = ", so the labels are not balanced"
_ACROSS = "the length alone decides the label at {}, so the labels are balanced across the lengths"
_LIGHTEST, _HEAVIEST = 1e-9, 1e9  # the weights of a symbol


@dataclass(frozen=True, repr=False)
class Dataset(Sequence[dict[str, Any]]):
    """Labelled words by rising length, shuffled within each. `notes` says where they differ from the request.

    As a sequence it holds the lines of `synth sample`, so `datasets.Dataset.from_list` loads it. `examples`
    holds the same words as objects.
    """

    examples: tuple[Example, ...]
    notes: tuple[str, ...]
    spaced: bool = False  # whether words are written with spaces between their symbols

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return replace(self, examples=self.examples[index])
        return self.examples[index].to_json(self.spaced)

    def __repr__(self) -> str:
        accepted = sum(example.accepted is True for example in self.examples)
        notes = f"; {counted(len(self.notes), 'note')}" * bool(self.notes)
        return f"<Dataset of {counted(len(self), 'word')}, {accepted:,} accepted{notes}>"


@dataclass(frozen=True)
class _Mix:
    """How many words a length has, and of which kinds."""

    count: int
    near_misses: float
    cycles: float
    distinct: bool
    one_sided: bool
    accepted_only: bool

    def __post_init__(self) -> None:
        if self.accepted_only and (type(self.count) is not int or self.count < 1):
            raise InputError(f"--count must be a whole number from 1 up, not {self.count!r}")
        if not self.accepted_only and (type(self.count) is not int or self.count < 2 or self.count % 2):
            raise InputError(
                f"--count must be even and at least 2, since half are accepted; found {self.count!r}"
            )
        for option, share in (("--near-misses", self.near_misses), ("--cycles", self.cycles)):
            if not 0 <= share <= 1:
                raise InputError(f"{option} is a share from 0 to 1, not {share!r}")

    @property
    def each_side(self) -> int:
        return self.count if self.accepted_only else self.count // 2


def sample(
    language: Language,
    lengths: Iterable[int] = range(1, 21),
    count: int = 10,
    *,
    alphabet: AlphabetForm | None = None,
    complement: bool = False,
    seed: int = 0,
    near_misses: float = 0.5,
    distinct: bool = False,
    one_sided: bool = False,
    max_size: int = MAX_SIZE,
    predict: str = Predict.VERDICT,
    weights: Mapping[str, float] | None = None,
    within: Language | None = None,
    cycles: float = 0.0,
    accepted_only: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Dataset:
    """Return `count` words of each length: half accepted and half rejected, each drawn uniformly.

    A share `near_misses` of the rejected words lie one edit from an accepted word instead. A length at
    which all words get one verdict is left out, unless `one_sided`. If every length is like that, the labels
    are balanced across the lengths instead. With `distinct` no word repeats, and a length gives fewer words
    if it must.

    `weights` makes some symbols more or less likely, rejected words are drawn from `within` a second
    language, and a share `cycles` of each side repeats cycles of the DFA. `predict` adds the outputs at every
    position; for `labels`, `language` is a Moore or Mealy machine, and any word may be drawn.

    >>> data = sample("(ab)*", [3, 4], 4)
    >>> [(len(x.symbols), x.accepted) for x in data.examples].count((4, True)), data.notes[0]
    (2, 'no word is accepted at length 3; left out to keep the balance (--one-sided keeps them)')
    """
    kind = Predict.named(predict, "--predict")
    dfa: Transducer = read_language(language, alphabet, complement, limits, kind).dfa
    machine = machine_for(dfa, kind)
    mix = _Mix(count, near_misses, cycles, distinct, one_sided, accepted_only or not isinstance(dfa, Dfa))
    if within is not None and mix.accepted_only:
        raise InputError("--within says where rejected words come from, and this sample has none")
    second = None if within is None else read_language(within, limits=limits).dfa
    sides = _sides(dfa, weights or {}, second, limits)
    chosen = checked_lengths(lengths, count, len(sides.delta), max_size)
    source = RandomWords(dfa, sides, weights or {}, chosen[-1])
    examples: list[Example] = []
    remarks: dict[str, list[int]] = {}
    across = {} if mix.one_sided or mix.accepted_only else _across_lengths(source, chosen, count)
    for length in chosen:
        here = replace(mix, count=2 * across[length], one_sided=True) if length in across else mix
        rng = random.Random(f"{seed}/{length}")
        found, said = _of_length(
            source, length, here, rng, " within the second language" * (within is not None)
        )
        rng.shuffle(found)
        examples += found
        for remark in said:
            remark = _ACROSS if across and not mix.distinct and remark.endswith(_UNBALANCED) else remark
            remarks.setdefault(remark, []).append(length)
    notes = tuple(remark.format(_name_lengths(where)) for remark, where in remarks.items())
    if not examples:
        raise InputError(f"there is nothing to sample: {'; '.join(notes)}. Try other --lengths")
    if second is not None and isinstance(dfa, Dfa) and (dfa - second).accepting.any():
        notes += ("some accepted words lie outside the second language; only rejected ones are held to it",)
    if not machine.output.at_eos:
        examples = [_with_outputs(example, machine, isinstance(dfa, Dfa)) for example in examples]
    return Dataset(tuple(examples), notes, dfa.alphabet.spaced)


def _sides(machine: Transducer, weights: Mapping[str, float], within: Dfa | None, limits: Limits) -> Sides:
    for symbol, weight in weights.items():
        if not isinstance(symbol, str) or machine.alphabet.index(symbol) is None:
            raise InputError(
                f"--weight names {quoted(symbol)}, which is not in the alphabet {machine.alphabet}"
            )
        if (
            isinstance(weight, bool)
            or not isinstance(weight, Real)
            or not _LIGHTEST <= float(weight) <= _HEAVIEST
        ):
            allowed = f"a number from {_LIGHTEST:g} to {_HEAVIEST:g}"
            raise InputError(f"the weight of {quoted(symbol)} must be {allowed}, not {weight!r}")
    sides = Sides.of(machine).singling_out(weights, limits) if weights else Sides.of(machine)
    return sides if within is None else sides.rejecting_within(within, limits)


def _across_lengths(source: RandomWords, lengths: list[int], count: int) -> dict[int, int]:
    """Return the number of words for each length if the length alone decides the label, and otherwise {}.

    Each length of the rarer label gives `count` words, or more if the other lengths, which share as many,
    would otherwise not get one each.
    """
    rare, common = sorted(([n for n in lengths if side.total(n)] for side in source.counts), key=len)
    if not rare or not set(rare).isdisjoint(common):
        return {}
    count = max(count, -(-len(common) // len(rare)))
    each, more = divmod(count * len(rare), len(common))
    return dict.fromkeys(rare, count) | {n: each + (at < more) for at, n in enumerate(common)}


def _with_outputs(example: Example, machine: Transducer, has_verdict: bool) -> Example:
    outputs = tuple(map(tuple, machine.outputs(example.symbols)))
    return replace(example, accepted=example.accepted if has_verdict else None, outputs=outputs)


def checked_lengths(lengths: Iterable[int], count: int, states: int, max_size: int) -> list[int]:
    """Return the lengths in order, each once. They are read no further than `max_size` allows."""
    if isinstance(lengths, str) or not isinstance(lengths, Iterable):
        raise InputError(
            f"lengths is a list or a range of numbers, such as range(1, 21), not {quoted(lengths)}"
        )
    chosen, letters = set(), 0
    for length in lengths:
        if type(length) is not int or length < 0:
            raise InputError(f"a length must be a whole number from 0 up, not {length!r}")
        letters += (length + 1) * count * (length not in chosen)
        chosen.add(length)
        for needed, what in ((letters, "letters"), (length * states, "counts (length × states)")):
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


def _of_length(
    source: RandomWords, length: int, mix: _Mix, rng: random.Random, within: str
) -> tuple[list[Example], list[str]]:
    """Return one length's examples, and remarks with a blank for the lengths that they apply to."""
    totals, remarks = [side.total(length) for side in source.counts], []
    if mix.accepted_only:
        totals[False] = 0
    if not any(totals):
        if mix.accepted_only or within:
            return [], [f"no word is accepted{within and ', or rejected' + within + ','} at {{}}"]
        return [], ["the alphabet is empty, so there is no word at {}"]
    if not all(totals) and not mix.accepted_only:
        lack = f"no word is {'accepted' if totals[False] else 'rejected' + within} at {{}}"
        if not mix.one_sided:
            return [], [f"{lack}; left out to keep the balance (--one-sided keeps them)"]
        remarks.append(lack + _UNBALANCED)
    wanted = min(mix.each_side, *filter(None, totals)) if mix.distinct else mix.each_side
    seen: set[Symbols] | None = set() if mix.distinct else None

    def side(accepted: bool) -> list[Example]:
        if not totals[accepted]:
            return []
        found = _collect(
            lambda: source.of_cycles(length, accepted, rng), round(wanted * mix.cycles), seen, 50
        )
        near = 0 if accepted else round((wanted - len(found)) * mix.near_misses)
        misses = _collect(lambda: source.near_miss(length, rng), near, seen, patience=50)
        if len(misses) < near:
            remarks.append("too few near misses were found at {}; other rejected words fill their place")
        rest = wanted - len(found) - len(misses)
        return (
            found + misses + _collect(lambda: source.uniform(length, accepted, rng), rest, seen, 50 * wanted)
        )

    rejected, accepted = side(False), side(True)
    size = min(len(words) for words in (rejected, accepted) if words)
    found = accepted[:size] + rejected[:size]
    if size < mix.each_side:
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
            idle += 1 if example else TRIES
            continue
        found.append(example)
        idle = 0
        if seen is not None:
            seen.add(example.symbols)
    return found
