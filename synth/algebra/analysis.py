"""What algebra says about a language: the first part of every report."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import InitVar, asdict, dataclass, fields
from typing import Any

from synth.algebra.decisions import Loops
from synth.algebra.elements import list_elements
from synth.algebra.semigroup import Semigroup, element_room
from synth.algebra.witnesses import (
    not_definite,
    not_locally_r_trivial,
    not_r_trivial,
    not_star_free,
    output_noun,
)
from synth.base.errors import InputError
from synth.base.kinds import PROFILE_CLASS
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.transducer import Transducer

_MEMBERSHIP = {
    "r_trivial": "R-trivial: a run never comes back to a state that it has left.",
    "locally_r_trivial": "Locally R-trivial: the last few letters tell mutually reachable states apart.",
    "star_free": "Star-free: the {} on u xⁿ z settles as n grows, for all words u, x and z.",
}


@dataclass(frozen=True)
class SemigroupCounts:
    """The sizes of a syntactic semigroup. `monoid_size` also counts the map of the empty word."""

    size: int
    monoid_size: int
    idempotents: int
    d_classes: int


@dataclass(frozen=True)
class Analysis:
    """A language's classes, with a witness for each that fails. `semigroup` is None past its limit."""

    alphabet: str
    states: int
    accepts_empty: bool | None  # None for a Moore or Mealy machine, which accepts nothing
    semigroup: SemigroupCounts | None
    classes: dict[str, bool]
    weakest_profile: str | None
    witnesses: dict[str, dict[str, list[str]]]
    explanations: dict[str, str]
    definiteness_degree: int | None
    loops: InitVar[Loops | None] = None

    def __post_init__(self, loops: Loops | None) -> None:
        self._loops: Loops | None
        object.__setattr__(self, "_loops", loops)

    def loops_of(self, dfa: Transducer) -> Loops:
        """Return a machine's loops: those that the analysis found, unless it was read back from JSON."""
        return self._loops if self._loops is not None and self._loops.dfa == dfa else Loops(dfa)

    def explain(self, class_name: str) -> str:
        """Return, in a sentence or two, why the language is or is not in a class."""
        if class_name not in self.explanations:
            raise InputError(f"the class must be one of {', '.join(self.classes)}, not {class_name!r}")
        return self.explanations[class_name]

    def to_json(self) -> dict[str, Any]:
        """Return the document that `classify --json` prints."""
        return asdict(self)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Analysis:
        """Read what `to_json` wrote, or a whole report."""
        try:
            values = {field.name: deepcopy(document[field.name]) for field in fields(cls)}
            counts = values.pop("semigroup")
            return cls(semigroup=None if counts is None else SemigroupCounts(**counts), **values)
        except KeyError as error:
            raise InputError(f"the report has no {error}") from error
        except TypeError as error:
            raise InputError(f"the report is damaged: {error}") from error


def analyse(dfa: Transducer, limits: Limits = DEFAULT_LIMITS) -> Analysis:
    """Count the syntactic semigroup and decide the four classes (Definitions 18 to 21).

    Raises `LimitError` only if star-freeness stays open past the limits on image sets and the semigroup.

    >>> from synth.language import read_pattern
    >>> analysis = analyse(read_pattern("(ab)*").dfa)
    >>> analysis.semigroup
    SemigroupCounts(size=5, monoid_size=6, idempotents=3, d_classes=2)
    >>> analysis.weakest_profile, analysis.witnesses["r_trivial"]
    ('sliding+sharp', {'u': [], 'x': ['a'], 'y': ['b'], 'z': []})
    """
    moves = dfa.with_distinct_moves()
    elements = list_elements(moves, element_room(moves, limits))
    loops = Loops(dfa)
    twins, revisited, connected = loops.twins, loops.revisited_state, loops.connected_twins
    cycle = loops.cycle(limits, elements if moves is dfa else None)
    failures = {
        "definite": None if twins is None else not_definite(dfa, twins),
        "r_trivial": None if revisited is None else not_r_trivial(dfa, revisited, loops.strong_component),
        "locally_r_trivial": None if connected is None else not_locally_r_trivial(dfa, connected),
        "star_free": None if cycle is None else not_star_free(dfa, cycle),
    }
    classes = {name: witness is None for name, witness in failures.items()}
    reasons = {name: reason.format(output_noun(dfa)) for name, reason in _MEMBERSHIP.items()}
    reasons["definite"] = _why_definite(dfa, loops.definiteness_degree)
    return Analysis(
        alphabet=str(dfa.alphabet),
        states=dfa.states,
        accepts_empty=bool(dfa.answer([])) if dfa.output.at_eos else None,
        semigroup=_count(Semigroup(moves, elements, limits)) if elements.complete else None,
        classes=classes,
        weakest_profile=next((profile for profile, name in PROFILE_CLASS.items() if classes[name]), None),
        witnesses={name: witness.words for name, witness in failures.items() if witness},
        explanations={name: why.sentence if why else reasons[name] for name, why in failures.items()},
        definiteness_degree=loops.definiteness_degree,
        loops=loops,
    )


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
