"""The table of classes of languages, and the decision of all of them for one language."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from synth.algebra import forbidden, groups, identities
from synth.algebra.analysis import Analysis, analyse
from synth.algebra.c_rasp import c_rasp
from synth.algebra.decisions import Loops
from synth.algebra.witnesses import Finding
from synth.base.errors import LimitError
from synth.base.kinds import PROFILE_CLASS
from synth.base.limits import DEFAULT_LIMITS, Limits
from synth.language.alphabet import Alphabet
from synth.language.budget import Budget
from synth.language.dfa import Dfa
from synth.language.operations import reversal
from synth.language.reading import as_machine

if TYPE_CHECKING:
    import synth


@dataclass(frozen=True)
class LanguageClass:
    """A class of regular languages. `implies` has the keys of the classes directly above it.

    `test` raises `LimitError` past its budget. It is not run if the classes before it in the table settle
    the answer, unless it `explains` that answer with more than the `sentence`.
    """

    key: str
    name: str
    implies: tuple[str, ...]
    sentence: str
    test: Callable[[Subject], bool | Finding]
    explains: tuple[bool, ...] = ()


class Subject:
    """A language under test: the `findings` so far, and the work that several tests share."""

    def __init__(self, dfa: Dfa, limits: Limits, loops: Loops, known: Mapping[str, bool]) -> None:
        self.dfa, self.limits, self.loops = dfa, limits, loops
        self.findings = {key: Finding(holds) for key, holds in known.items()}

    def decide(self, keys: Iterable[str]) -> None:
        """Find whether the language is in these classes, which must be in the order of the table."""
        for row in [CLASSES[key] for key in keys if key not in self.findings]:
            implied = self._implied(row.key)
            found: bool | Finding | None = implied
            if implied is None or implied in row.explains:
                try:
                    found = row.test(self)
                except LimitError as error:
                    found = Finding(None, f"Not decided: {error}.") if implied is None else implied
            self.findings[row.key] = found if isinstance(found, Finding) else Finding(found)
        for key, finding in self.findings.items():
            if finding.holds is None and (implied := self._implied(key)) is not None:
                self.findings[key] = Finding(implied)

    def holds(self, key: str) -> bool:
        """Return the answer for an earlier class, or raise `LimitError` if that was not decided."""
        finding = self.findings[key]
        if finding.holds is None:
            raise LimitError(finding.sentence.removeprefix("Not decided: ").removesuffix("."))
        return finding.holds

    def budget(self) -> Budget:
        """Return the budget for one test."""
        return Budget(self.limits, "this decision")

    @cached_property
    def twins(self) -> identities.TwinsByLetters:
        return identities.twins_by_letters(self.loops, self.budget())

    @cached_property
    def local_structure(self) -> identities.LocalStructure:
        return identities.LocalStructure(self.loops, self.budget())

    @cached_property
    def tier(self) -> Subject:
        """The language without the letter that fixes every state, if it has one."""
        dfa = self.dfa
        moving = np.flatnonzero((dfa.delta != np.arange(dfa.states)[:, None]).any(axis=0))
        if len(moving) == len(dfa.alphabet):
            return self
        dfa = Dfa(
            Alphabet(tuple(dfa.alphabet.letters[x] for x in moving)), dfa.delta[:, moving], dfa.accepting
        )
        tier = Subject(dfa, self.limits, Loops(dfa), {})
        tier.decide(key for key in CLASSES if key in _ON_A_TIER)
        return tier

    def _implied(self, key: str) -> bool | None:
        for other, finding in self.findings.items():
            if finding.holds and key in classes_above(other):
                return True
            if finding.holds is False and other in classes_above(key):
                return False
        return None


def _ac0(subject: Subject) -> Finding:
    period = 1 if subject.holds("star_free") else subject.loops.least_period(subject.limits)
    if period is None:
        sentence = "Not in AC⁰: it counts more than the length in a cycle, so no period is enough."
    else:
        reason = (
            f"given the position modulo {period:,}, no word counts in a cycle" if period > 1 else "star-free"
        )
        sentence = f"In AC⁰: {reason}."
    return Finding(period is not None, sentence, {"least_period": period})


def _solvable(subject: Subject) -> Finding:
    if subject.holds("star_free"):
        return Finding(
            True, "Solvable: its Krohn–Rhodes decomposition needs no group.", {"simple_groups": []}
        )
    return groups.solvable(subject.loops, subject.budget())


def _strictly_local(subject: Subject) -> bool | Finding:
    """A language is strictly local if no word fixes two states from which a word can be accepted."""
    dfa, dead, known = subject.dfa, forbidden.dead_state(subject.dfa), subject.holds("definite")
    with contextlib.suppress(LimitError):  # the factors also decide it, though not always in polynomial time
        if not (known := known or all(dead in pair for pairs in subject.twins.values() for pair in pairs)):
            return False
    try:
        factors = forbidden.forbidden_factors(dfa, subject.budget())
    except LimitError:
        if known:
            return True
        raise
    return factors is not None and forbidden.described(dfa, factors, "Strictly local", "factor")


def _strictly_piecewise(subject: Subject) -> bool | Finding:
    if not forbidden.is_closed_under_subsequences(subject.dfa, subject.budget()):
        return False
    with contextlib.suppress(LimitError):
        if words := forbidden.forbidden_subsequences(subject.dfa, subject.budget()):
            return forbidden.described(subject.dfa, words, "Strictly piecewise", "subsequence")
    return True


def _on_tier(key: str) -> Callable[[Subject], bool | Finding]:
    def test(subject: Subject) -> bool | Finding:
        holds, found = subject.tier.holds(key), subject.tier.findings[key]
        if not found.witness:
            return holds
        tier = str(subject.tier.dfa.alphabet)
        on = "With all letters on the tier" if subject.tier is subject else f"On the tier {tier or '∅'}"
        sentence = f"{on}, {found.sentence[0].lower()}{found.sentence[1:]}"
        return Finding(holds, sentence, {"tier": tier, **found.witness})

    return test


# Cheap tests come first, and a test may rely on those before it.
_ROWS = (
    LanguageClass(
        "definite",
        "definite",
        ("strictly_local", "l_trivial"),
        "The last few letters decide the verdict.",
        lambda x: x.loops.definiteness_degree is not None,
    ),
    LanguageClass(
        "r_trivial",
        "R-trivial",
        ("locally_r_trivial", "unambiguous", "c_rasp"),
        "A run never comes back to a state that it has left.",
        lambda x: x.loops.revisited_state is None,
    ),
    LanguageClass(
        "locally_r_trivial",
        "locally R-trivial",
        ("star_free",),
        "The last few letters tell mutually reachable states apart.",
        lambda x: x.loops.connected_twins is None,
    ),
    LanguageClass(
        "star_free",
        "star-free",
        ("ac0",),
        "No word moves states in a cycle.",
        lambda x: x.loops.cycle(x.limits) is None,
    ),
    LanguageClass(
        "c_rasp",
        "C-RASP",
        ("star_free",),
        "Counts of letters, and of letters read at earlier counts' values, tell the states apart.",
        lambda x: c_rasp(x.loops, x.budget()),
        explains=(True, False),
    ),
    LanguageClass(
        "ac0",
        "AC⁰",
        ("solvable",),
        "Nothing but the length is counted in a cycle, so a repeating position embedding is enough.",
        _ac0,
        explains=(True,),
    ),
    LanguageClass(
        "solvable",
        "solvable",
        (),
        "Every group by which words permute states is built from cyclic groups.",
        _solvable,
        explains=(True,),
    ),
    LanguageClass(
        "strictly_local",
        "strictly local",
        ("locally_testable", "tier_strictly_local"),
        "A word is accepted unless it holds one of finitely many factors, its two ends being marked.",
        _strictly_local,
        explains=(True,),
    ),
    LanguageClass(
        "strictly_piecewise",
        "strictly piecewise",
        ("piecewise_testable",),
        "A word is accepted unless it holds one of finitely many subsequences.",
        _strictly_piecewise,
    ),
    LanguageClass(
        "locally_testable",
        "locally testable",
        ("locally_threshold_testable", "tier_locally_testable"),
        "A word's two ends and its set of short factors decide the verdict.",
        lambda x: identities.is_locally_testable(x.loops, x.twins, x.budget()),
    ),
    LanguageClass(
        "l_trivial",
        "L-trivial",
        ("locally_l_trivial", "unambiguous"),
        "The mirrored language is R-trivial.",
        lambda x: identities.is_l_trivial(x.dfa, x.twins, x.budget()),
    ),
    LanguageClass(
        "piecewise_testable",
        "piecewise testable",
        ("r_trivial", "l_trivial", "dot_depth_one"),
        "A word's set of short subsequences decides the verdict.",
        lambda x: x.holds("r_trivial") and x.holds("l_trivial"),
    ),
    LanguageClass(
        "unambiguous",
        "unambiguous (DA)",
        ("star_free",),
        "A first-order formula with two variables and the order of positions defines the language.",
        lambda x: identities.is_unambiguous(x.dfa, x.twins, x.budget()),
    ),
    LanguageClass(
        "locally_l_trivial",
        "locally L-trivial",
        ("star_free",),
        "The mirrored language is locally R-trivial.",
        lambda x: Loops(reversal(x.dfa, x.budget())).connected_twins is None,
    ),
    LanguageClass(
        "dot_depth_one",
        "dot-depth one",
        ("locally_r_trivial", "locally_l_trivial", "tier_dot_depth_one"),
        "A word's two ends and the orders in which its short factors occur decide the verdict.",
        lambda x: x.holds("locally_l_trivial") and x.local_structure.has_dot_depth_one(),
    ),
    LanguageClass(
        "locally_threshold_testable",
        "locally threshold testable",
        ("dot_depth_one", "tier_locally_threshold_testable"),
        "A word's two ends and the number of each short factor, up to a threshold, decide the verdict.",
        lambda x: x.holds("dot_depth_one") and x.local_structure.is_threshold_testable(),
    ),
    LanguageClass(
        "tier_strictly_local",
        "tier-based strictly local",
        ("tier_locally_testable",),
        "The language ignores some letters, or none, and is strictly local without them.",
        _on_tier("strictly_local"),
        explains=(True,),
    ),
    LanguageClass(
        "tier_locally_testable",
        "tier-based locally testable",
        ("tier_locally_threshold_testable",),
        "The language ignores some letters, or none, and is locally testable without them.",
        _on_tier("locally_testable"),
    ),
    LanguageClass(
        "tier_locally_threshold_testable",
        "tier-based locally threshold testable",
        ("tier_dot_depth_one",),
        "The language ignores some letters, or none, and is locally threshold testable without them.",
        _on_tier("locally_threshold_testable"),
    ),
    LanguageClass(
        "tier_dot_depth_one",
        "tier-based dot-depth one",
        ("star_free",),
        "The language ignores some letters, or none, and has dot-depth one without them.",
        _on_tier("dot_depth_one"),
    ),
)
CLASSES = {row.key: row for row in _ROWS}
OTHER_CLASSES = tuple(key for key in CLASSES if key not in PROFILE_CLASS.values())
# What the four classes on a tier are, or rest on.
_ON_A_TIER = {"definite", "locally_r_trivial", "locally_l_trivial"} | {
    key.removeprefix("tier_") for key in CLASSES if key.startswith("tier_")
}


@cache
def classes_above(key: str) -> frozenset[str]:
    """Return the keys of all the classes that strictly contain this one."""
    return frozenset(CLASSES[key].implies).union(*map(classes_above, CLASSES[key].implies))


def smallest(verdicts: Mapping[str, bool | None]) -> list[str]:
    """Return the keys of the classes that hold, without those that follow from another.

    >>> smallest({"definite": False, "r_trivial": True, "locally_r_trivial": True, "star_free": True})
    ['r_trivial']
    """
    holding = [key for key in CLASSES if verdicts.get(key)]
    return [key for key in holding if not any(key in classes_above(other) for other in holding)]


def classify(language: synth.Language, limits: Limits = DEFAULT_LIMITS) -> Analysis:
    """Do as `analyse`, and also decide the least period and the other classes of the table.

    A class whose test passes its budget is None. A machine with outputs gets only what `analyse` gives.

    >>> analysis = classify("(ab)*")
    >>> analysis.explain("c_rasp")
    "In C-RASP: one count tells the states apart: a's minus b's."
    >>> analysis.explain("strictly_local")
    'Strictly local with k = 2: it forbids the factors aa, a⋉, bb, ⋊b.'
    """
    dfa = as_machine(language)
    analysis = analyse(dfa, limits)
    if not isinstance(dfa, Dfa):
        return analysis
    subject = Subject(dfa, limits, analysis.loops_of(dfa), analysis.classes)
    subject.decide(OTHER_CLASSES)
    found = {key: subject.findings[key] for key in OTHER_CLASSES}
    return replace(
        analysis,
        least_period=found["ac0"].witness.get("least_period"),
        other_classes={key: finding.holds for key, finding in found.items()},
        other_explanations={key: x.sentence or _plain_sentence(CLASSES[key], x) for key, x in found.items()},
        other_witnesses={key: finding.witness for key, finding in found.items() if finding.witness},
        loops=subject.loops,
    )


def _plain_sentence(row: LanguageClass, finding: Finding) -> str:
    meaning = row.sentence[0].lower() + row.sentence[1:]
    if finding.holds:
        return f"{row.name[0].upper()}{row.name[1:]}: {meaning}"
    return f"Not {row.name}, which would mean: {meaning}"
