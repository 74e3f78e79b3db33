"""What a test of a model found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from synth.base.kinds import Predict
from synth.evaluation.judge import Cause
from synth.language.alphabet import Alphabet, show_symbol
from synth.language.labels import show_word

CAVEAT = "This is a test on finitely many words, and no proof."
_SHOWN_TRANSITIONS = 8
_CAUSES = {
    Cause.NAN: "the logits are NaN or infinite",
    Cause.INVALID: "the model answers <invalid>",
    Cause.OTHER_TOKENS: "the model predicts tokens that are no symbol of the alphabet, such as <unk>",
    Cause.EOS: "the model is wrong only about eos, where a word may end; --ignore-eos leaves that out",
}


class AtLength(NamedTuple):
    """The words of one length and the wrong ones among them; then the same for those in the language."""

    length: int
    words: int
    wrong: int
    members: int
    wrong_members: int

    @property
    def accuracy(self) -> float:
        """The share of the words on which the model is right."""
        return 1 - self.wrong / self.words


class OfKind(NamedTuple):
    """The words that were chosen in one way, and the wrong ones among them."""

    kind: str
    words: int
    wrong: int

    @property
    def accuracy(self) -> float:
        """The share of the words on which the model is right."""
        return 1 - self.wrong / self.words


class Transition(NamedTuple):
    """A transition of the minimal machine, the wrong words that were traced to it, and the shortest one."""

    state: str
    symbol: str
    target: str
    wrong: int
    word: list[str]


@dataclass(frozen=True)
class Evaluation:
    """A model's results on `words` different words, of which it got `wrong` wrong.

    The search for `shortest_wrong` and for the `transitions` asks about further words, which are not counted.
    `causes` counts the wrong words that are not traced to transitions, by what is wrong instead.
    """

    kind: Predict
    alphabet: Alphabet
    by_length: tuple[AtLength, ...]
    by_kind: tuple[OfKind, ...]
    causes: Mapping[Cause, int]
    shortest_wrong: list[str] | None
    transitions: tuple[Transition, ...]
    notes: tuple[str, ...]
    dtype: str | None  # in which the model ran; None for a function

    @property
    def words(self) -> int:
        """The number of words tested."""
        return sum(row.words for row in self.by_length)

    @property
    def wrong(self) -> int:
        """The number of words with a wrong verdict, or with a wrong output at any position."""
        return sum(row.wrong for row in self.by_length)

    @property
    def accuracy(self) -> float:
        """The share of the words on which the model is right."""
        return 1 - self.wrong / self.words

    def to_json(self) -> dict[str, Any]:
        """Return the document that `evaluate --json` prints."""
        return {
            "kind": self.kind.value,
            "alphabet": str(self.alphabet),
            "dtype": self.dtype,
            "words": self.words,
            "wrong": self.wrong,
            "accuracy": self.accuracy,
            "shortest_wrong": self.shortest_wrong,
            "by_length": [row._asdict() | {"accuracy": row.accuracy} for row in self.by_length],
            "by_kind": [row._asdict() | {"accuracy": row.accuracy} for row in self.by_kind],
            "causes": {cause.value: count for cause, count in self.causes.items()},
            "transitions": [transition._asdict() for transition in self.transitions],
            "notes": list(self.notes),
            "caveat": CAVEAT,
        }

    def __repr__(self) -> str:
        return f"<Evaluation: wrong on {self.wrong:,} of {self.words:,} words; a test, and no proof>"

    def __str__(self) -> str:
        longest, dtype = self.by_length[-1].length, f", in {self.dtype}" * bool(self.dtype)
        lines = [f"wrong on {self.wrong:,} of {self.words:,} words, of up to {longest:,} symbols{dtype}"]
        lines += [f"on {count:,} of them {_CAUSES[cause]}" for cause, count in self.causes.items()]
        if self.shortest_wrong is not None:
            lines.append(f"shortest wrong word found: {self._shown(self.shortest_wrong)}")
        if self.wrong:
            lines += [*_table("kind", self.by_kind), *_table("lengths", self._bands())]
        if self.transitions:
            lines += ["", "wrong words traced to each transition:"]
            lines += [
                f"{x.wrong:>6}  {x.state} --{show_symbol(x.symbol)}--> {x.target}, in {self._shown(x.word)}"
                for x in self.transitions[:_SHOWN_TRANSITIONS]
            ]
            if rest := self.transitions[_SHOWN_TRANSITIONS:]:
                lines.append(f"{sum(x.wrong for x in rest):>6}  to {len(rest):,} others")
        elif self.shortest_wrong == [] and self.wrong > sum(self.causes.values()):
            lines += ["", "No transition is named, because the mistakes go back to the empty word."]
        return "\n".join([*lines, *[""] * bool(self.wrong), *(f"note: {x}" for x in self.notes), CAVEAT])

    def _bands(self) -> Iterator[tuple[str, int, int]]:
        """Yield the words and the wrong ones in each band of lengths: up to 4, to 8, to 16 and so on."""
        for _, band in groupby(self.by_length, lambda row: max(row.length - 1, 3).bit_length()):
            rows = list(band)
            words, wrong = sum(row.words for row in rows), sum(row.wrong for row in rows)
            yield "-".join(map(str, sorted({rows[0].length, rows[-1].length}))), words, wrong

    def _shown(self, word: list[str]) -> str:
        return show_word(self.alphabet, word, most=60)


def _table(heading: str, rows: Iterable[tuple[str, int, int]]) -> Iterator[str]:
    yield from ("", f"{heading:>11}  {'words':>6}  {'wrong':>6}  accuracy")
    for name, words, wrong in rows:
        percent = (words - wrong) * 1000 // words / 10  # rounded down, so that 100% means no mistake
        yield f"{name:>11}  {words:>6}  {wrong:>6}  {percent:>7.1f}%"
