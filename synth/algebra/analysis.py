"""What algebra says about a language: the first part of every report."""

from __future__ import annotations

from collections.abc import Container
from copy import deepcopy
from dataclasses import InitVar, asdict, dataclass, field, fields
from typing import Any

import synth
from synth.algebra.classes import CLASSES, smallest
from synth.algebra.decisions import Loops
from synth.algebra.elements import Elements, list_elements
from synth.algebra.semigroup import Semigroup, element_room
from synth.algebra.witnesses import (
    Witness,
    not_definite,
    not_locally_r_trivial,
    not_r_trivial,
    not_star_free,
)
from synth.base.errors import InputError
from synth.base.kinds import PROFILE_CLASS
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.reading import as_machine
from synth.language.transducer import Transducer
from synth.text.wording import counted

_PERIOD_FIELDS = ("period", "period_classes")
OTHER_FIELDS = ("least_period", "other_classes", "other_explanations", "other_witnesses")


@dataclass(frozen=True)
class SemigroupCounts:
    """The sizes of a syntactic semigroup. `monoid_size` also counts the map of the empty word."""

    size: int
    monoid_size: int
    idempotents: int
    d_classes: int


@dataclass(frozen=True)
class Analysis:
    """A language's classes, with a witness for each that fails. `semigroup` is None past its limit.

    `classes` and `weakest_profile` are those of the language as it is. `period_classes` and `period_profile`
    say the same for a model that is given the position modulo `period`. If a class fails even then, the
    words that its witness repeats have lengths that the period divides. The fields from `least_period` on
    are None unless `classify` made the analysis.
    """

    alphabet: str
    states: int
    accepts_empty: bool | None  # None for a Moore or Mealy machine, which accepts nothing
    semigroup: SemigroupCounts | None
    classes: dict[str, bool]
    weakest_profile: str | None
    witnesses: dict[str, dict[str, list[str]]]
    explanations: dict[str, str]
    definiteness_degree: int | None
    period: int = 1
    period_classes: dict[str, bool] = field(default_factory=dict)
    least_period: int | None = None
    other_classes: dict[str, bool | None] | None = None
    other_explanations: dict[str, str] | None = None
    other_witnesses: dict[str, dict[str, Any]] | None = None
    loops: InitVar[Loops | None] = None

    def __post_init__(self, loops: Loops | None) -> None:
        self._loops: Loops | None
        object.__setattr__(self, "_loops", loops)
        object.__setattr__(self, "period_classes", self.period_classes or dict(self.classes))

    @property
    def period_profile(self) -> str | None:
        """The weakest profile that can accept the language with this period, if any can."""
        return _weakest(self.period_classes)

    def loops_of(self, machine: Transducer, limits: Limits = DEFAULT_LIMITS) -> Loops:
        """Return a machine's loops for this period, without a new search if the analysis still has them."""
        if self._loops is not None and self._loops.machine == machine:
            return self._loops
        return Loops(machine, self.period, limits)

    def explain(self, class_name: str) -> str:
        """Return, in a sentence or two, why the language is or is not in a class."""
        explanations = self.explanations | (self.other_explanations or {})
        if class_name not in explanations:
            raise InputError(f"the class must be one of {', '.join(explanations)}, not {class_name!r}")
        return explanations[class_name]

    def to_json(self) -> dict[str, Any]:
        """Return the first part of a report. It leaves out a period of 1, and what was not asked for."""
        unasked = _PERIOD_FIELDS * (self.period == 1) + OTHER_FIELDS * (self.other_classes is None)
        return {name: value for name, value in asdict(self).items() if name not in unasked}

    def __repr__(self) -> str:
        names = [CLASSES[key].name for key in smallest(self.classes | (self.other_classes or {}))]
        return f"<Analysis of {counted(self.states, 'state')}: {', '.join(names) or 'not star-free'}>"

    def _repr_svg_(self) -> str:
        return synth.picture(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Analysis:
        """Read what `to_json` wrote, or a whole report."""
        try:
            absent = {name for name in _PERIOD_FIELDS + OTHER_FIELDS if name not in document}
            values = {x.name: deepcopy(document[x.name]) for x in fields(cls) if x.name not in absent}
            counts = values.pop("semigroup")
            return cls(semigroup=None if counts is None else SemigroupCounts(**counts), **values)
        except KeyError as error:
            raise InputError(f"the report has no {error}") from error
        except TypeError as error:
            raise InputError(f"the report is damaged: {error}") from error


def analyse(dfa: synth.Language, limits: Limits = DEFAULT_LIMITS, period: int = 1) -> Analysis:
    """Count the syntactic semigroup and decide the four classes (Definitions 18 to 21).

    Raises `LimitError` if star-freeness stays open past the limits on image sets and the semigroup, or if the
    product with the position modulo `period` has too many states.

    >>> analysis = analyse("(ab)*")
    >>> analysis.semigroup
    SemigroupCounts(size=5, monoid_size=6, idempotents=3, d_classes=2)
    >>> analysis.weakest_profile, analysis.witnesses["r_trivial"]
    ('sliding+sharp', {'u': [], 'x': ['a'], 'y': ['b'], 'z': []})
    """
    dfa = as_machine(dfa)
    moves = dfa.with_distinct_moves()
    elements = list_elements(moves, element_room(moves, limits))
    if type(period) is not int or period < 1:
        raise InputError(f"a period must be a whole number from 1 up, not {period!r}")
    loops = Loops(dfa, period, limits)
    plain = loops.plain
    failures = _failures(plain, limits, elements if moves is dfa else None)
    period_failures = failures if period == 1 or not failures else _failures(loops, limits, None, failures)
    failures = failures | period_failures
    classes = {name: name not in failures for name in PROFILE_CLASS.values()}
    reasons = {name: CLASSES[name].explained(True) for name in classes}
    reasons["definite"] = _why_definite(dfa, loops.definiteness_degree)
    return Analysis(
        alphabet=str(dfa.alphabet),
        states=dfa.states,
        accepts_empty=bool(dfa.answer([])) if dfa.output.at_eos else None,
        semigroup=_count(Semigroup(moves, elements, limits, plain)) if elements.complete else None,
        classes=classes,
        weakest_profile=_weakest(classes),
        witnesses={name: witness.words for name, witness in failures.items()},
        explanations={
            name: failures[name].sentence if name in failures else reasons[name] for name in classes
        },
        definiteness_degree=plain.definiteness_degree,
        period=period,
        period_classes={name: name not in period_failures for name in classes},
        loops=loops,
    )


def least_period(machine: synth.Language, limits: Limits = DEFAULT_LIMITS) -> int | None:
    """Return the least period with which some profile computes the machine, or None if no period is enough.

    The periods that are enough are its multiples. It is 1 for a star-free language, and there is one exactly
    for the regular languages in AC⁰. Raises `LimitError` past the limit on image sets.

    >>> [least_period(pattern) for pattern in ("(ab)*", "(abab)*", "b*(ab*ab*)*")]
    [1, 4, None]
    """
    return Loops(as_machine(machine)).least_period(limits)


def _failures(
    loops: Loops, limits: Limits, elements: Elements | None, suspects: Container[str] = ("star_free",)
) -> dict[str, Witness]:
    """Return a witness for each class that fails. Cycles are sought only if star-freeness is a suspect."""
    dfa, found = loops.dfa, {}
    if loops.twins:
        found["definite"] = not_definite(dfa, loops.twins)
    if loops.revisited_state is not None:
        found["r_trivial"] = not_r_trivial(loops, loops.revisited_state)
    if loops.connected_twins:
        found["locally_r_trivial"] = not_locally_r_trivial(dfa, loops.connected_twins)
    if "star_free" in suspects and (cycle := loops.cycle(limits, elements)):
        found["star_free"] = not_star_free(dfa, cycle)
    return found


def _weakest(classes: dict[str, bool]) -> str | None:
    return next((profile for profile, name in PROFILE_CLASS.items() if classes[name]), None)


def _why_definite(dfa: Transducer, degree: int | None) -> str:
    if not dfa.output.at_eos:
        before = f" and the {degree:,} before it decide" if degree else " alone decides"
        return f"Definite: the last letter{before} the output."
    if not degree:
        return "Definite: all words get the same verdict."
    letters = "letter decides" if degree == 1 else f"{degree:,} letters decide"
    return f"Definite: the last {letters} the verdict."


def _count(semigroup: Semigroup) -> SemigroupCounts:
    return SemigroupCounts(
        len(semigroup), semigroup.monoid_size, len(semigroup.idempotents), semigroup.d_class_count
    )
