"""The closed sets that the compiler dispatches on: primes, kinds of head, profiles and kinds of output.

Each member equals the string that names it in files and on the command line. Code that treats the members
differently uses `match` with `assert_never`, so that mypy names every place that a new member must reach.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple, Self

from synth.base.errors import InputError


class Kind(StrEnum):
    """A member of a closed set, which prints as the string that it equals."""

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def named(cls, name: object, what: str) -> Self:
        """Return the member with this name, or raise `InputError`. `what` says where the name was given."""
        if not isinstance(name, str) or name not in list(cls):
            raise InputError(f"{what} must be one of {', '.join(cls)}, not {name!r}")
        return cls(name)


class Prime(Kind):
    """What a component of a cascade does with its bit."""

    U1 = "U1"  # a delay: every token overwrites it
    U2 = "U2"  # a latch: once set, it stays set
    U3 = "U3"  # a flip-flop: a token sets it, clears it or leaves it


class Head(Kind):
    """How an attention head combines earlier positions (Definitions 15 to 17)."""

    SLIDING = "sliding"
    SHARP = "sharp"
    SOFT = "soft"


class Profile(Kind):
    """The kinds of head that a model may have, weakest first."""

    SLIDING = "sliding"
    SHARP = "sharp"
    SLIDING_SHARP = "sliding+sharp"
    SOFT = "soft"

    @property
    def language_class(self) -> str:
        """The class of the languages that models of this profile accept, as a key of a report's `classes`."""
        return _PROFILES[self].language_class

    @property
    def head_for(self) -> Mapping[Prime, Head]:
        """The kind of head that acts as each prime. The profile cannot hold the primes that are missing."""
        return _PROFILES[self].head_for

    @property
    def heads(self) -> tuple[Head, ...]:
        """The kinds of head, in the order in which their layers must lie from the embedding up."""
        return tuple(dict.fromkeys(self.head_for.values()))


class Predict(Kind):
    """What a model gives: one verdict at `eos`, or an output at every position."""

    VERDICT = "verdict"  # whether the word is in the language
    NEXT = "next"  # the tokens that can come next
    STATE = "state"  # the state of the minimal DFA
    LABELS = "labels"  # the label that a Moore or Mealy machine gives


class Encoding(Kind):
    """How a residual slot that is not a plain bit holds its part of the cascade."""

    RECIPROCAL = "reciprocal"  # a count k as 1 / (1 + k)
    SHARE = "share"  # a count k as k / (1 + k)
    RUNNING_SUM = "running sum"  # a count k as (k + offset) · u
    REGISTER = "register"  # one of two sums; the flip-flop is on when both are 1
    RECTANGLE = "rectangle"  # an input on some tokens at some phases: 1 if it is on, and 0 or −1 if not
    SCAFFOLD = "scaffold"  # a LayerNorm's mirror or anchor, which holds nothing of its own


class _Row(NamedTuple):
    language_class: str
    head_for: Mapping[Prime, Head]


# Table 1 of the paper.
_PROFILES = {
    Profile.SLIDING: _Row("definite", {Prime.U1: Head.SLIDING}),
    Profile.SHARP: _Row("r_trivial", {Prime.U2: Head.SHARP}),
    Profile.SLIDING_SHARP: _Row("locally_r_trivial", {Prime.U1: Head.SLIDING, Prime.U2: Head.SHARP}),
    Profile.SOFT: _Row("star_free", {Prime.U1: Head.SOFT, Prime.U2: Head.SOFT, Prime.U3: Head.SOFT}),
}
# The same as plain strings, for documents that leave the program.
PROFILE_CLASS = {profile.value: profile.language_class for profile in Profile}
PROFILES = tuple(PROFILE_CLASS)
DTYPES = ("bfloat16", "float16", "float32", "float8_e4m3fn", "float8_e5m2")
