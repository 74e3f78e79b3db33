"""The one interface behind which every way of finding a cascade stands."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol

from synth.algebra.decisions import Loops
from synth.base.errors import LimitError
from synth.base.kinds import Prime, Profile
from synth.base.limits import Limits
from synth.cascade.form import Cascade
from synth.cascade.tiers import certificate_off_tier, off_tier, on_tier
from synth.language.transducer import Transducer
from synth.proof.certificate import Certificate


class Capacity(NamedTuple):
    """How far one head can count in a dtype."""

    ratio: int  # the highest count of a head that only counts up, and survives any order of summation
    running_sum: int  # the widest range of a soft head that counts up and down
    stride: int = 1  # the most that one letter can add to that
    is_exact: bool = False  # whether it holds any whole number: it never stops, and long steps cost nothing

    def one_way(self, profile: Profile) -> int:
        """Return the highest count that only rises."""
        return self.running_sum if profile is Profile.SOFT else self.ratio


@dataclass(frozen=True)
class Problem:
    """A machine to decompose, given by its `loops`, and a profile that is strong enough for it.

    With a `capacity`, the cascade may hold counters. `tried` lists the weaker profiles in which the machine
    has been posed already. They win every tie, and what was found for them need not be sought again.
    """

    loops: Loops
    profile: Profile
    limits: Limits
    capacity: Capacity | None = None
    tried: tuple[Profile, ...] = ()

    @property
    def machine(self) -> Transducer:
        return self.loops.machine

    @property
    def period(self) -> int:
        """The cascade's inputs see the position modulo this."""
        return self.loops.period

    @cached_property
    def without_period(self) -> Problem | None:
        """The same problem with period 1, if the period is above that and the profile can do without it."""
        if self.period == 1:
            return None
        loops = Loops(self.machine)
        try:
            obstacle = {
                "definite": lambda: loops.definiteness_degree is None,
                "r_trivial": lambda: loops.revisited_state is not None,
                "locally_r_trivial": lambda: loops.connected_twins,
                "star_free": lambda: loops.cycle(self.limits),
            }[self.profile.language_class]()
        except LimitError:
            return None
        return None if obstacle else replace(self, loops=loops)

    @property
    def needs_flip_flops(self) -> bool:
        """Whether no cascade of U1 below U2 computes the machine: it is not locally R-trivial."""
        return self.loops.connected_twins is not None

    @property
    def suits_delays_and_latches(self) -> bool:
        """Whether the profile has latches, and no weaker one that was tried holds delays and latches too."""
        return Prime.U2 in self.profile.head_for and Profile.SLIDING_SHARP not in self.tried

    @cached_property
    def without_flip_flops(self) -> Problem | None:
        """A problem that U1 and U2 can solve: this one, or this one without the letter that it ignores.

        `restored` turns a candidate for that problem into one for this.
        """
        if not self.needs_flip_flops:
            return self
        # A letter that the machine ignores still moves the phase on.
        if self.period > 1 or (tier := on_tier(self.machine)) is self.machine:
            return None
        smaller = replace(self, loops=Loops(tier))
        return None if smaller.needs_flip_flops else smaller

    def restored(self, candidate: Candidate) -> Candidate:
        """Return a candidate for `without_flip_flops` as one over this problem's whole alphabet."""
        tier, alphabet, reason = candidate.cascade.alphabet, self.machine.alphabet, candidate.certificate
        if tier == alphabet:
            return candidate
        certificate = reason and (lambda: certificate_off_tier(reason(), tier, alphabet))
        return replace(candidate, cascade=off_tier(candidate.cascade, alphabet), certificate=certificate)


@dataclass(frozen=True)
class Candidate:
    """A cascade on offer. It is `readable` if its components are named by what they mean in letters.

    One that the caller has `given` is taken before any other of its depth. `certificate` writes down why the
    cascade is right, for the proof; only the winner's is asked for.
    """

    cascade: Cascade
    readable: bool = False
    given: bool = False
    certificate: Callable[[], Certificate] | None = None


class Construction(Protocol):
    """A way to find cascades. docs/extending.md shows how to add one."""

    def __call__(self, problem: Problem, layers_to_beat: int | None) -> Iterable[Candidate]:
        """Yield cascades that solve the problem, or none if the construction does not apply to it.

        `layers_to_beat` is the depth of the best cascade so far, if there is one, so that hopeless work
        can be skipped. A construction raises `LimitError` if it passes a limit.
        """
